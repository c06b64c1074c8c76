//! Declares the variables that the names of built-ins stand for, as the stages that use them have them.

use foldhash::HashMap;

use super::accesses::{AccessKind, VariableAccess, accesses, decorated_as, is_kernel, stages_of_functions};
use super::built_in_names::{BuiltInNames, NamedBuiltIn};
use super::declarer::NewType;
use super::{Declarer, Text};
use crate::check::Target;
use crate::diagnostic::{Code, Log, Message, Span};
use crate::grammar::{Entry, kind, op};
use crate::id::Id;
use crate::module::analysis::{Decorations, Stages, Type, entry_points};
use crate::module::{Instruction, Module, Number, OperandValue, Section, Term};
use crate::number::{NumberType, parse_integer_text};
use crate::typing::{BuiltIn, Class, Expected, Holds, NumberShape, Types};

/// GLSL has these as `int`, and the others as `uint`.
#[rustfmt::skip]
const SIGNED: &[&str] = &[
    "VertexIndex", "InstanceIndex", "VertexId", "InstanceId", "BaseVertex", "BaseInstance", "DrawIndex", "PrimitiveId",
    "InvocationId", "Layer", "ViewportIndex", "PatchVertices", "SampleId", "SampleMask", "FragStencilRefEXT", "ViewIndex",
    "DeviceIndex", "ShadingRateKHR", "InstanceCustomIndexKHR", "RayGeometryIndexKHR",
];

const DECLARE_IT: &str = "declare the variable, and decorate it with `BuiltIn`";

/// What a name becomes.
enum BuiltInDefinition {
    Variable {
        class: &'static str,
        pointee: NewType,
        decorations: Vec<&'static str>,
    },
    /// In a shader, `WorkgroupSize` is a constant with the operands of this execution mode.
    WorkgroupSize([Term<'static>; 3]),
    /// The module has the built-in under this id.
    Declared(Id),
}

pub(super) fn declare(
    declarer: &mut Declarer<'_>,
    text: Text<'_>,
    named: &[(Id, NamedBuiltIn)],
    target: Target,
    log: &mut Log,
) {
    let undecorated = undecorated_variables(declarer.module, text);
    let meanings =
        if named.is_empty() { Vec::new() } else { meanings(declarer.module, text, named, target, log) };
    for (id, entry) in undecorated {
        declarer.decorate(id, text.mention(id), &[Term::Name("BuiltIn"), Term::Name(entry.name)]);
    }
    let (mut by_built_in, mut others) = (HashMap::default(), HashMap::default());
    for (id, entry, meaning) in meanings {
        let span = text.mention(id);
        match meaning {
            BuiltInDefinition::Declared(other) => _ = others.insert(id, other),
            BuiltInDefinition::WorkgroupSize(size) => declare_size(declarer, id, size, span),
            BuiltInDefinition::Variable { class, pointee, decorations } => {
                // A built-in has several names, and one variable.
                let first = *by_built_in.entry((entry.value, class)).or_insert(id);
                if first != id {
                    others.insert(id, first);
                    continue;
                }
                let pointer = declarer.declare_type(&NewType::Pointer(class, pointee.into()), span);
                declarer.add(op::Variable, span, &[Term::Id(pointer), Term::Id(id), Term::Name(class)]);
                for name in decorations {
                    let terms = [Term::Name(name), Term::Name(entry.name)];
                    declarer.decorate(id, span, &terms[..if name == "BuiltIn" { 2 } else { 1 }]);
                }
            }
        }
    }
    if !others.is_empty() {
        declarer.module.merge_ids(|id| others.get(&id).copied().unwrap_or(id));
    }
}

fn declare_size(declarer: &mut Declarer<'_>, id: Id, size: [Term<'_>; 3], span: Span) {
    let vector = declarer.numbers(NumberShape { count: 3, ..NumberShape::U32 }, span);
    let is_fixed = matches!(size[0], Term::Number(..));
    let components = size.map(|term| match term {
        Term::Number(_, number) => Term::Id(declarer.unsigned(number, span, None)),
        id => id,
    });
    let opcode = if is_fixed { op::ConstantComposite } else { op::SpecConstantComposite };
    declarer.add(opcode, span, &[&[Term::Id(vector), Term::Id(id)][..], &components].concat());
}

/// An operand of `LocalSize` or `LocalSizeId`.
fn size_term(mode: Instruction<'_>, size: OperandValue<'_>) -> Term<'static> {
    let number = mode.hole(size).map_or(Number::Bits(size.word().into()), |hole| Number::Input(hole.span));
    size.id().map_or(Term::Number(NumberType::U32, number), Term::Id)
}

