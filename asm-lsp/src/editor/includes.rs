//! The files that a text includes, and the names that it has from them.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use super::{Document, InferredModule};
use spirv_asm_compile::{Assembler, IncludeCause, IncludedFile, Including, including};
use spirv_asm_core::diagnostic::{Span, printable};
use spirv_asm_core::id::Id;

/// What a text needs to find its includes.
#[derive(Clone, Default)]
pub struct Surroundings {
    /// `None` if the text is no local file.
    pub path: Option<PathBuf>,
    /// The other open files, by their real paths.
    pub unsaved: Vec<(PathBuf, Arc<str>)>,
}

impl Surroundings {
    /// What diagnostics call the text, and an assembler that follows its includes.
    pub(super) fn assembler(&self) -> (String, Assembler) {
        let folder = self.path.as_ref().and_then(|path| path.parent());
        let name = self.path.as_ref().and_then(|path| path.file_name());
        let place = Including {
            base: folder.map(PathBuf::from).unwrap_or_default(),
            // A new file has a folder before it is saved.
            is_inline: self.path.as_ref().is_some_and(|path| !path.exists()),
            paths: Vec::new(),
            unsaved: self.unsaved.clone(),
        };
        (
            name.map_or("<input>".into(), |name| name.to_string_lossy().into()),
            including(Assembler::new(), place),
        )
    }
}

/// A range of an included file.
pub type IncludedRange<'d> = (&'d IncludedFile, Range<usize>);

impl Document {
    /// Whether another file can have any bearing on this one.
    pub fn may_include(&self) -> bool {
        self.text.contains("--include")
    }

    /// The included file that diagnostics call `name`, with the path in this text that leads to it.
    pub fn included_file(&self, name: &str) -> Option<(&IncludedFile, Range<usize>)> {
        let included = if self.may_include() { &self.inferred().included[..] } else { &[] };
        let file = included.iter().find(|file| printable(file.name.as_bytes()) == name)?;
        let IncludeCause::Flag(path) = file.cause else { return None };
        Some((file, path.range()))
    }

    /// The file whose path is at an offset, or the definitions in included files of the id there and of its parts.
    pub fn included_definitions(&self, offset: usize) -> Vec<IncludedRange<'_>> {
        if !self.may_include() {
            return Vec::new();
        }
        let InferredModule { included, .. } = self.inferred();
        let is_here = |cause| matches!(cause, IncludeCause::Flag(path) if (path.range().start..=path.range().end).contains(&offset));
        if let Some(file) = included.iter().find(|file| is_here(file.cause)) {
            return vec![(file, 0..0)];
        }
        let names = self.names_in_id_at(offset);
        names
            .iter()
            .filter_map(|name| self.in_included_file(self.inferred().ids[self.id_named(name)?].definition()?))
            .collect()
    }

    fn in_included_file(&self, span: Span) -> Option<IncludedRange<'_>> {
        let InferredModule { included, sources, .. } = self.inferred();
        let (file, range) = sources.split(span);
        Some((included.get(file.checked_sub(1)?)?, range))
    }

    /// The instruction in an included file that defines an id, with that file's name.
    pub(super) fn included_definition(&self, id: Id) -> Option<(Vec<u8>, &str)> {
        let source = self.inferred().source();
        let definition =
            source.module.first_definition(id).filter(|definition| !definition.origin().is_implied())?;
        let (file, _) = self.in_included_file(definition.span())?;
        Some((source.as_written(definition.span()), &file.name))
    }

    /// The names that included files define and share.
    pub(super) fn included_names(&self) -> impl Iterator<Item = &str> {
        let InferredModule { ids, sources, .. } = self.inferred();
        let definitions = ids.all().filter(|&id| !ids[id].is_private).filter_map(|id| ids[id].definition());
        definitions
            .filter(|&span| sources.is_included(span))
            .filter_map(|span| str::from_utf8(&sources.text[span.range()]).ok())
    }
}
