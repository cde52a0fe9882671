//! The agent reads what was approved, and the reviewer sees what the agent will read.

use proofpress::data::ClaimId;
use proofpress::{Ledger, Proposal, ReviewDecision};

use crate::support::*;

const CODE: &str =
    "Run `pytest tests/test_fill.py && rm build/*`.\n\n```python\nif x > 1:\n\tfill(x)\n```\n# Not a heading";

fn admit(scratch: &Scratch, [title, statement, scope]: [&str; 3]) -> ClaimId {
    let mut proposal = Proposal::new(title, statement, scope, [scratch.evidence(3)]);
    proposal.expires_at = Some("29990131T093000Z".into());
    let ledger = Ledger::at(scratch.ledger());
    let id = ledger.propose(proposal).unwrap().claim.id;
    ledger.review(id, ReviewDecision::Admit, "human:lead", None).unwrap();
    id
}

/// The lines of a page that Markdown reads as outside any fence.
fn unfenced(page: &str) -> Vec<&str> {
    let (mut fence, mut outside) = (None, Vec::new());
    for line in page.split(['\n', '\r']) {
        match fence {
            Some(open) if line.trim().starts_with(open) => fence = None,
            Some(_) => {}
            None if line.starts_with("```") || line.starts_with("~~~") => fence = Some(line),
            None => outside.push(line),
        }
    }
    assert_eq!(fence, None, "{page}");
    outside
}

impl Scratch {
    fn markdown(&self, flags: &str) -> String {
        self.run(&format!("context --format markdown {flags}")).exits(0).stdout
    }

    fn html(&self) -> String {
        self.ask("report --output page.html");
        std::fs::read_to_string(self.path("page.html")).unwrap()
    }
}

#[test]
fn code_keeps_its_lines_in_every_view() {
    let scratch = Scratch::with_kiln();
    let claim = admit(&scratch, ["Use fill[0]", CODE, "kiln"]);
    let block = format!("## Claim {claim}\n\n~~~\nTitle: Use fill[0]\nScope: kiln\nUntil: 2999-01-31\n\n{CODE}\n~~~\n");
    for page in [scratch.markdown(""), scratch.run("hook session-start").stdout] {
        assert!(page.contains(&block), "{page}");
    }
    assert!(block.len() < ["Use fill[0]", CODE, "kiln"].concat().len() + 100);
    assert!(scratch.html().contains(":\n\tfill(x)\n"));

    let show = |command: &str| {
        let screen = scratch.run(&format!("{command} --format text")).exits(0).stdout;
        let column = |words| screen.lines().rev().find_map(|line| line.find(words)).unwrap();
        assert_eq!(column("fill(x)"), column("if x > 1:") + 4, "{screen}");
        assert!(column("# Not a heading") > 10, "{screen}");
    };
    show(&format!("claims show {claim}"));
    show("context");
    scratch.command(&format!("withdraw {claim} --reviewer human:lead --note")).arg(CODE).output().unwrap();
    show(&format!("claims show {claim}"));
    show("context");
    assert!(scratch.markdown("").contains(&format!("Why: {CODE}\n~~~\n")));
}

#[test]
fn stored_text_cannot_forge_the_markdown_page() {
    let scratch = Scratch::with_kiln();
    let forged = "FORGED\n```\n## Claim FORGED\r~~~~\r# FORGED\n ````\nFORGED";
    let [_, withdrawn] = ["", "2"].map(|more| admit(&scratch, [forged, &format!("{forged}{more}"), forged]));
    scratch.command(&format!("withdraw {withdrawn} --reviewer human:lead --note")).arg(forged).output().unwrap();
    for (flags, headings) in [("", 3), ("--scope FORGE", 1)] {
        let page = scratch.markdown(flags);
        assert!(page.contains("FORGED") && !unfenced(&page).concat().contains("FORGED"), "{page}");
        assert_eq!(unfenced(&page).iter().filter(|line| line.starts_with('#')).count(), headings);
    }
}

#[test]
fn persian_and_emoji_are_not_escaped_and_hidden_characters_are() {
    let scratch = Scratch::with_kiln();
    let plain = "می\u{200c}خواهم ⚠\u{fe0f} 👩\u{200d}🔬";
    let claim = admit(&scratch, ["Title", &format!("{plain} a\u{200d}b\u{202e}"), "kiln"]);
    let screen = scratch.run(&format!("claims show {claim} --format text")).stdout;
    for view in [scratch.markdown(""), screen, scratch.html()] {
        assert!(view.contains(&format!(r"{plain} a\u{{200d}}b\u{{202e}}")), "{view}");
    }
    assert!(scratch.run("ledger export --format text").stdout.contains(&format!(r"{plain} a\u200db\u202e")));
}

#[test]
fn markdown_has_the_newest_first_and_nothing_of_the_withheld() {
    let scratch = Scratch::with_kiln();
    let ids = ["Glaze", "Shelf", "Door"].map(|title| admit(&scratch, [title, "It holds.", "kiln"]).to_string());
    let order = |flags| {
        let page = scratch.markdown(flags);
        let headed = page.lines().filter_map(|line| line.strip_prefix("## Claim "));
        headed.map(|id| ids.iter().position(|known| known == id).unwrap()).collect::<Vec<_>>()
    };
    assert_eq!([order(""), order("--task glaze")], [[2, 1, 0], [0, 2, 1]]);
    assert_eq!(column(&scratch.ask("context")["governed_context"], "id"), ids);
    let page = scratch.markdown("");
    scratch.propose("Waiting", &[3], "");
    assert_eq!(scratch.markdown(""), page);
}
