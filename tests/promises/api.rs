//! The released API of `spirv-asm`, item by item. rustc compares it with today's: a break fails to compile.
//!
//! An argument that is `impl Trait` is passed as just that, so a narrower bound is a break too.

#![allow(dead_code, reason = "compiling is the test")]

use std::borrow::BorrowMut;
use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::iter::FusedIterator;
use std::ops::{DerefMut, Range};
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::Path;
use std::str::FromStr;

use rspirv::dr::{Builder, Module, Operand};
use rspirv::spirv;
use spirv_asm::splice::{Fragment, Input, Spliced, Splicer};
use spirv_asm::tokenizer::{Token, TokenKind, Tokens};
use spirv_asm::*;

/// Each type has the traits after it, and those that rustc gives by itself.
macro_rules! traits {
    ($($type:ty: [$($bounds:tt)*];)*) => {$(
        const _: fn() = {
            fn has<T: Debug + Send + Sync + Unpin + UnwindSafe + RefUnwindSafe + $($bounds)*>() {}
            has::<$type>
        };
    )*};
}

traits! {
    Assembler: [Clone + Default];
    Assembly: [Clone];
    BinaryWarning: [Clone + Eq + Display];
    BlockLayout: [Copy + Eq + Hash + Display + FromStr<Err = UnknownName>];
    Check: [Copy + Eq + Hash + Display + FromStr<Err = UnknownName>];
    Checked: [Clone];
    Checker: [Clone + Default];
    Diagnostic: [Clone + Eq + Display];
    Disassembler: [Clone + Default];
    Disassembly: [Clone + Default];
    Error: [Clone + Eq + std::error::Error];
    InstructionSource: [Clone + Eq];
    Label: [Clone + Eq];
    Legalizer: [Clone + Default];
    Linker: [Clone + Default];
    NotSpirv: [Clone + Eq + std::error::Error];
    Severity: [Copy + Ord + Hash];
    SourceMap: [Clone];
    TargetEnv: [Copy + Eq + Hash + Display + FromStr<Err = UnknownName>];
    UnknownName: [Clone + Eq + std::error::Error];
    Token: [Copy + Eq + Hash];
    TokenKind: [Copy + Eq + Hash];
    Tokens<'static>: [Clone + FusedIterator<Item = Token>];
    Fragment: [];
    Spliced<'static>: [Clone];
    Splicer: [DerefMut<Target = Builder>];
}

macro_rules! signatures {
    ($($($path:path),+: $signature:ty;)*) => {$($(const _: $signature = $path;)+)*};
}

