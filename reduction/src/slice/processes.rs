//! The processes of a model, read off its nodes: whose each node is, and which data only one process touches.
//!
//! A *dispatch* branches on a control variable, and what lies below it is that process's, up to the next dispatch.
//! A rule that sets the control variable of another process starts that process. A language must see to it that such a
//! rule is entered only while the variable is 0, as Promela's `run` does by taking a free pid.

use statemill_model::{BinaryOp, Expr, Model, Node, NodeId, NodeKind, Role, Statement, VariableId};

use super::units::{Units, effect, target};
use crate::Observation;
use crate::access::expressions;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Owner {
    Nobody,
    Process(usize),
    Shared,
}

impl Owner {
    /// Tells whether that has changed it.
    fn join(&mut self, other: Self) -> bool {
        let joined = if *self == Self::Nobody || *self == other { other } else { Self::Shared };
        std::mem::replace(self, joined) != joined
    }

    pub fn process(self) -> Option<usize> {
        match self {
            Self::Process(process) => Some(process),
            _ => None,
        }
    }
}

pub(super) struct Processes {
    pub controls: Vec<VariableId>,
    pub units: Units,
    /// For each node.
    pub actors: Vec<Owner>,
    /// For each unit. What is observed is shared, and so are control variables and transients.
    pub owners: Vec<Owner>,
}

pub(super) struct Dispatch {
    pub process: usize,
    /// The points at which it goes on, and where.
    pub cases: Vec<(usize, NodeId)>,
}

const MOST_POINTS: i64 = 1 << 20;

impl Processes {
    /// `None` if there are none, or a control variable is used as no process would.
    pub fn of(model: &Model, observation: &Observation) -> Option<Self> {
        let controls: Vec<_> = model.variable_ids().filter(|&id| model.variable(id).role == Role::Control).collect();
        let mut declared = controls.iter().map(|&id| model.variable(id));
        if controls.is_empty() || !declared.all(|it| it.length == 1 && it.min == 0 && it.max < MOST_POINTS) {
            return None;
        }
        let mut processes = Self { controls, units: Units::of(model), actors: Vec::new(), owners: Vec::new() };
        processes.actors = processes.find_actors(model);
        let is_regular = |(node, actor): (&Node, &Owner)| {
            effect(&node.kind).iter().all(|statement| {
                let Some(process) = target(statement).and_then(|id| processes.controlled_by(id)) else { return true };
                *actor != Owner::Shared
                    && processes.jump(statement).is_some_and(|(_, point)| point < processes.points(model, process))
            })
        };
        model.nodes.iter().zip(&processes.actors).all(is_regular).then_some(())?;
        processes.owners = processes.find_owners(model, observation);
        Some(processes)
    }

    pub fn points(&self, model: &Model, process: usize) -> usize {
        model.variable(self.controls[process]).max as usize + 1
    }

    pub fn controlled_by(&self, variable: VariableId) -> Option<usize> {
        self.controls.binary_search(&variable).ok()
    }

    /// The process whose control point the expression is.
    pub fn position(&self, expr: &Expr) -> Option<usize> {
        let Expr::Load(cell) = expr else { return None };
        self.controlled_by(cell.variable).filter(|_| cell.index.constant() == Some(0))
    }

    /// The process that the statement puts at a point, and that point.
    pub fn jump(&self, statement: &Statement) -> Option<(usize, usize)> {
        let Statement::Assign(cell, Expr::Const(point)) = statement else { return None };
        Some((self.position(&cell.load())?, usize::try_from(*point).ok()?))
    }

    /// Where the effect leaves the process, if it moves it.
    pub fn destination(&self, effect: &[Statement], process: usize) -> Option<usize> {
        effect.iter().rev().filter_map(|statement| self.jump(statement)).find(|jump| jump.0 == process).map(|to| to.1)
    }

    pub fn dispatch(&self, node: &Node) -> Option<Dispatch> {
        match &node.kind {
            _ if node.origin.is_some() => None,
            NodeKind::Switch { on, cases } => {
                let cases = cases.iter().copied().enumerate().filter(|&(_, case)| case != NodeId::BLOCKED);
                Some(Dispatch { process: self.position(on)?, cases: cases.collect() })
            }
            NodeKind::Rule { guard: Expr::Binary(BinaryOp::Equal, pair), effect, next } if effect.is_empty() => {
                let point = usize::try_from(pair[1].constant()?).ok().filter(|&point| point > 0)?;
                Some(Dispatch { process: self.position(&pair[0])?, cases: vec![(point, *next)] })
            }
            _ => None,
        }
    }

    fn find_actors(&self, model: &Model) -> Vec<Owner> {
        let mut actors = vec![Owner::Nobody; model.nodes.len()];
        let mut pending = vec![(model.root, Owner::Shared)];
        while let Some((id, actor)) = pending.pop() {
            if actors[id.index()].join(actor) {
                let node = model.node(id);
                let below = self.dispatch(node).map_or(actors[id.index()], |it| Owner::Process(it.process));
                pending.extend(node.kind.children().iter().map(|&child| (child, below)));
            }
        }
        actors
    }

    fn find_owners(&self, model: &Model, observation: &Observation) -> Vec<Owner> {
        let mut owners = vec![Owner::Nobody; self.units.count()];
        for id in model.variable_ids().filter(|&id| model.variable(id).role != Role::Data) {
            owners[self.units.of_variable(id)].fill(Owner::Shared);
        }
        for condition in observation.conditions.iter().chain([&model.valid_end]) {
            self.units.read(condition, &mut |unit| owners[unit] = Owner::Shared);
        }
        let started = |node: &Node, actor: Owner| -> Vec<Owner> {
            let moved = effect(&node.kind).iter().filter_map(|statement| self.jump(statement));
            moved.map(|(process, _)| Owner::Process(process)).filter(|&moved| moved != actor).collect()
        };
        // Setting up a process's data as it starts does not make that shared, so those rules come last.
        for starts in [false, true] {
            for (node, &actor) in model.nodes.iter().zip(&self.actors).filter(|(_, actor)| **actor != Owner::Nobody) {
                let started = started(node, actor);
                if started.is_empty() != starts {
                    let mut touch = |unit: usize| _ = !started.contains(&owners[unit]) && owners[unit].join(actor);
                    expressions(&node.kind, &mut |expr| self.units.read(expr, &mut touch));
                    effect(&node.kind).iter().flat_map(|statement| self.units.written(statement)).for_each(touch);
                }
            }
        }
        owners
    }
}
