//! Finds the group of each signature, so that all workers give equal signatures the same one.
//!
//! A worker asks once for each distinct signature. One with an inert step goes first to the owner of its youngest
//! inert successor's group, which it joins if it adds nothing. Any other goes to its home, chosen by its hash, so the
//! signatures of even a single block are spread over all workers.

use statemill_cluster::{Worker, WorkerId};
use statemill_graph::{LocalId, STEP_STATES, hear_stop, sort_distinct};
use statemill_storage::hash_state;

use crate::absorption::Absorption;
use crate::signature::{inert_successor, is_absorbed, youngest_inert_successor};
use crate::table::{EntryId, GroupId, Groups, Table};
use crate::window::Slice;

/// The kinds of record, in the top bits of the first word. Records of kind 0 are the caller's, of two words.
const KIND_SHIFT: u32 = 62;
/// Then the length of the signature; the asker and its entry; the hash; the signature.
const JOIN: u64 = 1;
/// Like `JOIN`.
const FOUND: u64 = 2;
/// Then the entry; its group.
const ANSWER: u64 = 3;
const QUESTION_HEADER: usize = 3;
/// An entry's note is its group or, with this bit, the last of the states that wait for that.
const UNANSWERED: u64 = 1 << 63;
/// Signatures are looked up this many at a time, so that their cache misses overlap.
pub(crate) const BATCH: usize = 24;

#[derive(Clone, Copy)]
struct Question<'a> {
    asker: u64,
    hash: u64,
    signature: &'a [u64],
}

pub(crate) struct Grouping {
    me: WorkerId,
    workers: u64,
    pub table: Table,
    pub groups: Groups,
    /// The states that were submitted in this round.
    pub signed: Vec<(LocalId, EntryId)>,
    /// So many of them are counted in their entries.
    counted: usize,
    /// States, each with its hash and where its signature ends in `staged_words`.
    staged: Vec<(LocalId, u64, usize)>,
    staged_words: Vec<u64>,
    reports_groups: bool,
    absorption: Absorption,
    grouped: Vec<(LocalId, GroupId)>,
    /// States that wait for an answer, each with the one that began to wait for it before, counted from 1.
    waiting: Vec<(LocalId, u32)>,
    /// Other workers' questions. They wait here, since a worker cannot send while it receives.
    questions: Vec<u64>,
    /// How many of this worker's questions have no answer yet.
    unanswered: usize,
    pub slice: Slice,
    /// The states whose signatures were outside the slice, or projected on it.
    pub passed_over: Vec<LocalId>,
    may_break_off: bool,
    /// Whether the round was broken off, because some worker's table passed its limit.
    pub is_short: bool,
}

impl Grouping {
    pub fn new(worker: &Worker, signature_bytes: usize) -> Self {
        Self {
            me: worker.id(),
            workers: worker.count() as u64,
            table: Table::new(signature_bytes),
            groups: Groups::new(worker),
            signed: Vec::new(),
            counted: 0,
            staged: Vec::new(),
            staged_words: Vec::new(),
            reports_groups: false,
            absorption: Absorption::default(),
            grouped: Vec::new(),
            waiting: Vec::new(),
            questions: Vec::new(),
            unanswered: 0,
            slice: Slice::WHOLE,
            passed_over: Vec::new(),
            may_break_off: false,
            is_short: false,
        }
    }

    /// Begins a round that takes the signatures of `slice`, and may be broken off if they do not fit.
    pub fn begin(&mut self, slice: Slice, may_break_off: bool) {
        self.may_break_off = may_break_off;
        self.table.clear();
        self.groups.clear();
        self.signed.clear();
        self.waiting.clear();
        self.grouped.clear();
        self.questions.clear();
        self.passed_over.clear();
        (self.counted, self.unanswered, self.slice, self.is_short) = (0, 0, slice, false);
    }

    /// Gives the states their groups, by signatures that do not depend on each other. `stage` is to
    /// [stage](Self::stage) a few of them at a time. Collective.
    #[inline]
    pub fn group_all(&mut self, worker: &mut Worker, states: &[LocalId], mut stage: impl FnMut(&[LocalId], &mut Self)) {
        let mut batches = states.chunks(BATCH);
        loop {
            self.answer_questions(worker);
            for batch in batches.by_ref().take(STEP_STATES / BATCH) {
                stage(batch, self);
                self.submit(worker);
                if self.is_overfull() {
                    break;
                }
            }
            if !self.finish_step(worker, batches.len() > 0, |_| {}) {
                return;
            }
        }
    }

    #[inline]
    fn is_overfull(&self) -> bool {
        self.may_break_off && self.table.bytes() > self.table.limit
    }

    /// For a round of inductive signatures, on a worker with so many states. Each that is submitted comes out of
    /// [`next_grouped`](Self::next_grouped).
    pub fn report_groups(&mut self, states: usize) {
        self.reports_groups = true;
        self.absorption.begin(states);
    }

