//! Text on its way in from a file, and on its way out to a reader.

use std::borrow::Cow;
use std::path::Path;

use crate::{Code, Problem, Result};

const EXCERPT_CHARS: usize = 80;

/// Displays each variant of a plain enum under the name that it has in JSON.
macro_rules! display_as_serialized {
    ($($name:ty),*) => {$(
        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                serde::Serialize::serialize(self, f)
            }
        }
    )*};
}
pub(crate) use display_as_serialized;

/// The text of a file in UTF-8, or in UTF-16 with a byte order mark.
pub(crate) fn decode(bytes: &[u8]) -> Result<Cow<'_, str>> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(text),
        _ => Err(Problem::new(Code::BadEncoding, "not UTF-8 (nor UTF-16 with a byte order mark); save it as UTF-8")),
    }
}

pub(crate) fn read_file(path: &Path) -> Result<String> {
    let bytes = std::fs::read(path).map_err(|error| Problem::io("read", path, &error))?;
    decode(&bytes).map(Cow::into_owned).map_err(|problem| problem.within(path.display()))
}

/// The text on one line, with every character that could steer a terminal or reorder a line escaped.
#[must_use]
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unprintable) {
        return text.into();
    }
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if is_unprintable(character) {
            escaped.extend(character.escape_default());
        } else {
            escaped.push(character);
        }
    }
    escaped.into()
}

/// The printable text as one line of Markdown that is read as nothing but text.
pub(crate) fn markdown(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for (index, character) in printable(text).chars().enumerate() {
        if r"\`*_[]<>&#|~".contains(character) || index == 0 && "-+=".contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}

/// The printable start of a text, for quoting in a message.
pub(crate) fn excerpt(text: &str) -> String {
    match text.char_indices().nth(EXCERPT_CHARS) {
        Some((cut, _)) => format!("{}…", printable(&text[..cut])),
        None => printable(text).into_owned(),
    }
}

/// A key as one step of a JSON Pointer.
pub(crate) fn pointer_step(key: &str) -> String {
    key.replace('~', "~0").replace('/', "~1")
}

/// A JSON Pointer into a session, for a message.
pub(crate) fn pointer_excerpt(pointer: &str) -> String {
    match pointer {
        "" => "the session".into(),
        _ => pointer.split('/').map(excerpt).collect::<Vec<_>>().join("/"),
    }
}

fn is_unprintable(character: char) -> bool {
    // Line and paragraph separators, then the bidirectional embeddings, overrides and isolates.
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn controls_are_escaped_and_letters_are_not() {
        assert_eq!(printable("é河\n\u{1b}[1m\u{9b}\u{202e}"), r"é河\n\u{1b}[1m\u{9b}\u{202e}");
    }

    #[test]
    fn an_excerpt_is_cut_between_characters() {
        assert_eq!(excerpt(&"河".repeat(500)), "河".repeat(EXCERPT_CHARS) + "…");
    }
}
