//! Valid modules with one line changed.
//!
//! A file in `tests/cases/rules` is a valid module for the environment that its first line names. A comment
//! `;! code: text` says that with this text in the place of the instruction above, the module is invalid and gets one
//! error. With `;? code: text` it is valid but gets one warning, and with `;= text` it gets no finding.

#![allow(dead_code, reason = "each test crate uses a part")]

use spirv_asm::{Assembler, Diagnostic, Severity};

use crate::support::cases;

pub struct Variant {
    /// The file and the comment.
    pub name: String,
    pub env: String,
    pub text: String,
    pub finding: Option<(Severity, String)>,
}

pub fn for_env(env: &str) -> Assembler {
    Assembler::new().target_env(env.parse().unwrap())
}

/// For Vulkan 1.1. The text must be one that can be legalized.
pub fn legal_words(text: impl AsRef<[u8]>, promotes: bool) -> Vec<u32> {
    let legal = for_env("vulkan1.1").legalize(true).promote(promotes).assemble(&text);
    legal.unwrap_or_else(|error| panic!("{error}\n{}", String::from_utf8_lossy(text.as_ref()))).into_words()
}

/// Errors and warnings alike.
pub fn findings(env: &str, text: &str) -> Vec<Diagnostic> {
    match for_env(env).check(true).assemble(text) {
        Ok(assembly) => assembly.warnings().into(),
        Err(error) => error.diagnostics().into(),
    }
}

/// The files as they are.
pub fn valid_modules() -> Vec<Variant> {
    let modules = cases("rules").into_iter().map(|case| {
        let text = String::from_utf8(case.text).unwrap();
        let env = text.lines().next().unwrap().strip_prefix("; Target: ").unwrap().into();
        Variant { name: case.name, env, text, finding: None }
    });
    modules.collect()
}

/// Each file, and each change that its comments list.
pub fn listed() -> Vec<Variant> {
    let mut variants = Vec::new();
    for module in valid_modules() {
        let lines = Vec::from_iter(module.text.lines());
        for (at, comment) in lines.iter().enumerate() {
            let (severity, change) = match comment.split_at(2) {
                (";!", change) => (Some(Severity::Error), change),
                (";?", change) => (Some(Severity::Warning), change),
                (";=", change) => (None, change),
                _ => continue,
            };
            let (code, replacement) = change.split_once(':').unwrap_or(("", change));
            let mut changed = lines.clone();
            changed[lines[..at].iter().rposition(|line| !line.starts_with(';')).unwrap()] =
                replacement.trim();
            variants.push(Variant {
                name: format!("{} {comment}", module.name),
                env: module.env.clone(),
                text: changed.join("\n"),
                finding: severity.map(|severity| (severity, code.trim().into())),
            });
        }
        variants.push(module);
    }
    variants
}

/// The text with a line lost, two lines or two operands exchanged, a number changed, or an id or an opcode
/// taken from elsewhere in it. It has one instruction on each line.
pub fn at_random(text: &str, random: &mut fastrand::Rng) -> String {
    let code = text.lines().filter(|line| !line.trim_start().starts_with(';'));
    let mut lines = Vec::from_iter(code.map(|line| Vec::from_iter(line.split_whitespace())));
    lines.retain(|line| !line.is_empty());
    let words = lines.concat();
    let at = random.usize(..lines.len() - 1);
    let word = random.usize(if lines[at].get(1) == Some(&"=") { 2 } else { 0 }..lines[at].len());
    let kind = |word: &str| ["%", "Op"].iter().position(|start| word.starts_with(start));
    match random.u8(..8) {
        0 => _ = lines.remove(at),
        1 => lines.swap(at, at + 1),
        2 if word + 1 < lines[at].len() => lines[at].swap(word, word + 1),
        _ if lines[at][word].parse::<u32>().is_ok() => {
            lines[at][word] = random.choice(["0", "1", "2", "3", "4", "8", "12", "16"]).unwrap();
        }
        _ => {
            let alike = Vec::from_iter(words.iter().filter(|other| kind(other) == kind(lines[at][word])));
            lines[at][word] = random.choice(alike).unwrap();
        }
    }
    Vec::from_iter(lines.iter().map(|line| line.join(" "))).join("\n")
}

/// A compute shader of up to nine blocks with random branches and merge instructions, most of them forward.
pub fn random_flow(random: &mut fastrand::Rng) -> String {
    let mut text = String::from(
        "OpCapability Shader OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main \"main\" OpExecutionMode %main LocalSize 1 1 1
        %void = OpTypeVoid %bool = OpTypeBool %u32 = OpTypeInt 32 0 %signature = OpTypeFunction %void
        %maybe = OpSpecConstantTrue %bool %number = OpSpecConstant %u32 1
        %main = OpFunction %void None %signature\n",
    );
    let count = random.usize(3..10);
    for block in 0..count - 1 {
        let [merge, next, a, b, c] = [(); 5].map(|()| match random.u8(..8) {
            0 => random.usize(1..count),
            1..4 => block + 1,
            _ => random.usize(block + 1..count),
        });
        let conditional = format!("OpBranchConditional %maybe %b{a} %b{b}");
        let ending = match random.u8(..12) {
            0 => "OpReturn".into(),
            1 => conditional,
            2..5 => format!("OpSelectionMerge %b{merge} None {conditional}"),
            5 => format!("OpSelectionMerge %b{merge} None OpSwitch %number %b{a} 1 %b{b} 2 %b{c}"),
            6 => format!("OpLoopMerge %b{merge} %b{next} None {conditional}"),
            7 => format!("OpLoopMerge %b{merge} %b{block} None OpBranchConditional %maybe %b{block} %b{a}"),
            _ => format!("OpBranch %b{a}"),
        };
        text += &format!("%b{block} = OpLabel {ending}\n");
    }
    text + &format!("%b{} = OpLabel OpReturn OpFunctionEnd", count - 1)
}
