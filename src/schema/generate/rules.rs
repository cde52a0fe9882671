//! Says who enforces each keyword that limits a value, and words it for a refusal.

use proc_macro2::{Literal, TokenStream};
use quote::quote;
use serde_json::{Number, Value, json};

/// typify compiles a pattern without the `u` flag, and would take these for plain letters.
const UNICODE_ESCAPES: [&str; 3] = [r"\p{", r"\P{", r"\u{"];

/// What a kept value is, as far as its keywords go.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Subject {
    Text,
    Integer,
    Number,
    Boolean,
    TextList,
    List,
    Map,
    Object,
}

/// The limits on one value.
#[derive(Clone)]
pub(super) struct Rules {
    pub(super) subject: Subject,
    /// Its `type`, and the limits that typify enforces.
    pub(super) schema: Value,
    /// The other limits, as expressions over `value`.
    conditions: Vec<TokenStream>,
    words: Vec<String>,
}

/// The words name every limit.
impl PartialEq for Rules {
    fn eq(&self, other: &Self) -> bool {
        self.subject == other.subject && self.words == other.words
    }
}

impl Rules {
    pub(super) fn on(subject: Subject, json_type: &Value) -> Self {
        Self { subject, schema: json!({"type": json_type}), conditions: Vec::new(), words: Vec::new() }
    }

    /// Puts a keyword into `schema` if typify enforces it, and else writes a condition. `None` if neither can be done.
    pub(super) fn add(&mut self, keyword: &str, value: &Value) -> Option<()> {
        self.words.push(words(keyword, value)?);
        let for_typify = match (self.subject, keyword) {
            (Subject::Text, "enum") => value.as_array()?.iter().filter(|name| name.is_string()).cloned().collect(),
            (Subject::Text, "pattern") if value.as_str().is_some_and(is_plain_pattern) => value.clone(),
            (Subject::Text, "minLength" | "maxLength") => value.clone(),
            _ => return condition(self.subject, keyword, value).map(|condition| self.conditions.push(condition)),
        };
        // A keyword may stand both beside a `$ref` and in its definition.
        self.schema[keyword] = match (self.schema.get(keyword), keyword) {
            (None, _) => for_typify,
            (Some(outer), "minLength") => outer.as_u64().max(value.as_u64()).into(),
            (Some(outer), "maxLength") => outer.as_u64().min(value.as_u64()).into(),
            (Some(outer), _) => (*outer == for_typify).then_some(for_typify)?,
        };
        Some(())
    }

    /// An `Option<fn(&str) -> bool>` that holds the JSON of a value to the conditions.
    pub(super) fn check(&self) -> TokenStream {
        let conditions = &self.conditions;
        let parsed = match self.subject {
            _ if conditions.is_empty() => return quote!(None),
            Subject::Integer => quote!(json.parse::<i128>()),
            Subject::Number => quote!(json.parse::<f64>()),
            Subject::TextList => quote!(serde_json::from_str::<Vec<String>>(json)),
            Subject::List => quote!(serde_json::from_str::<Vec<serde::de::IgnoredAny>>(json)),
            _ => quote!(serde_json::from_str::<std::collections::BTreeMap<String, serde::de::IgnoredAny>>(json)),
        };
        quote!(Some(|json| #parsed.is_ok_and(|value| #(#conditions)&&*)))
    }

    /// What the value must be, to follow "must be".
    pub(super) fn describe(&self) -> String {
        let (noun, form) = match self.subject {
            Subject::Text => ("text", ""),
            Subject::Integer => ("an integer", " (without quotes, fraction or exponent, within 64 bits)"),
            Subject::Number => ("a finite number", " (within 64 bits, if an integer)"),
            Subject::Boolean => ("true or false", ""),
            Subject::TextList | Subject::List => ("an array", ""),
            Subject::Map | Subject::Object => ("an object", ""),
        };
        if let [upper, lower] = &self.words[..]
            && let (Some(upper), Some(lower)) = (upper.strip_prefix("below "), lower.strip_prefix("above "))
        {
            return format!("{noun} strictly between {lower} and {upper}{form}");
        }
        match self.words.join(" and ") {
            limits if limits.is_empty() => format!("{noun}{form}"),
            limits if limits.starts_with("one of") => limits,
            limits => format!("{noun} {limits}{form}"),
        }
    }
}

fn is_plain_pattern(pattern: &str) -> bool {
    regress::Regex::with_flags(pattern, "u").is_ok() && !UNICODE_ESCAPES.iter().any(|escape| pattern.contains(escape))
}

fn condition(subject: Subject, keyword: &str, value: &Value) -> Option<TokenStream> {
    use Subject::{Integer, List, Map, TextList};
    let count = value.as_u64().map(Literal::u64_unsuffixed);
    match (subject, keyword) {
        (List | TextList, "minItems") | (Map, "minProperties") => count.map(|min| quote!(value.len() as u64 >= #min)),
        (List | TextList, "maxItems") | (Map, "maxProperties") => count.map(|max| quote!(value.len() as u64 <= #max)),
        (TextList, "uniqueItems") if *value == true => {
            Some(quote!(std::collections::BTreeSet::from_iter(&value).len() == value.len()))
        }
        (Integer, "multipleOf") if *value != 0 => count.map(|factor| quote!(value % #factor == 0)),
        (Integer | Subject::Number, _) => bound(subject, keyword, value.as_number()?),
        _ => None,
    }
}

fn bound(subject: Subject, keyword: &str, limit: &Number) -> Option<TokenStream> {
    let (operator, round): (_, fn(f64) -> f64) = match keyword {
        "minimum" => (quote!(>=), f64::ceil),
        "maximum" => (quote!(<=), f64::floor),
        "exclusiveMinimum" => (quote!(>), f64::floor),
        "exclusiveMaximum" => (quote!(<), f64::ceil),
        _ => return None,
    };
    let double = limit.as_f64()?;
    let limit = if subject == Subject::Integer {
        #[expect(clippy::cast_possible_truncation, reason = "it is whole, and saturates far outside 64 bits")]
        Literal::i128_unsuffixed(limit.as_i128().unwrap_or(round(double) as i128))
    } else if (2_f64.powi(53)..=2_f64.powi(63)).contains(&double.abs()) {
        // Only in this range could rounding an integer to a double change the answer.
        return None;
    } else {
        Literal::f64_unsuffixed(double)
    };
    Some(quote!(value #operator #limit))
}

fn words(keyword: &str, value: &Value) -> Option<String> {
    let count = |unit: &str| {
        let (side, limit) = (if keyword.starts_with("min") { "least" } else { "most" }, value.as_u64()?);
        Some(format!("of at {side} {limit} {unit}{}", if limit == 1 { "" } else { "s" }))
    };
    Some(match keyword {
        "enum" => {
            let names: Vec<_> =
                value.as_array()?.iter().filter(|name| name.is_string()).map(Value::to_string).collect();
            format!("one of {}", names.join(", "))
        }
        "pattern" => format!("that matches {}", value.as_str()?),
        "minLength" | "maxLength" => count("character")?,
        "minItems" | "maxItems" => count("item")?,
        "minProperties" | "maxProperties" => count("member")?,
        "uniqueItems" => "without repeats".into(),
        "multipleOf" => format!("divisible by {value}"),
        "minimum" => format!("of at least {value}"),
        "maximum" => format!("of at most {value}"),
        "exclusiveMinimum" => format!("above {value}"),
        "exclusiveMaximum" => format!("below {value}"),
        _ => return None,
    })
}
