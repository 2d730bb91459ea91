//! From a graph to a verdict.
