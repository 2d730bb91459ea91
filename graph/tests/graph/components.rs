//! Components are the classes of mutual reachability, whichever search finds them.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use statemill_cluster::{TEST_LAYOUTS, Worker, simulate};
use statemill_graph::testing::PlainGraph;
use statemill_graph::{
    Action, LocalId, Lts, NarrowVec, STEP_STATES, StateId, components, components_besides, successors_first,
};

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

fn regions(worker: &mut Worker, lts: &Lts) -> NarrowVec {
    lts.with_ghosts(worker, lts.states().map(|state| lts.atoms[0][state.index()].into()).collect())
}

fn peel(worker: &mut Worker, lts: &Lts, regions: &NarrowVec, gather_limit: u64) -> Vec<LocalId> {
    successors_first(worker, lts, Vec::from_iter(regions.iter().map(|label| label + 1)), Vec::new(), gather_limit)
}

/// The lists have the states that reach no cycle, and are parts of one order if some list can always go on.
fn check_orders(reaches: &[Vec<bool>], mut lists: Vec<Vec<usize>>, seed: u64) {
    let states = 0..reaches.len();
    let onward = |from: usize| states.clone().filter(move |&to| to != from && reaches[from][to]);
    let mut is_done = vec![false; states.len()];
    lists.iter_mut().for_each(|list| list.reverse());
    while let Some(state) = lists.iter_mut().find_map(|list| list.pop_if(|state| onward(*state).all(|to| is_done[to])))
    {
        assert!(!std::mem::replace(&mut is_done[state], true), "seed {seed}");
    }
    assert!(lists.iter().all(Vec::is_empty), "seed {seed}");
    let is_on_cycle = Vec::from_iter(states.clone().map(|state| onward(state).any(|to| reaches[to][state])));
    let reaches_none = |from: usize| !states.clone().any(|to| reaches[from][to] && is_on_cycle[to]);
    assert_eq!(is_done, Vec::from_iter(states.clone().map(reaches_none)), "seed {seed}");
}

#[test]
fn the_states_that_reach_no_cycle_come_in_one_order() {
    for (seed, (ranks, threads)) in (0..240).zip(TEST_LAYOUTS.into_iter().cycle()) {
        let plain = PlainGraph::random(&mut fastrand::Rng::with_seed(seed), 60, 1, 1 + seed as u32 % 3);
        let lists = simulate(ranks, threads, |worker| {
            let lts = plain.lts(worker);
            let regions = regions(worker, &lts);
            // With a limit, the first order may be cut short anywhere.
            let known = if seed % 8 < 4 { Vec::new() } else { peel(worker, &lts, &regions, u64::MAX) };
            let bytes = Vec::from_iter(regions.iter().map(|label| label as u8 + 1));
            let order = successors_first(worker, &lts, bytes, known.clone(), 0);
            assert!(order.starts_with(&known), "seed {seed}");
            Vec::from_iter(order.iter().map(|state| lts.names.get(state.index()) as usize))
        });
        check_orders(&closure(&plain), lists, seed);
    }
}

/// Files are dealt to workers in stretches.
#[test]
fn a_path_within_one_worker_takes_few_supersteps_in_either_direction() {
    let (length, workers) = (4096, 3);
    for is_backward in [false, true] {
        let at = |place: usize| workers * if is_backward { length - 1 - place } else { place };
        let edges = (1..length).map(|place| (at(place - 1), Action::INTERNAL, at(place))).collect();
        let plain = PlainGraph { states: workers * length, initial: vec![at(0)], edges, atoms: Vec::new() };
        simulate(workers, 1, |worker| {
            let lts = plain.lts(worker);
            let before = worker.traffic().supersteps;
            assert_eq!(peel(worker, &lts, &NarrowVec::zeros(lts.near_len()), 0).len(), length);
            assert!(worker.traffic().supersteps - before < length as u64 / 8);
        });
    }
}

#[test]
fn an_order_that_is_cut_short_has_only_states_whose_successors_it_has() {
    // Every step of the path goes to another worker, and its first two states are a cycle.
    let (states, workers) = (600, 3);
    let edges = (1..states).map(|to| (to - 1, to)).chain([(1, 0)]).map(|(from, to)| (from, Action::INTERNAL, to));
    let plain = PlainGraph { states, initial: vec![0], edges: edges.collect(), atoms: Vec::new() };
    let shards = simulate(workers, 1, |worker| {
        let lts = plain.lts(worker);
        let regions = NarrowVec::zeros(lts.near_len());
        let order = peel(worker, &lts, &regions, u64::MAX);
        let roots = components_besides(worker, &lts, &regions, &order, u64::MAX);
        (Vec::from_iter(order.iter().map(|state| lts.names.get(state.index()) as usize)), roots)
    });
    assert!(shards.iter().all(|(order, _)| order.iter().rev().is_sorted()));
    let mut peeled = Vec::from_iter(shards.iter().flat_map(|(order, _)| order.iter().copied()));
    peeled.sort_unstable();
    assert!((1..states / 2).contains(&peeled.len()));
    assert_eq!(peeled, Vec::from_iter(states - peeled.len()..states));
    let mut roots = Vec::from_iter((0..states).map(|state| shards[state % workers].1.get(state / workers)));
    assert_eq!(roots[0], roots[1]);
    roots.sort_unstable();
    roots.dedup();
    assert_eq!(roots.len(), states - 1);
}

