//! Reads each type declaration, after those of its parts.

use foldhash::HashMap;

use super::{CooperativeShape, Description, Form, List, ListKind, described, group_scope};
use crate::code::GroupScope;
use crate::launch::Launch;
use crate::lower::support::{Modes, workgroup_size};
use crate::lower::{Lowered, Refusal, malformed, refuse};

use spirv_asm_core::grammar::{StorageClass, op};
use spirv_asm_core::id::Id;
use spirv_asm_core::number::Scalar;
use spirv_asm_ir::{Footprint, Instruction, LayoutRules, MAX_DEPTH, Type};

/// The most rows or columns of a cooperative matrix.
const MAX_MATRIX_SIDE: u64 = 256;

pub(super) struct Describer<'d> {
    pub launch: Launch<'d>,
    pub modes: &'d Modes,
    pub pointer_words: usize,
    pub all: HashMap<Id, Lowered<Description>>,
    /// The footprints that no layout rules have.
    pub given: Vec<(Id, Footprint)>,
}

impl Describer<'_> {
    pub fn describe(&mut self, id: Id, declaration: Instruction<'_>) -> Lowered<Description> {
        let module = self.launch.module;
        let plain = |form, words: usize| Ok(Description { form, words: words as u64, depth: 1 });
        let word = LayoutRules::OpenCl.scalar(Scalar::U32);
        match module.as_type(id).ok_or_else(malformed)? {
            Type::Void => plain(Form::Void, 0),
            Type::Scalar(
                scalar @ (Scalar::Bool | Scalar::Float(_) | Scalar::Int { width: 8 | 16 | 32 | 64, .. }),
            ) => plain(Form::Scalar(scalar), scalar.word_count()),
            Type::Scalar(scalar) => refuse(scalar.to_string()),
            Type::Vector { component, count } => self.list(component, count.into(), ListKind::Vector),
            Type::Matrix { column, count } => self.list(column, count.into(), ListKind::Matrix),
            Type::Array { element, length } => self.list(element, self.length(length)?, ListKind::Array),
            Type::RuntimeArray { element } => {
                let array = self.list(element, u64::MAX, ListKind::Array)?;
                Ok(Description { form: Form::RuntimeArray { element }, ..array })
            }
            Type::Struct => {
                let mut members = Vec::new();
                let mut whole = Description { form: Form::Void, words: 0, depth: 1 };
                for member in module.type_parts(id) {
                    let part = self.part(member)?;
                    members.push((member, whole.words));
                    whole.words = whole.words.saturating_add(part.words);
                    whole.depth = whole.depth.max(part.depth + 1);
                }
                Ok(Description { form: Form::Struct(members), ..whole })
            }
            Type::Pointer { storage_class: class, pointee } => {
                if !self.modes.is_kernel && class != StorageClass::PhysicalStorageBuffer {
                    self.given
                        .push((id, LayoutRules::OpenCl.repeated(word, self.pointer_words as u64, None)));
                }
                plain(Form::Pointer { class, pointee }, self.pointer_words)
            }
            _ if declaration.opcode() == op::TypeVectorIdEXT => {
                let [component, count] = declaration.first_ids().ok_or_else(malformed)?;
                self.list(component.id, self.length(count.id)?, ListKind::Vector)
            }
            _ if declaration.opcode() == op::TypeEvent => {
                // It is a pointer to the compiler, which aligns it as one.
                let address = Scalar::Int { width: self.modes.address_width, signed: false };
                self.given.push((id, LayoutRules::OpenCl.scalar(address)));
                plain(Form::Event, 1)
            }
            _ if declaration.opcode() == op::TypeCooperativeMatrixKHR => {
                self.cooperative_matrix(id, declaration)
            }
            _ => refuse(format!("a value of an `{}`", declaration.name())),
        }
    }

    fn length(&self, constant: Id) -> Lowered<u64> {
        self.launch
            .constants
            .scalar(constant)
            .ok_or_else(|| Refusal("a type whose size cannot be worked out".into()))
    }

    fn part(&self, id: Id) -> Lowered<&Description> {
        match described(&self.all, id)? {
            part if part.depth < MAX_DEPTH => Ok(part),
            _ => refuse(format!("types that nest more than {MAX_DEPTH} deep")),
        }
    }

    fn list(&self, element: Id, count: u64, kind: ListKind) -> Lowered<Description> {
        let part = self.part(element)?;
        if count == 0 {
            return Err(malformed());
        }
        let form = Form::List(List { element, count, kind });
        Ok(Description { form, words: part.words.saturating_mul(count), depth: part.depth + 1 })
    }

    fn cooperative_matrix(&mut self, id: Id, declaration: Instruction<'_>) -> Lowered<Description> {
        let ids = Vec::from_iter(declaration.used_ids().map(|operand| operand.id));
        let &[component, scope, rows, columns, _] = &ids[..] else { return Err(malformed()) };
        let Form::Scalar(scalar) = self.part(component)?.form else { return Err(malformed()) };
        let [rows, columns] = [self.length(rows)?, self.length(columns)?];
        if rows.max(columns) > MAX_MATRIX_SIDE {
            return refuse(format!("a cooperative matrix with more than {MAX_MATRIX_SIDE} rows or columns"));
        }
        let scope = group_scope(self.length(scope)?)?;
        let workgroup = workgroup_size(self.launch);
        let holders = if scope == GroupScope::Subgroup { self.modes.subgroup_size.into() } else { workgroup };
        if !workgroup.is_multiple_of(holders) {
            return refuse(format!(
                "a cooperative matrix in a workgroup of {workgroup} invocations, which do not fill subgroups of {holders}"
            ));
        }
        let count = (rows * columns).div_ceil(holders);
        self.given.push((id, LayoutRules::OpenCl.repeated(LayoutRules::OpenCl.scalar(scalar), count, None)));
        let [rows, columns, holders] = [rows, columns, holders].map(|size| size as usize);
        self.list(component, count, ListKind::Cooperative(CooperativeShape { rows, columns, scope, holders }))
    }
}
