//! Sorts very many records by their receivers, with no branch on those.
//!
//! Records gather in a small tray for each worker, this one included, which stays in the core's cache. A full tray is
//! handed over whole.

use std::hint::select_unpredictable;

use crate::WorkerId;

/// The default ones can hold nothing.
#[derive(Default)]
pub struct Trays {
    words: Vec<u64>,
    /// A power of two.
    tray_words: usize,
    /// For each worker, where in `words` its next record goes.
    ends: Vec<usize>,
}

impl Trays {
    /// Each has at least `tray_words`, and holds a record of `record_words`.
    #[cold]
    pub fn new(workers: usize, tray_words: usize, record_words: usize) -> Self {
        let tray_words = tray_words.max(record_words + 1).next_power_of_two();
        let words = statemill_storage::memory::pinned(|| vec![0; workers * tray_words]);
        Self { words, tray_words, ends: (0..workers).map(|to| to * tray_words).collect() }
    }

    #[inline]
    pub fn can_hold(&self, record_words: usize) -> bool {
        record_words < self.tray_words
    }

    /// `address` is given an item and the number of workers, and makes its receiver and its record. The trays must
    /// [be able to hold](Self::can_hold) that, and records may get longer only after [`empty`](Self::empty).
    #[inline(always)]
    pub fn deal<Item, Record: AsRef<[u64]>>(
        &mut self,
        items: impl Iterator<Item = Item>,
        address: impl Fn(Item, usize) -> (WorkerId, Record),
        mut hand_over: impl FnMut(WorkerId, &[u64]),
    ) {
        let (words, last_word) = (&mut self.words[..], self.tray_words - 1);
        // Among two, every other record would wait for the store of the one before. So their ends stay in registers.
        if let [first, second] = &mut self.ends[..] {
            let (mut low, mut high) = (*first, *second);
            for item in items {
                let (to, record) = address(item, 2);
                let start = select_unpredictable(to.0 == 0, low, high);
                let end = put(words, last_word, start, record.as_ref(), |records| hand_over(to, records));
                (low, high) = (select_unpredictable(to.0 == 0, end, low), select_unpredictable(to.0 == 0, high, end));
            }
            (*first, *second) = (low, high);
            return;
        }
        let ends = &mut self.ends[..];
        for item in items {
            let (to, record) = address(item, ends.len());
            let end = &mut ends[to.index()];
            *end = put(words, last_word, *end, record.as_ref(), |records| hand_over(to, records));
        }
    }

    /// Hands over what the trays hold.
    pub fn empty(&mut self, mut hand_over: impl FnMut(WorkerId, &[u64])) {
        for (to, end) in (0..).map(WorkerId).zip(&mut self.ends) {
            let start = to.index() * self.tray_words;
            if *end > start {
                hand_over(to, &self.words[start..std::mem::replace(end, start)]);
            }
        }
    }
}

/// Gives the place for the tray's next record. A tray is never filled to its last word, so a place tells its tray.
#[inline(always)]
fn put(words: &mut [u64], last_word: usize, start: usize, record: &[u64], hand_over: impl FnOnce(&[u64])) -> usize {
    debug_assert!(record.len() <= last_word, "a tray can hold the record");
    let end = start + record.len();
    words[start..end].copy_from_slice(record);
    if end & last_word <= last_word - record.len() {
        return end;
    }
    hand_over(&words[end & !last_word..end]);
    end & !last_word
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_worker_gets_its_records_whole_and_in_order() {
        for seed in 0..300 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (workers, words) = (random.usize(1..5), random.usize(1..10));
            let mut trays = Trays::new(workers, random.usize(..40), words);
            assert!(trays.can_hold(words));
            let receiver = |record: &[u64], workers: usize| WorkerId((record[0] % workers as u64) as u32);
            let (mut got, mut expected) = (vec![Vec::new(); workers], vec![Vec::<u64>::new(); workers]);
            for _ in 0..6 {
                let mut hand_over = |to: WorkerId, records: &[u64]| {
                    assert!(!records.is_empty() && records.len().is_multiple_of(words), "seed {seed}");
                    got[to.index()].extend_from_slice(records);
                };
                let records = Vec::from_iter((0..words * random.usize(..50)).map(|_| random.u64(..)));
                trays.deal(records.chunks(words), |record, count| (receiver(record, count), record), &mut hand_over);
                if random.bool() {
                    trays.empty(hand_over);
                }
                records.chunks(words).for_each(|record| expected[receiver(record, workers).index()].extend(record));
            }
            trays.empty(|to, records| got[to.index()].extend_from_slice(records));
            assert_eq!(got, expected, "seed {seed}");
        }
    }
}
