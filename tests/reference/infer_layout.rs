//! Inferred offsets and strides, against those that glslang gives the same random structs.

use std::fs;

use fastrand::Rng;
use spirv_asm::{Assembler, BlockLayout, disassemble};

use crate::support::{seeds, spirv_val, tool, words_of};

const LAYOUT: [&str; 5] = [" Block", " Offset ", " ArrayStride ", " MatrixStride ", " ColMajor"];

/// `structs` is how many have been declared.
fn member(random: &mut Rng, structs: usize, position: usize) -> String {
    let scalars = ["f32", "f32", "u32", "i32", "f64", "f16", "u8", "i16", "u64"];
    let (scalar, size) = (random.choice(scalars).unwrap(), random.u8(2..=4));
    let type_name = match random.u8(..8) {
        0..=2 => format!(
            "{}{}_t",
            [("f", "float"), ("u", "uint"), ("i", "int")]
                .iter()
                .find(|it| scalar.starts_with(it.0))
                .unwrap()
                .1,
            &scalar[1..]
        ),
        5 => format!("{}mat{size}x{}", random.choice(["f16", "f32", "f64"]).unwrap(), random.u8(2..=4)),
        6 | 7 if structs > 0 => format!("S{}", random.usize(..structs)),
        _ => format!("{scalar}vec{size}"),
    };
    let lengths = (0..random.choice([0, 0, 0, 1, 1, 2]).unwrap()).map(|_| format!("[{}]", random.u8(1..=3)));
    format!("{type_name} m{position}{};\n", String::from_iter(lengths))
}

fn shader(random: &mut Rng, layout: &str, storage: &str) -> String {
    let mut text = String::from(
        "#version 450\n#extension GL_EXT_shader_explicit_arithmetic_types : require\n\
         #extension GL_EXT_scalar_block_layout : require\nlayout(local_size_x = 1) in;\n",
    );
    let members = |random: &mut Rng, structs| {
        String::from_iter((0..random.usize(1..=5)).map(|at| member(random, structs, at)))
    };
    let structs = random.usize(..4);
    for index in 0..structs {
        text += &format!("struct S{index} {{\n{}}};\n", members(random, index));
    }
    // A written offset, after which the rest go on.
    let placed = if random.bool() {
        format!("layout(offset = 1048576) float placed;\n{}", member(random, structs, 9))
    } else {
        String::new()
    };
    let tail = if storage == "buffer" && random.bool() {
        member(random, structs, 8).replace("m8", "m8[]")
    } else {
        String::new()
    };
    text + &format!(
        "layout({layout}, binding = 0) {storage} B {{\n{}{placed}{tail}}} b;\nvoid main() {{}}\n",
        members(random, structs)
    )
}

/// The layout decorations, with the names that the text gives their targets.
fn layout_of(text: &str, assembler: &Assembler) -> (Vec<String>, Vec<u32>) {
    let assembly =
        assembler.clone().source_map(true).assemble(text).unwrap_or_else(|error| panic!("{error}\n{text}"));
    let listing =
        spirv_asm::Disassembler::new().raw_ids(true).disassemble(assembly.words()).unwrap().into_text();
    let named = |line: &str| {
        let (id, rest) = line.split_once('%').unwrap().1.split_once(' ').unwrap();
        format!("{} {rest}", assembly.source_map().unwrap().id_name(id.parse().unwrap()).unwrap())
    };
    let mut layout = Vec::from_iter(listing.lines().filter(|line| is_layout(line)).map(named));
    layout.sort();
    (layout, assembly.into_words())
}

fn is_layout(line: &str) -> bool {
    line.contains("Decorate ") && LAYOUT.iter().any(|name| line.contains(name))
}

#[test]
#[ignore = "needs SPIRV-Tools and glslang"]
fn inferred_layouts_are_those_of_glslang() {
    let folder = tempfile::tempdir().unwrap();
    let output = folder.path().join("out.spv");
    let layouts = [("std140", "uniform"), ("std430", "buffer"), ("scalar", "buffer"), ("scalar", "uniform")];
    for (seed, mut random) in seeds(100) {
        let (layout, storage) = layouts[seed as usize % layouts.len()];
        let source = shader(&mut random, layout, storage);
        let flags =
            ["-V", "--target-env", "vulkan1.2", "--stdin", "-S", "comp", "-o", output.to_str().unwrap()];
        tool("glslang", &flags, source.as_bytes()).unwrap_or_else(|error| panic!("{error}\n{source}"));
        let listing = disassemble(&words_of(&fs::read(&output).unwrap())).unwrap();
        let kept = listing.lines().filter(|line| !is_layout(line) || line.ends_with("Offset 1048576"));
        let mut assembler = Assembler::new().infer(true).target_env("vulkan1.2".parse().unwrap());
        let mut flags = vec!["--target-env", "vulkan1.2"];
        if layout == "scalar" {
            assembler = assembler.block_layout(BlockLayout::Scalar);
            flags.push("--scalar-block-layout");
        }
        let (wanted, _) = layout_of(&listing, &Assembler::new());
        let stripped = Vec::from_iter(kept).join("\n");
        // The same length, computed by an `OpSpecConstantOp`.
        let computed = stripped.replace(
            "%uint_3 = OpConstant %uint 3",
            "%uint_3 = OpSpecConstantOp %uint UDiv %uint_21 %uint_7",
        );
        for text in [stripped, computed] {
            let (found, words) = layout_of(&text, &assembler);
            assert_eq!(found, wanted, "seed {seed}\n{source}");
            spirv_val(&words, &flags).unwrap();
        }
    }
}
