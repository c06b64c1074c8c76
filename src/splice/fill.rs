//! Fills a template's inputs in, and reads the literals that had to wait for their types.

use foldhash::{HashMap, HashSet};

use super::host::Host;
use super::id_map::IdMap;
use super::infer::TypeOf;
use super::input::{Integer, Supplied};
use super::parts::SplicedParts;
use super::reading::Reading;
use spirv_asm_compile::template::Template;
use spirv_asm_core::binary::{MAX_INSTRUCTION_WORDS, push_string};
use spirv_asm_core::diagnostic::{Code, Log, Message, Reported, Span, quoted};
use spirv_asm_core::grammar::{Entry, Kind, Operand, Quantifier, Set, WordKind, op};
use spirv_asm_core::id::{Id, IdNumber};
use spirv_asm_core::number::{FloatFormat, Scalar, integer_from_value};
use spirv_asm_core::parse::{Awaits, Hole, bad_literal, no_value, too_long, unknown_extended};
use spirv_asm_ir::{Draft, Instruction, Module, Type};
use spirv_asm_passes::place::{Identities, Identity};

/// Up to this many inputs, comparing names is quicker than hashing them.
const FEW_INPUTS: usize = 16;

/// What is wrong with the value for one hole.
pub(super) type InputError = (Code, Message);
type Filled<T = ()> = Result<T, InputError>;

/// A template with its inputs filled in.
pub(super) struct FilledModule {
    pub module: Module,
    /// What each id stands for. The template's ids come first, then those from lists and those that inference needs.
    pub identities: Identities,
    /// Whether it may have instructions that the template lacks.
    pub is_inferred: bool,
}

pub(super) fn fill(
    reading: &Reading,
    inputs: &[(&str, Supplied)],
    host: &Host<'_>,
    type_of: TypeOf<'_>,
    spliced_parts: Option<&SplicedParts>,
    log: &mut Log,
) -> Result<FilledModule, Reported> {
    let Reading { template, input_ids, with_holes, imports, without_repeats, omissions, parts, .. } = reading;
    let mut module = template.module.copy_to_fill(host.has_selected_function());
    if let Some(order) = without_repeats {
        module.set_order(order.clone());
    }
    let by_name = (inputs.len() > FEW_INPUTS)
        .then(|| inputs.iter().rev().map(|(name, value)| (name.as_bytes(), value)).collect());
    let mut id_map = IdMap { identities: module.ids().map(Identity::Own).collect(), ids: HashMap::default() };
    if let Some(spliced) = spliced_parts.filter(|_| !parts.is_empty()) {
        spliced.remove_known(parts, template, &mut module, &mut id_map);
    }
    let mut filler = Filler { template, inputs, by_name, host, id_map };
    filler.map_input_ids(input_ids, &mut module, log);
    log.stop_on_errors()?;

    // The instructions of an included file may have been removed.
    let in_copy = (!parts.is_empty()).then(|| HashSet::from_iter(module.order().iter().copied()));
    let with_holes =
        with_holes.iter().filter(|handle| in_copy.as_ref().is_none_or(|kept| kept.contains(handle)));
    let with_holes = with_holes.map(|&handle| template.module.get(handle));
    // Other holes depend on number types and imports, wherever those stand.
    let gives_context = |opcode| matches!(opcode, op::TypeInt | op::TypeFloat | op::ExtInstImport);
    for written in with_holes.clone().filter(|written| gives_context(written.opcode())) {
        filler.fill_instruction(written, &mut module, log);
    }
    log.stop_on_errors()?;
    filler.look_up_imports(imports, &mut module);
    let mut tables = Vec::new();
    for written in with_holes.clone().filter(|written| !gives_context(written.opcode())) {
        match filler.constant_input(written) {
            Some((_, Supplied::List(_))) if written.opcode() == op::Constant => tables.push(written.handle),
            Some((span, &Supplied::Boolean(value))) => {
                filler.fill_boolean(written, (span, value), &mut module, log)
            }
            // A switch waits for inference, which may give its selector's type.
            _ if written.opcode() == op::Switch && !omissions.is_empty() => {}
            _ => filler.fill_instruction(written, &mut module, log),
        }
    }
    log.stop_on_errors()?;
    let is_inferred = !omissions.is_empty() || !tables.is_empty();
    if is_inferred {
        filler.infer(&mut module, omissions, &tables, type_of, log);
        for switch in with_holes.filter(|written| written.opcode() == op::Switch && !omissions.is_empty()) {
            log.stop_on_errors()?;
            filler.fill_instruction(switch, &mut module, log);
        }
    }
    log.stop_on_errors()?;
    Ok(FilledModule { module, identities: filler.id_map.identities, is_inferred })
}

