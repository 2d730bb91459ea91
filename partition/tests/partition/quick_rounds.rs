//! The quicker rounds for systems whose steps are all internal: by bit masks, and spanning regions.

use fastrand::Rng;
use statemill_cluster::TEST_LAYOUTS;
use statemill_graph::Action;
use statemill_graph::testing::PlainGraph;
use statemill_partition::{Equivalence, Kind, Options};

use crate::harness::{distributed, equivalences, outcome, run};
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
        least_states_for_quick_rounds: 0,
        ..Options::new(equivalence, 0..plain.atoms.len())
    }
}

fn check(plain: &PlainGraph, layout: (usize, usize), options: &Options, seed: u64) {
    let outcome = run(plain, layout, options);
    assert!((outcome.blocks, outcome.quotient.edges) == naive(plain, options.equivalence.divergence), "seed {seed}");
}

/// The atoms spell each state's label.
fn labelled(labels: &[usize], steps: impl IntoIterator<Item = (usize, usize)>) -> PlainGraph {
    let bits = (labels.iter().max().unwrap() + 1).next_power_of_two().ilog2();
    let atoms = (0..bits).map(|bit| labels.iter().map(|label| label >> bit & 1 == 1).collect()).collect();
    let edges = steps.into_iter().map(|(from, to)| (from, Action::INTERNAL, to)).collect();
    PlainGraph { states: labels.len(), initial: vec![0], edges, atoms }
}

fn stuttering(plain: &PlainGraph) -> Options {
    Options { least_states_for_quick_rounds: 0, ..distributed(Equivalence::STUTTERING, 0..plain.atoms.len()) }
}

