//! Describes types, and sets of types, for messages.

use super::numbers::{NumberSet, Widths};
use super::{Classes, Expected, Pointee, Storage};
use crate::analysis::Type::{
    Array, Function, Matrix, Pointer, RuntimeArray, SampledImage, Sampler, Scalar, Vector, Void,
};
use crate::module::Source;
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::diagnostic::one_of;
use spirv_asm_core::grammar::{Enumerant, ImageFormat, Opcode, op};
use spirv_asm_core::id::Id;

/// A type that is nested deeper than this is shown by its name.
const MAX_DEPTH: usize = 4;
const MAX_PARAMETERS: usize = 6;

impl Source<'_> {
    /// In backticks, such as `vec4<f32>` or `ptr<Uniform, %Light>`.
    pub fn describe(self, type_id: Id) -> String {
        format!("`{}`", self.spell(type_id, MAX_DEPTH))
    }

    fn spell(self, id: Id, depth: usize) -> String {
        let module = self.module;
        let name = |id| self.bare_name(id);
        let part = |id| self.spell(id, depth - 1);
        let Some(shape) = module.as_type(id) else { return name(id) };
        match shape {
            Void => "void".into(),
            Scalar(scalar) if !scalar.has_encoding() => scalar.short_name(),
            _ if depth == 0 => name(id),
            Vector { component, count } => format!("vec{count}<{}>", part(component)),
            Matrix { column, count } => match module.as_type(column) {
                Some(Vector { component, count: rows }) => {
                    format!("mat{count}x{rows}<{}>", part(component))
                }
                _ => name(id),
            },
            Array { element, length } => {
                let count = module.fixed_bits(length).map_or_else(|| name(length), |count| count.to_string());
                format!("array<{}, {count}>", part(element))
            }
            RuntimeArray { element } => format!("array<{}>", part(element)),
            Pointer { storage_class, pointee: Some(to) } => format!("ptr<{storage_class}, {}>", part(to)),
            Function => {
                let mut parts = module.type_parts(id).map(|id| self.spell(id, depth.min(3) - 1));
                let result = parts.next().unwrap_or_default();
                let parameters = collect_vec(parts.by_ref().take(MAX_PARAMETERS));
                let more = if parts.next().is_some() { ", ..." } else { "" };
                format!("fn({}{more}) -> {result}", parameters.join(", "))
            }
            Sampler => "sampler".into(),
            _ => {
                let Some(image) = module.image_type(id) else { return name(id) };
                let usage = match shape {
                    SampledImage { .. } => "sampled_",
                    _ if image.sampled == crate::Image::STORAGE => "storage_",
                    _ => "",
                };
                let array = if image.is_arrayed { " array" } else { "" };
                let multisampled = if image.is_multisampled { " multisampled" } else { "" };
                let mut texel = part(image.sampled_type);
                if image.format != ImageFormat::Unknown {
                    texel = format!("{texel}, {}", image.format);
                }
                format!("{usage}image<{}{array}{multisampled}, {texel}>", image.dim)
            }
        }
    }

    /// One type in backticks, or words such as "a vector of floats".
    pub fn describe_expected(self, expected: Expected) -> String {
        match expected {
            Expected::Any => "a value".into(),
            Expected::Type(id) => self.describe(id),
            Expected::Numbers(set) => set.describe(),
            Expected::Pair([a, b]) => format!("a struct of {} and {}", a.describe(), b.describe()),
            Expected::Pointer(Storage::Only(class), Pointee::Type(pointee)) => {
                format!("`ptr<{class}, {}>`", self.spell(pointee, MAX_DEPTH - 1))
            }
            Expected::Pointer(storage, pointee) => {
                let to = match pointee {
                    Pointee::Any => String::new(),
                    _ => format!(" to {}", self.describe_expected(pointee.into())),
                };
                let classes = match &storage {
                    Storage::Any => return format!("a pointer{to}"),
                    Storage::Only(class) => std::slice::from_ref(class),
                    Storage::OneOf(classes) => classes,
                };
                format!("a pointer{to} in {}", one_of(classes.iter().map(|class| class.name())))
            }
            Expected::Composite => "a vector, a matrix, an array or a struct".into(),
            Expected::Declared(opcode) => declared_by(opcode),
        }
    }
}

fn declared_by(opcode: Opcode) -> String {
    match opcode {
        op::TypeVoid => "`void`".into(),
        op::TypeStruct => "a struct".into(),
        op::TypeArray => "an array".into(),
        op::TypeImage => "an image".into(),
        op::TypeSampler => "a sampler".into(),
        op::TypeSampledImage => "a sampled image".into(),
        _ => format!("an `{}`", opcode.entry().map_or("", |entry| entry.name)),
    }
}

impl NumberSet {
    fn describe(self) -> String {
        let (min, max) = self.count;
        let (columns, max_columns) = self.columns;
        if let Some(scalar) = self.scalar().filter(|_| min == max && columns == max_columns) {
            let scalar = scalar.short_name();
            return match (min, columns) {
                (1, 0) => format!("`{scalar}`"),
                (count, 0) => format!("`vec{count}<{scalar}>`"),
                (rows, columns) => format!("`mat{columns}x{rows}<{scalar}>`"),
            };
        }
        let noun = match self.classes {
            Classes::INTEGERS => "integer",
            Classes::NUMBERS => "number",
            Classes::ALL => "scalar",
            Classes::FLOAT => "float",
            Classes::BOOL => "Boolean",
            Classes::SIGNED => "signed integer",
            _ => "unsigned integer",
        };
        let (noun, remark) = match self.widths {
            Widths::Either(0, _) | Widths::Any => (noun.into(), String::new()),
            Widths::Either(width, other) if width == other => (format!("{width}-bit {noun}"), String::new()),
            Widths::Either(narrow, wide) => (format!("{narrow}- or {wide}-bit {noun}"), String::new()),
            Widths::Not(width) => (noun.into(), format!(" of another width than {width} bits")),
            Widths::Total(bits) => (noun.into(), format!(" with {bits} bits in all")),
        };
        let one = format!("{} {noun}", if noun.starts_with(['i', 'u', '8']) { "an" } else { "a" });
        let of_size = |(min, max): (u8, u8), what| match min == max {
            true => format!(" with {min} {what}"),
            false => String::new(),
        };
        let shape = match (min, max) {
            _ if columns > 0 && min == max && columns == max_columns => {
                format!("a matrix of {noun}s with {columns} columns and {min} rows")
            }
            _ if columns > 0 => {
                let size = of_size(self.columns, "columns") + &of_size(self.count, "rows");
                format!("a matrix of {noun}s{size}")
            }
            (1, 1) => one,
            (1, u8::MAX) => format!("{one} or a vector of {noun}s"),
            (1, max) => format!("{one} or a vector of up to {max} {noun}s"),
            (2, u8::MAX) => format!("a vector of {noun}s"),
            (min, u8::MAX) => format!("a vector of at least {min} {noun}s"),
            (min, max) if min == max => format!("a vector of {min} {noun}s"),
            (min, max) => format!("a vector of {min} to {max} {noun}s"),
        };
        shape + &remark
    }
}