signatures! {
    disassemble: fn(&[u32]) -> Result<String, NotSpirv>;
    check: fn(&[u32]) -> Result<(), Error>;
    legalize: fn(&[u32]) -> Result<Vec<u32>, Error>;
    Assembler::new: fn() -> Assembler;
    Assembler::target_env: fn(Assembler, TargetEnv) -> Assembler;
    Assembler::generator: fn(Assembler, u32) -> Assembler;
    Assembler::allow: fn(Assembler, Check) -> Assembler;
    Assembler::block_layout: fn(Assembler, BlockLayout) -> Assembler;
    Assembler::preserve_numeric_ids, Assembler::arrange, Assembler::debug_names, Assembler::check,
        Assembler::source_map, Assembler::legalize, Assembler::promote, Assembler::infer: fn(Assembler, bool) -> Assembler;
    Assembly::words: fn(&Assembly) -> &[u32];
    Assembly::into_words: fn(Assembly) -> Vec<u32>;
    Assembly::warnings: fn(&Assembly) -> &[Diagnostic];
    Assembly::omitted_warnings: fn(&Assembly) -> usize;
    Assembly::source_map: fn(&Assembly) -> Option<&SourceMap>;
    SourceMap::id_name: fn(&SourceMap, u32) -> Option<&str>;
    SourceMap::instructions: fn(&SourceMap) -> &[InstructionSource];
    InstructionSource::word_offset, InstructionSource::file: fn(&InstructionSource) -> usize;
    InstructionSource::range: fn(&InstructionSource) -> Range<usize>;
    Checker::new: fn() -> Checker;
    Checker::target_env: fn(Checker, TargetEnv) -> Checker;
    Checker::block_layout: fn(Checker, BlockLayout) -> Checker;
    Checker::allow: fn(Checker, Check) -> Checker;
    Checker::check: fn(&Checker, &[u32]) -> Result<Checked, Error>;
    Checker::check_file: fn(&Checker, &str, &[u8]) -> Result<Checked, Error>;
    Checked::warnings: fn(&Checked) -> &[Diagnostic];
    Checked::omitted_warnings: fn(&Checked) -> usize;
    Legalizer::new: fn() -> Legalizer;
    Legalizer::promote: fn(Legalizer, bool) -> Legalizer;
    Legalizer::target_env: fn(Legalizer, TargetEnv) -> Legalizer;
    Legalizer::block_layout: fn(Legalizer, BlockLayout) -> Legalizer;
    Legalizer::allow: fn(Legalizer, Check) -> Legalizer;
    Legalizer::legalize: fn(&Legalizer, &[u32]) -> Result<Assembly, Error>;
    Legalizer::legalize_file: fn(&Legalizer, &str, &[u8]) -> Result<Assembly, Error>;
    Linker::new: fn() -> Linker;
    Linker::create_library, Linker::allow_partial_linkage, Linker::allow_pointer_mismatch, Linker::use_highest_version,
        Linker::prune, Linker::source_map: fn(Linker, bool) -> Linker;
    Linker::target_env: fn(Linker, TargetEnv) -> Linker;
    Linker::block_layout: fn(Linker, BlockLayout) -> Linker;
    Linker::allow: fn(Linker, Check) -> Linker;
    Disassembler::new: fn() -> Disassembler;
    Disassembler::raw_ids, Disassembler::header, Disassembler::indent, Disassembler::offsets, Disassembler::comments,
        Disassembler::nested_indent, Disassembler::reorder_blocks, Disassembler::color,
        Disassembler::handle_unknown_opcodes, Disassembler::lossless: fn(Disassembler, bool) -> Disassembler;
    Disassembler::disassemble: fn(&Disassembler, &[u32]) -> Result<Disassembly, NotSpirv>;
    Disassembler::disassemble_bytes: fn(&Disassembler, &[u8]) -> Result<Disassembly, NotSpirv>;
    Disassembly::text: fn(&Disassembly) -> &str;
    Disassembly::into_text: fn(Disassembly) -> String;
    Disassembly::warnings: fn(&Disassembly) -> &[BinaryWarning];
    Disassembly::omitted_warnings: fn(&Disassembly) -> usize;
    BinaryWarning::byte_offset: fn(&BinaryWarning) -> usize;
    Error::diagnostics: fn(&Error) -> &[Diagnostic];
    Error::omitted: fn(&Error) -> usize;
    Diagnostic::severity: fn(&Diagnostic) -> Severity;
    Diagnostic::code: fn(&Diagnostic) -> &'static str;
    Diagnostic::message: fn(&Diagnostic) -> &str;
    Diagnostic::location: fn(&Diagnostic) -> &Label;
    Diagnostic::related: fn(&Diagnostic) -> &[Label];
    Diagnostic::notes: fn(&Diagnostic) -> &[String];
    Diagnostic::help, Diagnostic::replacement: fn(&Diagnostic) -> Option<&str>;
    Diagnostic::to_ansi: fn(&Diagnostic) -> String;
    Label::file, Label::text: fn(&Label) -> &str;
    Label::range: fn(&Label) -> Range<usize>;
    Label::line, Label::column: fn(&Label) -> usize;
    Label::source_line: fn(&Label) -> Option<(&str, usize)>;
    Label::instruction_offset: fn(&Label) -> Option<usize>;
    Label::instruction: fn(&Label) -> Option<&str>;
    BlockLayout::name: fn(BlockLayout) -> &'static str;
    Check::name: fn(Check) -> &'static str;
    TargetEnv::name: fn(TargetEnv) -> &'static str;
    Token::kind: fn(Token) -> TokenKind;
    Token::range: fn(Token) -> Range<usize>;
}

