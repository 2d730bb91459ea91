//! Workers, batched exchange and collectives over threads and MPI ranks.
