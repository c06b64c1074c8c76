//! How operands and instructions are described to people.

use std::fmt::Write as _;

use super::{Entry, Kind, Operand, Quantifier};

impl Entry {
    /// For instance `%result = OpIAdd %type %Operand_1 %Operand_2`.
    pub fn signature(&self) -> String {
        let mut text = String::from(if self.result_word().is_some() { "%result = " } else { "" });
        text += self.name;
        let mut operands = self.operands.iter().filter(|operand| !matches!(operand.kind, Kind::Result));
        while let Some(operand) = operands.next() {
            let shown = operand.placeholder();
            let _ = match operand.quantifier {
                Quantifier::One => write!(text, " {shown}"),
                Quantifier::Optional => write!(text, " [{shown}]"),
                Quantifier::Many => write!(text, " [{shown}]..."),
                Quantifier::Pairs => {
                    let second = operands.next().map(Operand::placeholder).unwrap_or_default();
                    let first = Operand { name: "", ..*operand }.placeholder();
                    write!(text, " [{first} {second}]...")
                }
            };
        }
        text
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
    pub(crate) fn description(&self) -> String {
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
