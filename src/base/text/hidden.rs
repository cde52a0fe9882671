//! Shows as an escape each character that could steer a terminal, reorder a line or hide from a reader.

use std::borrow::Cow;
use std::sync::LazyLock;

use regress::Regex;

/// The scripts that are spelled with joiners, and the vowel signs that Arabic shares with others.
const JOINING_SCRIPTS: &str = r"\p{sc=Arab}\p{sc=Syrc}\p{sc=Nkoo}\p{sc=Mand}\p{sc=Adlm}\p{sc=Rohg}\p{sc=Mong}\p{sc=Deva}\p{sc=Beng}\p{sc=Guru}\p{sc=Gujr}\p{sc=Orya}\p{sc=Taml}\p{sc=Telu}\p{sc=Knda}\p{sc=Mlym}\p{sc=Sinh}\p{sc=Tibt}\p{sc=Mymr}\p{sc=Khmr}\p{sc=Bali}\p{sc=Java}\u0640\u064b-\u0655\u0670";

/// Matches three characters, if ordinary writing has the invisible one in the middle between the other two.
static ORDINARY: LazyLock<Regex> = LazyLock::new(|| {
    let (pictograph, seen) = (r"\p{Extended_Pictographic}", r"\P{Default_Ignorable_Code_Point}");
    let letter = format!(r"(?=[\p{{L}}\p{{M}}])(?={seen})[{JOINING_SCRIPTS}]");
    let uses = [
        // An emoji's style, a keycap, and the joints of a sequence.
        format!(r"{pictograph}[\ufe0e\ufe0f](?:{seen}|\u200d)"),
        r"[0-9#*]\ufe0f\u20e3".into(),
        format!(r"[{pictograph}\p{{Emoji_Modifier}}\ufe0f]\u200d{pictograph}"),
        // A joiner in a word or at its end, or before the ending of a borrowed word.
        format!(r"{letter}[\u200c\u200d]{seen}"),
        format!(r"(?={seen})[\p{{L}}\p{{N}}]\u200c{letter}"),
        // The form of an ideograph or a Mongolian letter. Further selectors would let an ideograph hide a whole byte.
        format!(r"\p{{Unified_Ideograph}}[\ufe00-\ufe02\u{{e0100}}-\u{{e011f}}]{seen}"),
        format!(r"(?=\p{{L}})\p{{sc=Mong}}[\u180b-\u180f]{seen}"),
    ];
    Regex::with_flags(&format!("^(?:{})$", uses.join("|")), "u").expect("the tests compile this pattern")
});

/// The text on one line, with its hidden characters, tabs and line ends as escapes.
///
/// A single joiner or variation selector stays where ordinary writing has one, as in an emoji or a Persian word.
#[must_use]
pub fn printable(text: &str) -> Cow<'_, str> {
    escape(text, |_, _| false, |shown, hidden| shown.extend(hidden.escape_default()))
}

/// Like [`printable`], but tabs and line ends stay. A lone carriage return does not, as it would overwrite its line.
#[must_use]
pub fn printable_lines(text: &str) -> Cow<'_, str> {
    escape(text, is_layout, |shown, hidden| shown.extend(hidden.escape_default()))
}

/// Like [`printable_lines`] for a JSON text, with escapes that read back as the same value.
#[must_use]
pub fn printable_json(json: &str) -> Cow<'_, str> {
    escape(json, is_layout, |shown, hidden| {
        shown.extend(hidden.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
    })
}

/// What a reader would see of a text, trimmed. It is empty if the text is blank.
pub(crate) fn visible(text: &str) -> String {
    text.replace(is_unseen, "").trim().into()
}

