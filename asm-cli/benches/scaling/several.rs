//! Shapes of several modules.

use crate::Shape;
use crate::files::NEXT_FILE;
use crate::text::{Shader, each, each_down, function, nested_structs};

pub const TO_LINK: &[Shape] = &[
    ("a chain of modules", |count| {
        Vec::from_iter((0..count / 10).map(|n| module_of_a_chain(n, count / 10))).join(NEXT_FILE)
    }),
    ("many imports", |count| imports(count / 2, [("f", "%t0"); 2], String::new())),
    ("many imports that nothing exports", |count| {
        imports(count / 2, [("f", "%t0"), ("g", "%t0")], String::new())
    }),
    ("many imports of one deep type", |count| {
        let deep = format!("%t{}", count / 2);
        imports(count / 4, [("f", &deep); 2], nested_structs(count / 2))
    }),
    ("many imports that differ after one deep type", |count| {
        let sides = ["%t0", "%bool"].map(|last| format!("%t{} {last}", count / 2));
        imports(count / 4, [("f", &sides[0]), ("f", &sides[1])], nested_structs(count / 2))
    }),
    ("many variables in both modules", |count| {
        let binding = |n| format!("OpDecorate %g{n} DescriptorSet 0\nOpDecorate %g{n} Binding {}\n", n % 100);
        let module = Shader {
            annotations: each(count / 2, binding),
            declarations: "%sampler = OpTypeSampler\n%pointer = OpTypePointer UniformConstant %sampler\n"
                .to_owned()
                + &each(count / 2, |n| format!("%g{n} = OpVariable %pointer UniformConstant\n")),
            ..Shader::default()
        }
        .text();
        format!("{module}{NEXT_FILE}{}", module.replace("\"main\"", "\"other\""))
    }),
];

pub const TO_COMPARE: &[Shape] = &[
    ("two unrelated functions", |count| {
        let mut random = fastrand::Rng::with_seed(0);
        let mut step = |n| {
            let opcode = ["IAdd", "ISub", "IMul", "UDiv"][random.usize(..4)];
            format!("%v{} = Op{opcode} %t0 %v{} %one\n", n + 1, random.usize(..=n))
        };
        [(); 2]
            .map(|()| Shader::of_code("%v0 = OpUndef %t0\n".to_owned() + &each(count, &mut step)))
            .join(NEXT_FILE)
    }),
    ("equal functions in the opposite order", |count| {
        let link = |n| {
            function(&format!("f{n}"), &format!("%r{n} = OpFunctionCall %void %f{}\n", (n + 1) % (count / 4)))
        };
        let sides = [each(count / 4, link), each_down(count / 4, link)];
        sides.map(|functions| Shader { functions, ..Shader::default() }.text()).join(NEXT_FILE)
    }),
    ("unused types that look alike, in another order", |count| {
        let empty = each(count / 2, |n| format!("%e{n} = OpTypeStruct\n"));
        let join = |n| format!("%j{n} = OpTypeStruct %e{n} %e{}\n", (n + 1) % (count / 2));
        let sides = [each(count / 2, join), each_down(count / 2, join)];
        sides.map(|joins| Shader::of_declarations(empty.clone() + &joins)).join(NEXT_FILE)
    }),
];

/// A shader that imports functions, and a library that exports as many. Each side has the start of
/// their names, and the types of their parameters.
fn imports(count: usize, sides: [(&str, &str); 2], types: String) -> String {
    let module = |(name, parameters): (&str, &str), linkage: &str| {
        let one = |n| {
            let declared = parameters
                .split(' ')
                .enumerate()
                .map(|(at, it)| format!("%p{n}_{at} = OpFunctionParameter {it}\n"));
            let body =
                if linkage == "Export" { format!("%l{n} = OpLabel\nOpReturn\n") } else { String::new() };
            format!(
                "%f{n} = OpFunction %void None %shared\n{}{body}OpFunctionEnd\n",
                String::from_iter(declared)
            )
        };
        let shader = Shader {
            annotations: each(count, |n| {
                format!("OpDecorate %f{n} LinkageAttributes \"{name}{n}\" {linkage}\n")
            }),
            declarations: format!("{types}%shared = OpTypeFunction %void {parameters}\n{}", each(count, one)),
            ..Shader::default()
        };
        "OpCapability Linkage\n".to_owned() + &shader.text().replace("\"main\"", &format!("\"{linkage}\""))
    };
    module(sides[0], "Import") + NEXT_FILE + &module(sides[1], "Export")
}

/// Each module has a private variable, and passes a struct to a function of the next. The first has the entry point.
fn module_of_a_chain(n: usize, count: usize) -> String {
    let header =
        |name: &str| format!("%{name} = OpFunction %uint None _\n%{name}_box = OpFunctionParameter %Box\n");
    let (import, call) = match n + 1 < count {
        true => (
            format!(
                "OpDecorate %next LinkageAttributes \"f{}\" Import\n{}OpFunctionEnd\n",
                n + 1,
                header("next")
            ),
            "OpFunctionCall _ %next %own_box",
        ),
        false => (String::new(), "OpCompositeExtract _ %own_box 0"),
    };
    let main = "OpEntryPoint Vertex %main \"main\"\n%main = OpFunction %void None _\n%box = OpUndef %Box\n\
        %all = OpFunctionCall _ %own %box\nOpReturn\nOpFunctionEnd\n";
    format!(
        "; spvasm: --infer\n%Box = OpTypeStruct %uint\n%last = OpVariable %_ptr_Private_uint Private\n{import}\
        OpDecorate %own LinkageAttributes \"f{n}\" Export\n{}%value = {call}\n%value = OpIAdd _ %value {n}\n\
        OpStore %last %value\nOpReturnValue %value\nOpFunctionEnd\n{}",
        header("own"),
        if n == 0 { main } else { "" }
    )
}
