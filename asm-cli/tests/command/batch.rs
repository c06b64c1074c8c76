//! Many files and folders in one call.

use std::fs;
use std::path::Path;
use std::process::Output;

use tempfile::{TempDir, tempdir};
use walkdir::WalkDir;

use crate::support::{SUM, bytes_of, run};
use crate::{SHADER, command, folder_with, spvasm, stderr};

const GOOD: &[u8] = b"OpCapability Shader";
const BAD: &[u8] = b"OpNope";

fn spvasm_in(root: &TempDir, arguments: &str) -> Output {
    run(&mut command(root.path(), arguments), b"")
}

fn files_under(folder: &Path) -> Vec<String> {
    let entries = WalkDir::new(folder).sort_by_file_name().into_iter().map(Result::unwrap);
    let files = entries.filter(|entry| !entry.file_type().is_dir());
    files.map(|file| file.path().strip_prefix(folder).unwrap().to_str().unwrap().replace('\\', "/")).collect()
}

/// What stands before the first colon of each line.
fn reported_files(output: &Output) -> Vec<String> {
    stderr(output).lines().map(|line| line.split(':').next().unwrap().replace('\\', "/")).collect()
}

#[test]
fn a_folders_tree_is_kept_and_a_file_goes_by_its_name() {
    let root = folder_with(&[
        ("in/a.spvasm", GOOD),
        ("in/deep/er/b.frag.SPVASM", GOOD),
        ("in/folder.spvasm/c.spvasm", GOOD),
        ("in/notes.txt", BAD),
        ("in/..dots.spvasm", GOOD),
        ("in/._a.spvasm", BAD),
        ("in/.#a.spvasm", BAD),
        ("in/.git/d.spvasm", BAD),
        ("other/blur.vert", GOOD),
        (".hidden/e.spvasm", GOOD),
    ]);
    let output = spvasm_in(&root, "as in other/blur.vert .hidden in/a.spvasm --out-dir new/out");
    assert_eq!((output.status.code(), stderr(&output)), (Some(0), ""));
    let out = root.path().join("new/out");
    let written = files_under(&out);
    assert_eq!(
        written,
        ["..dots.spv", "a.spv", "blur.vert.spv", "deep/er/b.frag.spv", "e.spv", "folder.spvasm/c.spv"]
    );
    written.iter().for_each(|name| assert_eq!(fs::read(out.join(name)).unwrap(), bytes_of(&SHADER)));
}

#[test]
fn each_output_is_what_a_call_of_its_own_writes() {
    let (sum, shader) = (spvasm("as -o -", SUM).stdout, bytes_of(&SHADER));
    let root =
        folder_with(&[("a.spvasm", SUM.as_bytes()), ("b.spvasm", GOOD), ("a.spv", &sum), ("b.spv", &shader)]);
    for (arguments, from, to) in [
        ("as --debug-names --target-env vulkan1.1", "spvasm", "spv"),
        ("as --arrange", "spvasm", "spv"),
        ("as --emit text", "spvasm", "spvasm"),
        ("as --emit hex", "spvasm", "hex"),
        ("dis --raw-id --no-header", "spv", "spvasm"),
    ] {
        let out = tempdir().unwrap();
        run(command(root.path(), &format!("{arguments} . --out-dir")).arg(out.path()), b"");
        assert_eq!(files_under(out.path()), [format!("a.{to}"), format!("b.{to}")]);
        for stem in ["a", "b"] {
            let alone = spvasm_in(&root, &format!("{arguments} {stem}.{from} -o -")).stdout;
            assert_eq!(fs::read(out.path().join(format!("{stem}.{to}"))).unwrap(), alone, "{arguments}");
        }
    }
}

#[test]
fn a_bad_file_keeps_its_old_output_and_stops_no_other() {
    let root = folder_with(&[
        ("in/a.spvasm", BAD),
        ("in/b.spvasm", GOOD),
        ("in/blocked/c.spvasm", GOOD),
        ("out/a.spv", b"old"),
        ("out/blocked", b""),
    ]);
    let output = spvasm_in(&root, "as absent in --out-dir out --message-format short");
    assert_eq!(output.status.code(), Some(1));
    assert_eq!(reported_files(&output), ["error", "error", "in/a.spvasm"]);
    assert!(stderr(&output).starts_with("error: cannot make the folder out"));
    let written = ["out/a.spv", "out/b.spv"].map(|name| fs::read(root.path().join(name)).unwrap());
    assert_eq!(written, [b"old".into(), bytes_of(&SHADER)]);
    assert_eq!(spvasm_in(&root, "as in/b.spvasm --out-dir out/blocked").status.code(), Some(1));
}

