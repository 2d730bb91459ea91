//! The sharded graph and searches on it.
