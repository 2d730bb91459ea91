//! Builds a system with one state for each class (component or block) of another.
//!
//! A class lives where its member with the least name did, so a system that barely shrinks keeps its locality.

use fixedbitset::FixedBitSet;
use statemill_cluster::Worker;
use statemill_graph::{
    Action, Adjacency, Courier, LocalId, Lts, LtsBuilder, NarrowVec, Near, STEP_STATES, StateId, hear_stop, look_up,
};

/// Classes are named like states. A name may be unused.
pub(crate) struct Classes {
    pub of_state: NarrowVec,
    /// This worker's classes are numbered below this.
    pub owned: usize,
}

/// Drops most repeats before they are sent, so that the owner of a giant class is not sent a record for each member.
struct Recent<T>(Vec<Option<T>>);

impl<T: Copy> Recent<T> {
    fn new(states: usize) -> Self {
        Self(vec![None; states.clamp(2, 1 << 14).next_power_of_two()])
    }

    #[inline(always)]
    fn slot(&mut self, key: u64) -> &mut Option<T> {
        let mask = self.0.len() - 1;
        &mut self.0[(key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40) as usize & mask]
    }
}

pub(crate) struct Collapse {
    /// For each class that this worker owns, its new state.
    of_class: NarrowVec,
    /// For each state and ghost, its new state.
    ids: NarrowVec,
    /// The least member of each class, in the order of the new states.
    pub representatives: Vec<LocalId>,
    is_representative: FixedBitSet,
}

impl Collapse {
    /// Collective.
    pub fn new(worker: &mut Worker, lts: &Lts, classes: &Classes) -> Self {
        let numbering = lts.numbering;
        let is_representative = least_members(worker, lts, classes, |_| true);
        let mut representatives = Vec::with_capacity(is_representative.count_ones(..));
        representatives.extend(is_representative.ones().map(|state| LocalId(state as u32)));
        let mut of_class = NarrowVec::zeros(classes.owned);
        let mut record = |[class, id]: [u64; 2]| of_class.set(class as usize, id);
        let mut courier = Courier::new(worker);
        for (new, member) in (0..).map(LocalId).zip(&representatives) {
            let class = StateId(classes.of_state.get(member.index()));
            courier.post(
                numbering.owner(class),
                [numbering.local(class).0.into(), numbering.global(new).0],
                &mut record,
            );
        }
        courier.finish([], record);
        let ids = look_up(worker, &of_class, &classes.of_state);
        Self { of_class, ids: lts.with_ghosts(worker, ids), representatives, is_representative }
    }

    /// Frees what only [`states_of`](Self::states_of) needs.
    pub fn without_classes(self) -> Self {
        Self { of_class: NarrowVec::default(), ..self }
    }

    #[inline]
    pub fn new_state(&self, state: LocalId) -> StateId {
        StateId(self.ids.get(state.index()))
    }

    /// The new states of classes. Collective.
    pub fn states_of(&self, worker: &mut Worker, classes: &NarrowVec) -> NarrowVec {
        look_up(worker, &self.of_class, classes)
    }

    /// The edges of the representatives, for classes whose members all have the same.
    pub fn edges_of_representatives(&self, lts: &Lts) -> LtsBuilder {
        let mut builder = LtsBuilder::default();
        for (new, &member) in (0..).map(LocalId).zip(&self.representatives) {
            lts.steps(member).for_each(|(action, to)| builder.add_edge(new, action, StateId(self.ids.get(to.index()))));
        }
        builder
    }

    /// The edges of all states. `keeps` decides on internal steps inside a class. Collective.
    pub fn edges_of_all(&self, worker: &mut Worker, lts: &Lts, keeps: impl Fn(LocalId, Near) -> bool) -> LtsBuilder {
        self.edges_among(worker, lts, |_| true, keeps)
    }

    /// Like [`edges_of_all`](Self::edges_of_all), for some of the actions.
    pub fn edges_among(
        &self,
        worker: &mut Worker,
        lts: &Lts,
        is_chosen: impl Fn(Action) -> bool,
        keeps: impl Fn(LocalId, Near) -> bool,
    ) -> LtsBuilder {
        self.edges_of(worker, lts, lts.states(), is_chosen, keeps)
    }

