//! Adds to a host's JSON file, and keeps its order, layout and comments.

use std::path::PathBuf;

use jsonc_parser::cst::{CstArray, CstNode, CstObject, CstRootNode};
use jsonc_parser::{ParseOptions, json};

use super::host_file::{Edit, Original, SERVER, Server};
use crate::base::problem::{Problem, Result};

/// No host reads anything looser than JSON with comments.
const SYNTAX: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_loose_object_property_names: false,
    allow_trailing_commas: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

pub(super) struct JsonFile {
    original: Original,
    root: CstRootNode,
    top: CstObject,
}

impl JsonFile {
    pub(super) fn read(path: PathBuf) -> Result<Self> {
        let original = Original::read(path)?;
        let root = CstRootNode::parse(&original.text, &SYNTAX).map_err(|error| {
            original.refusal(&format!("not JSON (line {}, column {})", error.line_display(), error.column_display()))
        })?;
        let top = root.object_value_or_create().ok_or_else(|| original.refusal("not a JSON object"))?;
        Ok(Self { original, root, top })
    }

    pub(super) fn edit(self) -> Option<Edit> {
        self.original.replaced_by(self.root.to_string())
    }

    pub(super) fn variable(&self, name: &str) -> Option<String> {
        let servers = value_of(&self.top, "mcpServers")?.to_serde_value()?;
        let mut others = servers.as_object()?.iter().filter(|(server, _)| *server != SERVER);
        others.find_map(|(_, entry)| entry["env"][name].as_str().map(Into::into))
    }

    /// Each server's name, with its entry as text.
    pub(super) fn servers(&self) -> Vec<(String, String)> {
        let servers =
            value_of(&self.top, "mcpServers").and_then(|servers| servers.to_serde_value()).unwrap_or_default();
        servers.as_object().into_iter().flatten().map(|(name, entry)| (name.clone(), entry.to_string())).collect()
    }

    pub(super) fn add_server(&self, server: &Server) -> Result<()> {
        let servers = self.section("mcpServers")?;
        if servers.get(server.name).is_none() {
            servers.append(server.name, server.to_json());
        }
        Ok(())
    }

    /// Sees that a list has this text in it.
    pub(super) fn include(&self, section: &str, key: &str, text: &str) -> Result<()> {
        let list = self.list(section, key)?;
        if !list.elements().iter().filter_map(CstNode::to_serde_value).any(|item| item == text) {
            list.append(text.into());
        }
        Ok(())
    }

    /// The list under `key` in a section. Either is made if it is missing.
    pub(super) fn list(&self, section: &str, key: &str) -> Result<CstArray> {
        let object = self.section(section)?;
        let list = value_of(&object, key).or_else(|| object.append(key, json!([])).value());
        list.and_then(|list| list.as_array()).ok_or_else(|| self.misshapen(&format!("{section}.{key}"), "a list"))
    }

    fn section(&self, key: &str) -> Result<CstObject> {
        let section = value_of(&self.top, key).or_else(|| self.top.append(key, json!({})).value());
        section.and_then(|section| section.as_object()).ok_or_else(|| self.misshapen(key, "an object"))
    }

    fn misshapen(&self, key: &str, shape: &str) -> Problem {
        self.original.refusal(&format!("`{key}` is not {shape}"))
    }
}

/// Of a key that is repeated, a host reads the last.
fn value_of(object: &CstObject, key: &str) -> Option<CstNode> {
    object.properties().into_iter().rfind(|property| property.decoded_name().as_deref() == Some(key))?.value()
}
