//! The numbers that Rust supplies to a whole module: their types, and the words that they become.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};

use crate::errors::Errors;
use crate::render::{InputForm, RustInput};
use spirv_asm_core::number::{FloatFormat, NarrowFloat, Scalar};

/// The variable that holds the input at this position, once [`binding`] has run.
pub fn variable(position: usize) -> Ident {
    Ident::new(&format!("value_{position}"), Span::mixed_site())
}

/// The input as a message names it.
pub fn describe(input: &RustInput) -> String {
    match input.form {
        InputForm::Variable => format!("`#{}`", input.tokens),
        _ => format!("`#({})`", input.tokens),
    }
}

/// Statements that evaluate `code`, which is an input or one of its items. They leave an integer as it is, and a float as its bits.
pub fn binding(
    krate: &TokenStream,
    position: usize,
    input: &RustInput,
    code: &TokenStream,
    number_type: Scalar,
) -> Result<TokenStream, Errors> {
    let value = variable(position);
    let primitive = |letter: char| {
        let name = format_ident!("{letter}{}", number_type.width(), span = input.span);
        quote_spanned!(input.span=> ::core::primitive::#name)
    };
    match number_type {
        Scalar::Bool => {
            let boolean = quote_spanned!(input.span=> ::core::primitive::bool);
            Ok(quote!(let #value: #boolean = #code;))
        }
        Scalar::Int { width: 8 | 16 | 32 | 64, signed } => {
            let integer = primitive(if signed { 'i' } else { 'u' });
            Ok(quote!(let #value: #integer = #code;))
        }
        Scalar::Float(FloatFormat::F32 | FloatFormat::F64) => {
            let float = primitive('f');
            Ok(quote!(let #value: #float = #code; let #value = #value.to_bits();))
        }
        Scalar::Float(format) => {
            let bits = narrow_float_bits(krate, &value, input, &primitive('u'), format);
            Ok(quote!(let #value = #code; let #value = #bits;))
        }
        _ => {
            let message = format!("no Rust type matches {number_type}\nhelp: write the number itself");
            Err(Errors::at(input.span, message))
        }
    }
}

/// `value` is a float to round, or an integer of `bits_type` that is the bits already.
fn narrow_float_bits(
    krate: &TokenStream,
    value: &Ident,
    input: &RustInput,
    bits_type: &TokenStream,
    format: FloatFormat,
) -> TokenStream {
    let NarrowFloat { width, fraction_bits, limit, infinity, nan } = NarrowFloat::of(format);
    let infinity = match infinity {
        Some(bits) => quote!(::core::option::Option::Some(#bits)),
        None => quote!(::core::option::Option::None),
    };
    let too_large = format!("{} does not fit {}", describe(input), Scalar::Float(format));
    let borrowed = Ident::new("borrowed", Span::mixed_site().located_at(input.span));
    quote!({
        use #krate::__private::{NarrowFloat, is_bits};
        let #borrowed = &#value;
        if is_bits::<#bits_type, _>(#borrowed) {
            #value as ::core::primitive::f64 as ::core::primitive::u32
        } else {
            NarrowFloat { width: #width, fraction_bits: #fraction_bits, limit: #limit, infinity: #infinity, nan: #nan }
                .round(#value as ::core::primitive::f64, #too_large)
        }
    })
}

/// The elements of the module's array for a bound input, each with its comma.
pub fn words(position: usize, number_type: Scalar) -> TokenStream {
    let value = variable(position);
    let high = (number_type.width() > 32).then(|| quote!((#value >> 32) as ::core::primitive::u32,));
    quote!(#value as ::core::primitive::u32, #high)
}
