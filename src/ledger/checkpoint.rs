//! Signed checkpoints: C2SP `tlog-checkpoint` notes.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::key::{PublicKey, SigningKey, is_key_name};
use super::store::Head;
use super::tree::Hash;
use crate::base::problem::{Code, Problem, Result};

const MAX_NOTE_BYTES: usize = 1_000_000;
const MAX_SIGNATURES: usize = 100;

/// What a checkpoint states, once its signature has been checked.
pub(super) struct Checkpoint {
    pub(super) origin: String,
    pub(super) size: u64,
    pub(super) root: Hash,
}

impl Checkpoint {
    pub(super) fn open(signed: &str, key: &PublicKey) -> Result<Self> {
        let malformed = || denied("the checkpoint is not a signed note as `proofpress ledger checkpoint` prints it");
        let (text, signatures) = split_note(signed).ok_or_else(malformed)?;
        // A witness may have added its own signature, which is passed over.
        let own =
            signatures.iter().find_map(|(name, bytes)| bytes.strip_prefix(&key.hash).filter(|_| *name == key.name));
        if !own.is_some_and(|signature| key.has_signed(text, signature)) {
            return Err(denied("the checkpoint was not signed by this key, or was altered since"));
        }
        let mut lines = text.lines();
        let mut read = || {
            Some(Self {
                origin: lines.next()?.into(),
                size: lines.next()?.parse().ok()?,
                root: read_hash(lines.next()?)?,
            })
        };
        read().ok_or_else(malformed)
    }
}

/// A key's name, and its hash followed by its signature.
type SignatureLine<'a> = (&'a str, Vec<u8>);

/// A note is a text, an empty line, and a line for each signature.
fn split_note(note: &str) -> Option<(&str, Vec<SignatureLine<'_>>)> {
    if note.len() > MAX_NOTE_BYTES || note.contains(|c| c < ' ' && c != '\n') {
        return None;
    }
    let (text, lines) = note.split_at(note.rfind("\n\n")? + 1);
    let signatures = lines[1..].strip_suffix('\n')?.split('\n').map(|line| {
        let (name, base64) = line.strip_prefix("— ")?.split_once(' ')?;
        let bytes = BASE64_STANDARD.decode(base64).ok()?;
        (is_key_name(name) && bytes.len() > 4).then_some((name, bytes))
    });
    let signatures: Vec<_> = signatures.collect::<Option<_>>()?;
    (signatures.len() <= MAX_SIGNATURES).then_some((text, signatures))
}

impl Head {
    /// The root of the Merkle tree, in hex.
    pub(crate) fn root(&self) -> String {
        hex::encode(self.root)
    }

    pub(super) fn origin(&self) -> String {
        format!("proofpress/ledger/{}", hex::encode(self.ledger_id))
    }
}

pub(super) fn read_hash(base64: &str) -> Option<Hash> {
    BASE64_STANDARD.decode(base64).ok()?.try_into().ok()
}

pub(super) fn denied(message: &str) -> Problem {
    Problem::new(Code::VerificationFailed, message)
}

pub(super) fn sign(head: &Head, key: &SigningKey) -> String {
    let text = format!("{}\n{}\n{}\n", head.origin(), head.size, BASE64_STANDARD.encode(head.root));
    let signature = BASE64_STANDARD.encode([&key.public.hash[..], &key.sign(&text)].concat());
    format!("{text}\n— {} {signature}\n", key.public.name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn other_signatures_are_passed_over_if_they_are_well_formed() {
        let key = include_str!("../../tests/format-1/public-key.txt").parse().unwrap();
        let signed = include_str!("../../tests/format-1/checkpoint.txt");
        let open = |lines: &str| Checkpoint::open(&signed.replace("\n\n", &format!("\n\n{lines}")), &key);
        let witness = "— witness AAAAAAA=\n";
        assert_eq!(open(&witness.repeat(MAX_SIGNATURES - 1)).unwrap().size, 49);
        let (many, long) = (witness.repeat(MAX_SIGNATURES), format!("— witness {}\n", "A".repeat(MAX_NOTE_BYTES)));
        for lines in [&many, &long, "— witness AAAAAA==\n", "— a+b AAAAAAA=\n", "— \u{1b} AAAAAAA=\n", "witness\n"]
        {
            assert!(open(lines).err().unwrap().message.contains("not a signed note"));
        }
    }
}
