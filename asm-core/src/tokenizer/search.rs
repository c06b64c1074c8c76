//! Finds the end of the plain bytes of a string or a comment.

/// How many bytes come before the first that is one of `stops`.
#[inline(always)]
#[doc(hidden)]
pub fn length_before<const N: usize>(stops: [u8; N], bytes: &[u8]) -> usize {
    let found = match stops[..] {
        [stop] => memchr::memchr(stop, bytes),
        [first, second] => memchr::memchr2(first, second, bytes),
        [first, second, third] => memchr::memchr3(first, second, third, bytes),
        _ => unreachable!("memchr searches for one to three bytes"),
    };
    found.unwrap_or(bytes.len())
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
