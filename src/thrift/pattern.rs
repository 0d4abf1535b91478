//! Skips the many structs of a long list by comparing each with the layouts of those before it.
//!
//! Where a struct ends depends on its field headers, its lengths and the top bits of its numbers. Bytes that agree with
//! an earlier struct in all of those end at the same place, and comparing is ten times as quick as walking.

use super::{STRUCT, skip};

/// The longest struct that gets a pattern.
const SPAN: usize = 256;
const PATTERNS: usize = 16;

struct Pattern {
    len: usize,
    bytes: [u8; SPAN],
    /// The bits that may differ.
    free: [u8; SPAN],
}

impl Pattern {
    #[inline]
    fn matches(&self, bytes: &[u8; SPAN]) -> bool {
        let differs = |start: usize| {
            (start..start + 32).fold(0, |bits, at| {
                bits | (bytes[at] ^ self.bytes[at]) & !self.free[at]
            }) != 0
        };
        (0..SPAN / 32)
            .map(|block| 32 * block)
            .take_while(|&start| start < self.len)
            .all(|start| !differs(start))
    }
}

/// The layouts of the structs that were skipped last.
#[derive(Default)]
pub(crate) struct Patterns {
    list: Vec<Pattern>,
    last_hit: usize,
    misses: usize,
    skipped: usize,
}

impl Patterns {
    pub(super) fn skip_struct(&mut self, bytes: &[u8], at: usize, depth: usize) -> usize {
        self.skipped += 1;
        // A miss costs more than a walk, so a short list, or one of unlike structs, gets few tries.
        let worthwhile = self.skipped > 64 && self.misses < 8 + self.skipped / 8;
        let Some(next) = bytes[at..].first_chunk().filter(|_| worthwhile) else {
            return skip::plainly(bytes, at, STRUCT, depth);
        };
        if let Some(hit) = (self.last_hit..self.list.len())
            .chain(0..self.last_hit)
            .find(|&index| self.list[index].matches(next))
        {
            self.last_hit = hit;
            return at + self.list[hit].len;
        }
        self.misses += 1;
        let mut free = [0; SPAN];
        let mut mark = |bytes: std::ops::Range<usize>, bits| {
            free.get_mut(bytes.start - at..bytes.end - at)
                .unwrap_or_default()
                .fill(bits)
        };
        let end = skip::element(bytes, at, STRUCT, depth, &mut mark);
        if let Some(after) = free.get_mut(end - at..).filter(|_| end <= bytes.len()) {
            after.fill(0xff);
            let pattern = Pattern {
                len: end - at,
                bytes: *next,
                free,
            };
            match self.list.len() {
                PATTERNS => self.list[self.misses % PATTERNS] = pattern,
                _ => self.list.push(pattern),
            }
        }
        end
    }
}
