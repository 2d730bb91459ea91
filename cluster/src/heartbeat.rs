//! Signs of life around the ring of ranks. MPI may wait for ever for a host that is cut off, and to the workers that
//! looks just like a long superstep.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Weak};
use std::thread::JoinHandle;
use std::time::Duration;

use crate::rank::SharedTransport;
use crate::transport::{Message, Parity};

const PERIOD: Duration = Duration::from_millis(500);
const NAP: Duration = Duration::from_micros(100);
/// Beside the two of the supersteps.
const CHANNEL: Parity = 2;
/// No worker has this number.
const THREAD: usize = usize::MAX;
const BEAT: u64 = 0;
const FAREWELL: u64 = 1;

/// What has been heard from the rank before this one. Reading it never waits for MPI, which may be stuck.
#[derive(Clone)]
pub struct Pulse {
    pub rank: usize,
    beats: Weak<AtomicU64>,
}

impl Pulse {
    /// `None` once both ranks have left the job.
    pub fn beats(&self) -> Option<u64> {
        self.beats.upgrade().map(|beats| beats.load(Ordering::Relaxed))
    }
}

pub(crate) struct Heartbeat {
    pub pulse: Pulse,
    running: Sender<()>,
    thread: JoinHandle<()>,
}

impl Heartbeat {
    /// All ranks start one, and all [`end`](Self::end) it.
    pub fn start(transport: SharedTransport, rank: usize, ranks: usize) -> Self {
        let mut ring = Ring { transport, next: (rank + 1) % ranks, beats: Arc::default(), has_farewell: false };
        let pulse = Pulse { rank: (rank + ranks - 1) % ranks, beats: Arc::downgrade(&ring.beats) };
        let (running, ended) = channel();
        let thread = statemill_storage::threads::spawn(move || {
            while ended.recv_timeout(PERIOD) == Err(RecvTimeoutError::Timeout) {
                if ring.listen() {
                    ring.send(BEAT);
                }
            }
            // MPI must not end with a message under way.
            ring.send(FAREWELL);
            while !(ring.listen() && ring.has_farewell) {
                std::thread::sleep(NAP);
            }
        });
        Self { pulse, running, thread }
    }

    pub fn end(self) {
        drop(self.running);
        self.thread.join().expect("a panic ends the job");
    }
}

struct Ring {
    transport: SharedTransport,
    next: usize,
    beats: Arc<AtomicU64>,
    has_farewell: bool,
}

impl Ring {
    fn send(&self, word: u64) {
        self.transport.lock().send(THREAD, Message { to_rank: self.next, parity: CHANNEL, words: vec![word] });
    }

    /// Takes what has arrived, and says whether all that was sent has left.
    fn listen(&mut self) -> bool {
        let (mut transport, mut words) = (self.transport.lock(), Vec::new());
        while transport.receive(CHANNEL, &mut words) {
            self.beats.fetch_add(1, Ordering::Relaxed);
            self.has_farewell |= words == [FAREWELL];
        }
        transport.under_way(THREAD, &mut Vec::new()) == 0
    }
}
