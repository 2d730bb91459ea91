//! Refinement that is stopped again and again, and resumed on other workers, against one that runs through.

use fastrand::Rng;
use statemill_checkpoint::{Checkpoints, Drill, Halt, Identity, Reason, Settings};
use statemill_cluster::{TEST_LAYOUTS, simulate};
use statemill_graph::Action;
use statemill_graph::testing::PlainGraph;
use statemill_partition::{Equivalence, Options, Quotient, minimize_resumably};

use crate::harness::{distributed, equivalences, outcome, run};
use crate::random::case;

/// The shards of the last launch, and how many launches there were. States have the names that `rename` gives them.
pub fn in_launches(
    plain: &PlainGraph,
    options: &Options,
    rename: fn(u64) -> u64,
    random: &mut Rng,
) -> (Vec<Quotient>, u32) {
    let folder = tempfile::tempdir().unwrap();
    for launches in 1..100 {
        let drill = Drill { due_every: random.u64(1..4), stop_at_save: Some(1).filter(|_| launches < 8) };
        let (ranks, threads) = random.choice(TEST_LAYOUTS).unwrap();
        let shards = simulate(ranks, threads, |worker| {
            let (mut lts, mut checkpoints) = (plain.lts(worker), Checkpoints::drill(worker, folder.path(), drill)?);
            lts.names = lts.names.iter().map(rename).collect();
            minimize_resumably(worker, lts, options, &mut checkpoints)
        });
        match shards.into_iter().collect() {
            Ok(shards) => return (shards, launches),
            Err(halt) => assert!(matches!(halt, Halt::Stopped(_)), "{halt}"),
        }
    }
    unreachable!("late launches are not stopped")
}

#[test]
fn every_equivalence_resumes_to_the_same_quotient() {
    let mut most_launches = 0;
    for (seed, equivalence) in (0..96).zip(equivalences().collect::<Vec<_>>().into_iter().cycle()) {
        let ((plain, atoms), mut random) = (case(seed), Rng::with_seed(seed));
        let mut options = distributed(equivalence, atoms);
        // The leader takes over, or rounds take k blocks at a time.
        options.gather_limit = random.choice([0, u64::MAX]).unwrap();
        options.signature_bytes = random.choice([usize::MAX, usize::MAX, 200]).unwrap();
        let (shards, launches) = in_launches(&plain, &options, |name| name, &mut random);
        let (resumed, whole) = (outcome(&plain, &shards), run(&plain, (1, 1), &options));
        assert_eq!((resumed.blocks, resumed.quotient), (whole.blocks, whole.quotient), "seed {seed}");
        assert!(shards[0].resumed_states == plain.states as u64 && shards[0].is_coarsest, "seed {seed}");
        most_launches = most_launches.max(launches);
    }
    assert!(most_launches > 3);
}

#[test]
fn states_that_share_names_never_join_the_wrong_block() {
    // Two chains, each of whose states has a namesake in the other chain, and differs from it.
    let edges = (0..38).map(|state| (state, Action::INTERNAL, state + 2)).collect();
    let atoms = vec![(0..40).map(|state| state % 2 == 0 && state % 8 < 4).collect()];
    let chains = PlainGraph { states: 40, initial: vec![0, 1], edges, atoms };
    let coarsest = run(&chains, (1, 1), &distributed(Equivalence::STUTTERING, [0])).blocks;
    for (seed, may_be_finer) in (0..12).zip([false, true].into_iter().cycle()) {
        let options = Options { may_be_finer, ..distributed(Equivalence::STUTTERING, [0]) };
        let (shards, _) = in_launches(&chains, &options, |name| name / 2, &mut Rng::with_seed(seed));
        let blocks = outcome(&chains, &shards).blocks;
        assert_eq!(shards[0].is_coarsest, !may_be_finer);
        assert!(may_be_finer || blocks == coarsest, "seed {seed}");
        let is_sound =
            |one: usize| (0..40).all(|other| blocks[one] != blocks[other] || coarsest[one] == coarsest[other]);
        assert!((0..40).all(is_sound), "seed {seed}");
    }
}

#[test]
fn a_stop_before_the_first_split_reaches_all_workers_alike() {
    let edges = (0..9).map(|state| (state, Action(1), state + 1)).collect();
    let chain = PlainGraph { states: 10, initial: vec![0], edges, atoms: Vec::new() };
    for (equivalence, (ranks, threads)) in equivalences().zip(TEST_LAYOUTS.into_iter().cycle()) {
        let (folder, options) = (tempfile::tempdir().unwrap(), distributed(equivalence, []));
        let launch = |stop: Option<Reason>| {
            let settings = Settings::drill(folder.path(), Drill { due_every: u64::MAX, stop_at_save: None });
            stop.into_iter().for_each(|reason| settings.alarm.stop(reason));
            simulate(ranks, threads, |worker| {
                let (lts, mut checkpoints) =
                    (chain.lts(worker), Checkpoints::open(worker, &settings, Identity::new())?);
                minimize_resumably(worker, lts, &options, &mut checkpoints).map(|quotient| quotient.lts.total_states)
            })
        };
        assert_eq!(launch(Some(Reason::Signal)), vec![Err(Halt::Stopped(Reason::Signal)); ranks * threads]);
        assert_eq!(launch(None), vec![Ok(10); ranks * threads]);
    }
}
