//! The `statemill` command.

mod cli;

#[global_allocator]
static ALLOCATOR: statemill_storage::Allocator = statemill_storage::Allocator;

fn main() -> std::process::ExitCode {
    cli::main().into()
}
