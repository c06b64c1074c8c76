//! Cuts a shader's binary down to the instructions that its interface depends on.
//!
//! Decoding is most of the cost of reflection, and most instructions are arithmetic. This looks only at opcodes, and takes any
//! word that equals an id for a mention of it. So it may keep too much, but never too little. A test holds the interface of each
//! excerpt to that of its whole module.

use crate::module::TAKE_CALLBACKS;
use spirv_asm_core::binary::{HEADER_WORDS, Header, word_count};
use spirv_asm_core::grammar::AddressingModel::{Physical32, Physical64};
use spirv_asm_core::grammar::{
    BuiltIn, Decoration, Enumerant, ExecutionModel, Opcode, Role, StorageClass, op,
};

/// What is known of an id.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Mark {
    Unneeded,
    Needed,
    /// A variable whose uses count, and the offset of the last function that is sure to use it.
    Variable {
        used_by: u32,
    },
}

struct Marks(Vec<Mark>);

impl Marks {
    fn get(&self, word: u32) -> Mark {
        self.0.get(word as usize).copied().unwrap_or(Mark::Unneeded)
    }

    fn need(&mut self, words: &[u32]) {
        for &word in words {
            if let Some(mark @ Mark::Unneeded) = self.0.get_mut(word as usize) {
                *mark = Mark::Needed;
            }
        }
    }

    /// Whether the word is a variable that `function` is not yet known to use.
    fn is_new_use(&self, word: u32, function: u32) -> bool {
        matches!(self.get(word), Mark::Variable { used_by } if used_by != function)
    }
}

/// A module with the same [`Interface`](super::Interface) as `words`, which are in the machine's byte order. It is not valid, since
/// it lacks definitions. `None` for a kernel, for damaged words, and for rare instructions that name a callback or tie one declaration to another.
pub fn excerpt(words: &[u32]) -> Option<Vec<u32>> {
    // A bound far above the module's size would make the table of marks cost more than it saves.
    let bound = Some(*words.get(Header::BOUND_WORD)? as usize).filter(|&bound| bound <= 8 * words.len())?;
    let mut marks = Marks(vec![Mark::Unneeded; bound]);
    let mut rest = words.get(HEADER_WORDS..)?;
    let mut globals = Vec::with_capacity(rest.len().min(4096) / 3);
    while rest.first().is_some_and(|&first| Opcode::of(first) != op::Function) {
        let instruction = take_instruction(&mut rest)?;
        if may_matter(instruction, &mut marks)? {
            globals.push(instruction);
        }
    }
    // A declaration follows its parts, and its names and decorations. So going backwards finds all that it needs.
    for instruction in globals.iter_mut().rev() {
        if !is_needed(instruction, &mut marks)? {
            *instruction = &[];
        }
    }
    let mut kept = Vec::with_capacity(words.len().min(4096));
    kept.extend_from_slice(&words[..HEADER_WORDS]);
    for instruction in globals {
        kept.extend_from_slice(instruction);
    }
    let mut function = 0;
    while !rest.is_empty() {
        let instruction = take_instruction(&mut rest)?;
        let is_kept = match (Opcode::of(instruction[0]), instruction) {
            (op::Function, _) => {
                function = (words.len() - rest.len()) as u32;
                true
            }
            (op::FunctionEnd | op::FunctionCall, _) => true,
            (opcode, _) if TAKE_CALLBACKS.contains(&opcode) => return None,
            (op::Load | op::AccessChain, &[_, _, _, pointer, ..]) if marks.is_new_use(pointer, function) => {
                marks.0[pointer as usize] = Mark::Variable { used_by: function };
                true
            }
            // No operand of these is a variable, but for the one above. Their literals often equal one.
            (
                op::Load | op::AccessChain | op::Line | op::Switch | op::CompositeExtract | op::VectorShuffle,
                _,
            ) => false,
            (op::Variable, &[_, _, _, class, ..]) if class != StorageClass::Function.word() => return None,
            _ => instruction[1..].iter().any(|&word| marks.is_new_use(word, function)),
        };
        if is_kept {
            kept.extend_from_slice(instruction);
        }
    }
    Some(kept)
}

