//! Lays out a whole disassembly: the header, section titles, blocks and trailing comments.

use std::io::{self, Write};

use foldhash::HashMap;

use super::names::FriendlyNames;
use super::nesting::{NestedBlock, structure};
use super::print::{GREY, Printer, RESET, pad, visible_length};
use super::read::{Decoding, Reader};
use super::{Binary, Destination, Disassembler, Disassembly};
use crate::binary::{Header, MAGIC, instruction_at, instructions};
use crate::compiled_once::sort;
use crate::decode::{DecodeError, Decoded, result_id};
use crate::grammar::{Entry, Role, generator_name, op};
use crate::id::IdNumber;
use crate::lossless;
use crate::number::push_decimal;

pub const OPCODE_COLUMN: usize = 15;
const FLUSH_AT_BYTES: usize = 1 << 17;

/// Streams the text to `out`. The result has only the warnings.
pub fn write_disassembly(
    options: &Disassembler,
    binary: &Binary<'_>,
    destination: Destination,
    out: &mut dyn Write,
) -> io::Result<Disassembly> {
    let mut options = options.clone();
    let words = &*binary.words;
    let header = binary.header();
    let utf8_only = destination == Destination::Utf8;
    let mut survey = (!options.raw_ids || options.lossless).then(|| Survey::of(words, &options, utf8_only));
    // Raw words refer to ids by number, so named ids must keep their numbers, which a lossless text ensures.
    let has_raw_words = survey.as_ref().is_some_and(|survey| survey.has_raw_words);
    if has_raw_words && !options.lossless && !options.no_header && !options.reorder_blocks {
        options.lossless = true;
        survey = Some(Survey::of(words, &options, utf8_only));
    }
    options.reorder_blocks &= !options.lossless;
    let names = survey.as_ref().map(|survey| &survey.names).filter(|_| !options.raw_ids);

    let mut text = Vec::new();
    if !options.no_header {
        print_header(header, &mut text);
    }
    if let Some(survey) = survey.as_ref().filter(|_| options.lossless) {
        lossless::write_header(header, &binary.framing, survey.highest_id, !options.no_header, &mut text);
        for (id, name) in survey.names.pins().filter(|_| !options.raw_ids) {
            lossless::write_pin(name, id, &mut text);
        }
    }
    let printer = Printer {
        name: |id: IdNumber, out: &mut Vec<u8>| match names {
            Some(names) => names.push(id, out),
            None => push_decimal(id.0.into(), out),
        },
        indent: if options.no_indent { 0 } else { OPCODE_COLUMN },
        color: options.color,
        hide_controls: destination == Destination::Terminal,
    };
    let reader = Reader::new(words, options.lossless, utf8_only);
    let mut result = Disassembly::default();
    if !header.version.is_known() {
        result.warn(Header::VERSION_WORD, format_args!("unknown SPIR-V version {:#010x}", header.version.0));
    }
    let comments = Comments::default();
    let mut writer = Writer { options, words, reader, printer, text, out, comments, result };
    writer.instructions()?;
    if !binary.framing.tail.is_empty() {
        writer.result.warn(words.len(), format_args!("the file ends inside a word"));
    }
    writer.out.write_all(&writer.text)?;
    Ok(writer.result)
}

/// The names that a disassembly with default options gives the ids. Those in `chosen` take precedence.
pub(super) fn friendly_names(module: &[u32], chosen: &[(IdNumber, String)]) -> FriendlyNames {
    Survey::of(module, &Disassembler::new().with_names(chosen.into()), false).names
}

/// What a first pass over the module finds.
struct Survey {
    names: FriendlyNames,
    highest_id: IdNumber,
    has_raw_words: bool,
}

impl Survey {
    fn of(module: &[u32], options: &Disassembler, utf8_only: bool) -> Self {
        let mut survey = Self {
            names: FriendlyNames::for_module(module, options.lossless),
            highest_id: IdNumber(0),
            has_raw_words: false,
        };
        survey.names.choose(&options.names);
        let mut reader = Reader::new(module, options.lossless, utf8_only);
        for (offset, words) in instructions(module) {
            match reader.read(offset, words) {
                Ok(entry) => survey.names.learn(entry, words, &reader.decoder.fields),
                Err(error) => survey.has_raw_words |= !is_shown_as_reference(error, options),
            }
            for field in reader.decoder.fields.iter().filter(|_| options.lossless) {
                if let Decoded::Id(id) | Decoded::Result(id) = field.value {
                    survey.highest_id = survey.highest_id.max(id);
                }
            }
        }
        survey.names.finish();
        survey
    }
}

