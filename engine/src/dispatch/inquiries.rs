//! Sends states to their owners, and learns which were new.
//!
//! States leave in bundles, which the sender keeps. Each owner gets its tray as a question, and answers with a bit
//! for each state. Both travel as records with a head of two words: the asker and the number of states, or [`ANSWER`]
//! and the number of words; then the bundle's serial number and the owner.

use std::collections::VecDeque;

use statemill_cluster::{Worker, WorkerId};
use statemill_storage::{WORD_BITS, Width, with_width};

use super::Finds;
use super::bundle::Bundle;
use super::flags::Flags;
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
        let empty = self.spare.pop().unwrap_or_else(|| self.filling.empty_like(self.words));
        let mut bundle = std::mem::replace(&mut self.filling, empty);
        let (me, serial) = (worker.id(), self.serial.wrapping_add(self.open.len() as u32));
        for to in worker.all().filter(|&to| to != me) {
            let states = bundle.tray(to, self.words);
            if !states.is_empty() {
                worker.send_long(to, &[join(me.0, states.len() / self.words), join(serial, to.index())], states);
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

    /// Once all answers have arrived.
    pub fn take_finds(&mut self) -> Finds {
        assert!(self.filling.is_empty() && self.open.is_empty(), "every state has had its answer");
        std::mem::take(&mut self.finds)
    }

    pub fn is_clogged(&self) -> bool {
        self.open.len() > 2 && self.open.len() * self.filling.bytes() > MOST_OPEN_BYTES
    }

    pub fn bytes(&self) -> usize {
        self.finds.bytes() + Flags::BYTES + (1 + self.open.len() + self.spare.len()) * self.filling.bytes()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use statemill_cluster::{TEST_LAYOUTS, simulate};
    use statemill_storage::AnyWidth;

    use super::*;
    use crate::Room;
    use crate::stepper::Tags;

    /// The states that each worker made, and those of them that it found to be new.
    fn inquire(layout: (usize, usize), seed: u64, room: Option<&Room>) -> Vec<[Vec<Vec<u64>>; 2]> {
        simulate(layout.0, layout.1, |worker| {
            let (words, tray_slots) = (1 + seed as usize % 3, [5, 64, 70, 300][seed as usize % 4]);
            let mut random = fastrand::Rng::with_seed(seed << 8 | u64::from(worker.id().0));
            let made = Vec::from_iter((0..3000).map(|_| vec![random.u64(..5000); words]));
            let (mut shard, filling) =
                (Shard::new(words, Tags::None, room), Bundle::with_trays(worker.count(), words, tray_slots));
            let mut inquiries = Inquiries { filling, ..Inquiries::new(worker, words) };
            for states in made.chunks(111) {
                inquiries.add(worker, &mut shard, AnyWidth(words), &states.concat());
                worker.poll(|words| inquiries.receive(&mut shard, words));
                inquiries.send_answers(worker);
            }
            inquiries.ask(worker, &mut shard);
            for _ in ["questions", "answers"] {
                worker.finish([], |words| inquiries.receive(&mut shard, words));
                inquiries.send_answers(worker);
            }
            let found = Vec::from_iter(inquiries.take_finds().chunks(words).map(Vec::from));
            assert_eq!(shard.is_spilled(), room.is_some());
            [made, found]
        })
    }

    #[test]
    fn each_state_is_found_once_and_in_the_order_of_its_finder() {
        for (layout, seed) in TEST_LAYOUTS.into_iter().flat_map(|layout| (0..12).map(move |seed| (layout, seed))) {
            let (mut all_made, mut all_found) = (BTreeSet::new(), Vec::new());
            for [made, found] in inquire(layout, seed, None) {
                let mut later = made.iter();
                assert!(found.iter().all(|state| later.any(|other| other == state)), "{layout:?}, seed {seed}");
                all_made.extend(made);
                all_found.extend(found);
            }
            all_found.sort();
            assert_eq!(all_found, Vec::from_iter(all_made), "{layout:?}, seed {seed}");
        }
    }

    #[test]
    fn an_owner_on_disk_answers_that_nothing_is_new() {
        let folder = tempfile::tempdir().unwrap();
        let room = Room { memory: 1, work_dir: folder.path().into() };
        for seed in 0..4 {
            assert!(inquire((3, 1), seed, Some(&room)).iter().all(|[_, found]| found.is_empty()), "seed {seed}");
        }
    }
}
