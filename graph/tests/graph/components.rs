//! Components are the classes of mutual reachability, whichever search finds them.

use std::collections::BTreeSet;

use statemill_cluster::{TEST_LAYOUTS, simulate};
use statemill_graph::testing::PlainGraph;
use statemill_graph::{Action, Components, LocalId, NarrowVec};

fn closure(plain: &PlainGraph) -> Vec<Vec<bool>> {
    let states = 0..plain.states;
    let mut reaches: Vec<Vec<bool>> =
        states.clone().map(|from| states.clone().map(|to| from == to).collect()).collect();
    for &(from, action, to) in &plain.edges {
        reaches[from][to] |= action == Action::INTERNAL && plain.atoms[0][from] == plain.atoms[0][to];
    }
    for via in states.clone() {
        for from in states.clone() {
            for to in states.clone() {
                reaches[from][to] |= reaches[from][via] && reaches[via][to];
            }
        }
    }
    reaches
}

#[test]
fn components_match_the_transitive_closure() {
    for (seed, (ranks, threads)) in (0..240).zip(TEST_LAYOUTS.into_iter().cycle()) {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut plain = PlainGraph::random(&mut random, 60, 1, 1 + seed as u32 % 3);
        let reversed: Vec<_> = plain.edges.iter().map(|&(from, action, to)| (to, action, from)).collect();
        plain.edges.extend(reversed.into_iter().filter(|_| random.u8(..4) == 0));
        let gather_limit = [0, 0, 30, 1000][random.usize(..4)];
        let shards = simulate(ranks, threads, |worker| {
            let graph = plain.shard(worker);
            let regions: Vec<u32> = graph.states().map(|state| graph.atoms[0][state.index()].into()).collect();
            let found = Components::find(worker, &graph, &NarrowVec::from(regions), gather_limit);
            let owned: Vec<_> = (0..found.owned as u32).map(|id| graph.numbering.global(LocalId(id)).0).collect();
            (found.of_state, owned)
        });
        let component = |state: usize| shards[state % shards.len()].0.get(state / shards.len());
        let reaches = closure(&plain);
        for (one, other) in (0..plain.states).flat_map(|one| (0..one).map(move |other| (one, other))) {
            assert_eq!(component(one) == component(other), reaches[one][other] && reaches[other][one], "seed {seed}");
        }
        let owned: BTreeSet<u64> = shards.iter().flat_map(|shard| shard.1.clone()).collect();
        assert_eq!(owned, (0..plain.states).map(component).collect(), "seed {seed}");
    }
}
