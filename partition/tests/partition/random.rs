//! Seeded random graphs against the definitions.

use std::collections::BTreeSet;

use statemill_cluster::TEST_LAYOUTS;
use statemill_graph::Action;
use statemill_graph::testing::PlainGraph;
use statemill_partition::{Equivalence, Options};

use crate::definition::equivalent_pairs;
use crate::harness::{EQUIVALENCES, Outcome, distributed, run};

/// Several copies of each state, with edges to some copies of its successors and a few edges that spoil the likeness.
/// Blocks are then large, and split late.
fn inflated(random: &mut fastrand::Rng, small: &PlainGraph, copies: usize) -> PlainGraph {
    let states = small.states * copies;
    let mut edges = Vec::new();
    for copy in 0..copies {
        for &(from, action, to) in &small.edges {
            for _ in 0..random.usize(1..=2) {
                edges.push((from * copies + copy, action, to * copies + random.usize(..copies)));
            }
        }
    }
    for _ in 0..random.usize(..3) {
        edges.push((random.usize(..states), Action::INTERNAL, random.usize(..states)));
    }
    let atoms = small.atoms.iter().map(|holds| (0..states).map(|state| holds[state / copies]).collect()).collect();
    PlainGraph { states, initial: vec![0], edges, atoms }
}

fn case(seed: u64) -> (PlainGraph, Vec<usize>) {
    let mut random = fastrand::Rng::with_seed(seed);
    let actions = random.u32(1..=3);
    let plain = if random.bool() {
        PlainGraph::random(&mut random, 40, 3, actions)
    } else {
        let small = PlainGraph::random(&mut random, 7, 3, actions);
        inflated(&mut random, &small, 9)
    };
    (plain, (0..3).filter(|_| random.u8(..5) < 2).collect())
}

fn side_by_side(one: &PlainGraph, other: &PlainGraph) -> PlainGraph {
    let mut both = one.clone();
    both.states += other.states;
    both.edges.extend(other.edges.iter().map(|&(from, action, to)| (one.states + from, action, one.states + to)));
    both.atoms.iter_mut().zip(&other.atoms).for_each(|(holds, more)| holds.extend(more));
    both
}

fn check_against_definition(plain: &PlainGraph, options: &Options, outcome: &Outcome, seed: u64) {
    let Outcome { blocks, quotient, .. } = outcome;
    // Each state is equivalent to its own block and no other, so the blocks are the classes.
    let related = equivalent_pairs(&side_by_side(plain, quotient), options.equivalence, &options.atoms);
    for (state, &own) in blocks.iter().enumerate() {
        let equivalent: Vec<_> = (0..quotient.states).filter(|block| related[state][plain.states + block]).collect();
        assert_eq!(equivalent, [own], "seed {seed}, {options:?}, state {state}");
    }
    let is_inert = |&(from, action, to): &(usize, Action, usize)| {
        options.equivalence != Equivalence::STRONG && action == Action::INTERNAL && from == to
    };
    let images = plain.edges.iter().map(|&(from, action, to)| (blocks[from], action, blocks[to]));
    let expected: BTreeSet<_> = images.filter(|edge| !is_inert(edge)).collect();
    let (loops, steps): (Vec<_>, Vec<_>) = quotient.edges.iter().copied().partition(is_inert);
    assert_eq!(steps, Vec::from_iter(expected), "seed {seed}, {options:?}");
    assert!(loops.is_sorted_by(|one, other| one < other), "seed {seed}");
    assert!(loops.is_empty() || options.equivalence == Equivalence::STUTTERING, "seed {seed}");
    let initial: BTreeSet<_> = plain.initial.iter().map(|&state| blocks[state]).collect();
    assert_eq!(quotient.initial, Vec::from_iter(initial), "seed {seed}");
}

#[test]
fn quotients_meet_the_definition_and_do_not_reduce_again() {
    for seed in 0..400 {
        let (plain, atoms) = case(seed);
        for equivalence in EQUIVALENCES {
            let options = distributed(equivalence, atoms.clone());
            let outcome = run(&plain, (1, 1), &options);
            check_against_definition(&plain, &options, &outcome, seed);
            assert_eq!(run(&outcome.quotient, (1, 1), &options).quotient, outcome.quotient, "seed {seed}");
        }
    }
}

#[test]
fn the_result_does_not_depend_on_the_workers() {
    for (seed, &layout) in (0..120).zip(TEST_LAYOUTS[1..].iter().cycle()) {
        let (plain, atoms) = case(seed);
        for equivalence in EQUIVALENCES {
            let options = if seed % 4 == 0 {
                Options::new(equivalence, atoms.clone())
            } else {
                distributed(equivalence, atoms.clone())
            };
            assert_eq!(run(&plain, layout, &options), run(&plain, (1, 1), &options), "seed {seed}, {options:?}");
        }
    }
}

#[test]
fn any_number_of_atoms_makes_the_initial_partition() {
    for (seed, layout) in (0..8).zip(TEST_LAYOUTS.into_iter().cycle()) {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut plain = PlainGraph::random(&mut random, 30, 0, 1);
        plain.atoms = vec![vec![true; plain.states]; 200];
        for atom in [0, 62, 63, 64, 199] {
            plain.atoms[atom][random.usize(..plain.states)] = false;
        }
        let options = distributed(Equivalence::STUTTERING, 0..200);
        check_against_definition(&plain, &options, &run(&plain, layout, &options), seed);
    }
}
