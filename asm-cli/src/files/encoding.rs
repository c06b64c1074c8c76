//! The encodings in which a text file may be stored. The assembler works on UTF-8.

use std::borrow::Cow;
use std::io;

use encoding_rs::{UTF_16BE, UTF_16LE};

#[derive(Clone, Copy)]
pub enum Encoding {
    /// UTF-8, or no text at all. The bytes are used as they are.
    Plain,
    Utf16LittleEndian,
    Utf16BigEndian,
}

impl Encoding {
    /// Converts UTF-16 with a byte order mark to UTF-8. Any other bytes stay as they are.
    pub fn decode(bytes: Vec<u8>) -> io::Result<(Vec<u8>, Self)> {
        let (encoding, decoder, units) = match &bytes[..] {
            [0xff, 0xfe, units @ ..] => (Self::Utf16LittleEndian, UTF_16LE, units),
            [0xfe, 0xff, units @ ..] => (Self::Utf16BigEndian, UTF_16BE, units),
            _ => return Ok((bytes, Self::Plain)),
        };
        let reason = "it starts as UTF-16, but has half of a surrogate pair or an odd number of bytes";
        let text = decoder.decode_without_bom_handling_and_without_replacement(units);
        let text = text.ok_or_else(|| io::Error::new(io::ErrorKind::InvalidData, reason))?;
        Ok((text.into_owned().into_bytes(), encoding))
    }

    /// The inverse of [`Self::decode`].
    pub fn encode(self, text: &[u8]) -> Cow<'_, [u8]> {
        let to_bytes = match self {
            Self::Plain => return text.into(),
            Self::Utf16LittleEndian => u16::to_le_bytes,
            Self::Utf16BigEndian => u16::to_be_bytes,
        };
        let text = String::from_utf8_lossy(text);
        "\u{feff}".encode_utf16().chain(text.encode_utf16()).flat_map(to_bytes).collect()
    }
}
