//! Lets a step run on through the quiet steps that follow it, as if they stood in one `atomic` block. A step that
//! would close a loop of quiet steps comes to rest.

use statemill_model::{Cell, Expr, Model, Node, NodeId, NodeKind, Statement};

use super::processes::{Owner, Processes};
use super::quiet::{self, Points, Quiet};
use super::units::inputs;
use super::way_back::Mover;
use crate::Observation;
use crate::access::loads;

/// How many steps are copied into the sender's half of a handshake.
const MOST_COPIED: usize = 16;

/// `None` if there is nothing to merge.
pub(super) fn merge(model: &Model, processes: &Processes, observation: &Observation) -> Option<(Model, Vec<Mover>)> {
    let points = quiet::find(model, processes, observation);
    let mut merger = Merger { source: model, processes, merged: model.clone(), sequels: Vec::new() };
    points.iter().enumerate().for_each(|(process, points)| merger.add_sequels(process, points));
    let mut has_merged = false;
    for (id, actor) in processes.actors.iter().enumerate() {
        if let Some(kind) = actor.process().and_then(|process| merger.extended(id, process, &points[process])) {
            merger.merged.nodes[id].kind = kind;
            has_merged = true;
        }
    }
    has_merged.then_some(())?;
    let mut movers: Vec<_> = (processes.controls.iter().zip(points))
        .map(|(&control, points)| Mover::new(model.cells(control).start, points.watched))
        .collect();
    for (unit, owner) in processes.owners.iter().enumerate() {
        if let Owner::Process(process) = *owner {
            movers[process].cells.push(processes.units.cells(model, unit));
        }
    }
    Some((without_unreachable(merger.merged, processes), movers))
}

struct Merger<'a> {
    source: &'a Model,
    processes: &'a Processes,
    merged: Model,
    /// For each process and point with quiet steps, the node that takes them or else rests there.
    sequels: Vec<Vec<Option<NodeId>>>,
}

impl Merger<'_> {
    /// Depth first, so that a point's sequel is made after those that it leads to, other than round a loop.
    fn add_sequels(&mut self, process: usize, points: &Points) {
        self.sequels.push(vec![None; points.steps.len()]);
        let mut is_seen = vec![false; points.steps.len()];
        let mut pending: Vec<_> = (0..points.steps.len()).rev().map(|point| (point, false)).collect();
        while let Some((point, is_finished)) = pending.pop() {
            let Some(quiet) = &points.steps[point] else { continue };
            if is_finished {
                let mut sequel = self.copy(process, quiet);
                if !self.is_total(quiet) {
                    let effect = vec![self.rest_at(process, point)];
                    let rest = NodeKind::Rule { guard: Expr::TRUE, effect, next: NodeId::DONE };
                    let rest = self.add(Node { kind: rest, origin: None });
                    sequel = self.add(Node { kind: NodeKind::First(vec![sequel, rest]), origin: None });
                }
                self.sequels[process][point] = Some(sequel);
            } else if !std::mem::replace(&mut is_seen[point], true) {
                let mut destinations = Vec::new();
                quiet.destinations(&mut destinations);
                pending.push((point, true));
                pending.extend(destinations.into_iter().map(|next| (next, false)));
            }
        }
    }

    fn add(&mut self, node: Node) -> NodeId {
        self.merged.nodes.push(node);
        NodeId(self.merged.nodes.len() as u32 - 1)
    }

    fn rest_at(&self, process: usize, point: usize) -> Statement {
        Statement::Assign(Cell::scalar(self.processes.controls[process]), Expr::Const(point as i64))
    }

    fn is_total(&self, quiet: &Quiet) -> bool {
        let (Quiet::Last(id, _) | Quiet::Inner(id, _)) = quiet;
        let is_guarded = matches!(&self.source.node(*id).kind, NodeKind::Rule { guard, .. } if *guard != Expr::TRUE);
        !is_guarded && !matches!(quiet, Quiet::Inner(_, parts) if !parts.iter().any(|part| self.is_total(part)))
    }

    fn copy(&mut self, process: usize, quiet: &Quiet) -> NodeId {
        let (Quiet::Last(id, _) | Quiet::Inner(id, _)) = quiet;
        let mut node = self.source.node(*id).clone();
        match (quiet, &mut node.kind) {
            (Quiet::Last(_, point), NodeKind::Rule { effect, next, .. }) => {
                if let Some(sequel) = self.sequels[process][*point] {
                    self.remove_jumps(process, effect);
                    *next = sequel;
                }
            }
            (Quiet::Inner(_, parts), NodeKind::Rule { next, .. }) => *next = self.copy(process, &parts[0]),
            (Quiet::Inner(_, parts), _) if parts.len() == 1 => return self.copy(process, &parts[0]),
            (Quiet::Inner(_, parts), NodeKind::Each(children) | NodeKind::First(children)) => {
                *children = parts.iter().map(|part| self.copy(process, part)).collect();
            }
            _ => unreachable!("quiet steps are made of rules and choices"),
        }
        self.add(node)
    }

    fn remove_jumps(&self, process: usize, effect: &mut Vec<Statement>) {
        effect.retain(|statement| self.processes.jump(statement).is_none_or(|jump| jump.0 != process));
    }

    /// The rule, going on with quiet steps, if it brings its process to a point that has some.
    fn extended(&self, id: usize, process: usize, points: &Points) -> Option<NodeKind> {
        let NodeKind::Rule { guard, effect, next } = &self.source.nodes[id].kind else { return None };
        let start = self.processes.destination(effect, process)?;
        let sequel = self.sequels[process][start]?;
        let is_jump = |statement: &&Statement| self.processes.jump(statement).is_some_and(|jump| jump.0 == process);
        let mut sees_jump = false;
        for input in effect.iter().skip_while(|statement| !is_jump(statement)).flat_map(inputs) {
            loads(input, &mut |cell| sees_jump |= cell.variable == self.processes.controls[process]);
        }
        if sees_jump {
            return None;
        }
        let (guard, mut effect) = (guard.clone(), effect.clone());
        if *next == NodeId::DONE {
            self.remove_jumps(process, &mut effect);
            return Some(NodeKind::Rule { guard, effect, next: sequel });
        }
        // All senders share the receivers' nodes, so a sender goes on before them, as far as it has no choice to make.
        let mut passed = vec![start];
        while let Some(Quiet::Last(step, to)) = &points.steps[passed[passed.len() - 1]]
            && let NodeKind::Rule { guard: Expr::Const(1), effect: more, .. } = &self.source.node(*step).kind
            && passed.len() <= MOST_COPIED
            && !passed.contains(to)
        {
            self.remove_jumps(process, &mut effect);
            effect.extend_from_slice(more);
            passed.push(*to);
        }
        (passed.len() > 1 && self.hands_over(process, *next)).then_some(NodeKind::Rule { guard, effect, next: *next })
    }

    fn hands_over(&self, process: usize, next: NodeId) -> bool {
        let is_other =
            |&id: &NodeId| self.processes.dispatch(self.source.node(id)).is_some_and(|it| it.process != process);
        match &self.source.node(next).kind {
            NodeKind::Each(receivers) => receivers.iter().all(is_other),
            _ => is_other(&next),
        }
    }
}