    /// The edges of all states, each once. It is quickest where most classes have one member. Collective.
    pub fn distinct_edges(&self, worker: &mut Worker, lts: &Lts) -> Adjacency {
        let others = self.is_representative.zeroes().map(|state| LocalId(state as u32));
        let rows = self.edges_of(worker, lts, others, |_| true, |_, _| true).into_rows(self.representatives.len());
        let ids = self.ids.as_slice();
        rows.joined_with(lts.edge_count(), |new| {
            if new.index().is_multiple_of(STEP_STATES) {
                hear_stop(worker);
            }
            let member = self.representatives[new.index()];
            lts.prefetch_ahead(member, |near| ids.prefetch(near.index()));
            lts.steps(member).map(move |(action, near)| (action, StateId(ids.get(near.index()))))
        })
    }

    /// Like [`edges_of_all`](Self::edges_of_all), for the blocks of a branching bisimulation. In an order that has states
    /// after their inert successors, the earliest of a block has no inert step, and so has every edge of the block.
    pub fn edges_of_earliest(
        &self,
        worker: &mut Worker,
        lts: &Lts,
        order: &[LocalId],
        keeps: impl Fn(LocalId, Near) -> bool,
    ) -> LtsBuilder {
        let (mut is_seen, mut recent) =
            (FixedBitSet::with_capacity(self.representatives.len()), Recent::new(lts.len()));
        // Where blocks are few, their ids are small, and any worker's can have a bit.
        let mut is_id_seen = FixedBitSet::with_capacity(u8::BITS as usize * lts.len());
        let may_be_earliest = |state: &LocalId| {
            let block = self.new_state(*state);
            match lts.numbering.owned(block) {
                _ if block.0 < is_id_seen.len() as u64 => !is_id_seen.put(block.0 as usize),
                Some(own) => !is_seen.put(own.index()),
                None => recent.slot(block.0).replace(block) != Some(block),
            }
        };
        self.edges_of(worker, lts, order.iter().copied().filter(may_be_earliest), |_| true, keeps)
    }

    fn edges_of(
        &self,
        worker: &mut Worker,
        lts: &Lts,
        states: impl Iterator<Item = LocalId>,
        is_chosen: impl Fn(Action) -> bool,
        keeps: impl Fn(LocalId, Near) -> bool,
    ) -> LtsBuilder {
        let (mut builder, mut recent) = (LtsBuilder::default(), Recent::new(lts.len()));
        let mut add = |[start, target]: [u64; 2]| {
            builder.add_edge(LocalId(start as u32), Action((start >> 32) as u32), StateId(target));
        };
        let mut courier = Courier::new(worker);
        for state in states {
            lts.prefetch_ahead(state, |near| self.ids.prefetch(near.index()));
            let source = self.new_state(state);
            let (owner, local) = (lts.numbering.owner(source), u64::from(lts.numbering.local(source).0));
            for (action, near) in lts.steps(state).filter(|step| is_chosen(step.0)) {
                let target = StateId(self.ids.get(near.index()));
                if action == Action::INTERNAL && target == source && !keeps(state, near) {
                    continue;
                }
                let edge = (source, action, target);
                let slot = recent.slot(source.0 ^ target.0.rotate_left(21) ^ u64::from(action.0).rotate_left(42));
                if slot.replace(edge) != Some(edge) {
                    courier.post(owner, [u64::from(action.0) << 32 | local, target.0], &mut add);
                }
            }
        }
        courier.finish([], add);
        builder
    }

    /// Adds the edges with some of the actions, repeats included, of the least member of each class that has any.
    /// Collective.
    pub fn add_edges_of_one_member(
        &self,
        worker: &mut Worker,
        lts: &Lts,
        classes: &Classes,
        is_chosen: impl Fn(Action) -> bool,
        builder: &mut LtsBuilder,
    ) {
        let chosen = |state| lts.steps(state).filter(|step| is_chosen(step.0));
        let members = least_members(worker, lts, classes, |state| chosen(state).next().is_some());
        let mut add = |[start, target]: [u64; 2]| {
            builder.add_edge(LocalId(start as u32), Action((start >> 32) as u32), StateId(target));
        };
        let mut courier = Courier::new(worker);
        for member in members.ones().map(|member| LocalId(member as u32)) {
            let source = StateId(self.ids.get(member.index()));
            for (action, near) in chosen(member) {
                let start = u64::from(action.0) << 32 | u64::from(lts.numbering.local(source).0);
                courier.post(lts.numbering.owner(source), [start, self.ids.get(near.index())], &mut add);
            }
        }
        courier.finish([], add);
    }

