//! `spvasm info`.

use std::process::Output;

use serde_json::{Value, json};

use crate::running::stdout;
use crate::support::{assert_saved, case, root, run};
use crate::{command, folder_with, spvasm, stderr};

const PREAMBLE: &str = "; spvasm: --arrange
    OpCapability Shader  OpCapability Linkage  OpMemoryModel Logical GLSL450
    %void = OpTypeVoid  %action = OpTypeFunction %void  %t0 = OpTypeInt 32 0\n";

fn objects(output: &Output) -> Vec<Value> {
    stdout(output).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn function(name: &str, callees: &[&str]) -> String {
    let call = |(position, callee)| format!("%{name}_{position} = OpFunctionCall %void %{callee}\n");
    let calls = String::from_iter(callees.iter().enumerate().map(call));
    format!(
        "%{name} = OpFunction %void None %action  %{name}_start = OpLabel\n{calls}OpReturn  OpFunctionEnd\n"
    )
}

#[test]
fn the_text_and_the_json_stay_as_they_are() {
    let folder = root().join("tests/cases/reflect");
    let text = run(&mut command(&folder, "info shaders.spvasm kernel.spvasm incomplete.spvasm"), b"");
    assert!(text.status.success());
    assert_saved("tests/snapshots/info.txt", &format!("{}{}", stdout(&text), stderr(&text)));
    let json = run(&mut command(&folder, "info --json shaders.spvasm kernel.spvasm incomplete.spvasm"), b"");
    assert_saved("tests/snapshots/info_json.txt", stdout(&json));
}

#[test]
fn the_json_has_what_the_module_states() {
    let [module] = &objects(&spvasm("info --json -", case("reflect/shaders")))[..] else { panic!() };
    let pick = |list: &Value, keys: &[&str]| {
        let items = list.as_array().unwrap().iter();
        Value::from_iter(
            items.map(|item| Value::from_iter(keys.iter().map(|&key| item.get(key).unwrap().clone()))),
        )
    };
    assert_eq!(
        pick(&module["entry_points"], &["name", "stage", "local_size"]),
        json!([["step", "compute", [64, 2, 1]], ["shade", "fragment", null]])
    );
    assert_eq!(
        pick(&module["bindings"], &["name", "type_name", "set", "binding", "kind", "count", "used"]),
        json!([
            ["scene", "Scene", 0, 0, "uniform_buffer", 1, true],
            ["counter", "Counter", 0, 1, "storage_buffer", 1, true],
            ["queue", "Queue", 0, 4, "storage_buffer", 1, true],
            ["pictures", null, 1, 0, "sampled_image", 64, false],
        ])
    );
    let members = &module["bindings"][0]["members"];
    assert_eq!(
        pick(members, &["name", "offset"]),
        json!([["turn", 0], ["lights", 48], ["sun", 112], [null, 144]])
    );
    assert_eq!(pick(&members[2]["members"], &["name", "offset"]), json!([["direction", 0], ["power", 16]]));
    assert_eq!(members[1]["members"], members[2]["members"]);
    assert_eq!(module["bindings"][3]["members"], json!([]));
    assert_eq!(
        pick(&module["push_constants"], &["name", "size", "range"]),
        json!([["push", 28, { "offset": 16, "size": 12 }]])
    );
    assert_eq!(pick(&module["spec_constants"], &["id", "default"]), json!([[3, 64], [0, 0.1], [null, -3]]));
}

#[test]
fn a_bad_file_stops_no_other_and_the_order_stays() {
    let text = case("reflect/shaders");
    let binary = spvasm("as -o -", &text).stdout;
    let hex = spvasm("as --emit hex -o -", &text).stdout;
    let folder =
        folder_with(&[("z.spvasm", &text), ("bad.spvasm", b"OpNope"), ("a.spv", &binary), ("m.h", &hex)]);
    let files = |arguments| {
        let output = run(&mut command(folder.path(), arguments), &binary);
        assert_eq!(output.status.code(), Some(1));
        assert!(stderr(&output).contains("bad.spvasm:1:1: error[unknown_opcode]"));
        let name =
            |module: &Value| module["file"].as_str().unwrap().trim_start_matches(['.', '/', '\\']).to_owned();
        Vec::from_iter(objects(&output).iter().map(name))
    };
    assert_eq!(
        files("info --json --message-format short z.spvasm bad.spvasm - absent m.h a.spv"),
        ["z.spvasm", "<stdin>", "m.h", "a.spv"]
    );
    assert_eq!(files("info --json --message-format short ."), ["a.spv", "z.spvasm"]);
    assert_eq!(spvasm("info", "").status.code(), Some(2));
}

#[test]
#[cfg(target_os = "linux")]
fn a_failed_write_is_one_error_and_a_closed_pipe_is_none() {
    let folder = root().join("tests/cases/reflect");
    for arguments in ["info kernel.spvasm", "info kernel.spvasm shaders.spvasm"] {
        let full = std::fs::File::create("/dev/full").unwrap();
        let output = command(&folder, arguments).stdout(full).output().unwrap();
        assert_eq!((output.status.code(), stderr(&output).lines().count()), (Some(1), 1));
        let (_, closed) = std::io::pipe().unwrap();
        let output = command(&folder, arguments).stdout(closed).output().unwrap();
        assert_eq!((output.status.code(), stderr(&output)), (Some(0), ""));
    }
}

#[test]
fn the_reading_flags_apply() {
    let text = r#"OpEntryPoint GLCompute %main "main"  OpExecutionMode %main LocalSize 1 1 1
        %Data = OpTypeStruct %float %v3float  %data = OpVariable %_ptr_StorageBuffer_Data StorageBuffer
        OpDecorate %data DescriptorSet 0  OpDecorate %data Binding 0  %main = OpFunction %void None _  OpReturn  OpFunctionEnd"#;
    assert_eq!(spvasm("info -", text).status.code(), Some(1));
    for (flags, offset) in [("--infer", 16), ("--infer --scalar-block-layout", 4)] {
        let module = &objects(&spvasm(&format!("info --json --target-env vulkan1.1 {flags} -"), text))[0];
        assert_eq!(module["bindings"][0]["members"][1]["offset"], offset);
        assert_eq!(module["entry_points"][0]["device_features"][0]["any_of"], json!(["Vulkan 1.1"]));
    }
}

#[test]
fn names_stay_text() {
    let name = "a\u{1b}[2J\n\u{9b}\u{202e}é";
    let text =
        String::from_utf8(case("reflect/shaders")).unwrap().replace("\"step\"", &format!("\"{name}\""));
    let named = ["scene", "Scene", "Light", "Node", "push", "fog", "tile", "GAIN", "count"];
    let text = text.replace("\"turn\"", &format!("\"{name}\""))
        + &String::from_iter(named.map(|id| format!("OpName %{id} \"{name}\"\n")));
    let plain = spvasm("info -", case("reflect/shaders"));
    let shown = spvasm("info -", &text);
    let json = spvasm("info --json -", &text);
    assert_eq!(stdout(&shown).lines().count(), stdout(&plain).lines().count());
    for output in [&shown, &json] {
        assert!(!stdout(output).contains(['\u{1b}', '\u{9b}', '\u{202e}']));
    }
    assert_eq!(objects(&json)[0]["bindings"][0]["members"][0]["name"], name);
}

#[test]
fn a_library_shows_its_roots_and_expands_each_function_once() {
    let calls: [(_, &[_]); 7] = [
        ("leaf", &[]),
        ("shared", &["leaf"]),
        ("first", &["shared", "leaf", "shared"]),
        ("second", &["shared"]),
        ("even", &["odd"]),
        ("odd", &["even"]),
        ("alone", &["alone"]),
    ];
    let text = PREAMBLE.to_owned() + &String::from_iter(calls.map(|(name, callees)| function(name, callees)));
    let expected = "\
no entry point

call tree, in instructions
  own  total  function
    7     16  first
    5      9    shared
    4      4      leaf
    4      4    leaf
    5     14  second
    5      9    shared  calls as above
    5     10  even
    5     10    odd
    5     10      even  recursive
    5      5  alone
    5      5    alone   recursive
";
    assert_eq!(stdout(&spvasm("info -", text)), expected);
}

#[test]
fn a_long_chain_of_calls_gives_short_lines() {
    const DEPTH: usize = 20_000;
    let chain = (0..DEPTH).map(|depth| function(&format!("f{depth}"), &[&format!("f{}", depth + 1)]));
    let text = PREAMBLE.to_owned() + &String::from_iter(chain) + &function(&format!("f{DEPTH}"), &[]);
    let output = spvasm("info -", text);
    let rows = Vec::from_iter(stdout(&output).lines().skip(4));
    assert_eq!(Vec::from_iter(rows[0].split_whitespace()), ["5", &(5 * DEPTH + 4).to_string(), "f0"]);
    assert!(rows.len() == DEPTH + 1 && rows.iter().all(|row| row.len() < 80));
    assert!(rows[DEPTH].ends_with("depth 20000"));
}

#[test]
fn a_struct_with_very_many_paths_is_listed_once_or_refused() {
    let level = |level: u32| {
        format!(
            "%t{0} = OpTypeStruct %t{level} %t{level}  OpMemberName %t{0} 0 \"{1}\"
            OpMemberDecorate %t{0} 0 Offset 0  OpMemberDecorate %t{0} 1 Offset 0\n",
            level + 1,
            "n".repeat(2000)
        )
    };
    let text = PREAMBLE.to_owned()
        + &String::from_iter((0..60).map(level))
        + "OpDecorate %t60 Block  %pointer = OpTypePointer PushConstant %t60  %push = OpVariable %pointer PushConstant";
    assert_eq!(stdout(&spvasm("info -", &text)).matches("members as above").count(), 59);
    let json = spvasm("info --json -", &text);
    assert_eq!((json.status.code(), stdout(&json)), (Some(1), ""));
    assert!(stderr(&json).contains("past the limit"), "{}", stderr(&json));
}

#[test]
fn the_commands_in_the_manual_print_what_they_show() {
    let blocks = include_str!("../../../docs/reflection.md").split("```console\n$ spvasm ").skip(1);
    let runs = Vec::from_iter(blocks.filter_map(|block| block.split("```").next()?.split_once('\n')));
    assert!(!runs.is_empty());
    for (arguments, shown) in runs {
        assert_eq!(stdout(&run(&mut command(root(), arguments), b"")), shown);
    }
}
