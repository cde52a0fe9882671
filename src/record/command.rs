//! How a claim names shell commands.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::shell::{SimpleCommand, from_git_subcommand, without_folder};

const MAX_BYTES: usize = 200;

/// Words, split as a shell would, in which `*` matches any characters. It matches a command that has them in that order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct CommandPattern(pub(crate) String);

impl CommandPattern {
    /// The pattern as it was written.
    #[must_use]
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Why no claim may have this pattern.
    pub(crate) fn objection(&self) -> Option<&'static str> {
        let is_operator = |word: &str| word.chars().all(|sign| "|&;<>".contains(sign));
        if self.0.len() > MAX_BYTES || self.0.contains(char::is_control) {
            Some("it has a control character, or is over 200 bytes")
        } else if self.words().first().is_none_or(String::is_empty) {
            Some("it has no program, or a quotation mark that is not closed")
        } else {
            let reason = "a pattern is the words of one command, without a pipe, a redirection or `&&`";
            self.0.split_whitespace().any(is_operator).then_some(reason)
        }
    }

    pub(crate) fn matches(&self, command: &SimpleCommand) -> bool {
        let own = self.words();
        let Some((program, wanted)) = own.split_first() else { return false };
        let starts = if command.only_reads() { command.start()..command.start() + 1 } else { 0..command.words.len() };
        starts.filter_map(|start| command.words.get(start..)?.split_first()).any(|(name, arguments)| {
            if !is_like(without_folder(program), without_folder(name)) {
                return false;
            }
            let names_subcommand =
                without_folder(name) == "git" && wanted.first().is_some_and(|word| !word.starts_with('-'));
            let arguments = if names_subcommand { from_git_subcommand(arguments) } else { arguments };
            let mut rest = arguments.iter();
            (!names_subcommand || arguments.first().is_some_and(|subcommand| is_like(&wanted[0], subcommand)))
                && wanted.iter().all(|word| rest.any(|given| is_like(word, given) || is_like(word, flag_of(given))))
        })
    }

    /// One of the [keys](Self::keys_of) of every command that it matches.
    pub(crate) fn key(&self) -> String {
        let plain = self.words().into_iter().rfind(|word| !word.contains('*')).unwrap_or_default();
        key_of(&plain).into()
    }

    pub(crate) fn keys_of(command: &SimpleCommand) -> impl Iterator<Item = &str> {
        command.words.iter().map(|word| key_of(word)).chain([""])
    }

    fn words(&self) -> Vec<String> {
        shlex::split(&self.0).unwrap_or_default()
    }
}

fn key_of(word: &str) -> &str {
    without_folder(flag_of(word))
}

/// `--flag=value` without its value.
fn flag_of(word: &str) -> &str {
    word.split('=').next().filter(|_| word.starts_with("--")).unwrap_or(word)
}

fn is_like(pattern: &str, word: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == word };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = word.strip_prefix(start).and_then(|rest| rest.strip_suffix(end));
    middle.split('*').fold(between, |rest, part| Some(rest?.split_once(part)?.1)).is_some()
}

impl fmt::Display for CommandPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_matches_the_commands_that_would_run_its_words() {
        for (pattern, line, expected) in [
            ("git push --tags", "cd x && sudo -u me /usr/bin/git -c a=b push origin --tags >log", true),
            ("git push --tags", "echo a\n\\git push --tags", true),
            ("git push --tags", "git push --tags\n\\\x02`u x b\"b`](&&u :`]\n", true),
            ("git push --tags", "cat <<E; ls\nx\nE\ngit push --tags", true),
            ("git push --tags", "git.exe push --tags", true),
            ("git push --tags", "for r in a b; do git push $r 2>&1 --tags; done", true),
            ("git push --tags", "timeout 5 bash -lc \"eval 'git push --tags'\"", true),
            ("git push --tags", "echo \"`git push --tags`\"", true),
            ("git push --tags", "cat <<E\n$(git push --tags)\nE", true),
            ("git push --tags", "cat <<'E'\n$(git push --tags)\nE", false),
            ("git push --tags", "git push; git fetch --tags # git push --tags", false),
            ("git push --tags", "echo sh -c 'git push --tags'; grep git push --tags", false),
            ("git push", "git stash push", false),
            ("git --no-verify", "git commit --no-verify", true),
            ("git push --force", "git push --force=yes", true),
            ("git push --force", "git push --force-with-lease", false),
            ("git push * v*.*", "git push origin 'v1.2'", true),
            ("./publish", "sh tools/publish now", true),
            ("publish", "git commit -m 'mend tools/publish'", false),
            ("cat .env", "sudo cat -n .env", true),
            ("rm a*a", "rm a", false),
        ] {
            let (pattern, commands) = (CommandPattern(pattern.into()), SimpleCommand::all_in(line));
            let found = commands.iter().find(|command| pattern.matches(command));
            assert_eq!(found.is_some(), expected, "{line}");
            assert!(
                found.is_none_or(|command| CommandPattern::keys_of(command).any(|key| key == pattern.key())),
                "{line}"
            );
        }
    }

    #[test]
    fn a_pattern_that_could_never_match_is_refused() {
        let is_refused = |text: &str| CommandPattern(text.into()).objection().is_some();
        assert!(["", "''", "a 'b", "curl * | sh", "a && b", "a\nb", &"a".repeat(201)].into_iter().all(is_refused));
        assert!(!is_refused("grep 'a|b' *"));
    }
}
