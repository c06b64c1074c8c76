//! The command as its users run it.

mod batch;
mod clashes;
mod comparing;
#[path = "../../../asm-run/tests/common/device.rs"]
mod device;
mod devices;
mod diff;
mod editor;
mod expectations;
#[path = "../common/folder.rs"]
mod folder;
mod format;
mod includes;
mod infer;
mod info;
mod link;
mod lsp;
mod manual;
mod printable;
mod promises;
#[cfg(unix)]
mod replacing;
mod running;
#[path = "../../../tests/support/mod.rs"]
mod support;
mod timeouts;
#[path = "../../../tests/promises/tools_api.rs"]
mod tools_api;
mod tutorial;
#[cfg(unix)]
mod unix;

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use tempfile::{TempDir, tempdir};

use device::Device;
use folder::folder_with;
use support::{SUM, bytes_of, case, run};

const SPVASM: &str = env!("CARGO_BIN_EXE_spvasm");
/// What `spirv-as` makes of `OpCapability Shader`, but for the generator word.
const SHADER: [u32; 7] = [0x0723_0203, 0x0001_0600, 0, 1, 0, 0x0002_0011, 1];

fn command(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(SPVASM);
    command
        .current_dir(folder)
        .args(arguments.split(' '))
        .env_remove("CLICOLOR_FORCE")
        .env_remove("NO_COLOR")
        .env_remove("SPVASM_DEVICE");
    command
}

fn spvasm(arguments: &str, input: impl AsRef<[u8]>) -> Output {
    run(&mut command(tempdir().unwrap().path(), arguments), input.as_ref())
}

impl Device {
    /// `arguments` start with `run`.
    fn command(self, folder: &Path, arguments: &str) -> Command {
        command(folder, &format!("{arguments} --device {}", self.name()))
    }

    fn spvasm(self, arguments: &str, input: impl AsRef<[u8]>) -> Output {
        run(&mut self.command(tempdir().unwrap().path(), arguments), input.as_ref())
    }
}

fn stderr(output: &Output) -> &str {
    str::from_utf8(&output.stderr).unwrap()
}

#[test]
fn it_writes_out_spv_or_where_it_is_told() {
    let folder = folder_with(&[("é a.spvasm", b"OpCapability Shader")]);
    assert!(run(command(folder.path(), "as").arg("é a.spvasm"), b"").status.success());
    assert!(run(&mut command(folder.path(), "as - -o named.spv"), b"OpCapability Shader").status.success());
    for name in ["out.spv", "named.spv"] {
        assert_eq!(fs::read(folder.path().join(name)).unwrap(), bytes_of(&SHADER));
    }
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 3);
    assert_eq!(spvasm("as -o -", "OpCapability Shader").stdout, bytes_of(&SHADER));
}

#[test]
fn the_flags_reach_the_header() {
    let header = |flags: &str| {
        support::words_of(&spvasm(&format!("as -o - {flags}"), "%9 = OpLabel").stdout)[1..4].to_vec()
    };
    assert_eq!(header("--target-env vulkan1.1 --generator 0x80001"), [0x0001_0300, 0x0008_0001, 2]);
    assert_eq!(header("--target-env=opencl2.2 --preserve-numeric-ids"), [0x0001_0200, 0, 10]);
    assert_eq!(header("--preserve-numeric-ids=false  --target-env "), [0x0001_0600, 0, 2]);
}

#[test]
fn exit_codes_tell_bad_input_from_bad_usage() {
    let code = |arguments, input| spvasm(arguments, input).status.code().unwrap();
    assert_eq!(
        [code("as", "OpNope"), code("as absent.spvasm", ""), code("dis", "OpNop"), code("check -", "OpNop")],
        [1; 4]
    );
    assert_eq!(
        [
            code("as --nope", ""),
            code("as a b", ""),
            code("as .", ""),
            code("as --target-env spv1.10", ""),
            code("check --allow nope -", ""),
            code("check", "")
        ],
        [2; 6]
    );
    assert_eq!(
        [code("as", "OpBranch %nowhere"), code("as --version", ""), code("check --allow memory-model -", "")],
        [0; 3]
    );
}

