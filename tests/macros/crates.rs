//! Whole crates of a user's, built with cargo or rustc.

use std::fmt::Write as _;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::{Case, SUM, corpus, pair_of_files, root, run, spirv_as};
use crate::user_crates::{cargo, new_crate, printed};

const HALVINGS: &str = include_str!("../../examples/halvings.spvasm");

#[test]
fn a_build_script_and_an_included_file_follow_their_files() {
    let dependency = "renamed = { package = \"spirv-asm\", path = ROOT }";
    let main = r#"const BUILT: &[u32] = include!(env!("SHADERS_DEEP_MY_SUM_SPVASM"));
        fn main() { print!("{BUILT:?} {:?}", renamed::include_spvasm!("other.spvasm")); }"#;
    let folder = new_crate(
        "user",
        &format!("[dependencies]\n{dependency}\n[build-dependencies]\n{dependency}"),
        &[
            ("build.rs", "fn main() {\n    renamed::build::assemble(\"shaders\");\n}"),
            ("src/main.rs", main),
            ("shaders/deep/my-sum.spvasm", SUM),
            ("other.spvasm", SUM),
        ],
    );
    let words = |text: &str| format!("{:?}", spirv_asm::assemble(text).unwrap());
    assert_eq!(printed(cargo(&folder, &["run"])), format!("{} {0}", words(SUM)));

    let changed = SUM.replace("64", "32");
    fs::write(folder.join("other.spvasm"), &changed).unwrap();
    assert_eq!(printed(cargo(&folder, &["run"])), format!("{} {}", words(SUM), words(&changed)));

    fs::write(folder.join("shaders/deep/my-sum.spvasm"), "OpCapability Shadr").unwrap();
    let errors = String::from_utf8(cargo(&folder, &["build"]).stderr).unwrap();
    assert!(errors.contains("my-sum.spvasm:1:14") && errors.contains("did you mean `Shader`?"), "{errors}");
}

#[test]
fn the_build_follows_parts_and_generated_files() {
    let script = r#"fn main() {
        let made = std::path::Path::new(&std::env::var("OUT_DIR").unwrap()).join("made.spvasm");
        std::fs::write(made, "%Made = OpTypeStruct %Row").unwrap();
        spirv_asm::build::assemble("shaders");
    }"#;
    let main = r#"fn main() {
        println!("{:?}", include!(env!("SHADERS_MAIN_SPVASM")));
        println!("{:?}", spirv_asm::include_spvasm!("outer.spvasm", concat!(env!("OUT_DIR"), "/made.spvasm")));
        println!("{:?}", spirv_asm::spirv_asm! { #![include = "outer.spvasm"] });
    }"#;
    let start = "OpCapability Linkage ; spvasm: --infer --include";
    let dependency = "spirv-asm = { path = ROOT }";
    let folder = new_crate(
        "parts",
        &format!("[dependencies]\n{dependency}\n[build-dependencies]\n{dependency}"),
        &[
            ("build.rs", script),
            ("src/main.rs", main),
            ("shaders/main.spvasm", &format!("{start} part.spvasm")),
            ("shaders/part.spvasm", "; spvasm: --include ../lib/deep.spvasm\n%Part = OpTypeStruct %Row"),
            ("outer.spvasm", &format!("{start} lib/inner.spvasm")),
        ],
    );
    fs::create_dir_all(folder.join("lib")).unwrap();
    let write = |name: &str, text: &str| fs::write(folder.join("lib").join(name), text).unwrap();
    let row = |length: u32| format!("\n%Row = OpTypeArray %f32 {length}");
    let assert_lengths = |lengths: [u32; 3]| {
        let output = printed(cargo(&folder, &["run"]));
        assert_eq!(output.lines().count(), 3);
        for (line, length) in output.lines().zip(lengths) {
            assert!(line.contains(&format!(" {length},")), "{output}");
        }
    };
    write("deep.spvasm", &row(1001));
    write("inner.spvasm", &row(1002));
    assert_lengths([1001, 1002, 1002]);
    write("inner.spvasm", &row(1003));
    assert_lengths([1001, 1003, 1003]);
    write("deep.spvasm", &row(1004));
    assert_lengths([1004, 1003, 1003]);

    write("inner.spvasm", "\n%Row = OpTypeArray %f23 1");
    let errors = String::from_utf8(cargo(&folder, &["build"]).stderr).unwrap();
    assert_eq!(errors.matches("--> lib/inner.spvasm:2:20").count(), 2, "{errors}");
}

