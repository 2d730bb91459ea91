//! A level as the workers that found its states hold it, in the order they found them.
//!
//! Owners hold a level scattered by hash. One worker's finds are like a stretch of a sequential search, in which
//! neighbours are similar and share successors. Native code then mispredicts less, the sieve catches far
//! more, and so more of the work is of the kind that can be lent.
//!
//! A frontier is only a copy. No checkpoint holds it, and owners can always take a level over from its start.

use std::ops::Range;
use std::time::Duration;

use statemill_cluster::Worker;

use super::Search;
use super::allowance::BATCH_WORDS;
use crate::dispatch::{Finds, are_bundles_fit};

/// A checkpoint loses what has been done of a frontier, so one may not take longer than this.
const MOST_TIME: Duration = Duration::from_secs(60);
/// So many levels have finders however thin they are, as all wide ones inherit their order. Tests take fewer.
const EARLY_LEVELS: usize = if cfg!(debug_assertions) { 4 } else { 128 };

pub(super) struct Frontier {
    states: Finds,
    words: usize,
    unexpanded: Range<usize>,
    /// That of its slices so far.
    pub time: Duration,
    /// The worker's count before this level.
    pub earlier_transitions: u64,
}

impl Frontier {
    pub fn len(&self) -> usize {
        self.unexpanded.len()
    }

    pub fn unexpanded(&self) -> &[u64] {
        &self.states[self.unexpanded.start * self.words..self.unexpanded.end * self.words]
    }

    /// A number of the next states and their successors, if those have been made already.
    pub fn take_head_start(&mut self) -> Option<(usize, &[u64])> {
        self.states.head_start.take(&self.unexpanded)
    }

    pub fn advance(&mut self, count: usize) {
        self.unexpanded.start += count;
    }

    /// Parts with the last states, which leaves the others in one stretch.
    pub fn split_off(&mut self, count: usize) -> &[u64] {
        self.unexpanded.end -= count;
        &self.states[self.unexpanded.end * self.words..][..count * self.words]
    }

    /// Collective. Those with more than an even share fill up those with less, both in the order of the workers.
    fn even_out(&mut self, worker: &mut Worker) {
        let counts = Vec::from_iter(worker.all_gather(&[self.len() as u64]).iter().map(|count| count[0] as usize));
        let share = counts.iter().sum::<usize>().div_ceil(counts.len());
        let mut from_others: usize =
            counts[..worker.id().index()].iter().map(|count| count.saturating_sub(share)).sum();
        let part_words = BATCH_WORDS.next_multiple_of(self.words);
        for (to, count) in worker.all().zip(counts) {
            let lack = share.saturating_sub(count);
            let given = lack.saturating_sub(from_others).min(self.len().saturating_sub(share));
            from_others = from_others.saturating_sub(lack);
            for part in self.split_off(given).chunks(part_words) {
                worker.send(to, part);
                worker.poll(|_| unreachable!("a worker that gives gets nothing"));
            }
        }
        worker.finish([], |states| {
            self.states.grow(states.len()).copy_from_slice(states);
            self.unexpanded.end += states.len() / self.words;
        });
    }
}

impl Search<'_, '_, '_> {
    /// Collective. Makes the finds the frontier of a level of which this worker owns `owned` states.
    pub(super) fn advance_frontier(&mut self, worker: &mut Worker, owned: usize) {
        let (spent, words) = (self.frontier.take(), self.shard.states.words());
        if let Some(states) = self.conclude_finds(worker) {
            let found = states.len() / words;
            // Evening out costs a word from every worker. Among many, chance alone would call for it in each thin level.
            let is_overloaded = found > owned + owned / 2 + worker.count();
            let tally = [found, owned, usize::from(is_overloaded), usize::from(self.shard.is_spilled())];
            let [all_found, all_owned, uneven, spilled] = worker.sum(tally.map(|count| count as u64));
            if spilled > 0 {
                self.may_keep_finds = false;
                return self.drop_frontiers();
            }
            assert_eq!(all_found, all_owned, "each new state has one finder");
            self.sharing.found_levels += u64::from(worker.is_leader());
            let (time, earlier_transitions) = (Duration::ZERO, self.transitions);
            let frontier =
                self.frontier.insert(Frontier { states, words, unexpanded: 0..found, time, earlier_transitions });
            if uneven > 0 {
                frontier.even_out(worker);
            }
        }
        let is_worthwhile = self.level_ends.len() <= EARLY_LEVELS || self.is_level_wide(worker);
        if self.may_keep_finds && is_worthwhile && are_bundles_fit(worker.count(), words) {
            let finds = spent.map_or_else(Finds::default, |frontier| frontier.states.emptied());
            self.dispatcher.keep_finds(worker, words, finds);
        } else {
            self.dispatcher.forget_finds();
        }
    }

    /// Collective. If finds are kept, one more superstep carries the last answers.
    fn conclude_finds(&mut self, worker: &mut Worker) -> Option<Finds> {
        self.dispatcher.finds()?;
        self.dispatcher.send_answers(worker);
        worker.finish_with([], self);
        self.feign_lull();
        self.dispatcher.take_finds()
    }

    /// The memory that this level's frontier and the next one's take.
    pub(super) fn frontier_bytes(&self) -> usize {
        let put_off = self.put_off_states.capacity() * size_of::<u64>();
        put_off + self.dispatcher.bytes() + self.frontier.as_ref().map_or(0, |frontier| frontier.states.bytes())
    }

    /// Whether frontiers cost too much memory, or would cost a checkpoint too much work.
    pub(super) fn is_frontier_a_burden(&self) -> bool {
        let is_slow = |frontier: &Frontier| frontier.time > MOST_TIME;
        self.may_keep_finds
            && (self.shard.is_tight_beside(self.frontier_bytes()) || self.frontier.as_ref().is_some_and(is_slow))
    }

    /// Owners begin this level again, if it has a frontier.
    pub(super) fn restart_level(&mut self, worker: &Worker) {
        if let Some(frontier) = self.frontier.take() {
            (self.transitions, self.put_off_states) = (frontier.earlier_transitions, Vec::new());
            self.sharing.restarted_levels += u64::from(worker.is_leader());
        }
    }

    /// Owners expand the next level. This one must be done, or have been restarted.
    pub(super) fn drop_frontiers(&mut self) {
        self.frontier = None;
        self.dispatcher.forget_finds();
    }
}
