//! Text on its way in from a file, and on its way out to a reader.

use std::borrow::Cow;

use crate::problem::{Code, Problem, Result};
use crate::secrets::find::mask_secrets;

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

/// About how many values a JSON text holds, which is what its tree would cost.
pub(crate) fn count_values(json: &str) -> usize {
    let (mut count, mut in_string, mut bytes) = (1, false, json.bytes());
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => drop(bytes.next()),
            b'"' => in_string = !in_string,
            b',' | b'[' | b'{' if !in_string => count += 1,
            _ => {}
        }
    }
    count
}

/// The text on one line, with every character escaped that could steer a terminal, reorder a line or hide from a reader.
///
/// That includes the joiners and variation selectors of Persian, Indic scripts and emoji. Whether one changes what is
/// drawn depends on the font and the terminal, and each that does not can carry a hidden bit.
#[must_use]
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unseen) {
        return text.into();
    }
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if is_unseen(character) {
            escaped.extend(character.escape_default());
        } else {
            escaped.push(character);
        }
    }
    escaped.into()
}

/// What a reader would see of a text, trimmed. It is empty if the text is blank.
pub(crate) fn visible(text: &str) -> String {
    text.replace(is_unseen, "").trim().into()
}

/// The printable text as one line of Markdown that is read as nothing but text.
pub(crate) fn markdown(text: &str) -> String {
    let text = printable(text);
    let digits = text.bytes().take_while(u8::is_ascii_digit).count();
    let marks_a_block = |index| match index {
        0 => text.starts_with(['-', '+', '=']),
        _ => index == digits && text[index..].split(' ').next().is_some_and(|marker| marker == "." || marker == ")"),
    };
    let mut escaped = String::with_capacity(text.len());
    for (index, character) in text.char_indices() {
        if r"\`*_[]<>&#|~".contains(character) || marks_a_block(index) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}

/// The printable start of a text, for quoting in a message.
pub(crate) fn excerpt(text: &str) -> String {
    // Masked before it is cut, as no rule would know half a token.
    let text = &*mask_secrets(text);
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

/// Controls, the line and paragraph separators, and Unicode's default-ignorable characters, which a model reads and a
/// person cannot.
fn is_unseen(character: char) -> bool {
    character.is_control()
        || matches!(u32::from(character),
            0xad | 0x34f | 0x61c | 0x115f..=0x1160 | 0x17b4..=0x17b5 | 0x180b..=0x180f | 0x200b..=0x200f
            | 0x2028..=0x202e | 0x2060..=0x206f | 0x3164 | 0xfe00..=0xfe0f | 0xfeff | 0xffa0 | 0xfff0..=0xfff8
            | 0x1_bca0..=0x1_bca3 | 0x1_d173..=0x1_d17a | 0xe_0000..=0xe_0fff)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn controls_are_escaped_and_letters_are_not() {
        assert_eq!(printable("é河\n\u{1b}[1m\u{9b}\u{202e}"), r"é河\n\u{1b}[1m\u{9b}\u{202e}");
    }

    #[test]
    fn hidden_characters_show_after_any_letter() {
        let ignorable = regress::Regex::with_flags(r"\p{Default_Ignorable_Code_Point}", "u").unwrap();
        let all: String = ('\0'..='\u{e1000}').collect();
        let hidden: String = ignorable.find_iter(&all).map(|found| &all[found.range]).collect();
        assert!(hidden.contains('\u{e0041}') && hidden.chars().all(is_unseen));

        for letter in ['a', 'é', 'ж', '河', 'ی', '\u{94d}', '❤'] {
            for unseen in hidden.chars() {
                let shown = format!("{letter}{}{letter}", unseen.escape_unicode());
                assert_eq!(printable(&format!("{letter}{unseen}{letter}")), shown);
            }
        }
    }

    #[test]
    fn markdown_starts_no_list() {
        assert_eq!(["12. a", "2)", "- a", "3.5 - 1. a"].map(markdown), [r"12\. a", r"2\)", r"\- a", "3.5 - 1. a"]);
    }

    #[test]
    fn an_excerpt_is_cut_between_characters() {
        assert_eq!(excerpt(&"河".repeat(500)), "河".repeat(EXCERPT_CHARS) + "…");
    }
}
