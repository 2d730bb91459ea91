//! Expressions that cannot fault: indices are masked, and divisors are constants.

use super::{Feature, Generator};

const COMPARISONS: [&str; 6] = ["==", "!=", "<", "<=", ">", ">="];

impl Generator {
    pub fn constant(&mut self) -> String {
        if self.chance(15) {
            self.pick(&["255", "256", "32767", "65535", "2147483647", "-1", "-129", "'a'"]).into()
        } else {
            self.pick(&["0", "0", "1", "1", "2", "3", "true", "false"]).into()
        }
    }

    pub fn scalar(&mut self) -> String {
        self.rng.choice(&self.scope.scalars).unwrap().clone()
    }

    pub fn variable(&mut self) -> String {
        let Some((before, after)) = self.rng.choice(&self.scope.arrays).cloned().filter(|_| self.chance(30)) else {
            return self.scalar();
        };
        let index = if self.chance(50) { self.rng.u32(..2).to_string() } else { format!("{} & 1", self.scalar()) };
        format!("{before}[{index}]{after}")
    }

    /// A value to keep in the state.
    pub fn stored_value(&mut self) -> String {
        let depth = self.rng.u32(..3);
        let value = self.value(depth);
        if self.has(Feature::Cycles) && depth > 0 { format!("({value}) % 3") } else { value }
    }

    pub fn value(&mut self, depth: u32) -> String {
        let inner = |generator: &mut Self| generator.value(depth - 1);
        match if depth == 0 { self.rng.u32(..3) } else { self.rng.u32(2..10) } {
            0 => self.constant(),
            1 if self.chance(40) => self.special_value(),
            1 | 2 => self.variable(),
            3 => format!("{}({})", self.pick(&["-", "~", "!"]), inner(self)),
            4 => format!("({} {} {})", inner(self), self.pick(&["/", "%", "<<", ">>"]), self.rng.u32(1..5)),
            5 => format!("({} -> {} : {})", self.condition(depth - 1), inner(self), inner(self)),
            // In SPIN, the value of `c??[...]` is the position of the match.
            6 => format!("(({}) != 0)", self.condition(depth - 1)),
            _ => format!("{} {} {}", inner(self), self.pick(&["+", "+", "-", "*", "&", "|", "^"]), inner(self)),
        }
    }

    fn special_value(&mut self) -> String {
        // In SPIN, a receiver sees a rendezvous channel with the length 1.
        if let Some(channel) = self.channel().filter(|channel| channel.buffered && self.chance(40)) {
            return format!("len({})", channel.name);
        }
        if self.sometimes(Feature::Introspection, 60) {
            return self.pick(&["_nr_pr", "_pid"]).into();
        }
        if self.sometimes(Feature::Priorities, 50) {
            return self.pick(&["_priority", "get_priority(_pid)"]).into();
        }
        self.pick(&["red", "green", "blue", "(large + 0)", "_pid"]).into()
    }

    pub fn condition(&mut self, depth: u32) -> String {
        match self.rng.u32(..if depth == 0 { 6 } else { 9 }) {
            0 if let Some(poll) = self.poll() => poll,
            1 if self.has(Feature::Introspection) && !self.remote_references.is_empty() => {
                self.rng.choice(&self.remote_references).unwrap().clone()
            }
            0..6 => format!("{} {} {}", self.variable(), self.pick(&COMPARISONS), self.value(depth)),
            6 => format!("!({})", self.condition(depth - 1)),
            _ => format!("{} {} {}", self.condition(depth - 1), self.pick(&["&&", "||"]), self.condition(depth - 1)),
        }
    }
}
