//! Random and chosen models for this reduction.