#[test]
fn components_match_the_transitive_closure() {
    for (seed, (ranks, threads)) in (0..240).zip(TEST_LAYOUTS.into_iter().cycle()) {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut plain = PlainGraph::random(&mut random, 60, 1, 1 + seed as u32 % 3);
        let reversed: Vec<_> = plain.edges.iter().map(|&(from, action, to)| (to, action, from)).collect();
        plain.edges.extend(reversed.into_iter().filter(|_| random.u8(..4) == 0));
        let (gather_limit, is_peeled_first) = ([0, 0, 30, 1000][random.usize(..4)], random.bool());
        let shards = simulate(ranks, threads, |worker| {
            let lts = plain.lts(worker);
            let regions = regions(worker, &lts);
            let roots = if is_peeled_first {
                let acyclic = peel(worker, &lts, &regions, gather_limit);
                components_besides(worker, &lts, &regions, &acyclic, gather_limit)
            } else {
                components(worker, &lts, &regions, gather_limit)
            };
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

/// Many batches of states, long rows, and labels on either side of 32 bits.
#[test]
fn larger_graphs_are_peeled_and_searched() {
    for seed in 0..48 {
        let (random, states) = (&mut fastrand::Rng::with_seed(seed), 150);
        let (ranks, threads) = TEST_LAYOUTS[seed as usize / 12];
        let mut heights = Vec::from_iter(0..states);
        random.shuffle(&mut heights);
        let mut edges = Vec::new();
        for from in 0..states {
            for _ in 0..[1, 2, 3, 30][random.usize(..4)] {
                let (to, action) = (random.usize(..states), Action(u32::from(seed % 2 == 0 && random.u8(..4) == 0)));
                if heights[to] <= heights[from] || random.u8(..16) < seed as u8 % 4 {
                    edges.push((from, action, to));
                }
            }
        }
        let atoms = vec![(0..states).map(|_| random.u8(..5) == 0).collect()];
        let plain = PlainGraph { states, initial: vec![0], edges, atoms };
        let label = [1, u64::from(u32::MAX) - 20, 1 << 40][seed as usize % 3];
        let shards = simulate(ranks, threads, |worker| {
            let lts = plain.lts(worker);
            let regions = regions(worker, &lts).iter().map(|region| region * label).collect();
            let order = peel(worker, &lts, &regions, 0);
            let roots = components_besides(worker, &lts, &regions, &order, [0, u64::MAX][seed as usize / 6 % 2]);
            (Vec::from_iter(order.iter().map(|state| lts.names.get(state.index()) as usize)), roots)
        });
        let (orders, roots): (Vec<_>, Vec<_>) = shards.into_iter().unzip();
        let (reaches, root) = (closure(&plain), |state: usize| roots[state % roots.len()].get(state / roots.len()));
        check_orders(&reaches, orders, seed);
        for (from, to) in (0..states).flat_map(|from| (0..from).map(move |to| (from, to))) {
            assert_eq!(root(from) == root(to), reaches[from][to] && reaches[to][from], "seed {seed}");
        }
    }
}

#[test]
fn a_worker_that_is_alone_hears_a_stop_within_a_pass() {
    let states = 3 * STEP_STATES;
    let edges = (0..states).map(|state| (state, Action::INTERNAL, (state + 1) % states)).collect();
    let ring = PlainGraph { states, initial: vec![0], edges, atoms: Vec::new() };
    simulate(1, 1, |worker| {
        let (lts, regions) = (ring.lts(worker), NarrowVec::zeros(states));
        for is_peeling in [true, false] {
            let flag = Arc::new(AtomicBool::new(false));
            let outcome = worker.abandonable(&flag, |worker| {
                flag.store(true, Ordering::Release);
                if is_peeling {
                    peel(worker, &lts, &regions, 0);
                } else {
                    components(worker, &lts, &regions, 0);
                }
            });
            assert_eq!(outcome, None);
        }
    });
}
