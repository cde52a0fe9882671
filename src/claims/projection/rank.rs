//! Scores claims against some words with BM25, scaled so that one cutoff suits any ledger and any length of prompt.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};

use super::words::Terms;
use crate::base::canonical::ClaimId;
use crate::base::problem::Result;
use crate::ledger::Cache;

/// BM25's usual `k1` and `b`.
const SATURATION: f64 = 1.2;
const LENGTH_EFFECT: f64 = 0.75;
const HINT_WEIGHT: f64 = 0.25;
/// Rarity is measured as if there were this many more claims, or among a few claims no word would be rare.
const ASSUMED_CLAIMS: f64 = 100.0;
/// A prompt counts as having at least this many rare words, so that one common word does not make a good match.
const LEAST_PROMPT_WEIGHT: f64 = 2.0;
/// Each further sentence is another chance of a match by accident, so scores are divided by their number to this power.
const SENTENCE_PENALTY: f64 = 0.1;
/// The score of a good match. `docs/performance.md` says how it was chosen.
const GOOD_MATCH: f64 = 0.67;
/// Of a longer text only this much of each end is read. What lies between is likely to have been pasted.
const END_BYTES: usize = 16 << 10;

/// A claim that has a term.
struct Posting {
    claim: ClaimId,
    count: f64,
    length: f64,
}

/// The claims that are compared, and those of their postings that have been read.
struct Corpus<'a> {
    cache: &'a Cache,
    among: Option<&'a HashSet<ClaimId>>,
    claims: f64,
    words: f64,
    postings: HashMap<i64, Vec<Posting>>,
}

/// The claims that share a term with `text`, the most relevant first.
pub(super) fn ranked(cache: &Cache, text: &str, among: Option<&HashSet<ClaimId>>) -> Result<Vec<ClaimId>> {
    Ok(best_first(Corpus::of(cache, among)?.scores(&Terms::of(&ends_of(text)))?, 0.0))
}

/// The claims that match a prompt well, or one of its sentences, the best first.
pub(super) fn matching_well(cache: &Cache, prompt: &str) -> Result<Vec<ClaimId>> {
    let (mut corpus, prompt) = (Corpus::of(cache, None)?, ends_of(prompt));
    let mut best = corpus.scores(&Terms::of(&prompt))?;
    let sentences = prompt.split(['\n', '。', '！', '？']).flat_map(|line| line.split(". "));
    let sentences = sentences.flat_map(|part| part.split("? ")).flat_map(|part| part.split("! "));
    let sentences: Vec<_> = sentences.map(Terms::of).filter(|terms| !terms.words.is_empty()).collect();
    let penalty = f64::from(u32::try_from(sentences.len()).unwrap_or(u32::MAX)).powf(SENTENCE_PENALTY);
    for sentence in sentences.iter().filter(|_| sentences.len() > 1) {
        for (claim, score) in corpus.scores(sentence)? {
            best.entry(claim).and_modify(|best| *best = best.max(score / penalty));
        }
    }
    Ok(best_first(best, GOOD_MATCH))
}

impl<'a> Corpus<'a> {
    fn of(cache: &'a Cache, among: Option<&'a HashSet<ClaimId>>) -> Result<Self> {
        let (claims, words) = match among {
            None => cache.rows("SELECT claims, words FROM summary", [])?.pop().unwrap_or_default(),
            Some(among) => (cache.rows("SELECT id, length FROM claims WHERE state = 'admitted'", [])?.into_iter())
                .filter(|(id, _)| among.contains(&ClaimId::from_key(*id)))
                .fold((0.0, 0.0), |(claims, words), (_, length): (i64, f64)| (claims + 1.0, words + length)),
        };
        Ok(Self { cache, among, claims, words, postings: HashMap::new() })
    }

    /// A score is divided by the root of all that the words could weigh, since more words match more by accident.
    fn scores(&mut self, terms: &Terms) -> Result<HashMap<ClaimId, f64>> {
        let (all, usual_length) = (self.claims + ASSUMED_CLAIMS, (self.words / self.claims).max(1.0));
        let (mut scores, mut seen, mut prompt_weight) = (HashMap::<_, f64>::new(), HashSet::new(), 0.0);
        let (words, hints) =
            (terms.words.iter().map(|term| (term, true)), terms.hints.iter().map(|term| (term, false)));
        for (term, is_word) in words.chain(hints).filter(|(term, _)| seen.insert(**term)) {
            let postings = self.postings(*term)?;
            let holders = f64::from(u32::try_from(postings.len()).unwrap_or(u32::MAX));
            let rarity = (all / (holders + 0.5)).log(all / 0.5);
            prompt_weight += if is_word { rarity } else { 0.0 };
            let weight = if is_word { rarity } else { rarity * HINT_WEIGHT };
            for Posting { claim, count, length } in postings {
                let damping = SATURATION * (1.0 - LENGTH_EFFECT + LENGTH_EFFECT * length / usual_length);
                *scores.entry(*claim).or_default() += weight * count * (SATURATION + 1.0) / (count + damping);
            }
        }
        let scale = prompt_weight.max(LEAST_PROMPT_WEIGHT).sqrt();
        Ok(scores.into_iter().map(|(claim, score)| (claim, score / scale)).collect())
    }

    fn postings(&mut self, term: i64) -> Result<&[Posting]> {
        Ok(match self.postings.entry(term) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => {
                let rows = self.cache.rows("SELECT claim, count, length FROM terms WHERE term = ?1", [term])?;
                let all = (rows.into_iter()).map(|(claim, count, length)| Posting {
                    claim: ClaimId::from_key(claim),
                    count,
                    length,
                });
                place.insert(all.filter(|one| self.among.is_none_or(|among| among.contains(&one.claim))).collect())
            }
        })
    }
}

fn best_first(scores: HashMap<ClaimId, f64>, least: f64) -> Vec<ClaimId> {
    let mut scores: Vec<_> = scores.into_iter().filter(|(_, score)| *score >= least).collect();
    scores.sort_unstable_by(|(one, ones), (other, others)| others.total_cmp(ones).then(one.cmp(other)));
    scores.into_iter().map(|(claim, _)| claim).collect()
}

fn ends_of(text: &str) -> String {
    if text.len() <= 2 * END_BYTES {
        return text.into();
    }
    let (start, end) = (text.floor_char_boundary(END_BYTES), text.ceil_char_boundary(text.len() - END_BYTES));
    format!("{}\n{}", &text[..start], &text[end..])
}

/// The claims about some files, and then those that only match some words. In each group the better match comes first.
pub(crate) fn files_first(about_files: Vec<ClaimId>, matching: Vec<ClaimId>) -> Vec<ClaimId> {
    let mut unmatched: HashSet<_> = about_files.iter().copied().collect();
    let (both, by_words): (Vec<_>, Vec<_>) = matching.into_iter().partition(|id| unmatched.remove(id));
    both.into_iter().chain(about_files.into_iter().filter(|id| unmatched.contains(id))).chain(by_words).collect()
}
