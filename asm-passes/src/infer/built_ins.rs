//! Declares the variable that a built-in's name stands for. The stages that use it decide its type and storage class.

use std::cell::LazyCell;

use foldhash::{HashMap, HashSet};

use super::Text;
use super::accesses::{AccessKind, VariableAccess, accesses, decorated_as, is_kernel, stages_of_functions};
use super::built_in_names::{BuiltInNames, NamedBuiltIn};
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::diagnostic::{Code, Log, Message, Span};
use spirv_asm_core::grammar::ExecutionMode::{LocalSize, LocalSizeId};
use spirv_asm_core::grammar::StorageClass::{Input, Output};
use spirv_asm_core::grammar::{AddressingModel, BuiltIn, Decoration, Enumerant, StorageClass, op};
use spirv_asm_core::id::Id;
use spirv_asm_core::lookup::DenseLists;
use spirv_asm_core::number::{Scalar, parse_integer_text};
use spirv_asm_ir::{
    Builder, BuiltInRule, BuiltInType, Classes, Decorations, Expected, Instruction, Module, NewType, Number,
    Numbers, OperandValue, Section, Source, Stages, Target, Term, Type, Types, entry_points, terms,
};

/// Whether GLSL declares the built-in with `int`, and not `uint`.
#[rustfmt::skip]
fn is_signed(built_in: BuiltIn) -> bool {
    use BuiltIn::*;
    matches!(built_in, VertexIndex | InstanceIndex | VertexId | InstanceId | BaseVertex | BaseInstance | DrawIndex
        | PrimitiveId | InvocationId | Layer | ViewportIndex | PatchVertices | SampleId | SampleMask | FragStencilRefEXT
        | ViewIndex | DeviceIndex | ShadingRateKHR | InstanceCustomIndexKHR | RayGeometryIndexKHR)
}

const DECLARE_IT: &str = "declare the variable, and decorate it with `BuiltIn`";
const DECLARE_BOTH: &str = "declare one variable for each, and decorate both with `BuiltIn`";

