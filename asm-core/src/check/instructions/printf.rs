//! The format of a `DebugPrintf` against its arguments.

use foldhash::HashMap;

use crate::check::context::{Context, Progress};
use crate::diagnostic::{Check, Message, quoted};
use crate::id::Id;
use crate::module::Instruction;
use crate::typing::Class;

/// One conversion of a format, such as `%v3f`.
struct Conversion {
    text: Vec<u8>,
    is_float: bool,
    count: u8,
}

/// Each format is read once, however many calls use it. `None` is one that we cannot read.
#[derive(Default)]
pub(super) struct Formats(HashMap<Id, Option<Vec<Conversion>>>);

impl Formats {
    pub fn check(&mut self, cx: &Context<'_>, call: Instruction<'_>) -> Progress {
        call.extended_set().filter(|set| set.name() == "NonSemantic.DebugPrintf" && !call.has_hole())?;
        let [format] = call.first_ids()?;
        let read = || {
            conversions(&cx.sound_definition(format.id).filter(|it| it.result_type().is_none())?.string()?)
        };
        let conversions = self.0.entry(format.id).or_insert_with(read).as_ref()?;
        let warn = |place, text: &dyn Fn() -> String| {
            cx.doubt(Check::PrintfFormat, place, &|| cx.show_definition(Message::new(text()), format.id));
            None
        };
        let (wanted, given) = (conversions.len(), call.id_arguments().count() - 1);
        if wanted != given {
            let (place, plural) = (
                call.id_arguments().nth(wanted + 1).unwrap_or(format).place,
                if wanted == 1 { "" } else { "s" },
            );
            return warn(place, &|| {
                format!("the format takes {wanted} value{plural}, and this call gives {given}")
            });
        }
        call.id_arguments().skip(1).zip(conversions).try_for_each(|(argument, conversion)| {
            let Some(known) = cx.types.of_value(argument.id).and_then(|it| cx.types.get(it)) else {
                return Some(());
            };
            let suits = match known.numbers {
                Some(it) => {
                    (it.class == Class::Float, it.count, it.columns)
                        == (conversion.is_float, conversion.count, 0)
                }
                None => cx.types.pointer(known.id).is_some() && !conversion.is_float,
            };
            if suits {
                return Some(());
            }
            warn(argument.place, &|| {
                format!("{} does not print {}", quoted(&conversion.text), cx.describe(known.id))
            })
        })
    }
}

/// A conversion has flags, a width and a precision, then `vN` for a vector, and a letter that `l` may precede or follow.
fn conversions(format: &[u8]) -> Option<Vec<Conversion>> {
    let (mut all, mut rest) = (Vec::new(), format);
    while let Some(start) = rest.iter().position(|&byte| byte == b'%') {
        let length = 2 + rest[start + 1..].iter().position(|byte| !b"0123456789.-+ #*vlh".contains(byte))?;
        let (text, after) = rest[start..].split_at(length);
        rest = after;
        let is_float = match text[length - 1] {
            b'%' if length == 2 => continue,
            b'a' | b'A' | b'e' | b'E' | b'f' | b'F' | b'g' | b'G' => true,
            b'd' | b'i' | b'o' | b'u' | b'x' | b'X' | b'p' => false,
            _ => return None,
        };
        let count =
            text.iter().position(|&byte| byte == b'v').map_or(1, |at| text[at + 1].wrapping_sub(b'0'));
        all.push(Conversion { text: text.into(), is_float, count });
    }
    Some(all)
}
