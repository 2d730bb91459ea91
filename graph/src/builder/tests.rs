//! The builder against a plain list of edges, with memory running short at random moments.

use std::borrow::Cow;
use std::collections::BTreeSet;

use statemill_cluster::{TEST_LAYOUTS, simulate};

use super::*;
use crate::reversing::Held;
use crate::testing::PlainGraph;
use crate::{Lts, NarrowVec, Numbering, Steps};

fn sorted(edges: impl IntoIterator<Item = Edge>) -> Vec<Edge> {
    let mut edges = Vec::from_iter(edges);
    edges.sort();
    edges
}

fn short_once_in<const TIMES: u32>(_: usize) -> Option<&'static Path> {
    (fastrand::u32(..TIMES) == 0).then_some(Path::new("/tmp"))
}

fn edges_of_system(lts: &Lts) -> Vec<Edge> {
    let row = |state| lts.steps(state).map(move |(action, target)| (lts.id(target), action, state));
    sorted(lts.states().flat_map(row))
}

#[test]
fn every_edge_is_kept_and_found_after_its_mark() {
    let mut spilled = 0;
    for seed in 0..200 {
        fastrand::seed(seed);
        let overflow = [|_| None, short_once_in::<1>, short_once_in::<4>, short_once_in::<30>][seed as usize % 4];
        let (mut builder, states) = (GraphBuilder { overflow, ..GraphBuilder::default() }, fastrand::u32(1..60));
        let (mut added, mut marks, actions) = (Vec::new(), vec![0], fastrand::u32(1..4));
        for _ in 0..fastrand::usize(..600) {
            let source = StateId(fastrand::u64(..) >> fastrand::u32(..64));
            let (action, target) = (Action(fastrand::u32(..actions)), LocalId(fastrand::u32(..states)));
            builder.add_edge(source, action, target);
            added.push((source, action, target));
            if fastrand::u32(..50) == 0 {
                builder.mark();
                marks.push(added.len());
            }
        }
        assert_eq!(builder.edge_count(), added.len());
        for mark in marks {
            assert_eq!(sorted(builder.edges_from(mark)), sorted(added[mark..].to_vec()), "seed {seed}");
        }
        spilled += usize::from(builder.spilled.is_some());
        assert_eq!(edges_of(&builder.into_rows(states as usize), states), sorted(added), "seed {seed}");
    }
    assert!((100..=150).contains(&spilled));
}

fn edges_of(rows: &Adjacency, states: u32) -> Vec<Edge> {
    let row = |state| rows.edges(state).map(move |edge| (rows.neighbour(edge), rows.action(edge), state));
    sorted((0..states).map(LocalId).flat_map(row))
}

fn turned((end, action, row): Edge) -> Edge {
    (StateId(row.0.into()), action, LocalId(end.0 as u32))
}

/// As a search gives them: by source, with a few sources left out and a few edges late.
fn nearly_by_source(states: u32) -> Vec<Edge> {
    let (actions, late_once_in) = ([1, 3, 300][fastrand::usize(..3)], [3, 40, 1000][fastrand::usize(..3)]);
    let mut edges = Vec::new();
    for source in 0..u64::from(states) {
        for _ in 0..fastrand::u32(..6) {
            let source = if fastrand::u32(..late_once_in) == 0 { fastrand::u64(..=source) } else { source };
            edges.push((StateId(source), Action(fastrand::u32(..actions)), LocalId(fastrand::u32(..states))));
        }
    }
    edges
}

#[test]
fn edges_by_source_give_both_directions_whichever_is_asked_for_first() {
    simulate(1, 1, |worker| {
        for seed in 0..400 {
            fastrand::seed(seed);
            let overflow = if seed % 4 == 0 { short_once_in::<8> } else { |_| None };
            let (mut builder, states) = (GraphBuilder { overflow, ..GraphBuilder::default() }, fastrand::u32(1..60));
            let (added, mut marks) = (nearly_by_source(states), vec![0]);
            for (count, &(source, action, target)) in (1..).zip(&added) {
                builder.add_edge(source, action, target);
                if fastrand::u32(..20) == 0 {
                    builder.mark();
                    marks.push(count);
                }
            }
            for mark in marks {
                assert_eq!(sorted(builder.edges_from(mark)), sorted(added[mark..].to_vec()), "seed {seed}");
            }
            let graph = builder.finish(worker, states as usize, Vec::new(), Vec::new());
            let (backward, forward) = (sorted(added.clone()), sorted(added.iter().copied().map(turned)));
            let mut held = Vec::new();
            for _ in 0..4 {
                match fastrand::u32(..3) {
                    0 => assert_eq!(edges_of(graph.predecessors(worker), states), backward, "seed {seed}"),
                    1 => assert_eq!(edges_of(graph.successors(worker), states), forward, "seed {seed}"),
                    _ => held.push(Lts::from_graph(worker, &graph, NarrowVec::zeros(graph.len()))),
                }
            }
            for lts in &held {
                assert_eq!(edges_of_system(lts), forward, "seed {seed}");
                for target in lts.states() {
                    let mut sources = lts.sources(Steps::All).row(target.index()).to_vec();
                    sources.sort();
                    let expected = backward.iter().filter(|edge| edge.2 == target).map(|edge| edge.0.0 as u32);
                    assert_eq!(sources, Vec::from_iter(expected), "seed {seed}");
                }
            }
            assert_eq!(edges_of(&graph.into_successors(worker), states), forward, "seed {seed}");
        }
    });
    let mut kept = 0;
    for seed in 0..100 {
        fastrand::seed(seed);
        let mut builder = GraphBuilder::default();
        nearly_by_source(40).into_iter().for_each(|(source, action, target)| builder.add_edge(source, action, target));
        kept += usize::from(builder.by_source.is_some());
    }
    assert!((40..80).contains(&kept), "{kept}: both forms are tested");
}

