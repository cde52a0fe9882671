//! What the manual shows is what a release promises, so its examples are run and its flags and links are looked up.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::support::*;

fn files_in(folder: &str) -> impl Iterator<Item = PathBuf> {
    let entries = WalkDir::new(in_project(folder)).sort_by_file_name().into_iter().map(Result::unwrap);
    entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path)
}

fn manual() -> impl Iterator<Item = Page> {
    files_in("docs").filter(|path| path.extension().is_some_and(|extension| extension == "md")).map(Page::read)
}

fn user_pages() -> impl Iterator<Item = Page> {
    manual().chain([Page::read(in_project("README.md"))])
}

struct Page {
    path: PathBuf,
    /// The text outside the code blocks.
    prose: String,
    /// Each block's language and content, with continued lines joined.
    blocks: Vec<(String, String)>,
}

impl Page {
    fn read(path: PathBuf) -> Self {
        let text = fs::read_to_string(&path).unwrap().replace("\\\n", "");
        let (mut lines, mut prose, mut blocks) = (text.split_inclusive('\n'), String::new(), Vec::new());
        while let Some(line) = lines.next() {
            let (line, language) = (line.trim_start(), line.trim().trim_start_matches('`'));
            if line.starts_with("```") {
                let fence = line.trim().strip_suffix(language).unwrap();
                blocks.push((language.into(), lines.by_ref().take_while(|line| line.trim() != fence).collect()));
            } else {
                prose += line;
            }
        }
        Self { path, prose, blocks }
    }

    fn name(&self) -> String {
        self.path.strip_prefix(in_project("")).unwrap().display().to_string()
    }

    fn code(&self, language: &str) -> impl Iterator<Item = &str> {
        self.blocks.iter().filter(move |block| block.0 == language).map(|block| block.1.as_str())
    }

    fn links(&self) -> impl Iterator<Item = &str> {
        self.prose.split("](").skip(1).map(|rest| rest.split(')').next().unwrap()).filter(|link| !link.contains("://"))
    }

    fn has_anchor(&self, anchor: &str) -> bool {
        self.prose.lines().filter(|line| line.starts_with('#')).any(|line| {
            let heading = line.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
            heading.replace(|letter: char| !letter.is_alphanumeric() && !"-_".contains(letter), "") == anchor
        })
    }
}

fn leads_somewhere(from: &Path, link: &str) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = if file.is_empty() { from.into() } else { from.with_file_name(file) };
    target.exists() && (anchor.is_empty() || Page::read(target).has_anchor(anchor))
}

fn with_fixture() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("fixtures/kiln.trace.json", kiln().to_string());
    scratch.write(".trace/sessions/kiln.json", kiln().to_string());
    scratch
}

/// Runs each `$` line of a page's `console` blocks, and looks in its output for the lines that follow.
fn run_transcripts(page: &Page) -> usize {
    // `cargo run` is for a clone of this repository, and `proofpress` for the reader's own project.
    let (clone, project) = (with_fixture(), with_fixture());
    let transcript = format!("\n{}", page.code("console").collect::<String>());
    let steps: Vec<_> = transcript.split("\n$ ").skip(1).collect();
    assert_eq!(steps.is_empty(), transcript.trim().is_empty(), "{} has a transcript with no command", page.name());
    for step in &steps {
        let (line, shown) = step.split_once('\n').unwrap_or((step, ""));
        let piped = line.strip_prefix("echo '").and_then(|line| line.split_once("' | "));
        let (input, line) = piped.unwrap_or(("", line));
        let (scratch, command) = match (line.strip_prefix("cargo run -- "), line.strip_prefix("proofpress ")) {
            (Some(command), _) => (&clone, command),
            (_, Some(command)) => (&project, command),
            _ => panic!("{}: `{line}` cannot be run, so it belongs in an `sh` block", page.name()),
        };
        let format = if command.contains("--format") { "" } else { "--format text" };
        let run = scratch.with_input(input, &format!("{command} {format}"));
        assert_eq!(run.code == Some(0), !shown.contains("proofpress: error"), "{}: {line}: {run:#?}", page.name());
        let squeeze = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
        let output = squeeze(&(run.stdout + &run.stderr));
        for piece in shown.lines().flat_map(|line| line.split('…')) {
            assert!(output.contains(&squeeze(piece)), "{}: `{line}` does not print `{piece}`:\n{output}", page.name());
        }
    }
    steps.len()
}

#[test]
fn the_transcripts_are_true() {
    assert!(user_pages().map(|page| run_transcripts(&page)).sum::<usize>() > 0);
}

/// Runs a page's `sh` blocks beside a ledger that holds the fixture.
fn run_scripts(page: &Page) -> Scratch {
    let scratch = with_fixture();
    scratch.run("evidence import fixtures/kiln.trace.json").exits(0);
    let blocks: String = page.code("sh").collect();
    assert!(blocks.contains("proofpress "), "{} has no script", page.name());
    let script = format!("proofpress() {{ \"$0\" \"$@\"; }}\n{blocks}");
    Run::from(scratch.program("sh").args(["-ec", &script, env!("CARGO_BIN_EXE_proofpress")]).output().unwrap())
        .exits(0);
    scratch
}

