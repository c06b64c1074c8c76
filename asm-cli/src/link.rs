//! `spvasm link`.

use clap::error::ErrorKind;
use spirv_asm_core::Linker;

use crate::args::{Emit, LinkArgs};
use crate::assemble::{read_inputs, write};
use crate::report::{Reported, Reporter};
use crate::validate;

pub fn link(args: &LinkArgs, linker: Linker) -> Result<(), Reported> {
    if args.variants.are_asked_for() {
        let text =
            "the --fnvar flags are not supported: function variants need the spirv-link of SPIRV-Tools\n";
        clap::Error::raw(ErrorKind::UnknownArgument, text).exit();
    }
    let (checking, reporter) = (&args.checking, Reporter::new(args.checking.message_format));
    let linker = linker
        .create_library(args.create_library)
        .allow_partial_linkage(args.allow_partial_linkage)
        .allow_pointer_mismatch(args.allow_pointer_mismatch)
        .use_highest_version(args.use_highest_version)
        .prune(args.prune)
        .source_map(checking.validate || args.writing.emit == Emit::Text);
    let linker = checking.allow.iter().copied().fold(linker, Linker::allow);
    let linker = checking.layout.chosen().fold(linker, Linker::block_layout);
    let linker = args.target_env.into_iter().fold(linker, Linker::target_env);

    args.writing.protect_inputs(&args.files, reporter);
    let files = read_inputs(&args.files, reporter)?;
    let linked = linker.link_files(&files).map_err(|error| reporter.located_errors(&error))?;
    reporter.diagnostics(linked.warnings(), linked.omitted_warnings());
    if checking.validate {
        validate::assembly(&linked, &files, reporter)?;
    }
    write(&linked, args.writing.emit, &args.writing.output, reporter)
}
