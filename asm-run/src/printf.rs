//! The text of a `DebugPrintf`, and of a kernel's `printf`.

use fish_printf::{Arg, printf_c_locale};

use crate::value::{Level, Number, View, one_line};
use spirv_asm_core::number::{Scalar, low_bits, sign_extended};
use spirv_asm_core::printf::{Conversion, conversions};
use spirv_asm_exec::PrintArgument;

/// A width or a precision has at most this many digits, so that a format cannot ask for gigabytes.
const MOST_DIGITS: usize = 3;

/// A value that does not suit its conversion is shown as a watch shows it. The checks warn of such formats.
pub(crate) fn format(format: &str, values: &[View<'_>]) -> String {
    let Some(conversions) = conversions(format.as_bytes()) else {
        return values.iter().fold(format.into(), |text, &value| format!("{text} {}", one_line(value)));
    };
    let mut text = String::new();
    let mut rest = 0;
    for (conversion, &value) in conversions.iter().zip(values) {
        text += &format[rest..conversion.start].replace("%%", "%");
        rest = conversion.start + conversion.text.len();
        let View::Part { shape, .. } = value else { continue };
        let bits = (8 * shape.size / shape.leaves.max(1)) as u32;
        // The specification of the set spells a 64-bit integer `%ul`.
        rest += usize::from(bits == 64 && conversion.text.ends_with(b"u") && format[rest..].starts_with('l'));
        text += &convert(conversion, value, bits).unwrap_or_else(|| one_line(value));
    }
    text + &format[rest..].replace("%%", "%")
}

/// `bits` is the width of each scalar.
fn convert(conversion: &Conversion, value: View<'_>, bits: u32) -> Option<String> {
    let mut text = str::from_utf8(&conversion.text).ok()?.replace(['l', 'h'], "");
    if let Some(vector) = text.find('v') {
        text.replace_range(vector..(vector + 2).min(text.len() - 1), "");
    }
    if is_too_wide(&text) {
        return None;
    }
    let one = |component: View<'_>| match component.level() {
        Level::Number(number) => convert_number(&text, number, bits),
        _ => None,
    };
    match value.level() {
        Level::List(count) => {
            Some((0..count).map(|index| one(value.part(index))).collect::<Option<Vec<_>>>()?.join(", "))
        }
        _ => one(value),
    }
}

fn is_too_wide(conversion: &str) -> bool {
    conversion.split(|character: char| !character.is_ascii_digit()).any(|digits| digits.len() > MOST_DIGITS)
}

/// `conversion` has no vector size and no length modifier. Only the low `bits` of an integer count.
fn convert_number(conversion: &str, number: Number, bits: u32) -> Option<String> {
    let takes_float = conversion.ends_with(['a', 'A', 'e', 'E', 'f', 'F', 'g', 'G']);
    let argument = match (number, takes_float) {
        (Number::Single(_) | Number::Double(_), true) => Arg::Float(number.as_f64()),
        (Number::Bool(value), false) => Arg::UInt(value.into()),
        // The conversion says whether an integer has a sign, as in C.
        (Number::Integer(value), false) => match conversion.ends_with(['d', 'i']) {
            true => Arg::SInt(sign_extended(value as u64, bits), 64),
            false => Arg::UInt(low_bits(value as u64, bits)),
        },
        _ => return None,
    };
    let mut printed = String::new();
    printf_c_locale(&mut printed, conversion, &mut [argument]).ok().map(|_| printed)
}

/// How an argument is shown where it does not suit its conversion.
fn plain_text(argument: &PrintArgument) -> String {
    match argument {
        PrintArgument::Numbers(scalar, components) => {
            let texts = components.iter().map(|&bits| Number::from_bits(*scalar, bits).to_string());
            Vec::from_iter(texts).join(",")
        }
        PrintArgument::Pointer { address, .. } => format!("{address:#x}"),
    }
}

/// Formats as OpenCL C's `printf` does. Where that is undefined, a conversion that cannot be read or has no argument
/// stays as it is written, and an argument that does not suit its conversion is shown without it.
pub(crate) fn format_kernel(format: &[u8], arguments: &[PrintArgument]) -> String {
    let mut arguments = arguments.iter();
    // Several conversions may each give a part of one character.
    let mut text = Vec::new();
    let mut rest = before_nul(format);
    while let Some(&byte) = rest.split_off_first() {
        if byte != b'%' || skip(&mut rest, "%") {
            text.push(byte);
        } else if let Some((conversion, after)) = KernelConversion::parse(rest)
            && let Some(argument) = arguments.next()
        {
            text.extend(conversion.convert(argument).unwrap_or_else(|| plain_text(argument).into()));
            rest = after;
        } else {
            text.push(byte);
        }
    }
    String::from_utf8_lossy(&text).into()
}

/// `%[flags][width][.precision][vN][length]letter`.
struct KernelConversion<'f> {
    flags: &'f str,
    width: &'f str,
    /// With its point, or empty.
    precision: &'f str,
    /// The `N` of a vector.
    count: Option<usize>,
    /// The width that its length modifier states.
    bits: Option<u32>,
    letter: u8,
}

