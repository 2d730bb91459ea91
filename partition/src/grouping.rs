//! Finds the group of each signature, so that all workers give equal signatures the same one.
//!
//! A worker asks once for each distinct signature. One with an inert step goes first to the owner of its youngest
//! inert successor's group, which it joins if it adds nothing. Any other goes to its home, chosen by its hash, so the
//! signatures of even a single block are spread over all workers.

use statemill_cluster::{Worker, WorkerId};
use statemill_graph::LocalId;

use crate::signature::{is_absorbed, youngest_inert_successor};
use crate::table::{EntryId, GroupId, Table};

/// The kinds of record, in the top bits of the first word. Records of kind 0 are the caller's.
const KIND_SHIFT: u32 = 62;
/// Then the length of the signature; the asker and its entry; the signature.
const JOIN: u64 = 1;
/// Like `JOIN`.
const FOUND: u64 = 2;
/// Then the entry; its group.
const ANSWER: u64 = 3;
/// The words in one of the caller's records.
pub(crate) const NOTICE_WORDS: usize = 4;

pub(crate) struct Grouping {
    me: WorkerId,
    pub table: Table,
    /// The entry of each state that was submitted in this round.
    entries: Vec<EntryId>,
    /// For a state that waits for an answer, the one that began to wait for it before, plus 1.
    waiting_before: Vec<u32>,
    /// States whose answer has come from another worker.
    answered: Vec<LocalId>,
    /// Other workers' questions. They wait here, since a worker cannot send while it receives.
    questions: Vec<u64>,
    /// How many of this worker's questions have no answer yet.
    unanswered: usize,
}

impl Grouping {
    pub fn new(worker: &Worker, states: usize) -> Self {
        Self {
            me: worker.id(),
            table: Table::new(worker),
            entries: vec![EntryId(0); states],
            waiting_before: vec![0; if worker.count() > 1 { states } else { 0 }],
            answered: Vec::new(),
            questions: Vec::new(),
            unanswered: 0,
        }
    }

    #[inline]
    pub fn entry(&self, state: LocalId) -> EntryId {
        self.entries[state.index()]
    }

    /// The group of `state`, unless another worker has to answer first.
    #[inline]
    pub fn submit(&mut self, worker: &mut Worker, state: LocalId, signature: &[u64]) -> Option<GroupId> {
        let (entry, is_new) = self.table.intern(signature);
        self.entries[state.index()] = entry;
        if is_new {
            self.ask(worker, entry, signature);
        }
        let entry = &mut self.table[entry];
        entry.states += 1;
        if entry.group != GroupId::NONE {
            return Some(entry.group);
        }
        self.waiting_before[state.index()] = std::mem::replace(&mut entry.last_waiting, state.0 + 1);
        None
    }

    /// A state for which [`submit`](Self::submit) had no group, with the group.
    #[inline]
    pub fn next_answered(&mut self) -> Option<(LocalId, GroupId)> {
        self.answered.pop().map(|state| (state, self.table[self.entry(state)].group))
    }

    /// Whether a state still waits to come out of [`next_answered`](Self::next_answered).
    pub fn is_busy(&self) -> bool {
        self.unanswered > 0 || !self.answered.is_empty()
    }

    fn ask(&mut self, worker: &mut Worker, entry: EntryId, signature: &[u64]) {
        let asker = u64::from(self.me.0) << 32 | u64::from(entry.0);
        let group = match youngest_inert_successor(signature) {
            Some(successor) if signature.len() == 2 => Some(successor),
            Some(successor) => self.join(worker, asker, signature, successor),
            None => self.found(worker, asker, signature),
        };
        match group {
            Some(group) => self.table[entry].group = group,
            None => self.unanswered += 1,
        }
    }

    /// The group, if this worker can tell it. Otherwise the question is sent on.
    fn join(&mut self, worker: &mut Worker, asker: u64, signature: &[u64], successor: GroupId) -> Option<GroupId> {
        let owner = self.table.owner(successor);
        if owner != self.me {
            send_question(worker, owner, JOIN, asker, signature);
            return None;
        }
        let offered = self.table.signature(self.table.groups()[self.table.position(successor)]);
        if is_absorbed(signature, offered) { Some(successor) } else { self.found(worker, asker, signature) }
    }

    /// Like [`join`](Self::join), for a signature that is known not to be absorbed.
    fn found(&mut self, worker: &mut Worker, asker: u64, signature: &[u64]) -> Option<GroupId> {
        let home = self.table.home(signature);
        if home != self.me {
            send_question(worker, home, FOUND, asker, signature);
            return None;
        }
        let is_own = asker >> 32 == u64::from(self.me.0);
        let entry = if is_own { EntryId(asker as u32) } else { self.table.intern(signature).0 };
        Some(self.table.found_group(entry, youngest_inert_successor(signature)))
    }

    /// Takes in a batch of records, and passes those of the caller to `notice`.
    #[inline]
    pub fn receive(&mut self, mut batch: &[u64], mut notice: impl FnMut([u64; NOTICE_WORDS])) {
        while let [head, second, ..] = *batch {
            let length = match head >> KIND_SHIFT {
                JOIN | FOUND => {
                    let length = 2 + head as u32 as usize;
                    self.questions.extend_from_slice(&batch[..length]);
                    length
                }
                ANSWER => {
                    self.take_answer(EntryId(head as u32), GroupId(second));
                    2
                }
                _ => {
                    notice(*batch.first_chunk().expect("a record arrives whole"));
                    NOTICE_WORDS
                }
            };
            batch = &batch[length..];
        }
    }

    fn take_answer(&mut self, entry: EntryId, group: GroupId) {
        self.unanswered -= 1;
        self.table[entry].group = group;
        let mut waiting = std::mem::take(&mut self.table[entry].last_waiting);
        while let Some(state) = waiting.checked_sub(1) {
            self.answered.push(LocalId(state));
            waiting = self.waiting_before[state as usize];
        }
    }

    /// Answers, or sends on, the questions that have arrived.
    pub fn answer_questions(&mut self, worker: &mut Worker) {
        let mut questions = std::mem::take(&mut self.questions);
        let mut rest = &questions[..];
        while let [head, asker, ref tail @ ..] = *rest {
            let signature;
            (signature, rest) = tail.split_at(head as u32 as usize);
            let group = match youngest_inert_successor(signature) {
                Some(successor) if head >> KIND_SHIFT == JOIN => self.join(worker, asker, signature, successor),
                _ => self.found(worker, asker, signature),
            };
            if let Some(group) = group {
                worker.send(WorkerId((asker >> 32) as u32), &[ANSWER << KIND_SHIFT | u64::from(asker as u32), group.0]);
            }
        }
        questions.clear();
        self.questions = questions;
    }
}

fn send_question(worker: &mut Worker, to: WorkerId, kind: u64, asker: u64, signature: &[u64]) {
    worker.send_with(to, |outbox| {
        outbox.extend([kind << KIND_SHIFT | signature.len() as u64, asker]);
        outbox.extend_from_slice(signature);
    });
}
