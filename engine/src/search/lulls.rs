//! What a worker does while it waits for the others: work that it would have to do soon, and that changes no result.

use std::time::Duration;

use statemill_cluster::Recipient;
use statemill_storage::memory::HUGE_PAGE;
use statemill_storage::{Width, with_width};

use super::Search;
use super::allowance::BATCH_WORDS;

/// Tests take fewer, to have several batches of few states.
const EARLY_BATCH_WORDS: usize = if cfg!(debug_assertions) { 24 } else { BATCH_WORDS };
/// The worker looks for batches after so many states, or successors of this share of a batch.
const STINT_STATES: usize = 256;
const STINTS_A_BATCH: usize = 4;
/// After so long, another worker has probably stalled on a new page.
const STALL: Duration = Duration::from_micros(100);

impl Recipient for Search<'_, '_, '_> {
    fn receive(&mut self, words: &[u64]) {
        self.dispatcher.receive(&mut self.shard, words);
    }

    fn work_ahead(&mut self, idle: Duration) -> bool {
        if with_width!(self.shard.states.words(), |width| self.expand_finds(width)) {
            return true;
        }
        let has_room = !self.shard.is_tight_beside(self.frontier_bytes() + HUGE_PAGE);
        let table = self.shard.table().filter(|_| has_room);
        table.is_some_and(|table| table.collapse_ahead() || idle > STALL && table.touch_ahead())
    }
}

impl Search<'_, '_, '_> {
    /// In three levels of four, tests work ahead whatever the timing.
    pub(super) fn feign_lull(&mut self) {
        while cfg!(debug_assertions) && !self.level_ends.len().is_multiple_of(4) && self.work_ahead(Duration::ZERO) {}
    }

    /// Gives the next level a head start. That ends at the first state that needs the interpreter or that the watch
    /// would note, as what comes of those belongs to their own level.
    #[inline(never)]
    fn expand_finds(&mut self, width: impl Width) -> bool {
        let slice_words = self.slice_words();
        let Some(finds) = self.dispatcher.finds() else { return false };
        let Some(first) = finds.head_start.next_state(slice_words) else { return false };
        assert_eq!(self.stepper.held_words(), 0, "a worker waits between batches");
        let batch_words = slice_words.min(EARLY_BATCH_WORDS);
        let (mut count, mut held, mut is_stuck) = (0, 0, false);
        for state in finds[first * width.words()..].chunks_exact(width.words()).take(STINT_STATES) {
            self.stepper.load_words(width, state, (first + count) as u64);
            is_stuck = !self.watch.expand_unremarkable(&mut self.stepper);
            if is_stuck {
                break;
            }
            (count, held) = (count + 1, self.stepper.held_words());
            if held * STINTS_A_BATCH >= batch_words {
                break;
            }
        }
        self.stepper.drain(|records| {
            if count > 0 {
                finds.head_start.add(count, &records[..held], batch_words);
            }
        });
        if is_stuck {
            finds.head_start.close();
        }
        count > 0
    }
}
