//! Claims that follow branches, and the report on a pull request.

use serde_json::json;

use crate::support::*;

const OLD: &str = "def upload(file):\n    retries = 3\n    timeout = 30\n";
const LEAD: &str = "--reviewer human:lead";

/// A claim on `main`, and a branch `change` that is checked out.
fn changing() -> (Scratch, String) {
    let scratch = Scratch::with_project();
    scratch.git("init -qb main");
    commit(&scratch, "upload.py", OLD);
    let claim = scratch.approve_with(
        "'Uploads <b>'",
        "Three tries.",
        "--quote upload.py:1-3 --path upload.py --forbid 'curl -T'",
    );
    scratch.git("checkout -qb change");
    (scratch, claim)
}

fn commit(scratch: &Scratch, file: &str, text: &str) {
    scratch.write(file, text);
    scratch.git(&format!("add {file}"));
    scratch.git("-c user.name=A -c user.email=a@example.org commit -qam Change");
}

fn amend(scratch: &Scratch, claim: &str, flags: &str) -> String {
    scratch.ask(&format!("amend {claim} {flags} {LEAD}"))["claim"]["id"].as_str().unwrap().into()
}

fn on(scratch: &Scratch, branch: &str) -> Vec<String> {
    scratch.git(&format!("checkout -q {branch}"));
    scratch.governed()
}

#[test]
fn an_earlier_version_stands_in_until_the_words_are_found_wrong() {
    let (scratch, old) = changing();
    commit(&scratch, "upload.py", &OLD.replace("= 3\n", "= 5\n"));
    let run = scratch
        .run(&format!("amend {old} --requote --statement 'Five tries.' {LEAD}"))
        .says("+    retries = 5")
        .says("stay in force");
    let new = amend(&scratch, run.json()["claim"]["id"].as_str().unwrap(), "--title Uploads");
    assert_eq!([on(&scratch, "change"), on(&scratch, "main")], [[new.clone()], [old.clone()]]);
    assert_eq!(scratch.ask(&format!("claims show {new}"))["stand_in"], old);
    assert_eq!(
        (scratch.ask("status")["attention"].take(), scratch.ask("claims check")["ok"].take()),
        (json!([]), json!(true))
    );

    // An edit on the old branch lifts no refusal, and a mended title there leaves the new branch its version.
    scratch.write("upload.py", "");
    assert_eq!(scratch.ask("hook try --command 'curl -T a'")["claims"][0]["how"], "refusal");
    scratch.write("upload.py", OLD);
    let mended = amend(&scratch, &old, "--title Retries");
    assert_eq!([on(&scratch, "main"), on(&scratch, "change")], [[mended.clone()], [new]]);

    on(&scratch, "main");
    scratch.run(&format!("amend {mended} --statement 'It never tried again.' {LEAD}")).exits(0).says("on every branch");
    assert!(on(&scratch, "change").is_empty());
}

#[test]
fn each_branch_mends_its_own_version() {
    let (scratch, old) = changing();
    commit(&scratch, "upload.py", &OLD.replace("= 3\n", "= 5\n"));
    let new = amend(&scratch, &old, "--requote --statement 'Five tries.'");
    scratch.run(&format!("amend {old} --title Retries --note Why {LEAD}")).exits(5).says(&new);
    on(&scratch, "main");
    let other = scratch.approve_with("Other", "It waits.", "");
    scratch.run(&format!("review {old} --admit --supersedes {other} {LEAD}")).exits(5);
    scratch.run(&format!("supersede {new} --by {old} {LEAD}")).exits(5);

    commit(&scratch, "upload.py", &OLD.replace("= 30", "= 45"));
    let report = scratch.run("claims check --base HEAD~ --format markdown").stdout;
    assert!(report.contains("Three tries.") && report.contains(&format!("amend {old} --requote --note")), "{report}");
    let mended = amend(&scratch, &old, "--requote --statement 'Three slow tries.' --note Why");
    assert_eq!([on(&scratch, "main"), on(&scratch, "change")], [[other.clone(), mended.clone()], [new, other.clone()]]);
    on(&scratch, "main");
    amend(&scratch, &mended, "--everywhere");
    assert_eq!(on(&scratch, "change"), [other]);
}

