//! `compare`, as a user runs it. The formulas themselves are judged in the tests of `partition`.

use serde_json::{Value, json};

use crate::run::{Folder, Outcome, statemill};

// Workers share a small file only if most of its state numbers are unused.
const LATE_CHOICE: &str = "des (0,3,1000000)\n(0,coin,1)\n(1,tea,2)\n(1,\"pour(coffee, 2)\",2)\n";
const EARLY_CHOICE: &str = "des (3,4,1000000)\n(3,coin,1)\n(3,coin,2)\n(1,tea,0)\n(2,\"pour(coffee, 2)\",0)\n";

fn compare(texts: [&str; 2], options: &[&str]) -> Outcome {
    let folder = Folder::new();
    let (first, second) = (folder.write("first.aut", texts[0]), folder.write("second.aut", texts[1]));
    statemill(&[&["compare", &first, &second], options].concat())
}

fn verdict(outcome: &Outcome) -> (i32, Value) {
    (outcome.status, outcome.record()["equivalent"].clone())
}

#[test]
fn a_difference_has_the_same_explanation_on_any_threads() {
    let explanation = json!({
        "formula": "[coin]<tea>true",
        "definitions": [],
        "depth": 2,
        "trace": ["coin"],
        "unmatched": {"input": "first", "action": "tea"},
    });
    for threads in ["1", "2", "3"] {
        let outcome = compare([LATE_CHOICE, EARLY_CHOICE], &["--json", "--threads", threads]);
        assert_eq!(verdict(&outcome), (1, json!(false)));
        assert_eq!(outcome.record()["explanation"], explanation);
        assert_eq!(outcome.record()["states"], 7);
    }
    let text = compare([LATE_CHOICE, EARLY_CHOICE], &[]).stdout;
    assert!(text.contains("    [coin]<tea>true\n") && text.contains("first.aut can take tea, and "), "{text}");
    assert!(text.ends_with("NOT EQUIVALENT\n"), "{text}");
}

#[test]
fn the_options_choose_what_is_seen() {
    let (plain, busy) = ("des (0,1,2)\n(0,z,1)\n", "des (0,3,3)\n(0,i,1)\n(1,log,1)\n(1,z,2)\n");
    for (options, is_equivalent) in [
        ("--hide log", false),
        ("-e branching", false),
        ("-e branching --hide l.g", true),
        ("-e weak --keep z", true),
        ("-e weak --keep z --divergence", false),
        ("-e progressing --keep z", false),
    ] {
        let outcome = compare([plain, busy], &Vec::from_iter(options.split(' ').chain(["--json"])));
        assert_eq!(verdict(&outcome), (i32::from(!is_equivalent), json!(is_equivalent)), "{options}");
        assert_eq!(outcome.record()["explanation"].is_null(), is_equivalent, "{options}");
    }
}

#[test]
fn a_pattern_that_keeps_nothing_is_refused() {
    let texts = ["des (0,2,2)\n(0,\"a(1)\",1)\n(0,c,1)\n", "des (0,2,2)\n(0,b,1)\n(0,c,1)\n"];
    compare(texts, &["--keep", "a"]).assert_refused("--keep `a` keeps no action");
    compare(texts, &["--keep", "c", "--keep", "a(1)"]).assert_refused("--keep `a(1)` keeps no action");
    assert_eq!(["a.*", "b", "c"].map(|pattern| compare(texts, &["--keep", pattern]).status), [1, 1, 0]);
}

