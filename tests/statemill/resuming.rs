//! Jobs that are stopped again and again, each time on other workers, give the answers of one that runs through.

use std::collections::BTreeSet;
use std::path::Path;

use fastrand::Rng;
use serde_json::Value;
use statemill::{Comparison, Equivalence, Hiding, Job, Logic, Record, Reductions, Refusal, Request, Task};
use statemill_checkpoint::{Checkpoints, Drill, Settings};
use statemill_cluster::{TEST_LAYOUTS, Worker, simulate};

use crate::random_models;
use crate::run::Folder;

type Run<'a> = &'a (dyn Fn(&mut Worker, &Settings) -> Result<Record, Refusal> + Sync);

pub fn manifest(directory: &str) -> Value {
    let text = std::fs::read_to_string(Path::new(directory).join("checkpoint.manifest")).unwrap();
    serde_json::from_str(text.split_once('\n').unwrap().1).unwrap()
}

/// Holds the last record to that of a run without stops, and gives the kinds of section and note that were resumed.
pub fn in_launches(run: Run, random: &mut Rng) -> BTreeSet<String> {
    let whole = simulate(1, 1, |worker| run(worker, &Settings::default()).unwrap()).swap_remove(0);
    let (folder, mut sections, mut seconds) = (Folder::new(), BTreeSet::new(), 0.0);
    let directory = folder.path("checkpoint");
    for launch in 1.. {
        let drill = Drill { due_every: random.u64(1..=launch), stop_at_save: Some(random.u64(1..=2)) };
        let (settings, (ranks, threads)) =
            (Settings::drill(directory.as_ref(), drill), random.choice(TEST_LAYOUTS).unwrap());
        let record = simulate(ranks, threads, |worker| run(worker, &settings).unwrap()).swap_remove(0);
        assert!(record.seconds.total > seconds, "times add up");
        assert_eq!(record.resumed_seconds, Some(seconds).filter(|&seconds| seconds > 0.0));
        if record.stopped.is_none() {
            let result = |record: &Record| {
                let blocks = record.quotient.as_ref().map(|quotient| (quotient.states, quotient.transitions));
                let equivalent = record.compared.as_ref().map(|compared| compared.equivalent);
                (record.states, record.transitions, record.depth, blocks, equivalent, record.properties.clone())
            };
            assert_eq!(result(&record), result(&whole));
            return sections;
        }
        assert_ne!(record.exit_status(), statemill::Status::Success);
        for (early, answer) in record.properties.iter().zip(&whole.properties) {
            // A probability's verdict is kept before its paths are found.
            let mut without_paths = answer.clone();
            without_paths.counterexample = None;
            assert!(early.verdict == statemill::Verdict::Unknown || early == answer || *early == without_paths);
        }
        let manifest = manifest(&directory);
        seconds = manifest["seconds"].as_f64().unwrap();
        let names = ["sections", "notes"].into_iter().flat_map(|part| manifest[part].as_object().unwrap().keys());
        sections.extend(names.map(|name| name.split([' ', '-']).next().unwrap().to_owned()));
        assert!(launch < 200, "every launch gets further");
    }
    unreachable!()
}

#[test]
fn checks_of_random_models_resume_in_every_phase() {
    let (folder, mut resumed) = (Folder::new(), BTreeSet::new());
    for seed in 0..16 {
        let random = &mut Rng::with_seed(seed);
        let model = if seed % 2 == 0 { random_models::promela(random) } else { random_models::net(random) };
        let mut request = Request::new(folder.write(model.file_name, &model.text)).unwrap();
        for (number, logic) in [Logic::Ltl, Logic::Ctl].repeat(2).into_iter().chain([Logic::Invariant]).enumerate() {
            request.formulas.push((
                logic,
                format!("f{number}"),
                random_models::formula(random, logic, &model.atoms, 3),
            ));
        }
        let reductions = if seed % 4 < 2 { Reductions::ALL } else { Reductions::NONE };
        let job = Job::new(request, Task::Check { only: Vec::new() }, reductions);
        resumed.extend(in_launches(&|worker, settings| job.run_with(worker, settings), random));
    }
    assert!(["search", "partition", "formula", "answer"].iter().all(|&kind| resumed.contains(kind)), "{resumed:?}");
}

