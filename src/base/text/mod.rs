//! Text on its way out to a reader, and searching it.

mod hidden;
mod room;
mod words;

pub(crate) use room::Room;
pub(crate) use words::{Query, folded, unaccented, words};

pub(crate) use hidden::visible;
pub use hidden::{printable, printable_json, printable_lines};

use super::secrets::mask_secrets;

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

/// The printable lines of a text as a block of Markdown, in a fence that they cannot close.
pub(crate) fn fenced(text: &str) -> String {
    let text = printable_lines(text);
    let [backticks, tildes] = ['`', '~'].map(|mark| {
        let longest_run = text.split(|character| character != mark).map(str::len).max().unwrap_or(0);
        mark.to_string().repeat(longest_run.max(2) + 1)
    });
    let fence = if tildes.len() < backticks.len() { tildes } else { backticks };
    format!("{fence}\n{text}\n{fence}\n")
}

/// As much of a text as fits in a fence of that many bytes.
pub(crate) fn fenced_within(text: &str, bytes: usize) -> String {
    Room(bytes).fit(|limit| fenced(&cut_short(text, limit)), String::len).unwrap_or_default()
}

/// At most `bytes` of a text, and `…` if it has more.
pub(crate) fn cut_short(text: &str, bytes: usize) -> String {
    if text.len() <= bytes { text.into() } else { format!("{}…", &text[..text.floor_char_boundary(bytes)]) }
}

pub(crate) fn listed(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// "1 file", "2 files".
pub(crate) fn count(number: impl std::fmt::Display, noun: &str) -> String {
    let number = number.to_string();
    match noun.strip_suffix('y') {
        _ if number == "1" => format!("1 {noun}"),
        Some(stem) => format!("{number} {stem}ies"),
        None => format!("{number} {noun}s"),
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fence_is_the_shortest_that_its_text_cannot_close() {
        assert_eq!(fenced("a `b`\n"), "```\na `b`\n\n```\n");
        assert_eq!(fenced("```"), "~~~\n```\n~~~\n");
        assert_eq!(fenced("```\n~~~~"), "````\n```\n~~~~\n````\n");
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
