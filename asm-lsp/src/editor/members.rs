//! The members of structs: which one an index picks, and what is known of it.

use super::Document;
use spirv_asm_core::diagnostic::printable;
use spirv_asm_core::grammar::{IndexBase, IndexPath, op};
use spirv_asm_core::id::Id;
use spirv_asm_ir::{AppliedDecoration, Decorations, Instruction, Module, OperandValue, Place, Section, Type};

/// A struct, and a position in it.
pub type MemberPosition = (Id, u32);

impl Document {
    /// The member whose index is at an offset, in an `OpMemberName`, a decoration, an access chain, an extract or an insert.
    pub(super) fn member_at(&self, offset: usize) -> Option<MemberPosition> {
        let source = self.inferred().source();
        let instruction = self.instruction_at(offset)?;
        let mut members = indexed_members(source.module, instruction)?.into_iter();
        let (_, member) = members.find(|&(index, _)| source.span(index).range().contains(&offset))?;
        Some(member)
    }

    /// Such as `1 colour: vec4<f32>, Offset 16`.
    pub fn member_line(&self, member: MemberPosition, decorations: &Decorations<'_>) -> Option<String> {
        let (structure, position) = member;
        let module = &self.inferred().module;
        let type_id = module.type_parts(structure).nth(position as usize)?;
        let name = module.section(Section::Names).find(|naming| {
            naming.opcode() == op::MemberName
                && naming.target().is_some_and(|target| target.id == structure)
                && naming.integers().next().is_some_and(|member| member.word() == position)
        });
        let name = name.and_then(Instruction::string).map(|name| format!(" {}", printable(&name)));
        let mut line = format!("{position}{}: {}", name.unwrap_or_default(), self.describe(type_id));
        for decoration in decorations.on(structure).filter(|decoration| decoration.member == Some(position)) {
            line += &format!(", {}", with_value(decoration));
        }
        Some(line)
    }
}

/// Such as `Offset 16` or `BuiltIn Position`.
pub(super) fn with_value(decoration: AppliedDecoration<'_>) -> String {
    let string = decoration.annotation.string().map(|string| format!("\"{}\"", printable(&string)));
    let enumerant = decoration.first_parameter().and_then(OperandValue::entry).map(|entry| entry.name.into());
    let value = string.or(enumerant).or(decoration.value().map(|value| value.to_string()));
    value.map_or(decoration.kind.to_string(), |value| format!("{} {value}", decoration.kind))
}

/// The operands of an instruction that index a struct, each with the member that it selects.
fn indexed_members(module: &Module, instruction: Instruction<'_>) -> Option<Vec<(Place, MemberPosition)>> {
    let path = instruction.opcode().index_path().or_else(|| {
        let named_member = IndexPath { base: IndexBase::Type, base_word: 1, words: 2..3 };
        (instruction.opcode() == op::MemberName).then_some(named_member)
    })?;
    let base = instruction.id_at(path.base_word)?.id;
    let mut reached = match path.base {
        IndexBase::Type => Some(base),
        IndexBase::Value => module.type_of(base),
        IndexBase::Pointee => module.pointee_of(base),
    };
    let operands =
        instruction.operands().filter(|operand| path.words.contains(&(operand.place.word as usize)));
    let mut members = Vec::new();
    for index in operands {
        let Some(composite) = reached else { break };
        let position = match module.as_type(composite) {
            Some(Type::Struct) => {
                index.id().map_or(Some(index.word()), |id| module.fixed_bits(id)?.try_into().ok())
            }
            _ => None,
        };
        members.extend(position.map(|position| (index.place, (composite, position))));
        reached = module.type_parts(composite).nth(position.unwrap_or(0) as usize);
    }
    Some(members)
}
