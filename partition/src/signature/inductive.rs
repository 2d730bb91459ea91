//! Branching bisimulation, by inductive signatures: an inert step counts as a step to its target's group of this round,
//! so no signature is longer than its state's row. The only cycles of inert steps must be self-loops.
//!
//! A state is dirty when a step of it that was not inert leads to a state that has moved, or when it inertly reaches
//! such a state. It then reaches a block so new that the clean states cannot.
//!
//! A round of whole blocks may *span regions*: a step to another block of the same [region](Order::regions) then also
//! counts as one to its target's group. A split thus travels through a whole region in one round, and only steps between
//! regions make states dirty. That misses none, as a block that such a round leaves out is settled or stays wholly dirty.
//!
//! In an interactive Markov chain only states without internal steps have rates. Their sums count as visible steps.

use std::hint::select_unpredictable;
use std::ops::Range;

use statemill_cluster::Worker;
use statemill_graph::{Action, LocalId, Lts, NarrowSlice, NarrowVec, Near, Rows, STEP_STATES, Steps};
use statemill_storage::{hash_state, prefetch};

use super::agenda::{Agenda, Mark};
use super::{ACROSS, DIVERGES, INERT, Signer, Summed, Words};
use crate::dirty::{Dirty, Due, is_broad};
use crate::grouping::Grouping;
use crate::order::Order;
use crate::partition::Partition;
use crate::table::GroupId;
use crate::window::Slice;

/// States are tried this many at a time, so that their cache misses overlap.
const BATCH: usize = 64;
/// A state with more steps picks at random which to wait for, and so is tried a logarithmic number of times.
const SHORT_ROW: usize = 8;
/// In place of a word: a step to the group of a state that has none yet, as a self-loop is.
const UNSIGNED: u64 = u64::MAX;

/// A state of the batch, and where its words are among the rows.
struct Draft {
    state: LocalId,
    largest: u64,
    words: Range<usize>,
}

pub(crate) struct Inductive<'a> {
    words: Words,
    divergence: bool,
    agenda: Agenda<'a>,
    batch: Vec<LocalId>,
    drafts: Vec<Draft>,
    /// With repeats.
    rows: Vec<u64>,
    rates: Option<Summed>,
    /// Whether a broad move has made many states dirty. Where most steps are inert, none does.
    moves_reach_many: bool,
}

impl<'a> Inductive<'a> {
    /// Unless `order` is complete, it gets that of the first round to sign all states.
    pub fn new(
        worker: &Worker,
        lts: &Lts,
        divergence: bool,
        rates: Option<Summed>,
        order: &'a mut Option<Order>,
    ) -> Self {
        let (words, agenda, (batch, drafts, rows)) =
            (Words::new(worker, lts), Agenda::new(lts, order), Default::default());
        Self { words, divergence, agenda, batch, drafts, rows, rates, moves_reach_many: false }
    }

    /// Has the state of a draft wait, or else gives a draft of the words that it is to be signed by.
    #[inline(always)]
    fn revised(&mut self, lts: &Lts, blocks: &NarrowVec, slice: Slice, draft: &Draft) -> Option<Draft> {
        let Draft { state, largest, .. } = *draft;
        if largest == UNSIGNED
            && let Some(successor) = self.unsigned_successor(lts, blocks, state)
        {
            self.agenda.wait(state, successor);
            return None;
        }
        let start = self.rows.len();
        self.rows.extend_from_within(draft.words.clone());
        let largest = self.amend_row(lts, blocks, state, slice, start);
        Some(Draft { state, largest, words: start..self.rows.len() })
    }

    /// Of a short row the earliest, as states are mostly signed from the last to the first.
    #[inline]
    fn unsigned_successor(&self, lts: &Lts, blocks: &NarrowVec, state: LocalId) -> Option<Near> {
        let (own, steps) = (blocks.get(state.index()), lts.steps(state));
        let scrambler = if steps.len() > SHORT_ROW { 0x9e37_79b9 } else { 1 };
        let regions = self.agenda.regions();
        let rank = |(action, target): (Action, Near)| {
            let is_close = (blocks.get(target.index()) == own) | is_in_one_region(regions, state, target);
            let is_awaited = Steps::Internal.include(state, action, target) & is_close;
            let rank = u64::from(target.0.wrapping_mul(scrambler)) << 32 | u64::from(target.0);
            select_unpredictable(is_awaited & self.agenda.mark(target).is_unsigned(), rank, u64::MAX)
        };
        steps.map(rank).min().filter(|&rank| rank != u64::MAX).map(|rank| Near(rank as u32))
    }

