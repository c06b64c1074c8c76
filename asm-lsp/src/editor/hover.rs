//! What is known of the token under the cursor, and of each `_`.

use std::ops::Range;

use super::members::with_value;
use super::statements::RangedToken;
use super::{Document, InferredModule};
use spirv_asm_core::diagnostic::printable;
use spirv_asm_core::grammar::{CORE, Entry, Kind, Role, op};
use spirv_asm_core::id::Id;
use spirv_asm_core::number::Scalar;
use spirv_asm_core::parse::WrittenId;
use spirv_asm_core::tokenizer::TokenKind;
use spirv_asm_ir::{Constraint, Decorations, Expected, Rule, Site, Slot, Type, Types};

/// No more definitions, members, constituents or operands than this are listed.
const MOST_LISTED: usize = 32;
/// A definition is cut after this many characters.
const LONGEST_LINE: usize = 200;

/// What is shown for a token.
pub struct Hover {
    /// The token, or one name of a mask.
    pub range: Range<usize>,
    /// Lines of assembly and comments. Text from the user's file goes here and never into the Markdown.
    pub code: Vec<String>,
    /// Markdown, which may be empty.
    pub prose: String,
}

/// What a `_` became.
pub struct Hint {
    /// The end of the `_`.
    pub offset: usize,
    /// The type's name, if it has one, or else its description.
    pub label: String,
    /// Such as `vec4<f32>`.
    pub description: String,
}

impl Document {
    /// `None` if nothing is known of the token at an offset.
    pub fn hover(&self, offset: usize) -> Option<Hover> {
        let token = self.token_at(offset)?;
        if token.kind == TokenKind::Opcode {
            let entry = CORE.by_name(self.spelling(token).as_bytes())?;
            let mut hover = self.about_entry(entry, token.range.clone(), true);
            hover.prose += &format!("\n{}", entry.specification_link());
            return Some(hover);
        }
        let module = &self.inferred().module;
        let decorations = Decorations::of(module);
        let id = self.id_named(self.spelling(token)).or_else(|| self.inferred_at(token.range.start));
        let mut code = id.map_or(Vec::new(), |id| self.about_id(id, &decorations));
        if let Some(member) = self.member_at(token.range.start) {
            let structure = self.inferred().source().bare_name(member.0);
            let line = self.member_line(member, &decorations);
            code.extend(line.map(|line| format!("; {structure} member {line}")));
        }
        match code.is_empty() {
            true => self.about_word(token, offset),
            false => Some(Hover { range: token.range.clone(), code, prose: String::new() }),
        }
    }

    /// A hint for each `_` that inference has resolved, in the order of the text.
    pub fn hints(&self) -> Vec<Hint> {
        let InferredModule { ids, placeholders, .. } = self.inferred();
        let blanks = placeholders.iter().filter(|(id, _)| ids.written(*id) == WrittenId::Blank);
        let hint = |blank: Range<usize>| {
            let type_id = self.inferred_at(blank.start)?;
            let name = self.inferred().source().bare_name(type_id);
            let description = self.describe(type_id);
            let label = if name.starts_with('%') { name } else { description.clone() };
            Some(Hint { offset: blank.end, label, description })
        };
        blanks.filter_map(|&(id, _)| hint(ids[id].mention.range())).collect()
    }

    /// The type or the constant that the `_` or the number at an offset became.
    fn inferred_at(&self, start: usize) -> Option<Id> {
        let InferredModule { module, ids, placeholders, .. } = self.inferred();
        let index =
            placeholders.binary_search_by_key(&start, |&(id, _)| ids[id].mention.range().start).ok()?;
        let place = placeholders[index].1;
        let id = module.representative(module.get(place.instruction).operand(place)?.id()?);
        module.first_definition(id).map(|_| id)
    }

    /// Describes an id's type, or the id itself if it is a type.
    pub(super) fn summary(&self, id: Id) -> Option<String> {
        let module = &self.inferred().module;
        let definition = module.first_definition(module.representative(id));
        let type_id = match definition {
            Some(declaration) if declaration.has_role(Role::Type) => declaration.result(),
            Some(function) if function.opcode() == op::Function => {
                function.function_type().map(|operand| operand.id).filter(|&id| module.as_type(id).is_some())
            }
            _ => self.type_of(id),
        };
        type_id.map(|type_id| self.describe(type_id))
    }

