//! The successors of packed states: from native code where there is some and it does not give up, else interpreted.
//!
//! Code is compiled, or compiled again with the nodes reached since, once interpreting has cost as much as that will.
//! So a small model never waits for the compiler, and a large one spends at most twice what it must.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use statemill_cluster::Worker;
use statemill_model::{Demand, Expr, Interpreter, Model, StepEnd, VariableId};
use statemill_storage::{AnyWidth, Width, memory};

use crate::Execution;
use crate::actions::Announcements;
use crate::compile::{Backend, Native, NativeSteps, Source, compile};
use crate::compile_time::{CompileTime, Stopwatch};
use crate::extents::{Extents, variables_of_cells};
use crate::layout::Layout;
use crate::sampling::{WhenStuck, sample};
use crate::shard::States;

/// A larger model has only the nodes compiled that have been reached: most of the rest never are.
const WHOLE_MODEL_NODES: usize = 1500;
const COMPILE_TIME_PER_NODE: Duration = Duration::from_micros(20);
/// About how many workers find a function to compile.
const USUAL_COMPILERS: usize = 4;

/// What came of expanding a state.
#[derive(Clone, Copy, Default)]
pub(crate) struct Expansion {
    /// Whether it has a step, even one that faults.
    pub has_steps: bool,
    pub fails_assertion: bool,
    pub faults: bool,
    /// A successor needs a wider layout, so none was made.
    pub needs_room: bool,
}

/// What follows the state in the record of a successor. Each value is its number of words.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Tags {
    None = 0,
    Source = 1,
    SourceAndAction = 2,
}

pub(crate) struct Stepper<'m> {
    pub layout: Layout<'m>,
    /// The extents that the layout was made for, and those of each widening.
    pub layouts: Vec<Vec<u64>>,
    /// What the interpreted steps have needed, as far as the layout lacks it. The rest depends on timing.
    pub needed: Extents,
    pub demands: BTreeSet<Demand>,
    /// Whether `fails_assertion` has to be right, which takes the interpreter.
    pub confirms_assertions: bool,
    pub compile_time: CompileTime,
    pub announcements: Announcements,
    probes: Vec<Expr>,
    tags: Tags,
    execution: Execution,
    backend: Backend,
    native: Option<Native>,
    /// If the layout has been widened since `native` was compiled, the bits that were free then. The code still serves
    /// the states that have none of them, which at first are nearly all.
    unknown_bits: Vec<u64>,
    has_unknown_bits: bool,
    /// Which nodes were last compiled.
    native_nodes: Vec<bool>,
    interpreter: Interpreter<'m>,
    /// The time spent in the interpreter since compiling was last considered, and what that would take.
    interpreting: (Duration, Duration),
    /// The loaded state, as long as the layout, and its tag. Native code may change its own copy.
    state: Vec<u64>,
    tag: u64,
    /// Successors that `native` does not hold: interpreted ones, and those made earlier.
    others: Vec<u64>,
    variables_of_cells: Vec<VariableId>,
    cells: Vec<i64>,
    codes: Vec<u64>,
    packed: Vec<u64>,
}

impl<'m> Stepper<'m> {
    /// Collective. Its first `demands` are those of the sample, the same on all workers.
    pub fn new(
        worker: &mut Worker,
        model: &'m Model,
        probes: Vec<Expr>,
        tags: Tags,
        execution: Execution,
        when_stuck: WhenStuck,
    ) -> Self {
        let stopwatch = Stopwatch::start(worker);
        let mut interpreter = Interpreter::new(model);
        let (extents, demands) = match execution {
            Execution::Compiled => (Extents::initial(model), BTreeSet::new()),
            Execution::Adaptive | Execution::Interpreted => sample(worker, model, &mut interpreter, when_stuck),
        };
        let layout = Layout::new(model, &extents);
        let compile_time = stopwatch.added_to(CompileTime::default(), worker);
        let mut stepper = Self {
            state: vec![0; layout.words()],
            tag: 0,
            layout,
            layouts: vec![extents.to_words()],
            needed: extents,
            demands,
            confirms_assertions: false,
            compile_time,
            announcements: Announcements::default(),
            probes,
            tags,
            execution,
            backend: Backend::default(),
            native: None,
            unknown_bits: Vec::new(),
            has_unknown_bits: false,
            native_nodes: vec![false; model.nodes.len()],
            interpreter,
            interpreting: (compile_time.total / 2, Duration::ZERO),
            others: Vec::new(),
            variables_of_cells: variables_of_cells(model),
            cells: Vec::new(),
            codes: Vec::new(),
            packed: Vec::new(),
        };
        let nodes = stepper.wanted_nodes().iter().filter(|&&is| is).count();
        stepper.interpreting.1 = COMPILE_TIME_PER_NODE * (nodes / worker.count().min(USUAL_COMPILERS)) as u32;
        stepper
    }

