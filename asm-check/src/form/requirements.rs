//! Reports the capabilities, extensions and versions that a module lacks.

use spirv_asm_core::diagnostic::{Check, Log, Message, one_of};
use spirv_asm_core::grammar::Capability::{self, Addresses, Kernel, Shader};
use spirv_asm_core::grammar::{Entry, Enumerant};
use spirv_asm_core::target::Version;
use spirv_asm_ir::{Features, NarrowTypes, Source, Unmet, find_unmet};

/// Returns the features plus those reported as missing, so that one missing line is one finding.
pub(super) fn check(
    source: Source<'_>,
    mut features: Features,
    narrow_types: NarrowTypes,
    log: &mut Log,
) -> Features {
    let chosen = source.module.version;
    find_unmet(source.module, &mut features, narrow_types, &mut |unmet, place, features| match unmet {
        Unmet::Capability(entry) => {
            let is_for_kernels = |choice: &&Entry| {
                features.has_capability(Shader)
                    && matches!(Capability::from_word(choice.value), Some(Kernel | Addresses))
            };
            let Some(first) = entry.needs.usable_capabilities().min_by_key(is_for_kernels) else { return };
            source.report(Check::MissingCapability, place, log, || {
                lacks_capability(entry, first, features, chosen.version)
            });
            features.add_capability(first);
        }
        Unmet::Width { width, is_float, capability } => {
            features.add_capability(capability.entry());
            let what = if is_float { "float" } else { "integer" };
            source.report(Check::MissingCapability, place, log, || {
                Message::new(format!("{width}-bit {what}s need the capability `{capability}`"))
                    .help(format!("add `OpCapability {capability}`"))
            });
        }
        Unmet::Extension(name, needs) => {
            let Some(first) = needs.extensions.first() else { return };
            features.add_extension(first);
            source.report(Check::MissingExtension, place, log, || {
                let or_version = needs.since.map(|since| format!(", or SPIR-V {since}")).unwrap_or_default();
                let extensions = one_of(needs.extensions.iter().copied());
                Message::new(format!("`{name}` needs the extension {extensions}{or_version}"))
                    .help(format!("add `OpExtension \"{first}\"`"))
            });
        }
        Unmet::TooOld(name, since) => {
            source.report(Check::WrongVersion, place, log, || chosen.too_old_for(name, since))
        }
        Unmet::RemovedAfter(name, last) => source.report(Check::WrongVersion, place, log, || {
            let text =
                format!("`{name}` was removed after SPIR-V {last}, and this module is {}", chosen.version);
            chosen.explain(Message::new(text))
        }),
    });
    features
}

fn lacks_capability(entry: &Entry, suggested: &Entry, features: &Features, version: Version) -> Message {
    let is_in_core = suggested.needs.since.is_some_and(|since| since <= version);
    let extension =
        suggested.needs.extensions.first().filter(|name| !is_in_core && !features.has_extension(name));
    let extension = extension.map(|name| format!(" and `OpExtension \"{name}\"`")).unwrap_or_default();
    let choices = one_of(entry.needs.usable_capabilities().map(|choice| choice.name));
    Message::new(format!("`{}` needs the capability {choices}", entry.name))
        .help(format!("add `OpCapability {}`{extension}", suggested.name))
}
