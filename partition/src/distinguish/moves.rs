//! What one observation can show of a state, under each equivalence.
//!
//! Except for orthogonal, the moves of a state do not depend on the partition. A formula of depth k then has one
//! value on each block of level k, which makes depths least and lets any member stand for its block.

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;
use statemill_graph::{Action, LocalId, Lts, Steps};

use super::Unexplained;
use super::effort::Effort;
use crate::{Equivalence, Kind};

const TAU: Action = Action::INTERNAL;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Shape {
    /// Any number of internal steps.
    Reach,
    /// A step, with the internal steps around it that the equivalence allows.
    Step(Action),
    Diverge,
    /// Orthogonal: there is an internal step.
    Unstable,
    /// Orthogonal: staying, or internal steps of which only the last leaves the block.
    Exit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Move {
    pub shape: Shape,
    /// Where the step starts, if the equivalence looks there; or else the state that moves.
    pub via: LocalId,
    pub to: LocalId,
}

pub(super) struct Observer<'a> {
    pub lts: &'a Lts,
    pub kind: Kind,
    pub effort: &'a Effort,
    divergence: bool,
    /// Empty between calls.
    seen: FixedBitSet,
}

impl<'a> Observer<'a> {
    pub fn new(lts: &'a Lts, Equivalence { kind, divergence }: Equivalence, effort: &'a Effort) -> Self {
        let divergence = divergence && !matches!(kind, Kind::Strong | Kind::Progressing);
        Self { lts, kind, effort, divergence, seen: FixedBitSet::with_capacity(lts.len()) }
    }

    pub fn is_silent_after(&self) -> bool {
        matches!(self.kind, Kind::Eta | Kind::Weak | Kind::Progressing | Kind::Safety)
    }

