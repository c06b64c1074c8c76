//! Global variables that an entry point's call tree uses and its interface omits.

use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::module::{Instruction, Module, Place};
use crate::binary::Id;
use crate::decode::Decoded;
use crate::diagnostic::{Check, Log, Message};
use crate::grammar::{kind, op};
use crate::target::Version;

/// Many entry points over one large call tree would cost their product. The check stops after
/// this many steps, and one more for each word of the module.
const STEPS: usize = 4_000_000;

#[derive(Default)]
pub(super) struct Interfaces {
    entry_points: Vec<EntryPoint>,
    /// Each function's range of `uses`.
    functions: HashMap<Id, Range<usize>>,
    current: Id,
    uses: Vec<Use>,
}

struct EntryPoint {
    offset: usize,
    function: Id,
    interface: HashSet<Id>,
}

#[derive(Clone, Copy)]
enum Use {
    Call(Id),
    Global(Id, Place),
}

impl Interfaces {
    #[inline]
    pub fn note(&mut self, instruction: Instruction<'_>, is_code: bool, module: &Module<'_>) {
        let ids = instruction.fields.iter().enumerate().filter_map(|(index, field)| match field.value {
            Decoded::Id(id) => Some((index, id)),
            _ => None,
        });
        match instruction.entry.opcode() {
            op::EntryPoint => self.entry_points.push(EntryPoint {
                offset: instruction.offset,
                function: Id(instruction.words[2]),
                interface: ids.skip(1).map(|(_, id)| id).collect(),
            }),
            op::Function => {
                self.current = Id(instruction.words[2]);
                self.functions.insert(self.current, self.uses.len()..self.uses.len());
            }
            op::FunctionEnd => {
                let end = self.uses.len();
                self.functions.entry(std::mem::take(&mut self.current)).and_modify(|uses| uses.end = end);
            }
            opcode if is_code && !instruction.is_remark => {
                if opcode == op::FunctionCall {
                    self.uses.push(Use::Call(Id(instruction.words[3])));
                }
                let globals = ids.filter(|&(_, id)| must_be_listed(id, module));
                self.uses.extend(globals.map(|(index, id)| Use::Global(id, instruction.field(index))));
            }
            _ => {}
        }
    }

    pub fn check(self, module: &Module<'_>, log: &mut Log) {
        let mut steps_left = STEPS + module.words.len();
        for EntryPoint { offset, function, interface: mut seen } in self.entry_points {
            // An undefined id in the list is probably the one that seems to be missing.
            if seen.iter().any(|&id| module.definition(id).is_none()) {
                continue;
            }
            let mut pending = vec![function];
            while let Some(uses) =
                pending.pop().map(|id| self.functions.get(&id).cloned().unwrap_or_default())
            {
                let Some(left) = steps_left.checked_sub(uses.len()) else { return };
                steps_left = left;
                for &used in &self.uses[uses] {
                    match used {
                        Use::Call(callee) if seen.insert(callee) => pending.push(callee),
                        Use::Global(id, place) if seen.insert(id) => report(id, offset, place, module, log),
                        _ => {}
                    }
                }
            }
        }
    }
}

fn lists_every_global(module: &Module<'_>) -> bool {
    module.version.version >= Version::v1(4)
}

#[inline]
fn must_be_listed(id: Id, module: &Module<'_>) -> bool {
    let Some(variable) = module.definition(id).filter(|it| it.opcode.is_variable()) else { return false };
    let class = module
        .instruction(variable.offset as usize)
        .get(3)
        .and_then(|&class| kind::StorageClass.by_value(class));
    match class.map(|class| class.name) {
        None | Some("Function") => false,
        Some("Input" | "Output") => true,
        Some(_) => lists_every_global(module),
    }
}

fn report(id: Id, entry_point: usize, used: Place, module: &Module<'_>, log: &mut Log) {
    module.report(Check::MissingInterface, Place::opcode(entry_point), log, || {
        let name = module.name(id);
        Message::new(format!("this entry point uses {name}, which its interface omits"))
            .related(module.span(used), "used here")
            .note(match lists_every_global(module) {
                true => "from SPIR-V 1.4 on, the interface lists every global variable that is used",
                false => {
                    "before SPIR-V 1.4, the interface lists the `Input` and `Output` variables that are used"
                }
            })
            .help(format!("add {name} at the end of the `OpEntryPoint`"))
    });
}
