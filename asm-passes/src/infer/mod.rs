//! Adds what a text leaves out. Whatever is written wins, and what the text does not decide is an error.
//!
//! The parser leaves a placeholder id for each `_`, number and member, and a hole for a literal that it cannot
//! read. It says nothing of undefined names. The passes put real ids in those places, and add instructions through a
//! [`Builder`]. An id that cannot be settled stays undefined, so the checks skip it. Where the cause may be a mistake
//! that the checks explain better, inference's own error is a [`Log::fallback_error`].
//!
//! | Modules, in order | Step |
//! |---|---|
//! | `names`, `spelling`, `misspelt` | Declare the types and constants that undefined names spell |
//! | `labels`, `literals`, `preamble` | Add first labels, branches and the memory model, and read waiting literals |
//! | `layout` | Add offsets and strides |
//! | `built_ins`, `built_in_names`, `accesses` | Declare built-ins to suit the stages that reach them |
//! | `signatures`, `worklist`, `members`, `result_types`, `constants`, `messages` | Settle each `_`, each number and each member's name, once the operands have types |
//! | `preamble`, `capabilities`, `descriptor_indexing` | Add execution modes, and the capabilities that the grammar does not ask for |
//!
//! `fragment` has the order of these steps for a text that is only a part of a module.

mod accesses;
mod built_in_names;
mod built_ins;
mod capabilities;
mod constants;
mod descriptor_indexing;
mod fragment;
mod labels;
mod layout;
mod literals;
mod members;
mod messages;
mod misspelt;
mod names;
mod preamble;
mod result_types;
mod signatures;
mod spelling;
mod worklist;

pub use built_in_names::NamedBuiltIn;
pub use capabilities::needed_by_drivers;
pub use constants::number_bits;
pub use fragment::{declare_built_ins, declare_supplied_unsigned, infer_from_text, try_without_inputs};
pub use members::{MemberName, named_members};
pub use names::defined_parts;
pub use result_types::known_site;
pub use worklist::{Outside, TypeHooks, infer_types};

use crate::place;
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::diagnostic::{Code, Log, Message, Sources, Span};
use spirv_asm_core::grammar::{Decoration, op};
use spirv_asm_core::id::Id;
use spirv_asm_core::lookup::Key;
use spirv_asm_core::parse::{Ids, WrittenId};
use spirv_asm_ir::{Builder, Decorations, Module, ReadFrom, Source, Target, terms};

/// Runs all passes in order. The module is left arranged, and lacks only what legalizing adds.
pub fn infer_module(module: &mut Module, sources: &Sources<'_>, ids: &Ids, target: Target, log: &mut Log) {
    let text = Text::new(sources, ids);
    let built_ins = append(module, |builder| {
        let only_annotated = names::only_annotated(builder.module, text);
        names::declare_spelled(builder, text, &only_annotated, log)
    });
    append(module, |builder| labels::add_labels(builder, false));
    append(module, |builder| members::resolve_in_annotations(builder, text, log));
    place::store_initializers(module, place::ContinuedFunction::default());
    append(module, |builder| constants::declare_plain_unsigned(builder, text, log));
    literals::read_late(module, text, &[op::Constant, op::SpecConstant], log);
    append(module, |builder| preamble::add_memory_model(builder, target));
    // Layout comes before merging, so that two equal arrays can get two strides.
    let input = ReadFrom::Text(sources, ids);
    place::sort(module, input, log);
    let mut rounds = layout::Rounds::default();
    append(module, |builder| layout::lay_out_buffers(builder, input, target, &mut rounds, log));
    append(module, |builder| built_ins::declare(builder, text, &built_ins, target, log));
    // The type rules compare types by id, so equal types are merged first. Sorting has reported any placement errors.
    place::arrange(module, input, &mut Log::muted());
    append(module, |builder| infer_types(builder, text, Outside::default(), target, log));
    if rounds.needs_second {
        place::arrange(module, input, &mut Log::muted());
        append(module, |builder| layout::lay_out_buffers(builder, input, target, &mut rounds, log));
    }
    literals::read_late(module, text, &[op::Switch], log);
    append(module, |builder| preamble::add_modes(builder, target));
    append(module, |builder| capabilities::add(builder, target, log));
    place::arrange(module, input, &mut Log::muted());
    if module.bound() == u32::MAX {
        log.error(Code::LIMIT, Span::default(), Message::out_of_id_numbers);
    }
}

