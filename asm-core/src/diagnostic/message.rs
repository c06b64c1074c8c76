//! What a diagnostic says, before it has a line and a column.

use super::{Span, quoted};

/// Boxed, so that a `Result` that may hold one stays small.
pub struct Message(pub(super) Box<Parts>);

#[derive(Default)]
pub(super) struct Parts {
    pub text: String,
    /// Narrows the span that the diagnostic was reported at.
    pub span: Option<Span>,
    pub label: String,
    pub related: Vec<(Span, String)>,
    pub notes: Vec<String>,
    pub help: Option<String>,
    pub replacement: Option<String>,
}

impl Message {
    pub fn new(text: impl Into<String>) -> Self {
        Self(Box::new(Parts { text: text.into(), ..Parts::default() }))
    }

    /// `name` is in backticks, and `first` is the span of its first definition.
    pub fn defined_twice(name: &str, first: Span) -> Self {
        Self::new(format!("{name} is defined twice"))
            .label("second definition")
            .related(first, "first defined here")
    }

    /// `name` is in backticks.
    pub fn never_defined(name: &str) -> Self {
        Self::new(format!("{name} is never defined")).label("no instruction has this result")
    }

    pub fn out_of_id_numbers() -> Self {
        Self::new("the module's ids leave no numbers for new ones")
    }

    pub fn second_module() -> Self {
        Self::new("a second module starts here")
            .help("give each module a file of its own; `spvasm link` joins them")
    }

    pub fn at(mut self, span: Span) -> Self {
        self.0.span = Some(span);
        self
    }

    pub(super) fn shifted(mut self, offset: u32) -> Self {
        self.0.span = self.0.span.map(|span| span.shifted(offset));
        for (span, _) in &mut self.0.related {
            *span = span.shifted(offset);
        }
        self
    }

    pub fn label(mut self, label: impl Into<String>) -> Self {
        self.0.label = label.into();
        self
    }

    pub fn related(mut self, span: Span, label: impl Into<String>) -> Self {
        self.0.related.push((span, label.into()));
        self
    }

    /// The first line alone.
    pub fn into_text(self) -> String {
        self.0.text
    }

    pub fn has_related(&self) -> bool {
        !self.0.related.is_empty()
    }

    /// Turns the main label into the first related label, at `span`, so that the caller can set a new main label.
    pub fn demote(mut self, span: Span) -> Self {
        let label = std::mem::take(&mut self.0.label);
        self.0.related.insert(0, (span, label));
        self
    }

    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.0.notes.push(note.into());
        self
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    /// Sets the text that should replace the span, and leaves the help as it is.
    pub fn replacement(mut self, replacement: Option<String>) -> Self {
        self.0.replacement = replacement;
        self
    }

    /// As [`Self::at`], unless the message has chosen its span.
    pub fn or_at(mut self, span: Span) -> Self {
        self.0.span.get_or_insert(span);
        self
    }

    /// Sets the text that should replace the span, with a "did you mean" help.
    pub fn suggest(mut self, replacement: impl Into<String>) -> Self {
        let replacement = replacement.into();
        let help = format!("did you mean {}?", quoted(replacement.as_bytes()));
        self.0.replacement = Some(replacement);
        self.help(help)
    }

    /// As [`Self::suggest`], if there is something to suggest.
    pub fn maybe_suggest(self, replacement: Option<&str>) -> Self {
        if let Some(replacement) = replacement { self.suggest(replacement) } else { self }
    }
}
