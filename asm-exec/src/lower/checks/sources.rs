//! The values that are undefined from the start: those of uninitialized variables, and `OpUndef`.

use std::sync::Arc;

use crate::checks::{Check, Uninitialized};
use crate::detect::undefined::{Undefined, UndefinedNumber};
use crate::finding::{Reason, Source};
use crate::lower::operands::Operands;
use crate::lower::types::{Form, LeafKind, List, ListKind, Strides, held_type};
use crate::lower::values::Word;
use crate::lower::{Lowered, Lowering};
use crate::objects::Space;
use spirv_asm_core::grammar::{StorageClass, op};
use spirv_asm_core::id::Id;
use spirv_asm_core::number::low_bits;
use spirv_asm_ir::{Handle, Instruction};

/// The largest element, in bytes, whose data is told from its padding. A variable with a larger one counts as initialized.
const MAX_ELEMENT_BYTES: u64 = 1 << 20;

impl<'m> Lowering<'m> {
    /// Returns its position, if undefined values are looked for.
    pub(super) fn add_source(&mut self, instruction: Handle, reason: Reason) -> Option<u32> {
        let sources = &mut self.checking.tables.sources;
        let detectors = self.launch.detectors;
        let is_wanted = if let Reason::Speculated(_) = reason {
            detectors.undefined_behavior
        } else {
            detectors.undefined_values
        };
        (is_wanted && !self.checking.needs_constants).then(|| {
            sources.push(Source { instruction, reason });
            sources.len() as u32 - 1
        })
    }

    /// What a number of this width is when the current instruction leaves it undefined.
    pub(in crate::lower) fn undefined_number(
        &mut self,
        width: u32,
        why: &'static str,
    ) -> Option<UndefinedNumber> {
        let source = self.add_source(self.current, Reason::Operands(why))?;
        Some(UndefinedNumber { bits: low_bits(u64::MAX, width), origin: Undefined::new(u32::MAX, source) })
    }

    /// For each scalar or pointer in a value, the bits that each of its words uses.
    pub(super) fn used_bits(&self, type_id: Id) -> Lowered<Vec<Vec<u32>>> {
        let leaves = self.types.leaves(type_id, StorageClass::Function, Strides::default())?;
        let words_of = |kind| match kind {
            LeafKind::Scalar(scalar) => vec![low_bits(u64::MAX, scalar.width()) as u32; scalar.word_count()],
            LeafKind::Address => vec![u32::MAX; self.types.pointer_words],
        };
        Ok(leaves.into_iter().map(|leaf| words_of(leaf.kind)).collect())
    }

    /// A zero in which these bits are undefined.
    fn undefined_word(&mut self, bits: u32, source: u32) -> Word {
        let register = self.new_registers(1);
        self.checking.tables.undefined_constants.push((register, bits, source));
        Word::Register(register)
    }

    /// The words of an `OpUndef`. They are zeros.
    pub(in crate::lower) fn undef(&mut self, operands: &Operands<'m>) -> Lowered<Vec<Word>> {
        let type_id = operands.result_type()?;
        let mut words = vec![Word::ZERO; self.types.word_count(type_id)?];
        let Some(source) = self.add_source(operands.instruction.handle, Reason::Undef) else {
            return Ok(words);
        };
        let mut made = foldhash::HashMap::default();
        for (word, bits) in words.iter_mut().zip(self.used_bits(type_id).unwrap_or_default().concat()) {
            *word = *made.entry(bits).or_insert_with(|| self.undefined_word(bits, source));
        }
        Ok(words)
    }

    /// A word of a component that `OpVectorShuffle` gives no source.
    pub(in crate::lower) fn missing_component(&mut self, operands: &Operands<'m>, width: u32) -> Word {
        let reason = Reason::Operands("a component with the index 0xFFFFFFFF is undefined");
        let source = self.add_source(operands.instruction.handle, reason);
        source.map_or(Word::ZERO, |source| self.undefined_word(low_bits(u64::MAX, width) as u32, source))
    }

