//! What the workers tell each other at the end of a slice.

use statemill_cluster::{Recipient, Worker};

/// The bits that count the workers where a flag is set. A word of the tally has three such counts.
const COUNT_BITS: usize = 21;

/// A flag is set if it is at any worker.
pub(super) struct News {
    /// The states of the level that is being expanded, summed.
    pub level_states: u64,
    pub has_unexpanded: bool,
    /// It is set whenever a state has been put off.
    pub wants_room: bool,
    pub has_demands: bool,
    pub has_candidates: bool,
    pub is_tight: bool,
    pub is_index_tight: bool,
    pub is_frontier_a_burden: bool,
    pub is_checkpoint_due: bool,
    pub is_compiling_due: bool,
}

impl News {
    fn flags(&mut self) -> [&mut bool; 9] {
        [
            &mut self.has_unexpanded,
            &mut self.wants_room,
            &mut self.has_demands,
            &mut self.has_candidates,
            &mut self.is_tight,
            &mut self.is_index_tight,
            &mut self.is_frontier_a_burden,
            &mut self.is_checkpoint_due,
            &mut self.is_compiling_due,
        ]
    }

    /// Ends the superstep, and makes this worker's news that of all.
    pub fn share(mut self, worker: &mut Worker, recipient: &mut impl Recipient) -> Self {
        assert!(worker.count() < 1 << COUNT_BITS, "a job has fewer than 2^{COUNT_BITS} workers");
        let place = |flag: usize| (1 + flag / 3, flag % 3 * COUNT_BITS);
        let mut tally = [self.level_states, 0, 0, 0];
        for (is_set, (word, shift)) in self.flags().into_iter().zip((0..).map(place)) {
            tally[word] |= u64::from(*is_set) << shift;
        }
        let sums = worker.finish_with(tally, recipient);
        for (is_set, (word, shift)) in self.flags().into_iter().zip((0..).map(place)) {
            *is_set = sums[word] >> shift & ((1 << COUNT_BITS) - 1) != 0;
        }
        Self { level_states: sums[0], ..self }
    }
}
