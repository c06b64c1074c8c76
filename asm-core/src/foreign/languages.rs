//! The languages and listings that are mistaken for SPIR-V assembly.

use crate::tokenizer::BYTE_ORDER_MARK;

/// Only the start of a text is searched for marks.
const BYTES_SEARCHED: usize = 1 << 16;

pub(crate) struct Language {
    /// It follows "this is".
    pub name: &'static str,
    pub way_out: &'static str,
    /// Any one of them gives the language away.
    marks: &'static [&'static str],
}

/// The first that fits is taken, so those with the vaguest marks come last.
const LANGUAGES: &[Language] = &[
    Language {
        name: "a listing of `llvm-spirv -to-text`",
        way_out: "`llvm-spirv -to-binary` turns it into a binary, which `spvasm dis` reads",
        marks: &["119734787 "],
    },
    Language {
        name: "a listing of `glslang -H`",
        way_out: "no tool reads it back: write a binary with `glslang -V`, which `spvasm dis` reads",
        marks: &["// Module Version ", "// Id's are bound by ", "   MemoryModel Logical "],
    },
    Language {
        name: "a listing of RenderDoc",
        way_out: "no tool reads it back: save the shader as a binary, or choose the view `SPIR-V (spirv-dis)`",
        marks: &["module, <id> bound of ", "MemoryModel(Logical", "Capability(Shader)"],
    },
    Language {
        name: "a dump with offsets, as `xxd` or `hexdump` prints it",
        way_out: "use the binary itself, or a dump of `xxd -i` or `xxd -p`",
        marks: &["0: 0302 2307 ", "0: 07230203 ", "0  03 02 23 07 ", "0000000 0203 0723 "],
    },
    Language {
        name: "MLIR",
        way_out: "`mlir-translate --serialize-spirv` turns its SPIR-V dialect into a binary",
        marks: &["spirv.module", "spirv.func", "func.func"],
    },
    Language {
        name: "LLVM IR",
        way_out: "`llvm-spirv` translates its bitcode into a binary",
        marks: &["; ModuleID", "target triple", "target datalayout", "\ndefine "],
    },
    Language {
        name: "Metal source code",
        way_out: "no usual tool compiles it to SPIR-V",
        marks: &["<metal_stdlib>", "using namespace metal"],
    },
    Language {
        name: "GLSL source code",
        way_out: GLSL_WAY_OUT,
        marks: &["#version ", "layout(", "layout (", "gl_Position", "gl_Frag", "gl_Global"],
    },
    Language {
        name: "WGSL source code",
        way_out: "compile it first, as with `naga shader.wgsl shader.spv`",
        marks: &["@compute", "@vertex", "@fragment", "@group(", "var<"],
    },
    Language {
        name: "HLSL or Slang source code",
        way_out: "compile it first, with `dxc -spirv` or `slangc -target spirv`",
        marks: &["[numthreads", "SV_", "cbuffer ", "register(", "StructuredBuffer<"],
    },
    Language {
        name: "OpenCL C source code",
        way_out: "compile it first, as with `clang --target=spirv64 -c`",
        marks: &["kernel void ", "__kernel", "get_global_id("],
    },
    Language { name: "GLSL source code", way_out: GLSL_WAY_OUT, marks: &["void main(", "void main ("] },
];

const GLSL_WAY_OUT: &str = "compile it first, with `glslang -V` or `glslc`";

impl Language {
    /// Assembly may quote any mark in a string or a comment, so this is only for a text that is known to be none.
    pub fn of(text: &[u8]) -> Option<&'static Self> {
        let text = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
        let start = String::from_utf8_lossy(&text[..text.len().min(BYTES_SEARCHED)]).replace('\t', "    ");
        LANGUAGES.iter().find(|language| language.marks.iter().any(|mark| start.contains(mark)))
    }
}
