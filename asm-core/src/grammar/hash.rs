//! The hash functions that the table generator and the lookups share.
//!
//! The results fit 16 bits, so an index built on the host is right on any target.

const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;

/// Reads both ends of the name only, which tell the grammar's names apart well enough.
#[inline]
pub fn of_name(name: &[u8]) -> usize {
    let (head, tail) = if let (Some(head), Some(tail)) = (name.first_chunk(), name.last_chunk()) {
        (u64::from_le_bytes(*head), u64::from_le_bytes(*tail))
    } else if let (Some(head), Some(tail)) = (name.first_chunk(), name.last_chunk()) {
        (u32::from_le_bytes(*head).into(), u32::from_le_bytes(*tail).into())
    } else {
        (name.iter().fold(0, |bits, &byte| bits << 8 | u64::from(byte)), 0)
    };
    let mixed = (head ^ name.len() as u64).wrapping_mul(MULTIPLIER).rotate_left(29) ^ tail;
    (mixed.wrapping_mul(MULTIPLIER) >> 48) as usize
}

#[inline]
pub fn of_value(value: u32) -> usize {
    (u64::from(value).wrapping_mul(MULTIPLIER) >> 48) as usize
}
