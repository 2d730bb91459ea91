//! Collects the edges that end at a worker, in any order, and sorts them into a graph.

use fixedbitset::FixedBitSet;
use statemill_cluster::Worker;

use crate::adjacency::RowFiller;
use crate::{Action, Adjacency, Graph, LocalId, NarrowVec, StateId};

/// Chunks are given back one by one as the rows fill, so edges are not held twice over. Later ones are larger, as a
/// process can have only so many mappings.
const CHUNK_EDGES: usize = 1 << 20;

#[derive(Default)]
struct Chunk {
    sources: NarrowVec,
    targets: Vec<LocalId>,
    /// Ends after the last action that is not internal.
    actions: Vec<Action>,
}

#[derive(Default)]
pub struct GraphBuilder {
    full: Vec<Chunk>,
    open: Chunk,
}

impl GraphBuilder {
    #[inline]
    pub fn add_edge(&mut self, source: StateId, action: Action, target: LocalId) {
        let chunk = &mut self.open;
        if action != Action::INTERNAL {
            chunk.actions.resize(chunk.targets.len(), Action::INTERNAL);
            chunk.actions.push(action);
        }
        chunk.sources.push(source.0);
        chunk.targets.push(target);
        if chunk.targets.len() == CHUNK_EDGES << (self.full.len() / 128) {
            self.full.push(std::mem::take(chunk));
        }
    }

    pub fn edge_count(&self) -> usize {
        self.full.len() * CHUNK_EDGES + self.open.targets.len()
    }

    /// The edges in the order they were added, without the first `skipped`.
    pub fn edges_from(&self, skipped: usize) -> impl Iterator<Item = (StateId, Action, LocalId)> {
        (skipped..self.edge_count()).map(|edge| {
            let (chunk, edge) = (self.full.get(edge / CHUNK_EDGES).unwrap_or(&self.open), edge % CHUNK_EDGES);
            let action = chunk.actions.get(edge).copied().unwrap_or(Action::INTERNAL);
            (StateId(chunk.sources.get(edge)), action, chunk.targets[edge])
        })
    }

    /// The graph of this worker's `states` states. `atoms` has, for each atom, the states where it holds.
    pub fn finish(self, worker: &mut Worker, states: usize, initial: Vec<LocalId>, atoms: Vec<FixedBitSet>) -> Graph {
        Graph::new(worker, states, initial, atoms, self.into_rows(states))
    }

    fn into_rows(mut self, states: usize) -> Adjacency {
        self.full.push(self.open);
        let mut lengths = NarrowVec::zeros(states + 1);
        for target in self.full.iter().flat_map(|chunk| &chunk.targets) {
            lengths.increment(target.index());
        }
        let mut rows = RowFiller::new(lengths);
        for chunk in self.full {
            for (edge, &target) in chunk.targets.iter().enumerate() {
                let action = chunk.actions.get(edge).copied().unwrap_or(Action::INTERNAL);
                rows.add(target, action, StateId(chunk.sources.get(edge)));
            }
        }
        rows.finish()
    }
}