#[test]
fn rings_that_all_workers_share_are_told_apart_by_one_step() {
    let ring = |states: u64, stride: u64, last: &str| {
        let label = |state| if state + 1 == states { last } else { ["a", "b"][state as usize % 2] };
        let line = |state| format!("({},{},{})\n", state * stride, label(state), (state + 1) % states * stride);
        format!("des (0,{states},{})\n{}", states * stride, String::from_iter((0..states).map(line)))
    };
    // The first has state numbers of all 64 bits.
    let first = ring(40, u64::MAX / 40, "b");
    for threads in ["1", "2", "3"] {
        let options = ["--json", "--threads", threads];
        assert_eq!(verdict(&compare([&first, &ring(26, 1 << 20, "b")], &options)), (0, json!(true)));
        let outcome = compare([&first, &ring(26, 1 << 20, "c")], &options);
        assert_eq!((outcome.status, &outcome.record()["explanation"]["depth"]), (1, &json!(26)));
    }
}

#[test]
fn labels_are_matched_by_their_text_and_shown_as_text() {
    let outcome = compare(["des (0,1,2)\n(0,\"b>\u{1b}\",1)\n", "des (0,1,2)\n(0,c,1)\n"], &[]);
    assert_eq!(outcome.status, 1);
    assert!(outcome.stdout.contains(r#"<"b>\u{1b}">true"#) && !outcome.stdout.contains('\u{1b}'), "{}", outcome.stdout);
    assert_eq!(compare(["des (0,1,2)\n(0,i,1)\n", "des (1,1,2)\n(1,\"tau\",0)\n"], &[]).status, 0);
}

#[test]
fn a_model_is_equivalent_to_its_quotient_and_not_to_another_size() {
    let folder = Folder::new();
    let source = "chan c = [N] of { bit };\nactive proctype P() { do :: c!0 :: c!1 :: c?_ od }\n";
    let (model, quotient) = (folder.write("queue.pml", source), folder.path("queue.aut"));
    for kind in ["strong", "branching", "weak", "eta", "delay", "progressing", "orthogonal", "safety"] {
        assert_eq!(statemill(&["minimize", &model, "-DN=2", "-e", kind, "-o", &quotient]).status, 0);
        assert_eq!(statemill(&["compare", &model, &quotient, "-DN=2", "-e", kind]).status, 0, "{kind}");
    }
    assert_eq!(statemill(&["minimize", &model, "-DN=2", "-o", &quotient]).status, 0);
    assert_eq!(statemill(&["compare", &quotient, &model, "-DN=3"]).status, 1);
}

#[test]
fn a_runtime_error_leaves_the_verdict_unknown() {
    let folder = Folder::new();
    let faulty = folder.write("faulty.pml", "byte a[2], i = 2;\nactive proctype P() { a[i] = 1 }\n");
    let outcome = statemill(&["compare", &folder.write("stop.aut", "des (0,0,1)\n"), &faulty, "--json"]);
    assert_eq!(verdict(&outcome), (3, Value::Null));
    assert!(outcome.record()["errors"][0]["message"].as_str().unwrap().starts_with(&faulty));
}

#[test]
fn a_bad_second_input_is_refused() {
    compare([LATE_CHOICE, "des (0,1,2)\n(0,a\n"], &[]).assert_refused("second.aut:2");
}

#[test]
fn the_record_does_not_replace_an_input() {
    let folder = Folder::new();
    let (first, second) = (folder.write("first.aut", LATE_CHOICE), folder.write("second.aut", EARLY_CHOICE));
    assert_eq!(statemill(&["compare", &first, &second, "--record", &second]).status, 2);
    assert_eq!(std::fs::read_to_string(&second).unwrap(), EARLY_CHOICE);
}

#[cfg(feature = "mpi")]
#[test]
fn ranks_give_the_same_explanation() {
    let folder = Folder::new();
    let (first, second) = (folder.write("first.aut", LATE_CHOICE), folder.write("second.aut", EARLY_CHOICE));
    let arguments = ["compare", &first, &second, "-e", "branching", "--json", "--threads", "1"];
    let outcome = crate::run::on_ranks(3, &arguments);
    assert_eq!(verdict(&outcome), (1, json!(false)));
    assert_eq!(outcome.record()["explanation"], statemill(&arguments).record()["explanation"]);
}
