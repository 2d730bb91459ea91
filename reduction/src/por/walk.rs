//! Follows every way from a node to the end of its step, and notes what is touched on it.

use rustc_hash::FxHashSet;
use statemill_model::{BinaryOp, Expr, NodeId, NodeKind, Statement, VariableId};

use super::footprint::{Footprints, Resource, Use};
use super::queues::{End, Operation};
use super::turns::{control, is_control, point_test};
use super::{Budget, conjuncts};

/// Beyond these, a way's control variables and queues are treated as plain data.
const MOST_PARTIES: usize = 4;
const MOST_ENDS: usize = 3;

/// A control variable and a value.
pub(super) type Point = (VariableId, i64);

#[derive(PartialEq, Eq, Hash)]
pub(super) struct Access {
    pub resource: Resource,
    pub usage: Use,
    /// It happens only in steps that begin with these other processes at these points.
    pub partners: Vec<Point>,
}

#[derive(Default)]
pub(super) struct Findings<'m> {
    pub accesses: FxHashSet<Access>,
    /// Processes that go from a known point to another value.
    pub edges: FxHashSet<(Point, i64)>,
    /// Processes that are put at a point from wherever they were, as by `run`.
    pub placed: FxHashSet<Point>,
    /// For each way to a successor, the control value of the process, and ends of queues that were surely used.
    pub outcomes: FxHashSet<(i64, Vec<(VariableId, End)>)>,
    /// That the ends of queues are ready.
    pub readiness: Vec<&'m Expr>,
    /// There can be more than one step.
    pub forks: bool,
}

impl Findings<'_> {
    pub fn targets(&self) -> impl Iterator<Item = Point> {
        self.edges.iter().map(|&((control, _), to)| (control, to)).chain(self.placed.iter().copied())
    }
}

/// What is known on a way.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Way {
    /// Where processes were when the step began, and the values of their control variables now.
    parties: Vec<(Point, i64)>,
    ends: Vec<(VariableId, End)>,
    /// If it yields nothing, something else is tried. So to enable it is to disable that.
    has_fallback: bool,
}

impl Way {
    fn now(&self, control: VariableId) -> Option<i64> {
        self.parties.iter().find(|((party, _), _)| *party == control).map(|&(_, now)| now)
    }
}

struct Walk<'a, 'm> {
    footprints: &'a mut Footprints<'m>,
    findings: Findings<'m>,
    open: Vec<(NodeId, Way)>,
    work: usize,
}

/// `start` is where the process is whose step this is, and `permits` are evaluated before the node.
pub(super) fn walk<'m>(
    footprints: &mut Footprints<'m>,
    start: Option<Point>,
    permits: &[&Expr],
    node: NodeId,
    budget: &mut Budget,
) -> Result<Findings<'m>, String> {
    let way = Way { parties: start.map(|point| (point, point.1)).into_iter().collect(), ..Way::default() };
    let mut walk = Walk { footprints, findings: Findings::default(), open: vec![(node, way.clone())], work: 0 };
    walk.note(&way, start.map(|(control, value)| Resource::part(control, value)), Use::Read);
    permits.iter().for_each(|permit| walk.read(&way, permit, None));
    let mut seen = FxHashSet::default();
    while let Some((node, way)) = walk.open.pop() {
        budget.spend(16 * (1 + std::mem::take(&mut walk.work)))?;
        if seen.insert((node, way.clone())) {
            walk.enter(node, way)?;
        }
    }
    budget.spend(16 * walk.work)?;
    Ok(walk.findings)
}

