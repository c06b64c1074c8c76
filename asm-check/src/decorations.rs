//! Each decoration suits its target, and contradicts no other.

use foldhash::HashMap;

use crate::{CheckResult, Context, OrContinue, OrUnknown, Stop, bail, require};
use spirv_asm_core::diagnostic::{Check, Message, one_of};
use spirv_asm_core::grammar::{
    self, Decoration, Enumerant, FIRST_OF_EXTENSIONS, Opcode, Role, StorageClass, op,
};
use spirv_asm_core::target::Version;
use spirv_asm_ir::{AppliedDecoration, IdOperand, Instruction, Meaning, OperandValue, Section, Type};

/// Pairs of decorations that contradict each other.
const EXCLUSIVE: [[Decoration; 2]; 4] = [
    [Decoration::Block, Decoration::BufferBlock],
    [Decoration::Restrict, Decoration::Aliased],
    [Decoration::RowMajor, Decoration::ColMajor],
    [Decoration::FPFastMathMode, Decoration::NoContraction],
];

#[rustfmt::skip]
fn may_decorate_member(decoration: Decoration) -> bool {
    use Decoration::*;
    !matches!(
        decoration,
        Block | BufferBlock | GLSLShared | GLSLPacked | CPacked | ArrayStride | SpecId | Constant | Index
            | Binding | DescriptorSet | InputAttachmentIndex | Aliased | RestrictPointer | AliasedPointer
            | Uniform | UniformId | NoSignedWrap | NoUnsignedWrap | SaturatedConversion | FuncParamAttr
            | FPRoundingMode | FPFastMathMode | LinkageAttributes | NoContraction | Alignment
            | MaxByteOffset | NonUniform
    )
}

pub(super) fn check(cx: &Context<'_>) {
    let mut given = HashMap::default();
    for annotation in cx.sound_section(Section::Annotations) {
        if takes_member_from_rust(annotation) {
            // Rust supplies the member, so this may be the decoration that any member seems to lack.
            // It is checked later, once for each member.
            cx.mark_unsound(annotation);
        } else if let Some(group) = annotation.applied_group() {
            check_group_use(cx, annotation, group).or_continue();
        } else if let Some(decoration) = AppliedDecoration::given_by(annotation)
            && let Some(target) = annotation.target()
            && check_annotation(cx, decoration, target).is_ok()
            && cx.decorations.applications(target.id).len() > 1
        {
            // Decorations that contradict each other share a key.
            let exclusive = EXCLUSIVE.iter().find(|pair| pair.contains(&decoration.kind));
            let key = (target.id, decoration.member, exclusive.map_or(decoration.kind, |pair| pair[0]));
            if let Some(first) = given.insert(key, decoration) {
                check_repeat(cx, decoration, first);
            }
        }
    }
}

fn takes_member_from_rust(annotation: Instruction<'_>) -> bool {
    let members = annotation.decorated().filter(|decorated| decorated.member.is_some());
    let mut operands =
        members.filter_map(|member| annotation.operand_at(member.target.place.word as usize + 1));
    annotation.has_hole() && operands.any(|operand| annotation.hole(operand).is_some())
}

fn check_group_use(cx: &Context<'_>, annotation: Instruction<'_>, group: IdOperand) -> CheckResult {
    let name = || cx.name(group.id);
    let is_group = |id| Ok(cx.sound_definition(id).or_unknown()?.opcode() == op::DecorationGroup);
    require!(cx, is_group(group.id)?, Decoration, group.place, "{} is no decoration group", name());
    for target in annotation.decorated().map(|decorated| decorated.target) {
        require!(cx, !is_group(target.id)?, Decoration, target.place, "a group cannot be applied to a group");
        if annotation.opcode() == op::GroupMemberDecorate {
            check_member(cx, target, annotation.operand_at(target.place.word as usize + 1).or_unknown()?)?;
        }
    }
    Ok(())
}