    /// Puts divergence in the place of self-loops and sums in that of rates, and leaves out the steps outside the slice.
    /// Gives the largest word that is left.
    #[inline(never)]
    fn amend_row(&mut self, lts: &Lts, blocks: &NarrowVec, state: LocalId, slice: Slice, start: usize) -> u64 {
        let is_rate = |word| self.rates.as_ref().is_some_and(|rates| rates.is_rate(self.words.parts(word).0));
        let is_left_out =
            |word: &mut u64| if *word == UNSIGNED { !self.divergence } else { *word < INERT && is_rate(*word) };
        self.rows.extract_if(start.., is_left_out).for_each(drop);
        if let Some(rates) = &mut self.rates {
            self.rows.extend(rates.pieces(lts, blocks, state));
        }
        if !slice.is_whole() {
            self.rows.extract_if(start.., |word| *word < INERT && !slice.contains(hash_state(&[*word]))).for_each(drop);
        }
        self.rows[start..].iter_mut().filter(|word| **word == UNSIGNED).for_each(|word| *word = DIVERGES);
        self.rows[start..].iter().copied().fold(0, u64::max)
    }

    #[inline(never)]
    fn write_rows(&mut self, lts: &Lts, blocks: &NarrowVec, grouping: &Grouping) {
        let (steps, blocks, marks) = (lts.rows(), blocks.as_slice(), self.agenda.marks());
        let mut writer = Writer { words: self.words, rows: &mut self.rows, drafts: &mut self.drafts, grouping };
        let (batch, regions) = (&self.batch, self.agenda.regions());
        match (steps.plain(), blocks.narrow(), marks.narrow(), regions) {
            (Some(steps), Some(blocks), Some(marks), None) => writer.write(batch, steps, blocks, marks, None),
            (Some(steps), Some(blocks), Some(marks), Some(_)) => writer.write(batch, steps, blocks, marks, regions),
            _ => writer.write(batch, steps, blocks, marks, regions),
        }
    }

    /// Leaves only the drafts that can be signed.
    #[inline(never)]
    fn revise_rows(&mut self, lts: &Lts, blocks: &NarrowVec, slice: Slice) {
        let (mut drafts, is_plain) = (std::mem::take(&mut self.drafts), self.rates.is_none() && slice.is_whole());
        drafts.retain_mut(|draft| {
            is_plain && draft.largest != UNSIGNED
                || self.revised(lts, blocks, slice, draft).map(|it| *draft = it).is_some()
        });
        self.drafts = drafts;
    }

    /// Says whether other workers have been told of a group.
    #[inline(never)]
    fn stage_rows(&mut self, worker: &mut Worker, lts: &Lts, blocks: &NarrowVec, grouping: &mut Grouping) -> bool {
        let (rows, mut has_sent) = (&self.rows[..], false);
        for &Draft { state, largest, ref words } in &self.drafts {
            let block = || blocks.get(state.index());
            if let Some(group) = grouping.stage_inductive(state, block, &rows[words.clone()], largest) {
                has_sent |= announce(&mut self.agenda, worker, lts, state, group);
            }
        }
        has_sent
    }

    /// Signs the states of one superstep, and says whether it has sent their groups anywhere.
    fn step(&mut self, worker: &mut Worker, lts: &Lts, blocks: &NarrowVec, grouping: &mut Grouping) -> bool {
        let (mut has_sent, mut tried) = (false, 0);
        loop {
            while let Some((state, group)) = grouping.next_grouped() {
                has_sent |= announce(&mut self.agenda, worker, lts, state, group);
            }
            self.agenda.take(if tried < STEP_STATES { BATCH } else { 0 }, &mut self.batch);
            if self.batch.is_empty() {
                return has_sent;
            }
            tried += self.batch.len();
            lts.prefetch_watchers(&self.batch);
            self.write_rows(lts, blocks, grouping);
            self.revise_rows(lts, blocks, grouping.slice);
            has_sent |= self.stage_rows(worker, lts, blocks, grouping);
            grouping.submit(worker);
        }
    }
}

/// Never, without regions.
#[inline(always)]
fn is_in_one_region(regions: Option<&[u8]>, source: LocalId, target: Near) -> bool {
    regions.is_some_and(|regions| regions[source.index()] == regions[target.index()])
}

