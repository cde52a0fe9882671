//! The canonical text of a JSON value: the bytes that Python's `json.dumps` writes with sorted keys.

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;

/// The form that is hashed: sorted keys and no spaces.
pub(crate) fn compact(value: &impl Serialize) -> String {
    render(value, |canonical| serde_json::to_string(canonical))
}

/// The same form with a two-space indent.
pub(crate) fn indented(value: &impl Serialize) -> String {
    render(value, |canonical| serde_json::to_string_pretty(canonical))
}

/// A finite double as Python's `repr` lays it out.
pub(crate) fn float(value: f64) -> String {
    // The digits are serde_json's: those of `std` can differ from Python's in the last place.
    let shortest = Value::from(value.abs()).to_string();
    let (mantissa, exponent) = shortest.split_once('e').unwrap_or((&shortest, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let padded = format!("{whole}{fraction}");
    let digits = padded.trim_matches('0');
    let sign = if value.is_sign_negative() { "-" } else { "" };
    if digits.is_empty() {
        return format!("{sign}0.0");
    }
    let leading_zeros = padded.len() - padded.trim_start_matches('0').len();
    let power = exponent.parse().unwrap_or(0) + whole.len().cast_signed() - leading_zeros.cast_signed() - 1;
    let places = power.unsigned_abs();
    match power {
        -4..0 => format!("{sign}0.{}{digits}", "0".repeat(places - 1)),
        0..16 => match digits.split_at_checked(places + 1) {
            Some((whole, fraction)) if !fraction.is_empty() => format!("{sign}{whole}.{fraction}"),
            _ => format!("{sign}{digits:0<width$}.0", width = places + 1),
        },
        _ => {
            let (first, rest) = digits.split_at(1);
            let point = if rest.is_empty() { "" } else { "." };
            format!("{sign}{first}{point}{rest}e{power:+03}")
        }
    }
}

fn render(value: &impl Serialize, write: fn(&Canonical<'_>) -> serde_json::Result<String>) -> String {
    serde_json::to_value(value)
        .and_then(|value| write(&Canonical(&value)))
        .expect("every map in this crate has text keys")
}

struct Canonical<'a>(&'a Value);

impl Serialize for Canonical<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Array(items) => serializer.collect_seq(items.iter().map(Canonical)),
            // Sorted here, as another crate in the build may turn on serde_json's `preserve_order`.
            Value::Object(members) => {
                let sorted: BTreeMap<_, _> = members.iter().map(|(key, value)| (key, Canonical(value))).collect();
                sorted.serialize(serializer)
            }
            scalar => match scalar.as_f64() {
                Some(double) if scalar.is_f64() => {
                    RawValue::from_string(float(double)).map_err(serde::ser::Error::custom)?.serialize(serializer)
                }
                _ => scalar.serialize(serializer),
            },
        }
    }
}
