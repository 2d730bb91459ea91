//! Memory for large structures, and compact, exact tables of packed states.
//!
//! ```
//! use statemill_storage::StateTable;
//!
//! let mut table = StateTable::new(2);
//! let mut numbers = Vec::new();
//! table.insert_batch(&[7, 0, 8, 1, 7, 0], 2, |_, number| numbers.push(number));
//! assert_eq!(numbers, [0, 1, 0]);
//! ```

mod code_rows;
mod collapsed;
mod hash;
mod huge_vec;
mod index;
pub mod memory;
mod prefetch;
mod records;
mod refuge;
mod segment;
mod segment_blocks;
mod short_records;
mod spill;
mod table;
pub mod threads;
mod whole_file;
mod width;

pub use hash::hash_state;
pub use huge_vec::{HugeVec, OutOfMemory};
pub use prefetch::prefetch;
pub use refuge::offer_refuge;
pub use segment::{SegmentReader, SegmentWriter};
pub use segment_blocks::{DiskError, DiskUse};
pub use spill::{SortedRuns, SpilledSet, StateLog};
pub use table::StateTable;
pub use whole_file::WholeFile;
pub use width::{AnyWidth, FixedWidth, WORD_BITS, Width};
