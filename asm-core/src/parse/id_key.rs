//! A key for each id token, computed while tokenizing, by which the parser finds the id quickly.

use std::ops::Range;

use crate::diagnostic::Span;
use crate::lookup::{NameHash, NameIndex};

/// A [`NameKey`] in one word.
#[derive(Clone, Copy, Default)]
pub struct IdKey(pub u32);

pub(super) enum NameKey {
    /// The name starts with a digit but is not a plain number, or the token is not an id.
    None,
    Number(u32),
    /// How many other names [`Serials`] had met before this one.
    Serial(usize),
    Hash(NameHash),
}

impl IdKey {
    /// Above any number of nine digits. The input size limit keeps the serials from reaching the hashes at 2^31.
    const FIRST_SERIAL: u32 = 1 << 30;

    #[inline(always)]
    pub fn of(text: &[u8], name: Range<usize>) -> Self {
        let last_eight = text[..name.end].last_chunk();
        let name = &text[name];
        Self(match (name, last_eight) {
            ([b'1'..=b'9', ..], Some(&bytes)) if name.len() <= 8 => {
                last_digits(bytes, name.len()).unwrap_or(0)
            }
            ([b'0'..=b'9', ..], _) => plain_number(name).unwrap_or(0),
            _ => NameHash::of(name).0,
        })
    }

    #[inline(always)]
    pub(super) fn unpack(self) -> NameKey {
        match self.0 {
            0 => NameKey::None,
            1..Self::FIRST_SERIAL => NameKey::Number(self.0),
            Self::FIRST_SERIAL..NameHash::MARK => NameKey::Serial((self.0 - Self::FIRST_SERIAL) as usize),
            _ => NameKey::Hash(NameHash(self.0)),
        }
    }
}

/// Numbers the distinct names of one file, on the tokenizer's thread. The hash table outgrows the CPU's cache,
/// and on the parser's thread its misses would take a third of the time.
#[derive(Default)]
pub(super) struct Serials {
    index: NameIndex,
    first_mentions: Vec<Span>,
}

impl Serials {
    /// Replaces a hash with a serial, and leaves other keys alone. `span` is that of the id's token.
    #[inline(always)]
    pub fn refine(&mut self, key: IdKey, text: &[u8], span: Span) -> IdKey {
        let NameKey::Hash(hash) = key.unpack() else { return key };
        let new = self.first_mentions.len() as u32;
        let has_name = |serial: u32| text[self.first_mentions[serial as usize].range()] == text[span.range()];
        let serial = self.index.get_or_insert(hash, new, has_name).unwrap_or_else(|| {
            self.first_mentions.push(span);
            new
        });
        IdKey(IdKey::FIRST_SERIAL + serial)
    }
}

/// The value of a name that is a decimal number in its one shortest spelling, and surely fits.
#[inline(always)]
pub(super) fn plain_number(name: &[u8]) -> Option<u32> {
    if !matches!(name, [b'1'..=b'9', ..]) || name.len() > 9 {
        return None;
    }
    name.iter()
        .try_fold(0, |value, digit| digit.is_ascii_digit().then(|| value * 10 + u32::from(digit - b'0')))
}

/// The value of the last `count` of eight bytes, which must be name bytes, if all are digits.
/// It combines neighbouring digits in parallel, in the lanes of a `u64`.
#[inline(always)]
fn last_digits(bytes: [u8; 8], count: usize) -> Option<u32> {
    let digits = (u64::from_le_bytes(bytes) ^ u64::from_le_bytes([b'0'; 8])) & u64::MAX << (8 * (8 - count));
    // Of the bytes that a name may hold, only the digits share their upper half with `0`.
    (digits & u64::from_le_bytes([0xf0; 8]) == 0).then(|| {
        let pairs = (digits * 10 + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
        let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
        fours as u32 * 10_000 + (fours >> 32) as u32
    })
}

#[test]
fn a_number_is_its_own_key() {
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..20_000 {
        let length = random.usize(1..12);
        let digit =
            |at| if at > 0 && random.u8(..20) == 0 { random.alphanumeric() } else { random.digit(10) };
        let name = String::from_iter((0..length).map(digit));
        let number = name.parse().ok().filter(|_| length < 10 && !name.starts_with('0'));
        let text = format!("OpBranch %{name}");
        let key = IdKey::of(text.as_bytes(), text.len() - length..text.len());
        assert_eq!(key.0, number.unwrap_or(0), "{name}");
    }
}
