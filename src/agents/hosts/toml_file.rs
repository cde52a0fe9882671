//! Adds to Codex's `config.toml`, and keeps its order, layout and comments.

use std::path::PathBuf;

use toml_edit::{Array, DocumentMut, Item, Table, value};

use super::host_file::{Edit, Original, SERVER, Server};
use crate::base::problem::Result;

const SERVERS: &str = "mcp_servers";
/// Codex gives a server hardly any variable that is not listed, and the server must see what the hooks do.
const VARIABLES: [&str; 4] = ["PROOFPRESS_LEDGER", "PROOFPRESS_TEAM", "SSH_AUTH_SOCK", "TRACE_SESSIONS_DIR"];

pub(super) struct TomlFile {
    original: Original,
    document: DocumentMut,
    /// Writing it anew would also change line ends.
    is_changed: bool,
}

impl TomlFile {
    pub(super) fn read(path: PathBuf) -> Result<Self> {
        let original = Original::read(path)?;
        let document = original.text.parse::<DocumentMut>().map_err(|error| {
            let before = original.text.bytes().take(error.span().map_or(0, |span| span.start));
            original.refusal(&format!("not TOML (line {})", before.filter(|byte| *byte == b'\n').count() + 1))
        })?;
        Ok(Self { original, document, is_changed: false })
    }

    pub(super) fn variable(&self, name: &str) -> Option<String> {
        let mut others = self.document.get(SERVERS)?.as_table_like()?.iter().filter(|(server, _)| *server != SERVER);
        others.find_map(|(_, entry)| entry.get("env")?.get(name)?.as_str().map(Into::into))
    }

    /// Each server's name, with its entry as text.
    pub(super) fn servers(&self) -> Vec<(String, String)> {
        let all =
            self.document.get(SERVERS).and_then(Item::as_table_like).into_iter().flat_map(|servers| servers.iter());
        all.map(|(name, entry)| {
            (name.into(), entry.clone().into_value().map(|entry| entry.to_string()).unwrap_or_default())
        })
        .collect()
    }

    pub(super) fn edit(self) -> Option<Edit> {
        self.original.replaced_by(self.document.to_string()).filter(|_| self.is_changed)
    }

    pub(super) fn add_server(&mut self, Server { name, command, arguments, variables }: &Server) -> Result<()> {
        let mut server = Table::new();
        server["command"] = value(*command);
        server["args"] = value(Array::from_iter(arguments));
        server["env_vars"] = value(
            VARIABLES
                .into_iter()
                .filter(|variable| *name == SERVER || variable.starts_with("TRACE"))
                .collect::<Array>(),
        );
        if !variables.is_empty() {
            server["env"] = value(variables.iter().cloned().collect::<toml_edit::InlineTable>());
        }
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
        self.is_changed |= !servers.contains_key(name);
        servers.entry(name).or_insert(Item::Table(server));
        Ok(())
    }
}
