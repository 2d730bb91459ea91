//! Stubborn sets for models whose rules only test counters against bounds, add to them and reset them.
//!
//! A candidate is one transition, or a cluster of transitions in conflict. Its guard shows that each rival outside it,
//! and each member that is disabled, stays disabled: it fails a test that only transitions that wait too can mend.
//! Counters are taken to be unbounded: their range is a limit of the search, not a part of the net.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};
use statemill_model::{BinaryOp, Cell, Expr, Model, NodeId, NodeKind, Role, Statement, VariableId};

use super::footprint::Resource;
use super::proviso::{self, Move};
use super::{Candidates, add, alternatives, conjuncts, guarded};
use crate::access::loads;
use crate::{Horizon, Observation, Safeguards};

const LARGEST_CLUSTER: usize = 12;
/// How far back the reason is sought that a transition stays disabled, and how many tests a guard may spend on it.
const DEEPEST_REASON: usize = 3;
const MOST_TESTS: usize = 48;
/// A counter that so many steps can take out of its range is not treated as unbounded.
const HEADROOM: i64 = 1 << 20;

/// A place, and whether its count rises.
type Change = (VariableId, bool);

struct Transition<'m> {
    node: NodeId,
    guard: &'m Expr,
    /// Each with the change that can make it true. The opposite change can make it false.
    tests: Vec<(&'m Expr, Change)>,
    /// A reset is both changes.
    changes: Vec<Change>,
    resets: Vec<VariableId>,
}

pub(super) struct Net<'m> {
    transitions: Vec<Transition<'m>>,
    makers: FxHashMap<Change, Vec<usize>>,
    /// The transitions that a change can disable, or that do not commute with it.
    victims: FxHashMap<Change, Vec<usize>>,
}

impl<'m> Net<'m> {
    pub fn of(model: &'m Model) -> Option<Self> {
        let transitions = alternatives(model, model.root).into_iter().map(|node| transition(model, node));
        let (makers, victims) = Default::default();
        let mut net = Self { transitions: transitions.collect::<Option<_>>()?, makers, victims };
        for (at, transition) in net.transitions.iter().enumerate() {
            transition.changes.iter().for_each(|&change| net.makers.entry(change).or_default().push(at));
            transition.fears().for_each(|change| net.victims.entry(change).or_default().push(at));
        }
        Some(net)
    }

    pub fn candidates(&self, observation: &Observation, safeguards: Safeguards, reduced: &mut Model) -> Candidates {
        let mut sets = BTreeSet::new();
        for at in 0..self.transitions.len() {
            sets.insert((1, vec![at]));
            sets.extend(self.cluster(at).filter(|_| observation.horizon != Horizon::Ctl).map(|set| (set.len(), set)));
        }
        let guards: Vec<_> = sets.into_iter().filter_map(|(_, set)| Some((self.stubbornness(&set)?, set))).collect();

        let mut observed = FxHashSet::default();
        for condition in observation.conditions.iter().filter(|_| safeguards.visibility) {
            loads(condition, &mut |cell| _ = observed.insert(cell.variable));
        }
        let members: BTreeSet<_> = guards.iter().flat_map(|(_, set)| set).collect();
        let members = members.into_iter().map(|&at| &self.transitions[at]);
        let invisible = members.filter(|it| it.changes.iter().all(|(place, _)| !observed.contains(place)));
        let moves: Vec<_> = invisible.map(Transition::as_move).collect();
        // Deadlocks are found even if a transition is put off for ever.
        let has_proviso =
            safeguards.proviso && (!observation.conditions.is_empty() || observation.horizon > Horizon::States);
        let sticky = if has_proviso { proviso::sticky(&moves) } else { FxHashSet::default() };
        let free: FxHashSet<_> = moves.iter().map(|each| each.node).filter(|node| !sticky.contains(node)).collect();

        let mut nodes = Vec::new();
        for (stubbornness, set) in guards {
            let (wanted, unwanted): (Vec<_>, Vec<_>) =
                set.iter().map(|&at| &self.transitions[at]).partition(|it| free.contains(&it.node));
            let is_live = Expr::any(wanted.iter().map(|it| it.guard.clone()));
            let others_are_shut = unwanted.iter().map(|it| Expr::negation(it.guard.clone()));
            let guard = Expr::all([is_live].into_iter().chain(others_are_shut).chain([stubbornness]));
            if guard != Expr::FALSE {
                let steps = add(reduced, NodeKind::Each(wanted.iter().map(|it| it.node).collect()));
                nodes.push(guarded(reduced, guard, steps));
            }
        }
        Candidates { nodes, free: has_proviso.then_some(free) }
    }

