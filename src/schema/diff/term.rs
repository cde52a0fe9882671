//! Statements about a JSON value. Equal statements share one id, whichever schema they came from.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use jsonschema::Validator;
use serde_json::Value;

use super::kind::Kind;
use crate::base::canonical::compact;
use crate::schema::dialect::Plain;

/// A statement, or its negation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Id {
    index: usize,
    pub(super) is_positive: bool,
}

impl Id {
    pub(super) const TRUE: Self = Self { index: 0, is_positive: true };
    pub(super) const FALSE: Self = Self { index: 0, is_positive: false };
}

impl std::ops::Not for Id {
    type Output = Self;

    fn not(self) -> Self {
        Self { is_positive: !self.is_positive, ..self }
    }
}

/// Values, each under a text that is the same for values that JSON Schema takes as equal.
pub(super) type ValueSet = BTreeMap<String, Value>;

pub(super) fn value_set<'v>(values: impl IntoIterator<Item = &'v Value>) -> ValueSet {
    values.into_iter().map(|value| (identity(value), value.clone())).collect()
}

pub(super) fn identity(value: &Value) -> String {
    let joined = |parts: Vec<String>| parts.join(",");
    match value {
        Value::Number(number) => match number.as_f64() {
            Some(float) if number.is_f64() && float.fract() == 0.0 => format!("{:.0}", float + 0.0),
            _ => number.to_string(),
        },
        Value::Array(items) => format!("[{}]", joined(items.iter().map(identity).collect())),
        Value::Object(members) => {
            let sorted: BTreeSet<_> =
                members.iter().map(|(key, inner)| format!("{key:?}:{}", identity(inner))).collect();
            format!("{{{}}}", joined(sorted.into_iter().collect()))
        }
        _ => compact(value),
    }
}

