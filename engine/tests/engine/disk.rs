//! Searches in rooms so small that everything spills, stopped at random points and resumed on other layouts.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::atomic::Ordering;

use fastrand::Rng;
use statemill_checkpoint::{Checkpoints, Drill, Halt, Identity, Reason, Settings};
use statemill_cluster::{TEST_LAYOUTS, Worker, simulate};
use statemill_engine::{Execution, Exploration, Goals, Interruption, Room, explore, explore_resumably};
use statemill_graph::Action;
use statemill_model::{BinaryOp, Cell, Demand, Expr, Model, ModelBuilder, NodeId, NodeKind, Statement, Variable};

use crate::labels::{announcing_model, edges_and_names};
use crate::naive;
use crate::random_model::Generator;
use crate::search::{all_goals, check_whole_space, wide_model};

fn random_room(random: &mut Rng, work_dir: &Path) -> Option<Room> {
    random
        .choice([None, Some(0), Some(20_000), Some(100_000)])
        .unwrap()
        .map(|memory| Room { memory, work_dir: work_dir.into() })
}

/// One launch. `look` gets the result and the label of each action, unless the launch stops.
fn launch<T: Send>(
    (ranks, threads): (usize, usize),
    (model, goals): (&Model, &Goals),
    (folder, drill): (&Path, Drill),
    look: &(impl Fn(&mut Worker, &mut Exploration, &[String]) -> T + Sync),
) -> Result<T, Interruption> {
    let run = |worker: &mut Worker| {
        let mut checkpoints = Checkpoints::drill(worker, folder, drill)?;
        let mut labels = vec![String::new()];
        let mut number = |label: &str| {
            labels.push(label.to_owned());
            Action(labels.len() as u32 - 1)
        };
        let mut found = explore_resumably(worker, model, goals, Some(&mut number), &mut checkpoints)?;
        Ok(look(worker, &mut found, &labels))
    };
    simulate(ranks, threads, run).remove(0)
}

/// Launches the search until it ends, each time on any layout and in any room. Also gives the number of stops.
fn in_launches<T: Send>(
    seed: u64,
    model: &Model,
    goals: &Goals,
    look: impl Fn(&mut Worker, &mut Exploration, &[String]) -> T + Sync,
) -> (T, u64) {
    eprintln!("seed {seed}");
    let (folder, mut random) = (tempfile::tempdir().unwrap(), Rng::with_seed(seed));
    let mut layout = (1, 1);
    for stops in 0.. {
        layout = if random.u32(..3) == 0 { layout } else { random.choice(TEST_LAYOUTS).unwrap() };
        let goals = Goals { room: random_room(&mut random, folder.path()), ..goals.clone() };
        let drill = Drill { due_every: random.u64(1..4 << stops), stop_at_save: Some(random.u64(1..3)) };
        match launch(layout, (model, &goals), (folder.path(), drill), &look) {
            Err(Interruption::Halted(Halt::Stopped(_))) => {}
            result => return (result.unwrap(), stops),
        }
    }
    unreachable!()
}

#[test]
fn a_search_that_spills_and_stops_finds_what_the_naive_one_finds() {
    let (mut all_stops, mut spilled) = (0, 0);
    for seed in 2000..2080 {
        let (model, probes) = Generator::model(seed);
        let Some(states) = naive::search(&model, 600) else { continue };
        let execution = if seed % 2 == 0 { Execution::Interpreted } else { Execution::Compiled };
        let goals = Goals { execution, ..all_goals(&model, &probes, &states, seed % 3 != 0) };
        let (disk_bytes, stops) = in_launches(seed, &model, &goals, |worker, found, _| {
            check_whole_space(worker, &model, &goals, &states, found);
            found.disk_bytes
        });
        (all_stops, spilled) = (all_stops + stops, spilled + u32::from(disk_bytes > 0));
    }
    assert!(all_stops > 40 && spilled > 5, "only {all_stops} stops and {spilled} spills");
}

