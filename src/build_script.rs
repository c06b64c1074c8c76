//! Assembles `.spvasm` files from a build script, and links them.
//!
//! ```no_run
//! // In build.rs:
//! spirv_asm::build::assemble("shaders");
//! ```
//!
//! For each file this sets an environment variable that is named after the file's path, in capitals
//! and with `_` for every other character. It holds the path of a Rust expression for the words:
//!
//! ```text
//! const SUM: &[u32] = include!(env!("SHADERS_SUM_SPVASM"));
//! ```
//!
//! The binary is written too, as `shaders/sum.spv` under `OUT_DIR`. Two files that would share a
//! variable or a binary are an error, also if they come in separate calls. In a folder, a file
//! that another includes is no module of its own, unless it has an entry point.
//!
//! [`link`] makes one module of several files, under a name that you choose. [`typed_module`] writes a module's
//! interface as Rust.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::{env, fs, process};

use spirv_asm_compile::macro_support::{Wants, module_of_files};
use spirv_asm_compile::typed_module::{ALLOWED_LINTS, BUILT_IN_TRAITS, is_identifier};
use spirv_asm_compile::{Assembler, Assembly, Parts, included_paths};
use spirv_asm_core::diagnostic::printable;
use spirv_asm_link::Linker;

/// Clippy passes over what a macro writes, but not over an included file.
const ALLOWED_IN_FILES: &str = "#[allow(clippy::all, clippy::pedantic, clippy::nursery)]";

/// For each variable and each binary of this build script: its source files, and the path by which errors name them.
static CLAIMED: Mutex<BTreeMap<String, (Vec<PathBuf>, PathBuf)>> = Mutex::new(BTreeMap::new());

/// Assembles a file, or every `.spvasm` file in and below a folder, into `OUT_DIR`.
///
/// The path starts at the package's root, and symbolic links are followed. Every [`Check`](spirv_asm_core::Check) runs, and
/// each finding is an error. Warnings become cargo warnings. After errors, it prints those of every file and ends the build script with exit code 1.
pub fn assemble(path: impl AsRef<Path>) {
    assemble_with(&Assembler::new(), path);
}

/// As [`assemble`], with the options of `assembler`. [`Assembler::allow`] turns a check off.
pub fn assemble_with(assembler: &Assembler, path: impl AsRef<Path>) {
    exit_after(&assemble_all(&spirv_asm_compile::checking_to_embed(assembler.clone()), path.as_ref()));
}

/// Links texts and binaries into the file `name` under `OUT_DIR`, and sets the variable that is named after that.
///
/// A folder stands for every `.spvasm` file in and below it. Paths, warnings and errors are as for [`assemble`].
///
/// ```no_run
/// // The crate then has `include!(env!("CLOUDS_SPV"))`.
/// spirv_asm::build::link("clouds.spv", &["shaders/clouds.spvasm", "vendor/noise.spv"]);
/// ```
pub fn link(name: impl AsRef<Path>, paths: &[impl AsRef<Path>]) {
    link_with(&Linker::new(), name, paths);
}

/// As [`link`], with the options of `linker`.
pub fn link_with(linker: &Linker, name: impl AsRef<Path>, paths: &[impl AsRef<Path>]) {
    let paths = Vec::from_iter(paths.iter().map(AsRef::as_ref));
    exit_after(link_all(linker, name.as_ref(), &paths).err().as_slice());
}

/// Writes the [typed module](crate::typed) of a text or a binary, as `pub mod NAME { ... }`, into `NAME.rs` under `OUT_DIR`.
///
/// It names the crate `spirv_asm`, so that must be a dependency of the program too. Paths, warnings and errors are as for [`assemble`].
///
/// ```no_run
/// // The crate then has `include!(concat!(env!("OUT_DIR"), "/blur.rs"));`.
/// spirv_asm::build::typed_module("blur", "shaders/blur.spv");
/// ```
pub fn typed_module(name: &str, path: impl AsRef<Path>) {
    typed_module_with(&Assembler::new(), &[], name, path);
}

/// As [`typed_module`], with the options of `assembler`, and with more derives for each struct, such as `serde::Serialize`.
pub fn typed_module_with(assembler: &Assembler, derives: &[&str], name: &str, path: impl AsRef<Path>) {
    let assembler = spirv_asm_compile::checking_to_embed(assembler.clone());
    exit_after(write_typed_module(&assembler, derives, name, path.as_ref()).err().as_slice());
}

fn exit_after(errors: &[String]) {
    if !errors.is_empty() {
        eprintln!("{}", errors.join("\n\n"));
        process::exit(1);
    }
}

