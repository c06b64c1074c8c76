//! What SPIR-V has and Vulkan does not.

use crate::check::context::{Context, Progress, require};
use crate::diagnostic::{Check, Message};
use crate::grammar::{kind, op};
use crate::module::Instruction;

/// Core capabilities for kernels, for linking and for OpenGL.
#[rustfmt::skip]
const FOREIGN_CAPABILITIES: &[&str] = &[
    "Addresses", "Linkage", "Kernel", "Vector16", "Float16Buffer", "ImageBasic", "ImageReadWrite", "ImageMipmap",
    "Pipes", "DeviceEnqueue", "LiteralSampler", "AtomicStorage", "ImageRect", "SampledRect", "GenericPointer",
    "SubgroupDispatch", "NamedBarrier", "PipeStorage",
];

pub(super) fn check(cx: &Context<'_>) {
    cx.module.instructions().filter(|&it| cx.is_sound(it)).for_each(|it| _ = check_instruction(cx, it));
}

#[inline]
fn check_instruction(cx: &Context<'_>, instruction: Instruction<'_>) -> Progress {
    let (table, foreign): (_, &[&str]) = match instruction.opcode() {
        op::Capability => (&kind::Capability, FOREIGN_CAPABILITIES),
        op::MemoryModel => (&kind::AddressingModel, &["Physical32", "Physical64"]),
        op::TypePointer => (&kind::StorageClass, &["CrossWorkgroup", "Generic", "AtomicCounter"]),
        op::BitCount | op::BitReverse | op::BitFieldInsert | op::BitFieldSExtract | op::BitFieldUExtract => {
            let [base] = instruction.first_ids()?;
            let width = cx.types.numbers(cx.types.of_value(base.id)?)?.width;
            require!(
                cx,
                width == 32,
                Environment,
                base.place,
                "without `maintenance9`, Vulkan has `{}` only for 32-bit integers",
                instruction.name()
            );
            return Some(());
        }
        _ => {
            let mask =
                instruction.mask(&kind::ImageOperands).filter(|_| !instruction.name().ends_with("Gather"))?;
            let has_offset = kind::ImageOperands.has_bit(mask.word(), "Offset")
                && !instruction.opcode().is_from_extension();
            require!(
                cx,
                !has_offset,
                Environment,
                mask.place,
                "without `maintenance8`, Vulkan has `Offset` only for gathers, and else `ConstOffset`"
            );
            return Some(());
        }
    };
    let (name, place) = instruction.enumerant(table)?;
    if foreign.contains(&name) && !(name == "Linkage" && cx.target.will_be_linked) {
        // `spirv-val` has no list of capabilities for this one environment.
        let is_enforced =
            instruction.opcode() != op::Capability || cx.target.env?.name() != "vulkan1.1spv1.4";
        cx.error_if(is_enforced, &|| {
            cx.fail(Check::Environment, place, &|| match Message::new(format!("Vulkan has no `{name}`")) {
                message if name == "Linkage" => {
                    message.help("a module with imports or exports is for `spvasm link`, which checks it too")
                }
                message => message,
            })
        })?;
    }
    Some(())
}
