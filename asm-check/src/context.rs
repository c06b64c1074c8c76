//! What the checks of a module's meaning share: its analyses, and the findings so far.

use std::cell::{Cell, OnceCell, RefCell};
use std::fmt;

use foldhash::HashSet;

use super::contents::{Contents, TypeContents};
use super::form::{ModuleForm, Repeat};
use crate::{CheckResult, OrContinue, OrUnknown, Stop, Target, ToLegalize};
use spirv_asm_core::compiled_once::{collect_vec, opaque, sort};
use spirv_asm_core::diagnostic::{Check, Log, Message};
use spirv_asm_core::grammar::{AddressingModel, Capability, Decoration, Enumerant, Role, StorageClass};
use spirv_asm_core::id::Id;
use spirv_asm_core::lookup::DenseMap;
use spirv_asm_core::target::Version;
use spirv_asm_ir::{
    AppliedDecoration, Decorations, Explorer, Features, FunctionIndex, Handle, Instruction, Module, Numbers,
    Outline, Place, Placement, Section, Source, Type, Types, Value,
};

pub(super) struct Context<'a> {
    pub source: Source<'a>,
    pub module: &'a Module,
    pub outline: &'a Outline,
    pub types: Types<'a>,
    pub decorations: Decorations<'a>,
    pub declared: Features,
    /// The declared features, plus those that a finding has reported as missing.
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
    /// Whether the addressing model is `PhysicalStorageBuffer64`.
    pub has_physical_buffers: bool,
    contents: TypeContents,
    log: RefCell<Log>,
    has_finding: DenseMap<Handle, Cell<bool>>,
    /// The decorations that faulty annotations give. `None` is an unreadable one, which may be any.
    faulty_decorations: OnceCell<HashSet<Option<Decoration>>>,
    findings_are_warnings: Cell<bool>,
    /// Present before legalizing. What legalizing will fix is recorded here and not reported.
    to_legalize: Option<&'a RefCell<ToLegalize>>,
}

