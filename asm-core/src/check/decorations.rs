//! Each decoration suits its target, and contradicts no other.

use foldhash::HashMap;

use super::context::{Context, Progress, require};
use crate::diagnostic::{Check, Message, one_of};
use crate::grammar::{FIRST_OF_EXTENSIONS, Role, kind, op};
use crate::module::analysis::{Decoration, Type};
use crate::module::{IdOperand, Instruction, OperandValue, Section};
use crate::target::Version;
use crate::typing::Meaning;

const EXCLUSIVE: [[&str; 2]; 4] = [
    ["Block", "BufferBlock"],
    ["Restrict", "Aliased"],
    ["RowMajor", "ColMajor"],
    ["FPFastMathMode", "NoContraction"],
];

/// What a decoration may be given to.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Suits {
    Member,
    Struct,
    ArrayOrPointerType,
    SpecConstant,
    Variable,
    /// A variable, or a parameter that is a pointer.
    MemoryObject,
    Value,
    Wrapping,
    Anything,
}

/// What a decoration suits, and whether it suits a member too.
#[rustfmt::skip]
fn suits(decoration: &str) -> (Suits, bool) {
    match decoration {
        "RowMajor" | "ColMajor" | "MatrixStride" => (Suits::Member, true),
        "Block" | "BufferBlock" | "GLSLShared" | "GLSLPacked" | "CPacked" => (Suits::Struct, false),
        "ArrayStride" => (Suits::ArrayOrPointerType, false),
        "SpecId" => (Suits::SpecConstant, false),
        "Invariant" | "Location" => (Suits::Variable, true),
        "Constant" | "Index" | "Binding" | "DescriptorSet" | "InputAttachmentIndex" => (Suits::Variable, false),
        "NoPerspective" | "Flat" | "Patch" | "Centroid" | "Sample" | "Restrict" | "Volatile" | "Coherent"
        | "NonWritable" | "NonReadable" | "XfbBuffer" | "XfbStride" | "Component" | "Stream"
        | "PerPrimitiveEXT" => (Suits::MemoryObject, true),
        "Aliased" | "RestrictPointer" | "AliasedPointer" => (Suits::MemoryObject, false),
        "Uniform" | "UniformId" => (Suits::Value, false),
        "NoSignedWrap" | "NoUnsignedWrap" => (Suits::Wrapping, false),
        "SaturatedConversion" | "FuncParamAttr" | "FPRoundingMode" | "FPFastMathMode" | "LinkageAttributes"
        | "NoContraction" | "Alignment" | "MaxByteOffset" | "NonUniform" => (Suits::Anything, false),
        _ => (Suits::Anything, true),
    }
}

pub(super) fn check(cx: &Context<'_>) {
    let mut given = HashMap::default();
    for annotation in cx.sound_section(Section::Annotations) {
        if takes_member_from_rust(annotation) {
            // It may be the decoration that any member seems to lack. It is checked once for each member later.
            cx.blame(annotation);
        } else if let Some(group) = annotation.applied_group() {
            check_group_use(cx, annotation, group);
        } else if let Some((decoration, target)) = Decoration::given_by(annotation).zip(annotation.target()) {
            check_annotation(cx, decoration, target).and_then(|()| {
                (cx.decorations.applications(target.id).len() > 1).then_some(())?;
                let rival = EXCLUSIVE.iter().find(|pair| pair.contains(&decoration.name));
                let key = (target.id, decoration.member, rival.map_or(decoration.name, |pair| pair[0]));
                let first = cx.module.get(given.insert(key, annotation.handle)?);
                check_repeat(cx, decoration, Decoration::given_by(first)?)
            });
        }
    }
}

fn takes_member_from_rust(annotation: Instruction<'_>) -> bool {
    let members = annotation.decorated().filter(|decorated| decorated.member.is_some());
    let mut operands =
        members.filter_map(|member| annotation.operand_at(member.target.place.word as usize + 1));
    annotation.has_hole() && operands.any(|operand| annotation.hole(operand).is_some())
}

fn check_group_use(cx: &Context<'_>, annotation: Instruction<'_>, group: IdOperand) -> Progress {
    let is_group = |id| Some(cx.sound_definition(id)?.opcode() == op::DecorationGroup);
    require!(
        cx,
        is_group(group.id)?,
        Decoration,
        group.place,
        "{} is no decoration group",
        cx.name(group.id)
    );
    for target in annotation.decorated().map(|decorated| decorated.target) {
        require!(cx, !is_group(target.id)?, Decoration, target.place, "a group cannot be applied to a group");
        if annotation.opcode() == op::GroupMemberDecorate {
            check_member(cx, target, annotation.operand_at(target.place.word as usize + 1)?)?;
        }
    }
    Some(())
}