/// What is declared for a built-in's name.
enum BuiltInDefinition {
    Variable {
        class: StorageClass,
        pointee: NewType,
        decorations: Vec<Decoration>,
    },
    /// In a shader, `WorkgroupSize` is a constant with the operands of this execution mode.
    WorkgroupSize([Term<'static>; 3]),
    /// The module has the built-in under this id.
    Declared(Id),
}

pub(super) fn declare(
    builder: &mut Builder<'_>,
    text: Text<'_>,
    named: &[(Id, NamedBuiltIn)],
    target: Target,
    log: &mut Log,
) {
    // A later splice may decorate the variable of a fragment.
    let is_fragment = builder.module.is_fragment();
    let undecorated = if is_fragment { Vec::new() } else { undecorated_variables(builder.module, text) };
    let definitions = definitions(builder.module, text, named, target, log);
    for (id, built_in) in undecorated {
        builder.decorate(id, text.mention(id), terms![Decoration::BuiltIn, built_in]);
    }
    let mut by_built_in = HashMap::default();
    let mut others = HashMap::default();
    for (id, built_in, definition) in definitions {
        let span = text.mention(id);
        match definition {
            BuiltInDefinition::Declared(other) => _ = others.insert(id, other),
            BuiltInDefinition::WorkgroupSize(size) => declare_size(builder, id, size, span),
            BuiltInDefinition::Variable { class, pointee, decorations } => {
                // A built-in has several names, and one variable.
                let first = *by_built_in.entry(vec![built_in.word(), class.word()]).or_insert(id);
                if first != id {
                    others.insert(id, first);
                    continue;
                }
                let pointer = builder.declare_type(&NewType::Pointer(class, pointee.into()), span);
                builder.add(op::Variable, span, terms![pointer, id, class]);
                for kind in decorations {
                    let terms = terms![kind, built_in];
                    builder.decorate(id, span, &terms[..if kind == Decoration::BuiltIn { 2 } else { 1 }]);
                }
            }
        }
    }
    if !others.is_empty() {
        builder.module.merge_ids(|id| others.get(&id).copied().unwrap_or(id));
    }
}

/// Reports a kernel's built-in variables of the wrong type. A splice has to choose the type before the module is whole.
#[inline] // Only splicing calls it.
pub(super) fn check_types_in_kernel(source: Source<'_>, log: &mut Log) {
    let module = source.module;
    if !is_kernel(module) {
        return;
    }
    let types = Types::of(module);
    let decorations = Decorations::of(module);
    for variable in module.section(Section::Declarations).filter(|value| value.opcode() == op::Variable) {
        let Some(id) = variable.result() else { continue };
        if let Some(built_in) = decorations.find(id, Decoration::BuiltIn).and_then(|given| given.enumerant())
            && let Some(BuiltInRule { holds: BuiltInType::One(expected), .. }) = kernel_rule(module, built_in)
            && variable_type(&types, id).is_some_and(|stored| !expected.admits(stored, &types))
        {
            log.error(Code::INFER, variable.span(), || {
                let expected = source.describe_expected(expected);
                Message::new(format!("in this kernel, `{built_in}` is {expected}"))
                    .help("splice `OpMemoryModel` before the first built-in, whose type depends on it")
            });
        }
    }
}

fn kernel_rule(module: &Module, built_in: BuiltIn) -> Option<BuiltInRule> {
    let is_32_bit = module.addressing_model() == Some(AddressingModel::Physical32);
    BuiltInRule::of_kernels(built_in, if is_32_bit { 32 } else { 64 })
}

fn declare_size(builder: &mut Builder<'_>, id: Id, size: [Term<'_>; 3], span: Span) {
    let vector = builder.numbers(Numbers::new(Scalar::U32, 3), span);
    let is_fixed = matches!(size[0], Term::Number(..));
    let [x, y, z] = size.map(|term| match term {
        Term::Number(_, number) => Term::Id(builder.unsigned(number, span, None)),
        id => id,
    });
    let opcode = if is_fixed { op::ConstantComposite } else { op::SpecConstantComposite };
    builder.add(opcode, span, terms![vector, id, x, y, z]);
}

/// An operand of `LocalSize` or `LocalSizeId`.
fn size_term(mode: Instruction<'_>, size: OperandValue<'_>) -> Term<'static> {
    let number = mode.hole(size).map_or(Number::Bits(size.word().into()), |hole| Number::Input(hole.span));
    size.id().map_or(Term::Number(Scalar::U32, number), Term::Id)
}

/// The input and output variables that have a built-in's name, and neither a `BuiltIn` nor a `Location`.
fn undecorated_variables(module: &Module, text: Text<'_>) -> Vec<(Id, BuiltIn)> {
    // Most modules have no such name, and need none of these tables.
    let tables = LazyCell::new(|| (BuiltInNames::new(), Decorations::of(module), Types::of(module)));
    let undecorated = |variable: Instruction<'_>| {
        let is_interface = matches!(variable.storage_class(), Some(Input | Output));
        let id = variable.result().filter(|_| is_interface && variable.opcode() == op::Variable)?;
        let name = text.name(id).filter(|name| name.starts_with("gl_"))?;
        let (names, decorations, types) = &*tables;
        let is_block = types.shape(variable_type(types, id)?)? == Type::Struct;
        let has = |kind| decorations.has(id, kind);
        let is_plain = !is_block && !has(Decoration::BuiltIn) && !has(Decoration::Location);
        is_plain.then_some((id, names.get(name)?.built_in))
    };
    collect_vec(module.section(Section::Declarations).filter_map(undecorated))
}

/// The type that a variable points to, or its element type if that is an array.
fn variable_type(types: &Types<'_>, variable: Id) -> Option<Id> {
    Some(types.without_array(types.pointer(types.of_value(variable)?)?.1))
}

