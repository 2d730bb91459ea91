//! The function being generated: its control flow, and its view of the frame's words.
//!
//! A rule's writes stay in registers (*pending*) until a successor is written or another function is called, so the
//! frame needs no undoing. Only words that a computed address can reach are written at once, and restored afterwards.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{Block, InstBuilder, MemFlagsData, Value, types};
use cranelift_frontend::{FuncInstBuilder, FunctionBuilder, Variable};
use cranelift_module::Module;
use statemill_model::Model;

use super::frame::GIVEN_UP;
use super::operand::{Bounds, Operand};
use super::{Program, Unit};
use crate::layout::Layout;

const MEMORY: MemFlagsData = MemFlagsData::trusted();
/// Longer records are copied by `memcpy`.
const UNROLLED_COPY: usize = 8;

/// A word of the frame.
#[derive(Clone, Copy)]
pub(super) enum Word {
    At(usize),
    /// So many bytes past the given word.
    Indexed(usize, Value),
}

pub(super) struct Emitter<'f, 'p> {
    pub program: &'f mut Program<'p>,
    pub builder: FunctionBuilder<'f>,
    /// The place for the next successor.
    pub output: Variable,
    /// Roughly how much code there is so far.
    pub size: usize,
    frame: Value,
    depth: Value,
    give_up: Block,
    /// Later entries for a word override earlier ones.
    pending: Vec<(usize, Value)>,
    overwritten: Vec<(Word, Value)>,
    successors: usize,
}

fn bytes(words: usize) -> i32 {
    i32::try_from(words * size_of::<u64>()).expect("a state is smaller than 2 GiB")
}

impl<'f, 'p> Emitter<'f, 'p> {
    pub fn begin(program: &'f mut Program<'p>, mut builder: FunctionBuilder<'f>) -> Self {
        let (entry, give_up) = (builder.create_block(), builder.create_block());
        builder.append_block_params_for_function_params(entry);
        builder.switch_to_block(entry);
        builder.seal_block(entry);
        builder.set_cold_block(give_up);
        let &[frame, first_output, depth] = builder.block_params(entry) else { unreachable!("see the signature") };
        let output = builder.declare_var(types::I64);
        builder.def_var(output, first_output);
        let (pending, overwritten) = (Vec::new(), Vec::new());
        Self { program, builder, output, size: 0, frame, depth, give_up, pending, overwritten, successors: 0 }
    }

    pub fn finish(mut self) {
        let end = self.builder.use_var(self.output);
        self.ins().return_(&[end]);
        self.enter(self.give_up);
        let given_up = self.constant(GIVEN_UP as i64).value;
        self.ins().return_(&[given_up]);
        self.program.most_successors = self.program.most_successors.max(self.successors);
        self.builder.finalize(self.program.module.target_config());
    }

    pub fn layout(&self) -> &'p Layout<'p> {
        self.program.source.layout
    }

