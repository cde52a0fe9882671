//! TRACE's canonical project key.

use caseless::Caseless;
use unicode_general_category::get_general_category;
use unicode_normalization::UnicodeNormalization;

/// A project's name in the form that TRACE compares.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ProjectKey(String);

impl ProjectKey {
    pub(crate) fn of(name: &str) -> Self {
        let mut key = String::new();
        for character in name.nfc().default_case_fold() {
            // `char::is_alphanumeric` would count many vowel signs, which are marks.
            let is_letter_or_number = get_general_category(character).abbreviation().starts_with(['L', 'N']);
            let separator = if character == '.' { '.' } else { '-' };
            if is_letter_or_number {
                key.push(character);
            } else if !key.ends_with(separator) {
                key.push(separator);
            }
        }
        Self(key.trim_matches(['.', '-']).into())
    }

    /// Whether a session with this `project` and `project_key` belongs to the project.
    pub(crate) fn matches(&self, project: &str, project_key: Option<&str>) -> bool {
        project_key.map_or_else(|| *self == Self::of(project), |key| self.0 == key)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_become_keys() {
        for (name, key) in [
            (" Kiln_Firing / Maße ", "kiln-firing-masse"),
            ("Cafe\u{301}...v2--(ß)", "café.v2-ss"),
            ("İzmir m³", "i-zmir-m³"),
            ("मिट्टी Ⓐ", "म-ट-ट"),
            ("-.-", ""),
        ] {
            assert_eq!(ProjectKey::of(name).0, key);
        }
    }
}
