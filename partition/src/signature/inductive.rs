//! Branching bisimulation, by inductive signatures: an inert step counts as a step to its target's group of this round,
//! so no signature is longer than its state's row. The only cycles of inert steps must be self-loops.
//!
//! A state is dirty when a step of it that was not inert leads to a state that has moved, or when it inertly reaches
//! such a state. It then reaches a block so new that the clean states cannot.

use statemill_cluster::Worker;
use statemill_graph::{Action, LocalId, Lts, NarrowVec, Near, STEP_STATES, Steps};

use super::wave::Wave;
use super::{DIVERGES, INERT, Signer, Words, is_upheaval};
use crate::grouping::Grouping;
use crate::partition::Partition;

pub(crate) struct Inductive {
    words: Words,
    divergence: bool,
    wave: Wave,
    /// For each state and ghost that has been signed in this round.
    groups: NarrowVec,
    all_are_dirty: bool,
}

impl Inductive {
    pub fn new(worker: &Worker, lts: &Lts, divergence: bool) -> Self {
        let (words, groups) = (Words::new(worker, lts), NarrowVec::zeros(lts.near_len()));
        Self { words, divergence, wave: Wave::new(lts), groups, all_are_dirty: true }
    }

    #[inline(always)]
    fn write_signature(&self, lts: &Lts, blocks: &NarrowVec, state: LocalId, signature: &mut Vec<u64>) {
        let own = blocks.get(state.index());
        signature.push(own);
        let mut previous = u64::MAX;
        for (action, target) in lts.steps(state) {
            let block = blocks.get(target.index());
            let word = match action == Action::INTERNAL && block == own {
                true if target == state.into() && self.divergence => DIVERGES,
                true if target == state.into() => continue,
                true if self.wave.contains(target) => INERT | self.groups.get(target.index()),
                _ => self.words.step(action, block),
            };
            if std::mem::replace(&mut previous, word) != word {
                signature.push(word);
            }
        }
    }

    #[inline(always)]
    fn learn_group(&mut self, lts: &Lts, blocks: &NarrowVec, near: Near, group: u64) {
        self.groups.set(near.index(), group);
        let block = blocks.get(near.index());
        self.wave.release(lts, near, |source, _| blocks.get(source.index()) == block);
    }
}

impl Signer for Inductive {
    fn sign(&mut self, worker: &mut Worker, lts: &Lts, partition: &Partition, grouping: &mut Grouping) {
        let blocks = partition.blocks();
        if self.all_are_dirty {
            partition.unsettled().for_each(|state| self.wave.ready.insert(state));
        }
        self.wave.spread(worker, lts, |source, target| blocks.get(source.index()) == blocks.get(target.index()));
        grouping.report_groups();
        loop {
            let (mut has_sent, mut signed) = (false, 0);
            grouping.answer_questions(worker);
            loop {
                while let Some((state, group)) = grouping.next_grouped() {
                    self.learn_group(lts, blocks, state.into(), group.0);
                    for (watcher, ghost) in lts.watchers(state) {
                        worker.send(watcher, &[ghost.0.into(), group.0]);
                        has_sent = true;
                    }
                }
                if signed >= STEP_STATES || self.wave.ready.is_empty() {
                    break;
                }
                while !grouping.is_batch_full()
                    && let Some(state) = self.wave.ready.pop()
                {
                    grouping.stage(state, |signature| self.write_signature(lts, blocks, state, signature));
                    signed += 1;
                }
                grouping.submit(worker);
            }
            let busy = has_sent || !self.wave.ready.is_empty();
            if !grouping
                .finish_step(worker, busy, |[ghost, group]| self.learn_group(lts, blocks, Near(ghost as u32), group))
            {
                return self.wave.clear();
            }
        }
    }

    fn note_moves(&mut self, lts: &Lts, partition: &Partition, moving: &[Near], total: u64) {
        self.all_are_dirty = is_upheaval(lts, total);
        if self.all_are_dirty {
            return;
        }
        let (blocks, visible, internal) =
            (partition.blocks(), lts.sources(Steps::Visible), lts.sources(Steps::Internal));
        for target in moving.iter().map(|target| target.index()) {
            // The signature of the source of an inert step has told the parts of its own block apart already.
            let was_not_inert = |&&source: &&u32| blocks.get(source as usize) != blocks.get(target);
            visible.row(target).iter().chain(internal.row(target).iter().filter(was_not_inert)).for_each(|&source| {
                if !partition.is_settled(LocalId(source)) {
                    self.wave.ready.insert(LocalId(source));
                }
            });
        }
    }
}
