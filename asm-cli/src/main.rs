//! `spvasm`: assembles, checks and disassembles SPIR-V.

mod args;
mod assemble;
mod disassemble;
mod files;
mod reference;
mod report;
mod validate;

use std::process::ExitCode;

use args::{Cli, Command};
use clap::{CommandFactory, Parser};
use report::{Failed, Reporter};
use spirv_asm_core::Assembler;

fn main() -> ExitCode {
    let outcome = match reference::Tool::started_as() {
        Some(tool) => tool.run(),
        None => run(Cli::parse_from(reference::without_empty_arguments()).command),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(Failed) => ExitCode::FAILURE,
    }
}

fn run(command: Command) -> Result<(), Failed> {
    match command {
        Command::As(args) => assemble::assemble(&args, Assembler::new()),
        Command::Check(args) => assemble::check(&args),
        Command::Dis(args) => disassemble::disassemble(&args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "spvasm", &mut script);
            files::write("-".as_ref(), |out| out.write_all(&script))
                .map_err(|error| Reporter::default().failure(error))
        }
    }
}
