//! Names for the types that nobody wrote: those that would spell them under inference.

use super::Source;
use super::analysis::Type;
use crate::diagnostic::printable;
use crate::id::Id;

/// A type with more levels has no such name.
const DEPTH: usize = 4;

/// The name that `spirv-dis` gives an integer or an IEEE 754 float, without its `%`.
pub(crate) fn scalar_name(is_float: bool, is_signed: bool, width: u32) -> Option<&'static str> {
    let names = match (is_float, is_signed) {
        (true, _) => ["fp8", "half", "float", "double"],
        (false, true) => ["char", "short", "int", "long"],
        (false, false) => ["uchar", "ushort", "uint", "ulong"],
    };
    Some(names[[8, 16, 32, 64].iter().position(|&it| it == width)?])
}

impl Source<'_> {
    /// Without its `%`. The parts keep the names that the text gives them.
    pub(super) fn friendly_name(self, type_id: Id) -> Option<String> {
        self.friendly_name_within(type_id, DEPTH)
    }

    fn friendly_name_within(self, id: Id, depth: usize) -> Option<String> {
        if let Some(name) = self.written_name(id) {
            return Some(printable(name.strip_prefix(b"%")?));
        }
        let part = |id| self.friendly_name_within(id, depth.checked_sub(1)?);
        Some(match self.module.as_type(id)? {
            Type::Void => "void".into(),
            Type::Bool => "bool".into(),
            Type::Int { width, is_signed } => scalar_name(false, is_signed, width)?.into(),
            Type::Float { width } if self.module.definition(id)?.float_encoding().is_none() => {
                scalar_name(true, true, width)?.into()
            }
            Type::Vector { component, count } => format!("v{count}{}", part(component)?),
            Type::Matrix { column, count } => format!("mat{count}{}", part(column)?),
            Type::Pointer { storage_class, pointee } => format!("_ptr_{storage_class}_{}", part(pointee?)?),
            _ => return None,
        })
    }
}
