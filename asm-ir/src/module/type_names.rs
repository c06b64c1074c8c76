//! Names for inferred types: the names, such as `v4float`, from which inference would declare them.

use super::Source;
use crate::analysis::Type;
use spirv_asm_core::diagnostic::printable;
use spirv_asm_core::id::Id;
use spirv_asm_core::number::Scalar;

/// The name that `spirv-dis` gives an integer or an IEEE 754 float, without its `%`.
pub fn scalar_name(is_float: bool, is_signed: bool, width: u32) -> Option<&'static str> {
    let names = match (is_float, is_signed) {
        (true, _) => ["fp8", "half", "float", "double"],
        (false, true) => ["char", "short", "int", "long"],
        (false, false) => ["uchar", "ushort", "uint", "ulong"],
    };
    Some(names[[8, 16, 32, 64].iter().position(|&usual| usual == width)?])
}

impl Source<'_> {
    /// The name of a type of at most `depth` nested levels, without its `%`. Parts keep their written names.
    pub(super) fn friendly_name(self, id: Id, depth: usize) -> Option<String> {
        if let Some(name) = self.written_name(id) {
            return Some(printable(name.strip_prefix(b"%")?));
        }
        let part = |id| self.friendly_name(id, depth.checked_sub(1)?);
        Some(match self.module.as_type(id)? {
            Type::Void => "void".into(),
            Type::Scalar(Scalar::Bool) => "bool".into(),
            Type::Scalar(Scalar::Int { width, signed: is_signed }) => {
                scalar_name(false, is_signed, width)?.into()
            }
            Type::Scalar(float) if !float.has_encoding() => scalar_name(true, true, float.width())?.into(),
            Type::Vector { component, count } => format!("v{count}{}", part(component)?),
            Type::Matrix { column, count } => format!("mat{count}{}", part(column)?),
            Type::Pointer { storage_class, pointee } => format!("_ptr_{storage_class}_{}", part(pointee?)?),
            _ => return None,
        })
    }
}
