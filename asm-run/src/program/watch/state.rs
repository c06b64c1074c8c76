//! The log buffer, and what each invocation keeps for itself while it runs.
//!
//! A shader has both in global variables. A kernel may have none, so it takes the log as one more argument,
//! and passes a pointer to its state to each function.

use foldhash::HashMap;

use super::LogBuffer;
use super::code::{CodeWriter, start_of};
use super::log::{CHUNK_HEADER_WORDS, FAULT_FIELDS, declare_log_scope, declare_log_type};
use crate::program::{Api, ChosenEntryPoint, Delivery, Program, parameters};
use spirv_asm_core::grammar::{
    AddressingModel, BuiltIn, Capability, Decoration, FunctionControl, Mask, StorageClass, op,
};
use spirv_asm_core::id::Id;
use spirv_asm_core::number::Scalar;
use spirv_asm_core::target::Version;
use spirv_asm_ir::{
    Anchor, AppliedDecoration, Features, FunctionIndex, Instruction, Module, Section, Type, terms,
};

/// The state's members that are a `u32`. The array of gathered words follows, and in a kernel the log and the
/// addresses of its buffers.
#[derive(Clone, Copy)]
pub(super) enum StateMember {
    /// The position among all invocations, with x changing fastest.
    Invocation,
    /// Zero if the invocation is not watched, or has found the log full.
    Logs,
    /// How many words of the array are in use.
    Gathered,
    /// One more than the number of the first bound that failed, or zero.
    Fault,
    IndexLow,
    IndexHigh,
}

const ARRAY_MEMBER: usize = StateMember::IndexHigh as usize + 1;
const LOG_MEMBER: usize = ARRAY_MEMBER + 1;
const FIRST_ADDRESS_MEMBER: usize = LOG_MEMBER + 1;

/// The module's `GlobalInvocationId` variable. One that the entry point lists is preferred.
pub(super) fn find_invocation_id(program: &Program) -> Option<Id> {
    let module = &program.module;
    let decorations = module.decorations();
    let listed = module.get(program.entry.declaration).interface().map(|variable| variable.id);
    let variables = program.section(Section::Declarations).filter(|global| global.opcode() == op::Variable);
    let mut candidates = listed.chain(variables.filter_map(Instruction::result));
    let built_in = |id| decorations.find(id, Decoration::BuiltIn).and_then(AppliedDecoration::enumerant);
    candidates.find(|&id| built_in(id) == Some(BuiltIn::GlobalInvocationId))
}

pub(super) struct State {
    /// The arguments whose addresses are kept.
    buffers: Vec<Id>,
    is_kernel: bool,
    /// The width of a `size_t`, which is that of a global invocation id.
    pub address_width: u32,
    class: StorageClass,
    pointer_type: Id,
    log_class: StorageClass,
    log_pointer_type: Id,
    /// A global variable, or a parameter of the entry point.
    log: Id,
    pub log_scope: Id,
    /// The entry point's pointer to the state.
    own: Id,
    /// The state's id in each other function of a kernel.
    passed: HashMap<FunctionIndex, Id>,
}

impl State {
    pub fn declare(
        code: &mut CodeWriter<'_>,
        entry: &ChosenEntryPoint,
        LogBuffer { delivery, size }: LogBuffer,
        buffers: &[Id],
        most_gathered: u32,
    ) -> Self {
        let is_kernel = entry.api == Api::OpenCl;
        let address_width =
            if code.module().addressing_model() == Some(AddressingModel::Physical64) { 64 } else { 32 };
        let (class, log_class) = match code.module().version.version {
            _ if is_kernel => (StorageClass::Function, StorageClass::CrossWorkgroup),
            version if version < Version::v1(3) => (StorageClass::Private, StorageClass::Uniform),
            _ => (StorageClass::Private, StorageClass::StorageBuffer),
        };
        if address_width == 64 && !Features::of(code.module()).has_capability(Capability::Int64) {
            code.builder.add(op::Capability, code.span, terms![Capability::Int64]);
        }
        let log_type = declare_log_type(code, log_class, size);
        let log_pointer_type = code.pointer_type(log_class, log_type);
        let word = code.unsigned_type(32, 1);
        let length = code.constant(CHUNK_HEADER_WORDS + most_gathered);
        let mut members = vec![word; ARRAY_MEMBER];
        members.push(code.declare(op::TypeArray, terms![word, length]));
        if is_kernel {
            members.push(log_pointer_type);
            members.resize(members.len() + buffers.len(), code.unsigned_type(address_width, 1));
        }
        let state_type = code.declare(op::TypeStruct, terms![&members[..]]);
        let pointer_type = code.pointer_type(class, state_type);
        let [log, own] = code.new_ids();
        let mut state = Self {
            buffers: buffers.into(),
            is_kernel,
            address_width,
            class,
            pointer_type,
            log_class,
            log_pointer_type,
            log,
            log_scope: declare_log_scope(code),
            own,
            passed: HashMap::default(),
        };
        match delivery {
            Delivery::Descriptor { set, binding, .. } => {
                code.builder.add(op::Variable, code.span, terms![pointer_type, own, class]);
                code.builder.add(op::Variable, code.span, terms![log_pointer_type, log, log_class]);
                for (kind, number) in [(Decoration::DescriptorSet, set), (Decoration::Binding, binding)] {
                    code.builder.decorate(log, code.span, terms![kind, number]);
                }
            }
            _ => state.add_parameters(code, entry),
        }
        for &function in &entry.functions {
            allow_side_effects(code.builder.module, function);
        }
        state
    }