impl<'f> KernelConversion<'f> {
    /// `rest` starts after the `%`. Also returns what follows the conversion.
    fn parse(mut rest: &'f [u8]) -> Option<(Self, &'f [u8])> {
        const DIGITS: &[u8] = b"0123456789";
        const LENGTHS: [(&str, u32); 5] = [("hh", 8), ("hl", 32), ("h", 16), ("ll", 64), ("l", 64)];
        let flags = take_all(&mut rest, b"-+ #0");
        let width = take_all(&mut rest, DIGITS);
        let precision = take_all(&mut rest, b".0123456789");
        let count = if skip(&mut rest, "v") { Some(take_all(&mut rest, DIGITS).parse().ok()?) } else { None };
        let bits = LENGTHS.into_iter().find_map(|(modifier, bits)| skip(&mut rest, modifier).then_some(bits));
        let &letter = rest.split_off_first().filter(|letter| b"diouxXaAeEfFgGcsp".contains(letter))?;
        Some((Self { flags, width, precision, count, bits, letter }, rest))
    }

    /// `None` if the argument does not suit it, or if it is too wide.
    fn convert(&self, argument: &PrintArgument) -> Option<Vec<u8>> {
        use PrintArgument::{Numbers, Pointer};
        if is_too_wide(self.width) || is_too_wide(self.precision) {
            return None;
        }
        match (self.letter, argument) {
            (b's', Pointer { text, .. }) => {
                let text = before_nul(text.as_ref()?);
                let most = self.precision.strip_prefix('.').map(|digits| digits.parse().unwrap_or(0));
                Some(self.padded(most.and_then(|most| text.get(..most)).unwrap_or(text)))
            }
            (b'p', Pointer { .. }) => Some(self.padded(plain_text(argument).as_bytes())),
            (b'c', Numbers(Scalar::Int { .. }, components)) if components.len() == 1 => {
                Some(self.padded(&[components[0] as u8]))
            }
            (b's' | b'p' | b'c', _) | (_, Pointer { .. }) => None,
            (_, Numbers(scalar, components)) => self.convert_numbers(*scalar, components).map(Vec::from),
        }
    }

    fn convert_numbers(&self, scalar: Scalar, components: &[u64]) -> Option<String> {
        if components.len() != self.count.unwrap_or(1) {
            return None;
        }
        let conversion =
            format!("%{}{}{}{}", self.flags, self.width, self.precision, char::from(self.letter));
        // Without a length modifier a scalar is an `int`, and a vector has its own width.
        let stated_bits = self.bits.unwrap_or(if self.count.is_some() { 64 } else { 32 });
        let width = stated_bits.min(scalar.width());
        let one = |&bits: &u64| convert_number(&conversion, Number::from_bits(scalar, bits), width);
        Some(components.iter().map(one).collect::<Option<Vec<_>>>()?.join(","))
    }

    /// A width counts bytes, as in C.
    fn padded(&self, text: &[u8]) -> Vec<u8> {
        let spaces = vec![b' '; self.width.parse().unwrap_or(0_usize).saturating_sub(text.len())];
        if self.flags.contains('-') { [text, &spaces].concat() } else { [&spaces, text].concat() }
    }
}

fn before_nul(text: &[u8]) -> &[u8] {
    text.split(|&byte| byte == 0).next().unwrap_or_default()
}

/// Removes `prefix` if `rest` starts with it, and returns whether it did.
fn skip(rest: &mut &[u8], prefix: &str) -> bool {
    rest.strip_prefix(prefix.as_bytes()).map(|after| *rest = after).is_some()
}