    /// Collective. Where tests have asked for native code, sees to it before any state is expanded.
    pub fn compile_if_promised(&mut self, worker: &mut Worker) {
        if self.execution == Execution::Compiled {
            self.compile(worker);
        }
    }

    pub fn record_words(&self) -> usize {
        self.layout.words() + self.tags as usize
    }

    /// Whether a successor, or a value on the way to one, did not fit the layout.
    pub fn wants_room(&self) -> bool {
        !self.layout.extents().covers(&self.needed)
    }

    /// Only while no successors are held.
    pub fn widen(&mut self) {
        if self.unknown_bits.is_empty() {
            self.unknown_bits = self.layout.free_bits();
        }
        self.layout.widen(&self.needed);
        self.layouts.push(self.needed.to_words());
        if self.layout.words() > self.state.len() {
            self.state.resize(self.layout.words(), 0);
            self.native = None;
        }
    }

    /// Takes the layout that another stepper had. Only before anything is expanded.
    pub fn restore(&mut self, layouts: &[Vec<u64>]) {
        self.needed.0.fill(Default::default());
        self.needed.include_words(&layouts[0]);
        (self.layout, self.layouts) = (Layout::new(self.layout.model(), &self.needed), layouts[..1].to_vec());
        self.state.resize(self.layout.words(), 0);
        for needed in &layouts[1..] {
            self.needed.include_words(needed);
            self.widen();
        }
    }

    /// Only while no successors are held.
    pub fn replace_probes(&mut self, probes: Vec<Expr>) {
        (self.probes, self.native) = (probes, None);
    }

    pub fn pack(&mut self, state: &[i64]) -> Vec<u64> {
        let mut packed = vec![0; self.layout.words()];
        assert!(self.layout.pack(state, &mut self.codes, &mut packed), "the layout has room for initial states");
        packed
    }

    /// Makes a stored state the one that `probe` and `expand` work on. `tag` names it in its successors' records.
    #[inline(always)]
    pub fn load(&mut self, width: impl Width, states: &States, number: u32, tag: u64) {
        states.read(number, &mut self.state[..width.words()]);
        self.tag = tag;
        self.reload(width);
    }

    /// Likewise, for another worker's state.
    #[inline(always)]
    pub fn load_words(&mut self, width: impl Width, state: &[u64], tag: u64) {
        self.state[..width.words()].copy_from_slice(state);
        self.tag = tag;
        self.reload(width);
    }

    #[inline(always)]
    fn reload(&mut self, width: impl Width) {
        if let Some(native) = &mut self.native {
            if !self.unknown_bits.is_empty() {
                let words = self.state[..width.words()].iter().zip(&self.unknown_bits);
                self.has_unknown_bits = words.fold(0, |bits, (word, unknown)| bits | word & unknown) != 0;
            }
            let (state, rest) = native.source().split_at_mut(width.words());
            state.copy_from_slice(&self.state[..width.words()]);
            match rest {
                [] => {}
                [source] => *source = self.tag,
                [source, action, ..] => (*source, *action) = (self.tag, 0),
            }
        }
    }

    /// The one last loaded.
    pub fn state(&self) -> &[u64] {
        &self.state
    }

    #[inline(always)]
    fn code_for_state(&mut self) -> Option<&mut Native> {
        self.native.as_mut().filter(|_| !self.has_unknown_bits)
    }

    /// The value of a probe in the loaded state, unless it faults.
    #[inline(always)]
    pub fn probe(&mut self, probe: usize) -> Option<i64> {
        self.probe_natively(probe).or_else(|| self.interpret_probe(probe))
    }

    /// Likewise, unless it takes the interpreter.
    #[inline(always)]
    pub fn probe_natively(&mut self, probe: usize) -> Option<i64> {
        self.code_for_state().and_then(|native| native.probe(probe))
    }

    /// Adds the successors of the loaded state to those held. Afterwards, it can be probed only if it has none.
    #[inline(always)]
    pub fn expand(&mut self) -> Expansion {
        match self.expand_natively() {
            Some(steps) => Expansion {
                has_steps: steps.has_successors,
                fails_assertion: steps.may_fail_assertion && self.confirms_assertions && self.fails_assertion(),
                ..Expansion::default()
            },
            None => self.interpret(),
        }
    }

    /// Likewise, unless it takes the interpreter.
    #[inline(always)]
    pub fn expand_natively(&mut self) -> Option<NativeSteps> {
        self.code_for_state().and_then(Native::expand)
    }

    /// Adds successors that were made earlier to those held.
    pub fn hold(&mut self, records: &[u64]) {
        self.others.extend_from_slice(records);
    }

    #[inline(always)]
    pub fn held_words(&self) -> usize {
        self.native.as_ref().map_or(0, |native| native.successors().len()) + self.others.len()
    }

    /// Whether successors that native code made now would be drained before some that are held.
    #[inline(always)]
    pub fn would_reorder(&self) -> bool {
        !self.others.is_empty()
    }

