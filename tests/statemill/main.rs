//! The product as a whole: through its command line, and through the library on simulated ranks.

mod bad_input;
mod compare;
mod aut_files;
mod examples;
mod limits;
#[cfg(feature = "mpi")]
mod mpirun;
mod minimize;
mod random_models;
mod records;
mod reductions;
mod run;
mod verdicts;
