//! Renders Rust tokens as assembly text, and remembers which token each byte came from.
//!
//! Tokens are joined by syntax alone. Their positions decide only where lines break, which the
//! parser uses to word its messages.

use std::collections::HashMap;
use std::ops::Range;

use proc_macro2::{Delimiter, Span, TokenStream, TokenTree};
use quote::quote;

use crate::errors::Errors;
use crate::expressions::{expression_length, is_one_expression, starts_expression};
use crate::options::Subject;
use crate::tokens::{flattened, group_of, is_punct, line_of, see_through, string_of};
use spirv_asm_compile::shader::{Stands, rust_number_type};
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::number::Scalar;
use spirv_asm_core::tokenizer::is_name_byte;

#[derive(Default)]
pub struct Rendered {
    pub text: String,
    pub inputs: Vec<RustInput>,
    /// Whether a `;` comment swallowed an opcode, which may be the cause of any check's finding.
    pub lost_instructions: bool,
    /// The position among the inputs of each `#name` in the text.
    by_name: HashMap<String, usize>,
    /// The path of each `#![include]`, with its token.
    pub includes: Vec<(String, Span)>,
    /// Where each token's text starts.
    spans: Vec<(usize, Span)>,
}

/// Rust code among the instructions.
pub struct RustInput {
    pub name: String,
    pub form: InputForm,
    pub tokens: TokenStream,
    pub span: Span,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum InputForm {
    /// `#x`, or the `#xs` of a list.
    Variable,
    /// `#(expr)` or `const(expr)`
    Expression,
    /// `type(T)`
    Type,
    /// `typeof(expr)`
    TypeOf,
}

impl RustInput {
    pub fn stands(&self) -> Stands {
        match self.form {
            InputForm::Variable | InputForm::Expression => Stands::ForValue,
            InputForm::Type => number_type_of(&collect_vec(self.tokens.clone()))
                .map_or(Stands::ForType, Stands::ForNumberType),
            InputForm::TypeOf => Stands::ForType,
        }
    }
}

/// The SPIR-V type of a Rust type that is written as the name of a number, such as `f32`.
pub fn number_type_of(rust_type: &[TokenTree]) -> Option<Scalar> {
    match rust_type {
        [only] => rust_number_type(&see_through(only).to_string()),
        _ => None,
    }
}

impl Rendered {
    /// Shader code may have `type(T)` and `typeof(x)`, and a variable that it assigns has one name throughout.
    pub fn new(tokens: &[TokenTree], subject: Subject, errors: &mut Errors) -> Self {
        let flat = flattened(tokens);
        let mut assigned = HashMap::new();
        for window in flat.windows(3) {
            if subject == Subject::Shader && is_punct(&window[0], '#') && is_punct(&window[2], '=') {
                assigned.insert(window[1].to_string(), None);
            }
        }
        let rendered = Self::default();
        let mut renderer =
            Renderer { rendered, subject, assigned, errors, word_start: 0, joins_next: false, line: 0 };
        renderer.tokens(&flat);
        renderer.rendered
    }

    /// The first and the last token of a range of the text.
    pub fn spans(&self, range: Range<usize>) -> (Span, Span) {
        let at = |offset: usize| {
            let after = self.spans.partition_point(|&(start, _)| start <= offset);
            self.spans[..after].last().map_or_else(Span::call_site, |&(_, span)| span)
        };
        (at(range.start), at(range.end.saturating_sub(1).max(range.start)))
    }

    /// The position among the inputs of a name without its `#`.
    pub fn input_named(&self, name: &[u8]) -> Option<usize> {
        self.by_name.get(str::from_utf8(name).ok()?).copied()
    }

    /// The position among the inputs of the one whose `#name` the parser has found at a range of the text.
    pub fn position_at(&self, range: Range<usize>) -> usize {
        self.input_named(&self.text.as_bytes()[range][1..]).expect("every `#name` of the text is an input")
    }
}

struct Renderer<'e> {
    rendered: Rendered,
    subject: Subject,
    /// The code of each variable that a shader block assigns, with its name in the text once it has one.
    assigned: HashMap<String, Option<String>>,
    errors: &'e mut Errors,
    word_start: usize,
    /// The last token was punctuation that the next one belongs to.
    joins_next: bool,
    line: usize,
}

