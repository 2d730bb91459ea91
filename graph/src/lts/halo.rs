//! A worker's ghosts, and the ghosts that others have of its states. Those of one owner lie together, in its order.
//!
//! Where most states would have a ghost everywhere, all have one. Such a *full* halo needs no lists, as its ghosts are found
//! by arithmetic.

use fixedbitset::FixedBitSet;
use statemill_cluster::{Worker, WorkerId};

use super::Near;
use crate::{Adjacency, Courier, LocalId, NarrowVec, Numbering, Shares, StateId};

/// A halo is full if at least so many of its ghosts in a hundred are needed.
const NEEDED_PERCENT: u64 = 60;

#[derive(Debug, Default)]
pub(super) struct Halo {
    pub ghost_count: usize,
    /// If it is full: the states of all workers in a ring, which is numbered from this worker's first.
    pub ring: Option<Shares>,
    /// Otherwise, the [`StateId`] of each ghost.
    pub ghosts: NarrowVec,
    /// Where each state's watchers start. If it is empty, all states have the same.
    starts: NarrowVec,
    /// Ghosts of this worker's states, each named like a state of the worker that has it. Without `starts` they are
    /// those of the first state.
    watchers: NarrowVec,
}

impl Halo {
    /// That of a full halo, if most of its ghosts are targets of edges. Collective.
    pub fn ring_for_successors(worker: &mut Worker, edges: &Adjacency) -> Option<Shares> {
        let me = worker.id();
        Self::ring(worker, edges, |ring| {
            let mut is_target = FixedBitSet::with_capacity(ring.total());
            (0..edges.edge_count())
                .for_each(|edge| is_target.insert(ring.position_from(me, edges.neighbour(edge)) as usize));
            is_target.count_ones(ring.length(me)..)
        })
    }

    /// Likewise. Past 64 workers it counts too few ghosts.
    pub fn ring_for_predecessors(worker: &mut Worker, edges: &Adjacency) -> Option<Shares> {
        let (numbering, bit) = (Numbering::new(worker), |owner: WorkerId| 1u64 << (owner.0 % u64::BITS));
        let others = !bit(worker.id());
        let owners = |state| edges.neighbours(state).fold(0, |owners, source| owners | bit(numbering.owner(source)));
        let watchers = |state| (owners(LocalId(state)) & others).count_ones() as usize;
        Self::ring(worker, edges, |_| (0..edges.rows.rows() as u32).map(watchers).sum())
    }

    /// All workers' counts of `needed` ghosts are summed.
    fn ring(worker: &mut Worker, edges: &Adjacency, needed: impl FnOnce(&Shares) -> usize) -> Option<Shares> {
        let [states, all_edges] = worker.sum([edges.rows.rows() as u64, edges.edge_count() as u64]);
        let enough = states.saturating_mul((worker.count() as u64 - 1) * NEEDED_PERCENT) / 100;
        if states >= 1 << 32 || all_edges < enough {
            return None;
        }
        let ring = Shares::new(worker, edges.rows.rows());
        (worker.sum([needed(&ring) as u64])[0] >= enough).then_some(ring)
    }

    pub fn full(worker: &Worker, ring: Shares) -> Self {
        let (numbering, me) = (Numbering::new(worker), worker.id());
        let ghost_at = |watcher| LocalId(ring.position_from(watcher, numbering.global(LocalId(0))));
        let others = worker.all().filter(|&watcher| watcher != me);
        let watchers = others.map(|watcher| numbering.global_at(watcher, ghost_at(watcher)).0).collect();
        Self { ghost_count: ring.total() - ring.length(me), ring: Some(ring), watchers, ..Self::default() }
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
        Self { ghost_count: ghosts.len(), ring: None, ghosts, starts, watchers }
    }

    /// The owner of a state has all its predecessors, and so knows who watches it. The ids of the ghosts are left for
    /// the caller to fetch. Collective.
    pub fn of_predecessors(worker: &mut Worker, edges: &Adjacency) -> Self {
        let (numbering, states, me) = (Numbering::new(worker), edges.rows.rows(), worker.id());
        let (mut starts, mut watchers) = (NarrowVec::with_capacity(states + 1), NarrowVec::default());
        let workers = worker.count();
        let (mut latest, mut counts, mut row) = (vec![None; workers], vec![0; workers], vec![me; workers]);
        for state in (0..states as u32).map(LocalId) {
            latest[me.index()] = Some(state);
            let mut length = 0;
            for owner in edges.neighbours(state).map(|source| numbering.owner(source)) {
                row[length] = owner;
                length += usize::from(latest[owner.index()].replace(state) != Some(state));
            }
            starts.push(watchers.len() as u64);
            for &watcher in &row[..length] {
                watchers.push(watcher.0.into());
                counts[watcher.index()] += 1;
            }
        }
        starts.push(watchers.len() as u64);

        let (mut places, mut end) = (exchange(worker, &counts), states as u64);
        places.iter_mut().for_each(|place| end += std::mem::replace(place, end));
        assert!(end < 1 << 32, "one worker holds at most 2^32 states and ghosts");
        let mut next_ghosts = exchange(worker, &places);
        for position in 0..watchers.len() {
            let watcher = WorkerId(watchers.get(position) as u32);
            watchers.set(position, numbering.global_at(watcher, LocalId(next_ghosts[watcher.index()] as u32)).0);
            next_ghosts[watcher.index()] += 1;
        }
        Self { ghost_count: end as usize - states, starts, watchers, ..Self::default() }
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

/// From one number for each worker to one from each worker.
fn exchange(worker: &mut Worker, numbers: &[u64]) -> Vec<u64> {
    let (me, mut received) = (u64::from(worker.id().0), vec![0; worker.count()]);
    let mut receive = |[from, number]: [u64; 2]| received[from as usize] = number;
    let mut courier = Courier::new(worker);
    for (to, &number) in (0..).map(WorkerId).zip(numbers) {
        courier.post(to, [me, number], &mut receive);
    }
    courier.finish([], receive);
    received
}
