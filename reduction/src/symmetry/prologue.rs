//! Copies that `init` starts. It starts them in an order, but that code is dead once it has run.
//!
//! While a model has just one step, there is nothing to reduce. So a symmetry need only fit the code that can still
//! run after those steps, if it leaves the states on the way as they are.

use rustc_hash::{FxHashMap, FxHashSet};
use statemill_model::{BinaryOp, Expr, Interpreter, Model, NodeId, NodeKind, Role, Statement, StepEnd, Valuation};

use super::terms::fixed_cell;
use crate::access::written;

const MOST_STEPS: usize = 16;

/// The states that every run leaves by its only step, and the model after them, whose initial states are those that
/// the steps lead to. `None` if there is a choice from the start.
pub fn skip_prologue(model: &Model) -> Option<(Vec<Valuation>, Model)> {
    let has_processes = model.variables.iter().any(|variable| variable.role == Role::Control);
    if !has_processes || model.initial_states.len() != 1 {
        return None;
    }
    let (mut interpreter, mut states) = (Interpreter::new(model), model.initial_states.clone());
    while states.len() <= MOST_STEPS {
        let (mut steps, mut next) = (0, None);
        interpreter.steps(states.last()?, |step| {
            steps += 1;
            if let (1, StepEnd::State(successor)) = (steps, step.end) {
                next = Some(successor.to_vec());
            }
        });
        let Some(next) = next.filter(|_| steps == 1) else { break };
        states.push(next);
    }
    let (last, passed) = states.split_last().filter(|(_, passed)| !passed.is_empty())?;
    let mut rest = without_dead_code(model, last);
    rest.initial_states = states[1..].to_vec();
    Some((passed.to_vec(), rest))
}

/// A control cell with one of its values.
type Point = (usize, i64);

fn without_dead_code(model: &Model, state: &[i64]) -> Model {
    let controls = Controls::of(model);
    let mut reached: FxHashSet<Point> =
        state.iter().copied().enumerate().filter(|it| controls.is_tracked[it.0]).collect();
    let (mut waiting, mut seen) = (FxHashMap::<Point, Vec<NodeId>>::default(), vec![false; model.nodes.len()]);
    let mut pending = vec![(model.root, None)];
    while let Some((node, case)) = pending.pop() {
        let kind = &model.node(node).kind;
        if let Some(point) = [case, controls.guarding(kind)].into_iter().flatten().find(|it| !reached.contains(it)) {
            waiting.entry(point).or_default().push(node);
        } else if !std::mem::replace(&mut seen[node.index()], true) {
            let control = controls.switching(kind);
            pending.extend((0..).zip(kind.children()).map(|(value, &child)| (child, control.map(|it| (it, value)))));
            let NodeKind::Rule { effect, .. } = kind else { continue };
            for point in effect.iter().filter_map(|statement| constant_store(model, statement)) {
                reached.insert(point);
                pending.extend(waiting.remove(&point).into_iter().flatten().map(|node| (node, None)));
            }
        }
    }
    let mut rest = model.clone();
    for node in &mut rest.nodes {
        if controls.guarding(&node.kind).is_some_and(|point| !reached.contains(&point)) {
            node.kind = NodeKind::Each(Vec::new());
        } else if let (Some(control), NodeKind::Switch { cases, .. }) = (controls.switching(&node.kind), &mut node.kind)
        {
            let dead = (0..).zip(cases).filter(|&(value, _)| !reached.contains(&(control, value)));
            dead.for_each(|(_, case)| *case = NodeId::BLOCKED);
        }
    }
    rest
}

fn constant_store(model: &Model, statement: &Statement) -> Option<Point> {
    let Statement::Assign(cell, value) = statement else { return None };
    fixed_cell(model, cell).zip(value.constant())
}

struct Controls<'m> {
    model: &'m Model,
    /// For each cell, whether it is a control cell that is only ever given constants.
    is_tracked: Vec<bool>,
}

impl<'m> Controls<'m> {
    fn of(model: &'m Model) -> Self {
        let mut is_tracked = vec![false; model.state_cells() + model.transient_cells()];
        let controls = model.variable_ids().filter(|&id| model.variable(id).role == Role::Control);
        controls.for_each(|id| is_tracked[model.cells(id)].fill(true));
        for node in &model.nodes {
            let NodeKind::Rule { effect, .. } = &node.kind else { continue };
            let others = effect.iter().filter(|statement| constant_store(model, statement).is_none());
            others.for_each(|statement| is_tracked[written(model, statement)].fill(false));
        }
        Self { model, is_tracked }
    }

    fn read_by(&self, expr: &Expr) -> Option<usize> {
        let Expr::Load(cell) = expr else { return None };
        fixed_cell(self.model, cell).filter(|&cell| self.is_tracked[cell])
    }

    fn switching(&self, kind: &NodeKind) -> Option<usize> {
        if let NodeKind::Switch { on, .. } = kind { self.read_by(on) } else { None }
    }

    fn guarding(&self, kind: &NodeKind) -> Option<Point> {
        let NodeKind::Rule { guard: Expr::Binary(BinaryOp::Equal, pair), .. } = kind else { return None };
        self.read_by(&pair[0]).zip(pair[1].constant())
    }
}
