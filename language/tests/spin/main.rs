//! Random Promela programs must have the states, edges and safety errors that SPIN finds in them.
//!
//! It needs `spin` and a C compiler (`cc`, or `$CC`). `STATEMILL_SPIN_SEEDS=100..600` tries other programs.

mod generator;
mod pan;
#[path = "../promela/search.rs"]
mod search;
mod shrink;

use std::ops::Range;
use std::sync::Mutex;

use self::search::{MAX_STATES, Outcome};

enum Comparison {
    Agreed(Outcome),
    /// SPIN gives no answer.
    Skipped(Outcome),
    Differed {
        spin: Outcome,
        ours: Outcome,
    },
}

fn compare(program: &str) -> Comparison {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(pan::FILE);
    std::fs::write(&path, program).unwrap();
    let spin = pan::search(folder.path());
    if !matches!(spin, Outcome::Searched { .. }) {
        return Comparison::Skipped(spin);
    }
    let ours = search::search(&path);
    if ours == spin { Comparison::Agreed(spin) } else { Comparison::Differed { spin, ours } }
}

fn seeds() -> Range<u64> {
    let Ok(text) = std::env::var("STATEMILL_SPIN_SEEDS") else { return 0..16 };
    let range = text.split_once("..").and_then(|(first, end)| Some(first.parse().ok()?..end.parse().ok()?));
    range.expect("STATEMILL_SPIN_SEEDS is a range, such as 100..600")
}

/// Prints a small program that shows the same kind of difference.
fn report(seed: u64, program: &str, ours: &Outcome) {
    let same_kind = |other: &Outcome| std::mem::discriminant(other) == std::mem::discriminant(ours);
    let differs = |text: &str| matches!(compare(text), Comparison::Differed { ours, .. } if same_kind(&ours));
    let small = shrink::shrink(program, differs);
    if let Comparison::Differed { spin, ours } = compare(&small) {
        println!("seed {seed} differs\nSPIN: {spin:?}\nours: {ours:?}\n{small}");
    }
}

#[test]
fn random_programs_agree_with_spin() {
    let waiting = Mutex::new(seeds());
    let (agreed, differed) = (Mutex::new(Vec::new()), Mutex::new(Vec::new()));
    let next_seed = || waiting.lock().unwrap().next();
    let work = || {
        while let Some(seed) = next_seed() {
            let program = generator::program(seed);
            match compare(&program) {
                Comparison::Agreed(outcome) => agreed.lock().unwrap().push(outcome),
                Comparison::Skipped(outcome) => println!("seed {seed} skipped: {outcome:?}"),
                Comparison::Differed { ours, .. } => {
                    differed.lock().unwrap().push(seed);
                    report(seed, &program, &ours);
                }
            }
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(work);
        }
    });

    let (agreed, differed) = (agreed.into_inner().unwrap(), differed.into_inner().unwrap());
    let sizeable = agreed.iter().filter(|outcome| matches!(outcome, Outcome::Searched { states: 30.., .. })).count();
    let total = seeds().count();
    println!("of {total} programs {} agree, {sizeable} of them with 30 states or more", agreed.len());
    assert!(differed.is_empty(), "these seeds differ from SPIN: {differed:?}");
    assert!(3 * agreed.len() >= 2 * total, "SPIN answered for too few programs");
    assert!(3 * sizeable >= agreed.len(), "too many programs are trivial");
}
