//! A walk loses no word and is the same in both byte orders, and drafts write what was read. A text is walked as its words are.

#![no_main]

use spirv_asm_core::instructions::{Draft, Instruction, Instructions, Rewriter, Text, instructions};
use spirv_asm_fuzz::{HEADER_WORDS, assert_well_formed, binary_words};

/// The instructions before the first error, and whether there is none.
fn walk(mut items: Instructions<'_>) -> (Vec<Instruction<'_>>, bool) {
    let mut walked = Vec::new();
    while let Some(item) = items.next() {
        match item {
            Ok(instruction) => walked.push(instruction),
            Err(error) => {
                assert_well_formed(&error);
                assert!(items.next().is_none());
                return (walked, false);
            }
        }
    }
    (walked, true)
}

fn drafts<'a>(walked: &[Instruction<'a>]) -> Vec<Draft<'a>> {
    walked.iter().map(|&instruction| instruction.into()).collect()
}

fn test_words(words: &[u32]) {
    let (walked, is_whole) = walk(instructions(words));
    let covered = Vec::from_iter(walked.iter().flat_map(Instruction::words));
    assert!(words[HEADER_WORDS..].starts_with(&covered));
    assert!(!is_whole || HEADER_WORDS + covered.len() == words.len());
    let swapped = Vec::from_iter(words.iter().map(|word| word.swap_bytes()));
    assert_eq!(drafts(&walk(instructions(&swapped)).0), drafts(&walked));

    let Ok(mut rewriter) = Rewriter::new(words) else { return };
    assert_eq!(rewriter.clone().finish().unwrap(), words);
    for &instruction in &walked {
        let _ = format!("{instruction} {:?}", instruction.operands());
        rewriter.replace(instruction, instruction.into());
    }
    // Only the bytes after a string's NUL may differ.
    let rewritten = rewriter.finish().unwrap();
    assert_eq!(rewritten.len(), words.len());
    assert_eq!(drafts(&walk(instructions(&rewritten)).0), drafts(&walked));
}

spirv_asm_fuzz::target!(|input: &[u8]| {
    if let Some(words) = binary_words(input) {
        return test_words(&words);
    }
    let assembled = spirv_asm_core::assemble(input);
    let Ok(text) = Text::parse(input) else { return assert!(assembled.is_err()) };
    let (walked, _) = walk(text.instructions());
    for instruction in &walked {
        let _ = (&input[instruction.range()], instruction.line(), instruction.to_string());
    }
    if let Ok(words) = assembled {
        assert_eq!(drafts(&walk(instructions(&words)).0), drafts(&walked));
        test_words(&words);
    }
});
