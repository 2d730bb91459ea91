//! Reading and writing, against naive twins, on several layouts of workers.

mod oddities;
mod plain;
mod random;
mod writing;
