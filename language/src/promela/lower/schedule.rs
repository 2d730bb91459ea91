//! Who may move: every process, but for `provided` and priorities; and with `timeout` true, only if none could without.

use statemill_model::{BinaryOp, Expr, NodeId, NodeKind, Statement};

use super::Lowering;
use super::expression::Scope;
use super::layout::ProcessId;
use super::step::Mode;
use super::value::{Value, compare};
use crate::promela::flow::{Offer, PointId, PointKind};
use crate::promela::syntax::Action;

/// How deep tests of whether a process can move may nest. A process that waits on such a test of another is 2.
const MAX_ENQUIRIES: u8 = 3;

impl Lowering<'_> {
    pub(super) fn root(&mut self) -> NodeId {
        let turns: Vec<_> = self.layout.processes().map(|process| self.turn(process)).collect();
        let ordinary = self.builder.each(turns);
        let Some(timeout) = &self.layout.timeout else { return ordinary };
        let turns: Vec<_> = self.layout.processes().map(|process| self.turn_on_timeout(process)).collect();
        let turns = self.builder.each(turns);
        let timed_out =
            self.builder.rule(None, Expr::TRUE, vec![Statement::Assign(timeout.clone(), Expr::TRUE)], turns);
        self.builder.first([ordinary, timed_out])
    }

    /// What the process can do from wherever it rests.
    fn turn(&mut self, process: ProcessId) -> NodeId {
        if let Some(&node) = self.turns.get(&process) {
            return node;
        }
        let mut node = self.switch(process, &self.layout[process].flow.resting, Mode::Alone);
        if self.syntax.uses.priorities.is_some() {
            let guard = self.outranks_all(process);
            if guard != Expr::TRUE {
                node = self.builder.rule(None, Expr::all([self.exists(process), guard]), Vec::new(), node);
            }
        }
        let node = self.provided(process, node);
        self.turns.insert(process, node);
        node
    }

    fn turn_on_timeout(&mut self, process: ProcessId) -> NodeId {
        let flow = self.layout[process].flow;
        if flow.interruptible {
            return self.turn(process);
        }
        let waits =
            |point: &PointId| flow.offer(*point).steps().iter().any(|&step| flow.point(step).site.reads_timeout);
        let points: Vec<_> = flow.resting.iter().copied().filter(waits).collect();
        self.switch(process, &points, Mode::Alone)
    }

    pub(super) fn resumption(&mut self, process: ProcessId) -> NodeId {
        let turn = self.turn(process);
        self.builder.first([turn, NodeId::DONE])
    }

    /// The moves of a process that rests at one of these points.
    pub(super) fn switch(&mut self, id: ProcessId, points: &[PointId], mode: Mode) -> NodeId {
        let process = &self.layout[id];
        let moves = points.iter().map(|&point| (process.flow.control_value(point), self.moves(id, point, mode)));
        let moves: Vec<_> = moves.filter(|&(_, node)| node != NodeId::BLOCKED).collect();
        match moves[..] {
            [] => NodeId::BLOCKED,
            [(value, node)] => {
                self.builder.rule(None, compare(BinaryOp::Equal, process.control.load(), value), Vec::new(), node)
            }
            _ if self.spend(process.flow.resting.len()) => NodeId::BLOCKED,
            _ => {
                let mut cases = vec![NodeId::BLOCKED; process.flow.resting.len() + 1];
                moves.into_iter().for_each(|(value, node)| cases[value as usize] = node);
                self.node(NodeKind::Switch { on: process.control.load(), cases })
            }
        }
    }

    /// The clause shows in traces only if it can fault.
    pub(super) fn provided(&mut self, process: ProcessId, next: NodeId) -> NodeId {
        let Some((_, site)) = &self.layout[process].flow.proctype.provided else { return next };
        let guard = self.is_allowed(process, Scope::of(process));
        let origin = self.may_fault(&guard).then(|| self.origin(process, site));
        self.builder.rule(origin, guard, Vec::new(), next)
    }

    fn is_allowed(&mut self, process: ProcessId, scope: Scope) -> Expr {
        let Some((condition, _)) = &self.layout[process].flow.proctype.provided else { return Expr::TRUE };
        Expr::all([self.exists(process), self.expr(condition, scope)])
    }

    /// No process of higher priority can move.
    fn outranks_all(&mut self, process: ProcessId) -> Expr {
        let layout = self.layout;
        let others = layout.processes().filter(|&other| layout[other].instance.pid != layout[process].instance.pid);
        Expr::all(others.map(|other| {
            let is_higher = Expr::binary(BinaryOp::Greater, self.priority(other).expr, self.priority(process).expr);
            if is_higher == Expr::FALSE || self.spend(4) {
                return Expr::TRUE;
            }
            let scope = Scope::of(other);
            Expr::negation(Expr::all([is_higher, self.is_allowed(other, scope), self.enabled(other, scope).expr]))
        }))
    }

    /// Whether a statement of the process is executable, whatever `provided` and priorities say.
    pub(super) fn enabled(&mut self, process: ProcessId, asker: Scope) -> Value {
        if asker.enquiries == MAX_ENQUIRIES {
            return Value::truth(Expr::Fail("enabled() asks about a process that waits on enabled() in turn".into()));
        }
        let scope = Scope { process: Some(process), enquiries: asker.enquiries + 1, ..asker };
        let flow = self.layout[process].flow;
        self.by_point(process, &mut |this, point| Value::truth(this.is_executable(process, flow.offer(point), scope)))
    }

    fn is_executable(&mut self, process: ProcessId, offer: &Offer, scope: Scope) -> Expr {
        let (flow, steps) = (self.layout[process].flow, offer.steps());
        if self.spend(steps.len()) {
            return Expr::FALSE;
        }
        Expr::any(steps.into_iter().map(|step| match flow.point(step).kind {
            PointKind::Action(Action::Guard(condition)) => self.expr(condition, scope),
            PointKind::Action(Action::Send(send)) => self.can_send(send, scope).expr,
            PointKind::Action(Action::Receive(receive)) => self.can_receive(receive, scope).expr,
            PointKind::End => self.is_highest(process),
            _ => Expr::TRUE,
        }))
    }

    /// Whether there is more than one step to choose from.
    pub(super) fn is_ambiguous(&mut self, process: ProcessId, offer: &Offer) -> Expr {
        let scope = Scope::of(process);
        match offer {
            _ if self.spend(1) => Expr::FALSE,
            Offer::Step(_) => Expr::FALSE,
            Offer::Each(offers) if offers.len() < 2 => {
                Expr::any(offers.iter().map(|only| self.is_ambiguous(process, only)))
            }
            Offer::Each(offers) => {
                let count = Expr::sum(offers.iter().map(|offer| self.is_executable(process, offer, scope)));
                let inner: Vec<_> = offers.iter().map(|offer| self.is_ambiguous(process, offer)).collect();
                Expr::any(inner.into_iter().chain([compare(BinaryOp::Greater, count, 1)]))
            }
            Offer::First(offers) => {
                offers.iter().rev().fold(Expr::FALSE, |later, offer| match self.is_ambiguous(process, offer) {
                    within if later == Expr::FALSE => within,
                    within => Expr::conditional(self.is_executable(process, offer, scope), within, later),
                })
            }
        }
    }
}
