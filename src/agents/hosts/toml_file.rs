//! Adds to Codex's `config.toml`, and keeps its order, layout and comments.

use std::path::PathBuf;

use toml_edit::{Array, DocumentMut, Item, Table, value};

use super::host_file::{Edit, Original, SERVER};
use crate::base::problem::Result;

const SERVERS: &str = "mcp_servers";
/// Codex gives a server hardly any variable that is not listed, and the server must see what the hooks do.
const VARIABLES: [&str; 4] = ["PROOFPRESS_LEDGER", "PROOFPRESS_TEAM", "SSH_AUTH_SOCK", "TRACE_SESSIONS_DIR"];

pub(super) struct TomlFile {
    original: Original,
    document: DocumentMut,
}

impl TomlFile {
    pub(super) fn read(path: PathBuf) -> Result<Self> {
        let original = Original::read(path)?;
        let document = original.text.parse::<DocumentMut>().map_err(|error| {
            let before = original.text.bytes().take(error.span().map_or(0, |span| span.start));
            original.refusal(&format!("not TOML (line {})", before.filter(|byte| *byte == b'\n').count() + 1))
        })?;
        Ok(Self { original, document })
    }

    pub(super) fn variable(&self, name: &str) -> Option<String> {
        let mut others = self.document.get(SERVERS)?.as_table_like()?.iter().filter(|(server, _)| *server != SERVER);
        others.find_map(|(_, entry)| entry.get("env")?.get(name)?.as_str().map(Into::into))
    }

    pub(super) fn with_server(mut self, arguments: &[String]) -> Result<Option<Edit>> {
        let mut server = Table::new();
        server["command"] = value(SERVER);
        server["args"] = value(Array::from_iter(arguments));
        server["env_vars"] = value(Array::from_iter(VARIABLES));
        // Comments at the end belong to what is above them, and would otherwise follow the new table.
        let comments = self.document.trailing().as_str().unwrap_or_default().trim_end().to_owned();
        let mut without_header = Table::new();
        without_header.set_implicit(true);
        let is_last = !self.document.contains_key(SERVERS);
        if is_last && !comments.is_empty() {
            server.decor_mut().set_prefix(comments + "\n\n");
            self.document.set_trailing("");
        }
        let servers = self.document.entry(SERVERS).or_insert(Item::Table(without_header)).as_table_like_mut();
        let servers = servers.ok_or_else(|| self.original.refusal("`mcp_servers` is not a table"))?;
        if servers.contains_key(SERVER) {
            return Ok(None);
        }
        servers.insert(SERVER, Item::Table(server));
        Ok(self.original.replaced_by(self.document.to_string()))
    }
}