pub(super) fn check_member(cx: &Context<'_>, structure: IdOperand, member: OperandValue<'_>) -> CheckResult {
    if matches!(cx.types.meaning(structure.id), Meaning::Unknown | Meaning::Type(None)) {
        return Err(Stop::Unknown);
    }
    let count = cx.module.part_count(structure.id);
    let name = || cx.name(structure.id);
    let is_struct = cx.types.shape(structure.id) == Some(Type::Struct);
    let place = structure.place;
    require!(cx, is_struct, Decoration, place, "{} is no struct type, so it has no members", name());
    let Some(number) = cx.module.get(member.place.instruction).number(member) else { return Ok(()) };
    cx.for_all_inputs(|| {
        if number < count {
            return Ok(());
        }
        cx.reject(Check::Decoration, member.place, &|| {
            let text = format!("{} has no member {number}", name());
            cx.show_definition(Message::new(text), structure.id)
                .note(format!("it has {count}, numbered from 0"))
        });
        cx.suspect_aggregate(structure.id);
        Err(Stop::Reported)
    })
}

fn check_annotation(cx: &Context<'_>, decoration: AppliedDecoration<'_>, target: IdOperand) -> CheckResult {
    let annotation = decoration.annotation;
    let name = decoration.kind;
    let place = decoration.place();
    // The choice between the two opcodes is not checked for these vendors' decorations.
    let is_exempt = || ["INTEL", "ALTERA", "AMDX"].iter().any(|vendor| name.name().ends_with(vendor));
    let takes_id = annotation.used_ids().nth(1).is_some();
    let opcode = if takes_id { op::DecorateId } else { op::Decorate };
    let is_plain = matches!(annotation.opcode(), op::Decorate | op::DecorateId);
    if is_plain && annotation.opcode() != opcode && !is_exempt() {
        let expected = opcode.entry().or_unknown()?.name;
        bail!(cx, Decoration, annotation.place(), "`{name}` is given with `{expected}`");
    }
    if decoration.member.is_some() {
        check_member(cx, target, annotation.operand_at(target.place.word as usize + 1).or_unknown()?)?;
        require!(cx, may_decorate_member(name), Decoration, place, "`{name}` cannot decorate a member");
        return Ok(());
    }
    let definition =
        cx.sound_definition(target.id).filter(|found| found.opcode() != op::DecorationGroup).or_unknown()?;
    if let Some(wanted) = expected_target(cx, decoration, definition) {
        return cx.fail(Check::Decoration, target.place, &|| {
            let message =
                Message::new(format!("`{name}` decorates {wanted}, which {} is not", cx.name(target.id)));
            match name {
                Decoration::RowMajor | Decoration::ColMajor | Decoration::MatrixStride => {
                    message.help("use `OpMemberDecorate` on the struct")
                }
                _ => message,
            }
        });
    }
    if let Some(classes) = vulkan_classes(name).filter(|_| cx.is_vulkan) {
        let (class, _) = cx.pointer(definition.result_type().or_unknown()?.id)?;
        let is_from_extension = class.word() >= FIRST_OF_EXTENSIONS
            && classes.len() > 1
            && class != StorageClass::PhysicalStorageBuffer;
        let is_allowed = classes.contains(&class)
            || is_from_extension
            || definition.storage_class().is_some_and(|declared| declared != class);
        if !is_allowed {
            let rule =
                format!("`{name}` is for variables in {}", one_of(classes.iter().map(|class| class.name())));
            bail!(cx, Decoration, place, "{rule}, and {} is in `{class}`", cx.name(target.id));
        }
    }
    let is_for_opengl = matches!(name, Decoration::GLSLShared | Decoration::GLSLPacked);
    require!(cx, !cx.is_vulkan || !is_for_opengl, Environment, place, "Vulkan has no `{name}`");
    Ok(())
}

