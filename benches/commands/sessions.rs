//! Seeded TRACE sessions, in which most bytes are tool output and context that an import drops.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use fastrand::Rng;
use serde_json::{Value, json};

const EVENTS_PER_FILE: u64 = 40;
const VOCABULARY: &str =
    "kiln glaze shelf cone firing cooling clay bisque probe crack batch céladon 釉薬 hold ramp log";

/// Writes the session event by event, ordered and indented as TRACE does. Its id is `bench-SEED`.
pub fn write_file(path: &Path, seed: u64, events: u64) -> io::Result<()> {
    let mut author = Author { rng: Rng::with_seed(seed), words: VOCABULARY.split(' ').collect() };
    let (session, mut file) = (format!("bench-{seed}"), BufWriter::new(File::create(path)?));
    write!(file, r#"{{"trace_version": "0.5.1", "id": "{session}", "metadata": {{"project": "kiln"}}, "events": ["#)?;
    for number in 0..events {
        let event = format!("\n{:#}", author.event(&session, number)).replace('\n', "\n    ");
        write!(file, "{}{event}", if number == 0 { "" } else { "," })?;
    }
    writeln!(file, "]}}")?;
    file.into_inner()?.sync_all()
}

pub fn write_folder(folder: &Path, events: u64) -> io::Result<()> {
    fs::create_dir(folder)?;
    (0..events / EVENTS_PER_FILE)
        .try_for_each(|seed| write_file(&folder.join(format!("{seed}.json")), seed, EVENTS_PER_FILE))
}

struct Author {
    rng: Rng,
    words: Vec<&'static str>,
}

impl Author {
    fn prose(&mut self, words: usize) -> String {
        (0..words).map(|_| self.words[self.rng.usize(..self.words.len())]).collect::<Vec<_>>().join(" ")
    }

    fn event(&mut self, session: &str, number: u64) -> Value {
        let agent = json!({"type": "ai", "id": "agent:planner", "role": "assistant"});
        let (kind, payload) = match self.rng.u8(..10) {
            0 => ("annotation", json!({"category": "learning", "content": self.prose(35), "tags": [self.prose(1)]})),
            1 => ("contribution", json!({"description": self.prose(20), "direction": "human", "execution": "ai"})),
            2 | 3 => ("decision", self.decision(&agent, number)),
            _ => ("tool_call", self.tool_call()),
        };
        json!({
            "id": format!("evt_{number}"), "session_id": session, "type": kind, "actor": agent, kind: payload,
            "timestamp": format!("2026-04-12T09:{:02}:{:02}.{:06}Z", number / 60 % 60, number % 60, self.rng.u32(..1_000_000)),
            "context": {"reasoning_summary": self.prose(25), "conversation_snippet": self.prose(15)},
        })
    }

    fn tool_call(&mut self) -> Value {
        let readings: Vec<_> = (0..6).map(|_| 1300.0 * self.rng.f64()).collect();
        json!({
            "server": "kilnlog", "name": self.prose(1), "status": "success", "duration_ms": self.rng.u32(..5000),
            "input": {"query": self.prose(25)}, "output": {"text": self.prose(70), "readings": readings},
        })
    }

    fn decision(&mut self, agent: &Value, number: u64) -> Value {
        let lower = 20.0 * self.rng.f64() - 10.0;
        let confidence = self.rng.bool().then(|| {
            json!({
                "statistic": "mean_difference", "direction": "higher", "estimate": lower + 2.0,
                "interval": {"lower": lower, "upper": lower + 4.0, "level": 0.95},
                "method": {"name": "bootstrap", "resamples": 2000}, "sample_size": self.rng.u32(5..500),
                "evidence_digests": {"firings": format!("sha256:{:064x}", self.rng.u128(..))},
            })
        });
        let revises = (self.rng.u8(..8) == 0).then(|| format!("evt_{}", self.rng.u64(..=number)));
        json!({
            "description": self.prose(12), "rationale": self.prose(30), "proposed_by": agent, "disposition": "accepted",
            "resolved_by": {"type": "human", "id": "human:potter"}, "revises_event_id": revises, "confidence": confidence,
        })
    }
}
