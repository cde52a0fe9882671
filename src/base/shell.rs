//! What a line of shell would run. It is read with Bash's grammar, and nothing is expanded.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use tree_sitter::{Node, ParseOptions, ParseState, Parser};

const MAX_LINE_BYTES: usize = 1 << 20;
/// Recovering from bad syntax can take time out of proportion to its length.
const PARSE_TIME: Duration = Duration::from_millis(500);
/// How many scripts within scripts are read.
const MAX_DEPTH: usize = 4;
const SHELLS: [&str; 6] = ["ash", "bash", "dash", "ksh", "sh", "zsh"];
/// These run the rest of their words.
const WRAPPERS: [&str; 7] = ["command", "env", "nice", "nohup", "sudo", "time", "xargs"];
const READERS: &str = "basename bat cat cd cmp cut diff dirname du echo egrep fgrep file grep head jq less ls man md5sum more nl \
    printf pwd readlink realpath rg sha256sum stat tail test tr tree true type wc which";
const GIT_READERS: &str = "blame cat-file diff grep log ls-files ls-tree rev-parse shortlog show status";
/// Git's own options that take the next word.
const GIT_OPTIONS: [&str; 6] = ["-C", "-c", "--config-env", "--git-dir", "--namespace", "--work-tree"];

/// A program with its arguments.
#[derive(Debug, Default)]
pub(crate) struct SimpleCommand {
    /// Without their quotes.
    pub(crate) words: Vec<String>,
    /// The files that its output is sent to.
    pub(crate) outputs: Vec<String>,
    /// The names of the files that it is fed, and its here-documents.
    pub(crate) inputs: Vec<String>,
    /// Where the line has gone with `cd` by then.
    pub(crate) folder: PathBuf,
}

impl SimpleCommand {
    /// All that a line runs, with what is in `$(…)` and in the scripts of `sh -c` and `eval`.
    pub(crate) fn all_in(line: &str) -> Vec<Self> {
        let (mut all, deadline) = (Vec::new(), Instant::now() + PARSE_TIME);
        let mut scripts = vec![(line[..line.floor_char_boundary(MAX_LINE_BYTES)].to_owned(), PathBuf::new())];
        for _ in 0..=MAX_DEPTH {
            let found: Vec<_> = scripts.iter().flat_map(|(script, folder)| parse(script, folder, deadline)).collect();
            scripts = found.iter().filter_map(|command| Some((command.script()?, command.folder.clone()))).collect();
            all.extend(found);
        }
        all
    }

    /// The place of the program among the words.
    pub(crate) fn start(&self) -> usize {
        let is_prefix = |word: &&String| WRAPPERS.contains(&without_folder(word)) || word.contains('=');
        self.words.iter().take_while(is_prefix).count()
    }

    /// Whether it changes no file, apart from its [`Self::outputs`].
    pub(crate) fn only_reads(&self) -> bool {
        let Some((program, arguments)) = self.words[self.start()..].split_first() else { return true };
        let is_among = |list: &str, word: &str| list.split_whitespace().any(|known| known == word);
        let has = |short: char, long: &str| {
            arguments.iter().any(|word| word.starts_with(long) || is_short_options(word) && word.contains(short))
        };
        match without_folder(program) {
            "sed" => !has('i', "--in-place"),
            "awk" => !arguments.iter().any(|word| word.contains("inplace") || word.contains('>')),
            "sort" => !has('o', "--output"),
            "find" => !arguments
                .iter()
                .any(|word| ["-delete", "-exec", "-fprint", "-ok"].iter().any(|act| word.starts_with(act))),
            "git" => from_git_subcommand(arguments).first().is_some_and(|subcommand| is_among(GIT_READERS, subcommand)),
            program => is_among(READERS, program),
        }
    }

