//! Names for inferred types: the names, such as `v4float`, from which inference would declare them.

use super::Source;
use crate::analysis::Type;
use spirv_asm_core::diagnostic::printable;
use spirv_asm_core::id::Id;

impl Source<'_> {
    /// The name of a type of at most `depth` nested levels, without its `%`. Parts keep their written names.
    pub(super) fn friendly_name(self, id: Id, depth: usize) -> Option<String> {
        if let Some(name) = self.written_name(id) {
            return Some(printable(name.strip_prefix(b"%")?));
        }
        let part = |id| self.friendly_name(id, depth.checked_sub(1)?);
        Some(match self.module.as_type(id)? {
            Type::Void => "void".into(),
            Type::Scalar(scalar) if !scalar.has_encoding() => scalar.friendly_name()?.into(),
            Type::Vector { component, count } => format!("v{count}{}", part(component)?),
            Type::Matrix { column, count } => format!("mat{count}{}", part(column)?),
            Type::Pointer { storage_class, pointee } => format!("_ptr_{storage_class}_{}", part(pointee?)?),
            _ => return None,
        })
    }
}
