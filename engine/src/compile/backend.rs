//! From Cranelift's functions to machine code, which is most of the cost of compiling. A function that is as it was in
//! the last compilation keeps its code. The workers of a search each compile some of the others, and exchange the code.

use std::hash::{BuildHasher, Hash, Hasher};

use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::{ExternalName, Function, LibCall, UserExternalNameRef};
use cranelift_codegen::{Context, FinalizedRelocTarget};
use cranelift_jit::JITModule;
use cranelift_module::{FuncId, Module, ModuleError, ModuleReloc, ModuleRelocTarget, ModuleResult};
use rustc_hash::{FxBuildHasher, FxHashMap};
use statemill_cluster::Worker;
use statemill_storage::OutOfMemory;

const MEMCPY: u64 = u64::MAX;

/// The alignment, the numbers of bytes and of relocations, three words for each relocation, then the bytes.
/// It names the functions that it calls by their place in the caller's own list. One that calls any other but `memcpy`
/// is compiled by every worker, each time.
#[derive(Clone)]
struct Code(Vec<u64>);

/// All that a function's stencil gives a hasher, which Cranelift's own cache takes to decide its code. It is a fraction
/// of the stencil's size.
#[derive(Default, PartialEq, Eq, Hash)]
struct Transcript(Vec<u8>);

impl Transcript {
    fn of(function: &Function) -> Self {
        let mut transcript = Self::default();
        function.stencil.hash(&mut transcript);
        transcript.0.shrink_to_fit();
        transcript
    }
}

impl Hasher for Transcript {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        FxBuildHasher.hash_one(&self.0)
    }
}

/// The code of the last compilation, by its source.
#[derive(Default)]
pub(crate) struct Backend(FxHashMap<Transcript, Code>);

impl Backend {
    /// Collective. All workers pass the same functions, in the order of their ids.
    pub(super) fn define_all(&mut self, worker: &mut Worker, module: &mut JITModule, functions: Vec<Function>) {
        let sources: Vec<_> = functions.iter().map(Transcript::of).collect();
        let hashes: Vec<_> = sources.iter().map(Transcript::finish).collect();
        let mut codes: Vec<_> = sources.iter().map(|source| self.0.get(source).cloned()).collect();
        let mut context = module.make_context();
        let mut offer = vec![processor(module)];
        for id in share(&functions, &codes, worker) {
            if let Some(Code(words)) = Code::compile(module, &mut context, &functions[id]) {
                offer.extend([id as u64, hashes[id], words.len() as u64].into_iter().chain(words));
            }
        }
        // Nodes may differ in the instructions that they have.
        for theirs in worker.all_gather(&offer).iter().filter(|theirs| theirs[0] == offer[0]) {
            let mut words = &theirs[1..];
            while let [id, hash, length, rest @ ..] = words {
                assert_eq!(hashes[*id as usize], *hash, "all workers emit the same functions");
                codes[*id as usize] = Some(Code(rest[..*length as usize].to_vec()));
                words = &rest[*length as usize..];
            }
        }
        self.0.clear();
        for (id, ((function, code), source)) in
            (0..).map(FuncId::from_u32).zip(functions.into_iter().zip(codes).zip(sources))
        {
            if let Some(code) = code {
                code.define(module, id, &function);
                self.0.insert(source, code);
            } else {
                expect_defined(module.define_function(id, &mut Context::for_function(function)));
            }
        }
    }
}

fn expect_defined(result: ModuleResult<()>) {
    if let Err(ModuleError::Allocation { .. }) = result {
        OutOfMemory::raise_for_library();
    }
    result.expect("each function is well formed and defined once");
}

/// This worker's part of the functions that lack code. They are dealt from the largest on, to whoever has least to do.
fn share(functions: &[Function], codes: &[Option<Code>], worker: &Worker) -> Vec<usize> {
    let mut ids: Vec<_> = (0..functions.len()).filter(|&id| codes[id].is_none()).collect();
    let size = |id: usize| functions[id].dfg.num_insts();
    ids.sort_by_key(|&id| std::cmp::Reverse(size(id)));
    let mut loads = vec![0; worker.count().min(ids.len())];
    ids.retain(|&id| {
        let idlest = (0..loads.len()).min_by_key(|&other| loads[other]).expect("there is a worker");
        loads[idlest] += size(id);
        idlest == worker.id().index()
    });
    ids
}

fn processor(module: &JITModule) -> u64 {
    let features: Vec<_> = module.isa().isa_flags().iter().map(ToString::to_string).collect();
    FxBuildHasher.hash_one((module.isa().triple(), features))
}

impl Code {
    fn compile(module: &JITModule, context: &mut Context, function: &Function) -> Option<Self> {
        context.clear();
        context.func = function.clone();
        let compiled = context.compile(module.isa(), &mut ControlPlane::default()).expect("the code is well formed");
        let (bytes, relocations) = (compiled.buffer.data(), compiled.buffer.relocs());
        let mut words = vec![compiled.buffer.alignment.into(), bytes.len() as u64, relocations.len() as u64];
        for relocation in relocations {
            assert_eq!(relocation.kind, Reloc::Abs8, "a call must reach any address");
            let target = match relocation.target {
                FinalizedRelocTarget::ExternalName(ExternalName::User(callee)) => callee.as_u32().into(),
                FinalizedRelocTarget::ExternalName(ExternalName::LibCall(LibCall::Memcpy)) => MEMCPY,
                _ => return None,
            };
            words.extend([relocation.offset.into(), target, relocation.addend as u64]);
        }
        let start = words.len();
        words.resize(start + bytes.len().div_ceil(size_of::<u64>()), 0);
        bytemuck::cast_slice_mut(&mut words[start..])[..bytes.len()].copy_from_slice(bytes);
        Some(Self(words))
    }

    fn define(&self, module: &mut JITModule, id: FuncId, function: &Function) {
        let (&[alignment, length, relocations], rest) = self.0.split_first_chunk().expect("it has a head");
        let (relocations, bytes) = rest.split_at(3 * relocations as usize);
        let relocation = |&[offset, target, addend]: &[u64; 3]| {
            let name = if target == MEMCPY {
                ModuleRelocTarget::LibCall(LibCall::Memcpy)
            } else {
                let callee = &function.params.user_named_funcs()[UserExternalNameRef::from_u32(target as u32)];
                ModuleRelocTarget::user(callee.namespace, callee.index)
            };
            ModuleReloc { offset: offset as u32, kind: Reloc::Abs8, name, addend: addend as i64 }
        };
        let relocations: Vec<_> = relocations.as_chunks().0.iter().map(relocation).collect();
        let bytes = &bytemuck::cast_slice(bytes)[..length as usize];
        expect_defined(module.define_function_bytes(id, alignment, bytes, &relocations));
    }
}
