//! Compact tables of states.
