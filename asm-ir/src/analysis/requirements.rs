//! The capabilities, extensions and versions that a module lacks, by the rules that `spirv-val` applies.

use super::Features;
use crate::module::{Instruction, Module, OperandValue, Place};
use spirv_asm_core::grammar::{BuiltIn, Capability, Entry, GroupOperation, Needs, WordKind, op};
use spirv_asm_core::target::Version;

/// This extension enables the group instructions and operations without their capabilities.
const AMD_BALLOT: &str = "SPV_AMD_shader_ballot";

/// Of a `Capability`, any of the entry's [`Needs::usable_capabilities`] would do. Of an `Extension`, any of the extensions
/// would do, or the version if there is one.
#[derive(Clone, Copy)]
pub enum Unmet {
    Capability(&'static Entry),
    Width { width: u32, is_float: bool, capability: Capability },
    Extension(&'static str, &'static Needs),
    TooOld(&'static str, Version),
    RemovedAfter(&'static str, Version),
}

/// Whether declaring an 8- or 16-bit type needs a capability. In a shader, only its uses say which one suits it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NarrowTypes {
    NeedCapability,
    Pass,
}

/// Calls `found` for each requirement that `features` does not meet. Features that `found` adds count from then on.
pub fn find_unmet(
    module: &Module,
    features: &mut Features,
    narrow_types: NarrowTypes,
    found: &mut dyn FnMut(Unmet, Place, &mut Features),
) {
    let mut requirements = Requirements { module, features, narrow_types, found, last_met: None };
    for instruction in module.instructions().filter(|instruction| instruction.is_readable()) {
        requirements.check_opcode(instruction);
        requirements.check_operands(instruction);
    }
}

struct Requirements<'a> {
    module: &'a Module,
    features: &'a mut Features,
    narrow_types: NarrowTypes,
    found: &'a mut dyn FnMut(Unmet, Place, &mut Features),
    /// The last mask that was checked, if none of its bits has a requirement.
    last_met: Option<(WordKind, u32)>,
}

impl Requirements<'_> {
    #[inline]
    fn check_opcode(&mut self, instruction: Instruction<'_>) {
        let Some(entry) = instruction.entry().filter(|entry| !entry.needs.is_always_met()) else { return };
        let is_amd_group_op = entry.class == "Group" && self.features.has_extension(AMD_BALLOT);
        let has_capability = is_amd_group_op || self.need_capability(entry, instruction.place());
        // The version of a capability has been checked where it is declared.
        let capability_covers_version =
            entry.needs.capabilities().next().is_some() && entry.opcode() != op::TerminateInvocation;
        let is_removed = entry.needs.until.is_some_and(|last| last < self.module.version.version);
        if has_capability && (!capability_covers_version || is_removed) {
            self.need_version(entry.name, entry.needs, instruction.place());
        }
    }

    #[inline]
    fn check_operands(&mut self, instruction: Instruction<'_>) {
        let may_need = |kind: &WordKind| {
            matches!(kind, WordKind::Enum(_) | WordKind::Mask(_) | WordKind::Extended | WordKind::String)
        };
        let words = instruction.kinds().iter().zip(instruction.words()).enumerate();
        for (at, (&kind, &word)) in words.filter(|(_, (kind, _))| may_need(kind)) {
            // Nearly every load and store has the same mask.
            if self.last_met == Some((kind, word)) {
                continue;
            }
            let Some(operand) = instruction.operand_at(at) else { continue };
            match kind {
                WordKind::Enum(_) => self.check_enumerant(operand),
                WordKind::Mask(enumeration) => {
                    self.last_met = Some((kind, word));
                    for bit in enumeration.table().bits(word).flatten() {
                        if !bit.needs.is_always_met() {
                            self.last_met = None;
                            self.need_capability_and_version(bit, operand.place);
                        }
                    }
                }
                // `spirv-val` asks no capability of debug information.
                WordKind::Extended if !instruction.only_describes() => {
                    if let Some(entry) = instruction.extended_entry() {
                        self.need_capability(entry, operand.place);
                    }
                }
                WordKind::String if instruction.opcode() == op::ExtInstImport => {
                    let set = instruction.result().and_then(|id| self.module.set(id));
                    if set.is_some_and(|set| set.is_non_semantic()) {
                        self.need_version("NonSemantic.*", &Needs::NON_SEMANTIC_IMPORT, operand.place);
                    }
                }
                _ => {}
            }
        }
        if let Some(width) = instruction.width().filter(|_| instruction.float_encoding().is_none()) {
            self.check_width(instruction.opcode() == op::TypeFloat, width);
        }
    }

