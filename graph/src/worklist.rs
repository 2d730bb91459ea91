//! A set of states that is emptied in sweeps.
//!
//! States are numbered breadth first, so taking them in the order of their numbers reads memory nearly in sequence.
//! A tree of summary bits makes the cost follow the number of members, however many states there are.

use crate::LocalId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sweep {
    Ascending,
    Descending,
}

#[derive(Debug)]
pub struct Worklist {
    bits: Vec<u64>,
    /// Each level has a bit for each word of the level below that is not 0. The last level is one word.
    summaries: Vec<Vec<u64>>,
    /// A state's position is its number with these bits flipped, so that every sweep ascends.
    flip: usize,
    /// The word of `bits` that the sweep has reached.
    cursor: usize,
}

impl Worklist {
    pub fn new(states: usize, sweep: Sweep) -> Self {
        let positions = states.next_power_of_two();
        let bits = vec![0; positions.div_ceil(64)];
        let lengths =
            std::iter::successors(Some(bits.len().div_ceil(64)), |&words| (words > 1).then(|| words.div_ceil(64)));
        let summaries = lengths.map(|words| vec![0; words]).collect();
        Self { bits, summaries, flip: if sweep == Sweep::Descending { positions - 1 } else { 0 }, cursor: 0 }
    }

    /// One that has the states whose `values` are chosen.
    pub(crate) fn of<T>(values: &[T], is_chosen: impl Fn(&T) -> bool, sweep: Sweep) -> Self {
        let mut list = Self::new(values.len(), sweep);
        let (flip, (words, last)) = (list.flip / 64, values.as_chunks::<64>());
        for (word, values) in words.iter().enumerate() {
            let bits =
                values.iter().enumerate().fold(0, |bits, (bit, value)| bits | u64::from(is_chosen(value)) << bit);
            if bits != 0 {
                list.bits[word ^ flip] = if sweep == Sweep::Descending { bits.reverse_bits() } else { bits };
                list.mark_occupied(word ^ flip);
            }
        }
        let last = (64 * words.len()..).zip(last).filter(|(_, value)| is_chosen(value));
        last.for_each(|(state, _)| list.insert_number(state));
        list
    }

    /// Empties another list of the same states and sweep into this one.
    pub(crate) fn take_all(&mut self, other: &mut Self) {
        while other.seek().is_some() {
            let word = other.cursor;
            self.bits[word] |= std::mem::take(&mut other.bits[word]);
            self.mark_occupied(word);
            other.mark_empty(word);
        }
    }

    /// Has the sweep start over.
    #[inline]
    pub(crate) fn rewind(&mut self) {
        self.cursor = 0;
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.summaries[self.summaries.len() - 1][0] == 0
    }

    /// Takes a pass over all states.
    pub fn count(&self) -> u64 {
        self.bits.iter().map(|word| u64::from(word.count_ones())).sum()
    }

    #[inline]
    pub fn insert(&mut self, state: LocalId) {
        self.insert_number(state.index());
    }

    /// Removes the next member of the sweep, which starts over when it reaches the end.
    #[inline]
    pub fn pop(&mut self) -> Option<LocalId> {
        self.pop_number().map(|number| LocalId(number as u32))
    }

    /// Replaces `states` by the next few members.
    #[inline]
    pub fn pop_some(&mut self, most: usize, states: &mut Vec<LocalId>) {
        states.clear();
        while states.len() < most && self.seek().is_some() {
            let (mut word, first, flip) = (self.bits[self.cursor], self.cursor * 64, self.flip);
            let count = (word.count_ones() as usize).min(most - states.len());
            states.extend((0..count).map(|_| {
                let position = first + word.trailing_zeros() as usize;
                word &= word - 1;
                LocalId((position ^ flip) as u32)
            }));
            self.bits[self.cursor] = word;
            if word == 0 {
                self.mark_empty(self.cursor);
            }
        }
    }

