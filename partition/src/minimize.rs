//! The steps from a graph to its quotient: contract internal cycles, refine, collapse each block to a state.

use statemill_cluster::Worker;
use statemill_graph::{Components, Graph, LocalId, NarrowVec, Relay, StateId};

use crate::partition::Partition;
use crate::refinement::Refinement;
use crate::{Equivalence, alone, collapse};

/// A superstep costs about as much as one worker spends on this many states and edges.
const SUPERSTEP_WORTH: u64 = 32;
/// The search for cycles gathers its remainder whether or not rounds are thin, so it gathers less.
const CYCLE_REMAINDER_SHARE: u64 = 32;

#[derive(Clone, Debug)]
pub struct Options {
    pub equivalence: Equivalence,
    /// The numbers of the atoms that equivalent states agree on.
    pub atoms: Vec<usize>,
    /// The most states and edges, counted together, that may move to one worker to save rounds.
    pub gather_limit: u64,
}

impl Options {
    pub fn new(equivalence: Equivalence, atoms: impl IntoIterator<Item = usize>) -> Self {
        Self { equivalence, atoms: atoms.into_iter().collect(), gather_limit: 1 << 22 }
    }
}

#[derive(Debug)]
pub struct Quotient {
    /// A state for each block, and no edge twice. Atoms keep their numbers; those that were not chosen hold nowhere.
    /// Under branching, inert steps are left out, and with divergence a divergent block has an internal self-loop.
    pub graph: Graph,
    /// How many rounds split a block.
    pub rounds: u64,
    pub(crate) blocks: NarrowVec,
}

impl Quotient {
    /// The state of the quotient that stands for one of this worker's states.
    #[inline]
    pub fn block(&self, state: LocalId) -> StateId {
        StateId(self.blocks.get(state.index()))
    }
}

/// The quotient by the coarsest equivalence of the chosen kind that respects the chosen atoms. Collective.
pub fn minimize(worker: &mut Worker, graph: &Graph, options: &Options) -> Quotient {
    let partition = Partition::by_atoms(worker, graph, &options.atoms);
    if !options.equivalence.has_inert_steps() {
        return refine(worker, graph, partition, options);
    }
    let components = Components::find(worker, graph, partition.blocks(), options.gather_limit / CYCLE_REMAINDER_SHARE);
    if worker.sum([components.owned as u64]) == [graph.total_states] {
        drop(components);
        return refine(worker, graph, partition, options);
    }
    drop(partition);
    let contracted = collapse::contract(worker, graph, &components, &options.atoms);
    let partition = Partition::by_atoms(worker, &contracted, &options.atoms);
    let quotient = refine(worker, &contracted, partition, options);
    Quotient { blocks: blocks_of_members(worker, graph, &components, &quotient.blocks), ..quotient }
}

/// Under branching, the only internal cycles inside a block of `partition` must be self-loops.
pub(crate) fn refine(worker: &mut Worker, graph: &Graph, partition: Partition, options: &Options) -> Quotient {
    let size = graph.total_states + graph.total_edges;
    let may_gather = worker.count() > 1 && size <= options.gather_limit;
    let mut refinement = Refinement::new(worker, graph, partition, options.equivalence);
    while refinement.round(worker) {
        if may_gather && refinement.supersteps() * SUPERSTEP_WORTH > size {
            drop(refinement);
            return alone::refine_on_leader(worker, graph, options);
        }
    }
    refinement.into_quotient(worker, &options.atoms)
}

fn blocks_of_members(worker: &mut Worker, graph: &Graph, components: &Components, blocks: &NarrowVec) -> NarrowVec {
    let numbering = graph.numbering;
    let mut of_state = NarrowVec::zeros(graph.len());
    let answer = |[component, asker]: [u64; 2]| {
        let asker = StateId(asker);
        Some((numbering.owner(asker), [numbering.local(asker).0.into(), blocks.get(component as usize)]))
    };
    let mut relay = Relay::new(worker, answer, |[state, block]| of_state.set(state as usize, block));
    for state in graph.states() {
        let component = StateId(components.of_state.get(state.index()));
        relay.post(numbering.owner(component), [numbering.local(component).0.into(), numbering.global(state).0]);
    }
    relay.finish();
    of_state
}