/// Drops the cases for points where no process rests any more, and the nodes that nothing leads to.
fn without_unreachable(mut model: Model, processes: &Processes) -> Model {
    let points = |process| vec![false; processes.points(&model, process)];
    let mut rests: Vec<_> = (0..processes.controls.len()).map(points).collect();
    for (rests, &control) in rests.iter_mut().zip(&processes.controls) {
        model.initial_states.iter().for_each(|state| rests[state[model.cells(control).start] as usize] = true);
    }
    let mut waiting: Vec<_> = rests.iter().map(|points| vec![Vec::new(); points.len()]).collect();
    let mut is_reached = vec![false; model.nodes.len()];
    let mut pending = vec![NodeId::DONE, NodeId::BLOCKED, model.root];
    while let Some(id) = pending.pop() {
        let node = model.node(id);
        if std::mem::replace(&mut is_reached[id.index()], true) {
            continue;
        }
        let Some(dispatch) = processes.dispatch(node) else {
            for (process, point) in super::units::effect(&node.kind).iter().filter_map(|it| processes.jump(it)) {
                rests[process][point] = true;
                pending.append(&mut waiting[process][point]);
            }
            pending.extend(node.kind.children());
            continue;
        };
        for (point, case) in dispatch.cases {
            match rests[dispatch.process].get(point) {
                Some(false) => waiting[dispatch.process][point].push(case),
                _ => pending.push(case),
            }
        }
    }
    let (mut renamed, mut nodes) = (vec![NodeId::BLOCKED; model.nodes.len()], Vec::new());
    for (old, node) in std::mem::take(&mut model.nodes).into_iter().enumerate().filter(|(old, _)| is_reached[*old]) {
        renamed[old] = NodeId(nodes.len() as u32);
        nodes.push(node);
    }
    for node in &mut nodes {
        let children = match &mut node.kind {
            NodeKind::Rule { next, .. } => std::slice::from_mut(next),
            NodeKind::Each(children) | NodeKind::First(children) | NodeKind::Switch { cases: children, .. } => children,
            _ => &mut [],
        };
        children.iter_mut().for_each(|child| *child = renamed[child.index()]);
    }
    (model.root, model.nodes) = (renamed[model.root.index()], nodes);
    model
}
