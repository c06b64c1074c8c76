//! Applies placement to a whole module.

use super::{Identity, Loose, Plan};
use crate::assemble::Built;
use crate::binary::{HEADER_WORDS, Id};
use crate::diagnostic::Log;
use crate::parse::{Listing, Slot};

/// Unless numbers are preserved, ids are numbered as they would be had the text been written in order.
pub(crate) fn arrange(built: &mut Built, text: &[u8], log: &mut Log) {
    let (listing, ids) = (&built.listing, &built.ids);
    let set_of = &|slot| ids[slot].as_set;
    let loose = Loose { listing, text, slot_count: ids.len(), set_of, starts_in_function: false };
    let mut plan = Plan::new(loose, log);
    let mut identities: Vec<_> = ids.slots().map(Identity::Own).collect();
    plan.merge(loose, &mut identities, &mut ());

    let survivor = |slot: Slot| match identities[slot.index()] {
        Identity::Own(survivor) => survivor,
        Identity::Held(_) => unreachable!("a whole module joins no other"),
    };
    let mut numbers = vec![None; ids.len()];
    let mut count = 0;
    let mut arranged = Listing { words: vec![0; HEADER_WORDS], ..Listing::default() };
    for instruction in plan.order.iter().map(|placed| listing.get(placed.index)) {
        arranged.open(instruction.words[0], instruction.statement.span, instruction.statement.form);
        for (argument, words) in instruction.operands() {
            let number = argument.slot().map(survivor).map(|slot| {
                count += u32::from(numbers[slot.index()].is_none());
                let fresh = if ids.preserves_numbers() { ids.number(slot) } else { Id(count) };
                [numbers[slot.index()].get_or_insert(fresh).0]
            });
            arranged.push(
                argument.operand,
                argument.span,
                argument.value,
                number.as_ref().map_or(words, |number| number),
            );
        }
    }
    built.renumbered =
        Some(ids.slots().map(|slot| numbers[survivor(slot).index()].unwrap_or_default()).collect());
    built.listing = arranged;
}
