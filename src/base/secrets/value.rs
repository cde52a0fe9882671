//! Reads the value that is given to a credential's name, and tells a secret from code, a path, a number or plain words.

use std::ops::Range;
use std::sync::LazyLock;

use regex_automata::meta::Regex;

use super::assignment::name_ending;
use super::{compile, is_placeholder};

/// A value with one of these was left out, cut short or is yet to be filled in, or it only names something.
const STAND_IN: &str = r"(?x) ^\$[{(] | ^\#\{[a-z_]{3} | \$\{[A-Za-z_]+[0-9]?[}:] | \{\{[\ .a-z]{2} | \{[a-z_.]{2,}\} | ^%[sd(]
    | \.\.\. | … | \*\*\* | ^<[A-Za-z0-9_\ -]+> | \(\?(?:P<|:) | xxxx | XXXX
    | :// | ^arn: | ^sha256: | ^(?:clm|evd|ppe|src)_[0-9a-f]+$
    | (?i-u: example | placeholder | redacted | ^your | (?:ed|x)(?:25519|448)[a-z.]*key | =(?:false|none|null|true)$
        | ^(?:aes|argon|base|ed|[ehr]s|oauth|pbkdf|rsa|sha|u?int|utf)-?[0-9]+[a-z]{0,2}$ )";

/// A number or a time, perhaps with a unit.
const NUMBER: &str = r"(?x-u)^ [-+~]? (?: 0x[0-9a-fA-F_]{1,16} | [0-9][0-9.,_:/+TZ-]* (?:e[-+]?[0-9]{1,2})?
    | [0-9]{1,3}-?[a-z]{3,9} | [0-9.,]{1,7}[a-zA-Z%]{1,2} ) (?: U?L{0,2} | _?[iuf][0-9]{1,3} ) $";

/// Shorter values are far more often a variable than a password.
const SHORTEST: usize = 6;

/// Short tokens are a parser's.
const SHORTEST_TOKEN: usize = 8;

/// A value of at most this length is searched for further names. With no bound that would take quadratic time.
const SEARCHED_AGAIN: usize = 256;

/// The secrets among the values that follow the gaps, which are in order.
pub(super) fn secrets_after(
    text: &str,
    gaps: impl Iterator<Item = Range<usize>>,
) -> impl Iterator<Item = Range<usize>> {
    let mut searched = 0;
    gaps.filter_map(move |gap| {
        if gap.start < searched {
            return None;
        }
        let (value, is_secret) = value_after(&text.as_bytes()[..gap.start], &text[gap.clone()], &text[gap.end..]);
        if is_secret || value.len() > SEARCHED_AGAIN {
            searched = gap.end + value.end;
        }
        is_secret.then_some(gap.end + value.start..gap.end + value.end)
    })
}

/// The value that starts `rest`, and whether it is a secret.
fn value_after(before: &[u8], gap: &str, rest: &str) -> (Range<usize>, bool) {
    let name = name_ending(before);
    let opener = before[..before.len() - name.len()].last();
    let lower_name = name.to_ascii_lowercase();
    let shortest = if lower_name.ends_with(b"token") { SHORTEST_TOKEN } else { SHORTEST };
    if let Some(value) = quoted(rest).or_else(|| braced(rest).filter(|_| opener == Some(&b';'))) {
        return (value.clone(), value.len() >= shortest && is_secret_string(&rest[value]));
    }
    let span = bare(rest, opener, gap);
    let value = &rest[span.clone()];
    let is_tight = matches!(gap, "" | "=" | " ");
    let is_literal = is_tight || gap.starts_with(':') && lower_name.ends_with(b"password");
    let may_be_code = !is_literal || rest[span.end..].starts_with([',', ')']);
    let is_in_shell = is_tight && (name.starts_with(b"-") || !name.iter().any(u8::is_ascii_lowercase));
    let is_field = is_tight && matches!(opener, Some(b';' | b'&' | b'?'));
    let is_code = is_expression(value) && (!(is_in_shell || is_field) || reads_as_words(value));
    let is_unclosed_tag = gap == ">" && !rest[span.end..].starts_with("</");
    let is_type = !is_tight && value.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_');
    (span, value.len() >= shortest && !(is_code || is_type || is_unclosed_tag) && is_secret(value, may_be_code))
}

