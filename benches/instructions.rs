//! Walking a module's instructions beside loading it with rspirv: `cargo bench --bench instructions`.
//!
//! `SPIRV_ASM_LIBCLC` names the module. Without it, one is generated.

#[path = "support/generate.rs"]
mod generate;

use std::hint::black_box;
use std::sync::LazyLock;
use std::{env, fs};

use divan::Bencher;
use divan::counter::BytesCount;
use spirv_asm::instructions::{Rewriter, Value, instructions, op};

static WORDS: LazyLock<Vec<u32>> = LazyLock::new(|| match env::var_os("SPIRV_ASM_LIBCLC") {
    Some(path) => {
        fs::read(path).unwrap().as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)).collect()
    }
    None => spirv_asm::assemble(generate::module(6_000_000)).unwrap(),
});

fn main() {
    divan::main();
}

/// divan drops the result after it has stopped the clock, so freeing rspirv's module is not counted.
fn measure<T>(bencher: Bencher, work: impl Fn(&[u32]) -> T + Sync) {
    let words = &*WORDS;
    bencher.counter(BytesCount::of_slice(words)).bench(|| work(black_box(words)));
}

#[divan::bench]
fn rspirv_load_words(bencher: Bencher) {
    measure(bencher, |words| rspirv::dr::load_words(words).unwrap());
}

#[divan::bench]
fn walk_opcodes_and_results(bencher: Bencher) {
    measure(bencher, |words| {
        for instruction in instructions(words) {
            let instruction = instruction.unwrap();
            black_box((instruction.opcode(), instruction.result(), instruction.result_type()));
        }
    });
}

/// Every operand's value goes into a sum, and so does every byte of a string.
#[divan::bench]
fn walk_every_operand(bencher: Bencher) {
    measure(bencher, |words| {
        let mut sum = 0_u64;
        for instruction in instructions(words) {
            let instruction = instruction.unwrap();
            black_box((instruction.opcode(), instruction.result(), instruction.result_type()));
            for operand in instruction.operands() {
                sum = sum.wrapping_add(match operand.value() {
                    Value::Id(word) | Value::Integer(word) | Value::Raw(word) => word.into(),
                    Value::Number(number) => number.bits(),
                    Value::String(string) => string.bytes().map(u64::from).sum(),
                    Value::Enumerant(enumerant) | Value::Extended(enumerant) => enumerant.number().into(),
                    Value::Mask(mask) => mask.bits().into(),
                    Value::Operation(opcode) => opcode.0.into(),
                    _ => 0,
                });
            }
        }
        sum
    });
}

#[divan::bench]
fn rewrite_without_names(bencher: Bencher) {
    measure(bencher, |words| {
        let mut rewriter = Rewriter::new(words).unwrap();
        for name in rewriter.instructions().filter(|instruction| instruction.opcode() == op::Name) {
            rewriter.remove(name);
        }
        rewriter.finish().unwrap()
    });
}
