//! Walking allocates nothing for each instruction. The counter is the allocator, so this is a test program of its own.

use std::hint::black_box;

use spirv_asm_core::instructions::{Instructions, Text, Value, instructions};

const DECLARATIONS: &str =
    r#"%set = OpExtInstImport "OpenCL.std"  %long = OpTypeInt 64 0  %x = OpUndef %long"#;

/// Each kind of operand, with parameters and pairs. The ids are the same each time, so no table by id grows.
const CODE: &str = r#"
    OpDecorate %x LinkageAttributes "a longer name" Export
    %c = OpConstant %long 5
    %o = OpSpecConstantOp %long IAdd %c %c
    %s = OpImageSampleExplicitLod %long %x %x Bias|Grad|ConstOffset|MinLod %x %x %x %x %x
    %e = OpExtInst %long %set vloadn %x %x 4
    OpSwitch %x %a 1 %a 2 %a
    OpUnknown(65000, 2) 1
    OpDecorate %x !99999 1
"#;

fn allocations(walk: Instructions<'_>) -> u64 {
    let read_all = || {
        for instruction in walk {
            let instruction = instruction.unwrap();
            black_box((instruction.name(), instruction.result(), instruction.line(), instruction.range()));
            for operand in instruction.operands() {
                if let Value::String(string) = black_box(operand).value() {
                    black_box(string == "a longer name");
                }
            }
        }
    };
    allocation_counter::measure(read_all).count_total
}

#[test]
fn a_thousand_times_the_instructions_take_no_more_allocations() {
    let [short, long] = [1, 1000].map(|count| {
        let source = format!("{DECLARATIONS} {}", CODE.repeat(count));
        let words = spirv_asm_core::assemble(&source).unwrap();
        let swapped = Vec::from_iter(words.iter().map(|word| word.swap_bytes()));
        let text = Text::parse(&source).unwrap();
        [instructions(&words), instructions(&swapped), text.instructions()].map(allocations)
    });
    assert_eq!(short, long);
    // The table of ids is allocated, which shows that the counter counts.
    assert!(short.iter().all(|count| (1..8).contains(count)), "{short:?}");
}
