//! The macros that run while compiling. They pass `$crate` on, so that the dependency may be renamed.

/// Inline SPIR-V assembly, checked while compiling. It has four forms, which share one language.
///
/// With inference, names such as `%u32` and `%v4f32` declare themselves, `_` is a result type that the operands decide,
/// a number or `const(expr)` stands for a constant, and a member may be named. `#[cfg(...)]` may stand before an instruction.
/// A fragment and a shader block always infer, and a whole module does with `#![infer]`.
///
/// # A whole module
///
/// Bare tokens, or one string literal, become a `[u32; N]`. `#name` and `#(expr)` put a Rust value
/// where a number goes; with constants the result is a constant. Every [`Check`](crate::Check) runs, and
/// each finding is an error. A Rust value that breaks a rule is a compile error in a constant, and a
/// panic elsewhere. `#![strict]` makes warnings errors too.
///
/// ```
/// const WORKGROUP: u32 = 64;
/// const SHADER: &[u32] = &spirv_asm::spirv_asm! {
///     #![target_env = "vulkan1.2"]
///     OpCapability Shader
///     OpMemoryModel Logical GLSL450
///     OpEntryPoint GLCompute %main "main"
///     OpExecutionMode %main LocalSize #WORKGROUP 1 1 // Comments are Rust's.
///     %void = OpTypeVoid
///     %signature = OpTypeFunction %void
///     %main = OpFunction %void None %signature
///     %entry = OpLabel
///     OpReturn
///     OpFunctionEnd
/// };
/// spirv_asm::assert_spirv_contains!(SHADER, "OpExecutionMode %main LocalSize 64 1 1");
/// ```
///
/// The options are `#![target_env = "..."]`, `#![preserve_numeric_ids]`, `#![infer]`, `#![arrange]`,
/// `#![legalize]`, `#![promote]`, `#![debug_names]`, `#![debug_info]`, `#![include = "path"]`, `#![strict]`,
/// `#![allow(check_name, ...)]`, and the name of any
/// [`BlockLayout`](crate::BlockLayout), such as `#![scalar_block_layout]`.
///
/// # A typed module
///
/// `pub mod name { ... }` with the same contents, or `pub mod name = "path";` with a text or a binary, declares a Rust module.
/// It has the `WORDS`, the entry point's `ENTRY` and `LOCAL_SIZE`, the `bindings`, `PUSH_CONSTANTS` and specialization `constants`,
/// and a struct with `to_bytes` and `from_bytes` for each one that the shader shares with the host. `#[derive(...)]` on the module goes to
/// each struct. [`typed`](crate::typed) has the types of these items.
///
/// ```
/// spirv_asm::spirv_asm! { pub mod halvings = "examples/halvings.spvasm"; }
///
/// assert_eq!((halvings::LOCAL_SIZE, halvings::bindings::DATA.binding), ([4, 1, 1], 0));
/// assert_eq!(halvings::Data { _0: [1, 8] }.to_bytes(), [1, 0, 0, 0, 8, 0, 0, 0]);
/// ```
///
/// # A fragment for an rspirv `Builder`
///
/// With the feature `rspirv`, `builder => { ... }` adds instructions to the builder's module, each in
/// its section, merging equal declarations. `#x` is an id, a number or a string, `#(#xs)*` fills a
/// variadic operand, and `#x = Op...` assigns an id that Rust allocated. An integer literal is never an id. The value is a `Result` of the
/// last instruction's id, or of `()` if that has none. The text is checked as far as it says, and may
/// start with `#![strict]`, `#![allow(check_name, ...)]` and `#![include = "path"]`.
///
/// ```
/// # #[cfg(feature = "rspirv")] {
/// let mut builder = rspirv::dr::Builder::new();
/// let float = builder.type_float(32, None);
/// let half = spirv_asm::spirv_asm!(builder => { %half = OpConstant #float 0.5 })?;
/// let again = spirv_asm::spirv_asm!(builder => { %value = OpConstant %f32 #(1.0 / 2.0) })?;
/// assert_eq!(half, again);
/// # }
/// # Ok::<(), spirv_asm::Error>(())
/// ```
///
/// An input may also be an opcode, an enumerant, a mask or an extended instruction, as a value of its
/// type in `rspirv::spirv`. The operands that it decides are checked at the splice. An opcode without a
/// result is written `_ = #op`. With `-> (%a, %b)` after the braces, the value holds the ids of those names.
///
/// ```
/// # #[cfg(feature = "rspirv")] {
/// use rspirv::spirv::{Op, StorageClass};
///
/// let mut builder = rspirv::dr::Builder::new();
/// let op = Op::TypeFloat;
/// let class = StorageClass::Private;
/// let (float, pointer) = spirv_asm::spirv_asm!(builder => {
///     %float = #op 32
///     %pointer = OpTypePointer #class %float
/// } -> (%float, %pointer))?;
/// assert_eq!(builder.type_pointer(None, class, float), pointer);
/// # }
/// # Ok::<(), spirv_asm::Error>(())
/// ```
///
/// # A block in a rust-gpu shader
///
/// `-> T { ... }` is an unsafe expression of type `T`: the last instruction's result. `#x` is an
/// ordinary Rust value, and `#x = Op...` assigns a variable. A type may also be `type(T)` or `typeof(x)`.
/// On the CPU the block panics, unless `else { ... }` gives it a fallback.
///
/// ```
/// let x = -2.5f32;
/// let y = unsafe {
///     spirv_asm::spirv_asm!(-> f32 {
///         %r = OpExtInst _ "GLSL.std.450" FAbs #x
///     } else {
///         x.abs()
///     })
/// };
/// assert_eq!(y, 2.5);
/// ```
#[macro_export]
macro_rules! spirv_asm {
    ($($tokens:tt)*) => {
        $crate::__private::expand_spirv_asm! { $crate { $($tokens)* } }
    };
}

/// Assembles and checks a file while compiling, and gives a `&'static [u32; N]`.
///
/// The path starts at the package's root, where `Cargo.toml` is. It may be made with `concat!` and `env!`,
/// and several paths make one module. The crate is rebuilt when a file changes. The options of [`spirv_asm!`] may stand
/// before the paths.
///
/// ```
/// const SUM: &[u32] = spirv_asm::include_spvasm!(#![target_env = "vulkan1.1"] "examples/sum.spvasm");
/// assert_eq!(SUM[..2], [0x0723_0203, 0x0001_0300]);
/// ```
#[macro_export]
macro_rules! include_spvasm {
    ($($tokens:tt)*) => {
        $crate::__private::expand_include_spvasm!($($tokens)*)
    };
}

// The conditions below are tested here, since a `cfg` in an expansion would test the user's crate.

#[doc(hidden)]
#[macro_export]
#[cfg(target_arch = "spirv")]
macro_rules! __by_target {
    ($on_gpu:tt $on_cpu:tt) => {
        $on_gpu
    };
}

#[doc(hidden)]
#[macro_export]
#[cfg(not(target_arch = "spirv"))]
macro_rules! __by_target {
    ($on_gpu:tt $on_cpu:tt) => {
        $on_cpu
    };
}

#[doc(hidden)]
#[macro_export]
#[cfg(feature = "rspirv")]
macro_rules! __needs_rspirv {
    ($splice:tt) => {
        $splice
    };
}

#[doc(hidden)]
#[macro_export]
#[cfg(not(feature = "rspirv"))]
macro_rules! __needs_rspirv {
    ($splice:tt) => {
        ::core::compile_error!("`builder => { ... }` needs the feature `rspirv` of spirv-asm")
    };
}
