//! What a version says of a kept value, beyond what its generated type does.

/// A kept value. The build makes a tree of them for each version.
pub(super) struct Kept {
    /// What it must be, in words.
    pub(super) expected: &'static str,
    /// Holds its JSON to the keywords that its type does not enforce.
    check: Option<fn(&str) -> bool>,
    /// The members of an object, or under `*` the items of a list or the values of a map.
    inside: &'static [(&'static str, Self)],
    /// The members that this version requires, and that the type leaves optional for the sake of another.
    pub(super) required: &'static [&'static str],
}

impl Kept {
    pub(super) const fn new(
        expected: &'static str,
        check: Option<fn(&str) -> bool>,
        inside: &'static [(&'static str, Self)],
    ) -> Self {
        Self { expected, check, inside, required: &[] }
    }

    pub(super) const fn requiring(self, required: &'static [&'static str]) -> Self {
        Self { required, ..self }
    }

    /// `None` if what stands under that key or index is dropped.
    pub(super) fn inside(&self, step: &str) -> Option<&Self> {
        match self.inside {
            [("*", each)] => Some(each),
            members => members.iter().find(|(key, _)| *key == step).map(|(_, member)| member),
        }
    }

    /// Whether a null may stand here is for the type to say.
    pub(super) fn allows(&self, json: &str) -> bool {
        self.check.is_none_or(|check| json == "null" || check(json))
    }
}
