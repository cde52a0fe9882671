//! Confidence intervals on an axis. Units are not imported, so only the decisions of one revision chain share one.

use std::collections::HashMap;

use askama::Template;

use super::{Links, brief, instant, prose};
use crate::base::canonical::{EvidenceId, Number, SourceId};
use crate::record::{Confidence, Evidence};

/// The share of the width, in percent, left free at each end.
const MARGIN: f64 = 2.0;

#[derive(Template)]
#[template(path = "plot.html")]
pub(crate) struct Plot<'a> {
    rows: Vec<(Evidence, Confidence)>,
    least: Number,
    greatest: Number,
    links: &'a Links,
}

/// Sorts decisions into revision chains, and keeps only their ids meanwhile.
#[derive(Default)]
pub(crate) struct Chains {
    numbers: HashMap<SourceId, usize>,
    /// Union-find, on which cycles and dangling links have no effect.
    leaders: Vec<usize>,
    measured: Vec<Option<EvidenceId>>,
}

impl Chains {
    pub(crate) fn add(&mut self, evidence: &Evidence) {
        let (is_measured, revised) = (evidence.confidence().is_some(), &evidence.sealed.links);
        if evidence.payload().decision().is_none() || !is_measured && revised.is_empty() {
            return;
        }
        let own = self.number(evidence.event_id());
        if is_measured && (self.measured[own].is_none() || evidence.resolves().is_some()) {
            self.measured[own] = Some(evidence.id());
        }
        for earlier in revised {
            let earlier = self.number(*earlier);
            let (a, b) = (leader(&mut self.leaders, own), leader(&mut self.leaders, earlier));
            self.leaders[a.max(b)] = a.min(b);
        }
    }

    /// The measured decisions of each chain that has any.
    pub(crate) fn finish(mut self) -> Vec<Vec<EvidenceId>> {
        let mut chains = vec![Vec::new(); self.leaders.len()];
        for (number, measured) in self.measured.into_iter().enumerate() {
            chains[leader(&mut self.leaders, number)].extend(measured);
        }
        chains.retain(|chain| !chain.is_empty());
        chains
    }

    fn number(&mut self, event: SourceId) -> usize {
        *self.numbers.entry(event).or_insert_with(|| {
            self.leaders.push(self.measured.len());
            self.measured.push(None);
            self.measured.len() - 1
        })
    }
}

fn leader(leaders: &mut [usize], mut number: usize) -> usize {
    while leaders[number] != number {
        leaders[number] = leaders[leaders[number]];
        number = leaders[number];
    }
    number
}

impl<'a> Plot<'a> {
    pub(crate) fn new(mut chain: Vec<Evidence>, links: &'a Links) -> Option<Self> {
        chain.sort_by_cached_key(instant);
        let measured = |evidence: Evidence| evidence.confidence().cloned().map(|confidence| (evidence, confidence));
        let rows: Vec<_> = chain.into_iter().filter_map(measured).collect();
        let least =
            rows.iter().map(|(_, measured)| &measured.interval.lower).reduce(|a, b| if b < a { b } else { a })?;
        let greatest =
            rows.iter().map(|(_, measured)| &measured.interval.upper).reduce(|a, b| if b > a { b } else { a })?;
        // Alone on its axis, an interval would fill it whatever its bounds. Zero gives it a scale.
        let zero = Number::from_json("0").filter(|_| rows.len() == 1);
        let least = zero.as_ref().filter(|zero| *zero < least).unwrap_or(least).clone();
        let greatest = zero.as_ref().filter(|zero| *zero > greatest).unwrap_or(greatest).clone();
        Some(Self { rows, least, greatest, links })
    }

    /// Where a bound lies, as a percentage of the width.
    fn x(&self, bound: &Number) -> String {
        format!("{:.2}%", self.percent(bound.to_f64()))
    }

    /// Where zero lies, if it is between the ends.
    fn zero(&self) -> Option<String> {
        (self.least.to_f64() < 0.0 && self.greatest.to_f64() > 0.0).then(|| format!("{:.2}%", self.percent(0.0)))
    }

    fn percent(&self, value: f64) -> f64 {
        // Halved, so that the distance between two finite numbers is finite.
        let [value, least, greatest] = [value, self.least.to_f64(), self.greatest.to_f64()].map(|number| number / 2.0);
        if greatest > least { MARGIN + (100.0 - 2.0 * MARGIN) * ((value - least) / (greatest - least)) } else { 50.0 }
    }
}