    fn add_parameters(&mut self, code: &mut CodeWriter<'_>, entry: &ChosenEntryPoint) {
        // For each function that changes, the type of its new parameter.
        let mut changed = HashMap::default();
        for (position, &index) in entry.functions.iter().enumerate() {
            let module = code.module();
            let function = &module.outline().functions[index];
            let Some(definition) = function.definition().filter(|_| function.has_label) else { continue };
            let definition = module.get(definition);
            let Some(name) = definition.result() else { continue };
            let Some(signature) = definition.function_type() else { continue };
            let last = parameters(module, index).last().unwrap_or(definition).handle;
            let parts = Vec::from_iter(module.type_parts(signature.id));
            let (type_id, parameter) = match position {
                0 => (self.log_pointer_type, self.log),
                _ => (self.pointer_type, *self.passed.entry(index).or_insert(code.new_id())),
            };
            let longer = code.declare(op::TypeFunction, terms![&parts[..], type_id]);
            code.builder.module.set_id(signature.place, longer);
            code.go_to(Anchor::After(last));
            code.effect(op::FunctionParameter, &[type_id, parameter]);
            changed.insert(name, type_id);
        }

        let module = code.module();
        let calls = module.instructions().filter_map(|call| {
            let type_id = *changed.get(&call.callee()?.id)?;
            let caller = module.outline().function_of(call.handle)?;
            Some((call.handle, type_id, caller, Vec::from_iter(call.ids().map(|operand| operand.id))))
        });
        for (call, type_id, caller, mut operands) in Vec::from_iter(calls) {
            // A function that the entry point does not reach never runs.
            let is_reached = caller == entry.functions[0] || self.passed.contains_key(&caller);
            operands.push(if is_reached { self.pointer_in(caller) } else { code.null(type_id) });
            code.go_to(Anchor::InPlaceOf(call));
            code.effect(op::FunctionCall, &operands);
        }
    }

    /// Fills the state at the start of the entry point. The error says why the module cannot be instrumented.
    pub fn start(
        &self,
        code: &mut CodeWriter<'_>,
        entry: &ChosenEntryPoint,
        invocation_id: Option<Id>,
        invocations: [u32; 3],
        watched: Option<[u32; 3]>,
    ) -> Result<(), &'static str> {
        let obstacle = "its `GlobalInvocationId` is no vector of three integers";
        let first_block = code.module().outline().functions[entry.functions[0]].blocks.values().first();
        code.go_to(first_block.and_then(|block| start_of(code.module(), block)).ok_or(obstacle)?);
        if self.is_kernel {
            code.write(op::Variable, terms![self.pointer_type, self.own, self.class]);
            let member = self.member(code, self.own, LOG_MEMBER, self.log_pointer_type);
            code.effect(op::Store, &[member, self.log]);
        }
        for (position, &buffer) in self.buffers.iter().enumerate() {
            let size_type = code.unsigned_type(self.address_width, 1);
            let address = code.value(op::ConvertPtrToU, size_type, &[buffer]);
            let member = self.member(code, self.own, FIRST_ADDRESS_MEMBER + position, size_type);
            code.effect(op::Store, &[member, address]);
        }

