//! The text of a `DebugPrintf`.

use fish_printf::{Arg, printf_c_locale};

use crate::value::{Level, Number, View, one_line};
use spirv_asm_core::number::{low_bits, sign_extended};
use spirv_asm_core::printf::{Conversion, conversions};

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
    if text.split(|character: char| !character.is_ascii_digit()).any(|digits| digits.len() > MOST_DIGITS) {
        return None;
    }
    let one = |component: View<'_>| {
        let argument = match component.level() {
            Level::Number(number @ (Number::Single(_) | Number::Double(_))) if conversion.is_float => {
                Arg::Float(number.as_f64())
            }
            Level::Number(Number::Bool(value)) if !conversion.is_float => Arg::UInt(value.into()),
            // The conversion says whether an integer has a sign, as in C.
            Level::Number(Number::Integer(value)) if !conversion.is_float => match text.ends_with(['d', 'i'])
            {
                true => Arg::SInt(sign_extended(value as u64, bits), 64),
                false => Arg::UInt(low_bits(value as u64, bits)),
            },
            _ => return None,
        };
        let mut printed = String::new();
        printf_c_locale(&mut printed, text.as_str(), &mut [argument]).ok().map(|_| printed)
    };
    match value.level() {
        Level::List(count) => {
            Some((0..count).map(|index| one(value.part(index))).collect::<Option<Vec<_>>>()?.join(", "))
        }
        _ => one(value),
    }
}