/// Says whether other workers have been told.
#[inline(always)]
fn announce(agenda: &mut Agenda, worker: &mut Worker, lts: &Lts, state: LocalId, group: GroupId) -> bool {
    agenda.learn_group(state.into(), group);
    let mut has_sent = false;
    for (watcher, ghost) in lts.watchers(state) {
        worker.send(watcher, &[ghost.0.into(), group.0]);
        has_sent = true;
    }
    has_sent
}

struct Writer<'a> {
    words: Words,
    rows: &'a mut Vec<u64>,
    drafts: &'a mut Vec<Draft>,
    grouping: &'a Grouping,
}

impl Writer<'_> {
    /// Makes a draft for each state, with a word for each of its steps.
    #[inline(always)]
    fn write(
        &mut self,
        batch: &[LocalId],
        steps: Rows,
        blocks: NarrowSlice,
        marks: NarrowSlice,
        regions: Option<&[u8]>,
    ) {
        let (words, mut rows, mut drafts) = (self.words, std::mem::take(self.rows), std::mem::take(self.drafts));
        rows.clear();
        drafts.clear();
        let load = |near: Near| {
            blocks.prefetch(near.index());
            marks.prefetch(near.index());
            regions.inspect(|regions| prefetch(regions.as_ptr().wrapping_add(near.index())));
        };
        steps.visit(
            batch,
            load,
            #[inline(always)]
            |state| {
                let (start, own, mut largest) = (rows.len(), blocks.get(state.index()), 0);
                steps.steps_in_fours(
                    state,
                    #[inline(always)]
                    |steps| {
                        let mut four = [0; 4];
                        for (word, (action, target)) in four.iter_mut().zip(steps) {
                            let (block, mark) = (blocks.get(target.index()), Mark(marks.get(target.index())));
                            let is_inert = (action == Action::INTERNAL) & (block == own);
                            let is_to_group =
                                (is_inert | is_in_one_region(regions, state, target)) & (mark != Mark::CLEAN);
                            let kind = select_unpredictable(is_inert | regions.is_none(), INERT, ACROSS);
                            let to_group = select_unpredictable(mark.is_unsigned(), UNSIGNED, kind | mark.group().0);
                            *word = select_unpredictable(is_to_group, to_group, words.step(action, block));
                            largest = select_unpredictable(*word > largest, *word, largest);
                        }
                        rows.extend_from_slice(&four);
                    },
                );
                self.grouping.prefetch_inductive(largest);
                drafts.push(Draft { state, largest, words: start..rows.len() });
            },
        );
        (*self.rows, *self.drafts) = (rows, drafts);
    }
}

impl Signer for Inductive<'_> {
    const IS_INDEPENDENT: bool = false;

    fn sign(&mut self, worker: &mut Worker, lts: &Lts, partition: &Partition, due: &Due, grouping: &mut Grouping) {
        let blocks = partition.blocks();
        self.agenda.begin(worker, lts, blocks, due);
        grouping.report_groups(lts.len());
        loop {
            grouping.answer_questions(worker);
            let busy = self.step(worker, lts, blocks, grouping) || self.agenda.has_more();
            if !grouping.finish_step(worker, busy, |records| self.agenda.learn_groups(records)) {
                break;
            }
        }
        if !grouping.is_short {
            self.agenda.end(worker, lts, grouping.signed.iter().map(|&(state, _)| state));
        }
    }

    fn make_moves(&mut self, worker: &mut Worker, lts: &Lts, partition: &mut Partition, total: u64, dirty: &mut Dirty) {
        let is_broad = is_broad(lts, total);
        if is_broad && (self.moves_reach_many || 2 * total > lts.total_states) {
            dirty.add_everything();
            return partition.make_moves();
        }
        if lts.has_visible_steps() {
            dirty.add_sources(lts, Steps::Visible, partition, |_, _| true);
        }
        // The signature of the source of a step to a group has told the parts of the target's block apart already.
        let (block, regions) = (|near: Near| partition.blocks().get(near.index()), self.agenda.regions());
        let is_to_block = |source: LocalId, target| match regions {
            Some(_) => !is_in_one_region(regions, source, target),
            None => block(source.into()) != block(target),
        };
        dirty.add_sources(lts, Steps::Internal, partition, is_to_block);
        partition.make_moves();
        if is_broad {
            self.moves_reach_many = dirty.add_everything_if_many(worker, lts);
        }
    }
}
