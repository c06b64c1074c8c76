//! `#[cfg(...)]` on an instruction, or on several in braces.
//!
//! A macro cannot test a condition. So it expands to two calls of itself, one for each answer to the first condition,
//! and rustc keeps one of them. Each distinct condition takes one such step.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::quote;

use crate::errors::Errors;
use crate::tokens::{flattened, group_of, is_punct, line_of, see_through, without_invisible_group};
use spirv_asm_core::compiled_once::collect_vec;

/// Where the instructions of a call are.
pub enum Bodies {
    /// They are all its tokens.
    Bare,
    /// In the braces at these positions.
    InBraces(Vec<usize>),
}

/// The two calls, each under its `#[cfg]`. `None` if no instruction has a condition.
/// `takes_opcodes` says whether a `#name` may start an instruction.
pub fn split(
    krate: &TokenStream,
    tokens: &[TokenTree],
    bodies: &Bodies,
    takes_opcodes: bool,
) -> Option<Result<[TokenStream; 2], Errors>> {
    let inside = |position: usize| {
        collect_vec(group_of(&see_through(&tokens[position]), Delimiter::Brace).unwrap_or_default())
    };
    let condition = match bodies {
        Bodies::Bare => first_condition(tokens),
        Bodies::InBraces(positions) => {
            positions.iter().find_map(|&position| first_condition(&inside(position)))
        }
    }?;
    let call = |holds| {
        let answer = Answer { condition: condition.to_string(), holds, takes_opcodes };
        let Bodies::InBraces(positions) = bodies else { return answer.apply(tokens) };
        let mut tokens = tokens.to_vec();
        for &position in positions {
            let mut body =
                Group::new(Delimiter::Brace, TokenStream::from_iter(answer.apply(&inside(position))?));
            body.set_span(tokens[position].span());
            tokens[position] = body.into();
        }
        Ok(tokens)
    };
    let with_attribute = |holds, attribute| {
        let tokens = call(holds)?;
        Ok(quote!(#attribute #krate::__private::expand_spirv_asm! { #krate { #(#tokens)* } }))
    };
    let both = || {
        Ok([
            with_attribute(true, quote!(#[cfg(#condition)]))?,
            with_attribute(false, quote!(#[cfg(not(#condition))]))?,
        ])
    };
    Some(both())
}

fn first_condition(body: &[TokenTree]) -> Option<TokenStream> {
    body.windows(2).find_map(condition_of)
}

/// The condition of a `#[cfg(...)]` at the start of the tokens.
fn condition_of(tokens: &[TokenTree]) -> Option<TokenStream> {
    match &collect_vec(without_invisible_group(attribute_at(tokens)?))[..] {
        [TokenTree::Ident(name), arguments] if name == "cfg" => group_of(arguments, Delimiter::Parenthesis),
        _ => None,
    }
}

/// The contents of a `#[...]` at the start of the tokens.
fn attribute_at(tokens: &[TokenTree]) -> Option<TokenStream> {
    let [hash, brackets, ..] = tokens else { return None };
    group_of(brackets, Delimiter::Bracket).filter(|_| is_punct(hash, '#'))
}

struct Answer {
    condition: String,
    holds: bool,
    takes_opcodes: bool,
}

impl Answer {
    /// The body without this condition, and without its instructions unless it holds.
    fn apply(&self, body: &[TokenTree]) -> Result<Vec<TokenTree>, Errors> {
        let body = flattened(body);
        let mut rest = &body[..];
        let mut kept = Vec::new();
        while let [first, later @ ..] = rest {
            let count = rest.chunks(2).take_while(|pair| attribute_at(pair).is_some()).count();
            let (attributes, after) = rest.split_at(2 * count);
            let is_this =
                |pair: &[TokenTree]| condition_of(pair).is_some_and(|own| own.to_string() == self.condition);
            if !attributes.chunks(2).any(is_this) {
                kept.extend_from_slice(if count == 0 { std::slice::from_ref(first) } else { attributes });
                rest = if count == 0 { later } else { after };
                continue;
            }
            let (subject, after) = after.split_at(self.subject_length(&attributes[1], after)?);
            rest = after;
            if self.holds {
                let others =
                    collect_vec(attributes.chunks(2).filter(|pair| !is_this(pair)).flatten().cloned());
                let in_braces =
                    group_of(&subject[0], Delimiter::Brace).filter(|_| first_condition(&others).is_none());
                kept.extend(others);
                kept.extend(in_braces.map_or_else(|| subject.to_vec(), collect_vec));
            }
        }
        Ok(kept)
    }

    /// How many tokens the instruction or the braces after an attribute have.
    fn subject_length(&self, attribute: &TokenTree, tokens: &[TokenTree]) -> Result<usize, Errors> {
        if tokens.first().is_some_and(|first| group_of(first, Delimiter::Brace).is_some()) {
            return Ok(1);
        }
        let start = result_length(tokens);
        let opcode_length = match &tokens[start..] {
            [hash, _, ..] if is_punct(hash, '#') && self.takes_opcodes => 2,
            [opcode, ..] if start > 0 || is_opcode(opcode) => 1,
            _ => {
                let message =
                    "`#[cfg(...)]` must stand before an instruction, or before braces around several";
                return Err(Errors::at(attribute.span(), message));
            }
        };
        let mut length = start + opcode_length;
        while let [token, ..] = &tokens[length..] {
            let previous = &tokens[length - 1];
            let is_in_name = is_punct(previous, '%') || is_punct(previous, '#');
            if !is_in_name
                && (is_opcode(token)
                    || result_length(&tokens[length..]) > 0
                    || attribute_at(&tokens[length..]).is_some())
            {
                break;
            }
            if self.takes_opcodes && is_punct(token, '#') && line_of(token.span()) > line_of(previous.span())
            {
                let message = "this could be an operand of the instruction with `#[cfg(...)]`, or the next opcode\n\
                    help: put braces around that instruction";
                return Err(Errors::at(token.span(), message));
            }
            length += 1;
        }
        Ok(length)
    }
}

/// The number of tokens of a `%name =`, a `#name =` or a `_ =` at the start, or else 0.
fn result_length(tokens: &[TokenTree]) -> usize {
    match tokens {
        [sigil, _, equals, ..] if (is_punct(sigil, '%') || is_punct(sigil, '#')) && is_punct(equals, '=') => {
            3
        }
        [TokenTree::Ident(blank), equals, ..] if blank == "_" && is_punct(equals, '=') => 2,
        _ => 0,
    }
}

fn is_opcode(token: &TokenTree) -> bool {
    matches!(token, TokenTree::Ident(name) if matches!(name.to_string().as_bytes(), [b'O', b'p', b'A'..=b'Z', ..]))
}
