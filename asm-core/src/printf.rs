//! The conversions in the format of a `DebugPrintf`.

/// One conversion of a format, such as `%v3f`.
pub struct Conversion {
    /// Its offset in the format.
    pub start: usize,
    /// From its `%` to its letter.
    pub text: Vec<u8>,
    /// Whether it prints floats, and not integers.
    pub is_float: bool,
    /// The components of the vector that it prints, or 1.
    pub count: u8,
}

/// `None` for a format that cannot be read. A conversion has flags, a width and a precision,
/// then `vN` for a vector, and a letter that `l` may precede or follow.
pub fn conversions(format: &[u8]) -> Option<Vec<Conversion>> {
    let mut all = Vec::new();
    let mut rest = format;
    while let from_percent @ [_, flags @ ..] = &rest[rest.iter().take_while(|&&byte| byte != b'%').count()..]
    {
        let length = 2 + flags.iter().take_while(|&byte| b"0123456789.-+ #*vlh".contains(byte)).count();
        let (text, after) = from_percent.split_at_checked(length)?;
        rest = after;
        let is_float = match text[length - 1] {
            b'%' if length == 2 => continue,
            b'a' | b'A' | b'e' | b'E' | b'f' | b'F' | b'g' | b'G' => true,
            b'd' | b'i' | b'o' | b'u' | b'x' | b'X' | b'p' => false,
            _ => return None,
        };
        let count = text
            .get(text.iter().take_while(|&&byte| byte != b'v').count() + 1)
            .map_or(1, |digit| digit.wrapping_sub(b'0'));
        let start = format.len() - rest.len() - length;
        all.push(Conversion { start, text: text.into(), is_float, count });
    }
    Some(all)
}
