//! Memory in which a rank leaves batches for the other ranks of its node, who read them where they lie. Only a ticket
//! goes through MPI, which would have the kernel pin and copy every page of the batch.
//!
//! Each rank has one file in memory, with a shelf of slots for each neighbour. A slot starts with its state: free, being
//! written, or the length of its batch. Where no slot can be had, for whatever reason, the batch is sent as a message.
#![allow(unsafe_code, reason = "shares memory between processes")]

use std::fs::{File, read_link};
use std::os::fd::AsRawFd;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

use memmap2::{MmapOptions, MmapRaw};
use nix::sys::memfd::{MFdFlags, memfd_create};
use serde::{Deserialize, Serialize};

/// Only the pages that batches reach take memory.
const SLOT_BYTES: usize = 96 << 10;
/// A slot's state has a cache line to itself.
const HEAD_BYTES: usize = 64;
/// A shorter batch is as quick to send as its ticket.
const BATCH_WORDS: std::ops::RangeInclusive<usize> = 256..=(SLOT_BYTES - HEAD_BYTES) / size_of::<u64>();
/// The shelves of a file divide them. They are outside the memory budget, so a rank with more neighbours has none.
const ALL_SLOTS: usize = 16;

const FREE: usize = 0;
const CLAIMED: usize = usize::MAX;

/// Where a neighbour finds a rank's file.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Address {
    path: PathBuf,
    /// What the path links to, which is unique. In another container it leads to some other file, which is not opened.
    name: PathBuf,
}

struct Slots(MmapRaw);

impl Slots {
    fn map(file: &File, first: usize, count: usize) -> Option<Self> {
        MmapOptions::new().offset((first * SLOT_BYTES) as u64).len(count * SLOT_BYTES).map_raw(file).ok().map(Self)
    }

    fn len(&self) -> usize {
        self.0.len() / SLOT_BYTES
    }

    /// A slot's state, and where its words begin.
    fn slot(&self, number: usize) -> (&AtomicUsize, *mut u64) {
        assert!(number < self.len());
        // SAFETY: the slot is within the mapping and aligned, and every process uses its state only atomically.
        unsafe {
            let start = self.0.as_mut_ptr().add(number * SLOT_BYTES);
            (AtomicUsize::from_ptr(start.cast()), start.add(HEAD_BYTES).cast())
        }
    }
}

/// This rank's shelf in a neighbour's file.
struct Shelf {
    first: usize,
    slots: Slots,
}

#[derive(Default)]
pub(crate) struct Shelves {
    /// The file stays open, as its address is that of its descriptor.
    own: Option<(File, Slots)>,
    /// By rank.
    at_neighbours: Vec<Option<Shelf>>,
}

impl Shelves {
    /// Collective. `node` lists the ranks of this one's node in order, and `all_gather` exchanges a value among all ranks.
    pub fn connect(
        rank: usize,
        node: &[usize],
        all_gather: impl FnOnce(&Option<Address>) -> Vec<Option<Address>>,
    ) -> Self {
        let neighbours = node.len() - 1;
        let shelf_slots = ALL_SLOTS.checked_div(neighbours).unwrap_or(0);
        let (own, address) = (shelf_slots > 0).then(|| create(neighbours * shelf_slots)).flatten().unzip();
        let shelf_at = |(other, address): (usize, Option<Address>)| {
            let Address { path, name } = address.filter(|_| other != rank && node.contains(&other))?;
            read_link(&path).ok().filter(|target| *target == name)?;
            let first = shelf_slots * node.iter().filter(|&&earlier| earlier < rank && earlier != other).count();
            let file = File::options().read(true).write(true).open(path).ok()?;
            Some(Shelf { first, slots: Slots::map(&file, first, shelf_slots)? })
        };
        Self { own, at_neighbours: all_gather(&address).into_iter().enumerate().map(shelf_at).collect() }
    }

    /// Joins the parts to a batch and gives its ticket, if there is a place for it.
    pub fn leave(&self, to_rank: usize, parts: &[&[u64]]) -> Option<u64> {
        let length = parts.iter().map(|part| part.len()).sum();
        let Shelf { first, slots } =
            self.at_neighbours.get(to_rank)?.as_ref().filter(|_| BATCH_WORDS.contains(&length))?;
        let claim = |state: &AtomicUsize| state.compare_exchange(FREE, CLAIMED, Ordering::Acquire, Ordering::Relaxed);
        let number = (0..slots.len()).find(|&number| claim(slots.slot(number).0).is_ok())?;
        let (state, words) = slots.slot(number);
        // SAFETY: the batch fits the slot, which nobody else uses while it is claimed.
        let mut room = unsafe { std::slice::from_raw_parts_mut(words, length) };
        for part in parts {
            room.split_off_mut(..part.len()).expect("the lengths add up").copy_from_slice(part);
        }
        state.store(length, Ordering::Release);
        Some((first + number) as u64)
    }

