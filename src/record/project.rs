//! TRACE's canonical project key, and its registry of the other names that a project has had.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use caseless::Caseless;
use serde::Deserialize;
use unicode_general_category::get_general_category;
use unicode_normalization::UnicodeNormalization;

use crate::base::canonical::Digest;
use crate::base::file::read_optional;
use crate::base::problem::{Code, Problem, Result};

const MAX_REGISTRY_BYTES: u64 = 64 << 20;

/// A project's name in the form that TRACE compares.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ProjectKey(pub(crate) String);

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
}

/// Tells which sessions belong to one project.
#[derive(Clone, Debug)]
pub(crate) struct ProjectFilter {
    registry: Registry,
    wanted: String,
}

impl ProjectFilter {
    /// Reads TRACE's registry, if there is one.
    pub(crate) fn new(name: &str, file: Option<PathBuf>) -> Result<Self> {
        let mut registry = Registry::default();
        if let Some(path) = file
            && let Some(text) = read_optional(&path, MAX_REGISTRY_BYTES)?
        {
            registry = Registry::parse(&text).map_err(|problem| problem.within(path.display()))?;
        }
        Ok(Self { wanted: registry.key_of_name(name), registry })
    }

    /// Differs whenever the filter would answer differently.
    pub(crate) fn digest(&self) -> Digest {
        Digest::of(&(&self.wanted, &self.registry.0))
    }

    /// Whether a session with this `project` and `project_key` belongs to the project.
    pub(crate) fn matches(&self, project: &str, project_key: Option<&str>) -> bool {
        !self.wanted.is_empty()
            && match project_key.filter(|key| !key.is_empty()) {
                Some(key) => self.registry.resolve(key).unwrap_or(key) == self.wanted,
                None => self.registry.key_of_name(project) == self.wanted,
            }
    }
}

/// Each name that the registry knows, as written or made canonical, with the key of the project that it is today.
#[derive(Clone, Debug, Default)]
struct Registry(HashMap<String, String>);

#[derive(Deserialize)]
struct RegistryFile {
    #[serde(default)]
    projects: BTreeMap<String, RegistryEntry>,
}

#[derive(Deserialize)]
struct RegistryEntry {
    display_label: Option<String>,
    aliases: Option<Vec<String>>,
    merged_into: Option<String>,
}

impl Registry {
    fn parse(text: &str) -> Result<Self> {
        let RegistryFile { projects } = serde_json::from_str(text).map_err(|error| {
            let (line, column) = (error.line(), error.column());
            let message = format!(
                "not TRACE's registry of projects (line {line}, column {column}); repair it, or set TRACE_REGISTRY_PATH"
            );
            Problem::new(Code::InvalidRegistry, message)
        })?;
        let (mut keys, mut others) = (HashMap::new(), HashMap::new());
        for (key, entry) in &projects {
            // Merges are followed a bounded number of times, as they might form a circle.
            let merges = std::iter::successors(Some(key), |key| projects.get(*key)?.merged_into.as_ref());
            let today = merges.take(64).last().unwrap_or(key);
            keys.insert(key.clone(), today.clone());
            for name in entry.display_label.iter().chain(entry.aliases.iter().flatten()).chain([key]) {
                others.insert(name.clone(), today.clone());
                others.entry(ProjectKey::of(name).0).or_insert_with(|| today.clone());
            }
        }
        others.extend(keys);
        others.remove("");
        Ok(Self(others))
    }

    fn resolve(&self, name: &str) -> Option<&str> {
        if self.0.is_empty() {
            return None;
        }
        self.0.get(name).or_else(|| self.0.get(&ProjectKey::of(name).0)).map(String::as_str)
    }

    fn key_of_name(&self, name: &str) -> String {
        self.resolve(name).map_or_else(|| ProjectKey::of(name).0, Into::into)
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
