//! Variables of every type.

use super::{Feature, Generator};

const TYPES: [&str; 8] = ["bit", "bool", "byte", "byte", "short", "int", "mtype", "pid"];

impl Generator {
    pub fn globals(&mut self) {
        self.line("mtype = { red, green };");
        self.line("mtype = { blue };");
        self.line("mtype:size = { small, large };");
        self.line("byte chosen;");
        self.scope.scalars.push("chosen".into());
        for _ in 0..self.rng.u32(2..4) {
            self.scalar_declaration("g");
        }
        if self.has(Feature::Arrays) {
            self.array_declaration("a");
        }
        if self.has(Feature::Typedefs) {
            let (first, second) = (self.pick(&TYPES), self.pick(&TYPES));
            self.line(&format!("typedef Inner {{ {first} x = 1; {second} y[2] }};"));
            self.line("typedef Outer { unsigned z : 2 = 3; Inner inner[2] };");
            self.line("Inner record;");
            self.line("Outer nested;");
            self.scope.scalars.extend(["record.x", "nested.z"].map(String::from));
            let arrays = [("record.y", ""), ("nested.inner", ".x"), ("nested.inner[1].y", "")];
            self.scope.arrays.extend(arrays.map(|(before, after)| (before.into(), after.into())));
        }
        self.global_channels();
    }

    pub fn locals(&mut self) {
        self.terminated("byte i0, i1, i2");
        for _ in 0..self.rng.u32(..3) {
            self.scalar_declaration("l");
        }
        if self.sometimes(Feature::Arrays, 30) {
            self.array_declaration("b");
        }
        if self.sometimes(Feature::Typedefs, 30) {
            self.terminated("Inner own");
            self.scope.scalars.push("own.x".into());
        }
        self.local_channels();
    }

    pub fn scalar_declaration(&mut self, prefix: &str) {
        let name = self.fresh(prefix);
        let initial = self.initialiser();
        let declaration = match self.rng.u32(..8) {
            0 => format!("unsigned {name} : {}{initial}", self.rng.u32(1..10)),
            _ => format!("{} {name}{initial}", self.pick(&TYPES)),
        };
        self.terminated(&declaration);
        self.scope.scalars.push(name);
    }

    fn array_declaration(&mut self, prefix: &str) {
        let (kind, name, length) = (self.pick(&TYPES), self.fresh(prefix), self.rng.u32(2..4));
        let initial = if self.chance(20) { " = { 1, 0 }".into() } else { self.initialiser() };
        self.terminated(&format!("{kind} {name}[{length}]{initial}"));
        self.scope.arrays.push((name, String::new()));
    }

    fn initialiser(&mut self) -> String {
        match self.rng.u32(..4) {
            0 => format!(" = {}", self.constant()),
            1 if self.indent > 0 => format!(" = {}", self.stored_value()),
            _ => String::new(),
        }
    }
}
