//! A block in rust-gpu shader code: `asm!` on the GPU, and the same Rust code, unrun, on the CPU.

use proc_macro2::{Delimiter, Ident, Literal, Span, TokenStream, TokenTree};
use quote::{format_ident, quote};

use crate::errors::Errors;
use crate::options::{self, Subject};
use crate::render::{InputForm, Rendered, number_type_of};
use crate::shader_types::TypeNames;
use crate::tokens::{group_of, is_punct, see_through};
use spirv_asm_compile::shader::{Lowered, Passing, Returns, lower};
use spirv_asm_core::compiled_once::collect_vec;

const ON_THE_CPU: &str =
    "this spirv_asm! block runs only on the GPU; add `else { ... }` after it to give the CPU a fallback";

/// `tokens` are those after the arrow.
pub fn expand(krate: &TokenStream, tokens: &[TokenTree]) -> Result<TokenStream, Errors> {
    let (result_type, body, fallback) = split(tokens)?;
    let returns = match collect_vec(result_type.iter().map(see_through)).as_slice() {
        [bang] if is_punct(bang, '!') => Returns::Never,
        [unit] if group_of(unit, Delimiter::Parenthesis).is_some_and(|inside| inside.is_empty()) => {
            Returns::Nothing
        }
        _ => number_type_of(result_type).map_or(Returns::Value, Returns::Number),
    };
    let mut errors = Errors::default();
    let mut body = &collect_vec(body)[..];
    let rendered =
        options::read(&mut body, Subject::Shader, &mut errors).render(body, Subject::Shader, &mut errors);
    let input =
        |name: &[u8]| rendered.input_named(name).map(|number| (number, rendered.inputs[number].stands()));
    let lowered = errors.and(
        lower(&rendered.text, returns, &input).map_err(|error| Errors::on_tokens(&error, &rendered, false)),
    )?;

    let place = fresh_place(krate);
    let mut parts = RustAround::new(&lowered, &rendered, &place);
    let result = Ident::new("result", Span::mixed_site());
    let (option, value) = match returns {
        Returns::Value | Returns::Number(_) => {
            parts.before.push(quote!(let #result: *mut #(#result_type)* = #place;));
            parts.operands.push(quote!(result = in(reg) #result));
            (None, quote!(::core::ptr::read(#result)))
        }
        // An unsafe call, so that the CPU's expansion needs `unsafe` just as the GPU's does.
        Returns::Nothing => (None, quote!(::core::mem::MaybeUninit::new(()).assume_init())),
        Returns::Never => (Some(quote!(options(noreturn))), quote!(::core::hint::unreachable_unchecked())),
    };
    let types =
        TypeNames { krate, rendered: &rendered, result: &result, inputs: &parts.pointers, place: &place };
    let (statements, operands) = types.declare(&lowered)?;
    parts.before.push(statements);
    parts.operands.extend(operands);
    let RustAround { before, operands, constants, after, .. } = parts;
    // Each line has the span of its instruction, where the backend then reports its own errors.
    let mut lines = Vec::new();
    for (line, span) in &lowered.lines {
        let mut line = Literal::string(line);
        line.set_span(rendered.spans(span.range()).0);
        lines.push(line);
    }
    if lines.is_empty() {
        lines.push(Literal::string(""));
    }

    let assembly = quote!(::core::arch::asm!(#(#lines,)* #(#operands,)* #option));
    let on_gpu = match returns {
        Returns::Value | Returns::Number(_) => quote!({ #(#before)* #assembly; #(#after)* #value }),
        Returns::Nothing => quote!({ #(#before)* #assembly; #(#after)* }),
        Returns::Never => quote!({ #(#before)* #assembly }),
    };
    let fallback = fallback.map_or_else(|| quote!({ ::core::panic!("{}", #ON_THE_CPU) }), TokenStream::from);
    let on_cpu = quote!({
        #[allow(unused_variables, unused_mut, clippy::identity_op)]
        let #result = if false {
            #(#before)*
            // Only integers can be shifted.
            #(let _ = const { (#constants) << 0 };)*
            #(#after)*
            #value
        } else #fallback;
        #[allow(unreachable_code)]
        #result
    });
    Ok(quote!(#krate::__private::by_target!(#on_gpu #on_cpu)))
}

/// An expression for a pointer to an uninitialised variable of any type. `MaybeUninit` would not do:
/// the backend cannot make a pointer to a `bool` out of one.
fn fresh_place(krate: &TokenStream) -> TokenStream {
    let pointer = Ident::new("pointer", Span::mixed_site());
    let on_gpu = quote!({
        let #pointer;
        ::core::arch::asm!("{0} = OpVariable typeof{0} Function", out(reg) #pointer);
        #pointer
    });
    quote!(#krate::__private::by_target!(#on_gpu { ::core::ptr::dangling_mut() }))
}

/// The type, the instructions and the fallback.
fn split(tokens: &[TokenTree]) -> Result<(&[TokenTree], TokenStream, Option<TokenTree>), Errors> {
    let braces = |token| group_of(&see_through(token), Delimiter::Brace);
    let (tokens, fallback) = match tokens {
        [rest @ .., TokenTree::Ident(word), block] if word == "else" && braces(block).is_some() => {
            (rest, Some(see_through(block)))
        }
        _ => (tokens, None),
    };
    match tokens.split_last().and_then(|(last, result_type)| Some((result_type, braces(last)?))) {
        Some((result_type @ [_, ..], body)) => Ok((result_type, body, fallback)),
        Some(([], _)) => Err(Errors::at(
            tokens[0].span(),
            "expected the block's type after `->`\nhelp: write `-> ()` for a block without a value",
        )),
        _ => Err(Errors::at(
            tokens.last().map_or_else(Span::call_site, TokenTree::span),
            "expected `-> Type { instructions }`, which `else { Rust code }` may follow",
        )),
    }
}

/// The Rust code around the `asm!`.
#[derive(Default)]
struct RustAround {
    before: Vec<TokenStream>,
    operands: Vec<TokenStream>,
    constants: Vec<TokenStream>,
    after: Vec<TokenStream>,
    /// The expression that each input is passed as, by the input's number.
    pointers: Vec<TokenStream>,
}

impl RustAround {
    fn new(lowered: &Lowered, rendered: &Rendered, place: &TokenStream) -> Self {
        let mut parts = Self { pointers: vec![TokenStream::new(); rendered.inputs.len()], ..Self::default() };
        for (&number, &passing) in &lowered.operands {
            let input = &rendered.inputs[number];
            let operand = format_ident!("input_{number}");
            let local = Ident::new(&operand.to_string(), Span::mixed_site());
            let code = &input.tokens;
            let (start, pointer) = match (passing, input.form) {
                (Passing::Constant, _) => {
                    parts.operands.push(quote!(#operand = const #code));
                    parts.constants.push(code.clone());
                    continue;
                }
                (Passing::Pointer | Passing::Unused, InputForm::Type) => {
                    (quote!(#local: *mut #code = #place), quote!(#local))
                }
                (Passing::Pointer | Passing::Unused, _) => (quote!(#local = &(#code)), quote!(#local)),
                (Passing::Assigned { keeps_old_value: true }, _) => {
                    parts.after.push(quote!(#code = #local;));
                    (quote!(mut #local = #code), quote!(&mut #local))
                }
                (Passing::Assigned { keeps_old_value: false }, _) => {
                    parts.after.push(quote!(#code = ::core::ptr::read(#local);));
                    (quote!(#local: *mut _ = #place), quote!(#local))
                }
            };
            parts.before.push(quote!(let #start;));
            if passing != Passing::Unused {
                parts.operands.push(quote!(#operand = in(reg) #pointer));
            }
            parts.pointers[number] = pointer;
        }
        parts
    }
}