#[test]
fn a_failed_run_leaves_the_old_output_whole() {
    let folder = folder_with(&[("out.spv", b"old")]);
    assert!(!run(&mut command(folder.path(), "as"), b"OpNope").status.success());
    assert!(!run(&mut command(folder.path(), "dis -o out.spv"), b"junk").status.success());
    assert_eq!(fs::read(folder.path().join("out.spv")).unwrap(), b"old");
    assert!(stderr(&spvasm("as -o no/such/folder.spv", "OpNop")).contains("cannot write no/such/folder.spv"));
}

#[test]
fn utf16_with_a_mark_is_read_at_any_size() {
    for text in [SUM.to_owned(), format!("{SUM}; {}", "語".repeat(2_200_000))] {
        let expected = spvasm("as -o -", &text).stdout;
        for to_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
            let encoded: Vec<_> = format!("\u{feff}{text}").encode_utf16().flat_map(to_bytes).collect();
            let folder = folder_with(&[("wide.spvasm", &encoded)]);
            assert_eq!(run(&mut command(folder.path(), "as wide.spvasm -o -"), b"").stdout, expected);
        }
    }
}

#[test]
fn every_byte_of_a_large_file_is_read_into_its_place() {
    let mut random = fastrand::Rng::with_seed(1);
    let comment = String::from_iter((0..3_000_000).map(|_| random.alphanumeric()));
    for size in [2_500_000, 2_500_001] {
        let folder = folder_with(&[("large.spvasm", format!("; {} \n", &comment[..size]).as_bytes())]);
        assert!(run(&mut command(folder.path(), "fmt large.spvasm"), b"").status.success());
        let formatted = fs::read_to_string(folder.path().join("large.spvasm")).unwrap();
        assert!(formatted == format!("; {}\n", &comment[..size]));
    }
}

#[test]
fn a_file_past_the_limit_is_refused_unread() {
    let folder = tempdir().unwrap();
    fs::File::create(folder.path().join("huge")).unwrap().set_len((1 << 30) + 1).unwrap();
    assert!(stderr(&run(&mut command(folder.path(), "as huge"), b"")).contains("limit of 1 GiB"));
}

#[test]
fn messages_come_in_three_formats() {
    let short = spvasm("as --message-format short", case("reports/three-independent-typos"));
    assert_eq!(
        stderr(&short).lines().next().unwrap(),
        "<stdin>:2:14: error[unknown_name]: unknown `Capability` `Shadr`; did you mean `Shader`?"
    );
    assert_eq!(stderr(&short).lines().count(), 3);

    let json = spvasm("as --message-format json", "OpNop \"\x1b\\\"\"\nOpCapability Shadr");
    let objects: Vec<serde_json::Value> =
        stderr(&json).lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let fields =
        ["line", "column", "start", "end", "code", "replacement"].map(|field| objects[1][field].to_string());
    assert_eq!(fields, ["2", "14", "25", "30", "\"unknown_name\"", "\"Shader\""]);

    let folder = tempdir().unwrap();
    let has_color = |variables: &[&str]| {
        let mut command = command(folder.path(), "as");
        run(command.envs(variables.iter().map(|name| (name, "1"))), b"Op\x1b[2J").stderr.contains(&0x1b)
    };
    assert_eq!(
        [has_color(&[]), has_color(&["CLICOLOR_FORCE"]), has_color(&["CLICOLOR_FORCE", "NO_COLOR"])],
        [false, true, false]
    );
}

#[test]
fn check_reads_every_file_and_writes_nothing() {
    let folder = folder_with(&[
        ("a", &case("reports/missing-capability")),
        ("b", SUM.as_bytes()),
        ("c", &case("reports/undefined-id-typo")),
    ]);
    let output = run(&mut command(folder.path(), "check --message-format short a absent b c"), b"");
    assert_eq!(Vec::from_iter(stderr(&output).lines().map(|line| &line[..5])), ["a:5:1", "error", "c:11:"]);
    assert_eq!((output.status.code(), fs::read_dir(folder.path()).unwrap().count()), (Some(1), 3));
}

