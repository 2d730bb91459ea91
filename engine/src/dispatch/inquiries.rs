//! Sends states to their owners, and learns which were new.
//!
//! States leave in bundles, which the sender keeps. Each owner gets its tray as a question, and answers with a bit
//! for each state. Both travel as records with a head of two words: the asker and the number of states, or [`ANSWER`]
//! and the number of words; then the bundle's serial number and the owner.

use std::collections::VecDeque;

use statemill_cluster::{Worker, WorkerId};
use statemill_storage::{Width, with_width};

use super::Finds;
use super::bundle::Bundle;
use super::flags::{Flags, WORD_BITS};
use crate::shard::Shard;

const ANSWER: u32 = u32::MAX;
/// Answers wait in outboxes until those fill. With so many bytes of bundles open, that has taken too long.
const MOST_OPEN_BYTES: usize = if cfg!(debug_assertions) { 1 << 12 } else { 1 << 23 };

pub(super) struct Inquiries {
    words: usize,
    pub finds: Finds,
    filling: Bundle,
    open: VecDeque<Bundle>,
    /// That of the first open bundle.
    serial: u32,
    spare: Vec<Bundle>,
    /// Those not sent yet, each after its asker.
    answers: Vec<u64>,
    own_news: Vec<u64>,
    is_new: Flags,
}

fn join(high: u32, low: usize) -> u64 {
    u64::from(high) << 32 | low as u64
}

fn split(word: u64) -> (u32, usize) {
    ((word >> 32) as u32, word as u32 as usize)
}

impl Inquiries {
    /// For states of `words` words.
    pub fn new(worker: &Worker, words: usize) -> Self {
        Self {
            words,
            finds: Finds::default(),
            filling: Bundle::new(worker.count(), words),
            open: VecDeque::new(),
            serial: 0,
            spare: Vec::new(),
            answers: Vec::new(),
            own_news: Vec::new(),
            is_new: Flags::default(),
        }
    }

    #[inline]
    pub fn add(&mut self, worker: &mut Worker, shard: &mut Shard, width: impl Width, mut states: &[u64]) {
        while let Some(rest) = self.filling.fill(width, states) {
            self.ask(worker, shard);
            states = rest;
        }
    }

    /// About all the states that were added since the last time.
    pub fn ask(&mut self, worker: &mut Worker, shard: &mut Shard) {
        if self.filling.is_empty() {
            return;
        }
        let empty = self.spare.pop().unwrap_or_else(|| Bundle::new(worker.count(), self.words));
        let mut bundle = std::mem::replace(&mut self.filling, empty);
        let (me, serial) = (worker.id(), self.serial.wrapping_add(self.open.len() as u32));
        for to in worker.all().filter(|&to| to != me) {
            let states = bundle.tray(to, self.words);
            if !states.is_empty() {
                worker.send_with(to, |outbox| {
                    outbox.extend([join(me.0, states.len() / self.words), join(serial, to.index())]);
                    outbox.extend_from_slice(states);
                });
                bundle.unanswered += 1;
            }
        }
        self.own_news.clear();
        shard.receive_telling(bundle.tray(me, self.words), &mut self.own_news);
        bundle.note_news(me, &self.own_news);
        self.open.push_back(bundle);
        self.close_answered();
    }

    pub fn receive(&mut self, shard: &mut Shard, mut words: &[u64]) {
        while let &[head, ticket, ref rest @ ..] = words {
            let ((asker, count), (serial, owner)) = (split(head), split(ticket));
            let body;
            if asker == ANSWER {
                (body, words) = rest.split_at(count);
                let bundle = &mut self.open[serial.wrapping_sub(self.serial) as usize];
                bundle.note_news(WorkerId(owner as u32), body);
                bundle.unanswered -= 1;
            } else {
                (body, words) = rest.split_at(count * self.words);
                self.answers.extend([asker.into(), join(ANSWER, count.div_ceil(WORD_BITS)), ticket]);
                shard.receive_telling(body, &mut self.answers);
            }
        }
        self.close_answered();
    }

    pub fn send_answers(&mut self, worker: &mut Worker) {
        let mut answers = &self.answers[..];
        while let &[asker, head, ..] = answers {
            let answer;
            (answer, answers) = answers[1..].split_at(2 + split(head).1);
            worker.send(WorkerId(asker as u32), answer);
        }
        self.answers.clear();
    }

    fn close_answered(&mut self) {
        while let Some(mut bundle) = self.open.pop_front_if(|bundle| bundle.unanswered == 0) {
            with_width!(self.words, |width| bundle.drain_new(width, &mut self.is_new, &mut self.finds));
            self.serial = self.serial.wrapping_add(1);
            self.spare.push(bundle);
        }
    }

    /// Collective, once all questions have arrived. Gives the finds.
    pub fn conclude(&mut self, worker: &mut Worker, shard: &mut Shard) -> Finds {
        self.send_answers(worker);
        worker.finish([], |words| self.receive(shard, words));
        assert!(self.filling.is_empty() && self.open.is_empty(), "every state has had its answer");
        std::mem::take(&mut self.finds)
    }

    pub fn is_clogged(&self) -> bool {
        self.open.len() > 2 && self.open.len() * self.filling.bytes() > MOST_OPEN_BYTES
    }

    pub fn bytes(&self) -> usize {
        self.finds.bytes() + (1 + self.open.len() + self.spare.len()) * self.filling.bytes()
    }
}
