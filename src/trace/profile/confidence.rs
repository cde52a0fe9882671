//! The confidence rules that hold under every version, beside those of the version's own schema.

use super::event::Place;
use crate::base::canonical::Digest;
use crate::base::problem::Result;
use crate::base::text::pointer_step;
use crate::record::{Confidence, Interval, Method};
use crate::trace::generated::types::{DecisionConfidence, MeasurementInterval, MeasurementMethod};

/// `serde_json` gives such keys a meaning of its own, so a record that held one could never be read back.
const RESERVED_KEYS: &str = "$serde_json::private::";

pub(super) fn project(place: &Place<'_>, measured: DecisionConfidence) -> Result<Confidence> {
    let DecisionConfidence {
        evidence_digests,
        interval: MeasurementInterval { level, lower, upper },
        method: MeasurementMethod { name, resamples },
        sample_size,
    } = measured;
    let invalid = |field: &str, rule: &str| place.invalid(&format!("/decision/confidence/{field}"), rule);

    let interval = Interval { level: level.map(|level| level.0), lower: lower.0, upper: upper.0 };
    if interval.lower > interval.upper {
        return Err(invalid("interval/lower", "be at most `upper`"));
    }
    if interval.level.as_ref().is_some_and(|level| level.to_f64() <= 0.0 || level.to_f64() >= 1.0) {
        return Err(invalid("interval/level", "be strictly between 0 and 1, like 0.95"));
    }
    if name.trim().is_empty() {
        return Err(invalid("method/name", "not be blank"));
    }
    if evidence_digests.is_empty() || evidence_digests.contains_key("") {
        return Err(invalid("evidence_digests", "hold at least one digest, each under a name that is not empty"));
    }
    if evidence_digests.keys().any(|name| name.starts_with(RESERVED_KEYS)) {
        return Err(invalid("evidence_digests", &format!("have no name that starts with `{RESERVED_KEYS}`")));
    }
    let evidence_digests = evidence_digests
        .into_iter()
        .map(|(name, digest)| match digest.sha256() {
            Some(digest) => Ok((name, digest)),
            None => Err(invalid(&format!("evidence_digests/{}", pointer_step(&name)), "be a `sha256:` digest")),
        })
        .collect::<Result<_>>()?;
    #[allow(clippy::useless_conversion, reason = "the name is plain text once two versions differ on its pattern")]
    let method = Method { name: name.into(), resamples };
    Ok(Confidence { evidence_digests, interval, method, sample_size })
}

/// A result file's digest is read as a [`Digest`] while all versions spell it so, and as text once one does not.
trait Sha256 {
    fn sha256(self) -> Option<Digest>;
}

impl Sha256 for Digest {
    fn sha256(self) -> Option<Digest> {
        Some(self)
    }
}

impl Sha256 for String {
    fn sha256(self) -> Option<Digest> {
        self.parse().ok()
    }
}
