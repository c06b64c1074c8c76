//! Texts with a mistake in each item.

use crate::Shape;
use crate::text::{Shader, each, function};

pub const SHAPES: &[Shape] = &[
    ("every line wrong", |count| each(3 * count, |n| format!("%v{n} = OpIAd %t0 %v{n} \"\n"))),
    ("one word", |count| "x".repeat(100 * count)),
    ("undefined ids", |count| {
        Shader::of_code(each(count, |n| format!("%value{n} = OpCopyObject %t0 %valeu{n}\n")))
    }),
    ("every type wrong", |count| {
        Shader::of_code(each(2 * count, |n| format!("%v{n} = OpFAdd %t0 %yes %yes\n")))
    }),
    ("values that do not dominate", |count| {
        Shader::of_code(each(count / 2, |n| {
            format!(
                "OpSelectionMerge %m{n} None\nOpBranchConditional %yes %i{n} %m{n}\n%i{n} = OpLabel\n\
                %v{n} = OpUndef %t0\nOpBranch %m{n}\n%m{n} = OpLabel\n%w{n} = OpCopyObject %t0 %v{n}\n"
            )
        }))
    }),
    ("functions that all call the first", |count| {
        let calls =
            |n| format!("%r{n} = OpFunctionCall %void %f{}\n%s{n} = OpFunctionCall %void %f0\n", n + 1);
        let functions = each(count / 2, |n| function(&format!("f{n}"), &calls(n)));
        Shader { functions: functions + &function(&format!("f{}", count / 2), ""), ..Shader::default() }
            .text()
    }),
];
