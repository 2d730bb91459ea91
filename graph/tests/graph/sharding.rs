//! A sharded graph has the edges it was given, in both directions.

use statemill_cluster::{TEST_LAYOUTS, simulate};
use statemill_graph::testing::PlainGraph;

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
