//! A checkpoint directory through the command line: what is refused, what survives a fault, and what is left behind.

use std::fs::File;
use std::path::{Path, PathBuf};

use statemill::{Equivalence, Job, Logic, Reductions, Request, Task};
use statemill_checkpoint::{Drill, Settings};
use statemill_cluster::simulate;

use crate::resuming::manifest;
use crate::run::{Folder, Outcome, check, statemill, statemill_after};

const MODEL: &str = "tests/stored/counters.pml";
const FORMULAS: [&str; 4] = ["--ltl", "[] <> (x == 0)", "--ctl", "AG EF (y == 3 && EF (x == 2))"];
const QUOTIENT: [&str; 2] = ["--reduce", "quotient"];
pub const ENDLESS: &str = "int x, y, z; active proctype p() { do :: x++ :: y++ :: z++ od }";

/// Runs on two ranks, saving at every chance, until `is_far_enough` holds of the checkpoint's text.
fn stop(job: &Job, directory: &str, is_far_enough: impl Fn(&str) -> bool) {
    let settings = Settings::drill(directory.as_ref(), Drill { due_every: 2, stop_at_save: Some(1) });
    loop {
        let record = simulate(2, 1, |worker| job.run_with(worker, &settings).unwrap()).swap_remove(0);
        assert!(record.stopped.is_some());
        if is_far_enough(&manifest(directory).to_string()) {
            return;
        }
    }
}

struct Stopped {
    folder: Folder,
    directory: String,
}

impl Stopped {
    /// The check of `FORMULAS`, as soon as its checkpoint has all these words.
    fn at(words: &[&str]) -> Self {
        let (folder, mut request) = (Folder::new(), Request::new(MODEL).unwrap());
        request.formulas =
            vec![(Logic::Ltl, "ltl1".into(), FORMULAS[1].into()), (Logic::Ctl, "ctl1".into(), FORMULAS[3].into())];
        let (job, directory) =
            (Job::new(request, Task::Check { only: Vec::new() }, "quotient".parse().unwrap()), folder.path("saved"));
        stop(&job, &directory, |text| words.iter().all(|word| text.contains(word)));
        Self { folder, directory }
    }

    /// In the second formula, with sections of all kinds. `tests/stored/checkpoint-1` was made so.
    fn late() -> Self {
        Self::at(&["\"answer 0\"", "\"formula\":\"1 in"])
    }

    fn resume(&self, model: &str, options: &[&str]) -> Outcome {
        let reduce = if options.contains(&"--reduce") { &[][..] } else { &QUOTIENT };
        check(model, &[options, reduce, &["--resume", "--checkpoint-dir", &self.directory]].concat())
    }

    fn file(&self, name: &str) -> PathBuf {
        Path::new(&self.directory).join(name)
    }

