//! Marks code and global variables with `OpLine`, so that a finding in the binary leads back to where they were written.

use foldhash::HashMap;

use spirv_asm_core::compiled_once::{collect_vec, sort_by_key};
use spirv_asm_core::diagnostic::{Label, Locate};
use spirv_asm_core::grammar::op;
use spirv_asm_core::lookup::DenseMap;
use spirv_asm_ir::{Anchor, Builder, Instruction, Module, Term, terms};

/// A line of a file, from 1.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceLine {
    pub file: String,
    pub line: u32,
}

/// A module that has line markers of its own, or raw words, stays as it is.
pub fn add_lines(module: &mut Module, input: &dyn Locate, line_of: &dyn Fn(&Label) -> Option<SourceLine>) {
    if module
        .instructions()
        .any(|instruction| instruction.opcode().is_line() || instruction.origin().is_raw_text())
    {
        return;
    }
    let takes_line = |instruction: &Instruction<'_>| {
        let is_code = module.outline().block_of(instruction.handle).is_some();
        let previous =
            instruction.position().checked_sub(1).and_then(|position| module.at_position(position));
        // Nothing may come between a merge instruction and its branch.
        instruction.opcode().is_variable()
            || is_code
                && instruction.opcode() != op::Label
                && !previous.is_some_and(|merge| merge.opcode().is_merge())
    };
    let mut marked =
        collect_vec(module.instructions().filter(takes_line).map(|code| (code.span(), code.handle)));
    sort_by_key(&mut marked, |(span, _)| span.start);
    let labels = input.locate(&collect_vec(marked.iter().map(|&(span, _)| (span, ""))));
    let mut lines = DenseMap::filled(module.handle_count(), None);
    for (&(_, handle), label) in marked.iter().zip(&labels) {
        lines[handle] = line_of(label);
    }

    let order = module.order().to_vec();
    let mut builder = Builder::new(module);
    let mut files = HashMap::default();
    let mut current = None;
    let mut follows_merge = false;
    for handle in order {
        let instruction = builder.module.get(handle);
        let span = instruction.span();
        let opcode = instruction.opcode();
        let line = lines[handle].as_ref();
        if line != current && !follows_merge {
            current = line;
            if let Some(SourceLine { file, line }) = line {
                let file = *files.entry(file).or_insert_with(|| {
                    let id = builder.new_id(None);
                    builder.add(op::String, span, terms![id, Term::String(file.as_bytes())]);
                    id
                });
                builder.insert(Anchor::Before(handle), op::Line, span, terms![file, *line, 0]);
            } else {
                builder.insert(Anchor::Before(handle), op::NoLine, span, &[]);
            }
        }
        follows_merge = opcode.is_merge();
        // A marker holds to the end of its block.
        current = current.filter(|_| !opcode.is_terminator());
    }
    builder.finish();
}
