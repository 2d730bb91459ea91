//! A sharded graph has the edges it was given, in both directions.

use statemill_cluster::{TEST_LAYOUTS, simulate};
use statemill_graph::testing::PlainGraph;
use statemill_graph::{Action, LtsBuilder, Near, Steps};

/// Every other graph has so many edges that all states have ghosts everywhere.
fn sparse_or_dense(random: &mut fastrand::Rng, actions: u32) -> PlainGraph {
    let mut plain = PlainGraph::random(random, 300, 0, actions);
    if random.bool() {
        let mut edge = |_| (random.usize(..plain.states), Action(random.u32(..actions)), random.usize(..plain.states));
        plain.edges.extend(Vec::from_iter((0..6 * plain.states).map(&mut edge)));
    }
    plain
}

#[test]
fn successor_lists_hold_every_edge() {
    for (seed, (ranks, threads)) in (0..40).zip(TEST_LAYOUTS.into_iter().cycle()) {
        let mut plain = PlainGraph::random(&mut fastrand::Rng::with_seed(seed), 50, 1, 3);
        let shards = simulate(ranks, threads, |worker| {
            let graph = plain.shard(worker);
            assert_eq!((graph.total_states, graph.total_edges), (plain.states as u64, plain.edges.len() as u64));
            let successors = graph.successors(worker);
            let number = |state| PlainGraph::number_of(worker, state);
            let edges = graph.states().flat_map(|state| successors.edges(state).map(move |edge| (state, edge)));
            let describe = |(state, edge)| {
                (number(graph.numbering.global(state)), successors.action(edge), number(successors.neighbour(edge)))
            };
            edges.map(describe).collect::<Vec<_>>()
        });
        let mut edges = shards.concat();
        edges.sort();
        plain.edges.sort();
        assert_eq!(edges, plain.edges, "seed {seed}");
    }
}

#[test]
fn a_system_made_of_a_graph_has_its_edges_at_both_ends() {
    for (seed, (ranks, threads)) in (0..48).zip(TEST_LAYOUTS.into_iter().cycle()) {
        let actions = [1, 3, 70_000][seed as usize / 4 % 3];
        let mut plain = sparse_or_dense(&mut fastrand::Rng::with_seed(seed), actions);
        let shards = simulate(ranks, threads, |worker| {
            let mut lts = plain.lts(worker);
            if seed >= 24 {
                (0..lts.near_len() as u32).for_each(|near| _ = lts.id(Near(near)));
                lts.forget_ghost_ids();
            }
            let names = lts.with_ghosts(worker, lts.names.clone());
            let (name, nears) = (|near: u32| names.get(near as usize) as usize, 0..lts.near_len() as u32);
            assert!(nears.clone().all(|near| PlainGraph::number_of(worker, lts.id(Near(near))) == name(near)));
            let steps = lts.states().flat_map(|from| lts.steps(from).map(move |(action, to)| (from, action, to)));
            let sources = lts.sources(Steps::All);
            let backward =
                nears.flat_map(|to| sources.row(to as usize).iter().map(move |&from| (name(from), name(to))));
            (
                Vec::from_iter(steps.map(|(from, action, to)| (name(from.0), action, name(to.0)))),
                Vec::from_iter(backward),
            )
        });
        let (forward, backward): (Vec<_>, Vec<_>) = shards.into_iter().unzip();
        let (mut forward, mut backward) = (forward.concat(), backward.concat());
        let mut pairs = Vec::from_iter(plain.edges.iter().map(|&(from, _, to)| (from, to)));
        [&mut forward, &mut plain.edges].into_iter().for_each(|edges| edges.sort());
        [&mut backward, &mut pairs].into_iter().for_each(|pairs| pairs.sort());
        assert_eq!((forward, backward), (plain.edges, pairs), "seed {seed}");
    }
}

#[test]
fn all_states_get_ghosts_where_most_need_them_and_not_for_the_sake_of_hubs() {
    let (states, workers) = (300, 3);
    for has_hubs in [false, true] {
        // The first state of each worker is a hub. Otherwise the first few of all are nobody's target.
        let target =
            |from: usize, turn: usize| if has_hubs { turn % workers } else { (from + turn).clamp(9, states - 1) };
        let edges = (0..states).flat_map(|from| (0..9).map(move |turn| (from, Action::INTERNAL, target(from, turn))));
        let plain =
            PlainGraph { states, initial: Vec::from_iter(0..states), edges: edges.collect(), atoms: Vec::new() };
        let expected = if has_hubs { states / workers + workers - 1 } else { states };
        simulate(workers, 1, |worker| {
            let (lts, mut builder) = (plain.lts(worker), LtsBuilder::default());
            for state in lts.states() {
                lts.steps(state).for_each(|(action, target)| builder.add_edge(state, action, lts.id(target)));
            }
            let copy = builder.finish(worker, lts.names.clone(), Vec::new(), Vec::new());
            assert_eq!([lts.near_len(), copy.near_len()], [expected; 2]);
        });
    }
}

#[test]
fn the_reachable_part_has_the_edges_of_the_reachable_states() {
    for (seed, (ranks, threads)) in (0..80).zip(TEST_LAYOUTS.into_iter().cycle()) {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut plain = sparse_or_dense(&mut random, [3, 300, 70_000, u32::MAX][seed as usize / 4 % 4]);
        plain.edges.retain(|edge| random.u8(..8) > 0 && edge.2 + 1 < plain.states);
        let shards = simulate(ranks, threads, |worker| {
            let mut lts = plain.lts(worker).reachable_part(worker);
            lts.remove_repeats(worker);
            let names = lts.with_ghosts(worker, lts.names.clone());
            let name = |position: usize| names.get(position) as usize;
            let edges = lts.states().flat_map(|state| lts.steps(state).map(move |step| (state, step)));
            edges.map(|(from, (action, to))| (name(from.index()), action, name(to.index()))).collect::<Vec<_>>()
        });
        let mut reached = plain.initial.clone();
        while let Some(edge) = plain.edges.iter().find(|edge| reached.contains(&edge.0) && !reached.contains(&edge.2)) {
            reached.push(edge.2);
        }
        let mut edges = shards.concat();
        edges.sort();
        plain.edges.retain(|edge| reached.contains(&edge.0));
        plain.edges.sort();
        plain.edges.dedup();
        assert_eq!(edges, plain.edges, "seed {seed}");
    }
}
