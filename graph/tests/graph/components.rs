//! Components are the classes of mutual reachability, whichever search finds them.

use statemill_cluster::{TEST_LAYOUTS, simulate};
use statemill_graph::testing::PlainGraph;
use statemill_graph::{Action, StateId, components};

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
            let lts = plain.lts(worker);
            let regions = lts.states().map(|state| lts.atoms[0][state.index()].into()).collect();
            let regions = lts.with_ghosts(worker, regions);
            let roots = components(worker, &lts, &regions, gather_limit);
            roots.iter().map(|root| PlainGraph::number_of(worker, StateId(root))).collect::<Vec<_>>()
        });
        let component = |state: usize| shards[state % shards.len()][state / shards.len()];
        let reaches = closure(&plain);
        for (one, other) in (0..plain.states).flat_map(|one| (0..one).map(move |other| (one, other))) {
            assert_eq!(component(one) == component(other), reaches[one][other] && reaches[other][one], "seed {seed}");
        }
        assert!((0..plain.states).all(|state| component(component(state)) == component(state)), "seed {seed}");
    }
}
