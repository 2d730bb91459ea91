//! From a graph to its quotient, by distributed signature refinement.
