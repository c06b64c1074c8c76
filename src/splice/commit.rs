//! Works out where in the builder each instruction goes, then puts it there.

use rspirv::dr::{self, Block, Builder, Function};
use rspirv::grammar::{INSTRUCTION_TABLE, Instruction as Class};
use rspirv::spirv::Op;

use super::callers::{Caller, Callers};
use super::convert::{convert, opcode};
use super::host::selected_function;
use super::index::annotations;
use spirv_asm_core::diagnostic::{Code, Log, Message};
use spirv_asm_core::grammar::op;
use spirv_asm_core::id::{Id, IdNumber};
use spirv_asm_core::lookup::{DenseMap, Key};
use spirv_asm_ir::{Handle, Section, Source};
use spirv_asm_passes::place::{Identities, Identity, Placed, Plan};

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
        let Some(function) = selected_function(builder) else { return Self::Nothing };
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
        // A function's first label may be left out, and a block that reaches the next label branches to it.
        let needs_block = || {
            is_code
                && !matches!(
                    opcode,
                    op::Function | op::FunctionParameter | op::FunctionEnd | op::Label | op::Undef
                )
                && !opcode.is_line()
        };
        if selection == FunctionWithoutBlocks && needs_block() {
            let instruction = dr::Instruction::new(Op::Label, None, None, Vec::new());
            steps.push(CommitStep { action: Action::Label, instruction });
            selection = Block;
        } else if let (op::Label, Block, Some(label)) = (opcode, selection, instruction.result()) {
            let instruction =
                dr::Instruction::new(Op::Branch, None, None, vec![dr::Operand::IdRef(label.to_word())]);
            steps.push(CommitStep { action: Action::Code, instruction });
        }
        let outcome = match (opcode, selection) {
            (op::MemoryModel, _) if std::mem::replace(&mut has_memory_model, true) => {
                Err("differs from the memory model that the module has")
            }
            (_, Nothing) if instruction.is_local_debug_info() => Err(NEEDS_FUNCTION),
            _ if !is_code => Ok((Action::Global(section), selection)),
            (op::Function, _) => {
                outer.push(selection);
                let is_declaration = section == Section::FunctionDeclarations;
                Ok((Action::OpenFunction { is_declaration }, FunctionWithoutBlocks))
            }
            (op::Line | op::NoLine | op::Undef, _) if selection != Block => {
                Ok((Action::Global(Section::Declarations), selection))
            }
            (_, Nothing) if instruction.only_describes() => {
                Ok((Action::Global(Section::Declarations), selection))
            }
            (_, Nothing) => Err(NEEDS_FUNCTION),
            (op::FunctionParameter, FunctionWithoutBlocks) => Ok((Action::Parameter, selection)),
            (op::FunctionParameter, _) => Err("must come before the function's first block"),
            (op::FunctionEnd, Block) => Err("must follow a terminator, and the selected block has none"),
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
                let class = class.filter(|class| class.opcode as u32 == opcode.0.into());
                let class = class.or_else(|| INSTRUCTION_TABLE.lookup_opcode(opcode.0.into()));
                if let Some(class) = class {
                    steps.push(CommitStep { action, instruction: convert(instruction, class, source, log) });
                }
            }
            Err(error) => {
                let message = |name: &str| Message::new(format!("{name} {error}"));
                source.error(Code::SPLICE, instruction.place(), log, message);
                break;
            }
        }
    }
    steps
}

/// Cannot fail. Afterwards each id that survived the merge is [`Identity::External`].
pub(super) fn commit(
    steps: Vec<CommitStep>,
    identities: &mut Identities,
    builder: &mut Builder,
    mut callers: Option<(&mut Callers, Caller)>,
) {
    let mut function = builder.selected_function();
    let mut block = builder.selected_block();
    let mut outer = Vec::new();
    for CommitStep { action, mut instruction } in steps {
        let dr::Instruction { result_type, result_id, operands, .. } = &mut instruction;
        let used = operands.iter_mut().filter_map(dr::Operand::id_ref_any_mut);
        for id in result_type.iter_mut().chain(result_id.as_mut()).chain(used) {
            *id = number(Id::from_word(*id), identities, builder);
        }
        if matches!(action, Action::Label) {
            result_id.get_or_insert_with(|| builder.id());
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
                    || functions.iter().position(|other| !other.blocks.is_empty() || other.end.is_none());
                let position = is_declaration.then(first_definition).flatten().unwrap_or(functions.len());
                functions.insert(position, Function { def: Some(instruction), ..Function::new() });
                outer.push((function, block));
                // The insertion has moved the functions from `position` on.
                for index in outer.iter_mut().filter_map(|(function, _)| function.as_mut()) {
                    *index += usize::from(*index >= position);
                }
                function = Some(position);
                block = None;
            }
            (Action::CloseFunction, Some(index)) => {
                functions[index].end = Some(instruction);
                (function, block) = outer.pop().unwrap_or_default();
            }
            (_, Some(index)) => {
                block = add_to_function(&mut functions[index], block, CommitStep { action, instruction })
            }
            (_, None) => unreachable!("`prepare` found a function for this step"),
        }
    }
    if (function, block) != (builder.selected_function(), builder.selected_block()) {
        let block = block.filter(|_| function.is_some());
        let selected = builder.select_function(function).and_then(|()| builder.select_block(block));
        debug_assert!(selected.is_ok());
    }
}

/// The id's number in the builder, which allocates one if it has none yet.
fn number(id: Id, identities: &mut Identities, builder: &mut Builder) -> u32 {
    let merged = match identities[id] {
        Identity::External(number) => return number.0,
        Identity::Own(merged) => &mut identities[merged],
    };
    let number = if let Identity::External(number) = *merged { number } else { IdNumber(builder.id()) };
    *merged = Identity::External(number);
    number.0
}

/// Where an instruction goes in its block: at the end, except that an initializer's store goes before a merge
/// instruction, and a phi before such stores. The merge instruction or the phi may come in a splice of its own.
fn position_in_block(code: &[dr::Instruction], action: Action, instruction: &dr::Instruction) -> usize {
    let passed = code.iter().rev().take_while(|earlier| match action {
        Action::Initialize => opcode(earlier).is_merge(),
        _ => opcode(instruction) == op::Phi && opcode(earlier) == op::Store,
    });
    code.len() - passed.count()
}

/// Returns the block that is selected afterwards.
fn add_to_function(function: &mut Function, block: Option<usize>, step: CommitStep) -> Option<usize> {
    let CommitStep { action, instruction } = step;
    match action {
        Action::Parameter => function.parameters.push(instruction),
        Action::Label => {
            function.blocks.push(Block { label: Some(instruction), instructions: Vec::new() });
            return Some(function.blocks.len() - 1);
        }
        Action::Variable => {
            let entry = &mut function.blocks[0].instructions;
            // A binary search lands at the end of some run of variables, so it serves only if the block starts with one.
            let is_variable = |code: &dr::Instruction| opcode(code).is_variable();
            let position =
                if entry.first().is_some_and(is_variable) { entry.partition_point(is_variable) } else { 0 };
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
