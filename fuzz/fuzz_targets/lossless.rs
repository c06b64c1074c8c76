//! Lossless text assembles to the very bytes that it came from. An input that is text is assembled first.

#![no_main]

use spirv_asm_compile::Assembler;
use spirv_asm_core::Disassembler;

fn assembled(text: &[u8]) -> Result<Vec<u8>, spirv_asm_core::Error> {
    let mut bytes = Vec::new();
    Assembler::new().assemble(text)?.write_to(&mut bytes).unwrap();
    Ok(bytes)
}

spirv_asm_fuzz::target!(|input: &[u8]| {
    let flag = |bit: u32| input.len() >> bit & 1 == 1;
    let options = Disassembler::new()
        .comments(flag(2))
        .nested_indent(flag(3))
        .raw_ids(flag(4))
        .header(flag(5))
        .offsets(flag(6));
    let _ = options.clone().reorder_blocks(true).color(true).disassemble_bytes(input);

    let bytes = assembled(input).unwrap_or_else(|_| input.into());
    let is_binary = bytes.starts_with(&[3, 2, 0x23, 7]) || bytes.starts_with(&[7, 0x23, 2, 3]);
    if let (true, Ok(text)) =
        (is_binary, options.lossless(true).handle_unknown_opcodes(flag(7)).disassemble_bytes(&bytes))
    {
        assert_eq!(assembled(text.text().as_bytes()), Ok(bytes), "{}", text.text());
    }
});
