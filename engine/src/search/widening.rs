//! The end of a level in which some states were put off, because their successors did not fit the layout.

use statemill_cluster::Worker;
use statemill_storage::{AnyWidth, Width};

use super::Search;
use super::allowance::BATCH_WORDS;

impl Search<'_, '_, '_> {
    /// Collective. Makes room for all that the level needed, and expands the states that were put off. They were judged
    /// already.
    pub(super) fn widen(&mut self, worker: &mut Worker) {
        for needed in worker.all_gather(&self.stepper.needed.to_words()) {
            self.stepper.needed.include_words(&needed);
        }
        self.stepper.widen();
        let (earlier_words, words) = (self.shard.states.words(), self.stepper.layout.words());
        if words > earlier_words {
            self.drop_frontiers();
            self.shard.widen(words, self.frontier_bytes());
        }
        self.expand_put_off(worker, earlier_words);
    }

    /// Nothing here watches the memory that finds take, so they are given up unless one slice does for all.
    fn expand_put_off(&mut self, worker: &mut Worker, earlier_words: usize) {
        let (numbers, states) = (std::mem::take(&mut self.put_off), std::mem::take(&mut self.put_off_states));
        let (mut numbers, mut states) = (&numbers[..], states.chunks_exact(earlier_words));
        let width = AnyWidth(self.shard.states.words());
        let (mut padded, mut slice_end) = (vec![0; width.words()], self.transitions + self.shard.slice() as u64);
        loop {
            while self.transitions < slice_end && !self.dispatcher.is_clogged() {
                if !numbers.is_empty() {
                    numbers = &numbers[self.expand_own(width, numbers.iter().copied(), BATCH_WORDS)..];
                } else if let Some(state) = states.next() {
                    padded[..earlier_words].copy_from_slice(state);
                    self.expand_unnumbered(width, &padded, BATCH_WORDS);
                } else {
                    break;
                }
                self.send_successors(width, worker);
                self.poll(worker);
            }
            self.dispatcher.empty(worker, &mut self.shard, width);
            let left = (numbers.len() + states.len()) as u64;
            if worker.finish_with([left], self) == [0] {
                return;
            }
            self.drop_frontiers();
            slice_end = u64::MAX;
        }
    }
}
