//! Valid modules with awkward types, names and decorations.

use crate::Shape;
use crate::text::{Shader, each, nested_structs, wide_layout, wide_struct};

pub const SHAPES: &[Shape] = &[
    ("a chain of arrays", |count| {
        let declarations = each(count, |n| format!("%t{} = OpTypeArray %t{n} %one\n", n + 1));
        Shader { declarations, code: format!("%v = OpUndef %t{count}\n"), ..Shader::default() }.text()
    }),
    ("a deep struct in a buffer", |count| {
        let offsets = each(count, |n| format!("OpMemberDecorate %t{} 0 Offset 0\n", n + 1));
        Shader {
            annotations: format!("OpDecorate %t{count} Block\n{offsets}"),
            declarations: nested_structs(count)
                + &format!("%pointer = OpTypePointer PushConstant %t{count}\n%push = OpVariable %pointer PushConstant\n"),
            ..Shader::default()
        }
        .text()
    }),
    ("structs that hold the one before twice", |count| {
        let declarations = each(count, |n| format!("%t{} = OpTypeStruct %t{n} %t{n}\n", n + 1));
        Shader { declarations, code: format!("%v = OpUndef %t{count}\n"), ..Shader::default() }.text()
    }),
    ("a wide struct that is used often", |count| {
        let step = |n| {
            format!(
                "%v{n} = OpLoad %wide %cell\n%p{n} = OpAccessChain %local %cell %one\nOpStore %p{n} %one\n\
                %e{n} = OpCompositeExtract %t0 %v{n} {n}\n"
            )
        };
        Shader {
            declarations: wide_struct(count)
                + &format!(
                    "%pointer = OpTypePointer Function %wide\n%all = OpConstantComposite %wide{}\n",
                    " %one".repeat(count)
                ),
            code: "%cell = OpVariable %pointer Function %all\n".to_owned() + &each(count / 4, step),
            ..Shader::default()
        }
        .text()
    }),
    ("many buffers of one wide block", |count| {
        let binding = |n| format!("OpDecorate %g{n} DescriptorSet 0\nOpDecorate %g{n} Binding {n}\n");
        let variables = each(count / 4, |n| format!("%g{n} = OpVariable %pointer StorageBuffer\n"));
        Shader {
            annotations: wide_layout(count / 4) + &each(count / 4, binding),
            declarations: wide_struct(count / 4)
                + "%pointer = OpTypePointer StorageBuffer %wide\n"
                + &variables,
            ..Shader::default()
        }
        .text()
    }),
    ("many inputs of one wide block", |count| {
        let locations = each(count / 4, |n| format!("OpMemberDecorate %wide {n} Location {}\n", 5000 + n));
        let variables = each(count / 4, |n| format!("%g{n} = OpVariable %pointer Input\n"));
        Shader {
            interface: each(count / 4, |n| format!(" %g{n}")),
            annotations: locations + "OpDecorate %wide Block\n",
            declarations: wide_struct(count / 4) + "%pointer = OpTypePointer Input %wide\n" + &variables,
            ..Shader::default()
        }
        .text()
        .replace("GLCompute", "Fragment")
        .replace("LocalSize 1 1 1", "OriginUpperLeft")
    }),
    ("a long interface", |count| {
        Shader {
            interface: each(count, |n| format!(" %g{n}")),
            declarations: "%pointer = OpTypePointer Private %t0\n".to_owned()
                + &each(count, |n| format!("%g{n} = OpVariable %pointer Private\n")),
            code: each(count, |n| format!("OpStore %g{n} %one\n")),
            ..Shader::default()
        }
        .text()
    }),
    ("a large group with many targets", |count| {
        let decorations = each(count / 2, |n| format!("OpDecorateString %group UserSemantic \"{n}\"\n"));
        let targets = each(count / 2, |n| format!(" %v{n}"));
        Shader {
            annotations: format!(
                "{decorations}%group = OpDecorationGroup\nOpGroupDecorate %group{targets}\n"
            ),
            code: each(count / 2, |n| format!("%v{n} = OpVariable %local Function\n")),
            ..Shader::default()
        }
        .text()
    }),
    ("sparse numeric ids", |count| {
        Shader::of_declarations(each(2 * count, |n| format!("%{} = OpUndef %t0\n", 4_000_000_000 - n * 1999)))
    }),
    ("one name for all", |count| {
        Shader {
            annotations: each(count, |n| format!("OpName %v{n} \"same\"\n")),
            code: each(count, |n| format!("%v{n} = OpUndef %t0\n")),
            ..Shader::default()
        }
        .text()
    }),
];
