//! Prints a script as a unified diff, in one set of names for both modules.

use std::ops::Range;

use foldhash::{HashMap, HashSet};

use crate::DiffLine;
use crate::pairing::{NEW, OLD, Pairing, SIDES, Side};
use crate::script::{Edit, Script};
use spirv_asm_core::diagnostic::printable;
use spirv_asm_core::disassemble::{BinaryFile, LinePrinter};
use spirv_asm_core::id::{Id, IdNumber};
use spirv_asm_ir::Instruction;

/// How many kept instructions are shown on either side of a change.
const CONTEXT: usize = 3;

pub fn unified(script: &Script<'_>, files: &[BinaryFile<'_>; 2]) -> Vec<DiffLine> {
    let inputs = script.pairing.inputs;
    let mut lines = Vec::new();
    let [old_header, new_header] = inputs.each_ref().map(|input| input.header_lines());
    let stated_by_both = old_header.into_iter().zip(new_header).filter_map(|(old, new)| old.zip(new));
    for (old, new) in stated_by_both.filter(|(old, new)| old != new) {
        lines.push(DiffLine::Hunk("@@ -0,1 +0,1 @@ header".into()));
        lines.extend([DiffLine::Removed(format!("-{old}")), DiffLine::Added(format!("+{new}"))]);
    }
    let hunks = hunks(&script.edits);
    if !hunks.is_empty() {
        let mut printer = DiffPrinter::new(&script.pairing, files);
        let line_numbers = inputs.each_ref().map(|input| input.line_numbers());
        for edits in hunks.into_iter().map(|hunk| &script.edits[hunk]) {
            let [old, new] = SIDES.map(|side| {
                let mut positions = edits.iter().filter_map(|&edit| position(edit, side)).peekable();
                let line = positions.peek().map_or(0, |&first| line_numbers[side](first));
                format!("{line},{}", positions.count())
            });
            lines.push(DiffLine::Hunk(format!("@@ -{old} +{new} @@{}", printer.function_of(edits))));
            lines.extend(edits.iter().map(|&edit| printer.edit(edit)));
        }
    }
    if !lines.is_empty() {
        let [old, new] = inputs.each_ref().map(|input| printable(input.name.as_bytes()));
        lines.splice(..0, [DiffLine::File(format!("--- {old}")), DiffLine::File(format!("+++ {new}"))]);
    }
    lines
}

fn hunks(edits: &[Edit]) -> Vec<Range<usize>> {
    let mut hunks: Vec<Range<usize>> = Vec::new();
    for index in (0..edits.len()).filter(|&index| edits[index].is_change()) {
        let around = index.saturating_sub(CONTEXT)..edits.len().min(index + CONTEXT + 1);
        match hunks.last_mut() {
            Some(last) if last.end >= around.start => last.end = around.end,
            _ => hunks.push(around),
        }
    }
    hunks
}

fn position(edit: Edit, side: Side) -> Option<usize> {
    match edit {
        Edit::Kept(both) => Some(both[side]),
        Edit::Removed(position) => (side == OLD).then_some(position),
        Edit::Added(position) => (side == NEW).then_some(position),
    }
}

struct DiffPrinter<'a> {
    pairing: &'a Pairing<'a>,
    files: &'a [BinaryFile<'a>; 2],
    line_printers: [LinePrinter; 2],
    /// The side that names the ids which both have: the old one, unless only the new one is a text.
    naming: Side,
    /// The names chosen for the ids that the naming side lacks.
    given_names: HashMap<IdNumber, Vec<u8>>,
    taken_names: HashSet<Vec<u8>>,
}

impl<'a> DiffPrinter<'a> {
    fn new(pairing: &'a Pairing<'a>, files: &'a [BinaryFile<'a>; 2]) -> Self {
        let inputs = pairing.inputs;
        Self {
            pairing,
            files,
            line_printers: inputs.each_ref().map(|input| LinePrinter::new(input.words())),
            naming: if inputs[NEW].is_text() && !inputs[OLD].is_text() { NEW } else { OLD },
            given_names: HashMap::default(),
            taken_names: HashSet::default(),
        }
    }

    fn edit(&mut self, edit: Edit) -> DiffLine {
        match edit {
            Edit::Kept(both) => {
                DiffLine::Context(format!(" {}", self.instruction(self.naming, both[self.naming])))
            }
            Edit::Removed(position) => DiffLine::Removed(format!("-{}", self.changed(OLD, position))),
            Edit::Added(position) => DiffLine::Added(format!("+{}", self.changed(NEW, position))),
        }
    }

    fn changed(&mut self, side: Side, position: usize) -> String {
        let unit = self.pairing.inputs[side].units().around(position);
        let is_misplaced = unit.is_some_and(|unit| unit.is_misplaced && unit.positions.start == position);
        self.instruction(side, position) + if is_misplaced { " ; cannot stand here" } else { "" }
    }

    fn instruction(&mut self, side: Side, position: usize) -> String {
        let input = &self.pairing.inputs[side];
        let instruction = input.at(position);
        let ids = instruction.ids().map(|operand| operand.id);
        let names: HashMap<_, _> = ids.map(|id| (input.module.number(id), self.name(side, id))).collect();
        let name = |number: IdNumber, out: &mut Vec<u8>| match names.get(&number) {
            Some(name) => out.extend(name),
            None => out.extend(number.0.to_string().bytes()),
        };
        printable(&self.line_printers[side].line(&Vec::from_iter(instruction.encoded_words()), name))
    }

    /// A space and the name of the function with the hunk's first change, or nothing.
    fn function_of(&mut self, edits: &[Edit]) -> String {
        let inputs = self.pairing.inputs;
        let function = edits.iter().find(|edit| edit.is_change()).and_then(|&edit| {
            let (side, position) = SIDES.into_iter().find_map(|side| Some((side, position(edit, side)?)))?;
            let unit =
                inputs[side].units().around(position).filter(|unit| unit.has_code && unit.id.is_some())?;
            Some((side, inputs[side].instructions(unit).find_map(Instruction::result)?))
        });
        function.map_or(String::new(), |(side, id)| format!(" %{}", printable(&self.name(side, id))))
    }

    fn name(&mut self, side: Side, id: Id) -> Vec<u8> {
        let matcher = &self.pairing.matcher;
        let inputs = self.pairing.inputs;
        let number = inputs[side].module.number(id);
        let in_naming = match side {
            _ if side == self.naming => Some(number),
            NEW => matcher.id_paired_with(number).map(|id| inputs[OLD].module.number(id)),
            _ => matcher.partner(id),
        };
        if let Some(number) = in_naming {
            return self.files[self.naming].id_name(number);
        }
        if !self.given_names.contains_key(&number) {
            if self.taken_names.is_empty() {
                let module = &inputs[self.naming].module;
                self.taken_names =
                    module.ids().map(|id| self.files[self.naming].id_name(module.number(id))).collect();
            }
            let mut name = self.files[side].id_name(number);
            while !self.taken_names.insert(name.clone()) {
                name.extend(if side == NEW { b"_new" } else { b"_old" });
            }
            self.given_names.insert(number, name);
        }
        self.given_names[&number].clone()
    }
}
