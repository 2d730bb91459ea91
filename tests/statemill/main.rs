//! The product as a whole: through its command line, and through the library on simulated ranks.

mod aut_files;
mod bad_input;
mod compare;
mod examples;
mod limits;
mod memory;
mod minimize;
#[cfg(feature = "mpi")]
mod mpirun;
mod random_models;
mod records;
mod reductions;
mod run;
mod verdicts;