#[test]
fn owners_take_over_a_level_from_its_finders_at_a_stop_or_when_room_is_short() {
    let (model, probes) = wide_model();
    let states = naive::search(&model, 7000).unwrap();
    let goals = Goals { execution: Execution::Compiled, ..all_goals(&model, &probes, &states, false) };
    let (mut random, mut restarts) = (Rng::with_seed(1), 0);
    for step in 0..24 {
        let folder = tempfile::tempdir().unwrap();
        let room = Some(Room { memory: 20_000 + step * 6000, work_dir: folder.path().into() });
        let goals = Goals { room, ..goals.clone() };
        let look = |worker: &mut Worker, found: &mut Exploration, _: &[String]| {
            check_whole_space(worker, &model, &goals, &states, found);
            found.sharing.restarted_levels
        };
        let mut run = |drill| launch(TEST_LAYOUTS[random.usize(1..4)], (&model, &goals), (folder.path(), drill), &look);
        if step % 2 == 1 {
            let stopped = run(Drill { due_every: 10 + step as u64, stop_at_save: Some(2) });
            assert!(matches!(stopped, Err(Interruption::Halted(Halt::Stopped(_)))));
        }
        restarts += run(NEVER).unwrap();
    }
    assert!(restarts > 0 || !cfg!(debug_assertions), "no room ran short in the middle of a level");
}

#[test]
fn labels_names_and_tie_breakers_are_those_of_an_undisturbed_search() {
    for seed in 100..125 {
        let model = announcing_model(seed);
        if naive::search(&model, 600).is_none() {
            continue;
        }
        let goals =
            Goals { whole_space: true, atoms: Some(Vec::new()), execution: Execution::Compiled, ..Goals::default() };
        let look = |worker: &mut Worker, found: &mut Exploration, labels: &[String]| {
            let own: Vec<_> =
                found.graph.as_ref().unwrap().states().map(|state| found.space.tie_breaker(state)).collect();
            (BTreeSet::from_iter(worker.all_gather(&own).concat()), edges_and_names(worker, found, labels))
        };
        let folder = tempfile::tempdir().unwrap();
        let expected = launch((1, 1), (&model, &goals), (folder.path(), NEVER), &look).unwrap();
        assert!(in_launches(seed, &model, &goals, look).0 == expected);
    }
}

#[test]
fn an_early_stop_is_that_of_an_undisturbed_search() {
    for seed in 1000..1025 {
        let (model, probes) = Generator::model(seed);
        if naive::search(&model, 600).is_none() {
            continue;
        }
        let goals = Goals {
            safety: true,
            invariants: probes[..1].into(),
            execution: Execution::Interpreted,
            ..Goals::default()
        };
        let look = |worker: &mut Worker, found: &mut Exploration, _: &[String]| {
            let findings = found.findings.clone();
            let seen = [&findings.assertion, &findings.deadlock, &findings.fault, &findings.invariants[0].violation];
            let paths = found.space.paths_to(worker, &seen.into_iter().flatten().collect::<Vec<_>>());
            (found.states, found.transitions, found.depth, found.is_complete, paths, findings)
        };
        let expected = simulate(1, 1, |worker| {
            let mut found = explore(worker, &model, &goals).unwrap();
            look(worker, &mut found, &[])
        });
        assert!(in_launches(seed, &model, &goals, look).0 == expected[0]);
    }
}

const NEVER: Drill = Drill { due_every: u64::MAX, stop_at_save: None };

/// Counters that go round, each in a word of its own once it has grown: steps lead back to much earlier levels.
fn counters(count: usize, period: i64) -> Model {
    let mut builder = ModelBuilder::default();
    let stride = 1 << 33;
    let rules: Vec<_> = (0..count)
        .map(|index| {
            let cell = Cell::scalar(builder.variable(Variable::scalar(format!("x{index}"), 0, period * stride)));
            let added = Expr::binary(BinaryOp::Add, cell.load(), Expr::Const(stride));
            let next = Expr::binary(BinaryOp::Remainder, added, Expr::Const(period * stride));
            builder.rule(None, Expr::TRUE, vec![Statement::Assign(cell, next)], NodeId::DONE)
        })
        .collect();
    let root = builder.each(rules);
    builder.finish(root, Expr::TRUE)
}

#[test]
fn spaces_of_many_blocks_are_counted_exactly() {
    for (count, period, has_graph) in [(1, 3000, false), (3, 40, true), (3, 41, false), (8, 4, true)] {
        let (model, states) = (counters(count, period), period.pow(count as u32) as u64);
        let folder = tempfile::tempdir().unwrap();
        let room = Some(Room { memory: 1 << 17 >> (6 * usize::from(count == 1)), work_dir: folder.path().into() });
        let atoms = has_graph.then(Vec::new);
        let goals = Goals { whole_space: true, atoms, room, execution: Execution::Compiled, ..Goals::default() };
        let look = |worker: &mut Worker, found: &mut Exploration, _: &[String]| {
            assert_eq!((found.states, found.transitions), (states, states * count as u64));
            assert!(!found.is_inherited, "what an earlier release saved by name says nothing of this search");
            assert_eq!(found.depth, count * (period as usize - 1));
            found.graph.iter().for_each(|graph| {
                let predecessors = graph.predecessors(worker);
                assert!(graph.states().all(|state| predecessors.edges(state).len() == count));
            });
            (found.resumed_states, found.disk_bytes > 0)
        };
        let halfway = Drill { due_every: 500, stop_at_save: Some(2) };
        assert!(launch((1, 1), (&model, &goals), (folder.path(), halfway), &look).is_err());
        let (resumed, spilled) = launch((2, 1), (&model, &goals), (folder.path(), NEVER), &look).unwrap();
        assert!(spilled && (1..states).contains(&resumed));
        if has_graph {
            assert_eq!(launch((1, 3), (&model, &goals), (folder.path(), NEVER), &look).unwrap(), (states, true));
        }
    }
}

