//! The counterexample to `P<=x [ a U b ]` in a dtmc.
//!
//! It is found on the coarsest quotient of the chain that stops where the until is decided. That tells apart only what
//! changes the way to a goal, whatever reductions and other properties the job has.

use statemill_chain::{Chain, Rational, to_f64};
use statemill_checkpoint::Checkpoints;
use statemill_cluster::Worker;
use statemill_markov::{Bundle, Meaningless, Settings, counterexample};
use statemill_model::Pctl;
use statemill_partition::{Equivalence, lump};

use super::lifting::{Classes, Real};
use super::until::{Unfolded, Until};
use crate::budget;
use crate::record::{Answer, Counterexample, WeighedPath};

/// Collective. The formula is violated. If it is of this kind, the leader's answer gets its paths, or why it has none.
pub(super) fn add(
    worker: &mut Worker,
    chain: &Chain,
    real: &Real,
    formula: &Pctl<usize>,
    settings: Settings,
    answer: &mut Answer,
) -> Result<(), Meaningless> {
    let Some((until, relation, bound)) = Until::bounded_from_above(formula, chain.kind) else { return Ok(()) };
    let is_enough = |mass: &Rational| !relation.holds(mass, bound);
    if is_enough(&Rational::ZERO) {
        return Ok(());
    }
    let path = until.shortened(worker, chain, (relation, bound), settings)?;
    let until = Until(&path);
    let unfolded = until.unfold(worker, chain, settings)?;
    match unfolded.and_then(|unfolded| find(worker, unfolded, real, until, &is_enough)) {
        Ok(found) => answer.counterexample = Some(found),
        Err(cause) => answer.message = Some(format!("no counterexample is shown: {cause}")),
    }
    Ok(())
}

fn find(
    worker: &mut Worker,
    Unfolded { chain, places, counter }: Unfolded,
    real: &Real,
    until: Until,
    is_enough: &dyn Fn(&Rational) -> bool,
) -> Result<Counterexample, String> {
    let options = budget::for_refinement(worker, Equivalence::STRONG, [0]);
    let quotient = lump(worker, chain, &options, &mut Checkpoints::none()).expect("only checkpoints halt it");
    let bundles = counterexample(worker, &quotient.lts, is_enough).unwrap_or(Ok(Vec::new()));
    let ids = |bundle: &Bundle| Vec::from_iter(bundle.states.iter().map(|state| state.0));
    let own = bundles.as_ref().map(|bundles| Vec::from_iter(bundles.iter().map(ids))).map_err(ToString::to_string);
    let paths = worker.all_gather_values(&own).swap_remove(0)?;

    let classes = Classes { places: &places, of_places: &quotient.blocks, counter: &counter };
    let (walks, bundles) = (real.follow(worker, &classes, &paths), bundles.unwrap_or_default());
    let mass = bundles.iter().fold(Rational::ZERO, |sum, bundle| sum + &bundle.mass);
    assert!(!worker.is_leader() || is_enough(&mass), "the paths of a counterexample pass the bound");
    let path = |(Bundle { mass, loops, open_from, .. }, walk)| {
        let (trace, cost) = real.confirmed(walk, until, &counter);
        let cost = counter.structure.map(|_| cost.to_string());
        WeighedPath {
            probability: to_f64(&mass).into(),
            mass: mass.to_string(),
            cost,
            loops,
            open_from,
            trace: Some(trace),
        }
    };
    let paths = bundles.into_iter().zip(walks).map(path).collect();
    Ok(Counterexample { probability: to_f64(&mass).into(), mass: mass.to_string(), paths })
}
