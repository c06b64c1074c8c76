//! The format of a `DebugPrintf` against its arguments.

use foldhash::HashMap;

use crate::check::context::{Context, Progress};
use crate::diagnostic::{Check, Message, quoted};
use crate::id::Id;
use crate::module::Instruction;
use crate::printf::{Conversion, conversions};
use crate::typing::Class;

/// Each format is read once, however many calls use it. `None` is one that we cannot read.
#[derive(Default)]
pub(super) struct Formats(HashMap<Id, Option<Vec<Conversion>>>);

impl Formats {
    pub fn check(&mut self, cx: &Context<'_>, call: Instruction<'_>) -> Progress {
        call.extended_set().filter(|set| set.is_printf() && !call.has_hole())?;
        let [format] = call.first_ids()?;
        let read = || {
            conversions(&cx.sound_definition(format.id).filter(|it| it.result_type().is_none())?.string()?)
        };
        let conversions = self.0.entry(format.id).or_insert_with(read).as_ref()?;
        let warn = |place, text: &dyn Fn() -> String| {
            cx.warn(Check::PrintfFormat, place, &|| cx.show_definition(Message::new(text()), format.id));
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
