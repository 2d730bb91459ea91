//! Minimises a plain graph on a simulated job, and puts the result together in a numbering of its own.

use std::collections::HashMap;

use statemill_cluster::simulate;
use statemill_graph::testing::PlainGraph;
use statemill_partition::{Equivalence, Kind, Options, Quotient, minimize};

pub fn equivalences() -> impl Iterator<Item = Equivalence> {
    Kind::ALL.into_iter().flat_map(|kind| [false, true].map(|divergence| Equivalence { kind, divergence }))
}

/// Blocks are numbered by their least member, and lists are sorted.
#[derive(Debug, PartialEq)]
pub struct Outcome {
    pub blocks: Vec<usize>,
    pub quotient: PlainGraph,
    pub rounds: u64,
    pub least_k: Option<u64>,
}

pub fn distributed(equivalence: Equivalence, atoms: impl IntoIterator<Item = usize>) -> Options {
    Options { gather_limit: 0, ..Options::new(equivalence, atoms) }
}

pub fn run(plain: &PlainGraph, (ranks, threads): (usize, usize), options: &Options) -> Outcome {
    let shards = simulate(ranks, threads, |worker| {
        let lts = plain.lts(worker);
        minimize(worker, lts, options)
    });
    outcome(plain, &shards)
}

pub fn outcome(plain: &PlainGraph, shards: &[Quotient]) -> Outcome {
    let mut numbers = HashMap::new();
    let mut number_block = |state: usize| {
        let block = shards[state % shards.len()].block(statemill_graph::LocalId((state / shards.len()) as u32));
        let next = numbers.len();
        *numbers.entry(block).or_insert(next)
    };
    let blocks = (0..plain.states).map(&mut number_block).collect();
    let states = numbers.len();
    let atoms = vec![vec![false; states]; plain.atoms.len()];
    let mut quotient = PlainGraph { states, initial: Vec::new(), edges: Vec::new(), atoms };
    for shard in shards {
        let graph = &shard.lts;
        assert_eq!((graph.total_states, shard.rounds), (states as u64, shards[0].rounds));
        let number = |state| numbers[&graph.numbering.global(state)];
        quotient.initial.extend(graph.initial.iter().copied().map(number));
        for state in graph.states() {
            quotient
                .edges
                .extend(graph.steps(state).map(|(action, to)| (number(state), action, numbers[&graph.id(to)])));
            for (atom, holds) in quotient.atoms.iter_mut().zip(&graph.atoms) {
                atom[number(state)] = holds[state.index()];
            }
        }
    }
    quotient.initial.sort();
    quotient.edges.sort();
    Outcome { blocks, quotient, rounds: shards[0].rounds, least_k: shards[0].least_k }
}
