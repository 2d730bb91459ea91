//! Run records, and `replay` on them.

use crate::run::{Folder, check, statemill};

#[test]
fn replay_takes_macros_from_the_record_and_shows_every_step() {
    let folder = Folder::new();
    let (model, record) = ("examples/alternating_bit.pml", folder.path("run.json"));
    let outcome = check(model, &["-D", "IGNORE_BIT", "--only", "safety", "--record", &record]);
    assert_eq!(std::fs::read_to_string(&record).unwrap(), outcome.stdout);
    let replayed = statemill(&["replay", model, &record]);
    assert_eq!(replayed.status, 0, "{}", replayed.stderr);
    for step in outcome.record()["properties"][0]["trace"]["steps"].as_array().unwrap() {
        assert!(replayed.stdout.contains(step.as_str().unwrap()));
    }
    assert!(replayed.stdout.contains("assertion failed"));
}

#[test]
fn replay_refuses_a_trace_that_the_model_cannot_take() {
    let folder = Folder::new();
    let text = |amount| format!("byte x; active proctype p() {{ x = x + {amount}; assert(x == 0) }}");
    let (model, record) = (folder.write("m.pml", text(1)), folder.path("run.json"));
    assert_eq!(check(&model, &["--record", &record]).status, 1);
    folder.write("m.pml", text(2));
    statemill(&["replay", &model, &record]).assert_refused("does not fit");
}

#[test]
fn a_record_of_format_1_replays() {
    let replayed = statemill(&["replay", "tests/stored/lasso.pml", "tests/stored/lasso.json"]);
    assert_eq!((replayed.status, &replayed.stderr[..]), (0, ""));
    assert!(replayed.stdout.contains("and so on for ever"));
}

#[test]
fn replay_claims_no_verdict_for_a_changed_model() {
    let folder = Folder::new();
    let text = |most| format!("#define small (x <= {most})\nbyte x; init {{ x = 1 }}");
    let (model, record) = (folder.write("m.pml", text(0)), folder.path("run.json"));
    assert_eq!(check(&model, &["--invariant", "small", "--record", &record]).status, 1);
    let title = || statemill(&["replay", &model, &record]).stdout.lines().next().unwrap().to_owned();
    assert_eq!(title(), "Counterexample to invariant1");
    folder.write("m.pml", text(1));
    assert_eq!(title(), "Recorded trace of invariant1; its verdict was not checked again");
}

#[test]
fn waiting_for_a_share_of_compiling_is_counted_once() {
    // Only four of the workers sample the model, and the others wait for them.
    let record = statemill(&["explore", "examples/alternating_bit.pml", "--threads", "16", "--json"]).record();
    for (phase, parts) in record["ranks"][0]["seconds"].as_object().unwrap() {
        for (part, seconds) in parts.as_object().unwrap() {
            assert!(seconds.as_f64().unwrap() >= 0.0, "{part} in {phase}: {seconds}");
        }
    }
}
