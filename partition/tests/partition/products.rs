//! Branching bisimulation on thousands of states, against signatures that are made from scratch in every round. At this
//! size states wait for each other, rounds take few of them, and most join a group without being looked up.

use fastrand::Rng;
use statemill_cluster::TEST_LAYOUTS;
use statemill_graph::Action;
use statemill_graph::testing::PlainGraph;
use statemill_partition::{Equivalence, Kind, Options};

use crate::harness::run;
use crate::signatures::naive;

const TAU: Action = Action::INTERNAL;

/// A small random graph beside two counters that mostly step unseen, with a few hubs. The counters may wrap round.
fn product(random: &mut Rng) -> PlainGraph {
    let actions = random.u32(1..4);
    let mut small = PlainGraph::random(random, 12, 2, actions);
    if random.bool() {
        small.edges.retain(|&(from, action, to)| from <= to || action != TAU);
    }
    let (width, height, wraps) = (random.usize(10..30), random.usize(10..30), random.u8(..4) == 0);
    let states = small.states * width * height;
    let mut numbers = Vec::from_iter(0..states);
    match random.u8(..3) {
        0 => random.shuffle(&mut numbers),
        1 => numbers.reverse(),
        _ => {}
    }
    let at = |state: usize, x: usize, y: usize| numbers[(x * height + y) * small.states + state];
    let (mut edges, mut atoms) = (Vec::new(), vec![vec![false; states]; 2]);
    for (x, y) in (0..width).flat_map(|x| (0..height).map(move |y| (x, y))) {
        edges.extend(small.edges.iter().map(|&(from, action, to)| (at(from, x, y), action, at(to, x, y))));
        for state in 0..small.states {
            let from = at(state, x, y);
            edges.extend((x + 1 < width || wraps && y < 3).then(|| (from, TAU, at(state, (x + 1) % width, y))));
            edges.extend((y + 1 < height).then(|| (from, TAU, at(state, x, y + 1))));
            (atoms[0][from], atoms[1][from]) = (small.atoms[0][state], small.atoms[1][state] && x % 9 > 5);
        }
    }
    for _ in 0..random.usize(..4) {
        let hub = at(random.usize(..small.states), 0, 0);
        edges.extend((0..40).map(|_| (hub, TAU, at(random.usize(..small.states), 1, random.usize(..height)))));
    }
    PlainGraph { states, initial: vec![0], edges, atoms }
}

#[test]
fn products_have_the_quotient_of_plain_signatures() {
    for (seed, layout) in (0..32).zip(TEST_LAYOUTS.into_iter().cycle()) {
        let mut random = Rng::with_seed(seed);
        let (plain, divergence) = (product(&mut random), random.u8(..4) > 0);
        let mut options = Options::new(Equivalence { kind: Kind::Branching, divergence }, [0, 1]);
        options.gather_limit = random.choice([0, u64::MAX]).unwrap();
        options.signature_bytes = random.choice([usize::MAX, usize::MAX, 4000]).unwrap();
        options.least_states_for_quick_rounds = random.choice([0, u64::MAX]).unwrap();
        let outcome = run(&plain, layout, &options);
        assert!((outcome.blocks, outcome.quotient.edges) == naive(&plain, divergence), "seed {seed}");
    }
}