fn assemble_all(assembler: &Assembler, path: &Path) -> Vec<String> {
    let assemble_file = |file: &Path, out_dir: &Path| {
        let (name, text) = read(file)?;
        let in_package =
            env::var_os("CARGO_MANIFEST_DIR").and_then(|root| file.strip_prefix(root).ok()).unwrap_or(file);
        let real_path = fs::canonicalize(file).map_err(|error| error_about(file, error))?;
        let output = Output::claim(in_package, vec![real_path], file)?;
        let assembly = assembler.assemble_files(&[(name, text)]).map_err(|error| error.to_string())?;
        output.write(&assembly, name, out_dir)
    };
    match out_dir().and_then(|out_dir| Ok((out_dir, without_parts(files_at(path)?)))) {
        Ok((out_dir, files)) => files.iter().filter_map(|file| assemble_file(file, &out_dir).err()).collect(),
        Err(error) => vec![error],
    }
}

fn link_all(linker: &Linker, name: &Path, paths: &[&Path]) -> Result<(), String> {
    let out_dir = out_dir()?;
    let shown = one_line(name)?;
    if name.file_name().is_none() {
        return Err(error_about(name, "the linked module needs a file name, such as `shader.spv`"));
    }
    let files =
        paths.iter().map(|path| files_at(path).map(without_parts)).collect::<Result<Vec<_>, _>>()?.concat();
    let contents = files.iter().map(|file| read(file)).collect::<Result<Vec<_>, _>>()?;
    let output = Output::claim(name, [vec![name.into()], files.clone()].concat(), name)?;
    output.write(&linker.link_files(&contents).map_err(|error| error.to_string())?, shown, &out_dir)
}

fn write_typed_module(
    assembler: &Assembler,
    derives: &[&str],
    name: &str,
    path: &Path,
) -> Result<(), String> {
    let out_dir = out_dir()?;
    if !is_identifier(name) {
        return Err(error_about(
            path,
            format!("a module cannot be called {name:?}; give a name such as `blur`"),
        ));
    }
    if let Some(derive) =
        derives.iter().find(|derive| !derive.trim_start_matches("::").split("::").all(is_path_segment))
    {
        return Err(error_about(
            path,
            format!("{derive:?} is no path of a derive, as `serde::Serialize` is"),
        ));
    }
    let (shown, contents) = read(path)?;
    let target = out_dir.join(name).with_extension("rs");
    claim(
        &format!("writes {name}.rs"),
        &[fs::canonicalize(path).map_err(|error| error_about(path, error))?],
        path,
    )?;
    let (assembly, source) = module_of_files(assembler, &[(shown, &contents)], Wants::Types, None)
        .map_err(|error| error.to_string())?;
    print_warnings(&assembly, shown);

    let is_extra = |derive: &&str| !BUILT_IN_TRAITS.contains(&derive.rsplit("::").next().unwrap_or_default());
    let derives = Vec::from_iter(derives.iter().copied().filter(is_extra)).join(", ");
    let (imports, derives) = match derives.is_empty() {
        true => ("", derives),
        false => ("#[allow(unused_imports)]\nuse super::*;\n", format!("#[derive({derives})]\n")),
    };
    let structs: String =
        source.structs.iter().map(|declaration| format!("{derives}{declaration}")).collect();
    let text = format!(
        "/// A SPIR-V module and its interface.\n{ALLOWED_LINTS}\n{ALLOWED_IN_FILES}\npub mod {name} {{\n{imports}\
         use ::spirv_asm::typed as __typed;\n/// The binary module, header included.\n\
         pub const WORDS: &[u32] = {};\n{structs}{}}}\n",
        slice_of(assembly.words()),
        source.items,
    );
    fs::write(&target, text).map_err(|error| error_about(&target, error))
}

fn is_path_segment(segment: &str) -> bool {
    is_identifier(segment) || ["crate", "super"].contains(&segment)
}

fn slice_of(words: &[u32]) -> String {
    format!("&[{}]", words.iter().map(|word| format!("{word}u32,")).collect::<String>())
}

fn out_dir() -> Result<PathBuf, String> {
    let missing = || "error: OUT_DIR is not set; `spirv_asm::build` is for build scripts".into();
    env::var_os("OUT_DIR").map(PathBuf::from).ok_or_else(missing)
}

/// A file, or the `.spvasm` files in and below a folder.
fn files_at(path: &Path) -> Result<Vec<PathBuf>, String> {
    let name = one_line(path)?;
    let mut files = Vec::new();
    collect(path, &mut Vec::new(), &mut files)?;
    println!("cargo::rerun-if-changed={name}");
    if files.is_empty() {
        return Err(error_about(path, "the folder has no .spvasm file"));
    }
    files.sort();
    Ok(files)
}

/// Leaves out each file that another one includes, unless it has an entry point of its own.
fn without_parts(files: Vec<PathBuf>) -> Vec<PathBuf> {
    // A file that cannot be read gets its error later.
    let contents = |file: &Path| fs::read(file).unwrap_or_default();
    let texts = || files.iter().map(|file| (file.as_path(), contents(file)));
    let parts = Parts::default();
    files.iter().filter(|file| !parts.has(file, &contents(file), texts())).cloned().collect()
}

