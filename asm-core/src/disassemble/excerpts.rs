//! Single instructions of a binary as text, for diagnostics and diffs.

use std::cell::OnceCell;
use std::ops::Range;

use foldhash::HashMap;

use super::Binary;
use super::names::FriendlyNames;
use super::print::Printer;
use super::writer::friendly_names;
use crate::binary::{Framing, HEADER_WORDS, Header, instructions, string_bytes};
use crate::compiled_once::collect_vec;
use crate::decode::{Decoded, Decoder};
use crate::diagnostic::{Label, Locate, Span};
use crate::grammar::{Opcode, op};
use crate::id::IdNumber;
use crate::target::Version;

/// An instruction with a wrong word count can reach to the end of the module. Only its start is shown.
const MOST_WORDS_SHOWN: usize = 8;

/// Prints the instructions of one module, in any order.
pub struct LinePrinter(Decoder);

impl LinePrinter {
    pub fn new(module: &[u32]) -> Self {
        Self(Decoder::after_reading(module))
    }

    /// `name` appends an id's name, without its `%`.
    pub fn line(&mut self, words: &[u32], name: impl Fn(IdNumber, &mut Vec<u8>)) -> Vec<u8> {
        self.marked_line(words, 0, &name).0
    }

    /// The line, and the range in it of the operand at `marked_word`, or of the opcode if none starts there.
    fn marked_line(
        &mut self,
        words: &[u32],
        marked_word: usize,
        name: &dyn Fn(IdNumber, &mut Vec<u8>),
    ) -> (Vec<u8>, Range<usize>) {
        let printer = Printer { name, indent: 0, color: false, hide_controls: false };
        let decoding = self.0.decode(words);
        let fields = &self.0.fields;
        let entry = match decoding {
            Ok(entry) => entry,
            Err(error) => {
                let limit = if error.is_wrong_word_count() { MOST_WORDS_SHOWN } else { words.len() };
                let mut line = Vec::new();
                printer.raw(error, &words[..words.len().min(limit)], fields, &mut line);
                let known_name = Opcode::of(words[0]).entry().map(|entry| format!(" ; {}", entry.name));
                let marked = 0..line.len();
                line.extend_from_slice(known_name.unwrap_or_default().as_bytes());
                return (line, marked);
            }
        };
        let with_fields = |count: usize| {
            let mut line = Vec::new();
            printer.instruction(entry, words, &fields[..count], 0, &mut line);
            line
        };
        let opcode_end = with_fields(0).len();
        let opcode_start = opcode_end - entry.name.len();
        let marked = match fields.iter().position(|field| field.word == marked_word) {
            None => opcode_start..opcode_end,
            Some(index) if matches!(fields[index].value, Decoded::Result(_)) => 0..opcode_start - " = ".len(),
            Some(index) => with_fields(index).len() + 1..with_fields(index + 1).len(),
        };
        (with_fields(fields.len()), marked)
    }
}

/// A binary as diagnostics show it. Nothing is disassembled until one needs it.
pub struct BinaryFile<'a> {
    name: String,
    pub binary: Binary<'a>,
    chosen_names: Vec<(IdNumber, String)>,
    id_names: OnceCell<FriendlyNames>,
}

impl<'a> BinaryFile<'a> {
    /// `words` must start with a whole header, and be in the machine's byte order.
    pub fn new(name: &str, words: &'a [u32]) -> Self {
        Self::of(name, Binary { words: words.into(), framing: Framing::default() })
    }

    pub fn of(name: &str, binary: Binary<'a>) -> Self {
        Self { name: name.into(), binary, chosen_names: Vec::new(), id_names: OnceCell::new() }
    }

