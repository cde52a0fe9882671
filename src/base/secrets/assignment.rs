//! The rule `assignment`: finds the names of credentials, and where the values that are given to them start.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use regex_automata::meta::Regex;
use regex_automata::{Anchored, Input};

use super::{compile, searcher};

/// The words in which a credential's name ends.
const LAST_WORDS: [&str; 11] =
    ["password", "passwd", "passphrase", "pass", "pwd", "_pwd", "_pw", "secret", "token", "key", "credentials"];

/// Most keys are a map's, so a key is a credential only after one of these.
#[rustfmt::skip]
const SECRET_KEYS: &[&str] = &[
    "access", "account", "admin", "anthropic", "api", "app", "application", "auth", "client", "consumer", "encryption",
    "hmac", "jwt", "license", "master", "openai", "private", "role", "secret", "service", "shared", "signing",
    "storage", "stripe", "subscription", "webhook",
];

/// These tokens mark a place in a list, a request, a version or a model's vocabulary, and open nothing.
#[rustfmt::skip]
const OPEN_TOKENS: &[&str] = &[
    "backward", "bos", "cancellation", "change", "continuation", "eos", "forward", "idempotency", "lock", "mask",
    "next", "pad", "page", "pagination", "progress", "request", "resume", "starting", "sync", "update",
];

/// What may follow the last word, as in `DB_PASSWORD_PROD`.
const SUFFIX: &str = r"(?x-u) _?[0-9] | [_-]?(?: string | text | value )
    | _(?: admin | base | dev | live | local | new | old | prod(?:uction)? | readonly | ro | root | rw | staging | test )";

/// What stands between a name and its value, in a text or in its JSON.
const GAP: &str = r#"(?x-u)
      \\*["']? ,? (?: \\+[rn] | \s )+ \\*["']? value \\*["']? [:=] \ *  # A pair of a name and a value.
    | \\*" , \\*" value \\*" :
    | [`*]* \  (?: (?:is|was) (?:\ now|\ set\ to|:)? | set\ to | \| ) \ + \**      # A sentence, or a table.
    | \\*" : (?: \\+[rn] | \s )+                                        # JSON, where a line may break.
    | (?: \\*["'`] \]? | \*\* | \[\] )? (?: \ | \\*\t | \\+t )*
      (?: :\ [|>]-? (?: \\+[rn] | [\r\n] )+                             # A block in YAML.
        | (?: :\ ?&?(?:'static\ )? [a-z][\w\[\]<>]{1,40} (?:\ \|\ none)? | string ) \ =  # A type.
        | :[=-] | => | \?= | [:=] | %3d | (?u:：) )
      (?: \*\*\  )? (?: \ | \t | \\+t )*
    | \\*["'],\ ? | [>(] | \ +"#;

/// The name that ends a text.
pub(super) fn name_ending(text: &[u8]) -> &[u8] {
    let is_in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_-".contains(byte);
    &text[text.len() - text.iter().rev().take(64).take_while(is_in_name).count()..]
}

fn names_credential(before: &[u8], word: &str) -> bool {
    let qualifier = match before {
        [rest @ .., b'_' | b'-' | b'.' | b' '] => rest,
        _ => before,
    };
    let follows = |words: &[&str]| words.iter().any(|word| qualifier.ends_with(word.as_bytes()));
    match word {
        "key" => follows(SECRET_KEYS),
        // A `ClientToken` only keeps a request from running twice, and a badge's token is public.
        "token" => {
            !follows(OPEN_TOKENS)
                && !["client", "--client-", ".svg?"].iter().any(|end| before.ends_with(end.as_bytes()))
        }
        // Tests pass, and compilers have passes.
        "pass" => before.last().is_some_and(|byte| b"_-&?;\"'".contains(byte)) || follows(&["db", "pg", "ssh"]),
        _ => true,
    }
}

fn gives_value(lower: &[u8], gap: &Range<usize>) -> bool {
    let name = name_ending(&lower[..gap.start]);
    let opener = &lower[..gap.start - name.len()];
    let after = &lower[gap.end..];
    let is_quoted = after.iter().find(|byte| **byte != b'\\').is_some_and(|byte| b"\"'".contains(byte));
    let is_flag = name.starts_with(b"-") || name.windows(2).any(|pair| pair == b"--");
    let is_password = name.ends_with(b"password");
    if name == b"secret" && opener.ends_with(b"[") && lower[gap.start] == b':' {
        return false; // A marker.
    }
    match lower[gap.clone()].trim_ascii() {
        // A space gives a value to a flag, in a Dockerfile, in SQL and in a macro, but not in a sentence.
        b"" => is_flag || opener.ends_with(b"env ") || is_quoted && (is_password || opener.ends_with(b"#define ")),
        b"(" => is_quoted && (is_password || name.starts_with(b"set") || name.starts_with(b"with")),
        b"|" => opener.ends_with(b"| "),
        b">" => opener.ends_with(b"<"),
        // A comma gives one in a call, as in `setenv("NAME", "value")`, but in a list only to a flag.
        [.., b','] => is_quoted && (is_flag || opener.iter().rfind(|byte| !b"\\\"'".contains(byte)) == Some(&b'(')),
        // A colon gives none in an id such as `agent:token:a1` or in a path such as `token::Comma`.
        b":" => !(opener.ends_with(b":") || after.starts_with(b":")),
        _ => !opener.ends_with(b"::"),
    }
}

/// What lies between each credential's name and its value, in a text or its JSON in lower case.
pub(super) fn gaps(lower: &[u8]) -> impl Iterator<Item = Range<usize>> {
    static LAST_WORD: LazyLock<AhoCorasick> = LazyLock::new(|| searcher(LAST_WORDS));
    static IS_SUFFIX: LazyLock<Regex> = LazyLock::new(|| compile(SUFFIX));
    static IS_GAP: LazyLock<Regex> = LazyLock::new(|| compile(GAP));
    let end_of = |regex: &Regex, start| {
        regex.search_half(&Input::new(lower).range(start..).anchored(Anchored::Yes)).map(|end| end.offset())
    };
    LAST_WORD.find_iter(lower).filter_map(move |word| {
        if !names_credential(&lower[..word.start()], LAST_WORDS[word.pattern()]) {
            return None;
        }
        let start = end_of(&IS_SUFFIX, word.end()).unwrap_or(word.end());
        Some(start..end_of(&IS_GAP, start)?).filter(|gap| gives_value(lower, gap))
    })
}