/// Whether the instruction is printed as `spirv-dis --handle-unknown-opcodes` prints it.
fn is_shown_as_reference(error: DecodeError, options: &Disassembler) -> bool {
    options.handle_unknown_opcodes
        && matches!(error, DecodeError::UnknownOpcode(_) | DecodeError::UnknownValue(..))
}

fn print_header(Header { version, generator, bound, schema }: Header, out: &mut Vec<u8>) {
    let tool = (generator >> 16) as u16;
    let tool = generator_name(tool).map_or_else(|| format!("Unknown({tool})"), String::from);
    let _ = writeln!(
        out,
        "; SPIR-V\n; Version: {version}\n; Generator: {tool}; {}\n; Bound: {bound}\n; Schema: {schema}",
        generator as u16
    );
}

struct Writer<'a, N> {
    options: Disassembler,
    words: &'a [u32],
    reader: Reader<'a>,
    printer: Printer<N>,
    text: Vec<u8>,
    out: &'a mut dyn Write,
    comments: Comments,
    result: Disassembly,
}

#[derive(Default)]
struct Comments {
    titles_shown: Vec<&'static str>,
    decorations: HashMap<IdNumber, Vec<u8>>,
    column: CommentColumn,
}

/// Where the comment of the line before starts, or 0 if that has none.
#[derive(Default)]
pub struct CommentColumn(usize);

impl CommentColumn {
    /// The column for a comment after so many bytes of code. Those of neighbouring lines line up.
    pub fn after(&mut self, length: usize) -> usize {
        let column = (length + 2).max(self.0).max(50).next_multiple_of(4);
        self.0 = column.min(256);
        column
    }
}

