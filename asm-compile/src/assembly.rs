//! An assembled module, and the way back from it to its text.

use std::io;
use std::ops::Range;
use std::path::Path;

use crate::load::{IncludedFile, Loaded};
use spirv_asm_core::binary::{Framing, instructions};
use spirv_asm_core::compiled_once::{collect_vec, sort_by_key};
use spirv_asm_core::diagnostic::{Diagnostic, Report, Span};
use spirv_asm_core::disassemble::{Binary, Destination, Disassembler, write_disassembly};
use spirv_asm_core::id::IdNumber;
use spirv_asm_core::target::TargetEnv;
use spirv_asm_ir::{BlockLayout, Input, ReadFrom, Target};

/// What an [`Assembler`](crate::Assembler), a [`Legalizer`](crate::Legalizer) or a `Linker` makes.
#[derive(Clone, Debug)]
pub struct Assembly {
    words: Vec<u32>,
    framing: Framing,
    warnings: Report,
    source_map: Option<SourceMap>,
    target: Target,
    included: Vec<IncludedFile>,
}

impl Loaded<'_> {
    /// `warnings` are what the log held.
    pub fn to_assembly(&self, warnings: Report, has_source_map: bool) -> Assembly {
        let words = self.encode();
        let source_map = has_source_map.then(|| self.source_map(&words));
        let target = self.options.checks.target;
        Assembly {
            words,
            framing: self.framing.clone(),
            warnings,
            source_map,
            target,
            included: self.options.included.clone(),
        }
    }

    /// `words` is the encoded module.
    pub fn source_map(&self, words: &[u32]) -> SourceMap {
        let module = &self.module;
        let input = self.input.borrowed();
        let mut first_included = Vec::new();
        if let ReadFrom::Parts(parts) = input {
            let mut next = parts.len();
            for part in parts {
                first_included.push(next);
                if let Input::Text(sources, _) = &part.input {
                    next += sources.file_spans().count() - 1;
                }
            }
        }
        // Raw words can make one statement several instructions, or several statements one.
        let mut statements = module.offsets().peekable();
        let mut span = Span::default();
        let instructions = instructions(words).map(|(word_offset, _)| {
            while let Some((_, statement)) = statements.next_if(|&(offset, _)| offset <= word_offset) {
                span = statement.span();
            }
            let (file, range) = input.split(span);
            // Each input of a link has its own included files, which are numbered after all inputs.
            let (file, range) = match (input, input.of_span(span)) {
                (ReadFrom::Parts(_), (own @ ReadFrom::Text(..), span)) if own.split(span).0 > 0 => {
                    let (included, range) = own.split(span);
                    (first_included[file] + included - 1, range)
                }
                _ => (file, range),
            };
            InstructionSource { word_offset, file, range }
        });
        let mut names = Vec::new();
        for id in module.ids() {
            let Some(name) = input.source(module).written_name_without_percent(id) else { continue };
            names.push((module.number(id), String::from_utf8_lossy(name).into_owned()));
        }
        // Of ids that merged, the first mentioned gives the name.
        sort_by_key(&mut names, |&(number, _)| number);
        names.dedup_by_key(|(number, _)| *number);
        SourceMap { names, instructions: collect_vec(instructions) }
    }
}

impl Assembly {
    pub(crate) fn of_binary(binary: Binary<'_>, warnings: Report, target: Target) -> Self {
        Self {
            words: binary.words.into_owned(),
            framing: binary.framing,
            warnings,
            source_map: None,
            target,
            included: Vec::new(),
        }
    }

    /// The module, header included.
    pub fn words(&self) -> &[u32] {
        &self.words
    }

    /// The module, header included.
    pub fn into_words(self) -> Vec<u32> {
        self.words
    }

    /// Writes the module as a `.spv` file: little-endian, unless it came from a file that was not, or
    /// from the lossless text of one.
    pub fn write_to(&self, out: impl io::Write) -> io::Result<()> {
        self.framing.write(&self.words, out)
    }

    /// The first 100 warnings, in the order of the text.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings.diagnostics
    }

    /// How many more warnings there were.
    pub fn omitted_warnings(&self) -> usize {
        self.warnings.omitted
    }

    /// The real path of each file that was read for an `--include`. A [`SourceMap`](crate::SourceMap) numbers them after the inputs.
    pub fn included(&self) -> impl Iterator<Item = &Path> {
        self.included.iter().map(|file| &*file.path)
    }

    /// The source map, if [`Assembler::source_map`](crate::Assembler::source_map) asked for it.
    pub fn source_map(&self) -> Option<&SourceMap> {
        self.source_map.as_ref()
    }
}

/// The environment and the block layouts that a module was made for, which its text may have chosen.
pub fn assembly_target(assembly: &Assembly) -> (Option<TargetEnv>, Vec<BlockLayout>) {
    (assembly.target.env, collect_vec(assembly.target.layouts()))
}

/// The files of [`Assembly::included`], with their names and texts.
pub fn included_files(assembly: &Assembly) -> &[IncludedFile] {
    &assembly.included
}

/// Writes the module as plain assembly text, with the names of its source map.
pub fn write_text(assembly: &Assembly, destination: Destination, out: &mut dyn io::Write) -> io::Result<()> {
    let names = assembly.source_map.as_ref().map_or(Vec::new(), SourceMap::names);
    let disassembler = Disassembler::new().with_names(names);
    let binary = Binary::from_words(&assembly.words).map_err(io::Error::other)?;
    write_disassembly(&disassembler, &binary, destination, out).map(drop)
}

/// Leads from a module's ids and instructions back to its text, as a validator's findings need.
///
/// ```
/// let text = "OpNop\n%flag = OpTypeBool";
/// let assembly = spirv_asm::Assembler::new().source_map(true).assemble(text)?;
/// let map = assembly.source_map().unwrap();
/// assert_eq!(map.id_name(1), Some("flag"));
/// assert_eq!(&text[map.instructions()[1].range()], "%flag = OpTypeBool");
/// # Ok::<(), spirv_asm::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct SourceMap {
    /// Sorted by number.
    names: Vec<(IdNumber, String)>,
    instructions: Vec<InstructionSource>,
}

impl SourceMap {
    /// The name that the text gives an id, without its `%`.
    pub fn id_name(&self, id: u32) -> Option<&str> {
        let position = self.names.binary_search_by_key(&id, |(number, _)| number.0).ok()?;
        Some(&self.names[position].1)
    }

    /// In the order of the ids.
    #[doc(hidden)]
    pub fn names(&self) -> Vec<(IdNumber, String)> {
        self.names.clone()
    }

    /// One entry for each instruction, in the order of the module.
    pub fn instructions(&self) -> &[InstructionSource] {
        &self.instructions
    }
}

/// Where one instruction of a module was written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InstructionSource {
    word_offset: usize,
    file: usize,
    range: Range<usize>,
}

impl InstructionSource {
    /// The position of its first word in the module.
    pub fn word_offset(&self) -> usize {
        self.word_offset
    }

    /// The position of its file among the inputs.
    pub fn file(&self) -> usize {
        self.file
    }

    /// Its bytes in that file. For an instruction that nobody wrote, those of the name that called for it.
    pub fn range(&self) -> Range<usize> {
        self.range.clone()
    }
}
