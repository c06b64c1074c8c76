//! The format of a `DebugPrintf` against its arguments.

use foldhash::HashMap;

use crate::{CheckResult, Context, OrUnknown, Stop};
use spirv_asm_core::diagnostic::{Check, Message, quoted};
use spirv_asm_core::id::Id;
use spirv_asm_core::printf::{Conversion, conversions};
use spirv_asm_ir::{Instruction, Numbers};

/// Each format is read once, however many calls use it. `None` is an unreadable one.
#[derive(Default)]
pub(super) struct Formats(HashMap<Id, Option<Vec<Conversion>>>);

impl Formats {
    pub fn check(&mut self, cx: &Context<'_>, call: Instruction<'_>) -> CheckResult {
        if !call.extended_set().or_unknown()?.is_printf() || call.has_hole() {
            return Ok(());
        }
        let [format] = call.first_ids().or_unknown()?;
        let read = || {
            let string = cx.sound_definition(format.id).filter(|string| string.result_type().is_none())?;
            conversions(&string.string()?)
        };
        let conversions = self.0.entry(format.id).or_insert_with(read).as_ref().or_unknown()?;
        let warn = |place, text: &dyn Fn() -> String| {
            cx.warn(Check::PrintfFormat, place, &|| cx.show_definition(Message::new(text()), format.id));
            Err(Stop::Reported)
        };
        let wanted = conversions.len();
        let given = call.id_arguments().count() - 1;
        if wanted != given {
            let place = call.id_arguments().nth(wanted + 1).unwrap_or(format).place;
            let plural = if wanted == 1 { "" } else { "s" };
            return warn(place, &|| {
                format!("the format takes {wanted} value{plural}, and this call gives {given}")
            });
        }
        for (argument, conversion) in call.id_arguments().skip(1).zip(conversions) {
            let Some(type_id) = cx.types.of_value(argument.id) else { continue };
            let Some(known) = cx.types.get(type_id) else { continue };
            let suits = match known.numbers {
                Some(Numbers { scalar, count, columns }) => {
                    scalar.is_float() == conversion.is_float && count == conversion.count && columns == 0
                }
                None => cx.types.pointer(known.id).is_some() && !conversion.is_float,
            };
            if !suits {
                return warn(argument.place, &|| {
                    format!("{} does not print {}", quoted(&conversion.text), cx.describe(known.id))
                });
            }
        }
        Ok(())
    }
}
