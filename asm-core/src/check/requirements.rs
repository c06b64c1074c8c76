//! Capabilities, extensions and versions, by the rules that `spirv-val` applies.

use foldhash::HashSet;

use super::module::{Instruction, Module, Place};
use crate::binary::{instructions, string_bytes};
use crate::decode::{Decoded, imported_set};
use crate::diagnostic::{Check, Log, Message, one_of};
use crate::grammar::{Entry, Needs, Opcode, Table, kind, op};
use crate::target::Version;

const STORAGE_8_BIT: &[&str] =
    &["StorageBuffer8BitAccess", "StoragePushConstant8", "WorkgroupMemoryExplicitLayout8BitAccessKHR"];
const STORAGE_16_BIT: &[&str] = &[
    "StorageBuffer16BitAccess",
    "StoragePushConstant16",
    "StorageInputOutput16",
    "WorkgroupMemoryExplicitLayout16BitAccessKHR",
];

/// What the module declares, and what has been asked for: one missing line is reported once.
#[derive(Default)]
pub(super) struct Requirements {
    capabilities: HashSet<&'static str>,
    extensions: HashSet<Vec<u8>>,
    /// An unreadable instruction may be the declaration that seems to be missing.
    is_unsure: bool,
}

impl Requirements {
    pub fn declared_in(module: &Module<'_>) -> Self {
        let mut this = Self::default();
        let mut is_in_preamble = true;
        for (_, words) in instructions(module.words) {
            let opcode = Opcode::of(words[0]);
            match (opcode, &words[1..]) {
                (op::Capability, &[value]) | (op::ConditionalCapabilityINTEL, &[_, value]) => {
                    match kind::Capability.by_value(value) {
                        Some(capability) => this.declare(capability),
                        None => this.is_unsure = true,
                    }
                }
                (op::Extension, name @ [_, ..]) | (op::ConditionalExtensionINTEL, [_, name @ ..]) => {
                    this.extensions.insert(string_bytes(name).collect());
                }
                (op::Capability | op::Extension, _) => this.is_unsure = true,
                (op::MemoryModel, _) => is_in_preamble = false,
                _ => this.is_unsure |= is_in_preamble && opcode.entry().is_none(),
            }
        }
        this
    }

    fn declare(&mut self, capability: &'static Entry) {
        if self.capabilities.insert(capability.name) {
            capability.needs.capabilities().for_each(|implied| self.declare(implied));
        }
    }

    fn has_any(&self, capabilities: &[&str]) -> bool {
        capabilities.iter().any(|name| self.capabilities.contains(name))
    }

    fn has_extension(&self, name: &str) -> bool {
        self.extensions.contains(name.as_bytes())
    }

    #[inline]
    pub fn check(&mut self, instruction: Instruction<'_>, module: &Module<'_>, log: &mut Log) {
        let entry = instruction.entry;
        if !entry.needs.is_nothing() {
            let is_amd_group_op = entry.class == "Group" && self.has_extension("SPV_AMD_shader_ballot");
            let is_met = is_amd_group_op || self.need_capability(entry, instruction.place(), module, log);
            // A capability vouches for the version, since it has been checked itself.
            let is_vouched =
                entry.needs.capabilities().next().is_some() && entry.opcode() != op::TerminateInvocation;
            if is_met && (!is_vouched || entry.needs.until.is_some_and(|last| last < module.version.version))
            {
                self.need_version(entry.name, entry.needs, instruction.place(), module, log);
            }
        }
        for (index, field) in instruction.fields.iter().enumerate() {
            let place = instruction.field(index);
            match field.value {
                Decoded::Enumerant(table, enumerant) => {
                    self.check_enumerant(table, enumerant, place, module, log)
                }
                Decoded::Mask(table, mask) => {
                    table
                        .bits(mask)
                        .flatten()
                        .for_each(|bit| self.check_enumerant(table, bit, place, module, log));
                }
                Decoded::Extended(Some(extended), _) => {
                    _ = self.need_capability(extended, place, module, log)
                }
                _ => {}
            }
        }
        match (entry.opcode(), instruction.words) {
            (op::TypeInt, &[_, _, width, _]) | (op::TypeFloat, &[_, _, width]) => {
                self.check_width(instruction, width, module, log)
            }
            (op::ExtInstImport, words) if imported_set(words).is_non_semantic() => {
                self.need_version(
                    "NonSemantic.*",
                    &Needs::NON_SEMANTIC_IMPORT,
                    instruction.field(1),
                    module,
                    log,
                );
            }
            _ => {}
        }
    }

