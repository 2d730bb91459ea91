//! Explanations, judged on the graph that was minimised and not on its quotient.

use std::collections::BTreeSet;

use statemill_cluster::{TEST_LAYOUTS, simulate};
use statemill_graph::testing::PlainGraph;
use statemill_graph::{Action, StateId};
use statemill_partition::{
    Equivalence, Explanation, Kind, Limits, Mismatch, Options, Unexplained, distinguish, minimize,
};

use crate::definition::Relation;
use crate::harness::equivalences;
use crate::{cases, modal};

const TAU: Action = Action::INTERNAL;
const BRANCHING: Equivalence = Equivalence { kind: Kind::Branching, divergence: false };

fn labels() -> Vec<String> {
    ["i", "a", "b", "c", "d"].map(String::from).into()
}

fn explain_all(
    plain: &PlainGraph,
    pairs: &[[usize; 2]],
    equivalence: Equivalence,
    (ranks, threads): (usize, usize),
    limits: Limits,
) -> Vec<Result<Explanation, Unexplained>> {
    let mut answers = simulate(ranks, threads, |worker| {
        let lts = plain.lts(worker);
        let quotient = minimize(worker, lts, &Options::new(equivalence, []));
        let blocks = worker.all_gather(&quotient.blocks.iter().collect::<Vec<_>>());
        let block = |state: usize| StateId(blocks[state % blocks.len()][state / blocks.len()]);
        let explain =
            |pair: &[usize; 2]| distinguish(worker, &quotient.lts, pair.map(block), equivalence, &labels(), limits);
        pairs.iter().filter_map(explain).collect()
    });
    answers.swap_remove(0)
}

fn explain(plain: &PlainGraph, pair: [usize; 2], equivalence: Equivalence) -> Explanation {
    explain_all(plain, &[pair], equivalence, (1, 1), Limits::default()).remove(0).unwrap()
}

fn graph(edges: impl IntoIterator<Item = (usize, u32, usize)>) -> PlainGraph {
    let edges: Vec<_> = edges.into_iter().map(|(from, action, to)| (from, Action(action), to)).collect();
    let states = edges.iter().map(|edge| edge.0.max(edge.2) + 1).max().unwrap();
    PlainGraph { states, initial: vec![0], edges, atoms: Vec::new() }
}

/// A graph, and some pairs of states that differ. Those that only just do so come first.
fn case(seed: u64, equivalence: Equivalence) -> (PlainGraph, Relation, Vec<[usize; 2]>) {
    let mut random = fastrand::Rng::with_seed(seed);
    let plain = cases::graph(&mut random);
    let relation = Relation::greatest(&plain, equivalence, &[]);
    let coarsest = Relation::greatest(&plain, Equivalence { kind: Kind::Safety, divergence: false }, &[]);
    let mut pairs: Vec<_> =
        (0..plain.states).flat_map(|one| (0..plain.states).map(move |other| [one, other])).collect();
    pairs.retain(|&[one, other]| !relation.holds(one, other));
    random.shuffle(&mut pairs);
    pairs.sort_by_key(|&[one, other]| !coarsest.holds(one, other));
    pairs.drain(pairs.len().min(4)..pairs.len().saturating_sub(4).max(pairs.len().min(4)));
    (plain, relation, pairs)
}

/// The least k at which the states are not k-bisimilar.
fn strong_depth(plain: &PlainGraph, [one, other]: [usize; 2]) -> u32 {
    let mut classes = vec![0; plain.states];
    let mut depth = 0;
    while classes[one] == classes[other] {
        let mut offers = vec![BTreeSet::new(); plain.states];
        plain.edges.iter().for_each(|&(from, action, to)| _ = offers[from].insert((action, classes[to])));
        classes = offers.iter().map(|own| offers.iter().position(|earlier| earlier == own).unwrap()).collect();
        depth += 1;
    }
    depth
}

fn check_mismatch(plain: &PlainGraph, [one, other]: [usize; 2], kind: Kind, mismatch: &Mismatch) -> bool {
    let after = |from: &BTreeSet<usize>, action| -> BTreeSet<_> {
        plain.edges.iter().filter(|edge| edge.1 == action && from.contains(&edge.0)).map(|edge| edge.2).collect()
    };
    let silently = |mut states: BTreeSet<usize>| {
        while kind != Kind::Strong && !after(&states, TAU).is_subset(&states) {
            states.extend(after(&states, TAU));
        }
        states
    };
    let ends = |start| mismatch.trace.iter().fold(silently([start].into()), |at, &action| silently(after(&at, action)));
    let can = |&state: &usize| {
        let here = BTreeSet::from([state]);
        match mismatch.step {
            Some(action) if kind == Kind::Orthogonal => !after(&here, action).is_empty(),
            Some(action) => !after(&silently(here), action).is_empty(),
            None => !(0..plain.states).fold(here, |at, _| after(&at, TAU)).is_empty(),
        }
    };
    let (challenger, defender) = if mismatch.by_first { (one, other) } else { (other, one) };
    ends(challenger).iter().any(can) && !ends(defender).iter().all(can)
}

#[test]
fn formulas_tell_the_states_apart_and_respect_the_equivalence() {
    for (seed, equivalence) in (0..80).flat_map(|seed| equivalences().map(move |it| (seed, it))) {
        let (plain, relation, pairs) = case(seed, equivalence);
        for (&pair, answer) in pairs.iter().zip(explain_all(&plain, &pairs, equivalence, (1, 1), Limits::default())) {
            let explanation = answer.unwrap();
            let context = format!("seed {seed}, {equivalence:?}, {pair:?}: {explanation:?}");
            let values = modal::values(&plain, &labels(), &explanation);
            assert_eq!(pair.map(|state| values[state]), [true, false], "{context}");
            for one in 0..plain.states {
                assert!((0..one).all(|other| !relation.holds(one, other) || values[one] == values[other]), "{context}");
            }
            assert!(check_mismatch(&plain, pair, equivalence.kind, &explanation.mismatch), "{context}");
            if equivalence.kind == Kind::Strong {
                assert_eq!(explanation.depth, strong_depth(&plain, pair), "{context}");
            }
        }
    }
}

