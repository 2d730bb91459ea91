//! Graphs too large for the definition, whose quotients are known. They span many supersteps, and a quadratic
//! refinement would not finish them.

use statemill_graph::Action;
use statemill_graph::testing::PlainGraph;
use statemill_partition::{Equivalence, Kind, Options};

use crate::harness::{distributed, equivalences, run};

const TAU: Action = Action::INTERNAL;
const BRANCHING: Equivalence = Equivalence { kind: Kind::Branching, divergence: false };

fn graph(
    states: usize,
    edges: impl Iterator<Item = (usize, Action, usize)>,
    atom: impl Fn(usize) -> bool,
) -> PlainGraph {
    PlainGraph { states, initial: vec![0], edges: edges.collect(), atoms: vec![(0..states).map(atom).collect()] }
}

#[test]
fn a_long_chain_takes_a_round_for_each_state() {
    let states = 100_000;
    let chain = graph(states, (1..states).map(|to| (to - 1, TAU, to)), |state| state % 2 == 0);
    for equivalence in [Equivalence::STRONG, BRANCHING, Equivalence::STUTTERING] {
        let outcome = run(&chain, (2, 1), &Options::new(equivalence, [0]));
        assert_eq!((&outcome.quotient, outcome.rounds), (&chain, states as u64 - 2));
    }
}

#[test]
fn a_graph_without_states_has_an_empty_quotient() {
    let empty = PlainGraph { states: 0, initial: Vec::new(), edges: Vec::new(), atoms: vec![Vec::new()] };
    for equivalence in equivalences() {
        assert_eq!(run(&empty, (2, 1), &Options::new(equivalence, [0])).quotient, empty);
    }
}

#[test]
fn two_giant_components_become_two_divergent_blocks() {
    let half = 1 << 16;
    let steps = |from: usize| [0, 1].map(|bit| (from, TAU, from / half * half + (2 * from + bit) % half));
    let plain = graph(2 * half, (0..2 * half).flat_map(steps).chain([(7, TAU, half)]), |state| state < half);
    for layout in [(1, 1), (3, 1)] {
        let outcome = run(&plain, layout, &distributed(Equivalence::STUTTERING, [0]));
        assert_eq!(outcome.quotient.edges, [(0, TAU, 0), (0, TAU, 1), (1, TAU, 1)]);
        assert!(outcome.blocks.iter().enumerate().all(|(state, &block)| block == state / half));
    }
}

#[test]
fn an_inert_path_with_distinct_exits_splits_in_one_round() {
    let teeth = 50_000;
    let exits = (0..teeth).map(|from| (from, Action(1 + from as u32), teeth));
    let mut comb = graph(teeth + 1, (1..teeth).map(|to| (to - 1, TAU, to)).chain(exits), |_| true);
    let options = Options::new(BRANCHING, []);
    let outcome = run(&comb, (1, 1), &options);
    assert_eq!((outcome.quotient.states, outcome.rounds), (teeth + 1, 1));
    // Once its last state offers every exit, the path is one class.
    comb.edges.extend((0..teeth).map(|exit| (teeth - 1, Action(1 + exit as u32), teeth)));
    let outcome = run(&comb, (1, 1), &options);
    assert_eq!((outcome.quotient.states, outcome.quotient.edges.len()), (2, teeth));
}

/// Many chains, two of which lack the last step. Most of a block is then dirty, and the few others have to move.
#[test]
fn unsigned_states_give_way_to_a_larger_group() {
    let (lanes, length) = (40, 60);
    let steps = (0..lanes * length).filter(|from| (from + 1) % length != 0).map(|from| (from, Action(1), from + 1));
    let ends = (0..lanes).map(|lane| ((lane + 1) * length - 1, Action(2 + u32::from(lane < 2)), lanes * length));
    let mut plain = graph(lanes * length + 1, steps.chain(ends), |_| true);
    // The atoms give each position its own block. Extra deadlocks make the common kind of end the one that moves.
    plain.states += 4000;
    let position = |state: usize| if state < lanes * length { state % length } else { length - 1 };
    plain.atoms = (0..6).map(|bit| (0..plain.states).map(|state| position(state) >> bit & 1 == 1).collect()).collect();
    plain.edges.retain(|&(from, action, _)| action == Action(1) || from >= 2 * length);
    for layout in [(1, 1), (2, 1)] {
        let outcome = run(&plain, layout, &distributed(Equivalence::STRONG, 0..6));
        let expected = |state: usize| state % length + if state < 2 * length { 0 } else { length };
        assert!((0..lanes * length).all(|state| outcome.blocks[state] == expected(state)));
        assert_eq!(outcome.quotient.states, 2 * length);
    }
}

/// Two hubs with an edge to every state of a chain stay together to the end, unless one lacks an edge.
#[test]
fn states_with_long_rows_wait_for_the_chain_that_they_lead_to() {
    let length = 30_000;
    for (missing, kind, layout) in [(0, Kind::Strong, (1, 1)), (1, Kind::Strong, (2, 1)), (1, Kind::Branching, (1, 1))]
    {
        let chain = (1..length).map(|to| (to - 1, Action(1), to));
        let hub = |hub: usize, missing: usize| (missing..length).map(move |to| (length + hub, Action(2), to));
        let plain = graph(length + 2, chain.chain(hub(0, 0)).chain(hub(1, missing)), |_| true);
        let outcome = run(&plain, layout, &Options::new(Equivalence { kind, divergence: false }, []));
        assert_eq!(outcome.quotient.states, length + 1 + missing);
    }
}
