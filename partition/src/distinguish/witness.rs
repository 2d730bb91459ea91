//! From the game to a formula: the challenge is a modality, and each flaw a conjunct under it.
//!
//! The formula for two states holds in the whole block of the one, and nowhere in that of the other, at the level
//! where they part. So it is built once for those blocks. The stack is explicit, as a game may last a million moves.

use rustc_hash::FxHashMap;
use statemill_graph::{Action, LocalId};

use super::Unexplained;
use super::challenge::{Challenge, Flaw, Game, Place};
use super::evaluate::Evaluator;
use super::formula::{Formula, Formulas, Node};
use super::moves::{Observer, Shape};
use crate::Kind;

/// A level, and two of its blocks.
type Parting = (u32, [u32; 2]);

struct Frame {
    parting: Parting,
    /// Has the flaws that no conjunct shows yet.
    challenge: Challenge,
    before: Vec<Formula>,
    after: Vec<Formula>,
}

/// One that holds in the first state, and not in the second.
pub(super) fn formula(game: &mut Game, pair: [LocalId; 2]) -> Result<(Formulas, Formula), Unexplained> {
    let (levels, effort) = (game.levels, game.observer.effort);
    let parting = |pair: [LocalId; 2]| {
        let level = levels.parting(pair).expect("the states have parted");
        (level, pair.map(|state| levels.block(state, level)))
    };
    let open = |game: &mut Game, pair| {
        Ok(Frame { parting: parting(pair), challenge: game.challenge(pair)?, before: Vec::new(), after: Vec::new() })
    };
    let (mut formulas, mut built) = (Formulas::new(), FxHashMap::<Parting, Formula>::default());
    let mut evaluator = Evaluator::new(game.observer.lts, effort);
    let mut stack = vec![open(game, pair)?];
    while let Some(frame) = stack.last_mut() {
        let Some(flaw) = frame.challenge.flaws.last() else {
            let (formula, (level, [one, other])) = (frame.close(&game.observer, &mut formulas), frame.parting);
            built.extend([((level, [one, other]), formula), ((level, [other, one]), !formula)]);
            stack.pop();
            continue;
        };
        effort.follow(frame.before.len() + frame.after.len())?;
        // Under orthogonal, the value of a formula in one state says nothing about the rest of its block.
        if game.observer.kind == Kind::Orthogonal || !frame.shows(flaw, &formulas, &mut evaluator)? {
            let Some(&conjunct) = built.get(&parting(flaw.pair)) else {
                let inner = open(game, flaw.pair)?;
                stack.push(inner);
                continue;
            };
            let conjuncts = if flaw.place == Place::Before { &mut frame.before } else { &mut frame.after };
            if !conjuncts.contains(&conjunct) {
                conjuncts.push(conjunct);
            }
        }
        frame.challenge.flaws.pop();
    }
    Ok((formulas, built[&parting(pair)]))
}

impl Frame {
    /// Whether the conjuncts so far already rule out the answer.
    fn shows(&self, flaw: &Flaw, formulas: &Formulas, evaluator: &mut Evaluator) -> Result<bool, Unexplained> {
        for (conjuncts, state) in [(&self.before, flaw.answer.via), (&self.after, flaw.answer.to)] {
            for &conjunct in conjuncts {
                if !evaluator.holds(formulas, conjunct, state)? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    fn close(&self, observer: &Observer, formulas: &mut Formulas) -> Formula {
        let (before, after) = (formulas.all(&self.before), formulas.all(&self.after));
        let core = match self.challenge.shape {
            Shape::Reach => after,
            Shape::Step(action) => {
                let after = if observer.is_silent_after() { formulas.silently(after) } else { after };
                let may_stay = observer.kind == Kind::Branching && action == Action::INTERNAL;
                let step = formulas.add(if may_stay { Node::Optional(after) } else { Node::Step(action, after) });
                formulas.add(Node::And(before, step))
            }
            Shape::Diverge => {
                let along = formulas.add(Node::And(before, after));
                formulas.add(Node::Diverges(along))
            }
            Shape::Unstable => formulas.add(Node::Step(Action::INTERNAL, Formula::TRUE)),
            Shape::Exit => formulas.add(Node::Until(before, after)),
        };
        let whole =
            if matches!(observer.kind, Kind::Strong | Kind::Orthogonal) { core } else { formulas.silently(core) };
        if self.challenge.by_first { whole } else { !whole }
    }
}
