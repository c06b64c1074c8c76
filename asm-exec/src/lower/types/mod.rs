//! How a value of each type lies in registers and in memory.
//!
//! Memory that the host sees follows the module's decorations. All other memory has OpenCL C's layout.

mod describe;

use foldhash::HashMap;

use super::chains::has_step;
use super::support::Modes;
use super::{Lowered, Refusal, malformed, refuse};
use crate::code::GroupScope;
use crate::launch::Launch;
use describe::Describer;
use spirv_asm_core::grammar::{Decoration, Enumerant, Role, Scope, StorageClass};
use spirv_asm_core::id::Id;
use spirv_asm_core::number::Scalar;
use spirv_asm_ir::{Footprint, GlobalUses, Instruction, LayoutRules, MatrixLayout, Section, TypeLayouts};

/// The most words in one value.
const MAX_VALUE_WORDS: u64 = 1 << 22;

pub(super) enum Form {
    Void,
    Scalar(Scalar),
    List(List),
    RuntimeArray {
        element: Id,
    },
    /// The type of each member, and the position of its first word.
    Struct(Vec<(Id, u64)>),
    Pointer {
        class: StorageClass,
        pointee: Option<Id>,
    },
    /// It takes one word, which is always 0.
    Event,
}

#[derive(Clone, Copy)]
pub(super) struct List {
    pub element: Id,
    pub count: u64,
    pub kind: ListKind,
}

#[derive(Clone, Copy)]
pub(super) enum ListKind {
    Vector,
    Matrix,
    Array,
    /// The components that one invocation holds.
    Cooperative(CooperativeShape),
}

/// Element `n` of a matrix, counted row by row, is component `n / holders` of invocation `n % holders`.
#[derive(Clone, Copy)]
pub(super) struct CooperativeShape {
    pub rows: usize,
    pub columns: usize,
    pub scope: GroupScope,
    pub holders: usize,
}

struct Description {
    form: Form,
    words: u64,
    depth: usize,
}

/// What a struct's member says about the matrix that a pointer leads to or into.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Strides {
    matrix: MatrixLayout,
    /// The distance between the components of a column of a row-major matrix.
    component: Option<u64>,
}

/// A scalar or a pointer in memory.
#[derive(Clone, Copy)]
pub(super) struct Leaf {
    pub offset: u64,
    pub kind: LeafKind,
}

#[derive(Clone, Copy)]
pub(super) enum LeafKind {
    /// Any scalar, or one word of something that only the executor reads.
    Scalar(Scalar),
    Address,
}

pub(super) struct Types<'m> {
    launch: Launch<'m>,
    is_kernel: bool,
    all: HashMap<Id, Lowered<Description>>,
    /// The words of a pointer. See [`Pointer`](super::pointers::Pointer).
    pub pointer_words: usize,
    decorated: TypeLayouts<'m>,
    natural: TypeLayouts<'m>,
    /// Whether the entry point's `Workgroup` variables are blocks. Then they all are.
    has_workgroup_blocks: bool,
}

