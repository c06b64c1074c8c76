//! Gives each import its export, and makes sure that the two agree.

use foldhash::HashMap;

use super::LinkOptions;
use super::decorations::{Compare, first_unmatched};
use super::matching::{Pair, TypeMatcher, TypeStep, both};
use super::mismatch::{SymbolMismatch, explain};
use super::remap::IdRemap;
use super::symbols::LinkageSymbol;
use spirv_asm_core::compiled_once::{collect_vec, opaque};
use spirv_asm_core::diagnostic::{Code, Log, Message, nearest};
use spirv_asm_core::grammar::LinkageType::{Import, LinkOnceODR};
use spirv_asm_core::grammar::{AddressingModel, Decoration, StorageClass};
use spirv_asm_core::id::Id;
use spirv_asm_ir::{Instruction, Module, Source, Type};

#[derive(Default)]
pub(super) struct Resolved<'s> {
    pub kept_exports: Vec<Id>,
    /// The imports that nothing exports. Built-ins are not among them.
    open_imports: Vec<&'s LinkageSymbol<'s>>,
    pub to_cast: Casts,
}

/// For each imported function whose calls need casts, the positions of those parameters and the export's types.
pub(super) type Casts = HashMap<Id, Vec<(usize, Id)>>;

pub(super) fn resolve<'s>(
    source: Source<'_>,
    symbols: &'s [LinkageSymbol<'s>],
    options: LinkOptions,
    matcher: &mut TypeMatcher<'_>,
    remap: &mut IdRemap,
    log: &mut Log,
) -> Resolved<'s> {
    let mut resolved = Resolved::default();
    let mut exports = HashMap::<&[u8], &LinkageSymbol<'_>>::default();
    for symbol in symbols.iter().filter(|symbol| symbol.linkage != Import) {
        exports.entry(&symbol.name).or_insert(symbol);
    }
    let mut first_open = HashMap::<&[u8], &LinkageSymbol<'_>>::default();
    for symbol in symbols {
        match (exports.get(&&symbol.name[..]), symbol.linkage) {
            (Some(export), _) if export.id == symbol.id && options.create_library => {
                resolved.kept_exports.push(symbol.id);
                continue;
            }
            (Some(export), _) if export.id == symbol.id => {}
            (Some(export), linkage) if linkage == Import || [linkage, export.linkage] == [LinkOnceODR; 2] => {
                remap.replace_symbol(symbol.id, export.id);
                let mut casts = options.allow_pointer_mismatch.then(Vec::new);
                if let Err(mismatch) = match_symbols(matcher, [symbol, export], casts.as_mut())
                    && !matcher.has_given_up()
                {
                    log.error(Code::LINK_MISMATCH, symbol.span(source), || {
                        explain(source, matcher, [symbol, export], mismatch)
                    });
                }
                if let Some(casts) = casts.filter(|casts| !casts.is_empty()) {
                    resolved.to_cast.insert(symbol.id, casts);
                }
            }
            (Some(export), _) => report_clash(source, export, symbol, log),
            // The driver supplies a built-in, which needs no linkage for that.
            (None, _) if matcher.decorations.has(symbol.id, Decoration::BuiltIn) => {}
            (None, _) => {
                let first = *first_open.entry(&symbol.name).or_insert(symbol);
                let is_repeat = options.allow_partial_linkage && first.id != symbol.id;
                if !(is_repeat && match_symbols(matcher, [symbol, first], None).is_ok()) {
                    resolved.open_imports.push(symbol);
                    continue;
                }
                remap.replace_symbol(symbol.id, first.id);
            }
        }
        remap.removed_decorations.insert((symbol.id, Decoration::LinkageAttributes));
    }
    resolved
}