    /// Whether a variable starts without a value.
    pub(in crate::lower) fn is_uninitialized(&self, variable: Instruction<'_>) -> bool {
        let initializer =
            variable.initializer().and_then(|initializer| self.module.definition(initializer.id));
        initializer.is_none_or(|initializer| initializer.opcode() == op::Undef)
    }

    /// Makes an object undefined, but for its padding. It holds a value of the type `held`, or an array of them.
    pub(in crate::lower) fn uninitialize(&mut self, number: u32, held: Id, declaration: Handle) {
        let object = *self.objects.get(number);
        let Some(source) = self.add_source(declaration, Reason::Uninitialized) else { return };
        let Some(data_bits) = self.data_bits(held, object.class) else { return };
        let variable = Uninitialized { size: object.size, data_bits, source };
        match object.space {
            Space::Private(first) => self.emit_check(Check::Uninitialize { first, variable }),
            _ => self.checking.tables.uninitialized.push((object.start / 4, variable)),
        }
    }

    /// Notes which bytes of a kernel's buffer are padding. It holds a value of the type `held`, or an array of them.
    pub(in crate::lower) fn note_padding(&mut self, number: u32, held: Id) {
        let bits = self
            .launch
            .detectors
            .undefined_values
            .then(|| self.data_bits(held, StorageClass::CrossWorkgroup));
        self.checking.tables.buffer_data_bits.extend(bits.flatten().map(|bits| (number, bits)));
    }

    /// See [`Uninitialized::data_bits`].
    fn data_bits(&mut self, held: Id, class: StorageClass) -> Option<Arc<[u32]>> {
        let mut element = held;
        while let Ok(&Form::List(List { element: inner, kind: ListKind::Array, .. })) =
            self.types.form(element)
        {
            element = inner;
        }
        if let Some(known) = self.checking.data_bits.get(&(element, class)) {
            return Some(known.clone());
        }
        let size =
            self.types.size(element, class).ok().filter(|size| (1..=MAX_ELEMENT_BYTES).contains(size))?;
        let mut bytes = vec![0; size as usize];
        let leaves = self.types.leaves(element, class, Strides::default()).ok()?;
        for (position, &leaf) in leaves.iter().enumerate() {
            let width = self.stored_as(leaf).width();
            // Clang writes the padding of a struct, and the rest of a union, as an array of bytes.
            let is_byte = |position: usize| {
                leaves.get(position).is_some_and(|&other| self.stored_as(other).width() == 8)
            };
            let may_be_padding = class == StorageClass::CrossWorkgroup
                && matches!(self.types.form(element), Ok(Form::Struct(_)))
                && is_byte(position)
                && (is_byte(position + 1) || is_byte(position.wrapping_sub(1)));
            let own = bytes.get_mut(leaf.offset as usize..)?.get_mut(..width.div_ceil(8) as usize)?;
            own.fill(if may_be_padding { 0 } else { low_bits(u64::MAX, width) as u8 });
        }
        let whole_words = if size % 4 == 0 { bytes } else { bytes.repeat(4) };
        let bits = Arc::from_iter(whole_words.as_chunks().0.iter().copied().map(u32::from_le_bytes));
        self.checking.data_bits.insert((element, class), Arc::clone(&bits));
        Some(bits)
    }

    /// `OpLifetimeStart` and `OpLifetimeStop` make a variable undefined again.
    pub(in crate::lower) fn end_lifetime(&mut self, operands: &Operands<'m>) -> Lowered<()> {
        let pointer = self.pointer(operands.at(0)?)?;
        let Some(number) = pointer.object.constant().filter(|_| pointer.offset.constant() == Some(0)) else {
            return Ok(());
        };
        let object = *self.objects.get(number);
        let is_whole = match operands.integers().next() {
            Some(0) => object.root == Some(operands.id(0)?),
            size => size >= Some(object.size.into()),
        };
        if let Some(variable) = object.root.and_then(|root| self.module.definition(root))
            && let Some(held) = held_type(self.launch, variable)
            && is_whole
            && matches!(object.space, Space::Private(_))
        {
            self.uninitialize(number, held, variable.handle);
            self.forget_variables();
        }
        Ok(())
    }
}
