//! Finds the kernel argument into which each pointer points, where all sources of the pointer agree.

use foldhash::{HashMap, HashSet};

use crate::program::{ChosenEntryPoint, called_function, parameters, value_type};
use spirv_asm_core::grammar::op;
use spirv_asm_core::id::Id;
use spirv_asm_ir::{Instruction, Module, Type};

/// A pointer, or the pointers that a variable holds or a function returns.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum PointerNode {
    Value(Id),
    StoredIn(Id),
}

/// The argument of each node. `None` for a pointer that may come from anywhere.
pub(super) struct Provenance(HashMap<PointerNode, Option<Id>>);

impl Provenance {
    pub fn of(module: &Module, entry: &ChosenEntryPoint) -> Self {
        use PointerNode::{StoredIn, Value};
        let is_pointer = |id| matches!(value_type(module, id), Some(Type::Pointer { .. }));
        let plain_variables = plain_variables(module, entry);
        let mut flows: HashMap<PointerNode, Vec<PointerNode>> = HashMap::default();
        let arguments = entry.parameters(module).filter_map(Instruction::result).filter(|&id| is_pointer(id));
        let mut pending = Vec::from_iter(arguments.map(|id| (Value(id), Some(id))));
        let is_global =
            |definition: Instruction<'_>| module.outline().function_of(definition.handle).is_none();
        let globals =
            module.ids().filter(|&id| is_pointer(id) && module.definition(id).is_some_and(is_global));
        pending.extend(globals.map(|id| (Value(id), None)));

        for instruction in entry.instructions(module) {
            let operands = instruction.id_arguments().map(|operand| operand.id);
            let pointers = operands.clone().filter(|&id| is_pointer(id)).map(Value);
            let mut flow = |from, to| flows.entry(from).or_default().push(to);
            let callee = called_function(module, instruction);
            let callee = callee.filter(|&callee| module.outline().functions[callee].has_label);
            let variable = operands.clone().next().filter(|id| plain_variables.contains(id));
            if let Some(callee) = callee {
                let parameters = parameters(module, callee).filter_map(Instruction::result);
                for (argument, parameter) in operands.skip(1).zip(parameters) {
                    flow(Value(argument), Value(parameter));
                }
            }
            let destination = match instruction.opcode() {
                op::Store => variable,
                op::ReturnValue => module.function_around(instruction).and_then(Instruction::result),
                _ => None,
            };
            // A store's first pointer is the variable itself.
            if let Some(destination) = destination
                && let Some(stored) = pointers.clone().nth(usize::from(instruction.opcode() == op::Store))
            {
                flow(stored, StoredIn(destination));
            }

            let Some(result) = instruction.result().filter(|&id| is_pointer(id)) else { continue };
            let sources = match instruction.opcode() {
                op::Function | op::FunctionParameter => continue,
                op::Load => Vec::from_iter(variable.map(StoredIn)),
                op::FunctionCall => {
                    Vec::from_iter(callee.and(instruction.callee()).map(|callee| StoredIn(callee.id)))
                }
                op::Phi | op::Select | op::Bitcast | op::PtrCastToGeneric | op::GenericCastToPtr => {
                    pointers.collect()
                }
                _ => Vec::from_iter(instruction.base_pointer().map(|base| Value(base.id))),
            };
            pending.extend(sources.is_empty().then_some((Value(result), None)));
            for source in sources {
                flow(source, Value(result));
            }
        }

        // A node changes at most twice: to one argument, and then to none.
        let mut known: HashMap<PointerNode, Option<Id>> = HashMap::default();
        while let Some((node, argument)) = pending.pop() {
            let joined = argument.filter(|_| known.get(&node).is_none_or(|&earlier| earlier == argument));
            if known.insert(node, joined) != Some(joined) {
                pending.extend(flows.get(&node).into_iter().flatten().map(|&next| (next, joined)));
            }
        }
        Self(known)
    }

    pub fn argument_of(&self, pointer: Id) -> Option<Id> {
        *self.0.get(&PointerNode::Value(pointer))?
    }
}

/// The `Function` variables that are only loaded and stored, as unoptimized code has for each argument.
fn plain_variables(module: &Module, entry: &ChosenEntryPoint) -> HashSet<Id> {
    let is_blank =
        |variable: &Instruction<'_>| variable.is_function_variable() && variable.initializer().is_none();
    let mut plain =
        HashSet::from_iter(entry.instructions(module).filter(is_blank).filter_map(Instruction::result));
    for instruction in entry.instructions(module) {
        let is_access =
            matches!(instruction.opcode(), op::Load | op::Store | op::LifetimeStart | op::LifetimeStop);
        for used in instruction.id_arguments().skip(is_access.into()) {
            plain.remove(&used.id);
        }
    }
    plain
}
