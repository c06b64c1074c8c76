//! `BUFFER` and `COPY`.

use std::iter;
use std::rc::Rc;

use super::{Reader, unquoted};
use crate::plan::Step;
use crate::script::data::{DataType, Layout};
use crate::script::words::{Word, Words};
use crate::script::{DeclaredBuffer, FileKind, Mistake, Parsed, buffer_id};
use crate::value::Number;
use spirv_asm_core::diagnostic::{Locate, Sources, printable};

const INITIALIZERS: [&str; 4] = ["DATA", "FILL", "SERIES_FROM", "FILE"];

impl<'t> Reader<'t, '_> {
    pub(super) fn buffer(&mut self, command: Word<'t>) -> Parsed<()> {
        let name = self.buffers.read_new(&mut self.words)?;
        let is_format =
            self.words.choice("`DATA_TYPE` or `FORMAT`", &[("DATA_TYPE", false), ("FORMAT", true)])?;
        let type_name = self.words.word("a type")?;
        let layouts = [("STD140", Layout::Std140), ("STD430", Layout::Std430)];
        let layout = layouts.into_iter().find(|(keyword, _)| self.words.take(keyword));
        let data_type = DataType::of_amber(type_name, layout.map_or(Layout::Std430, |(_, layout)| layout))?;
        if let Some(word) = self.words.peek().filter(|word| matches!(word.text, "MIP_LEVELS" | "SAMPLES")) {
            return Err(Mistake::unsupported(word.span, format_args!("an image with {word}")));
        }
        let mut extent = None;
        let mut elements = None;
        if self.words.take("SIZE") {
            elements = Some(self.words.integer::<u32>("a number of elements")?.into());
        } else if self.words.take("WIDTH") {
            let width: u32 = self.words.integer("a width")?;
            self.words.keyword("HEIGHT")?;
            let height: u32 = self.words.integer("a height")?;
            extent = Some([width.into(), height.into()]);
            elements = Some(u64::from(width) * u64::from(height));
        }
        // A buffer that has only a format gets its size from a `COPY`.
        let bytes = match is_format && elements.is_none() && self.words.peek().is_none() {
            true => Vec::new(),
            false => self.contents(&data_type, elements)?,
        };
        let buffer = DeclaredBuffer {
            name: name.text.into(),
            data_type: Rc::new(data_type),
            extent,
            is_written: false,
        };
        self.script.add_buffer(buffer, bytes, command.span)?;
        self.buffers.add(name);
        Ok(())
    }

    /// `elements` is the size that the declaration states.
    fn contents(&mut self, data_type: &DataType, elements: Option<u64>) -> Parsed<Vec<u8>> {
        let words = &mut self.words;
        let initializer = words.word("`DATA`, or a `SIZE` and an initializer,")?;
        let stated_count = || {
            let text = format!("{initializer} needs a `SIZE` before it");
            elements
                .map(|elements| elements.saturating_mul(data_type.scalars()))
                .ok_or_else(|| Mistake::new(initializer.span, text))
        };
        let listed = match initializer.text {
            "FILL" => {
                let bits = data_type.bits_of(data_type.number(words.word("a value")?)?);
                return self.lay_out(data_type, stated_count()?, iter::repeat(bits), initializer);
            }
            "SERIES_FROM" => {
                let start = data_type.number(words.word("a first value")?)?;
                words.keyword("INC_BY")?;
                let increment = data_type.number(words.word("an increment")?)?;
                let series = iter::successors(Some(start), |&number| Some(sum(number, increment)));
                return self.lay_out(
                    data_type,
                    stated_count()?,
                    series.map(|number| data_type.bits_of(number)),
                    initializer,
                );
            }
            "DATA" => {
                let mut listed = Vec::new();
                while let Some(word) = words.next_in_block(initializer)? {
                    listed.push(data_type.bits_of(data_type.number(word)?));
                }
                listed
            }
            "FILE" if words.take("BINARY") => return self.binary_file(data_type, elements),
            "FILE" if words.take("TEXT") => self.text_file(data_type)?,
            "FILE" => {
                let kind = words.word("`BINARY` or `TEXT`")?;
                return Err(match kind.text {
                    "PNG" => Mistake::unsupported(kind.span, "an image from a PNG file"),
                    _ => kind.is_none_of("a kind of file", ["BINARY", "TEXT", "PNG"].into_iter()),
                });
            }
            _ => return Err(initializer.is_none_of("an initializer", INITIALIZERS.into_iter())),
        };
        data_type.check_count(listed.len(), initializer.span)?;
        let count = if elements.is_some() { stated_count()? } else { listed.len() as u64 };
        let given = listed.len() as u64;
        // As in Amber, a file may have more values than the size says.
        if given < count || given > count && initializer.text == "DATA" {
            return Err(Mistake::new(
                initializer.span,
                format!("the size calls for {count} values, and there are {given}"),
            ));
        }
        self.lay_out(data_type, given, listed.into_iter(), initializer)
    }

    fn lay_out(
        &mut self,
        data_type: &DataType,
        count: u64,
        scalars: impl Iterator<Item = u64>,
        at: Word<'_>,
    ) -> Parsed<Vec<u8>> {
        self.script.reserve(data_type.size_of(count), at.span)?;
        Ok(data_type.lay_out(count, scalars))
    }

    /// Reads a path, and the file there.
    fn file(&mut self, kind: FileKind) -> Parsed<(Word<'t>, String, Vec<u8>)> {
        let path = self.words.word("a path")?;
        let (name, contents) = (self.read_file)(unquoted(path), kind).map_err(|reason| {
            Mistake::new(path.span, format!("cannot read {path}: {}", printable(reason.as_bytes())))
        })?;
        self.script.reserve(contents.len() as u64, path.span)?;
        Ok((path, name, contents))
    }

    fn binary_file(&mut self, data_type: &DataType, elements: Option<u64>) -> Parsed<Vec<u8>> {
        let (path, _, contents) = self.file(FileKind::Binary)?;
        let size = contents.len() as u64;
        let needed = elements.unwrap_or(size.div_ceil(data_type.stride)).saturating_mul(data_type.stride);
        if size < needed || !size.is_multiple_of(data_type.stride) {
            let needed = needed.max(size.next_multiple_of(data_type.stride));
            return Err(Mistake::new(
                path.span,
                format!("{path} has {size} bytes, and the buffer takes {needed}"),
            ));
        }
        Ok(contents)
    }

    fn text_file(&mut self, data_type: &DataType) -> Parsed<Vec<u64>> {
        let (path, name, contents) = self.file(FileKind::Text)?;
        let mut words = Words::new(&contents);
        let numbers = iter::from_fn(|| words.next_in_any_line()).take_while(|word| word.text != "END");
        numbers.map(|word| Ok(data_type.bits_of(data_type.number(word)?))).collect::<Parsed<_>>().map_err(
            |inner| {
                let line = Sources::new(&[(&name, &contents)]).locate(&[(inner.span, "")])[0].line();
                Mistake::new(path.span, format!("on line {line} of {path}, {}", inner.message.into_text()))
            },
        )
    }

    pub(super) fn copy(&mut self, command: Word<'t>) -> Parsed<Step> {
        let from = self.buffers.read(&mut self.words)?;
        self.words.keyword("TO")?;
        let to = self.buffers.read(&mut self.words)?;
        let span = self.words.span_from(command);
        if self.script.bytes_of(to).is_empty() {
            let size = self.script.bytes_of(from).len();
            self.script.reserve(size as u64, span)?;
            self.script.memory[buffer_id(to)] = vec![0; size];
            self.script.buffers[to].extent = self.script.buffers[from].extent;
        }
        self.check_alike(from, to, command)?;
        self.script.buffers[to].is_written = true;
        Ok(Step::Copy { from: buffer_id(from), to: buffer_id(to) })
    }

    /// Fails unless two buffers have the same type and size.
    pub(super) fn check_alike(&self, first: usize, second: usize, command: Word<'_>) -> Parsed<()> {
        let buffers = &self.script.buffers;
        match buffers[first].data_type.is_like(&buffers[second].data_type) {
            true => self.check_same_size(first, second, command),
            false => Err(Mistake::new(self.words.span_from(command), "these buffers have different types")),
        }
    }

    pub(super) fn check_same_size(&self, first: usize, second: usize, command: Word<'_>) -> Parsed<()> {
        let text = match [first, second].map(|buffer| self.script.bytes_of(buffer).len()) {
            _ if first == second => "this names the same buffer twice".into(),
            [0, 0] => "these buffers are empty".into(),
            [first_size, second_size] if first_size == second_size => return Ok(()),
            [first_size, second_size] => {
                format!("these buffers have different sizes, {first_size} and {second_size} bytes")
            }
        };
        Err(Mistake::new(self.words.span_from(command), text))
    }
}

/// Integers stay exact, and wrap only as they are stored. A series is too short to overflow 128 bits.
fn sum(first: Number, second: Number) -> Number {
    match (first, second) {
        (Number::Integer(first), Number::Integer(second)) => Number::Integer(first + second),
        _ => Number::Double(first.as_f64() + second.as_f64()),
    }
}
