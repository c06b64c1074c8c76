//! Sums up a layout in one number, so that the runner can tell whether a Rust struct is laid out as a module's variable is.
//!
//! The digest covers the type of each scalar, and each offset, length and stride. It leaves out names, which a module may lack.

/// `name` is such as `u32` or `bf16`.
pub const fn scalar(name: &str) -> u64 {
    let (mut digest, mut rest) = (0, name.as_bytes());
    while let [byte, after @ ..] = rest {
        (digest, rest) = (mix(digest, *byte as u64), after);
    }
    digest
}

/// A vector, a matrix's columns or an array. A runtime array has no `length`.
pub const fn list(element: u64, length: Option<u64>, stride: u64) -> u64 {
    let length = if let Some(length) = length { length } else { u64::MAX };
    mix(mix(element, length), stride)
}

/// Takes the offset and the digest of each member, in any order. A struct that only wraps a value has the digest of that value.
pub const fn members(mut members: &[(u64, u64)]) -> u64 {
    let mut sum = 0_u64;
    while let [(offset, digest), rest @ ..] = members {
        sum = sum.wrapping_add(if *offset == 0 { *digest } else { mix(*digest, *offset) });
        members = rest;
    }
    sum
}

/// The standard library's hashers cannot run in a constant.
const fn mix(digest: u64, number: u64) -> u64 {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    let product = (digest.wrapping_add(1).wrapping_mul(ODD).rotate_left(32) ^ number).wrapping_mul(ODD);
    product ^ (product >> 29)
}
