//! Acts as `spirv-as`, `spirv-dis` or `spirv-link`, including the quirks of their command lines that scripts rely on.

use std::env;
use std::ffi::OsString;
use std::path::Path;

use clap::{Arg, ArgAction, Command, CommandFactory, FromArgMatches};

use crate::args::{self, AsArgs, DisArgs, LinkArgs};
use crate::report::{Reported, Reporter};
use crate::{assemble, disassemble, link};
use spirv_asm_compile::reference_assembler;
use spirv_asm_core::TargetEnv;
use spirv_asm_core::diagnostic::printable;
use spirv_asm_link::reference_linker;

const VERSION: &str = concat!(
    "(spvasm ",
    env!("CARGO_PKG_VERSION"),
    "), compatible with SPIRV-Tools 2026.2\nTarget: SPIR-V 1.6"
);

/// Runs the tool whose name this program was started under. `None` for any other name.
pub fn run_as_tool() -> Option<Result<(), Reported>> {
    // Windows and macOS start a program by its name in any case, such as `SPIRV-AS.EXE`.
    let name = Path::new(&env::args_os().next()?).file_stem()?.to_ascii_lowercase();
    Some(match name.to_str()? {
        "spirv-as" => {
            const GENERATOR: &str = "The header's generator word, in decimal or 0x hex [default: 0x70000]";
            let command =
                AsArgs::command().name("spirv-as").about("Assemble SPIR-V text into a binary module");
            let command = command.mut_arg("generator", |arg| arg.help(GENERATOR));
            assemble::assemble(&parse(command), reference_assembler())
        }
        "spirv-dis" => {
            let command = DisArgs::command().name("spirv-dis").about("Disassemble a binary SPIR-V module");
            let DisArgs { file, flags } = parse(command);
            disassemble::disassemble_one(&file, &flags)
        }
        "spirv-link" => {
            let command = LinkArgs::command().name("spirv-link").about("Link SPIR-V modules");
            link::link(&parse(command), reference_linker())
        }
        _ => return None,
    })
}

fn parse<T: FromArgMatches>(command: Command) -> T {
    let mut arguments = without_empty_arguments();
    for index in 1..arguments.len() {
        let prefix = if arguments[index - 1] == "--target-env" { "" } else { "--target-env=" };
        let written = arguments[index].to_str().and_then(|argument| argument.strip_prefix(prefix));
        if let Some(env) = written.and_then(env_by_prefix) {
            arguments[index] = format!("{prefix}{env}").into();
        }
    }
    // Their switches take `=true` and `=false`, and `-o` takes whatever follows it.
    let with_bool = |arg: Arg| match arg.get_action() {
        ArgAction::SetTrue => arg
            .num_args(0..=1)
            .require_equals(true)
            .value_name("BOOL")
            .hide_possible_values(true)
            .hide_default_value(true),
        _ => arg,
    };
    let command =
        command.version(VERSION).mut_args(with_bool).mut_arg("output", |arg| arg.allow_hyphen_values(true));
    args::parse(command, &arguments)
}

/// `spirv-as` takes any text that starts with an environment's name.
fn env_by_prefix(written: &str) -> Option<TargetEnv> {
    let env =
        TargetEnv::all().filter(|env| written.starts_with(env.name())).max_by_key(|env| env.name().len())?;
    if env.name() != written {
        let written = printable(written.as_bytes());
        Reporter::default().warning(format_args!("the target environment `{written}` is read as `{env}`"));
    }
    Some(env)
}

/// Drops empty arguments, which an unset shell variable in quotes gives, and an `-o` or `--target-env` before one.
pub fn without_empty_arguments() -> Vec<OsString> {
    let mut arguments = Vec::new();
    for argument in env::args_os() {
        // An empty `--out-dir` stays to be refused, or the next argument would become the folder.
        if argument.is_empty() && arguments.last().is_some_and(|option| option != "--out-dir") {
            arguments.pop_if(|option| option == "-o" || option == "--target-env");
        } else if argument != "--target-env=" {
            arguments.push(argument);
        }
    }
    arguments
}
