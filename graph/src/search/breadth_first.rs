//! Shortest paths, by levels. A path is rebuilt from the stored levels, so a node needs no parent pointer.
//!
//! Ties go to the least key, so a path does not depend on the worker count as long as keys differ. A search costs
//! what it visits, however large the graph, and may be repeated millions of times.

use statemill_cluster::Worker;

use super::{Edges, Layer, Node, NodeSet, Place};
use crate::LocalId;

/// A number for each of this worker's states that is the same at every worker count, such as a hash of its content.
pub type Key<'a> = &'a dyn Fn(LocalId) -> u64;

const POLL_EDGES: usize = 2048;

/// Where a search may go, and where it ends.
pub struct Route<Moves, Within, Goal> {
    /// The layers that the edges of a node lead into.
    pub moves: Moves,
    /// Whether a node may be entered. Sources need not pass.
    pub within: Within,
    /// Whether a node at this distance is a goal. A source is visited a second time if a cycle leads back to it.
    pub goal: Goal,
}

/// The moves of a plain search.
pub fn stay_in_layer(node: Node) -> [Layer; 1] {
    [node.layer]
}

pub struct Search<'a> {
    edges: Edges<'a>,
    key: Key<'a>,
    /// Empty between searches.
    visited: NodeSet,
    /// This worker's part of the last search, level after level.
    found: Vec<Node>,
    /// Where each level starts in `found`.
    level_starts: Vec<usize>,
}

/// Compares as ties are broken: key, layer, and last the state's name.
type Offer = [u64; 3];

impl<'a> Search<'a> {
    pub fn new(edges: Edges<'a>, layers: usize, key: Key<'a>) -> Self {
        let visited = NodeSet::empty(layers, edges.graph.len());
        Self { edges, key, visited, found: Vec::new(), level_starts: Vec::new() }
    }

    /// The distance of the last level that the last search reached.
    pub fn depth(&self) -> usize {
        self.level_starts.len().saturating_sub(1)
    }

    /// The goal nearest to the sources, of which each worker gives its own.
    pub fn nearest<Layers: IntoIterator<Item = Layer>>(
        &mut self,
        worker: &mut Worker,
        sources: impl IntoIterator<Item = Node>,
        route: &Route<impl Fn(Node) -> Layers, impl Fn(Node) -> bool, impl Fn(Node, usize) -> bool>,
    ) -> Option<Place> {
        self.found.clear();
        self.found.extend(sources);
        self.level_starts.clear();
        let mut start = 0;
        let goal = loop {
            let (depth, end) = (self.level_starts.len(), self.found.len());
            let goals = self.found[start..].iter().filter(|&&node| (route.goal)(node, depth));
            let offer = goals.map(|&node| self.offer(node)).min();
            if offer.is_none() {
                self.expand(worker, start..end, &route.moves, &route.within);
            }
            // A lone offer arrives as the sum, which saves a superstep.
            let [_, layer, state] = offer.unwrap_or_default();
            let tally = [(end - start) as u64, u64::from(offer.is_some()), layer, state];
            let [size, offers, layer, state] = worker.finish(tally, |words| self.enter(words, &route.within));
            if size == 0 {
                break None;
            }
            self.level_starts.push(start);
            match offers {
                0 => start = end,
                1 => break Some(place([0, layer, state])),
                _ => break least(worker, offer),
            }
            worker.report(None, || format!("searching for a path, level {depth}"));
        };
        self.found.iter().for_each(|&node| self.visited.remove(node));
        goal
    }

    /// A shortest path from a source to a goal, with both ends.
    pub fn path<Layers: IntoIterator<Item = Layer>>(
        &mut self,
        worker: &mut Worker,
        sources: impl IntoIterator<Item = Node>,
        route: &Route<impl Fn(Node) -> Layers, impl Fn(Node) -> bool, impl Fn(Node, usize) -> bool>,
    ) -> Option<Vec<Place>> {
        let goal = self.nearest(worker, sources, route)?;
        let mut path = Vec::new();
        self.retrace(worker, goal, 0, &route.moves, &mut path);
        Some(path)
    }

    /// Continues a path by a shortest way to a goal, and says whether there is one.
    pub fn extend<Layers: IntoIterator<Item = Layer>>(
        &mut self,
        worker: &mut Worker,
        path: &mut Vec<Place>,
        route: &Route<impl Fn(Node) -> Layers, impl Fn(Node) -> bool, impl Fn(Node, usize) -> bool>,
    ) -> bool {
        let source = path.last().and_then(|last| last.owned(self.edges.graph.numbering));
        let goal = self.nearest(worker, source, route);
        goal.map(|goal| self.retrace(worker, goal, 1, &route.moves, path)).is_some()
    }

    fn expand<Layers: IntoIterator<Item = Layer>>(
        &mut self,
        worker: &mut Worker,
        level: std::ops::Range<usize>,
        moves: &impl Fn(Node) -> Layers,
        within: &impl Fn(Node) -> bool,
    ) {
        let numbering = self.edges.graph.numbering;
        // In order, the edge lists are read front to back.
        self.found[level.clone()].sort_unstable_by_key(|node| node.state);
        let mut sent = 0;
        for index in level {
            let node = self.found[index];
            for layer in moves(node) {
                for to in self.edges.neighbours(node.state) {
                    worker.send(numbering.owner(to), &[layer.at(numbering.local(to)).pack()]);
                    sent += 1;
                    if sent % POLL_EDGES == 0 {
                        worker.poll(|words| self.enter(words, within));
                    }
                }
            }
        }
    }

    fn enter(&mut self, words: &[u64], within: &impl Fn(Node) -> bool) {
        for node in words.iter().copied().map(Node::unpack) {
            if within(node) && self.visited.insert(node) {
                self.found.push(node);
            }
        }
    }

    /// Adds to `path` the way to the last search's goal, from level `first` on.
    fn retrace<Layers: IntoIterator<Item = Layer>>(
        &self,
        worker: &mut Worker,
        goal: Place,
        first: usize,
        moves: &impl Fn(Node) -> Layers,
        path: &mut Vec<Place>,
    ) {
        let start = path.len();
        path.resize(start + self.level_starts.len() - first, goal);
        for depth in (first..self.depth()).rev() {
            let next = path[start + depth + 1 - first];
            let leads_on = |&&node: &&Node| {
                self.edges.neighbours(node.state).any(|to| to == next.state)
                    && moves(node).into_iter().any(|layer| layer == next.layer)
            };
            let level = &self.found[self.level_starts[depth]..self.level_starts[depth + 1]];
            let offer = level.iter().filter(leads_on).map(|&node| self.offer(node)).min();
            path[start + depth - first] = least(worker, offer).expect("a node was reached from the level before");
            worker.report(None, || format!("building a path, {depth} steps to go"));
        }
    }

    fn offer(&self, node: Node) -> Offer {
        [(self.key)(node.state), node.layer.0.into(), self.edges.graph.numbering.global(node.state).0]
    }
}

fn place([_, layer, state]: Offer) -> Place {
    Place { layer: Layer(layer as u32), state: crate::StateId(state) }
}

/// Like [`Worker::least`], without its allocations: a path takes one of these for each step.
fn least(worker: &mut Worker, offer: Option<Offer>) -> Option<Place> {
    if let Some(offer) = offer {
        worker.all().for_each(|to| worker.send(to, &offer));
    }
    let mut least = None;
    worker.finish([], |words| least = words.as_chunks().0.iter().copied().chain(least).min());
    least.map(place)
}
