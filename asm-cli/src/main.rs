//! `spvasm`: assembles, checks, legalizes, links, runs, describes, formats, compares and disassembles SPIR-V.
//!
//! Only flags, files and printing belong here. What knows SPIR-V is in the library crates.

mod args;
mod assemble;
mod batch;
mod check;
mod diff;
mod disassemble;
mod files;
mod format;
mod info;
mod legalize;
mod link;
mod reference;
mod report;
mod run;
mod validate;
mod validator_finding;
mod write_behind;

use std::process::ExitCode;

use clap::CommandFactory;

use args::{Cli, Command};
use report::{Reported, Reporter};
use spirv_asm_link::Linker;
use spirv_asm_run::command::{DRIVER_PROCESS_FLAG, serve_parent};

fn main() -> ExitCode {
    if std::env::args_os().skip(1).eq([DRIVER_PROCESS_FLAG]) {
        return serve_parent();
    }
    match reference::run_as_tool() {
        Some(outcome) => exit_code(outcome),
        None => {
            let arguments = run::args::join_ulps(reference::without_empty_arguments());
            run(args::parse::<Cli>(Cli::command(), &arguments).command)
        }
    }
}

fn exit_code(outcome: Result<(), Reported>) -> ExitCode {
    if outcome.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn run(command: Command) -> ExitCode {
    exit_code(match command {
        Command::As(args) => assemble::assemble_many(&args),
        Command::Check(args) => check::check(&args),
        Command::Legalize(args) => legalize::legalize(&args),
        Command::Link(args) => link::link(&args, Linker::new()),
        Command::Run(args) => run::run(&args),
        Command::Info(args) => info::info(&args),
        Command::Dis(args) => disassemble::disassemble_many(&args),
        Command::Fmt(args) => format::format(&args),
        Command::Diff(args) => return diff::diff(&args),
        Command::Lsp { .. } => match spirv_asm_lsp::serve(std::io::stdin(), std::io::stdout().lock()) {
            Ok(true) => Ok(()),
            Ok(false) => {
                Err(Reporter::default().error("the editor left without asking the server to shut down"))
            }
            Err(error) => Err(Reporter::default().error(format_args!("cannot talk to the editor: {error}"))),
        },
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "spvasm", &mut script);
            files::write("-".as_ref(), |out, _| out.write_all(&script))
                .map_err(|error| Reporter::default().error(error))
        }
    })
}
