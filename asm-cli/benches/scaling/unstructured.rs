//! Functions whose structure or phis cost much, beside those of `plain_flow`.

use crate::Shape;
use crate::text::{Shader, each, each_down, function};

const BARRIER: &str = "OpControlBarrier %two %two %zero\n";

pub const SHAPES: &[Shape] = &[
    ("many names across many exits", |count| Shader::of_code(names_across_exits("", count / 3))),
    ("many functions with many phis", |count| {
        let functions =
            each(count / 1000, |n| function(&format!("f{n}"), &names_across_exits(&format!("f{n}"), 300)));
        Shader { functions, ..Shader::default() }.text()
    }),
    ("one loop with many exits", |count| {
        let test =
            |n| format!("%h{n} = OpLabel\nOpBranchConditional %yes %e{n} %h{}\n", (n + 1) % (count / 2));
        let exit = |n| format!("%e{n} = OpLabel\nOpBranch %e{}\n", n + 1);
        let (tests, exits) = (each(count / 2, test), each(count / 2, exit));
        Shader::of_code(format!("OpBranch %h0\n{tests}{exits}%e{} = OpLabel\n", count / 2))
    }),
    ("one cycle that a switch enters everywhere", |count| {
        let targets = each(count / 2, |n| format!(" {n} %c{n}"));
        let block =
            |n| format!("%c{n} = OpLabel\nOpBranchConditional %yes %end %c{}\n", (n + 1) % (count / 2));
        Shader::of_code(format!("OpSwitch %one %end{targets}\n{}%end = OpLabel\n", each(count / 2, block)))
    }),
    ("cycles within cycles, with two entries each", |count| {
        let block = |n| format!("%c{} = OpLabel\nOpBranchConditional %yes %c{n} %c{}\n", n + 1, n + 2);
        let last = count + 1;
        Shader::of_code(format!(
            "OpBranchConditional %yes %c0 %c{last}\n%c0 = OpLabel\nOpBranch %c1\n{}\
            %c{last} = OpLabel\nOpBranchConditional %yes %c{count} %end\n%end = OpLabel\n",
            each(count, block)
        ))
    }),
    ("barriers between the back edges of one header", |count| {
        let block = |n| format!("%c{n} = OpLabel\n{BARRIER}OpBranchConditional %yes %c0 %c{}\n", n + 1);
        with_barriers(format!("OpBranch %c0\n{}%c{count} = OpLabel\n", each(count, block)))
    }),
    ("a barrier in loops with two back edges, nested 500 deep", |count| {
        let head = |n| format!("%h{n} = OpLabel\nOpBranchConditional %yes %h{n} %h{}\n", n + 1);
        let body = |n| format!("%c{n} = OpLabel\nOpBranch %c{}\n", n + 1);
        let tail = |n| format!("OpBranchConditional %yes %h{n} %e{n}\n%e{n} = OpLabel\n");
        with_barriers(format!(
            "OpBranch %h0\n{}%h500 = OpLabel\nOpBranch %c0\n{}%c{count} = OpLabel\n{BARRIER}{}",
            each(500, head),
            each(count, body),
            each_down(500, tail)
        ))
    }),
    ("branches at random", |count| {
        let mut random = fastrand::Rng::with_seed(0);
        let block =
            |n| format!("OpBranchConditional %yes %c{n} %c{}\n%c{n} = OpLabel\n", random.usize(..count));
        Shader::of_code(each(count, block))
    }),
    ("branches forward at random", |count| {
        let mut random = fastrand::Rng::with_seed(0);
        let block =
            |n| format!("OpBranchConditional %yes %c{n} %c{}\n%c{n} = OpLabel\n", random.usize(n..count));
        Shader::of_code(each(count, block))
    }),
    ("a value copied through many variables", |count| {
        let variables = each(count / 2, |n| format!("%g{n} = OpVariable %local Function\n"));
        let copy = |n| {
            format!("OpStore %g{n} %v{n}\nOpBranch %c{n}\n%c{n} = OpLabel\n%v{} = OpLoad %t0 %g{n}\n", n + 1)
        };
        Shader::of_code(variables + "%v0 = OpUndef %t0\n" + &each(count / 2, copy))
    }),
    ("a long name for many assignments", |count| {
        let annotations = format!("OpName %x \"{}\"\n", "x".repeat(count));
        Shader { annotations, code: "%x = OpUndef %t0\n".repeat(count), ..Shader::default() }.text()
    }),
    ("names without a value, last to first", |count| {
        let assignments = each(count / 4, |n| format!("%v{n} = OpUndef %t0\n").repeat(2));
        let read = |n| format!("OpBranch %c{n}\n%c{n} = OpLabel\n%w{n} = OpCopyObject %t0 %v{n}\n");
        Shader::of_code(format!(
            "OpBranchConditional %yes %then %else\n%then = OpLabel\n{assignments}OpReturn\n%else = OpLabel\n{}",
            each_down(count / 4, read)
        ))
    }),
];

/// Each name is assigned again between two exits to the last block, which reads them all.
fn names_across_exits(prefix: &str, count: usize) -> String {
    let first = each(count, |n| format!("%{prefix}v{n} = OpUndef %t0\n"));
    let step = |n| {
        format!(
            "OpBranchConditional %yes %{prefix}c{n} %{prefix}end\n%{prefix}c{n} = OpLabel\n\
            %{prefix}v{n} = OpCopyObject %t0 %one\n"
        )
    };
    let reads = each(count, |n| format!("%{prefix}w{n} = OpCopyObject %t0 %{prefix}v{n}\n"));
    format!("{first}{}OpBranch %{prefix}end\n%{prefix}end = OpLabel\n{reads}", each(count, step))
}

fn with_barriers(code: String) -> String {
    Shader { declarations: "%two = OpConstant %t0 2\n".into(), code, ..Shader::default() }.text()
}
