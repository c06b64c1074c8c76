//! Prints one instruction.

use std::io::Write as _;

use crate::binary::string_bytes;
use crate::decode::{DecodeError, Decoded, Field, result_id};
use crate::diagnostic::printable_lines;
use crate::grammar::{Entry, Opcode};
use crate::id::IdNumber;
use crate::number::push_decimal;
use crate::tokenizer::length_before;

pub(super) const GREY: &[u8] = b"\x1b[1;30m";
pub(super) const RESET: &[u8] = b"\x1b[0m";
const RED: &[u8] = b"\x1b[31m";
const GREEN: &[u8] = b"\x1b[32m";
const YELLOW: &[u8] = b"\x1b[33m";
const BLUE: &[u8] = b"\x1b[34m";

pub struct Printer<N> {
    /// Appends an id's name, without its `%`.
    pub name: N,
    /// The column of the opcodes.
    pub indent: usize,
    pub color: bool,
    pub hide_controls: bool,
}

impl<N: Fn(IdNumber, &mut Vec<u8>)> Printer<N> {
    #[inline(always)]
    pub(super) fn paint(&self, code: &[u8], out: &mut Vec<u8>) {
        if self.color {
            out.extend_from_slice(code);
        }
    }

    /// `nesting` is the number of spaces between the result and the opcode.
    #[inline(always)]
    pub fn instruction(
        &self,
        entry: &Entry,
        words: &[u32],
        fields: &[Field],
        nesting: usize,
        out: &mut Vec<u8>,
    ) {
        match result_id(entry, words) {
            Some(id) => self.result(id, out),
            None => pad(self.indent, out),
        }
        pad(nesting, out);
        out.extend_from_slice(entry.name.as_bytes());
        for field in fields {
            match field.value {
                Decoded::Result(_) => {}
                Decoded::Id(id) if !self.color => {
                    out.extend_from_slice(b" %");
                    (self.name)(id, out);
                }
                _ => {
                    out.push(b' ');
                    self.operand(field, words, out);
                }
            }
        }
    }

    #[inline(always)]
    fn result(&self, id: IdNumber, out: &mut Vec<u8>) {
        self.paint(BLUE, out);
        let start = out.len();
        out.push(b'%');
        (self.name)(id, out);
        let length = out.len() - start;
        let padding = self.indent.saturating_sub(length + " = ".len());
        if padding > 0 {
            // Fixed-size copies are several times cheaper than moving the name by its own length.
            pad(16, out);
            let name: [u8; 16] = *out[start..].first_chunk().expect("16 spaces were just added");
            out.truncate(start);
            pad(padding, out);
            out.extend_from_slice(&name);
            out.truncate(start + padding + length);
        }
        self.paint(RESET, out);
        out.extend_from_slice(b" = ");
    }

    #[inline(never)]
    pub(super) fn operand(&self, field: &Field, words: &[u32], out: &mut Vec<u8>) {
        match field.value {
            Decoded::Id(id) | Decoded::Result(id) => {
                self.paint(YELLOW, out);
                out.push(b'%');
                (self.name)(id, out);
            }
            Decoded::Number(number_type, bits) => {
                self.paint(RED, out);
                number_type.print(bits, out);
                self.paint(RESET, out);
            }
            Decoded::String(length) => self.string(&words[field.word..][..length], out),
            Decoded::Enumerant(enumerant) => out.extend_from_slice(enumerant.name.as_bytes()),
            Decoded::Mask(table, mask) => {
                let none = table.by_value(0).filter(|_| mask == 0);
                for (index, bit) in table.bits(mask).flatten().chain(none).enumerate() {
                    out.extend((index > 0).then_some(b'|'));
                    out.extend_from_slice(bit.name.as_bytes());
                }
            }
            Decoded::Extended(instruction, number) => {
                self.paint(RED, out);
                match instruction {
                    Some(instruction) => out.extend_from_slice(instruction.name.as_bytes()),
                    None => push_decimal(number.into(), out),
                }
            }
            Decoded::Operation(operation) => {
                self.paint(RED, out);
                out.extend_from_slice(&operation.name.as_bytes()[2..]);
            }
        }
        self.paint(RESET, out);
    }

    fn string(&self, words: &[u32], out: &mut Vec<u8>) {
        out.push(b'"');
        self.paint(GREEN, out);
        let start = out.len();
        for word in words {
            out.extend_from_slice(&word.to_le_bytes());
        }
        let plain_end = start + length_before([0, b'"', b'\\'], &out[start..]);
        let needs_escapes = out.get(plain_end).is_some_and(|&byte| byte != 0);
        out.truncate(plain_end);
        if needs_escapes {
            for byte in string_bytes(words).skip(plain_end - start) {
                out.extend(matches!(byte, b'"' | b'\\').then_some(b'\\'));
                out.push(byte);
            }
        }
        if self.hide_controls {
            let visible = printable_lines(&out.split_off(start));
            out.extend_from_slice(visible.as_bytes());
        }
        self.paint(RESET, out);
        out.push(b'"');
    }

    /// Prints an instruction as raw words, which assemble to the same words. The ids among `fields` appear by name.
    pub fn raw(&self, error: DecodeError, words: &[u32], fields: &[Field], out: &mut Vec<u8>) {
        if error.is_wrong_word_count() {
            for (index, line) in words.chunks(8).enumerate() {
                out.extend((index > 0).then_some(b'\n'));
                pad(self.indent, out);
                for word in line {
                    let _ = write!(out, "!{word:#010x} ");
                }
                out.pop();
            }
            return;
        }
        pad(self.indent, out);
        let _ = write!(out, "OpUnknown({}, {})", Opcode::of(words[0]).0, words.len());
        let mut ids = fields.iter().filter(|field| field.operand.kind.is_id()).peekable();
        for (at, &word) in words.iter().enumerate().skip(1) {
            out.push(b' ');
            match ids.next_if(|field| field.word == at) {
                Some(field) => self.operand(field, words, out),
                None => push_decimal(word.into(), out),
            }
        }
    }
}

#[inline(always)]
pub fn pad(spaces: usize, out: &mut Vec<u8>) {
    let end = out.len() + spaces;
    while out.len() < end {
        out.extend_from_slice(&[b' '; 16]);
    }
    out.truncate(end);
}

/// The length of a line without its colour codes.
pub(super) fn visible_length(line: &[u8]) -> usize {
    let mut pieces = line.split(|&byte| byte == 0x1b);
    let after_code =
        |piece: &[u8]| piece.len().saturating_sub(piece.iter().take_while(|&&byte| byte != b'm').count() + 1);
    pieces.next().map_or(0, <[u8]>::len) + pieces.map(after_code).sum::<usize>()
}