/// The inputs and outputs that the text declares under a built-in's name, and gives neither that nor a location.
fn undecorated_variables(module: &Module, text: Text<'_>) -> Vec<(Id, &'static Entry)> {
    let declarations = module.outline().section(module, Section::Declarations);
    let variables = declarations
        .filter(|it| it.opcode() == op::Variable && matches!(it.storage_class(), Some("Input" | "Output")));
    let named = variables
        .filter_map(|it| Some((it.result()?, text.name(it.result()?).filter(|it| it.starts_with("gl_"))?)));
    let named = Vec::from_iter(named);
    if named.is_empty() {
        return Vec::new();
    }
    let (names, decorations, types) = (BuiltInNames::new(), Decorations::of(module), Types::of(module));
    let is_block =
        |id| held_type(&types, id).and_then(|it| types.shape(it)).is_none_or(|it| it == Type::Struct);
    let lacking = named.into_iter().filter(|&(id, _)| {
        !decorations.has(id, "BuiltIn") && !decorations.has(id, "Location") && !is_block(id)
    });
    lacking.filter_map(|(id, name)| Some((id, names.get(name)?.entry))).collect()
}

/// What a variable holds, or holds an array of.
fn held_type(types: &Types<'_>, variable: Id) -> Option<Id> {
    Some(types.without_array(types.pointer(types.of_value(variable)?)?.1))
}

fn meanings(
    module: &Module,
    text: Text<'_>,
    named: &[(Id, NamedBuiltIn)],
    target: Target,
    log: &mut Log,
) -> Vec<(Id, &'static Entry, BuiltInDefinition)> {
    let (types, decorations, function_stages) =
        (Types::of(module), Decorations::of(module), stages_of_functions(module));
    let all_accesses = accesses(module, named.iter().map(|&(id, _)| id));
    let mut meanings = Vec::new();
    for &(id, NamedBuiltIn { entry, is_input }) in named {
        let written = decorations.find(id, "BuiltIn").and_then(|it| it.first_parameter()?.enumerant());
        let (entry, accesses) = (written.unwrap_or(entry), &all_accesses[&id][..]);
        let mut stages = accesses.iter().fold(Stages::NONE, |all, it| all.or(function_stages[it.function]));
        if stages == Stages::NONE {
            let listing = entry_points(module).filter(|(it, _)| it.interface().any(|it| it.id == id));
            stages = listing.fold(stages, |all, (_, stage)| all.or(stage));
        }
        let is_kernel = stages == Stages::KERNEL || stages == Stages::NONE && is_kernel(module);
        let it = Use {
            id,
            entry,
            is_input,
            stages,
            is_kernel,
            accesses,
            types: &types,
            decorations: &decorations,
            text,
        };
        match it.meaning(target) {
            Ok(meaning) => meanings.push((id, entry, meaning)),
            Err(message) => log.error(Code::INFER, text.mention(id), || message),
        }
    }
    meanings
}

/// One name of a built-in, with all that the module does with it.
struct Use<'a> {
    id: Id,
    entry: &'static Entry,
    is_input: bool,
    /// None if no entry point reaches it.
    stages: Stages,
    is_kernel: bool,
    accesses: &'a [VariableAccess<'a>],
    types: &'a Types<'a>,
    decorations: &'a Decorations<'a>,
    text: Text<'a>,
}