    fn check_enumerant(&mut self, operand: OperandValue<'_>) {
        let Some(entry) = operand.entry().filter(|entry| !entry.needs.is_always_met()) else { return };
        let place = operand.place;
        let is_group_operation = operand.enumerant::<GroupOperation>().is_some();
        let is_capability = operand.enumerant::<Capability>().is_some();
        match operand.enumerant() {
            // Blocks of built-ins list these whether or not the shader uses them.
            Some(BuiltIn::PointSize | BuiltIn::ClipDistance | BuiltIn::CullDistance) => {}
            _ if is_group_operation && self.features.has_extension(AMD_BALLOT) => {}
            // The capabilities that a capability "needs" are those that it implies.
            _ if is_capability => self.need_version(entry.name, entry.needs, place),
            _ => self.need_capability_and_version(entry, place),
        }
    }

    fn need_capability_and_version(&mut self, entry: &'static Entry, place: Place) {
        if self.need_capability(entry, place) {
            self.need_version(entry.name, entry.needs, place);
        }
    }

    fn check_width(&mut self, is_float: bool, operand: OperandValue<'_>) {
        use Capability::*;
        let storage_8 =
            [StorageBuffer8BitAccess, StoragePushConstant8, WorkgroupMemoryExplicitLayout8BitAccessKHR];
        let storage_16 = [
            StorageBuffer16BitAccess,
            StoragePushConstant16,
            StorageInputOutput16,
            WorkgroupMemoryExplicitLayout16BitAccessKHR,
        ];
        let features = &self.features;
        let width = operand.word();
        let has_any = |choices: &[Capability]| choices.iter().any(|&choice| features.has_capability(choice));
        let (usual, is_otherwise_met) = match (is_float, width) {
            (false, _) if features.has_capability(ArbitraryPrecisionIntegersALTERA) => return,
            (_, 8 | 16) if self.narrow_types == NarrowTypes::Pass => return,
            (false, 4) => (Int4TypeINTEL, false),
            (false, 8) => (Int8, has_any(&storage_8)),
            (false, 16) => {
                (Int16, has_any(&storage_16) || features.has_extension("SPV_AMD_gpu_shader_int16"))
            }
            (false, 64) => (Int64, false),
            (true, 16) => {
                let by_extension = ["SPV_AMD_gpu_shader_half_float", "SPV_AMD_gpu_shader_half_float_fetch"];
                let by_capability = has_any(&storage_16) || features.has_capability(Float16Buffer);
                (Float16, by_capability || by_extension.iter().any(|name| features.has_extension(name)))
            }
            (true, 64) => (Float64, false),
            _ => return,
        };
        if !is_otherwise_met && !features.may_be_incomplete && !features.has_capability(usual) {
            (self.found)(Unmet::Width { width, is_float, capability: usual }, operand.place, self.features);
        }
    }

    /// Returns whether the module has a capability that enables the entry.
    fn need_capability(&mut self, entry: &'static Entry, place: Place) -> bool {
        let mut choices = entry.needs.usable_capabilities().peekable();
        let is_met = self.features.may_be_incomplete
            || choices.peek().is_none()
            || choices.any(|capability| self.features.includes(capability));
        if !is_met {
            (self.found)(Unmet::Capability(entry), place, self.features);
        }
        is_met
    }

    fn need_version(&mut self, name: &'static str, needs: &'static Needs, place: Place) {
        let version = self.module.version.version;
        let may_have = |name: &&str| self.features.may_be_incomplete || self.features.has_extension(name);
        let unmet = match (needs.until, needs.since) {
            (Some(last), _) if last < version => Unmet::RemovedAfter(name, last),
            (_, Some(since)) if since <= version => return,
            _ if needs.extensions.iter().any(may_have) => return,
            _ if !needs.extensions.is_empty() => Unmet::Extension(name, needs),
            (_, Some(since)) => Unmet::TooOld(name, since),
            (_, None) => return,
        };
        (self.found)(unmet, place, self.features);
    }
}
