//! Which worker gets which state, and the transitions that have reached this one.
//!
//! Nothing is allocated for the header's states before the body has shown that there are enough transitions for them.

use rustc_hash::FxHashMap;
use statemill_cluster::{Worker, WorkerId};
use statemill_graph::{Action, Courier, LocalId, Lts, LtsBuilder, NarrowVec, Numbering, StateId};
use statemill_storage::hash_state;

use super::grammar::{Fault, Header};
use super::parser::Parser;

/// Workers take turns to own this many consecutive states, which keeps most edges local and every stretch shared.
const CYCLE: u64 = 4096;
/// Up to this many, states that no transition mentions are not worth leaving out.
const SPARE_STATES: u64 = 1 << 12;

pub struct Shard {
    header: Header,
    numbering: Numbering,
    workers: u32,
    edges: LtsBuilder,
    /// If most numbers are unused, edges wait at their target's owner, who will give it a local number.
    sparse: Option<Vec<[u64; 3]>>,
}

impl Shard {
    pub fn new(worker: &Worker, header: Header, body_bytes: Option<u64>) -> Self {
        let workers = worker.count() as u32;
        let transitions = header.transitions.min(body_bytes.map_or(u64::MAX, |bytes| bytes / b"(0,a,0)".len() as u64));
        let numbers = ((u64::from(u32::MAX) - CYCLE) * u64::from(workers)).min(u64::from(u32::MAX) * CYCLE);
        let is_dense = header.states <= transitions.saturating_mul(2).saturating_add(SPARE_STATES).min(numbers);
        let sparse = (!is_dense).then(Vec::new);
        Self { header, numbering: Numbering::new(worker), workers, edges: LtsBuilder::default(), sparse }
    }

    /// Parses lines and sends their transitions on, as part of a superstep. Gives the number of lines.
    pub fn distribute(&mut self, worker: &mut Worker, parser: &mut Parser, text: &[u8]) -> Result<u64, Fault> {
        let (me, workers) = (worker.id(), self.workers);
        let lines = match self.sparse {
            Some(_) => parser.parse(text, |source, action, target| {
                worker.send(sparse_owner(target, workers), &[source, action.0.into(), target]);
            }),
            None => parser.parse(text, |source, action, target| {
                let ((owner, source), target) = (place(source, workers), place(target, workers));
                let target = self.numbering.global_at(target.0, target.1);
                if owner == me {
                    self.edges.add_edge(source, action, target);
                } else {
                    worker.send(owner, &[u64::from(action.0) << 32 | u64::from(source.0), target.0]);
                }
            }),
        };
        worker.poll(|words| self.receive(words));
        lines
    }

    pub fn receive(&mut self, words: &[u64]) {
        match &mut self.sparse {
            Some(waiting) => waiting.extend(words.as_chunks::<3>().0),
            None => {
                for &[from, target] in words.as_chunks().0 {
                    self.edges.add_edge(LocalId(from as u32), Action((from >> 32) as u32), StateId(target));
                }
            }
        }
    }

    /// Collective. `actions` replaces the provisional numbers.
    pub fn finish(mut self, worker: &mut Worker, actions: &[Action]) -> Lts {
        let (names, initial) = match self.sparse.take() {
            Some(waiting) => self.number_sparse(worker, waiting),
            None => self.number_dense(worker.id()),
        };
        self.edges.relabel(|provisional| actions[provisional.0 as usize]);
        self.edges.finish(worker, names, Vec::from_iter(initial), Vec::new())
    }

    fn number_dense(&self, me: WorkerId) -> (NarrowVec, Option<LocalId>) {
        let Header { initial, states, .. } = self.header;
        let mut names = NarrowVec::with_capacity((states / u64::from(self.workers) + CYCLE) as usize);
        for first in (u64::from(me.0) * CYCLE..states).step_by(self.workers as usize * CYCLE as usize) {
            (first..states.min(first + CYCLE)).for_each(|name| names.push(name));
        }
        let (owner, initial) = place(initial, self.workers);
        (names, (owner == me).then_some(initial))
    }

    fn number_sparse(&mut self, worker: &mut Worker, waiting: Vec<[u64; 3]>) -> (NarrowVec, Option<LocalId>) {
        let (mut names, mut locals) = (NarrowVec::default(), FxHashMap::default());
        let mut local = |name: u64| {
            *locals.entry(name).or_insert_with(|| {
                names.push(name);
                LocalId(u32::try_from(names.len() - 1).expect("a worker's states are numbered in 32 bits"))
            })
        };
        let initial = self.header.initial;
        let initial = (sparse_owner(initial, self.workers) == worker.id()).then(|| local(initial));
        let mut courier = Courier::new(worker);
        let mut add = |source, action, target| self.edges.add_edge(source, Action(action as u32), StateId(target));
        for [source, action, target] in waiting {
            let edge = [source, action, self.numbering.global(local(target)).0];
            courier.post(sparse_owner(source, self.workers), edge, |[from, action, to]| add(local(from), action, to));
        }
        courier.finish([], |[from, action, to]: [u64; 3]| add(local(from), action, to));
        (names, initial)
    }
}

#[inline(always)]
fn place(state: u64, workers: u32) -> (WorkerId, LocalId) {
    let cycle = (state / CYCLE) as u32;
    (WorkerId(cycle % workers), LocalId(cycle / workers * CYCLE as u32 + (state % CYCLE) as u32))
}

fn sparse_owner(state: u64, workers: u32) -> WorkerId {
    WorkerId((hash_state(&[state]) >> 32) as u32 % workers)
}