const _: [Severity; 2] = [Severity::Error, Severity::Warning];
const _: [TokenKind; 8] = {
    use TokenKind::*;
    [Id, Opcode, Equals, String, Immediate, Word, Comment, Punctuation]
};
const BLOCK_LAYOUTS: [BlockLayout; 5] = {
    use BlockLayout::*;
    [Relaxed, UniformBufferStandard, Scalar, WorkgroupScalar, Skip]
};
const CHECKS: [Check; 54] = {
    use Check::*;
    [
        UndefinedId,
        DuplicateId,
        MissingCapability,
        MissingExtension,
        WrongVersion,
        Layout,
        DeclarationOrder,
        MemoryModel,
        VariablePosition,
        MissingTerminator,
        CodeOutsideBlock,
        UnclosedFunction,
        BranchTarget,
        MergePosition,
        PhiParents,
        ResultType,
        DuplicateType,
        MissingInterface,
        OperandKind,
        TypeMismatch,
        TypeDeclaration,
        Composite,
        StorageClass,
        MemoryAccess,
        ImageAccess,
        Synchronization,
        FunctionSignature,
        Recursion,
        Dominance,
        BlockOrder,
        InstructionPosition,
        MissingMerge,
        StructuredFlow,
        EntryPoint,
        ExecutionMode,
        WrongStage,
        Decoration,
        ExplicitLayout,
        Resource,
        Location,
        BuiltIn,
        Environment,
        Undecodable,
        UniversalLimit,
        PrintfFormat,
        UninitializedRead,
        OutOfBounds,
        DataRace,
        SameValueRace,
        UndefinedValue,
        UndefinedBehavior,
        DivergentBarrier,
        NonUniform,
        Deadlock,
    ]
};

fn assembling(
    text: impl AsRef<[u8]> + Copy,
    name: impl AsRef<str>,
    path: impl AsRef<Path> + Copy,
    out: impl std::io::Write,
) {
    let _: Result<Vec<u32>, Error> = assemble(text);
    let _: Result<Assembly, Error> = Assembler::new().assemble_files(&[(name, text)]);
    let assembly: Result<Assembly, Error> = Assembler::new().assemble(text);
    let _: Option<Vec<&std::path::Path>> =
        assembly.as_ref().ok().map(|assembly| assembly.included().collect());
    let _: std::io::Result<()> = assembly.unwrap().write_to(out);
    let _: (Vec<Check>, Vec<TargetEnv>) = (Check::all().collect(), TargetEnv::all().collect());
    let ((), ()) = (build::assemble(path), build::assemble_with(&Assembler::new(), path));
    let ((), ()) = (
        build::typed_module("name", path),
        build::typed_module_with(&Assembler::new(), &["Hash"], "name", path),
    );
}

fn linking(
    words: impl AsRef<[u32]> + Copy,
    file: (impl AsRef<str>, impl AsRef<[u8]>),
    name: impl AsRef<Path> + Copy,
    paths: &[impl AsRef<Path>],
) {
    let _: Result<Vec<u32>, Error> = link(&[words]);
    let _: [Result<Assembly, Error>; 2] = [Linker::new().link(&[words]), Linker::new().link_files(&[file])];
    let ((), ()) = (build::link(name, paths), build::link_with(&Linker::new(), name, paths));
}

fn tokenizing<T: AsRef<[u8]> + ?Sized>(text: &T) -> Tokens<'_> {
    tokenizer::tokenize::<T>(text)
}

