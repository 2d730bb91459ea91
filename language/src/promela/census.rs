//! A guess of which processes can exist: the pairs of a pid and a proctype, and the arguments that they start with.
//!
//! Each process that holds a `run` is played alone, on the values that it alone controls. Nothing rests on the guess
//! being right: the lowered `run` checks it, and a miss becomes a [`Demand`] for a roomier model.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use statemill_model::Demand;

use super::constant::{evaluate, stored};
use super::flow::{Flow, Offer, PointId};
use super::syntax::{Action, Expression, Initial, MAX_PROCESSES, Pattern, ProctypeId, Run, SlotId, Syntax, Writers};

/// How much playing may cost, in stored values.
const BUDGET: usize = 200_000;

/// How many pids beyond one for each `run` statement a model gets when the number of processes is not known.
const SPARE_PIDS: usize = 4;

#[derive(Clone, Debug)]
pub struct Instance {
    pub pid: usize,
    pub proctype: ProctypeId,
    /// The arguments that are the same whenever it starts.
    pub arguments: Vec<Option<i64>>,
    /// The number of its first channel. Channels count from 1, the global ones first.
    pub first_channel: usize,
}

pub struct Census {
    /// In order of pid.
    pub instances: Vec<Instance>,
    pub channels: usize,
}

pub fn demand(pid: usize, proctype: ProctypeId) -> Demand {
    Demand((proctype.0 << 8 | pid) as u64)
}

/// The value that a scalar starts with, if it is known.
pub fn initial_value(syntax: &Syntax, instance: Option<&Instance>, id: SlotId, known: &Known) -> Option<i64> {
    let slot = &syntax.slots[id.0];
    if slot.is_array() {
        return None;
    }
    let value = match &slot.initial {
        Initial::Value(value) => value_of(syntax, instance, value, known)?,
        Initial::Argument(position) => instance?.arguments[*position]?,
        Initial::Channels(_) => first_channel(syntax, instance, id) as i64,
        Initial::List(_) => return None,
    };
    Some(stored(value, slot.scalar))
}

pub fn first_channel(syntax: &Syntax, instance: Option<&Instance>, id: SlotId) -> usize {
    let slot = &syntax.slots[id.0];
    slot.channel_offset + slot.owner.and(instance).map_or(1, |instance| instance.first_channel)
}

/// The scalars whose values are known.
pub type Known<'k> = dyn Fn(SlotId) -> Option<i64> + 'k;

fn value_of(syntax: &Syntax, instance: Option<&Instance>, expression: &Expression, known: &Known) -> Option<i64> {
    evaluate(expression, &|leaf| match leaf {
        Expression::Pid => instance.map(|instance| instance.pid as i64),
        Expression::Read(place) if place.indices.is_empty() => known(place.slot),
        Expression::Read(place) => {
            let slot = &syntax.slots[place.slot.0];
            let mut cell = 0;
            for (index, length) in place.indices.iter().zip(slot.dimensions().map(i64::from)) {
                cell =
                    cell * length + value_of(syntax, instance, index, known).filter(|at| (0..length).contains(at))?;
            }
            let is_fixed = matches!(slot.initial, Initial::Channels(_)) && slot.writers == Writers::Nobody;
            is_fixed.then(|| first_channel(syntax, instance, place.slot) as i64 + cell)
        }
        _ => None,
    })
}

impl Census {
    pub fn take(syntax: &Syntax, flows: &[Flow], demands: &[Demand]) -> Self {
        let mut taker = Taker::new(syntax, flows, Precision::Values);
        if !taker.play_all() {
            taker = Taker::new(syntax, flows, Precision::ControlOnly);
            taker.play_all();
        }
        let exact = taker.precision == Precision::Values && taker.players <= 1 && demands.is_empty();
        let lowest = taker.permanent_processes().max(1);
        for &Demand(code) in demands {
            let (pid, proctype) = (code as usize & 0xff, ProctypeId(code as usize >> 8));
            (lowest..MAX_PROCESSES.min(2 * pid + 2)).for_each(|pid| taker.add(pid, proctype, Vec::new()));
        }
        let mut instances = taker.instances;
        for instance in instances.iter_mut().filter(|_| !exact) {
            instance.arguments = vec![None; syntax.proctypes[instance.proctype.0].parameters.len()];
        }
        instances.sort_by_key(|instance| (instance.pid, instance.proctype));
        Self { instances, channels: taker.channels }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Precision {
    Values,
    ControlOnly,
}

/// What a process that is played knows.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Situation {
    point: PointId,
    values: BTreeMap<SlotId, i64>,
    /// How many processes stay, however long it waits.
    staying: usize,
    /// The bounds of the number of processes.
    fewest: usize,
    most: usize,
}

struct Taker<'a> {
    syntax: &'a Syntax,
    flows: &'a [Flow<'a>],
    precision: Precision,
    instances: Vec<Instance>,
    places: FxHashMap<(usize, ProctypeId), usize>,
    channels: usize,
    players: usize,
    pid_limit: usize,
    spent: usize,
    /// For each proctype, the points from which a `run` can be reached.
    before_run: Vec<FxHashSet<PointId>>,
}