#[test]
fn a_finding_in_a_binary_shows_its_instruction_and_offset_in_every_format() {
    let module =
        spvasm("as -o -", "OpCapability Shader  OpMemoryModel Logical GLSL450  %t = OpTypeInt 16 0").stdout;
    let (instruction, offset) = ("%ushort = OpTypeInt 16 0", "at byte offset 0x00000028 (word 10)");
    let [human, short, json] = ["human", "short", "json"]
        .map(|format| spvasm(&format!("check --message-format {format} -"), &module));
    assert!(
        human.status.code() == Some(1)
            && stderr(&human).contains(instruction)
            && stderr(&human).contains(offset)
    );
    assert!(stderr(&short).starts_with("<stdin>:3:21: error[missing_capability]: "));
    assert!(stderr(&short).ends_with(&format!("; {offset}: {instruction}\n")));
    let object: serde_json::Value = serde_json::from_str(stderr(&json)).unwrap();
    assert_eq!(["offset", "start", "end"].map(|field| object[field].as_u64()), [40, 48, 52].map(Some));
    assert_eq!(object["instruction"], instruction);
    assert!(spvasm("check --allow missing_capability -", &module).status.success());
    assert!(stderr(&spvasm("check --arrange -", &module)).contains("not assembly text"));
}

#[test]
fn a_layout_flag_loosens_the_check_of_a_text_and_of_a_binary() {
    let text = case("faults/scalar-block-layout");
    for module in [spvasm("as -o - --target-env vulkan1.3", &text).stdout, text] {
        let passes =
            |flag| spvasm(&format!("check --target-env vulkan1.3 {flag} -"), &module).status.success();
        assert_eq!(["--relax-block-layout", "--scalar-block-layout"].map(passes), [false, true]);
    }
}

#[test]
fn a_list_of_words_is_written_and_read_and_not_taken_for_assembly() {
    let list = spvasm("as --emit hex -o -", "OpCapability Shader").stdout;
    assert_eq!(
        list,
        b"0x07230203, 0x00010600, 0x00000000, 0x00000001, 0x00000000, 0x00020011, 0x00000001,\n"
    );
    let header = fs::read(support::root().join("tests/cases/check/words-in-a-c-header.h")).unwrap();
    for (dump, instructions) in [(list, 1), (header, 10)] {
        assert_eq!(
            spvasm("dis --no-header", &dump).stdout.split(|&byte| byte == b'\n').count(),
            instructions + 1
        );
        let refused = spvasm("as --message-format short", &dump);
        assert!(stderr(&refused).starts_with("<stdin>:1:1: error[encoding]: this is a hex dump"));
        assert_eq!(stderr(&refused).lines().count(), 1);
    }
}

#[test]
fn a_list_of_words_is_read_wherever_a_binary_is() {
    let binary = spvasm("as -o -", SUM).stdout;
    let list = String::from_utf8(spvasm("as --emit hex -o -", SUM).stdout).unwrap();
    let header = format!("#pragma once\nconst uint32_t sum[] = {{\n{list}}};\n");
    let utf16 = Vec::from_iter(format!("\u{feff}{header}").encode_utf16().flat_map(u16::to_le_bytes));
    for arguments in ["dis", "check -", "legalize -o -", "link - -o -"] {
        let expected = spvasm(arguments, &binary);
        assert!(expected.status.success(), "{arguments}");
        for dump in [
            list.as_bytes(),
            header.as_bytes(),
            format!("const SUM: &[u8] = &{binary:?};").as_bytes(),
            &utf16,
        ] {
            assert_eq!(spvasm(arguments, dump), expected, "{arguments}");
        }
    }
}

