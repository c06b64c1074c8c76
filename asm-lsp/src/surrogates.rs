//! Editors count in UTF-16, and so can send half of a surrogate pair, which no Rust string can hold.

/// Replaces each unpaired `\uD800` to `\uDFFF` in JSON with `\ufffd`, which is also one UTF-16 unit long.
pub fn replace_lone_surrogates(json: &mut [u8]) {
    const ESCAPE_LENGTH: usize = r"\ufffd".len();
    let mut offset = 0;
    while offset < json.len() {
        match escaped_unit(json, offset) {
            Some(0xd800..=0xdbff)
                if matches!(escaped_unit(json, offset + ESCAPE_LENGTH), Some(0xdc00..=0xdfff)) =>
            {
                offset += 2 * ESCAPE_LENGTH;
            }
            Some(0xd800..=0xdfff) => {
                json[offset..][..ESCAPE_LENGTH].copy_from_slice(br"\ufffd");
                offset += ESCAPE_LENGTH;
            }
            // The escaped character may be a backslash, which starts no escape.
            _ if json[offset] == b'\\' => offset += 2,
            _ => offset += 1,
        }
    }
}

/// The value of a `\uXXXX` at an offset.
fn escaped_unit(json: &[u8], offset: usize) -> Option<u16> {
    let digits = json.get(offset..)?.strip_prefix(br"\u")?.get(..4)?;
    u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
}

#[test]
fn a_string_is_read_as_the_standard_library_reads_its_utf_16() {
    let mut random = fastrand::Rng::with_seed(0);
    let pieces: [(&str, &[u16]); 5] = [
        (r"\ud83d", &[0xd83d]),
        (r"\uDE00", &[0xde00]),
        (r"\u00e9", &[0xe9]),
        (r"\\", &[0x5c]),
        ("ud83d", &[0x75, 0x64, 0x38, 0x33, 0x64]),
    ];
    for _ in 0..500 {
        let (escaped, units): (String, Vec<_>) = (0..6).map(|_| random.choice(pieces).unwrap()).unzip();
        let mut json = format!("\"{escaped}\"").into_bytes();
        replace_lone_surrogates(&mut json);
        assert_eq!(
            serde_json::from_slice::<String>(&json).unwrap(),
            String::from_utf16_lossy(&units.concat())
        );
    }
}