#[inline]
fn take_instruction<'w>(rest: &mut &'w [u32]) -> Option<&'w [u32]> {
    rest.split_off(..word_count(rest[0])).filter(|instruction| !instruction.is_empty())
}

/// Whether an instruction before the functions can matter. It marks the ids that reflection starts from.
#[inline]
fn may_matter(instruction: &[u32], marks: &mut Marks) -> Option<bool> {
    use StorageClass::{Input, Output, PhysicalStorageBuffer, Private};
    match (Opcode::of(instruction[0]), &instruction[1..]) {
        (op::Capability | op::Extension | op::String | op::Line | op::NoLine | op::ModuleProcessed, _)
        | (
            op::Source
            | op::SourceContinued
            | op::SourceExtension
            | op::ExtInst
            | op::ExtInstWithForwardRefsKHR,
            _,
        )
        | (op::TypeForwardPointer, _) => return Some(false),
        (op::Decorate, &[_, decoration]) | (op::MemberDecorate, &[_, _, decoration])
            if [Decoration::RelaxedPrecision.word(), Decoration::ColMajor.word()].contains(&decoration) =>
        {
            return Some(false);
        }
        (op::EntryPoint, &[model, ..]) if model == ExecutionModel::Kernel.word() => return None,
        (op::MemoryModel, &[addressing, ..])
            if [Physical32.word(), Physical64.word()].contains(&addressing) =>
        {
            return None;
        }
        // Using such a variable uses the one that it points to.
        (op::Variable | op::UntypedVariableKHR, &[_, _, _, .., initializer])
            if marks.is_new_use(initializer, u32::MAX) =>
        {
            return None;
        }
        (op::ExecutionModeId, [_, _, operands @ ..]) => marks.need(operands),
        (op::Decorate, &[target, decoration, built_in])
            if [decoration, built_in] == [Decoration::BuiltIn.word(), BuiltIn::WorkgroupSize.word()] =>
        {
            marks.need(&[target])
        }
        (op::SpecConstant | op::SpecConstantTrue | op::SpecConstantFalse, &[_, result, ..]) => {
            marks.need(&[result])
        }
        (op::TypePointer, &[result, class, ..]) if class == PhysicalStorageBuffer.word() => {
            marks.need(&[result])
        }
        (op::Variable | op::UntypedVariableKHR, &[_, result, class, ..])
            if ![Input, Output, Private].iter().any(|other| other.word() == class) =>
        {
            *marks.0.get_mut(result as usize)? = Mark::Variable { used_by: 0 };
        }
        _ => {}
    }
    Some(true)
}

/// Whether the interface needs an instruction for which [`may_matter`] holds. If so, it marks the ids that a declaration names.
#[inline]
fn is_needed(instruction: &[u32], marks: &mut Marks) -> Option<bool> {
    let result_word = match Opcode::of(instruction[0]) {
        op::ExtInstImport | op::MemoryModel | op::EntryPoint | op::ExecutionMode | op::ExecutionModeId => {
            return Some(true);
        }
        op::Name | op::MemberName | op::Decorate | op::MemberDecorate => {
            return Some(marks.get(*instruction.get(1)?) != Mark::Unneeded);
        }
        op::DecorateString | op::MemberDecorateString | op::DecorateId => return Some(false),
        op::Variable | op::UntypedVariableKHR | op::Undef => 2,
        opcode => match opcode.entry()?.role {
            Role::Type => 1,
            Role::Constant | Role::SpecConstant => 2,
            Role::Continuation | Role::Annotation | Role::Other => return None,
        },
    };
    let result = *instruction.get(result_word).filter(|&&result| (result as usize) < marks.0.len())?;
    let is_needed = marks.get(result) != Mark::Unneeded;
    if is_needed {
        marks.need(&instruction[1..]);
    }
    Some(is_needed)
}
