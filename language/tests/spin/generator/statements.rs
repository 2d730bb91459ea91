//! Statements. Inside `atomic` and `d_step` every loop counts up to a bound, and inside `d_step` nothing blocks.

use super::{Feature, Generator};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Atomicity {
    Interleaved,
    Atomic,
    Deterministic,
}

#[derive(Clone, Copy)]
pub struct Context {
    /// How much deeper statements may nest. It also picks a loop's counter.
    depth: u32,
    atomicity: Atomicity,
    can_break: bool,
    /// An inline has no labels, as it is used twice, and no counters of its own.
    in_inline: bool,
    /// The statement is the guard of an option.
    is_guard: bool,
    /// The statement opens the guarded part of an `unless`. Given another `unless` there, SPIN may take either escape.
    opens_guarded: bool,
}

impl Context {
    pub fn body() -> Self {
        Self {
            depth: 3,
            atomicity: Atomicity::Interleaved,
            can_break: false,
            in_inline: false,
            is_guard: false,
            opens_guarded: false,
        }
    }

    pub fn inline() -> Self {
        Self { depth: 1, in_inline: true, ..Self::body() }
    }

    fn may_block(self) -> bool {
        self.atomicity != Atomicity::Deterministic
    }

    fn may_jump(self) -> bool {
        self.may_block() && !self.in_inline
    }

    fn inner(self) -> Self {
        Self { depth: self.depth - 1, ..self }
    }
}

impl Generator {
    pub fn labelled_statement(&mut self, context: Context) {
        if context.may_jump() {
            self.label(context);
        }
        self.statement(Context { is_guard: false, opens_guarded: false, ..context });
    }

    fn label(&mut self, context: Context) {
        let label = if !self.labels.ahead.is_empty() && self.chance(40) {
            self.labels.ahead.remove(0)
        } else if self.chance(15) {
            let prefix = self.pick(&["end", "end", "progress", "L"]);
            self.fresh(prefix)
        } else {
            return;
        };
        self.line(&format!("{label}:"));
        if context.atomicity == Atomicity::Interleaved {
            if self.indent == 1 {
                self.labels.outermost.push(label.clone());
            }
            self.labels.behind.push(label);
        }
    }

    pub fn statement(&mut self, context: Context) {
        if context.depth > 0 && self.chance(10 + 15 * context.depth) {
            self.compound(context.inner());
        } else {
            self.simple(context);
        }
    }

    fn sequence(&mut self, context: Context) {
        self.statement(context);
        self.rest_of_sequence(context);
    }

    fn rest_of_sequence(&mut self, context: Context) {
        for _ in 0..self.rng.u32(..3) {
            self.labelled_statement(context);
        }
    }

    fn compound(&mut self, context: Context) {
        let within = |atomicity: Atomicity| Context { atomicity: atomicity.max(context.atomicity), ..context };
        match self.rng.u32(..14) {
            0..3 if self.has(Feature::Atomic) && context.may_block() => {
                self.braces("atomic {", within(Atomicity::Atomic))
            }
            3 | 4 if self.has(Feature::DStep) && context.may_block() => self.d_step(within(Atomicity::Deterministic)),
            5 | 6 if self.has(Feature::Unless) && context.may_block() && !context.opens_guarded => self.unless(context),
            7 | 8 if self.has(Feature::Cycles) && context.atomicity == Atomicity::Interleaved && !context.in_inline => {
                self.block("do", |generator| generator.options(Context { can_break: true, ..context }));
                self.terminated("od");
            }
            9 if !context.in_inline => self.counted_loop(context),
            10 if self.chance(40) => self.braces("{", context),
            _ => {
                self.block("if", |generator| generator.options(context));
                self.terminated("fi");
            }
        }
    }

    fn braces(&mut self, head: &str, context: Context) {
        self.block(head, |generator| generator.sequence(context));
        self.terminated("}");
    }

    fn d_step(&mut self, context: Context) {
        self.block("d_step {", |generator| {
            // SPIN works out wrongly when a `d_step` can start if it opens with a choice or a print.
            if generator.chance(50) {
                generator.guard(context);
            } else {
                generator.terminated("skip");
            }
            generator.sequence(Context { can_break: false, ..context });
        });
        self.terminated("}");
    }

    fn unless(&mut self, context: Context) {
        self.block("{", |generator| generator.sequence(Context { opens_guarded: true, ..context }));
        self.block("} unless {", |generator| {
            generator.guard(context);
            generator.rest_of_sequence(context);
        });
        self.terminated("}");
    }

