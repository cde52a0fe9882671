//! Reads events straight from a session's text, without splitting it first. Each step gives `None` for anything out of
//! the ordinary, and leaves it to [`Envelope::open`] to say whether that is a fault.

use super::{Envelope, RawEvent, Root, gate, is_kept};
use crate::trace::cursor::Cursor;
use crate::trace::types::TraceEvent;

/// An event, and what follows it.
pub(crate) struct Leading<'a> {
    pub(crate) raw: RawEvent<'a>,
    pub(crate) event: TraceEvent,
    /// Whether no comma follows it.
    pub(crate) is_last: bool,
    /// The text after the event, its comma and any white space.
    pub(crate) rest: &'a str,
}

impl<'a> Envelope<'a> {
    /// The members that come before the events, and the text from the first event on. Nothing made from them stands
    /// until [`Self::check_tail`] has passed.
    pub(crate) fn open_head(text: &'a str) -> Option<(Self, &'a str)> {
        let (mut root, mut list) = (Root::default(), None);
        Cursor::new(text).members(|key, cursor| {
            let key: String = serde_json::from_str(key).ok()?;
            if key == "events" {
                list = cursor.pass('[').map(|()| cursor.rest());
                return None;
            }
            let value = cursor.value()?;
            root.members.extend(is_kept(&key).then_some((key, value)));
            Some(())
        });
        let (pin, reader) = gate(&root.members).ok()?;
        Some((Self { pin, reader, root }, list?))
    }

    /// The event that `text` starts with. Its place in the session is not known, so its index is 0.
    pub(crate) fn leading_event<'t>(&self, text: &'t str) -> Option<Leading<'t>> {
        let (event, length) = (self.reader.leading_event)(text)?;
        let (json, rest) = text.split_at_checked(length)?;
        let mut cursor = Cursor::new(rest);
        let is_last = cursor.pass(',').is_none();
        Some(Leading { raw: RawEvent { index: 0, json, reader: self.reader }, event, is_last, rest: cursor.rest() })
    }

    /// Passes if the version allows that many events, and the text after them ends the session with no kept member.
    pub(crate) fn check_tail(&self, count: usize, tail: &str) -> Option<()> {
        let mut cursor = Cursor::new(tail);
        cursor.pass(']')?;
        while cursor.pass(',').is_some() {
            serde_json::from_str::<String>(cursor.value()?).ok().filter(|key| key != "events" && !is_kept(key))?;
            cursor.pass(':')?;
            cursor.value()?;
        }
        cursor.pass('}')?;
        (cursor.rest().is_empty() && (self.reader.allows_events)(0..count)).then_some(())
    }
}