pub(super) fn check_member(cx: &Context<'_>, structure: IdOperand, member: OperandValue<'_>) -> Progress {
    if matches!(cx.types.meaning(structure.id), Meaning::Unknown | Meaning::Type(None)) {
        return None;
    }
    let (count, name) = (cx.module.part_count(structure.id), || cx.name(structure.id));
    let is_struct = cx.types.shape(structure.id) == Some(Type::Struct);
    require!(
        cx,
        is_struct,
        Decoration,
        structure.place,
        "{} is no struct type, so it has no members",
        name()
    );
    let Some(number) = cx.module.get(member.place.instruction).number(member) else { return Some(()) };
    cx.for_all_inputs(|| {
        if number < count {
            return Some(());
        }
        cx.fail(Check::Decoration, member.place, &|| {
            let text = format!("{} has no member {number}", name());
            cx.show_definition(Message::new(text), structure.id)
                .note(format!("it has {count}, numbered from 0"))
        });
        cx.suspect_aggregate(structure.id)
    })
}

fn check_annotation(cx: &Context<'_>, decoration: Decoration<'_>, target: IdOperand) -> Progress {
    let (annotation, name, place) = (decoration.annotation, decoration.name, decoration.place());
    let (suits, suits_member) = suits(name);
    let takes_id = annotation.used_ids().nth(1).is_some();
    let is_settled = !name.ends_with("INTEL") && !name.ends_with("ALTERA") && !name.ends_with("AMDX");
    if matches!(annotation.opcode(), op::Decorate | op::DecorateId) && is_settled {
        let opcode = if takes_id { "OpDecorateId" } else { "OpDecorate" };
        require!(
            cx,
            annotation.name() == opcode,
            Decoration,
            annotation.place(),
            "`{name}` is given with `{opcode}`"
        );
    }
    if decoration.member.is_some() {
        check_member(cx, target, annotation.operand_at(target.place.word as usize + 1)?)?;
        require!(cx, suits_member, Decoration, place, "`{name}` cannot decorate a member");
        return Some(());
    }
    let definition = cx.sound_definition(target.id).filter(|it| it.opcode() != op::DecorationGroup)?;
    if let Some(wanted) = misfit(cx, decoration, suits, definition) {
        return cx.fail(Check::Decoration, target.place, &|| {
            let message =
                Message::new(format!("`{name}` decorates {wanted}, which {} is not", cx.name(target.id)));
            match suits {
                Suits::Member => message.help("use `OpMemberDecorate` on the struct"),
                _ => message,
            }
        });
    }
    if let Some(classes) = vulkan_classes(name).filter(|_| cx.is_vulkan) {
        let (class, _) = cx.types.pointer(definition.result_type()?.id)?;
        let is_from_extension = kind::StorageClass.by_name(class.as_bytes())?.value >= FIRST_OF_EXTENSIONS
            && classes.len() > 1
            && class != "PhysicalStorageBuffer";
        let is_allowed = classes.contains(&class)
            || is_from_extension
            || definition.storage_class().is_some_and(|it| it != class);
        require!(
            cx,
            is_allowed,
            Decoration,
            place,
            "`{name}` is for variables in {}, and {} is in `{class}`",
            one_of(classes.iter().copied()),
            cx.name(target.id)
        );
    }
    require!(cx, !cx.is_vulkan || !name.starts_with("GLSL"), Environment, place, "Vulkan has no `{name}`");
    Some(())
}

