//! How time and memory grow from 5 MB of awkward input to 50 MB: `cargo bench -p spirv-asm-cli --bench scaling [-- WORD]`.
//! `legalize` also gets functions of 10,000 and 100,000 blocks, `as --infer` texts of its own, and `link` 100 to 10,000 modules.
//! With a word, only the commands that start with it run.

#[path = "../../benches/support/generate.rs"]
mod generate;
#[path = "../../benches/support/plain_flow.rs"]
mod plain_flow;
#[path = "support/process.rs"]
mod process;

use std::path::Path;
use std::{env, fs};

use process::{median, memory, time};

const HEAD: &str = "OpCapability Shader\nOpMemoryModel Logical GLSL450\n\
                    OpEntryPoint GLCompute %main \"main\"\nOpExecutionMode %main LocalSize 1 1 1\n%void = OpTypeVoid\n\
                    %signature = OpTypeFunction %void\n%bool = OpTypeBool\n%yes = OpConstantTrue %bool\n%t0 = OpTypeInt 32 0\n";
const FUNCTION: &str = "%main = OpFunction %void None %signature\n%b0 = OpLabel\n";
const END: &str = "OpReturn\nOpFunctionEnd\n";

/// Makes about that many bytes of text.
type Shape = fn(usize) -> String;

const SHAPES: [(&str, Shape); 15] = [
    ("an ordinary module", generate::module),
    ("on one line", |bytes| generate::module(bytes).replace('\n', " ")),
    ("every line wrong", |bytes| repeat(bytes, |n| format!("%v{n} = OpIAd %t0 %v{n} \"\n"))),
    ("one word", |bytes| "x".repeat(bytes)),
    ("undefined ids", |bytes| repeat(bytes, |n| format!("%value{n} = OpCopyObject %t0 %valeu{n}\n"))),
    ("a chain of types", |bytes| repeat(bytes, |n| format!("%t{} = OpTypeRuntimeArray %t{n}\n", n + 1))),
    ("sparse numeric ids", |bytes| {
        repeat(bytes, |n| format!("%{} = OpUndef %t0\n", 4_000_000_000 - n * 1999))
    }),
    ("one name for all", |bytes| repeat(bytes, |n| format!("OpName %v{n} \"same\"\n%v{n} = OpUndef %t0\n"))),
    ("many entry points", |bytes| {
        let code = repeat(bytes / 2, |n| format!("%g{n} = OpVariable %t0 Private\n")) + FUNCTION;
        let entry = |n| format!("OpEntryPoint GLCompute %main \"main{n}\"\n");
        String::from_iter((0..bytes / 90).map(entry)) + &code + END
    }),
    ("nested blocks", |bytes| {
        let nest = |n| {
            format!(
                "OpSelectionMerge %m{n} None\nOpBranchConditional %yes %b{0} %m{n}\n%b{0} = OpLabel\n",
                n + 1
            )
        };
        let depth = bytes / 130;
        let ends = (0..depth).rev().map(|n| format!("OpBranch %m{n}\n%m{n} = OpLabel\n"));
        function((0..depth).map(nest).chain(ends))
    }),
    ("nested loops", |bytes| {
        let (depth, open) = (bytes / 210, |n| {
            format!(
                "OpBranch %h{n}\n%h{n} = OpLabel\nOpLoopMerge %m{n} %c{n} None\n\
                OpBranchConditional %yes %i{n} %m{n}\n%i{n} = OpLabel\n"
            )
        });
        let close = |n| format!("OpBranch %c{n}\n%c{n} = OpLabel\nOpBranch %h{n}\n%m{n} = OpLabel\n");
        function((0..depth).map(open).chain((0..depth).rev().map(close)))
    }),
    ("a row of selections and phis", |bytes| {
        function((0..bytes / 220).map(|n| {
            let (next, value) = (n + 1, if n == 0 { "%yes".into() } else { format!("%v{}", (n - 1) / 2) });
            format!(
                "OpSelectionMerge %b{next} None\nOpBranchConditional {value} %i{n} %b{next}\n%i{n} = OpLabel\n\
                OpBranch %b{next}\n%b{next} = OpLabel\n%v{n} = OpPhi %bool %yes %b{n} %yes %i{n}\n"
            )
        }))
    }),
    ("switches that fall through", |bytes| {
        const CASES: usize = 10_000;
        function((0..bytes / (CASES * 60)).map(|n| {
            let targets = String::from_iter((0..CASES).map(|case| format!(" {case} %s{n}_{case}")));
            let cases = (0..CASES).map(|case| format!("%s{n}_{case} = OpLabel\nOpBranch %s{n}_{}\n", case + 1));
            format!(
                "%x{n} = OpUndef %t0\nOpSelectionMerge %s{n}_{CASES} None\nOpSwitch %x{n} %s{n}_{CASES}{targets}\n\
                {}%s{n}_{CASES} = OpLabel\n",
                String::from_iter(cases)
            )
        }))
    }),
    ("a deep struct in a buffer", |bytes| {
        let depth = bytes / 70;
        let offsets = String::from_iter((1..=depth).map(|n| format!("OpMemberDecorate %t{n} 0 Offset 0\n")));
        let types = String::from_iter((0..depth).map(|n| format!("%t{} = OpTypeStruct %t{n}\n", n + 1)));
        HEAD.replace("%void = ", &format!("OpDecorate %t{depth} Block\n{offsets}%void = "))
            + &format!(
                "{types}%pointer = OpTypePointer PushConstant %t{depth}\n\
                %push = OpVariable %pointer PushConstant\n{FUNCTION}{END}"
            )
    }),
    ("every type wrong", |bytes| {
        function((0..bytes / 35).map(|n| format!("%v{n} = OpFAdd %t0 %yes %yes\n")))
    }),
];

