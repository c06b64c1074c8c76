//! Amber scripts, with glslang as the judge of layouts.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

use tempfile::tempdir;

use crate::device::{Device, on_each_device};
use crate::{command, finish, folder_with, support};

const DOUBLE: &str = include_str!("../../../examples/tests/double.amber");

/// A script with the last number of its last expectation changed, or with that expectation turned into one that cannot hold.
fn with_wrong_expectation(script: &str) -> String {
    let mut lines = Vec::from_iter(script.lines().map(String::from));
    let last = lines
        .iter()
        .rposition(|line| line.trim_start().starts_with("EXPECT") || line.starts_with("probe"))
        .unwrap();
    let mut words =
        Vec::from_iter(lines[last].split('#').next().unwrap().split_whitespace().map(String::from));
    if words[2] == "EQ_BUFFER" {
        // The expected values are in another buffer, which a shader may have filled. So that is overwritten first.
        let declaration =
            lines.iter().find(|line| line.split_whitespace().take(2).eq(["BUFFER", &words[3]])).unwrap();
        let data_type = declaration.split_whitespace().nth(3).unwrap();
        let size = match declaration.split_once("SIZE") {
            Some((_, rest)) => rest.split_whitespace().next().unwrap().parse().unwrap(),
            None => {
                let data = script
                    .split_once(declaration.split(" DATA ").next().unwrap().trim_end_matches(" DATA"))
                    .unwrap()
                    .1;
                let lines = data.split_once("DATA").unwrap().1.split("END").next().unwrap().lines();
                let count = lines.flat_map(|line| line.split('#').next().unwrap().split_whitespace()).count();
                count / data_type.strip_prefix("vec").map_or(1, |rest| rest[..1].parse().unwrap())
            }
        };
        lines[last] = format!(
            "BUFFER wrong DATA_TYPE {data_type} SIZE {size} FILL 93\nCOPY wrong TO {}\n{}",
            words[3], lines[last]
        );
    } else {
        let value = words.pop().unwrap();
        let changed = match value.strip_prefix("0x") {
            Some(digits) => format!("{:#x}", u64::from_str_radix(digits, 16).unwrap() ^ 1),
            None if words.contains(&"TOLERANCE".into()) => {
                (value.parse::<f64>().unwrap().abs().min(1e30) * -2.0 - 999.0).to_string()
            }
            None => value.parse::<i128>().map_or_else(
                |_| format!("{:?}", value.parse::<f64>().unwrap() + 1.0),
                |value| (value ^ 1).to_string(),
            ),
        };
        lines[last] = format!("{} {changed}", words.join(" "));
    }
    lines.join("\n")
}

/// Each script must pass, and must fail for an unmet expectation once one is changed.
fn assert_pass_and_can_fail(device: Device, scripts: &[PathBuf], flags: &str) {
    let count = scripts.len();
    finish(device.command(".".as_ref(), flags).args(scripts))
        .assert(0, &format!("note: {count} passed, 0 failed, 0 skipped\n"));
    let changed = tempdir().unwrap();
    for (number, script) in scripts.iter().enumerate() {
        let folder = changed.path().join(number.to_string());
        fs::create_dir(&folder).unwrap();
        let text = fs::read_to_string(script).unwrap();
        fs::write(folder.join(script.file_name().unwrap()), with_wrong_expectation(&text)).unwrap();
        for data in text.split_whitespace().filter(|word| word.ends_with(".txt")) {
            fs::copy(script.with_file_name(data), folder.join(data)).unwrap();
        }
    }
    let ran = finish(&mut device.command(changed.path(), &format!(". --message-format short {flags}")));
    ran.assert(1, &format!("note: 0 passed, {count} failed, 0 skipped\n"));
    assert_eq!(ran.stderr.matches("error[expectation]").count(), count, "{}", ran.stderr);
}

on_each_device!(our_scripts_pass_and_can_fail, builtin: "needs glslang and spirv-opt", driver: "needs a Vulkan driver, glslang and spirv-opt");
fn our_scripts_pass_and_can_fail(device: Device) {
    let entries = fs::read_dir(support::root().join("asm-cli/tests/scripts")).unwrap();
    assert_pass_and_can_fail(device, &Vec::from_iter(entries.map(|entry| entry.unwrap().path())), "");
}

on_each_device!(the_scripts_of_khronos_pass_and_can_fail, builtin: "needs glslang and SPIRV_ASM_AMBER_SUITE, a folder of Khronos's scripts with their index.tsv", driver: "needs lavapipe, glslang and SPIRV_ASM_AMBER_SUITE, a folder of Khronos's scripts with their index.tsv");
/// The executor also has the features for which Amber could not run a script on lavapipe.
fn the_scripts_of_khronos_pass_and_can_fail(device: Device) {
    let suite = PathBuf::from(env::var_os("SPIRV_ASM_AMBER_SUITE").expect("SPIRV_ASM_AMBER_SUITE is set"));
    let index = fs::read_to_string(suite.join("index.tsv")).unwrap();
    let with_buffers = index.lines().filter_map(|line| line.split_once("\tbuffers\t"));
    let wanted = with_buffers.filter(|&(_, verdict)| device == Device::BuiltIn || verdict == "passes");
    let scripts = Vec::from_iter(wanted.map(|(path, _)| suite.join(path)));
    assert!(scripts.len() > 100);
    assert_pass_and_can_fail(device, &scripts, "--unchecked");
}

