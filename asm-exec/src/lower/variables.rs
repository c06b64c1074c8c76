//! The objects of variables, buffers and a kernel's arguments.

use super::types::{Form, Strides, held_type};
use super::values::{Number, Word};
use super::{Lowered, Lowering, Refusal, malformed, refuse, too_much_memory};
use crate::code::{Label, Operation, ProgramVariable};
use crate::launch::{BufferView, MAX_STATE_BYTES};
use crate::objects::{Object, Space};
use spirv_asm_core::grammar::{Decoration, FunctionParameterAttribute, StorageClass};
use spirv_asm_core::id::Id;
use spirv_asm_ir::{AppliedDecoration, FunctionIndex, Instruction, Section};

impl<'m> Lowering<'m> {
    fn add_object(&mut self, object: Object) -> Lowered<u32> {
        self.objects.add(object).ok_or_else(|| Refusal("more memory than its addresses have room for".into()))
    }

    /// As [`Self::add_object`], for a variable of this type.
    fn add_variable(&mut self, mut object: Object, held: Id) -> Lowered<u32> {
        if let Form::List(_) = self.types.form(held)? {
            object.stride =
                self.types.element_layout(held, object.class, Strides::default())?.0.try_into().ok();
        }
        self.add_object(object)
    }

    fn object_of_view(&mut self, view: BufferView, class: StorageClass, root: Option<Id>) -> Object {
        let buffer = self.program_variables.len() + view.buffer;
        self.writable.extend(view.is_writable.then_some(buffer));
        let read_only = root.and_then(|root| self.read_only_decoration(root));
        Object { start: view.offset, read_only, ..Object::new(Space::Buffer(buffer), view.size, class, root) }
    }