    /// Lets `read` see the batch of a ticket that has come, and frees its slot.
    pub fn redeem(&self, ticket: u64, read: impl FnOnce(&[u64])) {
        let (state, words) = self.own.as_ref().expect("a ticket is for this rank's file").1.slot(ticket as usize);
        let length = state.swap(CLAIMED, Ordering::Acquire);
        assert!(BATCH_WORDS.contains(&length), "a ticket is for a batch");
        // SAFETY: so many words of the slot have been written, and nobody else uses it while it is claimed.
        read(unsafe { std::slice::from_raw_parts(words, length) });
        state.store(FREE, Ordering::Release);
    }
}

/// Unlike a file in `/dev/shm`, it leaves nothing behind and cannot find its file system full.
fn create(slots: usize) -> Option<((File, Slots), Address)> {
    let name = format!("statemill-{:x}", fastrand::u128(..));
    let file = File::from(memfd_create(name.as_str(), MFdFlags::MFD_CLOEXEC).ok()?);
    file.set_len((slots * SLOT_BYTES) as u64).ok()?;
    let path = PathBuf::from(format!("/proc/{}/fd/{}", std::process::id(), file.as_raw_fd()));
    let address = Address { path, name: format!("/memfd:{name} (deleted)").into() };
    let slots = Slots::map(&file, 0, slots)?;
    Some(((file, slots), address))
}

#[cfg(test)]
mod tests {
    use std::sync::{Barrier, Mutex};

    use super::*;

    /// `change` is given each address on its way.
    fn connected(nodes: &[usize], change: fn(usize, &mut Address)) -> Vec<Shelves> {
        let (addresses, all_given) = (Mutex::new(vec![None; nodes.len()]), Barrier::new(nodes.len()));
        let connect = |rank: usize| {
            let node = Vec::from_iter((0..nodes.len()).filter(|&other| nodes[other] == nodes[rank]));
            Shelves::connect(rank, &node, |address| {
                let mut address = address.clone();
                address.iter_mut().for_each(|address| change(rank, address));
                addresses.lock().unwrap()[rank] = address;
                all_given.wait();
                addresses.lock().unwrap().clone()
            })
        };
        crate::cluster::in_threads(0..nodes.len(), connect)
    }

    fn redeemed(shelves: &Shelves, ticket: u64) -> Vec<u64> {
        let mut batch = Vec::new();
        shelves.redeem(ticket, |words| batch.extend(words));
        batch
    }

    #[test]
    fn neighbours_leave_batches_until_their_shelf_is_full_and_none_overwrites_another() {
        let (nodes, mut random) = ([0, 1, 0, 0, 2, 1, 0], fastrand::Rng::with_seed(1));
        let (all, mut left) = (connected(&nodes, |_, _| {}), Vec::<(usize, usize, u64, Vec<u64>)>::new());
        for _ in 0..3000 {
            let (from, to) = (random.usize(..nodes.len()), random.usize(..nodes.len()));
            let (least, most) = BATCH_WORDS.into_inner();
            let length = [least - 1, least, random.usize(least..2 * least), most, most + 1][random.usize(..5)];
            let batch = Vec::from_iter((0..length).map(|_| random.u64(..)));
            let (head, body) = batch.split_at(random.usize(..length));
            let ticket = all[from].leave(to, &[head, body]);

            let neighbours = nodes.iter().filter(|&&node| node == nodes[to]).count() - 1;
            let taken = left.iter().filter(|earlier| (earlier.0, earlier.1) == (from, to)).count();
            let has_place = from != to && nodes[from] == nodes[to] && taken < ALL_SLOTS / neighbours;
            assert_eq!(ticket.is_some(), has_place && (least..=most).contains(&length));
            left.extend(ticket.map(|ticket| (from, to, ticket, batch)));
            if !left.is_empty() && random.u32(..8) == 0 {
                let (_, to, ticket, batch) = left.swap_remove(random.usize(..left.len()));
                assert!(redeemed(&all[to], ticket) == batch);
            }
        }
    }

    #[test]
    fn an_address_that_leads_to_another_file_is_not_used() {
        let all = connected(&[0, 0], |rank, address| address.name.extend((rank == 1).then_some("other")));
        let batch = [7; 1000];
        assert_eq!(all[0].leave(1, &[&batch]), None);
        assert_eq!(redeemed(&all[0], all[1].leave(0, &[&batch]).unwrap()), batch);
    }

    #[test]
    fn a_node_with_too_many_ranks_has_no_shelves() {
        let has_shelves = |ranks| connected(&vec![0; ranks], |_, _| {})[0].leave(1, &[&[7; 1000]]).is_some();
        assert_eq!([ALL_SLOTS + 1, ALL_SLOTS + 2].map(has_shelves), [true, false]);
    }
}