        let [x, y, mut position] = self.load_invocation_id(code, invocation_id).ok_or(obstacle)?;
        for (coordinate, size) in [(y, invocations[1]), (x, invocations[0])] {
            let size = code.constant(size);
            let before = code.word(op::IMul, &[position, size]);
            position = code.word(op::IAdd, &[before, coordinate]);
        }
        let [zero, one, header] = code.constants([0, 1, CHUNK_HEADER_WORDS]);
        let logs = watched.map_or(one, |id @ [x, y, z]| {
            if (0..3).any(|axis| id[axis] >= invocations[axis]) {
                return zero;
            }
            let watched = code.constant(x + invocations[0] * (y + invocations[1] * z));
            let is_watched = code.condition(op::IEqual, &[position, watched]);
            code.word(op::Select, &[is_watched, one, zero])
        });
        self.set(code, self.own, StateMember::Invocation, position);
        self.set(code, self.own, StateMember::Logs, logs);
        self.set(code, self.own, StateMember::Gathered, header);
        for member in FAULT_FIELDS {
            self.set(code, self.own, member, zero);
        }
        Ok(())
    }

    fn load_invocation_id(&self, code: &mut CodeWriter<'_>, declared: Option<Id>) -> Option<[Id; 3]> {
        let variable = declared.unwrap_or_else(|| {
            let vector = code.unsigned_type(self.address_width, 3);
            let variable = code.new_id();
            let pointer_type = code.pointer_type(StorageClass::Input, vector);
            code.builder.add(op::Variable, code.span, terms![pointer_type, variable, StorageClass::Input]);
            let built_in = terms![Decoration::BuiltIn, BuiltIn::GlobalInvocationId];
            code.builder.decorate(variable, code.span, built_in);
            variable
        });
        let module = code.module();
        let vector = module.pointee_of(variable)?;
        let Type::Vector { component, count: 3 } = module.as_type(vector)? else { return None };
        let Scalar::Int { width, signed: is_signed } = module.number_type(component)? else { return None };
        let loaded = code.value(op::Load, vector, &[variable]);
        Some([0, 1, 2].map(|index| match code.extract(component, loaded, index) {
            part if width != 32 => code.word(op::UConvert, &[part]),
            part if is_signed => code.word(op::Bitcast, &[part]),
            part => part,
        }))
    }

    pub fn pointer_in(&self, function: FunctionIndex) -> Id {
        self.passed.get(&function).copied().unwrap_or(self.own)
    }

    /// A function that takes `parameter_types`. `body` gets its pointer to the state, and those parameters.
    pub fn function(
        &self,
        code: &mut CodeWriter<'_>,
        parameter_types: &[Id],
        body: impl FnOnce(&mut CodeWriter<'_>, Id, &[Id]),
    ) -> Id {
        let mut all = parameter_types.to_vec();
        all.extend(self.is_kernel.then_some(self.pointer_type));
        code.function(&all, |code, parameters| {
            let (own, passed) = parameters.split_at(parameter_types.len());
            body(code, passed.first().copied().unwrap_or(self.own), own);
        })
    }

    /// Calls a function that [`Self::function`] made.
    pub fn call(&self, code: &mut CodeWriter<'_>, function: Id, state: Id, arguments: &[Id]) {
        let mut arguments = arguments.to_vec();
        arguments.extend(self.is_kernel.then_some(state));
        code.call(function, &arguments);
    }

    pub fn get(&self, code: &mut CodeWriter<'_>, state: Id, field: StateMember) -> Id {
        let word = code.unsigned_type(32, 1);
        self.load(code, state, field as usize, word)
    }

    pub fn set(&self, code: &mut CodeWriter<'_>, state: Id, field: StateMember, value: Id) {
        let word = code.unsigned_type(32, 1);
        let member = self.member(code, state, field as usize, word);
        code.effect(op::Store, &[member, value]);
    }

    /// The address of one of [`Bounds::buffers`](super::Bounds::buffers).
    pub fn address(&self, code: &mut CodeWriter<'_>, state: Id, buffer: usize) -> Id {
        let size_type = code.unsigned_type(self.address_width, 1);
        self.load(code, state, FIRST_ADDRESS_MEMBER + buffer, size_type)
    }

    /// A pointer to a word of the log.
    pub fn log_word(&self, code: &mut CodeWriter<'_>, state: Id, position: Id) -> Id {
        let log =
            if self.is_kernel { self.load(code, state, LOG_MEMBER, self.log_pointer_type) } else { self.log };
        word_in(code, self.log_class, log, 0, position)
    }

    /// A pointer to a word of the invocation's own array.
    pub fn gathered_word(&self, code: &mut CodeWriter<'_>, state: Id, position: Id) -> Id {
        word_in(code, self.class, state, ARRAY_MEMBER, position)
    }

    fn load(&self, code: &mut CodeWriter<'_>, state: Id, member: usize, type_id: Id) -> Id {
        let member = self.member(code, state, member, type_id);
        code.value(op::Load, type_id, &[member])
    }

    fn member(&self, code: &mut CodeWriter<'_>, state: Id, member: usize, type_id: Id) -> Id {
        let pointer_type = code.pointer_type(self.class, type_id);
        let index = code.constant(member as u32);
        code.value(op::AccessChain, pointer_type, &[state, index])
    }
}

/// A pointer to a word of the array that is a member of `holder`.
fn word_in(code: &mut CodeWriter<'_>, class: StorageClass, holder: Id, member: usize, position: Id) -> Id {
    let word = code.unsigned_type(32, 1);
    let member = code.constant(member as u32);
    let pointer_type = code.pointer_type(class, word);
    code.value(op::AccessChain, pointer_type, &[holder, member, position])
}

/// A compiler may drop or merge the calls of a function that claims to write nothing.
fn allow_side_effects(module: &mut Module, function: FunctionIndex) {
    let definition = module.outline().functions[function].definition();
    if let Some(control) = definition.and_then(|handle| module.get(handle).mask_operand::<FunctionControl>())
    {
        let claims = FunctionControl::Pure.with(FunctionControl::Const);
        module.set_word(control.place, control.word() & !claims.word());
    }
}
