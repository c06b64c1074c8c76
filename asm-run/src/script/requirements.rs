//! What a script asks of a device, in Amber's names.

use ash::vk::{ShaderStageFlags as Stage, SubgroupFeatureFlags as Operation};

use super::Parsed;
use super::words::Word;
use crate::driver::Requirement;
use crate::program::{FLOAT_CONTROLS, Serializable};
use spirv_asm_core::diagnostic::nearest;
use spirv_asm_core::grammar::Enumerant;
use spirv_asm_ir::reflect::requirements::{feature_names, feature_ways};

const OPERATIONS: [(&str, Operation); 8] = [
    ("basic", Operation::BASIC),
    ("vote", Operation::VOTE),
    ("arithmetic", Operation::ARITHMETIC),
    ("ballot", Operation::BALLOT),
    ("shuffle", Operation::SHUFFLE),
    ("shuffleRelative", Operation::SHUFFLE_RELATIVE),
    ("clustered", Operation::CLUSTERED),
    ("quad", Operation::QUAD),
];

const STAGES: [(&str, Stage); 6] = [
    ("vertex", Stage::VERTEX),
    ("tessellationControl", Stage::TESSELLATION_CONTROL),
    ("tessellationEvaluation", Stage::TESSELLATION_EVALUATION),
    ("geometry", Stage::GEOMETRY),
    ("fragment", Stage::FRAGMENT),
    ("compute", Stage::COMPUTE),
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
        "SubgroupSupportedOperations" => Ok(Requirement::SubgroupOperation(
            name,
            own.among("a kind of subgroup operation", &OPERATIONS)?.as_raw(),
        )),
        "SubgroupSupportedStages" => {
            Ok(Requirement::SubgroupStage(name, own.among("a stage", &STAGES)?.as_raw()))
        }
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
