//! Rewrites untrusted JSON text in canonical form without building a tree, which can take a hundred times its size.

use std::collections::BTreeMap;

use serde_json::Value;
use serde_json::value::RawValue;

use super::json::compact;

/// Far deeper than any entry. Each level reads its text once more, so this also bounds the time.
const MAX_DEPTH: usize = 16;

/// `None` if the text nests too deep, or holds a string or a number that has no canonical form.
pub(crate) fn respell(json: &RawValue) -> Option<String> {
    let mut canonical = String::with_capacity(json.get().len());
    write(json.get(), MAX_DEPTH, &mut canonical).map(|()| canonical)
}

fn write(json: &str, levels_left: usize, out: &mut String) -> Option<()> {
    if json.starts_with('{') {
        let members: BTreeMap<String, &RawValue> = serde_json::from_str(json).ok()?;
        let members = members.into_iter().map(|(key, value)| (compact(&key) + ":", value));
        write_list(['{', '}'], members, levels_left, out)
    } else if json.starts_with('[') {
        let elements: Vec<&RawValue> = serde_json::from_str(json).ok()?;
        write_list(['[', ']'], elements.into_iter().map(|element| (String::new(), element)), levels_left, out)
    } else {
        out.push_str(&compact(&serde_json::from_str::<Value>(json).ok()?));
        Some(())
    }
}

fn write_list<'a>(
    [open, close]: [char; 2],
    items: impl Iterator<Item = (String, &'a RawValue)>,
    levels_left: usize,
    out: &mut String,
) -> Option<()> {
    out.push(open);
    for (index, (label, value)) in items.enumerate() {
        out.extend((index > 0).then_some(','));
        out.push_str(&label);
        write(value.get(), levels_left.checked_sub(1)?, out)?;
    }
    out.push(close);
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn respelled(text: &str) -> Option<String> {
        respell(serde_json::from_str(text).unwrap())
    }

    #[test]
    fn it_agrees_with_the_route_through_a_tree() {
        let text = r#"{ "b": [1E-5, -29.0, {}, [ ]], "\u00e9": "\/\n", "a": {"z": null, "y": true} }"#;
        assert_eq!(respelled(text), Some(compact(&serde_json::from_str::<Value>(text).unwrap())));
    }

    #[test]
    fn deep_nesting_is_refused() {
        assert_eq!(respelled(&("[".repeat(50) + &"]".repeat(50))), None);
    }
}
