//! Texts that leave out all that they can.

use crate::Shape;
use crate::text::{each, each_down, nested_structs};

pub const SHAPES: &[Shape] = &[
    ("numbers and blanks", |count| shader(each(count, |n| format!("%v{} = OpIAdd _ %v{n} {n}\n", n + 1)))),
    ("types that are known last", |count| {
        let block = |n| format!("%b{n} = OpLabel\n%v{} = OpIAdd _ %v{n} 1\nOpBranch %b{}\n", n + 1, n + 1);
        shader(format!("OpBranch %b0\n{}%b{count} = OpLabel\n", each_down(count, block)))
    }),
    ("spelled names", |count| {
        shader(each(count, |n| {
            format!("%p{n} = OpVariable %_ptr_Function__arr_v2float_uint_{} Function\n", n + 1)
        }))
    }),
    ("spelled names that nest", |count| {
        let (arrays, lengths) = ("_arr_".repeat(20), "_uint_2".repeat(19));
        shader(each(count / 10, |n| format!("%p{n} = OpUndef %{arrays}float_uint_{}{lengths}\n", n + 1)))
    }),
    ("misspelt names", |count| shader(each(count, |n| format!("%p{n} = OpUndef %_arr_flaot_uint_{n}\n")))),
    ("nothing decided", |count| shader(each(count, |n| format!("%w{n} = OpBitcast _ %v0\n")))),
    ("nothing decided among many types, last to first", |count| {
        let step = |n| format!("%t{n} = OpTypeStruct %uint\n%v{} = OpCompositeConstruct _ %v{n}\n", n + 1);
        shader(each_down(count / 2, step))
    }),
    ("a deep struct to lay out", |count| {
        shader(format!(
            "%t0 = OpTypeInt 32 0\n{}%push = OpVariable %_ptr_PushConstant_t{count} PushConstant\n",
            nested_structs(count)
        ))
    }),
    ("a table of numbers", |count| {
        shader(format!(
            "%table = OpConstantComposite %_arr_float_uint_{count}{}\n",
            each(count, |n| format!(" {n}"))
        ))
    }),
    ("a wide struct of numbers", |count| {
        let members = each(count, |n| format!(" {n}"));
        shader(format!(
            "%wide = OpTypeStruct{}\n%all = OpCompositeConstruct %wide{members}\n",
            " %uint".repeat(count)
        ))
    }),
    ("a phi of numbers", |count| {
        let targets = each(count / 2, |n| format!(" {n} %s{n}"));
        let blocks = each(count / 2, |n| format!("%s{n} = OpLabel\nOpBranch %end\n"));
        let incoming = each(count / 2, |n| format!(" {n} %s{n}"));
        shader(format!("OpSwitch %v0 %s0{targets}\n{blocks}%end = OpLabel\n%v = OpPhi %uint{incoming}\n"))
    }),
    ("a chain of calls without signatures", |count| {
        let function = |n| {
            format!(
                "%f{n} = OpFunction %uint None _\n%p{n} = OpFunctionParameter %uint\n\
                %r{n} = OpFunctionCall _ %f{} {n}\nOpReturnValue %r{n}\nOpFunctionEnd\n",
                n + 1
            )
        };
        let last =
            function(count / 2).replace(&format!("OpFunctionCall _ %f{}", count / 2 + 1), "OpIAdd %uint 1");
        shader("%r = OpFunctionCall _ %f0 1\n".into()) + &each(count / 2, function) + &last
    }),
];

fn shader(code: String) -> String {
    format!(
        "OpEntryPoint Vertex %main \"main\"\n%main = OpFunction %void None _\n%v0 = OpUndef %uint\n\
        {code}OpReturn\nOpFunctionEnd\n"
    )
}