#[test]
fn a_build_script_links_a_shader_with_its_library() {
    let [a, b] = pair_of_files("link/reports/unused-library-function-needs-float64")
        .map(|(_, it)| String::from_utf8(it).unwrap());
    let script = r#"fn main() {
        let linker = spirv_asm::Linker::new().prune(true);
        spirv_asm::build::link_with(&linker, "squares.spv", &["main.spvasm", "library"]);
    }"#;
    let folder = new_crate(
        "linking",
        "[build-dependencies]\nspirv-asm = { path = ROOT }",
        &[
            ("build.rs", script),
            ("src/main.rs", r#"fn main() { print!("{:?}", include!(env!("SQUARES_SPV"))); }"#),
            ("main.spvasm", &a),
            ("library/square.spvasm", &b),
        ],
    );
    let linked = spirv_asm::Linker::new().prune(true).link_files(&[("a", &a), ("b", &b)]).unwrap();
    assert_eq!(printed(cargo(&folder, &["run"])), format!("{:?}", linked.words()));

    fs::write(folder.join("library/square.spvasm"), b.replace("\"square\"", "\"sqare\"")).unwrap();
    let errors = String::from_utf8(cargo(&folder, &["build"]).stderr).unwrap();
    assert!(errors.contains("main.spvasm:7:") && errors.contains("did you mean `sqare`?"), "{errors}");
}

