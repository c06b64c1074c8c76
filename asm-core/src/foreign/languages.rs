//! The languages and listings that are mistaken for SPIR-V assembly.

use super::{code_lines, is_meant_as_instruction};
use crate::compiled_once::collect_vec;

/// Only the start of a text is searched for marks.
const BYTES_SEARCHED: usize = 1 << 16;

pub struct Language {
    /// Completes the sentence "this is ...".
    pub name: &'static str,
    pub advice: &'static str,
    /// Any one of these substrings identifies the language. A space stands for any blanks, and `\n` for the start of a line.
    marks: &'static [&'static str],
}

/// The first that fits is taken, so those with the vaguest marks come last.
const LANGUAGES: &[Language] = &[
    Language {
        name: "a listing of `llvm-spirv -to-text`",
        advice: "`llvm-spirv -to-binary` turns it into a binary, which `spvasm dis` reads",
        marks: &["\n2 Capability "],
    },
    Language {
        name: "a listing of `glslang -H`",
        advice: "no tool reads it back: write a binary with `glslang -V`, which `spvasm dis` reads",
        marks: &["// Module Version ", "// Id's are bound by ", "\nMemoryModel Logical GLSL450\nEntryPoint "],
    },
    Language {
        name: "a listing of RenderDoc",
        advice: "no tool reads it back: save the shader as a binary, or choose the view `SPIR-V (spirv-dis)`",
        marks: &["module, <id> bound of ", "MemoryModel(Logical", "Capability(Shader)"],
    },
    Language {
        name: "a dump with offsets, as `xxd`, `hexdump` or `od` prints it",
        advice: "use the binary itself, or a dump of `xxd -i` or `xxd -p`",
        marks: &[
            "000: 0302 2307 ",
            "000: 03 02 23 07 ",
            "000: 03022307 ",
            "000: 07230203 ",
            "000 03 02 23 07 ",
            "000 0203 0723 ",
            "000 07230203 ",
            "000 001003 003443 ",
        ],
    },
    Language {
        name: "MLIR",
        advice: "`mlir-translate --serialize-spirv` turns its SPIR-V dialect into a binary",
        marks: &["spirv.module", "spirv.func", "func.func"],
    },
    Language {
        name: "LLVM IR",
        advice: "`llvm-spirv` translates its bitcode into a binary",
        marks: &["; ModuleID", "target triple", "target datalayout", "\ndefine ", "\ndeclare "],
    },
    Language {
        name: "Metal source code",
        advice: "no usual tool compiles it to SPIR-V",
        marks: &["<metal_stdlib>", "using namespace metal"],
    },
    Language {
        name: "GLSL source code",
        advice: GLSL_ADVICE,
        marks: &["#version ", "layout(", "layout (", "gl_Position", "gl_Frag", "gl_Global"],
    },
    Language {
        name: "WGSL source code",
        advice: "compile it first, as with `naga shader.wgsl shader.spv`",
        marks: &["@compute", "@vertex", "@fragment", "@group(", "var<"],
    },
    Language {
        name: "HLSL or Slang source code",
        advice: "compile it first, with `dxc -spirv` or `slangc -target spirv`",
        marks: &["[numthreads", "SV_", "cbuffer ", "register(", "StructuredBuffer<"],
    },
    Language {
        name: "OpenCL C source code",
        advice: "compile it first, as with `clang --target=spirv64 -c`",
        marks: &["kernel void ", "__kernel", "get_global_id("],
    },
    Language { name: "GLSL source code", advice: GLSL_ADVICE, marks: &["void main(", "void main ("] },
];

const GLSL_ADVICE: &str = "compile it first, with `glslang -V` or `glslc`";

impl Language {
    /// `None` for a text with any instruction, since assembly may have every mark in a name, a string or a comment.
    pub fn of(text: &[u8]) -> Option<&'static Self> {
        if code_lines(text).any(is_meant_as_instruction) {
            return None;
        }
        let start = String::from_utf8_lossy(&text[..text.len().min(BYTES_SEARCHED)]);
        let lines = start.trim_start_matches('\u{feff}').split(['\n', '\r']).filter(|line| !line.is_empty());
        let spaced = |line: &str| format!("\n{}", collect_vec(line.split_ascii_whitespace()).join(" "));
        let start = collect_vec(lines.map(spaced)).join("");
        LANGUAGES.iter().find(|language| language.marks.iter().any(|mark| start.contains(mark)))
    }
}
