//! Gives each named id an `OpName`, so that the names reach debuggers and disassemblies.

use foldhash::HashSet;

use crate::assemble::Built;
use crate::binary::{Id, MAX_INSTRUCTION_WORDS, instructions, push_string};
use crate::grammar::{Opcode, op};
use crate::layout::{Home, Section, home};
use crate::parse::{Form, Statement};

pub(crate) fn add_debug_names(built: &mut Built, text: &[u8]) {
    let listing = &built.listing;
    let names = instructions(&listing.words).filter(|(_, words)| Opcode::of(words[0]) == op::Name);
    let mut has_name: HashSet<_> = names.filter_map(|(_, words)| words.get(1).copied().map(Id)).collect();

    let comes_after_names = |statement: &Statement| {
        let words = &listing.words[statement.word as usize..];
        Opcode::of(words[0]).entry().is_some_and(
            |entry| !matches!(home(entry, words), Home::Global(section) if section <= Section::Names),
        )
    };
    let position = listing.statements.iter().position(comes_after_names).unwrap_or(listing.len());
    let next = listing.statements.get(position);
    let at = next.map_or(listing.words.len(), |next| next.word as usize);
    let first_argument = next.map_or(listing.arguments.len() as u32, |next| next.first_argument);

    let (mut words, mut statements) = (Vec::new(), Vec::new());
    for slot in built.ids.slots().filter(|&slot| built.ids[slot].is_defined()) {
        let (id, span) = (built.number(slot), built.ids[slot].mention);
        let name = &text[span.range()][1..];
        if !name.iter().all(u8::is_ascii_digit)
            && name.len() / 4 + 3 <= MAX_INSTRUCTION_WORDS
            && has_name.insert(id)
        {
            statements.push(Statement {
                span,
                word: (at + words.len()) as u32,
                first_argument,
                form: Form::Implied,
            });
            words.extend([op::Name.with_count(name.len() / 4 + 3), id.0]);
            push_string(&mut words, name);
        }
    }

    let listing = &mut built.listing;
    let shift = words.len() as u32;
    listing.statements[position..].iter_mut().for_each(|statement| statement.word += shift);
    listing.arguments[first_argument as usize..].iter_mut().for_each(|argument| argument.word += shift);
    listing.statements.splice(position..position, statements);
    listing.words.splice(at..at, words);
}