/// Describes the target that a decoration needs. `None` if `target` is one, or if that is not known.
fn expected_target(
    cx: &Context<'_>,
    decoration: AppliedDecoration<'_>,
    target: Instruction<'_>,
) -> Option<&'static str> {
    use Decoration::*;
    let opcode = target.opcode();
    let is = |opcodes: &[Opcode]| opcodes.contains(&opcode);
    let (fits, wanted) = match decoration.kind {
        // The rules of vendors' instructions are not known.
        _ if opcode.is_from_extension() && !opcode.is_variable() => return None,
        RowMajor | ColMajor | MatrixStride => (false, "a member of a struct"),
        Block | BufferBlock | GLSLShared | GLSLPacked | CPacked => {
            (opcode == op::TypeStruct, "a struct type")
        }
        ArrayStride => {
            (is(&[op::TypeArray, op::TypeRuntimeArray, op::TypePointer]), "an array type or a pointer type")
        }
        SpecId => (
            is(&[op::SpecConstant, op::SpecConstantTrue, op::SpecConstantFalse]),
            "a scalar specialization constant",
        ),
        Invariant | Location | Constant | Index | Binding | DescriptorSet | InputAttachmentIndex => {
            (opcode.is_variable(), "a variable")
        }
        NonWritable | NonReadable if opcode == op::Variable => {
            (may_limit_access(cx, decoration.kind, target)?, "a buffer or a storage image")
        }
        NoPerspective | Flat | Patch | Centroid | Sample | Restrict | Volatile | Coherent | NonWritable
        | NonReadable | XfbBuffer | XfbStride | Component | Stream | PerPrimitiveEXT | Aliased
        | RestrictPointer | AliasedPointer => {
            let is_pointer_parameter = opcode == op::FunctionParameter
                && matches!(cx.types.shape(target.result_type()?.id)?, Type::Pointer { .. });
            (opcode.is_variable() || is_pointer_parameter, "a variable or a pointer parameter")
        }
        Uniform | UniformId => (target.result_type().is_some(), "a value"),
        NoSignedWrap | NoUnsignedWrap => {
            let may_wrap =
                is(&[op::IAdd, op::ISub, op::IMul, op::ShiftLeftLogical, op::SNegate, op::ExtInst]);
            (may_wrap, "the result of integer arithmetic")
        }
        RelaxedPrecision => (!target.has_role(Role::Type), "a value or a member"),
        BuiltIn => match decoration.enumerant()? {
            grammar::BuiltIn::WorkgroupSize if cx.is_shader => (target.is_constant(), "a constant here"),
            _ => (opcode.is_variable(), "a variable or a member"),
        },
        FPRoundingMode if cx.is_shader => (opcode == op::FConvert, "the result of an `OpFConvert`"),
        FPRoundingMode if cx.is_kernel => {
            let converts =
                is(&[op::FConvert, op::ConvertFToU, op::ConvertFToS, op::ConvertSToF, op::ConvertUToF]);
            (converts, "a conversion to or from a float")
        }
        _ => return None,
    };
    (!fits).then_some(wanted)
}

/// Whether `NonWritable` or `NonReadable` suits a variable.
fn may_limit_access(cx: &Context<'_>, decoration: Decoration, variable: Instruction<'_>) -> Option<bool> {
    use StorageClass::*;
    let (class, pointee) = cx.types.pointer(variable.result_type()?.id)?;
    Some(match class {
        _ if variable.storage_class()? != class => true,
        Private | Function => cx.version >= Version::v1(4) && decoration == Decoration::NonWritable,
        UniformConstant => {
            cx.types.image(cx.types.without_array(pointee))?.sampled == spirv_asm_ir::Image::STORAGE
        }
        _ => !matches!(class, Input | Output | Workgroup | PushConstant | CrossWorkgroup),
    })
}

/// The storage classes in which Vulkan allows a decoration, if it limits them.
fn vulkan_classes(decoration: Decoration) -> Option<&'static [StorageClass]> {
    use Decoration::*;
    use StorageClass::{Input, Output, StorageBuffer, UniformConstant};
    Some(match decoration {
        Location | Component | Flat | NoPerspective | Centroid | Sample | Invariant => &[Input, Output],
        Binding | DescriptorSet => &[StorageClass::Uniform, StorageBuffer, UniformConstant],
        Index => &[Output],
        InputAttachmentIndex => &[UniformConstant],
        _ => return None,
    })
}

fn check_repeat(cx: &Context<'_>, decoration: AppliedDecoration<'_>, first: AppliedDecoration<'_>) {
    let is_plain =
        |given: AppliedDecoration<'_>| matches!(given.annotation.opcode(), op::Decorate | op::MemberDecorate);
    let may_repeat =
        decoration.kind == Decoration::FuncParamAttr || decoration.kind.word() >= FIRST_OF_EXTENSIONS;
    if may_repeat || !is_plain(decoration) || !is_plain(first) {
        return;
    }
    cx.reject(Check::Decoration, decoration.place(), &|| {
        let member = decoration.member.map(|member| format!("member {member} of ")).unwrap_or_default();
        let target = decoration.annotation.target().map(|target| cx.name(target.id)).unwrap_or_default();
        let message = Message::new(match first.kind == decoration.kind {
            true => format!("{member}{target} has `{}` twice", first.kind),
            false => format!("{member}{target} cannot have both `{}` and `{}`", first.kind, decoration.kind),
        });
        cx.show(message, first.place(), "first given here")
    });
}
