//! Reduced models against the models that they were made from, both searched naively.

mod agreement;
#[path = "../../../language/tests/spin/generator/mod.rs"]
mod generator;
mod naive;
mod por;
mod slice;
mod symmetry;
mod whole_language;