    /// With repeats, and perhaps the transition itself.
    fn rivals(&self, at: usize) -> impl Iterator<Item = usize> {
        let transition = &self.transitions[at];
        let victims = transition.changes.iter().filter_map(|change| self.victims.get(change));
        victims.chain(transition.fears().filter_map(|change| self.makers.get(&change))).flatten().copied()
    }

    /// The transition, its rivals, theirs and so on, if they are few.
    fn cluster(&self, at: usize) -> Option<Vec<usize>> {
        let (mut set, mut done) = (vec![at], 0);
        while let Some(&member) = set.get(done) {
            for rival in self.rivals(member) {
                if !set.contains(&rival) {
                    set.push(Some(rival).filter(|_| set.len() < LARGEST_CLUSTER)?);
                }
            }
            done += 1;
        }
        set.sort_unstable();
        Some(set)
    }

    /// The condition under which the enabled members, if there are any, are a persistent set.
    fn stubbornness(&self, set: &[usize]) -> Option<Expr> {
        let mut rivals = BTreeSet::new();
        for rival in set.iter().flat_map(|&at| self.rivals(at)).filter(|rival| !set.contains(rival)) {
            rivals.insert(Some(rival).filter(|_| rivals.len() < LARGEST_CLUSTER)?);
        }
        let members = if set.len() > 1 { set } else { &[] };
        let share = MOST_TESTS / (rivals.len() + members.len()).max(1);
        // A test that a lone member shares cannot be what keeps a rival disabled.
        let holding = if let [only] = set { &self.transitions[*only].tests[..] } else { &[] };
        let waits = |at| {
            let at_depth = |depth| self.waits(at, &mut set.to_vec(), holding, depth, &mut share.clone());
            (0..=DEEPEST_REASON).map_while(at_depth).last().unwrap_or(Expr::FALSE)
        };
        let members = members.iter().map(|&at| Expr::any([self.transitions[at].guard.clone(), waits(at)]));
        let conditions: Vec<_> = rivals.into_iter().map(waits).chain(members).collect();
        (!conditions.contains(&Expr::FALSE)).then(|| Expr::all(conditions))
    }

    /// A condition under which the transition stays disabled for as long as none of the `waiting` ones fires.
    /// `None` if it takes more tests than there is `room` for.
    fn waits(
        &self,
        at: usize,
        waiting: &mut Vec<usize>,
        holding: &[(&Expr, Change)],
        depth: usize,
        room: &mut usize,
    ) -> Option<Expr> {
        waiting.push(at);
        let mut reasons = Vec::new();
        for &(test, mend) in self.transitions[at].tests.iter().take(MOST_TESTS).filter(|test| !holding.contains(test)) {
            let menders = self.makers.get(&mend).into_iter().flatten().filter(|mender| !waiting.contains(mender));
            let menders: Vec<_> = menders.copied().take(LARGEST_CLUSTER + 1).collect();
            if menders.len() > if depth == 0 { 0 } else { LARGEST_CLUSTER } {
                continue;
            }
            *room = room.checked_sub(1)?;
            let parts = menders.into_iter().map(|mender| self.waits(mender, waiting, holding, depth - 1, room));
            let parts: Vec<_> = [Some(Expr::negation(test.clone()))].into_iter().chain(parts).collect::<Option<_>>()?;
            reasons.extend((!parts.contains(&Expr::FALSE)).then(|| Expr::all(parts)));
        }
        waiting.pop();
        Some(Expr::any(reasons))
    }
}

