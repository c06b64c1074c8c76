//! Finds the structs that an interface needs, and names them.

use std::sync::Arc;

use foldhash::HashMap;

use super::items::{RESERVED, binding_name};
use super::names::{Wanted, distinct};
use super::numbers::{Numbers, TOP, as_usize};
use spirv_asm_core::grammar::Decoration::ArrayStride;
use spirv_asm_core::id::Id;
use spirv_asm_ir::Type;
use spirv_asm_ir::reflect::{Form, Interface, List, ListKind, Problem, Shape};

/// The most lengths from specialization constants in one struct, each of which is a generic parameter.
const MAX_LENGTHS: usize = 64;
/// Vulkan's offsets have 32 bits, and so may the host's `usize`.
const MAX_BYTES: u64 = i32::MAX as u64;

/// A Rust struct. It stands for a struct of the module, or wraps other data in one field.
pub struct Struct {
    pub shape: Arc<Shape>,
    /// The variable or the type that messages name.
    pub subject: Id,
    /// The constants that its arrays' lengths can be specialized with, at any depth.
    pub lengths: Vec<Id>,
    /// The stride of an array of it, and whether that is a runtime array. `SIZE` is that stride, so that elements can be laid end to end.
    pub stride: Option<(String, bool)>,
    pub is_pushed: bool,
    /// Whether OpenCL C lays it out. Then it ends in padding, and its offsets follow from the lengths of its arrays.
    pub is_in_kernel: bool,
}

impl Struct {
    /// The first stride of a runtime array counts, or else the first of any array.
    fn offer_stride(&mut self, offered: Option<(String, bool)>) {
        let rank = |stride: &Option<(String, bool)>| stride.as_ref().map(|&(_, is_runtime)| is_runtime);
        if rank(&offered) > rank(&self.stride) {
            self.stride = offered;
        }
    }
}

pub struct Field<'s> {
    pub name: String,
    pub shape: &'s Arc<Shape>,
    /// Its struct and its position there, unless it is a wrapper's field.
    pub member: Option<(Id, u32)>,
    pub offset: u64,
}

pub struct Structs<'f> {
    pub numbers: &'f Numbers<'f>,
    /// A struct comes after those that it holds.
    pub all: Vec<Struct>,
    /// The position in `all` of each struct type, and of the wrapper of each variable.
    pub positions: HashMap<Id, usize>,
    /// For each specializable length: its position among the lengths, and its default.
    pub lengths: HashMap<Id, (usize, u64)>,
    /// Types, generic parameters and submodules must all differ, so they are named together: first the structs, then the
    /// entry points, then the lengths, and last the type of a runtime array.
    pub names: Vec<String>,
    wanted_for_structs: Vec<Wanted>,
    wanted_for_lengths: Vec<Wanted>,
    /// Whether the structs that are being added are a kernel's.
    is_in_kernel: bool,
}

impl<'f> Structs<'f> {
    pub fn of(interface: &Interface, numbers: &'f Numbers<'f>) -> Result<Self, Problem> {
        let mut structs = Self {
            numbers,
            all: Vec::new(),
            positions: HashMap::default(),
            lengths: HashMap::default(),
            names: Vec::new(),
            wanted_for_structs: Vec::new(),
            wanted_for_lengths: Vec::new(),
            is_in_kernel: false,
        };
        for binding in &interface.bindings {
            structs.add_data(binding.id, binding.shape.as_ref(), binding_name(binding, numbers))?;
        }
        for block in &interface.push_constants {
            let owner = Wanted::named(block.name.as_deref(), &|| "push_constants".into());
            if let Some(position) = structs.add_data(block.id, block.shape.as_ref(), owner)? {
                structs.all[position].is_pushed = true;
            }
        }
        for block in &interface.shader_records {
            structs.add_data(
                block.id,
                block.shape.as_ref(),
                Wanted::named(block.name.as_deref(), &|| "shader_record".into()),
            )?;
        }
        for pointee in &interface.pointees {
            let position = structs.add(pointee.holder, &pointee.shape, "Pointee")?;
            let supplied = numbers.decoration(TOP, pointee.holder, None, ArrayStride);
            let is_fixed = matches!(numbers.facts.module.as_type(pointee.holder), Some(Type::Array { .. }));
            let stride = pointee.stride.map(|stride| (as_usize(supplied, stride.into()), !is_fixed));
            structs.all[position].offer_stride(stride);
        }
        structs.is_in_kernel = true;
        let mut wanted_for_entries = Vec::new();
        for entry in &interface.entry_points {
            wanted_for_entries.push(Wanted::named(Some(&entry.name), &|| entry.stage.name().into()));
            for (position, argument) in entry.arguments.iter().enumerate() {
                let owner = Wanted::named(argument.name.as_deref(), &|| format!("argument_{position}"));
                structs.add_data(argument.id, argument.shape.as_ref(), owner)?;
            }
        }
        let mut wanted = std::mem::take(&mut structs.wanted_for_structs);
        wanted.append(&mut wanted_for_entries);
        wanted.append(&mut structs.wanted_for_lengths);
        wanted.push(Wanted::named(None, &|| "Elements".into()));
        structs.names = distinct(&wanted, RESERVED);
        Ok(structs)
    }

    /// Adds the struct for what a variable holds. One without a name is called after the variable: `Lights` for `lights`.
    fn add_data(
        &mut self,
        variable: Id,
        shape: Option<&Arc<Shape>>,
        owner: Wanted,
    ) -> Result<Option<usize>, Problem> {
        let Some(shape) = shape else { return Ok(None) };
        let mut fallback = String::new();
        for word in owner.as_str().split_inclusive('_') {
            // The underscore that keeps a leading digit valid stays.
            let word = if word == "_" { word } else { word.trim_end_matches('_') };
            fallback += &word[..word.len().min(1)].to_ascii_uppercase();
            fallback += &word[word.len().min(1)..];
        }
        self.add(variable, shape, &fallback).map(Some)
    }