    /// The words that name what it takes away, with all that is in it.
    pub(crate) fn removed(&self) -> &[String] {
        let words = &self.words[self.start()..];
        let is_git = words.first().is_some_and(|program| without_folder(program) == "git");
        match if is_git { from_git_subcommand(&words[1..]) } else { words } {
            [program, all @ ..] if without_folder(program) == "rm" => all,
            [program, sources @ .., _] if without_folder(program) == "mv" => sources,
            _ => &[],
        }
    }

    /// The folder that the names among its arguments start from.
    pub(crate) fn folder_of_arguments(&self) -> PathBuf {
        let is_git = self.words.get(self.start()).is_some_and(|program| without_folder(program) == "git");
        let arguments = if is_git { &self.words[self.start() + 1..] } else { &[] };
        let options = &arguments[..arguments.len() - from_git_subcommand(arguments).len()];
        options
            .array_windows()
            .filter(|[option, _]| option == "-C")
            .fold(self.folder.clone(), |folder, [_, next]| folder.join(next))
    }

    /// What it has a shell run.
    pub(crate) fn script(&self) -> Option<String> {
        if self.words.get(self.start())? == "eval" {
            return Some(self.words[self.start() + 1..].join(" "));
        }
        let mut rest = self.words.iter().skip_while(|word| !SHELLS.contains(&without_folder(word)));
        rest.find(|word| is_short_options(word) && word.contains('c'))?;
        rest.find(|word| !word.starts_with('-')).filter(|_| !self.only_reads()).cloned()
    }
}

/// The name of a program. A word with a space in it is more likely a text that ends in a path.
pub(crate) fn without_folder(word: &str) -> &str {
    let is_path = !word.contains(char::is_whitespace) || word.starts_with(['/', '.']);
    let name = word.rsplit('/').next().filter(|_| is_path).unwrap_or(word);
    name.strip_suffix(".exe").unwrap_or(name)
}

/// Git's arguments without its own options.
pub(crate) fn from_git_subcommand(mut arguments: &[String]) -> &[String] {
    while let Some(option) = arguments.first().filter(|word| word.starts_with('-')) {
        arguments = arguments.get(if GIT_OPTIONS.contains(&option.as_str()) { 2 } else { 1 }..).unwrap_or_default();
    }
    arguments
}

fn is_short_options(word: &str) -> bool {
    word.starts_with('-') && !word.starts_with("--")
}

fn parse(script: &str, folder: &Path, deadline: Instant) -> Vec<SimpleCommand> {
    // The grammar takes a line that starts with a backslash, as `\rm` does, for an argument of the line before.
    let (script, mut parser) = (&script.replace("\n\\", "\n \\"), Parser::new());
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).expect("the grammar is of this release of the parser");
    let mut is_late =
        |_: &ParseState| if Instant::now() > deadline { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
    let mut read = |start: usize, _| script.as_bytes().get(start..).unwrap_or_default();
    let options = ParseOptions::new().progress_callback(&mut is_late);
    let Some(tree) = parser.parse_with_options(&mut read, None, Some(options)) else { return Vec::new() };

    let mut reading =
        Reading { script, commands: Vec::new(), latest: (0, 0), scopes: vec![(usize::MAX, folder.into())] };
    let mut cursor = tree.walk();
    'nodes: while Instant::now() <= deadline {
        reading.visit(cursor.node());
        if !cursor.goto_first_child() {
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    break 'nodes;
                }
            }
        }
    }
    // Where the grammar fails, as at `<<E;`, it can swallow lines that a shell would run.
    if tree.root_node().has_error() && script.contains('\n') {
        let lines = script.lines().take_while(|_| Instant::now() <= deadline);
        reading.commands.extend(lines.flat_map(|line| parse(line, folder, deadline)));
    }
    reading.commands
}

struct Reading<'a> {
    script: &'a str,
    commands: Vec<SimpleCommand>,
    /// The place and the end of the command that a redirection belongs to.
    latest: (usize, usize),
    /// The end and the folder of each subshell that is open.
    scopes: Vec<(usize, PathBuf)>,
}

