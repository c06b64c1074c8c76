//! One of the two modules, as a reader of its binary sees it, and the way back to its file.

use std::cell::OnceCell;

use crate::units::{Unit, Units};
use spirv_asm_check::second_header;
use spirv_asm_compile::{Options, SourceMap, load};
use spirv_asm_core::diagnostic::{Code, Error, Message, line_ends, printable};
use spirv_asm_core::disassemble::{Binary, BinaryFile};
use spirv_asm_core::id::IdNumber;
use spirv_asm_core::target::{Version, VersionOrigin};
use spirv_asm_ir::{Input, Instruction, Module};

pub struct DiffInput<'a> {
    pub name: &'a str,
    binary: Binary<'a>,
    pub module: Module,
    /// `None` for a text that states no version.
    version: Option<Version>,
    text: Option<(&'a [u8], SourceMap)>,
    units: OnceCell<Units>,
}

impl<'a> DiffInput<'a> {
    pub fn read(name: &'a str, contents: &'a [u8]) -> Result<Self, Error> {
        let mut loaded = load(name, contents, &Options::default())?;
        loaded.take_warnings()?;
        let is_open = matches!(loaded.module.version.origin, VersionOrigin::Default);
        let version = (!is_open).then_some(loaded.header.version);
        let (module, binary, text) = if let Input::Binary(file) = loaded.input {
            (loaded.module, file.binary, None)
        } else {
            let words = loaded.encode();
            let map = loaded.source_map(&words);
            let binary = Binary { words: words.into(), framing: loaded.framing };
            (Module::from_binary(&binary), binary, Some((contents, map)))
        };
        if second_header(&module, &binary).is_some() {
            let message =
                Message::new("the file has several modules").help("give each module a file of its own");
            return Err(Error::about_file(name, Code::SEVERAL_MODULES, message));
        }
        Ok(Self { name, binary, module, version, text, units: OnceCell::new() })
    }

    pub fn words(&self) -> &[u32] {
        &self.binary.words
    }

    pub fn as_binary_file(&self) -> BinaryFile<'_> {
        BinaryFile::new(self.name, self.words())
            .with_names(self.text.as_ref().map_or(Vec::new(), |(_, map)| map.names()))
    }

    /// The facts outside the instructions that are compared, written as comments. The version is `None` if it is not stated.
    pub fn header_lines(&self) -> [Option<String>; 3] {
        let tail = &self.binary.framing.tail;
        [
            self.version.map(|version| format!("; Version: {version}")),
            Some(format!("; Schema: {}", self.binary.header().schema)),
            Some(format!("; Bytes after the last word: {tail:02x?}")),
        ]
    }

    pub fn is_text(&self) -> bool {
        self.text.is_some()
    }

    #[inline]
    pub fn at(&self, position: usize) -> Instruction<'_> {
        self.module.at_position(position).expect("positions come from this module")
    }

    pub fn instructions(&self, unit: &Unit) -> impl Iterator<Item = Instruction<'_>> {
        unit.positions.clone().map(|position| self.at(position))
    }

    pub fn units(&self) -> &Units {
        self.units.get_or_init(|| Units::of(&self.module, self.words().len()))
    }

    pub fn written_name_without_percent(&self, id: IdNumber) -> Option<&str> {
        self.text.as_ref()?.1.id_name(id.0)
    }

    /// Makes a function from a position to its line. In a binary each instruction is one line.
    pub fn line_numbers(&self) -> impl Fn(usize) -> usize {
        let text = self.text.as_ref().map_or(&[][..], |(text, _)| text);
        let line_ends = Vec::from_iter(line_ends(text));
        move |position| match self.text.as_ref().and_then(|(_, map)| map.instructions().get(position)) {
            Some(source) => 1 + line_ends.partition_point(|&end| end < source.range().start),
            None => 1 + position,
        }
    }

    pub fn warning(&self) -> Option<String> {
        let (first, _) = self.module.decode_errors().next()?;
        Some(format!(
            "{}:{}: the grammar does not explain this instruction ({} in all), so its words may be taken for ids or for numbers",
            printable(self.name.as_bytes()),
            self.line_numbers()(first.position()),
            self.module.decode_errors().count(),
        ))
    }
}