impl Use<'_> {
    fn meaning(&self, target: Target) -> Result<BuiltInDefinition, Message> {
        let name = self.entry.name;
        if name == "WorkgroupSize" && !self.is_kernel {
            return self.declared(None)?.map_or_else(|| self.workgroup_size(), Ok);
        }
        let rules = self.rules(target)?;
        let class = self.storage_class(rules)?;
        if let Some(declared) = self.declared(Some(class))? {
            return Ok(declared);
        }
        let has_one_for_each = match class {
            "Input" => {
                rules.output.includes(Stages::VERTEX)
                    && self.stages.overlaps(Stages::TESSELLATION.or(Stages::GEOMETRY))
            }
            _ => {
                self.stages.overlaps(Stages::MESH)
                    || rules.output.includes(Stages::VERTEX) && self.stages.overlaps(Stages::CONTROL)
            }
        };
        if has_one_for_each {
            let message = Message::new(format!(
                "this stage has an array of `{name}`, whose length the name does not say"
            ));
            return Err(message.help(DECLARE_IT));
        }
        let is_integer = matches!(rules.holds, Holds::One(Expected::Numbers(it)) | Holds::Array(Expected::Numbers(it), _) if it.has_class(Class::Unsigned));
        let wanted = [
            ("BuiltIn", true),
            ("Patch", name.starts_with("TessLevel")),
            ("Flat", is_integer && class == "Input" && self.stages.overlaps(Stages::FRAGMENT)),
        ];
        let lacking =
            wanted.into_iter().filter(|&(name, is_due)| is_due && !self.decorations.has(self.id, name));
        Ok(BuiltInDefinition::Variable {
            class,
            pointee: self.pointee(rules.holds)?,
            decorations: lacking.map(|it| it.0).collect(),
        })
    }

    fn rules(&self, target: Target) -> Result<BuiltIn, Message> {
        let (name, module) = (self.entry.name, self.types.module);
        let rules = match name {
            _ if self.is_kernel => BuiltIn::of_kernels(
                name,
                if module.addressing_model() == Some("Physical32") { 32 } else { 64 },
            ),
            "VertexId" | "InstanceId" if !self.stages.overlaps(Stages::RAY) => {
                let of_vulkan = name.replace("Id", "Index");
                if target.is_vulkan() {
                    return Err(Message::new(format!("Vulkan has no `{name}` here"))
                        .suggest(format!("%gl_{of_vulkan}")));
                }
                BuiltIn::of_shaders(&of_vulkan)
            }
            _ => BuiltIn::of_shaders(name),
        };
        let whose = if self.is_kernel { "a kernel" } else { "a shader" };
        rules
            .ok_or_else(|| Message::new(format!("no type is known for `{name}` in {whose}")).help(DECLARE_IT))
    }

    fn storage_class(&self, rules: BuiltIn) -> Result<&'static str, Message> {
        let (name, stages) = (self.entry.name, self.stages);
        let allows = |allowed: Stages| allowed != Stages::NONE && allowed.includes(stages);
        let does = |kind| self.accesses.iter().any(|it| it.kind == kind);
        let either = rules.input.or(rules.output);
        let mut pointers = self.accesses.iter().filter(|it| it.kind == AccessKind::Pointer);
        let written = pointers.find_map(|it| Some(self.types.pointer(it.instruction.result_type()?.id)?.0));
        match (allows(rules.input), allows(rules.output) && !self.is_input) {
            (true, true) if written == Some("Output") => Ok("Output"),
            (true, true) if does(AccessKind::Write) && does(AccessKind::Read) && stages != Stages::NONE => {
                Err(Message::new(format!(
                    "`{name}` is read and written, and is both an input and an output here"
                ))
                .help("declare one variable for each, and decorate both with `BuiltIn`"))
            }
            (true, true) if does(AccessKind::Write) => Ok("Output"),
            (true, _) => Ok("Input"),
            (false, true) => Ok("Output"),
            _ if either.includes(stages) && !self.is_input => Err(Message::new(format!(
                "`{name}` is an input of one stage that uses this name, and an output of another"
            ))
            .help("declare one variable for each, and decorate both with `BuiltIn`")),
            _ => {
                let allowed = if self.is_input { rules.input } else { either };
                let message = Message::new(format!("the {} stage has no `{name}`", stages.without(allowed)));
                Err(message.note(format!("it is for {allowed}")))
            }
        }
    }

    /// The variable in `class`, or else the constant, that the text has made this built-in.
    fn declared(&self, class: Option<&str>) -> Result<Option<BuiltInDefinition>, Message> {
        let (module, types) = (self.types.module, self.types);
        let is_member: HashMap<_, _> =
            decorated_as(module, self.entry.name).map(|(id, it)| (id, it.is_some())).collect();
        let values =
            module.outline().section(module, Section::Declarations).filter(|it| it.result_type().is_some());
        for id in values.filter(|it| it.storage_class() == class).filter_map(Instruction::result) {
            if is_member.contains_key(&id) {
                return Ok(Some(BuiltInDefinition::Declared(id)));
            }
            if held_type(types, id).is_some_and(|block| is_member.get(&block) == Some(&true)) {
                let name = self.text.source(module).name(id);
                return Err(Message::new(format!(
                    "the module has `{}` as a member of {name}",
                    self.entry.name
                ))
                .help("reach it with `OpAccessChain`"));
            }
        }
        Ok(None)
    }

    fn workgroup_size(&self) -> Result<BuiltInDefinition, Message> {
        let module = self.types.module;
        let is_size = |it: &Instruction<'_>| {
            matches!(it.enumerant(&kind::ExecutionMode), Some(("LocalSize" | "LocalSizeId", _)))
        };
        let sizes = Vec::from_iter(module.outline().section(module, Section::ExecutionModes).filter(is_size));
        if let [_, _, ..] = sizes[..]
            && let Some((_, input)) = sizes.iter().find_map(|size| size.holes().next())
        {
            return Err(Message::new(
                "this name stands for one size, and those of the entry points may differ",
            )
            .related(input.span, "this number comes from Rust")
            .help("declare the constant with `OpConstantComposite`"));
        }
        const AFTER_ENTRY_POINT: usize = 2;
        let agreed = sizes.first().filter(|first| {
            let size = first.words().get(AFTER_ENTRY_POINT..);
            first.is_readable() && sizes.iter().all(|other| other.words().get(AFTER_ENTRY_POINT..) == size)
        });
        let size = agreed
            .into_iter()
            .flat_map(|&mode| mode.operands().skip(2).map(move |size| size_term(mode, size)));
        Vec::from_iter(size).try_into().map(BuiltInDefinition::WorkgroupSize).map_err(|_| {
            Message::new("the module has no one size of a workgroup for this name to stand for")
                .help("give every entry point the same `LocalSize`, or declare the constant")
        })
    }

    /// A type that the text gives the whole value or a pointer into it wins, if the built-in may have it.
    fn pointee(&self, holds: Holds) -> Result<NewType, Message> {
        let types = self.types;
        let direct = || self.accesses.iter().filter(|it| it.is_direct).map(|it| it.instruction);
        let (Holds::One(part) | Holds::Array(part, _)) = holds;
        let fits = |&id: &Id| match (holds, types.shape(id)) {
            (Holds::One(_), Some(_)) => part.admits(id, types),
            (Holds::Array(..), Some(Type::Array { element, .. })) => part.admits(element, types),
            _ => false,
        };
        let mut whole = direct().filter_map(|it| match it.opcode() {
            op::Load => Some(it.result_type()?.id),
            op::Store => types.of_value(it.first_ids::<2>()?[1].id),
            _ => None,
        });
        if let Some(id) = whole.find(fits) {
            return Ok(NewType::Declared(id));
        }
        let pointed = direct().find_map(|it| types.numbers(types.pointer(it.result_type()?.id)?.1));
        let usual = if SIGNED.contains(&self.entry.name) { Class::Signed } else { Class::Unsigned };
        let shape = match part {
            Expected::Numbers(set) => {
                pointed.map_or(set, |it| set.with_class(it.class)).with_class(usual).with_width(32).only()
            }
            _ => None,
        };
        let part = NewType::Numbers(
            shape.ok_or_else(|| Message::new("this built-in has no usual type").help(DECLARE_IT))?,
        );
        Ok(match holds {
            Holds::One(_) => part,
            Holds::Array(_, Some(length)) => NewType::Array(part.into(), length as u32),
            Holds::Array(..) if self.entry.name == "SampleMask" => NewType::Array(part.into(), 1),
            Holds::Array(..) => NewType::Array(part.into(), self.length_by_indices()?),
        })
    }

    /// As in GLSL, an array without a length ends with the highest element that is used.
    fn length_by_indices(&self) -> Result<u32, Message> {
        let index = |access: &VariableAccess<'_>| {
            let [_, index] = access.instruction.first_ids().filter(|_| access.kind == AccessKind::Pointer)?;
            let value = match self.text.is_number(index.id) {
                true => parse_integer_text(self.text.at(self.text.mention(index.id))).ok()?,
                false => self.types.integer(index.id)?,
            };
            u32::try_from(value).ok()?.checked_add(1)
        };
        let mut direct = self.accesses.iter().filter(|it| it.is_direct);
        direct.try_fold(1, |length, access| {
            Ok(length.max(index(access).ok_or_else(|| {
                Message::new(format!("only constant indices can give `{}` its length", self.entry.name))
                    .related(access.instruction.span(), "this has none")
                    .help(DECLARE_IT)
            })?))
        })
    }
}
