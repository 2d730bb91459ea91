//! Modal formulas as a graph in which equal parts are one node. A node's operands come before it.

use std::ops::Not;

use rustc_hash::FxHashMap;
use statemill_graph::Action;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Formula {
    pub node: u32,
    pub negated: bool,
}

impl Formula {
    pub const TRUE: Self = Self { node: 0, negated: false };
}

impl Not for Formula {
    type Output = Self;

    fn not(self) -> Self {
        Self { negated: !self.negated, ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Node {
    True,
    And(Formula, Formula),
    /// After one step with this action.
    Step(Action, Formula),
    /// Here, or after one internal step.
    Optional(Formula),
    /// Internal steps from states where the first holds, perhaps none, lead to one where the second does.
    Until(Formula, Formula),
    /// All along an endless internal path.
    Diverges(Formula),
}

impl Node {
    pub fn operands(self) -> impl Iterator<Item = Formula> {
        let operands = match self {
            Self::True => [None, None],
            Self::And(one, other) | Self::Until(one, other) => [Some(one), Some(other)],
            Self::Step(_, only) | Self::Optional(only) | Self::Diverges(only) => [Some(only), None],
        };
        operands.into_iter().flatten()
    }
}

pub(super) struct Formulas {
    nodes: Vec<Node>,
    numbers: FxHashMap<Node, u32>,
}

impl Formulas {
    pub fn new() -> Self {
        Self { nodes: vec![Node::True], numbers: FxHashMap::default() }
    }

    pub fn node(&self, number: u32) -> Node {
        self.nodes[number as usize]
    }

    pub fn add(&mut self, node: Node) -> Formula {
        match node {
            Node::And(Formula::TRUE, only) | Node::And(only, Formula::TRUE) => only,
            Node::Optional(Formula::TRUE) | Node::Until(_, Formula::TRUE) => Formula::TRUE,
            _ => {
                let node = *self.numbers.entry(node).or_insert_with(|| {
                    self.nodes.push(node);
                    self.nodes.len() as u32 - 1
                });
                Formula { node, negated: false }
            }
        }
    }

    pub fn all(&mut self, conjuncts: &[Formula]) -> Formula {
        conjuncts.iter().fold(Formula::TRUE, |rest, &conjunct| self.add(Node::And(conjunct, rest)))
    }

    /// After any number of internal steps.
    pub fn silently(&mut self, goal: Formula) -> Formula {
        match self.node(goal.node) {
            Node::Until(Formula::TRUE, _) if !goal.negated => goal,
            Node::Optional(inner) if !goal.negated => self.silently(inner),
            _ => self.add(Node::Until(Formula::TRUE, goal)),
        }
    }
}