#[test]
fn text_of_another_kind_gets_one_line_from_every_command() {
    for arguments in ["as", "check -", "legalize", "link -", "run -"] {
        let output =
            spvasm(&format!("{arguments} --message-format short"), "#version 450\nvoid main() {\n}\n");
        assert!(stderr(&output).starts_with("<stdin>:1:1: error[not_assembly]: this is GLSL"), "{arguments}");
        assert_eq!((output.status.code(), stderr(&output).lines().count()), (Some(1), 1));
    }
}

#[test]
fn files_past_the_limit_together_are_refused_before_the_rest_are_read() {
    let folder = folder_with(&[("small", b"OpNop")]);
    fs::File::create(folder.path().join("large")).unwrap().set_len(1 << 30).unwrap();
    let output =
        run(&mut command(folder.path(), "as --arrange --message-format short small large absent"), b"");
    assert!(stderr(&output).starts_with("large:1:1: error[limit]"), "{}", stderr(&output));
}

#[test]
fn a_usage_error_shows_control_characters() {
    let folder = tempdir().unwrap();
    for arguments in ["as --\x1b[2Jx", "as --target-env \x1b[2Jx", "check --allow \x1b[2Jx -", "\x1b[2Jx"] {
        let output = run(command(folder.path(), arguments).env("CLICOLOR_FORCE", "1"), b"");
        assert_eq!(output.status.code(), Some(2));
        assert!(
            stderr(&output).contains("\u{241b}[2Jx") && !stderr(&output).contains("\x1b[2J"),
            "{}",
            stderr(&output)
        );
    }
}

#[test]
fn legalize_takes_a_text_or_a_binary_and_promotes_on_request() {
    let text = case("legalize/initialized-variable-and-one-that-escapes");
    let binary = spvasm("as -o -", &text).stdout;
    assert_eq!(spvasm("legalize -o -", &text).stdout, binary);
    let promoted = spvasm("legalize --promote -o -", &binary).stdout;
    assert_eq!(spvasm("legalize --promote -o -", &text).stdout, promoted);
    let variables =
        |module| String::from_utf8(spvasm("dis", module).stdout).unwrap().matches("OpVariable").count();
    assert_eq!((variables(&binary), variables(&promoted)), (4, 3));
    assert_eq!(spvasm("legalize --debug-names", &binary).status.code(), Some(2));
}

#[test]
fn what_cannot_be_legalized_gets_the_errors_of_check_and_no_output() {
    let text = String::from_utf8(case("legalize/initialized-variable-and-one-that-escapes")).unwrap();
    let folder = folder_with(&[("in", text.replace("OpIMul", "OpFMul").as_bytes()), ("out.spv", b"old")]);
    let [legalized, checked] =
        ["legalize in", "check in"].map(|it| run(&mut command(folder.path(), it), b""));
    assert_eq!((legalized.status.code(), stderr(&legalized)), (Some(1), stderr(&checked)));
    assert_eq!(fs::read(folder.path().join("out.spv")).unwrap(), b"old");
}

#[test]
fn several_files_are_arranged_as_one() {
    let folder = folder_with(&[("a", b"%v = OpUndef %t"), ("b", b"%t = OpTypeBool")]);
    let module = run(&mut command(folder.path(), "as --arrange --debug-names a b -o -"), b"").stdout;
    let text = spvasm("dis --no-header --no-indent", module).stdout;
    assert_eq!(text, b"OpName %t \"t\"\nOpName %v \"v\"\n%t = OpTypeBool\n%v = OpUndef %t\n");
}

#[test]
fn a_damaged_module_gets_a_warning_and_comes_back_the_same() {
    let mut bytes = spvasm("as -o - --generator 9", case("reports/unknown-opcode-in-binary")).stdout;
    bytes.push(7);
    let output = spvasm("dis --lossless", &bytes);
    assert!(
        output.status.success() && stderr(&output).contains("0x00000030 (word 12): unknown opcode 60001")
    );
    assert_eq!(spvasm("as -o -", output.stdout).stdout, bytes);
}