fn escape(text: &str, stays: fn(char, char) -> bool, write_escape: fn(&mut String, char)) -> Cow<'_, str> {
    if !text.contains(is_unseen) {
        return text.into();
    }
    let (mut shown, mut before) = (String::with_capacity(text.len()), ' ');
    for (character, after) in text.chars().zip(text.chars().skip(1).chain([' '])) {
        if !is_unseen(character) || stays(character, after) || is_ordinary([before, character, after]) {
            shown.push(character);
            before = character;
        } else {
            write_escape(&mut shown, character);
            // What has been escaped vouches for no neighbour.
            before = ' ';
        }
    }
    shown.into()
}

fn is_layout(character: char, after: char) -> bool {
    matches!((character, after), ('\t' | '\n', _) | ('\r', '\n'))
}

fn is_ordinary(three: [char; 3]) -> bool {
    !three[1].is_control() && ORDINARY.find(&String::from_iter(three)).is_some()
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
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    #[test]
    fn controls_are_escaped_and_letters_are_not() {
        assert_eq!(printable("é河\t\n\u{1b}[1m\u{9b}\u{202e}"), r"é河\t\n\u{1b}[1m\u{9b}\u{202e}");
        assert_eq!(printable_lines("a\r\n\tb\n\nc\rd\u{2028}\r"), "a\r\n\tb\n\nc\\rd\\u{2028}\\r");
    }

    #[test]
    fn every_hidden_character_shows_in_a_script_that_needs_none() {
        let ignorable = Regex::with_flags(r"\p{Default_Ignorable_Code_Point}", "u").unwrap();
        let all: String = ('\0'..='\u{e1000}').collect();
        let hidden: String = ignorable.find_iter(&all).map(|found| &all[found.range]).collect();
        assert!(hidden.contains('\u{e0041}') && hidden.chars().all(is_unseen));

        for letter in ['a', 'é', '\u{301}', 'ж', '1', ' '] {
            for unseen in hidden.chars() {
                let shown = format!("{letter}{}{letter}", unseen.escape_unicode());
                assert_eq!(printable(&format!("{letter}{unseen}{letter}")), shown);
            }
        }
    }

    #[test]
    fn ordinary_writing_is_left_alone() {
        let words = [
            "می\u{200c}خواهم",
            "PDF\u{200c}ها",
            "क्\u{200d}ष",
            "അവന്\u{200d}",
            "ශ්\u{200d}රී",
            "葛\u{e0100}",
            "ᠭ\u{180b}ᠠ",
        ];
        let emoji = ["⚠\u{fe0f}", "☺\u{fe0e}", "1\u{fe0f}\u{20e3}", "👩🏽\u{200d}🔬", "🏳\u{fe0f}\u{200d}⚧\u{fe0f}"];
        for text in words.into_iter().chain(emoji) {
            for text in [text.into(), format!("{text}\r\n\t{text}.")] {
                assert_eq!([printable_lines(&text), printable_json(&text)], [&*text; 2]);
            }
        }
    }

    #[test]
    fn runs_and_strays_are_escaped() {
        for text in [
            "ی\u{200c}\u{200d}ی",
            "ی\u{200f}ی",
            " \u{200c}ی",
            "❤\u{fe0f}\u{fe0f}",
            "a\u{fe0f}\u{200d}🔥",
            "👩\u{200d}a",
            "👩\u{200c}🔬",
            "🏴\u{e0067}\u{e007f}",
            "河\u{200d}河\u{e0141}",
            "河\u{e0100}\u{e0100}",
        ] {
            assert!(!printable(text).contains(is_unseen), "{text:?}");
        }
    }

    proptest! {
        #![proptest_config(seeded(2000))]

        #[test]
        fn escaping_is_stable_and_json_reads_back(text in "[aی河❤\r\n\u{1b}\u{200c}\u{200d}\u{fe0f}\u{e0100}]{0,8}") {
            let shown = printable_lines(&text);
            prop_assert_eq!(&printable_lines(&shown), &shown);
            let json = serde_json::to_string(&text).unwrap();
            prop_assert_eq!(serde_json::from_str::<String>(&printable_json(&json)).unwrap(), text);
        }
    }
}
