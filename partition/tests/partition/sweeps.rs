//! The quicker rounds for systems whose steps are all internal: by bit masks, and spanning regions.

use fastrand::Rng;
use statemill_cluster::TEST_LAYOUTS;
use statemill_graph::Action;
use statemill_graph::testing::PlainGraph;
use statemill_partition::{Equivalence, Kind, Options};

use crate::harness::{distributed, outcome, run};
use crate::resuming::in_launches;
use crate::signatures::naive;

/// Copies of a random graph, so that blocks have several members. A few states have steps enough to be heavy.
fn structure(random: &mut Rng) -> PlainGraph {
    let (size, copies) = (random.choice([6, 20, 60, 400]).unwrap(), random.usize(1..5));
    let (reach, backward_share) = (random.usize(2..=size), random.choice([0.0, 0.0, 0.02, 0.2]).unwrap());
    let mut steps = Vec::new();
    for from in 0..size {
        let is_hub = size > 100 && random.u8(..100) == 0;
        for _ in 0..if is_hub { 150 } else { random.choice([0, 1, 1, 2, 2, 3, 3, 5]).unwrap() } {
            let to = from + random.usize(..if is_hub { size } else { reach });
            let to = if random.f32() < backward_share { random.usize(..=from) } else { to };
            steps.extend((to < size).then_some((from, to)));
        }
    }
    let mut numbers = Vec::from_iter(0..size * copies);
    if random.bool() {
        random.shuffle(&mut numbers);
    }
    let mut edges = Vec::new();
    for copy in 0..copies {
        let mut edge = |(from, to): (usize, usize)| {
            let other = if from == to { copy } else { random.usize(..copies) };
            (numbers[from * copies + copy], Action::INTERNAL, numbers[to * copies + other])
        };
        edges.extend(steps.iter().copied().map(&mut edge));
    }
    let mut atoms = vec![vec![false; size * copies]; random.choice([1, 1, 2, 2, 3, 4, 6, 12]).unwrap()];
    for atom in &mut atoms {
        let share = random.choice([0.05, 0.2, 0.5]).unwrap();
        for copies in numbers.chunks(copies) {
            let holds = random.f32() < share;
            copies.iter().for_each(|&state| atom[state] = holds);
        }
    }
    PlainGraph { states: size * copies, initial: vec![0], edges, atoms }
}

fn options(plain: &PlainGraph, random: &mut Rng) -> Options {
    let equivalence = Equivalence { kind: Kind::Branching, divergence: random.u8(..4) > 0 };
    Options {
        gather_limit: random.choice([0, 0, u64::MAX]).unwrap(),
        signature_bytes: random.choice([usize::MAX, usize::MAX, 4000]).unwrap(),
        least_swept_states: 0,
        ..Options::new(equivalence, 0..plain.atoms.len())
    }
}

#[test]
fn structures_have_the_quotient_of_plain_signatures() {
    for (seed, layout) in (0..400).zip(TEST_LAYOUTS.into_iter().cycle()) {
        let random = &mut Rng::with_seed(seed);
        let plain = structure(random);
        let options = options(&plain, random);
        let outcome = run(&plain, layout, &options);
        assert!(
            (outcome.blocks, outcome.quotient.edges) == naive(&plain, options.equivalence.divergence),
            "seed {seed}"
        );
    }
}

#[test]
fn structures_resume_to_that_quotient() {
    for seed in 1000..1040 {
        let random = &mut Rng::with_seed(seed);
        let plain = structure(random);
        let options = options(&plain, random);
        let outcome = outcome(&plain, &in_launches(&plain, &options, |name| name, random).0);
        assert!(
            (outcome.blocks, outcome.quotient.edges) == naive(&plain, options.equivalence.divergence),
            "seed {seed}"
        );
    }
}

/// The states of a path take turns in their exit, so each is a block. A round by masks splits off only one.
#[test]
fn masks_give_way_where_they_split_off_little() {
    let length = 200;
    let path = (1..length).map(|to| (to - 1, to));
    let exits = (0..length).map(|from| (from, length + from % 2));
    let edges = path.chain(exits).map(|(from, to)| (from, Action::INTERNAL, to)).collect();
    let atoms =
        Vec::from_iter([length, length + 1].map(|end| Vec::from_iter((0..length + 2).map(|state| state == end))));
    let plain = PlainGraph { states: length + 2, initial: vec![0], edges, atoms };
    for layout in TEST_LAYOUTS {
        let outcome =
            run(&plain, layout, &Options { least_swept_states: 0, ..distributed(Equivalence::STUTTERING, [0, 1]) });
        assert_eq!(outcome.quotient.states, length + 2);
        assert!(outcome.rounds < 20, "{}", outcome.rounds);
    }
}