    pub fn into_owned(self) -> BinaryFile<'static> {
        let Self { name, binary: Binary { words, framing }, chosen_names, id_names } = self;
        let binary = Binary { words: words.into_owned().into(), framing };
        BinaryFile { name, binary, chosen_names, id_names }
    }

    /// Uses the id names of the text that the binary was assembled from. They are sorted by id.
    pub fn with_names(self, chosen_names: Vec<(IdNumber, String)>) -> Self {
        Self { chosen_names, ..self }
    }

    /// The name that the disassembler gives an id, without its `%`.
    pub fn id_name(&self, id: IdNumber) -> Vec<u8> {
        let mut name = Vec::new();
        self.id_names
            .get_or_init(|| friendly_names(&self.binary.words, &self.chosen_names))
            .push(id, &mut name);
        name
    }

    /// For each instruction, the line on which it starts in a disassembly with default options. A string may take several.
    pub fn disassembly_lines(&self) -> Vec<usize> {
        let mut printer = LinePrinter::new(&self.binary.words);
        // The header has a comment line for each of its words.
        let mut next_line = HEADER_WORDS + 1;
        let start_line = |(_, words)| {
            let start = next_line;
            next_line += printer.line(words, |_, _| ()).split(|&byte| byte == b'\n').count();
            start
        };
        collect_vec(instructions(&self.binary.words).map(start_line))
    }

    /// A word of the header is shown as its comment in a disassembly.
    fn header_label(&self, remark: (Span, &str), word: usize) -> Label {
        let (title, value) = match word {
            Header::VERSION_WORD => ("; Version: ", Version(self.binary.words[word]).to_string()),
            Header::BOUND_WORD => ("; Bound: ", self.binary.words[word].to_string()),
            _ => ("; ", "SPIR-V".into()),
        };
        Label::in_binary(&self.name, remark, 0, word * 4, [title.as_bytes(), value.as_bytes(), b""])
    }
}

/// Follows the `OpLine`s of a module, from its start.
#[derive(Default)]
struct LineMarkers<'w> {
    strings: HashMap<u32, &'w [u32]>,
    /// The words of the file's name and the line, for the instruction that was read last.
    current: Option<(&'w [u32], u32)>,
    /// Whether that instruction ends a block, and with it the marker's reach.
    ends_block: bool,
}

impl<'w> LineMarkers<'w> {
    fn read(&mut self, words: &'w [u32]) {
        let opcode = Opcode::of(words[0]);
        if std::mem::replace(&mut self.ends_block, opcode.is_terminator()) {
            self.current = None;
        }
        match (opcode, words) {
            (op::String, [_, id, text @ ..]) => _ = self.strings.insert(*id, text),
            (op::Line, &[_, file, line, _column]) => {
                self.current = self.strings.get(&file).map(|&name| (name, line))
            }
            (op::NoLine, _) => self.current = None,
            _ => {}
        }
    }
}

impl Locate for BinaryFile<'_> {
    fn locate(&self, remarks: &[(Span, &str)]) -> Vec<Label> {
        let mut printer = None;
        let mut ahead = (1..).zip(instructions(&self.binary.words)).peekable();
        let mut current = None;
        let mut markers = LineMarkers::default();
        let label = |&remark: &(Span, &str)| {
            let word = remark.0.range().start / 4;
            while let Some(next) = ahead.next_if(|&(_, (offset, _))| offset <= word) {
                current = Some(next);
                markers.read(next.1.1);
            }
            let Some((line, (offset, words))) = current else {
                return self.header_label(remark, word.min(HEADER_WORDS - 1));
            };
            let printer = printer.get_or_insert_with(|| LinePrinter::new(&self.binary.words));
            let (text, marked) =
                printer.marked_line(words, word - offset, &|id, out| out.append(&mut self.id_name(id)));
            let parts = [&text[..marked.start], &text[marked.clone()], &text[marked.end..]];
            let mut label = Label::in_binary(&self.name, remark, line, offset * 4, parts);
            if let Some((file, line)) = markers.current.filter(|_| Opcode::of(words[0]) != op::Line) {
                label.set_source_line(&collect_vec(string_bytes(file)), line as usize);
            }
            label
        };
        collect_vec(remarks.iter().map(label))
    }
}
