//! Dead variables: data of one process that it will overwrite before it matters. Stores to them are dropped, and they
//! get a fixed value where the process comes to rest. At point 0, where it does not exist, nothing is dead.

use std::collections::BTreeSet;

use fixedbitset::FixedBitSet;
use statemill_model::{Cell, Expr, Model, NodeKind, Statement};

use super::processes::{Owner, Processes};
use super::ranges::Ranges;
use super::units::{effect, inputs};

/// Limits on the bits in all sets, and on the statements and words that the fixed points go through.
const MOST_BITS: usize = 1 << 29;
const MOST_WORK: usize = 1 << 25;

/// Tells whether anything has changed. Past a limit nothing does, so copies of a process stay alike.
pub(super) fn reset_dead(model: &mut Model, processes: &Processes) -> bool {
    let Some(mut flow) = Flow::new(model, processes) else { return false };
    let Some(effects) = flow.find_live().and_then(|()| flow.rewrite()) else { return false };
    let mut initial_states = model.initial_states.clone();
    initial_states.iter_mut().for_each(|state| flow.reset_state(state));
    model.initial_states = initial_states;
    let has_changed = !effects.is_empty();
    for (node, rewritten) in effects {
        if let NodeKind::Rule { effect, .. } = &mut model.nodes[node].kind {
            *effect = rewritten;
        }
    }
    has_changed
}

/// The vertices are the nodes, and then the points of each process. A set is over the units of the vertex's process.
struct Flow<'m> {
    model: &'m Model,
    processes: &'m Processes,
    /// For each process, its units in order.
    private: Vec<Vec<usize>>,
    first_points: Vec<usize>,
    actors: Vec<Option<usize>>,
    successors: Vec<Vec<usize>>,
    /// On entering each vertex.
    live: Vec<FixedBitSet>,
    /// For each unit, its value while it is dead.
    idle_values: Vec<i64>,
    work_left: usize,
}

impl<'m> Flow<'m> {
    fn new(model: &'m Model, processes: &'m Processes) -> Option<Self> {
        let mut private = vec![Vec::new(); processes.controls.len()];
        for (unit, owner) in processes.owners.iter().enumerate() {
            owner.process().into_iter().for_each(|process| private[process].push(unit));
        }
        let mut actors: Vec<_> = processes.actors.iter().map(|actor| actor.process()).collect();
        let mut first_points = Vec::new();
        for process in 0..private.len() {
            first_points.push(actors.len());
            actors.extend(std::iter::repeat_n(Some(process), processes.points(model, process)));
        }
        let size = |actor: &Option<usize>| actor.map_or(0, |process| private[process].len());
        (1..=MOST_BITS).contains(&actors.iter().map(size).sum()).then_some(())?;
        let mut live: Vec<_> = actors.iter().map(|actor| FixedBitSet::with_capacity(size(actor))).collect();
        first_points.iter().for_each(|&absent| live[absent].insert_range(..));

        let mut successors = vec![Vec::new(); actors.len()];
        for (vertex, node) in model.nodes.iter().enumerate() {
            if let Some(dispatch) = processes.dispatch(node) {
                let points = processes.points(model, dispatch.process);
                for (point, case) in dispatch.cases.into_iter().filter(|case| case.0 < points) {
                    successors[first_points[dispatch.process] + point].push(case.index());
                }
            } else if let Some(process) = actors[vertex] {
                let rest = processes.destination(effect(&node.kind), process).map(|at| first_points[process] + at);
                successors[vertex].extend(node.kind.children().iter().map(|child| child.index()).chain(rest));
            }
        }
        for (vertex, successors) in successors.iter_mut().enumerate() {
            successors.retain(|&next| actors[next] == actors[vertex]);
        }
        let idle_values = idle_values(model, processes);
        Some(Self {
            model,
            processes,
            private,
            first_points,
            actors,
            successors,
            live,
            idle_values,
            work_left: MOST_WORK,
        })
    }

