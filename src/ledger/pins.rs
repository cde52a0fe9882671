//! The team statements that a ledger's chain must contain.

use crate::base::canonical::Digest;

#[derive(Default)]
pub(crate) struct Pins {
    /// The settings `team` and `team_head`.
    pub(super) team: Option<Digest>,
    pub(super) team_head: Option<Digest>,
    /// Those that come from outside the project.
    pub(super) given: Vec<Digest>,
}

impl Pins {
    pub(crate) fn given(pins: &[Digest]) -> Self {
        Self { given: pins.into(), ..Self::default() }
    }

    /// The likeliest to be the chain's first statement comes first.
    pub(crate) fn iter(&self) -> impl Iterator<Item = Digest> {
        self.team.into_iter().chain(self.given.iter().copied()).chain(self.team_head)
    }

    pub(crate) fn first(&self) -> Option<Digest> {
        self.iter().next()
    }

    /// Those from which the head must be traced by signatures. Whoever could change one setting could change the other.
    pub(crate) fn anchors(&self) -> impl Iterator<Item = Digest> {
        self.given.iter().copied().chain(self.team_head.or(self.team))
    }
}
