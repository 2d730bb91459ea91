//! Why two states of a quotient are not equivalent: a formula that tells them apart, and a trace to a step that
//! cannot be matched.
//!
//! The leader refines the quotient level by level, until the two states part. A formula of that depth follows from
//! the levels (Cleaveland; Martens and Groote). Every choice rests on the shape of the graph and the order of the
//! actions, and none on the numbers of states, so the explanation does not depend on the workers.

mod challenge;
mod effort;
mod evaluate;
mod formula;
mod levels;
mod moves;
mod text;
mod witness;

use statemill_cluster::Worker;
use statemill_graph::{Action, LocalId, Lts, Shares, StateId};

use self::challenge::Game;
use self::effort::Effort;
use self::evaluate::Evaluator;
use self::levels::Levels;
use self::moves::Observer;
pub use self::text::action_text;
use crate::Equivalence;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The states and edges that the leader may gather.
    pub size: u64,
    /// Roughly, the edges that it may follow. What it stores counts too, so this also bounds the memory.
    pub effort: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { size: 50_000_000, effort: 500_000_000 }
    }
}

/// The limit that stood in the way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unexplained {
    Size,
    Effort,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Explanation {
    /// Holds in the first state, and not in the second.
    pub formula: String,
    /// The texts of `F1`, `F2`, ...: parts that occur more than once. Each uses only earlier ones.
    pub definitions: Vec<String>,
    /// No formula with fewer nested observations tells the states apart (for orthogonal: none that refinement finds).
    pub depth: u32,
    pub mismatch: Mismatch,
}

/// Both states can follow `trace`, to states of which only one can take `step`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mismatch {
    /// Has internal steps only where the equivalence matches them one for one.
    pub trace: Vec<Action>,
    pub by_first: bool,
    /// `None` stands for an endless internal path.
    pub step: Option<Action>,
}

/// `quotient` was minimised under `equivalence` without atoms, and `states` are two of its states. `labels` has the
/// text of each action. Collective; only the leader gets an answer.
pub fn distinguish(
    worker: &mut Worker,
    quotient: &Lts,
    states: [StateId; 2],
    equivalence: Equivalence,
    labels: &[String],
    limits: Limits,
) -> Option<Result<Explanation, Unexplained>> {
    if quotient.total_states + quotient.total_edges > limits.size {
        return worker.is_leader().then_some(Err(Unexplained::Size));
    }
    let shares = Shares::new(worker, quotient.len());
    let whole = quotient.gather_edges(worker, &shares);
    let states = states.map(|state| LocalId(shares.position(state)));
    worker.is_leader().then(|| explain(&whole, states, equivalence, labels, &Effort::new(limits.effort)))
}

fn explain(
    lts: &Lts,
    states: [LocalId; 2],
    equivalence: Equivalence,
    labels: &[String],
    effort: &Effort,
) -> Result<Explanation, Unexplained> {
    let mut observer = Observer::new(lts, equivalence, effort);
    let levels = Levels::until_parted(&mut observer, states)?;
    let mut game = Game { observer, levels: &levels };
    let mismatch = game.mismatch(states)?;
    let (formulas, root) = witness::formula(&mut game, states)?;
    let mut evaluator = Evaluator::new(lts, effort);
    let values = [evaluator.holds(&formulas, root, states[0])?, evaluator.holds(&formulas, root, states[1])?];
    assert_eq!(values, [true, false], "the formula tells the states apart");
    let (formula, definitions) = text::write(&formulas, root, labels);
    let depth = levels.parting(states).expect("the states have parted");
    Ok(Explanation { formula, definitions, depth, mismatch })
}
