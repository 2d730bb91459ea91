mod folding;
mod interpreter;