on_each_device!(every_type_has_the_layout_that_glslang_gives_it, builtin: "needs glslang", driver: "needs lavapipe and glslang");
/// The shader reads two elements of each type by glslang's layout, and writes their scalars end to end.
fn every_type_has_the_layout_that_glslang_gives_it(device: Device) {
    let scalars = [
        ("int8", "i8"),
        ("uint16", "u16"),
        ("int32", "i"),
        ("uint64", "u64"),
        ("float16", "f16"),
        ("float", ""),
        ("double", "d"),
    ];
    let mut files = Vec::new();
    for ((scalar, prefix), layout) in
        scalars.into_iter().flat_map(|scalar| ["std140", "std430"].map(|layout| (scalar, layout)))
    {
        let most_columns = if scalar.contains("int") { 1 } else { 4 };
        let [mut blocks, mut reads, mut buffers, mut bindings, mut expected] = [const { String::new() }; 5];
        let shapes =
            (1..=most_columns).flat_map(|columns| (columns.min(2)..=4).map(move |rows| (columns, rows)));
        for (binding, (columns, rows)) in (1..).zip(shapes) {
            let (glsl, amber) = match (columns, rows) {
                (1, 1) => (
                    if scalar.ends_with(char::is_numeric) { format!("{scalar}_t") } else { scalar.into() },
                    scalar.into(),
                ),
                (1, _) => (format!("{prefix}vec{rows}"), format!("vec{rows}<{scalar}>")),
                _ => (format!("{prefix}mat{columns}x{rows}"), format!("mat{columns}x{rows}<{scalar}>")),
            };
            writeln!(
                blocks,
                "layout({layout}, binding = {binding}) buffer B{binding} {{ {glsl} b{binding}[2]; }};"
            )
            .unwrap();
            let mut values = String::new();
            for number in 0..2 * columns * rows {
                let column =
                    if columns > 1 { format!("[{}]", number / rows % columns) } else { String::new() };
                let row = if rows > 1 { format!("[{}]", number % rows) } else { String::new() };
                writeln!(reads, "flat_[n++] = float(b{binding}[{}]{column}{row});", number / rows / columns)
                    .unwrap();
                write!(values, " {}", number + 1).unwrap();
            }
            writeln!(
                buffers,
                "BUFFER b{binding} DATA_TYPE {amber}[] {} DATA{values} END",
                layout.to_uppercase()
            )
            .unwrap();
            writeln!(bindings, "BIND BUFFER b{binding} AS storage DESCRIPTOR_SET 0 BINDING {binding}")
                .unwrap();
            expected += &values;
        }
        let script = format!(
            "#!amber\nSHADER compute s GLSL\n#version 450\n#extension GL_EXT_shader_explicit_arithmetic_types : require
            layout(binding = 0) buffer Out {{ float flat_[]; }};\n{blocks}void main() {{ int n = 0;\n{reads}}}\nEND
            {buffers}BUFFER out DATA_TYPE float SIZE 256 FILL 0
            PIPELINE compute p\nATTACH s\n{bindings}BIND BUFFER out AS storage DESCRIPTOR_SET 0 BINDING 0\nEND
            RUN p 1 1 1\nEXPECT out IDX 0 EQ{expected}"
        );
        files.push((format!("{scalar}-{layout}.amber"), script));
    }
    let folder =
        folder_with(&Vec::from_iter(files.iter().map(|(name, script)| (name.as_str(), script.as_str()))));
    finish(&mut device.command(folder.path(), ".")).assert(0, "14 passed, 0 failed, 0 skipped");
}

on_each_device!(messages_about_glsl_give_the_line_of_the_script, builtin: "needs glslang", driver: "needs a Vulkan driver and glslang");
fn messages_about_glsl_give_the_line_of_the_script(device: Device) {
    device
        .run(&DOUBLE.replace("= twice", "= twise"), "")
        .assert(1, "undeclared identifier")
        .assert(1, "--> in:9:3");
    device
        .run(&DOUBLE.replace("RUN pipeline 1", "RUN pipeline 2"), "")
        .assert(1, "error[out_of_bounds]")
        .assert(1, "written at in:8");
    let wrong = DOUBLE.replace("8.0 10.0", "8.0 11.0");
    device.run(&wrong, "").assert(1, "--> in:24:1").assert(1, "at byte 12 it is 10.0, expected 11.0");
    device.run(&wrong, "--no-expect").assert(0, "1 ran with nothing compared");
    device
        .run(&format!("\u{feff}{}", DOUBLE.replace('\n', "\r\n").replace("  ", "\t")), "--validate")
        .assert(0, "1 passed");
}