    fn about_id(&self, written: Id, decorations: &Decorations<'_>) -> Vec<String> {
        let source = self.inferred().source();
        let module = source.module;
        let id = source.module.representative(written);
        let name = source.written_name(written).filter(|name| name.starts_with(b"%"));
        let mut code = Vec::new();
        for statement in self.statements().all() {
            let result = statement.result().map(|result| self.spelling(result).as_bytes());
            if name.is_some() && result == name && code.len() < MOST_LISTED {
                code.push(shortened(&statement.spelling(&self.text)));
            }
        }
        if let Some((definition, file)) = self.included_definition(id).filter(|_| code.is_empty()) {
            code.push(shortened(&String::from_utf8_lossy(&definition)));
            code.push(format!("; from {}", shortened(file)));
        }
        if let Some(definition) = module.first_definition(id).filter(|_| code.is_empty()) {
            code.push(format!("; an inferred {}", definition.name()));
        }
        let own = Vec::from_iter(decorations.own(id).map(with_value)).join(", ");
        let is_struct = module.as_type(id) == Some(Type::Struct);
        let facts = [
            ("type", self.summary(written).filter(|_| !is_struct)),
            ("value", self.value(id, 2)),
            ("decorations", Some(own).filter(|own| !own.is_empty())),
        ];
        for (title, fact) in facts {
            code.extend(fact.map(|fact| format!("; {title}: {}", shortened(&fact))));
        }
        if is_struct {
            let lines =
                (0..MOST_LISTED as u32).map_while(|position| self.member_line((id, position), decorations));
            code.extend(lines.map(|line| format!("; member {line}")));
        }
        code
    }

    /// The value of a constant, with `depth` levels of constituents. A specialization constant gives its default.
    pub(super) fn value(&self, id: Id, depth: usize) -> Option<String> {
        let source = self.inferred().source();
        let module = source.module;
        let constant = source.module.definition(id)?;
        Some(match constant.opcode() {
            op::ConstantTrue | op::SpecConstantTrue => "true".into(),
            op::ConstantFalse | op::SpecConstantFalse => "false".into(),
            op::ConstantNull => "null".into(),
            op::ConstantComposite | op::SpecConstantComposite if depth > 0 => {
                let mut parts = constant.id_arguments();
                let shown = |id| self.value(id, depth - 1).unwrap_or_else(|| source.bare_name(id));
                let mut values = Vec::from_iter(parts.by_ref().take(MOST_LISTED).map(|part| shown(part.id)));
                values.extend(parts.next().map(|_| "...".into()));
                format!("({})", values.join(", "))
            }
            _ => {
                let number_type = module.number_type(module.type_of(id)?)?;
                let bits = module.constant_bits(id)?;
                // The disassembler would write narrow floats in hexadecimal.
                if let Scalar::Float(format) = number_type
                    && number_type.width() < 32
                {
                    return Some((format.value(bits) as f32).to_string());
                }
                let mut digits = Vec::new();
                number_type.print(bits, &mut digits);
                printable(&digits)
            }
        })
    }

    /// The hover for an enumerant, one bit of a mask, an extended instruction or the opcode of an `OpSpecConstantOp`.
    fn about_word(&self, token: &RangedToken, offset: usize) -> Option<Hover> {
        let context = self.context_at(token.range.start)?;
        let range = self.name_in_mask(token.range.clone(), offset);
        let kind = context.operand?.kind;
        let name = &self.text[range.clone()];
        let entry = match kind {
            Kind::Extended => context.set?.by_name(name.as_bytes()),
            Kind::Operation => CORE.by_name(format!("Op{name}").as_bytes()),
            _ => super::completion::enumerants(kind)?.by_name(name.as_bytes()),
        };
        Some(self.about_entry(entry?, range, matches!(kind, Kind::Extended | Kind::Operation)))
    }

    /// The part of a token between the `|` on either side of an offset.
    pub(super) fn name_in_mask(&self, token: Range<usize>, offset: usize) -> Range<usize> {
        let start =
            self.text[token.start..offset].rfind('|').map_or(token.start, |bar| token.start + bar + 1);
        start..self.text[offset..token.end].find('|').map_or(token.end, |bar| offset + bar)
    }

    fn about_entry(&self, entry: &Entry, range: Range<usize>, has_types: bool) -> Hover {
        let types = if has_types { self.types_in_rule(range.start) } else { None };
        let prose = entry.requirements() + &types.unwrap_or_default();
        Hover { range, code: vec![entry.signature()], prose }
    }

    /// A Markdown list of the types that the instruction at an offset gives and takes.
    fn types_in_rule(&self, offset: usize) -> Option<String> {
        let source = self.inferred().source();
        let instruction = self.instruction_at(offset)?;
        let types = Types::of(source.module);
        let site = Site::new(&types, instruction, Rule::of(instruction)?);
        let slots = [Slot::Result].into_iter().chain(site.operands().map(|(slot, _)| slot));
        let mut list = String::new();
        for slot in slots.take(MOST_LISTED) {
            let Ok(expected) = site.expected(slot) else { continue };
            if expected == Expected::Any || matches!(site.rule.want(slot), Constraint::Unchecked) {
                continue;
            }
            let expected = source.describe_expected(expected);
            list += &match slot {
                Slot::Result => format!("- Result: {expected}\n"),
                Slot::Operand(index) => format!("- Operand {}: {expected}\n", index + 1),
            };
        }
        Some(list)
    }
}

fn shortened(line: &str) -> String {
    let end = line.char_indices().nth(LONGEST_LINE).map_or(line.len(), |(end, _)| end);
    printable(&line.as_bytes()[..end]) + if end < line.len() { " ..." } else { "" }
}
