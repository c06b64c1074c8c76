//! Valid modules with awkward code.

use crate::text::{Shader, each, each_down, function};
use crate::{Shape, generate};

pub const SHAPES: &[Shape] = &[
    ("an ordinary module", |count| generate::module(100 * count)),
    ("on one line", |count| generate::module(100 * count).replace('\n', " ")),
    ("nested selections", |count| {
        let open = |n| {
            format!("OpSelectionMerge %m{n} None\nOpBranchConditional %yes %i{n} %m{n}\n%i{n} = OpLabel\n")
        };
        let close = |n| format!("OpBranch %m{n}\n%m{n} = OpLabel\n");
        Shader::of_code(each(count / 2, open) + &each_down(count / 2, close))
    }),
    ("nested loops", |count| {
        let open = |n| {
            format!(
                "OpBranch %h{n}\n%h{n} = OpLabel\nOpLoopMerge %m{n} %c{n} None\n\
                OpBranchConditional %yes %i{n} %m{n}\n%i{n} = OpLabel\n"
            )
        };
        let close = |n| format!("OpBranch %c{n}\n%c{n} = OpLabel\nOpBranch %h{n}\n%m{n} = OpLabel\n");
        Shader::of_code(each(count / 4, open) + &each_down(count / 4, close))
    }),
    ("a row of selections and phis", |count| {
        Shader::of_code(each(count / 2, |n| {
            let (next, value) = (n + 1, if n == 0 { "%yes".into() } else { format!("%v{}", (n - 1) / 2) });
            format!(
                "OpSelectionMerge %b{next} None\nOpBranchConditional {value} %i{n} %b{next}\n%i{n} = OpLabel\n\
                OpBranch %b{next}\n%b{next} = OpLabel\n%v{n} = OpPhi %bool %yes %b{n} %yes %i{n}\n"
            )
        }))
    }),
    ("one switch that falls through", |count| switch(count / 2, |n| n + 1)),
    ("one switch and its phi", |count| {
        let incoming = each(count / 2, |n| format!(" %one %s{n}"));
        let end = format!("%v = OpPhi %t0 %zero %b0{incoming}\nOpReturn\n");
        switch(count / 2, |_| count / 2).replace("OpReturn\n", &end)
    }),
    ("a chain of calls", |count| {
        let call = |n: usize| format!("%r{n} = OpFunctionCall %void %f{n}\n");
        let functions = each(count / 2, |n| function(&format!("f{n}"), &call(n + 1)));
        let functions = functions + &function(&format!("f{}", count / 2), "");
        Shader { code: call(0), functions, ..Shader::default() }.text()
    }),
    ("one call with many arguments", |count| {
        let parameters = each(count, |n| format!("%p{n} = OpFunctionParameter %t0\n"));
        Shader {
            declarations: format!("%long = OpTypeFunction %void{}\n", " %t0".repeat(count)),
            code: format!("%r = OpFunctionCall %void %f{}\n", " %one".repeat(count)),
            functions: function("f", "").replace("%signature\n", &format!("%long\n{parameters}")),
            ..Shader::default()
        }
        .text()
    }),
    ("entry points that share their calls", |count| {
        let entry_points = each(count / 4, |n| format!("\nOpEntryPoint GLCompute %main \"main{n}\""));
        let code = each(count / 4, |n| format!("%r{n} = OpFunctionCall %void %f{n}\n"));
        let functions = each(count / 4, |n| function(&format!("f{n}"), ""));
        Shader { interface: entry_points, code, functions, ..Shader::default() }.text()
    }),
    ("comments below a long line", |count| {
        let first = format!("%table = OpTypeStruct{} ; long\n", " %t0".repeat(count / 10));
        Shader::of_declarations(first + &each(count, |n| format!("%v{n} = OpUndef %t0 ; short\n")))
    }),
];

/// `next` gives the block that each case goes to. The one after the last case is the merge block.
fn switch(cases: usize, next: impl Fn(usize) -> usize) -> String {
    let targets = each(cases, |n| format!(" {n} %s{n}"));
    let blocks = each(cases, |n| format!("%s{n} = OpLabel\nOpBranch %s{}\n", next(n)));
    Shader::of_code(format!(
        "OpSelectionMerge %s{cases} None\nOpSwitch %one %s{cases}{targets}\n{blocks}%s{cases} = OpLabel\n"
    ))
}
