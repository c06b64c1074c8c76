//! Writes the Rust type and the format of each shape, and the declaration and the layout of each struct.

use std::fmt::Write as _;
use std::sync::Arc;

use super::TypedSource;
use super::numbers::{Numbers, Root, TOP, as_usize};
use super::structs::{Field, Struct, Structs, fields, struct_type};
use spirv_asm_core::compiled_once::{collect_vec, sort_by_key};
use spirv_asm_core::grammar::Decoration::{MatrixStride, Offset};
use spirv_asm_core::id::Id;
use spirv_asm_core::number::{FloatFormat, Scalar};
use spirv_asm_ir::reflect::{Form, ListKind, Problem, Shape};

/// Whether an array's length from a specialization constant is the struct's generic parameter, or the constant's default.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Lengths {
    Generic,
    Default,
}

impl Structs<'_> {
    /// The struct for what a variable holds, without generic arguments.
    pub fn name_for(&self, root: Root, variable: Id, shape: &Shape) -> String {
        format!("{root}{}", self.names[self.positions[&struct_type(shape).unwrap_or(variable)]])
    }

    /// The type parameter of a variable's slot.
    pub fn data_type(&self, root: Root, variable: Id, shape: Option<&Shape>) -> Result<String, Problem> {
        let Some(shape) = shape else { return Ok("()".into()) };
        let name = self.name_for(root, variable, shape);
        let Some(tail) = shape.tail() else { return Ok(name) };
        let element = self.rust_type(root, &tail.array.element, Lengths::Default, variable)?;
        Ok(format!("{name}<{root}__typed::Owned<{element}>>"))
    }

    /// The offset of the member that comes first in memory.
    pub fn first_offset(&self, root: Root, shape: &Arc<Shape>) -> String {
        self.in_memory_order(&fields(shape)).first().map_or("0".into(), |first| self.offset(root, first))
    }

    /// Offsets that Rust supplies are not known, so then the members must be declared in that order. Generated code checks that.
    fn in_memory_order<'s>(&self, fields: &'s [Field<'s>]) -> Vec<&'s Field<'s>> {
        let mut ordered = collect_vec(fields.iter());
        if fields.iter().all(|field| self.supplied_offset(TOP, field).is_none()) {
            sort_by_key(&mut ordered, |field| (field.offset, field.shape.size));
        }
        ordered
    }

    fn supplied_offset(&self, root: Root, field: &Field<'_>) -> Option<String> {
        let (id, member) = field.member?;
        self.numbers.decoration(root, id, Some(member), Offset)
    }

    fn offset(&self, root: Root, field: &Field<'_>) -> String {
        as_usize(self.supplied_offset(root, field), field.offset)
    }

    /// The Rust type of a shape of a fixed size. `subject` is what an error names.
    fn rust_type(&self, root: Root, shape: &Shape, lengths: Lengths, subject: Id) -> Result<String, Problem> {
        Ok(match &shape.form {
            Form::Scalar(scalar) => scalar_type(*scalar, subject, self.numbers)?.0,
            Form::List(list) => {
                let element = self.rust_type(root, &list.element, lengths, subject)?;
                let length = match self.length_id(shape) {
                    Some(id) if lengths == Lengths::Generic && self.lengths.contains_key(&id) => {
                        self.length_name(id).into()
                    }
                    id => {
                        as_usize(id.and_then(|id| self.numbers.constant(root, id)), list.length.unwrap_or(0))
                    }
                };
                format!("[{element}; {length}]")
            }
            Form::Struct(_) => {
                let name = self.name_for(root, subject, shape);
                let own = &self.all[self.positions[&struct_type(shape).unwrap_or(subject)]].lengths;
                if own.is_empty() || lengths == Lengths::Default {
                    name
                } else {
                    format!("{name}<{}>", self.length_names(own))
                }
            }
        })
    }

    fn length_names(&self, lengths: &[Id]) -> String {
        collect_vec(lengths.iter().map(|&id| self.length_name(id))).join(", ")
    }

    /// The type of `spirv_asm::typed::layout` that says how a field, or an element in it, is stored.
    fn format(&self, shape: &Shape, field: &Field<'_>, subject: Id) -> Result<String, Problem> {
        let (name, list) = match &shape.form {
            Form::Scalar(scalar) => (scalar_type(*scalar, subject, self.numbers)?.1, None),
            Form::Struct(_) => ("Native", None),
            Form::List(list) => ("", Some(list)),
        };
        let Some(list) = list else { return Ok(format!("__typed::layout::{name}")) };
        let supplied = field
            .member
            .and_then(|(id, member)| self.numbers.decoration(TOP, id, Some(member), MatrixStride));
        let (name, inner, stride) = match (list.row_stride(), &list.element.form) {
            (Some(stride), Form::List(column)) => ("RowMajor", &column.element, as_usize(supplied, stride)),
            _ if list.kind == ListKind::Matrix => ("Strided", &list.element, as_usize(supplied, list.stride)),
            _ => ("Strided", &list.element, self.stride(shape, list)),
        };
        Ok(format!("__typed::layout::{name}<{}, {stride}>", self.format(inner, field, subject)?))
    }

    pub fn write(&self, source: &mut TypedSource) -> Result<(), Problem> {
        for (own, name) in self.all.iter().zip(&self.names) {
            let fields = fields(&own.shape);
            self.refuse_overlap(own, &fields)?;
            source.structs.push(self.declaration(own, name, &fields)?);
            self.write_layout(own, name, &fields, &mut source.items)?;
        }
        Ok(())
    }

    /// Generated code checks this too, for the numbers that are not known here, but rustc cannot point at the struct.
    fn refuse_overlap(&self, own: &Struct, fields: &[Field<'_>]) -> Result<(), Problem> {
        let ordered = self.in_memory_order(fields);
        for pair in ordered.windows(2).filter(|_| !self.numbers.has_supplied()) {
            if pair[0].offset + pair[0].shape.end_of_data() > pair[1].offset {
                let predicate = format!(
                    "has members that overlap: `{}` would overwrite `{}`",
                    pair[1].name, pair[0].name
                );
                return Err(self.numbers.facts.problem(own.subject, &predicate));
            }
        }
        Ok(())
    }

    fn declaration(&self, own: &Struct, name: &str, fields: &[Field<'_>]) -> Result<String, Problem> {
        let mut parameters =
            if own.shape.tail().is_some() { format!("{}, ", self.storage_name()) } else { String::new() };
        for &id in &own.lengths {
            let default = as_usize(self.numbers.constant(TOP, id), self.lengths[&id].1);
            _ = write!(parameters, "const {}: usize = {default}, ", self.length_name(id));
        }
        let mut text = format!(
            "/// Data that the shader shares with the host. `to_bytes` and `from_bytes` add and remove its padding.\n\
             #[derive(::core::clone::Clone, ::core::marker::Copy, ::core::fmt::Debug, ::core::cmp::PartialEq)]\n\
             #[repr(C)]\npub struct {name}<{parameters}> {{\n"
        );
        for field in fields {
            let rust_type = match field.shape.tail() {
                Some(_) => self.storage_name().into(),
                None => self.rust_type(TOP, field.shape, Lengths::Generic, own.subject)?,
            };
            _ = writeln!(
                text,
                "    /// The shader's `{}`.\n    pub {}: {rust_type},",
                described(field.shape),
                field.name
            );
        }
        Ok(text + "}\n")
    }

    fn write_layout(
        &self,
        own: &Struct,
        name: &str,
        fields: &[Field<'_>],
        text: &mut String,
    ) -> Result<(), Problem> {
        _ = writeln!(text, "__typed::implement! {{\n    {name} [{}] {{", self.length_names(&own.lengths));
        let rust_type = |shape, lengths| self.rust_type(TOP, shape, lengths, own.subject);
        for field in self.in_memory_order(fields).into_iter().filter(|field| field.shape.tail().is_none()) {
            let format = self.format(field.shape, field, own.subject)?;
            let offset = self.offset(TOP, field);
            _ = writeln!(
                text,
                "        {}: {}, {format}, {offset};",
                field.name,
                rust_type(field.shape, Lengths::Generic)?
            );
        }
        if let Some((field, tail)) = fields.last().zip(own.shape.tail()) {
            let element = &tail.array.element;
            _ = writeln!(
                text,
                "    }}\n    then {}: {}, {}, {}, {}, {}, {}\n}}",
                field.name,
                self.storage_name(),
                rust_type(element, Lengths::Generic)?,
                rust_type(element, Lengths::Default)?,
                self.format(element, field, own.subject)?,
                self.stride(field.shape, tail.array),
                self.offset(TOP, field),
            );
        } else {
            let known = if own.is_in_kernel { own.shape.size } else { 0 };
            let least = own.stride.as_ref().map_or(known.to_string(), |(stride, _)| stride.clone());
            _ = writeln!(
                text,
                "    }}\n    at_least {least}, multiple_of {}\n}}",
                if own.is_pushed { 4 } else { 1 }
            );
        }
        Ok(())
    }
}

/// A shape for a doc comment, without the characters that Markdown would act on.
pub fn described(shape: &Shape) -> String {
    shape
        .to_string()
        .replace(|character: char| !character.is_ascii_alphanumeric() && !"<>, ".contains(character), "_")
}

/// The Rust type of a scalar, and the name of its format.
pub fn scalar_type(
    scalar: Scalar,
    subject: Id,
    numbers: &Numbers<'_>,
) -> Result<(String, &'static str), Problem> {
    let narrow = |format| Ok(("f32".into(), format));
    match scalar {
        Scalar::Float(FloatFormat::F16) => narrow("Half"),
        Scalar::Float(FloatFormat::BFloat16) => narrow("BFloat16"),
        Scalar::Float(FloatFormat::E4M3) => narrow("E4M3"),
        Scalar::Float(FloatFormat::E5M2) => narrow("E5M2"),
        Scalar::Bool | Scalar::Float(_) | Scalar::Int { width: 8 | 16 | 32 | 64, .. } => {
            Ok((scalar.short_name(), "Native"))
        }
        _ => Err(numbers.facts.problem(subject, &format!("holds {scalar}, which no Rust type matches"))),
    }
}
