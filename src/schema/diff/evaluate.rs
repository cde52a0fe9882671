//! Says whether a value meets a statement, compiling each definition that it comes to.

use serde_json::{Value, json};

use super::kind::Kind;
use super::term::{Id, Term, Terms, identity, value_set};

impl Terms<'_> {
    /// Whether the value meets the statement. `None` if that turns on something opaque.
    pub(super) fn holds(&self, id: Id, value: &Value) -> Option<bool> {
        let term = self.get(id);
        let items = value.as_array().map_or(&[][..], Vec::as_slice);
        let members = || value.as_object().into_iter().flatten();
        let length = || value.as_str().map_or_else(|| items.len() + members().count(), |text| text.chars().count());
        let is_true = match &*term {
            _ if !term.concerns(Kind::of(value)) => true,
            Term::All(parts) => every(parts.iter().map(|part| self.holds(*part, value)))?,
            Term::Kinds(kinds) => kinds.contains(&Kind::of(value)),
            Term::Values(values) => values.contains_key(&identity(value)),
            Term::Scalar(keyword, limit) => {
                let build = || jsonschema::draft202012::new(&json!({*keyword: limit})).ok();
                self.validators
                    .borrow_mut()
                    .entry(if id.is_positive { id } else { !id })
                    .or_insert_with(build)
                    .as_ref()?
                    .is_valid(value)
            }
            Term::MinLength(_, least) => length() >= *least,
            Term::MaxLength(_, most) => length() <= *most,
            Term::Properties(named) => {
                every(members().filter_map(|(name, inner)| Some(self.holds(*named.get(name)?, inner))))?
            }
            Term::Required(names) => names.iter().all(|name| value.get(name).is_some()),
            Term::Members { keys, value: wanted } => every(members().map(|(name, inner)| {
                if self.holds(*keys, &name.as_str().into())? { self.holds(*wanted, inner) } else { Some(true) }
            }))?,
            Term::Item(index, wanted) => every(items.get(*index).map(|item| self.holds(*wanted, item)))?,
            Term::Items(from, wanted) => every(items.iter().skip(*from).map(|item| self.holds(*wanted, item)))?,
            Term::Contains(least, wanted) => {
                items.iter().map(|item| self.holds(*wanted, item).map(usize::from)).sum::<Option<usize>>()? >= *least
            }
            Term::Unique => value_set(items).len() == items.len(),
            Term::Reference(side, reference) => self.holds(self.definition(*side, reference), value)?,
            Term::Opaque(_) => return None,
        };
        Some(is_true == id.is_positive)
    }
}

/// False if any is, and otherwise unknown if any is.
fn every(verdicts: impl IntoIterator<Item = Option<bool>>) -> Option<bool> {
    let mut all = Some(true);
    for verdict in verdicts {
        match verdict {
            Some(false) => return verdict,
            Some(true) => {}
            None => all = None,
        }
    }
    all
}
