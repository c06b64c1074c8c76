//! What the checks of a module's meaning share: its analyses, and the findings so far.

use std::cell::{Cell, OnceCell, RefCell};
use std::fmt;

use foldhash::HashSet;

use super::contents::{Contents, TypeContents};
use super::form::{ModuleForm, Repeat};
use super::{Target, ToLegalize};
use crate::compiled_once::opaque;
use crate::diagnostic::{Check, Log, Message};
use crate::grammar::{Role, kind};
use crate::id::Id;
use crate::lookup::DenseMap;
use crate::module::analysis::{Decorations, Features, Type};
use crate::module::{FunctionIndex, Handle, Home, Instruction, Module, Outline, Place, Section, Source};
use crate::symbolic::Explorer;
use crate::target::Version;
use crate::typing::Types;

/// `None` ends the check of one thing, because it has a finding or because something about it is not known.
pub(super) type Progress = Option<()>;

/// `require!(cx, condition, Check, place, format...)` returns with a finding unless the condition holds.
macro_rules! require {
    ($cx:expr, $holds:expr, $check:ident, $place:expr, $($text:tt)+) => {
        let holds: bool = $holds;
        if !holds {
            return $cx.refuse($crate::diagnostic::Check::$check, $place, format_args!($($text)+));
        }
    };
}
pub(super) use require;

pub(super) struct Context<'a> {
    pub source: Source<'a>,
    pub module: &'a Module,
    pub outline: &'a Outline,
    pub types: Types<'a>,
    pub decorations: Decorations<'a>,
    pub declared: Features,
    /// With those that a finding has asked for.
    pub features: Features,
    pub target: Target,
    pub version: Version,
    pub has_known_edges: DenseMap<FunctionIndex, bool>,
    pub repeated_types: Vec<Repeat>,
    pub is_vulkan: bool,
    pub is_shader: bool,
    pub is_kernel: bool,
    /// Whether the addressing model is `Logical`.
    pub is_logical: bool,
    /// Whether it is `PhysicalStorageBuffer64`.
    pub has_physical_buffers: bool,
    contents: TypeContents,
    log: RefCell<Log>,
    has_finding: DenseMap<Handle, Cell<bool>>,
    /// The decorations of annotations that have a mistake. An empty name stands for any.
    misapplied: OnceCell<HashSet<&'static str>>,
    findings_are_warnings: Cell<bool>,
    /// Before legalizing, what that will see to is noted here and not reported.
    to_legalize: Option<&'a RefCell<ToLegalize>>,
}

impl<'a> Context<'a> {
    pub fn lend(
        source: Source<'a>,
        form: ModuleForm,
        target: Target,
        to_legalize: Option<&'a RefCell<ToLegalize>>,
        log: &mut Log,
        checks: &dyn Fn(&Self),
    ) {
        let (module, features) = (source.module, form.features);
        let (types, decorations) = (Types::of(module), Decorations::of(module));
        let is_whole = !module.is_fragment();
        let cx = Self {
            source,
            module,
            outline: module.outline(),
            contents: TypeContents::of(&types, &decorations),
            types,
            decorations,
            target,
            version: module.version.version,
            has_known_edges: form.has_known_edges,
            repeated_types: form.repeated_types,
            is_vulkan: target.is_vulkan(),
            is_shader: form.declared.has_capability("Shader"),
            is_kernel: form.declared.has_capability("Kernel"),
            is_logical: is_whole && module.addressing_model() == Some("Logical"),
            has_physical_buffers: is_whole && module.addressing_model() == Some("PhysicalStorageBuffer64"),
            declared: form.declared,
            features,
            log: RefCell::new(std::mem::replace(log, Log::muted())),
            has_finding: DenseMap::filled(module.handle_count(), Cell::new(false)),
            misapplied: OnceCell::new(),
            findings_are_warnings: Cell::new(false),
            to_legalize,
        };
        cx.blame_earlier_findings();
        checks(&cx);
        *log = cx.log.into_inner();
    }

    fn blame_earlier_findings(&self) {
        let mut starts = Vec::from_iter(self.log.borrow().blamed().iter().map(|span| span.range().start));
        if starts.is_empty() {
            return;
        }
        starts.sort_unstable();
        for instruction in self.module.instructions() {
            let range = instruction.span().range();
            let next = starts.get(starts.partition_point(|&start| start < range.start));
            if next.is_some_and(|next| range.contains(next)) {
                self.blame(instruction);
            }
        }
    }

    /// Later checks pass over the instruction, and know nothing of its result.
    pub fn blame(&self, instruction: Instruction<'_>) {
        if self.is_hypothetical() {
            return;
        }
        self.has_finding[instruction.handle].set(true);
        instruction.result().into_iter().for_each(|result| self.types.forget(result));
    }