#[test]
fn reports_are_those_of_one_call_for_each_file_in_order() {
    const MISTAKEN: &[u8] = b"OpNop\nOpNope";
    // The first file ends last.
    let slow = ["OpNop\n".repeat(50_000).as_bytes(), BAD].concat();
    let names = ["in/a.spvasm", "in/b/c.spvasm", "in/b.spvasm", "in/d.spvasm", "first.spvasm"];
    let root = folder_with(&names.map(|name| (name, if name == names[0] { &slow } else { MISTAKEN })));
    for arguments in ["as --out-dir out", "check --message-format json", "fmt --check"] {
        let alone = |name| spvasm_in(&root, &format!("{arguments} {name}")).stderr;
        let together = spvasm_in(&root, &format!("{arguments} in first.spvasm"));
        assert_eq!(together.status.code(), Some(1));
        let expected = names.map(|name| alone(name.replace('/', std::path::MAIN_SEPARATOR_STR))).concat();
        assert_eq!(stderr(&together), str::from_utf8(&expected).unwrap());
    }
}

#[test]
fn clashing_outputs_are_refused_before_anything_is_written() {
    let root =
        folder_with(&[("x/a.spvasm", GOOD), ("x/fine.spvasm", GOOD), ("y/a.spvasm", GOOD), ("y/a", GOOD)]);
    let before = files_under(root.path());
    for (arguments, message) in [
        ("as x y --out-dir out", "would both be written to out"),
        ("as y/a.spvasm y/a --out-dir out", "y/a.spvasm and y/a would both"),
        ("as x --emit text --out-dir x", "would replace the input x"),
        ("as x --emit text --out-dir out/../x", "would replace the input x"),
        ("dis y/a.spvasm y/a --out-dir y", "the output of y/a would replace the input y/a.spvasm"),
    ] {
        let output = spvasm_in(&root, arguments);
        assert!(output.status.code() == Some(2) && stderr(&output).contains(message), "{}", stderr(&output));
    }
    assert_eq!(files_under(root.path()), before);
    assert_eq!(fs::read(root.path().join("x/a.spvasm")).unwrap(), GOOD);
    assert!(!root.path().join("out").exists());
    assert!(spvasm_in(&root, "as x --out-dir x").status.success());
}

#[test]
fn flags_that_contradict_each_other_are_bad_usage() {
    let root = folder_with(&[("in/a.spvasm", GOOD), ("in/a.spv", &bytes_of(&SHADER))]);
    for arguments in [
        "as in --out-dir out -o a.spv",
        "dis in --out-dir out -o -",
        "as in - --out-dir out",
        "dis --out-dir out",
        "as in --out-dir -",
        "as --out-dir  out in",
        "dis in -o out",
        "dis in/a.spv in/a.spv -o out",
    ] {
        assert_eq!(spvasm_in(&root, arguments).status.code(), Some(2), "{arguments}");
    }
    assert!(stderr(&spvasm_in(&root, "as in")).contains("--out-dir"));
    assert_eq!(fs::read_dir(root.path()).unwrap().count(), 1);
}

#[test]
fn a_folder_with_nothing_to_read_is_an_error() {
    let root = folder_with(&[("empty/notes.txt", b""), ("a.spvasm", GOOD)]);
    for (arguments, extensions) in [
        ("as --out-dir out a.spvasm", ".spvasm"),
        ("as --arrange a.spvasm", ".spvasm"),
        ("dis", ".spv"),
        ("check", ".spvasm or .spv"),
        ("fmt", ".spvasm"),
    ] {
        let output = spvasm_in(&root, &format!("{arguments} empty"));
        let expected = format!("error: there is no {extensions} file in empty\n");
        assert_eq!((output.status.code(), stderr(&output)), (Some(1), &*expected));
    }
    assert_eq!(files_under(root.path()), ["a.spvasm", "empty/notes.txt", "out/a.spv"]);
}

#[test]
fn arranging_makes_one_module_of_a_folder() {
    let root = folder_with(&[
        ("in/a.spvasm", b"%v = OpUndef %t"),
        ("in/b.spvasm", b"%t = OpTypeBool"),
        ("in/c.spv", b""),
    ]);
    let expected = spvasm("as -o -", "%t = OpTypeBool %v = OpUndef %t").stdout;
    assert_eq!(spvasm_in(&root, "as --arrange in -o -").stdout, expected);
    assert!(spvasm_in(&root, "check --arrange --allow memory_model in").status.success());
}

#[test]
fn check_takes_texts_and_binaries_and_fmt_only_texts_each_once() {
    let root = folder_with(&[("in/a.spv", &bytes_of(&SHADER)), ("in/b.spvasm", GOOD)]);
    let checked = run(&mut command(root.path(), "check --message-format short in - ./in/b.spvasm -"), BAD);
    let mut files = reported_files(&checked);
    files.dedup();
    assert_eq!(files, ["in/a.spv", "in/b.spvasm", "<stdin>"]);
    assert_eq!(stderr(&spvasm_in(&root, "fmt --check in in/b.spvasm")).lines().count(), 1);
    assert!(spvasm_in(&root, "fmt in").status.success());
    assert_eq!(fs::read(root.path().join("in/b.spvasm")).unwrap(), b"               OpCapability Shader\n");
}

