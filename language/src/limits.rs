//! How large an input may be. Each limit is far above real use, and keeps bad input from exhausting stack or memory.

/// The size of one file.
pub const MAX_FILE_BYTES: u64 = 512 << 20;
/// The tokens of a program, counting every include and every step of macro expansion.
pub const MAX_TOKENS: usize = 4_000_000;
/// How deep parentheses, operators, macro calls, includes and XML elements may nest.
pub const MAX_NESTING: usize = 200;
