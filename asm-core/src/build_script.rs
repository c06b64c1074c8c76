//! Assembles `.spvasm` files from a build script.
//!
//! ```no_run
//! # use spirv_asm_core as spirv_asm;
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
//! variable or a binary are an error, also if they come in separate calls.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::{env, fs, process};

use crate::assemble::Assembler;
use crate::diagnostic::{Strictness, printable};

/// For each variable and each binary of this build script, the file that has it: its real path, and its path as given.
static CLAIMED: Mutex<BTreeMap<String, (PathBuf, PathBuf)>> = Mutex::new(BTreeMap::new());

/// Assembles a file, or every `.spvasm` file in and below a folder, into `OUT_DIR`.
///
/// The path starts at the package's root, and symbolic links are followed. Every [`Check`](crate::Check) runs, and
/// findings and warnings become cargo warnings. After errors, it prints those of every file and ends the build script with exit code 1.
pub fn assemble(path: impl AsRef<Path>) {
    assemble_with(&Assembler::new(), path);
}

/// As [`assemble`], with the options of `assembler`. Under [`Assembler::check`], findings are errors.
pub fn assemble_with(assembler: &Assembler, path: impl AsRef<Path>) {
    let errors = assemble_all(&assembler.clone().check_at_least(Strictness::None), path.as_ref());
    if !errors.is_empty() {
        eprintln!("{}", errors.join("\n\n"));
        process::exit(1);
    }
}

fn assemble_all(assembler: &Assembler, path: &Path) -> Vec<String> {
    let Some(out_dir) = env::var_os("OUT_DIR").map(PathBuf::from) else {
        return vec!["error: OUT_DIR is not set; `spirv_asm::build` is for build scripts".into()];
    };
    let mut files = Vec::new();
    if let Err(error) = one_line(path).and_then(|_| collect(path, &mut Vec::new(), &mut files)) {
        return vec![error];
    }
    println!("cargo::rerun-if-changed={}", path.display());
    if files.is_empty() {
        return vec![error_about(path, "the folder has no .spvasm file")];
    }
    files.sort();
    files.iter().filter_map(|file| assemble_file(assembler, file, &out_dir).err()).collect()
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

/// `what` is a variable or a binary. One file may have it again and again.
fn claim(what: String, file: &Path) -> Result<(), String> {
    let real_path = fs::canonicalize(file).map_err(|error| error_about(file, error))?;
    let mut claimed = CLAIMED.lock().unwrap_or_else(PoisonError::into_inner);
    match claimed.entry(what.clone()).or_insert_with(|| (real_path.clone(), file.into())) {
        (owner, _) if *owner == real_path => Ok(()),
        (_, other) => {
            Err(error_about(file, format_args!("{} also {what}; rename one of them", other.display())))
        }
    }
}

fn assemble_file(assembler: &Assembler, file: &Path, out_dir: &Path) -> Result<(), String> {
    let name = one_line(file)?;
    println!("cargo::rerun-if-changed={name}");
    let in_package =
        env::var_os("CARGO_MANIFEST_DIR").and_then(|root| file.strip_prefix(root).ok()).unwrap_or(file);
    let relative: PathBuf =
        in_package.components().filter(|part| matches!(part, Component::Normal(_))).collect();
    let capital =
        |character: char| if character.is_alphanumeric() { character.to_ascii_uppercase() } else { '_' };
    let variable: String = relative.to_string_lossy().chars().map(capital).collect();
    claim(format!("sets the variable {variable}"), file)?;
    claim(format!("writes {}", relative.with_extension("spv").display()), file)?;

    let text = fs::read(file).map_err(|error| error_about(file, error))?;
    let assembly = assembler.assemble_files(&[(name, text)]).map_err(|error| error.to_string())?;
    for warning in assembly.warnings() {
        warning.to_string().lines().for_each(|line| println!("cargo::warning={line}"));
    }
    if assembly.omitted_warnings() > 0 {
        println!("cargo::warning={name}: {} more not shown", assembly.omitted_warnings());
    }
    let target = out_dir.join(relative);
    let (binary, expression) = (target.with_extension("spv"), target.with_extension("spv.rs"));
    let write = || {
        fs::create_dir_all(target.parent().unwrap_or(out_dir))?;
        assembly.write_to(fs::File::create(&binary)?)?;
        let words: String = assembly.words().iter().map(|word| format!("{word}u32,")).collect();
        fs::write(&expression, format!("&[{words}]\n"))
    };
    write().map_err(|error| error_about(&binary, error))?;
    println!("cargo::rustc-env={variable}={}", one_line(&expression)?);
    Ok(())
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
