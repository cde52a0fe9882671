//! Cuts the list of events into pieces as it is read, without parsing it, so that threads can share the work and the
//! whole text is never in memory.

use std::io::{self, Read};

use memchr::memmem::FinderRev;

use crate::trace::cursor::Cursor;

/// A longer text between two events is not searched for.
const MAX_SEAM_BYTES: usize = 256;
/// Text that goes on for longer with no seam is an error, as it could be a second copy of most of the file.
const MAX_PIECE_BYTES: usize = 16 << 20;

/// Each piece ends where the text looks like the seam between the first two events. The same text can stand inside an
/// event, so a cut is only a guess, until the piece before it is seen to hold whole events.
pub(crate) struct Pieces<R> {
    source: R,
    piece_bytes: usize,
    /// The text from the end of the first event to the second one's first key.
    seam: FinderRev<'static>,
    /// Where in the seam the second event starts.
    gap: usize,
    /// What has been read since the last cut, or `None` once the last piece is out.
    uncut: Option<Vec<u8>>,
}

impl<R: Read> Pieces<R> {
    /// `source` gives the text from the first event on, and `opening` is the start of that text. It is `None` unless the
    /// opening shows a seam.
    pub(crate) fn new(opening: &str, source: R, piece_bytes: usize) -> Option<Self> {
        let mut cursor = Cursor::new(opening);
        let after = &opening[cursor.value()?.len()..];
        cursor.pass(',')?;
        let gap = after.len() - cursor.rest().len();
        cursor.pass('{')?;
        cursor.value()?;
        let seam = Some(&after[..after.len() - cursor.rest().len()]).filter(|seam| seam.len() <= MAX_SEAM_BYTES)?;
        Some(Self { source, piece_bytes, seam: FinderRev::new(seam).into_owned(), gap, uncut: Some(Vec::new()) })
    }

    fn complete(&mut self, mut piece: Vec<u8>) -> io::Result<Vec<u8>> {
        while piece.len() < MAX_PIECE_BYTES {
            let searched = piece.len();
            piece.reserve(self.piece_bytes);
            if (&mut self.source).take(self.piece_bytes as u64).read_to_end(&mut piece)? < self.piece_bytes {
                return Ok(piece);
            }
            if let Some(found) = self.seam.rfind(&piece[searched..]) {
                self.uncut = Some(piece.split_off(searched + found + self.gap));
                return Ok(piece);
            }
        }
        Err(io::ErrorKind::InvalidData.into())
    }
}

impl<R: Read> Iterator for Pieces<R> {
    type Item = io::Result<Vec<u8>>;

    fn next(&mut self) -> Option<Self::Item> {
        let start = self.uncut.take()?;
        Some(self.complete(start))
    }
}