    /// Adds a struct after those in it, and returns its position. Any other shape gets a wrapper.
    fn add(&mut self, subject: Id, shape: &Arc<Shape>, fallback: &str) -> Result<usize, Problem> {
        let key = struct_type(shape).unwrap_or(subject);
        if let Some(&position) = self.positions.get(&key) {
            return Ok(position);
        }
        let name = shape.name.as_deref().filter(|_| struct_type(shape).is_some());
        let wanted =
            Wanted::named(name, &|| Wanted::named(Some(fallback), &|| "Data".into()).as_str().into());
        let mut own = Struct {
            shape: shape.clone(),
            subject: key,
            lengths: Vec::new(),
            stride: None,
            is_pushed: false,
            is_in_kernel: self.is_in_kernel,
        };
        if shape.size > MAX_BYTES {
            return Err(self
                .numbers
                .facts
                .problem(key, "takes more than 2 GiB, which is too large for a Rust struct"));
        }
        for field in fields(shape) {
            let fallback = format!(
                "{}_{}",
                wanted.as_str(),
                field.name.trim_start_matches("r#").trim_start_matches('_')
            );
            self.add_parts(&mut own, field.shape, &fallback)?;
        }
        self.positions.insert(key, self.all.len());
        self.all.push(own);
        self.wanted_for_structs.push(wanted);
        Ok(self.all.len() - 1)
    }

    /// Adds the struct that a field is or holds in its arrays, and gives `owner` the lengths on the way.
    fn add_parts(
        &mut self,
        owner: &mut Struct,
        mut shape: &Arc<Shape>,
        fallback: &str,
    ) -> Result<(), Problem> {
        let facts = self.numbers.facts;
        let mut lengths = Vec::new();
        let mut innermost = None;
        while let Form::List(list) = &shape.form {
            let length = self.length_id(shape);
            if self.is_in_kernel && length.is_some_and(|id| self.numbers.constant(TOP, id).is_some()) {
                let predicate =
                    "is laid out by the lengths of its arrays, so a typed module needs those in the text";
                return Err(facts.problem(owner.subject, predicate));
            }
            if let Some(id) = length.filter(|_| list.is_specializable && !self.is_in_kernel) {
                if !self.lengths.contains_key(&id) {
                    self.lengths.insert(id, (self.lengths.len(), list.length.unwrap_or(0)));
                    self.wanted_for_lengths
                        .push(Wanted::named(facts.name(id).as_deref(), &|| "LENGTH".into()).in_capitals());
                }
                lengths.push(id);
            }
            innermost = Some((self.stride(shape, list), list.length.is_none()));
            shape = &list.element;
        }
        if let Some(id) = struct_type(shape) {
            if shape.tail().is_some() {
                return Err(
                    facts.problem(id, "ends in a runtime array, so it cannot be a field of a Rust struct")
                );
            }
            let position = self.add(id, shape, fallback)?;
            let inner = &mut self.all[position];
            lengths.extend_from_slice(&inner.lengths);
            inner.offer_stride(innermost);
        }
        for id in lengths {
            if !owner.lengths.contains(&id) {
                owner.lengths.push(id);
            }
        }
        if owner.lengths.len() > MAX_LENGTHS {
            let predicate = format!("has more than {MAX_LENGTHS} array lengths that can be specialized");
            return Err(facts.problem(owner.subject, &predicate));
        }
        Ok(())
    }

    /// The constant that gives an array's length.
    pub fn length_id(&self, array: &Shape) -> Option<Id> {
        let Type::Array { length, .. } = self.numbers.facts.module.as_type(array.type_id?)? else {
            return None;
        };
        Some(length)
    }

    pub fn stride(&self, shape: &Shape, list: &List) -> String {
        let array = shape.type_id.filter(|_| list.kind == ListKind::Array);
        as_usize(array.and_then(|id| self.numbers.decoration(TOP, id, None, ArrayStride)), list.stride)
    }

    pub fn entry_point_name(&self, position: usize) -> &str {
        &self.names[self.all.len() + position]
    }

    pub fn length_name(&self, id: Id) -> &str {
        &self.names[self.names.len() - 1 - self.lengths.len() + self.lengths[&id].0]
    }

    /// The generic parameter for what holds a runtime array.
    pub fn storage_name(&self) -> &str {
        &self.names[self.names.len() - 1]
    }
}

pub fn struct_type(shape: &Shape) -> Option<Id> {
    shape.type_id.filter(|_| matches!(shape.form, Form::Struct(_)))
}

pub fn fields(shape: &Arc<Shape>) -> Vec<Field<'_>> {
    let Some(id) = struct_type(shape) else {
        let name = if shape.tail().is_some() { "elements" } else { "value" };
        return vec![Field { name: name.into(), shape, member: None, offset: 0 }];
    };
    let mut wanted = Vec::new();
    for (position, member) in shape.members().iter().enumerate() {
        wanted.push(Wanted::named(member.name.as_deref(), &|| format!("_{position}")));
    }
    let mut fields = Vec::new();
    for (member, name) in shape.members().iter().zip(distinct(&wanted, &[])) {
        fields.push(Field {
            name,
            shape: &member.shape,
            member: Some((id, fields.len() as u32)),
            offset: member.offset,
        });
    }
    fields
}