    fn names(&self) -> Vec<String> {
        let entries = std::fs::read_dir(&self.directory).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    fn copy_of(directory: &str) -> Self {
        let folder = Folder::new();
        let copy = Self { directory: folder.path("copy"), folder };
        std::fs::create_dir(&copy.directory).unwrap();
        for entry in std::fs::read_dir(directory).unwrap().map(Result::unwrap) {
            std::fs::copy(entry.path(), copy.file(entry.file_name().to_str().unwrap())).unwrap();
        }
        copy
    }
}

#[track_caller]
fn assert_resumed_to_the_end(outcome: &Outcome) {
    assert_resumed_without(outcome, &[]);
}

/// A trace that an earlier version stored has only the fields that it knew.
#[track_caller]
fn assert_resumed_without(outcome: &Outcome, later_fields: &[&str]) {
    let (record, mut whole) = (outcome.record(), check(MODEL, &[&FORMULAS[..], &QUOTIENT].concat()).record());
    whole["properties"][0]["trace"].as_object_mut().unwrap().retain(|field, _| !later_fields.contains(&&field[..]));
    assert_eq!((outcome.status, &outcome.verdicts()[..]), (1, "ltl1 violated, ctl1 holds"), "{}", outcome.stderr);
    assert!(["states", "transitions", "depth", "properties"].iter().all(|field| record[field] == whole[field]));
    assert!(record["resumed_states"].as_u64().unwrap() > 0 && record["stopped"].is_null());
}

#[test]
fn a_checkpoint_of_format_1_still_resumes() {
    let outcome = Stopped::copy_of("tests/stored/checkpoint-1").resume(MODEL, &FORMULAS);
    assert_resumed_without(&outcome, &["actors", "events"]);
    assert!(!outcome.stderr.contains("afresh"), "{}", outcome.stderr);
}

#[test]
fn another_job_is_refused_by_name_and_a_moved_one_is_not() {
    let stopped = Stopped::at(&[]);
    let text = std::fs::read_to_string(MODEL).unwrap();
    stopped
        .resume(&stopped.folder.write("other.pml", text.replace("x = 0", "x = 1")), &FORMULAS)
        .assert_refused("model: was");
    stopped.resume(MODEL, &FORMULAS[..2]).assert_refused("formulas: was");
    for (option, aspect) in [
        (["-D", "N=2"], "-D: was none"),
        (["--reduce", "none"], "--reduce: was"),
        (["--only", "safety"], "--only: was"),
    ] {
        stopped.resume(MODEL, &[&FORMULAS[..], &option].concat()).assert_refused(aspect);
    }
    statemill(&["explore", MODEL, "--resume", "--checkpoint-dir", &stopped.directory])
        .assert_refused("command: was check");
    for option in ["--checkpoint-dir", "--work-dir"] {
        check(MODEL, &[&FORMULAS[..], &QUOTIENT, &[option, &stopped.directory]].concat())
            .assert_refused("give --resume");
        check(MODEL, &[option, &stopped.directory]).assert_refused("of another job");
    }
    let options = [&FORMULAS[..], &["--threads", "3", "--memory", "64M", "--time-limit", "1-00:00:00"]].concat();
    let moved = stopped.resume(&stopped.folder.write("moved.pml", text), &options);
    assert_eq!((moved.verdicts(), moved.record()["resumed_states"] != 0), ("ltl1 violated, ctl1 holds".into(), true));
}

/// Otherwise the next launch would take it for an earlier release's, and might show another counterexample.
#[test]
fn a_checkpoint_that_precedes_any_search_notes_how_to_sample() {
    let folder = Folder::new();
    let (file, directory) = (folder.write("m.aut", "des (0,3,4)\n(0,a,1)\n(1,a,2)\n(2,a,3)\n"), folder.path("saved"));
    let task = Task::Minimize { equivalence: Equivalence::STRONG, only: Vec::new() };
    stop(&Job::new(Request::new(&file).unwrap(), task, Reductions::NONE), &directory, |_| true);
    assert_eq!(manifest(&directory)["notes"]["sample backtracks"], true);
}

#[test]
fn a_changed_transition_system_is_refused_before_and_after_the_end() {
    let folder = Folder::new();
    let chain = |last| format!("des (0,4,5)\n(0,a,1)\n(1,a,2)\n(2,a,3)\n(3,{last},4)\n");
    let (file, directory, output) = (folder.write("m.aut", chain("a")), folder.path("saved"), folder.path("out.aut"));
    let task = Task::Minimize { equivalence: Equivalence::STRONG, only: Vec::new() };
    stop(&Job::new(Request::new(&file).unwrap(), task, Reductions::NONE), &directory, |_| true);
    let resume = |more: &[&str]| {
        statemill(
            &[&["minimize", &file, "--json", "-o", &output, "--resume", "--checkpoint-dir", &directory], more].concat(),
        )
    };
    resume(&["-e", "weak"]).assert_refused("equivalence: was strong, is now weak");
    resume(&["--hide", "a"]).assert_refused("--hide: was none");
    for _ in ["stopped", "finished"] {
        folder.write("m.aut", chain("b"));
        resume(&[]).assert_refused("m.aut: was");
        folder.write("m.aut", chain("a"));
        assert_eq!(resume(&[]).record()["resumed_states"], 5);
    }
    std::fs::remove_file(&output).unwrap();
    assert_eq!(resume(&[]).record()["resumed_states"], 0);
    assert!(Path::new(&output).exists());
}

#[test]
fn a_live_runs_lock_is_respected_and_a_dead_ones_taken_over() {
    let stopped = Stopped::at(&[]);
    let lock = File::options().append(true).open(stopped.file("checkpoint.lock")).unwrap();
    lock.lock().unwrap();
    stopped.resume(MODEL, &FORMULAS).assert_refused("a live run is using this directory (process");
    lock.unlock().unwrap();
    assert_resumed_to_the_end(&stopped.resume(MODEL, &FORMULAS));
}

#[test]
fn a_finished_run_repeats_its_result_and_has_removed_only_its_bulk_files() {
    let stopped = Stopped::late();
    for name in ["checkpoint-mine.bulk", "notes.txt", "checkpoint-00000000000000aa-0-7.bulk"] {
        std::fs::write(stopped.file(name), "the last is a killed run's").unwrap();
    }
    let first = stopped.resume(MODEL, &FORMULAS);
    assert_resumed_to_the_end(&first);
    assert_eq!(stopped.names(), ["checkpoint-mine.bulk", "checkpoint.lock", "checkpoint.manifest", "notes.txt"]);
    let again = stopped.resume(MODEL, &FORMULAS);
    assert_resumed_to_the_end(&again);
    assert!(
        again.stderr.contains("finished already") && again.record()["ranks"][0]["states"] == first.record()["states"]
    );
    stopped.resume(MODEL, &[]).assert_refused("formulas: was");
    assert_eq!(check(MODEL, &["--checkpoint-dir", &stopped.directory]).verdicts(), "safety holds");
}

#[test]
fn without_an_earlier_checkpoint_damage_to_any_file_is_reported_or_harmless() {
    let (original, mut random, mut refusals) = (Stopped::late(), fastrand::Rng::with_seed(1), 0);
    std::fs::remove_file(original.file("checkpoint.earlier")).unwrap();
    let text = manifest(&original.directory).to_string();
    let names: Vec<_> =
        original.names().into_iter().filter(|name| text.contains(name) || name == "checkpoint.manifest").collect();
    for name in &names {
        let (copy, whole) = (Stopped::copy_of(&original.directory), std::fs::read(original.file(name)).unwrap());
        std::fs::write(copy.file(name), &whole[..random.usize(..whole.len())]).unwrap();
        copy.resume(MODEL, &FORMULAS).assert_refused(&format!("{name}: the checkpoint is"));
        let mut flipped = whole.clone();
        flipped[random.usize(..whole.len())] ^= 1 << random.u8(..8);
        std::fs::write(copy.file(name), flipped).unwrap();
        let outcome = copy.resume(MODEL, &FORMULAS);
        if outcome.status == 2 {
            outcome.assert_refused(&format!("{name}:"));
            refusals += 1;
        } else {
            assert_resumed_to_the_end(&outcome);
        }
    }
    assert!(refusals > names.len() / 2);
    std::fs::remove_file(original.file(&names[0])).unwrap();
    original.resume(MODEL, &FORMULAS).assert_refused("the checkpoint is partial");
    std::fs::write(original.file("checkpoint.manifest"), "{\"statemill_checkpoint\":2}\nanything").unwrap();
    original.resume(MODEL, &FORMULAS).assert_refused("format version 2");
}

#[test]
fn a_directory_that_cannot_be_written_is_refused_at_the_start() {
    let folder = Folder::new();
    let below_a_file = folder.write("file", "") + "/saved";
    check(MODEL, &["--checkpoint-dir", &below_a_file]).assert_refused("cannot write checkpoints there");
}

#[test]
fn a_full_disk_stops_the_run_and_leaves_the_earlier_checkpoint() {
    let folder = Folder::new();
    let (model, directory) = (folder.write("m.pml", ENDLESS), folder.path("saved"));
    stop(&Job::new(Request::new(&model).unwrap(), Task::Explore, Reductions::NONE), &directory, |_| true);
    let stopped = Stopped { folder, directory };
    let before = manifest(&stopped.directory);
    let explore = ["explore", &model, "--json", "--resume", "--checkpoint-dir", &stopped.directory];
    let outcome = statemill_after("ulimit -f 1", &[&explore[..], &["--checkpoint-every", "200ms"]].concat());
    let stop = &outcome.record()["stopped"];
    assert_eq!((outcome.status, &stop["reason"], &stop["resumable"]), (3, &"disk".into(), &true.into()));
    assert!(stop["message"].as_str().unwrap().contains("File too large"), "{stop}");
    assert_eq!(manifest(&stopped.directory), before);

    let outcome = statemill(&[&explore[..], &["--time-limit", "300ms"]].concat());
    let stop = &outcome.record()["stopped"];
    assert_eq!((outcome.status, &stop["reason"], &stop["resumable"]), (3, &"time".into(), &true.into()));
    assert_eq!(outcome.record()["resumed_states"], before["notes"]["explored"][0]);
    assert!(manifest(&stopped.directory)["seconds"].as_f64() > before["seconds"].as_f64());
}

#[test]
fn a_short_run_that_asks_for_no_checkpoint_writes_nothing() {
    let folder = Folder::new();
    assert_eq!(check(MODEL, &[&FORMULAS[..], &["--work-dir", &folder.path("work")]].concat()).status, 1);
    assert_eq!(std::fs::read_dir(folder.path("work")).unwrap().count(), 0);
}
