//! Translates a model's nodes to native code for one layout, with Cranelift.
//!
//! The code handles only what is common. On anything else (a fault, a value that needs more bits, a node that was
//! left out, a very long step, too many successors) it *gives up* on the state, and the interpreter takes over.

mod arrays;
mod backend;
mod cells;
mod emitter;
mod expressions;
mod frame;
mod native;
mod nodes;
mod operand;

use cranelift_codegen::ir::{AbiParam, Function, Signature, types};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{FuncId, Module, default_libcall_names};
use rustc_hash::FxHashMap;
use statemill_cluster::Worker;
use statemill_model::{Expr, NodeId};

pub(crate) use self::backend::Backend;
use self::emitter::Emitter;
use self::frame::FrameShape;
pub(crate) use self::native::{Native, NativeSteps};
use crate::layout::Layout;

/// What to compile.
pub(crate) struct Source<'a> {
    pub layout: &'a Layout<'a>,
    /// The length of a successor's record: the state, and perhaps words that are copied from the source's record.
    pub record_words: usize,
    /// The word of the record that announcements are shifted into, if they are wanted.
    pub action_word: Option<usize>,
    /// Expressions to evaluate in a state.
    pub probes: &'a [Expr],
    /// For each node, whether to compile it.
    pub wanted: &'a [bool],
}

/// What one function runs: a node, leaving out the alternatives before `from`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Unit {
    node: NodeId,
    from: usize,
}

/// The state of a compilation that outlasts one function.
struct Program<'a> {
    source: &'a Source<'a>,
    frame: FrameShape,
    module: JITModule,
    /// Every function takes the frame, the place for the next successor, and how many more calls may nest.
    signature: Signature,
    parents: Vec<u32>,
    functions: FxHashMap<Unit, FuncId>,
    undefined: Vec<(Unit, FuncId)>,
    /// By id.
    bodies: Vec<Function>,
    /// The most successors that one function writes itself.
    most_successors: usize,
}

/// Collective. All workers pass the same source.
pub(crate) fn compile(worker: &mut Worker, backend: &mut Backend, source: &Source<'_>) -> Native {
    let verify = if cfg!(debug_assertions) { "true" } else { "false" };
    let flags = [("opt_level", "speed"), ("enable_verifier", verify), ("unwind_info", "false")];
    let builder = JITBuilder::with_flags(&flags, default_libcall_names()).expect("Cranelift knows these flags");
    let module = JITModule::new(builder);
    assert_eq!(module.target_config().pointer_type(), types::I64, "Statemill needs a 64-bit machine");
    let mut signature = module.make_signature();
    signature.params.extend([AbiParam::new(types::I64); 3]);
    signature.returns.push(AbiParam::new(types::I64));

    let model = source.layout.model();
    let mut parents = vec![0; model.nodes.len()];
    let wanted_nodes = model.nodes.iter().zip(source.wanted).filter(|(_, wanted)| **wanted);
    for child in wanted_nodes.flat_map(|(node, _)| node.kind.children()).chain([&model.root]) {
        parents[child.index()] += 1;
    }
    let mut program = Program {
        source,
        frame: FrameShape::new(source),
        module,
        signature,
        parents,
        functions: FxHashMap::default(),
        undefined: Vec::new(),
        bodies: Vec::new(),
        most_successors: 0,
    };

    let mut context = FunctionBuilderContext::new();
    let root = program.function(Unit { node: model.root, from: 0 });
    while let Some((unit, function)) = program.undefined.pop() {
        program.define(function, &mut context, |emitter| emitter.unit(unit));
    }
    let define_probe = |probe| {
        let function = program.declare();
        program.define(function, &mut context, |emitter| emitter.probe(probe));
        function
    };
    let probes: Vec<_> = source.probes.iter().map(define_probe).collect();
    backend.define_all(worker, &mut program.module, std::mem::take(&mut program.bodies));
    program.module.finalize_definitions().expect("all functions are defined");
    Native::new(program, root, &probes)
}

impl Program<'_> {
    fn declare(&mut self) -> FuncId {
        self.bodies.push(Function::new());
        self.module.declare_anonymous_function(&self.signature).expect("an anonymous function clashes with none")
    }

    fn function(&mut self, unit: Unit) -> FuncId {
        if let Some(&function) = self.functions.get(&unit) {
            return function;
        }
        let function = self.declare();
        self.functions.insert(unit, function);
        self.undefined.push((unit, function));
        function
    }

    fn define(&mut self, id: FuncId, context: &mut FunctionBuilderContext, body: impl FnOnce(&mut Emitter<'_, '_>)) {
        let mut function = Function::new();
        function.signature = self.signature.clone();
        let mut emitter = Emitter::begin(self, FunctionBuilder::new(&mut function, context));
        body(&mut emitter);
        emitter.finish();
        self.bodies[id.as_u32() as usize] = function;
    }
}
