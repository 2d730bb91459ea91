//! On random models, reductions change no verdict, and the number of workers changes nothing at all. A job replays each
//! trace on the unreduced model, and an LTL counterexample on its formula, or panics.

use std::collections::BTreeMap;

use statemill::{Job, Logic, Record, Request, Task, Verdict};
use statemill_cluster::{TEST_LAYOUTS, simulate};

use crate::random_models;
use crate::run::{Folder, check, statemill};

const CHOICES: [&str; 5] = ["quotient", "por", "symmetry", "slice", "all"];

/// `STATEMILL_TEST_SCALE=100` makes the test a hundred times as long.
fn seeds(count: u64) -> std::ops::Range<u64> {
    0..count * std::env::var("STATEMILL_TEST_SCALE").map_or(1, |scale| scale.parse().expect("a whole number"))
}

fn run(request: &Request, reductions: &str, (ranks, threads): (usize, usize)) -> Record {
    let job = Job::new(request.clone(), Task::Check { only: Vec::new() }, reductions.parse().unwrap());
    simulate(ranks, threads, |worker| job.run(worker).unwrap()).swap_remove(0)
}

/// Properties share a search, so a formula with X would keep the others from being reduced.
fn case(folder: &Folder, seed: u64) -> (Request, String) {
    let random = &mut fastrand::Rng::with_seed(seed);
    let model = if random.bool() { random_models::promela(random) } else { random_models::net(random) };
    let mut request = Request::new(folder.write(model.file_name, &model.text)).unwrap();
    let kinds = [(Logic::Invariant, 0), (Logic::Invariant, 2), (Logic::Ltl, 4), (Logic::Ctl, 4)];
    let ((logic, count), has_next) = (kinds[random.usize(..kinds.len())], random.u8(..4) == 0);
    for number in 0..count {
        let formulas = std::iter::repeat_with(|| random_models::formula(random, logic, &model.atoms, 3));
        let formula = { formulas }.find(|formula| has_next || !formula.contains("X ")).unwrap();
        request.formulas.push((logic, format!("f{number}"), formula));
    }
    (request, model.text)
}

#[test]
fn each_reduction_and_all_give_the_verdicts_of_the_full_graph() {
    let (folder, seeds) = (Folder::new(), seeds(150));
    let (mut verdicts, mut reduced) = (Vec::new(), BTreeMap::<_, u64>::new());
    for seed in seeds.clone() {
        let (request, text) = case(&folder, seed);
        let full = run(&request, "none", (1, 1));
        verdicts.extend(full.properties.iter().map(|answer| answer.verdict));
        for (number, reductions) in (0..).zip(CHOICES) {
            let alone = run(&request, reductions, (1, 1));
            for (expected, answer) in full.properties.iter().zip(&alone.properties) {
                assert_eq!(answer.verdict, expected.verdict, "seed {seed}, {reductions}: {}\n{text}", answer.text);
            }
            let states = alone.quotient.as_ref().map_or(alone.states, |size| size.states);
            *reduced.entry(reductions).or_default() += u64::from(alone.complete && states < full.states);
            if seed % 5 == number {
                let layout = TEST_LAYOUTS[1 + seed as usize % 3];
                let shared = run(&request, reductions, layout);
                assert_eq!(
                    (shared.states, shared.properties),
                    (alone.states, alone.properties),
                    "seed {seed}, {layout:?}"
                );
            }
        }
    }
    let count = |verdict| verdicts.iter().filter(|&&found| found == verdict).count() as u64;
    assert!(count(Verdict::Holds).min(count(Verdict::Violated)) > seeds.end / 2 && count(Verdict::Unknown) == 0);
    assert!(reduced.values().all(|&cases| cases > seeds.end / 40), "{reduced:?}");
}

#[test]
fn a_place_that_fills_without_bound_puts_nothing_off() {
    let (folder, kind) = (Folder::new(), "http://www.pnml.org/version-2009/grammar/ptnet");
    let nodes = "<place id='p'/><place id='b'/><transition id='make'/><transition id='use'/>";
    let arcs = [("make", "p"), ("p", "use"), ("use", "b")]
        .map(|(from, to)| format!("<arc id='{from}{to}' source='{from}' target='{to}'/>"));
    let net = format!("<pnml><net id='n' type='{kind}'><page id='g'>{nodes}{}</page></net></pnml>", arcs.concat());
    let outcome = check(
        &folder.write("m.pnml", net),
        &[
            "--invariant",
            "tokens(\"b\") <= 0",
            "--reduce",
            "por",
            "--time-limit",
            "60s",
            "--work-dir",
            &folder.path(""),
        ],
    );
    assert_eq!(outcome.verdicts(), "invariant1 violated");
}

#[test]
fn a_runtime_error_hides_no_other_error_from_explore() {
    let folder = Folder::new();
    for text in [
        "byte g; active proctype P() { byte z = 2; z = 1; z = 0; z = 1 / z } active proctype Q() { g = 1; assert(false) }",
        "byte g; active [2] proctype P() { if :: g = 1; assert(false) :: atomic { g == 0; do :: skip od } fi; g++ }",
        "byte g; active [2] proctype P() { if :: atomic { g == 1 -> g++ }; timeout; assert(false)
         :: atomic { g == 0 -> g++ }; atomic { timeout; do :: skip od } fi }",
    ] {
        let model = folder.write("m.pml", text);
        let errors = |reduce| statemill(&["explore", &model, "--json", "--reduce", reduce]).record()["errors"].clone();
        assert!(errors("none")[0].is_object());
        assert!(["por", "symmetry", "all"].into_iter().all(|reduce| errors(reduce) == errors("none")), "{text}");
    }
}

#[test]
fn the_output_says_what_was_applied_and_what_was_left_out() {
    let folder = Folder::new();
    let model = folder.write("m.pml", "byte n; active [3] proctype P() { do :: n++; n-- od }");
    let said = statemill(&["check", &model, "--reduce", "por,symmetry", "--ltl", "[] X (n < 4)"]).stdout;
    assert!(said.contains("Reduced by: symmetry\n") && said.contains("No por: "), "{said}");
}
