//! Messages between ranks over MPI.
//!
//! A send outlives the call that starts it, which the safe requests of the `mpi` crate cannot express, so this module
//! calls the C interface. Calls never overlap: the transport is used under its rank's lock, and MPI is started at the
//! level `Serialized`. MPI's default error handler ends the job, so return codes need no checks.
//!
//! MPI never gets a paged buffer, but a copy in memory: the system cannot write to sealed pages, and Linux refuses to
//! register the pages of most files with a network card.
#![allow(unsafe_code, reason = "calls into the MPI library")]

use std::collections::BTreeSet;
use std::ffi::c_int;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::net::TcpStream;
use std::os::fd::{FromRawFd, RawFd};
use std::time::Duration;

use mpi::environment::Universe;
use mpi::traits::{Communicator, CommunicatorCollectives};
use mpi::{Threading, ffi};
use statemill_storage::memory::{is_paged, pinned};

use crate::LaunchError;
use crate::transport::{Message, Parity, Transport};

/// The variables in which a launcher counts the ranks of this node, and of the job.
const OPEN_MPI_RANKS: [&str; 2] = ["OMPI_COMM_WORLD_LOCAL_SIZE", "OMPI_COMM_WORLD_SIZE"];
const HYDRA_RANKS: [&str; 2] = ["MPI_LOCALNRANKS", "PMI_SIZE"];
/// Who sets it gets Open MPI as it is configured.
const MESSAGE_LAYER: &str = "OMPI_MCA_pml";
/// What Open MPI is spared on one node, unless the environment says otherwise. Looking for networks takes a fifth of a
/// second. The rest is half of what remains: a shared store for a few addresses, and components that no call here uses.
/// Those are excluded by name, which is no error where one is missing.
const ON_ONE_NODE: [(&str, &str); 7] = [
    (MESSAGE_LAYER, "ob1"),
    ("PMIX_MCA_gds", "hash"),
    ("OMPI_MCA_coll", "^adapt,han,hcoll,inter,monitoring,sm,sync,tuned,ucc"),
    ("OMPI_MCA_osc", "^monitoring,pt2pt,rdma,sm,ucx"),
    ("OMPI_MCA_op", "^avx"),
    ("OMPI_MCA_state", "^hnp,novm,orted,tool"),
    ("OMPI_MCA_errmgr", "^default_hnp,default_orted,default_tool"),
];
const PAUSE_BEFORE_END: Duration = Duration::from_millis(250);

fn is_on_one_node(variables: [&str; 2]) -> bool {
    let [here, all] = variables.map(std::env::var_os);
    here.is_some() && here == all
}

/// Those that are open but for the listing's own, which would hide the next one that is opened.
fn open_descriptors() -> BTreeSet<RawFd> {
    let paths = Vec::from_iter(std::fs::read_dir("/dev/fd").into_iter().flatten().flatten().map(|entry| entry.path()));
    paths.iter().filter(|path| path.exists()).filter_map(|path| path.file_name()?.to_str()?.parse().ok()).collect()
}

/// Open MPI takes leave of its launcher in several small writes, of which TCP would hold back the last for 40 ms.
/// Anything but a TCP socket refuses the option.
fn send_without_delay(descriptor: RawFd) {
    // SAFETY: it is not closed here, and the option changes only when bytes are sent.
    let socket = ManuallyDrop::new(unsafe { TcpStream::from_raw_fd(descriptor) });
    _ = socket.set_nodelay(true);
}

pub(crate) struct Mpi {
    /// Dropping it waits for all ranks, which would hang the job when one rank fails. Only `close` does so.
    universe: ManuallyDrop<Universe>,
    sends: Vec<SendUnderWay>,
}

struct SendUnderWay {
    request: ffi::MPI_Request,
    from_thread: usize,
    words: Vec<u64>,
    /// A copy is outside the budget, and so is not kept as a spare.
    is_copy: bool,
}

// SAFETY: at the level `Serialized` any thread may use MPI's handles, one thread at a time, which `&mut self` ensures.
unsafe impl Send for Mpi {}