    fn steps(&self, state: LocalId) -> impl Iterator<Item = (Action, LocalId)> + use<'a> {
        self.lts.steps(state).map(|(action, to)| (action, LocalId(to.0)))
    }

    /// With repeats.
    pub fn moves(&mut self, state: LocalId, block: impl Fn(LocalId) -> u32) -> Result<Vec<Move>, Unexplained> {
        let direct = self.steps(state).map(|(action, to)| Move { shape: Shape::Step(action), via: state, to });
        let moves = match self.kind {
            Kind::Strong => direct.collect(),
            Kind::Orthogonal => {
                let unstable = Move { shape: Shape::Unstable, via: state, to: state };
                let mut moves: Vec<_> =
                    direct.map(|step| if step.shape == Shape::Step(TAU) { unstable } else { step }).collect();
                self.add_inert_moves(state, block, &mut moves)?;
                moves
            }
            _ => self.silent_moves(state)?,
        };
        self.effort.store(moves.len() + 1)?;
        Ok(moves)
    }

    fn silent_moves(&mut self, state: LocalId) -> Result<Vec<Move>, Unexplained> {
        let (kind, mut moves, mut steps) = (self.kind, Vec::new(), Vec::new());
        for from in self.descendants(vec![state], |_| true)? {
            let via = if matches!(kind, Kind::Branching | Kind::Eta) { from } else { state };
            if !matches!(kind, Kind::Progressing | Kind::Safety) {
                moves.push(Move { shape: Shape::Reach, via: state, to: from });
            }
            if kind == Kind::Branching {
                steps.push(Move { shape: Shape::Step(TAU), via, to: from });
            }
            for (action, to) in self.steps(from) {
                // The only internal cycles of these quotients are self-loops.
                if self.divergence && (action, to) == (TAU, from) {
                    moves.push(Move { shape: Shape::Diverge, via: state, to });
                }
                if action != TAU || matches!(kind, Kind::Branching | Kind::Progressing) {
                    steps.push(Move { shape: Shape::Step(action), via, to });
                }
            }
        }
        if !self.is_silent_after() {
            moves.append(&mut steps);
        }
        steps.sort_unstable();
        for alike in steps.chunk_by(|one, other| (one.shape, one.via) == (other.shape, other.via)) {
            let ends = self.descendants(alike.iter().map(|step| step.to).collect(), |_| true)?;
            self.effort.store(ends.len())?;
            moves.extend(ends.into_iter().map(|to| Move { to, ..alike[0] }));
        }
        Ok(moves)
    }

    fn add_inert_moves(
        &mut self,
        state: LocalId,
        block: impl Fn(LocalId) -> u32,
        moves: &mut Vec<Move>,
    ) -> Result<(), Unexplained> {
        let own = block(state);
        let inert = self.descendants(vec![state], |next| block(next) == own)?;
        let targets = inert.iter().flat_map(|&from| self.steps(from)).filter(|step| step.0 == TAU).map(|step| step.1);
        let exits = targets.filter(|&to| block(to) != own).chain([state]);
        moves.extend(exits.map(|to| Move { shape: Shape::Exit, via: state, to }));
        if self.divergence && self.has_cycle(&inert) {
            moves.push(Move { shape: Shape::Diverge, via: state, to: state });
        }
        Ok(())
    }

    fn has_cycle(&self, states: &[LocalId]) -> bool {
        let internal = |from| self.steps(from).filter(|step| step.0 == TAU).map(|step| step.1);
        let mut entries: FxHashMap<_, usize> = states.iter().map(|&state| (state, 0)).collect();
        for to in states.iter().flat_map(|&from| internal(from)) {
            entries.entry(to).and_modify(|count| *count += 1);
        }
        let mut free: Vec<_> = states.iter().copied().filter(|state| entries[state] == 0).collect();
        while let Some(state) = free.pop() {
            entries.remove(&state);
            for to in internal(state) {
                if let Some(count) = entries.get_mut(&to) {
                    *count -= 1;
                    free.extend((*count == 0).then_some(to));
                }
            }
        }
        !entries.is_empty()
    }

    /// Every state with a move that names one of `changed`, and perhaps others.
    pub fn affected(&mut self, mut changed: Vec<LocalId>) -> Result<Vec<LocalId>, Unexplained> {
        let lts = self.lts;
        let sources = |steps, state: LocalId| lts.sources(steps).row(state.index()).iter().map(|&from| LocalId(from));
        let internal_sources = |state| sources(Steps::Internal, state).map(Some);
        if self.is_silent_after() {
            changed = self.closure(changed, internal_sources)?;
        }
        let mut affected: Vec<_> = changed.iter().flat_map(|&state| sources(Steps::All, state)).collect();
        if self.kind == Kind::Strong {
            return self.closure(affected, |_| std::iter::empty());
        }
        affected.append(&mut changed);
        self.closure(affected, internal_sources)
    }

    fn descendants(
        &mut self,
        states: Vec<LocalId>,
        allowed: impl Fn(LocalId) -> bool,
    ) -> Result<Vec<LocalId>, Unexplained> {
        let (lts, allowed) = (self.lts, &allowed);
        let follow = move |(action, to): (Action, LocalId)| (action == TAU && allowed(to)).then_some(to);
        self.closure(states, |from| lts.steps(from).map(|(action, to)| (action, LocalId(to.0))).map(follow))
    }

    /// Each state once. `edges` gives `None` for an edge that is passed over, which costs effort too.
    fn closure<Edges: ExactSizeIterator<Item = Option<LocalId>>>(
        &mut self,
        mut states: Vec<LocalId>,
        edges: impl Fn(LocalId) -> Edges,
    ) -> Result<Vec<LocalId>, Unexplained> {
        let (mut next, mut followed) = (0, states.len());
        states.retain(|state| !self.seen.put(state.index()));
        while let Some(&state) = states.get(next) {
            let edges = edges(state);
            followed += edges.len();
            states.extend(edges.flatten().filter(|to| !self.seen.put(to.index())));
            next += 1;
        }
        states.iter().for_each(|state| self.seen.remove(state.index()));
        self.effort.follow(followed)?;
        Ok(states)
    }
}