    /// For members that may outnumber a worker's states.
    #[inline]
    pub(crate) fn insert_number(&mut self, number: usize) {
        let position = number ^ self.flip;
        let word = &mut self.bits[position / 64];
        let was_empty = *word == 0;
        *word |= 1 << (position % 64);
        if was_empty {
            self.mark_occupied(position / 64);
        }
    }

    /// Moves the cursor to the next member, if there is one.
    #[inline(always)]
    fn seek(&mut self) -> Option<()> {
        if self.bits[self.cursor] == 0 {
            if self.is_empty() {
                return None;
            }
            self.cursor = self.occupied_from(self.cursor).or_else(|| self.occupied_from(0))?;
        }
        Some(())
    }

    #[inline]
    pub(crate) fn pop_number(&mut self) -> Option<usize> {
        self.seek()?;
        let word = &mut self.bits[self.cursor];
        let position = self.cursor * 64 + word.trailing_zeros() as usize;
        *word &= *word - 1;
        if *word == 0 {
            self.mark_empty(self.cursor);
        }
        Some(position ^ self.flip)
    }

    fn mark_occupied(&mut self, mut word: usize) {
        for level in &mut self.summaries {
            let before = level[word / 64];
            level[word / 64] = before | 1 << (word % 64);
            if before != 0 {
                return;
            }
            word /= 64;
        }
    }

    fn mark_empty(&mut self, mut word: usize) {
        for level in &mut self.summaries {
            level[word / 64] &= !(1 << (word % 64));
            if level[word / 64] != 0 {
                return;
            }
            word /= 64;
        }
    }

    /// The first word of `bits`, from `word` on, that is not 0.
    fn occupied_from(&self, mut word: usize) -> Option<usize> {
        for (height, level) in self.summaries.iter().enumerate() {
            let ahead = level.get(word / 64)? >> (word % 64);
            if ahead != 0 {
                let descend = |word: usize, level: &Vec<u64>| word * 64 + level[word].trailing_zeros() as usize;
                return Some(self.summaries[..height].iter().rfold(word + ahead.trailing_zeros() as usize, descend));
            }
            word = word / 64 + 1;
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn a_sweep_keeps_its_order() {
        for (sweep, order) in [(Sweep::Ascending, [3, 4, 70, 4999]), (Sweep::Descending, [4999, 70, 4, 3])] {
            let mut list = Worklist::new(5000, sweep);
            [70, 3, 4999, 4, 70].into_iter().for_each(|state| list.insert(LocalId(state)));
            assert_eq!(std::iter::from_fn(|| list.pop()).collect::<Vec<_>>(), order.map(LocalId));
        }
    }

    #[test]
    fn every_member_comes_out_once() {
        let mut random = fastrand::Rng::with_seed(1);
        for states in [1, 64, 65, 4096, 5000, 300_000] {
            for sweep in [Sweep::Ascending, Sweep::Descending] {
                let (mut list, mut members) = (Worklist::new(states, sweep), BTreeSet::new());
                for _ in 0..5000 {
                    if random.bool() {
                        let state = LocalId(random.u32(..states as u32));
                        list.insert(state);
                        members.insert(state);
                    } else {
                        assert!(list.pop().map_or(members.is_empty(), |state| members.remove(&state)));
                    }
                    assert_eq!(list.is_empty(), members.is_empty());
                }
                assert_eq!(list.count(), members.len() as u64);
                let is_chosen = Vec::from_iter((0..states).map(|state| state / 100 % 2 == 0 && random.u8(..8) > 0));
                let (mut others, mut batch) = (Worklist::of(&is_chosen, |&it| it, sweep), Vec::new());
                list.take_all(&mut others);
                list.rewind();
                let mut left = Vec::from_iter((0..states as u32).map(LocalId));
                left.retain(|state| members.contains(state) || is_chosen[state.index()]);
                (sweep == Sweep::Descending).then(|| left.reverse());
                for expected in left.chunks(random.usize(1..200)) {
                    list.pop_some(expected.len(), &mut batch);
                    assert_eq!(batch, expected);
                }
                assert!(list.is_empty() && others.is_empty());
            }
        }
    }
}