#[test]
fn a_shorter_quote_cannot_carry_a_new_statement_to_old_branches() {
    let (scratch, old) = changing();
    commit(&scratch, "upload.py", &OLD.replace("    timeout = 30\n", "    send(file)\n"));
    scratch.run(&format!("amend {old} --requote --statement 'No timeout.' {LEAD}")).exits(3).says("old code");
    amend(&scratch, &old, "--quote upload.py:1-3 --statement 'No timeout.'");
    assert_eq!(on(&scratch, "main"), [old]);
}

#[test]
fn adding_a_quote_leaves_no_version_without_it_in_force() {
    let (scratch, _) = changing();
    let plain = scratch.approve_with("Plain", "It waits.", "");
    amend(&scratch, &plain, "--quote upload.py:3");
    scratch.write("upload.py", "");
    assert!(scratch.governed().is_empty());
}

#[test]
fn the_report_follows_a_renamed_file_and_offers_no_look_alike() {
    let (scratch, claim) = changing();
    scratch.git("mv upload.py send.py");
    commit(&scratch, "send.py", &OLD.replace("    timeout", "    log(file)\n    timeout"));
    let report = || scratch.run("claims check --base main --format markdown").exits(5).stdout;
    for words in [
        "### Uploads \\<b\\>",
        "line 1 of send.py",
        "\n+    log(file)\n     timeout = 30\n",
        &format!("amend {claim} --requote"),
    ] {
        assert!(report().contains(words), "{}", report());
    }
    let sibling = OLD.replace("upload", "download");
    commit(&scratch, "send.py", &format!("{OLD}{sibling}"));
    let claim = amend(&scratch, &claim, "--requote");
    assert_eq!(scratch.ask(&format!("claims show {claim}"))["claim"]["paths"], json!(["send.py"]));
    commit(&scratch, "send.py", &sibling);
    scratch.run(&format!("amend {claim} --requote {LEAD}")).exits(3).says("too little is left");
}

#[test]
fn a_requote_follows_lines_into_another_file_unless_they_were_there_before() {
    let (scratch, claim) = changing();
    commit(&scratch, "a_copy.py", OLD);
    commit(&scratch, "upload.py", &format!("import os\n{OLD}"));
    commit(&scratch, "upload.py", "import os\n");
    scratch.run(&format!("amend {claim} --requote {LEAD}")).exits(3).says("too little is left");
    commit(&scratch, "net/send.py", OLD);
    let copy = scratch.ask(&format!("amend {claim} --requote {LEAD}"));
    assert_eq!(copy["claim"]["quotes"][0]["path"], "net/send.py");
}

#[test]
fn a_pattern_that_matches_nothing_is_reported_with_what_would() {
    let (scratch, _) = changing();
    commit(&scratch, "app/[slug]/page.tsx", "a");
    let absolute = scratch.path("app/").display().to_string();
    for (pattern, meant) in [
        ("upload.py, app/", "`upload.py` and `app/`"),
        (&absolute, "`app/`"),
        (r"app\*", "`app/*`"),
        ("app/[slug]/*", r"`app/\[slug\]/*`"),
    ] {
        scratch
            .run(&format!("propose --title T --statement S --evidence {} --path '{pattern}'", scratch.evidence(3)))
            .says(&format!("write {meant}"));
    }
    let claim = scratch.approve_with("Pages", "They are static.", "--path app/");
    commit(&scratch, "app/[slug]/page.tsx", "b");
    assert_eq!(column(&scratch.ask("claims check --base HEAD~")["touched"], "id"), [&claim]);
    scratch.git("rm -rq app");
    assert_eq!(column(&scratch.run("claims check --base HEAD").exits(5).json()["broken"], "id"), [&claim]);
    assert!(scratch.run("status").stdout.contains("dead_path"));
}