#[test]
fn a_damaged_checkpoint_with_none_before_it_is_refused_by_name() {
    let (model, folder) = (counters(2, 30), tempfile::tempdir().unwrap());
    let goals = Goals { whole_space: true, atoms: Some(Vec::new()), ..Goals::default() };
    let run = |layout, drill| launch(layout, (&model, &goals), (folder.path(), drill), &|_, found, _| found.states);
    assert!(run((1, 2), Drill { due_every: 15, stop_at_save: Some(2) }).is_err());
    let files = folder.path().read_dir().unwrap().map(|entry| entry.unwrap().path());
    let manifest = std::fs::read_to_string(folder.path().join("checkpoint.manifest")).unwrap();
    let files: Vec<_> = files.filter(|path| manifest.contains(path.file_name().unwrap().to_str().unwrap())).collect();
    std::fs::remove_file(folder.path().join("checkpoint.earlier")).unwrap();
    assert_eq!(files.len(), 2 * (2 * 2 + 1), "each worker has states and edges from each checkpoint, and marks");
    for path in files {
        let whole = std::fs::read(&path).unwrap();
        let mut flipped = whole.clone();
        flipped[20] ^= 0x10;
        std::fs::write(&path, flipped).unwrap();
        let Err(Interruption::Halted(Halt::Refused(message))) = run((3, 1), NEVER) else { panic!("it was accepted") };
        assert!(message.contains(path.to_str().unwrap()), "{message}");
        std::fs::write(&path, whole).unwrap();
    }
    assert_eq!(run((3, 1), NEVER), Ok(900));
}

#[test]
fn a_saved_search_goes_on_whatever_a_new_sample_finds() {
    let mut builder = ModelBuilder::default();
    let cell = Cell::scalar(builder.variable(Variable::scalar("x", 0, 20)));
    let below = |limit| Expr::binary(BinaryOp::Less, cell.load(), Expr::Const(limit));
    let add = Statement::Assign(cell.clone(), Expr::binary(BinaryOp::Add, cell.load(), Expr::Const(1)));
    let steps =
        [builder.rule(None, below(20), vec![add], NodeId::DONE), builder.node(None, NodeKind::Outgrown(Demand(7)))];
    let root = builder.first(steps);
    let model = builder.finish(root, Expr::TRUE);
    let run = |folder: &Path, execution, drill| {
        let goals = Goals { invariants: vec![below(10)], execution, ..Goals::default() };
        launch((2, 1), (&model, &goals), (folder, drill), &|_, found, _| {
            (found.resumed_states > 0, found.findings.invariants[0].violation.as_ref().map(|seen| seen.level))
        })
    };
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(run(folder.path(), Execution::Interpreted, NEVER), Err(Interruption::Outgrown(vec![Demand(7)])));
    // This one takes no sample.
    let stopped = run(folder.path(), Execution::Compiled, Drill { due_every: 1, stop_at_save: Some(3) });
    assert!(matches!(stopped, Err(Interruption::Halted(Halt::Stopped(_)))));
    assert_eq!(run(folder.path(), Execution::Interpreted, NEVER), Ok((true, Some(10))));
}

#[test]
fn a_stop_is_overlooked_only_after_a_search_that_leaves_nothing_to_do() {
    let (model, settings) = (counters(1, 5), Settings::default());
    let is_stopping = simulate(1, 1, |worker| {
        let mut checkpoints = Checkpoints::open(worker, &settings, Identity::new()).unwrap();
        let flag = checkpoints.stop_flag();
        for atoms in [None, Some(Vec::new())] {
            let goals = Goals { whole_space: true, atoms, ..Goals::default() };
            explore_resumably(worker, &model, &goals, None, &mut checkpoints).unwrap();
        }
        settings.alarm.stop(Reason::Time);
        flag.load(Ordering::Acquire)
    });
    assert_eq!(is_stopping, [true]);
}
