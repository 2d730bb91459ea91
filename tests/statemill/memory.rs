//! With the least budget that is allowed, every phase spills, and the answers stay the same.

use serde_json::Value;

use crate::checkpoints::ENDLESS;
use crate::run::{Folder, check, statemill, statemill_after};

/// 392,000 states.
pub const GRID: &str = "short x, y, z; chan c = [0] of { byte };
active proctype p() { do
:: d_step { x < 79; x++ } :: d_step { y < 69; y++ } :: d_step { z < 69; z++ }
:: d_step { x == 79 && y == 69 && z > 60; x = 0; y = 0; z = 0 }
od }";
const FORMULAS: [&str; 6] = [
    "--ltl",
    "[] <> (x == 0)",
    "--ltl",
    "[] (z == 69 -> X (x + y) % 2 == 0)",
    "--ctl",
    "AG (y % 3 == 0 -> EX (z % 2 == x % 2))",
];

fn disk_bytes(record: &Value) -> u64 {
    record["ranks"][0]["disk_bytes"].as_u64().unwrap()
}

#[test]
fn formulas_are_decided_on_a_graph_that_does_not_fit() {
    let folder = Folder::new();
    let (model, work_dir) = (folder.write("m.pml", GRID), folder.path("work"));
    for (reduce, threads, memory) in [("quotient", "2", "16M"), ("none", "1", "8M")] {
        let method = ["--reduce", reduce, "--on-the-fly", "off"];
        let options = [&FORMULAS[..], &method, &["--threads", threads, "--work-dir", &work_dir]].concat();
        let roomy = check(&model, &options).record();
        let tight = check(&model, &[&options[..], &["--memory", memory]].concat()).record();
        for field in ["states", "transitions", "properties"] {
            assert_eq!(tight[field], roomy[field], "{field} with --reduce {reduce}");
        }
        assert_eq!(tight["quotient"]["states"], roomy["quotient"]["states"]);
        assert!(disk_bytes(&tight) > 0 && disk_bytes(&roomy) == 0);
        assert_eq!(std::fs::read_dir(&work_dir).unwrap().count(), 0);
    }
}

#[test]
fn a_file_that_does_not_fit_has_the_same_quotient() {
    let folder = Folder::new();
    let (states, mut random) = (150_000, fastrand::Rng::with_seed(0));
    let mut text = format!("des (0,{},{states})\n", 3 * states);
    for state in 0..states {
        let [first, second] = [(); 2].map(|()| ["a", "b", "c", "d", "e", "f", "g", "tau"][random.usize(..8)]);
        let [near, next, far] = [random.usize(..50), 1, random.usize(..3000)].map(|step| (state + step) % states);
        text += &format!("({state},{first},{near})\n({state},a,{next})\n({state},{second},{far})\n");
    }
    let (file, output) = (folder.write("m.aut", text), folder.path("out.aut"));
    for kind in ["strong", "weak"] {
        let minimized = |memory| {
            let options = ["-e", kind, "-o", &output, "--threads", "2", "--memory", memory, "--json"];
            let record = statemill(&[&["minimize", &file], &options[..]].concat()).record();
            (std::fs::read(&output).unwrap(), record["quotient"]["k"].is_u64())
        };
        let (roomy, tight) = (minimized("2G"), minimized("16M"));
        assert!(roomy.0 == tight.0 && !roomy.1 && tight.1, "{kind}");
    }
}

#[test]
fn a_useless_budget_or_work_directory_is_refused() {
    let model = "examples/peterson.pml";
    check(model, &["--memory", "20M", "--threads", "4"]).assert_refused("--memory 32M");
    check(model, &["--memory", "512"]).assert_refused("a number and a unit");
    check(model, &["--work-dir", "examples/peterson.pml/work"]).assert_refused("cannot write there");
}

#[test]
fn a_full_work_directory_ends_the_job_without_a_verdict() {
    let folder = Folder::new();
    let job =
        ["check", &folder.write("m.pml", GRID), "--threads", "1", "--memory", "8M", "--work-dir", &folder.path("")];
    let outcome = statemill_after("trap '' XFSZ; ulimit -f 64", &[&job[..], &FORMULAS].concat());
    assert_eq!(outcome.status, 3, "{}", outcome.stderr);
    assert!(outcome.stderr.contains("File too large") && !outcome.stdout.contains("holds"), "{}", outcome.stderr);
}

#[test]
fn a_search_that_cannot_spill_leaves_no_earlier_record() {
    let folder = Folder::new();
    let record = folder.path("run.json");
    assert_eq!(check("examples/peterson.pml", &["--record", &record]).status, 0);
    let job = ["explore", &folder.write("m.pml", ENDLESS), "--threads", "1", "--memory", "24M"];
    let places = ["--work-dir", &folder.path(""), "--record", &record];
    assert_eq!(statemill_after("ulimit -f 4", &[&job[..], &places].concat()).status, 3);
    let record: Value = serde_json::from_slice(&std::fs::read(record).unwrap()).unwrap();
    assert_eq!((&record["stopped"]["reason"], &record["properties"]), (&"disk".into(), &Value::Array(Vec::new())));
}