pub(super) struct Filler<'a> {
    pub template: &'a Template,
    inputs: &'a [(&'a str, Supplied)],
    by_name: Option<HashMap<&'a [u8], &'a Supplied>>,
    pub host: &'a Host<'a>,
    pub id_map: IdMap,
}

impl<'a> Filler<'a> {
    /// The value for the `#name` at `span`.
    pub fn input(&self, span: Span) -> Filled<&'a Supplied> {
        let written = self.template.text(span);
        let wanted = &written[1..];
        let found = match &self.by_name {
            Some(by_name) => by_name.get(wanted).copied(),
            None => self.inputs.iter().find(|(name, _)| name.as_bytes() == wanted).map(|(_, value)| value),
        };
        found.ok_or_else(|| (Code::BAD_INPUT, no_value(written)))
    }

    fn map_input_ids(&mut self, input_ids: &[Id], module: &mut Module, log: &mut Log) {
        let template = self.template;
        let mut has_repeats = false;
        for &id in input_ids {
            let span = template.ids[id].mention;
            match self.input(span).and_then(as_id) {
                Ok(number) => {
                    self.id_map.identities[id] = Identity::External(number);
                    has_repeats |= *self.id_map.ids.entry(number).or_insert(id) != id;
                }
                Err((code, message)) => log.error(code, span, || message),
            }
        }
        if has_repeats {
            module.merge_ids(|id| self.id_map.number(id).map_or(id, |number| self.id_map.ids[&number]));
            module.update_definitions();
        }
    }

    fn look_up_imports(&self, imports: &[Id], module: &mut Module) {
        for &import in imports {
            let id = module.representative(import);
            if let Some(set) = module.set(id).or_else(|| self.host.set(self.id_map.number(id)?)) {
                module.assume_set(id, set);
            }
        }
    }

    /// The value that Rust supplies for an `OpConstant` or an `OpSpecConstant`, unless the text says that it is a number.
    fn constant_input(&self, written: Instruction<'_>) -> Option<(Span, &'a Supplied)> {
        if !matches!(written.opcode(), op::Constant | op::SpecConstant) {
            return None;
        }
        let (_, hole) = written.holes().next().filter(|(_, hole)| hole.awaits == Awaits::Input(None))?;
        Some((hole.span, self.input(hole.span).ok()?))
    }

    fn fill_boolean(
        &self,
        written: Instruction<'_>,
        (span, value): (Span, bool),
        module: &mut Module,
        log: &mut Log,
    ) {
        let constant = module.get(written.handle);
        let Some((type_id, result)) = constant.result_type().map(|operand| operand.id).zip(constant.result())
        else {
            return;
        };
        let is_bool = module.as_type(type_id) == Some(Type::Scalar(Scalar::Bool))
            || self.id_map.number(type_id).is_some_and(|number| self.host.is_bool(number));
        if !is_bool {
            return log.error(Code::BAD_INPUT, span, || {
                Message::new("this input is a `bool`, and the constant has another type")
            });
        }
        let mut draft = module.draft(match (written.opcode(), value) {
            (op::Constant, true) => op::ConstantTrue,
            (op::Constant, false) => op::ConstantFalse,
            (_, true) => op::SpecConstantTrue,
            (_, false) => op::SpecConstantFalse,
        });
        draft.push_id(WordKind::ResultType, type_id);
        draft.push_id(WordKind::Result, result);
        draft.replace(written.handle);
    }

    /// Rewrites an instruction of the template, in the copy.
    fn fill_instruction(&mut self, written: Instruction<'a>, module: &mut Module, log: &mut Log) {
        let mut draft = module.draft(written.opcode());
        for operand in written.operands() {
            match (written.hole(operand).filter(|hole| hole.awaits != Awaits::Member), operand.id()) {
                (Some(hole), _) => {
                    if let Err((code, message)) = self.fill_hole(written, hole, &mut draft) {
                        return log.error(code, hole.span, || message);
                    }
                }
                (None, Some(id)) => draft.push_id(operand.kind, draft.module().representative(id)),
                (None, None) => draft.push(operand.kind, operand.words),
            }
        }
        let word_count = draft.word_count();
        match written.entry().filter(|_| word_count > MAX_INSTRUCTION_WORDS) {
            Some(entry) => log.error(Code::LIMIT, written.span(), || too_long(entry, word_count)),
            None => draft.replace(written.handle),
        }
    }

    fn fill_hole(&mut self, written: Instruction<'_>, hole: &Hole, draft: &mut Draft<'_>) -> Filled {
        let Hole { operand, span, awaits } = *hole;
        match awaits {
            Awaits::Input(_) => self.push_value(written, operand, self.input(span)?, draft)?,
            Awaits::List(skipped) => self.push_list(written, operand, self.items(span, skipped)?, draft)?,
            Awaits::Item(position) => {
                let item = self.items(span, position)?.next().ok_or_else(|| wrong_input("a longer list"))?;
                self.push_value(written, operand, item, draft)?;
            }
            Awaits::Choice(_) | Awaits::Member => {
                unreachable!("no word stands in for a choice, and a member stays")
            }
            Awaits::Context if matches!(operand.kind, Kind::Extended) => {
                let set = draft.module().get(written.handle).extended_set();
                draft.push(WordKind::Extended, &[self.extended_number(set, span)?]);
            }
            Awaits::Context => {
                let number_type = self.literal_type(written, operand.kind, draft.module())?;
                let text = self.template.text(span);
                let bits = number_type.parse(text).map_err(|error| bad_literal(number_type, error, text))?;
                push_number(operand, number_type, bits, draft);
            }
        }
        Ok(())
    }

    /// The instruction at `span` in a set that the parser did not know.
    fn extended_number(&self, set: Option<Set>, span: Span) -> Filled<u32> {
        let set = set.ok_or_else(|| {
            (Code::MISSING_IMPORT, Message::new("the set of this instruction is not an import of the module"))
        })?;
        let written = self.template.text(span);
        if !written.starts_with(b"#") {
            return number_of_extended_name(set, written);
        }
        match self.input(span)? {
            Supplied::Name(name) if name.set() == Some(set) => Ok(name.value),
            Supplied::Name(name) => Err((Code::BAD_INPUT, name.not_of(set))),
            _ => Err(wrong_input("an extended instruction")),
        }
    }

    /// The items of the list at `span`, after the first `skipped`.
    fn items(&self, span: Span, skipped: u8) -> Filled<impl Iterator<Item = &'a Supplied> + Clone + use<'a>> {
        Ok(self.input(span)?.items().ok_or_else(|| wrong_input("a list"))?.skip(skipped.into()))
    }

    fn push_list(
        &mut self,
        written: Instruction<'_>,
        first: &'static Operand,
        flat: impl Iterator<Item = &'a Supplied> + Clone,
        draft: &mut Draft<'_>,
    ) -> Filled {
        let second = (first.quantifier == Quantifier::Pairs).then(|| second_of_pair(written));
        if second.is_some() && !flat.clone().count().is_multiple_of(2) {
            return Err(wrong_input("whole pairs"));
        }
        let operands = [first].into_iter().chain(second).cycle();
        flat.zip(operands).try_for_each(|(item, operand)| self.push_value(written, operand, item, draft))
    }

    fn push_value(
        &mut self,
        written: Instruction<'_>,
        operand: &'static Operand,
        value: &Supplied,
        draft: &mut Draft<'_>,
    ) -> Filled {
        if operand.kind.is_id() {
            let id = self.id_map.id(as_id(value)?, || draft.new_id());
            draft.push_id(WordKind::of(operand.kind), id);
        } else if matches!(operand.kind, Kind::String) {
            let Supplied::Text(text) = value else { return Err(wrong_input("a string")) };
            if text.contains('\0') {
                return Err(wrong_input("a string without a NUL character, which would end it"));
            }
            let mut words = Vec::new();
            push_string(&mut words, text.as_bytes());
            draft.push(WordKind::String, &words);
        } else {
            let number_type = self.literal_type(written, operand.kind, draft.module())?;
            push_number(operand, number_type, bits_of(value, number_type)?, draft);
        }
        Ok(())
    }

    /// The type of a literal operand. What the fragment does not define is looked up in the builder.
    fn literal_type(&self, written: Instruction<'_>, kind: Kind, module: &Module) -> Filled<Scalar> {
        let Self { host, id_map, .. } = self;
        let instruction = module.get(written.handle);
        let found = || match module.type_of_literals(instruction) {
            Some(type_id) => {
                module.number_type(type_id).or_else(|| host.number_type(id_map.number(type_id)?))
            }
            None => host.number_type(host.type_of_value(id_map.number(instruction.selector()?.id)?)?),
        };
        let is_integer = |number_type: &Scalar| matches!(number_type, Scalar::Int { .. });
        let found = match kind {
            Kind::Number => {
                found().ok_or("the type of this constant is not an integer or float type of the module")
            }
            Kind::Case => found()
                .filter(is_integer)
                .ok_or("the selector is not an integer of the selected function or of the module"),
            Kind::Float => Ok(Scalar::F32),
            _ => Ok(Scalar::U32),
        };
        found.map_err(|reason| (Code::LITERAL_TYPE, Message::new(reason)))
    }
}