#[test]
fn the_scripts_that_need_only_a_ledger_succeed() {
    for page in ["docs/agents.md", "docs/importing.md", "docs/ledger.md"] {
        run_scripts(&Page::read(in_project(page)));
    }
}

#[test]
#[ignore = "needs python3"]
fn the_auditors_script_finds_the_checkpoints_root() {
    let page = Page::read(in_project("docs/ledger.md"));
    let scratch = run_scripts(&page);
    scratch.ask("erase trace:kiln-0412#evt_005 --reason Private --reviewer human:lead --yes");
    let checkpoint = fs::read_to_string(scratch.path("checkpoint.txt")).unwrap();
    let stated: Vec<_> = checkpoint.lines().skip(1).take(2).collect();
    scratch.write("export.jsonl", scratch.export()[..stated[0].parse().unwrap()].join("\n"));
    let mut python = scratch.program("python3");
    python.args(["-c", page.code("python").next().unwrap()]);
    let output = python.stdin(fs::File::open(scratch.path("export.jsonl")).unwrap()).output().unwrap();
    assert_eq!(Run::from(output).exits(0).stdout.lines().collect::<Vec<_>>(), stated);
}

fn flags(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '-');
    words.filter(|word| word.len() > 2 && word.starts_with("--"))
}

/// The help of a command and of all those below it, each with its name.
fn helps(scratch: &Scratch, command: &str) -> Vec<(String, String)> {
    let help = scratch.run(&format!("{command} --help")).exits(0).stdout;
    // The commands stand between the usage and the options, under one heading or several.
    let listed = help.lines().skip_while(|line| !line.starts_with("Usage:")).skip(1);
    let listed = listed.take_while(|line| !["Options:", "Arguments:"].contains(line));
    let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let below = names.filter(|name| !["", "help"].contains(name));
    let mut all: Vec<_> = below.flat_map(|name| helps(scratch, format!("{command} {name}").trim())).collect();
    all.push((command.into(), help));
    all
}

#[test]
fn every_command_and_flag_in_the_manual_exists() {
    let helps = helps(&Scratch::new(), "");
    let any_flag: BTreeSet<_> = helps.iter().flat_map(|(_, help)| flags(help)).collect();
    assert!(any_flag.contains("--despite"));
    for page in user_pages() {
        for code in page.prose.split('`').skip(1).step_by(2).chain(page.code("sh").flat_map(str::lines)) {
            let words = format!("{} ", code.strip_prefix("proofpress ").unwrap_or(code));
            let known = match helps.iter().find(|(command, _)| words.starts_with(&format!("{command} "))) {
                Some((command, help)) => {
                    let needs_more = help.contains("\nCommands:") && code.starts_with("proofpress ");
                    assert!(!needs_more || words.trim() == command, "{}: `{code}` is no command", page.name());
                    flags(help).collect()
                }
                None if code.starts_with("--") => any_flag.clone(),
                None if code.starts_with("proofpress ") => panic!("{}: `{code}` is no command", page.name()),
                None => continue,
            };
            assert!(flags(code).all(|flag| known.contains(flag)), "{}: `{code}` has an unknown flag", page.name());
        }
    }
}

#[test]
fn every_page_with_rust_is_a_doctest() {
    let front = fs::read_to_string(in_project("src/lib.rs")).unwrap();
    for page in user_pages() {
        let has_rust = page.blocks.iter().any(|(language, _)| language.starts_with("rust"));
        let included = front.contains(&format!("#[doc = include_str!(\"../{}\")]", page.name()));
        assert_eq!(has_rust, included, "src/lib.rs must include {} if and only if it has Rust", page.name());
    }
}

#[test]
fn every_link_leads_somewhere() {
    let others = ["CONTRIBUTING.md", "CHANGELOG.md", "schemas/README.md"].map(|name| Page::read(in_project(name)));
    let mut broken = Vec::new();
    for page in user_pages().chain(others) {
        let links = page.links().filter(|link| !leads_somewhere(&page.path, link));
        broken.extend(links.map(|link| format!("{}: {link}", page.name())));
    }
    // The texts of `--help` and of every message are in these files.
    for file in files_in("src").chain([in_project("build.rs")]) {
        let text = fs::read_to_string(&file).unwrap();
        let words = text.split(|letter: char| !letter.is_ascii_alphanumeric() && !"/.#-_".contains(letter));
        let links = words.map(|word| word.trim_matches(['.', '/'])).filter(|word| word.starts_with("docs/"));
        let links = links.filter(|link| !leads_somewhere(&in_project("README.md"), link));
        broken.extend(links.map(|link| format!("{}: {link}", file.display())));
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_readme_lists_every_page() {
    let readme = Page::read(in_project("README.md"));
    for page in manual() {
        assert!(readme.prose.contains(&format!("]({}) |", page.name())), "the README's table lacks {}", page.name());
    }
}