    fn check_enumerant(
        &mut self,
        table: &Table,
        enumerant: &'static Entry,
        place: Place,
        module: &Module<'_>,
        log: &mut Log,
    ) {
        let is_exempt = enumerant.needs.is_nothing()
            || match table.name {
                // Blocks of built-ins list these whether or not the shader uses them.
                "BuiltIn" => matches!(enumerant.name, "PointSize" | "ClipDistance" | "CullDistance"),
                "GroupOperation" => self.has_extension("SPV_AMD_shader_ballot"),
                _ => false,
            };
        if !is_exempt && (table.name == "Capability" || self.need_capability(enumerant, place, module, log)) {
            self.need_version(enumerant.name, enumerant.needs, place, module, log);
        }
    }

    fn check_width(&mut self, instruction: Instruction<'_>, width: u32, module: &Module<'_>, log: &mut Log) {
        let is_float = instruction.entry.opcode() == op::TypeFloat;
        let (usual, is_otherwise_met) = match (is_float, width) {
            (false, _)
                if self.capabilities.iter().any(|name| name.starts_with("ArbitraryPrecisionIntegers")) =>
            {
                return;
            }
            (false, 4) => ("Int4TypeINTEL", false),
            (false, 8) => ("Int8", self.has_any(STORAGE_8_BIT)),
            (false, 16) => {
                ("Int16", self.has_any(STORAGE_16_BIT) || self.has_extension("SPV_AMD_gpu_shader_int16"))
            }
            (false, 64) => ("Int64", false),
            (true, 16) => {
                let by_extension = ["SPV_AMD_gpu_shader_half_float", "SPV_AMD_gpu_shader_half_float_fetch"];
                let by_capability = self.has_any(STORAGE_16_BIT) || self.has_any(&["Float16Buffer"]);
                ("Float16", by_capability || by_extension.iter().any(|name| self.has_extension(name)))
            }
            (true, 64) => ("Float64", false),
            _ => return,
        };
        if !is_otherwise_met && !self.is_unsure && self.capabilities.insert(usual) {
            let what = if is_float { "float" } else { "integer" };
            module.report(Check::MissingCapability, instruction.field(1), log, || {
                Message::new(format!("{width}-bit {what}s need the capability `{usual}`"))
                    .help(format!("add `OpCapability {usual}`"))
            });
        }
    }

    /// Returns whether the need is met.
    fn need_capability(
        &mut self,
        entry: &'static Entry,
        place: Place,
        module: &Module<'_>,
        log: &mut Log,
    ) -> bool {
        let mut choices = entry.needs.capabilities().filter(|capability| capability.needs.can_be_met());
        if self.is_unsure || choices.clone().any(|capability| self.capabilities.contains(capability.name)) {
            return true;
        }
        let all = choices.clone();
        let Some(first) = choices.next() else { return true };
        module.report(Check::MissingCapability, place, log, || {
            let is_in_core = first.needs.since.is_some_and(|since| since <= module.version.version);
            let extension =
                first.needs.extensions.first().filter(|name| !is_in_core && !self.has_extension(name));
            let extension =
                extension.map(|name| format!(" and `OpExtension \"{name}\"`")).unwrap_or_default();
            Message::new(format!("`{}` needs the capability {}", entry.name, one_of(all.map(|it| it.name))))
                .help(format!("add `OpCapability {}`{extension}", first.name))
        });
        self.declare(first);
        false
    }

    fn need_version(&mut self, name: &str, needs: &Needs, place: Place, module: &Module<'_>, log: &mut Log) {
        let chosen = module.version;
        let since: Option<Version> = needs.since;
        if let Some(last) = needs.until.filter(|&last| last < chosen.version) {
            return module.report(Check::WrongVersion, place, log, || {
                chosen.explain(Message::new(format!(
                    "`{name}` was removed after SPIR-V {last}, and this module is {}",
                    chosen.version
                )))
            });
        }
        if since.is_some_and(|since| since <= chosen.version)
            || needs.extensions.iter().any(|it| self.has_extension(it))
        {
            return;
        }
        match (needs.extensions.first(), since) {
            (Some(_), _) if self.is_unsure => {}
            (Some(first), _) => {
                self.extensions.insert(first.as_bytes().into());
                module.report(Check::MissingExtension, place, log, || {
                    let or_version = since.map(|since| format!(", or SPIR-V {since}")).unwrap_or_default();
                    let extensions = one_of(needs.extensions.iter().copied());
                    Message::new(format!("`{name}` needs the extension {extensions}{or_version}"))
                        .help(format!("add `OpExtension \"{first}\"`"))
                });
            }
            (None, Some(since)) => {
                module.report(Check::WrongVersion, place, log, || chosen.too_old_for(name, since))
            }
            (None, None) => {}
        }
    }
}
