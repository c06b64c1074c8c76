//! Generates the Rust code that applies the checks to the values that Rust supplies to a whole module.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};

use crate::messages::how_to_allow;
use crate::render::Rendered;
use crate::values::{describe, variable};
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_ir::{Argument, Assertion, Assertions, Operator, Step};

/// A block that panics if the values break a rule. Under `is_strict` that includes the rules that give warnings.
pub fn expand(
    krate: &TokenStream,
    assertions: &Assertions,
    rendered: &Rendered,
    is_strict: bool,
) -> TokenStream {
    let kept = collect_vec(assertions.all.iter().filter(|assertion| is_strict || !assertion.is_warning));
    if kept.is_empty() {
        return TokenStream::new();
    }
    let is_needed = needed_steps(&assertions.steps, &kept);
    let needed = assertions.steps.iter().enumerate().filter(|&(position, _)| is_needed[position]);
    let steps = needed.map(|(position, &step)| {
        let name = step_name(position);
        let value = step_value(step, rendered);
        quote!(let #name = #value;)
    });
    let tests = kept.iter().map(|assertion| test(assertion, rendered));
    quote!({
        use #krate::__private::fail;
        #(#steps)*
        #(#tests)*
    })
}

fn needed_steps(steps: &[Step], assertions: &[&Assertion]) -> Vec<bool> {
    let mut is_needed = vec![false; steps.len()];
    for assertion in assertions {
        for decision in &assertion.path {
            is_needed[decision.comparison] = true;
        }
        for position in assertion.message_parts().iter().filter_map(|&(_, step)| step) {
            is_needed[position] = true;
        }
    }
    for (position, &step) in steps.iter().enumerate().rev() {
        let Step::Apply(_, left, right) = step else { continue };
        for argument in [left, right] {
            if let Argument::Step(earlier) = argument {
                is_needed[earlier] |= is_needed[position];
            }
        }
    }
    is_needed
}

fn step_name(position: usize) -> Ident {
    Ident::new(&format!("step_{position}"), Span::mixed_site())
}

fn step_value(step: Step, rendered: &Rendered) -> TokenStream {
    let integer = quote!(::core::primitive::i128);
    let (operator, left, right) = match step {
        Step::Input(span) => {
            let value = variable(rendered.position_at(span.range()));
            return quote!(#value as #integer);
        }
        Step::Apply(operator, left, right) => (operator, argument(left), argument(right)),
    };
    match operator {
        Operator::Add => quote!(#integer::saturating_add(#left, #right)),
        Operator::Subtract => quote!(#integer::saturating_sub(#left, #right)),
        Operator::Multiply => quote!(#integer::saturating_mul(#left, #right)),
        Operator::Remainder => quote!(#left % #right),
        Operator::BitAnd => quote!(#left & #right),
        Operator::Min => quote!(if #left < #right { #left } else { #right }),
        Operator::Max => quote!(if #left < #right { #right } else { #left }),
        Operator::Less => quote!(#left < #right),
        Operator::Equal => quote!(#left == #right),
    }
}

fn argument(argument: Argument) -> TokenStream {
    match argument {
        Argument::Known(number) => quote!(#number),
        Argument::Step(position) => step_name(position).into_token_stream(),
    }
}

/// The call has the span of the offending input, so that rustc and a panic point there.
fn test(assertion: &Assertion, rendered: &Rendered) -> TokenStream {
    let conditions = assertion.path.iter().map(|decision| {
        let name = step_name(decision.comparison);
        if decision.holds { quote!(#name) } else { quote!(!#name) }
    });
    let position = rendered.position_at(assertion.input.range());
    let input = &rendered.inputs[position];
    let subject = format!("\nnote: {} is ", describe(input));
    let value = variable(position);
    let allow = assertion.check.and_then(how_to_allow).map(|note| format!("\n{note}")).unwrap_or_default();
    let parts = assertion.message_parts();
    let mut pieces = collect_vec(parts.iter().map(|(text, step)| piece(text, step.map(step_name))));
    pieces.push(piece(&subject, Some(value)));
    pieces.push(piece(&allow, None));
    let call = quote_spanned!(input.span=> fail(&[#(#pieces),*]));
    quote!(if #(#conditions)&&* { #call })
}

fn piece(text: &str, number: Option<Ident>) -> TokenStream {
    match number {
        Some(number) => quote!((#text, ::core::option::Option::Some(#number as ::core::primitive::i128))),
        None => quote!((#text, ::core::option::Option::None)),
    }
}
