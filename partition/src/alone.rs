//! Refinement of a small graph on the leader, for when supersteps cost more than the work in them.
//!
//! It starts over, so that the rounds are those that any number of workers would count.

use fixedbitset::FixedBitSet;
use statemill_cluster::{Worker, WorkerId};
use statemill_graph::{Action, Courier, Graph, GraphBuilder, LocalId, NarrowVec, StateId};

use crate::minimize::refine;
use crate::partition::Partition;
use crate::{Options, Quotient};

pub(crate) fn refine_on_leader(worker: &mut Worker, graph: &Graph, options: &Options) -> Quotient {
    let lengths: Vec<usize> = worker.all_gather(&[graph.len() as u64]).iter().map(|words| words[0] as usize).collect();
    let mut alone = worker.alone();
    let whole = gather(worker, &mut alone, graph, &lengths);
    let partition = Partition::by_atoms(&mut alone, &whole, &options.atoms);
    let quotient = refine(&mut alone, &whole, partition, options);
    drop(whole);

    let mut blocks = NarrowVec::zeros(graph.len());
    let mut record = |[state, block]: [u64; 2]| blocks.set(state as usize, block);
    let on_leader = |state: StateId| graph.numbering.global_at(WorkerId::LEADER, LocalId(state.0 as u32));
    let homes = worker.all().zip(&lengths).flat_map(|(owner, &length)| (0..length).map(move |state| (owner, state)));
    let mut courier = Courier::new(worker);
    for (position, (owner, state)) in homes.take(quotient.blocks.len()).enumerate() {
        courier.post(owner, [state as u64, on_leader(quotient.block(LocalId(position as u32))).0], &mut record);
    }
    let [rounds] = courier.finish([quotient.rounds], record);

    let (small, mut builder) = (quotient.graph, GraphBuilder::default());
    for state in small.states() {
        for edge in small.predecessors.edges(state) {
            builder.add_edge(on_leader(small.predecessors.neighbour(edge)), small.predecessors.action(edge), state);
        }
    }
    Quotient { graph: builder.finish(worker, small.len(), small.initial, small.atoms), rounds, blocks }
}

/// The shards one after another on the leader, and an empty graph elsewhere.
fn gather(worker: &mut Worker, alone: &mut Worker, graph: &Graph, lengths: &[usize]) -> Graph {
    let (numbering, edges) = (graph.numbering, &graph.predecessors);
    let starts: Vec<u64> = (0..lengths.len()).map(|owner| lengths[..owner].iter().sum::<usize>() as u64).collect();
    let own_start = starts[worker.id().index()];
    let position = |state| starts[numbering.owner(state).index()] + u64::from(numbering.local(state).0);

    let mut builder = GraphBuilder::default();
    let mut add = |[source, action, target]: [u64; 3]| {
        builder.add_edge(StateId(source), Action(action as u32), LocalId(target as u32));
    };
    let mut courier = Courier::new(worker);
    for state in graph.states() {
        for edge in edges.edges(state) {
            let record = [position(edges.neighbour(edge)), edges.action(edge).0.into(), own_start + u64::from(state.0)];
            courier.post(WorkerId::LEADER, record, &mut add);
        }
    }
    courier.finish([], add);

    let states = if worker.is_leader() { graph.total_states as usize } else { 0 };
    let mut gather_states = |own: &mut dyn Iterator<Item = usize>| {
        let positions: Vec<u64> = own.map(|state| own_start + state as u64).collect();
        worker.gather(&positions).into_iter().flatten().map(|position| position as usize)
    };
    let initial = gather_states(&mut graph.initial.iter().map(|state| state.index()));
    let initial = initial.map(|state| LocalId(state as u32)).collect();
    let gather_atom = |atom: &FixedBitSet| {
        let mut holds = FixedBitSet::with_capacity(states);
        holds.extend(gather_states(&mut atom.ones()));
        holds
    };
    builder.finish(alone, states, initial, graph.atoms.iter().map(gather_atom).collect())
}