#[test]
fn joined_rows_have_each_edge_once() {
    for seed in 0..200 {
        fastrand::seed(seed);
        let edge = |_| {
            let neighbour = StateId(fastrand::u64(..6) << [0, 0, 32][fastrand::usize(..3)]);
            (neighbour, Action(fastrand::u32(..3)), LocalId(fastrand::u32(..8)))
        };
        let [own, more] = [(); 2].map(|()| Vec::from_iter((0..fastrand::u32(..100)).map(edge)));
        let mut builder = GraphBuilder::for_rows();
        own.iter().for_each(|&(source, action, target)| builder.add_edge(source, action, target));
        let row = |state| Vec::from_iter(more.iter().filter(|edge| edge.2 == state).map(|edge| (edge.1, edge.0)));
        let joined = builder.into_rows(8).joined_with(more.len(), |state| row(state).into_iter());
        let expected = Vec::from_iter(BTreeSet::from_iter(own.iter().chain(&more).copied()));
        assert_eq!(edges_of(&joined, 8), expected, "seed {seed}");
    }
}

#[test]
fn workers_get_both_directions_in_any_order_though_only_some_are_short_of_memory() {
    for (seed, (ranks, threads)) in (0..240).zip(TEST_LAYOUTS.into_iter().cycle()) {
        let mut random = fastrand::Rng::with_seed(seed);
        let actions = [1, 3, 300][random.usize(..3)];
        let plain = PlainGraph::random(&mut random, 60, 0, actions);
        let names = Vec::from_iter((0..actions).map(|action| Action(action * 1000)));
        simulate(ranks, threads, |worker| {
            let (mut random, numbering) = (random.clone(), Numbering::new(worker));
            let id = |state| PlainGraph::id_of(worker, state);
            let edges = Vec::from_iter(plain.edges.iter().map(|&(from, action, to)| (id(from), action, id(to))));
            let states = (0..plain.states).filter_map(|state| numbering.owned(id(state))).count();
            let at_own =
                |(end, action, own): (_, Action, _)| Some((end, names[action.0 as usize], numbering.owned(own)?));
            let backward = sorted(edges.iter().copied().filter_map(at_own));
            let forward = sorted(edges.iter().filter_map(|&(from, action, to)| at_own((to, action, from))));

            let is_short = random.usize(..3 * worker.count()) == worker.id().index();
            let overflow = if is_short { short_once_in::<1> } else { |_| None };
            let mut builder = GraphBuilder { overflow, ..GraphBuilder::default() };
            for &(from, action, to) in &edges {
                numbering.owned(to).into_iter().for_each(|to| builder.add_edge(from, action, to));
            }
            let mut graph = builder.finish(worker, states, Vec::new(), Vec::new());
            let mut systems = Vec::new();
            match random.u32(..4) {
                0 => _ = graph.predecessors(worker),
                1 => _ = graph.successors(worker),
                2 => systems.push(Lts::from_graph(worker, &graph, NarrowVec::zeros(states))),
                _ => {}
            }
            graph.rename_actions(&names);
            for _ in 0..3 {
                // The graph shares its rows with a system that lives on, or with one that is gone.
                if random.bool() {
                    let lts = Lts::from_graph(worker, &graph, NarrowVec::zeros(states));
                    assert_eq!(edges_of_system(&lts), forward, "seed {seed}");
                    systems.extend(random.bool().then_some(lts));
                }
                let (rows, expected) = match random.u32(..3) {
                    0 => (graph.predecessors(worker).clone(), &backward),
                    1 => (graph.successors(worker).clone(), &forward),
                    _ => {
                        let rows = Held::Rows(Cow::Owned(graph.successors(worker).clone()));
                        (
                            rows.reversed_by(worker, states, GraphBuilder { overflow, ..GraphBuilder::for_rows() }),
                            &backward,
                        )
                    }
                };
                assert_eq!(&edges_of(&rows, states as u32), expected, "seed {seed}");
            }
        });
    }
}
