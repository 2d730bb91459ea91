//! Strongly connected components of the internal edges that stay inside a region.
//!
//! Several workers alternate trimming and colouring (Orzan, *On Distributed Verification and Verified Distribution*,
//! 2004), which split regions without ever splitting a component. One worker uses a depth-first search.

mod colouring;
mod depth_first;
mod remainder;
mod trimming;

use statemill_cluster::Worker;

use crate::{Adjacency, Graph, LocalId, NarrowVec, Numbering, StateId, Sweep, Worklist};

/// The region of a state whose component is known.
const DONE: u64 = 0;

/// Components are named like the states of a graph: each worker owns some, numbered densely.
#[derive(Debug)]
pub struct Components {
    /// The [`StateId`] of each local state's component.
    pub of_state: NarrowVec,
    /// How many components this worker owns.
    pub owned: usize,
}

impl Components {
    /// `regions` labels each local state; an edge between different labels does not count. Once the states that are
    /// left have at most `gather_limit` states and edges between them, the leader finishes alone.
    pub fn find(worker: &mut Worker, graph: &Graph, regions: &NarrowVec, gather_limit: u64) -> Self {
        if worker.count() == 1 {
            return depth_first::search(worker, &graph.predecessors, regions);
        }
        let mut search = Search::new(graph, regions);
        for pass in 0.. {
            let direction = if pass % 2 == 0 { Direction::Backward } else { Direction::Forward };
            if search.finish_if_small(worker, gather_limit) {
                break;
            }
            search.trim(worker, direction);
            if search.finish_if_small(worker, gather_limit) {
                break;
            }
            search.colour(worker, direction, pass);
            search.collect_roots(worker, direction.reversed());
        }
        search.found
    }

    fn add(&mut self, numbering: Numbering) -> StateId {
        self.owned += 1;
        numbering.global(LocalId(self.owned as u32 - 1))
    }
}

#[derive(Clone, Copy)]
enum Direction {
    Forward,
    Backward,
}

impl Direction {
    fn reversed(self) -> Self {
        match self {
            Self::Forward => Self::Backward,
            Self::Backward => Self::Forward,
        }
    }

    fn along<'a>(self, worker: &mut Worker, graph: &'a Graph) -> (&'a Adjacency, Worklist) {
        match self {
            Self::Forward => (graph.successors(worker), Worklist::new(graph.len(), Sweep::Ascending)),
            Self::Backward => (&graph.predecessors, Worklist::new(graph.len(), Sweep::Descending)),
        }
    }
}

struct Search<'a> {
    graph: &'a Graph,
    /// The same for all states of a component.
    regions: NarrowVec,
    found: Components,
}

impl<'a> Search<'a> {
    fn new(graph: &'a Graph, labels: &NarrowVec) -> Self {
        let mut regions = NarrowVec::zeros(graph.len());
        (0..graph.len()).for_each(|state| regions.set(state, labels.get(state) + 1));
        Self { graph, regions, found: Components { of_state: NarrowVec::zeros(graph.len()), owned: 0 } }
    }

    fn open_states(&self) -> impl Iterator<Item = LocalId> {
        self.graph.states().filter(|state| self.regions.get(state.index()) != DONE)
    }

    fn finish_if_small(&mut self, worker: &mut Worker, gather_limit: u64) -> bool {
        let size = self.open_states().map(|state| 1 + self.graph.predecessors.edges(state).len() as u64).sum();
        let [size] = worker.sum([size]);
        if size > 0 && size <= gather_limit {
            self.finish_on_leader(worker);
        }
        size <= gather_limit
    }
}