fn definitions(
    module: &Module,
    text: Text<'_>,
    named: &[(Id, NamedBuiltIn)],
    target: Target,
    log: &mut Log,
) -> Vec<(Id, BuiltIn, BuiltInDefinition)> {
    if named.is_empty() {
        return Vec::new();
    }
    let types = &Types::of(module);
    let decorations = Decorations::of(module);
    let function_stages = stages_of_functions(module);
    let all_accesses = accesses(module, &collect_vec(named.iter().map(|&(id, _)| id)));
    let all_accesses = DenseLists::new(module.id_count(), &all_accesses);
    let mut definitions = Vec::new();
    for &(id, NamedBuiltIn { built_in, is_input }) in named {
        let written = decorations.find(id, Decoration::BuiltIn).and_then(|given| given.enumerant());
        let built_in = written.unwrap_or(built_in);
        let accesses = &all_accesses[id];
        let mut stages =
            accesses.iter().fold(Stages::NONE, |all, access| all.or(function_stages[access.function]));
        if stages == Stages::NONE {
            let listing =
                entry_points(module).filter(|(entry, _)| entry.interface().any(|listed| listed.id == id));
            stages = listing.fold(stages, |all, (_, stage)| all.or(stage));
        }
        if stages == Stages::NONE && module.is_fragment() {
            stages = likely_stages(module, built_in);
        }
        let is_kernel = stages == Stages::KERNEL || stages == Stages::NONE && is_kernel(module);
        let usage = Usage { built_in, is_input, stages, is_kernel, accesses, types, text };
        match usage.definition(target) {
            Ok(mut definition) => {
                if let BuiltInDefinition::Variable { decorations: wanted, .. } = &mut definition {
                    wanted.retain(|&kind| !decorations.has(id, kind));
                }
                definitions.push((id, built_in, definition));
            }
            Err(message) => log.error(Code::INFER, text.mention(id), || message),
        }
    }
    definitions
}

/// The calls that reach a fragment's code may come later. Its stages are taken to be those of the entry points that have the built-in.
fn likely_stages(module: &Module, built_in: BuiltIn) -> Stages {
    let all = entry_points(module).fold(Stages::NONE, |all, (_, stage)| all.or(stage));
    let allowed = BuiltInRule::of_shaders(built_in).map_or(Stages::NONE, |rule| rule.input.or(rule.output));
    all.without(Stages::ALL.without(allowed))
}

/// One name of a built-in, with all that the module does with it.
struct Usage<'a> {
    built_in: BuiltIn,
    is_input: bool,
    /// Empty if no entry point reaches the name.
    stages: Stages,
    is_kernel: bool,
    accesses: &'a [VariableAccess<'a>],
    types: &'a Types<'a>,
    text: Text<'a>,
}