impl<'a> Taker<'a> {
    fn new(syntax: &'a Syntax, flows: &'a [Flow<'a>], precision: Precision) -> Self {
        let runs = |flow: &Flow| flow.offers().filter(|(_, offer)| offers_run(flow, offer)).count();
        let likely = syntax.initial_processes.len() + flows.iter().map(runs).sum::<usize>() + SPARE_PIDS;
        let mut taker = Self {
            syntax,
            flows,
            precision,
            instances: Vec::new(),
            places: FxHashMap::default(),
            channels: syntax.globals.channels,
            players: 0,
            pid_limit: if precision == Precision::Values { MAX_PROCESSES } else { likely.min(MAX_PROCESSES) },
            spent: 0,
            before_run: flows.iter().map(points_before_run).collect(),
        };
        for (pid, &proctype) in syntax.initial_processes.iter().enumerate() {
            taker.add(pid, proctype, vec![Some(0); syntax.proctypes[proctype.0].parameters.len()]);
        }
        taker
    }

    /// How many of the initial processes are never removed.
    fn permanent_processes(&self) -> usize {
        self.syntax
            .initial_processes
            .iter()
            .rposition(|proctype| !self.flows[proctype.0].can_end)
            .map_or(0, |pid| pid + 1)
    }

    fn add(&mut self, pid: usize, proctype: ProctypeId, arguments: Vec<Option<i64>>) {
        let place = *self.places.entry((pid, proctype)).or_insert(self.instances.len());
        if let Some(instance) = self.instances.get_mut(place) {
            instance
                .arguments
                .iter_mut()
                .zip(arguments)
                .filter(|(old, new)| **old != *new)
                .for_each(|(old, _)| *old = None);
        } else {
            self.instances.push(Instance { pid, proctype, arguments, first_channel: self.channels + 1 });
            self.channels += self.syntax.proctypes[proctype.0].locals.channels;
        }
    }

    /// Whether the play came to an end within the limits.
    fn play_all(&mut self) -> bool {
        let mut complete = true;
        let mut played = 0;
        while let Some(instance) = self.instances.get(played).cloned() {
            let is_initial = played < self.syntax.initial_processes.len();
            played += 1;
            if self.before_run[instance.proctype.0].is_empty() {
                continue;
            }
            let staying = self.permanent_processes().max(instance.pid + 1);
            let most = if is_initial { self.syntax.initial_processes.len() } else { staying };
            let (point, values) = (self.flows[instance.proctype.0].start, self.initial_values(&instance));
            self.players += 1;
            complete &= self.play(&instance, Situation { point, values, staying, fewest: staying, most });
        }
        complete
    }

    fn is_tracked(&self, instance: &Instance, id: SlotId) -> bool {
        let slot = &self.syntax.slots[id.0];
        let is_own = slot.writers == Writers::Nobody || slot.writers == Writers::Only(instance.proctype);
        self.precision == Precision::Values && is_own && !slot.is_array()
    }

    fn initial_values(&self, instance: &Instance) -> BTreeMap<SlotId, i64> {
        let mut values = BTreeMap::new();
        let locals = &self.syntax.proctypes[instance.proctype.0].locals;
        for &slot in
            self.syntax.globals.slots.iter().chain(&locals.slots).filter(|&&slot| self.is_tracked(instance, slot))
        {
            let value = initial_value(self.syntax, Some(instance), slot, &|slot| values.get(&slot).copied());
            values.extend(value.map(|value| (slot, value)));
        }
        values
    }

    fn play(&mut self, instance: &Instance, start: Situation) -> bool {
        let flow = &self.flows[instance.proctype.0];
        let (mut open, mut seen, mut complete) = (vec![start], FxHashSet::default(), true);
        while let Some(mut situation) = open.pop() {
            if !self.before_run[instance.proctype.0].contains(&situation.point) || !seen.insert(situation.clone()) {
                continue;
            }
            let mut steps = Vec::new();
            if !self.possible_steps(instance, &situation, flow.offer(situation.point), &mut steps) || flow.interruptible
            {
                situation.fewest = situation.staying;
            }
            self.spent += (1 + steps.len()) * (1 + situation.values.len());
            if self.spent > BUDGET {
                return false;
            }
            for step in steps {
                let Some(edge) = flow.edge(step) else { continue };
                let mut next = Situation { point: edge.target, ..situation.clone() };
                if let Some(action) = flow.action(step) {
                    complete &= self.act(instance, action, &mut next);
                }
                if !edge.keeps_control {
                    next.fewest = next.staying;
                }
                open.extend((next.fewest <= next.most).then_some(next));
            }
        }
        complete
    }

    fn value(&self, instance: &Instance, situation: &Situation, expression: &Expression) -> Option<i64> {
        value_of(self.syntax, Some(instance), expression, &|slot| situation.values.get(&slot).copied())
    }

    /// Collects the steps that may be taken, and tells whether one surely can be.
    fn possible_steps(
        &self,
        instance: &Instance,
        situation: &Situation,
        offer: &Offer,
        steps: &mut Vec<PointId>,
    ) -> bool {
        let mut visit = |offer| self.possible_steps(instance, situation, offer, steps);
        match offer {
            Offer::First(offers) => offers.iter().any(visit),
            Offer::Each(offers) => offers.iter().fold(false, |sure, offer| visit(offer) | sure),
            Offer::Step(step) => {
                let enabled = match self.flows[instance.proctype.0].action(*step) {
                    Some(Action::Guard(condition)) => {
                        self.value(instance, situation, condition).map(|value| value != 0)
                    }
                    Some(action) if action.can_block() => None,
                    _ => Some(true),
                };
                steps.extend((enabled != Some(false)).then_some(*step));
                enabled == Some(true)
            }
        }
    }

    /// Whether it stayed within the limit of pids.
    fn act(&mut self, instance: &Instance, action: &Action, situation: &mut Situation) -> bool {
        match action {
            Action::Assign(place, value) if self.is_tracked(instance, place.slot) => {
                match self.value(instance, situation, value) {
                    Some(value) => {
                        situation.values.insert(place.slot, stored(value, self.syntax.slots[place.slot.0].scalar))
                    }
                    None => situation.values.remove(&place.slot),
                };
            }
            Action::Receive(receive) => {
                for pattern in &receive.patterns {
                    if let Pattern::Store(place) = pattern {
                        situation.values.remove(&place.slot);
                    }
                }
            }
            Action::Send(_) if self.syntax.uses.rendezvous => situation.fewest = situation.staying,
            Action::Run(run, then) => {
                return self.start(instance, run, situation) & self.act(instance, then, situation);
            }
            _ => {}
        }
        true
    }

    fn start(&mut self, instance: &Instance, run: &Run, situation: &mut Situation) -> bool {
        let arguments: Vec<_> =
            run.arguments.iter().map(|argument| self.value(instance, situation, argument)).collect();
        let within_limit = situation.most < self.pid_limit;
        situation.most = self.pid_limit.min(situation.most + 1);
        for pid in situation.fewest..situation.most {
            self.add(pid, run.proctype, arguments.clone());
        }
        situation.fewest += 1;
        if !self.flows[run.proctype.0].can_end {
            situation.staying = situation.fewest;
        }
        within_limit
    }
}

fn offers_run(flow: &Flow, offer: &Offer) -> bool {
    offer.steps().into_iter().any(|step| matches!(flow.action(step), Some(Action::Run(..))))
}

fn points_before_run(flow: &Flow) -> FxHashSet<PointId> {
    let mut open: Vec<_> = flow.offers().filter(|(_, offer)| offers_run(flow, offer)).map(|(point, _)| point).collect();
    let mut sources = FxHashMap::<PointId, Vec<PointId>>::default();
    for (point, offer) in flow.offers().filter(|_| !open.is_empty()) {
        for edge in offer.steps().into_iter().filter_map(|step| flow.edge(step)) {
            sources.entry(edge.target).or_default().push(point);
        }
    }
    let mut found = FxHashSet::default();
    while let Some(point) = open.pop() {
        if found.insert(point) {
            open.extend(sources.get(&point).into_iter().flatten());
        }
    }
    found
}