/// Removes and returns the start of `rest` that consists of the ASCII characters in `allowed`.
fn take_all<'f>(rest: &mut &'f [u8], allowed: &[u8]) -> &'f str {
    let length = rest.iter().take_while(|byte| allowed.contains(byte)).count();
    rest.split_off(..length).and_then(|taken| str::from_utf8(taken).ok()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;
    use spirv_asm_core::number::FloatFormat::{self, F16, F32, F64};

    fn integers(width: u32, values: &[i64]) -> PrintArgument {
        let components = values.iter().map(|&value| low_bits(value as u64, width));
        PrintArgument::Numbers(Scalar::Int { width, signed: false }, components.collect())
    }

    fn floats(format: FloatFormat, values: &[f64]) -> PrintArgument {
        let components = values.iter().map(|&value| format.nearest(value).unwrap());
        PrintArgument::Numbers(Scalar::Float(format), components.collect())
    }

    fn int(value: i64) -> PrintArgument {
        integers(32, &[value])
    }

    fn double(value: f64) -> PrintArgument {
        floats(F64, &[value])
    }

    fn string(text: &str) -> PrintArgument {
        PrintArgument::Pointer { address: 0x40, text: Some(text.into()) }
    }

    fn pointer(address: u64) -> PrintArgument {
        PrintArgument::Pointer { address, text: None }
    }

    #[track_caller]
    fn check(format: &str, arguments: &[PrintArgument], expected: &str) {
        assert_eq!(format_kernel(format.as_bytes(), arguments), expected);
    }

    /// The expected texts are glibc's.
    #[test]
    fn numbers_print_as_in_c() {
        check("%d %i %u %o %#x %X%%", &[-1, -2, -1, 8, 255, 255].map(int), "-1 -2 4294967295 10 0xff FF%");
        check(
            "[%5d|%-5d|%05d|%+d|% d|%.3d|%08.3d|%.0d|%#o]",
            &[42, 42, -42, 42, 42, 42, 42, 0, 8].map(int),
            "[   42|42   |-0042|+42| 42|042|     042||010]",
        );
        check("%hhd %hhu %hd %hx", &[456, 456, 98304, -1].map(int), "-56 200 -32768 ffff");
        let longs = [-5_000_000_000, -1].map(|value| integers(64, &[value]));
        check("%ld %lu", &longs, "-5000000000 18446744073709551615");
        check(
            "%f %.2e %g %G %a %#.0f",
            &[1.5, 12345.678, 0.0001, 1e-10, 1.5, 2.0].map(double),
            "1.500000 1.23e+04 0.0001 1E-10 0x1.8p+0 2.",
        );
        let special = [f64::INFINITY, f64::NEG_INFINITY, f64::NAN, f64::INFINITY];
        check("%f %F %5f %05f", &special.map(double), "inf -INF   nan   inf");
    }

    /// The expected texts are glibc's.
    #[test]
    fn characters_strings_and_pointers_print_as_in_c() {
        check("[%c|%3c|%-3c]", &[97, 256 + 98, 99].map(int), "[a|  b|c  ]");
        check("[%s|%6s|%-6s|%.2s|%5.1s|%.s]", &["text"; 6].map(string), "[text|  text|text  |te|    t|]");
        check("[%4s|%c%c]", &[string("é"), int(0xc3), int(0xa9)], "[  é|é]");
        check("[%p|%8p|%-8p]", &[0x1000, 0xab, 0xab].map(pointer), "[0x1000|    0xab|0xab    ]");
    }

    /// The expected texts are PoCL's, other than for halves, which its OpenCL C may lack.
    #[test]
    fn each_component_of_a_vector_is_converted() {
        check("%5.2v4hlf", &[floats(F32, &[1.0, -2.5, 0.25, 100.0])], " 1.00,-2.50, 0.25,100.00");
        check("%v16hhd", &[integers(8, &Vec::from_iter(-8..8))], "-8,-7,-6,-5,-4,-3,-2,-1,0,1,2,3,4,5,6,7");
        check("%#v3hx", &[integers(16, &[1, 255, -1])], "0x1,0xff,0xffff");
        check("%v2ld", &[integers(64, &[-1, 5_000_000_000])], "-1,5000000000");
        check("%v2hf", &[floats(F16, &[1.5, -0.25])], "1.500000,-0.250000");
    }

    #[test]
    fn a_mismatch_still_shows_the_format_and_the_arguments() {
        check("%d %5d %", &[int(1)], "1 %5d %");
        check("%y %n %vd %d", &[int(1), int(2)], "%y %n %vd 1");
        check(
            "%d %f %s %s %d",
            &[double(1.5), int(2), int(3), pointer(16), string("a")],
            "1.5 2 3 0x10 0x40",
        );
        check("%v4hlx %x", &[integers(32, &[10, 11]), integers(32, &[12, 13])], "10,11 12,13");
        check("%.1s|%s\0%d", &[string("é"), string("a\0b"), int(1)], "\u{fffd}|a");
    }

    #[test]
    fn widths_and_precisions_are_limited() {
        check("%999d", &[int(7)], &format!("{:999}", 7));
        check("%1000d %.1000f %99999999999999999999c", &[int(7), double(0.5), int(97)], "7 0.5 97");
    }

    #[test]
    fn no_format_panics() {
        let mut random = fastrand::Rng::with_seed(0);
        for _ in 0..50_000 {
            let mut format = Vec::new();
            for choices in [&b"%"[..], b"-+ #0%", b"0129*", b".", b"019", b"v", b"0124", b"hl", b"hl\xff"] {
                format.extend(random.choice(choices).filter(|_| choices == b"%" || random.u8(..3) == 0));
            }
            format.extend(random.choice(b"diouxXaAeEfFgGcspn%\0"));
            let bits = random.u64(..) >> random.u32(..64);
            let scalars = [Scalar::Bool, Scalar::I32, Scalar::U32, Scalar::Float(F16), Scalar::Float(F64)];
            let argument = match random.u8(..8) {
                0 => pointer(bits),
                1 => string("äö"),
                2 => double(f64::from_bits(random.u64(..))),
                _ => PrintArgument::Numbers(random.choice(scalars).unwrap(), vec![bits; random.usize(..3)]),
            };
            format_kernel(&format, &[argument]);
        }
    }
}
