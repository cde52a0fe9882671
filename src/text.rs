//! Makes stored text safe to show.

use std::borrow::Cow;

const EXCERPT_CHARS: usize = 80;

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

/// The printable start of a text, for quoting in a message.
pub(crate) fn excerpt(text: &str) -> String {
    match text.char_indices().nth(EXCERPT_CHARS) {
        Some((cut, _)) => format!("{}…", printable(&text[..cut])),
        None => printable(text).into_owned(),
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
