mod definition;
mod families;
mod harness;
mod random;
