//! A compiler made of fragments, which keeps no map of types, blocks or variables.
//!
//! Each fragment names the types that it needs, and splicing declares each once. A register or a label is the
//! splicer's id for its name, and an assignment simply assigns that id again. `Splicer::finish` then adds the
//! phis, the merge instructions, the preamble and the layout of the buffers.
//!
//! A program is `kernel NAME PARAMETER:TYPE...`, then a statement on each line. The types are `u32`,
//! `f32` and pointers to them. A register takes the type of its first value.

mod code;
mod kernel;
mod opencl;
mod vulkan;

use rspirv::dr::Builder;
use rspirv::spirv::Word;
use spirv_asm::spirv_asm;
use spirv_asm::splice::Splicer;

use code::Code;
pub use kernel::Kernel;
use kernel::{Parameter, Scalar};
pub use opencl::OpenCl;
pub use vulkan::Vulkan;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// How a kernel gets its parameters, which is all that differs between the APIs.
pub trait Target {
    /// Opens the kernel's first block, and assigns each parameter. Returns the index of the invocation.
    fn begin(&self, builder: &mut Splicer, kernel: &Kernel<'_>) -> Result<Word>;

    /// A pointer to one element of a pointer parameter.
    fn element(&self, builder: &mut Splicer, array: Word, index: Word) -> Result<Word>;
}

pub fn compile(source: &str, target: &dyn Target) -> Result<Vec<u32>> {
    let lines =
        source.lines().map(|line| Vec::from_iter(line.split('#').next().unwrap_or("").split_whitespace()));
    let lines: Vec<_> = lines.zip(1..).filter(|(words, _)| !words.is_empty()).collect();
    let ((header, _), statements) = lines.split_first().ok_or("the program is empty")?;

    let mut builder = Splicer::new(Builder::new());
    let kernel = Kernel::parse(header)?;
    let invocation = target.begin(&mut builder, &kernel)?;
    for Parameter { name, .. } in &kernel.parameters {
        spirv_asm!(builder => { OpName #(builder.id_for(name)) #name })?;
    }
    let mut code = Code { builder: &mut builder, target, kernel: &kernel, invocation };
    for (words, line) in statements {
        if let ["jump", label, ..] = words[..]
            && !statements.iter().any(|(words, _)| words[0].strip_suffix(':') == Some(label))
        {
            return Err(format!("line {line}: unknown label `{label}`").into());
        }
        code.statement(words).map_err(|error| format!("line {line}: {error}"))?;
    }
    spirv_asm!(builder => { OpReturn  OpFunctionEnd })?;
    Ok(builder.finish()?)
}
