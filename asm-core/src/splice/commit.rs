//! Works out where in the builder each instruction goes, then puts it there.

use rspirv::dr::{self, Block, Builder, Function};
use rspirv::grammar::{INSTRUCTION_TABLE, Instruction as Class};

use super::callers::{Caller, Callers};
use super::convert::{convert, opcode};
use super::index::annotations;
use crate::diagnostic::{Code, Log, Message};
use crate::grammar::op;
use crate::id::{Id, IdNumber};
use crate::lookup::{DenseMap, Key};
use crate::module::{Handle, Section, Source};
use crate::place::{Identities, Identity, Placed, Plan};

pub(super) struct CommitStep {
    action: Action,
    instruction: dr::Instruction,
}

#[derive(Clone, Copy)]
enum Action {
    Global(Section),
    OpenFunction {
        is_declaration: bool,
    },
    Parameter,
    Label,
    Variable,
    /// The store of a variable's initializer, which nobody wrote.
    Initialize,
    Code,
    CloseFunction,
}

/// What the builder's selection will be when an instruction's turn comes.
#[derive(Clone, Copy, PartialEq)]
enum Selection {
    Nothing,
    FunctionWithoutBlocks,
    BetweenBlocks,
    Block,
}

impl Selection {
    fn of(builder: &Builder) -> Self {
        let Some(function) =
            builder.selected_function().and_then(|index| builder.module_ref().functions.get(index))
        else {
            return Self::Nothing;
        };
        let is_open =
            |block: &Block| !block.instructions.last().is_some_and(|last| opcode(last).is_terminator());
        match builder.selected_block().and_then(|index| function.blocks.get(index)) {
            Some(block) if is_open(block) => Self::Block,
            _ if function.blocks.is_empty() => Self::FunctionWithoutBlocks,
            _ => Self::BetweenBlocks,
        }
    }
}

pub(super) fn prepare(
    plan: &Plan,
    source: Source<'_>,
    classes: &DenseMap<Handle, &'static Class<'static>>,
    builder: &Builder,
    log: &mut Log,
) -> Vec<CommitStep> {
    use Selection::*;
    const NEEDS_FUNCTION: &str = "needs a function, and the builder has none selected";
    let mut steps = Vec::with_capacity(plan.order.len());
    let mut selection = Selection::of(builder);
    let mut outer = Vec::new();
    let mut has_memory_model = builder.module_ref().memory_model.is_some();
    for &Placed { handle, section } in &plan.order {
        let instruction = source.module.get(handle);
        let opcode = instruction.opcode();
        let is_code = matches!(section, Section::Functions | Section::FunctionDeclarations);
        let outcome = match (opcode, selection) {
            (op::MemoryModel, _) if std::mem::replace(&mut has_memory_model, true) => {
                Err("differs from the memory model that the module has")
            }
            (_, Nothing) if instruction.is_local_debug_info() => Err(NEEDS_FUNCTION),
            _ if !is_code => Ok((Action::Global(section), selection)),
            (op::Function, _) => {
                outer.push(selection);
                Ok((
                    Action::OpenFunction { is_declaration: section == Section::FunctionDeclarations },
                    FunctionWithoutBlocks,
                ))
            }
            (op::Line | op::NoLine | op::Undef, _) if selection != Block => {
                Ok((Action::Global(Section::Declarations), selection))
            }
            (_, Nothing) if instruction.is_remark() => Ok((Action::Global(Section::Declarations), selection)),
            (_, Nothing) => Err(NEEDS_FUNCTION),
            (op::FunctionParameter, FunctionWithoutBlocks) => Ok((Action::Parameter, selection)),
            (op::FunctionParameter, _) => Err("must come before the function's first block"),
            (op::Label | op::FunctionEnd, Block) => {
                Err("must follow a terminator, and the selected block has none")
            }
            (op::Label, _) => Ok((Action::Label, Block)),
            (op::FunctionEnd, _) => Ok((Action::CloseFunction, outer.pop().unwrap_or(Nothing))),
            (_, Block | BetweenBlocks) if opcode.is_variable() => Ok((Action::Variable, selection)),
            (op::Store, Block) if instruction.origin().is_implied() => Ok((Action::Initialize, Block)),
            (_, Block) => Ok((Action::Code, if opcode.is_terminator() { BetweenBlocks } else { Block })),
            _ => Err("needs an open block, and the builder has none selected"),
        };
        match outcome {
            Ok((action, next)) => {
                selection = next;
                // Inference adds only declarations that rspirv has.
                let class = classes.values().get(handle.index()).copied();
                let class = class.or_else(|| INSTRUCTION_TABLE.lookup_opcode(opcode.0.into()));
                steps.extend(class.map(|class| CommitStep {
                    action,
                    instruction: convert(instruction, class, source, log),
                }));
            }
            Err(error) => {
                source.error(Code::SPLICE, instruction.place(), log, |name| {
                    Message::new(format!("{name} {error}"))
                });
                break;
            }
        }
    }
    steps
}

