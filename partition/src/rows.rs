//! For each local state, what its edges lead to, so that signing it reads one row and asks nobody.
//!
//! An edge has a slot in the row of its source. Its target knows the slot, and writes there when it changes block.

use std::ops::Range;

use statemill_cluster::{Worker, WorkerId};
use statemill_graph::{Action, Courier, Graph, LocalId, NarrowVec, Relay, StateId};

use crate::signature::Equivalence;
use crate::table::GroupId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Target {
    Block(StateId),
    /// An inert step to a state that was signed in this round. It lasts until the source is signed.
    Group(GroupId),
    /// An internal self-loop, where steps can be inert.
    Itself,
}

impl Target {
    #[inline]
    pub fn encode(self) -> u64 {
        match self {
            Self::Block(block) => block.0 << 1,
            Self::Group(group) => group.0 << 1 | 1,
            Self::Itself => GroupId::NONE.0 << 1 | 1,
        }
    }

    #[inline]
    fn decode(word: u64) -> Self {
        match GroupId(word >> 1) {
            _ if word & 1 == 0 => Self::Block(StateId(word >> 1)),
            GroupId::NONE => Self::Itself,
            group => Self::Group(group),
        }
    }
}

pub(crate) struct Rows {
    starts: NarrowVec,
    targets: NarrowVec,
    /// Empty where every edge is internal.
    actions: Vec<Action>,
}

impl Rows {
    /// The rows, and for each edge of `graph.predecessors` its slot at the worker that owns its source.
    pub fn new(worker: &mut Worker, graph: &Graph, blocks: &NarrowVec, equivalence: Equivalence) -> (Self, NarrowVec) {
        let (numbering, edges, me) = (graph.numbering, &graph.predecessors, u64::from(worker.id().0));
        let starts = row_ends(worker, graph);
        let length = starts.get(graph.len()) as usize;
        let actions = vec![Action::INTERNAL; if graph.has_actions { length } else { 0 }];
        let mut rows = Self { starts, targets: NarrowVec::zeros(length), actions };
        let mut slots = NarrowVec::zeros(edges.edge_count());
        // Each row is filled from its end, which leaves its entry at its start.
        let place = |[start, target, asker, edge]: [u64; 4]| {
            let source = start as u32 as usize;
            let slot = rows.starts.get(source) - 1;
            rows.starts.set(source, slot);
            rows.targets.set(slot as usize, target);
            if let Some(action) = rows.actions.get_mut(slot as usize) {
                *action = Action((start >> 32) as u32);
            }
            Some((WorkerId(asker as u32), [edge, slot]))
        };
        let mut relay = Relay::new(worker, place, |[edge, slot]| slots.set(edge as usize, slot));
        for state in graph.states() {
            let block = Target::Block(StateId(blocks.get(state.index())));
            for edge in edges.edges(state) {
                let (source, action) = (edges.neighbour(edge), edges.action(edge));
                let is_loop = source == numbering.global(state) && equivalence.may_be_inert(action);
                let target = if is_loop { Target::Itself } else { block };
                let start = u64::from(action.0) << 32 | u64::from(numbering.local(source).0);
                relay.post(numbering.owner(source), [start, target.encode(), me, edge as u64]);
            }
            relay.worker().report(Some(f64::from(state.0) / graph.len() as f64), || "listing successors".into());
        }
        relay.finish();
        (rows, slots)
    }

    #[inline]
    pub fn slots(&self, state: LocalId) -> Range<usize> {
        self.starts.get(state.index()) as usize..self.starts.get(state.index() + 1) as usize
    }

    #[inline]
    pub fn action(&self, slot: usize) -> Action {
        self.actions.get(slot).copied().unwrap_or(Action::INTERNAL)
    }

    #[inline]
    pub fn target(&self, slot: usize) -> Target {
        Target::decode(self.targets.get(slot))
    }

    #[inline]
    pub fn set_target(&mut self, slot: usize, target: Target) {
        self.targets.set(slot, target.encode());
    }
}

/// Where each state's row ends, and once more where the last does.
fn row_ends(worker: &mut Worker, graph: &Graph) -> NarrowVec {
    let mut ends = NarrowVec::zeros(graph.len() + 1);
    let mut count = |[source]: [u64; 1]| ends.set(source as usize, ends.get(source as usize) + 1);
    let mut courier = Courier::new(worker);
    for source in (0..graph.predecessors.edge_count()).map(|edge| graph.predecessors.neighbour(edge)) {
        courier.post(graph.numbering.owner(source), [graph.numbering.local(source).0.into()], &mut count);
    }
    courier.finish([], count);
    (1..ends.len()).for_each(|state| ends.set(state, ends.get(state - 1) + ends.get(state)));
    ends
}
