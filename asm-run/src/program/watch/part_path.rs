//! The path from a watched pointer to the part that a write changes, such as `[2].colour`.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::pointers::{chain_parts, steps_pointer};
use crate::program::{Program, Shape, parameters, value_type};
use crate::value::little_endian;
use spirv_asm_core::grammar::{StorageClass, op};
use spirv_asm_core::id::Id;
use spirv_asm_core::number::{Scalar, sign_extended};
use spirv_asm_ir::reflect::Facts;
use spirv_asm_ir::{Instruction, Type};

/// The most instructions, and the most indexes, in one path. It keeps the work for each write constant.
const MAX_LENGTH: usize = 64;

/// A path in the syntax of `--set`, whose computed indexes are logged. It is empty for a whole value.
#[derive(Clone, Default)]
pub struct PartPath(Vec<Step>);

#[derive(Clone)]
enum Step {
    /// Text that is known before the run, such as `.colour`.
    Fixed(Arc<str>),
    Index(Index),
}

/// The sum of an array index and the steps of `OpPtrAccessChain` that follow it.
#[derive(Clone, Default)]
struct Index {
    constant: i64,
    /// The width of each logged term.
    logged_widths: Vec<u32>,
    /// Set for a step from a variable or a member. Neither is an element, so a step of 0 chooses nothing.
    omits_zero: bool,
}

impl PartPath {
    /// Stands for a path that cannot be followed.
    pub(super) fn unknown() -> Self {
        Self(vec![Step::Fixed("[?]".into())])
    }

    /// `bytes` has the logged indexes end to end, and `shapes` the shape of each.
    pub fn text(&self, shapes: &[Arc<Shape>], mut bytes: &[u8]) -> String {
        let mut terms = shapes.iter().map(|shape| {
            let term = bytes.split_off(..shape.size as usize).unwrap_or_default();
            little_endian(term.iter())
        });
        let mut text = String::new();
        for step in &self.0 {
            match step {
                Step::Fixed(fixed) => text += fixed,
                Step::Index(index) => {
                    // An access chain takes every index as signed.
                    let logged = index.logged_widths.iter().zip(&mut terms);
                    let values = logged.map(|(&width, bits)| sign_extended(bits, width));
                    let sum = values.fold(index.constant, i64::wrapping_add);
                    if sum != 0 || !index.omits_zero {
                        text += &format!("[{sum}]");
                    }
                }
            }
        }
        text
    }
}

pub(super) struct PathFinder<'p> {
    program: &'p Program,
    facts: &'p Facts<'p>,
    /// The kernel's pointer arguments that `--set` takes for arrays.
    array_arguments: HashSet<Id>,
    /// For a struct type, the text that chooses each member.
    member_texts: HashMap<Id, Vec<Arc<str>>>,
}

impl<'p> PathFinder<'p> {
    pub fn new(program: &'p Program, facts: &'p Facts<'p>) -> Self {
        let module = &program.module;
        let is_array = |&argument: &Id| match value_type(module, argument) {
            Some(Type::Pointer { storage_class, .. }) => storage_class != StorageClass::Function,
            _ => false,
        };
        let arguments = parameters(module, program.entry.functions[0]).filter_map(Instruction::result);
        let array_arguments = arguments.filter(is_array).collect();
        Self { program, facts, array_arguments, member_texts: HashMap::default() }
    }

    /// The path from `root` to `pointer`, and the indexes to log for it in order. `None` if it is too long.
    pub fn find(&mut self, root: Id, pointer: Id) -> Option<(PartPath, Vec<Id>)> {
        let program = self.program;
        let module = &program.module;
        let is_variable = module.definition(root)?.opcode() == op::Variable;
        let mut steps = Vec::new();
        if self.array_arguments.contains(&root) {
            steps.push(Step::Index(Index::default()));
        }
        let mut logged = Vec::new();
        for chain in self.chains_between(root, pointer)? {
            let (_, mut type_id, mut indexes) = chain_parts(module, chain)?;
            if steps_pointer(chain) {
                let omits_zero = is_variable || !steps.is_empty();
                let mut index = match steps.pop_if(|last| matches!(last, Step::Index(_))) {
                    Some(Step::Index(index)) => index,
                    _ => Index { omits_zero, ..Index::default() },
                };
                self.add_term(&mut index, indexes.next()?.id, &mut logged)?;
                steps.push(Step::Index(index));
            }
            for operand in indexes {
                let mut position = 0;
                if module.as_type(type_id)? == Type::Struct {
                    position = program.constants.scalar(operand.id)? as usize;
                    let members = self.member_texts(type_id);
                    if members.len() > 1 {
                        steps.push(Step::Fixed(members.get(position)?.clone()));
                    }
                } else {
                    let mut index = Index::default();
                    self.add_term(&mut index, operand.id, &mut logged)?;
                    steps.push(Step::Index(index));
                }
                type_id = module.type_part(type_id, position)?;
            }
        }
        Some((PartPath(steps), logged))
    }

    /// The access chains that make `pointer` from `root`, in the order in which they run.
    fn chains_between(&self, root: Id, mut pointer: Id) -> Option<Vec<Instruction<'p>>> {
        let mut chains = Vec::new();
        let mut index_count = 0;
        for _ in 0..=MAX_LENGTH {
            if pointer == root {
                chains.reverse();
                return Some(chains);
            }
            let chain = self.program.module.definition(pointer)?;
            index_count += chain.id_arguments().skip(1).take(MAX_LENGTH + 1).count();
            if index_count > MAX_LENGTH {
                return None;
            }
            if chain.opcode() != op::CopyObject {
                chains.push(chain);
            }
            pointer = chain.base_pointer()?.id;
        }
        None
    }

    fn add_term(&self, index: &mut Index, term: Id, logged: &mut Vec<Id>) -> Option<()> {
        let Type::Scalar(Scalar::Int { width, .. }) = value_type(&self.program.module, term)? else {
            return None;
        };
        match self.program.constants.scalar(term) {
            Some(bits) => index.constant = index.constant.wrapping_add(sign_extended(bits, width)),
            None => {
                index.logged_widths.push(width);
                logged.push(term);
            }
        }
        Some(())
    }

    /// A member goes by its position unless `--set` would find it by its name.
    fn member_texts(&mut self, struct_type: Id) -> &[Arc<str>] {
        let Facts { module, names, .. } = *self.facts;
        self.member_texts.entry(struct_type).or_insert_with(|| {
            let count = module.type_parts(struct_type).count();
            let mut taken = HashSet::default();
            let mut texts = Vec::new();
            for (position, name) in names.of_members(module, struct_type, count).into_iter().enumerate() {
                let name = name.filter(|name| !name.is_empty() && !name.contains(['.', '[', '=']));
                texts.push(match name {
                    Some(name) if taken.insert(name.clone()) => format!(".{name}").into(),
                    _ => format!("[{position}]").into(),
                });
            }
            texts
        })
    }
}