fn splicing<B: BorrowMut<Builder>>(text: impl AsRef<[u8]>, mut builder: B) -> Result<B, Error> {
    let fragment: Fragment = Fragment::parse(text)?;
    let _: Vec<&str> = fragment.inputs().collect();
    let integers: [&dyn Input; 10] = [&0u8, &0u16, &0u32, &0u64, &0usize, &0i8, &0i16, &0i32, &0i64, &0isize];
    let _: [&dyn Input; 8] = [&0f32, &0f64, &"", &String::new(), &&mut 0, &&[0][..], &vec![0], &[(0, 0)]];
    let _: Spliced<'_> = fragment.splice(builder.borrow_mut(), &[("name", integers[0])])?;
    let mut splicer: Splicer<B> = Splicer::new(builder).debug_info(true);
    let spliced: Spliced<'_> = splicer.splice(&fragment, &[("name", integers[0])])?;
    let _: &mut Module = splicer.module_mut();
    let _: [Option<u32>; 2] = [spliced.result(), spliced.id("name")];
    Ok(splicer.into_inner())
}

fn compiling<B: BorrowMut<Builder>>(
    splicer: &mut Splicer<B>,
    parameters: impl IntoIterator<Item = Operand> + Copy,
) {
    let [id, _]: [u32; 2] = [Splicer::id(splicer), splicer.id_for("name")];
    let _: Option<u32> = splicer.type_of(id);
    let () = Splicer::decorate(splicer, id, spirv::Decoration::Block, parameters);
    let () = Splicer::member_decorate(splicer, id, 0u32, spirv::Decoration::Offset, parameters);
    let splicer = &*splicer;
    let _: Result<(), Error> = splicer.check();
    let _: Result<Checked, Error> = splicer.check_with(&Checker::new());
    let _: Result<Vec<u32>, Error> = splicer.finish();
    let _: Result<Assembly, Error> = splicer.finish_with(&Legalizer::new());
}

macro_rules! inputs {
    ($($name:ident)*) => {$(
        const _: fn(&spirv::$name) -> &dyn Input = |value| value;
    )*};
}

inputs! {
    Op SourceLanguage ExecutionModel AddressingModel MemoryModel ExecutionMode StorageClass Dim
    SamplerAddressingMode SamplerFilterMode ImageFormat ImageChannelOrder ImageChannelDataType FPRoundingMode
    FPDenormMode QuantizationModes FPOperationMode OverflowModes LinkageType AccessQualifier
    HostAccessQualifier FunctionParameterAttribute Decoration BuiltIn Scope GroupOperation KernelEnqueueFlags
    Capability RayQueryIntersection RayQueryCommittedIntersectionType RayQueryCandidateIntersectionType
    PackedVectorFormat CooperativeMatrixLayout CooperativeMatrixUse TensorClampMode
    InitializationModeQualifier LoadCacheControl StoreCacheControl NamedMaximumNumberOfRegisters FPEncoding
    CooperativeVectorMatrixLayout ComponentType ImageOperands FPFastMathMode SelectionControl LoopControl
    FunctionControl MemorySemantics MemoryAccess KernelProfilingInfo RayFlags FragmentShadingRate
    RawAccessChainOperands CooperativeMatrixOperands CooperativeMatrixReduce TensorAddressingOperands
    MatrixMultiplyAccumulateOperands TensorOperands GlslStd450Op OpenclStd100Op NonsemanticDebugprintfOp
    NonsemanticShaderDebuginfo100Op NonsemanticClspvreflectionOp NonsemanticVkspreflectionOp
    NonsemanticDebugbreakOp OpenclDebuginfo100Op DebuginfoOp Tosa0010001Op ArmMotionEngine100Op
    SpvAmdGcnShaderOp SpvAmdShaderBallotOp SpvAmdShaderTrinaryMinmaxOp SpvAmdShaderExplicitVertexParameterOp
}

