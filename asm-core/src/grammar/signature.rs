//! How operands and instructions are described to people.

use std::ops::Range;

use super::{Entry, Kind, Operand, Quantifier};
use crate::compiled_once::collect_vec;

const SPECIFICATION: &str = "https://registry.khronos.org/SPIR-V/specs/unified1/SPIRV.html";

impl Entry {
    /// For instance `%result = OpIAdd %type %Operand_1 %Operand_2`.
    pub fn signature(&self) -> String {
        self.signature_with_operands().0
    }

    /// The signature, and the range in it of each operand except the result.
    pub fn signature_with_operands(&self) -> (String, Vec<(&'static Operand, Range<usize>)>) {
        let mut text = String::from(if self.result_word().is_some() { "%result = " } else { "" }) + self.name;
        let mut ranges = Vec::new();
        let mut is_in_pair = false;
        for operand in self.operands.iter().filter(|operand| !matches!(operand.kind, Kind::Result)) {
            let (before, after) = match operand.quantifier {
                _ if is_in_pair => (" ", "]..."),
                Quantifier::One => (" ", ""),
                Quantifier::Optional => (" [", "]"),
                Quantifier::Many => (" [", "]..."),
                Quantifier::Pairs => (" [", ""),
            };
            is_in_pair = operand.quantifier == Quantifier::Pairs;
            let shown =
                Operand { name: if is_in_pair { "" } else { operand.name }, ..*operand }.placeholder();
            let start = text.len() + before.len();
            ranges.push((operand, start..start + shown.len()));
            text = text + before + &shown + after;
        }
        (text, ranges)
    }

    /// A Markdown list of the versions, capabilities and extensions that enable it.
    pub fn requirements(&self) -> String {
        let list = |names: Vec<&str>| collect_vec(names.iter().map(|name| format!("`{name}`"))).join(" or ");
        let version = match (self.needs.since, self.needs.until) {
            (Some(since), Some(until)) => format!("{since} to {until}"),
            (Some(since), None) => format!("{since} and later"),
            (None, _) => "only by extension".into(),
        };
        let facts = [
            ("SPIR-V version", version),
            ("Capability", list(collect_vec(self.needs.capabilities().map(|capability| capability.name)))),
            ("Extension", list(self.needs.extensions.to_vec())),
        ];
        let stated = facts.iter().filter(|(_, fact)| !fact.is_empty());
        collect_vec(stated.map(|(title, fact)| format!("- {title}: {fact}\n"))).join("")
    }

    /// A Markdown link to the specification of an opcode.
    pub fn specification_link(&self) -> String {
        format!("[Specification]({SPECIFICATION}#{})", self.name)
    }
}

impl Operand {
    fn placeholder(&self) -> String {
        let name = |fallback: &str| {
            let first = self.name.split(',').next().filter(|name| !name.is_empty());
            first.unwrap_or(fallback).replace(' ', "_")
        };
        match self.kind {
            Kind::ResultType => "%type".into(),
            Kind::String => format!("\"{}\"", name("text")),
            Kind::Enum(table) | Kind::Mask(table) => format!("<{}>", table.name),
            kind if kind.is_id() => format!("%{}", name("id")),
            _ => format!("<{}>", name("number")),
        }
    }

    /// For instance "an id for `Operand 1`".
    pub fn description(&self) -> String {
        let what = match self.kind {
            Kind::ResultType => return "the id of the result type".into(),
            Kind::Result | Kind::Id => "an id".into(),
            Kind::Scope => "the id of a scope".into(),
            Kind::Semantics => "the id of memory semantics".into(),
            Kind::Integer | Kind::Case => "an integer".into(),
            Kind::Float | Kind::Number => "a number".into(),
            Kind::String => "a string".into(),
            Kind::Extended => return "an extended instruction".into(),
            Kind::Operation => return "an operation".into(),
            Kind::Enum(table) => format!("{} name", with_article(table.name)),
            Kind::Mask(table) => format!("{} mask", with_article(table.name)),
            Kind::Raw => "a number, a string, an id or `!n`".into(),
        };
        match self.name {
            "" => what,
            name => format!("{what} for `{name}`"),
        }
    }
}

fn with_article(kind: &str) -> String {
    let article = if kind.starts_with(['A', 'E', 'I', 'O']) || kind.starts_with("FP") { "an" } else { "a" };
    format!("{article} `{kind}`")
}
