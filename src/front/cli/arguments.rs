//! The rules that every argument obeys. They work on the whole grammar, so a new command or flag has them too.

use std::any::TypeId;
use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::{PathBufValueParser, TypedValueParser};
use clap::error::ErrorKind;
use clap::{Arg, ArgMatches, Command};

/// Lets a flag's text start with `-`, as in `--note "-3% is noise"`, and expands `~/` in paths.
///
/// A path is any argument of type `PathBuf`. Its value parser is replaced, so it must not have one of its own.
pub fn with_common_rules(command: Command) -> Command {
    command.mut_subcommands(with_common_rules).mut_args(|arg| {
        let takes_one_value =
            arg.get_action().takes_values() && arg.get_num_args().is_none_or(|count| count == 1.into());
        let arg = if takes_one_value && !arg.is_positional() { arg.allow_hyphen_values(true) } else { arg };
        if is_path(&arg) {
            arg.value_parser(PathBufValueParser::new().try_map(|path| crate::base::file::expand_home(&path)))
        } else {
            arg
        }
    })
}

/// Parses a command line, the program's name first.
pub fn parse(grammar: Command, words: &[OsString]) -> Result<ArgMatches, clap::Error> {
    refuse_swallowed_flags(grammar.clone(), words)?;
    grammar.try_get_matches_from(words)
}

/// Clap would take `--dry-run` as the file in `--ledger --dry-run`, and what it returns does not tell that from
/// `--ledger=--dry-run`. So this reads the words themselves.
fn refuse_swallowed_flags(mut grammar: Command, words: &[OsString]) -> Result<(), clap::Error> {
    // Building gives each command the global flags and `--help`.
    grammar.build();
    let (mut command, mut given) = (&grammar, Vec::new());
    let mut words = words.iter().skip(1).map(|word| word.to_string_lossy());
    while let Some(word) = words.next().filter(|word| word != "--") {
        if let Some(inner) = command.find_subcommand(&*word) {
            command = inner;
        } else if let Some(Flag { arg, has_value: false }) = Flag::read(command, &word)
            && arg.is_allow_hyphen_values_set()
        {
            given.extend(words.next().map(|value| (arg, word, value)));
        }
    }
    for (arg, flag, value) in given {
        if Flag::read(command, &value).is_some() || is_path(arg) && value.starts_with("--") {
            let message = format!(
                "`{flag}` needs a value, but `{value}` looks like a flag; if it is the value, write `{flag}={value}`"
            );
            return Err(command.clone().error(ErrorKind::InvalidValue, message));
        }
    }
    Ok(())
}

/// A word that is one of a command's flags.
struct Flag<'a> {
    arg: &'a Arg,
    /// Whether the word holds a value too, as `--scope=kiln` does.
    has_value: bool,
}

impl<'a> Flag<'a> {
    fn read(command: &'a Command, word: &str) -> Option<Self> {
        let (name, has_value) = word.split_once('=').map_or((word, false), |(name, _)| (name, true));
        if let Some(long) = name.strip_prefix("--") {
            let is_named = |arg: &&Arg| {
                arg.get_long() == Some(long) || arg.get_all_aliases().is_some_and(|aliases| aliases.contains(&long))
            };
            return command.get_arguments().find(is_named).map(|arg| Self { arg, has_value });
        }
        // Short flags may share a word, and the first that takes a value takes the rest of it.
        let mut letters = name.strip_prefix('-')?.chars();
        loop {
            let letter = letters.next()?;
            let arg = command.get_arguments().find(|arg| arg.get_short() == Some(letter))?;
            let has_rest = !letters.as_str().is_empty();
            if !has_rest || arg.get_action().takes_values() {
                return Some(Self { arg, has_value: has_value || has_rest });
            }
        }
    }
}

fn is_path(arg: &Arg) -> bool {
    arg.get_value_parser().type_id() == TypeId::of::<PathBuf>()
}

#[cfg(test)]
mod tests {
    use clap::ArgAction;

    use super::*;

    #[test]
    fn short_flags_and_aliases_are_flags_too() {
        let grammar = with_common_rules(Command::new("tool").args([
            Arg::new("note").short('n').long("note"),
            Arg::new("quiet").short('q').long("quiet").alias("silent").action(ArgAction::SetTrue),
        ]));
        let note = |line: &str| {
            let words: Vec<_> = line.split(' ').map(OsString::from).collect();
            parse(grammar.clone(), &words).ok()?.remove_one::<String>("note")
        };
        for line in ["tool -n -q", "tool -qn --silent", "tool --note -qh", "tool --note -nx"] {
            assert_eq!(note(line), None, "{line}");
        }
        assert_eq!(note("tool -n -quite").unwrap(), "-quite");
        assert_eq!(note("tool -n=-q").unwrap(), "-q");
        assert_eq!(note("tool -nx -q").unwrap(), "x");
    }
}
