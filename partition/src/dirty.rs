//! The states that have to be signed again.
//!
//! Heavy blocks wait until the others are stable. A state with an edge to each state of a long chain would otherwise
//! be signed, at the cost of all its edges, in every round.

use fixedbitset::FixedBitSet;
use statemill_cluster::Worker;
use statemill_graph::{LocalId, Lts, Near, Steps, Sweep, Worklist};

use crate::partition::Partition;

/// Listing every state's predecessors costs about as much as this many scans of the edges, and as much memory as those.
const SCANS: u32 = 8;

/// Where one state in so many is dirty, most of the others inertly reach one.
const MANY_SHARE: u64 = 4;

/// Whether so many states move that most are likely to be among their predecessors.
pub(crate) fn is_broad(lts: &Lts, moving: u64) -> bool {
    let degree = lts.total_edges.div_ceil(lts.total_states.max(1));
    2 * moving.saturating_mul(degree) > lts.total_states && 32 * moving > lts.total_states
}

/// The states that a round signs.
#[derive(Default)]
pub(crate) struct Due {
    pub states: Vec<LocalId>,
    /// Whether each block has all its states here or none. It is the same on all workers.
    pub has_whole_blocks: bool,
}

pub(crate) struct Dirty {
    states: Worklist,
    postponed: Worklist,
    takes_postponed: bool,
    is_everything: bool,
    scans: u32,
}

impl Dirty {
    pub fn everything(lts: &Lts) -> Self {
        let [states, postponed] = [(); 2].map(|()| Worklist::new(lts.len(), Sweep::Ascending));
        Self { states, postponed, takes_postponed: false, is_everything: true, scans: 0 }
    }

    #[inline]
    pub fn add(&mut self, state: LocalId) {
        self.states.insert(state);
    }

    /// All workers must decide alike, as the dirty states of a block must differ from the clean ones.
    pub fn add_everything(&mut self) {
        self.is_everything = true;
    }

    /// Adds everything if so many states are dirty that leaving out the others saves nothing, and says so. Collective.
    pub fn add_everything_if_many(&mut self, worker: &mut Worker, lts: &Lts) -> bool {
        self.is_everything = worker.sum([self.states.count()])[0] > lts.total_states / MANY_SHARE;
        self.is_everything
    }

    /// Adds the states that have such a step to one that is moving, if it `counts` by its source and target. Among
    /// internal steps, a self-loop must not.
    #[inline]
    pub fn add_sources(
        &mut self,
        lts: &Lts,
        steps: Steps,
        partition: &Partition,
        counts: impl Fn(LocalId, Near) -> bool,
    ) {
        if partition.moving().is_empty() {
            return;
        }
        if self.scans == SCANS || lts.knows_sources(steps) {
            let prefetch = |source| partition.blocks().prefetch(source as usize);
            return lts.sources_with_loops(steps).visit(partition.moving(), prefetch, |target, source| {
                if counts(LocalId(source), target) {
                    self.states.insert(LocalId(source));
                }
            });
        }
        self.scans += 1;
        let mut is_moving = FixedBitSet::with_capacity(lts.near_len());
        is_moving.extend(partition.moving().iter().map(|target| target.index()));
        let (rows, words) = (lts.rows(), is_moving.as_slice());
        let is_moving = |to: Near| words[to.index() / usize::BITS as usize] >> (to.0 % usize::BITS) & 1 == 1;
        for state in partition.unsettled() {
            let mut has_reason = false;
            rows.steps_in_fours(
                state,
                #[inline(always)]
                |four| {
                    if four.iter().fold(false, |any, &(_, to)| any | is_moving(to)) {
                        for (action, to) in four {
                            has_reason |= is_moving(to) && steps.include(state, action, to) && counts(state, to);
                        }
                    }
                },
            );
            if has_reason {
                self.states.insert(state);
            }
        }
    }

    /// Takes those that are due, less those that are alone in their block.
    #[inline]
    pub fn take(&mut self, partition: &Partition, Due { states, has_whole_blocks }: &mut Due) {
        *has_whole_blocks = self.is_everything;
        states.clear();
        while let Some(state) = self.states.pop() {
            if !self.is_everything && !partition.is_settled(state) {
                states.push(state);
            }
        }
        if std::mem::take(&mut self.is_everything) {
            partition.add_unsettled(states);
        }
        if partition.has_heavy {
            states.extract_if(.., |state| partition.is_heavy(*state)).for_each(|state| self.postponed.insert(state));
        }
        if std::mem::take(&mut self.takes_postponed) {
            states.extend(std::iter::from_fn(|| self.postponed.pop()));
        }
    }

    /// Makes the states of heavy blocks due, and says whether any worker has one. Collective.
    pub fn resume_postponed(&mut self, worker: &mut Worker) -> bool {
        self.takes_postponed = worker.any(!self.postponed.is_empty());
        self.takes_postponed
    }
}
