//! Bundles.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::Shared;
use crate::support::*;

#[test]
fn a_bundle_verifies_alone_and_not_once_any_item_is_lost_or_altered() {
    let (shared, auditor) = (Shared::new(), Scratch::new());
    for _ in 0..2 {
        shared.lead.run(&format!("claims export {} --output bundle.json", shared.claim)).exits(0);
    }
    shared.lead.run(&format!("claims export {} --output in.json", shared.claim)).exits(1).says("a session");
    let bundle: Value = std::fs::read_to_string(shared.lead.path("bundle.json")).unwrap().parse().unwrap();
    let head = shared.lead.ask("team show")["head"].take();
    let verify = |bundle: &Value, flags: &str| {
        auditor.write("bundle.json", format!("{bundle:#}").replace('\n', "\r\n"));
        auditor.run(&format!("claims verify bundle.json --team {head} {flags}"))
    };
    assert_eq!(verify(&bundle, "").exits(0).json()["claims"][0]["reviewers"], json!(["human:lead"]));
    let page = verify(&bundle, "--format text").exits(0).stdout;
    assert!(
        ["It holds.", "signed by human:lead", "Cool the glaze", "state at export"]
            .iter()
            .all(|words| page.contains(words)),
        "{page}"
    );
    auditor.run("claims verify bundle.json").exits(2).says("--team");

    for index in 0..bundle["items"].as_array().unwrap().len() {
        let mut thinned = bundle.clone();
        let item = thinned["items"].as_array_mut().unwrap().remove(index);
        verify(&thinned, "").exits(5);
        // Every item has a time, which this moves back by a century.
        let altered: Value = item.to_string().replace(r#"":"20"#, r#"":"19"#).parse().unwrap();
        verify(&with(bundle.clone(), &format!("/items/{index}"), altered), "").exits(5);
    }
    assert!(!auditor.path(".proofpress").exists());
}

#[test]
fn a_bundle_carries_what_takes_a_claim_out_even_when_that_is_erased() {
    let shared = Shared::new();
    shared.lead.import(&correcting("later", "trace:kiln-0412#evt_004"), "").exits(0);
    shared.lead.sign("lead", "erase trace:later#evt_008 --reason Private --yes").exits(0);
    shared.lead.run(&format!("claims export {} --output bundle.json", shared.claim)).exits(0);
    shared.lead.run(&format!("claims verify bundle.json --team {}", shared.team)).exits(5).says("unresolved");
}

#[test]
fn result_files_are_found_by_their_content() {
    let scratch = Scratch::new();
    let digests = json!({"rates": format!("sha256:{}", hex::encode(Sha256::digest("60\n"))), "lost": format!("sha256:{}", "0".repeat(64))});
    scratch.import(&with(kiln(), "/events/3/decision/confidence/evidence_digests", digests), "").exits(0);
    scratch.write("results/old/renamed.csv", "60\n");
    let show = format!("claims show {} --files", scratch.propose("Cool slowly", &[3], ""));
    let files = scratch.ask(&format!("{show} results"))["files"].take();
    assert_eq!([&files[0]["path"], &files[1]["path"]], [&Value::Null, &json!("results/old/renamed.csv")]);
    scratch.run(&format!("{show} reslts")).exits(1);
}
