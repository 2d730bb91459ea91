//! The one memory budget of a process.
//!
//! Hash tables size themselves to a share of it. Every other large array is simply allocated: in memory while there is
//! room, and past that in a temporary file, of which only the recently used pages stay resident.

mod allocator;
mod blocks;
mod damage;
mod paging;
mod resident;
mod seals;
mod signals;

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

pub use self::allocator::{Allocator, release_freed};
pub use self::seals::{seal, verify};
use crate::DiskError;

pub(crate) const PAGE: usize = 4096;
pub const HUGE_PAGE: usize = 2 << 20;
/// A smaller block is the system allocator's.
const LARGE: usize = 1 << 19;

/// Arrays are paged once they would take this share of the budget, or bring all memory in use to the second.
const ARRAYS_PERCENT: usize = 50;
const ANONYMOUS_PERCENT: usize = 70;

#[derive(Debug)]
pub struct Budget {
    pub bytes: usize,
    /// For what does not fit.
    pub work_dir: PathBuf,
    /// Called when a paged block is not what was written.
    pub on_damage: fn(DiskError) -> !,
}

#[derive(Debug)]
pub struct Shortage {
    pub bytes: usize,
    /// The error of the work directory, unless it was memory that was refused.
    pub disk: Option<std::io::Error>,
}

static BUDGET: OnceLock<Budget> = OnceLock::new();
static GIVE_UP: OnceLock<fn(Shortage) -> !> = OnceLock::new();
/// Of the large blocks that are not paged.
static IN_MEMORY: AtomicUsize = AtomicUsize::new(0);
static ON_DISK: AtomicU64 = AtomicU64::new(0);
static PEAK_ON_DISK: AtomicU64 = AtomicU64::new(0);

thread_local! {
    static IS_PINNING: Cell<bool> = const { Cell::new(false) };
}

/// Has an effect only the first time, and only in a program that uses the [`Allocator`].
pub fn impose(budget: Budget) {
    _ = BUDGET.set(budget);
}

/// Has `give_up` called when a block can be had neither in memory nor on disk. If it allocates, it may be called again
/// from there.
pub fn on_shortage(give_up: fn(Shortage) -> !) {
    _ = GIVE_UP.set(give_up);
}

pub fn budget() -> Option<&'static Budget> {
    BUDGET.get()
}

/// What `allocate` allocates or grows is not paged. This is for tables that are read at random and keep to a limit.
pub fn pinned<T>(allocate: impl FnOnce() -> T) -> T {
    let was_pinning = IS_PINNING.replace(true);
    let result = allocate();
    IS_PINNING.set(was_pinning);
    result
}

/// Such a buffer is not for the system to write to, unless it is one of bytes, and never for a network card.
#[inline]
pub fn is_paged<T>(buffer: &Vec<T>) -> bool {
    buffer.capacity() * size_of::<T>() >= LARGE && paging::is_paged(buffer.as_ptr().cast_mut().cast())
}

/// The most bytes that paged arrays and sorted runs have taken on disk at one time.
pub fn peak_paged_bytes() -> u64 {
    PEAK_ON_DISK.load(Relaxed)
}

/// A file has gone from `old` bytes to `new`.
pub(crate) fn note_on_disk(old: u64, new: u64) {
    let change = new.wrapping_sub(old);
    PEAK_ON_DISK.fetch_max(ON_DISK.fetch_add(change, Relaxed).wrapping_add(change), Relaxed);
}

/// The work directory, if so many more bytes of arrays would be paged.
pub fn overflow(bytes: usize) -> Option<&'static Path> {
    exceeded_by(bytes).map(|budget| budget.work_dir.as_path())
}

/// The budget, if it has no room for so many more bytes of arrays.
fn exceeded_by(bytes: usize) -> Option<&'static Budget> {
    budget().filter(|budget| {
        let exceeds = |used: usize, percent| used + bytes > budget.bytes / 100 * percent;
        !IS_PINNING.get()
            && (exceeds(IN_MEMORY.load(Relaxed), ARRAYS_PERCENT)
                || exceeds(resident::Resident::now().anonymous, ANONYMOUS_PERCENT))
    })
}