/// Like a keyword, a statement about one kind of value is true of every other kind.
#[derive(PartialEq, Eq, Hash)]
pub(super) enum Term {
    All(Vec<Id>),
    Kinds(BTreeSet<Kind>),
    Values(ValueSet),
    /// A `pattern`, a `multipleOf` or a bound on a number.
    Scalar(&'static str, Value),
    MinLength(Kind, usize),
    MaxLength(Kind, usize),
    Properties(BTreeMap<String, Id>),
    Required(BTreeSet<String>),
    /// Each member whose key meets `keys` has a value that meets `value`.
    Members {
        keys: Id,
        value: Id,
    },
    /// The item at this index, if there is one, meets the statement.
    Item(usize, Id),
    /// Each item from this index on meets the statement.
    Items(usize, Id),
    /// At least so many items meet the statement.
    Contains(usize, Id),
    Unique,
    /// A side's definition. It is compiled when it is needed, so that it may hold itself.
    Reference(usize, String),
    /// Something that is not understood, known only by its address.
    Opaque(*const Value),
}

impl Term {
    pub(super) fn concerns(&self, kind: Kind) -> bool {
        match self {
            Self::All(_) | Self::Kinds(_) | Self::Values(_) | Self::Reference(..) | Self::Opaque(_) => true,
            Self::Scalar("pattern", _) => kind == Kind::Text,
            Self::Scalar(..) => kind.is_number(),
            Self::MinLength(own, _) | Self::MaxLength(own, _) => kind == *own,
            Self::Properties(_) | Self::Required(_) | Self::Members { .. } => kind == Kind::Object,
            Self::Item(..) | Self::Items(..) | Self::Contains(..) | Self::Unique => kind == Kind::Array,
        }
    }
}

/// The statements of one comparison.
pub(super) struct Terms<'a> {
    pub(super) sides: [&'a Plain; 2],
    /// The references that lead, on both sides, to the same text throughout.
    pub(super) unchanged: HashSet<&'a str>,
    pub(super) compiled: RefCell<HashMap<*const Value, Id>>,
    list: RefCell<Vec<Rc<Term>>>,
    indexes: RefCell<HashMap<Rc<Term>, usize>>,
    pub(super) validators: RefCell<HashMap<Id, Option<Validator>>>,
}

impl<'a> Terms<'a> {
    pub(super) fn new(sides: [&'a Plain; 2]) -> Self {
        let terms = Self {
            sides,
            unchanged: unchanged(sides),
            compiled: RefCell::default(),
            list: RefCell::default(),
            indexes: RefCell::default(),
            validators: RefCell::default(),
        };
        terms.add(Term::All(Vec::new()));
        terms
    }

    pub(super) fn add(&self, term: Term) -> Id {
        if matches!(
            term,
            Term::Members { value: Id::TRUE, .. }
                | Term::Item(_, Id::TRUE)
                | Term::Items(_, Id::TRUE)
                | Term::MinLength(_, 0)
        ) {
            return Id::TRUE;
        }
        let mut list = self.list.borrow_mut();
        let index = *self.indexes.borrow_mut().entry(Rc::new(term)).or_insert_with_key(|term| {
            list.push(Rc::clone(term));
            list.len() - 1
        });
        Id { index, is_positive: true }
    }

    /// The statement that `id` affirms or denies.
    pub(super) fn get(&self, id: Id) -> Rc<Term> {
        Rc::clone(&self.list.borrow()[id.index])
    }

    pub(super) fn all(&self, parts: impl IntoIterator<Item = Id>) -> Id {
        let parts: BTreeSet<_> = parts.into_iter().filter(|part| *part != Id::TRUE).collect();
        match parts.first() {
            _ if parts.iter().any(|part| *part == Id::FALSE || parts.contains(&!*part)) => Id::FALSE,
            Some(only) if parts.len() == 1 => *only,
            _ => self.add(Term::All(parts.into_iter().collect())),
        }
    }

    pub(super) fn any(&self, parts: impl IntoIterator<Item = Id>) -> Id {
        !self.all(parts.into_iter().map(|part| !part))
    }

    pub(super) fn kinds(&self, kinds: impl IntoIterator<Item = Kind>) -> Id {
        let kinds: BTreeSet<_> = kinds.into_iter().collect();
        match kinds.len() {
            0 => Id::FALSE,
            count if count == Kind::ALL.len() => Id::TRUE,
            _ => self.add(Term::Kinds(kinds)),
        }
    }

    pub(super) fn values<'v>(&self, values: impl IntoIterator<Item = &'v Value>) -> Id {
        let values = value_set(values);
        if values.is_empty() { Id::FALSE } else { self.add(Term::Values(values)) }
    }

    pub(super) fn names<'n>(&self, names: impl IntoIterator<Item = &'n str>) -> Id {
        self.values(&names.into_iter().map(Value::from).collect::<Vec<_>>())
    }

    pub(super) fn property(&self, name: &str, value: Id) -> Id {
        if value == Id::TRUE { value } else { self.add(Term::Properties([(name.into(), value)].into())) }
    }

    pub(super) fn required(&self, name: &str) -> Id {
        self.add(Term::Required([name.into()].into()))
    }

    /// Whether one of the literals denies a list that has the value.
    pub(super) fn excludes(literals: &[(Rc<Term>, bool)], value: &Value) -> bool {
        let identity = identity(value);
        literals
            .iter()
            .any(|(term, holds)| !holds && matches!(&**term, Term::Values(set) if set.contains_key(&identity)))
    }
}

/// The references whose definitions are written alike on both sides, as is all that they refer to.
fn unchanged([old, new]: [&Plain; 2]) -> HashSet<&str> {
    let mut users: HashMap<&str, Vec<&str>> = HashMap::new();
    for (user, used) in &new.links {
        users.entry(used).or_default().push(user);
    }
    let is_alike = |reference: &&str| !new.is_dynamic && old.target(reference) == new.target(reference);
    let (mut alike, edited): (HashSet<_>, HashSet<_>) = users.keys().copied().partition(is_alike);
    let mut edited = Vec::from_iter(edited);
    while let Some(reference) = edited.pop() {
        edited.extend(users[reference].iter().filter(|user| alike.remove(**user)));
    }
    alike
}
