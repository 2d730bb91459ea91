//! Random Promela programs. They have no runtime error and no endless step, and mostly few states.
//!
//! Each program uses a random part of the language, so that rare combinations come up.

mod channels;
mod declarations;
mod expressions;
mod statements;

use fastrand::Rng;

use self::channels::Channel;
use self::statements::Context;

#[derive(Clone, Copy)]
enum Feature {
    /// Loops without a counter. Values are then kept small.
    Cycles,
    Arrays,
    Typedefs,
    Buffers,
    Rendezvous,
    ChannelPassing,
    Atomic,
    DStep,
    Unless,
    Goto,
    Timeout,
    Provided,
    Priorities,
    Run,
    Inline,
    LateDeclarations,
    Introspection,
    /// A line break stands for `;`.
    BareLines,
}

/// What the code being written can name.
#[derive(Clone, Default)]
struct Scope {
    scalars: Vec<String>,
    /// The text before and after an index of 0 or 1.
    arrays: Vec<(String, String)>,
    channels: Vec<Channel>,
}

/// The labels of the process being written.
#[derive(Default)]
struct Labels {
    /// Jumped to, and still to be placed.
    ahead: Vec<String>,
    behind: Vec<String>,
    /// Those outside all braces, which another process can name.
    outermost: Vec<String>,
}

struct Generator {
    rng: Rng,
    features: u32,
    text: String,
    indent: usize,
    names: usize,
    scope: Scope,
    labels: Labels,
    /// The field types of every message.
    message: Vec<&'static str>,
    /// The proctypes written so far that `run` can start.
    runnable: Vec<String>,
    /// Conditions on process 0, such as `P1[0]@L2`. It outlives those that read them.
    remote_references: Vec<String>,
    process: String,
}

pub fn program(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let mut features: u32 = (0..32).map(|bit| u32::from(rng.u32(..100) < 40) << bit).sum();
    // SPIN cannot combine these two.
    if features >> Feature::Rendezvous as u32 & 1 == 1 {
        features &= !(1 << Feature::Priorities as u32);
    }
    let mut generator = Generator {
        rng,
        features,
        text: String::new(),
        indent: 0,
        names: 0,
        scope: Scope::default(),
        labels: Labels::default(),
        message: Vec::new(),
        runnable: Vec::new(),
        remote_references: Vec::new(),
        process: String::new(),
    };
    generator.globals();
    generator.processes();
    generator.text
}

impl Generator {
    fn has(&self, feature: Feature) -> bool {
        self.features >> feature as u32 & 1 == 1
    }

    fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(..100) < percent
    }

    fn sometimes(&mut self, feature: Feature, percent: u32) -> bool {
        self.has(feature) && self.chance(percent)
    }

    fn pick(&mut self, words: &[&'static str]) -> &'static str {
        words[self.rng.usize(..words.len())]
    }

    fn fresh(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn line(&mut self, text: &str) {
        self.text += &format!("{}{text}\n", "  ".repeat(self.indent));
    }

    fn terminated(&mut self, text: &str) {
        let bare = self.indent > 0 && !text.ends_with('>') && self.sometimes(Feature::BareLines, 70);
        self.line(&format!("{text}{}", if bare { "" } else { ";" }));
    }

    /// Writes `head`, and under it what `content` writes, in a scope of its own.
    fn block(&mut self, head: &str, content: impl FnOnce(&mut Self)) {
        let outer = self.scope.clone();
        self.line(head);
        self.indent += 1;
        content(self);
        self.indent -= 1;
        self.scope = outer;
    }

    fn processes(&mut self) {
        if self.has(Feature::Inline) {
            self.inline();
        }
        if self.has(Feature::Run) {
            for _ in 0..self.rng.u32(1..3) {
                self.runnable_proctype();
            }
        } else {
            let copies = if self.chance(20) { "[2] " } else { "" };
            self.proctype(&format!("active {copies}"), "", |_| {});
            let labels = self.labels.outermost.iter().map(|label| format!("{}[0]@{label}", self.process));
            self.remote_references = labels.chain([format!("({}[0]:i2 == 1)", self.process)]).collect();
        }
        if !self.has(Feature::Run) || self.chance(30) {
            self.proctype("active ", "", |_| {});
        }
        if self.has(Feature::Run) {
            self.process = "init".into();
            self.body("init {", Self::start_processes);
        }
    }

    fn runnable_proctype(&mut self) {
        let kind = self.pick(&["byte", "bit", "short"]);
        let channel = if self.scope.channels.is_empty() { "" } else { "; chan given" };
        self.proctype("", &format!("{kind} argument{channel}"), |generator| {
            generator.scope.scalars.push("argument".into());
            if !channel.is_empty() {
                generator
                    .scope
                    .channels
                    .push(Channel { name: "given".into(), buffered: !generator.has(Feature::Rendezvous) });
            }
        });
        self.runnable.push(self.process.clone());
    }

    fn proctype(&mut self, active: &str, parameters: &str, prelude: impl FnOnce(&mut Self)) {
        self.process = self.fresh("P");
        let priority = if active.is_empty() { String::new() } else { self.priority() };
        let provided = if self.sometimes(Feature::Provided, 50) {
            format!(" provided ({} != {})", self.variable(), self.rng.u32(1..4))
        } else {
            String::new()
        };
        self.body(&format!("{active}proctype {}({parameters}){priority}{provided} {{", self.process), prelude);
    }

    fn priority(&mut self) -> String {
        if self.sometimes(Feature::Priorities, 60) {
            format!(" priority {}", self.rng.u32(1..4))
        } else {
            String::new()
        }
    }

    fn body(&mut self, head: &str, prelude: impl FnOnce(&mut Self)) {
        self.labels = Labels::default();
        self.block(head, |generator| {
            generator.locals();
            prelude(generator);
            let context = Context::body();
            for _ in 0..generator.rng.u32(2..5) {
                generator.labelled_statement(context);
            }
            for label in std::mem::take(&mut generator.labels.ahead) {
                generator.line(&format!("{label}:"));
                generator.action();
            }
        });
        self.line("}");
    }

    fn start_processes(&mut self) {
        let runs = |generator: &mut Self| (0..generator.rng.u32(1..3)).for_each(|_| generator.run());
        if self.chance(50) {
            self.block("atomic {", runs);
            self.terminated("}");
        } else {
            runs(self);
        }
    }

    fn run(&mut self) {
        let name = self.rng.choice(&self.runnable).unwrap().clone();
        let channel = self.rng.choice(&self.scope.channels).map(|channel| format!(", {}", channel.name));
        // A local channel could vanish under its receiver, unless `init` owns it.
        let channel =
            channel.map(|own| if self.process == "init" { own } else { format!(", {}", self.scope.channels[0].name) });
        let target = if self.chance(20) { format!("{} = ", self.scalar()) } else { String::new() };
        let (argument, priority) = (self.stored_value(), self.priority());
        self.terminated(&format!("{target}run {name}({argument}{}){priority}", channel.unwrap_or_default()));
    }

    fn inline(&mut self) {
        self.block("inline work(target, amount) {", |generator| {
            if generator.sometimes(Feature::LateDeclarations, 50) {
                generator.scalar_declaration("l");
            }
            generator.terminated("target = (amount) & 3");
            generator.scope.scalars.push("target".into());
            generator.statement(Context::inline());
        });
        self.line("}");
    }
}
