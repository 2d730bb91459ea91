//! Ample sets of all the steps of one process, for when no other can interfere with them from where it is.

use std::collections::BTreeMap;

use fixedbitset::FixedBitSet;
use rustc_hash::{FxHashMap, FxHashSet};
use statemill_model::{BinaryOp, Cell, Expr, Model, NodeId, NodeKind, VariableId};

use super::footprint::{Resource, Use};
use super::proviso::{self, Move};
use super::queues::End;
use super::survey::{Location, Survey};
use super::turns::Schedule;
use super::walk::{Access, Findings, Point};
use super::{Budget, Candidates, add, guarded};
use crate::{Horizon, Observation, Safeguards};

const MOST_WORK: usize = 40 << 20;

pub(super) fn candidates(
    model: &Model,
    observation: &Observation,
    safeguards: Safeguards,
    reduced: &mut Model,
) -> Result<Candidates, String> {
    let schedule = Schedule::of(model).filter(|schedule| schedule.turns.len() > 1);
    let schedule = schedule.ok_or("the model does not consist of several processes")?;
    let budget = &mut Budget(MOST_WORK);
    let survey = Survey::of(model, &schedule, budget)?;
    let interference = Interference::new(&survey);
    let mut alone = Vec::new();
    for location in survey.locations.iter().filter(|location| !location.branches.is_empty()) {
        alone.extend(interference.absence(location, budget)?.map(|conditions| (location, conditions)));
    }

    let mut free: FxHashSet<_> = alone.iter().flat_map(|(location, _)| &location.branches).map(|it| it.0).collect();
    drop_unfit(&survey, observation, safeguards, &mut free);
    if safeguards.proviso {
        let sticky = proviso::sticky(&moves(&survey, &free));
        free.retain(|node| !sticky.contains(node));
    }

    let mut nodes = Vec::new();
    for process in alone.chunk_by(|one, next| one.0.turn == next.0.turn) {
        let turn = &schedule.turns[process[0].0.turn];
        let mut cases = vec![NodeId::BLOCKED; turn.cases.len()];
        for (location, conditions) in process {
            let Some(fitness) = fitness(model, location, &free, observation.horizon) else { continue };
            let guard = conditions.iter().chain(turn.permits.iter().copied()).cloned().chain(fitness);
            let value = location.point.1 as usize;
            cases[value] = guarded(reduced, Expr::all(guard), turn.cases[value]);
        }
        if cases.iter().any(|&case| case != NodeId::BLOCKED) {
            nodes.push(add(reduced, NodeKind::Switch { on: Cell::scalar(turn.control).load(), cases }));
        }
    }
    Ok(Candidates { nodes, free: Some(free) })
}

/// Drops the branches that are visible, that move other processes, or that fork where one step is wanted.
fn drop_unfit(survey: &Survey, observation: &Observation, safeguards: Safeguards, free: &mut FxHashSet<NodeId>) {
    let mut read = Vec::new();
    for condition in observation.conditions.iter().filter(|_| safeguards.visibility) {
        survey.footprints.reads(condition, None, &mut read);
    }
    let variables: FxHashSet<_> = read.iter().map(|resource| resource.variable).collect();
    let read: FxHashSet<_> = read.into_iter().collect();
    let is_observed = |resource: Resource| match resource.part {
        None => variables.contains(&resource.variable),
        Some(_) => read.contains(&resource) || read.contains(&Resource::whole(resource.variable)),
    };
    for location in &survey.locations {
        for (node, findings) in &location.branches {
            if findings.accesses.iter().any(|access| access.usage.changes() && is_observed(access.resource))
                || findings.edges.iter().any(|((control, _), _)| *control != location.point.0)
                || !findings.placed.is_empty()
                || (findings.forks && observation.horizon == Horizon::Ctl)
            {
                free.remove(node);
            }
        }
    }
}

fn moves(survey: &Survey, free: &FxHashSet<NodeId>) -> Vec<Move> {
    let mut moves = Vec::new();
    for &Location { point: point @ (control, from), ref branches, .. } in &survey.locations {
        for (node, Findings { accesses, outcomes, .. }) in branches.iter().filter(|(node, _)| free.contains(node)) {
            let is_queue = |it: &&Access| survey.footprints.queues.owner(it.resource.variable).is_some();
            let written = accesses.iter().filter(|access| access.usage == Use::Write).filter(is_queue);
            let either_way: Vec<_> = written.flat_map(|it| [(it.resource, false), (it.resource, true)]).collect();
            for (to, ends) in outcomes {
                let is_only_use = |queue| !either_way.contains(&(Resource::whole(queue), true));
                let ends = ends.iter().filter(|&&(queue, _)| is_only_use(queue));
                let mut sure: Vec<_> = ends.map(|&(queue, end)| (Resource::whole(queue), end == End::Put)).collect();
                if from != *to {
                    sure.extend([(Resource::part(control, from), false), (Resource::part(control, *to), true)]);
                }
                let possible = [&sure[..], &either_way].concat();
                moves.push(Move { node: *node, edge: Some((point, *to)), sure, possible });
            }
        }
    }
    moves.sort_by_key(|each| (each.edge, each.node));
    moves
}

