//! Renames an id in the code, in implicit names and in the comments that tools read. Refuses if the module would change.

use std::ops::Range;

use super::{Document, Replacement};
use spirv_asm_core::diagnostic::quoted;
use spirv_asm_core::lossless::PIN;
use spirv_asm_core::parse::Marker;
use spirv_asm_core::tokenizer::{TokenKind, is_name_byte, tokenize};

/// The flags of a `; spvasm run:` comment whose values start with an id's name, without its `%`.
const NAMING_FLAGS: &[&str] = &["--set", "--expect", "--save", "--watch"];

impl Document {
    /// The new name may lack its `%`. The replacements are in the order of the text, and the error is a sentence.
    pub fn rename(&self, offset: usize, new_name: &str) -> Result<Vec<Replacement>, String> {
        let old = &self.text[self.id_at(offset).ok_or("only an id can be renamed")?];
        let new = format!("%{}", new_name.strip_prefix('%').unwrap_or(new_name));
        let first = tokenize(&new).next();
        if first.is_none_or(|token| token.kind() != TokenKind::Id || token.range() != (0..new.len())) {
            let new = quoted(new.as_bytes());
            return Err(format!("{new} is no id, which has only ASCII letters, digits and `_`"));
        }
        if new != old && self.statements().ids().any(|(token, _)| self.spelling(token) == new) {
            return Err(format!("`{new}` is in use already"));
        }
        if let Some((file, _)) = self
            .included_definitions(offset)
            .first()
            .filter(|_| self.included_names().any(|name| name == old))
        {
            return Err(format!(
                "`{old}` is defined in {}, which other files may include too",
                quoted(file.name.as_bytes())
            ));
        }
        let old_bare = &old[1..];
        let new_bare = &new[1..];
        let whole = self.whole_mentions(old).map(|(range, _)| (range, new.clone()));
        let bare = self.in_comments(old_bare).chain(self.in_implicit_names(old_bare));
        let mut replacements = Vec::from_iter(whole.chain(bare.map(|range| (range, new_bare.into()))));
        replacements.sort_by_key(|(range, _)| range.start);
        match self.with_replacements(&replacements).words() == self.words() {
            true => Ok(replacements),
            false => Err(format!(
                "renaming `{old}` to `{new}` would change the module, since here a name spells a declaration or fixes a number"
            )),
        }
    }

    /// The mentions of `name`, without its `%`, in the pins of a lossless header and in `; spvasm run:` flags.
    fn in_comments<'d>(&'d self, name: &'d str) -> impl Iterator<Item = Range<usize>> {
        self.statements().comments.iter().flat_map(move |comment| {
            let line = &self.text[comment.clone()];
            let is_run =
                [Marker::Run, Marker::Then].iter().any(|marker| marker.flags(line.as_bytes()).is_some());
            let found = line.match_indices(name).map(|(at, _)| at).filter(move |&at| {
                let flag = line[..at].trim_end_matches([' ', '\t', '=', '\'', '"']);
                let follows_flag =
                    flag.len() < at && NAMING_FLAGS.iter().any(|naming| flag.ends_with(naming));
                let ends_there = !line.as_bytes().get(at + name.len()).is_some_and(is_name_byte);
                let has_sigil = line[..at].ends_with('%') || is_run && line[..at].ends_with('&');
                // `--set 0.1=` names a binding.
                let after_dot = line[at + name.len()..].strip_prefix('.');
                let is_binding =
                    after_dot.is_some_and(|rest| rest.starts_with(|first: char| first.is_ascii_digit()));
                let is_bare_name = is_run && follows_flag && !is_binding;
                ends_there && (has_sigil && (is_run || line.starts_with(PIN)) || is_bare_name)
            });
            found.map(move |at| comment.start + at..comment.start + at + name.len())
        })
    }

    fn with_replacements(&self, replacements: &[Replacement]) -> Self {
        let mut text = String::new();
        let mut copied = 0;
        for (range, new) in replacements {
            text.extend([&self.text[copied..range.start], new]);
            copied = range.end;
        }
        self.with_text(text + &self.text[copied..])
    }

    fn words(&self) -> Vec<u32> {
        self.inferred().module.encode_with_blank_header()
    }
}
