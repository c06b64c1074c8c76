//! Holds walked instructions to rspirv's parser, and the walk of a text to that of its words.

use rspirv::binary::{Consumer, ParseAction, parse_words};
use rspirv::dr;
use spirv_asm::instructions::{Draft, Instruction, Rewriter, Text, Value, instructions};

/// Keeps the instructions in their order, which rspirv's loader would not.
#[derive(Default)]
struct Collector(Vec<dr::Instruction>);

impl Consumer for Collector {
    fn initialize(&mut self) -> ParseAction {
        ParseAction::Continue
    }

    fn finalize(&mut self) -> ParseAction {
        ParseAction::Continue
    }

    fn consume_header(&mut self, _: dr::ModuleHeader) -> ParseAction {
        ParseAction::Continue
    }

    fn consume_instruction(&mut self, instruction: dr::Instruction) -> ParseAction {
        self.0.push(instruction);
        ParseAction::Continue
    }
}

/// Returns how many instructions were compared. rspirv stops at the first that it cannot read.
pub fn assert_as_rspirv_reads(name: &str, words: &[u32]) -> usize {
    let mut theirs = Collector::default();
    let verdict = parse_words(words, &mut theirs);
    let mut compared = 0;
    for (ours, theirs) in instructions(words).zip(&theirs.0) {
        let ours = ours.unwrap_or_else(|error| panic!("{name}: {error}"));
        assert_eq!(ours.opcode().0, theirs.class.opcode as u16, "{name}: {ours}");
        assert_eq!(
            (ours.result(), ours.result_type()),
            (theirs.result_id, theirs.result_type),
            "{name}: {ours}"
        );
        assert_same_operands(name, ours, &theirs.operands);
        compared += 1;
    }
    assert_eq!(compared, theirs.0.len(), "{name}");
    if verdict.is_ok() {
        assert_eq!(instructions(words).count(), compared, "{name}");
    }
    compared
}

fn assert_same_operands(name: &str, ours: Instruction<'_>, theirs: &[dr::Operand]) {
    use dr::Operand as Their;
    assert_eq!(ours.operands().count(), theirs.len(), "{name}: {ours}");
    let mut is_in_extended = false;
    for (operand, theirs) in ours.operands().zip(theirs) {
        let kind = operand.enumeration().map(|kind| kind.name());
        let word = ours.words().nth(operand.word_index()).unwrap();
        let is_same = match (operand.value(), theirs) {
            (Value::Id(id), Their::IdRef(their)) => id == *their && (kind.is_none() || is_in_extended),
            (Value::Id(id), Their::IdScope(their)) => id == *their && kind == Some("Scope"),
            (Value::Id(id), Their::IdMemorySemantics(their)) => {
                id == *their && kind == Some("MemorySemantics")
            }
            (Value::Integer(integer), Their::LiteralBit32(their)) => integer == *their,
            (Value::Number(number), Their::LiteralBit32(their)) => {
                number.width() <= 32 && number.bits() == u64::from(their & u32::MAX >> (32 - number.width()))
            }
            (Value::Number(number), Their::LiteralBit64(their)) => {
                (number.width(), number.bits()) == (64, *their)
            }
            (Value::String(string), Their::LiteralString(their)) => string == their.as_str(),
            (Value::Operation(opcode), Their::LiteralSpecConstantOpInteger(their)) => {
                opcode.0 == *their as u16
            }
            (Value::Extended(instruction), Their::LiteralExtInstInteger(their)) => {
                instruction.number() == *their
            }
            (Value::Raw(number), Their::LiteralExtInstInteger(their)) => number == *their,
            // rspirv takes every operand of an extended instruction for an id.
            (_, Their::IdRef(their)) => is_in_extended && word == *their,
            (Value::Enumerant(enumerant), _) => {
                is_of_kind(theirs, enumerant.enumeration().name(), enumerant.number())
            }
            (Value::Mask(mask), _) => is_of_kind(theirs, mask.enumeration().name(), mask.bits()),
            _ => false,
        };
        assert!(is_same, "{name}: {operand:?} of `{ours}` is {theirs:?} to rspirv");
        is_in_extended |= matches!(theirs, Their::LiteralExtInstInteger(_));
    }
}

/// rspirv names each variant of its operands after the kind.
fn is_of_kind(operand: &dr::Operand, kind: &str, word: u32) -> bool {
    format!("{operand:?}").starts_with(&format!("{kind}("))
        && rspirv::binary::Assemble::assemble(operand) == [word]
}

/// The text gives the instructions of `words`, each at its own place.
pub fn assert_text_gives(name: &str, source: &[u8], words: &[u32]) {
    let text = Text::parse(source).unwrap_or_else(|error| panic!("{name}: {error}"));
    assert_eq!(text.instructions().header(), instructions(words).header(), "{name}");
    assert_eq!(text.instructions().count(), instructions(words).count(), "{name}");
    let mut line = 1;
    let mut counted = 0;
    for (written, binary) in text.instructions().zip(instructions(words)) {
        assert_eq!(written.is_ok(), binary.is_ok(), "{name}");
        let (Ok(written), Ok(binary)) = (written, binary) else { return };
        assert!(written.words().eq(binary.words()), "{name}: {written}");
        let passed = String::from_utf8_lossy(&source[counted..written.range().start]).replace("\r\n", "\n");
        line += passed.matches(['\n', '\r']).count();
        counted = written.range().start;
        assert_eq!(written.line(), line, "{name}: {written}");
        let statement = String::from_utf8_lossy(&source[written.range()]);
        if statement.starts_with('%') && !statement.contains('!') {
            let result = text.id_name(written.result().unwrap()).unwrap();
            // A numeric name may be spelt in several ways.
            assert!(
                statement[1..].starts_with(result) || result.starts_with(char::is_numeric),
                "{name}: {written}"
            );
        }
    }
}

/// Replacing each instruction with its own draft changes no word.
pub fn assert_drafts_give_the_same_words(name: &str, words: &[u32]) {
    let mut rewriter = Rewriter::new(words).unwrap_or_else(|error| panic!("{name}: {error}"));
    for instruction in rewriter.instructions() {
        rewriter.replace(instruction, Draft::from(instruction));
    }
    assert!(rewriter.finish().unwrap_or_else(|error| panic!("{name}: {error}")) == words, "{name}");
}