    /// Hands over the records of the successors held.
    pub fn drain(&mut self, mut take: impl FnMut(&[u64])) {
        if let Some(native) = &mut self.native {
            take(native.successors());
            native.clear();
        }
        if !self.others.is_empty() {
            take(&self.others);
            self.others.clear();
        }
    }

    /// Whether compiling has become worthwhile.
    pub fn is_compiling_due(&mut self) -> bool {
        match self.execution {
            Execution::Adaptive if self.interpreting.0 > self.interpreting.1 => {
                let has_news = self.is_code_outdated() || self.wanted_nodes() != self.native_nodes;
                if !has_news {
                    self.interpreting.0 = Duration::ZERO;
                }
                has_news
            }
            Execution::Adaptive | Execution::Interpreted => false,
            Execution::Compiled => self.is_code_outdated(),
        }
    }

    fn is_code_outdated(&self) -> bool {
        self.native.is_none() || !self.unknown_bits.is_empty()
    }

    fn wanted_nodes(&self) -> Vec<bool> {
        let visited = self.interpreter.visited();
        let whole = visited.len() <= WHOLE_MODEL_NODES || self.execution == Execution::Compiled;
        visited.iter().zip(&self.native_nodes).map(|(&is_visited, &is_native)| whole | is_visited | is_native).collect()
    }

    /// For a worker that expands states at its own pace.
    pub fn compile_alone_if_due(&mut self, worker: &Worker) {
        if self.is_compiling_due() {
            self.compile(&mut worker.alone());
        }
    }

    /// Collective. Compiles what any worker has reached. Only while no successors are held.
    #[cold]
    pub fn compile(&mut self, worker: &mut Worker) {
        let stopwatch = Stopwatch::start(worker);
        let bits = |nodes: &[bool]| nodes.iter().rfold(0, |word, &is_wanted| word << 1 | u64::from(is_wanted));
        for theirs in worker.all_gather(&self.wanted_nodes().chunks(64).map(bits).collect::<Vec<_>>()) {
            self.native_nodes
                .iter_mut()
                .enumerate()
                .for_each(|(node, is)| *is |= theirs[node / 64] >> (node % 64) & 1 == 1);
        }
        let (gathered, record_words) = (Instant::now(), self.record_words());
        let source = Source {
            layout: &self.layout,
            record_words,
            action_word: (self.tags == Tags::SourceAndAction).then_some(record_words - 1),
            probes: &self.probes,
            wanted: &self.native_nodes,
        };
        self.native = Some(compile(worker, &mut self.backend, &source));
        (self.unknown_bits, self.has_unknown_bits) = (Vec::new(), false);
        memory::release_freed();
        self.interpreting = (Duration::ZERO, gathered.elapsed());
        self.compile_time = stopwatch.added_to(self.compile_time, worker);
    }

    #[cold]
    fn interpret_probe(&mut self, probe: usize) -> Option<i64> {
        let started = Instant::now();
        self.layout.unpack(&self.state, &mut self.cells);
        let value = self.layout.model().evaluate(&self.probes[probe], &self.cells).ok();
        self.interpreting.0 += started.elapsed();
        value
    }

    #[cold]
    fn fails_assertion(&mut self) -> bool {
        self.layout.unpack(&self.state, &mut self.cells);
        let mut fails = false;
        self.interpreter.steps(&self.cells, |step| fails |= step.failed_assertion.is_some());
        fails
    }

    #[cold]
    fn interpret(&mut self) -> Expansion {
        let started = Instant::now();
        self.layout.unpack(&self.state, &mut self.cells);
        self.reload(AnyWidth(self.state.len()));
        self.packed.resize(self.state.len(), 0);
        let (held, mut expansion) = (self.others.len(), Expansion::default());
        self.interpreter.steps(&self.cells, |step| {
            expansion.has_steps = true;
            expansion.fails_assertion |= step.failed_assertion.is_some();
            self.needed.include_overwritten(self.layout.model(), &self.variables_of_cells, step.overwritten);
            match step.end {
                StepEnd::State(successor) if self.layout.pack(successor, &mut self.codes, &mut self.packed) => {
                    let announced = if self.tags == Tags::SourceAndAction { step.announced } else { &[] };
                    let tags = [self.tag, self.announcements.word(announced)];
                    self.others.extend(self.packed.iter().chain(&tags[..self.tags as usize]));
                }
                StepEnd::State(successor) => {
                    self.needed.include(self.layout.model(), successor);
                    expansion.needs_room = true;
                }
                StepEnd::Fault(_) => expansion.faults = true,
                StepEnd::Outgrown(demand) => drop(self.demands.insert(demand)),
            }
        });
        if expansion.needs_room {
            self.others.truncate(held);
        }
        self.interpreting.0 += started.elapsed();
        expansion
    }
}

#[cfg(test)]
mod tests;
