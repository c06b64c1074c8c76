//! Texts that include other files.

use std::fs;

use spirv_asm::{Assembler, Assembly, Error, Linker, assert_spirv_eq, disassemble};
use tempfile::{TempDir, tempdir};

use crate::executor;
use crate::support::{case, root};

const START: &str = "; spvasm: --infer\nOpCapability Linkage\n";

/// A temporary folder with these files.
struct Files(TempDir);

impl Files {
    fn new(files: &[(&str, &str)]) -> Self {
        let folder = Self(tempdir().unwrap());
        for (name, text) in files {
            folder.write(name, text);
        }
        folder
    }

    fn path(&self, name: &str) -> String {
        self.0.path().join(name).to_str().unwrap().into()
    }

    fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        fs::create_dir_all(self.0.path().join(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    fn assemble(&self, name: &str) -> Result<Assembly, Error> {
        Assembler::new().assemble_files(&[(&self.path(name), fs::read(self.path(name)).unwrap())])
    }

    #[track_caller]
    fn refusal(&self, name: &str) -> String {
        let error = self.assemble(name).map(drop).unwrap_err();
        assert_eq!(error.diagnostics()[0].code(), "include", "{error}");
        error.to_string()
    }
}

#[test]
fn parts_work_as_people_save_them() {
    let saves: [fn(&str) -> String; 2] =
        [str::to_owned, |text| format!("\u{feff}{}", text.replace('\n', "\r\n").replace(' ', "\t"))];
    for save in saves {
        let files = Files::new(&[]);
        for name in ["main", "noise", "lib/types"] {
            files.write(
                &format!("{name}.spvasm"),
                save(str::from_utf8(&case(&format!("parts/{name}"))).unwrap()),
            );
        }
        let assembly = files.assemble("main.spvasm").unwrap();
        let expected = Vec::from_iter((0..8).map(|x| 3 * (3 * x + 1) + 1));
        assert_eq!(executor::run(assembly.words()).words, expected);
        assert_eq!(assembly.included().count(), 2);
    }
}

#[test]
fn a_file_comes_in_once_by_whichever_path() {
    let main = format!("{START}; spvasm: --include \"a b/c.spvasm\" --include=./shared.spvasm");
    let files = Files::new(&[
        ("main.spvasm", &main),
        ("a b/c.spvasm", "; spvasm: --include ../shared.spvasm\n%Outer = OpTypeStruct %Inner"),
        ("shared.spvasm", "%Inner = OpTypeStruct %u32"),
    ]);
    let expected = "OpCapability Linkage  OpCapability Shader  OpMemoryModel Logical GLSL450
        %u32 = OpTypeInt 32 0  %Inner = OpTypeStruct %u32  %Outer = OpTypeStruct %Inner";
    assert_spirv_eq!(files.assemble("main.spvasm").unwrap().words(), expected);
}

#[test]
fn the_names_inside_a_parts_functions_and_its_numbered_ids_are_its_own() {
    let part = "%1 = OpConstant %u32 7
        %f = OpFunction %u32 None _  %x = OpIAdd _ %1 %1  OpReturnValue %x  OpFunctionEnd";
    let user = |code: &str| {
        let main = format!(
            "{START}; spvasm: --include part.spvasm
            %g = OpFunction %f32 None _  {code}  OpReturnValue %x  OpFunctionEnd"
        );
        Files::new(&[("main.spvasm", &main), ("part.spvasm", part)]).assemble("main.spvasm")
    };
    let text =
        disassemble(user("%1 = OpFunctionCall _ %f  %x = OpConvertUToF %f32 %1").unwrap().words()).unwrap();
    assert!(text.contains("OpIAdd %uint %uint_7 %uint_7"), "{text}");
    assert_eq!(user("").map(drop).unwrap_err().diagnostics()[0].code(), "undefined_id");
    let clash = user("%f = OpConstant %f32 1  %x = OpFNegate _ %f").map(drop).unwrap_err().to_string();
    assert!(clash.contains("part.spvasm:2:"), "{clash}");
}

#[test]
fn an_error_in_a_part_has_that_files_line() {
    let files = Files::new(&[
        ("main.spvasm", &format!("{START}; spvasm: --include lib/part.spvasm")),
        ("lib/part.spvasm", "\n\n%Pair = OpTypeStruct %u32 %flaot"),
    ]);
    let error = files.assemble("main.spvasm").map(drop).unwrap_err();
    let place = error.diagnostics()[0].location();
    assert!(place.file().ends_with("part.spvasm"), "{error}");
    assert_eq!((place.line(), place.column()), (3, 27));
}

#[test]
fn an_include_stays_in_its_project() {
    let including = |path: &str| format!("{START}; spvasm: --include {path}");
    let files =
        Files::new(&[("secret.spvasm", "hidden"), ("project/lib/a.spvasm", "%A = OpTypeStruct %u32")]);
    let main = "project/shaders/main.spvasm";
    files.write(main, including("../lib/a.spvasm"));
    assert!(files.refusal(main).contains("outside the project's folder"));
    files.write("project/Cargo.toml", "");
    files.assemble(main).unwrap();

    // A part's own marker does not widen the project, and nothing tells whether a file outside exists.
    files.write(".git", "");
    files.write("project/lib/b.spvasm", "; spvasm: --include ../../secret.spvasm");
    let mut paths = vec!["../../secret.spvasm", "../../absent.spvasm", "../lib/b.spvasm"];
    let absolute = files.path("secret.spvasm");
    paths.push(&absolute);
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(&absolute, files.path("project/shaders/link.spvasm")).unwrap();
        paths.push("link.spvasm");
    }
    for path in paths {
        files.write(main, including(path));
        let refusal = files.refusal(main);
        assert!(refusal.contains("outside the project's folder") && !refusal.contains("hidden"), "{refusal}");
    }
}

#[test]
fn a_cycle_and_too_deep_a_chain_are_errors() {
    let files = Files::new(&[
        ("a", "; spvasm: --include b"),
        ("b", "; spvasm: --include a"),
        ("itself", "; spvasm: --include itself"),
    ]);
    for name in ["a", "itself"] {
        assert!(files.refusal(name).contains("include each other"));
    }
    for depth in 0..65 {
        files.write(&depth.to_string(), format!("; spvasm: --include {}", depth + 1));
    }
    files.write("65", START);
    files.assemble("1").unwrap();
    assert!(files.refusal("0").contains("limit of 64"));
}

#[test]
fn what_is_no_text_file_is_refused() {
    let files = Files::new(&[("folder/a", "")]);
    for (flag, reason) in [("absent", "cannot include `absent`"), ("folder", "no ordinary file")] {
        files.write("main", format!("; spvasm: --include {flag}"));
        assert!(files.refusal("main").contains(reason));
    }
    let error = spirv_asm::assemble("; spvasm: --include Cargo.toml").unwrap_err().to_string();
    assert!(error.contains("this text is no file"), "{error}");
}

#[test]
fn the_linker_follows_includes() {
    let path = root().join("tests/cases/parts/main.spvasm");
    let linked = Linker::new().link_files(&[(path.to_str().unwrap(), case("parts/main"))]).unwrap();
    assert_eq!(executor::run(linked.words()).words[1], 13);
}
