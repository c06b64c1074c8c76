//! The names by which a user speaks of ids and members.

use foldhash::HashMap;

use super::Program;
use crate::diagnostic::nearest;
use crate::grammar::op;
use crate::id::Id;
use crate::module::{Module, ReadFrom, Section};

/// The names from `OpName` and `OpMemberName`, where they are not empty.
pub(super) struct DebugNames(HashMap<(Id, Option<u32>), String>);

impl DebugNames {
    pub fn of(module: &Module) -> Self {
        let names = module.outline().section(module, Section::Names).filter_map(|it| {
            let member = it.integers().next().filter(|_| it.opcode() == op::MemberName).map(|it| it.word());
            let name = it.string().filter(|name| !name.is_empty())?;
            Some(((it.target()?.id, member), String::from_utf8_lossy(&name).into_owned()))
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

impl Program<'_> {
    /// The name that the text gives an id, or that the disassembler gives it in a binary, without its `%`.
    pub(super) fn id_name(&self, id: Id) -> Option<String> {
        let name = match self.input {
            ReadFrom::Binary(file) => file.id_name(self.module.number(id)),
            _ => self.source().written_name_without_percent(id)?.into(),
        };
        Some(String::from_utf8_lossy(&name).into_owned())
    }
}

/// The candidate that `written` is most likely a slip for.
pub fn nearest_name<'c>(written: &str, candidates: impl Iterator<Item = &'c str>) -> Option<&'c str> {
    nearest(written.as_bytes(), candidates)
}
