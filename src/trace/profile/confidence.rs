//! The confidence rules that hold under every version, beside those of the version's own schema.

use super::event::Place;
use crate::base::problem::Result;
use crate::base::text::pointer_step;
use crate::record::{Confidence, Interval, Method};
use crate::trace::types::{DecisionConfidence, MeasurementInterval, MeasurementMethod};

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

    let interval = Interval { level, lower, upper };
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
        .map(|(name, digest)| match digest.parse() {
            Ok(digest) => Ok((name, digest)),
            Err(_) => Err(invalid(&format!("evidence_digests/{}", pointer_step(&name)), "be a `sha256:` digest")),
        })
        .collect::<Result<_>>()?;
    Ok(Confidence { evidence_digests, interval, method: Method { name, resamples }, sample_size })
}