    #[inline]
    pub fn next_grouped(&mut self) -> Option<(LocalId, GroupId)> {
        self.grouped.pop()
    }

    /// `sign` adds the state's block, and then words in any order and with repeats.
    #[inline(always)]
    pub fn stage(&mut self, state: LocalId, sign: impl FnOnce(&mut Vec<u64>)) {
        self.stage_within(self.slice, state, sign);
    }

    /// Like [`stage`](Self::stage), for a `sign` whose words are a sequence. The last must not look like an inert step.
    #[inline(always)]
    pub fn stage_sequence(&mut self, state: LocalId, sign: impl FnOnce(&mut Vec<u64>)) {
        let start = self.staged_words.len();
        sign(&mut self.staged_words);
        self.stage_written(self.slice, state, start);
    }

    /// Starts loading what [`stage_inductive`](Self::stage_inductive) reads.
    #[inline(always)]
    pub fn prefetch_inductive(&self, largest: u64) {
        self.absorption.prefetch(largest);
    }

    /// Like [`stage`](Self::stage), for `words` that leave out the steps outside the slice, and the largest of them. If
    /// the state is known to join a successor's group, it gives that and stages nothing.
    #[inline(always)]
    pub fn stage_inductive(
        &mut self,
        state: LocalId,
        block: impl FnOnce() -> u64,
        words: &[u64],
        largest: u64,
    ) -> Option<GroupId> {
        if !self.slice.is_whole() {
            self.passed_over.push(state);
        }
        if let Some(group) = inert_successor(largest)
            && let Some(entry) = self.absorption.entry(words, largest)
        {
            self.table.prefetch(entry);
            self.signed.push((state, entry));
            return Some(group);
        }
        self.stage_within(Slice::WHOLE, state, |signature| {
            signature.push(block());
            signature.extend(words.iter().copied());
        });
        None
    }

    #[inline(always)]
    fn stage_within(&mut self, slice: Slice, state: LocalId, sign: impl FnOnce(&mut Vec<u64>)) {
        let start = self.staged_words.len();
        sign(&mut self.staged_words);
        let end = start + 1 + sort_distinct(&mut self.staged_words[start + 1..]);
        self.staged_words.truncate(end);
        self.stage_written(slice, state, start);
    }

    #[inline(always)]
    fn stage_written(&mut self, slice: Slice, state: LocalId, start: usize) {
        let hash = hash_state(&self.staged_words[start..]);
        if !slice.contains(hash) {
            self.staged_words.truncate(start);
            return self.passed_over.push(state);
        }
        self.table.prefetch_slot(hash);
        self.staged.push((state, hash, self.staged_words.len()));
    }

    /// Looks up the signatures that have been staged.
    pub fn submit(&mut self, worker: &mut Worker) {
        let (mut words, mut start) = (std::mem::take(&mut self.staged_words), 0);
        self.staged.iter().for_each(|&(_, hash, _)| self.table.prefetch_entry(hash));
        for position in 0..self.staged.len() {
            let (state, hash, end) = self.staged[position];
            let signature = &words[std::mem::replace(&mut start, end)..end];
            let (entry, is_new) = self.table.intern(signature, hash);
            if is_new {
                self.ask(worker, entry, hash, signature);
            }
            self.signed.push((state, entry));
            if self.reports_groups {
                self.report_when_known(state, entry, signature);
            }
        }
        self.signed[self.counted..].iter().for_each(|&(_, entry)| self.table.count_state(entry));
        self.counted = self.signed.len();
        self.staged.clear();
        words.clear();
        self.staged_words = words;
    }

    #[inline(always)]
    fn report_when_known(&mut self, state: LocalId, entry: EntryId, signature: &[u64]) {
        match self.table.note(entry) {
            note if note & UNANSWERED == 0 => {
                if youngest_inert_successor(signature) == Some(GroupId(note)) {
                    self.absorption.learn(&signature[1..], entry);
                }
                self.grouped.push((state, GroupId(note)));
            }
            note => {
                self.waiting.push((state, note as u32));
                self.table.set_note(entry, UNANSWERED | self.waiting.len() as u64);
            }
        }
    }

    #[inline(always)]
    fn ask(&mut self, worker: &mut Worker, entry: EntryId, hash: u64, signature: &[u64]) {
        let question = Question { asker: u64::from(self.me.0) << 32 | u64::from(entry.0), hash, signature };
        let group = match youngest_inert_successor(signature) {
            Some(successor) if signature.len() == 2 => Some(successor),
            Some(successor) => self.join(worker, question, successor),
            None => self.found(worker, question),
        };
        self.unanswered += usize::from(group.is_none());
        self.table.set_note(entry, group.map_or(UNANSWERED, |group| group.0));
    }

