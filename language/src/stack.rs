//! Room for readers whose recursion follows long chains of definitions.

use statemill_storage::threads::spawn_deep;

/// Reads on a thread of its own.
pub(crate) fn on_large_stack<T: Send>(read: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| spawn_deep(scope, read).join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
