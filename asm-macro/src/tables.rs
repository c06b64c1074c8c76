//! Generates the Rust code that writes a module's Booleans and tables, which change the number of its words.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};

use crate::errors::Errors;
use crate::render::Rendered;
use crate::values;
use spirv_asm_compile::macro_support::{ModuleWithHoles, Table, TableLength};
use spirv_asm_core::compiled_once::collect_vec;

/// In the draft, a Boolean or a table is an instruction that ends with this word. A constant has as many before its value.
pub const VALUE_WORD: usize = 3;

/// The variable that [`finish`] takes the draft from.
pub fn draft() -> Ident {
    local("draft")
}

fn local(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

/// An expression for the module's words.
pub fn finish(
    krate: &TokenStream,
    module: &ModuleWithHoles,
    rendered: &Rendered,
) -> Result<TokenStream, Errors> {
    let writer = local("writer");
    let draft = draft();
    // Each constant loses its word for a value.
    let fixed_words = module.assembly.words().len() - module.constants.len();
    let mut word_count = quote!(#fixed_words);
    let mut steps = TokenStream::new();
    for constant in &module.constants {
        let word = constant.word;
        steps.extend(quote!(#writer.copy_to(#word);));
        let Some(table) = &constant.table else {
            steps.extend(quote!(#writer.boolean();));
            continue;
        };
        let position = rendered.position_at(constant.span.range());
        let code = &rendered.inputs[position].tokens;
        let words_of_item = words_of_item(table);
        word_count.extend(quote!(+ #words_of_item * (#code).len()));
        let length = match table.length {
            TableLength::Known(length) => quote!(#length as ::core::primitive::i128),
            TableLength::Supplied(span) => {
                let word = module.inputs.iter().find(|input| input.span == span).map(|input| input.word);
                quote!(#draft[#word] as ::core::primitive::i128)
            }
        };
        steps.extend(write_table(krate, table, &length, position, rendered)?);
    }
    Ok(quote!({
        let mut #writer = #krate::__private::Writer::<{ #word_count }>::new(#draft);
        #steps
        #writer.finish()
    }))
}

/// The words that one item adds: its id in the table, and the constants that it consists of.
fn words_of_item(table: &Table) -> usize {
    let number = VALUE_WORD + table.number_type.word_count();
    let row = |part: usize, &(_, length): &(u32, u32)| {
        (1 + part).saturating_mul(length as usize).saturating_add(VALUE_WORD)
    };
    table.rows.iter().rev().fold(number, row).saturating_add(1)
}

/// `length` is an expression for that of the table's type.
fn write_table(
    krate: &TokenStream,
    table: &Table,
    length: &TokenStream,
    position: usize,
    rendered: &Rendered,
) -> Result<TokenStream, Errors> {
    let input = &rendered.inputs[position];
    let code = &input.tokens;
    let writer = local("writer");
    let items = Ident::new("items", Span::mixed_site().located_at(input.span));
    let index = local("index");
    let lengths = collect_vec(table.rows.iter().map(|&(_, length)| length as usize));
    let item_type = lengths.iter().rev().fold(quote!(_), |part, length| quote!([#part; #length]));
    let flatten = lengths.iter().map(|_| quote!(.as_flattened()));
    let number = values::binding(
        krate,
        position,
        input,
        &quote_spanned!(input.span=> #items[#index]),
        table.number_type,
    )?;
    let words = values::words(position, table.number_type);
    let number_id = table.number_id;
    let rows = table.rows.iter().enumerate().rev().map(|(level, &(type_id, _))| {
        let in_item = lengths[..level].iter().fold(1_usize, |all, &length| all.saturating_mul(length));
        let length = lengths[level];
        quote!(#writer.rows(#type_id, #in_item * (#code).len(), #length);)
    });
    let start = format!("the length of {} is ", values::describe(input));
    let some = quote!(::core::option::Option::Some);
    let pieces = quote!(&[(#start, #some(#items.len() as ::core::primitive::i128)), (", and that of its type is ", #some(#length))]);
    let fail = quote_spanned!(input.span=> fail(#pieces));
    let slice = quote_spanned!(input.span=> &(#code));
    Ok(quote!({
        use #krate::__private::fail;
        let #items: &[#item_type] = #slice;
        if #items.len() as ::core::primitive::i128 != #length { #fail }
        let #items = #items #(#flatten)*;
        let mut #index = 0;
        while #index < #items.len() {
            #number
            #writer.number(#number_id, &[#words]);
            #index += 1;
        }
        #(#rows)*
        #writer.table((#code).len());
    }))
}
