//! What a script asks of a device, in Amber's names.

use super::Parsed;
use super::words::Word;
use crate::driver::Requirement;
use crate::program::{FLOAT_CONTROLS, Serializable};
use spirv_asm_core::diagnostic::nearest;
use spirv_asm_core::grammar::Enumerant;
use spirv_asm_ir::reflect::requirements::{feature_names, feature_ways};

/// Each with its `VkSubgroupFeatureFlagBits`.
const OPERATIONS: [(&str, u32); 8] = [
    ("basic", 0x1),
    ("vote", 0x2),
    ("arithmetic", 0x4),
    ("ballot", 0x8),
    ("shuffle", 0x10),
    ("shuffleRelative", 0x20),
    ("clustered", 0x40),
    ("quad", 0x80),
];

/// Each with its `VkShaderStageFlagBits`.
const STAGES: [(&str, u32); 6] = [
    ("vertex", 0x1),
    ("tessellationControl", 0x2),
    ("tessellationEvaluation", 0x4),
    ("geometry", 0x8),
    ("fragment", 0x10),
    ("compute", 0x20),
];

/// Splits `Float16Int8Features.shaderInt8` into the name of its struct, which may be left out, and its own.
fn split(word: Word<'_>) -> (&str, Word<'_>) {
    let (group, text) = word.text.split_once('.').unwrap_or(("", word.text));
    let mut span = word.span;
    span.start += (word.text.len() - text.len()) as u32;
    (group, Word { text, span })
}

pub(super) fn feature(word: Word<'_>) -> Parsed<Requirement> {
    let (group, own) = split(word);
    let name = own.text.to_owned();
    match group {
        "SubgroupSupportedOperations" => {
            Ok(Requirement::SubgroupOperation(name, own.among("a kind of subgroup operation", &OPERATIONS)?))
        }
        "SubgroupSupportedStages" => Ok(Requirement::SubgroupStage(name, own.among("a stage", &STAGES)?)),
        _ if feature_ways(&name).is_empty() => Err(own.is_none_of("a feature", feature_names().into_iter())),
        _ => Ok(Requirement::Feature(name)),
    }
}

/// Such as `FloatControlsProperties.shaderDenormPreserveFloat16`.
pub(super) fn property(word: Word<'_>) -> Parsed<Requirement> {
    let (_, own) = split(word);
    let mut all = FLOAT_CONTROLS.into_iter().flat_map(|mode| [16, 32, 64].map(|width| (mode, width)));
    let found = all.find(|(mode, width)| own.text == format!("shader{}Float{width}", mode.name()));
    let (mode, width) = found.ok_or_else(|| word.is_not("a property of float controls"))?;
    Ok(Requirement::FloatControl(Serializable(mode), width))
}

pub(super) fn extension(word: Word<'_>) -> Parsed<Requirement> {
    match word.text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
        true => Ok(Requirement::Extension(word.text.into())),
        false => Err(word.is_not("the name of an extension")),
    }
}

/// A word of VkScript's `[require]`. One that is no feature is an extension, unless it is nearly a feature.
pub(super) fn of_any_kind(word: Word<'_>) -> Parsed<Requirement> {
    if word.text.starts_with("FloatControlsProperties.") {
        return property(word);
    }
    let is_near_feature = || nearest(word.text.as_bytes(), feature_names().into_iter()).is_some();
    let is_extension = word.text.starts_with("VK_")
        || !word.text.contains('.') && feature_ways(word.text).is_empty() && !is_near_feature();
    if is_extension { extension(word) } else { feature(word) }
}

#[cfg(feature = "drivers")]
#[test]
fn operations_and_stages_have_the_bits_of_vulkan() {
    use ash::vk::{ShaderStageFlags, SubgroupFeatureFlags};
    let operations =
        OPERATIONS.map(|(name, bit)| (name, format!("{:?}", SubgroupFeatureFlags::from_raw(bit))));
    let stages = STAGES.map(|(name, bit)| (name, format!("{:?}", ShaderStageFlags::from_raw(bit))));
    for (name, in_vulkan) in operations.into_iter().chain(stages) {
        assert_eq!(name.to_uppercase(), in_vulkan.replace('_', ""));
    }
}
