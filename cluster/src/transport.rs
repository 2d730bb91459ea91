//! How messages get from rank to rank: the interface, and a transport between ranks that share a process.

use std::sync::Arc;

use crossbeam_queue::SegQueue;

/// Whether a superstep is even or odd. No worker gets more than one step ahead of another, so this tells the
/// messages of the current step from those of the next.
pub(crate) type Parity = usize;

pub(crate) struct Message {
    pub to_rank: usize,
    pub parity: Parity,
    pub words: Vec<u64>,
}

/// Messages of one parity from one rank to another arrive in the order they were sent. No call blocks for long.
pub(crate) trait Transport: Send {
    fn send(&mut self, from_thread: usize, message: Message);

    /// Replaces `words` with a message that has arrived, if one has.
    fn receive(&mut self, parity: Parity, words: &mut Vec<u64>) -> bool;

    /// How many of a thread's messages are still under way. The buffers of the others go to `spare`.
    fn under_way(&mut self, from_thread: usize, spare: &mut Vec<Vec<u64>>) -> usize;

    /// Ends the transport in agreement with all ranks.
    fn close(self: Box<Self>) {}
}

/// Lets tests take the path that messages between ranks take, without MPI.
pub(crate) struct InProcess {
    rank: usize,
    queues: Arc<[[SegQueue<Vec<u64>>; 2]]>,
}

impl InProcess {
    pub fn connect(ranks: usize) -> impl Iterator<Item = Self> {
        let queues: Arc<[_]> = (0..ranks).map(|_| Default::default()).collect();
        (0..ranks).map(move |rank| Self { rank, queues: queues.clone() })
    }
}

impl Transport for InProcess {
    fn send(&mut self, _: usize, message: Message) {
        self.queues[message.to_rank][message.parity].push(message.words);
    }

    fn receive(&mut self, parity: Parity, words: &mut Vec<u64>) -> bool {
        self.queues[self.rank][parity].pop().map(|arrived| *words = arrived).is_some()
    }

    fn under_way(&mut self, _: usize, _: &mut Vec<Vec<u64>>) -> usize {
        0
    }
}
