//! Turns a path of blocks into a path of real states.
//!
//! Every state of a block can do what the block does, so each step is a search forwards from the state reached so
//! far, and none is ever taken back.

use rustc_hash::FxHashMap;
use statemill_cluster::Worker;
use statemill_graph::search::{Edges, Key, Layer, Node, Place, Route, Search, stay_in_layer};
use statemill_graph::{Graph, LocalId, StateId};

use crate::{Ending, Path};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QuotientKind {
    /// An edge between blocks is one step from each state of the first.
    Strong,
    /// Divergence-sensitive branching. An edge is any number of steps inside a block and one out of it, a self-loop
    /// is an endless path inside the block, and in a block without edges every state reaches a deadlock.
    Stuttering,
}

/// A path of `graph` through the same blocks as `path`, which is a path of its quotient. `block_of` gives the
/// quotient's state for each of this worker's states. A loop is unrolled until a real state repeats.
pub fn lift(
    worker: &mut Worker,
    graph: &Graph,
    block_of: impl Fn(LocalId) -> StateId,
    kind: QuotientKind,
    key: Key,
    path: &Path,
) -> Path {
    let mut search = Search::new(Edges::forward(worker, graph), 1, key);
    let initial = graph.initial.iter().map(|&state| Layer::FIRST.at(state));
    let in_first_block = |node: Node, _| block_of(node.state) == path.states[0];
    let start = search.path(worker, initial, &Route { moves: stay_in_layer, within: |_| false, goal: in_first_block });
    let places = start.expect("an initial block has an initial state");
    let mut lifting = Lifting { search, block_of, kind, block: path.states[0], places };
    match path.ending {
        Ending::Loop(start) => {
            lifting.follow(worker, &path.states[1..=start]);
            let loop_start = lifting.unroll(worker, &path.states[start..]);
            Path::lasso(lifting.into_states(), loop_start)
        }
        ending => {
            lifting.follow(worker, &path.states[1..]);
            if ending == Ending::Deadlock {
                lifting.reach_deadlock(worker, graph);
            }
            Path { states: lifting.into_states(), ending }
        }
    }
}

struct Lifting<'a, BlockOf> {
    search: Search<'a>,
    block_of: BlockOf,
    kind: QuotientKind,
    /// Where `places` ends.
    block: StateId,
    places: Vec<Place>,
}

impl<BlockOf: Fn(LocalId) -> StateId> Lifting<'_, BlockOf> {
    fn follow(&mut self, worker: &mut Worker, blocks: &[StateId]) {
        for &block in blocks {
            if self.kind == QuotientKind::Strong || block != self.block {
                self.step(worker, block);
            }
        }
    }

    /// Takes at least one edge.
    fn step(&mut self, worker: &mut Worker, next: StateId) {
        let block_of = |node: Node| (self.block_of)(node.state);
        let passing = if self.kind == QuotientKind::Stuttering { self.block } else { next };
        let route = Route {
            moves: stay_in_layer,
            within: |node| [passing, next].contains(&block_of(node)),
            goal: |node, depth| depth > 0 && block_of(node) == next,
        };
        assert!(self.search.extend(worker, &mut self.places, &route), "a state cannot follow an edge of its block");
        self.block = next;
        worker.report(None, || format!("lifting a path, {} steps", self.places.len()));
    }

    /// Goes round the cycle, from its first block, until a lap ends where an earlier one began, and says where.
    fn unroll(&mut self, worker: &mut Worker, cycle: &[StateId]) -> usize {
        let mut lap_starts = FxHashMap::default();
        loop {
            let last = self.places.len() - 1;
            if let Some(start) = lap_starts.insert(self.places[last], last) {
                self.places.pop();
                return start;
            }
            self.follow(worker, &cycle[1..]);
            self.follow(worker, &cycle[..1]);
            if self.places.len() - 1 == last {
                self.step(worker, cycle[0]);
            }
        }
    }

    fn reach_deadlock(&mut self, worker: &mut Worker, graph: &Graph) {
        let successors = graph.successors(worker);
        let route = Route {
            moves: stay_in_layer,
            within: |node: Node| (self.block_of)(node.state) == self.block,
            goal: |node: Node, _| successors.edges(node.state).is_empty(),
        };
        assert!(self.search.extend(worker, &mut self.places, &route), "a block without edges has no deadlock");
    }

    fn into_states(self) -> Vec<StateId> {
        self.places.into_iter().map(|place| place.state).collect()
    }
}
