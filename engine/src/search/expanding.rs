//! A worker's part of a slice: it expands its share of the level, then borrowed states, and sends the successors off in batches.

use statemill_checkpoint::Checkpoints;
use statemill_cluster::Worker;
use statemill_graph::LocalId;
use statemill_storage::Width;

use super::Search;
use super::allowance::Allowance;
use super::loans::{self, Loan, Loans};
use crate::merging::shorten;

/// A batch ends after so many states, or a run of them without successors would starve the others' sends.
const BATCH_STATES: usize = 4096;
/// A loan is at most this part of the states that are left, so that both workers end together.
const LOAN_SHARE: usize = 4;
/// Fewer states are not worth the messages, unless they fill a batch. Tests take any.
const LEAST_LOAN: usize = if cfg!(debug_assertions) { 1 } else { 32 };
/// The next states may be far costlier than those of the last batch, so a loan has a limit in words too.
const MOST_LOAN_WORDS: usize = 1 << 13;
/// A worker with fewer batches left is about to borrow.
const LAST_BATCHES: usize = 3;

impl Search<'_, '_, '_> {
    /// Goes on towards `end`, the end of the level. If any worker `lends`, all must.
    pub(super) fn expand_slice(
        &mut self,
        width: impl Width,
        worker: &mut Worker,
        checkpoints: &Checkpoints,
        end: u32,
        lends: bool,
    ) {
        let mut allowance = Allowance::new(self.slice_words());
        // In two levels of three, tests lend whatever the timing.
        let is_asked = cfg!(debug_assertions) && !self.level_ends.len().is_multiple_of(3);
        let (mut loans, mut batch_states) = (lends.then(|| Loans::open(is_asked)), LEAST_LOAN);
        let most_lent = MOST_LOAN_WORDS.div_ceil(width.words());
        while self.unexpanded(end) > 0 && !allowance.is_spent() {
            if let Some(loans) = &mut loans {
                let left = self.unexpanded(end);
                let spare = (left / LOAN_SHARE).min(batch_states * allowance.batches_to_lend());
                if loans.is_asked() && spare >= LEAST_LOAN.min(batch_states) {
                    self.lend(width, worker, loans, spare.min(most_lent));
                } else if left <= batch_states {
                    loans.ask(worker);
                }
            }
            batch_states = self.expand_next(width, end, allowance.batch_words);
            self.send_successors(width, worker);
            if lends && self.unexpanded(end) < LAST_BATCHES * batch_states {
                loans::hurry(worker);
            }
            if self.unexpanded(end) > 0 || lends {
                self.pause(worker, checkpoints, &mut allowance, loans.as_mut());
            }
        }
        if let Some(loans) = &mut loans {
            loans.close(worker, self.unexpanded(end) > 0);
            self.borrow(width, worker, checkpoints, &mut allowance, loans);
        }
        self.dispatcher.empty(worker, &mut self.shard, width);
    }

    pub(super) fn slice_words(&self) -> usize {
        self.shard.slice() * self.stepper.record_words()
    }

    /// Makes a batch of successors, and gives the number of states that it took.
    fn expand_next(&mut self, width: impl Width, end: u32, batch_words: usize) -> usize {
        let Some(mut frontier) = self.frontier.take() else {
            let count = self.expand_own(width, self.expanded..end, batch_words);
            self.expanded += count as u32;
            return count;
        };
        let count = if let Some((count, records)) = frontier.take_head_start() {
            self.stepper.hold(records);
            self.sharing.early_states += count as u64;
            count
        } else {
            self.expand_unnumbered(width, frontier.unexpanded(), batch_words)
        };
        frontier.advance(count);
        self.frontier = Some(frontier);
        count
    }

    /// An aside cuts it short, so that a worker that is behind can lend its states before it has caught up.
    pub(super) fn poll(&mut self, worker: &mut Worker) {
        worker.poll_until_aside(self);
        self.dispatcher.send_answers(worker);
    }

    /// Between two batches.
    fn pause(
        &mut self,
        worker: &mut Worker,
        checkpoints: &Checkpoints,
        allowance: &mut Allowance,
        loans: Option<&mut Loans>,
    ) {
        self.poll(worker);
        allowance.spend_batch();
        let has_lender_stopped = loans.is_some_and(|loans| {
            loans.listen(worker);
            loans.has_lender_stopped()
        });
        if has_lender_stopped || self.dispatcher.is_clogged() || checkpoints.is_due() || self.stepper.is_compiling_due()
        {
            allowance.end();
        }
    }

    /// Numbered states are inspected here, where their atoms are kept.
    fn lend(&mut self, width: impl Width, worker: &mut Worker, loans: &mut Loans, count: usize) {
        self.sharing.lent_states += count as u64;
        if let Some(frontier) = &mut self.frontier {
            return loans.lend(worker, 0, |states| states.extend_from_slice(frontier.split_off(count)));
        }
        let first = self.expanded;
        self.expanded += count as u32;
        loans.lend(worker, first, |states| {
            for number in first..self.expanded {
                self.stepper.load(width, &self.shard.states, number, 0);
                self.watch.inspect(&mut self.stepper, number);
                states.extend_from_slice(&self.stepper.state()[..width.words()]);
            }
        });
    }

    fn borrow(
        &mut self,
        width: impl Width,
        worker: &mut Worker,
        checkpoints: &Checkpoints,
        allowance: &mut Allowance,
        loans: &mut Loans,
    ) {
        let ask = |worker: &mut Worker, loans: &mut Loans, allowance: &Allowance| {
            if !allowance.is_spent() {
                loans.ask(worker);
            }
        };
        ask(worker, loans, allowance);
        loop {
            if loans.is_asking() {
                self.dispatcher.empty(worker, &mut self.shard, width);
                loans::hurry(worker);
            }
            let Some(loan) = loans.take(worker, self) else { return };
            // The next one travels while this one is worked off.
            ask(worker, loans, allowance);
            let mut done = 0;
            while done * width.words() < loan.states.len() {
                done += self.expand_borrowed(width, worker, &loan, done, allowance.batch_words);
                self.send_successors(width, worker);
                loans::hurry(worker);
                self.pause(worker, checkpoints, allowance, Some(loans));
            }
        }
    }

    #[inline(never)]
    pub(super) fn expand_own(
        &mut self,
        width: impl Width,
        numbers: impl Iterator<Item = u32>,
        batch_words: usize,
    ) -> usize {
        self.expand_batch(numbers, batch_words, |search, number| {
            search.stepper.load(width, &search.shard.states, number, search.numbering.global(LocalId(number)).0);
            search.watch.inspect(&mut search.stepper, number);
            if !search.expand_loaded() {
                search.put_off.push(number);
            }
        })
    }

    /// Such a search has no atoms or edges, so a tag only has to tell the states of a batch apart.
    #[inline(never)]
    pub(super) fn expand_unnumbered(&mut self, width: impl Width, states: &[u64], batch_words: usize) -> usize {
        self.expand_batch(states.chunks_exact(width.words()).zip(0..), batch_words, |search, (state, tag)| {
            search.stepper.load_words(width, state, tag);
            search.watch.inspect(&mut search.stepper, 0);
            if !search.expand_loaded() {
                search.put_off_states.extend_from_slice(state);
            }
        })
    }

    /// The states of a loan after the first `done`.
    #[inline(never)]
    fn expand_borrowed(&mut self, width: impl Width, worker: &Worker, loan: &Loan, done: usize, words: usize) -> usize {
        let (lender, states) = (loans::lender(worker), &loan.states[done * width.words()..]);
        if self.frontier.is_some() {
            return self.expand_unnumbered(width, states, words);
        }
        let numbered = states.chunks_exact(width.words()).zip(loan.first + done as u32..);
        self.expand_batch(numbered, words, |search, (state, number)| {
            search.stepper.load_words(width, state, search.numbering.global_at(lender, LocalId(number)).0);
            if !search.expand_loaded() {
                search.borrowed_put_off.push(number);
            }
        })
    }

    /// Expands states until their successors fill `batch_words`, and gives the number that it took.
    #[inline(always)]
    fn expand_batch<State>(
        &mut self,
        states: impl Iterator<Item = State>,
        batch_words: usize,
        mut expand: impl FnMut(&mut Self, State),
    ) -> usize {
        let mut count = 0;
        for state in states.take(BATCH_STATES) {
            expand(self, state);
            count += 1;
            if self.stepper.held_words() >= batch_words {
                break;
            }
        }
        count
    }

    /// Says whether the layout had room for the successors.
    #[inline(always)]
    fn expand_loaded(&mut self) -> bool {
        let expansion = self.stepper.expand();
        self.watch.judge(expansion, &mut self.stepper);
        !expansion.needs_room
    }

    pub(super) fn send_successors(&mut self, width: impl Width, worker: &mut Worker) {
        if self.merger.is_some() || self.labeller.is_some() {
            self.count_and_label(width);
            return self.dispatcher.send(worker, &mut self.shard, width, &self.labelled);
        }
        self.transitions += (self.stepper.held_words() / self.stepper.record_words()) as u64;
        self.stepper.drain(|records| self.dispatcher.send(worker, &mut self.shard, width, records));
    }

    /// Moves the successors to `labelled`, with the tags that the shard wants.
    fn count_and_label(&mut self, width: impl Width) {
        let (model, stride) = (self.stepper.layout.model(), self.stepper.record_words());
        self.labelled.clear();
        self.stepper.drain(|records| self.labelled.extend_from_slice(records));
        self.transitions += match &mut self.merger {
            Some(merger) => merger.count(&self.labelled, width, stride, model, &self.stepper.announcements),
            None => (self.labelled.len() / stride) as u64,
        };
        shorten(&mut self.labelled, stride, width.words() + self.shard.tags as usize);
        if let Some(labeller) = &mut self.labeller {
            for word in self.labelled.iter_mut().skip(stride - 1).step_by(stride) {
                *word = labeller.action(model, &self.stepper.announcements, *word).0.into();
            }
        }
    }
}
