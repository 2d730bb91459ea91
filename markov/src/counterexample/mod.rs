//! Few paths to a goal whose probabilities pass a bound, in exact arithmetic.
//!
//! Loops are folded as in Andrés, D'Argenio and van Rossum, "Significant diagnostic counterexamples in probabilistic
//! model checking" (2008): a path stands for all that enter the same strongly connected components at the same states.
//! If that still takes too many, some stand for all paths that begin as they do.

mod folding;
mod selection;
mod unfolding;

use std::collections::BTreeMap;

use statemill_chain::{Chain, Rational};
use statemill_cluster::Worker;
use statemill_graph::{LocalId, StateId};

use self::folding::Folded;
pub use self::unfolding::unfold;
use crate::method::heed_stop;

/// No counterexample has more paths.
const MAX_PATHS: usize = 50;
/// The chain is moved to one worker.
const MAX_EDGES: u64 = 1 << 22;
/// In products of two words, of which any operation on fractions costs as much as `OPERATION_WORK`.
const MAX_WORK: u64 = 1 << 30;
const OPERATION_WORK: u64 = 48;

/// A set of paths, and the one that is shown for them. Those of a counterexample have no path in common.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bundle {
    pub states: Vec<StateId>,
    /// The probability of the whole set.
    pub mass: Rational,
    /// Between each of these pairs of positions, the paths go round loops in any way.
    pub loops: Vec<[usize; 2]>,
    /// From this position on, they go to a goal in any way.
    pub open_from: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the quotient is too large to add up its paths exactly")]
pub struct TooLarge;

/// The transitions of a state, by target.
type Row = BTreeMap<usize, Rational>;

/// Counts work, not time, so that the outcome is the same everywhere.
struct Effort<'a> {
    work: u64,
    /// It is alone.
    worker: &'a mut Worker,
}

impl Effort<'_> {
    fn product(&mut self, left: &Rational, right: &Rational) -> Result<Rational, TooLarge> {
        let words = |number: &Rational| number.denominator().as_words().len() as u64;
        self.work += OPERATION_WORK + (words(left) + words(right)).pow(2);
        heed_stop(self.worker);
        self.worker.report(None, || "choosing the paths of a counterexample".into());
        if self.work > MAX_WORK { Err(TooLarge) } else { Ok(left * right) }
    }
}

/// Collective, with a result on the leader alone. `chain` is the coarsest quotient of an [unfolded](crate::unfold) one.
/// The paths start in its initial state with the greatest probability, which `is_enough` must accept.
pub fn counterexample(
    worker: &mut Worker,
    chain: &Chain,
    is_enough: &dyn Fn(&Rational) -> bool,
) -> Option<Result<Vec<Bundle>, TooLarge>> {
    if chain.lts.total_edges > MAX_EDGES {
        return worker.is_leader().then_some(Err(TooLarge));
    }
    let gathered = Gathered::new(worker, chain);
    worker.on_leader(|worker| {
        let (Gathered { ids, rows, initial, goal }, effort) = (gathered, &mut Effort { work: 0, worker });
        let folded = Folded::new(rows, &initial, goal.expect("a goal is reached"), effort)?;
        let start =
            *initial.iter().rev().max_by_key(|&&state| &folded.total[state]).expect("there is an initial state");
        let rails = selection::select(&folded, start, is_enough, effort)?;
        Ok(rails.into_iter().map(|rail| folded.bundle(&rail.entries, rail.mass, &ids)).collect())
    })
}

/// A chain in the order of its names, without the transitions of goals, or those to where no goal can be reached.
struct Gathered {
    ids: Vec<StateId>,
    rows: Vec<Row>,
    initial: Vec<usize>,
    goal: Option<usize>,
}

impl Gathered {
    fn new(worker: &mut Worker, chain: &Chain) -> Self {
        let lts = &chain.lts;
        let id = |state: LocalId| lts.numbering.global(state).0;
        let states = lts.states().flat_map(|state| [lts.names.get(state.index()), id(state)]);
        let mut states = worker.gather(&Vec::from_iter(states)).concat().as_chunks::<2>().0.to_vec();
        states.sort_unstable();
        let positions = rustc_hash::FxHashMap::from_iter(states.iter().enumerate().map(|(at, [_, id])| (*id, at)));
        let mut positions_of =
            |own: Vec<u64>| Vec::from_iter(worker.gather(&own).concat().iter().map(|id| positions[id]));
        let mut initial = positions_of(lts.initial.iter().copied().map(id).collect());
        initial.sort_unstable();
        let goal = positions_of(lts.atoms[0].ones().map(|state| id(LocalId(state as u32))).collect()).pop();

        let edges = |state| lts.steps(state).flat_map(move |(action, to)| [id(state), action.0.into(), lts.id(to).0]);
        let mut rows = vec![Row::new(); states.len()];
        for [source, action, target] in
            worker.gather(&Vec::from_iter(lts.states().flat_map(edges))).concat().as_chunks().0
        {
            *rows[positions[source]].entry(positions[target]).or_default() +=
                chain.table[*action as usize].weight.exact();
        }
        // In the coarsest quotient, the states that reach no goal are one.
        let lost = (0..rows.len()).find(|&state| Some(state) != goal && rows[state].keys().eq([&state]));
        rows.iter_mut().for_each(|row| row.retain(|&target, _| Some(target) != lost));
        goal.iter().for_each(|&goal| rows[goal].clear());
        Self { ids: states.iter().map(|[_, id]| StateId(*id)).collect(), rows, initial, goal }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicBool, Ordering};

    use super::*;

    #[test]
    fn folding_loops_heeds_a_stop() {
        statemill_cluster::simulate(1, 1, |worker| {
            for is_stopped in [false, true] {
                let (flag, half) = (Arc::new(AtomicBool::new(false)), Rational::ONE / (Rational::ONE + Rational::ONE));
                let rows = vec![Row::from([(0, half.clone()), (1, half)]), Row::new()];
                let total = worker.abandonable(&flag, |worker| {
                    flag.store(is_stopped, Ordering::Release);
                    Folded::new(rows, &[0], 1, &mut Effort { work: 0, worker }).unwrap().total.swap_remove(0)
                });
                assert_eq!(total, (!is_stopped).then_some(Rational::ONE));
            }
        });
    }
}