impl Transition<'_> {
    fn fears(&self) -> impl Iterator<Item = Change> {
        let reset = self.resets.iter().flat_map(|&place| [(place, false), (place, true)]);
        self.tests.iter().map(|&(_, (place, rises))| (place, !rises)).chain(reset)
    }

    fn as_move(&self) -> Move {
        let possible: Vec<_> = self.changes.iter().map(|&(place, rises)| (Resource::whole(place), rises)).collect();
        // A place can rise for ever, unless the transition tests it against a bound.
        let runs_out = |place, rises: bool| !rises || self.tests.iter().any(|&(_, mend)| mend == (place, false));
        let counts = |&(place, rises): &(Resource, bool)| {
            !self.resets.contains(&place.variable) && runs_out(place.variable, rises)
        };
        let sure = possible.iter().copied().filter(counts).collect();
        Move { node: self.node, edge: None, sure, possible }
    }
}

fn transition(model: &Model, node: NodeId) -> Option<Transition<'_>> {
    let NodeKind::Rule { guard, effect, next: NodeId::DONE } = &model.node(node).kind else { return None };
    let mut transition = Transition { node, guard, tests: Vec::new(), changes: Vec::new(), resets: Vec::new() };
    let (mut least, mut written) = (FxHashMap::default(), FxHashSet::default());
    for test in conjuncts(guard) {
        let Expr::Binary(op, sides) = test else { return None };
        let ((place, offset), bound) = (shifted(model, &sides[0])?, sides[1].constant()?);
        match op {
            BinaryOp::GreaterOrEqual if offset == 0 => _ = least.insert(place, bound),
            BinaryOp::Less | BinaryOp::LessOrEqual => {}
            _ => return None,
        }
        transition.tests.push((test, (place, *op == BinaryOp::GreaterOrEqual)));
    }
    for statement in effect.iter().filter(|statement| !matches!(statement, Statement::Announce(..))) {
        let Statement::Assign(cell, value) = statement else { return None };
        let place = place(model, cell).filter(|&place| written.insert(place))?;
        let room = model.variable(place).max / HEADROOM;
        if value.constant().is_some_and(|count| (0..room).contains(&count)) {
            transition.resets.push(place);
            transition.changes.extend([(place, false), (place, true)]);
        } else {
            let (_, gain) = shifted(model, value).filter(|&(source, gain)| source == place && gain != 0)?;
            (least.get(&place).map_or(0, |&least| -least.max(0))..room).contains(&gain).then_some(())?;
            transition.changes.push((place, gain > 0));
        }
    }
    Some(transition)
}

/// The parts of `place + constant`.
fn shifted(model: &Model, expr: &Expr) -> Option<(VariableId, i64)> {
    match expr {
        Expr::Load(cell) => Some((place(model, cell)?, 0)),
        Expr::Binary(BinaryOp::Add, sides) if let [Expr::Load(cell), Expr::Const(offset)] = &**sides => {
            Some((place(model, cell)?, *offset))
        }
        _ => None,
    }
}

fn place(model: &Model, cell: &Cell) -> Option<VariableId> {
    let variable = model.variable(cell.variable);
    let is_counter = variable.role == Role::Data && variable.min == 0 && variable.length == 1;
    let is_far_from_limit = |state: &Vec<i64>| state[model.cells(cell.variable).start] <= variable.max / 2;
    (is_counter && *cell.index == Expr::Const(0) && model.initial_states.iter().all(is_far_from_limit))
        .then_some(cell.variable)
}