    /// Runs a rule that compares [`Value`](crate::symbolic::Value)s, once for each outcome that the numbers from Rust can
    /// give. A finding that depends on those becomes an assertion.
    #[inline]
    pub fn for_all_inputs(&self, mut rule: impl FnMut() -> Progress) -> Progress {
        match self.module.explorer() {
            Some(explorer) => explorer.explore(&mut || rule().is_some()).then_some(()),
            None => rule(),
        }
    }

    /// Whether the running rule assumes something about the numbers from Rust, so that it must not affect later checks.
    pub fn is_hypothetical(&self) -> bool {
        self.module.explorer().is_some_and(Explorer::is_on_a_path)
    }

    /// Runs code that may pass over numbers from Rust, since no verdict depends on what it makes of them.
    pub fn without_skipping<T>(&self, read: impl FnOnce() -> T) -> T {
        match self.module.explorer() {
            Some(explorer) => explorer.without_skipping(read),
            None => read(),
        }
    }

    /// Makes a hypothetical finding an assertion. Returns whether it is one.
    fn assert_against(&self, check: Check, is_warning: bool, message: &dyn Fn() -> Message) -> bool {
        let Some(explorer) = self.module.explorer().filter(|explorer| explorer.is_on_a_path()) else {
            return false;
        };
        if !self.log.borrow().allows(check) {
            explorer.forbid_path(Some(check), is_warning, explorer.without_skipping(message).into_text());
        }
        true
    }

    /// Whether it is readable, and has no finding so far.
    #[inline]
    pub fn is_sound(&self, instruction: Instruction<'_>) -> bool {
        instruction.is_readable() && !self.has_finding[instruction.handle].get()
    }