    /// The group, if this worker can tell it. Otherwise the question is sent on.
    fn join(&mut self, worker: &mut Worker, question: Question, successor: GroupId) -> Option<GroupId> {
        let owner = self.groups.owner(successor);
        if owner != self.me {
            send_question(worker, owner, JOIN, question);
            return None;
        }
        let offered = self.table.signature(self.groups.entries[self.groups.position(successor)]);
        if is_absorbed(question.signature, offered) { Some(successor) } else { self.found(worker, question) }
    }

    /// Like [`join`](Self::join), for a signature that is known not to be absorbed.
    #[inline(always)]
    fn found(&mut self, worker: &mut Worker, question: Question) -> Option<GroupId> {
        let Question { asker, hash, signature } = question;
        let home = WorkerId((((hash >> 32) * self.workers) >> 32) as u32);
        if home != self.me {
            send_question(worker, home, FOUND, question);
            return None;
        }
        let is_own = asker >> 32 == u64::from(self.me.0);
        let entry = if is_own { EntryId(asker as u32) } else { self.table.intern(signature, hash).0 };
        let note = self.table.note(entry);
        if note != 0 && note & UNANSWERED == 0 {
            return Some(GroupId(note));
        }
        let group = self.groups.found(entry, youngest_inert_successor(signature));
        self.set_group(entry, group);
        Some(group)
    }

    #[inline(always)]
    fn set_group(&mut self, entry: EntryId, group: GroupId) {
        let note = self.table.note(entry);
        self.table.set_note(entry, group.0);
        let mut waiting = if note & UNANSWERED == 0 { 0 } else { note as u32 };
        while let Some(&(state, before)) = self.waiting.get((waiting as usize).wrapping_sub(1)) {
            self.grouped.push((state, group));
            waiting = before;
        }
    }

    /// Ends a superstep, passing runs of the caller's records to `notice`. Says whether the round goes on.
    #[inline]
    pub fn finish_step(&mut self, worker: &mut Worker, busy: bool, mut notice: impl FnMut(&[[u64; 2]])) -> bool {
        let busy = busy || self.unanswered > 0 || !self.grouped.is_empty();
        if self.workers == 1 {
            if busy {
                hear_stop(worker);
            }
            self.is_short = self.is_overfull();
            return busy && !self.is_short;
        }
        let tally = [busy, self.is_overfull()].map(u64::from);
        let receive = |mut batch: &[u64]| {
            while let [head, second, ..] = *batch {
                let mut length = 2;
                match head >> KIND_SHIFT {
                    JOIN | FOUND => {
                        length = QUESTION_HEADER + head as u32 as usize;
                        self.questions.extend_from_slice(&batch[..length]);
                    }
                    ANSWER => {
                        self.unanswered -= 1;
                        self.set_group(EntryId(head as u32), GroupId(second));
                    }
                    _ => {
                        let pairs = batch.as_chunks().0;
                        let run = &pairs[..pairs.iter().take_while(|[head, _]| head >> KIND_SHIFT == 0).count()];
                        length = 2 * run.len();
                        notice(run);
                    }
                }
                batch = &batch[length..];
            }
        };
        let [busy, short] = worker.finish(tally, receive);
        self.is_short = short > 0;
        busy > 0 && short == 0
    }

    /// Answers, or sends on, the questions that have arrived.
    #[inline]
    pub fn answer_questions(&mut self, worker: &mut Worker) {
        if self.questions.is_empty() {
            return;
        }
        let mut questions = std::mem::take(&mut self.questions);
        let (mut far, mut near) = (each_question(&questions).skip(BATCH), each_question(&questions).skip(BATCH / 2));
        for (kind, question) in each_question(&questions) {
            far.next().into_iter().for_each(|(_, ahead)| self.table.prefetch_slot(ahead.hash));
            near.next().into_iter().for_each(|(_, ahead)| self.table.prefetch_entry(ahead.hash));
            let group = match youngest_inert_successor(question.signature) {
                Some(successor) if kind == JOIN => self.join(worker, question, successor),
                _ => self.found(worker, question),
            };
            if let Some(group) = group {
                let (asker, entry) = (WorkerId((question.asker >> 32) as u32), u64::from(question.asker as u32));
                worker.send(asker, &[ANSWER << KIND_SHIFT | entry, group.0]);
            }
        }
        drop((far, near));
        questions.clear();
        self.questions = questions;
    }
}

fn each_question(mut words: &[u64]) -> impl Iterator<Item = (u64, Question<'_>)> {
    std::iter::from_fn(move || {
        let ([head, asker, hash], rest) = words.split_first_chunk::<QUESTION_HEADER>()?;
        let signature;
        (signature, words) = rest.split_at(*head as u32 as usize);
        Some((head >> KIND_SHIFT, Question { asker: *asker, hash: *hash, signature }))
    })
}

fn send_question(worker: &mut Worker, to: WorkerId, kind: u64, Question { asker, hash, signature }: Question) {
    worker.send_with(to, |outbox| {
        outbox.extend([kind << KIND_SHIFT | signature.len() as u64, asker, hash]);
        outbox.extend(signature.iter().copied());
    });
}
