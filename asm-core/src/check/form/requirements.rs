//! Capabilities, extensions and versions, by the rules that `spirv-val` applies.

use crate::diagnostic::{Check, Log, Message, one_of};
use crate::grammar::{Entry, Needs, Table, WordKind, kind, op};
use crate::module::analysis::Features;
use crate::module::{Instruction, OperandValue, Place, Source};

const STORAGE_8_BIT: &[&str] =
    &["StorageBuffer8BitAccess", "StoragePushConstant8", "WorkgroupMemoryExplicitLayout8BitAccessKHR"];
const STORAGE_16_BIT: &[&str] = &[
    "StorageBuffer16BitAccess",
    "StoragePushConstant16",
    "StorageInputOutput16",
    "WorkgroupMemoryExplicitLayout16BitAccessKHR",
];

/// Returns the features with those that a finding has asked for.
pub(super) fn check(source: Source<'_>, features: Features, log: &mut Log) -> Features {
    let mut requirements = Requirements { source, features, log, last_met: None };
    for instruction in source.module.instructions().filter(|instruction| instruction.is_readable()) {
        requirements.check_opcode(instruction);
        requirements.check_operands(instruction);
    }
    requirements.features
}

struct Requirements<'a> {
    source: Source<'a>,
    /// What the module declares, and what findings have asked for, so that one missing line is one finding.
    features: Features,
    log: &'a mut Log,
    /// A mask whose bits need nothing.
    last_met: Option<(WordKind, u32)>,
}

impl Requirements<'_> {
    #[inline]
    fn check_opcode(&mut self, instruction: Instruction<'_>) {
        let Some(entry) = instruction.entry().filter(|entry| !entry.needs.is_nothing()) else { return };
        let is_amd_group_op = entry.class == "Group" && self.features.has_extension("SPV_AMD_shader_ballot");
        let has_capability = is_amd_group_op || self.need_capability(entry, instruction.place());
        // The version of a capability has been checked where it is declared.
        let capability_covers_version =
            entry.needs.capabilities().next().is_some() && entry.opcode() != op::TerminateInvocation;
        let is_removed = entry.needs.until.is_some_and(|last| last < self.source.module.version.version);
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
                    let asks_nothing = table.bits(operand.word()).flatten().all(|bit| bit.needs.is_nothing());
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
        if import.result().and_then(|id| self.source.module.set(id)).is_some_and(|set| set.is_non_semantic())
        {
            self.need_version("NonSemantic.*", &Needs::NON_SEMANTIC_IMPORT, name.place);
        }
    }

    fn check_enumerant(&mut self, table: &Table, enumerant: &'static Entry, place: Place) {
        let is_exempt = enumerant.needs.is_nothing()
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
            kind::Capability
                .by_name(usual.as_bytes())
                .into_iter()
                .for_each(|usual| self.features.add_capability(usual));
            let what = if is_float { "float" } else { "integer" };
            self.source.report(Check::MissingCapability, operand.place, self.log, || {
                Message::new(format!("{width}-bit {what}s need the capability `{usual}`"))
                    .help(format!("add `OpCapability {usual}`"))
            });
        }
    }

    /// Returns whether the module has a capability that enables the entry.
    fn need_capability(&mut self, entry: &'static Entry, place: Place) -> bool {
        let (features, version) = (&self.features, self.source.module.version.version);
        let choices = entry.needs.capabilities().filter(|capability| capability.needs.can_be_met());
        if features.may_be_incomplete || choices.clone().any(|capability| features.includes(capability)) {
            return true;
        }
        let Some(first) = choices.clone().next() else { return true };
        self.source.report(Check::MissingCapability, place, self.log, || {
            let is_in_core = first.needs.since.is_some_and(|since| since <= version);
            let extension =
                first.needs.extensions.first().filter(|name| !is_in_core && !features.has_extension(name));
            let extension =
                extension.map(|name| format!(" and `OpExtension \"{name}\"`")).unwrap_or_default();
            Message::new(format!(
                "`{}` needs the capability {}",
                entry.name,
                one_of(choices.map(|it| it.name))
            ))
            .help(format!("add `OpCapability {}`{extension}", first.name))
        });
        self.features.add_capability(first);
        false
    }

    fn need_version(&mut self, name: &str, needs: &Needs, place: Place) {
        let chosen = self.source.module.version;
        if let Some(last) = needs.until.filter(|&last| last < chosen.version) {
            return self.source.report(Check::WrongVersion, place, self.log, || {
                chosen.explain(Message::new(format!(
                    "`{name}` was removed after SPIR-V {last}, and this module is {}",
                    chosen.version
                )))
            });
        }
        if needs.since.is_some_and(|since| since <= chosen.version)
            || needs.extensions.iter().any(|it| self.features.has_extension(it))
        {
            return;
        }
        match (needs.extensions.first(), needs.since) {
            (Some(_), _) if self.features.may_be_incomplete => {}
            (Some(first), since) => {
                self.features.add_extension(first);
                self.source.report(Check::MissingExtension, place, self.log, || {
                    let or_version = since.map(|since| format!(", or SPIR-V {since}")).unwrap_or_default();
                    let extensions = one_of(needs.extensions.iter().copied());
                    Message::new(format!("`{name}` needs the extension {extensions}{or_version}"))
                        .help(format!("add `OpExtension \"{first}\"`"))
                });
            }
            (None, Some(since)) => {
                self.source.report(Check::WrongVersion, place, self.log, || chosen.too_old_for(name, since))
            }
            (None, None) => {}
        }
    }
}