    pub fn sound_definition(&self, id: Id) -> Option<Instruction<'a>> {
        self.module.definition(id).filter(|&definition| self.is_sound(definition))
    }

    pub fn sound_section(&self, section: Section) -> impl Iterator<Item = Instruction<'_>> {
        opaque!(self.outline.section(self.module, section).filter(|&instruction| self.is_sound(instruction)))
    }

    /// Whether nothing that seems to be missing from a section could be there with a mistake.
    pub fn is_complete(&self, section: Section) -> bool {
        let is_whole = |it: Instruction<'_>| self.is_sound(it) && it.ids().all(|it| self.is_defined(it.id));
        self.outline.section(self.module, section).all(is_whole) && !self.outline.has_unknown_opcode
    }

    fn is_defined(&self, id: Id) -> bool {
        self.module.definition(id).is_some()
    }

    /// Whether an annotation with a mistake may have been meant to give this decoration.
    /// It must not be asked before the annotations have been checked.
    pub fn may_be_in_faulty_annotation(&self, decoration: &str) -> bool {
        let misapplied = self.misapplied.get_or_init(|| {
            let annotations = self.outline.section(self.module, Section::Annotations);
            let faulty =
                annotations.filter(|&it| !self.is_sound(it) || !it.ids().all(|it| self.is_defined(it.id)));
            let names = faulty.map(|it| it.enumerant(&kind::Decoration).map_or("", |(name, _)| name));
            names.chain(self.outline.has_unknown_opcode.then_some("")).collect()
        });
        self.module.is_fragment() || misapplied.contains(decoration) || misapplied.contains("")
    }

    /// Whether an id surely lacks a decoration.
    pub fn lacks(&self, id: Id, decoration: &str) -> bool {
        !self.decorations.has(id, decoration) && !self.may_be_in_faulty_annotation(decoration)
    }

    /// Whether the module has the capability. The builder that a fragment goes into may have any.
    pub fn may_use(&self, capability: &str) -> bool {
        self.module.is_fragment() || self.features.has_capability(capability)
    }

    /// As [`Self::may_use`], where the module is invalid without the capability and no other would do.
    pub fn needs(&self, capability: &str) -> bool {
        let to_legalize = self.to_legalize.filter(|_| !self.findings_are_warnings.get());
        let entry = || kind::Capability.by_name(capability.as_bytes());
        if self.may_use(capability) {
            return true;
        }
        let Some((to_legalize, entry)) = to_legalize.zip(entry()) else { return false };
        to_legalize.borrow_mut().capabilities.insert(entry.value);
        true
    }

    pub fn give_up_on(&self, function: FunctionIndex) {
        self.to_legalize.iter().for_each(|it| it.borrow_mut().too_costly.push(function));
    }

    pub fn precedes_legalizing(&self) -> bool {
        self.to_legalize.is_some()
    }

    pub fn has_variable_pointers(&self) -> bool {
        self.may_use("VariablePointersStorageBuffer")
    }

    /// Whether pointers in a storage class have no address. Physical storage buffers leave the other classes so.
    pub fn is_logical_class(&self, class: &str) -> bool {
        self.is_logical || self.has_physical_buffers && class != "PhysicalStorageBuffer"
    }

    /// Whether a type that is known has any of `contents`, itself or in a part.
    #[inline]
    pub fn holds(&self, type_id: Id, contents: Contents) -> bool {
        self.contents.holds(type_id, contents) && self.types.get(type_id).is_some()
    }

    pub fn name(&self, id: Id) -> String {
        self.source.name(id)
    }

    pub fn describe(&self, type_id: Id) -> String {
        self.without_skipping(|| self.source.describe(type_id))
    }

    /// Reports a finding, and blames its instruction. Returns `None`.
    #[cold]
    pub fn fail(&self, check: Check, place: Place, message: &dyn Fn() -> Message) -> Progress {
        if self.findings_are_warnings.get() {
            self.warn(check, place, message);
        } else if let Some(to_legalize) = self.to_legalize.filter(|_| check.is_of_structure()) {
            to_legalize.borrow_mut().unstructured.extend(self.outline.function_of(place.instruction));
        } else {
            self.blame(self.module.get(place.instruction));
            self.report(check, place, message);
        }
        None
    }

    #[cold]
    pub fn refuse(&self, check: Check, place: Place, text: fmt::Arguments<'_>) -> Progress {
        self.fail(check, place, &|| Message::new(text.to_string()))
    }

    /// Reports a finding after which its instruction may still be trusted.
    #[cold]
    pub fn report(&self, check: Check, place: Place, message: &dyn Fn() -> Message) {
        if self.assert_against(check, false, message) {
            return;
        }
        self.source.report(check, place, &mut self.log.borrow_mut(), || {
            self.without_skipping(|| self.with_definition(message(), place))
        });
    }

    /// Runs a check of a rule that `spirv-val` does not enforce, so that its finding is a warning.
    #[cold]
    pub fn only_warn(&self, check: &dyn Fn() -> Progress) {
        self.findings_are_warnings.set(true);
        check();
        self.findings_are_warnings.set(false);
    }

    /// Runs a check whose finding is only a warning unless `spirv-val` enforces the rule here.
    pub fn error_if(&self, is_enforced: bool, check: &dyn Fn() -> Progress) -> Progress {
        if is_enforced {
            return check();
        }
        self.only_warn(check);
        Some(())
    }

    /// After a finding about the number of its parts, an array or a struct may be what is wrong. Returns `None`.
    pub fn suspect_aggregate(&self, type_id: Id) -> Progress {
        if matches!(self.types.shape(type_id)?, Type::Array { .. } | Type::Struct) && !self.is_hypothetical()
        {
            self.types.forget(type_id);
        }
        None
    }

    /// Reports something that `spirv-val` accepts, as a warning.
    #[cold]
    pub fn warn(&self, check: Check, place: Place, message: &dyn Fn() -> Message) {
        if self.assert_against(check, true, message) {
            return;
        }
        self.log.borrow_mut().check_warning(check, self.module.get(place.instruction).span(), || {
            self.without_skipping(|| self.with_definition(message(), place)).or_at(self.source.span(place))
        });
    }

    /// A message about an id that shows no other place shows the id's definition.
    fn with_definition(&self, message: Message, place: Place) -> Message {
        let used = self.module.get(place.instruction).used_ids().find(|used| used.place == place);
        match used.filter(|_| !message.has_related()) {
            Some(used) => self.show_definition(message, used.id),
            None => message,
        }
    }

    /// Labels the definition of an id with what it is.
    pub fn show_definition(&self, message: Message, id: Id) -> Message {
        let Some(definition) = self.module.definition(id) else { return message };
        let is_implied = definition.origin().is_implied();
        let label = match definition.result_type() {
            // Where something was first needed says nothing about this use.
            _ if is_implied && definition.home() == Some(Home::Global(Section::Declarations)) => {
                return message;
            }
            _ if definition.has_role(Role::Type) => "declared here".into(),
            Some(result_type)
                if definition.function_type().is_none() && !self.source.is_blank(result_type.id) =>
            {
                format!("defined here, as {}", self.describe(result_type.id))
            }
            _ => "defined here".into(),
        };
        message.related(self.source.result_span(definition), label)
    }

    /// Labels another place.
    pub fn show(&self, message: Message, place: Place, label: &str) -> Message {
        message.related(self.source.span(place), label)
    }

    /// `decoration` has its parameters too.
    pub fn suggest_decoration(&self, message: Message, id: Id, decoration: &str) -> Message {
        message.help(format!("add `OpDecorate {} {decoration}`", self.source.bare_name(id)))
    }

    /// Offers an id in the place of the operand.
    pub fn offer(&self, message: Message, id: Id) -> Message {
        let written = self.source.written_name(id).and_then(|name| String::from_utf8(name.into()).ok());
        message.help(format!("write {}", self.name(id))).replacement(written)
    }
}
