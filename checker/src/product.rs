//! The product of a graph and some of an automaton's states, of which no edge is stored.
//!
//! Each of those states is a layer. At a node, the automaton is about to read the graph's state. A step has two
//! halves: a move to another layer, which the state's atoms must allow, and an edge within that layer. Sets of nodes
//! between the halves are called `onward`; with them an edge is taken once a layer, not once a transition.

use fixedbitset::FixedBitSet;
use statemill_cluster::Worker;
use statemill_graph::search::{Edges, Layer, Node, NodeSet};
use statemill_graph::{Graph, LocalId};

use crate::Checker;
use crate::automaton::{Automaton, AutomatonState, Condition, Mark, Transition};
use crate::checker::Degrees;

/// An automaton with the states where each of its conditions holds.
pub(crate) struct Reader<'a> {
    pub automaton: &'a Automaton,
    conditions: Vec<FixedBitSet>,
}

impl<'a> Reader<'a> {
    pub fn new(graph: &Graph, automaton: &'a Automaton) -> Self {
        let mut conditions = Vec::<FixedBitSet>::new();
        for condition in &automaton.conditions {
            let mut states = FixedBitSet::with_capacity(graph.len());
            match condition {
                Condition::Atom { atom, value } => {
                    states.set_range(.., !value);
                    states.symmetric_difference_with(&graph.atoms[*atom]);
                }
                Condition::All(operands) => {
                    states.insert_range(..);
                    operands.iter().for_each(|operand| states.intersect_with(&conditions[operand.0]));
                }
                Condition::Any(operands) => {
                    operands.iter().for_each(|operand| states.union_with(&conditions[operand.0]))
                }
            }
            conditions.push(states);
        }
        Self { automaton, conditions }
    }

    #[inline]
    pub fn allows(&self, transition: &Transition, state: LocalId) -> bool {
        transition.guard.iter().all(|condition| self.conditions[condition.0].contains(state.index()))
    }

    /// Without a mark, every step counts.
    pub fn meets(&self, transition: &Transition, mark: Option<Mark>, state: LocalId) -> bool {
        let Some(mark) = mark.filter(|mark| transition.postponed.contains(mark)) else { return true };
        self.automaton.marks[mark.0].is_some_and(|condition| self.conditions[condition.0].contains(state.index()))
    }

    /// Those of `states` where the transition is allowed and meets the mark.
    pub fn select(&self, transition: &Transition, mark: Option<Mark>, states: &FixedBitSet) -> FixedBitSet {
        let mut selected = states.clone();
        transition.guard.iter().for_each(|condition| selected.intersect_with(&self.conditions[condition.0]));
        if let Some(mark) = mark.filter(|mark| transition.postponed.contains(mark)) {
            match self.automaton.marks[mark.0] {
                Some(condition) => selected.intersect_with(&self.conditions[condition.0]),
                None => selected.clear(),
            }
        }
        selected
    }
}

#[derive(Clone, Copy)]
struct Move<'a> {
    from: Layer,
    to: Layer,
    transition: &'a Transition,
}

pub(crate) struct Product<'a> {
    pub checker: &'a Checker<'a>,
    pub degrees: &'a Degrees,
    pub reader: &'a Reader<'a>,
    /// The automaton's state for each layer, in order.
    pub states: &'a [AutomatonState],
    /// By the layer they leave, and there by the layer they enter.
    leaving: Vec<Vec<Move<'a>>>,
    entering: Vec<Vec<Move<'a>>>,
}

/// The nodes that lead to some goal.
pub(crate) struct Ancestors {
    pub nodes: NodeSet,
    /// Those with an edge to one of `nodes` in their own layer.
    pub onward: NodeSet,
}

impl<'a> Product<'a> {
    pub fn new(worker: &mut Worker, checker: &'a Checker, reader: &'a Reader, states: &'a [AutomatonState]) -> Self {
        let (mut leaving, mut entering) = (vec![Vec::new(); states.len()], vec![Vec::new(); states.len()]);
        for (from, &state) in (0..).map(Layer).zip(states) {
            for transition in reader.automaton.leaving(state) {
                if let Ok(to) = states.binary_search(&transition.target) {
                    let step = Move { from, to: Layer(to as u32), transition };
                    leaving[from.index()].push(step);
                    entering[to].push(step);
                }
            }
            leaving[from.index()].sort_by_key(|step| step.to);
        }
        Self { checker, degrees: checker.degrees(worker), reader, states, leaving, entering }
    }

    pub fn no_nodes(&self) -> NodeSet {
        NodeSet::empty(self.states.len(), self.checker.graph.len())
    }

    pub fn all_nodes(&self) -> NodeSet {
        NodeSet::full(self.states.len(), self.checker.graph.len())
    }

    pub fn backward(&self, worker: &mut Worker) -> Edges<'a> {
        Edges::backward(worker, self.checker.graph).with_loops(&self.degrees.deadlocks)
    }

    pub fn forward(&self, worker: &mut Worker) -> Edges<'a> {
        Edges::forward(worker, self.checker.graph).with_loops(&self.degrees.deadlocks)
    }

    /// The layers that a node can move to while meeting the mark.
    #[inline]
    pub fn moves(&self, node: Node, mark: Option<Mark>) -> impl Iterator<Item = Layer> {
        let mut last = None;
        self.leaving[node.layer.index()].iter().filter_map(move |step| {
            let is_new = last != Some(step.to)
                && self.reader.allows(step.transition, node.state)
                && self.reader.meets(step.transition, mark, node.state);
            is_new.then(|| *last.insert(step.to))
        })
    }

    /// Whether a node can move to one of `onward` while meeting the mark.
    #[inline]
    pub fn can_move(&self, node: Node, mark: Option<Mark>, onward: &NodeSet) -> bool {
        self.leaving[node.layer.index()].iter().any(|step| {
            onward.contains(step.to.at(node.state))
                && self.reader.allows(step.transition, node.state)
                && self.reader.meets(step.transition, mark, node.state)
        })
    }

    /// The nodes that move to an onward node if their transition is [allowed](Reader::allows). That is left to the
    /// caller to ask last, as a guard costs more than a look into a set.
    #[inline]
    pub fn possible_sources(&self, onward: Node) -> impl Iterator<Item = (Node, &'a Transition)> {
        self.entering[onward.layer.index()].iter().map(move |step| (step.from.at(onward.state), step.transition))
    }

    /// The nodes of `within` that can move to one of `onward` while meeting the mark.
    pub fn before(&self, onward: &NodeSet, mark: Option<Mark>, within: &NodeSet) -> NodeSet {
        let mut nodes = self.no_nodes();
        for step in self.leaving.iter().flatten() {
            nodes[step.from].union_with(&self.reader.select(step.transition, mark, &onward[step.to]));
        }
        nodes.0.iter_mut().zip(&within.0).for_each(|(layer, within)| layer.intersect_with(within));
        nodes
    }

    /// The goals, and the nodes that reach one without leaving `within`.
    pub fn ancestors(&self, worker: &mut Worker, goals: &NodeSet, within: &NodeSet) -> Ancestors {
        let mut open = within.clone().without(goals);
        let mut onward = self.no_nodes();
        self.backward(worker).flood(worker, goals, |reached, worklist| {
            if onward.insert(reached) {
                for (node, transition) in self.possible_sources(reached) {
                    if open.contains(node) && self.reader.allows(transition, node.state) {
                        open.remove(node);
                        worklist.insert(node);
                    }
                }
            }
        });
        let mut nodes = within.clone().without(&open);
        nodes.add(goals);
        Ancestors { nodes, onward }
    }
}
