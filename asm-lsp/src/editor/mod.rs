//! Answers an editor's questions about a text. Positions are byte offsets, and the text may be half typed.
//!
//! An answer comes from the tokens alone where it can, so that a mistake elsewhere in the text does not spoil it.
//!
//! - Diagnostics are those of a plain `check`.
//! - Names, the outline and highlighting come from the tokens (`statements`).
//! - Types come from a second parse that stops after inference ([`InferredModule`]).
//! - The parser says which operand is expected at the cursor.
//! - Ranking ids for completion and verifying a rename both parse an edited copy of the text.

mod completion;
mod highlight;
mod hover;
mod includes;
mod inferred;
mod members;
mod outline;
mod rename;
mod signature;
mod statements;

use std::cell::OnceCell;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;

pub use highlight::SymbolClass;
pub use includes::Surroundings;
use inferred::InferredModule;
pub use outline::Symbol;
use statements::{RangedToken, Statements};

use spirv_asm_core::diagnostic::{Diagnostic, Error};
use spirv_asm_core::format::format;
use spirv_asm_core::id::Id;
use spirv_asm_core::lookup::Key;
use spirv_asm_core::tokenizer::TokenKind;
use spirv_asm_ir::Instruction;
use spirv_asm_passes::infer::{Text, defined_parts};

/// New text for a range.
pub type Replacement = (Range<usize>, String);

/// One version of a text. Each analysis runs when it is first needed.
#[derive(Default)]
pub struct Document {
    text: String,
    surroundings: Surroundings,
    statements: OnceCell<Statements>,
    inferred: OnceCell<InferredModule>,
    ids_by_name: OnceCell<HashMap<Vec<u8>, Id>>,
    findings: OnceCell<(Vec<Diagnostic>, usize)>,
}

impl Document {
    /// Stores the text without analyzing it.
    pub fn new(text: String, surroundings: Surroundings) -> Self {
        Self { text, surroundings, ..Self::default() }
    }

    /// Another text in the same place.
    pub fn with_text(&self, text: String) -> Self {
        Self::new(text, self.surroundings.clone())
    }

    /// Forgets all that is known of the included files.
    pub fn set_unsaved(&mut self, unsaved: Vec<(PathBuf, Arc<str>)>) {
        *self = Self::new(
            std::mem::take(&mut self.text),
            Surroundings { path: self.surroundings.path.take(), unsaved },
        );
    }