/// Each round of the search for a fair cycle removes only the last of these cycles.
#[test]
fn a_long_search_for_cycles_resumes() {
    let folder = Folder::new();
    for (seed, last) in [(1, "(59,end,60)"), (2, "(2,out,0)")] {
        let link = |at| format!("({at},in,{})\n({0},back,{at})\n({0},on,{})\n", at + 1, at + 2);
        let exits = (0..19).map(|link| format!("({},out,{})\n", 3 * link + 2, 3 * link + 3));
        let text = format!("des (0,80,61)\n{}{last}\n", (0..60).step_by(3).map(link).chain(exits).collect::<String>());
        let mut request = Request::new(folder.write("m.aut", text)).unwrap();
        request.formulas.push((Logic::Ltl, "f".into(), "<> [] !\"out\" || <> [] !\"in\"".into()));
        let job = Job::new(request, Task::Check { only: Vec::new() }, Reductions::NONE);
        let resumed = in_launches(&|worker, settings| job.run_with(worker, settings), &mut Rng::with_seed(seed));
        assert!(resumed.contains("formula"));
    }
}

#[test]
fn comparisons_resume_in_either_input() {
    let (folder, mut resumed) = (Folder::new(), BTreeSet::new());
    for seed in 0..4 {
        let random = &mut Rng::with_seed(seed);
        let first = folder.write("first.pnml", random_models::net(random).text);
        let second =
            if seed % 2 == 0 { first.clone() } else { folder.write("second.pnml", random_models::net(random).text) };
        let requests = [first, second].map(|path| Request::new(path).unwrap());
        let comparison = Comparison::new(requests, Equivalence::STRONG, Hiding::default());
        resumed.extend(in_launches(&|worker, settings| comparison.run_with(worker, settings), random));
    }
    assert!(["first/search", "second/search", "partition"].iter().all(|&kind| resumed.contains(kind)), "{resumed:?}");
}

#[test]
fn a_model_that_outgrows_its_room_resumes() {
    let folder = Folder::new();
    let text = "byte n; proctype p() { if :: n < 14 -> n++; run p() :: else fi; end: n == 99 } init { run p() }";
    let job = Job::new(Request::new(folder.write("m.pml", text)).unwrap(), Task::Explore, Reductions::NONE);
    let resumed = in_launches(&|worker, settings| job.run_with(worker, settings), &mut Rng::with_seed(1));
    assert!(resumed.contains("demands"), "{resumed:?}");
}

#[test]
fn a_partition_is_dropped_if_another_layout_named_its_states() {
    let folder = Folder::new();
    let model = folder.write("m.pml", "byte n; init { do :: n < 6 -> n++ od }");
    let request = || Request::new(model.clone()).unwrap();
    let task = Task::Minimize { equivalence: Equivalence::STRONG, only: Vec::new() };
    let job = Job::new(request(), task, Reductions::NONE);
    let comparison = Comparison::new([request(), request()], Equivalence::STRONG, Hiding::default());
    let runs: [Run; 2] =
        [&|worker, settings| job.run_with(worker, settings), &|worker, settings| comparison.run_with(worker, settings)];
    for (number, run) in runs.into_iter().enumerate() {
        let directory = folder.path(&format!("checkpoint {number}"));
        let settings = Settings::drill(directory.as_ref(), Drill { due_every: 1, stop_at_save: Some(1) });
        let rounds_after_a_launch = || {
            simulate(1, 1, |worker| assert!(run(worker, &settings).unwrap().stopped.is_some()));
            manifest(&directory)["sections"]["partition strong"]["descriptions"][0]["effort"]["rounds"].as_u64()
        };
        assert!((0..100).any(|_| rounds_after_a_launch() == Some(3)));
        simulate(1, 1, |worker| {
            let identity = serde_json::from_value(manifest(&directory)["identity"].clone()).unwrap();
            let settings = Settings::drill(directory.as_ref(), Drill { due_every: 1, stop_at_save: None });
            let mut checkpoints = Checkpoints::open(worker, &settings, identity).unwrap();
            checkpoints.note("layout", &0);
            checkpoints.save_notes(worker).unwrap();
        });
        assert_eq!([(); 2].map(|()| rounds_after_a_launch()), [Some(1), Some(2)]);
    }
}
