//! Plans and runs a model-checking job.
