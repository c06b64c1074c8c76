//! Control and bidirectional characters from a module or a file's name do not reach a terminal.

use serde_json::Value;

use crate::device::{Device, on_each_device};
use crate::running::stdout;
use crate::support::run;
use crate::{command, folder_with, stderr};

/// DEL, the one-byte form of `ESC [`, a line separator, and each kind of Unicode's `Bidi_Control`.
const UNPRINTABLE: &str = "\u{7f}\u{9b}\u{2028}\u{61c}\u{200e}\u{200f}\u{202a}\u{202e}\u{2066}\u{2069}";

fn assert_printable(shown: &str) {
    assert!(!shown.is_empty() && !shown.contains(|character| UNPRINTABLE.contains(character)), "{shown:?}");
}

#[test]
fn messages_and_diffs_hold_none() {
    let name = format!("a{UNPRINTABLE}");
    let text = format!("OpName %a \"{UNPRINTABLE}\" ; {UNPRINTABLE}\n");
    let mistakes = format!("{text}OpCapability Sh{UNPRINTABLE}\nOpExtension SPV{UNPRINTABLE}");
    let folder = folder_with(&[(&name, mistakes.as_bytes()), ("new", text.as_bytes()), ("old", b"OpNop")]);
    for format in ["human", "short", "json"] {
        let arguments = format!("check --message-format {format} {name} absent{UNPRINTABLE} new");
        assert_printable(stderr(&run(&mut command(folder.path(), &arguments), b"")));
    }
    assert_printable(stdout(&run(&mut command(folder.path(), "diff old new"), b"")));
}

on_each_device!(the_json_of_a_run_escapes_them_and_reads_back_the_same, driver: "needs a Vulkan driver");
fn the_json_of_a_run_escapes_them_and_reads_back_the_same(device: Device) {
    let text = format!(
        r#"; spvasm: --infer --target-env vulkan1.2
        OpEntryPoint GLCompute %main "main"  OpExecutionMode %main LocalSize 1 1 1
        %Pair = OpTypeStruct %uint %uint  OpMemberName %Pair 0 "é{UNPRINTABLE}😀"  OpMemberName %Pair 1 "b"
        %data = OpVariable %_ptr_StorageBuffer_Pair StorageBuffer
        OpDecorate %data DescriptorSet 0  OpDecorate %data Binding 0
        %printf = OpExtInstImport "NonSemantic.DebugPrintf"  %format = OpString "{UNPRINTABLE}"
        %main = OpFunction %void None _  %first = OpAccessChain _ %data 0  OpStore %first 7
        %print = OpExtInst %void %printf DebugPrintf %format  OpReturn  OpFunctionEnd"#
    );
    assert_printable(stdout(&device.spvasm("run -", &text)));
    let output = device.spvasm("run - --json", &text);
    assert_printable(stdout(&output));
    let json: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(json["buffers"]["data"][format!("é{UNPRINTABLE}😀")], 7);
    assert_eq!(json["printed"][0], UNPRINTABLE);
}
