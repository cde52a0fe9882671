//! Cuts a context down to a number of bytes.

use std::collections::HashSet;

use super::context::{Context, Omitted, WithdrawnClaim};
use crate::base::text::cut_short;

impl Context {
    /// The smallest budget that is sure to hold a context with no claims in it.
    pub const MIN_BUDGET: usize = 1000;

    /// As much as fits in `budget` bytes, as `size` measures them. An item must add no more to a list than it does alone.
    ///
    /// The newest withdrawals get up to a quarter of the room, and one that is larger than that is cut short. Admitted
    /// claims come next, each whole or passed over, and then the other withdrawals. `blocked` gets room only after all those.
    #[must_use]
    pub fn within(self, budget: usize, size: impl Fn(&Self) -> usize) -> Self {
        if size(&self) <= budget {
            return self;
        }
        let quarter = budget / 4;
        let mut frame = self.frame();
        if size(&frame) > budget - quarter {
            frame.warnings.clear();
        }
        let frame_size = size(&frame);
        let cost = |alone: Self| size(&alone).saturating_sub(frame_size);
        let cost_to_tell = |told: &WithdrawnClaim| cost(Self { withdrawn: vec![told.clone()], ..frame.clone() });

        let mut room = Room(budget.saturating_sub(frame_size));
        let mut share = Room(quarter.min(room.0));
        let mut withdrawals: Vec<_> =
            self.withdrawn.iter().map(|whole| Withdrawal::new(whole, quarter, cost_to_tell)).collect();
        for withdrawal in &mut withdrawals {
            withdrawal.is_told = share.take(withdrawal.cost) && room.take(withdrawal.cost);
        }
        let fitting: HashSet<_> = (self.by_priority().into_iter())
            .filter(|&governed| {
                governed.claim.statement.len() < room.0
                    && room.take(cost(Self { governed_context: vec![governed.clone()], ..frame.clone() }))
            })
            .map(|governed| governed.claim.id)
            .collect();
        for withdrawal in &mut withdrawals {
            withdrawal.is_told = withdrawal.is_told || room.take(withdrawal.cost);
        }
        let withdrawn: Vec<_> = withdrawals
            .into_iter()
            .filter(|withdrawal| withdrawal.is_told)
            .map(|told| told.fullest(&mut room))
            .collect();

        let mut blocked = self.blocked;
        let has_the_rest = fitting.len() == self.governed_context.len() && withdrawn == self.withdrawn;
        blocked.retain(|claim| has_the_rest && room.take(cost(Self { blocked: vec![claim.clone()], ..frame.clone() })));
        let mut governed_context = self.governed_context;
        governed_context.retain(|governed| fitting.contains(&governed.claim.id));
        let omitted = Omitted {
            governed_context: frame.omitted.governed_context - governed_context.len(),
            withdrawn: frame.omitted.withdrawn - withdrawn.len(),
            blocked: frame.omitted.blocked - blocked.len(),
        };
        Self { governed_context, withdrawn, blocked, omitted, ..frame }
    }

    /// This context with every item left out.
    fn frame(&self) -> Self {
        let omitted = Omitted {
            governed_context: self.omitted.governed_context + self.governed_context.len(),
            withdrawn: self.omitted.withdrawn + self.withdrawn.len(),
            blocked: self.omitted.blocked + self.blocked.len(),
        };
        Self { omitted, warnings: self.warnings.clone(), is_ranked: self.is_ranked, ..Self::empty(self.policy_digest) }
    }
}

/// The bytes that are left.
struct Room(usize);

impl Room {
    fn take(&mut self, bytes: usize) -> bool {
        self.0.checked_sub(bytes).map(|left| self.0 = left).is_some()
    }
}

/// A withdrawal, and the form of it that competes for room.
struct Withdrawal<'a> {
    whole: &'a WithdrawnClaim,
    whole_cost: usize,
    form: WithdrawnClaim,
    cost: usize,
    is_told: bool,
}

impl<'a> Withdrawal<'a> {
    fn new(whole: &'a WithdrawnClaim, share: usize, cost_of: impl Fn(&WithdrawnClaim) -> usize) -> Self {
        let whole_cost = cost_of(whole);
        // Once it must be cut, it leaves most of the share to others. Escapes can swell a text, hence the loop.
        let (mut form, mut cost, mut bytes) = (whole.clone(), whole_cost, share / 4);
        while cost > share && bytes > 0 {
            (form.title, form.note) = (cut_short(&whole.title, bytes), cut_short(&whole.note, bytes));
            (cost, bytes) = (cost_of(&form), bytes / 2);
        }
        Self { whole, whole_cost, form, cost, is_told: false }
    }

    fn fullest(self, room: &mut Room) -> WithdrawnClaim {
        if room.take(self.whole_cost.saturating_sub(self.cost)) { self.whole.clone() } else { self.form }
    }
}
