//! Collects the edges that start at a worker, in any order, and sorts them into rows.

use fixedbitset::FixedBitSet;
use statemill_cluster::Worker;

use super::Lts;
use super::ghosts::GhostNumbers;
use super::halo::Halo;
use crate::chunk::{Chunk, edges_of_chunk};
use crate::{Action, Adjacency, LocalId, NarrowVec, StateId};

/// The first chunk starts with room for so many edges, and doubles.
const FIRST_EDGES: usize = 64;

#[derive(Default)]
pub struct LtsBuilder {
    full: Vec<Chunk>,
    open: Chunk,
}

impl LtsBuilder {
    #[inline]
    pub fn add_edge(&mut self, source: LocalId, action: Action, target: StateId) {
        if self.open.is_full() {
            self.make_room();
        }
        self.open.push((target, action, source));
    }

    #[cold]
    fn make_room(&mut self) {
        if self.open.len() < edges_of_chunk(self.full.len()) {
            return self.open.grow(FIRST_EDGES.max(2 * self.open.len()));
        }
        self.open.seal();
        self.full.push(std::mem::take(&mut self.open));
        self.open.grow(edges_of_chunk(self.full.len()));
    }

    /// Replaces the action of every edge so far.
    pub fn relabel(&mut self, relabel: impl Fn(Action) -> Action) {
        for chunk in self.full.iter_mut().chain([&mut self.open]) {
            chunk.relabel(&relabel);
            chunk.seal();
        }
    }

    /// The successors of this worker's `states` states.
    pub fn into_rows(mut self, states: usize) -> Adjacency {
        self.full.push(self.open);
        Adjacency::of_chunks(states, self.full)
    }

    /// See [`Lts::of_successors`].
    pub fn finish(self, worker: &mut Worker, names: NarrowVec, initial: Vec<LocalId>, atoms: Vec<FixedBitSet>) -> Lts {
        worker.report(None, || "sorting transitions".into());
        Lts::of_successors(worker, self.into_rows(names.len()), names, initial, atoms)
    }
}

impl Lts {
    /// This worker has a state for each name. `atoms` has, for each atom, the states where it holds. Collective.
    pub fn of_successors(
        worker: &mut Worker,
        successors: Adjacency,
        names: NarrowVec,
        initial: Vec<LocalId>,
        atoms: Vec<FixedBitSet>,
    ) -> Self {
        let me = worker.id();
        let (edges, halo) = if worker.count() == 1 {
            ((successors.rows, successors.actions), Halo::none(worker, names.len()))
        } else if let Some(ring) = Halo::ring_for(worker, &successors) {
            (successors.into_numbered(|target| ring.position_from(me, target)), Halo::full(worker, ring))
        } else {
            let all_targets = (0..successors.edge_count()).map(|edge| successors.neighbour(edge));
            let (numbers, ghosts) = GhostNumbers::assign(worker, names.len(), all_targets);
            (successors.into_numbered(|target| numbers.near(target).0), Halo::of_ghosts(worker, names.len(), ghosts))
        };
        Self::new(worker, names, initial, atoms, edges, halo)
    }
}
