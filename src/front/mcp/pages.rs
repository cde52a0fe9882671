//! Lists, cut into pages that a host passes on whole.

use std::collections::HashMap;

use serde::Serialize;
use serde_json::{Value, json};

use crate::base::canonical::ClaimId;
use crate::base::problem::{Hint, Problem, Result};
use crate::base::text::Room;
use crate::claims::{Context, newest_withdrawals};

/// A host may cut the middle out of a longer answer.
const PAGE_BYTES: usize = 10_000;
/// The cursor of a context whose first page had room only for withdrawals.
pub const FIRST_CLAIM: &str = "first";
/// Kept free for the cursor and the list's own key.
const RESERVED_BYTES: usize = 200;
/// The longest text in a row of summaries.
pub const SUMMARY_CHARS: usize = 400;

/// The problem with its hint worded for an agent, which has tools and no terminal.
pub fn for_agent(problem: Problem) -> Problem {
    let advice = match problem.hint.as_deref() {
        None | Some(Hint::Do(_)) => return problem,
        Some(Hint::ListEvidence) => "see proofpress_list_evidence".into(),
        Some(Hint::ListClaims(_)) => "see proofpress_list_claims and proofpress_get_context".into(),
        Some(Hint::Wait) => "try again".into(),
        Some(for_a_person) => format!("tell the user: {for_a_person}"),
    };
    problem.hint(Hint::Do(advice))
}

/// The room on a page that holds `frame` already.
pub fn room_beside(frame: &Value) -> Room {
    Room(PAGE_BYTES.saturating_sub(cost(frame) + RESERVED_BYTES))
}

/// The bytes of an item in a list.
pub fn cost(item: &impl Serialize) -> usize {
    json!(item).to_string().len() + ",".len()
}

/// Takes the room for some bytes. The first item of a page always gets it, or paging could never get past that.
fn take(room: &mut Room, bytes: usize, is_first: bool) -> bool {
    room.take(if is_first { bytes.min(room.0) } else { bytes })
}

/// The first rows under `key`. If there are more, `next_cursor` is the `id` of the last one shown.
pub fn list_page(
    key: &str,
    rows: impl Iterator<Item = Result<Value>>,
    limit: usize,
    warnings: &[Problem],
) -> Result<Value> {
    let mut page =
        json!({"next_cursor": null, "warnings": warnings.iter().cloned().map(for_agent).collect::<Vec<_>>()});
    let (mut room, mut shown) = (room_beside(&page), Vec::<Value>::new());
    for row in rows {
        let row = row?;
        if shown.len() == limit || !take(&mut room, cost(&row), shown.is_empty()) {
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
    let newest: Vec<_> =
        newest_withdrawals(context.withdrawn.iter().take(limit).cloned(), PAGE_BYTES / 4, cost).collect();
    let mut waiting = HashMap::<String, Vec<(&str, Value)>>::new();
    for (list, told) in [("governed_context", 0), ("withdrawn", newest.len()), ("blocked", 0)] {
        for item in page[list].as_array_mut().map(std::mem::take).unwrap_or_default().into_iter().skip(told) {
            waiting.entry(item["id"].as_str().unwrap_or_default().into()).or_default().push((list, item));
        }
    }
    let is_empty = !is_first || newest.is_empty();
    if is_first {
        page["withdrawn"] = json!(newest);
    }
    let (mut room, mut last, mut next_cursor) = (room_beside(&page), None::<&ClaimId>, None);
    for id in &context.order {
        let Some(items) = waiting.remove(&id.to_string()) else { continue };
        let is_full = last.is_some() && items.iter().any(|(list, _)| page[list].get(limit - 1).is_some());
        if is_full || !take(&mut room, items.iter().map(|(_, item)| cost(item)).sum(), is_empty && last.is_none()) {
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
