//! The names by which a user refers to ids and struct members.

use foldhash::HashMap;

use super::Program;
use spirv_asm_core::grammar::op;
use spirv_asm_core::id::Id;
use spirv_asm_ir::{Module, OperandValue, ReadFrom, Section};

/// The names from `OpName` and `OpMemberName`, where they are not empty.
pub(super) struct DebugNames(HashMap<(Id, Option<u32>), String>);

impl DebugNames {
    pub fn of(module: &Module) -> Self {
        let names = module.section(Section::Names).filter_map(|naming| {
            let member = naming.integers().next().filter(|_| naming.opcode() == op::MemberName);
            let key = (naming.target()?.id, member.map(OperandValue::word));
            let name = naming.string().filter(|name| !name.is_empty())?;
            Some((key, String::from_utf8_lossy(&name).into_owned()))
        });
        Self(names.collect())
    }

    pub fn of_id(&self, id: Id) -> Option<&str> {
        self.0.get(&(id, None)).map(String::as_str)
    }

    pub fn of_member(&self, id: Id, member: u32) -> Option<&str> {
        self.0.get(&(id, Some(member))).map(String::as_str)
    }
}

impl Program {
    /// The name that the text gives an id, or that the disassembler gives it in a binary, without its `%`.
    pub(super) fn id_name(&self, id: Id) -> Option<String> {
        let name = match self.module.input() {
            ReadFrom::Binary(file) => file.id_name(self.module.number(id)),
            _ => self.source().written_name_without_percent(id)?.into(),
        };
        Some(String::from_utf8_lossy(&name).into_owned())
    }
}
