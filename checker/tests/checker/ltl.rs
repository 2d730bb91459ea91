//! LTL verdicts equal the tableau's, and every counterexample is a real run on which the formula fails.

use fastrand::Rng;
use statemill_graph::testing::PlainGraph;

use crate::naive_ltl;
use crate::support::{ATOMS, Formula, always, atom, eventually, graph_of, random_ltl, seeds, verdicts};

fn compare(seed: u64, plain: &PlainGraph, mut formulas: Vec<Formula>) -> Vec<bool> {
    formulas.retain(|formula| !formula.is_ctl());
    let check = |(formula, (holds, path)): (&Formula, (bool, Option<crate::support::PlainPath>))| {
        assert_eq!(holds, naive_ltl::holds(plain, formula), "seed {seed}: {formula:?}");
        assert_eq!(
            path.map(|path| path.satisfies(plain, formula)),
            (!holds).then_some(false),
            "seed {seed}: {formula:?}"
        );
        holds
    };
    formulas.iter().zip(verdicts(seed, plain, &formulas)).map(check).collect()
}

fn assert_both_verdicts_are_common(verdicts: &[bool]) {
    let holding = verdicts.iter().filter(|&&holds| holds).count();
    assert!((verdicts.len() / 10..verdicts.len() * 9 / 10).contains(&holding), "{holding} of {}", verdicts.len());
}

#[test]
fn random_formulas_agree_with_the_tableau() {
    let run = |seed| {
        let mut random = Rng::with_seed(seed);
        let plain = PlainGraph::random(&mut random, 14, ATOMS, 1);
        compare(seed, &plain, (1..=7).map(|size| random_ltl(&mut random, size)).collect())
    };
    assert_both_verdicts_are_common(&seeds(150).flat_map(run).collect::<Vec<_>>());
}

/// These take many rounds, so the search for cycles has to split them into classes.
#[test]
fn chains_of_small_cycles_agree_with_the_tableau() {
    let run = |seed| {
        let mut random = Rng::with_seed(seed);
        // Each cycle has a way round where atom 0 holds, and is left through a state where atom 1 does.
        let links = random.usize(8..20);
        let mut edges: Vec<_> = (0..links)
            .flat_map(|link| [(0, 1), (1, 0), (1, 2), (2, 3)].map(|(from, to)| (3 * link + from, 3 * link + to)))
            .collect();
        for _ in 0..random.usize(..3) {
            let from = random.usize(..3 * links);
            edges.push((from, random.usize(from.saturating_sub(4)..3 * links)));
        }
        let plain = graph_of(edges, &[&|state| state % 3 == 1, &|state| state % 3 == 2]);
        let often = |which| always(eventually(atom(which)));
        let followed = always(eventually(Formula::And(vec![atom(0), crate::support::next(atom(1))])));
        compare(
            seed,
            &plain,
            vec![often(1).negated(), Formula::And(vec![often(0), often(1)]).negated(), followed.negated()],
        )
    };
    assert_both_verdicts_are_common(&seeds(40).flat_map(run).collect::<Vec<_>>());
}
