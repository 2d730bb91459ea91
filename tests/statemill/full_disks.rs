//! Disks that really are full: small file systems that only the job sees.

use serde_json::{Value, json};

use crate::checkpoints::ENDLESS;
use crate::memory::GRID;
use crate::run::{Folder, Outcome, statemill, with_own_mounts};

/// The folder's `small` holds only `size`. What is there afterwards is copied to `left`.
fn on_small_disk(folder: &Folder, size: &str, arguments: &[&str]) -> Option<Outcome> {
    let script = format!(
        "cd '{}'; mkdir -p small left; mount -t tmpfs -o size={size} none small
        status=0; \"$@\" || status=$?; cp -r small/. left; exit $status",
        folder.path("")
    );
    with_own_mounts(&script, arguments)
}

#[track_caller]
fn assert_stopped_for_disk(outcome: &Outcome, is_resumable: bool) {
    let stop = &outcome.record()["stopped"];
    assert_eq!(json!([outcome.status, stop["reason"], stop["resumable"]]), json!([3, "disk", is_resumable]), "{stop}");
    assert!(stop["message"].as_str().unwrap().contains("No space left"), "{stop}");
}

/// Without a formula it is the states that spill, and with one the edges too.
#[test]
fn a_job_that_cannot_spill_saves_itself_elsewhere() {
    for (size, job) in [("4k", &["explore"][..]), ("100k", &["explore"]), ("1m", &["check", "--ltl", "[] <> (x == 0)"])]
    {
        let folder = Folder::new();
        let (model, saved) = (folder.write("m.pml", GRID.replace("79", "299")), folder.path("saved"));
        let job = [job, &[&model, "--json", "--reduce", "none", "--threads", "1"]].concat();
        let resume = [&job[..], &["--resume", "--checkpoint-dir", &saved]].concat();
        let tight = [&resume[..], &["--memory", "8M", "--work-dir", "small"]].concat();
        let Some(stopped) = on_small_disk(&folder, size, &tight) else { return };
        assert_stopped_for_disk(&stopped, true);
        let (resumed, whole) = (statemill(&resume).record(), statemill(&job).record());
        assert!(resumed["resumed_states"] != 0 && resumed["resumed_states"] == stopped.record()["states"]);
        assert!(["states", "transitions", "depth", "properties"].iter().all(|field| resumed[field] == whole[field]));
    }
}

#[test]
fn the_record_is_written_to_the_disk_that_the_job_has_filled() {
    let folder = Folder::new();
    let job = ["explore", &folder.write("m.pml", ENDLESS), "--json", "--threads", "1", "--memory", "8M"];
    let places = ["--work-dir", "small/new", "--record", "small/new/run.json"];
    let Some(outcome) = on_small_disk(&folder, "512k", &[&job[..], &places].concat()) else { return };
    assert_stopped_for_disk(&outcome, false);
    let record: Value = serde_json::from_slice(&std::fs::read(folder.path("left/new/run.json")).unwrap()).unwrap();
    assert_eq!(record, outcome.record());
}

#[test]
fn an_output_that_does_not_fit_costs_neither_search_nor_refinement() {
    let counter = "chan c = [0] of { short }; short x;
        active proctype p() { do :: atomic { c ! x; x = (x + 1) % 3000 } od } active proctype q() { do :: c ? _ od }";
    for (command, option) in [("explore", "-o"), ("minimize", "-o"), ("minimize", "--blocks")] {
        let folder = Folder::new();
        let (model, saved) = (folder.write("m.pml", counter), folder.path("saved"));
        let job = [command, &model, "--json", "--resume", "--checkpoint-dir", &saved, option];
        let Some(stopped) = on_small_disk(&folder, "8k", &[&job[..], &["small/out.aut"]].concat()) else { return };
        assert_stopped_for_disk(&stopped, true);
        assert_eq!(std::fs::read_dir(folder.path("left")).unwrap().count(), 0);
        let sections = crate::resuming::manifest(&saved)["sections"].clone();
        assert_eq!(sections["partition strong"].is_object(), command == "minimize");

        let (resumed, whole) = (folder.path("resumed.aut"), folder.path("whole.aut"));
        let record = statemill(&[&job[..], &[&resumed]].concat()).record();
        assert!(record["stopped"].is_null() && record["resumed_states"] == record["states"]);
        statemill(&[command, &model, option, &whole]);
        assert!(std::fs::read(resumed).unwrap() == std::fs::read(whole).unwrap());
    }
}
