//! Reads one operand as the kind that the grammar expects.

use super::undefined::Need;
use super::{Awaits, Dialect, Hole, Parser, TypeFact};
use crate::binary::push_string;
use crate::diagnostic::{Code, Message, Span};
use crate::grammar::{
    CORE, EXTENDED_SET_WORD, Entry, Kind, Operand, Set, Table, kind, op, spec_constant_operation,
};
use crate::id::Id;
use crate::number::{FloatFormat, NumberError, Scalar, parse_integer_text};
use crate::tokenizer::{TokenKind, length_before};

/// Why the current token is not the expected operand. Its message is made only if it is reported.
#[derive(Clone, Copy)]
pub enum OperandError {
    Absent,
    WrongKind,
    Number(Scalar, NumberError),
    /// The span is that of one name, which may be part of a mask.
    Name(&'static Table, Span),
    Extended(Set),
    Operation,
    /// The string in the place of an import names no set whose instructions are known.
    Import,
    String(StringError),
    /// Reading the token depends on the id at the span, which is not (yet) what it needs to be.
    Context(Need, Id, Span),
    /// The reason why no Rust value may stand here.
    Input(&'static str),
    /// It follows from another error, which has been reported.
    Consequence,
    /// It is an input whose value is not known yet, and says nothing about the operands after it.
    Open,
    /// It is an input that decides the operands after it, which have been skipped.
    Passed,
    /// It is an input that starts the next instruction.
    Ended,
}

#[derive(Clone, Copy, Debug)]
pub enum StringError {
    Unclosed,
    /// The offset at which other text touches the closing quote.
    TouchesWord(usize),
    HoldsNul,
}

impl Parser<'_> {
    /// Consumes the token only on success.
    #[inline(always)]
    pub(super) fn operand(&mut self, operand: &'static Operand) -> Result<(), OperandError> {
        if self.cursor.is(TokenKind::Id) && operand.kind.is_id() {
            self.id(operand);
        } else if self.at_input() {
            self.input(operand)?;
        } else {
            self.literal(operand)?;
        }
        self.cursor.advance();
        Ok(())
    }

    #[inline(always)]
    pub(super) fn id(&mut self, operand: &'static Operand) -> Id {
        let span = self.cursor.span();
        let position = self.next_word();
        let id = self.push_id(operand, span, self.cursor.id_key());
        self.remember_id(position, id, span);
        id
    }

    /// `position` is that of the id's word in its instruction.
    #[inline(always)]
    pub(super) fn remember_id(&mut self, position: usize, id: Id, span: Span) {
        match position {
            1 => self.current.first_id = Some((id, span)),
            EXTENDED_SET_WORD => self.current.set_id = Some((id, span)),
            _ => {}
        }
    }

    fn literal(&mut self, operand: &'static Operand) -> Result<(), OperandError> {
        if matches!(operand.kind, Kind::String) && self.cursor.is(TokenKind::String) {
            return self.string(operand);
        }
        if !self.cursor.is(TokenKind::Word) {
            return self.omitted_id(operand);
        }
        match operand.kind {
            Kind::Integer => match self.number(operand, Scalar::U32) {
                Err(_) if self.at_member_name() => self.omitted_id(operand)?,
                outcome => outcome?,
            },
            Kind::Float => self.number(operand, Scalar::F32)?,
            Kind::Number | Kind::Case => match self.literal_type(operand.kind)? {
                Some(number_type) => self.number(operand, number_type)?,
                None => self.late_number(operand)?,
            },
            Kind::Enum(table) => self.push_enumerant(operand, self.enumerant(table)?),
            Kind::Mask(table) => self.push_mask(operand, table, self.mask(table)?),
            Kind::Extended => self.extended_instruction(operand)?,
            Kind::Operation => self.operation(operand)?,
            Kind::Scope | Kind::Semantics if self.options.will_be_placed && !self.at_number_for_id() => {
                self.named_constant(operand)?
            }
            _ => self.omitted_id(operand)?,
        }
        Ok(())
    }

    /// Writes an enumerant, and expects its parameters next.
    #[inline(always)]
    pub(super) fn push_enumerant(&mut self, operand: &'static Operand, enumerant: &'static Entry) {
        if !enumerant.operands.is_empty() {
            self.current.enumerant = Some(enumerant);
            self.walk.insert(enumerant.operands);
        }
        self.push_word(operand, enumerant.value);
    }

    /// Writes a mask, and expects the parameters of its bits next.
    #[inline(always)]
    pub(super) fn push_mask(&mut self, operand: &'static Operand, table: &'static Table, mask: u32) {
        self.current.mask = Some((table, mask));
        self.walk.insert_mask(table, mask);
        self.current.has_several_mask_bits = mask.count_ones() > 1;
        self.push_word(operand, mask);
    }

    #[inline(always)]
    pub(super) fn push_word(&mut self, operand: &'static Operand, word: u32) {
        self.start_literal(operand);
        self.listing.words.push(word);
    }

    /// Leaves a hole for the current token.
    pub(super) fn push_hole(&mut self, operand: &'static Operand, awaits: Awaits) {
        self.listing.push_hole(Hole { operand, span: self.cursor.span(), awaits });
    }

    #[inline(always)]
    pub(super) fn number(
        &mut self,
        operand: &'static Operand,
        number_type: Scalar,
    ) -> Result<(), OperandError> {
        let text = self.cursor.text();
        let bits = number_type.parse(text).map_err(|error| OperandError::Number(number_type, error))?;
        self.start_literal(operand);
        number_type.push(bits, &mut self.listing.words);
        Ok(())
    }

    /// A number whose type will be known later. It is refused here only if no type could take it.
    fn late_number(&mut self, operand: &'static Operand) -> Result<(), OperandError> {
        let text = self.cursor.text();
        let is_float = || Scalar::Float(FloatFormat::F64).parse(text).is_ok();
        if parse_integer_text(text).is_err() && (matches!(operand.kind, Kind::Case) || !is_float()) {
            return Err(OperandError::WrongKind);
        }
        self.push_hole(operand, Awaits::Context);
        Ok(())
    }

    /// The type of a constant's value or a case's literal, or `None` if it will be known only later.
    pub(super) fn literal_type(&mut self, kind: Kind) -> Result<Option<Scalar>, OperandError> {
        let (id, span) = self.current.first_id.ok_or(OperandError::WrongKind)?;
        let (need, type_id) = match kind {
            Kind::Case => (Need::Selector, self.ids[id].value_type.unwrap_or(id)),
            _ => (Need::Type, id),
        };
        match (need, self.ids.number_type(type_id)) {
            (Need::Type, Some(number_type)) => Ok(Some(number_type)),
            (_, Some(integer @ Scalar::Int { .. })) if type_id != id => Ok(Some(integer)),
            _ if self.may_become_type(type_id) => Ok(None),
            // A Boolean or a table from Rust.
            (Need::Type, None) if self.at_input() && self.ids[id].as_type == TypeFact::Other => Ok(None),
            // Legalizing puts the blocks in order, so the selector may be defined further down.
            (Need::Selector, _) if self.options.will_be_legalized && !self.ids[id].is_defined() => Ok(None),
            _ => self.known_later(type_id, OperandError::Context(need, id, span)).map(|()| None),
        }
    }

    /// Whether inference may yet declare `id` as a type. In a fragment, what the text defines otherwise is refused before any splice.
    fn may_become_type(&self, id: Id) -> bool {
        let facts = &self.ids[id];
        self.options.will_be_inferred
            && facts.as_type == TypeFact::NoType
            && !(self.options.dialect == Dialect::Fragment && facts.is_defined())
    }

    /// Succeeds if `id` comes from outside a fragment or a pattern, so that its meaning is known only when that is used.
    fn known_later(&self, id: Id, otherwise: OperandError) -> Result<(), OperandError> {
        let facts = &self.ids[id];
        match self.options.dialect {
            Dialect::Fragment if facts.is_unknowable => Ok(()),
            Dialect::Pattern | Dialect::Lenient if !facts.is_defined() => Ok(()),
            _ if facts.is_unknowable => Err(OperandError::Consequence),
            _ => Err(otherwise),
        }
    }

    #[inline(always)]
    fn enumerant(&self, table: &'static Table) -> Result<&'static Entry, OperandError> {
        table.by_name(self.cursor.text()).ok_or(OperandError::Name(table, self.cursor.span()))
    }

    fn mask(&self, table: &'static Table) -> Result<u32, OperandError> {
        let mut mask = 0;
        let mut start = self.cursor.span().range().start;
        for name in self.cursor.text().split(|&byte| byte == b'|') {
            let span = Span::new(start..start + name.len());
            mask |= table.by_name(name).ok_or(OperandError::Name(table, span))?.value;
            start += name.len() + 1;
        }
        Ok(mask)
    }

    /// Leaves the bytes of the current string in `scratch`.
    pub(super) fn unescape_string(&mut self) -> Result<(), OperandError> {
        let span = self.cursor.span();
        let oddity = unescape(self.cursor.text(), &mut self.scratch).map_err(OperandError::String)?;
        if let Some(oddity) = oddity {
            self.log.warning(Code::BAD_STRING, span, || {
                Message::new(oddity)
                    .help("write a quote inside a string as `\\\"`, and a backslash as `\\\\`")
            });
        }
        Ok(())
    }

    pub(super) fn string(&mut self, operand: &'static Operand) -> Result<(), OperandError> {
        self.unescape_string()?;
        if self.current.entry.is_some_and(|entry| entry.opcode() == op::ExtInstImport) {
            self.current.import = Some(Set::named(&self.scratch));
        }
        self.start_literal(operand);
        push_string(&mut self.listing.words, &self.scratch);
        Ok(())
    }

    /// The set of the `OpExtInst` being read, or `None` if it will be known only later.
    pub(super) fn current_set(&self) -> Result<Option<Set>, OperandError> {
        let (id, span) = self.current.set_id.ok_or(OperandError::WrongKind)?;
        match self.ids[id].as_set {
            Some(set) if !self.ids[id].is_unknowable => Ok(Some(set)),
            _ => self.known_later(id, OperandError::Context(Need::Import, id, span)).map(|()| None),
        }
    }

    fn extended_instruction(&mut self, operand: &'static Operand) -> Result<(), OperandError> {
        let name = self.cursor.text();
        let (set, is_assumed) = match self.current_set()? {
            Some(set) => (set, false),
            // The name decides what follows. Whoever learns the set later checks that it agrees.
            None => match Set::listed().find(|(set, _)| set.by_name(name).is_some()) {
                Some((set, _)) => (set, true),
                None => (Set::NonSemantic, false),
            },
        };
        self.current.inner = set.by_name(name);
        let number = match self.current.inner {
            Some(instruction) => Some(instruction.value),
            None if set.is_non_semantic() || set == Set::Unlisted => {
                let digits = str::from_utf8(name).ok().filter(|digits| !digits.starts_with('+'));
                digits.and_then(|digits| digits.parse().ok())
            }
            None => None,
        };
        match number.ok_or(OperandError::Extended(set))? {
            _ if is_assumed => self.push_hole(operand, Awaits::Context),
            number => self.push_word(operand, number),
        }
        set.expect_operands(self.current.inner, &mut self.walk);
        Ok(())
    }

    fn operation(&mut self, operand: &'static Operand) -> Result<(), OperandError> {
        self.scratch.clear();
        self.scratch.extend_from_slice(b"Op");
        self.scratch.extend_from_slice(self.cursor.text());
        self.push_operation(operand, CORE.by_name(&self.scratch).ok_or(OperandError::Operation)?)
    }

    /// Writes the opcode inside an `OpSpecConstantOp`, and expects its operands next.
    pub(super) fn push_operation(
        &mut self,
        operand: &'static Operand,
        entry: &'static Entry,
    ) -> Result<(), OperandError> {
        self.walk.insert(spec_constant_operation(entry).ok_or(OperandError::Operation)?);
        self.current.inner = Some(entry);
        self.push_word(operand, entry.value);
        Ok(())
    }

    /// `Workgroup` or `Acquire|UniformMemory` where the id of such a constant is expected.
    fn named_constant(&mut self, operand: &'static Operand) -> Result<(), OperandError> {
        let value = match operand.kind {
            Kind::Scope => self.enumerant(&kind::Scope)?.value,
            _ => self.mask(&kind::MemorySemantics)?,
        };
        self.push_constant(operand, value);
        Ok(())
    }

    pub(super) fn push_constant(&mut self, operand: &'static Operand, value: u32) {
        let id = self.named_constants.id(&value.to_be_bytes(), self.cursor.span(), self.ids);
        self.push_known_id(operand, id);
    }

    pub(super) fn declare_named_constants(&mut self) {
        let constants = self.named_constants.take();
        let Some(&(.., span)) = constants.first() else { return };
        let unsigned = self.ids.anonymous();
        self.ids.set_type(unsigned, Some(Scalar::U32));
        self.listing.imply(op::TypeInt, span, &[unsigned], &[32, 0]);
        for (bytes, id, span) in constants {
            let value = u32::from_be_bytes(*bytes.first_chunk().expect("the key is a word"));
            self.listing.imply(op::Constant, span, &[unsigned, id], &[value]);
        }
    }
}

/// Leaves the bytes of a string token in `bytes`. Returns what is odd about a string that
/// `spirv-as` accepts though its author cannot have meant it.
pub fn unescape(token: &[u8], bytes: &mut Vec<u8>) -> Result<Option<&'static str>, StringError> {
    bytes.clear();
    let mut rest = &token[1..];
    let mut first_close = None;
    let mut quoted = true;
    let last = loop {
        let plain = length_before([b'\\', b'"', 0], rest);
        bytes.extend_from_slice(&rest[..plain]);
        rest = &rest[plain..];
        match *rest {
            [] | [b'\\'] | [b'"'] | [b'\\', b'"'] => break rest,
            [0, ..] | [b'\\', 0, ..] => return Err(StringError::HoldsNul),
            [b'\\', byte, ref after @ ..] => {
                bytes.push(byte);
                rest = after;
            }
            [quote, ref after @ ..] => {
                first_close = first_close.or(Some(token.len() - after.len()));
                quoted = !quoted;
                bytes.push(quote);
                rest = after;
            }
        }
    };
    match (last, first_close) {
        ([b'"'], None) => Ok(None),
        ([b'"'], Some(_)) if quoted => Ok(Some("this is one string with quotes inside it")),
        ([b'\\', b'"'], _) => Ok(Some("the last quote of this string is escaped, yet it ends the string")),
        (_, Some(offset)) if !token[..offset].contains(&b'\n') => Err(StringError::TouchesWord(offset)),
        _ => Err(StringError::Unclosed),
    }
}
