//! The functions and variables that the inputs import and export.

use foldhash::HashSet;

use super::inputs::LinkInputs;
use spirv_asm_core::binary::string_bytes;
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::diagnostic::{Code, Log, Message, Span, quoted};
use spirv_asm_core::grammar::{Decoration, Enumerant, LinkageType, WordKind, op};
use spirv_asm_core::id::Id;
use spirv_asm_ir::{AppliedDecoration, Decorations, Instruction, Section, Source};

pub(super) struct LinkageSymbol<'m> {
    pub id: Id,
    pub name: Vec<u8>,
    pub linkage: LinkageType,
    decoration: AppliedDecoration<'m>,
    /// `None` if its input has an error, or if it is nothing that can be linked.
    pub definition: Option<Instruction<'m>>,
}

impl LinkageSymbol<'_> {
    pub fn quoted_name(&self) -> String {
        quoted(&self.name)
    }

    /// The span of the symbol's name in the decoration.
    pub fn span(&self, source: Source<'_>) -> Span {
        source.span(self.decoration.value_place())
    }
}

/// In the order of the inputs, with one linkage for each id.
pub(super) fn find<'m>(
    source: Source<'m>,
    decorations: &Decorations<'m>,
    inputs: &LinkInputs<'_>,
    log: &mut Log,
) -> Vec<LinkageSymbol<'m>> {
    let module = source.module;
    let mut symbols = Vec::new();
    let is_group = |id| module.definition(id).is_some_and(|found| found.opcode() == op::DecorationGroup);
    let linkage_type = WordKind::Enum(LinkageType::table().enumeration);
    let may_link = |annotation: &Instruction<'_>| {
        annotation.applied_group().is_some() || annotation.kinds().contains(&linkage_type)
    };
    let annotations = module.section(Section::Annotations).filter(may_link);
    let mut seen = HashSet::default();
    for id in annotations.flat_map(Instruction::decorated).map(|decorated| decorated.target.id) {
        if !seen.insert(id) || is_group(id) {
            continue;
        }
        let is_linkage = |given: &AppliedDecoration<'_>| {
            given.kind == Decoration::LinkageAttributes && given.annotation.is_readable()
        };
        let mut given = decorations.on(id).filter(is_linkage).map(|decoration| {
            let name = collect_vec(string_bytes(decoration.parameters));
            let linkage = decoration.annotation.enumerant().unwrap_or(LinkageType::Export);
            LinkageSymbol { id, name, linkage, decoration, definition: None }
        });
        let Some(mut symbol) = given.next() else { continue };
        if let Some(second) = given.find(|other| other.decoration.parameters != symbol.decoration.parameters)
        {
            log.error(Code::LINK, second.span(source), || {
                Message::new(format!("{} has two `LinkageAttributes`", source.name(id)))
                    .related(symbol.span(source), "the other one")
            });
        }
        let is_broken = inputs.all[source.file_of(symbol.decoration.annotation)].is_broken;
        symbol.definition =
            module.definition(id).filter(|&found| !is_broken && can_be_linked(source, &symbol, found, log));
        symbols.push(symbol);
    }
    symbols
}

fn can_be_linked(
    source: Source<'_>,
    symbol: &LinkageSymbol<'_>,
    definition: Instruction<'_>,
    log: &mut Log,
) -> bool {
    use LinkageType::{Export, Import, LinkOnceODR};
    let outline = source.module.outline();
    let function = outline.function_named(source.module, symbol.id).map(|index| &outline.functions[index]);
    let is_global_variable = definition.opcode().is_variable() && !definition.is_function_variable();
    let fault = match (function.map(|function| function.section()), symbol.linkage) {
        (Some(Section::Functions), Import) => "is imported, but has a body",
        (Some(Section::FunctionDeclarations), Export | LinkOnceODR) => "is exported, but has no body",
        (None, _) if !is_global_variable => {
            "is neither a function nor a global variable, so it cannot be linked"
        }
        (None, Import) if definition.initializer().is_some() => "is imported, but has an initializer",
        _ => return true,
    };
    log.error(Code::LINK, symbol.span(source), || {
        Message::new(format!("{} {fault}", source.name(symbol.id)))
            .related(source.result_span(definition), "defined here")
    });
    false
}