/// Compares an import with its export, and merges their types if they match. Parameters that point to different
/// types are added to `casts` if that is given, and are otherwise a mismatch.
fn match_symbols<'m>(
    matcher: &mut TypeMatcher<'m>,
    symbols: [&LinkageSymbol<'_>; 2],
    mut casts: Option<&mut Vec<(usize, Id)>>,
) -> Result<(), SymbolMismatch<'m>> {
    let [Some(import), Some(export)] = both(symbols, |symbol| symbol.definition) else { return Ok(()) };
    let module = matcher.module;
    if import.opcode() != export.opcode() || import.storage_class() != export.storage_class() {
        return Err(SymbolMismatch::Outline);
    }
    let [ours, theirs] = both([import, export], |side| types_of(module, side));
    if ours.len() != theirs.len() {
        return Err(SymbolMismatch::Outline);
    }
    // A mismatch further on must not leave the earlier types merged.
    let start = matcher.checkpoint();
    for (&(step, ours), &(_, theirs)) in ours.iter().zip(&theirs) {
        let pair = [ours, theirs];
        match (step, &mut casts) {
            _ if matcher.unify(pair, Compare::Layout) => {}
            (TypeStep::Parameter(at), Some(casts)) if can_cast(module, pair) => casts.push((at, theirs)),
            _ => {
                matcher.undo(start);
                return Err(SymbolMismatch::Type { step, pair, can_cast: can_cast(module, pair) });
            }
        }
    }
    let compare = Compare::Symbol { is_function: import.function_type().is_some() };
    let unmatched = first_unmatched(matcher.decorations, both(symbols, |symbol| symbol.id), compare);
    let Some(unmatched) = unmatched else { return Ok(()) };
    matcher.undo(start);
    Err(SymbolMismatch::Decoration(Box::new(unmatched)))
}

/// The types that code on both sides relies on.
fn types_of(module: &Module, definition: Instruction<'_>) -> Vec<(TypeStep, Id)> {
    if let Some(signature) = definition.function_type() {
        let parts = module.type_parts(signature.id).enumerate();
        return collect_vec(parts.map(|(position, id)| (TypeStep::in_signature(position), id)));
    }
    let types = definition.result_type().into_iter().chain(definition.data_type());
    collect_vec(types.map(|operand| (TypeStep::Whole, operand.id)))
}

/// Whether `OpBitcast` turns one pointer into the other.
fn can_cast(module: &Module, pair: Pair) -> bool {
    let Some(Type::Pointer { storage_class: ours, .. }) = module.as_type(pair[0]) else { return false };
    let Some(Type::Pointer { storage_class: theirs, .. }) = module.as_type(pair[1]) else { return false };
    let is_physical =
        matches!(module.addressing_model(), Some(AddressingModel::Physical32 | AddressingModel::Physical64));
    ours == theirs && (is_physical || ours == StorageClass::PhysicalStorageBuffer)
}

fn report_clash(source: Source<'_>, first: &LinkageSymbol<'_>, later: &LinkageSymbol<'_>, log: &mut Log) {
    log.error(Code::LINK_CLASH, later.span(source), || {
        Message::new(format!("{} is exported twice", later.quoted_name()))
            .label("second export")
            .related(first.span(source), "first exported here")
            .help("rename one of them; or if the two are the same, make both `LinkOnceODR`")
    });
}

/// An import that pruning drops may stay open.
pub(super) fn report_open_imports(
    source: Source<'_>,
    symbols: &[LinkageSymbol<'_>],
    resolved: &Resolved<'_>,
    remap: &IdRemap,
    log: &mut Log,
) {
    for import in resolved.open_imports.iter().filter(|import| !remap.is_removed(import.id)) {
        log.error(Code::UNRESOLVED_IMPORT, import.span(source), || {
            let message =
                Message::new(format!("no input exports {}", import.quoted_name())).label("imported here");
            let Some(near) = nearest_export(&import.name, symbols) else {
                return message
                    .help("add the module that exports it, or leave it open with `--allow-partial-linkage`");
            };
            let is_plain = near.name.iter().all(|byte| byte.is_ascii_graphic() && !b"\"\\".contains(byte));
            message
                .related(near.span(source), "the nearest export")
                .help(format!("did you mean {}?", near.quoted_name()))
                .replacement(is_plain.then(|| format!("\"{}\"", String::from_utf8_lossy(&near.name))))
        });
    }
}

/// The export with the most similar spelling, or else one whose mangled C++ name has the same function name.
fn nearest_export<'s>(import: &[u8], symbols: &'s [LinkageSymbol<'s>]) -> Option<&'s LinkageSymbol<'s>> {
    let exports = || opaque!(symbols.iter().filter(|symbol| symbol.linkage != Import));
    match nearest(import, exports().filter_map(|export| str::from_utf8(&export.name).ok())) {
        Some(name) => exports().find(|export| export.name == name.as_bytes()),
        None => exports().find(|export| unmangled(&export.name) == unmangled(import)),
    }
}

/// `erfc` for `_Z4erfcf`. Any other name stays as it is.
fn unmangled(name: &[u8]) -> &[u8] {
    let within = name.strip_prefix(b"_Z").and_then(|rest| {
        let (length, rest) = rest.split_at(rest.iter().take_while(|byte| byte.is_ascii_digit()).count());
        rest.get(..str::from_utf8(length).ok()?.parse().ok()?)
    });
    within.unwrap_or(name)
}
