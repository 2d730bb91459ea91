//! What tells the equivalences apart: the signature of a state.
//!
//! A signature is the state's block, then a sorted set of words. A word is an action with the block it leads to, the
//! mark of divergence, or an inert step with the group of its target. Inert steps sort last, the youngest group last
//! of all.

use statemill_cluster::Worker;
use statemill_graph::{Action, Graph, LocalId, StateId};

use crate::rows::{Rows, Target};
use crate::table::GroupId;

const INERT: u64 = 1 << 63;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Equivalence {
    Strong,
    Branching,
    /// Branching bisimulation that tells a state with an endless inert path from one without. Where all edges are
    /// internal, this is divergence-sensitive stuttering equivalence.
    DivergenceBranching,
}

impl Equivalence {
    #[inline]
    pub(crate) fn has_inert_steps(self) -> bool {
        self != Self::Strong
    }

    /// Whether a step with this action is inert when it stays inside its block.
    #[inline]
    pub(crate) fn may_be_inert(self, action: Action) -> bool {
        self.has_inert_steps() && action == Action::INTERNAL
    }

    #[inline]
    pub(crate) fn sees_divergence(self) -> bool {
        self == Self::DivergenceBranching
    }
}

pub(crate) struct Signer {
    equivalence: Equivalence,
    /// The bits of a word below its action.
    target_bits: u32,
    words: Vec<u64>,
}

impl Signer {
    pub fn new(worker: &Worker, graph: &Graph, equivalence: Equivalence) -> Self {
        let most_blocks_at_a_worker = graph.total_states.clamp(1, 1 << 32).next_power_of_two();
        let target_bits = most_blocks_at_a_worker.ilog2() + worker.count().next_power_of_two().ilog2() + 1;
        let edges = &graph.predecessors;
        let fits = |edge| u64::from(edges.action(edge).0) < INERT >> target_bits;
        assert!(target_bits < 32 || (0..edges.edge_count()).all(fits), "too many actions for a graph of this size");
        Self { equivalence, target_bits, words: Vec::new() }
    }

    /// The signature of `state`, whose inert successors have been signed if they are going to be.
    #[inline]
    pub fn sign(&mut self, rows: &mut Rows, state: LocalId, block: StateId) -> &[u64] {
        self.words.clear();
        self.words.push(block.0);
        let mut previous = u64::MAX;
        for slot in rows.slots(state) {
            let word = match rows.target(slot) {
                Target::Group(group) => {
                    rows.set_target(slot, Target::Block(block));
                    INERT | group.0
                }
                Target::Itself if !self.equivalence.sees_divergence() => continue,
                target => u64::from(rows.action(slot).0) << self.target_bits | target.encode(),
            };
            if std::mem::replace(&mut previous, word) != word {
                self.words.push(word);
            }
        }
        if self.words.len() > 2 {
            self.words[1..].sort_unstable();
            let mut kept = 2;
            for index in 2..self.words.len() {
                self.words[kept] = self.words[index];
                kept += usize::from(self.words[kept] != self.words[kept - 1]);
            }
            self.words.truncate(kept);
        }
        &self.words
    }
}

/// The one group that a state with this signature might join: no older group can mention the youngest.
#[inline]
pub(crate) fn youngest_inert_successor(signature: &[u64]) -> Option<GroupId> {
    signature[1..].last().filter(|&word| word & INERT != 0).map(|word| GroupId(word & !INERT))
}

/// Whether a state offers nothing beyond the step to its youngest inert successor and what that one offers.
pub(crate) fn is_absorbed(signature: &[u64], successor: &[u64]) -> bool {
    signature[1..signature.len() - 1].iter().all(|word| successor[1..].binary_search(word).is_ok())
}
