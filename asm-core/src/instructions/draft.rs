//! An instruction that is to be written, and its words.

use super::{Enumeration, Instruction, Opcode, Value};
use crate::binary::{MAX_INSTRUCTION_WORDS, push_string};
use crate::diagnostic::Code;
use crate::grammar::Entry;
use crate::number::Scalar;

/// An instruction for a [`Rewriter`](super::Rewriter) to write: a new one, or a copy of an [`Instruction`] to change.
///
/// ```
/// use spirv_asm_core::instructions::{Draft, Number, op};
///
/// let constant = Draft::new(op::Constant).result_type(1).result(2).operand(Number::from(0.5_f32));
/// assert_eq!(constant.operands.len(), 1);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Draft<'a> {
    /// The opcode.
    pub opcode: Opcode,
    /// The id of the result's type.
    pub result_type: Option<u32>,
    /// The id that it defines.
    pub result: Option<u32>,
    /// The operands after those, as [`Instruction::operands`] lists them.
    pub operands: Vec<Value<'a>>,
    /// An index that [`Self::with_operand`] did not find.
    absent_operand: Option<usize>,
}

impl<'a> Draft<'a> {
    /// An instruction with no result and no operands yet.
    #[inline]
    pub fn new(opcode: Opcode) -> Self {
        Self { opcode, result_type: None, result: None, operands: Vec::new(), absent_operand: None }
    }

    /// Sets the id of the result's type.
    #[inline]
    pub fn result_type(self, id: u32) -> Self {
        Self { result_type: Some(id), ..self }
    }

    /// Sets the id that it defines.
    #[inline]
    pub fn result(self, id: u32) -> Self {
        Self { result: Some(id), ..self }
    }

    /// Appends an id to the operands.
    #[inline]
    pub fn id(self, id: u32) -> Self {
        self.operand(Value::Id(id))
    }

    /// Appends an operand. A `u32` is a literal, not an id.
    pub fn operand(mut self, value: impl Into<Value<'a>>) -> Self {
        self.operands.push(value.into());
        self
    }

    /// Replaces an operand. If there is none at `index`, writing the draft is an error.
    pub fn with_operand(mut self, index: usize, value: impl Into<Value<'a>>) -> Self {
        match self.operands.get_mut(index) {
            Some(operand) => *operand = value.into(),
            None => self.absent_operand = Some(index),
        }
        self
    }

    /// Its words, or why it has none.
    #[inline]
    pub(super) fn encode(&self) -> Result<Vec<u32>, (Code, String)> {
        if let Some(index) = self.absent_operand {
            return Err((Code::MISSING_OPERAND, format!("has no operand {index} to replace")));
        }
        if let Some(fault) = self.opcode.entry().and_then(|entry| self.result_fault(entry)) {
            return Err((Code::RESULT_ID, fault.into()));
        }
        let mut words = vec![0];
        words.extend(self.result_type);
        words.extend(self.result);
        for &operand in &self.operands {
            match operand {
                Value::Id(word) | Value::Integer(word) | Value::Raw(word) => words.push(word),
                Value::Number(number) => number.scalar.push(number.bits, &mut words),
                Value::Enumerant(enumerant) | Value::Extended(enumerant) => words.push(enumerant.number()),
                Value::Mask(mask) => words.push(mask.bits()),
                Value::Operation(opcode) => words.push(opcode.0.into()),
                Value::String(string) => {
                    let bytes = Vec::from_iter(string.bytes());
                    if bytes.contains(&0) {
                        return Err((Code::BAD_STRING, "has a string with a NUL, which would end it".into()));
                    }
                    push_string(&mut words, &bytes);
                }
            }
        }
        let count = words.len();
        if count > MAX_INSTRUCTION_WORDS {
            return Err((
                Code::LIMIT,
                format!("has {count} words, and the limit is {MAX_INSTRUCTION_WORDS}"),
            ));
        }
        words[0] = self.opcode.with_count(count);
        Ok(words)
    }

    /// Those of its operands up to the first raw word. If there is none, the last is [`Meaning::Absent`].
    #[inline]
    pub(super) fn meanings(&self) -> Vec<Meaning> {
        let meanings = self.operands.iter().map(|&operand| Meaning::of(operand));
        meanings.chain([Some(Meaning::Absent)]).map_while(|meaning| meaning).collect()
    }

    #[inline]
    pub(super) fn highest_id(&self) -> Option<u32> {
        self.operands.iter().map(|operand| operand.id()).fold(self.result.max(self.result_type), Option::max)
    }

    #[inline]
    fn result_fault(&self, entry: &Entry) -> Option<&'static str> {
        match (self.result, self.result_type) {
            (None, _) if entry.result_word().is_some() => Some("needs a result"),
            (Some(_), _) if entry.result_word().is_none() => Some("takes no result"),
            (_, None) if entry.has_result_type() => Some("needs a result type"),
            (_, Some(_)) if !entry.has_result_type() => Some("takes no result type"),
            _ => None,
        }
    }
}

impl<'a> From<Instruction<'a>> for Draft<'a> {
    #[inline]
    fn from(instruction: Instruction<'a>) -> Self {
        Self {
            result_type: instruction.result_type(),
            result: instruction.result(),
            operands: instruction.operands().map(|operand| operand.value()).collect(),
            ..Self::new(instruction.opcode())
        }
    }
}

/// What must stay the same when an operand of a draft is written and read back.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Meaning {
    Id,
    Integer(i128),
    Float(Scalar),
    String,
    Of(Enumeration),
    Operation,
    Absent,
}

impl Meaning {
    /// `None` for a raw word.
    #[inline]
    pub fn of(value: Value<'_>) -> Option<Self> {
        Some(match value {
            Value::Id(_) => Self::Id,
            Value::Integer(integer) => Self::Integer(integer.into()),
            Value::Number(number) => number.integer().map_or(Self::Float(number.scalar), Self::Integer),
            Value::String(_) => Self::String,
            Value::Enumerant(enumerant) | Value::Extended(enumerant) => Self::Of(enumerant.enumeration()),
            Value::Mask(mask) => Self::Of(mask.enumeration()),
            Value::Operation(_) => Self::Operation,
            Value::Raw(_) => return None,
        })
    }

    #[inline]
    pub fn describe(self) -> String {
        match self {
            Self::Id => "an id".into(),
            Self::Integer(integer) => format!("the integer {integer}"),
            Self::Float(scalar) => scalar.to_string(),
            Self::String => "a string".into(),
            Self::Of(enumeration) => format!("a value of `{enumeration}`"),
            Self::Operation => "an operation".into(),
            Self::Absent => "absent".into(),
        }
    }
}