    pub fn path(&self) -> Option<&Path> {
        self.surroundings.path.as_deref()
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The diagnostics of `spvasm check`, and how many more there are.
    pub fn diagnostics(&self) -> (&[Diagnostic], usize) {
        let (diagnostics, omitted) = self.findings.get_or_init(|| {
            let (name, assembler) = self.surroundings.assembler();
            match assembler.check(true).assemble_files(&[(name, &self.text)]) {
                Ok(assembly) => (assembly.warnings().into(), assembly.omitted_warnings()),
                Err(error) => (error.diagnostics().into(), error.omitted()),
            }
        });
        (diagnostics, *omitted)
    }

    /// The text as `spvasm fmt` lays it out.
    pub fn formatted(&self) -> Result<String, Error> {
        format("<input>", self.text.as_bytes())
            .map(|formatted| String::from_utf8_lossy(&formatted.text).into())
    }

    /// The id at an offset, with its `%`.
    pub fn id_at(&self, offset: usize) -> Option<Range<usize>> {
        self.token_at(offset).filter(|token| token.kind == TokenKind::Id).map(|token| token.range.clone())
    }

    /// Each mention of the id at an offset, and whether that defines it. A function may assign a name many times.
    pub fn mentions(&self, offset: usize) -> Vec<(Range<usize>, bool)> {
        let Some(name) = self.id_at(offset).map(|range| &self.text[range]) else { return Vec::new() };
        let spelled = self.in_implicit_names(&name[1..]).into_iter().map(|range| (range, false));
        let mut mentions = Vec::from_iter(self.whole_mentions(name).chain(spelled));
        mentions.sort_by_key(|(range, _)| range.start);
        mentions
    }

    /// The definitions of the id at an offset. For an implicit name such as `%_ptr_Uniform_Light`, those of its parts.
    pub fn definitions(&self, offset: usize) -> Vec<Range<usize>> {
        let names = self.names_in_id_at(offset);
        let mentions = names.iter().flat_map(|name| self.whole_mentions(name));
        mentions.filter(|&(_, is_definition)| is_definition).map(|(range, _)| range).collect()
    }

    /// The defined names that the id at an offset is made of, and that id itself.
    fn names_in_id_at(&self, offset: usize) -> Vec<String> {
        let Some(name) = self.id_at(offset).map(|range| &self.text[range]) else { return Vec::new() };
        let parts = self.defined_parts().remove(&name[1..]).unwrap_or_default();
        parts.into_iter().map(|part| format!("%{}", &name[1..][part])).chain([name.into()]).collect()
    }

    /// The id tokens that equal `name`, which includes its `%`, and whether each is a definition.
    fn whole_mentions(&self, name: &str) -> impl Iterator<Item = (Range<usize>, bool)> {
        let mentions = self.statements().ids().filter(move |(token, _)| self.spelling(token) == name);
        mentions.map(|(token, is_definition)| (token.range.clone(), is_definition))
    }

    /// The ranges where `name`, without its `%`, is part of an implicit name, as `Light` is of `%_ptr_Uniform_Light`.
    fn in_implicit_names(&self, name: &str) -> Vec<Range<usize>> {
        let parts_of = self.defined_parts();
        let mut found = Vec::new();
        for (token, _) in self.statements().ids() {
            let whole = &self.spelling(token)[1..];
            let start = token.range.start + 1;
            let parts =
                parts_of.get(whole).into_iter().flatten().filter(|&part| whole[part.clone()] == *name);
            found.extend(parts.map(|part| start + part.start..start + part.end));
        }
        found
    }

    fn defined_parts(&self) -> HashMap<&str, Vec<Range<usize>>> {
        let InferredModule { module, sources, ids, is_inferred, .. } = self.inferred();
        if *is_inferred { defined_parts(module, Text::new(sources, ids)) } else { HashMap::default() }
    }

    fn statements(&self) -> &Statements {
        self.statements.get_or_init(|| Statements::of(&self.text))
    }

    fn inferred(&self) -> &InferredModule {
        self.inferred.get_or_init(|| InferredModule::of(self.text.as_bytes(), &self.surroundings))
    }

    fn spelling(&self, token: &RangedToken) -> &str {
        &self.text[token.range.clone()]
    }

    /// The token at an offset. A cursor just after a token counts as on it.
    fn token_at(&self, offset: usize) -> Option<&RangedToken> {
        let tokens = &self.statements().tokens;
        let started = tokens.partition_point(|token| token.range.start <= offset);
        tokens[..started].last().filter(|token| offset <= token.range.end)
    }

    /// `name` includes its `%`.
    fn id_named(&self, name: &str) -> Option<Id> {
        let InferredModule { ids, sources, .. } = self.inferred();
        let by_name = self.ids_by_name.get_or_init(|| {
            ids.all()
                .filter(|&id| !ids[id].is_private)
                .map(|id| (ids.name(&sources.text, id).into(), id))
                .collect()
        });
        by_name.get(name.as_bytes()).copied().filter(|_| name.starts_with('%'))
    }

    fn instruction_at(&self, offset: usize) -> Option<Instruction<'_>> {
        let InferredModule { module, written, .. } = self.inferred();
        let started = written.partition_point(|&handle| module.get(handle).span().range().start <= offset);
        module.each(&written[..started]).next_back().filter(|last| offset <= last.span().range().end)
    }

    /// The type of a value. If its instruction has a mistake, this falls back on the type that the parser recorded.
    fn type_of(&self, written: Id) -> Option<Id> {
        let InferredModule { module, ids, .. } = self.inferred();
        let in_module =
            module.first_definition(module.representative(written)).and_then(Instruction::result_type);
        let type_id = module.representative(match in_module {
            Some(operand) => operand.id,
            None if written.index() < ids.count() => ids[written].value_type?,
            None => return None,
        });
        module.first_definition(type_id).map(|_| type_id)
    }

    /// A type in readable form, such as `vec4<f32>`.
    fn describe(&self, type_id: Id) -> String {
        self.inferred().source().describe(type_id).replace('`', "")
    }
}
