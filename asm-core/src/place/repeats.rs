//! A name may be defined again, as long as the definitions agree.

use foldhash::HashMap;

use super::{Loose, result_span};
use crate::diagnostic::{Code, Log, Message, quoted};
use crate::grammar::{Role, op};
use crate::parse::{Instruction, Value};

/// Two files may each declare `%f32`, as long as they agree.
pub(super) fn refuse_different_definition(
    first: Instruction<'_>,
    second: Instruction<'_>,
    text: &[u8],
    log: &mut Log,
) {
    let can_repeat = second.entry().is_some_and(|entry| {
        matches!(entry.role, Role::Type | Role::Constant) || entry.opcode() == op::ExtInstImport
    });
    let agrees = first.words[0] == second.words[0]
        && first.operands().zip(second.operands()).all(|((a, a_words), (b, b_words))| {
            match (a.value, b.value) {
                (Value::Settled, Value::Settled) => a_words == b_words,
                _ => text[a.span.range()] == text[b.span.range()],
            }
        });
    if !(can_repeat && agrees) {
        let span = result_span(second);
        log.error(Code::REDEFINED, span, || {
            Message::new(format!("{} is defined twice", quoted(&text[span.range()])))
                .label("second definition")
                .related(result_span(first), "first defined here")
                .note("only a type, a constant or an import may be repeated, and only word for word")
        });
    }
}

/// Two files that give `%array` different strides mean two types.
pub(super) fn refuse_different_decorations(loose: Loose<'_>, is_repeated: &[bool], log: &mut Log) {
    let mut decorations = HashMap::default();
    for instruction in loose.listing.iter() {
        let parameters = match instruction.opcode() {
            op::Decorate => 3,
            op::MemberDecorate => 4,
            _ => continue,
        };
        let target = instruction.id_at(1).filter(|target| is_repeated[target.index()]);
        let (Some(target), Some(decoration)) = (target, instruction.words.get(2..parameters)) else {
            continue;
        };
        let first = *decorations.entry((target, decoration)).or_insert(instruction);
        if first.words != instruction.words {
            log.error(Code::REDEFINED, instruction.statement.span, || {
                let name = quoted(&loose.text[instruction.arguments[0].span.range()]);
                Message::new(format!("{name} is defined twice, with different decorations"))
                    .related(first.statement.span, "it disagrees with this")
                    .help("give one of the two another name")
            });
        }
    }
}
