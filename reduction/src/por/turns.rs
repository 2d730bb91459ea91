//! Finds the processes of a model: the alternatives of its root, each of which branches on a control variable.

use rustc_hash::FxHashSet;
use statemill_model::{BinaryOp, Expr, Model, NodeId, NodeKind, Role, VariableId};

use super::alternatives;

pub(super) struct Turn<'m> {
    pub control: VariableId,
    /// What must hold for the process to move at all: `provided`, and priorities.
    pub permits: Vec<&'m Expr>,
    /// What it does at each value of the control variable.
    pub cases: Vec<NodeId>,
}

pub(super) struct Schedule<'m> {
    pub turns: Vec<Turn<'m>>,
    /// What is tried when no process can move, and so never while the step of an ample set waits.
    pub last_resorts: &'m [NodeId],
}

impl<'m> Schedule<'m> {
    pub fn of(model: &'m Model) -> Option<Self> {
        let (ordinary, last_resorts) = match &model.node(model.root).kind {
            NodeKind::First(children) => children.split_first()?,
            _ => (&model.root, &[][..]),
        };
        let turns = alternatives(model, *ordinary).into_iter().map(|node| turn(model, node));
        let turns: Vec<_> = turns.collect::<Option<_>>()?;
        let controls: FxHashSet<_> = turns.iter().map(|turn| turn.control).collect();
        (controls.len() == turns.len()).then_some(Self { turns, last_resorts })
    }
}

const MOST_PERMITS: usize = 4;

fn turn(model: &Model, mut node: NodeId) -> Option<Turn<'_>> {
    let mut permits = Vec::new();
    while permits.len() <= MOST_PERMITS {
        match &model.node(node).kind {
            NodeKind::Switch { on, cases } => {
                let control = control(model, on).filter(|&it| model.variable(it).max < cases.len() as i64)?;
                return Some(Turn { control, permits, cases: cases.clone() });
            }
            NodeKind::Rule { guard, effect, next } if effect.is_empty() => {
                if let Some((control, point, BinaryOp::Equal)) = point_test(model, guard) {
                    let case = |value| if value == point { *next } else { NodeId::BLOCKED };
                    return Some(Turn {
                        control,
                        permits,
                        cases: (0..=model.variable(control).max).map(case).collect(),
                    });
                }
                permits.push(guard);
                node = *next;
            }
            _ => break,
        }
    }
    None
}

pub(super) fn is_control(model: &Model, variable: VariableId) -> bool {
    let variable = model.variable(variable);
    variable.role == Role::Control && variable.length == 1 && variable.min == 0
}

/// The control variable that the expression is.
pub(super) fn control(model: &Model, expr: &Expr) -> Option<VariableId> {
    let Expr::Load(cell) = expr else { return None };
    (is_control(model, cell.variable) && *cell.index == Expr::Const(0)).then_some(cell.variable)
}

/// The parts of `control == point` or `control != point`.
pub(super) fn point_test(model: &Model, expr: &Expr) -> Option<(VariableId, i64, BinaryOp)> {
    let Expr::Binary(op @ (BinaryOp::Equal | BinaryOp::NotEqual), sides) = expr else { return None };
    Some((control(model, &sides[0])?, sides[1].constant()?, *op))
}
