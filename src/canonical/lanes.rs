//! SHA-256 of many messages at once, one in each lane of the processor's vectors.

use sha2::{Digest as _, Sha256};
use tape_sha256::{Message, hash_messages, lane_width};

/// A group of lanes takes as long as its longest message, so a long one is better hashed alone.
const MAX_LANE_BYTES: usize = 8 << 10;

/// The hash of each message, which is given as a short start and the rest. What does not fill a group of lanes is
/// hashed in the plain way.
pub(crate) fn sha256_of_each(messages: &[[&[u8]; 2]]) -> Vec<[u8; 32]> {
    let mut by_length: Vec<_> = messages.iter().map(|[start, rest]| start.len() + rest.len()).zip(0..).collect();
    by_length.sort_unstable_by_key(|(length, _)| *length);
    let short = by_length.partition_point(|(length, _)| *length <= MAX_LANE_BYTES);
    let sorted: Vec<_> = by_length.iter().map(|&(_, index): &(_, usize)| messages[index]).collect();
    let (grouped, alone) = sorted.split_at(short - short % lane_width());

    let grouped: Vec<_> = grouped.iter().map(|[start, rest]| Message::prefixed(start, rest)).collect();
    let mut found = vec![[0; 32]; grouped.len()];
    hash_messages(&grouped, &mut found);
    found.extend(
        alone
            .iter()
            .map(|[start, rest]| <[u8; 32]>::from(Sha256::new_with_prefix(start).chain_update(rest).finalize())),
    );

    let mut hashes = vec![[0; 32]; messages.len()];
    by_length.into_iter().zip(found).for_each(|((_, index), hash)| hashes[index] = hash);
    hashes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lanes_give_the_plain_hash_at_every_length_and_in_any_company() {
        let mut random = fastrand::Rng::with_seed(7);
        let bytes: Vec<_> = (0..3 * MAX_LANE_BYTES).map(|_| random.u8(..)).collect();
        let mut message =
            |start: usize, rest: usize| [start, rest].map(|length| &bytes[random.usize(..999)..][..length]);
        let mut runs: Vec<Vec<_>> = vec![Vec::new()];
        for start in [0, 1, 45, 63, 64, 65, 130] {
            runs.push(
                (0..300)
                    .chain(MAX_LANE_BYTES - 70..MAX_LANE_BYTES + 9)
                    .rev()
                    .map(|rest| message(start, rest))
                    .collect(),
            );
            runs.extend((0..200).map(|rest| (0..33).map(|_| message(start, rest)).collect()));
        }
        runs.extend(
            (1..99).map(|count| (0..count).map(|index| message(index * 7 % 70, index * count * 13 % 1500)).collect()),
        );
        for run in runs {
            let plain: Vec<[u8; 32]> = run.iter().map(|parts| Sha256::digest(parts.concat()).into()).collect();
            assert_eq!(sha256_of_each(&run), plain);
        }
    }
}
