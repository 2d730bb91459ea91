//! Answers spread from bits to bytes, which are quicker to look up one by one.

use statemill_storage::WORD_BITS;

/// A state's place in a bundle. The trays are ranges of slots.
pub(super) type Slot = u16;

/// For each byte, its bits from the lowest.
static BITS: [[u8; 8]; 256] = {
    let (mut table, mut place) = ([[0; 8]; 256], 0);
    while place < 8 * 256 {
        let (byte, bit) = (place / 8, place % 8);
        table[byte][bit] = (byte >> bit & 1) as u8;
        place += 1;
    }
    table
};

/// One for every slot there can be, which spares the check of bounds.
pub(super) struct Flags(Box<[u8; Flags::BYTES]>);

impl Default for Flags {
    fn default() -> Self {
        Self(vec![0; Self::BYTES].try_into().expect("it has that length"))
    }
}

impl Flags {
    pub const BYTES: usize = 1 << Slot::BITS;

    /// Sets 64 flags from each word.
    pub fn spread(&mut self, first: usize, words: &[u64]) {
        for (flags, word) in
            self.0[first..][..words.len() * WORD_BITS].as_chunks_mut::<WORD_BITS>().0.iter_mut().zip(words)
        {
            for (flags, byte) in flags.as_chunks_mut().0.iter_mut().zip(word.to_le_bytes()) {
                *flags = BITS[usize::from(byte)];
            }
        }
    }

    /// A bit for the flag of each slot, from the lowest.
    #[inline(always)]
    pub fn gather(&self, slots: &[Slot; WORD_BITS]) -> u64 {
        // A part is short enough to be unrolled.
        let bits =
            |part: &[Slot; 16]| part.iter().rfold(0, |bits, &slot| 2 * bits + u64::from(self.0[usize::from(slot)]));
        slots.as_chunks().0.iter().rfold(0, |word, part| word << 16 | bits(part))
    }
}
