//! Where each process can rest, and what its steps from there can touch: a least fixed point, together with the values.

use fixedbitset::FixedBitSet;
use rustc_hash::{FxHashMap, FxHashSet};
use statemill_model::{Model, NodeId, VariableId};

use super::footprint::Footprints;
use super::queues::Queues;
use super::turns::{Schedule, is_control};
use super::values::{Values, after_prologue};
use super::walk::{Findings, Point, walk};
use super::{Budget, alternatives};

/// A process at one value of its control variable.
pub(super) struct Location<'m> {
    pub turn: usize,
    pub point: Point,
    pub branches: Vec<(NodeId, Findings<'m>)>,
}

pub(super) struct Survey<'m> {
    pub footprints: Footprints<'m>,
    pub locations: Vec<Location<'m>>,
    /// For each control variable, the values that it can have.
    pub points: FxHashMap<VariableId, FixedBitSet>,
}

impl<'m> Survey<'m> {
    pub fn of(model: &'m Model, schedule: &Schedule<'m>, budget: &mut Budget) -> Result<Self, String> {
        let starts = after_prologue(model);
        let mut footprints = Footprints { model, queues: Queues::of(model), values: Values::new(model, &starts) };
        let turns: FxHashMap<_, _> = schedule.turns.iter().map(|turn| turn.control).zip(0..).collect();
        loop {
            let mut open = Vec::new();
            for control in model.variable_ids().filter(|&variable| is_control(model, variable)) {
                open.extend(starts.iter().map(|state| (control, state[model.cells(control).start])));
            }
            for &node in schedule.last_resorts {
                open.extend(walk(&mut footprints, None, &[], node, budget)?.targets());
            }
            let (mut locations, mut seen) = (Vec::new(), FxHashSet::default());
            while let Some(point @ (control, value)) = open.pop() {
                let is_new = model.variable(control).admits(value) && seen.insert(point);
                let Some(&turn) = turns.get(&control).filter(|_| is_new) else { continue };
                let (permits, case) = (&schedule.turns[turn].permits, schedule.turns[turn].cases[value as usize]);
                let mut nodes = alternatives(model, case);
                // A permit can fault even where the process has no step.
                nodes.extend((nodes.is_empty() && !permits.is_empty()).then_some(NodeId::BLOCKED));
                let mut branches = Vec::new();
                for node in nodes {
                    let findings = walk(&mut footprints, Some(point), permits, node, budget)?;
                    open.extend(findings.targets());
                    branches.push((node, findings));
                }
                locations.push(Location { turn, point, branches });
            }
            if !std::mem::take(&mut footprints.values.have_grown) {
                locations.sort_by_key(|location| (location.turn, location.point.1));
                let mut points = FxHashMap::<_, FixedBitSet>::default();
                for (control, value) in seen {
                    points.entry(control).or_default().grow_and_insert(value as usize);
                }
                return Ok(Self { footprints, locations, points });
            }
        }
    }
}
