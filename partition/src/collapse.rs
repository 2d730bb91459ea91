//! Builds a graph with one state for each class (component or block) of another.

use fixedbitset::FixedBitSet;
use statemill_cluster::Worker;
use statemill_graph::{
    Action, Components, Courier, Graph, GraphBuilder, LocalId, NarrowVec, Numbering, Relay, StateId,
};

use crate::rows::{Rows, Target};
use crate::signature::Equivalence;

/// Drops most repeats before they are sent, so that the owner of a giant class is not sent a record for each member.
struct Recent<const N: usize>(Vec<[u64; N]>);

impl<const N: usize> Recent<N> {
    fn new(states: usize) -> Self {
        Self(vec![[u64::MAX; N]; states.clamp(2, 1 << 15).next_power_of_two()])
    }

    /// False only for a record that was seen before.
    #[inline]
    fn admits(&mut self, record: [u64; N]) -> bool {
        let hash =
            record.iter().fold(0u64, |hash, word| (hash.rotate_left(26) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let slot = (hash >> 40) as usize & (self.0.len() - 1);
        std::mem::replace(&mut self.0[slot], record) != record
    }
}

/// A state and an action in one word.
#[inline]
fn pack(state: LocalId, action: Action) -> u64 {
    u64::from(action.0) << 32 | u64::from(state.0)
}

#[inline]
fn unpack(word: u64) -> (LocalId, Action) {
    (LocalId(word as u32), Action((word >> 32) as u32))
}

#[inline]
fn add_edge(builder: &mut GraphBuilder, [source, end]: [u64; 2]) {
    let (target, action) = unpack(end);
    builder.add_edge(StateId(source), action, target);
}

/// The graph of the components. One with an internal cycle gets an internal self-loop.
pub(crate) fn contract(worker: &mut Worker, graph: &Graph, components: &Components, atoms: &[usize]) -> Graph {
    let (numbering, edges) = (graph.numbering, &graph.predecessors);
    let (mut builder, mut recent) = (GraphBuilder::default(), Recent::new(graph.len()));
    let at_source = |[start, target]: [u64; 2]| {
        let (source, action) = unpack(start);
        let source = components.of_state.get(source.index());
        let is_new = recent.admits([source, target, action.0.into()]);
        let target = StateId(target);
        is_new.then(|| (numbering.owner(target), [source, pack(numbering.local(target), action)]))
    };
    let mut relay = Relay::new(worker, at_source, |edge| add_edge(&mut builder, edge));
    for state in graph.states() {
        let target = components.of_state.get(state.index());
        for edge in edges.edges(state) {
            let source = edges.neighbour(edge);
            relay.post(numbering.owner(source), [pack(numbering.local(source), edges.action(edge)), target]);
        }
        relay.worker().report(Some(f64::from(state.0) / graph.len() as f64), || "contracting internal cycles".into());
    }
    relay.finish();
    Classes { of_state: &components.of_state, owned: components.owned }.finish(worker, graph, atoms, builder)
}

pub(crate) struct Classes<'a> {
    pub of_state: &'a NarrowVec,
    pub owned: usize,
}

impl Classes<'_> {
    /// The edges between the blocks of a stable partition. A state without an inert step has all those of its block.
    pub fn stable_edges(&self, worker: &mut Worker, rows: &Rows, equivalence: Equivalence) -> GraphBuilder {
        let (numbering, states) = (Numbering::new(worker), self.of_state.len());
        let (mut builder, mut recent) = (GraphBuilder::default(), Recent::new(states));
        worker.report(None, || "building the quotient".into());
        let mut courier = Courier::new(worker);
        for state in (0..states as u32).map(LocalId) {
            let block = StateId(self.of_state.get(state.index()));
            let is_inert =
                |slot| equivalence.may_be_inert(rows.action(slot)) && rows.target(slot) == Target::Block(block);
            if rows.slots(state).any(is_inert) || !recent.admits([block.0]) {
                continue;
            }
            for slot in rows.slots(state) {
                let target = match rows.target(slot) {
                    Target::Block(target) => target,
                    Target::Itself if equivalence.sees_divergence() => block,
                    Target::Itself | Target::Group(_) => continue,
                };
                let edge = [block.0, pack(numbering.local(target), rows.action(slot))];
                courier.post(numbering.owner(target), edge, |edge| add_edge(&mut builder, edge));
            }
        }
        courier.finish([], |edge| add_edge(&mut builder, edge));
        builder
    }

    pub fn finish(&self, worker: &mut Worker, graph: &Graph, chosen: &[usize], builder: GraphBuilder) -> Graph {
        let initial = self.image(worker, graph.initial.iter().map(|state| state.index()));
        let initial = initial.ones().map(|class| LocalId(class as u32)).collect();
        let mut atoms = vec![FixedBitSet::with_capacity(self.owned); graph.atoms.len()];
        for &atom in chosen {
            atoms[atom] = self.image(worker, graph.atoms[atom].ones());
        }
        builder.finish_without_repeats(worker, self.owned, initial, atoms)
    }

    /// This worker's classes that hold any of the states that the workers name.
    fn image(&self, worker: &mut Worker, states: impl Iterator<Item = usize>) -> FixedBitSet {
        let numbering = Numbering::new(worker);
        let mut image = FixedBitSet::with_capacity(self.owned);
        let mut insert = |[class]: [u64; 1]| image.insert(class as usize);
        let mut courier = Courier::new(worker);
        let mut previous = None;
        for class in states.map(|state| StateId(self.of_state.get(state))) {
            if previous.replace(class) != Some(class) {
                courier.post(numbering.owner(class), [numbering.local(class).0.into()], &mut insert);
            }
        }
        courier.finish([], insert);
        image
    }
}
