//! States by number, in the order they were added.
//!
//! Short states are stored as they are. So are the latest long ones, because a breadth-first search expands those and
//! meets them again most often. Older ones are [`Collapsed`], a block at a time.

use crate::code_rows::BLOCK_ROWS;
use crate::collapsed::Collapsed;
use crate::short_records::{SHORT_WORDS, ShortRecords};
use crate::{HugeVec, Width, prefetch};

/// The latest long states take at most this many bytes for each state of the table.
const YOUNG_BYTES_A_STATE: usize = 2;
/// Or this many in all. Tests take fewer, to collapse with few states.
const LEAST_YOUNG_BYTES: usize = if cfg!(debug_assertions) { 1 << 12 } else { 1 << 21 };
/// The dictionaries of a table share about as much again.
const LEAST_YOUNG_PART_BYTES: usize = LEAST_YOUNG_BYTES / 4;
/// At most this part of the latest states is collapsed early.
const RING_SHARE_AHEAD: usize = 4;

/// What records hold. Collapsing stops at the second tier, as a process can have only so many mappings.
#[derive(Clone, Copy)]
pub(crate) enum Tier {
    States,
    Parts,
    /// Never collapsed.
    Plain,
}

pub(crate) struct Records {
    pub words: usize,
    length: usize,
    /// All states, if they are short. The other fields are for long ones.
    short: ShortRecords,
    /// The states from number `old.len()` on, each at its number modulo `ring_mask + 1`.
    young: HugeVec<u64>,
    ring_mask: usize,
    /// The number that the ring has no room for.
    ring_end: usize,
    least_young_bytes: usize,
    old: Option<Box<Collapsed>>,
    old_length: usize,
}

#[inline(always)]
fn is_same(one: &[u64], other: &[u64]) -> bool {
    one.iter().zip(other).fold(0, |difference, (one, other)| difference | (one ^ other)) == 0
}

impl Records {
    pub fn new(words: usize, tier: Tier) -> Self {
        let (least_young_bytes, below) = match tier {
            _ if words <= SHORT_WORDS => return Self::plain(words),
            Tier::States => (LEAST_YOUNG_BYTES, Tier::Parts),
            Tier::Parts => (LEAST_YOUNG_PART_BYTES, Tier::Plain),
            Tier::Plain => return Self::plain(words),
        };
        let (young, old) = (HugeVec::zeros(words), Some(Box::new(Collapsed::new(words, below))));
        Self { young, ring_mask: 0, ring_end: 1, least_young_bytes, old, ..Self::plain(words) }
    }

    fn plain(words: usize) -> Self {
        Self {
            words,
            length: 0,
            short: ShortRecords::new(words),
            young: HugeVec::default(),
            ring_mask: usize::MAX,
            ring_end: usize::MAX,
            least_young_bytes: 0,
            old: None,
            old_length: 0,
        }
    }

    /// The most memory that it takes with `more` states added.
    pub fn bytes_with(&self, more: usize) -> usize {
        let plain = |states: usize| states * self.words * size_of::<u64>();
        let Some(old) = &self.old else { return plain(self.length + more) };
        let mut ring = self.ring_mask + 1;
        while ring < self.length - self.old_length + more && self.may_double(ring, self.length + more) {
            ring *= 2;
        }
        match (self.length - self.old_length + more).saturating_sub(ring) {
            0 if self.old_length == 0 => plain(ring),
            displaced => plain(ring) + old.bytes_with(displaced.next_multiple_of(BLOCK_ROWS)),
        }
    }

    fn may_double(&self, ring: usize, states: usize) -> bool {
        let most_bytes = self.least_young_bytes.max(YOUNG_BYTES_A_STATE * states);
        ring < BLOCK_ROWS || 2 * ring * self.words * size_of::<u64>() <= most_bytes
    }

    /// The old states, if this is one. With a width that is known to be short, this costs nothing.
    #[inline(always)]
    fn old_with(&self, number: u32, words: usize) -> Option<&Collapsed> {
        if words > SHORT_WORDS && (number as usize) < self.old_length { self.old.as_deref() } else { None }
    }

    #[inline(always)]
    fn place(&self, number: u32, words: usize) -> usize {
        words * (number as usize & self.ring_mask)
    }

    #[inline(always)]
    pub fn prefetch(&self, width: impl Width, number: u32) {
        let words = width.words();
        if words <= SHORT_WORDS {
            self.short.prefetch(number, words);
        } else if let Some(old) = self.old_with(number, words) {
            old.prefetch(number);
        } else {
            let start = self.young.as_ptr().wrapping_add(self.place(number, words));
            prefetch(start);
            prefetch(start.wrapping_add(words - 1));
        }
    }

    #[inline(always)]
    pub fn push(&mut self, state: &[u64]) {
        if state.len() <= SHORT_WORDS {
            self.short.push(state);
        } else if self.old.is_none() {
            self.young.grow(state.len()).copy_from_slice(state);
        } else {
            if self.length == self.ring_end {
                self.make_room();
            }
            let place = self.place(self.length as u32, state.len());
            self.young[place..][..state.len()].copy_from_slice(state);
        }
        self.length += 1;
    }

    #[cold]
    fn make_room(&mut self) {
        let (ring, words) = (self.ring_mask + 1, self.words);
        if self.may_double(ring, self.length) {
            self.young.grow(ring * words);
            for place in (self.old_length..self.length).filter(|number| number & ring != 0) {
                let place = (place & self.ring_mask) * words;
                self.young.copy_within(place..place + words, place + ring * words);
            }
            self.ring_mask = 2 * ring - 1;
            self.ring_end = self.old_length + 2 * ring;
        } else {
            self.collapse_block();
        }
    }

    fn collapse_block(&mut self) {
        let old = self.old.as_mut().expect("a ring has old states beside it");
        old.add_block(&self.young[(self.old_length & self.ring_mask) * self.words..][..BLOCK_ROWS * self.words]);
        self.old_length += BLOCK_ROWS;
        self.ring_end += BLOCK_ROWS;
    }

    pub fn collapse_ahead(&mut self) -> bool {
        let ring = self.ring_mask.wrapping_add(1);
        let is_near = self.old.is_some()
            && self.ring_end - self.length + BLOCK_ROWS <= ring / RING_SHARE_AHEAD
            && !self.may_double(ring, self.ring_end);
        if is_near {
            self.collapse_block();
        }
        is_near
    }

    pub fn touch_ahead(&mut self) -> bool {
        self.short.touch_ahead()
    }

    #[inline(always)]
    pub fn equals(&self, number: u32, state: &[u64]) -> bool {
        match self.old_with(number, state.len()) {
            Some(old) => old.equals(number, state),
            None if state.len() <= SHORT_WORDS => self.short.equals(number, state),
            None => is_same(self.young(number, state.len()), state),
        }
    }

    #[inline(always)]
    pub fn read(&self, number: u32, state: &mut [u64]) {
        match self.old_with(number, state.len()) {
            Some(old) => old.read(number, state),
            None if state.len() <= SHORT_WORDS => self.short.read(number, state),
            None => state.copy_from_slice(self.young(number, state.len())),
        }
    }

    #[inline(always)]
    fn young(&self, number: u32, words: usize) -> &[u64] {
        &self.young[self.place(number, words)..][..words]
    }
}