#[test]
fn structures_have_the_quotient_of_plain_signatures() {
    for (seed, layout) in (0..400).zip(TEST_LAYOUTS.into_iter().cycle()) {
        let random = &mut Rng::with_seed(seed);
        let plain = structure(random);
        let options = options(&plain, random);
        check(&plain, layout, &options, seed);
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

/// The states of the path take turns in their exit, so each is a block. A round by masks splits off only one.
fn path_with_exits(length: usize) -> PlainGraph {
    let labels = Vec::from_iter(std::iter::repeat_n(0, length).chain([1, 2]));
    let exits = (0..length).map(|from| (from, length + from % 2));
    labelled(&labels, (1..length).map(|to| (to - 1, to)).chain(exits))
}

#[test]
fn masks_give_way_where_they_split_off_little() {
    let (length, plain) = (200, path_with_exits(200));
    for layout in TEST_LAYOUTS {
        let outcome = run(&plain, layout, &stuttering(&plain));
        assert_eq!(outcome.quotient.states, length + 2);
        assert!(outcome.rounds < 20, "{}", outcome.rounds);
    }
}

/// Too many blocks for masks, so the first round spans regions, and runs short.
#[test]
fn structures_with_little_room_have_that_quotient() {
    for (seed, layout) in (0..60).zip(TEST_LAYOUTS.into_iter().cycle()) {
        let random = &mut Rng::with_seed(seed);
        let plain = std::iter::repeat_with(|| structure(random)).find(|it| it.states <= 240).unwrap();
        let options = Options { signature_bytes: random.usize(100..1500), ..options(&plain, random) };
        check(&plain, layout, &options, seed);
    }
}

#[test]
fn the_quicker_rounds_change_no_quotient() {
    for (seed, layout) in (0..12).zip(TEST_LAYOUTS.into_iter().cycle()) {
        let random = &mut Rng::with_seed(seed);
        let plain = std::iter::repeat_with(|| structure(random)).find(|it| it.states <= 240).unwrap();
        for equivalence in equivalences() {
            let options = Options { equivalence, ..options(&plain, random) };
            let quick = run(&plain, layout, &options);
            let slow = run(&plain, (1, 1), &distributed(equivalence, options.atoms));
            assert!((quick.blocks, quick.quotient) == (slow.blocks, slow.quotient), "seed {seed}, {equivalence:?}");
        }
    }
}

/// Namesakes may swap blocks, so the quotient may be finer, but it is still a bisimulation.
#[test]
fn structures_with_shared_names_resume_to_a_finer_quotient() {
    for seed in 0..12 {
        let random = &mut Rng::with_seed(seed);
        let plain = structure(random);
        let options = Options { may_be_finer: true, ..options(&plain, random) };
        let outcome = outcome(&plain, &in_launches(&plain, &options, |name| name / 2, random).0);
        let both = naive(&crate::cases::side_by_side(&plain, &outcome.quotient), options.equivalence.divergence).0;
        let is_like_its_block = |state: usize| both[state] == both[plain.states + outcome.blocks[state]];
        assert!((0..plain.states).all(is_like_its_block), "seed {seed}");
    }
}

/// Each label has a sink, and twins with steps to a few states before them.
#[test]
fn the_atoms_may_make_just_as_many_blocks_as_fit_or_one_more() {
    for (seed, count) in (0..).zip([24, 25, 26, 32, 33, 254, 255, 256, 257].repeat(4)) {
        let (random, states) = (&mut Rng::with_seed(seed), 5 * count);
        let labels = Vec::from_iter((0..states).map(|state| state % count));
        let steps = (count..states).flat_map(|from| [(from, random.usize(..count)), (from, from - count)]);
        let plain = labelled(&labels, Vec::from_iter(steps.filter(|(from, to)| (from + to) % 5 > 0)));
        check(&plain, TEST_LAYOUTS[seed as usize % 4], &stuttering(&plain), seed);
    }
}

/// The bits of a state's number say which sinks it has steps to.
#[test]
fn a_census_may_overflow_at_one_worker_or_only_at_all_together() {
    for (sinks, layout) in [8, 9, 12].into_iter().flat_map(|sinks| TEST_LAYOUTS.map(|layout| (sinks, layout))) {
        let first = 1 << sinks;
        let labels = Vec::from_iter(std::iter::repeat_n(0, first).chain(1..=sinks));
        let bits = |from: usize| (0..sinks).filter(move |bit| from >> bit & 1 == 1).map(move |bit| (from, first + bit));
        let plain = labelled(&labels, (0..first).flat_map(bits));
        check(&plain, layout, &stuttering(&plain), sinks as u64);
    }
}

/// Layers of twins over a hundred sinks. Many have steps to most sinks, so heavy blocks are postponed while light ones
/// of their region are signed whole.
#[test]
fn light_blocks_have_steps_to_heavy_ones_of_their_region() {
    for (seed, layout) in (0..40).zip(TEST_LAYOUTS.into_iter().cycle()) {
        let random = &mut Rng::with_seed(seed);
        let (sinks, size, copies) = (70, random.usize(10..150), random.usize(2..5));
        let (mut labels, mut steps) = (Vec::from_iter(3..3 + sinks), Vec::new());
        for from in 0..size {
            let (label, is_hub) = (random.usize(..3), random.u8(..4) == 0);
            let targets = Vec::from_iter((0..random.usize(..4)).map(|_| random.usize(from.saturating_sub(8)..=from)));
            for copy in 0..copies {
                let state = sinks + from * copies + copy;
                labels.push(label);
                steps.extend((0..sinks).filter(|_| is_hub).map(|sink| (state, sink)));
                let twin = |&to: &usize| sinks + to * copies + if to == from { copy } else { random.usize(..copies) };
                steps.extend(targets.iter().map(twin).map(|to| (state, to)));
            }
        }
        let plain = labelled(&labels, steps);
        check(&plain, layout, &options(&plain, random), seed);
    }
}

/// One visible step is enough to rule the quicker rounds out, whichever worker has it.
#[test]
fn a_visible_step_at_one_worker_is_seen_by_all() {
    for (seed, layout) in (0..24).zip(TEST_LAYOUTS.into_iter().cycle()) {
        let random = &mut Rng::with_seed(seed);
        let mut plain = structure(random);
        plain.edges.push((random.usize(..plain.states), Action(1), random.usize(..plain.states)));
        check(&plain, layout, &options(&plain, random), seed);
    }
}

/// The first round adds one block, and only a step to that tells the last two states apart.
#[test]
fn a_round_may_add_the_first_block_that_has_no_bit() {
    for count in 23..27 {
        let labels = Vec::from_iter((0..count).chain([0, 1, 1]));
        let plain = labelled(&labels, [(1, 0), (count, 2), (count + 1, 0), (count + 2, 0), (count + 2, count)]);
        check(&plain, (1, 2), &stuttering(&plain), count as u64);
    }
}

/// Every `stride`th state has steps to the sinks that the bits of its number give.
#[test]
fn signatures_may_be_too_many_at_one_worker_or_spread_over_many() {
    for (workers, stride, count) in [(2, 2, 300), (8, 1, 1500)] {
        let (sinks, first) = (11, stride * count);
        let labels = Vec::from_iter(std::iter::repeat_n(0, first).chain(1..=sinks));
        let bits = |n: usize| (0..sinks).filter(move |bit| n >> bit & 1 == 1).map(move |bit| (stride * n, first + bit));
        let plain = labelled(&labels, (0..count).flat_map(bits));
        check(&plain, (1, workers), &stuttering(&plain), workers as u64);
    }
}

/// A long path with an exit in its middle ends in a cycle, so it is peeled only after contraction, and not to its start.
#[test]
fn the_second_peeling_may_be_cut_short() {
    let length = 600;
    let labels = Vec::from_iter(std::iter::repeat_n(0, length).chain([1]));
    let steps = (1..length).map(|to| (to - 1, to)).chain([(length - 1, length - 2), (length / 2, length)]);
    let plain = labelled(&labels, steps);
    for layout in TEST_LAYOUTS {
        check(&plain, layout, &Options { gather_limit: u64::MAX, ..stuttering(&plain) }, 0);
    }
}

/// Two paths whose states take turns in their exit differ only behind their ends. Plain rounds split a pair each.
#[test]
fn a_split_travels_through_a_region_in_one_round() {
    let (sinks, length) = (30, 50);
    let ends = sinks + 2 * length;
    let labels = Vec::from_iter((1..=sinks).chain(std::iter::repeat_n(0, 2 * length)).chain([sinks + 1; 2]));
    let steps = (sinks..ends).flat_map(|from| [(from, from + 2), (from, from / 2 % 2)]);
    let plain = labelled(&labels, steps.chain([(ends, 0)]));
    for layout in TEST_LAYOUTS {
        assert_eq!(run(&plain, layout, &stuttering(&plain)).rounds, 2);
    }
}

#[test]
fn rounds_by_masks_are_counted_and_saved() {
    let (length, plain) = (8, path_with_exits(8));
    // An inductive round would split off all at once.
    assert_eq!(run(&plain, (1, 1), &stuttering(&plain)).rounds, length as u64 - 1);
    assert!(in_launches(&plain, &stuttering(&plain), |name| name, &mut Rng::with_seed(0)).1 > 2);
}