/// What the target should be, if it is not that.
fn misfit(
    cx: &Context<'_>,
    decoration: Decoration<'_>,
    suits: Suits,
    target: Instruction<'_>,
) -> Option<&'static str> {
    let opcode = target.opcode();
    let (fits, wanted) = match suits {
        // The rules of vendors' instructions are not known.
        _ if opcode.is_from_extension() && !opcode.is_variable() => return None,
        Suits::Member => (false, "a member of a struct"),
        Suits::Struct => (opcode == op::TypeStruct, "a struct type"),
        Suits::ArrayOrPointerType => (
            matches!(opcode, op::TypeArray | op::TypeRuntimeArray | op::TypePointer),
            "an array type or a pointer type",
        ),
        Suits::SpecConstant => (
            matches!(opcode, op::SpecConstant | op::SpecConstantTrue | op::SpecConstantFalse),
            "a scalar specialization constant",
        ),
        Suits::Variable => (opcode.is_variable(), "a variable"),
        Suits::MemoryObject
            if decoration.name.starts_with("Non")
                && opcode == op::Variable
                && !may_limit_access(cx, decoration, target)? =>
        {
            (false, "a buffer or a storage image")
        }
        Suits::MemoryObject if opcode == op::FunctionParameter => (
            matches!(cx.types.shape(target.result_type()?.id)?, Type::Pointer { .. }),
            "a variable or a pointer parameter",
        ),
        Suits::MemoryObject => (opcode.is_variable(), "a variable or a pointer parameter"),
        Suits::Value => (target.result_type().is_some(), "a value"),
        Suits::Wrapping => {
            let may_wrap = matches!(
                opcode,
                op::IAdd | op::ISub | op::IMul | op::ShiftLeftLogical | op::SNegate | op::ExtInst
            );
            (may_wrap, "the result of integer arithmetic")
        }
        Suits::Anything => match decoration.name {
            "RelaxedPrecision" => (!target.has_role(Role::Type), "a value or a member"),
            "BuiltIn" if decoration.enumerant()? == "WorkgroupSize" && cx.is_shader => {
                (target.is_constant(), "a constant here")
            }
            "BuiltIn" => (opcode.is_variable(), "a variable or a member"),
            "FPRoundingMode" if cx.is_shader => (opcode == op::FConvert, "the result of an `OpFConvert`"),
            "FPRoundingMode" => {
                let converts = matches!(
                    opcode,
                    op::FConvert | op::ConvertFToU | op::ConvertFToS | op::ConvertSToF | op::ConvertUToF
                );
                (
                    converts || !cx.is_kernel || cx.may_use("RoundedDivideSqrtINTEL"),
                    "a conversion to or from a float",
                )
            }
            _ => return None,
        },
    };
    (!fits).then_some(wanted)
}

/// Whether `NonWritable` or `NonReadable` suits a variable.
fn may_limit_access(cx: &Context<'_>, decoration: Decoration<'_>, variable: Instruction<'_>) -> Option<bool> {
    let (class, pointee) = cx.types.pointer(variable.result_type()?.id)?;
    Some(match class {
        _ if variable.storage_class()? != class => true,
        "Private" | "Function" => cx.version >= Version::v1(4) && decoration.name == "NonWritable",
        "UniformConstant" => cx.types.image(cx.types.without_array(pointee))?.sampled == 2,
        _ => !matches!(class, "Input" | "Output" | "Workgroup" | "PushConstant" | "CrossWorkgroup"),
    })
}

fn vulkan_classes(decoration: &str) -> Option<&'static [&'static str]> {
    Some(match decoration {
        "Location" | "Component" | "Flat" | "NoPerspective" | "Centroid" | "Sample" | "Invariant" => {
            &["Input", "Output"]
        }
        "Binding" | "DescriptorSet" => &["Uniform", "StorageBuffer", "UniformConstant"],
        "Index" => &["Output"],
        "InputAttachmentIndex" => &["UniformConstant"],
        _ => return None,
    })
}

fn check_repeat(cx: &Context<'_>, decoration: Decoration<'_>, first: Decoration<'_>) -> Progress {
    let is_plain = |it: Decoration<'_>| matches!(it.annotation.opcode(), op::Decorate | op::MemberDecorate);
    let may_repeat =
        decoration.name == "FuncParamAttr" || decoration.annotation.decoration()?.0 >= FIRST_OF_EXTENSIONS;
    if may_repeat || !is_plain(decoration) || !is_plain(first) {
        return Some(());
    }
    cx.fail(Check::Decoration, decoration.place(), &|| {
        let member = decoration.member.map(|member| format!("member {member} of ")).unwrap_or_default();
        let target = decoration.annotation.target().map(|target| cx.name(target.id)).unwrap_or_default();
        let message = Message::new(match first.name == decoration.name {
            true => format!("{member}{target} has `{}` twice", first.name),
            false => format!("{member}{target} cannot have both `{}` and `{}`", first.name, decoration.name),
        });
        cx.show(message, first.place(), "first given here")
    })
}
