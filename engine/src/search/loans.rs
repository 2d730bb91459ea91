//! A worker that runs out of states borrows some from the next one, and expands them in its place. Cores differ in
//! speed from moment to moment, and every level would otherwise wait for the slowest.
//!
//! A borrower has at most one request open. A lender answers it with a loan, or by closing, which it does once in every
//! slice. So a borrower knows when nothing more can come, and no loan outlasts its superstep.

use statemill_cluster::{Recipient, Worker, WorkerId};

/// The last word of an aside.
const REQUEST: u64 = 0;
const LOAN: u64 = 1;
const CLOSED: u64 = 2;
/// Closed with states left: the slice is over, and the borrower should end its own too.
const STOPPED: u64 = 3;

/// States with consecutive numbers, unless they are of a frontier.
pub(super) struct Loan {
    pub first: u32,
    pub states: Vec<u64>,
}

/// This worker's dealings in one slice.
pub(super) struct Loans {
    is_asked: bool,
    is_asking: bool,
    is_lender_closed: bool,
    has_lender_stopped: bool,
    borrowed: Option<Loan>,
}

pub(super) fn lender(worker: &Worker) -> WorkerId {
    WorkerId((worker.id().0 + 1) % worker.count() as u32)
}

fn borrower(worker: &Worker) -> WorkerId {
    WorkerId(worker.id().0.checked_sub(1).unwrap_or(worker.count() as u32 - 1))
}

/// Work that the lender gets only after its last loan cannot be evened out, so a borrower's outbox for it
/// does not wait to fill.
pub(super) fn hurry(worker: &mut Worker) {
    worker.hurry(lender(worker));
}

impl Loans {
    /// All workers do so in the same slice, and then [`close`](Self::close) and [`take`](Self::take) all that comes.
    /// They agree on whether each `is_asked` from the start.
    pub fn open(is_asked: bool) -> Self {
        Self { is_asked, is_asking: is_asked, is_lender_closed: false, has_lender_stopped: false, borrowed: None }
    }

    /// Reads what the last poll has brought.
    pub fn listen(&mut self, worker: &mut Worker) {
        while let Some(mut words) = worker.next_aside() {
            match words.pop() {
                Some(REQUEST) => self.is_asked = true,
                Some(LOAN) => {
                    let first = words.pop().expect("a loan has a number") as u32;
                    let earlier = self.borrowed.replace(Loan { first, states: words });
                    assert!(earlier.is_none() && self.is_asking, "a loan was asked for");
                    self.is_asking = false;
                }
                end => {
                    (self.is_asking, self.is_lender_closed) = (false, true);
                    self.has_lender_stopped = end == Some(STOPPED);
                }
            }
        }
    }

    pub fn is_asked(&self) -> bool {
        self.is_asked
    }

    pub fn has_lender_stopped(&self) -> bool {
        self.has_lender_stopped
    }

    /// Answers a request with the states that `write` adds.
    pub fn lend(&mut self, worker: &mut Worker, first: u32, write: impl FnOnce(&mut Vec<u64>)) {
        self.is_asked = false;
        worker.send_aside(borrower(worker), |words| {
            write(words);
            words.extend([first.into(), LOAN]);
        });
    }

    /// Lends no more in this slice.
    pub fn close(&mut self, worker: &mut Worker, has_states_left: bool) {
        worker.send_aside(borrower(worker), |words| words.push(if has_states_left { STOPPED } else { CLOSED }));
    }

    /// Asks for a loan, unless one is here or on its way, or none is to be had.
    pub fn ask(&mut self, worker: &mut Worker) {
        if !self.is_asking && !self.is_lender_closed && self.borrowed.is_none() {
            self.is_asking = true;
            worker.send_aside(lender(worker), |words| words.push(REQUEST));
        }
    }

    /// Whether [`take`](Self::take) would have to wait.
    pub fn is_asking(&self) -> bool {
        self.is_asking
    }

    /// The loan that was asked for, if it is granted.
    pub fn take(&mut self, worker: &mut Worker, recipient: &mut impl Recipient) -> Option<Loan> {
        while self.is_asking {
            worker.await_aside(recipient);
            self.listen(worker);
        }
        self.borrowed.take()
    }
}

/// Collective. Gives the lender back the numbers of borrowed states, and gives those that come back to this worker.
pub(super) fn give_back(worker: &mut Worker, numbers: Vec<u32>) -> Vec<u32> {
    let mut returned = Vec::new();
    let mut receive = |numbers: &[u64]| returned.extend(numbers.iter().map(|&number| number as u32));
    for numbers in numbers.chunks(1024) {
        worker.send_with(lender(worker), |outbox| outbox.extend(numbers.iter().map(|&number| u64::from(number))));
        worker.poll(&mut receive);
    }
    worker.finish([], receive);
    returned
}
