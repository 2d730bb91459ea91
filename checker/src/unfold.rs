//! Turns atoms of steps into atoms of states: a state gets a copy for each set of them that an edge into it has.
//!
//! Justice needs none of this. It is for the step atoms that a formula or a compassion constraint reads.

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;
use statemill_cluster::Worker;
use statemill_graph::{Action, Courier, Graph, GraphBuilder, LocalId, StateId};

use crate::Path;
use crate::steps::Actions;

/// The graph's own states keep their numbers, and stand for an arrival by no such atom, which may never happen.
pub struct Unfolded {
    /// Edges keep their actions, and a step atom holds where the step just taken has it.
    pub graph: Graph,
    originals: usize,
    /// For each copy, in order, its state and the least action that has its step atoms.
    copies: Vec<(LocalId, Action)>,
}

impl Unfolded {
    /// Collective. Each step atom comes with its number among the graph's atoms, and no internal step has it.
    pub fn new(worker: &mut Worker, graph: &Graph, step_atoms: &[(usize, Actions)]) -> Self {
        let (edges, numbering, originals) = (graph.predecessors(worker), graph.numbering, graph.len());
        let kinds = least_alike(step_atoms);
        let kind = |edge| kinds.get(edges.action(edge).0 as usize).copied().unwrap_or(Action::INTERNAL);
        let (mut copies, mut entering) = (Vec::new(), GraphBuilder::default());
        let mut first_copies = Vec::with_capacity(originals + 1);
        for state in graph.states() {
            let mut own: Vec<_> = edges.edges(state).map(kind).filter(|&kind| kind != Action::INTERNAL).collect();
            own.sort_unstable();
            own.dedup();
            let first = originals + copies.len();
            for edge in edges.edges(state) {
                let target = own.binary_search(&kind(edge)).map_or(state, |copy| local(first + copy));
                entering.add_edge(edges.neighbour(edge), edges.action(edge), target);
            }
            first_copies.push(local(first).0);
            copies.extend(own.into_iter().map(|kind| (state, kind)));
        }
        let states = originals + copies.len();
        first_copies.push(local(states).0);

        // So far no edge leaves a copy.
        let entering = entering.finish(worker, states, Vec::new(), Vec::new());
        let (leaving, mut builder) = (entering.successors(worker), GraphBuilder::default());
        let mut add = |[source, end]: [u64; 2]| {
            builder.add_edge(StateId(source), Action((end >> 32) as u32), LocalId(end as u32));
        };
        let mut courier = Courier::new(worker);
        for state in graph.states() {
            for source in (first_copies[state.index()]..first_copies[state.index() + 1]).map(LocalId).chain([state]) {
                for edge in leaving.edges(state) {
                    let target = leaving.neighbour(edge);
                    let end = u64::from(leaving.action(edge).0) << 32 | u64::from(numbering.local(target).0);
                    courier.post(numbering.owner(target), [numbering.global(source).0, end], &mut add);
                }
            }
        }
        courier.finish([], add);
        drop(entering);

        let atom = |(number, holds): (usize, &FixedBitSet)| {
            let actions = step_atoms.iter().find(|(atom, _)| *atom == number).map(|(_, actions)| actions);
            let mut holds = if actions.is_some() { FixedBitSet::new() } else { holds.clone() };
            holds.grow(states);
            for (copy, (state, kind)) in (originals..).zip(&copies) {
                holds.set(copy, actions.map_or(holds[state.index()], |actions| actions.contains(kind.0 as usize)));
            }
            holds
        };
        let atoms = graph.atoms.iter().enumerate().map(atom).collect();
        Self { graph: builder.finish(worker, states, graph.initial.clone(), atoms), originals, copies }
    }

    /// The state that it is a copy of, and what tells it from the other copies.
    pub fn original(&self, state: LocalId) -> (LocalId, Action) {
        state.index().checked_sub(self.originals).map_or((state, Action::INTERNAL), |copy| self.copies[copy])
    }

    /// Collective. The same steps in the graph that was unfolded.
    pub fn fold(&self, worker: &mut Worker, path: &mut Path) {
        let numbering = self.graph.numbering;
        let owned = (0..).zip(&path.states).filter_map(|(at, &id)| Some((at, numbering.owned(id)?)));
        let own: Vec<_> = owned.flat_map(|(at, state)| [at, numbering.global(self.original(state).0).0]).collect();
        for &[at, id] in worker.all_gather(&own).concat().as_chunks().0 {
            path.states[at as usize] = StateId(id);
        }
    }
}

fn local(number: usize) -> LocalId {
    LocalId(number.try_into().expect("a worker has fewer than 2³² states and copies"))
}

/// For each action, the least that has the same step atoms.
fn least_alike(step_atoms: &[(usize, Actions)]) -> Vec<Action> {
    let mut least = FxHashMap::default();
    let actions = 0..step_atoms.iter().map(|(_, actions)| actions.len()).max().unwrap_or(0);
    let truths = |action| Vec::from_iter(step_atoms.iter().map(|(_, actions)| actions.contains(action)));
    actions.map(|action| *least.entry(truths(action)).or_insert(Action(action as u32))).collect()
}