impl<'m> Walk<'_, 'm> {
    fn enter(&mut self, node: NodeId, mut way: Way) -> Result<(), String> {
        let model = self.footprints.model;
        match &model.node(node).kind {
            NodeKind::Done => self.findings.outcomes.extend(way.parties.first().map(|&(_, now)| (now, way.ends))),
            NodeKind::Fail(_) | NodeKind::Outgrown(_) => {}
            NodeKind::Each(children) => {
                self.findings.forks |= children.len() > 1;
                self.open.extend(children.iter().map(|&child| (child, way.clone())));
            }
            NodeKind::First(children) => {
                for (position, &child) in (1..).zip(children) {
                    let has_fallback = way.has_fallback || position < children.len();
                    self.open.push((child, Way { has_fallback, ..way.clone() }));
                }
            }
            NodeKind::Switch { on, cases } => self.switch(on, cases, &way),
            NodeKind::Rule { guard, effect, next } => {
                let operation = self.footprints.queues.operation(model, guard, effect).filter(|operation| {
                    way.ends.len() < MOST_ENDS && way.ends.iter().all(|&(queue, _)| queue != operation.queue)
                });
                if self.pass(guard, operation.as_ref(), &mut way) {
                    self.execute(effect, operation.as_ref(), &mut way)?;
                    self.open.push((*next, way));
                }
            }
        }
        Ok(())
    }

    fn switch(&mut self, on: &Expr, cases: &[NodeId], way: &Way) {
        let model = self.footprints.model;
        let control = control(model, on).filter(|&control| model.variable(control).max < cases.len() as i64);
        if control.is_none() {
            self.read(way, on, None);
        }
        let possible = self.footprints.values.of(on);
        self.work += cases.len() / 16;
        for (value, &case) in (0..).zip(cases).filter(|&(_, &case)| case != NodeId::BLOCKED) {
            let mut way = way.clone();
            if possible.as_ref().is_none_or(|possible| possible.contains(&value))
                && control.is_none_or(|control| self.require((control, value), &mut way))
            {
                self.open.push((case, way));
            }
        }
    }

    /// Goes on only if a process is at the point, and tells whether it can be.
    fn require(&mut self, point @ (control, value): Point, way: &mut Way) -> bool {
        if let Some(now) = way.now(control) {
            return now == value;
        }
        let resource = Some(Resource::part(control, value));
        if way.has_fallback {
            self.note(way, resource, Use::Read);
        }
        // If the way has put the process there, that write already interferes with all of its steps.
        way.parties.extend((way.parties.len() < MOST_PARTIES).then_some((point, value)));
        self.note(way, resource, Use::Read);
        true
    }

    /// Whether the guard can hold.
    fn pass(&mut self, guard: &Expr, operation: Option<&Operation<'m>>, way: &mut Way) -> bool {
        if let Some(&Operation { queue, end, ready, .. }) = operation {
            let resource = Some(Resource::whole(queue));
            self.note(way, resource, Use::End(end));
            self.note(way, resource.filter(|_| way.has_fallback), Use::Probe);
            self.findings.readiness.push(ready);
            way.ends.push((queue, end));
        }
        conjuncts(guard)[usize::from(operation.is_some())..].iter().all(|conjunct| {
            if let Some((control, value, BinaryOp::Equal)) = point_test(self.footprints.model, conjunct) {
                return self.require((control, value), way);
            }
            self.read(way, conjunct, taken(operation, 0));
            self.footprints.values.of(conjunct).is_none_or(|values| values != [0])
        })
    }

    fn execute(&mut self, effect: &[Statement], operation: Option<&Operation>, way: &mut Way) -> Result<(), String> {
        for (position, statement) in effect.iter().enumerate() {
            let (variable, index, value) = match statement {
                Statement::Announce(..) => continue,
                Statement::Assert(condition) => {
                    self.read(way, condition, taken(operation, position));
                    continue;
                }
                Statement::Assign(cell, value) | Statement::Insert(cell, value) => {
                    (cell.variable, Some(&*cell.index), value)
                }
                Statement::Remove(cell) => (cell.variable, Some(&*cell.index), &Expr::FALSE),
                Statement::Fill(variable, value) => (*variable, None, value),
            };
            self.footprints.values.store(variable, value.constant());
            if let Some(operation) = operation.filter(|operation| operation.statements.contains(&position)) {
                if variable != operation.queue {
                    self.read(way, value, None);
                }
                continue;
            }
            index.into_iter().chain([value]).for_each(|expr| self.read(way, expr, taken(operation, position)));
            let mut written = Vec::new();
            match statement {
                _ if is_control(self.footprints.model, variable) => {
                    let name = &self.footprints.model.variable(variable).name;
                    self.go(variable, value.constant().ok_or_else(|| format!("`{name}` is computed"))?, way);
                }
                Statement::Assign(cell, _) => self.footprints.cell(cell, &mut written),
                _ => written.extend(self.footprints.whole(variable)),
            }
            self.note(way, written, Use::Write);
        }
        Ok(())
    }

    fn go(&mut self, control: VariableId, to: i64, way: &mut Way) {
        let Some((_, now)) = way.parties.iter_mut().find(|((party, _), _)| *party == control) else {
            self.findings.placed.insert((control, to));
            return self.note(way, Some(Resource::whole(control)), Use::Write);
        };
        let from = std::mem::replace(now, to);
        if from != to {
            self.findings.edges.insert(((control, from), to));
            self.note(way, [from, to].map(|value| Resource::part(control, value)), Use::Write);
        }
    }

    fn read(&mut self, way: &Way, expr: &Expr, taken: Option<VariableId>) {
        let mut found = Vec::new();
        self.footprints.reads(expr, taken, &mut found);
        self.note(way, found, Use::Read);
    }

    fn note(&mut self, way: &Way, resources: impl IntoIterator<Item = Resource>, usage: Use) {
        for resource in resources {
            let partners = way.parties.iter().skip(1).map(|&(point, _)| point).collect();
            self.findings.accesses.insert(Access { resource, usage, partners });
            self.work += 1;
        }
    }
}

/// The queue whose first message the rule is about to take, at this statement.
fn taken(operation: Option<&Operation>, position: usize) -> Option<VariableId> {
    operation.filter(|it| it.end == End::Take && position <= it.statements[0]).map(|it| it.queue)
}
