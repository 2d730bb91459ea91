//! The life of a process. The pids in use are always those from 0 up to some number: `run` takes the next, and only
//! the highest is given back.

use statemill_model::{BinaryOp, Cell, Expr, NodeId, NodeKind, Role, Statement, VariableId};

use super::Lowering;
use super::channel::conjunction;
use super::expression::Scope;
use super::layout::{ProcessId, Storage};
use super::step::{BLOCKED, Step, rule};
use super::value::{Value, compare};
use crate::promela::census::{demand, first_channel};
use crate::promela::flow::PointKind;
use crate::promela::syntax::{Action, Expression, Initial, MAX_PROCESSES, Run, SlotId};

impl Lowering<'_> {
    /// What makes the initial state from one of zeros, each statement with the slot whose initial value it stores.
    pub(super) fn setup(&mut self) -> Vec<(Option<SlotId>, Statement)> {
        let (syntax, mut setup) = (self.syntax, Vec::new());
        for &slot in &syntax.globals.slots {
            setup.extend(self.initialise(slot, Scope::OUTSIDE).into_iter().map(|statement| (Some(slot), statement)));
        }
        for (pid, &proctype) in syntax.initial_processes.iter().enumerate() {
            let process = self.layout.find(pid, proctype).expect("the census has every initial process");
            setup.extend(self.creation(process, syntax.proctypes[proctype.0].priority));
        }
        setup
    }

    fn creation(&mut self, process: ProcessId, priority: u8) -> Vec<(Option<SlotId>, Statement)> {
        let flow = self.layout[process].flow;
        let mut effect = vec![(None, self.rest_at(process, flow.start))];
        if let Storage::Variable(variable) = self.layout[process].priority {
            effect.push((None, Statement::Assign(Cell::scalar(variable), Expr::Const(priority.into()))));
        }
        for &slot in &flow.proctype.locals.slots {
            effect
                .extend(self.initialise(slot, Scope::of(process)).into_iter().map(|statement| (Some(slot), statement)));
        }
        effect
    }

    /// Takes the slot from 0 to its initial value.
    fn initialise(&mut self, id: SlotId, scope: Scope) -> Vec<Statement> {
        let (slot, layout) = (&self.syntax.slots[id.0], self.layout);
        let Storage::Variable(variable) = layout.storage(scope.process, id, slot) else { return Vec::new() };
        let width = layout.width(slot.scalar);
        let element: &dyn Fn(usize) -> i64 = match &slot.initial {
            Initial::Argument(_) => return Vec::new(),
            Initial::Value(value) => {
                let value = self.value(value, scope).cut(width);
                let value = Some(self.storable(variable, value)).filter(|value| *value != Expr::Const(0));
                return value.map(|value| Statement::Fill(variable, value)).into_iter().collect();
            }
            Initial::List(values) => {
                &|cell| values[(cell % slot.dimensions().next_back().unwrap_or(1) as usize).min(values.len() - 1)]
            }
            Initial::Channels(_) => {
                let first = first_channel(self.syntax, scope.process.map(|process| layout[process].instance), id);
                &move |cell| (first + cell) as i64
            }
        };
        let cells = if self.spend(slot.cells()) { 0 } else { slot.cells() };
        let store = |cell| {
            let value = self.storable(variable, Value::number(element(cell)).cut(width));
            Statement::Assign(Cell::element(variable, Expr::Const(cell as i64)), value)
        };
        (0..cells).map(store).collect()
    }

    pub(super) fn run(&mut self, run: &Run, then: &Action, step: Step) -> NodeKind {
        let lowest = self.layout[step.process].instance.pid + 1;
        let case = |this: &mut Self, pid| match this.layout.find(pid, run.proctype) {
            _ if this.spend(1) => BLOCKED,
            Some(process) => this.start(process, run, then, step),
            None if pid == MAX_PROCESSES => NodeKind::Fail(format!("more than {MAX_PROCESSES} processes").into()),
            None => NodeKind::Outgrown(demand(pid, run.proctype)),
        };
        let cases = (lowest..=self.layout.pid_count()).map(|pid| {
            let kind = case(self, pid);
            self.node(kind)
        });
        let cases = cases.collect();
        NodeKind::Switch { on: self.count_from(lowest), cases }
    }

    /// An argument that the census took to be a constant is checked to be that.
    fn start(&mut self, process: ProcessId, run: &Run, then: &Action, step: Step) -> NodeKind {
        let (pid, parameters) = (self.layout[process].instance.pid, &self.layout[process].flow.proctype.parameters);
        let (mut assumptions, mut effect) = (Vec::new(), Vec::new());
        for (parameter, argument) in parameters.iter().zip(&run.arguments) {
            let (slot, value) = (&self.syntax.slots[parameter.slot.0], self.value(argument, step.scope()));
            match self.layout.storage(Some(process), parameter.slot, slot) {
                Storage::Constant(assumed) => {
                    assumptions.push(compare(BinaryOp::Equal, value.cut(self.layout.width(slot.scalar)).expr, assumed));
                }
                _ => effect.push(self.assign(parameter, value, Scope::of(process))),
            }
        }
        self.spend(self.layout[process].flow.proctype.locals.slots.len());
        effect.extend(self.creation(process, run.priority).into_iter().map(|(_, statement)| statement));
        let started = self.action(then, step, Scope { started: pid, ..step.scope() }, effect);
        let outgrown = NodeKind::Outgrown(demand(pid, run.proctype));
        match Expr::all(assumptions) {
            Expr::Const(0) => outgrown,
            Expr::Const(_) => started,
            on => NodeKind::Switch { on, cases: vec![self.node(outgrown), self.node(started)] },
        }
    }

    pub(super) fn is_highest(&self, process: ProcessId) -> Expr {
        let above = self.layout.with_pid(self.layout[process].instance.pid + 1);
        conjunction(above.map(|other| compare(BinaryOp::Equal, self.layout[other].control.load(), 0)).collect())
    }

    pub(super) fn removal(&mut self, id: ProcessId) -> NodeKind {
        let process = &self.layout[id];
        self.spend(process.variables.len());
        let owned = process.variables.clone().map(VariableId);
        let stored = owned.filter(|&variable| self.builder.declaration(variable).role != Role::Transient);
        let mut effect: Vec<_> = stored.map(|variable| Statement::Fill(variable, Expr::Const(0))).collect();
        effect.push(Statement::Assign(process.control.clone(), Expr::Const(0)));
        effect.extend(self.note_mover(id));
        rule(self.is_highest(id), effect, NodeId::DONE)
    }

    pub(super) fn valid_end(&mut self) -> Expr {
        let layout = self.layout;
        Expr::all(layout.processes().map(|process| {
            let flow = layout[process].flow;
            let may_stop = |point| matches!(flow.point(point).kind, PointKind::End) || flow.is_marked(point, "end");
            Expr::any([Expr::negation(self.exists(process)), self.is_where(process, &may_stop)])
        }))
    }

    /// A pid that no process has is ignored.
    pub(super) fn set_priority(
        &mut self,
        pid: &Expression,
        priority: &Expression,
        scope: Scope,
        effect: &mut Vec<Statement>,
    ) {
        let (pid, priority) = (self.value(pid, scope), self.value(priority, scope));
        let (pid, priority) = (self.hold(0, pid, effect).expr, self.hold(1, priority, effect).expr);
        let is_valid = Expr::all([
            compare(BinaryOp::GreaterOrEqual, priority.clone(), 1),
            compare(BinaryOp::LessOrEqual, priority.clone(), 255),
        ]);
        let priority = Expr::conditional(is_valid, priority, Expr::Fail("a priority must be in 1..255".into()));
        for process in self.layout.processes() {
            let is_meant = compare(BinaryOp::Equal, pid.clone(), self.layout[process].instance.pid as i64);
            if let Storage::Variable(variable) = self.layout[process].priority
                && !self.spend(1)
                && is_meant != Expr::FALSE
            {
                let (cell, is_meant) = (Cell::scalar(variable), Expr::all([is_meant, self.exists(process)]));
                effect
                    .push(Statement::Assign(cell.clone(), Expr::conditional(is_meant, priority.clone(), cell.load())));
            }
        }
    }
}