#[allow(unsafe_code, reason = "shader blocks are unsafe expressions")]
fn macros(builder: &mut Builder, splicer: &mut Splicer, id: u32, ids: &[u32]) {
    const WORDS: [u32; 11] = spirv_asm! {
        #![target_env = "spv1.3"] #![preserve_numeric_ids] #![arrange] #![debug_names] #![allow(memory_model)]
        %1 = OpTypeBool  %2 = OpTypeVector %1 #(2)
    };
    const _: [u32; 5] = spirv_asm!(#![allow(memory_model)] "");
    const _: &[u32] = include_spvasm!(#![arrange] "examples/sum.spvasm");
    let _: Result<u32, Error> = spirv_asm!(builder => { #id = OpTypeStruct #(#ids)* });
    let _: Result<(), Error> = spirv_asm!(splicer => { OpName #id #("name") });
    let _: &[u32] = &spirv_asm! {
        #![infer] #![legalize] #![promote] #![strict] #![relax_block_layout] #![uniform_buffer_standard_layout]
        #![scalar_block_layout] #![workgroup_scalar_block_layout] #![skip_block_layout]
        OpEntryPoint Vertex %main "main"
        %main = OpFunction %void None _  OpStore %gl_PointSize #(1.0)  OpReturn  OpFunctionEnd
    };
    let (op, class) = (spirv::Op::Store, spirv::StorageClass::Private);
    let _: Result<(u32, u32), Error> = spirv_asm!(builder => {
        #![strict] #![allow(type_mismatch)]
        %pointer = OpTypePointer #class #id
        _ = #op #id #id
        %root = OpExtInst _ "GLSL.std.450" Sqrt #id
    } -> (%pointer, %root));
    let _: u32 =
        unsafe { spirv_asm!(-> u32 { %u = OpUndef type(u32)  %r = OpIAdd typeof(id) #id %u } else { id }) };
    assert_spirv_eq!(WORDS, "");
    assert_spirv_contains!(Vec::from(WORDS), String::new(),);
}

#[test]
fn every_check_and_block_layout_is_listed() {
    assert_eq!(Check::all().find(|check| !CHECKS.contains(check)), None);
    assert_eq!(BlockLayout::all().find(|layout| !BLOCK_LAYOUTS.contains(layout)), None);
}

#[test]
fn every_target_environment_stays() {
    let names = "spv1.0 spv1.1 spv1.2 spv1.3 spv1.4 spv1.5 spv1.6 vulkan1.0 vulkan1.1 vulkan1.1spv1.4 vulkan1.2 vulkan1.3
        vulkan1.4 opencl1.2 opencl1.2embedded opencl2.0 opencl2.0embedded opencl2.1 opencl2.1embedded opencl2.2
        opencl2.2embedded opengl4.0 opengl4.1 opengl4.2 opengl4.3 opengl4.5";
    for name in names.split_whitespace() {
        assert_eq!(name.parse::<TargetEnv>().map(TargetEnv::name), Ok(name));
    }
    assert_eq!(TargetEnv::all().count(), names.split_whitespace().count(), "add the new names here");
}

/// `spirv-asm-core` has these by itself. Its types are the very ones of `spirv-asm`.
mod core_alone {
    use spirv_asm_core as own;
    use spirv_asm_core::{
        BinaryWarning, Check, Diagnostic, Disassembler, Disassembly, Error, Label, NotSpirv, Severity,
        TargetEnv, UnknownName,
    };

    fn functions(text: &[u8], words: &[u32]) {
        let _: Result<Vec<u32>, spirv_asm::Error> = own::assemble(text);
        let _: Result<String, spirv_asm::NotSpirv> = own::disassemble(words);
        let _: spirv_asm::tokenizer::Tokens<'_> = own::tokenizer::tokenize(text);
    }

    fn diagnostics(_: Check, _: Diagnostic, _: Error, _: Label, _: Severity, _: UnknownName) {}
    fn disassembling(_: BinaryWarning, _: Disassembler, _: Disassembly, _: NotSpirv, _: TargetEnv) {}
}
