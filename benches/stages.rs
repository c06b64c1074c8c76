//! Each stage on a generated module, and splicing beside rspirv's own methods: `cargo bench --bench stages`.

#[path = "support/generate.rs"]
mod generate;

use std::sync::LazyLock;

use divan::Bencher;
use divan::counter::BytesCount;
use rspirv::dr::Builder;
use spirv_asm::splice::Splicer;
use spirv_asm::{Assembler, Disassembler, spirv_asm};

/// Below the size at which the tokenizer gets a thread, so that the stages can be told apart.
static TEXT: LazyLock<String> = LazyLock::new(|| generate::module(900_000));

fn main() {
    divan::main();
}

#[divan::bench]
fn tokenize(bencher: Bencher) {
    bencher.counter(BytesCount::of_str(&*TEXT)).bench(|| spirv_asm::tokenizer::tokenize(&*TEXT).count());
}

#[divan::bench(args = ["plain", "preserve", "check", "arrange"])]
fn assemble(bencher: Bencher, mode: &str) {
    let assembler = Assembler::new()
        .preserve_numeric_ids(mode == "preserve")
        .check(mode == "check")
        .arrange(mode == "arrange");
    bencher.counter(BytesCount::of_str(&*TEXT)).bench(|| assembler.assemble(&*TEXT).unwrap());
}

#[divan::bench(args = ["raw", "names", "lossless"])]
fn disassemble(bencher: Bencher, mode: &str) {
    let words = spirv_asm::assemble(&*TEXT).unwrap();
    let disassembler = Disassembler::new().raw_ids(mode == "raw").lossless(mode == "lossless");
    bencher.counter(BytesCount::of_slice(&words)).bench(|| disassembler.disassemble(&words).unwrap());
}

#[divan::bench(args = [10_000, 100_000], sample_count = 5)]
fn splice_constants(count: u32) -> Splicer {
    let mut builder = Splicer::new(Builder::new());
    for value in 0..count {
        spirv_asm!(builder => { %u32 = OpTypeInt 32 0  %constant = OpConstant %u32 #value }).unwrap();
    }
    builder
}

/// Each splice infers a type, and makes a constant of a number.
#[divan::bench(args = [10_000, 100_000], sample_count = 5)]
fn splice_inferred(count: u32) -> Splicer {
    let mut builder = Splicer::new(Builder::new());
    let mut sum =
        spirv_asm!(builder => { %f = OpFunction %u32 None _  %zero = OpCopyObject %u32 0 }).unwrap();
    for value in 0..count {
        sum = spirv_asm!(builder => { %sum = OpIAdd _ #sum const(value) }).unwrap();
    }
    builder
}

const TYPES: u32 = 40_000;

#[divan::bench(sample_count = 5)]
fn types_by_splicing() -> Splicer {
    let mut builder = Splicer::new(Builder::new());
    let mut element = builder.type_bool();
    for _ in 0..TYPES {
        element = spirv_asm!(builder => { %array = OpTypeRuntimeArray #element }).unwrap();
    }
    builder
}

#[divan::bench(sample_count = 2)]
fn types_by_rspirv() -> Builder {
    let mut builder = Builder::new();
    let mut element = builder.type_bool();
    for _ in 0..TYPES {
        element = builder.type_runtime_array(element);
    }
    builder
}