impl Renderer<'_> {
    fn tokens(&mut self, mut tokens: &[TokenTree]) {
        while let [token, rest @ ..] = tokens {
            let passed = match token {
                TokenTree::Punct(punct) if punct.as_char() == '#' => self.after_hash(token.span(), rest),
                TokenTree::Punct(punct) if punct.as_char() == ';' => self.semicolon(token.span(), rest),
                TokenTree::Punct(punct) => {
                    self.punctuation(punct.as_char(), token.span(), rest.first());
                    0
                }
                TokenTree::Ident(ident) => self.name(&ident.to_string(), token.span(), rest.first()),
                TokenTree::Literal(literal) => {
                    let mut text = literal.to_string();
                    if text.starts_with(['"', 'r'])
                        && let Some(value) = string_of(token)
                    {
                        text = format!("\"{}\"", value.replace('\\', "\\\\").replace('"', "\\\""));
                    }
                    self.push(&text, token.span());
                    0
                }
                TokenTree::Group(group) => {
                    let (open, close) = match group.delimiter() {
                        Delimiter::Brace => ("{", "}"),
                        Delimiter::Bracket => ("[", "]"),
                        _ => ("(", ")"),
                    };
                    let inside = flattened(&collect_vec(group.stream()));
                    self.push(open, group.span_open());
                    self.tokens(&inside);
                    self.push(close, group.span_close());
                    0
                }
            };
            tokens = &rest[passed..];
        }
    }

    fn push(&mut self, text: &str, span: Span) {
        let rendered = &mut self.rendered;
        if !std::mem::take(&mut self.joins_next) {
            let line = line_of(span);
            if !rendered.text.is_empty() {
                rendered.text.push(if line == self.line { ' ' } else { '\n' });
            }
            self.line = line;
            self.word_start = rendered.text.len();
        }
        rendered.spans.push((rendered.text.len(), span));
        rendered.text.push_str(text);
    }

    fn punctuation(&mut self, character: char, span: Span, next: Option<&TokenTree>) {
        let word = &self.rendered.text[self.word_start..];
        self.joins_next |= match character {
            '|' => true,
            '.' => !matches!(next, Some(TokenTree::Literal(_))),
            // The sign of a hex float's exponent.
            '+' | '-' => {
                word.ends_with('p')
                    && matches!(word.trim_start_matches(['+', '-']).as_bytes(), [b'0', b'x' | b'X', ..])
            }
            _ => false,
        };
        self.push(character.encode_utf8(&mut [0; 4]), span);
        self.joins_next = !matches!(character, '=' | ',');
    }

    /// Returns how many further tokens it took.
    fn name(&mut self, name: &str, span: Span, next: Option<&TokenTree>) -> usize {
        let argument = next.and_then(|next| Some((group_of(next, Delimiter::Parenthesis)?, next.span())));
        let Some((inside, last)) = argument.filter(|_| !self.joins_next) else {
            self.push(name.strip_prefix("r#").unwrap_or(name), span);
            return 0;
        };
        let code = TokenStream::from_iter(inside.into_iter().skip_while(|token| is_punct(token, '#')));
        match (name, self.subject) {
            // In a whole module, every value is a number.
            ("const", Subject::Fragment | Subject::Shader) => {
                self.push("const(", span);
                self.joins_next = true;
                self.input(&code.to_string(), InputForm::Expression, code, span, last);
                self.joins_next = true;
                self.push(")", last);
            }
            ("const", _) => self.input(&code.to_string(), InputForm::Expression, code, span, last),
            ("type", Subject::Shader) => self.input(name, InputForm::Type, code, span, last),
            ("typeof", Subject::Shader) => self.input(name, InputForm::TypeOf, code, span, last),
            _ => {
                self.push(name, span);
                return 0;
            }
        }
        1
    }

    /// Returns how many further tokens it took.
    fn after_hash(&mut self, hash: Span, rest: &[TokenTree]) -> usize {
        let is_attribute = |token| group_of(token, Delimiter::Bracket).is_some();
        match rest {
            [TokenTree::Group(group), star, ..]
                if is_punct(star, '*') && group.delimiter() == Delimiter::Parenthesis =>
            {
                self.push("#(", hash);
                match &collect_vec(group.stream())[..] {
                    [inner_hash, list @ ..] if is_punct(inner_hash, '#') && is_one_expression(list) => {
                        _ = self.after_hash(inner_hash.span(), list)
                    }
                    _ => {
                        let message = "a list is written `#(#xs)*`\nhelp: for pairs, give one list of tuples";
                        self.errors.push(group.span(), message);
                        self.push("#list", group.span());
                    }
                }
                self.push(")*", star.span());
                2
            }
            [first, ..] if starts_expression(first) && expression_length(rest) > 1 => {
                self.unwrapped_expression(hash, &rest[..expression_length(rest)])
            }
            [token @ TokenTree::Ident(ident), ..] => {
                self.input(&ident.to_string(), InputForm::Variable, token.clone().into(), hash, token.span());
                1
            }
            [token @ TokenTree::Group(group), ..] if starts_expression(token) => {
                let code = group.stream();
                self.input(&code.to_string(), InputForm::Expression, code, hash, group.span());
                1
            }
            [brackets, ..] if is_attribute(brackets) => self.attribute(brackets, 1),
            [bang, brackets, ..] if is_punct(bang, '!') && is_attribute(brackets) => {
                self.attribute(brackets, 2)
            }
            _ => {
                self.errors.push(hash, "expected `#name` or `#(expression)`");
                0
            }
        }
    }

    /// Reports `#self.x` and the like, and takes it for the `#(self.x)` that was meant. Returns the number of its tokens.
    fn unwrapped_expression(&mut self, hash: Span, tokens: &[TokenTree]) -> usize {
        let written = collect_vec(tokens.iter().map(TokenTree::to_string)).join("");
        let last = tokens.last().map_or(hash, TokenTree::span);
        let message =
            format!("`#` takes only a name, or an expression in parentheses\nhelp: write `#({written})`");
        self.errors.0.push((hash, last, message));
        self.input(&written, InputForm::Expression, quote!(#(#tokens)*), hash, last);
        tokens.len()
    }

    /// Doc comments arrive as attributes, and are comments all the same.
    fn attribute(&mut self, brackets: &TokenTree, length: usize) -> usize {
        let name = group_of(brackets, Delimiter::Bracket).and_then(|inside| inside.into_iter().next());
        if name.is_none_or(|name| name.to_string() != "doc") {
            let message = "an instruction takes only `#[cfg(...)]`, and an option is written `#![...]`, before the first instruction";
            self.errors.push(brackets.span(), message);
        }
        length
    }

    /// Each mention is an input of its own, since `macro_rules` can give two variables one name.
    fn input(&mut self, written: &str, form: InputForm, tokens: TokenStream, first: Span, last: Span) {
        if tokens.is_empty() {
            self.errors.push(last, "expected Rust code between the parentheses");
        }
        let is_plain = !written.is_empty() && written.as_bytes().iter().all(is_name_byte);
        let is_value = matches!(form, InputForm::Variable | InputForm::Expression);
        let assigned = self.assigned.get_mut(written).filter(|_| is_value);
        let Rendered { inputs, by_name, .. } = &mut self.rendered;
        let add_input = || {
            let mut name = String::from(if is_plain { written } else { "value" });
            while by_name.contains_key(&name) {
                name = format!("{name}_{}", inputs.len());
            }
            by_name.insert(name.clone(), inputs.len());
            inputs.push(RustInput { name: name.clone(), form, tokens, span: last });
            name
        };
        let name = match assigned {
            Some(known) => known.get_or_insert_with(add_input).clone(),
            None => add_input(),
        };
        self.push("#", first);
        self.joins_next = true;
        self.push(&name, last);
    }

    /// Returns how many further tokens it took.
    fn semicolon(&mut self, span: Span, rest: &[TokenTree]) -> usize {
        self.errors.push(span, "`;` does not start a comment among Rust tokens, and instructions need nothing between them\nhelp: write `//`, or put the whole text in a string literal");
        let mut length = 0;
        while let Some(token) = rest.get(length).filter(|token| line_of(token.span()) == line_of(span)) {
            self.rendered.lost_instructions |= token.to_string().starts_with("Op");
            length += 1;
        }
        length
    }
}
