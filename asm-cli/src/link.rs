//! `spvasm link`.

use crate::args::{Emit, LinkArgs, with_checking};
use crate::assemble::{read_inputs, write};
use crate::report::{Reported, Reporter, refuse_arguments};
use crate::validate;
use spirv_asm_link::Linker;

pub fn link(args: &LinkArgs, linker: Linker) -> Result<(), Reported> {
    if args.variants.are_asked_for() {
        refuse_arguments(
            "the --fnvar flags are not supported: function variants need the spirv-link of SPIRV-Tools",
        );
    }
    let checking = &args.checking;
    let reporter = Reporter::new(args.checking.message_format);
    let linker = linker
        .create_library(args.create_library)
        .allow_partial_linkage(args.allow_partial_linkage)
        .allow_pointer_mismatch(args.allow_pointer_mismatch)
        .use_highest_version(args.use_highest_version)
        .prune(args.prune)
        .source_map(checking.validate || args.writing.emit == Emit::Text);
    let linker = with_checking!(linker, checking, args.target_env);

    args.writing.protect_inputs(&args.files, reporter);
    let files = read_inputs(&args.files, reporter)?;
    let linked = linker.link_files(&files).map_err(|error| reporter.located_errors(&error))?;
    reporter.diagnostics(linked.warnings(), linked.omitted_warnings());
    if checking.validate {
        validate::assembly(&linked, &files, reporter)?;
    }
    write(&linked, args.writing.emit, &args.writing.output, reporter)
}
