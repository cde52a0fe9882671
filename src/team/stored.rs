//! The team that a ledger holds.
//!
//! Every statement repeats all that stands, so a long chain is far too much to read for each command. Writers therefore
//! leave an outline of it. The outline is believed only up to a pin, which vouches for what came before it. From there on
//! each statement is read and verified.

use std::sync::Arc;

use super::chain::{Chain, Lineage, Link};
use crate::base::canonical::Digest;
use crate::base::problem::{Code, Hint, Problem, Result};
use crate::ledger::{Bookmark, Ledger, Memo, Pins, Store};
use crate::record::SignedStatement;

/// A chain of no more statements than this is always read whole.
const SHORT: usize = 8;

/// For each stored statement about the team, its link without `standing`, or `None` if it is on no branch.
type Outline = Vec<Option<Link>>;

/// The team as its first statement has it.
pub(crate) fn stored_root(store: &Store, statements: &[SignedStatement]) -> Result<Option<Chain>> {
    // To read this as "no team" would make unsigned reviews count again.
    let wrong = |why| store.damaged(format_args!("the team's first statement is wrong: {why}"));
    statements.first().map(|first| Chain::found(first).map_err(wrong)).transpose()
}

/// The team on the branch that these pins choose. It may not meet them, or be undecided.
pub(crate) fn stored_chain(store: &Store, pins: &Pins) -> Result<Option<Chain>> {
    let (marks, remembered) = (store.team_marks()?, store.recall(Memo::Branch)?.and_then(|pin| pin.parse().ok()));
    let bookmark = (marks.len() > SHORT).then(|| Bookmark::new(Memo::Chain, &marks));
    let outlined = bookmark.as_ref().map(|bookmark| bookmark.read::<Outline>(store)).transpose()?.flatten();
    if let Some(outline) = &outlined
        && let Some(chain) = from_outline(store, outline, pins, remembered)?
    {
        return Ok(Some(chain));
    }

    let statements = store.team_statements()?;
    let Some(root) = stored_root(store, &statements)? else { return Ok(None) };
    let mut outline: Outline = statements.iter().map(|_| None).collect();
    outline[0] = Some(root.links[0].in_outline());
    let lineage = Lineage::grow(root, &Vec::from_iter(&statements));
    for (place, link) in &lineage.accepted {
        outline[*place] = Some(link.in_outline());
    }
    if let Some(bookmark) = bookmark.filter(|_| store.is_writing()) {
        bookmark.write(store, &outline)?;
    }
    let others = statements.iter().zip(&outline).filter(|(_, link)| link.is_none()).map(|(signed, _)| signed);
    Ok(Some(lineage.follow(pins, remembered).beside(others)))
}

/// `None` if the statements do not bear the outline out.
fn from_outline(store: &Store, outline: &Outline, pins: &Pins, remembered: Option<Digest>) -> Result<Option<Chain>> {
    let Some(Some(first)) = outline.first() else { return Ok(None) };
    let previous = outline.iter().map(|link| link.as_ref()?.roster.previous);
    let lineage = Lineage::grow_by(Chain::of([first.in_outline().into()]), previous, |_, place| {
        outline[place].as_ref().map(Link::in_outline)
    });
    let outlined = lineage.follow(pins, remembered);
    let vouched = outlined.links.iter().position(|link| pins.anchors().any(|pin| pin == link.digest));
    let (before, after) = outlined.links.split_at(vouched.unwrap_or(outlined.links.len() - 1));

    let mut chain = Chain::of(before.iter().map(Arc::clone));
    for link in after {
        let place = outline.iter().position(|known| known.as_ref().is_some_and(|known| known.digest == link.digest));
        let Some(signed) = place.map(|place| store.team_statement(place)).transpose()?.flatten() else {
            return Ok(None);
        };
        let next = if chain.links.is_empty() {
            Chain::found(&signed)
        } else {
            chain.link_for(&signed).map(|next| chain.with(next))
        };
        match next {
            Ok(next) if next.head() == link.digest => chain = next,
            _ => return Ok(None),
        }
    }
    let others = (0..outline.len()).filter(|place| outline[*place].is_none()).map(|place| store.team_statement(place));
    let others = others.collect::<Result<Vec<_>>>()?;
    Ok(Some(Chain { fork: outlined.fork.clone(), ..chain }.beside(others.iter().flatten())))
}

/// The team that claims may be judged under.
pub(crate) fn pinned_chain(ledger: &Ledger, store: &Store) -> Result<Option<Chain>> {
    let pins = ledger.all_pins()?;
    let chain = stored_chain(store, &pins)?;
    check_pins(chain.as_ref(), &pins)?;
    let Some(chain) = chain else { return Ok(None) };
    remember_branch(ledger, store, &chain);
    chain.open_fork().map_or(Ok(Some(chain)), Err)
}

/// Keeps the pin that chose a branch, for work trees whose settings are older. The next command can do so if this cannot.
pub(crate) fn remember_branch(ledger: &Ledger, store: &Store, chain: &Chain) {
    if let Some(pin) = chain.chosen_by().filter(|_| !ledger.is_untouched).map(|pin| pin.to_string())
        && store.recall(Memo::Branch).is_ok_and(|known| known.as_ref() != Some(&pin))
    {
        let _ = store.remember(Memo::Branch, &pin);
    }
}

pub(crate) fn check_pins(chain: Option<&Chain>, pins: &Pins) -> Result<()> {
    let Some(pin) = pins.iter().find(|pin| chain.is_none_or(|chain| !chain.contains(*pin))) else { return Ok(()) };
    let message = match chain {
        None => format!("the team {pin} is pinned, and this ledger has not joined it"),
        Some(chain) => format!(
            "the pinned team statement {pin} is not in the chain of this ledger's team {}: either the team has changed, or the \
             pin is wrong",
            chain.id()
        ),
    };
    Err(Problem::new(Code::TeamMismatch, message).hint(Hint::Sync))
}
