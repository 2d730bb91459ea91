//! The builder against a plain list of edges, with memory running short at random moments.

use std::collections::BTreeSet;

use super::*;
use crate::{Lts, NarrowVec, Steps};

fn sorted(edges: impl IntoIterator<Item = Edge>) -> Vec<Edge> {
    let mut edges = Vec::from_iter(edges);
    edges.sort();
    edges
}

fn short_once_in<const TIMES: u32>(_: usize) -> Option<&'static Path> {
    (fastrand::u32(..TIMES) == 0).then_some(Path::new("/tmp"))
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
    statemill_cluster::simulate(1, 1, |worker| {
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
                    0 => assert_eq!(edges_of(&graph.predecessors, states), backward, "seed {seed}"),
                    1 => assert_eq!(edges_of(graph.successors(worker), states), forward, "seed {seed}"),
                    _ => held.push(Lts::from_graph(worker, &graph, NarrowVec::zeros(graph.len()))),
                }
            }
            for lts in &held {
                let row = |state| lts.steps(state).map(move |(action, target)| (lts.id(target), action, state));
                assert_eq!(sorted(lts.states().flat_map(row)), forward, "seed {seed}");
                for target in lts.states() {
                    let mut sources = lts.sources(Steps::All).row(target.index()).to_vec();
                    sources.sort();
                    let expected = backward.iter().filter(|edge| edge.2 == target).map(|edge| edge.0.0 as u32);
                    assert_eq!(sources, Vec::from_iter(expected), "seed {seed}");
                }
            }
            let mut visited = Vec::new();
            graph.at_sources(worker, |source, action, target| visited.push((target, action, source)));
            assert_eq!(sorted(visited), forward, "seed {seed}");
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
