mod cases;
mod definition;
mod explanations;
mod families;
mod harness;
mod modal;
mod random;
mod resuming;
