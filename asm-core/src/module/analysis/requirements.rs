//! The capabilities, extensions and versions that a module lacks, by the rules that `spirv-val` applies.

use super::Features;
use crate::grammar::{Entry, Needs, Table, WordKind, op};
use crate::module::{Instruction, Module, OperandValue, Place};
use crate::target::Version;

const STORAGE_8_BIT: &[&str] =
    &["StorageBuffer8BitAccess", "StoragePushConstant8", "WorkgroupMemoryExplicitLayout8BitAccessKHR"];
const STORAGE_16_BIT: &[&str] = &[
    "StorageBuffer16BitAccess",
    "StoragePushConstant16",
    "StorageInputOutput16",
    "WorkgroupMemoryExplicitLayout16BitAccessKHR",
];

#[derive(Clone, Copy)]
pub(crate) enum Unmet {
    /// Any of the entry's [`Needs::usable_capabilities`] would do.
    Capability(&'static Entry),
    Width {
        width: u32,
        is_float: bool,
        capability: &'static str,
    },
    /// Any of the extensions would do, or the version if there is one.
    Extension(&'static str, &'static Needs),
    TooOld(&'static str, Version),
    RemovedAfter(&'static str, Version),
}

/// What the 8- and 16-bit types count as. In a shader, only their uses say which capabilities suit them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum NarrowTypes {
    NeedCapability,
    Pass,
}

/// Calls `found` with each need that `features` does not meet. What that adds to them counts from then on.
pub(crate) fn find_unmet(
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
    /// A mask whose bits need nothing.
    last_met: Option<(WordKind, u32)>,
}

impl Requirements<'_> {
    #[inline]
    fn check_opcode(&mut self, instruction: Instruction<'_>) {
        let Some(entry) = instruction.entry().filter(|entry| !entry.needs.is_always_met()) else { return };
        let is_amd_group_op = entry.class == "Group" && self.features.has_extension("SPV_AMD_shader_ballot");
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
            let Some(operand) =
                (self.last_met != Some((kind, word))).then(|| instruction.operand_at(at)).flatten()
            else {
                continue;
            };
            match operand.kind {
                WordKind::Enum(enumeration) => {
                    operand
                        .enumerant()
                        .into_iter()
                        .for_each(|it| self.check_enumerant(enumeration.table(), it, operand.place));
                }
                WordKind::Mask(enumeration) => {
                    let table = enumeration.table();
                    table
                        .bits(operand.word())
                        .flatten()
                        .for_each(|bit| self.check_enumerant(table, bit, operand.place));
                    let asks_nothing =
                        table.bits(operand.word()).flatten().all(|bit| bit.needs.is_always_met());
                    self.last_met = asks_nothing.then_some((operand.kind, operand.word()));
                }
                // `spirv-val` asks no capability of debug information.
                WordKind::Extended if !instruction.is_remark() => {
                    instruction
                        .extended_entry()
                        .into_iter()
                        .for_each(|it| _ = self.need_capability(it, operand.place));
                }
                WordKind::String if instruction.opcode() == op::ExtInstImport => {
                    self.check_import(instruction, operand)
                }
                _ => {}
            }
        }
        if let Some(width) = instruction.width().filter(|_| instruction.float_encoding().is_none()) {
            self.check_width(instruction.opcode() == op::TypeFloat, width);
        }
    }

    fn check_import(&mut self, import: Instruction<'_>, name: OperandValue<'_>) {
        if import.result().and_then(|id| self.module.set(id)).is_some_and(|set| set.is_non_semantic()) {
            self.need_version("NonSemantic.*", &Needs::NON_SEMANTIC_IMPORT, name.place);
        }
    }

    fn check_enumerant(&mut self, table: &Table, enumerant: &'static Entry, place: Place) {
        let is_exempt = enumerant.needs.is_always_met()
            || match table.name {
                // Blocks of built-ins list these whether or not the shader uses them.
                "BuiltIn" => matches!(enumerant.name, "PointSize" | "ClipDistance" | "CullDistance"),
                "GroupOperation" => self.features.has_extension("SPV_AMD_shader_ballot"),
                _ => false,
            };
        if !is_exempt && (table.name == "Capability" || self.need_capability(enumerant, place)) {
            self.need_version(enumerant.name, enumerant.needs, place);
        }
    }

    fn check_width(&mut self, is_float: bool, operand: OperandValue<'_>) {
        let (features, width) = (&self.features, operand.word());
        let has_any = |capabilities: &[&str]| capabilities.iter().any(|name| features.has_capability(name));
        let (usual, is_otherwise_met) = match (is_float, width) {
            (false, _) if features.has_capability("ArbitraryPrecisionIntegersINTEL") => return,
            (_, 8 | 16) if self.narrow_types == NarrowTypes::Pass => return,
            (false, 4) => ("Int4TypeINTEL", false),
            (false, 8) => ("Int8", has_any(STORAGE_8_BIT)),
            (false, 16) => {
                ("Int16", has_any(STORAGE_16_BIT) || features.has_extension("SPV_AMD_gpu_shader_int16"))
            }
            (false, 64) => ("Int64", false),
            (true, 16) => {
                let by_extension = ["SPV_AMD_gpu_shader_half_float", "SPV_AMD_gpu_shader_half_float_fetch"];
                let by_capability = has_any(STORAGE_16_BIT) || has_any(&["Float16Buffer"]);
                ("Float16", by_capability || by_extension.iter().any(|name| features.has_extension(name)))
            }
            (true, 64) => ("Float64", false),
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
        let (version, features) = (self.module.version.version, &self.features);
        let unmet = match (needs.until, needs.since) {
            (Some(last), _) if last < version => Unmet::RemovedAfter(name, last),
            (_, Some(since)) if since <= version => return,
            _ if needs
                .extensions
                .iter()
                .any(|it| features.may_be_incomplete || features.has_extension(it)) =>
            {
                return;
            }
            _ if !needs.extensions.is_empty() => Unmet::Extension(name, needs),
            (_, Some(since)) => Unmet::TooOld(name, since),
            (_, None) => return,
        };
        (self.found)(unmet, place, self.features);
    }
}
