//! On random models, reductions change no verdict, and the number of workers changes nothing at all.

use statemill::{Job, Logic, Record, Reductions, Request, Task, Verdict};
use statemill_cluster::{TEST_LAYOUTS, simulate};

use crate::random_models;
use crate::run::Folder;

fn run(request: &Request, reductions: Reductions, (ranks, threads): (usize, usize)) -> Record {
    let job = Job::new(request.clone(), Task::Check { only: Vec::new() }, reductions);
    simulate(ranks, threads, |worker| job.run(worker).unwrap()).swap_remove(0)
}

#[test]
fn the_quotient_gives_the_verdicts_of_the_full_graph() {
    let folder = Folder::new();
    let (mut verdicts, mut reduced) = (Vec::new(), 0);
    for seed in 0..120 {
        let random = &mut fastrand::Rng::with_seed(seed);
        let model = if seed % 2 == 0 { random_models::promela(random) } else { random_models::net(random) };
        let mut request = Request::new(folder.write(model.file_name, &model.text)).unwrap();
        for (number, logic) in [Logic::Ltl, Logic::Ctl].repeat(3).into_iter().chain([Logic::Invariant]).enumerate() {
            request.formulas.push((
                logic,
                format!("f{number}"),
                random_models::formula(random, logic, &model.atoms, 3),
            ));
        }
        let (full, quotient) = (run(&request, Reductions::NONE, (1, 1)), run(&request, Reductions::ALL, (1, 1)));
        for (expected, answer) in full.properties.iter().zip(&quotient.properties) {
            assert_eq!(answer.verdict, expected.verdict, "seed {seed}: {}\n{}", answer.text, model.text);
            verdicts.push(answer.verdict);
        }
        reduced += usize::from(quotient.quotient.as_ref().is_some_and(|size| size.states < full.states));

        let layout = TEST_LAYOUTS[1 + seed as usize % 3];
        for (alone, reductions) in [(full, Reductions::NONE), (quotient, Reductions::ALL)] {
            let shared = run(&request, reductions, layout);
            assert_eq!((shared.states, shared.quotient), (alone.states, alone.quotient), "seed {seed}");
            assert_eq!(shared.properties, alone.properties, "seed {seed} on {layout:?}");
        }
    }
    let count = |verdict| verdicts.iter().filter(|&&found| found == verdict).count();
    assert!(count(Verdict::Holds) > 200 && count(Verdict::Violated) > 200 && count(Verdict::Unknown) == 0);
    assert!(reduced > 60, "only {reduced} quotients were smaller than their graphs");
}