/// Adds the memory model, the layout, the execution modes and the capabilities that an arranged module lacks.
#[inline] // Only splicing calls it.
pub fn complete_module(module: &mut Module, input: ReadFrom<'_>, target: Target, log: &mut Log) {
    let mut run = |pass: &mut dyn FnMut(&mut Builder<'_>)| {
        let mut builder = Builder::new(module);
        pass(&mut builder);
        builder.finish();
    };
    run(&mut |builder| preamble::add_memory_model(builder, target));
    let mut rounds = layout::Rounds::default();
    run(&mut |builder| layout::lay_out_buffers(builder, input, target, &mut rounds, log));
    if rounds.needs_second {
        run(&mut |builder| layout::lay_out_buffers(builder, input, target, &mut rounds, log));
    }
    run(&mut |builder| preamble::add_modes(builder, target));
    run(&mut |builder| capabilities::add(builder, target, log));
    built_ins::check_types_in_kernel(input.source(module), log);
}

/// Reads the cases of each `OpSwitch` whose selector is defined below it.
pub fn read_late_cases(module: &mut Module, sources: &Sources<'_>, ids: &Ids, log: &mut Log) {
    literals::read_late(module, Text::new(sources, ids), &[op::Switch], log);
}

/// Declares spelled names in a part of a module, where a name that spells nothing is defined elsewhere.
/// A built-in gets only its decoration, since its type and storage class depend on the stage.
pub fn declare_spelled_names(module: &mut Module, sources: &Sources<'_>, ids: &Ids) {
    let text = Text::new(sources, ids);
    append(module, |builder| {
        let mut built_ins = names::declare_spelled(builder, text, &Default::default(), &mut Log::muted());
        let decorations = Decorations::of(builder.module);
        built_ins.retain(|&(id, _)| !decorations.has(id, Decoration::BuiltIn));
        for (id, named) in built_ins {
            builder.decorate(id, text.mention(id), terms![Decoration::BuiltIn, named.built_in]);
        }
    });
    // This lets a constant of a spelled type merge with a spelled constant. One of an unknown type keeps its hole.
    literals::read_late(module, text, &[op::Constant, op::SpecConstant], &mut Log::muted());
}

/// The scalar types and the built-ins that a text may name without declaring them. The names have no `%`.
pub fn implicit_names() -> (Vec<String>, Vec<String>) {
    let types = spelling::PLAIN_NAMES.iter().map(|&(name, ..)| name.into());
    (collect_vec(types), collect_vec(built_in_names::BuiltInNames::new().all().map(String::from)))
}

/// Runs one pass. What it declares goes to the end of the module, and is left for arranging.
fn append<T>(module: &mut Module, pass: impl FnOnce(&mut Builder<'_>) -> T) -> T {
    let mut builder = Builder::appending(module);
    let outcome = pass(&mut builder);
    builder.finish();
    outcome
}

/// The text that a module was read from.
#[derive(Clone, Copy)]
pub struct Text<'a> {
    pub sources: &'a Sources<'a>,
    pub ids: &'a Ids,
    /// The number that a splice has for each `const(#name)`, as a literal, in the order of the text.
    pub constants: &'a [(Span, String)],
}

impl<'a> Text<'a> {
    pub fn new(sources: &'a Sources<'a>, ids: &'a Ids) -> Self {
        Self { sources, ids, constants: &[] }
    }

    fn source(self, module: &'a Module) -> Source<'a> {
        Source::text(module, self.sources, self.ids)
    }

    fn is_blank(self, id: Id) -> bool {
        self.ids.written(id) == WrittenId::Blank
    }

    fn is_number(self, id: Id) -> bool {
        self.ids.written(id) == WrittenId::Number
    }

    fn is_member(self, id: Id) -> bool {
        self.ids.written(id) == WrittenId::Member
    }

    /// The first mention of a name, or the only one of a placeholder.
    fn mention(self, id: Id) -> Span {
        self.ids[id].mention
    }

    fn at(self, span: Span) -> &'a [u8] {
        match self.constants.binary_search_by_key(&span.start, |(input, _)| input.start) {
            Ok(position) => self.constants[position].1.as_bytes(),
            Err(_) => &self.sources.text[span.range()],
        }
    }

    /// The name by which all files know one of the text's ids, without its `%`.
    fn name(self, id: Id) -> Option<&'a str> {
        if id.index() >= self.ids.count() || self.ids[id].is_private {
            return None;
        }
        str::from_utf8(self.at(self.mention(id)).strip_prefix(b"%")?).ok()
    }
}
