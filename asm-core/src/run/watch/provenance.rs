//! Which argument of a kernel each pointer leads into, wherever all its sources agree.

use foldhash::{HashMap, HashSet};

use crate::grammar::op;
use crate::id::Id;
use crate::module::analysis::Type;
use crate::module::{Instruction, Module};
use crate::run::{ChosenEntryPoint, parameters};

/// A pointer, or the pointers that a variable holds or a function returns.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum PointerNode {
    Value(Id),
    HeldBy(Id),
}

/// `None` for a pointer that may come from anywhere.
pub(super) struct Provenance(HashMap<PointerNode, Option<Id>>);

impl Provenance {
    pub fn of(module: &Module, entry: &ChosenEntryPoint) -> Self {
        let is_pointer =
            |id| matches!(module.type_of(id).and_then(|it| module.as_type(it)), Some(Type::Pointer { .. }));
        let plain_variables = plain_variables(module, entry);
        let mut flows: HashMap<PointerNode, Vec<PointerNode>> = HashMap::default();
        let arguments = entry.parameters(module).filter_map(Instruction::result).filter(|&id| is_pointer(id));
        let mut pending = Vec::from_iter(arguments.map(|id| (PointerNode::Value(id), Some(id))));
        let globals = module.ids().filter(|&id| {
            is_pointer(id)
                && module.definition(id).is_some_and(|it| module.outline().function_of(it.handle).is_none())
        });
        pending.extend(globals.map(|id| (PointerNode::Value(id), None)));

        for instruction in entry.instructions(module) {
            let pointers = || {
                instruction
                    .id_arguments()
                    .map(|it| it.id)
                    .filter(|&id| is_pointer(id))
                    .map(PointerNode::Value)
            };
            let mut flow = |from, to| flows.entry(from).or_default().push(to);
            let callee = instruction.callee().and_then(|it| module.outline().function_named(module, it.id));
            let callee = callee.filter(|&it| module.outline().functions[it].has_label);
            let variable =
                instruction.first_ids().map(|[it]| it.id).filter(|id| plain_variables.contains(id));
            if let Some(callee) = callee {
                let pairs = instruction
                    .id_arguments()
                    .skip(1)
                    .zip(parameters(module, callee).filter_map(Instruction::result));
                pairs.for_each(|(argument, parameter)| {
                    flow(PointerNode::Value(argument.id), PointerNode::Value(parameter))
                });
            }
            match (
                instruction.opcode(),
                variable,
                module.function_around(instruction).and_then(Instruction::result),
            ) {
                (op::Store, Some(variable), _) => {
                    pointers().skip(1).for_each(|it| flow(it, PointerNode::HeldBy(variable)))
                }
                (op::ReturnValue, _, Some(function)) => {
                    pointers().for_each(|it| flow(it, PointerNode::HeldBy(function)))
                }
                _ => {}
            }

            let Some(result) = instruction.result().filter(|&id| is_pointer(id)).map(PointerNode::Value)
            else {
                continue;
            };
            let sources: Vec<_> = match instruction.opcode() {
                op::Function | op::FunctionParameter => continue,
                op::Load => variable.map(PointerNode::HeldBy).into_iter().collect(),
                op::FunctionCall => callee
                    .and(instruction.callee())
                    .map(|it| PointerNode::HeldBy(it.id))
                    .into_iter()
                    .collect(),
                op::Phi | op::Select | op::Bitcast | op::PtrCastToGeneric | op::GenericCastToPtr => {
                    pointers().collect()
                }
                _ => instruction.base_pointer().map(|it| PointerNode::Value(it.id)).into_iter().collect(),
            };
            pending.extend(sources.is_empty().then_some((result, None)));
            sources.into_iter().for_each(|source| flow(source, result));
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
    let variables =
        entry.instructions(module).filter(|it| it.is_function_variable() && it.initializer().is_none());
    let mut plain = HashSet::from_iter(variables.filter_map(Instruction::result));
    for instruction in entry.instructions(module).filter(|it| !it.is_remark()) {
        let is_access =
            matches!(instruction.opcode(), op::Load | op::Store | op::LifetimeStart | op::LifetimeStop);
        instruction.id_arguments().skip(is_access.into()).for_each(|used| _ = plain.remove(&used.id));
    }
    plain
}
