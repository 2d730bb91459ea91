//! The engine is held to a plain search over the reference interpreter.

mod disk;
mod head_start;
mod labels;
mod naive;
mod random_model;
mod search;
mod unfolding;