/// The conditions under which only free branches are enabled, and for CTL only one. `None` if that is never of use.
fn fitness(model: &Model, location: &Location, free: &FxHashSet<NodeId>, horizon: Horizon) -> Option<Vec<Expr>> {
    let is_shut = |node| match &model.node(node).kind {
        NodeKind::Rule { guard, .. } => Expr::negation(guard.clone()),
        _ => Expr::FALSE,
    };
    let (wanted, unwanted): (Vec<_>, Vec<_>) =
        location.branches.iter().map(|it| it.0).partition(|it| free.contains(it));
    let mut conditions: Vec<_> = unwanted.into_iter().map(is_shut).collect();
    if horizon == Horizon::Ctl && wanted.len() > 1 {
        let shut = Expr::sum(wanted.iter().copied().map(is_shut));
        conditions.push(Expr::binary(BinaryOp::Equal, shut, Expr::Const(wanted.len() as i64 - 1)));
    }
    (!wanted.is_empty() && !conditions.contains(&Expr::FALSE)).then_some(conditions)
}

/// For each process, the accesses to one variable, with the control values at which it makes them.
type Users<'s> = BTreeMap<VariableId, Vec<(i64, &'s Access)>>;

/// Who touches what, and from where they can still get there.
struct Interference<'s> {
    survey: &'s Survey<'s>,
    users: FxHashMap<VariableId, Users<'s>>,
    predecessors: FxHashMap<Point, Vec<i64>>,
    placers: FxHashMap<VariableId, Vec<Point>>,
}

impl<'s> Interference<'s> {
    fn new(survey: &'s Survey<'s>) -> Self {
        let (users, predecessors, placers) = Default::default();
        let mut this = Self { survey, users, predecessors, placers };
        for &Location { point, ref branches, .. } in &survey.locations {
            for (_, findings) in branches {
                for access in &findings.accesses {
                    let users = this.users.entry(access.resource.variable).or_default();
                    users.entry(point.0).or_default().push((point.1, access));
                }
                for &((control, from), to) in &findings.edges {
                    this.predecessors.entry((control, to)).or_default().push(from);
                }
                findings.placed.iter().for_each(|&(control, _)| this.placers.entry(control).or_default().push(point));
            }
        }
        this
    }

    /// The conditions under which nothing interferes with the location's steps while the process stays there.
    fn absence(&self, location: &Location, budget: &mut Budget) -> Result<Option<Vec<Expr>>, String> {
        let (own, here) = location.point;
        let accesses = location.branches.iter().flat_map(|(_, findings)| &findings.accesses);
        let uses: FxHashSet<_> = accesses.map(|access| (access.resource, access.usage)).collect();
        let mut harmless = BTreeMap::new();
        for (resource, usage) in uses {
            for (&other, accesses) in self.users[&resource.variable].iter().filter(|(other, _)| **other != own) {
                budget.spend(accesses.len())?;
                let clashes = accesses.iter().filter(|(_, access)| {
                    usage.excludes(access.usage)
                        && resource.overlaps(access.resource)
                        && access.partners.iter().all(|&(partner, value)| partner != own || value == here)
                });
                if !self.rule_out(clashes.map(|&(value, _)| (other, value)).collect(), own, &mut harmless, budget)? {
                    return Ok(None);
                }
            }
        }
        let mut conditions = Vec::new();
        for &ready in location.branches.iter().flat_map(|(_, findings)| &findings.readiness) {
            budget.spend(conditions.len())?;
            conditions.extend((!conditions.contains(ready)).then(|| ready.clone()));
        }
        conditions.extend(harmless.iter().map(|(&control, values)| self.is_among(control, values)));
        Ok(Some(conditions))
    }

    /// Takes all that can lead to the `open` points out of the `harmless` ones. Tells whether each process has any left.
    fn rule_out(
        &self,
        mut open: Vec<Point>,
        own: VariableId,
        harmless: &mut BTreeMap<VariableId, FixedBitSet>,
        budget: &mut Budget,
    ) -> Result<bool, String> {
        while let Some(point @ (control, value)) = open.pop() {
            budget.spend(4)?;
            let values = harmless.entry(control).or_insert_with(|| {
                open.extend(self.placers.get(&control).into_iter().flatten().filter(|placer| placer.0 != own));
                self.survey.points[&control].clone()
            });
            if values.contains(value as usize) {
                values.remove(value as usize);
                if values.is_clear() {
                    return Ok(false);
                }
                open.extend(self.predecessors.get(&point).into_iter().flatten().map(|&from| (control, from)));
            }
        }
        Ok(true)
    }

    fn is_among(&self, control: VariableId, values: &FixedBitSet) -> Expr {
        let (now, last) = (Cell::scalar(control).load(), self.survey.footprints.model.variable(control).max);
        if last < 63 {
            let mask = Expr::Const(values.ones().map(|value| 1 << value).sum());
            return Expr::binary(BinaryOp::BitAnd, Expr::binary(BinaryOp::ShiftRight, mask, now), Expr::Const(1));
        }
        let values: Vec<_> = values.ones().map(|value| value as i64).collect();
        Expr::any(values.chunk_by(|one, next| one + 1 == *next).map(|run| {
            let bound = |op, value| Expr::binary(op, now.clone(), Expr::Const(value));
            Expr::all([bound(BinaryOp::GreaterOrEqual, run[0]), bound(BinaryOp::LessOrEqual, run[run.len() - 1])])
        }))
    }
}
