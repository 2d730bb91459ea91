//! A worker's ghosts, and the ghosts that others have of its states. Those of one owner lie together, in its order.
//!
//! Where most states would have a ghost everywhere, all have one. Such a *full* halo needs no lists, as its ghosts are found
//! by arithmetic.

use fixedbitset::FixedBitSet;
use statemill_cluster::{Worker, WorkerId};

use super::{Directory, Near};
use crate::{Adjacency, Courier, LocalId, NarrowVec, Numbering, Shares, StateId};

/// A halo is full if at least so many of its ghosts in a hundred are needed.
const NEEDED_PERCENT: u64 = 60;

#[derive(Debug)]
pub(super) struct Halo {
    pub directory: Directory,
    /// Where each state's watchers start. If it is empty, all states have the same.
    starts: NarrowVec,
    /// Ghosts of this worker's states, each named like a state of the worker that has it. Without `starts` they are
    /// those of the first state.
    watchers: NarrowVec,
}

impl Halo {
    /// For a worker that is alone with so many states.
    pub fn none(worker: &Worker, states: usize) -> Self {
        let (starts, watchers, ghosts) = Default::default();
        Self { directory: Directory::of_ghosts(Numbering::new(worker), states, &ghosts), starts, watchers }
    }

    /// That of a full halo, if most of its ghosts are targets of edges. Collective.
    pub fn ring_for(worker: &mut Worker, edges: &Adjacency) -> Option<Shares> {
        let [states, all_edges] = worker.sum([edges.rows.rows() as u64, edges.edge_count() as u64]);
        let enough = states.saturating_mul((worker.count() as u64 - 1) * NEEDED_PERCENT) / 100;
        if states >= 1 << 32 || all_edges < enough {
            return None;
        }
        let (ring, me) = (Shares::new(worker, edges.rows.rows()), worker.id());
        let mut is_target = FixedBitSet::with_capacity(ring.total());
        (0..edges.edge_count())
            .for_each(|edge| is_target.insert(ring.position_from(me, edges.neighbour(edge)) as usize));
        (worker.sum([is_target.count_ones(ring.length(me)..) as u64])[0] >= enough).then_some(ring)
    }

    pub fn full(worker: &Worker, ring: Shares) -> Self {
        let (numbering, me) = (Numbering::new(worker), worker.id());
        let ghost_at = |watcher| LocalId(ring.position_from(watcher, numbering.global(LocalId(0))));
        let others = worker.all().filter(|&watcher| watcher != me);
        let watchers = others.map(|watcher| numbering.global_at(watcher, ghost_at(watcher)).0).collect();
        Self { directory: Directory::of_ring(numbering, ring), starts: NarrowVec::default(), watchers }
    }

    /// Tells the owners of the ghosts who watches them. Collective.
    pub fn of_ghosts(worker: &mut Worker, states: usize, ghosts: NarrowVec) -> Self {
        let numbering = Numbering::new(worker);
        let mut announce = |arrive: &mut dyn FnMut([u64; 2])| {
            let mut courier = Courier::new(worker);
            for (ghost, original) in (states as u32..).map(LocalId).zip(ghosts.iter().map(StateId)) {
                let record = [numbering.local(original).0.into(), numbering.global(ghost).0];
                courier.post(numbering.owner(original), record, &mut *arrive);
            }
            courier.finish([], arrive);
        };
        let mut starts = NarrowVec::zeros(states + 1);
        announce(&mut |[state, _]| _ = starts.increment(state as usize));
        let mut watchers = NarrowVec::zeros(starts.accumulate() as usize);
        announce(&mut |[state, ghost]| watchers.set(starts.decrement(state as usize) as usize, ghost));
        Self { directory: Directory::of_ghosts(numbering, states, &ghosts), starts, watchers }
    }

    #[inline(always)]
    pub fn prefetch(&self, states: impl Iterator<Item = usize> + Clone) {
        if !self.starts.is_empty() {
            states.clone().for_each(|state| self.starts.prefetch(state));
            states.for_each(|state| self.watchers.prefetch(self.starts.get(state) as usize));
        }
    }

    /// The workers that have a ghost of the state, each with its number there.
    #[inline(always)]
    pub fn watchers(&self, numbering: Numbering, state: LocalId) -> impl Iterator<Item = (WorkerId, Near)> {
        let (positions, offset) = match self.starts.is_empty() {
            true => (0..self.watchers.len(), state.0),
            false => (self.starts.get(state.index()) as usize..self.starts.get(state.index() + 1) as usize, 0),
        };
        let ghosts = positions.map(|position| StateId(self.watchers.get(position)));
        ghosts.map(move |ghost| (numbering.owner(ghost), Near(numbering.local(ghost).0 + offset)))
    }
}
