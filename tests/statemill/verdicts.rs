//! How verdicts, runtime errors and exit statuses bear on each other.

use crate::run::{Folder, check, statemill};

#[test]
fn a_runtime_error_is_a_violation_and_leaves_the_undecided_unknown() {
    let folder = Folder::new();
    for fault in ["a[i] = 1", "i = 4 / (2 - i)"] {
        let text = format!("byte a[2], i; active proctype p() {{ i++; i++; {fault} }}\nltl small {{ [] (i < 9) }}");
        let model = folder.write("m.pml", text);
        let outcome = check(&model, &[]);
        assert_eq!((outcome.status, &outcome.verdicts()[..]), (1, "safety violated, small unknown"));
        assert_eq!(outcome.record()["properties"][0]["cause"], "error");

        let outcome = check(&model, &["--ltl", "<> (i == 2)"]);
        assert_eq!((outcome.status, &outcome.verdicts()[..]), (3, "ltl1 unknown"));
        assert_eq!(outcome.record()["errors"][0]["cause"], "error");

        let outcome = check(&model, &["--ctl", "EF i == 2"]);
        assert_eq!((outcome.status, &outcome.verdicts()[..]), (3, "ctl1 holds"));
    }
}

#[test]
fn a_failed_assertion_does_not_stop_the_other_properties() {
    let folder = Folder::new();
    let model =
        folder.write("m.pml", "byte x; active proctype p() { assert(x); x = 1; x = 2 }\nltl two { <> (x == 2) }");
    assert_eq!(check(&model, &[]).verdicts(), "safety violated, two holds");
    let counted = statemill(&["explore", &model, "--json"]);
    assert_eq!((counted.status, counted.record()["states"].as_u64()), (0, Some(5)));
    assert_eq!(counted.record()["errors"][0]["cause"], "assertion");
}

#[test]
fn at_a_deadlock_ltl_repeats_the_state_and_ctl_ends_the_path() {
    let folder = Folder::new();
    let model = folder.write("m.pml", "bit x; active proctype p() { x = 1; false }");
    for reduce in ["all", "none"] {
        let formulas = ["--ltl", "X X X x", "--ctl", "EX EX x", "--ctl", "AX AX false", "--ltl", "[] <> !x"];
        let outcome = check(&model, &[&formulas[..], &["--reduce", reduce]].concat());
        assert_eq!(outcome.verdicts(), "ltl1 holds, ltl2 violated, ctl1 violated, ctl2 holds");
        let steps = &outcome.record()["properties"][1]["trace"]["steps"];
        assert_eq!(steps.as_array().unwrap().last().unwrap(), "stutter");
    }
}

#[test]
fn a_violated_invariant_ends_the_search_of_a_huge_model() {
    let folder = Folder::new();
    let model = folder.write("m.pml", "int x, y; active proctype p() { do :: x++ :: y++ od }");
    let record = check(&model, &["--invariant", "x + y < 5", "--reduce", "none"]).record();
    assert_eq!(record["complete"], false);
    assert_eq!(record["properties"][0]["trace"]["steps"].as_array().unwrap().len(), 5);
}

#[test]
fn namesakes_are_numbered() {
    let folder = Folder::new();
    let model = folder.write("m.pml", "bit x; init { x = 1 } ltl safety { [] !x } ltl ltl1 { [] !x }");
    assert_eq!(check(&model, &["--only", "safety"]).verdicts(), "safety holds, safety#2 violated");
    assert_eq!(check(&model, &["--only", "safety#2"]).verdicts(), "safety#2 violated");
    assert_eq!(check(&model, &["--only", "ltl1", "--ltl", "<> x"]).verdicts(), "ltl1 violated, ltl1#2 holds");
}