#[test]
fn a_finding_stops_the_build_and_a_warning_is_shown() {
    let dependency = "spirv-asm = { path = ROOT }";
    let main = r##"#![deny(warnings)]
        const FILE: &[u32] = spirv_asm::include_spvasm!("sum.spvasm");
        const ODD: &[u32] = &spirv_asm::spirv_asm!(#![infer] r#"OpCapability Linkage  %s = OpString "a""b""#);
        const UNSET: &[u32] = &spirv_asm::spirv_asm! {
            #![infer]
            OpEntryPoint GLCompute %main "main"  OpExecutionMode %main LocalSize 1 1 1
            %main = OpFunction %void None _  %sum = OpVariable %_ptr_Function_uint Function
            %old = OpLoad _ %sum  %new = OpIAdd _ %old 1  OpStore %sum %new  OpReturn  OpFunctionEnd
        };
        fn main() { print!("{}", FILE.len() + ODD.len() + UNSET.len()); }"##;
    let folder = new_crate(
        "mistaken",
        &format!("[dependencies]\n{dependency}\n[build-dependencies]\n{dependency}"),
        &[
            ("build.rs", "fn main() {\n    spirv_asm::build::assemble(\"shaders\");\n}"),
            ("src/main.rs", main),
            ("shaders/sum.spvasm", SUM),
            ("sum.spvasm", SUM),
        ],
    );
    let build = || {
        let output = cargo(&folder, &["build"]);
        (output.status.success(), String::from_utf8(output.stderr).unwrap())
    };
    let (is_built, messages) = build();
    assert!(is_built && messages.contains("one string with quotes inside it"), "{messages}");
    assert!(messages.contains("is read before anything is stored in it"), "{messages}");

    let wrong = SUM.replacen("OpIAdd", "OpFAdd", 1);
    for file in ["sum.spvasm", "shaders/sum.spvasm"] {
        fs::write(folder.join(file), &wrong).unwrap();
        let (is_built, messages) = build();
        assert!(!is_built && messages.contains(&format!("--> {file}:")), "{messages}");
        assert!(messages.contains("for these types, write `OpIAdd`"), "{messages}");
        fs::write(folder.join(file), format!("; spvasm: --allow type_mismatch\n{wrong}")).unwrap();
        assert!(build().0);
    }
}

/// A crate with its own panic handler cannot be built if anything links `std`.
#[test]
fn the_macros_need_no_std() {
    let library = "#![no_std]\n#![forbid(unsafe_code)]
        pub static WORDS: [u32; 10] = spirv_asm::spirv_asm! { OpCapability Shader OpMemoryModel Logical GLSL450 };
        pub const fn checked(count: u32, half: f32) -> usize {
            spirv_asm::spirv_asm! {
                #![infer] OpCapability Linkage  %v = OpTypeVector %float #count  %c = OpConstant %half #half
            }.len()
        }
        spirv_asm::spirv_asm! { pub mod halvings = \"halvings.spvasm\"; }
        pub fn round_trip(bytes: &mut [u8], storage: &mut [u32]) -> Result<usize, spirv_asm::typed::SizeError> {
            let size = spirv_asm::typed::Encode::write_bytes(&halvings::Data { _0: [1, 2] }, bytes)?;
            Ok(halvings::Data::from_bytes_into(&bytes[..size], storage)?._0.len())
        }
        #[panic_handler] fn panic(_: &core::panic::PanicInfo) -> ! { loop {} }";
    let manifest = "[dependencies]\nspirv-asm = { path = ROOT, default-features = false }";
    printed(cargo(
        &new_crate("bare", manifest, &[("src/lib.rs", library), ("halvings.spvasm", HALVINGS)]),
        &["build"],
    ));
}

/// A crate with the same typed module from the macro and from a build script. It denies every warning that it can.
fn crate_of_typed_modules(name: &str) -> PathBuf {
    let script = r#"//! The build script.
        fn main() {
            let assembler = spirv_asm::Assembler::new();
            spirv_asm::build::typed_module_with(&assembler, &["PartialOrd", "Debug"], "built", "shader.spv");
        }"#;
    let main = r#"//! The program.
        #![forbid(unsafe_code)]
        #![deny(warnings, missing_docs, missing_debug_implementations, unused_qualifications, clippy::pedantic)]
        include!(concat!(env!("OUT_DIR"), "/built.rs"));
        spirv_asm::spirv_asm! { #[derive(PartialOrd)] pub mod expanded = "shader.spv"; mod unused = "shader.spv"; }
        macro_rules! show {
            ($module:ident) => {{
                let data = $module::Data { viewProj: [[1.0, 2.0], [3.0, 4.0]], _1: [5_u32] };
                assert!(data <= data);
                println!("{:?} {:?} {:?} {:?}", $module::WORDS, $module::BINDINGS, $module::constants::GAIN, data.to_bytes());
            }};
        }
        fn main() {
            show!(built);
            show!(expanded);
        }"#;
    let dependency = "spirv-asm = { path = ROOT }";
    let manifest = format!("[dependencies]\n{dependency}\n[build-dependencies]\n{dependency}");
    let folder = new_crate(name, &manifest, &[("build.rs", script), ("src/main.rs", main)]);
    write_shader(&folder, 3);
    folder
}

fn write_shader(folder: &Path, binding: u32) {
    let text = format!(
        r#"OpEntryPoint GLCompute %main "main"  OpExecutionMode %main LocalSize 1 1 1
        %gain = OpSpecConstant %float 3.14159  OpDecorate %gain SpecId 0
        %Data = OpTypeStruct %mat2v2float %_runtimearr_uint  OpMemberName %Data 0 "viewProj"
        %data = OpVariable %_ptr_StorageBuffer_Data StorageBuffer
        OpDecorate %data DescriptorSet 0  OpDecorate %data Binding {binding}
        %push_t = OpTypeStruct %uint  %push = OpVariable %_ptr_PushConstant_push_t PushConstant
        %main = OpFunction %void None _  OpReturn  OpFunctionEnd"#
    );
    let assembly = spirv_asm::Assembler::new().infer(true).debug_names(true).assemble(text).unwrap();
    assembly.write_to(fs::File::create(folder.join("shader.spv")).unwrap()).unwrap();
}

#[test]
fn a_build_script_writes_the_typed_module_of_the_macro_and_both_follow_their_binary() {
    let folder = crate_of_typed_modules("typed");
    for binding in [3, 4] {
        write_shader(&folder, binding);
        let output = printed(cargo(&folder, &["run"]));
        let (built, expanded) = output.trim_end().split_once('\n').unwrap();
        assert_eq!(built, expanded);
        assert!(built.contains(&format!("set: 0, binding: {binding}, kind: StorageBuffer")), "{built}");
    }
    fs::write(
        folder.join("build.rs"),
        r#"fn main() { spirv_asm::build::typed_module("a/b", "shader.spv") }"#,
    )
    .unwrap();
    let errors = String::from_utf8(cargo(&folder, &["build"]).stderr).unwrap();
    assert!(errors.contains("a module cannot be called \"a/b\""), "{errors}");
}

#[test]
#[ignore = "needs clippy"]
fn typed_modules_raise_no_clippy_warning() {
    printed(cargo(&crate_of_typed_modules("linted"), &["clippy"]));
}

/// The set, binding and count of each descriptor that `variables` need. Those that can share one give the largest count.
fn layout_slots(variables: &[spirv_asm::reflect::Binding]) -> Vec<(u32, u32, Option<u32>)> {
    use spirv_asm::typed::DescriptorKind::{CombinedImageSampler, SampledImage, Sampler};
    let descriptor = |variable: &spirv_asm::reflect::Binding| {
        let kind = match variable.kind {
            Sampler | SampledImage => CombinedImageSampler,
            other => other,
        };
        (variable.set, variable.binding, kind)
    };
    let mut slots = Vec::new();
    for (index, variable) in variables.iter().enumerate() {
        let shares = |other: &&spirv_asm::reflect::Binding| descriptor(other) == descriptor(variable);
        if !variables[..index].iter().any(|earlier| shares(&earlier)) {
            let counts = variables.iter().filter(shares).map(|other| other.count);
            let largest = counts.max_by_key(|count| count.unwrap_or(u32::MAX)).unwrap();
            slots.push((variable.set, variable.binding, largest));
        }
    }
    slots
}

/// Reflection is held to glslang elsewhere. This holds the sizes and digests that rustc works out to those of reflection.
#[test]
#[ignore = "needs a corpus"]
fn real_modules_give_typed_modules_that_compile() {
    let mut main = String::from("#![deny(warnings)]\nuse spirv_asm::typed::{Binding, Decode, Encode};\n");
    let mut calls = String::new();
    let mut files = Vec::new();
    for (index, Case { text, .. }) in corpus().into_iter().enumerate() {
        let checked = spirv_asm::Assembler::new().check(true).assemble(&text);
        let Ok(Ok(reflection)) = checked.map(|assembly| spirv_asm::reflect(assembly.words())) else {
            continue;
        };
        // The kernels are many, and much alike.
        let is_kernel = reflection.details().unwrap().capabilities().contains(&"Kernel");
        if !reflection.warnings().is_empty() || is_kernel && index % 8 != 0 {
            continue;
        }
        writeln!(
            main,
            "spirv_asm::spirv_asm! {{ #![allow(wrong_version)] mod m{index} = \"{index}.spvasm\"; }}"
        )
        .unwrap();
        let slots = layout_slots(reflection.bindings());
        writeln!(calls, "assert_eq!(slots(m{index}::BINDINGS), {slots:?});").unwrap();
        for binding in reflection.bindings() {
            let Some((name, shape)) = binding.name.as_ref().zip(binding.shape.as_ref()) else { continue };
            let has_name = |other: &&spirv_asm::reflect::Binding| {
                other.name.as_ref().is_some_and(|other| other.eq_ignore_ascii_case(name))
            };
            if name.bytes().all(|byte| byte.is_ascii_lowercase())
                && reflection.bindings().iter().filter(has_name).count() == 1
            {
                writeln!(
                    calls,
                    "assert_eq!(size(m{index}::bindings::{}, {1}), {1});",
                    name.to_uppercase(),
                    shape.size
                )
                .unwrap();
                let (name, digest) = (name.to_uppercase(), shape.digest());
                writeln!(calls, "assert_eq!(digest(m{index}::bindings::{name}), {digest});").unwrap();
            }
        }
        files.push((format!("{index}.spvasm"), String::from_utf8(text).unwrap()));
    }
    assert!(files.len() > 300);
    main += "fn slots(all: &[Binding]) -> Vec<(u32, u32, Option<u32>)> {
            all.iter().map(|binding| (binding.set, binding.binding, binding.count)).collect()
        }
        fn digest<T: Encode>(_: Binding<T>) -> u64 {
            T::DIGEST
        }
        fn size<T: Decode + Encode>(_: Binding<T>, size: usize) -> usize {
            T::read_bytes(&vec![0; size]).unwrap().byte_len()
        }";
    files.push(("src/main.rs".into(), format!("{main}\nfn main() {{\n{calls}}}")));
    let files: Vec<_> = files.iter().map(|(name, text)| (&**name, &**text)).collect();
    printed(cargo(
        &new_crate("typed-corpus", "[dependencies]\nspirv-asm = { path = ROOT }", &files),
        &["run"],
    ));
}

#[test]
#[ignore = "needs SPIRV-Tools and a corpus"]
fn real_modules_give_the_same_words_in_every_form() {
    let allow = Vec::from_iter(spirv_asm::Check::all().map(spirv_asm::Check::name)).join(", ");
    let mut main = String::from("fn main() {\n");
    let mut files = Vec::new();
    for (index, Case { text, .. }) in corpus().into_iter().enumerate().step_by(5) {
        let words = spirv_as(&text, &["--target-env", "spv1.6"]).unwrap();
        let (text, options) =
            (String::from_utf8(text).unwrap(), format!("#![target_env = \"spv1.6\"] #![allow({allow})]"));
        let is_code =
            |token: &spirv_asm::tokenizer::Token| token.kind() != spirv_asm::tokenizer::TokenKind::Comment;
        let tokens: Vec<_> =
            spirv_asm::tokenizer::tokenize(&text).filter(is_code).map(|token| &text[token.range()]).collect();
        // Rust does not lex a hex float with a point, or a name such as `%1e`, and reads escapes its own way.
        let is_rust = |token: &&str| match token.trim_start_matches(['-', '%']).as_bytes() {
            [b'"', inside @ ..] => !inside.contains(&b'\\') && !inside.contains(&b'\r'),
            [b'0', b'x', rest @ ..] => !rest.contains(&b'.'),
            [b'0'..=b'9', rest @ ..] => !token.starts_with('%') || !rest.iter().any(u8::is_ascii_alphabetic),
            _ => true,
        };
        writeln!(main, "assert_eq!(spirv_asm::include_spvasm!({options} \"{index}.spvasm\"), &{words:?});")
            .unwrap();
        writeln!(main, "assert_eq!(spirv_asm::spirv_asm!({options} {text:?}), {words:?});").unwrap();
        if tokens.iter().all(is_rust) {
            writeln!(
                main,
                "assert_eq!(spirv_asm::spirv_asm!({options} {}), {words:?}); print!(\"t\");",
                tokens.join(" ")
            )
            .unwrap();
        }
        files.push((format!("{index}.spvasm"), text));
    }
    files.push(("src/main.rs".into(), main + "}"));
    let files: Vec<_> = files.iter().map(|(name, text)| (&**name, &**text)).collect();
    let as_tokens =
        printed(cargo(&new_crate("corpus", "[dependencies]\nspirv-asm = { path = ROOT }", &files), &["run"]))
            .len();
    assert!(as_tokens * 2 > files.len());
}

/// rustc checks the `asm!` for the SPIR-V target, with no backend and a stand-in for `core`.
#[test]
#[ignore = "uses unstable parts of rustc 1.95"]
fn shader_blocks_are_well_formed_for_the_spirv_target() {
    let folder = new_crate("gpu", "[dependencies]\nspirv-asm = { path = ROOT }", &[("src/lib.rs", "")]);
    let messages = printed(cargo(&folder, &["build", "--message-format=json"]));
    let macros = messages
        .split('"')
        .find(|piece| piece.contains("spirv_asm_macro-") && piece.ends_with(std::env::consts::DLL_SUFFIX))
        .unwrap();
    let mut rustc = Command::new("rustc");
    rustc.current_dir(root()).env("RUSTC_BOOTSTRAP", "1").args([
        "tests/macros/no_core/blocks.rs",
        "--target",
        "tests/macros/no_core/spirv.json",
    ]);
    rustc.args([
        "--edition=2024",
        "--crate-type=lib",
        "-Zunstable-options",
        "-Zcodegen-backend=dummy",
        "--emit=mir=-",
    ]);
    let mir = printed(run(rustc.arg(format!("--extern=spirv_asm_macro={macros}")), b""));
    for part in [
        "%r = OpExtInst typeof*{1} %glsl 4 %input.0",
        "OpConstant typeof*{0} {1}",
        "OpStore {0} %assigned.",
        "options(NORETURN)",
    ] {
        assert!(mir.contains(part), "{part}\n{mir}");
    }
}

/// Each argument of the program is one call of the build helper.
#[cfg(unix)]
#[test]
fn the_build_helper_loses_no_file() {
    use std::os::unix::fs::symlink;

    let main = "fn main() { std::env::args().skip(1).for_each(spirv_asm::build::assemble) }";
    let folder = new_crate("helper", "[dependencies]\nspirv-asm = { path = ROOT }", &[("src/main.rs", main)]);
    printed(cargo(&folder, &["build"]));
    let files = tempfile::tempdir().unwrap();
    let path = |name: &str| files.path().join(name);
    for name in [
        "shaders/a.spvasm",
        "package/shaders/a.spvasm",
        "package/a.vert",
        "package/a.frag",
        "package/a-b",
        "package/a_b",
    ] {
        fs::create_dir_all(path(name).parent().unwrap()).unwrap();
        fs::write(path(name), "OpCapability Shader  OpCapability Linkage  OpMemoryModel Logical GLSL450  %s = OpString \"a\"\"b\"").unwrap();
    }
    let helper = |arguments: &str| {
        let mut helper = Command::new(folder.with_file_name("target").join("debug/helper"));
        run(helper.current_dir(path("package")).env("OUT_DIR", path("out")).args(arguments.split(' ')), b"")
    };
    let error = |arguments: &str| String::from_utf8(helper(arguments).stderr).unwrap();
    assert!(error("a.vert a.frag").contains("a.frag: a.vert also writes a.spv"));
    assert!(error("a-b a_b").contains("a_b: a-b also sets the variable A_B"));
    assert!(error("shaders ../shaders").contains("also sets the variable SHADERS_A_SPVASM"));

    for (target, link) in [("../../shaders", "more"), (".", "again"), ("gone", ".#a.spvasm")] {
        symlink(target, path("package/shaders").join(link)).unwrap();
    }
    let output = printed(helper("shaders ./shaders/a.spvasm"));
    let variables =
        output.lines().filter_map(|line| line.strip_prefix("cargo::rustc-env=")?.split('=').next());
    assert_eq!(Vec::from_iter(variables), ["SHADERS_A_SPVASM", "SHADERS_MORE_A_SPVASM", "SHADERS_A_SPVASM"]);
    assert!(output.contains("cargo::warning=warning[bad_string]"), "{output}");
    symlink("gone", path("package/shaders/b.spvasm")).unwrap();
    assert!(error("shaders").starts_with("error: shaders/b.spvasm: "));
}