    pub fn model(&self) -> &'p Model {
        self.layout().model()
    }

    pub fn ins(&mut self) -> FuncInstBuilder<'_, 'f> {
        self.size += 1;
        self.builder.ins()
    }

    pub fn constant(&mut self, value: i64) -> Operand {
        Operand { value: self.ins().iconst(types::I64, value), bounds: Bounds::new(value, value) }
    }

    /// Goes on in a block that all jumps to have been made.
    pub fn enter(&mut self, block: Block) {
        self.builder.switch_to_block(block);
        self.builder.seal_block(block);
    }

    /// Ends the current block with a jump to `block`, and goes on there.
    pub fn fall_into(&mut self, block: Block) {
        self.ins().jump(block, &[]);
        self.enter(block);
    }

    pub fn leave_if(&mut self, condition: Value, target: Block) {
        let rest = self.builder.create_block();
        self.ins().brif(condition, target, &[], rest, &[]);
        self.enter(rest);
    }

    pub fn give_up_if(&mut self, condition: Value) {
        self.leave_if(condition, self.give_up);
    }

    /// What follows is never run.
    pub fn give_up(&mut self) {
        let (give_up, unreachable) = (self.give_up, self.builder.create_block());
        self.ins().jump(give_up, &[]);
        self.enter(unreachable);
    }

    /// Gives up unless the operand is within `allowed`.
    pub fn require(&mut self, operand: Operand, allowed: Bounds) -> Operand {
        let Some(bounds) = operand.bounds.overlap(allowed) else {
            self.give_up();
            return self.constant(allowed.min);
        };
        if bounds != operand.bounds {
            let distance = self.ins().iadd_imm_s(operand.value, bounds.min.wrapping_neg());
            let outside =
                self.ins().icmp_imm_s(IntCC::UnsignedGreaterThan, distance, bounds.max.wrapping_sub(bounds.min));
            self.give_up_if(outside);
        }
        Operand { bounds, ..operand }
    }

    fn address(&mut self, word: Word) -> (Value, i32) {
        let frame = self.frame;
        match word {
            Word::At(word) => (frame, bytes(word)),
            Word::Indexed(word, distance) => (self.ins().iadd(frame, distance), bytes(word)),
        }
    }

    fn load(&mut self, word: Word) -> Value {
        let (base, offset) = self.address(word);
        self.ins().load(types::I64, MEMORY, base, offset)
    }

    /// Writes to the frame for good.
    pub fn store(&mut self, word: Word, value: Value) {
        let (base, offset) = self.address(word);
        self.ins().store(MEMORY, value, base, offset);
    }

    pub fn read(&mut self, word: Word) -> Value {
        let pending = self.pending.iter().rfind(|(at, _)| matches!(word, Word::At(word) if word == *at));
        pending.map(|&(_, value)| value).unwrap_or_else(|| self.load(word))
    }

    /// Writes a word that no computed address can reach, until the end of the [`scope`](Self::scope).
    pub fn write_pending(&mut self, word: usize, value: Value) {
        self.pending.push((word, value));
    }

    /// Writes to the frame until the end of the [`scope`](Self::scope).
    pub fn write_through(&mut self, word: Word, value: Value) {
        let earlier = self.load(word);
        self.overwritten.push((word, earlier));
        self.store(word, value);
    }

    /// Takes back what `body` writes. It must write only where control cannot pass by.
    pub fn scope(&mut self, body: impl FnOnce(&mut Self)) {
        let (pending, overwritten) = (self.pending.len(), self.overwritten.len());
        body(self);
        self.pending.truncate(pending);
        for (word, earlier) in self.overwritten.split_off(overwritten).into_iter().rev() {
            self.store(word, earlier);
        }
    }

    fn latest_pending(&self) -> std::collections::BTreeMap<usize, Value> {
        self.pending.iter().copied().collect()
    }

    pub fn write_successor(&mut self) {
        let words = self.program.frame.record_words;
        let output = self.builder.use_var(self.output);
        let stored: Vec<_> = if words <= UNROLLED_COPY {
            (0..words).collect()
        } else {
            let size = self.constant(bytes(words).into()).value;
            self.builder.call_memcpy(self.program.module.target_config(), output, self.frame, size);
            self.latest_pending().into_keys().filter(|&word| word < words).collect()
        };
        for word in stored {
            let value = self.read(Word::At(word));
            self.ins().store(MEMORY, value, output, bytes(word));
        }
        let next = self.ins().iadd_imm_s(output, i64::from(bytes(words)));
        self.builder.def_var(self.output, next);
        self.successors += 1;
    }

    pub fn call(&mut self, unit: Unit) {
        let function = self.program.function(unit);
        let function = self.program.module.declare_func_in_func(function, self.builder.func);
        // Cranelift maps code piece by piece, so stacks and tables of more than 2 GiB may lie between two functions.
        self.builder.func.dfg.ext_funcs[function].colocated = false;
        self.scope(|this| {
            this.latest_pending().into_iter().for_each(|(word, value)| this.write_through(Word::At(word), value));
            let (frame, depth, output) = (this.frame, this.depth, this.builder.use_var(this.output));
            this.check_limit(output);
            let too_deep = this.ins().icmp_imm_s(IntCC::Equal, depth, 0);
            this.give_up_if(too_deep);
            let depth = this.ins().iadd_imm_s(depth, -1);
            let call = this.ins().call(function, &[frame, output, depth]);
            let output = this.builder.inst_results(call)[0];
            this.check_limit(output);
            this.builder.def_var(this.output, output);
        });
    }

    fn check_limit(&mut self, output: Value) {
        let limit = self.load(Word::At(self.program.frame.limit()));
        let beyond = self.ins().icmp(IntCC::UnsignedGreaterThan, output, limit);
        self.give_up_if(beyond);
    }
}
