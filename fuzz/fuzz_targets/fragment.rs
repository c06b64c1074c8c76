//! Parsing, splicing and lowering a fragment never panic, and a failed splice changes nothing.

#![no_main]

use rspirv::binary::Assemble;
use rspirv::dr::Builder;
use rspirv::spirv::{Decoration, FunctionControl, GlslStd450Op, MemoryAccess, Op};
use spirv_asm::splice::{Fragment, Input, Splicer};
use spirv_asm_compare::{Extent, compare};
use spirv_asm_compile::shader::{Returns, Stands, lower};

spirv_asm_fuzz::target!(|text: &[u8]| {
    if let Ok(text) = str::from_utf8(text) {
        let _ = lower(text, Returns::Value, &|name| Some((name.len(), Stands::ForValue)));
    }
    let Ok(fragment) = Fragment::parse(text) else { return };
    let mut builder = Splicer::new(Builder::new());
    let integer = builder.type_int(64, 1);
    let value = builder.constant_bit64(integer, 7);
    let set = builder.ext_inst_import("GLSL.std.450");
    if !text.len().is_multiple_of(4) {
        builder.begin_function(integer, None, FunctionControl::NONE, integer).unwrap();
        builder.begin_block(None).unwrap();
    }
    let op = Op::from_u32(text.len() as u32).unwrap_or(Op::IAdd);
    let values: [&dyn Input; 11] = [
        &integer,
        &value,
        &set,
        &"text",
        &1.5,
        &[(1, value), (2, value)],
        &32,
        &op,
        &Decoration::Offset,
        &MemoryAccess::ALIGNED,
        &GlslStd450Op::FMax,
    ];
    let inputs: Vec<_> = fragment.inputs().map(|name| (name, values[name.len() % values.len()])).collect();
    for _ in 0..2 {
        let before = (builder.module_ref().assemble(), builder.selected_function(), builder.selected_block());
        if builder.splice(&fragment, &inputs).is_err() {
            assert_eq!(
                before,
                (builder.module_ref().assemble(), builder.selected_function(), builder.selected_block())
            );
        }
    }
    let words = builder.into_inner().module().assemble();
    let _ = (compare(&words, text, Extent::Fragment), compare(&words, text, Extent::Whole));
});