impl<'m> Types<'m> {
    pub fn of(launch: Launch<'m>, modes: &Modes) -> Self {
        let module = launch.module;
        let steps_logical_pointer = |instruction: Instruction<'_>| {
            let class = instruction.result_type().and_then(|pointer| module.as_pointer(pointer.id));
            has_step(instruction.opcode())
                && class.is_some_and(|(class, _)| class != StorageClass::PhysicalStorageBuffer)
        };
        let pointer_words =
            if !modes.is_kernel && module.instructions().any(steps_logical_pointer) { 6 } else { 4 };
        let mut describer =
            Describer { launch, modes, pointer_words, all: HashMap::default(), given: Vec::new() };
        let declarations =
            module.section(Section::Declarations).filter(|declaration| declaration.has_role(Role::Type));
        // A pointer may be used before it is declared.
        let (pointers, others): (Vec<_>, Vec<_>) =
            declarations.partition(|declaration| declaration.storage_class().is_some());
        for declaration in pointers.into_iter().chain(others) {
            if let Some(id) = declaration.result() {
                let description = describer.describe(id, declaration);
                describer.all.insert(id, description);
            }
        }
        let length_of = |length| launch.constants.scalar(length);
        let layouts =
            |rules| TypeLayouts::with_given(module, launch.decorations, rules, &length_of, &describer.given);
        let is_workgroup_block = |variable: Instruction<'_>| {
            variable.storage_class() == Some(StorageClass::Workgroup)
                && held_type(launch, variable)
                    .is_some_and(|held| launch.decorations.has(held, Decoration::Block))
        };
        let reached = GlobalUses::of_every_version(module).reached_by(module.get(launch.entry_point));
        let used = reached.map(|reached| reached.variables).unwrap_or_default();
        Self {
            launch,
            is_kernel: modes.is_kernel,
            pointer_words,
            decorated: layouts(LayoutRules::Decorated),
            natural: layouts(LayoutRules::OpenCl),
            has_workgroup_blocks: used
                .iter()
                .filter_map(|used| module.definition(used.id))
                .any(is_workgroup_block),
            all: describer.all,
        }
    }

    pub fn form(&self, id: Id) -> Lowered<&Form> {
        Ok(&described(&self.all, id)?.form)
    }

    pub fn word_count(&self, id: Id) -> Lowered<usize> {
        match described(&self.all, id)?.words {
            words @ ..=MAX_VALUE_WORDS => Ok(words as usize),
            _ => refuse(format!("a value of more than {MAX_VALUE_WORDS} scalars")),
        }
    }

    pub fn list(&self, id: Id) -> Lowered<List> {
        if let &Form::List(list) = self.form(id)? { Ok(list) } else { Err(malformed()) }
    }

    /// A scalar type, or that of the components of a vector, a matrix or an array.
    pub fn scalar(&self, id: Id) -> Lowered<Scalar> {
        match *self.form(id)? {
            Form::Scalar(scalar) => Ok(scalar),
            Form::List(list) => self.scalar(list.element),
            _ => Err(malformed()),
        }
    }

    /// The type of one constituent, and the position of its first word.
    pub fn constituent(&self, id: Id, index: u64) -> Lowered<(Id, usize)> {
        self.word_count(id)?;
        match self.form(id)? {
            Form::List(list) if index < list.count => {
                Ok((list.element, index as usize * self.word_count(list.element)?))
            }
            Form::Struct(members) => members
                .get(index as usize)
                .map(|&(member, first)| (member, first as usize))
                .ok_or_else(malformed),
            _ => refuse("an index outside its composite"),
        }
    }

    /// Whether a pointer of this class is an address when it lies in memory.
    pub fn is_physical(&self, class: StorageClass) -> bool {
        self.is_kernel || class == StorageClass::PhysicalStorageBuffer
    }

    pub fn is_explicit(&self, class: StorageClass) -> bool {
        use StorageClass::*;
        match class {
            Uniform | StorageBuffer | PushConstant | PhysicalStorageBuffer => true,
            Workgroup => self.has_workgroup_blocks,
            _ => false,
        }
    }

    fn layouts(&self, class: StorageClass) -> &TypeLayouts<'m> {
        if self.is_explicit(class) { &self.decorated } else { &self.natural }
    }

    fn footprint(&self, id: Id, class: StorageClass, strides: Strides) -> Lowered<Footprint> {
        self.form(id)?;
        self.layouts(class)
            .part_of_member(id, strides.matrix)
            .ok_or_else(|| Refusal("a type that has no layout".into()))
    }

    pub fn size(&self, id: Id, class: StorageClass) -> Lowered<u64> {
        Ok(self.footprint(id, class, Strides::default())?.size)
    }

    /// The size without the padding after the last scalar.
    pub fn end_of_data(&self, id: Id, class: StorageClass, strides: Strides) -> Lowered<u64> {
        Ok(self.footprint(id, class, strides)?.end_of_data)
    }

    /// The distance between the elements of a list or a runtime array, and the strides within one.
    pub fn element_layout(&self, id: Id, class: StorageClass, strides: Strides) -> Lowered<(u64, Strides)> {
        let stride = self.footprint(id, class, strides)?.stride.unwrap_or(0);
        let component_size = || Ok(LayoutRules::OpenCl.scalar(self.scalar(id)?).size);
        Ok(match self.form(id)? {
            Form::List(List { kind: ListKind::Array, .. }) | Form::RuntimeArray { .. } => (stride, strides),
            Form::List(List { kind: ListKind::Matrix, .. }) if strides.matrix.is_row_major => {
                (component_size()?, Strides { component: Some(stride), ..Strides::default() })
            }
            Form::List(List { kind: ListKind::Matrix, .. }) => (stride, Strides::default()),
            _ => (strides.component.map_or_else(component_size, Ok)?, Strides::default()),
        })
    }

    /// The type and the offset of a struct's member, and the strides within it.
    pub fn member_layout(&self, id: Id, class: StorageClass, index: u64) -> Lowered<(Id, u64, Strides)> {
        let Form::Struct(members) = self.form(id)? else { return Err(malformed()) };
        let layouts = self.layouts(class);
        let found = members.get(index as usize).zip(layouts.members(id).get(index as usize));
        let (&(member, _), layout) = found.ok_or_else(malformed)?;
        let matrix = if layouts.holds_matrix(member) { layout.matrix } else { MatrixLayout::default() };
        Ok((member, layout.offset, Strides { matrix, component: None }))
    }

    /// The parts of a value in memory, in the order of its words.
    pub fn leaves(&self, id: Id, class: StorageClass, strides: Strides) -> Lowered<Vec<Leaf>> {
        let mut leaves = Vec::new();
        self.push_leaves(id, class, strides, 0, &mut leaves)?;
        Ok(leaves)
    }

    fn push_leaves(
        &self,
        id: Id,
        class: StorageClass,
        strides: Strides,
        offset: u64,
        leaves: &mut Vec<Leaf>,
    ) -> Lowered<()> {
        let words = self.word_count(id)?;
        match self.form(id)? {
            _ if words == 0 => {}
            &Form::Scalar(scalar) => leaves.push(Leaf { offset, kind: LeafKind::Scalar(scalar) }),
            &Form::Pointer { class, .. } if self.is_physical(class) => {
                leaves.push(Leaf { offset, kind: LeafKind::Address })
            }
            Form::List(list) => {
                let (stride, within) = self.element_layout(id, class, strides)?;
                for index in 0..list.count {
                    self.push_leaves(
                        list.element,
                        class,
                        within,
                        offset.saturating_add(index.saturating_mul(stride)),
                        leaves,
                    )?;
                }
            }
            Form::Struct(members) => {
                for index in 0..members.len() as u64 {
                    let (member, distance, within) = self.member_layout(id, class, index)?;
                    self.push_leaves(member, class, within, offset.saturating_add(distance), leaves)?;
                }
            }
            _ => {
                let word = |word| Leaf {
                    offset: offset.saturating_add(4 * word),
                    kind: LeafKind::Scalar(Scalar::U32),
                };
                leaves.extend((0..words as u64).map(word));
            }
        }
        Ok(())
    }

    /// Whether it is the block of a buffer, when it lies in this class.
    pub fn is_buffer(&self, id: Id, class: StorageClass) -> bool {
        matches!(class, StorageClass::Uniform | StorageClass::StorageBuffer)
            && [Decoration::Block, Decoration::BufferBlock]
                .into_iter()
                .any(|kind| self.launch.decorations.has(id, kind))
    }

    pub fn is_array_of_buffers(&self, id: Id, class: StorageClass) -> bool {
        matches!(self.form(id), Ok(&(Form::List(List { element, .. }) | Form::RuntimeArray { element })) if self.is_buffer(element, class))
    }
}

/// The type of what a variable holds.
pub(super) fn held_type(launch: Launch<'_>, variable: Instruction<'_>) -> Option<Id> {
    variable.data_type().map(|data| data.id).or_else(|| launch.module.pointee_of(variable.result()?))
}

fn described(all: &HashMap<Id, Lowered<Description>>, id: Id) -> Lowered<&Description> {
    all.get(&id).ok_or_else(malformed)?.as_ref().map_err(Refusal::clone)
}

/// From the value of an execution scope.
pub(super) fn group_scope(value: u64) -> Lowered<GroupScope> {
    match Scope::from_word(value as u32) {
        Some(Scope::Subgroup) => Ok(GroupScope::Subgroup),
        Some(Scope::Workgroup) => Ok(GroupScope::Workgroup),
        _ => refuse("an execution scope other than `Subgroup` and `Workgroup`"),
    }
}
