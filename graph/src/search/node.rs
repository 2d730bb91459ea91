//! What searches move over: states in layers, sets of them, and the edges in one direction.

use std::ops::{Index, IndexMut};

use fixedbitset::FixedBitSet;
use statemill_cluster::Worker;

use crate::{Adjacency, Graph, LocalId, Numbering, StateId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Layer(pub u32);

impl Layer {
    pub const FIRST: Self = Self(0);

    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }

    /// One of this worker's states in this layer.
    #[inline]
    pub fn at(self, state: LocalId) -> Node {
        Node { layer: self, state }
    }
}

/// One of this worker's states, in a layer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Node {
    pub layer: Layer,
    pub state: LocalId,
}

impl Node {
    #[inline]
    pub(super) fn pack(self) -> u64 {
        u64::from(self.layer.0) << 32 | u64::from(self.state.0)
    }

    #[inline]
    pub(super) fn unpack(word: u64) -> Self {
        Layer((word >> 32) as u32).at(LocalId(word as u32))
    }
}

/// A node's name in the whole job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub layer: Layer,
    pub state: StateId,
}

impl Place {
    /// The node, if this worker owns it.
    #[inline]
    pub fn owned(self, numbering: Numbering) -> Option<Node> {
        numbering.owned(self.state).map(|state| self.layer.at(state))
    }
}

/// For each layer, a set of this worker's states. All the sets are as long as the worker has states.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NodeSet(pub Vec<FixedBitSet>);

impl NodeSet {
    pub fn empty(layers: usize, states: usize) -> Self {
        Self(vec![FixedBitSet::with_capacity(states); layers])
    }

    pub fn full(layers: usize, states: usize) -> Self {
        let mut set = Self::empty(layers, states);
        set.0.iter_mut().for_each(|layer| layer.insert_range(..));
        set
    }

    #[inline]
    pub fn contains(&self, node: Node) -> bool {
        self[node.layer].contains(node.state.index())
    }

    /// Whether the node is new.
    #[inline]
    pub fn insert(&mut self, node: Node) -> bool {
        !self[node.layer].put(node.state.index())
    }

    #[inline]
    pub fn remove(&mut self, node: Node) {
        self[node.layer].remove(node.state.index());
    }

    pub fn without(mut self, other: &Self) -> Self {
        self.0.iter_mut().zip(&other.0).for_each(|(layer, other)| layer.difference_with(other));
        self
    }

    pub fn add(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(layer, other)| layer.union_with(other));
    }

    pub fn count(&self) -> u64 {
        self.0.iter().map(|layer| layer.count_ones(..) as u64).sum()
    }

    pub fn nodes(&self) -> impl Iterator<Item = Node> + '_ {
        let layers = (0..).map(Layer).zip(&self.0);
        layers.flat_map(|(layer, states)| states.ones().map(move |state| layer.at(LocalId(state as u32))))
    }
}

impl From<FixedBitSet> for NodeSet {
    fn from(states: FixedBitSet) -> Self {
        Self(vec![states])
    }
}

impl Index<Layer> for NodeSet {
    type Output = FixedBitSet;

    #[inline]
    fn index(&self, layer: Layer) -> &FixedBitSet {
        &self.0[layer.index()]
    }
}

impl IndexMut<Layer> for NodeSet {
    #[inline]
    fn index_mut(&mut self, layer: Layer) -> &mut FixedBitSet {
        &mut self.0[layer.index()]
    }
}

/// A graph's edges, in the direction that a search takes them.
#[derive(Clone, Copy)]
pub struct Edges<'a> {
    pub(super) graph: &'a Graph,
    pub(super) adjacency: &'a Adjacency,
    loops: Option<&'a FixedBitSet>,
}

impl<'a> Edges<'a> {
    /// Collective, because the lists may have to be made.
    pub fn backward(worker: &mut Worker, graph: &'a Graph) -> Self {
        Self { graph, adjacency: graph.predecessors(worker), loops: None }
    }

    /// Likewise.
    pub fn forward(worker: &mut Worker, graph: &'a Graph) -> Self {
        Self { graph, adjacency: graph.successors(worker), loops: None }
    }

    /// With one more edge from each of these states to itself.
    pub fn with_loops(self, states: &'a FixedBitSet) -> Self {
        Self { loops: Some(states), ..self }
    }

    #[inline]
    pub(super) fn has_added_loop(&self, state: LocalId) -> bool {
        self.loops.is_some_and(|loops| loops.contains(state.index()))
    }

    #[inline]
    pub(super) fn neighbours(&self, state: LocalId) -> impl Iterator<Item = StateId> + use<'a> {
        let added = self.has_added_loop(state).then(|| self.graph.numbering.global(state));
        self.adjacency.neighbours(state).chain(added)
    }
}