fn push_number(operand: &Operand, number_type: Scalar, bits: u64, draft: &mut Draft<'_>) {
    draft.push(WordKind::of(operand.kind), &[bits as u32, (bits >> 32) as u32][..number_type.word_count()]);
}

/// The parser read the operands by the first set that has the name, so the real set must agree with that one.
fn number_of_extended_name(set: Set, name: &[u8]) -> Filled<u32> {
    let assumed = Set::listed().find_map(|(set, _)| set.by_name(name));
    let shape = |entry: &'static Entry| {
        entry.operands.iter().map(|operand| (std::mem::discriminant(&operand.kind), operand.quantifier))
    };
    match (set.by_name(name), assumed) {
        (Some(real), Some(assumed)) if shape(real).eq(shape(assumed)) => Ok(real.value),
        (Some(_), _) => Err((
            Code::MISSING_IMPORT,
            Message::new(format!("{} has other operands in other sets", quoted(name)))
                .help("write the `OpExtInstImport` in the fragment; it merges with the module's"),
        )),
        (None, _) => Err((Code::UNKNOWN_NAME, unknown_extended(set, name))),
    }
}

/// Only `OpGroupMemberDecorate` has pairs that do not end in an id.
fn second_of_pair(instruction: Instruction<'_>) -> &'static Operand {
    match instruction.entry().map(|entry| entry.operands) {
        Some([.., Operand { quantifier: Quantifier::Pairs, .. }, second]) => second,
        _ => &Operand::ANY_IDS[0],
    }
}

pub(super) fn wrong_input(wanted: &str) -> InputError {
    (Code::BAD_INPUT, Message::new(format!("this input must be {wanted}")))
}

fn as_id(value: &Supplied) -> Filled<IdNumber> {
    match *value {
        Supplied::Integer(
            Integer { unsigned_width: None, value, .. } | Integer { is_literal: true, value, .. },
        ) => {
            let message = Message::new(format!("this input must be an id, and is the number {value}"))
                .note("an id is a `Word`; a literal or a signed integer is never taken for one")
                .help("for a constant, write the number in the text, or write `const(...)` around the input");
            Err((Code::BAD_INPUT, message))
        }
        Supplied::Integer(Integer { value: id @ 1..=0xffff_ffff, .. }) => Ok(IdNumber(id as u32)),
        _ => Err(wrong_input("an id, from 1 to 4294967295")),
    }
}

pub(super) fn bits_of(value: &Supplied, number_type: Scalar) -> Filled<u64> {
    use Scalar::Float;
    let (bits, shown): (_, &dyn std::fmt::Debug) = match (number_type, value) {
        (Scalar::Int { width, signed }, Supplied::Integer(Integer { value, .. })) => {
            (integer_from_value(*value, width, signed), value)
        }
        (Float(FloatFormat::F32), Supplied::Single(value)) => return Ok(value.to_bits().into()),
        (Float(FloatFormat::F64), Supplied::Double(value)) => return Ok(value.to_bits()),
        // A whole module takes such an integer for the float's bits, so neither reading is safe here.
        (Float(format), Supplied::Integer(Integer { unsigned_width: Some(width @ ..=16), .. }))
            if *width == format.width() =>
        {
            let wanted = format!("an `f32` or an `f64`, since a `u{width}` could be the number or its bits");
            return Err(wrong_input(&wanted));
        }
        (Float(format), Supplied::Integer(integer)) => (format.bits_of(integer.value as f64), &integer.value),
        (Float(format), Supplied::Single(value)) => (format.bits_of((*value).into()), value),
        (Float(format), Supplied::Double(value)) => (format.bits_of(*value), value),
        _ => return Err(wrong_input(&number_type.to_string())),
    };
    let message = || Message::new(format!("this input is {shown:?}, which does not fit {number_type}"));
    bits.map_err(|_| (Code::OUT_OF_RANGE, message()))
}