#[test]
fn explanations_depend_on_neither_workers_nor_state_numbers() {
    for (seed, (equivalence, layout)) in
        (0..80).zip(Vec::from_iter(equivalences()).into_iter().cycle().zip(TEST_LAYOUTS.into_iter().cycle()))
    {
        let (plain, _, pairs) = case(seed, equivalence);
        let mirror = |state: usize| plain.states - 1 - state;
        let edges = plain.edges.iter().rev().map(|&(from, action, to)| (mirror(from), action, mirror(to))).collect();
        let mirrored_pairs: Vec<_> = pairs.iter().map(|pair| pair.map(mirror)).collect();
        assert_eq!(
            explain_all(
                &PlainGraph { edges, ..plain.clone() },
                &mirrored_pairs,
                equivalence,
                layout,
                Limits::default()
            ),
            explain_all(&plain, &pairs, equivalence, (1, 1), Limits::default()),
            "seed {seed}, {equivalence:?}"
        );
    }
}

#[test]
fn textbook_pairs_get_textbook_formulas() {
    // a.(b + c) against a.b + a.c
    let choice = graph([(0, 1, 2), (2, 2, 5), (2, 3, 5), (1, 1, 3), (1, 1, 4), (3, 2, 5), (4, 3, 5)]);
    assert_eq!(explain(&choice, [1, 0], Equivalence::STRONG).formula, "<a>[c]false");
    // a + τ.b + b against a + τ.b
    let shortcut = graph([(0, 1, 3), (0, 0, 2), (0, 2, 3), (1, 1, 3), (1, 0, 2), (2, 2, 3)]);
    assert_eq!(explain(&shortcut, [0, 1], BRANCHING).formula, "<tau*>(<tau*><a>true && <b>true)");
    let livelock = graph([(0, 0, 0), (0, 1, 2), (1, 1, 2)]);
    assert_eq!(explain(&livelock, [0, 1], Equivalence::STUTTERING).formula, "<tau*>diverges(true)");
}

#[test]
fn one_conjunct_serves_for_all_the_answers_that_it_rules_out() {
    // Only state 0 has an `a` to a state without `b`, although the answers differ among themselves.
    let answers = (3..9).flat_map(|to| [(0, 1, to), (1, 1, to), (to, 2, to - 1)]);
    assert_eq!(explain(&graph(answers.chain([(0, 1, 2)])), [0, 1], Equivalence::STRONG).formula, "<a>[b]false");
}

/// Without shared parts, the formula would double with each layer.
#[test]
fn formulas_stay_small_where_their_trees_are_exponential() {
    // Each state has steps to two neighbours in the layer below.
    let (width, layers) = (4, 60);
    let state = |layer: usize, column: usize| 1 + layer * width + column;
    let mut edges: Vec<_> = (0..width).map(|column| (state(0, column), column as u32 + 1, 0)).collect();
    for (layer, from, to) in
        (1..layers).flat_map(|layer| (0..width * width).map(move |it| (layer, it / width, it % width)))
    {
        edges.extend((to == from || to == (from + 1) % width).then_some((state(layer, from), 1, state(layer - 1, to))));
    }
    let (plain, pair) = (graph(edges), [state(layers - 1, 0), state(layers - 1, 1)]);
    let explanation = explain(&plain, pair, Equivalence::STRONG);
    let values = modal::values(&plain, &labels(), &explanation);
    assert_eq!((pair.map(|state| values[state]), explanation.depth), ([true, false], layers as u32));
    assert!(!explanation.definitions.is_empty(), "{explanation:?}");
    assert!(explanation.formula.len() + explanation.definitions.concat().len() < 200 * layers);
}

#[test]
fn a_deep_difference_takes_linear_effort_and_no_stack() {
    let length = 50_000;
    let ring = (0..length).map(|from| (from, if from + 1 == length { 2 } else { 1 }, (from + 1) % length));
    let plain = graph(ring.chain([(length, 1, length)]));
    let limits = Limits { effort: 500 * length as u64, ..Limits::default() };
    for equivalence in [Equivalence::STRONG, BRANCHING, Equivalence { kind: Kind::Weak, divergence: true }] {
        let explanation = explain_all(&plain, &[[0, length]], equivalence, (1, 1), limits).remove(0).unwrap();
        let mismatch = Mismatch { trace: vec![Action(1); length - 1], by_first: true, step: Some(Action(2)) };
        assert!(explanation.mismatch == mismatch && explanation.depth == length as u32);
        assert_eq!(explanation.formula.matches("<a>").count(), length - 1);
    }
}

#[test]
fn past_a_limit_there_is_no_explanation() {
    let chain = graph((0..100).map(|from| (from, 1, from + 1)));
    let answer = |limits| explain_all(&chain, &[[0, 1]], Equivalence::STRONG, (2, 1), limits).remove(0);
    assert_eq!(answer(Limits { size: 200, ..Limits::default() }), Err(Unexplained::Size));
    assert_eq!(answer(Limits { effort: 1000, ..Limits::default() }), Err(Unexplained::Effort));
    assert_eq!(answer(Limits { size: 201, ..Limits::default() }).unwrap().depth, 100);
}
