//! The pinned wire versions, as the build verified them.

use serde::Serialize;

use crate::base::canonical::Digest;

/// An accepted `trace_version`, and the schema that it is held to.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Pin {
    /// The value of `trace_version`.
    pub version: &'static str,
    /// The TRACE release that published it.
    pub release: &'static str,
    /// The commit of that release.
    pub commit: &'static str,
    /// The digest of upstream's schema file.
    pub sha256: Digest,
    /// The digest of that schema's normal form.
    pub shape_sha256: Digest,
    /// `upstream` if this build read upstream's file, `shape` if it read the project's own statement of it.
    pub built_from: &'static str,
    /// The text of the file that was read.
    #[serde(skip)]
    pub(crate) schema: &'static str,
    /// The path of each optional kept field that has a default, and that default as JSON.
    #[serde(skip)]
    pub(crate) defaults: &'static [(&'static str, &'static str)],
    /// The path of each kept field that has a fixed list of values, and that list.
    #[serde(skip)]
    terms: &'static [(&'static str, &'static [&'static str])],
}

impl Pin {
    pub(crate) fn newest() -> &'static Self {
        pins().last().expect("the build needs a pin")
    }

    /// Where `uvx` gets this release. The package of TRACE's name is another project.
    pub(crate) fn source(&self) -> String {
        format!("git+https://github.com/Thru-Echoes/TRACE@{}", self.release)
    }

    pub(crate) fn terms_at(&self, path: &str) -> &'static [&'static str] {
        self.terms.iter().find(|(listed, _)| *listed == path).map_or(&[], |(_, terms)| terms)
    }
}

/// Every accepted version, oldest first.
#[must_use]
pub fn pins() -> &'static [Pin] {
    include!(concat!(env!("OUT_DIR"), "/pins.rs"))
}