/// Cannot fail. Afterwards each id that survived the merge is [`Identity::Held`].
pub(super) fn commit(
    steps: Vec<CommitStep>,
    identities: &mut Identities,
    builder: &mut Builder,
    mut callers: Option<(&mut Callers, Caller)>,
) {
    let (mut function, mut block) = (builder.selected_function(), builder.selected_block());
    let mut outer = Vec::new();
    for CommitStep { action, mut instruction } in steps {
        let dr::Instruction { result_type, result_id, operands, .. } = &mut instruction;
        for id in result_type
            .iter_mut()
            .chain(result_id)
            .chain(operands.iter_mut().filter_map(dr::Operand::id_ref_any_mut))
        {
            *id = number(Id::from_word(*id), identities, builder);
        }
        let module = builder.module_mut();
        let functions = &mut module.functions;
        if let Some((callers, caller)) = &mut callers {
            let selected =
                function.zip(block).filter(|_| matches!(action, Action::Code | Action::Initialize));
            let label = selected.and_then(|(function, block)| functions[function].blocks[block].label_id());
            callers.record(&instruction, label, caller);
        }
        match (action, function) {
            (Action::Global(section), _) => add_global(module, section, instruction),
            (Action::OpenFunction { is_declaration }, _) => {
                let first_definition =
                    || functions.iter().position(|it| !it.blocks.is_empty() || it.end.is_none());
                let position = is_declaration.then(first_definition).flatten().unwrap_or(functions.len());
                functions.insert(position, Function { def: Some(instruction), ..Function::new() });
                outer.push((function, block));
                outer
                    .iter_mut()
                    .filter_map(|(function, _)| function.as_mut())
                    .filter(|it| **it >= position)
                    .for_each(|it| *it += 1);
                (function, block) = (Some(position), None);
            }
            (Action::CloseFunction, Some(index)) => {
                functions[index].end = Some(instruction);
                (function, block) = outer.pop().unwrap_or_default();
            }
            (_, Some(index)) => block = add_to_function(&mut functions[index], block, action, instruction),
            (_, None) => unreachable!("`prepare` found a function for this step"),
        }
    }
    if (function, block) != (builder.selected_function(), builder.selected_block()) {
        let selected = builder
            .select_function(function)
            .and_then(|()| builder.select_block(block.filter(|_| function.is_some())));
        debug_assert!(selected.is_ok());
    }
}

/// The id's number in the builder, which allocates one if it has none yet.
fn number(id: Id, identities: &mut Identities, builder: &mut Builder) -> u32 {
    let survivor = match identities[id] {
        Identity::Held(number) => return number.0,
        Identity::Own(survivor) => &mut identities[survivor],
    };
    let number = if let Identity::Held(number) = *survivor { number } else { IdNumber(builder.id()) };
    *survivor = Identity::Held(number);
    number.0
}

/// The end of the block, unless an initializer's store would part a merge instruction from its branch or precede a phi.
/// Those may come in splices of their own.
fn position_in_block(code: &[dr::Instruction], action: Action, instruction: &dr::Instruction) -> usize {
    let passed = code.iter().rev().take_while(|earlier| match action {
        Action::Initialize => opcode(earlier).is_merge(),
        _ => opcode(instruction) == op::Phi && opcode(earlier) == op::Store,
    });
    code.len() - passed.count()
}

/// Returns the block that is selected afterwards.
fn add_to_function(
    function: &mut Function,
    block: Option<usize>,
    action: Action,
    instruction: dr::Instruction,
) -> Option<usize> {
    match action {
        Action::Parameter => function.parameters.push(instruction),
        Action::Label => {
            function.blocks.push(Block { label: Some(instruction), instructions: Vec::new() });
            return Some(function.blocks.len() - 1);
        }
        Action::Variable => {
            let entry = &mut function.blocks[0].instructions;
            // A binary search lands at the end of some run of variables. It must be the leading one.
            let guess = entry.partition_point(|it| opcode(it).is_variable());
            let position =
                if entry.first().is_some_and(|first| opcode(first).is_variable()) { guess } else { 0 };
            entry.insert(position, instruction);
        }
        _ => {
            let ends_block = opcode(&instruction).is_terminator();
            let code = &mut function.blocks[block?].instructions;
            code.insert(position_in_block(code, action, &instruction), instruction);
            return block.filter(|_| !ends_block);
        }
    }
    block
}

fn add_global(module: &mut dr::Module, section: Section, instruction: dr::Instruction) {
    let list = match section {
        Section::Capabilities => &mut module.capabilities,
        Section::Extensions => &mut module.extensions,
        Section::Imports => &mut module.ext_inst_imports,
        Section::MemoryModel => return module.memory_model = Some(instruction),
        // rspirv has no such section, but writes the entry points right after the memory model.
        Section::ImageAddressing => return module.entry_points.insert(0, instruction),
        Section::EntryPoints => &mut module.entry_points,
        Section::ExecutionModes => &mut module.execution_modes,
        Section::Sources => &mut module.debug_string_source,
        Section::Names => &mut module.debug_names,
        Section::Processing => &mut module.debug_module_processed,
        // rspirv has no such section either, but writes the annotations right after it.
        Section::Aliasing => {
            let position = module.annotations.len() - annotations(module).len();
            return module.annotations.insert(position, instruction);
        }
        Section::Annotations => &mut module.annotations,
        _ => &mut module.types_global_values,
    };
    list.push(instruction);
}