impl Mpi {
    /// Starts MPI, and gives this process's rank and the number of ranks.
    pub fn start() -> Result<(Self, usize, usize), LaunchError> {
        let is_unset = |name| std::env::var_os(name).is_none();
        if is_on_one_node(OPEN_MPI_RANKS) && is_unset(MESSAGE_LAYER) {
            for (name, value) in ON_ONE_NODE.into_iter().filter(|&(name, _)| is_unset(name)) {
                // SAFETY: a program joins its job before it starts any thread.
                unsafe { std::env::set_var(name, value) };
            }
        }
        let inherited = open_descriptors();
        let (universe, threading) = mpi::initialize_with_threading(Threading::Serialized).expect("MPI starts once");
        open_descriptors().difference(&inherited).copied().for_each(send_without_delay);
        if threading < Threading::Serialized {
            return Err(LaunchError::NoThreads);
        }
        let world = universe.world();
        let (rank, ranks) = (world.rank() as usize, world.size() as usize);
        Ok((Self { universe: ManuallyDrop::new(universe), sends: Vec::new() }, rank, ranks))
    }

    /// Ends every rank of the job.
    pub fn abort(status: i32) {
        if mpi::environment::is_initialized() && !mpi::environment::is_finalized() {
            mpi::topology::SimpleCommunicator::world().abort(status);
        }
    }
}

impl Transport for Mpi {
    fn send(&mut self, from_thread: usize, message: Message) {
        let count = c_int::try_from(message.words.len()).expect("a message has fewer than 2^31 words");
        let is_copy = is_paged(&message.words);
        let words = if is_copy { pinned(|| message.words.clone()) } else { message.words };
        let mut request = MaybeUninit::uninit();
        // SAFETY: the words stay in `sends`, unchanged and at the same address, until the request has completed.
        // `MPI_Isend` fills in the request.
        let request = unsafe {
            ffi::MPI_Isend(
                words.as_ptr().cast(),
                count,
                ffi::RSMPI_UINT64_T,
                message.to_rank as c_int,
                message.parity as c_int,
                ffi::RSMPI_COMM_WORLD,
                request.as_mut_ptr(),
            );
            request.assume_init()
        };
        self.sends.push(SendUnderWay { request, from_thread, words, is_copy });
    }

    fn receive(&mut self, parity: Parity, words: &mut Vec<u64>) -> bool {
        let (mut arrived, mut count) = (0, 0);
        let (mut handle, mut status) = (MaybeUninit::uninit(), MaybeUninit::uninit());
        // SAFETY: `MPI_Improbe` fills in the handle and the status when it reports a message. The vector has room for
        // `count` words, and `MPI_Mrecv` writes exactly that many.
        unsafe {
            let (source, world) = (ffi::RSMPI_ANY_SOURCE, ffi::RSMPI_COMM_WORLD);
            ffi::MPI_Improbe(source, parity as c_int, world, &mut arrived, handle.as_mut_ptr(), status.as_mut_ptr());
            if arrived == 0 {
                return false;
            }
            ffi::MPI_Get_count(status.as_ptr(), ffi::RSMPI_UINT64_T, &mut count);
            words.clear();
            words.reserve(count as usize);
            let mut copy = is_paged(words).then(|| pinned(|| Vec::with_capacity(count as usize)));
            let target = copy.as_mut().unwrap_or(&mut *words);
            let buffer = target.as_mut_ptr().cast();
            ffi::MPI_Mrecv(buffer, count, ffi::RSMPI_UINT64_T, handle.as_mut_ptr(), ffi::RSMPI_STATUS_IGNORE);
            target.set_len(count as usize);
            words.extend(copy.into_iter().flatten());
        }
        true
    }

    fn under_way(&mut self, from_thread: usize, spare: &mut Vec<Vec<u64>>) -> usize {
        let mut under_way = 0;
        let completed = self.sends.extract_if(.., |send| {
            let mut done = 0;
            if send.from_thread == from_thread {
                // SAFETY: the request came from `MPI_Isend` and has not completed before.
                unsafe { ffi::MPI_Test(&mut send.request, &mut done, ffi::RSMPI_STATUS_IGNORE) };
                under_way += usize::from(done == 0);
            }
            done != 0
        });
        spare.extend(completed.filter(|send| !send.is_copy).map(|send| send.words));
        under_way
    }

    fn close(self: Box<Self>) {
        // MPICH over UCX's TCP ends by asking each peer for an answer, and gives none once it has its own. So a rank
        // that answers from within an earlier call is left to wait for ever.
        if !is_on_one_node(OPEN_MPI_RANKS) && !is_on_one_node(HYDRA_RANKS) {
            self.universe.world().barrier();
            std::thread::sleep(PAUSE_BEFORE_END);
        }
        drop(ManuallyDrop::into_inner(self.universe));
    }
}
