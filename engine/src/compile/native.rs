//! Runs compiled code, on buffers that it owns so that no caller can hand it a wrong one.
#![allow(unsafe_code, reason = "calls generated code, and frees it")]

use std::mem::ManuallyDrop;

use cranelift_jit::JITModule;
use cranelift_module::FuncId;

use super::Program;
use super::frame::{FrameShape, GIVEN_UP};

/// Nested calls, each of which takes a few hundred bytes of stack. Deeper steps are interpreted.
const MAX_DEPTH: u64 = 20_000;
/// Words for successors. A state that has more is interpreted. They fill less than a huge page, which would be cleared
/// whole for the few that are used.
const OUTPUT_WORDS: usize = 7 << 15;

type Function = unsafe extern "C" fn(frame: *mut u64, output: *mut u64, depth: u64) -> u64;

pub(crate) struct Native {
    module: ManuallyDrop<JITModule>,
    root: Function,
    probes: Vec<Function>,
    shape: FrameShape,
    frame: Box<[u64]>,
    output: Box<[u64]>,
    /// At most `OUTPUT_WORDS`.
    written: usize,
}

pub(crate) struct NativeSteps {
    pub has_successors: bool,
    /// An assertion failed, though perhaps on a way that led to no step.
    pub may_fail_assertion: bool,
}

impl Native {
    pub(super) fn new(program: Program<'_>, root: FuncId, probes: &[FuncId]) -> Self {
        let Program { module, frame: shape, most_successors, .. } = program;
        // SAFETY: every function was defined with this signature, in the platform's calling convention.
        let function =
            |&id: &FuncId| unsafe { std::mem::transmute::<*const u8, Function>(module.get_finalized_function(id)) };
        let (root, probes) = (function(&root), probes.iter().map(function).collect());
        // The limit is checked only around calls, so the last function may write all its successors past it.
        let output = vec![0; OUTPUT_WORDS + most_successors * shape.record_words].into_boxed_slice();
        let mut frame = vec![0; shape.words()].into_boxed_slice();
        frame[shape.limit()] = output[OUTPUT_WORDS..].as_ptr().addr() as u64;
        Self { module: ManuallyDrop::new(module), root, probes, shape, frame, output, written: 0 }
    }

    /// The place for the record of the state to work on.
    #[inline(always)]
    pub fn source(&mut self) -> &mut [u64] {
        &mut self.frame[..self.shape.record_words]
    }

    /// The records of the successors made since the last `clear`.
    #[inline(always)]
    pub fn successors(&self) -> &[u64] {
        &self.output[..self.written]
    }

    pub fn clear(&mut self) {
        self.written = 0;
    }

    /// Adds the source's successors. If the code gives up it adds none, and may have changed the source.
    #[inline(always)]
    pub fn expand(&mut self) -> Option<NativeSteps> {
        let start = self.output.as_mut_ptr();
        // SAFETY: the code was generated for a frame of this shape and checks every computed index against it. It
        // writes successors from the given place on, and at most `most_successors` past the limit in the frame.
        let end = unsafe { (self.root)(self.frame.as_mut_ptr(), start.add(self.written), MAX_DEPTH) };
        let may_fail_assertion = std::mem::take(&mut self.frame[self.shape.failed_assertion()]) != 0;
        if end > self.frame[self.shape.limit()] {
            self.frame[self.shape.transients()].fill(0);
            return None;
        }
        let before = std::mem::replace(&mut self.written, (end as usize - start.addr()) / size_of::<u64>());
        Some(NativeSteps { has_successors: self.written > before, may_fail_assertion })
    }

    /// The value of a probe in the source, unless it faults.
    #[inline(always)]
    pub fn probe(&mut self, probe: usize) -> Option<i64> {
        // SAFETY: as in `expand`. A probe writes only its result.
        let end = unsafe { (self.probes[probe])(self.frame.as_mut_ptr(), self.output.as_mut_ptr(), MAX_DEPTH) };
        (end != GIVEN_UP).then(|| self.frame[self.shape.result()] as i64)
    }
}

impl Drop for Native {
    fn drop(&mut self) {
        // SAFETY: the only pointers to the code are in `self`, which is not used again.
        unsafe { ManuallyDrop::take(&mut self.module).free_memory() }
    }
}
