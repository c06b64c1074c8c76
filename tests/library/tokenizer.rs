use spirv_asm::tokenizer::TokenKind::*;
use spirv_asm::tokenizer::tokenize;

#[test]
fn each_class_has_its_range() {
    let text = "\u{feff}%a = OpUnknown(1, !2) \"x; \\\" y\"; note\r\nOpenCL %b.c 3D";
    let tokens: Vec<_> = tokenize(text).map(|token| (token.kind(), &text[token.range()])).collect();
    let expected = [
        (Id, "%a"),
        (Equals, "="),
        (Opcode, "OpUnknown"),
        (Punctuation, "("),
        (Word, "1"),
        (Punctuation, ","),
        (Immediate, "!2"),
        (Punctuation, ")"),
        (String, "\"x; \\\" y\""),
        (Comment, "; note"),
        (Word, "OpenCL"),
        (Word, "%b.c"),
        (Word, "3D"),
    ];
    assert_eq!(tokens, expected);
}

#[test]
fn every_byte_but_white_space_is_in_one_token() {
    let mut random = fastrand::Rng::with_seed(8);
    for _ in 0..2000 {
        let text: Vec<u8> = (0..random.usize(..40))
            .map(|_| random.choice(*b"%Op A1=!\"\\;,(\n\r\t \0\xff").unwrap())
            .collect();
        let mut end = 0;
        for range in tokenize(&text).map(|token| token.range()).chain(Some(text.len()..text.len())) {
            assert!(text[end..range.start].iter().all(|byte| b" \t\r\n".contains(byte)), "{text:?}");
            end = range.end;
        }
    }
}