impl Usage<'_> {
    fn definition(&self, target: Target) -> Result<BuiltInDefinition, Message> {
        let Self { built_in, stages, .. } = *self;
        if built_in == BuiltIn::WorkgroupSize && !self.is_kernel {
            return self.declared(None)?.map_or_else(|| self.workgroup_size(), Ok);
        }
        let rules = self.rules(target)?;
        let class = self.storage_class(rules)?;
        if let Some(declared) = self.declared(Some(class))? {
            return Ok(declared);
        }
        let is_per_vertex = rules.output.includes(Stages::VERTEX);
        let is_arrayed = match class {
            Input => is_per_vertex && stages.overlaps(Stages::TESSELLATION.or(Stages::GEOMETRY)),
            _ => stages.overlaps(Stages::MESH) || is_per_vertex && stages.overlaps(Stages::CONTROL),
        };
        if is_arrayed {
            let problem =
                format!("this stage has an array of `{built_in}`, whose length the name does not say");
            return Err(Message::new(problem).help(DECLARE_IT));
        }
        let (BuiltInType::One(part) | BuiltInType::Array(part, _)) = rules.holds;
        let is_integer = matches!(part, Expected::Numbers(set) if set.has_any(Classes::UNSIGNED));
        let mut decorations = vec![Decoration::BuiltIn];
        if matches!(built_in, BuiltIn::TessLevelOuter | BuiltIn::TessLevelInner) {
            decorations.push(Decoration::Patch);
        }
        if is_integer && class == Input && stages.overlaps(Stages::FRAGMENT) {
            decorations.push(Decoration::Flat);
        }
        Ok(BuiltInDefinition::Variable { class, pointee: self.pointee(rules.holds)?, decorations })
    }

    fn rules(&self, target: Target) -> Result<BuiltInRule, Message> {
        let built_in = self.built_in;
        let rules = match built_in {
            _ if self.is_kernel => kernel_rule(self.types.module, built_in),
            BuiltIn::VertexId | BuiltIn::InstanceId if !self.stages.overlaps(Stages::RAY) => {
                let index =
                    if built_in == BuiltIn::VertexId { BuiltIn::VertexIndex } else { BuiltIn::InstanceIndex };
                if target.is_vulkan() {
                    let message = Message::new(format!("Vulkan has no `{built_in}` here"));
                    return Err(message.suggest(format!("%gl_{index}")));
                }
                BuiltInRule::of_shaders(index)
            }
            _ => BuiltInRule::of_shaders(built_in),
        };
        let whose = if self.is_kernel { "a kernel" } else { "a shader" };
        rules.ok_or_else(|| {
            Message::new(format!("no type is known for `{built_in}` in {whose}")).help(DECLARE_IT)
        })
    }

    fn storage_class(&self, rules: BuiltInRule) -> Result<StorageClass, Message> {
        let Self { built_in, stages, types, .. } = *self;
        let allows = |allowed: Stages| allowed != Stages::NONE && allowed.includes(stages);
        let does = |kind| self.accesses.iter().any(|access| access.kind == kind);
        let either = rules.input.or(rules.output);
        let mut pointers = self.accesses.iter().filter(|access| access.kind == AccessKind::Pointer);
        let written =
            pointers.find_map(|access| Some(types.pointer(access.instruction.result_type()?.id)?.0));
        let ambiguous = |problem| Err(Message::new(format!("`{built_in}` is {problem}")).help(DECLARE_BOTH));
        match (allows(rules.input), allows(rules.output) && !self.is_input) {
            (true, true) if written == Some(Output) => Ok(Output),
            (true, true) if does(AccessKind::Write) && does(AccessKind::Read) && stages != Stages::NONE => {
                ambiguous("read and written, and is both an input and an output here")
            }
            (true, true) if does(AccessKind::Write) => Ok(Output),
            (true, _) => Ok(Input),
            (false, true) => Ok(Output),
            _ if either.includes(stages) && !self.is_input => {
                ambiguous("an input of one stage that uses this name, and an output of another")
            }
            _ => {
                let allowed = if self.is_input { rules.input } else { either };
                let message =
                    Message::new(format!("the {} stage has no `{built_in}`", stages.without(allowed)));
                Err(message.note(format!("it is for {allowed}")))
            }
        }
    }

    /// The variable in `class`, or with no class the constant, that the text itself decorates as this built-in.
    fn declared(&self, class: Option<StorageClass>) -> Result<Option<BuiltInDefinition>, Message> {
        let Self { built_in, types, .. } = *self;
        let module = types.module;
        let mut decorated = HashSet::default();
        let mut blocks = HashSet::default();
        for (id, member) in decorated_as(module, built_in) {
            decorated.insert(id);
            _ = if member.is_some() { blocks.insert(id) } else { blocks.remove(&id) };
        }
        let declarations = module.section(Section::Declarations);
        for value in declarations.filter(|value| value.storage_class() == class) {
            let Some(id) = value.result_type().and(value.result()) else { continue };
            if decorated.contains(&id) {
                return Ok(Some(BuiltInDefinition::Declared(id)));
            }
            if variable_type(types, id).is_some_and(|block| blocks.contains(&block)) {
                let name = self.text.source(module).name(id);
                let message = Message::new(format!("the module has `{built_in}` as a member of {name}"));
                return Err(message.help("reach it with `OpAccessChain`"));
            }
        }
        Ok(None)
    }

    fn workgroup_size(&self) -> Result<BuiltInDefinition, Message> {
        let module = self.types.module;
        let modes = module.section(Section::ExecutionModes);
        let sizes =
            collect_vec(modes.filter(|mode| matches!(mode.enumerant(), Some(LocalSize | LocalSizeId))));
        if sizes.len() > 1
            && let Some((_, input)) = sizes.iter().find_map(|size| size.holes().next())
        {
            let message =
                Message::new("this name stands for one size, and those of the entry points may differ");
            let message = message.related(input.span, "this number comes from Rust");
            return Err(message.help("declare the constant with `OpConstantComposite`"));
        }
        const AFTER_ENTRY_POINT: usize = 2;
        let agreed = sizes.first().filter(|first| {
            let size = first.words().get(AFTER_ENTRY_POINT..);
            first.is_readable() && sizes.iter().all(|other| other.words().get(AFTER_ENTRY_POINT..) == size)
        });
        let size = agreed.map(|&mode| collect_vec(mode.operands().skip(2).map(|size| size_term(mode, size))));
        size.unwrap_or_default().try_into().map(BuiltInDefinition::WorkgroupSize).map_err(|_| {
            Message::new("the module has no one size of a workgroup for this name to stand for")
                .help("give every entry point the same `LocalSize`, or declare the constant")
        })
    }

    /// The variable's type. A type written on a load, a stored value or an access chain wins, if the built-in may have it.
    fn pointee(&self, holds: BuiltInType) -> Result<NewType, Message> {
        let types = self.types;
        let direct =
            || self.accesses.iter().filter(|access| access.is_direct).map(|access| access.instruction);
        let (BuiltInType::One(part) | BuiltInType::Array(part, _)) = holds;
        let fits = |&id: &Id| match (holds, types.shape(id)) {
            (BuiltInType::One(_), Some(_)) => part.admits(id, types),
            (BuiltInType::Array(..), Some(Type::Array { element, .. })) => part.admits(element, types),
            _ => false,
        };
        let mut whole = direct().filter_map(|instruction| match instruction.opcode() {
            op::Load => Some(instruction.result_type()?.id),
            op::Store => types.of_value(instruction.first_ids::<2>()?[1].id),
            _ => None,
        });
        if let Some(id) = whole.find(fits) {
            return Ok(NewType::Declared(id));
        }
        let pointed = direct().find_map(|chain| types.numbers(types.pointer(chain.result_type()?.id)?.1));
        let usual = if is_signed(self.built_in) { Classes::SIGNED } else { Classes::UNSIGNED };
        let no_type = || Message::new("this built-in has no usual type").help(DECLARE_IT);
        let Expected::Numbers(set) = part else { return Err(no_type()) };
        let set = pointed.map_or(set, |numbers| set.with_class(Classes::of(numbers.scalar)));
        let part = NewType::Numbers(set.with_class(usual).with_width(32).only().ok_or_else(no_type)?);
        Ok(match holds {
            BuiltInType::One(_) => part,
            BuiltInType::Array(_, Some(length)) => NewType::Array(part.into(), length as u32),
            BuiltInType::Array(..) if self.built_in == BuiltIn::SampleMask => NewType::Array(part.into(), 1),
            BuiltInType::Array(..) => NewType::Array(part.into(), self.length_by_indices()?),
        })
    }

    /// As in GLSL, an array without a length ends with the highest element that is used.
    fn length_by_indices(&self) -> Result<u32, Message> {
        if self.types.module.is_fragment() {
            let problem =
                format!("a later splice may need more elements of `{}` than this one", self.built_in);
            return Err(Message::new(problem).help(DECLARE_IT));
        }
        let length_for = |access: &VariableAccess<'_>| {
            let [_, index] = access.instruction.first_ids().filter(|_| access.kind == AccessKind::Pointer)?;
            let value = match self.text.is_number(index.id) {
                true => parse_integer_text(self.text.at(self.text.mention(index.id))).ok()?,
                false => self.types.integer(index.id)?,
            };
            u32::try_from(value).ok()?.checked_add(1)
        };
        let mut length = 1;
        for access in self.accesses.iter().filter(|access| access.is_direct) {
            length = length.max(length_for(access).ok_or_else(|| {
                Message::new(format!("only constant indices can give `{}` its length", self.built_in))
                    .related(access.instruction.span(), "this has none")
                    .help(DECLARE_IT)
            })?);
        }
        Ok(length)
    }
}
