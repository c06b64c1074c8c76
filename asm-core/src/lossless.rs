//! The comments by which a text determines every byte of its binary. `docs/lossless.md` has the format,
//! which stored texts rely on.

use std::io::Write as _;

use foldhash::HashMap;

use crate::binary::{Framing, Header};
use crate::diagnostic::{Code, Log, Message, Span, quoted};
use crate::id::IdNumber;
use crate::number::parse_u32;
use crate::target::Version;

const MARKER: &str = "; spirv-asm lossless ";
const FORMAT: &str = "1";
const HEADER: &str = "; Header:";
pub const PIN: &str = "; Id:";

/// A line of the header cannot be read.
struct Damaged;

#[derive(Default)]
pub struct LosslessHeader {
    /// Overrides the `; Version:` comment, which cannot spell every word.
    pub version: Option<Version>,
    pub generator: u32,
    pub bound: u32,
    /// The bound stays as it is even if ids lie beyond it.
    pub bound_is_false: bool,
    pub schema: u32,
    pub framing: Framing,
    pub pins: HashMap<Vec<u8>, IdNumber>,
}

impl LosslessHeader {
    /// `None` if none of the leading comments is the marker.
    pub fn read(text: &[u8], mut comments: impl Iterator<Item = Span>, log: &mut Log) -> Option<Self> {
        let after = |span: Span, prefix: &str| {
            text[span.range()].strip_prefix(prefix.as_bytes()).map(<[u8]>::trim_ascii)
        };
        let (span, format) = comments.find_map(|span| Some((span, after(span, MARKER)?)))?;
        let mut record = Self::default();
        if format != FORMAT.as_bytes() {
            log.error(Code::LOSSLESS_HEADER, span, || {
                Message::new(format!("unknown lossless format {}", quoted(format)))
                    .help("a later release may read it")
            });
            return Some(record);
        }
        for span in comments {
            let (outcome, form) = match (after(span, HEADER), after(span, PIN)) {
                (Some(fields), _) => (
                    words(fields).try_for_each(|field| record.read_field(field)),
                    "; Header: generator=0x00080001 bound=9 schema=0",
                ),
                (_, Some(pin)) => (record.read_pin(pin), "; Id: %name 7"),
                _ => continue,
            };
            if outcome.is_err() {
                log.error(Code::LOSSLESS_HEADER, span, || {
                    Message::new("this line of the lossless header is damaged")
                        .note(format!("its form is `{form}`"))
                });
            }
        }
        Some(record)
    }

    fn read_field(&mut self, field: &[u8]) -> Result<(), Damaged> {
        let (key, value) = str::from_utf8(field).or(Err(Damaged))?.split_once('=').ok_or(Damaged)?;
        let number = |text: &str| parse_u32(text.as_bytes()).or(Err(Damaged));
        match key {
            "version" => self.version = Some(Version(number(value)?)),
            "generator" => self.generator = number(value)?,
            "bound" | "false-bound" => {
                self.bound = number(value)?;
                self.bound_is_false = key != "bound";
            }
            "schema" => self.schema = number(value)?,
            "order" if value == "big" => self.framing.big_endian = true,
            "tail" => {
                self.framing.tail.clear();
                for byte in value.split(',') {
                    self.framing.tail.push(u8::try_from(number(byte)?).or(Err(Damaged))?);
                }
            }
            _ => return Err(Damaged),
        }
        Ok(())
    }

    fn read_pin(&mut self, pin: &[u8]) -> Result<(), Damaged> {
        let mut parts = words(pin);
        let name = parts.next().and_then(|name| name.strip_prefix(b"%")).ok_or(Damaged)?;
        let number = parse_u32(parts.next().ok_or(Damaged)?).or(Err(Damaged))?;
        let is_valid = parts.next().is_none() && self.pins.insert(name.into(), IdNumber(number)).is_none();
        if is_valid { Ok(()) } else { Err(Damaged) }
    }
}

fn words(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
}

pub fn write_header(
    header: Header,
    framing: &Framing,
    highest_id: IdNumber,
    version_is_shown: bool,
    out: &mut Vec<u8>,
) {
    let Header { version, generator, bound, schema } = header;
    let _ = write!(out, "{MARKER}{FORMAT}\n{HEADER}");
    if !version_is_shown || !version.is_known() {
        let _ = write!(out, " version={:#010x}", version.0);
    }
    let bound_key = if highest_id.0 < bound { "bound" } else { "false-bound" };
    let _ = write!(out, " generator={generator:#010x} {bound_key}={bound} schema={schema}");
    if framing.big_endian {
        out.extend(b" order=big");
    }
    for (index, byte) in framing.tail.iter().enumerate() {
        let _ = write!(out, "{}{byte:#04x}", if index == 0 { " tail=" } else { "," });
    }
    out.push(b'\n');
}

pub fn write_pin(name: &[u8], id: IdNumber, out: &mut Vec<u8>) {
    let _ = write!(out, "{PIN} %");
    out.extend_from_slice(name);
    let _ = writeln!(out, " {}", id.0);
}