    /// The new system, and for each old state its new one. `edges` gives the rows of so many new states, once the old
    /// ones are freed. Atoms that are not chosen hold nowhere. Collective.
    pub fn finish(
        self,
        worker: &mut Worker,
        lts: Lts,
        edges: impl FnOnce(usize) -> Adjacency,
        chosen: &[usize],
    ) -> (Lts, NarrowVec) {
        let Self { mut ids, representatives, .. } = { self };
        let names: NarrowVec = representatives.iter().map(|member| lts.names.get(member.index())).collect();
        let mut atoms = vec![FixedBitSet::with_capacity(representatives.len()); lts.atoms.len()];
        for &atom in chosen {
            atoms[atom].extend((0..representatives.len()).filter(|&new| lts.atoms[atom][representatives[new].index()]));
        }
        let mut initial = FixedBitSet::with_capacity(representatives.len());
        let mut insert = |[state]: [u64; 1]| initial.insert(state as usize);
        let mut courier = Courier::new(worker);
        for id in lts.initial.iter().map(|state| StateId(ids.get(state.index()))) {
            courier.post(lts.numbering.owner(id), [lts.numbering.local(id).0.into()], &mut insert);
        }
        courier.finish([], insert);
        ids.resize(lts.len());
        drop((lts, representatives));
        let initial = initial.ones().map(|state| LocalId(state as u32)).collect();
        (Lts::of_successors(worker, edges(names.len()), names, initial, atoms), ids)
    }
}

/// This worker's states that have the least name among the candidates in their class.
fn least_members(
    worker: &mut Worker,
    lts: &Lts,
    classes: &Classes,
    is_candidate: impl Fn(LocalId) -> bool,
) -> FixedBitSet {
    let numbering = lts.numbering;
    let class_of = |state: LocalId| StateId(classes.of_state.get(state.index()));
    let is_namesake = |state| class_of(state) == numbering.global(state);
    // Most components have only the state that they are named after, and so need no place among the offers.
    let (mut places, mut least) = (vec![0u32; classes.owned], Vec::<[u64; 2]>::new());
    let mut offer = |[class, name, member]: [u64; 3]| match places[class as usize] as usize {
        0 => {
            least.push([name, member]);
            places[class as usize] = least.len() as u32;
        }
        place => least[place - 1] = least[place - 1].min([name, member]),
    };
    let (mut recent, mut namesakes) = (Recent::new(lts.len()), FixedBitSet::with_capacity(lts.len()));
    let mut courier = Courier::new(worker);
    for state in lts.states().filter(|&state| is_candidate(state)) {
        if is_namesake(state) {
            namesakes.insert(state.index());
            continue;
        }
        let (class, name) = (class_of(state), lts.names.get(state.index()));
        let sent = recent.slot(class.0);
        if !sent.is_some_and(|(same, smaller)| same == class && smaller <= name) {
            *sent = Some((class, name));
            let record = [numbering.local(class).0.into(), name, numbering.global(state).0];
            courier.post(numbering.owner(class), record, &mut offer);
        }
    }
    courier.finish([], offer);

    let mut chosen = namesakes;
    for (state, &place) in places.iter().enumerate().filter(|&(_, &place)| place != 0) {
        if chosen.contains(state) {
            chosen.remove(state);
            let own = [lts.names.get(state), numbering.global(LocalId(state as u32)).0];
            least[place as usize - 1] = least[place as usize - 1].min(own);
        }
    }
    let mut choose = |[state]: [u64; 1]| chosen.insert(state as usize);
    let mut courier = Courier::new(worker);
    for member in least.into_iter().map(|[_, member]| StateId(member)) {
        courier.post(numbering.owner(member), [numbering.local(member).0.into()], &mut choose);
    }
    courier.finish([], choose);
    chosen
}