#[test]
fn the_disassembly_has_colour_only_when_asked_and_never_in_a_file() {
    let has_color = |flags: &str| spvasm(flags, bytes_of(&SHADER)).stdout.contains(&0x1b);
    assert_eq!(["dis", "dis --color", "dis --no-color --color"].map(has_color), [false, true, false]);
    let folder = tempdir().unwrap();
    run(&mut command(folder.path(), "dis --color -o text"), &bytes_of(&SHADER));
    assert!(fs::read_to_string(folder.path().join("text")).unwrap().ends_with("OpCapability Shader\n"));
}

#[test]
fn completions_and_help_know_the_flags() {
    for arguments in ["completions bash", "completions zsh", "completions fish", "as --help"] {
        assert!(str::from_utf8(&spvasm(arguments, "").stdout).unwrap().contains("preserve-numeric-ids"));
    }
}

#[test]
fn without_the_validator_it_says_how_to_get_it() {
    let folder = tempdir().unwrap();
    let output = run(command(folder.path(), "as --validate").env("PATH", folder.path()), SUM.as_bytes());
    assert!(stderr(&output).contains("spirv-tools") && !folder.path().join("out.spv").exists());
}

#[test]
#[ignore = "needs spirv-val"]
fn the_validator_speaks_of_the_authors_line_and_names() {
    let output = spvasm("as --validate", case("reports/validator-error-loses-source-position"));
    support::assert_saved("tests/snapshots/validator.txt", stderr(&output));
    assert!(
        stderr(&output).contains("<stdin>:17:1")
            && stderr(&output).contains("`%brightness`")
            && stderr(&output).contains("`%count`")
    );
    assert!(spvasm("as --validate --target-env vulkan1.1", SUM).status.success());
    assert!(!spvasm("as --validate --target-env opencl2.2", SUM).status.success());
}

#[test]
#[ignore = "needs spirv-val"]
fn ids_get_their_names_however_the_validator_spells_them() {
    let finding =
        |sound: &str, wrong: &str| stderr(&spvasm("as --validate", SUM.replacen(sound, wrong, 1))).to_owned();
    assert!(
        finding("OpDecorate %block Block", "OpDecorate %block Block OpDecorate %block Block")
            .contains("ID `%block` decorated")
    );
    assert!(
        finding("OpReturn", "%again = OpFunctionCall %void %main OpReturn").contains("function (`%main`)")
    );
}

#[test]
#[ignore = "needs spirv-val"]
fn the_validator_speaks_of_a_binarys_instruction_and_names() {
    let module =
        spvasm("as --debug-names -o -", case("reports/validator-error-loses-source-position")).stdout;
    let output = spvasm("check --allow type_mismatch --validate --message-format short -", module);
    assert!(stderr(&output).contains("Pointer <id> `%brightness`"), "{}", stderr(&output));
    assert!(stderr(&output).ends_with("): OpStore %brightness %count\n"), "{}", stderr(&output));
    assert!(
        spvasm("check --validate --target-env vulkan1.1 -", spvasm("as -o -", SUM).stdout).status.success()
    );
}

#[test]
#[ignore = "needs spirv-val"]
fn the_layout_flags_reach_the_validator() {
    let text = case("faults/scalar-block-layout");
    let passes = |arguments: &str| {
        spvasm(&format!("{arguments} --validate --target-env vulkan1.3 -"), &text).status.success()
    };
    assert_eq!(
        ["as", "as --scalar-block-layout", "check --scalar-block-layout"].map(passes),
        [false, true, true]
    );
}

#[test]
#[ignore = "needs util-linux's `script`, for a terminal"]
fn a_terminal_gets_no_control_characters_however_it_is_named() {
    let folder = folder_with(&[("out.spv", &spvasm("as -o -", case("faults/escape-in-string")).stdout)]);
    for output in ["-", "/dev/stdout", "/dev/stderr", "/dev/tty"] {
        let line = format!("'{SPVASM}' dis --no-color out.spv -o {output}");
        let shown =
            run(Command::new("script").current_dir(folder.path()).args(["-qec", &line, "/dev/null"]), b"")
                .stdout;
        assert!(str::from_utf8(&shown).unwrap().contains("\"\u{241b}[31mred\""), "{output}");
    }
}