    fn bit(&self, process: usize, unit: usize) -> Option<usize> {
        let is_own = self.processes.owners[unit] == Owner::Process(process);
        is_own.then(|| self.private[process].partition_point(|&earlier| earlier < unit))
    }

    fn effect(&self, vertex: usize) -> &'m [Statement] {
        self.model.nodes.get(vertex).map_or(&[], |node| effect(&node.kind))
    }

    fn spend(&mut self, vertex: usize) -> Option<()> {
        let work = (1 + self.successors[vertex].len()) * (1 + self.live[vertex].len() / 64);
        self.work_left = self.work_left.checked_sub(work + 8 * self.effect(vertex).len())?;
        Some(())
    }

    fn find_live(&mut self) -> Option<()> {
        let mut predecessors = vec![Vec::new(); self.actors.len()];
        for (vertex, successors) in self.successors.iter().enumerate() {
            successors.iter().for_each(|&next| predecessors[next].push(vertex));
        }
        // The last node first, and its point straight after it: that is against the flow of most code.
        let mut pending: Vec<_> = (0..self.actors.len()).filter(|&vertex| !self.live[vertex].is_empty()).collect();
        pending.sort_by_key(|&vertex| vertex < self.model.nodes.len());
        let mut is_pending = vec![true; self.actors.len()];
        while let Some(vertex) = pending.pop() {
            self.spend(vertex)?;
            is_pending[vertex] = false;
            let live = self.step_back(vertex, |_| {});
            if !live.is_subset(&self.live[vertex]) {
                self.live[vertex].union_with(&live);
                for &earlier in &predecessors[vertex] {
                    if !std::mem::replace(&mut is_pending[earlier], true) || earlier >= self.model.nodes.len() {
                        pending.push(earlier);
                    }
                }
            }
        }
        Some(())
    }

    fn live_after(&self, vertex: usize) -> FixedBitSet {
        let mut live = FixedBitSet::with_capacity(self.live[vertex].len());
        self.successors[vertex].iter().for_each(|&next| live.union_with(&self.live[next]));
        live
    }

    /// What is live on entering the vertex. Reports the statements that matter, last first.
    fn step_back(&self, vertex: usize, mut matters: impl FnMut(&'m Statement)) -> FixedBitSet {
        let (mut live, units) = (self.live_after(vertex), &self.processes.units);
        let (Some(process), Some(node)) = (self.actors[vertex], self.model.nodes.get(vertex)) else { return live };
        let (NodeKind::Rule { guard: test, .. } | NodeKind::Switch { on: test, .. }) = &node.kind else { return live };
        let read = |expr, live: &mut FixedBitSet| units.read(expr, &mut |unit| live.extend(self.bit(process, unit)));
        let mut ranges = Ranges::given(self.model, test);
        let is_droppable = |statement| {
            let written = units.written(statement);
            let is_private = !written.is_empty() && written.into_iter().all(|unit| self.bit(process, unit).is_some());
            (is_private && ranges.is_safe(statement), ranges.pass(statement)).0
        };
        let droppable: Vec<_> = self.effect(vertex).iter().map(is_droppable).collect();
        for (statement, is_droppable) in self.effect(vertex).iter().zip(droppable).rev() {
            let mut written = units.written(statement).filter_map(|unit| self.bit(process, unit));
            if is_droppable && !written.clone().any(|bit| live[bit]) {
                continue;
            }
            if units.overwrites(self.model, statement) {
                written.by_ref().for_each(|bit| live.remove(bit));
            }
            inputs(statement).for_each(|input| read(input, &mut live));
            matters(statement);
        }
        read(test, &mut live);
        live
    }

    /// The rules that change, with their new effects.
    fn rewrite(&mut self) -> Option<Vec<(usize, Vec<Statement>)>> {
        let mut kept = vec![Vec::new(); self.actors.len()];
        for (vertex, kept) in kept.iter_mut().enumerate() {
            self.step_back(vertex, |statement| kept.push(statement));
            kept.reverse();
        }
        let used = self.find_used(&kept)?;
        let mut effects = Vec::new();
        for (vertex, kept) in kept.iter().enumerate().take(self.model.nodes.len()) {
            let Some(actor) = self.actors[vertex] else { continue };
            let mut effect: Vec<_> = kept.iter().map(|&statement| statement.clone()).collect();
            let moved = kept.iter().filter_map(|statement| self.processes.jump(statement));
            for process in BTreeSet::from_iter(moved.map(|(process, _)| process)) {
                let mut dead = self.written(process, kept);
                if process == actor {
                    dead.union_with(&used[vertex]);
                    dead.difference_with(&self.live_after(vertex));
                } else {
                    let start = self.processes.destination(self.effect(vertex), process)?;
                    dead.difference_with(&self.live[self.first_points[process] + start]);
                }
                effect.extend(dead.ones().map(|bit| self.reset(self.private[process][bit])));
            }
            if effect.len() > kept.len() || kept.len() < self.effect(vertex).len() {
                effects.push((vertex, effect));
            }
        }
        Some(effects)
    }

    fn written(&self, process: usize, effect: &[&Statement]) -> FixedBitSet {
        let mut written = FixedBitSet::with_capacity(self.private[process].len());
        let units = effect.iter().flat_map(|statement| self.processes.units.written(statement));
        written.extend(units.filter_map(|unit| self.bit(process, unit)));
        written
    }

    /// For each vertex, what may hold another value than its idle one on entering it. Only that needs a reset.
    fn find_used(&mut self, effects: &[Vec<&Statement>]) -> Option<Vec<FixedBitSet>> {
        let nodes = self.model.nodes.len();
        let mut used = self.live.clone();
        let mut pending: Vec<_> = (0..self.actors.len()).rev().collect();
        while let Some(vertex) = pending.pop() {
            let Some(process) = self.actors[vertex] else { continue };
            self.spend(vertex)?;
            let mut after = self.written(process, &effects[vertex]);
            after.union_with(&used[vertex]);
            if self.processes.destination(self.effect(vertex), process).is_some() {
                after.intersect_with(&self.live_after(vertex));
            }
            for &next in self.successors[vertex].iter().filter(|&&next| next < nodes) {
                if !after.is_subset(&used[next]) {
                    used[next].union_with(&after);
                    pending.push(next);
                }
            }
        }
        Some(used)
    }

    fn reset(&self, unit: usize) -> Statement {
        let value = Expr::Const(self.idle_values[unit]);
        match self.processes.units.place(unit) {
            (variable, None) if self.model.variable(variable).length > 1 => Statement::Fill(variable, value),
            (variable, at) => Statement::Assign(Cell::element(variable, Expr::Const(at.unwrap_or(0) as i64)), value),
        }
    }

    fn reset_state(&self, state: &mut [i64]) {
        for (process, &control) in self.processes.controls.iter().enumerate() {
            let point = state[self.model.cells(control).start] as usize;
            for unit in self.live[self.first_points[process] + point].zeroes().map(|bit| self.private[process][bit]) {
                state[self.processes.units.cells(self.model, unit)].fill(self.idle_values[unit]);
            }
        }
    }
}

/// The declared initial values: they cost no further bits, and one that means "no process" keeps a model symmetric.
fn idle_values(model: &Model, processes: &Processes) -> Vec<i64> {
    let units = &processes.units;
    let initial = |unit| model.initial_states.first()?.get(units.cells(model, unit).start).copied();
    let mut values: Vec<_> = (0..units.count()).map(|unit| initial(unit).unwrap_or(0)).collect();
    for (node, actor) in model.nodes.iter().zip(&processes.actors) {
        for statement in effect(&node.kind) {
            if let Statement::Fill(variable, Expr::Const(value)) = statement
                && model.variable(*variable).admits(*value)
            {
                let set_up = units.of_variable(*variable).filter(|&unit| processes.owners[unit] != *actor);
                set_up.for_each(|unit| values[unit] = *value);
            }
        }
    }
    values
}