#[test]
fn dis_prints_many_modules_under_their_names() {
    let shader = bytes_of(&SHADER);
    let root = folder_with(&[("a.spv", &shader), ("b.spv", b"junk")]);
    let output = run(&mut command(root.path(), "dis --no-header --no-indent a.spv b.spv -"), &shader);
    let expected = "; ==> a.spv <==\nOpCapability Shader\n; ==> <stdin> <==\nOpCapability Shader\n";
    assert_eq!((output.status.code(), str::from_utf8(&output.stdout)), (Some(1), Ok(expected)));
    assert!(stderr(&output).starts_with("error: b.spv: "));
}

#[test]
fn a_file_too_large_to_share_the_memory_gets_its_turn() {
    let root = folder_with(&[("in/a.spvasm", GOOD), ("in/c.spvasm", GOOD)]);
    fs::File::create(root.path().join("in/b.spvasm")).unwrap().set_len(2 << 30).unwrap();
    assert!(stderr(&spvasm_in(&root, "as in --out-dir out")).contains("limit of 1 GiB"));
    assert_eq!(files_under(&root.path().join("out")), ["a.spv", "c.spv"]);
}

#[cfg(unix)]
mod unix {
    use std::io::{BufRead, BufReader};
    use std::os::unix::fs::symlink;
    use std::process::{Command, Stdio};

    use super::*;
    use crate::SPVASM;

    fn make_pipe(path: &Path) {
        assert!(Command::new("mkfifo").arg(path).status().unwrap().success());
    }

    #[test]
    fn a_search_follows_links_to_files_and_passes_over_pipes_and_links_to_folders() {
        let root = folder_with(&[("real", GOOD), ("in/a.spvasm", GOOD)]);
        for (target, link) in
            [("../real", "in/b.spvasm"), (".", "in/loop"), ("c.spvasm", "in/c.spvasm"), ("in", "given")]
        {
            symlink(target, root.path().join(link)).unwrap();
        }
        make_pipe(&root.path().join("in/pipe.spvasm"));
        let output = spvasm_in(&root, "as given --out-dir out");
        assert!(stderr(&output).starts_with("error: cannot read given/c.spvasm: "));
        assert_eq!(stderr(&output).lines().count(), 1);
        assert_eq!(files_under(&root.path().join("out")), ["a.spv", "b.spv"]);
    }

    #[test]
    fn a_clash_is_seen_through_links() {
        for (target, link, flags) in [
            ("../in/b.spvasm", "out/a.spv", "out"),
            ("b.spv", "out/a.spv", "out"),
            ("../in", "out/back", "out/back --emit text"),
        ] {
            let root = folder_with(&[("in/a.spvasm", GOOD), ("in/b.spvasm", GOOD), ("out/other", b"")]);
            symlink(target, root.path().join(link)).unwrap();
            assert_eq!(
                spvasm_in(&root, &format!("as in --out-dir {flags}")).status.code(),
                Some(2),
                "{target}"
            );
        }
    }

    #[test]
    fn the_reference_tools_take_one_file_and_no_folder() {
        let root = folder_with(&[("in/a.spvasm", GOOD), ("in/a.spv", &bytes_of(&SHADER))]);
        for name in ["spirv-as", "spirv-dis"] {
            symlink(SPVASM, root.path().join(name)).unwrap();
            let code = |arguments: &[&str]| {
                let mut tool = Command::new(root.path().join(name));
                run(tool.current_dir(root.path()).args(arguments), b"").status.code().unwrap()
            };
            assert_eq!([code(&["in"]), code(&["in", "in"]), code(&["in", "--out-dir", "out"])], [1, 2, 2]);
        }
    }

    /// The run waits for a pipe, which is filled only once the progress has been seen.
    #[test]
    #[ignore = "needs util-linux's `script`, for a terminal"]
    fn a_terminal_shows_progress_and_erases_it_before_a_message() {
        let root = folder_with(&[("a", GOOD)]);
        make_pipe(&root.path().join("pipe"));
        let line =
            format!("NO_COLOR=1 timeout 300 '{SPVASM}' as a pipe --out-dir out --message-format short");
        let mut script = Command::new("script");
        script.current_dir(root.path()).args(["-qec", &line, "/dev/null"]);
        let mut child = script.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let pieces = BufReader::new(child.stdout.take().unwrap()).split(b'\r');
        let mut pieces = pieces.map(|piece| String::from_utf8(piece.unwrap()).unwrap());
        assert!(pieces.any(|piece| piece == "1 of 2 files"));
        fs::write(root.path().join("pipe"), BAD).unwrap();
        let rest = Vec::from_iter(pieces.skip_while(|piece| piece == "1 of 2 files"));
        assert_eq!(rest[0], " ".repeat("1 of 2 files".len()));
        assert!(rest[1].starts_with("pipe:1:1: error"), "{rest:?}");
        assert_eq!(rest[2..], ["\nnote: 1 of 2 files have failed", "\n"]);
        assert_eq!(child.wait().unwrap().code(), Some(1));
    }
}
