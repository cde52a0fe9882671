//! Prints the PROV graph without holding it.

use crate::base::text::printable_json;
use crate::evidence::prov::ProvGraph;
use crate::ledger::{Filter, Ledger};
use serde_json::Value;

use super::output::{Console, Format, Outcome};

pub fn print(ledger: &Ledger, filter: &Filter, console: &mut Console) -> Outcome {
    let is_text = console.format == Format::Text;
    let indented = |value: &Value, margin: &str| {
        let json = format!("{value:#}").replace('\n', &format!("\n{margin}"));
        if is_text { printable_json(&json).into_owned() } else { json }
    };
    let mut graph = ledger.prov_graph(filter)?.peekable();
    let nodes = std::iter::from_fn(|| {
        let node = graph.next()?;
        let comma = if graph.peek().is_some() { "," } else { "" };
        Some(node.map(|node| format!("    {}{comma}", indented(&node, "    "))))
    });
    let opening = format!("{{\n  \"@context\": {},\n  \"@graph\": [", indented(&ProvGraph::context(), "  "));
    console.lines([Ok(opening)].into_iter().chain(nodes).chain([Ok("  ]\n}".into())]))
}