impl<'a> Context<'a> {
    /// Runs `checks` with a new context, whose findings go to `log`.
    pub fn run(
        source: Source<'a>,
        form: ModuleForm,
        target: Target,
        to_legalize: Option<&'a RefCell<ToLegalize>>,
        log: &mut Log,
        checks: &dyn Fn(&Self),
    ) {
        let module = source.module;
        let types = Types::of(module);
        let decorations = Decorations::of(module);
        let addressing = if module.is_fragment() { None } else { module.addressing_model() };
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
            is_shader: form.declared.has_capability(Capability::Shader),
            is_kernel: form.declared.has_capability(Capability::Kernel),
            is_logical: addressing == Some(AddressingModel::Logical),
            has_physical_buffers: addressing == Some(AddressingModel::PhysicalStorageBuffer64),
            declared: form.declared,
            features: form.features,
            log: RefCell::new(std::mem::replace(log, Log::muted())),
            has_finding: DenseMap::filled(module.handle_count(), Cell::new(false)),
            faulty_decorations: OnceCell::new(),
            findings_are_warnings: Cell::new(false),
            to_legalize,
        };
        cx.mark_earlier_findings();
        checks(&cx);
        *log = cx.log.into_inner();
    }

    /// Makes each instruction unsound for which the log already has a finding.
    fn mark_earlier_findings(&self) {
        let mut starts = collect_vec(self.log.borrow().finding_spans().iter().map(|span| span.range().start));
        if starts.is_empty() {
            return;
        }
        sort(&mut starts);
        for instruction in self.module.instructions() {
            let range = instruction.span().range();
            let next = starts.get(starts.partition_point(|&start| start < range.start));
            if next.is_some_and(|next| range.contains(next)) {
                self.mark_unsound(instruction);
            }
        }
    }

    /// Makes an instruction unsound: later checks skip it, and know nothing of its result.
    pub fn mark_unsound(&self, instruction: Instruction<'_>) {
        if self.is_hypothetical() {
            return;
        }
        self.has_finding[instruction.handle].set(true);
        if let Some(result) = instruction.result() {
            self.types.forget(result);
        }
    }

    /// Runs a rule that compares [`Value`]s, once for each outcome that the numbers from Rust can
    /// give. A finding that depends on those becomes an assertion. The check stops only if every run stops.
    #[inline]
    pub fn for_all_inputs(&self, mut rule: impl FnMut() -> CheckResult) -> CheckResult {
        let Some(explorer) = self.module.explorer() else { return rule() };
        let mut last = Ok(());
        let has_passed = explorer.explore(&mut || {
            last = rule();
            last.is_ok()
        });
        if has_passed { Ok(()) } else { last }
    }

    /// Whether the running rule assumes something about the numbers from Rust, so that it must not affect later checks.
    pub fn is_hypothetical(&self) -> bool {
        self.module.explorer().is_some_and(Explorer::is_on_a_path)
    }

    /// Runs code that may ignore numbers from Rust without getting them refused, since no verdict depends on it.
    pub fn without_skipping<T>(&self, read: impl FnOnce() -> T) -> T {
        match self.module.explorer() {
            Some(explorer) => explorer.without_skipping(read),
            None => read(),
        }
    }

    /// Returns whether a finding is hypothetical, and if so turns it into an assertion.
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

    /// An id's decoration, unless its annotation has a finding.
    pub fn sound_decoration(&self, id: Id, kind: Decoration) -> Option<AppliedDecoration<'a>> {
        self.decorations.find(id, kind).filter(|decoration| self.is_sound(decoration.annotation))
    }

    pub fn sound_section(&self, section: Section) -> impl Iterator<Item = Instruction<'_>> {
        opaque!(self.module.section(section).filter(|&instruction| self.is_sound(instruction)))
    }

    /// A function's instructions, from its `OpFunction` to its end.
    pub fn code_of(&self, function: FunctionIndex) -> impl Iterator<Item = Instruction<'a>> + use<'a> {
        let module = self.module;
        opaque!(self.outline.functions[function].handles().map(|handle| module.get(handle)))
    }

    /// Whether a section has no faulty instruction, so that what seems to be missing from it really is.
    pub fn is_complete(&self, section: Section) -> bool {
        self.module.section(section).all(|instruction| !self.is_faulty(instruction))
            && !self.outline.has_unknown_opcode
    }

    /// Whether an instruction is unsound or mentions an undefined id.
    fn is_faulty(&self, instruction: Instruction<'_>) -> bool {
        !self.is_sound(instruction)
            || instruction.ids().any(|operand| self.module.definition(operand.id).is_none())
    }

    /// Whether an annotation with a mistake may have been meant to give this decoration.
    /// It must not be asked before the annotations have been checked.
    pub fn may_be_in_faulty_annotation(&self, decoration: Decoration) -> bool {
        let faulty = self.faulty_decorations.get_or_init(|| {
            let annotations = self.module.section(Section::Annotations);
            HashSet::from_iter(annotations.filter(|&found| self.is_faulty(found)).map(Instruction::enumerant))
        });
        self.module.is_fragment()
            || self.outline.has_unknown_opcode
            || faulty.contains(&Some(decoration))
            || faulty.contains(&None)
    }

    /// Whether an id surely lacks a decoration.
    pub fn lacks(&self, id: Id, decoration: Decoration) -> bool {
        !self.decorations.has(id, decoration) && !self.may_be_in_faulty_annotation(decoration)
    }

    pub fn is_import(&self, id: Id) -> bool {
        self.decorations.find(id, Decoration::LinkageAttributes).is_some_and(|linkage| linkage.is_import())
    }

    /// Whether the module has the capability. The builder that a fragment goes into may have any.
    pub fn may_use(&self, capability: Capability) -> bool {
        self.module.is_fragment() || self.features.has_capability(capability)
    }

    /// As [`Self::may_use`], where no other capability would do. Before legalizing, a missing one is recorded
    /// for that to add, and counts as present.
    pub fn needs(&self, capability: Capability) -> bool {
        if self.may_use(capability) {
            return true;
        }
        let Some(to_legalize) = self.to_legalize.filter(|_| !self.findings_are_warnings.get()) else {
            return false;
        };
        to_legalize.borrow_mut().capabilities.push(capability.word());
        true
    }

    /// Tells legalizing that a function takes too many steps to analyze.
    pub fn give_up_on(&self, function: FunctionIndex) {
        if let Some(to_legalize) = self.to_legalize {
            to_legalize.borrow_mut().too_costly.push(function);
        }
    }

    pub fn precedes_legalizing(&self) -> bool {
        self.to_legalize.is_some()
    }

    pub fn has_variable_pointers(&self) -> bool {
        self.may_use(Capability::VariablePointersStorageBuffer)
    }

    /// Whether pointers in a storage class have no address. Under `PhysicalStorageBuffer64`, only that class has one.
    pub fn is_logical_class(&self, class: StorageClass) -> bool {
        self.is_logical || self.has_physical_buffers && class != StorageClass::PhysicalStorageBuffer
    }

    /// The type of a value. This and the next six stop the check where [`Types`] has no answer.
    #[inline]
    pub fn type_of(&self, value: Id) -> CheckResult<Id> {
        self.types.of_value(value).or_unknown()
    }

    #[inline]
    pub fn shape(&self, type_id: Id) -> CheckResult<Type> {
        self.types.shape(type_id).or_unknown()
    }

    #[inline]
    pub fn pointer(&self, type_id: Id) -> CheckResult<(StorageClass, Id)> {
        self.types.pointer(type_id).or_unknown()
    }

    pub fn numbers(&self, type_id: Id) -> CheckResult<Numbers> {
        self.types.numbers(type_id).or_unknown()
    }

    #[inline]
    pub fn pointer_of(&self, value: Id) -> CheckResult<(StorageClass, Id)> {
        self.pointer(self.type_of(value)?)
    }

    pub fn numbers_of(&self, value: Id) -> CheckResult<Numbers> {
        self.numbers(self.type_of(value)?)
    }

    pub fn constant(&self, id: Id) -> CheckResult<Value<'a>> {
        self.types.constant(id).or_unknown()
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

    /// Reports a finding, and makes its instruction unsound.
    #[cold]
    pub fn reject(&self, check: Check, place: Place, message: &dyn Fn() -> Message) {
        if self.findings_are_warnings.get() {
            self.warn(check, place, message);
        } else if let Some(to_legalize) = self.to_legalize.filter(|_| check.is_fixed_by_structurizing()) {
            to_legalize.borrow_mut().unstructured.extend(self.outline.function_of(place.instruction));
        } else {
            self.mark_unsound(self.module.get(place.instruction));
            self.report(check, place, message);
        }
    }

    /// As [`Self::reject`], and stops the check.
    #[cold]
    pub fn fail(&self, check: Check, place: Place, message: &dyn Fn() -> Message) -> CheckResult {
        self.reject(check, place, message);
        Err(Stop::Reported)
    }

    #[cold]
    pub fn fail_with_text(&self, check: Check, place: Place, text: fmt::Arguments<'_>) -> CheckResult {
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
    pub fn only_warn(&self, check: &dyn Fn() -> CheckResult) {
        self.findings_are_warnings.set(true);
        check().or_continue();
        self.findings_are_warnings.set(false);
    }

    /// Runs a check whose finding is only a warning unless `spirv-val` enforces the rule here.
    pub fn error_if(&self, is_enforced: bool, check: &dyn Fn() -> CheckResult) -> CheckResult {
        if is_enforced {
            return check();
        }
        self.only_warn(check);
        Ok(())
    }

    /// Forgets an array or struct type after a finding about its number of parts, since the type may be the mistake.
    pub fn suspect_aggregate(&self, type_id: Id) {
        let is_aggregate = matches!(self.types.shape(type_id), Some(Type::Array { .. } | Type::Struct));
        if is_aggregate && !self.is_hypothetical() {
            self.types.forget(type_id);
        }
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

    /// Adds the definition of the id at `place` to a message that shows no other place yet.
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
            // An implied declaration has the span of its first use, which says nothing about this one.
            _ if is_implied && definition.home() == Some(Placement::Global(Section::Declarations)) => {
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

    /// `decoration` may include placeholders for its parameters, as in `Location <number>`.
    pub fn suggest_decoration(&self, message: Message, id: Id, decoration: impl fmt::Display) -> Message {
        message.help(format!("add `OpDecorate {} {decoration}`", self.source.bare_name(id)))
    }

    /// Suggests an id as the replacement for the underlined operand.
    pub fn offer(&self, message: Message, id: Id) -> Message {
        let written = self.source.written_name(id).and_then(|name| String::from_utf8(name.into()).ok());
        message.help(format!("write {}", self.name(id))).replacement(written)
    }
}
