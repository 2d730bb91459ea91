//! This process's place in the job: joining it, running workers, and leaving it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use statemill_storage::threads::spawn_deep;

use crate::heartbeat::{Heartbeat, Pulse};
use crate::placement::Seat;
use crate::rank::{Inbox, Rank, SharedTransport};
use crate::shelves::Shelves;
use crate::transport::{InProcess, Parity, Transport};
use crate::{Launch, LaunchError, Placement, ProgressBoard, Worker};

/// Ranks and threads that, between them, take every path of the exchange.
pub const TEST_LAYOUTS: [(usize, usize); 4] = [(1, 1), (1, 2), (3, 1), (2, 2)];

/// With three ranks, a test has both neighbours and strangers.
const SIMULATED_NODE_RANKS: usize = 2;

pub struct Cluster {
    rank: usize,
    ranks: usize,
    transport: Option<SharedTransport>,
    shelves: Arc<Shelves>,
    heartbeat: Option<Heartbeat>,
    parity: Parity,
    failed: Arc<AtomicBool>,
    progress: Arc<ProgressBoard>,
}

impl Cluster {
    /// Joins the other tasks of the launch. A single task does without MPI, which is slow to start.
    /// To be called before any thread is started.
    pub fn join(launch: Launch) -> Result<Self, LaunchError> {
        let cluster = if launch.tasks > 1 { Self::join_mpi(launch.tasks)? } else { Self::new(0, 1, None) };
        let start = |transport| Heartbeat::start(transport, cluster.rank, cluster.ranks);
        Ok(Self { heartbeat: cluster.transport.clone().map(start), ..cluster })
    }

    #[cfg(feature = "mpi")]
    fn join_mpi(tasks: usize) -> Result<Self, LaunchError> {
        let (mpi, rank, ranks) = crate::mpi_transport::Mpi::start()?;
        let cluster = Self::new(rank, ranks, Some(Box::new(mpi)));
        if ranks < tasks {
            cluster.leave();
            return Err(LaunchError::WorldTooSmall { tasks, ranks });
        }
        Ok(cluster)
    }

    #[cfg(not(feature = "mpi"))]
    fn join_mpi(tasks: usize) -> Result<Self, LaunchError> {
        Err(LaunchError::NoMpi { tasks })
    }

    fn new(rank: usize, ranks: usize, transport: Option<Box<dyn Transport>>) -> Self {
        let transport = transport.map(|transport| Arc::new(Mutex::new(transport)));
        let (shelves, failed, progress) = Default::default();
        Self { rank, ranks, transport, shelves, heartbeat: None, parity: 0, failed, progress }
    }

    pub fn rank(&self) -> usize {
        self.rank
    }

    /// Of another rank, if there is one.
    pub fn pulse(&self) -> Option<Pulse> {
        self.heartbeat.as_ref().map(|heartbeat| heartbeat.pulse.clone())
    }

    pub fn progress(&self) -> Arc<ProgressBoard> {
        self.progress.clone()
    }

    /// Agrees with the other ranks on a number of threads: the one wanted, or as many as each has cores of its own.
    /// From then on, the ranks of a node pass batches through shared memory.
    pub fn place(&mut self, wanted_threads: Option<usize>) -> Placement {
        let seats = self.all_gather(&Seat::of_this_process());
        self.share_memory(&Vec::from_iter(seats.iter().map(|seat| &seat.host)));
        Placement::plan(&seats, self.rank, wanted_threads)
    }

    /// Collective, given the node of each rank.
    fn share_memory(&mut self, nodes: &[impl PartialEq]) {
        if self.ranks > 1 {
            let node = Vec::from_iter((0..self.ranks).filter(|&rank| nodes[rank] == nodes[self.rank]));
            self.shelves = Arc::new(Shelves::connect(self.rank, &node, |address| self.all_gather(address)));
        }
    }

    /// The first rank's value, on every rank.
    pub fn broadcast<T: Serialize + DeserializeOwned>(&mut self, value: T) -> T {
        self.all_gather(&value).swap_remove(0)
    }

    /// Every rank's value, on every rank. It starts no thread, which the system might refuse.
    pub fn all_gather<T: Serialize + DeserializeOwned>(&mut self, value: &T) -> Vec<T> {
        let rank = self.rank_of(&Placement { threads: 1, crowded: true, warning: None });
        let values;
        (values, self.parity) = work(&rank, 0, self.parity, |worker| worker.all_gather_values(value));
        values
    }

    /// Runs `program` on each of this rank's workers, while the other ranks do the same, and gives their results.
    pub fn run<T: Send>(&mut self, placement: &Placement, program: impl Fn(&mut Worker) -> T + Sync) -> Vec<T> {
        let rank = self.rank_of(placement);
        let results = in_threads(0..placement.threads, |thread| work(&rank, thread, self.parity, &program));
        self.parity = results[0].1;
        results.into_iter().map(|(result, _)| result).collect()
    }

    fn rank_of(&self, placement: &Placement) -> Arc<Rank> {
        Arc::new(Rank {
            index: self.rank,
            ranks: self.ranks,
            inboxes: (0..placement.threads).map(|_| Inbox::new(placement.threads).into()).collect(),
            batches: Default::default(),
            transport: self.transport.clone(),
            shelves: self.shelves.clone(),
            crowded: placement.crowded,
            failed: self.failed.clone(),
            progress: self.progress.clone(),
        })
    }

    /// Leaves the job in agreement with the other ranks, which all call this.
    pub fn leave(self) {
        if let Some(heartbeat) = self.heartbeat {
            heartbeat.end();
        }
        if let Some(transport) = self.transport.and_then(Arc::into_inner) {
            transport.into_inner().close();
        }
    }

    /// Ends the whole job at once, from any thread of any rank.
    pub fn abort(status: u8) -> ! {
        #[cfg(feature = "mpi")]
        crate::mpi_transport::Mpi::abort(status.into());
        std::process::exit(status.into())
    }
}

/// Runs `program` on a job whose ranks are all in this process, and gives every worker's result, in order.
pub fn simulate<T: Send>(ranks: usize, threads: usize, program: impl Fn(&mut Worker) -> T + Sync) -> Vec<T> {
    let failed = Arc::<AtomicBool>::default();
    let run_rank = |(rank, transport): (usize, InProcess)| {
        let mut cluster = Cluster { failed: failed.clone(), ..Cluster::new(rank, ranks, Some(Box::new(transport))) };
        cluster.share_memory(&Vec::from_iter((0..ranks).map(|rank| rank / SIMULATED_NODE_RANKS)));
        cluster.run(&Placement { threads, crowded: true, warning: None }, &program)
    };
    in_threads(InProcess::connect(ranks).enumerate(), run_rank).into_iter().flatten().collect()
}

/// Gives the parity that the next worker of this thread starts with.
fn work<T>(rank: &Arc<Rank>, thread: usize, parity: Parity, program: impl FnOnce(&mut Worker) -> T) -> (T, Parity) {
    let _watch = FailureWatch(&rank.failed);
    let mut worker = Worker::new(rank.clone(), thread, parity);
    (program(&mut worker), worker.parity())
}

pub(crate) fn in_threads<Input: Send, T: Send>(
    inputs: impl Iterator<Item = Input>,
    work: impl Fn(Input) -> T + Sync,
) -> Vec<T> {
    std::thread::scope(|scope| {
        let work = &work;
        let threads: Vec<_> = inputs.map(|input| spawn_deep(scope, move || work(input))).collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}

struct FailureWatch<'a>(&'a AtomicBool);

impl Drop for FailureWatch<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0.store(true, Ordering::Relaxed);
        }
    }
}