/// `enclosing` holds the real paths of the folders being read, so that a link back to one of them ends the search.
fn collect(path: &Path, enclosing: &mut Vec<PathBuf>, files: &mut Vec<PathBuf>) -> Result<(), String> {
    let real_path = fs::canonicalize(path).map_err(|error| error_about(path, error))?;
    if !real_path.is_dir() {
        files.push(path.into());
    } else if !enclosing.contains(&real_path) {
        enclosing.push(real_path);
        for entry in fs::read_dir(path).map_err(|error| error_about(path, error))? {
            let child = entry.map_err(|error| error_about(path, error))?.path();
            if child.is_dir() || is_source(&child) {
                collect(&child, enclosing, files)?;
            }
        }
        enclosing.pop();
    }
    Ok(())
}

/// Emacs's lock files and macOS's attribute files have the extension of the file that they belong to.
fn is_source(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    path.extension().is_some_and(|extension| extension == "spvasm")
        && !matches!(name, [b'.', b'#' | b'_', ..])
}

/// A file's name in diagnostics, and its contents.
fn read(file: &Path) -> Result<(&str, Vec<u8>), String> {
    let name = one_line(file)?;
    watch(file)?;
    let contents = fs::read(file).map_err(|error| error_about(file, error))?;
    for included in included_paths(name, &contents) {
        watch(&included)?;
    }
    Ok((name, contents))
}

/// Has cargo run the script again when a file changes.
fn watch(file: &Path) -> Result<(), String> {
    // A file that this script has just written would always count as changed.
    let is_below = |out_dir: PathBuf| {
        file.starts_with(&out_dir) || fs::canonicalize(out_dir).is_ok_and(|real| file.starts_with(real))
    };
    if !out_dir().is_ok_and(is_below) {
        println!("cargo::rerun-if-changed={}", one_line(file)?);
    }
    Ok(())
}

/// Where one module goes.
struct Output {
    /// Below `OUT_DIR`, with any extension.
    relative: PathBuf,
    variable: String,
}

impl Output {
    /// Reserves the variable and the binary for `path`. The same `sources` may do so again. `shown` is what errors call them.
    fn claim(path: &Path, sources: Vec<PathBuf>, shown: &Path) -> Result<Self, String> {
        let relative: PathBuf =
            path.components().filter(|part| matches!(part, Component::Normal(_))).collect();
        let capital =
            |character: char| if character.is_alphanumeric() { character.to_ascii_uppercase() } else { '_' };
        let variable: String = relative.to_string_lossy().chars().map(capital).collect();
        claim(&format!("sets the variable {variable}"), &sources, shown)?;
        claim(&format!("writes {}", relative.with_extension("spv").display()), &sources, shown)?;
        Ok(Self { relative, variable })
    }

    fn write(&self, assembly: &Assembly, name: &str, out_dir: &Path) -> Result<(), String> {
        print_warnings(assembly, name);
        let target = out_dir.join(&self.relative);
        let binary = target.with_extension("spv");
        let expression = target.with_extension("spv.rs");
        let write = || {
            fs::create_dir_all(target.parent().unwrap_or(out_dir))?;
            assembly.write_to(fs::File::create(&binary)?)?;
            fs::write(&expression, slice_of(assembly.words()) + "\n")
        };
        write().map_err(|error| error_about(&binary, error))?;
        println!("cargo::rustc-env={}={}", self.variable, one_line(&expression)?);
        Ok(())
    }
}

/// Fails if other `sources` have made the same claim. `shown` is what errors call these.
fn claim(what: &str, sources: &[PathBuf], shown: &Path) -> Result<(), String> {
    let mut claimed = CLAIMED.lock().unwrap_or_else(PoisonError::into_inner);
    let (owner, other) = claimed.entry(what.into()).or_insert_with(|| (sources.into(), shown.into()));
    if owner != sources {
        return Err(error_about(shown, format!("{} also {what}; rename one of them", other.display())));
    }
    Ok(())
}

fn print_warnings(assembly: &Assembly, name: &str) {
    for warning in assembly.warnings() {
        for line in warning.to_string().lines() {
            println!("cargo::warning={line}");
        }
    }
    if assembly.omitted_warnings() > 0 {
        println!("cargo::warning={name}: {} more not shown", assembly.omitted_warnings());
    }
}

/// Cargo reads its instructions line by line, so a line break in a path would start a new one.
fn one_line(path: &Path) -> Result<&str, String> {
    let text = path.to_str().filter(|text| !text.contains(char::is_control));
    text.ok_or_else(|| {
        error_about(path, "cargo cannot track a path that is not UTF-8 or has a control character")
    })
}

fn error_about(path: &Path, cause: impl std::fmt::Display) -> String {
    printable(format!("error: {}: {cause}", path.display()).as_bytes())
}
