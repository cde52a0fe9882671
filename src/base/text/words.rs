//! What a word is, and whether a text has the words that someone looks for.

use caseless::Caseless;
use unicode_general_category::get_general_category;
use unicode_normalization::UnicodeNormalization;

/// The runs of letters, digits and `_`. A point or comma between two digits is part of its number.
pub(crate) fn words(text: &str) -> impl Iterator<Item = &str> {
    let is_digit_at =
        |index: Option<usize>| index.and_then(|index| text.as_bytes().get(index)).is_some_and(u8::is_ascii_digit);
    let is_break = move |&(index, character): &(usize, char)| match character {
        '.' | ',' => !(is_digit_at(index.checked_sub(1)) && is_digit_at(Some(index + 1))),
        _ if character.is_ascii() => character != '_' && !character.is_ascii_alphanumeric(),
        _ => !get_general_category(character).abbreviation().starts_with(['L', 'M', 'N']),
    };
    let mut start = 0;
    let breaks = text.char_indices().filter(is_break).chain([(text.len(), ' ')]);
    let runs = breaks.map(move |(end, gap)| &text[std::mem::replace(&mut start, end + gap.len_utf8())..end]);
    runs.filter(|word| !word.is_empty())
}

/// The text without its accents, and with one spelling for characters that look alike.
pub(crate) fn unaccented(text: &str) -> String {
    // Unicode's tables are slow.
    if text.is_ascii() {
        return text.into();
    }
    text.nfkd().filter(|character| !('\u{300}'..='\u{36f}').contains(character)).nfc().collect()
}

/// The text as it is compared in a search, where neither case nor accents nor the shape of an apostrophe matter.
pub(crate) fn folded(text: &str) -> String {
    let mut folded = String::with_capacity(text.len());
    for run in text.as_bytes().chunk_by(|one, next| one.is_ascii() == next.is_ascii()).flat_map(str::from_utf8) {
        if run.is_ascii() {
            folded.push_str(run);
        } else {
            folded.extend(unaccented(run).replace(['‘', '’'], "'").chars().default_case_fold());
        }
    }
    folded.make_ascii_lowercase();
    folded
}

/// What is searched for. Each of its parts has to be somewhere in a text.
#[derive(Clone, Debug, Default)]
pub(crate) struct Query(Vec<String>);

impl Query {
    /// Words with the punctuation around them dropped, and phrases in double quotes of any shape.
    pub(crate) fn parse(typed: &str) -> Self {
        let (typed, mut parts) = (folded(typed).replace('`', ""), Vec::new());
        for (part, is_phrase) in typed.split(['"', '“', '”', '„', '«', '»']).zip([false, true].into_iter().cycle())
        {
            let bare = |word| str::trim_matches(word, [',', ';', ':', '!', '?', '\'']).trim_end_matches('.');
            if is_phrase { parts.push(part.trim()) } else { parts.extend(part.split_whitespace().map(bare)) }
        }
        parts.retain(|part| !part.is_empty());
        // A search for nothing but punctuation is for just that.
        parts.extend(Some(typed.trim()).filter(|typed| parts.is_empty() && !typed.is_empty()));
        Self(parts.into_iter().map(Into::into).collect())
    }

    /// The whole text as one part.
    pub(crate) fn phrase(text: &str) -> Self {
        Self(vec![folded(text)])
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The part, if there is just one.
    pub(crate) fn only(&self) -> Option<&str> {
        self.0.first().filter(|_| self.0.len() == 1).map(String::as_str)
    }

    pub(crate) fn is_in(&self, text: &str) -> bool {
        let text = if self.is_empty() { String::new() } else { folded(text) };
        self.0.iter().all(|part| text.contains(part))
    }

    /// A query that the JSON of any matching record meets. JSON spells letters as themselves, while what stands between them
    /// may be escaped, or added for display.
    pub(crate) fn sieve(&self) -> Self {
        let runs = self.0.iter().flat_map(|part| part.split(|character: char| !character.is_alphabetic()));
        Self(runs.filter(|run| !run.is_empty()).map(String::from).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_is_one_word() {
        assert_eq!(words("1.5, a_b… 2,000.é.3").collect::<Vec<_>>(), ["1.5", "a_b", "2,000", "é", "3"]);
    }

    #[test]
    fn a_query_is_read_as_people_type_it() {
        let text = "The gauge’s RÉSUMÉ at the Elbe reads 0.085 in src/a.rs";
        for typed in ["Elbe, gauge", "resume", "“the elbe” 0.085.", "gauge's", "`src/a.rs`", "re\u{301}sume"] {
            assert!(Query::parse(typed).is_in(text) && Query::parse(typed).sieve().is_in(text), "{typed}");
        }
        assert!(["“elbe gauge”", "0.086", "?"].iter().all(|typed| !Query::parse(typed).is_in(text)));
    }
}
