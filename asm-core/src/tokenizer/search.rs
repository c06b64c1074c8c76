//! Skips the plain bytes of a string or a comment, eight at a time.

/// How many bytes come before the first that is one of `stops`.
#[inline(always)]
pub fn length_before<const N: usize>(stops: [u8; N], bytes: &[u8]) -> usize {
    const EACH_BYTE: u64 = u64::MAX / 0xff;
    let (eights, rest) = bytes.as_chunks();
    for (index, &eight) in eights.iter().enumerate() {
        // Subtracting sets the top bit of a zero byte. Only later bytes can be set wrongly, by its borrow.
        let found = stops.iter().fold(0, |found, &stop| {
            let differences = u64::from_le_bytes(eight) ^ (EACH_BYTE * u64::from(stop));
            found | (differences.wrapping_sub(EACH_BYTE) & !differences & (EACH_BYTE << 7))
        });
        if found != 0 {
            return index * 8 + found.trailing_zeros() as usize / 8;
        }
    }
    eights.len() * 8 + rest.iter().take_while(|byte| !stops.contains(byte)).count()
}

#[test]
fn the_first_stop_is_found() {
    let mut random = fastrand::Rng::with_seed(3);
    let stops = [0, b'"', b'\\'];
    for _ in 0..20_000 {
        let bytes = Vec::from_iter((0..random.usize(..100)).map(|_| random.u8(..)));
        let expected = bytes.iter().position(|byte| stops.contains(byte)).unwrap_or(bytes.len());
        assert_eq!(length_before(stops, &bytes), expected, "{bytes:?}");
    }
}