    fn views_of(&self, id: Id) -> Lowered<&'m [BufferView]> {
        let views = self.launch.inputs.get(&id).filter(|views| !views.is_empty());
        views
            .map(Vec::as_slice)
            .ok_or_else(|| Refusal("a variable or an argument that is given no memory".into()))
    }

    /// Declares the memory whose addresses may outlast a dispatch. It comes first, so that every entry point agrees on them.
    pub(super) fn declare_program_memory(&mut self) -> Lowered<()> {
        let mut declared = Vec::new();
        let mut room = MAX_STATE_BYTES;
        for variable in self
            .module
            .section(Section::Declarations)
            .filter(|declaration| declaration.opcode().is_variable())
        {
            if let Some(class @ (StorageClass::CrossWorkgroup | StorageClass::UniformConstant)) =
                variable.storage_class()
                && let Some((id, held)) = variable.result().zip(held_type(self.launch, variable))
                && !self
                    .launch
                    .decorations
                    .on(id)
                    .any(|decoration| decoration.is_import() || decoration.kind == Decoration::BuiltIn)
                && let Some(size) =
                    self.types.size(held, class).ok().filter(|&size| self.modes.is_kernel && size <= room)
            {
                room -= size;
                self.program_variables.push(ProgramVariable { size: size as usize, initial: Vec::new() });
                declared.push((variable, id, held, class));
            }
        }
        for (position, &view) in (0..).zip(self.launch.addressed) {
            let object = self.object_of_view(view, StorageClass::PhysicalStorageBuffer, None);
            self.add_object(Object { position, ..object })?;
        }
        for (position, &(variable, id, held, class)) in declared.iter().enumerate() {
            self.writable.extend((class == StorageClass::CrossWorkgroup).then_some(position));
            let size = self.program_variables[position].size as u32;
            let read_only = self
                .read_only_decoration(id)
                .or((class == StorageClass::UniformConstant).then_some(variable.handle));
            let object = Object { read_only, ..Object::new(Space::Buffer(position), size, class, Some(id)) };
            let number = self.add_variable(object, held)?;
            if read_only.is_none() {
                self.note_padding(number, held);
            }
            self.define(id, self.pointer_to_object(number))?;
        }
        for (position, &(variable, id, held, class)) in declared.iter().enumerate() {
            let Some(initializer) = self.initializer(variable) else { continue };
            match self.constant_bytes(initializer, held, class) {
                Ok(bytes) => self.program_variables[position].initial = bytes,
                Err(refusal) => _ = self.unusable.insert(id, refusal),
            }
        }
        Ok(())
    }

    /// Returns the words of its pointer.
    pub(super) fn variable(&mut self, variable: Instruction<'m>) -> Lowered<Vec<Word>> {
        use StorageClass::*;
        let (id, class) = variable.result().zip(variable.storage_class()).ok_or_else(malformed)?;
        let held = || held_type(self.launch, variable).ok_or_else(malformed);
        let built_in =
            self.launch.decorations.find(id, Decoration::BuiltIn).and_then(AppliedDecoration::enumerant);
        let number = match (class, built_in) {
            (_, Some(built_in)) => {
                let held = held()?;
                let words = self.built_in(built_in, held)?;
                let number = self.private_object(id, held, Input)?;
                let pointer = self.pointer_at(number, Input, variable.place());
                self.store(pointer, held, &words)?;
                number
            }
            (Function | Private, _) => {
                let held = held()?;
                let number = self.private_object(id, held, class)?;
                self.clear(number);
                if let Some(initializer) = self.initializer(variable) {
                    let words = self.value(initializer)?;
                    self.store(self.pointer_at(number, class, variable.place()), held, &words)?;
                } else if self.is_uninitialized(variable) {
                    self.uninitialize(number, held, variable.handle);
                }
                number
            }
            (Workgroup, _) if self.initializer(variable).is_some() => {
                return refuse("a `Workgroup` variable whose initializer is not null");
            }
            (Workgroup, _) => {
                let held = held()?;
                if self.types.is_explicit(class) != self.launch.decorations.has(held, Decoration::Block) {
                    return refuse("`Workgroup` variables of which only some are blocks");
                }
                let object = self.workgroup_object(id, self.types.size(held, class)?)?;
                let number = self.add_variable(object, held)?;
                // Blocks share their memory, so the initializer of one holds for all.
                self.checking.has_zeroed_blocks |=
                    self.types.is_explicit(class) && !self.is_uninitialized(variable);
                if self.is_uninitialized(variable) {
                    self.uninitialize(number, held, variable.handle);
                }
                number
            }
            (Uniform | StorageBuffer | PushConstant, _) => {
                let views = self.views_of(id)?;
                let read_only = held().ok().and_then(|held| self.read_only_block(held));
                let mut numbers = Vec::new();
                for (position, &view) in views.iter().enumerate() {
                    let object = self.object_of_view(view, class, Some(id));
                    let read_only = object.read_only.or(read_only);
                    let [count, position] = [views.len() - position, position].map(|number| number as u32);
                    numbers.push(self.add_object(Object { count, position, read_only, ..object })?);
                }
                numbers[0]
            }
            _ if self.launch.decorations.on(id).any(AppliedDecoration::is_import) => {
                return refuse("a variable that is imported");
            }
            _ => {
                self.types.form(held()?)?;
                return refuse(format!("this variable in `{class}` memory"));
            }
        };
        Ok(self.pointer_to_object(number))
    }

    fn private_object(&mut self, id: Id, held: Id, class: StorageClass) -> Lowered<u32> {
        let size = self.types.size(held, class)?;
        self.private_words = self.private_words.saturating_add(size.div_ceil(4));
        if self.private_words > MAX_STATE_BYTES / 4 {
            return Err(too_much_memory(self.private_words.saturating_mul(4)));
        }
        let first = self.new_registers(size.div_ceil(4) as u32);
        let object = Object {
            read_only: self.read_only_decoration(id),
            is_alive: self.checking.is_alive.filter(|_| class == StorageClass::Function),
            ..Object::new(Space::Private(first), size as u32, class, Some(id))
        };
        self.add_variable(object, held)
    }

    /// A variable starts as zeros, so that no result depends on what ran before.
    fn clear(&mut self, number: u32) {
        let object = *self.objects.get(number);
        if let Space::Private(first) = object.space {
            self.emit(Operation::Clear { first, count: object.size.div_ceil(4) });
        }
    }

    /// Blocks in workgroup memory all start at the same byte.
    fn workgroup_object(&mut self, id: Id, size: u64) -> Lowered<Object> {
        let class = StorageClass::Workgroup;
        let start = if self.types.is_explicit(class) { 0 } else { self.workgroup_bytes };
        let end = size.saturating_add(start.into());
        if end > MAX_STATE_BYTES {
            return Err(too_much_memory(end));
        }
        self.workgroup_bytes = self.workgroup_bytes.max((end as u32).next_multiple_of(4));
        Ok(Object { start, ..Object::new(Space::Workgroup, size as u32, class, Some(id)) })
    }

    /// Gives the entry point's parameters their values. Returns its label.
    pub(super) fn pass_arguments(&mut self, function: FunctionIndex) -> Lowered<Label> {
        for id in self.parameters(function) {
            let parameter = self.module.definition(id).ok_or_else(malformed)?;
            self.current = parameter.handle;
            let type_id = self.type_of(id)?;
            let form = self.types.form(type_id)?;
            let view = self.views_of(id)?[0];
            let words = if let &Form::Pointer { class, pointee } = form {
                let object = match class {
                    StorageClass::Workgroup => self.workgroup_object(id, view.size.into())?,
                    _ => self.object_of_view(view, class, Some(id)),
                };
                let stride = pointee.and_then(|pointee| self.types.size(pointee, class).ok()).unwrap_or(1);
                let number = self.add_object(Object { stride: stride.try_into().ok(), ..object })?;
                match pointee {
                    Some(held) if class == StorageClass::Workgroup => {
                        self.uninitialize(number, held, parameter.handle)
                    }
                    Some(held) => self.note_padding(number, held),
                    None => {}
                }
                self.pointer_to_object(number)
            } else {
                let class = StorageClass::UniformConstant;
                let object = self.object_of_view(view, class, Some(id));
                let number = self.add_object(object)?;
                self.load(self.pointer_at(number, class, parameter.place()), type_id)?
            };
            self.define(id, words)?;
        }
        self.start_of(function)
    }

    /// A struct that is passed by value arrives as a pointer, and the function gets a copy of its own.
    pub(super) fn copy_parameters_by_value(&mut self, function: FunctionIndex) -> Lowered<()> {
        let is_entry = function == self.entry;
        for id in self.parameters(function) {
            let Form::Pointer { class, pointee } = *self.types.form(self.type_of(id)?)? else { continue };
            let is_by_value = |decoration: AppliedDecoration<'_>| {
                decoration.enumerant() == Some(FunctionParameterAttribute::ByVal)
            };
            if !(is_entry && class == StorageClass::Function
                || self.launch.decorations.on(id).any(is_by_value))
            {
                continue;
            }
            let operand = self.module.definition(id).and_then(Instruction::result_operand);
            let (held, operand) = pointee.zip(operand).ok_or_else(malformed)?;
            let original = self.pointer(operand)?;
            let number = self.private_object(id, held, class)?;
            self.clear(number);
            let copy = self.pointer_at(number, class, operand.place);
            // The padding is copied too, since the type may stand for a union.
            self.copy_sized(copy, original, Number::of(self.types.size(held, class)?))?;
            self.define(id, self.pointer_to_object(number))?;
        }
        Ok(())
    }
}
