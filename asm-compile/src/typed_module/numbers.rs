//! The numbers of an interface as Rust expressions.
//!
//! A number that Rust supplies to the macro is not known here, and reflection has only a stand-in for it. Its expression reads it
//! back from the macro's draft of the words, in which no table has grown yet. So each number that can be supplied must come through these methods.

use foldhash::HashMap;

use spirv_asm_core::grammar::{Decoration, WordKind, op};
use spirv_asm_core::id::Id;
use spirv_asm_ir::reflect::{Facts, Problem};
use spirv_asm_ir::{AppliedDecoration, Handle, Instruction, OperandValue};

/// The word of an `OpMemberName` or an `OpMemberDecorate` that numbers the member.
const MEMBER_WORD: usize = 2;

pub struct Numbers<'f> {
    pub facts: &'f Facts<'f>,
    /// The position in the draft of each instruction that has a hole.
    offsets: HashMap<Handle, usize>,
    /// The word of each supplied decoration of a member.
    of_members: HashMap<(Id, u32, Decoration), usize>,
}

/// How generated code reaches the items of the typed module: by nothing, or by one `super::` for each submodule.
#[derive(Clone, Copy)]
pub struct Root(pub usize);

pub const TOP: Root = Root(0);

impl std::fmt::Display for Root {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&"super::".repeat(self.0))
    }
}

impl<'f> Numbers<'f> {
    pub fn of(facts: &'f Facts<'f>) -> Result<Self, Problem> {
        let mut numbers = Self { facts, offsets: HashMap::default(), of_members: HashMap::default() };
        for (offset, instruction) in facts.module.offsets().filter(|(_, instruction)| instruction.has_hole())
        {
            numbers.offsets.insert(instruction.handle, offset);
            let names_member = matches!(instruction.opcode(), op::MemberName | op::MemberDecorate);
            let is_unusable = names_member && instruction.kinds().get(MEMBER_WORD) == Some(&WordKind::Hole)
                || instruction.opcode() == op::GroupMemberDecorate;
            if let Some(target) = instruction.ids().next().filter(|_| is_unusable) {
                let text = "a typed module needs the number of this member in its text".into();
                return Err(Problem { subject: target.id, span: instruction.span(), text });
            }
        }
        for id in facts.module.ids().filter(|_| !numbers.offsets.is_empty()) {
            for decoration in facts.decorations.on(id) {
                if let Some((member, word)) = decoration.member.zip(numbers.word_of_parameter(decoration)) {
                    numbers.of_members.insert((id, member, decoration.kind), word);
                }
            }
        }
        Ok(numbers)
    }

    /// Whether Rust supplies any number of the module.
    pub fn has_supplied(&self) -> bool {
        !self.offsets.is_empty()
    }

    fn word_of(&self, operand: OperandValue<'_>) -> Option<usize> {
        let offset =
            self.offsets.get(&operand.place.instruction).filter(|_| operand.kind == WordKind::Hole)?;
        Some(offset + operand.place.word as usize)
    }

    fn word_of_parameter(&self, decoration: AppliedDecoration<'_>) -> Option<usize> {
        self.word_of(decoration.first_parameter()?)
    }

    /// A `u32` that reads a decoration of an id or of its member. `None` if the module states the number itself.
    pub fn decoration(&self, root: Root, id: Id, member: Option<u32>, kind: Decoration) -> Option<String> {
        let word = match member {
            Some(member) => *self.of_members.get(&(id, member, kind))?,
            None => self.word_of_parameter(self.facts.decorations.find(id, kind)?)?,
        };
        Some(format!("{root}__Supplied::DRAFT[{word}]"))
    }

    /// An expression that reads the bits of a scalar constant, as a `u32` or a `u64`. `None` if the module states them itself.
    pub fn constant(&self, root: Root, id: Id) -> Option<String> {
        let constant = self.facts.module.definition(id).filter(|constant| constant.is_constant())?;
        self.literal(root, Instruction::arguments(constant).next()?)
    }

    /// As [`Self::constant`], for an operand that is a literal or names a constant.
    pub fn operand(&self, root: Root, operand: OperandValue<'_>) -> Option<String> {
        operand.id().map_or_else(|| self.literal(root, operand), |id| self.constant(root, id))
    }

    fn literal(&self, root: Root, operand: OperandValue<'_>) -> Option<String> {
        let word = self.word_of(operand)?;
        Some(match operand.words.len() {
            1 => format!("{root}__Supplied::DRAFT[{word}]"),
            _ => format!(
                "({root}__Supplied::DRAFT[{word}] as u64 | ({root}__Supplied::DRAFT[{}] as u64) << 32)",
                word + 1
            ),
        })
    }
}

/// A `usize` that may also stand as a generic argument.
pub fn as_usize(supplied: Option<String>, known: u64) -> String {
    supplied.map_or(known.to_string(), |supplied| format!("{{ {supplied} as usize }}"))
}

pub fn as_u32(supplied: Option<String>, known: u32) -> String {
    supplied.map_or(known.to_string(), |supplied| format!("({supplied} as u32)"))
}