/// The inside of the string that starts a text, if it closes on its line.
fn quoted(text: &str) -> Option<Range<usize>> {
    let opening = text.strip_prefix(['b', 'r', 'f', 'u', '@', '$']).unwrap_or(text);
    let opening = opening.strip_prefix("\"\"").filter(|third| third.starts_with('"')).unwrap_or(opening);
    let inside = opening.trim_start_matches('\\').strip_prefix(['"', '\'', '`'])?;
    let quote = &opening[..opening.len() - inside.len()];
    let mut ends = inside.match_indices([char::from(*quote.as_bytes().last()?), '\n']);
    // In escaped JSON the closing quote has as many backslashes as the opening one, and an inner quote has more.
    let backslashes = |at: usize| inside[..at].bytes().rev().take_while(|byte| *byte == b'\\').count();
    let (end, _) = ends.find(|(at, found)| *found == "\n" || backslashes(*at) % (2 * quote.len()) < quote.len())?;
    let value = inside[..=end].strip_suffix(quote)?;
    let start = text.len() - inside.len();
    Some(start..start + value.len())
}

/// The value that starts a text and has no quotes, or lost its closing one.
fn bare(text: &str, opener: Option<&u8>, gap: &str) -> Range<usize> {
    let start = text.strip_prefix(['"', '\'', '`', '“', '‘']).map_or(0, |rest| text.len() - rest.len());
    let rest = &text[start..];
    let starts_field = |after: &str| {
        after.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "_-.".contains(c)).starts_with(['=', ':', '&'])
    };
    let end = rest.char_indices().find(|&(at, c)| match c {
        '"' | '\'' | '`' | '\\' => true,
        // A field or a command may follow, or more of a random password.
        ';' => starts_field(&rest[at + 1..]) || reads_as_words(first_word(&rest[at + 1..])),
        '&' | '#' | '>' if matches!(opener, Some(b'?' | b'&')) => true,
        '&' | ',' => starts_field(&rest[at + 1..]),
        '%' if gap.starts_with('%') => rest[at..].starts_with("%26"),
        '<' => rest[at + 1..].starts_with('/'),
        '…' => false,
        // Scripts that are written without spaces go on right after a value.
        _ => c.is_whitespace() || !(c.is_ascii() || c.is_alphabetic() && c < '\u{2000}'),
    });
    let value = &rest[..end.map_or(rest.len(), |(at, _)| at)];
    let trimmed =
        if value.ends_with("...") { value } else { value.trim_end_matches(['.', ',', ':', '?', ')', ']', '}']) };
    start..start + trimmed.strip_suffix("**").filter(|bold| !bold.ends_with('*')).unwrap_or(trimmed).len()
}

fn first_word(text: &str) -> &str {
    text.split(|c: char| !c.is_ascii_alphanumeric()).next().unwrap_or(text)
}

/// The inside of the braces that quote a password in an ODBC connection string.
fn braced(text: &str) -> Option<Range<usize>> {
    let inside = text.strip_prefix('{')?;
    let end = inside.find(['{', '}', '\n']).filter(|end| inside[*end..].starts_with('}'))?;
    (!reads_as_words(&inside[..end])).then_some(1..end + 1)
}

fn is_secret_string(value: &str) -> bool {
    // The quote may have closed a string, as in `input("Password: ")`, and then code follows it.
    let is_code = value.starts_with(' ')
        || value.starts_with([')', ',', ';']) && reads_as_words(value)
        || value.starts_with('+') && value.ends_with('+');
    if !value.contains(' ') {
        return !is_code && is_secret(value, false);
    }
    let is_odd =
        |word: &str| is_secret(word.trim_matches(|c: char| c.is_ascii_punctuation()), true) && !is_expression(word);
    !is_code && !is_stand_in(value) && value.split(' ').count() <= 6 && value.split(' ').any(is_odd)
}

fn is_stand_in(value: &str) -> bool {
    static IS_STAND_IN: LazyLock<Regex> = LazyLock::new(|| compile(STAND_IN));
    is_placeholder(value) || IS_STAND_IN.is_match(value)
}

