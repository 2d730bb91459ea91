//! The states of a round under branching bisimulation, the order to sign them in, and the groups that they have got.
//!
//! A state can be signed once its inert successors have groups, or in a round that spans regions, all members of its region
//! that it has steps to. One that comes too early waits for such a successor, and is tried again when that has its group.
//! So any order will do, and in a topological one few states are tried twice.

use statemill_cluster::Worker;
use statemill_graph::{Courier, Direction, Flood, LocalId, Lts, NarrowSlice, NarrowVec, Near, Worklist};

use crate::dirty::Due;
use crate::order::Order;
use crate::table::GroupId;

/// Going through the whole order pays for a round that takes one state in so many.
const ORDERED_SHARE: usize = 8;
/// While so many states wait, those after them in a topological order would mostly wait too.
const MOST_WAITING: usize = 1 << 10;
/// The mark of a ghost is loaded while the group of the one so far before it is learnt.
const AHEAD: usize = 24;

/// What is known of a state or ghost. An even number is a group, doubled. An odd one is for a member of the round that has
/// none yet, and has the last link of those that wait for it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Mark(pub u64);

impl Mark {
    pub const CLEAN: Self = Self(0);
    const UNSIGNED: Self = Self(1);

    #[inline(always)]
    pub fn is_unsigned(self) -> bool {
        self.0 & 1 == 1
    }

    /// Unless it is clean or unsigned.
    #[inline(always)]
    pub fn group(self) -> GroupId {
        GroupId(self.0 >> 1)
    }

    #[inline(always)]
    fn last_link(self) -> u32 {
        (self.0 >> 1) as u32
    }
}

pub(super) struct Agenda<'a> {
    marks: NarrowVec,
    /// The states and ghosts that are marked, unless the round takes whole blocks.
    members: Vec<Near>,
    takes_whole_blocks: bool,
    takes_all: bool,
    /// Members that are to be tried next.
    ready: Worklist,
    order: &'a mut Option<Order>,
    /// From here on, the order has members that have not been tried.
    untried: usize,
    /// A state that waits, and the link before. Links count from 1, and those that are free are chained too.
    links: Vec<(LocalId, u32)>,
    free_link: u32,
    waiting: usize,
}

impl<'a> Agenda<'a> {
    pub fn new(lts: &Lts, order: &'a mut Option<Order>) -> Self {
        Self {
            marks: NarrowVec::zeros(lts.near_len()),
            members: Vec::new(),
            takes_whole_blocks: false,
            takes_all: false,
            ready: Direction::Backward.worklist(lts),
            order,
            untried: 0,
            links: Vec::new(),
            free_link: 0,
            waiting: 0,
        }
    }

    /// The round's members are the states that are due, and those that inertly reach one. Collective.
    pub fn begin(&mut self, worker: &mut Worker, lts: &Lts, blocks: &NarrowVec, due: &Due) {
        self.clear();
        (self.takes_whole_blocks, self.takes_all) = (due.has_whole_blocks, due.states.len() == lts.len());
        if self.takes_all {
            self.marks.fill(0..lts.len(), Mark::UNSIGNED.0 as u32);
        } else {
            due.states.iter().for_each(|state| self.marks.set(state.index(), Mark::UNSIGNED.0));
        }
        if due.has_whole_blocks {
            self.marks.fill(lts.len()..lts.near_len(), Mark::UNSIGNED.0 as u32);
            // Only a round that spans regions looks at the ghosts of other blocks.
            if self.regions().is_some() && worker.count() > 1 {
                self.unmark_clean_ghosts(worker, lts);
            }
        } else {
            self.members.extend(due.states.iter().copied().map(Near::from));
            due.states.iter().for_each(|&state| self.ready.insert(state));
            let mut spread = Spread { blocks, marks: &mut self.marks, members: &mut self.members };
            spread.run(worker, lts, Direction::Backward, &mut self.ready);
        }
        if self.order.is_some() && due.states.len().max(self.members.len()) * ORDERED_SHARE > lts.len() {
            self.untried = 0;
        } else {
            self.untried = usize::MAX;
            let reached = self.members.iter().skip(due.states.len()).filter_map(|&member| lts.local(member));
            due.states.iter().copied().chain(reached).for_each(|state| self.ready.insert(state));
        }
    }

    /// Collective.
    fn unmark_clean_ghosts(&mut self, worker: &mut Worker, lts: &Lts) {
        let mut courier = Courier::new(worker);
        let unmark = |marks: &mut NarrowVec, [ghost]: [u64; 1]| marks.set(ghost as usize, Mark::CLEAN.0);
        for state in lts.states() {
            if self.mark(state.into()) == Mark::CLEAN {
                for (watcher, ghost) in lts.watchers(state) {
                    courier.post(watcher, [ghost.0.into()], |record| unmark(&mut self.marks, record));
                }
            }
        }
        courier.finish([], |record| unmark(&mut self.marks, record));
    }

    /// If this round spans them. One that is projected has a single block, so no step to a member leaves it.
    #[inline]
    pub fn regions(&self) -> Option<&[u8]> {
        self.order.as_ref().filter(|_| self.takes_whole_blocks)?.regions.as_deref()
    }

    fn clear(&mut self) {
        while self.ready.pop().is_some() {}
        if self.takes_whole_blocks {
            self.marks.fill(0..self.marks.len(), Mark::CLEAN.0 as u32);
        }
        self.members.drain(..).for_each(|member| self.marks.set(member.index(), Mark::CLEAN.0));
        self.links.clear();
        (self.free_link, self.waiting) = (0, 0);
    }

