//! The quick route for a sound session: each event is parsed where it stands, so the text is scanned once and not twice,
//! and only a few pieces of it are in memory at a time.
//!
//! It only ever accepts. What it gives up on goes through [`Session::project`], which finds and words every problem.

use std::io::Read;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rayon::prelude::*;

use super::{Part, Projection, Session, event};
use crate::record::ProjectFilter;
use crate::text::{UTF8_MARK, utf8};
use crate::trace::{Envelope, Pieces};

/// How much is read at first. It must hold the session's own fields and the first event.
const OPENING_BYTES: usize = 1 << 20;
/// How much of the text one thread takes at a time.
const PIECE_BYTES: usize = 256 << 10;

/// The events of one piece of the text.
struct Run {
    part: Part,
    /// What follows the session's last event, if that is among them.
    tail: Option<String>,
}

/// The id and the projection of a session that is in UTF-8, has no problem, is of the project, and has its kept fields
/// before its events. `source` gives `size` bytes.
pub(crate) fn project_in_one_pass(
    source: impl Read + Send,
    size: u64,
    project: Option<&ProjectFilter>,
) -> Option<(String, Projection)> {
    in_pieces_of([OPENING_BYTES, PIECE_BYTES], source, size, project)
}

fn in_pieces_of(
    [opening_bytes, piece_bytes]: [usize; 2],
    source: impl Read + Send,
    size: u64,
    project: Option<&ProjectFilter>,
) -> Option<(String, Projection)> {
    let mut source = source.take(size);
    let mut opening = Vec::with_capacity(opening_bytes.min(size.try_into().ok()?));
    (&mut source).take(opening_bytes as u64).read_to_end(&mut opening).ok()?;
    let opening = opening.strip_prefix(UTF8_MARK).unwrap_or(&opening);
    // The opening may end inside a character.
    let (text, unfinished) = opening.split_at(encoding_rs::Encoding::utf8_valid_up_to(opening));
    let (envelope, list) = Envelope::open_head(utf8(text)?)?;
    let session = Session::within(envelope, size).ok()?;
    if project.is_some_and(|project| !session.belongs_to(project)) {
        return None;
    }

    let bytes = AtomicU64::new(0);
    let mut runs = if source.limit() == 0 && unfinished.is_empty() {
        vec![Run::read(&session, list, &bytes)?]
    } else {
        let pieces = Pieces::new(list, list.as_bytes().chain(unfinished).chain(source), piece_bytes)?;
        let read = |(number, piece): (usize, std::io::Result<Vec<u8>>)| {
            Some((number, Run::read(&session, utf8(&piece.ok()?)?, &bytes)?))
        };
        let mut runs: Vec<_> = pieces.enumerate().par_bridge().map(read).collect::<Option<_>>()?;
        runs.sort_unstable_by_key(|(number, _)| *number);
        runs.into_iter().map(|(_, run)| run).collect()
    };
    // The first piece starts with an event. Each that holds whole events and ends in a comma vouches for the next cut.
    let tail = runs.last_mut()?.tail.take()?;
    let parts: Vec<_> = runs.into_iter().map(|run| run.tail.is_none().then_some(run.part)).collect::<Option<_>>()?;
    let projection = Projection::of(parts);
    session.envelope.check_tail(projection.records.len(), &tail)?;
    Some((session.id, projection))
}