fn is_secret(value: &str, may_be_code: bool) -> bool {
    static IS_NUMBER: LazyLock<Regex> = LazyLock::new(|| compile(NUMBER));
    if value.len() < SHORTEST
        || !value.contains(|c: char| c.is_ascii_alphabetic())
        || is_stand_in(value)
        || IS_NUMBER.is_match(value)
    {
        return false;
    }
    let has_capital = value.contains(|c: char| c.is_ascii_uppercase());
    let is_path =
        value.trim_start_matches(['.', '~']).starts_with('/') && !has_capital || value.get(1..3) == Some(":\\");
    // Words with digits or signs make a password, as in `Winter24!`, unless they are joined like a name in code or a path.
    let has_sign = |text: &str| text.contains(['!', '#', '$', '%', '&', '*', '+', '=', '@', '^']);
    let is_plain = !has_sign(value) && !value.contains(|c: char| c.is_ascii_digit());
    let name = value.trim_start_matches(['$', '@', '%', '&', '*', '!', '+']).trim_end_matches(['%', '+']);
    let is_joined =
        name.contains(['/', '.']) || may_be_code && (name.contains(['_', '-']) || has_hump(name.as_bytes()));
    let is_name = (is_joined || !value.starts_with(name)) && !has_sign(name);
    !(is_path || (is_plain || is_name) && reads_as_words(value))
}

fn has_hump(name: &[u8]) -> bool {
    name.windows(2).any(|pair| !pair[0].is_ascii_uppercase() && pair[1].is_ascii_uppercase())
}

/// Whether a value without quotes is a call, an index, a generic type, a further assignment or the like.
fn is_expression(value: &str) -> bool {
    let value = value.trim_start_matches(['&', '*', '!', '$', '@', ':', '=', '-', '+']);
    let rest = value.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "_.".contains(c));
    let head = &value[..value.len() - rest.len()];
    let goes_on = rest.starts_with(['(', '[', '{', '<'])
        || ["::", "->", "?.", "!(", "!["].iter().any(|sign| rest.starts_with(sign));
    let is_name = !rest.trim_start_matches('=').is_empty() && rest.starts_with('=') && head.contains('_');
    goes_on && !has_hump(head.as_bytes()) || (goes_on || is_name) && reads_as_words(head)
}

/// Whether most letters of a value make words, once it is split at signs, digits and capitals. Random letters make scraps.
fn reads_as_words(value: &str) -> bool {
    let is_same_word = |a: &u8, b: &u8| {
        a.is_ascii_alphabetic() && b.is_ascii_lowercase() || a.is_ascii_uppercase() && b.is_ascii_uppercase()
    };
    let (mut words, mut scraps) = (0, 0);
    for run in value.as_bytes().split(|byte| !byte.is_ascii_alphanumeric()) {
        // A run as short as `db` or `S3` is an abbreviation.
        let is_abbreviation = run.len() <= 4 && !has_hump(run);
        let in_words: usize =
            run.chunk_by(is_same_word).filter(|piece| is_abbreviation || is_word(piece)).map(<[u8]>::len).sum();
        // Words seldom have these letters, and names seldom have two numbers.
        let rare = run.iter().filter(|letter| b"jqxzJQXZ".contains(letter)).count().saturating_sub(1);
        let numbers =
            run.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).filter(|piece| piece[0].is_ascii_digit());
        words += in_words;
        scraps += run.len() - in_words + 2 * (rare + numbers.skip(1).count());
    }
    words >= 2 * scraps
}

fn is_word(piece: &[u8]) -> bool {
    // An acronym may come first, as in `HTTPServer`.
    let capitals = piece.iter().take_while(|letter| letter.is_ascii_uppercase()).count();
    let word = if capitals == piece.len() { piece } else { &piece[capitals.saturating_sub(1)..] };
    let shortest = if word.len() == piece.len() { 3 } else { 4 };
    let mut consonants = word.split(|letter| b"aeiouyAEIOUY".contains(letter));
    let is_spoken =
        consonants.all(|run| run.len() < word.len() && run.iter().filter(|letter| !b"hH".contains(letter)).count() < 5);
    (shortest..=15).contains(&word.len()) && is_spoken
}