impl<N: Fn(IdNumber, &mut Vec<u8>)> Writer<'_, N> {
    fn instructions(&mut self) -> io::Result<()> {
        let needs_structure = self.options.nested_indent || self.options.reorder_blocks;
        let mut blocks: Vec<NestedBlock> = Vec::new();
        let mut lines: Vec<(usize, Decoding)> = Vec::new();
        for (offset, words) in instructions(self.words) {
            let decoding = self.reader.read(offset, words);
            match decoding {
                Ok(entry) if self.options.comments && entry.opcode() != op::Function => self.title(entry),
                Ok(_) => {}
                Err(_) if words[0] == MAGIC => self
                    .result
                    .warn(offset, format_args!("a second module starts here; give each a file of its own")),
                Err(error) => self.result.warn(offset, format_args!("{error}; shown as raw words")),
            }
            if needs_structure {
                match decoding.map(Entry::opcode) {
                    Ok(op::Label) => blocks.push(NestedBlock::new(IdNumber(words[1]), lines.len())),
                    Ok(op::Function | op::FunctionEnd) if !blocks.is_empty() => {
                        self.blocks(&mut blocks, &mut lines)?;
                        let _ = self.reader.decoder.decode(words);
                    }
                    _ => {}
                }
                if let Some(block) = blocks.last_mut() {
                    if let Ok(entry) = decoding {
                        block.note(entry.opcode(), &self.reader.decoder.fields);
                    }
                    lines.push((offset, decoding));
                    continue;
                }
            }
            self.line(offset, words, decoding, None)?;
        }
        self.blocks(&mut blocks, &mut lines)
    }

    /// Prints the blocks of a whole function, whose `lines` have been buffered.
    fn blocks(
        &mut self,
        blocks: &mut Vec<NestedBlock>,
        lines: &mut Vec<(usize, Decoding)>,
    ) -> io::Result<()> {
        let mut order = structure(blocks);
        if !self.options.reorder_blocks {
            sort(&mut order);
        }
        for index in order {
            let end = blocks.get(index + 1).map_or(lines.len(), |next| next.start);
            for &(offset, decoding) in &lines[blocks[index].start..end] {
                let words = instruction_at(self.words, offset);
                let _ = self.reader.decoder.decode(words);
                let level = self.options.nested_indent.then(|| blocks[index].level.unwrap_or(0));
                self.line(offset, words, decoding, level)?;
            }
        }
        blocks.clear();
        lines.clear();
        Ok(())
    }

    /// Prints the instruction that was decoded last. `level` is that of its block, if blocks are indented.
    #[inline(always)]
    fn line(
        &mut self,
        offset: usize,
        words: &[u32],
        decoding: Decoding,
        level: Option<usize>,
    ) -> io::Result<()> {
        match decoding {
            Ok(entry) => {
                let is_label = entry.opcode() == op::Label;
                if is_label && level.is_some() {
                    self.text.push(b'\n');
                } else if self.options.comments && entry.opcode() == op::Function {
                    self.function_title(result_id(entry, words).unwrap_or_default());
                }
                let start = self.text.len();
                let nesting = level.map_or(0, |level| 2 * level + if is_label { 0 } else { 2 });
                self.printer.instruction(entry, words, &self.reader.decoder.fields, nesting, &mut self.text);
                if self.options.offsets || self.options.comments {
                    self.trailing_comment(start, offset, Some(entry), words);
                }
            }
            Err(error) if is_shown_as_reference(error, &self.options) => {
                self.printer.raw(error, words, &[], &mut self.text);
                self.text.extend(b"  ; note: ID bound may be incorrect after reassembly");
            }
            Err(error) => {
                let start = self.text.len();
                self.printer.raw(error, words, &self.reader.decoder.fields, &mut self.text);
                let last_line = self.text[start..].iter().rev().take_while(|&&byte| byte != b'\n').count();
                self.trailing_comment(self.text.len() - last_line, offset, None, words);
            }
        }
        self.text.push(b'\n');
        if self.text.len() >= FLUSH_AT_BYTES {
            self.out.write_all(&self.text)?;
            self.text.clear();
        }
        Ok(())
    }

    fn title(&mut self, entry: &Entry) {
        let title = match entry.role {
            Role::Annotation if entry.opcode() != op::DecorationGroup => "Annotations",
            _ if entry.class == "Debug" => "Debug Information",
            _ if entry.is_tracked_type() => "Types, variables and constants",
            _ => return,
        };
        if !self.comments.titles_shown.contains(&title) {
            self.comments.titles_shown.push(title);
            self.text.push(b'\n');
            pad(self.printer.indent, &mut self.text);
            let _ = writeln!(self.text, "; {title}");
        }
    }

    fn function_title(&mut self, function: IdNumber) {
        self.text.extend(if self.options.nested_indent { &b"\n\n"[..] } else { b"\n" });
        pad(self.printer.indent, &mut self.text);
        self.text.extend(b"; Function ");
        (self.printer.name)(function, &mut self.text);
        self.text.push(b'\n');
    }

    fn trailing_comment(&mut self, line_start: usize, offset: usize, entry: Option<&Entry>, words: &[u32]) {
        let mut comment = Vec::new();
        if self.options.offsets {
            self.printer.paint(GREY, &mut comment);
            let _ = write!(comment, "{:#010x}", offset * 4);
            self.printer.paint(RESET, &mut comment);
        }
        if let Some(entry) = entry.filter(|_| self.options.comments) {
            if let (op::Name, &[_, target, ..]) = (entry.opcode(), words) {
                let _ = write!(separated(&mut comment), "id %{target}");
            } else if let (op::Decorate, &[_, target, ..]) = (entry.opcode(), words) {
                let decorations = separated(self.comments.decorations.entry(IdNumber(target)).or_default());
                for field in &self.reader.decoder.fields[1..] {
                    decorations.extend((field.word > 2).then_some(b' '));
                    self.printer.operand(field, words, decorations);
                }
            } else if let Some(result) = result_id(entry, words)
                && let Some(decorations) = self.comments.decorations.remove(&result)
            {
                // A line break in a decoration's string would end the comment.
                let comment = separated(&mut comment);
                for byte in decorations {
                    comment.push(if matches!(byte, b'\n' | b'\r') { b' ' } else { byte });
                }
            }
        }
        if comment.is_empty() {
            self.comments.column = CommentColumn::default();
            return;
        }
        let length = visible_length(&self.text[line_start..]);
        pad(self.comments.column.after(length) - length, &mut self.text);
        self.text.extend(b"; ");
        self.text.extend_from_slice(&comment);
    }
}

fn separated(list: &mut Vec<u8>) -> &mut Vec<u8> {
    if !list.is_empty() {
        list.extend(b", ");
    }
    list
}
