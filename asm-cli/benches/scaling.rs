//! How time and memory grow from 5 MB of awkward input to 50 MB: `cargo bench -p spirv-asm-cli --bench scaling`.

#[path = "../../benches/support/generate.rs"]
mod generate;
#[path = "support/process.rs"]
mod process;

use std::fs;
use std::path::Path;

use process::{median, memory, time};

const HEAD: &str = "OpCapability Shader\nOpMemoryModel Logical GLSL450\n%void = OpTypeVoid\n\
                    %signature = OpTypeFunction %void\n%bool = OpTypeBool\n%yes = OpConstantTrue %bool\n%t0 = OpTypeInt 32 0\n";
const FUNCTION: &str = "%main = OpFunction %void None %signature\n%b0 = OpLabel\n";

/// Makes about that many bytes of text.
type Shape = fn(usize) -> String;

const SHAPES: [(&str, Shape); 10] = [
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
        String::from_iter((0..bytes / 90).map(entry)) + &code + "OpReturn\nOpFunctionEnd\n"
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
        format!(
            "{HEAD}{FUNCTION}{}OpReturn\nOpFunctionEnd\n",
            String::from_iter((0..depth).map(nest).chain(ends))
        )
    }),
];

const COMMANDS: [&str; 7] = [
    "as text -o result",
    "as --preserve-numeric-ids text -o result",
    "as --arrange text -o result",
    "check text",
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

fn cost(folder: &Path, command: &str) -> (f64, f64) {
    let command = format!("spvasm {command}");
    (median((0..3).map(|_| time(folder, &command).0)), memory(folder, &command))
}

fn main() {
    for (name, shape) in SHAPES {
        let [small, large] = [5_000_000, 50_000_000].map(|bytes| {
            let folder = tempfile::tempdir().unwrap();
            fs::write(folder.path().join("text"), shape(bytes)).unwrap();
            time(folder.path(), "spvasm as --preserve-numeric-ids text -o binary");
            folder
        });
        println!("{name}");
        let has_binary = large.path().join("binary").exists();
        for command in COMMANDS.iter().filter(|command| has_binary || !command.starts_with("dis")) {
            let (before, (seconds, peak)) = (cost(small.path(), command), cost(large.path(), command));
            println!(
                "  time {:4.1} times, to {seconds:5.2} s  memory {:4.1} times, to {peak:4.0} MiB  {command}",
                seconds / before.0,
                peak / before.1
            );
        }
    }
}
