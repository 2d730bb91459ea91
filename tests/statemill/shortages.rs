//! When the system refuses a thread or memory, the job ends with status 3 and its own record.

use serde_json::Value;
use statemill_storage::threads::DEEP_STACK_BYTES;

use crate::memory::GRID;
use crate::run::{Folder, Outcome, statemill_after};

/// A worker's stack. A small job needs less than as much again.
const STACK_KIB: usize = DEEP_STACK_BYTES >> 10;

fn limited(limit: &str, arguments: &[&str]) -> Outcome {
    statemill_after(&format!("export MALLOC_ARENA_MAX=1; ulimit {limit}"), arguments)
}

/// Runs over the record of an earlier run. Gives the record that is there afterwards.
fn run_under(limit: &str, arguments: &[&str]) -> (Outcome, Value) {
    let folder = Folder::new();
    let record = folder.write("record.json", r#"{"earlier": true}"#);
    let outcome = limited(limit, &[arguments, &["--record", &record, "--work-dir", &folder.path("work")]].concat());
    (outcome, serde_json::from_slice(&std::fs::read(record).unwrap_or_default()).unwrap_or_default())
}

/// Raises the limit until the job succeeds. Gives the messages of the runs that were refused memory.
fn refusals_until_enough(flag: &str, step: usize, arguments: &[&str]) -> Vec<String> {
    let mut messages = Vec::new();
    for kibibytes in (STACK_KIB..2 * STACK_KIB).step_by(step) {
        let (outcome, record) = run_under(&format!("{flag} {kibibytes}"), arguments);
        // The runtimes of Rust and C take a few pages as a thread starts, and fail in their own way.
        if ["alternative stack", "TLS destructor"].iter().any(|words| outcome.stderr.contains(words)) {
            assert_ne!(outcome.status, 0);
            continue;
        }
        if record["complete"] == true {
            assert_eq!(outcome.status, 0, "{}", outcome.stderr);
            return messages;
        }
        assert!(outcome.status == 3 && record["stopped"]["reason"] == "memory", "{kibibytes}: {}", outcome.stderr);
        messages.push(outcome.stderr);
    }
    panic!("no limit is enough: {:?}", messages.last())
}

#[test]
fn a_refused_thread_replaces_the_earlier_record() {
    // With no room for the first worker, for a later one, and for the thread that reads the model.
    for (limit, threads) in [("-d 250000", "1"), ("-d 1000000", "8"), ("-d 500000", "1")] {
        let (outcome, record) = run_under(limit, &["explore", "examples/retries.pm", "--threads", threads]);
        assert!(outcome.status == 3 && outcome.stderr.contains("refused a thread"), "{}", outcome.stderr);
        assert_eq!(record["stopped"]["reason"], "memory");
    }
}

#[test]
fn so_does_a_refusal_while_the_model_is_read_and_compiled() {
    let folder = Folder::new();
    // Its syntax tree is many small blocks.
    let model = folder.write("m.pml", format!("byte x; active proctype p() {{ {} }}", "x = x + 1; ".repeat(2000)));
    let messages = refusals_until_enough("-d", 128, &["explore", &model, "--threads", "1"]);
    assert!(messages.iter().any(|message| message.contains("refused 1 more MiB")));
}

#[test]
fn a_refusal_leaves_an_input_alone_that_is_named_for_the_record() {
    let folder = Folder::new();
    let (included, text) = (folder.write("grid.h", GRID), "#include \"grid.h\"\n");
    let model = folder.write("m.pml", text);
    for (input, text) in [(&model, text), (&included, GRID)] {
        let outcome = limited("-d 250000", &["check", &model, "--json", "--record", input]);
        assert_eq!((outcome.status, &outcome.record()["stopped"]["reason"]), (3, &"memory".into()));
        assert_eq!(std::fs::read_to_string(input).unwrap(), text);
    }
}

#[test]
fn the_disk_is_not_blamed_when_a_paged_array_finds_no_addresses() {
    let folder = Folder::new();
    let model = folder.write("m.pml", GRID);
    let messages = refusals_until_enough("-v", 4096, &["minimize", &model, "--threads", "1", "--memory", "8M"]);
    assert!(messages.iter().any(|message| message.contains("more MiB")));
}