on_each_device!(an_expectation_on_a_large_buffer_sees_the_latest_dispatch, builtin: "needs glslang", driver: "needs a Vulkan driver and glslang");
/// Only the bytes that an expectation reads are fetched of so large a buffer.
fn an_expectation_on_a_large_buffer_sees_the_latest_dispatch(device: Device) {
    let steps =
        "EXPECT numbers IDX 3999996 EQ 500000.5\nRUN pipeline 1 1 1\nEXPECT numbers IDX 4 EQ 12 16 20 3";
    let script = DOUBLE.replace("SIZE 4 ", "SIZE 1000000 ") + steps;
    device.run(&script, "").assert(0, "1 passed");
    device.run(&script.replace("16 20 3", "16 10 3"), "").assert(1, "at byte 12 it is 20.0, expected 10.0");
}

#[test]
fn without_glslang_a_script_is_skipped() {
    // This shader has lost its `END`, and so hides an expectation that is not met.
    let hiding = "#!amber\nBUFFER a DATA_TYPE int32 DATA 1 END\nEXPECT a IDX 0 EQ 1
        SHADER compute idle GLSL\nvoid main() {}\nEXPECT a IDX 0 EQ 2\nBUFFER b DATA_TYPE int32 DATA\n1\nEND";
    let folder = folder_with(&[("in.amber", DOUBLE), ("hiding.amber", hiding)]);
    for script in ["in.amber", "hiding.amber"] {
        finish(command(folder.path(), script).env("PATH", folder.path()))
            .assert(0, "needs `glslang`")
            .assert(0, "1 skipped");
    }
    finish(&mut command(folder.path(), "in.amber --groups 2")).assert(1, "`--groups` is for a module");
}

/// The script's folder is `inner`, and the file `secret` lies beside that.
fn assert_secret_is_unread(lines: impl Fn(&Path) -> Vec<String>) {
    let folder = folder_with(&[("secret", "#error 12345678\n"), ("inner/in.amber", ""), (".git", "")]);
    #[cfg(unix)]
    std::os::unix::fs::symlink("../secret", folder.path().join("inner/link")).unwrap();
    for path in [Path::new("../secret"), &folder.path().join("secret"), Path::new("link")] {
        for lines in lines(path) {
            let script = format!("#!amber\n{lines}\nPIPELINE compute p\nATTACH s\nEND\nRUN p 1 1 1");
            fs::write(folder.path().join("inner/in.amber"), script).unwrap();
            let ran = finish(&mut command(folder.path(), "inner/in.amber"));
            assert!(ran.code == 1 && !ran.stderr.contains("12345678"), "{lines}: {}", ran.stderr);
        }
    }
}

#[test]
fn a_script_reads_no_file_outside_its_folder() {
    assert_secret_is_unread(|path| {
        let path = path.display();
        vec![
            format!("SHADER compute s SPIRV-ASM FILE {path}"),
            format!("SHADER compute s SPIRV-ASM\n; spvasm: --include {path}\nEND"),
            format!("SHADER compute s GLSL\nEND\nBUFFER b DATA_TYPE uint8 SIZE 1 FILE BINARY {path}"),
        ]
    });
}

#[test]
#[ignore = "needs glslang"]
fn glsl_includes_no_file_outside_the_folder() {
    assert_secret_is_unread(|path| {
        let spellings =
            ["#include", " # include", "#/**/include", "#inc\\\nlude", "#\\\ninclude", "/* */ #include"];
        let start = "SHADER compute s GLSL\n#version 450\n#extension GL_GOOGLE_include_directive : require";
        spellings
            .map(|include| format!("{start}\n{include} \"{}\"\nvoid main() {{}}\nEND", path.display()))
            .into()
    });
}

#[test]
fn subgroups_that_the_executor_cannot_fill_get_a_warning() {
    let warns = |width: u32, flags: &str| {
        let script = format!(
            "#!amber\nDEVICE_FEATURE SubgroupSizeControl.computeFullSubgroups\nSHADER compute s SPIRV-ASM
            ; spvasm: --infer\nOpEntryPoint GLCompute %main \"main\"  OpExecutionMode %main LocalSize {width} 1 1
            %main = OpFunction %void None _  OpReturn  OpFunctionEnd\nEND
            PIPELINE compute p\nATTACH s\nSUBGROUP s\nFULLY_POPULATED on\nEND\nEND\nRUN p 1 1 1"
        );
        Device::BuiltIn.run(&script, flags).assert(0, "1 ran").stderr.contains("cannot fill subgroups")
    };
    assert_eq!([warns(8, ""), warns(6, ""), warns(8, "--subgroup-size 16")], [false, true, true]);
}