    fn counted_loop(&mut self, context: Context) {
        let counter = format!("i{}", context.depth);
        let context = Context { can_break: true, is_guard: false, ..context };
        let array = self.scope.arrays.iter().find(|(name, after)| after.is_empty() && !name.contains('.')).cloned();
        let range = match array.filter(|_| self.chance(40)) {
            Some((name, _)) => format!("in {name}"),
            None if self.chance(30) => format!(": 0 .. ({} & 1)", self.scalar()),
            None => format!(": {} .. {}", self.rng.u32(..2), self.rng.u32(1..3)),
        };
        self.braces(&format!("for ({counter} {range}) {{"), context);
    }

    fn options(&mut self, context: Context) {
        for _ in 0..self.rng.u32(1..3) {
            self.block("::", |generator| {
                if generator.chance(50) {
                    generator.guard(context);
                } else {
                    generator.statement(Context { is_guard: true, ..context });
                }
                generator.rest_of_sequence(context);
            });
        }
        // SPIN refuses two `else` in one merged choice.
        let has_else = !context.is_guard && self.chance(50);
        if has_else || !context.may_block() || self.chance(40) {
            self.block("::", |generator| {
                if has_else {
                    generator.terminated("else");
                } else if !context.can_break {
                    generator.action();
                }
                if context.can_break && (!has_else || generator.chance(50)) {
                    generator.terminated("break");
                } else {
                    generator.rest_of_sequence(context);
                }
            });
        }
    }

    /// A statement that may block.
    fn guard(&mut self, context: Context) {
        let channel = self.channel().filter(|channel| context.may_block() || channel.buffered);
        let text = match (self.rng.u32(..10), channel) {
            (0 | 1, Some(channel)) => self.send(&channel),
            (2..5, Some(channel)) => self.receive(&channel),
            (5, Some(channel)) if channel.buffered => self.probe(&channel),
            (6, _) if self.has(Feature::Timeout) && context.may_block() => "timeout".into(),
            (7, _) if let Some(passing) = self.pass_channel() => passing,
            _ => format!("({})", self.condition(1)),
        };
        self.terminated(&text);
    }

    fn simple(&mut self, context: Context) {
        let may_grow = !self.has(Feature::Cycles) && context.depth == 3 && !self.runnable.is_empty();
        match self.rng.u32(..20) {
            0 | 1 if context.may_block() => self.guard(context),
            2..5 if let Some(channel) = self.channel().filter(|_| context.may_block()) => {
                let text = self.send(&channel);
                self.terminated(&text);
            }
            5 if context.can_break => self.terminated("break"),
            6 | 7 if self.has(Feature::Goto) && context.may_jump() => self.jump(),
            8 | 9 if self.has(Feature::Inline) && context.may_jump() => {
                let call = format!("work({}, {} + {})", self.scalar(), self.scalar(), self.constant());
                self.terminated(&call);
            }
            10 if self.has(Feature::LateDeclarations) && !context.is_guard => {
                // A label may not stand before a declaration.
                self.action();
                self.scalar_declaration("l");
            }
            11 if may_grow => self.run(),
            12 if context.may_block() => {
                let upper = if self.chance(50) { "2".into() } else { format!("1 + ({} & 1)", self.scalar()) };
                self.terminated(&format!("select (chosen : 1 .. {upper})"));
            }
            _ => self.action(),
        }
    }

    fn jump(&mut self) {
        let behind = self.rng.choice(&self.labels.behind).cloned().filter(|_| self.sometimes(Feature::Cycles, 50));
        let label = behind.unwrap_or_else(|| {
            let label = self.fresh("L");
            self.labels.ahead.push(label.clone());
            label
        });
        self.terminated(&format!("goto {label}"));
    }

    /// A statement that never blocks.
    pub fn action(&mut self) {
        let text = match self.rng.u32(..16) {
            0 => "skip".into(),
            1 => format!("printf(\"%d\\n\", {})", self.value(1)),
            2 => format!("assert({} || {})", self.condition(1), self.condition(0)),
            3..6 if !self.has(Feature::Cycles) => format!("{}{}", self.variable(), self.pick(&["++", "--"])),
            6 if self.has(Feature::Priorities) => format!("set_priority(_pid, {})", self.rng.u32(1..4)),
            _ => format!("{} = {}", self.variable(), self.stored_value()),
        };
        self.terminated(&text);
    }
}
