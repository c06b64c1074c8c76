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
//! The binary is written too, as `shaders/sum.spv` under `OUT_DIR`.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};
use std::{env, fs, io, process};

use crate::assemble::Assembler;
use crate::diagnostic::printable;

/// Assembles a file, or every `.spvasm` file in and below a folder, into `OUT_DIR`.
///
/// The path starts at the package's root. Warnings become cargo warnings. After errors, it prints
/// those of every file and ends the build script with exit code 1.
pub fn assemble(path: impl AsRef<Path>) {
    assemble_with(&Assembler::new(), path);
}

/// As [`assemble`], with the options and checks of `assembler`.
pub fn assemble_with(assembler: &Assembler, path: impl AsRef<Path>) {
    let failures = assemble_all(assembler, path.as_ref());
    if !failures.is_empty() {
        eprintln!("{}", failures.join("\n\n"));
        process::exit(1);
    }
}

fn assemble_all(assembler: &Assembler, path: &Path) -> Vec<String> {
    let Some(out_dir) = env::var_os("OUT_DIR").map(PathBuf::from) else {
        return vec!["error: OUT_DIR is not set; `spirv_asm::build` is for build scripts".into()];
    };
    let mut files = Vec::new();
    if let Err(failure) =
        one_line(path).and_then(|_| collect(path, &mut files).map_err(|error| failed(path, error)))
    {
        return vec![failure];
    }
    println!("cargo::rerun-if-changed={}", path.display());
    if files.is_empty() {
        return vec![failed(path, "the folder has no .spvasm file")];
    }
    files.sort();
    let mut variables = HashMap::new();
    files.iter().filter_map(|file| assemble_file(assembler, file, &out_dir, &mut variables).err()).collect()
}

fn collect(path: &Path, files: &mut Vec<PathBuf>) -> io::Result<()> {
    if !fs::metadata(path)?.is_dir() {
        files.push(path.into());
        return Ok(());
    }
    for entry in fs::read_dir(path)? {
        let entry = entry?;
        if entry.file_type()?.is_dir()
            || entry.path().extension().is_some_and(|extension| extension == "spvasm")
        {
            collect(&entry.path(), files)?;
        }
    }
    Ok(())
}

fn assemble_file<'f>(
    assembler: &Assembler,
    file: &'f Path,
    out_dir: &Path,
    variables: &mut HashMap<String, &'f Path>,
) -> Result<(), String> {
    let name = one_line(file)?;
    println!("cargo::rerun-if-changed={name}");
    let in_package =
        env::var_os("CARGO_MANIFEST_DIR").and_then(|root| file.strip_prefix(root).ok()).unwrap_or(file);
    let relative: PathBuf =
        in_package.components().filter(|part| matches!(part, Component::Normal(_))).collect();
    let capital =
        |character: char| if character.is_alphanumeric() { character.to_ascii_uppercase() } else { '_' };
    let variable: String = relative.to_string_lossy().chars().map(capital).collect();
    if let Some(other) = variables.insert(variable.clone(), file) {
        return Err(failed(
            file,
            format_args!("{} also sets the variable {variable}; rename one of them", other.display()),
        ));
    }

    let text = fs::read(file).map_err(|error| failed(file, error))?;
    let assembly = assembler.assemble_files(&[(name, text)]).map_err(|error| error.to_string())?;
    for warning in assembly.warnings() {
        warning.to_string().lines().for_each(|line| println!("cargo::warning={line}"));
    }
    let target = out_dir.join(relative);
    let (binary, expression) = (target.with_extension("spv"), target.with_extension("spv.rs"));
    let write = || {
        fs::create_dir_all(target.parent().unwrap_or(out_dir))?;
        assembly.write_to(fs::File::create(&binary)?)?;
        let words: String = assembly.words().iter().map(|word| format!("{word}u32,")).collect();
        fs::write(&expression, format!("&[{words}]\n"))
    };
    write().map_err(|error| failed(&binary, error))?;
    println!("cargo::rustc-env={variable}={}", one_line(&expression)?);
    Ok(())
}

/// Cargo reads its instructions line by line, so a line break in a path would start a new one.
fn one_line(path: &Path) -> Result<&str, String> {
    let text = path.to_str().filter(|text| !text.contains(char::is_control));
    text.ok_or_else(|| failed(path, "cargo cannot track a path that is not UTF-8 or has a control character"))
}

fn failed(path: &Path, cause: impl std::fmt::Display) -> String {
    printable(format!("error: {}: {cause}", path.display()).as_bytes())
}