impl Run {
    fn read(session: &Session<'_>, mut piece: &str, bytes: &AtomicU64) -> Option<Self> {
        let mut part = Part::default();
        while !piece.is_empty() {
            let next = session.envelope.leading_event(piece)?;
            let (record, doubt) = event::project_parsed(session, next.raw.index, next.event).ok()?;
            let length = record.json.len() as u64;
            if bytes.fetch_add(length, Relaxed) + length > session.budget {
                return None;
            }
            part.push(record, doubt, next.raw);
            if next.is_last {
                return Some(Self { part, tail: Some(next.rest.into()) });
            }
            piece = next.rest;
        }
        part.records.shrink_to_fit();
        Some(Self { part, tail: None })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;
    use crate::problem::Problem;
    use crate::testing::seeded;
    use crate::text::decode;

    type Outcome = (Vec<Box<[u8]>>, Vec<Problem>);

    const HEAD: &str = r#"{"trace_version":"0.5.1","id":"s","metadata":{"project":"kiln"},"events":"#;
    const SPLINTERS: &[&str] = &[
        "",
        " ",
        ",",
        "]",
        "}",
        "{",
        "\"",
        "\\",
        "\u{1}",
        "\u{a0}",
        "é",
        "null",
        r#","id":"s""#,
        r#","events":[]"#,
        r#","summary":1"#,
        r#","\ud800":1"#,
    ];

    /// Every third event holds, in a dropped field, a list that looks just like the session's own.
    fn events(count: usize, is_nesting: bool) -> Value {
        let event = |number: usize| {
            let mut event = json!({
                "id": format!("e{number}"), "session_id": "s", "type": "annotation", "actor": {"type": "ai", "id": "é"},
                "annotation": {"category": "observation", "content": "河川"},
            });
            if number < 4 {
                event["timestamp"] = "2026-01-31T09:30:00Z".into();
            }
            if is_nesting && number % 3 == 1 {
                event["context"] = json!({"copies": events(3, false)});
            }
            event
        };
        (0..count).map(event).collect()
    }

    fn outcome(projection: Projection) -> Outcome {
        (projection.records.into_iter().map(|record| record.json).collect(), projection.warnings)
    }

    fn by_splitting(bytes: &[u8]) -> Option<Outcome> {
        Session::open(&decode(bytes).ok()?).ok()?.project().ok().map(outcome)
    }

    fn in_pieces(sizes: [usize; 2], bytes: &[u8]) -> Option<Outcome> {
        in_pieces_of(sizes, bytes, bytes.len() as u64, None).map(|(_, projection)| outcome(projection))
    }

    #[test]
    fn a_session_gives_what_splitting_does_wherever_it_is_cut() {
        // Indentation tells the list's own seams from those inside an event.
        let (plain, nesting) = (events(9, false), events(9, true));
        for text in [format!("{HEAD}{plain}}}"), format!("\u{feff}{HEAD} {nesting:#}, \"summary\": null}}\n")] {
            let expected = by_splitting(text.as_bytes()).unwrap();
            assert_eq!((expected.0.len(), expected.1.len()), (9, 1));
            for step in 0..300 {
                assert_eq!(in_pieces([500 + step, 1 + 7 * step], text.as_bytes()).as_ref(), Some(&expected));
            }
            assert_eq!(in_pieces([OPENING_BYTES, PIECE_BYTES], text.as_bytes()), Some(expected));
        }
    }

    #[test]
    fn a_cut_inside_an_event_is_left_to_splitting() {
        let text = format!("{HEAD}{}}}", events(9, true));
        let outcomes: Vec<_> =
            (20..4000).step_by(13).map(|piece_bytes| in_pieces([500, piece_bytes], text.as_bytes())).collect();
        let expected = by_splitting(text.as_bytes());
        assert!(outcomes.contains(&None) && outcomes.contains(&expected));
        assert!(outcomes.iter().all(|outcome| outcome.is_none() || *outcome == expected));
    }

    #[test]
    fn a_kept_field_after_the_events_is_left_to_splitting() {
        for member in [r#""id":"s""#, r#""events":[]"#, r#""trace_version":"0.5.0""#] {
            let text = format!("{HEAD}{},{member}}}", events(2, false));
            assert_eq!(in_pieces([OPENING_BYTES, PIECE_BYTES], text.as_bytes()), None);
        }
    }

    #[test]
    fn events_after_the_end_of_the_list_are_not_the_sessions() {
        let text = format!("{HEAD}{0},\"copies\":{0}}}", events(4, false));
        let expected = by_splitting(text.as_bytes());
        assert_eq!(expected.as_ref().unwrap().0.len(), 4);
        assert!(
            (20..900).filter_map(|bytes| in_pieces([500, bytes], text.as_bytes())).all(|got| Some(got) == expected)
        );
    }

    proptest! {
        #![proptest_config(seeded(2_000))]

        #[test]
        fn it_accepts_nothing_that_splitting_reads_otherwise(
            from_end in prop_oneof![0..4_usize, 0..1600_usize],
            removed in 0..2_usize,
            splinter in prop::sample::select(SPLINTERS),
            is_nesting: bool,
            sizes in [400..2000_usize, 1..900_usize],
        ) {
            let mut bytes = format!("{HEAD}{}}}", events(5, is_nesting)).into_bytes();
            let at = bytes.len().saturating_sub(from_end);
            bytes.splice(at..bytes.len().min(at + removed), splinter.bytes());
            if let Some(outcome) = in_pieces(sizes, &bytes) {
                assert_eq!(Some(outcome), by_splitting(&bytes));
            }
        }
    }
}