/// These leave out all that they can.
const INFERRED_SHAPES: [(&str, Shape); 5] = [
    ("numbers and blanks", |bytes| {
        inferred((0..bytes / 40).map(|n| format!("%v{} = OpIAdd _ %v{n} {n}\n", n + 1)))
    }),
    ("types that are known last", |bytes| {
        let count = bytes / 95;
        let block =
            |n: usize| format!("%b{n} = OpLabel\n%v{n} = OpIAdd _ %v{} 1\nOpBranch %b{}\n", n - 1, n + 1);
        let blocks = String::from_iter((1..count).rev().map(block));
        inferred([format!("OpBranch %b1\n{blocks}%b{count} = OpLabel\n")].into_iter())
    }),
    ("spelled names", |bytes| {
        inferred(
            (0..bytes / 75)
                .map(|n| format!("%p{n} = OpVariable %_ptr_Function__arr_v2float_uint_{} Function\n", n + 1)),
        )
    }),
    ("nothing decided", |bytes| inferred((0..bytes / 32).map(|n| format!("%w{n} = OpBitcast _ %v0\n")))),
    ("a deep struct to lay out", |bytes| {
        let depth = bytes / 35;
        let types = (0..depth).map(|n| format!("%t{} = OpTypeStruct %t{n}\n", n + 1));
        inferred(types.chain([format!(
            "%t0 = OpTypeInt 32 0\n%push = OpVariable %_ptr_PushConstant_t{depth} PushConstant\n"
        )]))
    }),
];

const INFER: &str = "as --infer text -o result";

const COMMANDS: [&str; 9] = [
    "as text -o result",
    "as --preserve-numeric-ids text -o result",
    "as --arrange text -o result",
    "check text",
    "check --target-env vulkan1.3 text",
    "legalize --promote text -o result",
    "dis binary -o result",
    "dis --lossless binary -o result",
    "dis --comment --reorder-blocks binary -o result",
];

fn repeat(bytes: usize, line: impl Fn(usize) -> String) -> String {
    let (mut text, mut lines) = (String::from(HEAD), (0..).map(line));
    while text.len() < bytes {
        text.extend(lines.next());
    }
    text
}

fn function(code: impl Iterator<Item = String>) -> String {
    format!("{HEAD}{FUNCTION}{}{END}", String::from_iter(code))
}

fn inferred(code: impl Iterator<Item = String>) -> String {
    let start = "OpEntryPoint Vertex %main \"main\"\n%main = OpFunction %void None _\n%v0 = OpUndef %uint\n";
    format!("{start}{}{END}", String::from_iter(code))
}

fn cost(folder: &Path, command: &str) -> (f64, f64) {
    let command = format!("spvasm {command}");
    (median((0..3).map(|_| time(folder, &command).0)), memory(folder, &command))
}

fn main() {
    let word = env::args().skip(1).find(|argument| !argument.starts_with("--")).unwrap_or_default();
    let commands = Vec::from_iter(COMMANDS.into_iter().filter(|command| command.starts_with(&word)));
    let legalizing =
        Vec::from_iter(commands.iter().copied().filter(|command| command.starts_with("legalize")));
    for (name, shape) in plain_flow::SHAPES.into_iter().filter(|_| !legalizing.is_empty()) {
        compare(name, [10_000, 100_000].map(shape), &legalizing);
    }
    for (name, shape) in INFERRED_SHAPES.into_iter().filter(|_| INFER.starts_with(&word)) {
        compare(name, [5_000_000, 50_000_000].map(shape), &[INFER]);
    }
    if "link".starts_with(&word) {
        compare_links();
    }
    for (name, shape) in SHAPES.into_iter().filter(|_| !commands.is_empty()) {
        compare(name, [5_000_000, 50_000_000].map(shape), &commands);
    }
}

fn compare(name: &str, texts: [String; 2], commands: &[&str]) {
    let [small, large] = texts.map(|text| {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("text"), text).unwrap();
        time(folder.path(), "spvasm as --preserve-numeric-ids text -o binary");
        folder
    });
    println!("{name}");
    let has_binary = large.path().join("binary").exists();
    for command in commands.iter().filter(|command| has_binary || !command.starts_with("dis")) {
        let (before, (seconds, peak)) = (cost(small.path(), command), cost(large.path(), command));
        let verdict = if time(small.path(), &format!("spvasm {command}")).1 { "" } else { " (refused)" };
        println!(
            "  time {:4.1} times, to {seconds:5.2} s  memory {:4.1} times, to {peak:4.0} MiB  {command}{verdict}",
            seconds / before.0,
            peak / before.1
        );
    }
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

fn compare_links() {
    for (form, flags) in [("spv", ""), ("spv", " --prune"), ("spvasm", "")] {
        println!("a chain of modules, as .{form} files");
        let mut before = None;
        for count in [100, 1000, 10_000] {
            let (folder, mut command) =
                (tempfile::tempdir().unwrap(), format!("spvasm link{flags} -o result"));
            for n in 0..count {
                let (text, name) = (module_of_a_chain(n, count), format!("{n}.{form}"));
                let binary = || {
                    spirv_asm_core::assemble(&text).unwrap().iter().flat_map(|it| it.to_le_bytes()).collect()
                };
                fs::write(
                    folder.path().join(&name),
                    if form == "spv" { binary() } else { text.clone().into_bytes() },
                )
                .unwrap();
                command += &format!(" {name}");
            }
            assert!(time(folder.path(), &command).1);
            let seconds = median((0..11).map(|_| time(folder.path(), &command).0));
            if let Some(before) = before.replace(seconds) {
                println!(
                    "  time {:4.1} times, to {seconds:6.3} s for {count} modules  link{flags}",
                    seconds / before
                );
            }
        }
    }
}
