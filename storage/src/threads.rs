//! Starts threads, so that the job can tell the system's refusal of one from a fault of ours.

use std::io;
use std::thread::{Builder, JoinHandle, Scope, ScopedJoinHandle};

/// Parsers, the compiler and compiled code recurse, as deep as the limits of SMV and PRISM allow. Pages that are never
/// touched cost nothing.
pub const DEEP_STACK_BYTES: usize = 256 << 20;

/// The payload of the panic that a refusal causes.
#[derive(Debug)]
pub struct NoThread(pub io::Error);

pub fn spawn<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
    granted(Builder::new().spawn(work))
}

/// With a stack of [`DEEP_STACK_BYTES`].
pub fn spawn_deep<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    work: impl FnOnce() -> T + Send + 'scope,
) -> ScopedJoinHandle<'scope, T> {
    granted(Builder::new().stack_size(DEEP_STACK_BYTES).spawn_scoped(scope, work))
}

fn granted<Handle>(started: io::Result<Handle>) -> Handle {
    started.unwrap_or_else(|error| std::panic::panic_any(NoThread(error)))
}
