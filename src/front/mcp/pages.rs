//! Lists, cut into pages that a host passes on whole.

use std::collections::HashMap;

use crate::base::canonical::ClaimId;
use crate::base::problem::{Problem, Result};
use crate::claims::Context;
use serde_json::{Value, json};

/// A host may cut the middle out of a longer answer.
const PAGE_BYTES: usize = 10_000;
/// The cursor of a context whose first page had room only for withdrawals.
pub const FIRST_CLAIM: &str = "first";
/// Kept free for the cursor and the list's own key.
const RESERVED_BYTES: usize = 200;
/// The longest text in a row of summaries.
pub const SUMMARY_CHARS: usize = 400;

/// The bytes left on a page.
pub struct Room {
    bytes: usize,
    is_empty: bool,
}

impl Room {
    /// The room on a page that holds `frame` already.
    pub fn beside(frame: &Value) -> Self {
        Self { bytes: PAGE_BYTES.saturating_sub(frame.to_string().len() + RESERVED_BYTES), is_empty: true }
    }

    /// Takes the room for these items if they all fit. The first always do, or paging could never get past them.
    pub fn take<'a>(&mut self, items: impl IntoIterator<Item = &'a Value>) -> bool {
        let bytes: usize = items.into_iter().map(|item| item.to_string().len() + ",".len()).sum();
        let fits = self.is_empty || bytes <= self.bytes;
        if fits {
            (self.bytes, self.is_empty) = (self.bytes.saturating_sub(bytes), false);
        }
        fits
    }
}

/// The first rows under `key`. If there are more, `next_cursor` is the `id` of the last one shown.
pub fn list_page(
    key: &str,
    rows: impl Iterator<Item = Result<Value>>,
    limit: usize,
    warnings: &[Problem],
) -> Result<Value> {
    let mut page = json!({"next_cursor": null, "warnings": warnings});
    let (mut room, mut shown) = (Room::beside(&page), Vec::<Value>::new());
    for row in rows {
        let row = row?;
        if shown.len() == limit || !room.take([&row]) {
            page["next_cursor"] = json!(shown.last().map(|last| &last["id"]));
            break;
        }
        shown.push(row);
    }
    page[key] = shown.into();
    Ok(page)
}

/// The start of a context, with at most `limit` items in each list.
///
/// The cursor is a place in the order of all claims, so one that moves to another list between pages still comes once.
/// The newest withdrawals do not wait for their place, and are on the first page only.
pub fn context_page(context: &Context, limit: usize, is_first: bool) -> Value {
    let mut page = json!(context);
    let newest = newest_withdrawals(context, limit);
    let mut waiting = HashMap::<String, Vec<(&str, Value)>>::new();
    for (list, told) in [("governed_context", 0), ("withdrawn", newest.len()), ("blocked", 0)] {
        for item in page[list].as_array_mut().map(std::mem::take).unwrap_or_default().into_iter().skip(told) {
            waiting.entry(item["id"].as_str().unwrap_or_default().into()).or_default().push((list, item));
        }
    }
    let is_empty = !is_first || newest.is_empty();
    if is_first {
        page["withdrawn"] = newest.into();
    }
    let (mut room, mut last, mut next_cursor) = (Room { is_empty, ..Room::beside(&page) }, None::<&ClaimId>, None);
    for id in &context.order {
        let Some(items) = waiting.remove(&id.to_string()) else { continue };
        let is_full = last.is_some() && items.iter().any(|(list, _)| page[list].get(limit - 1).is_some());
        if is_full || !room.take(items.iter().map(|(_, item)| item)) {
            next_cursor = Some(last.map_or(FIRST_CLAIM.into(), ToString::to_string));
            break;
        }
        for (list, item) in items {
            page[list].as_array_mut().expect("a context's lists are arrays").push(item);
        }
        last = Some(id);
    }
    page["next_cursor"] = json!(next_cursor);
    page
}

/// As many as fit in a quarter of a page. One that is larger than that is cut short.
fn newest_withdrawals(context: &Context, limit: usize) -> Vec<Value> {
    const SHARE: usize = PAGE_BYTES / 4;
    let mut room = Room { bytes: SHARE, is_empty: true };
    let fitted = |whole: Value| if whole.to_string().len() > SHARE { shorten(whole, SUMMARY_CHARS) } else { whole };
    context
        .withdrawn
        .iter()
        .take(limit)
        .map(|claim| fitted(json!(claim)))
        .take_while(|item| room.take([item]))
        .collect()
}

/// Cuts every text in `value` that has more than `chars` characters, and ends it with `…`.
pub fn shorten(value: Value, chars: usize) -> Value {
    match value {
        Value::String(text) => match text.char_indices().nth(chars) {
            Some((cut, _)) => format!("{}…", &text[..cut]).into(),
            None => text.into(),
        },
        Value::Array(items) => items.into_iter().map(|item| shorten(item, chars)).collect(),
        Value::Object(fields) => fields.into_iter().map(|(key, field)| (key, shorten(field, chars))).collect(),
        other => other,
    }
}
