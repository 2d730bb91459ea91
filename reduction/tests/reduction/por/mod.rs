//! Random and chosen models for partial-order reduction.

mod nets;
mod programs;

use statemill_reduction::{Horizon, Reduction, Safeguards};

use crate::agreement::{Case, HORIZONS, seeds};

type Family = (&'static str, fn(u64) -> (String, Vec<String>));
const PROGRAMS: Family = ("m.pml", programs::program);
const NETS: Family = ("m.pnml", nets::net);

/// For each case and horizon, whether states were saved, or what went wrong.
fn outcomes((file, write): Family, count: u64, safeguards: Safeguards) -> impl Iterator<Item = Result<bool, String>> {
    seeds(count).flat_map(move |seed| {
        let (text, conditions) = write(seed);
        let Some(case) = Case::new(file, &text, &conditions) else { return Vec::new() };
        let permitted = if seed % 4 == 0 { &Reduction::ALL[..] } else { &[Reduction::Por] };
        let outcome = |&horizon| match case.try_out(&case.observation(horizon, true), permitted, safeguards, seed) {
            Ok(states) => Ok(states < case.space.states.len()),
            Err(fault) => Err(format!("seed {seed}: {fault}\n{conditions:?}\n{text}")),
        };
        HORIZONS[..3].iter().map(outcome).collect()
    })
}

fn assert_sound_and_useful(family: Family, count: u64) {
    let outcomes = outcomes(family, count, Safeguards::ALL);
    let saved: Vec<_> = outcomes.map(|outcome| outcome.unwrap_or_else(|fault| panic!("{fault}"))).collect();
    let reduced = saved.iter().filter(|&&saved| saved).count();
    assert!(saved.len() as u64 > count && 2 * reduced > saved.len(), "{reduced} of {} are reduced", saved.len());
}

#[test]
fn random_programs_keep_what_is_observed() {
    assert_sound_and_useful(PROGRAMS, 250);
}

#[test]
fn random_nets_keep_what_is_observed() {
    assert_sound_and_useful(NETS, 250);
}

#[test]
fn random_cases_fail_without_the_proviso_or_the_visibility_rule() {
    let all = Safeguards::ALL;
    for safeguards in [Safeguards { proviso: false, ..all }, Safeguards { visibility: false, ..all }] {
        for family in [PROGRAMS, NETS] {
            assert!(outcomes(family, 400, safeguards).any(|it| it.is_err()), "{} with {safeguards:?}", family.0);
        }
    }
}

/// The states without and with the reduction.
fn sizes(text: &str, horizon: Horizon) -> [usize; 2] {
    let case = Case::new("m.pml", text, &[] as &[&str]).unwrap();
    let reduced = case.try_out(&case.observation(horizon, true), &[Reduction::Por], Safeguards::ALL, 0);
    [case.space.states.len(), reduced.unwrap()]
}

#[test]
fn processes_that_keep_to_their_own_elements_run_one_after_another() {
    let text = "byte a[3]; active [3] proctype P() { a[_pid]++; a[_pid]++; end: false }";
    assert_eq!(sizes(text, Horizon::Ctl), [27, 7]);
    assert_eq!(sizes(text, Horizon::Steps), [27, 27]);
}

#[test]
fn the_ends_of_channels_that_are_passed_as_arguments_are_told_apart() {
    let text = "chan q[4] = [3] of { byte };
        proctype Stage(chan inp, out) { byte m; end: do :: inp?m -> out!m od }
        init { byte i; atomic { q[0]!1; q[0]!2; q[0]!3; do :: i < 3 -> run Stage(q[i], q[i + 1]); i++ :: else -> break od } }";
    // One path: the start, then three messages through three stages in two steps each.
    assert_eq!(sizes(text, Horizon::Ltl)[1], 2 + 3 * 3 * 2);
}

#[test]
fn a_false_claim_to_a_channel_hides_nothing() {
    let text = "chan c = [2] of { byte };
        active proctype A() { xs c; c!1 }
        active proctype B() { c!2 }
        active proctype C() { byte m; xr c; c?m; assert(m == 1) }";
    let case = Case::new("m.pml", text, &[] as &[&str]).unwrap();
    assert!(case.space.errors[0].is_some());
    case.try_out(&case.observation(Horizon::States, true), &[Reduction::Por], Safeguards::ALL, 0).unwrap();
}