impl Reading<'_> {
    fn visit(&mut self, node: Node<'_>) {
        self.scopes.truncate(self.scopes.partition_point(|(end, _)| *end > node.start_byte()));
        let Some((_, folder)) = self.scopes.last_mut() else { return };
        let text = |node: Node<'_>| self.script.get(node.byte_range()).unwrap_or_default();
        let words = |field| {
            node.children_by_field_name(field, &mut node.walk()).map(|word| unquoted(text(word))).collect::<Vec<_>>()
        };
        match node.kind() {
            "subshell" | "command_substitution" | "process_substitution" => {
                let folder = folder.clone();
                self.scopes.push((node.end_byte(), folder));
            }
            "command" => {
                let command = SimpleCommand {
                    words: [words("name"), words("argument")].concat(),
                    folder: folder.clone(),
                    ..SimpleCommand::default()
                };
                if let [program, .., target] = command.words.as_slice()
                    && ["cd", "pushd"].contains(&program.as_str())
                    && !target.contains(['$', '`'])
                    && target != "-"
                {
                    folder.push(target);
                }
                if node.start_byte() >= self.latest.1 {
                    self.latest = (self.commands.len(), node.end_byte());
                }
                self.commands.push(command);
            }
            "file_redirect" | "heredoc_redirect" => {
                if self.commands.is_empty() {
                    self.commands.push(SimpleCommand { folder: folder.clone(), ..SimpleCommand::default() });
                }
                let (command, mut named) = (&mut self.commands[self.latest.0], words("destination").into_iter());
                for part in node.children(&mut node.walk()) {
                    match part.kind() {
                        "heredoc_body" => command.inputs.push(text(part).into()),
                        "<" => command.inputs.extend(named.next()),
                        ">" | ">>" | ">|" | "&>" | "&>>" => command.outputs.extend(named.next()),
                        ">&" | "<&" => drop(named.next()),
                        _ => {}
                    }
                }
                // The grammar gives a redirection the arguments that follow it.
                command.words.extend(named.chain(words("argument")));
            }
            _ => {}
        }
    }
}

/// A word that has an expansion with spaces in it stays as it is written.
fn unquoted(word: &str) -> String {
    shlex::split(word).and_then(|parts| <[_; 1]>::try_from(parts).ok()).map_or_else(|| word.into(), |[word]| word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_command_has_its_own_words_files_and_folder() {
        let line =
            "(cd a && X=1 tee 'b c' <in >out -a 2>&1); cd d; git -C e add $(ls) <<E\nrm f\nE\nsh -ec 'cd g; rm h'";
        let described = |command: &SimpleCommand| {
            let SimpleCommand { words, inputs, outputs, .. } = command;
            format!(
                "{}: {} <{} >{}",
                command.folder_of_arguments().display(),
                words.join(","),
                inputs.concat(),
                outputs.concat()
            )
        };
        let expected = [
            ": cd,a < >",
            "a: tee,b c,-a <in >out",
            ": cd,d < >",
            "d/e: git,-C,e,add,$(ls) <rm f\n >",
            "d: ls < >",
            "d: sh,-ec,cd g; rm h < >",
            "d: cd,g < >",
            "d/g: rm,h < >",
        ];
        assert_eq!(SimpleCommand::all_in(line).iter().map(described).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn a_reader_is_told_by_its_program_and_its_options() {
        let only_reads = |line| SimpleCommand::all_in(line)[0].only_reads();
        assert!(
            ["sudo cat a", "sed -n 1p a", "git -C x --no-pager diff a", "find . -name a", "> a"]
                .into_iter()
                .all(only_reads)
        );
        assert!(
            !["sed -Ei s/a/b/ a", "sed --in-place=x a", "git apply a", "find . -delete", "sort -o a a", "make"]
                .into_iter()
                .any(only_reads)
        );
    }

    #[test]
    fn deep_nesting_does_not_overflow_the_stack() {
        let line = format!("make; {}ls{}", "$(".repeat(20_000), ")".repeat(20_000));
        assert!(SimpleCommand::all_in(&line).len() <= 20_002);
    }
}