    /// Takes the order in which a round has signed the states, if it is the first to have signed all. Collective.
    pub fn end(&mut self, worker: &mut Worker, lts: &Lts, signed: impl ExactSizeIterator<Item = LocalId>) {
        assert_eq!(self.waiting, 0, "inert steps have no cycles");
        let lacks_order = !self.order.as_ref().is_some_and(Order::is_complete);
        if lacks_order && self.takes_whole_blocks && !worker.any(signed.len() < lts.len()) {
            *self.order = None;
            *self.order = Some(Order::complete(signed.collect()));
        }
    }

    #[inline(always)]
    pub fn marks(&self) -> NarrowSlice<'_> {
        self.marks.as_slice()
    }

    #[inline(always)]
    pub fn mark(&self, near: Near) -> Mark {
        Mark(self.marks.get(near.index()))
    }

    #[inline]
    fn untried(&self) -> &[LocalId] {
        self.order.as_ref().and_then(|order| order.states.get(self.untried..)).unwrap_or_default()
    }

    /// Whether there are members to try, other than those that wait.
    #[inline]
    pub fn has_more(&self) -> bool {
        !self.ready.is_empty() || !self.untried().is_empty()
    }

    /// Replaces `batch` by the next few members to try, if there are any that are worth it now.
    #[inline]
    pub fn take(&mut self, most: usize, batch: &mut Vec<LocalId>) {
        self.ready.pop_some(most, batch);
        let Some(order) = self.order.as_ref() else { return };
        while batch.len() < most / 2 && self.waiting < MOST_WAITING && self.untried < order.states.len() {
            let (sorted, mut kept) = (&order.sorted()[self.untried..], batch.len());
            let marks = self.marks.as_slice();
            let is_member = |state: LocalId| self.takes_all || marks.get(state.index()) != Mark::CLEAN.0;
            if sorted.is_empty() {
                let unsorted = order.states[std::mem::replace(&mut self.untried, usize::MAX)..].iter().copied();
                unsorted.filter(|&state| is_member(state)).for_each(|state| self.ready.insert(state));
                return batch.extend(std::iter::from_fn(|| self.ready.pop()).take(most - kept));
            }
            let states = &sorted[..sorted.len().min(most - kept)];
            batch.extend_from_slice(states);
            if !self.takes_all {
                let places = &mut batch[..];
                for &state in states {
                    places[kept] = state;
                    kept += usize::from(is_member(state));
                }
                batch.truncate(kept);
            }
            self.untried += states.len();
        }
    }

    /// The state is tried again when `successor`, which is unsigned, has its group.
    #[inline]
    pub fn wait(&mut self, state: LocalId, successor: Near) {
        let entry = (state, self.mark(successor).last_link());
        let link = match self.free_link {
            0 => {
                self.links.push(entry);
                self.links.len() as u32
            }
            link => {
                self.free_link = std::mem::replace(&mut self.links[link as usize - 1], entry).1;
                link
            }
        };
        self.marks.set(successor.index(), u64::from(link) << 1 | Mark::UNSIGNED.0);
        self.waiting += 1;
    }

    /// Each record is a ghost and its group.
    #[inline]
    pub fn learn_groups(&mut self, records: &[[u64; 2]]) {
        for (position, &[ghost, group]) in records.iter().enumerate() {
            records.get(position + AHEAD).into_iter().for_each(|&[later, _]| self.marks.prefetch(later as usize));
            self.learn_group(Near(ghost as u32), GroupId(group));
        }
    }

    #[inline(always)]
    pub fn learn_group(&mut self, near: Near, group: GroupId) {
        // A ghost that no inert step leads to is no member.
        let mark = self.mark(near);
        if mark == Mark::CLEAN {
            return;
        }
        self.marks.set(near.index(), group.0 << 1);
        let mut link = mark.last_link();
        while link != 0 {
            let (state, before) = &mut self.links[link as usize - 1];
            self.ready.insert(*state);
            (link, self.free_link) = (std::mem::replace(before, self.free_link), link);
            self.waiting -= 1;
        }
    }
}

/// Marks the states that inertly reach a member, and the ghosts through which they do.
struct Spread<'a> {
    blocks: &'a NarrowVec,
    marks: &'a mut NarrowVec,
    members: &'a mut Vec<Near>,
}

impl Spread<'_> {
    /// Whether it is new.
    #[inline(always)]
    fn admit(&mut self, near: Near) -> bool {
        let is_new = self.marks.get(near.index()) == Mark::CLEAN.0;
        if is_new {
            self.marks.set(near.index(), Mark::UNSIGNED.0);
            self.members.push(near);
        }
        is_new
    }
}

impl Flood<1> for Spread<'_> {
    const PURPOSE: Option<&'static str> = None;

    #[inline(always)]
    fn depart(&mut self, _: LocalId) -> [u64; 1] {
        [0]
    }

    #[inline(always)]
    fn arrive(&mut self, state: LocalId, [target]: [u64; 1]) -> bool {
        if self.blocks.get(state.index()) != self.blocks.get(target as usize) {
            return false;
        }
        self.admit(Near(target as u32));
        self.admit(state.into())
    }

    #[inline(always)]
    fn prefetch(&self, state: usize) {
        self.blocks.prefetch(state);
        self.marks.prefetch(state);
    }
}
