//! The Rust code that names the types and takes the members which a shader block needs, and that has rustc check its literals.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};

use crate::errors::Errors;
use crate::render::Rendered;
use spirv_asm_compile::shader::{Lowered, RustMember, RustType, TypeBound};
use spirv_asm_core::diagnostic::Span as TextSpan;

pub struct TypeNames<'a> {
    pub krate: &'a TokenStream,
    pub rendered: &'a Rendered,
    /// The pointer to the block's value.
    pub result: &'a Ident,
    /// The pointer to each input, by its number.
    pub inputs: &'a [TokenStream],
    /// An expression for a pointer to a new variable.
    pub place: &'a TokenStream,
}

fn local(kind: &str, position: usize) -> Ident {
    Ident::new(&format!("{kind}_{position}"), Span::mixed_site())
}

impl TypeNames<'_> {
    /// The statements, and the operands of `asm!` that they declare.
    pub fn declare(&self, lowered: &Lowered) -> Result<(TokenStream, Vec<TokenStream>), Errors> {
        let mut statements = TokenStream::new();
        let mut operands = Vec::new();
        let mut declare = |name: Ident, pointer: TokenStream| {
            let operand = format_ident!("{name}", span = Span::call_site());
            statements.extend(quote!(let #name = #pointer;));
            operands.push(quote!(#operand = in(reg) #name));
        };
        for (position, member) in lowered.members.iter().enumerate() {
            declare(local("member", position), self.member(member)?);
        }
        for (position, (rust_type, span)) in lowered.types.iter().enumerate() {
            declare(local("type", position), self.variable_of(rust_type, self.token_at(*span)));
        }
        statements.extend(lowered.bounds.iter().map(|bound| self.check(bound)));
        Ok((statements, operands))
    }

    fn token_at(&self, span: TextSpan) -> Span {
        self.rendered.spans(span.range()).0
    }

    /// A pointer to the member's value.
    fn member(&self, member: &RustMember) -> Result<TokenStream, Errors> {
        let mut fields = TokenStream::new();
        for (name, span) in &member.names {
            let span = self.token_at(*span);
            // A raw identifier may be a keyword too.
            let mut field: Ident = syn::parse_str(&format!("r#{name}"))
                .map_err(|_| Errors::at(span, "no field of a Rust struct has this name"))?;
            field.set_span(span);
            fields.extend(quote_spanned!(span=> .#field));
        }
        let input = &self.inputs[member.input];
        Ok(if member.is_pointer { quote!(&(&raw const (**#input) #fields)) } else { quote!(&#input #fields) })
    }

    /// A pointer to a new variable of the type.
    fn variable_of(&self, rust_type: &RustType, span: Span) -> TokenStream {
        let Self { krate, place, .. } = self;
        let pointer = Ident::new("pointer", Span::mixed_site());
        if !matches!(rust_type, RustType::Vector(..) | RustType::Array(..)) {
            let other = self.pointer_to(rust_type, span);
            return quote!({
                let #pointer: *mut _ = #place;
                if false { #krate::__private::same_type(#other, #pointer) }
                #pointer
            });
        }
        let mut vector = TokenStream::new();
        let written = written_type(rust_type, &mut vector);
        quote!(#krate::__private::by_target!({ #vector let #pointer: *mut #written = #place; #pointer } { }))
    }

    /// An expression that is never run, of a pointer to the type. An error in it lands on `span`.
    fn pointer_to(&self, rust_type: &RustType, span: Span) -> TokenStream {
        let (function, part) = match rust_type {
            RustType::Result => return self.result.to_token_stream(),
            RustType::Input(number) => return self.inputs[*number].clone(),
            RustType::Member(position) => return local("member", *position).to_token_stream(),
            RustType::Pointee(part) => ("pointee", part),
            RustType::Element(part) => ("element", part),
            RustType::PointerTo(part) => ("pointer_to", part),
            RustType::Named(name) => {
                let name = format_ident!("{name}");
                return quote!(::core::ptr::null::<::core::primitive::#name>());
            }
            RustType::Vector(..) | RustType::Array(..) => unreachable!("the text declares this type"),
        };
        let krate = self.krate;
        let part = self.pointer_to(part, span);
        let span = Span::mixed_site().located_at(span);
        let function = Ident::new(function, span);
        // rustc points at an argument only if the whole call has its hygiene, which `$crate` has not.
        quote_spanned!(span=> { use #krate::__private::#function; let pointer = #part; #function(pointer) })
    }

    /// A statement that compiles only if the type is one of the bound's. An error lands on the bound's token.
    fn check(&self, bound: &TypeBound) -> TokenStream {
        let span = self.token_at(bound.span);
        let pointer = self.pointer_to(&bound.of, span);
        let message = &bound.message;
        let types = bound.types.iter().map(|name| format_ident!("{name}"));
        let argument = Ident::new("pointer", Span::mixed_site().located_at(span));
        quote!(if false {
            #[diagnostic::on_unimplemented(message = #message, label = "this is `{Self}`")]
            trait ReadsLiteral {}
            #(#[diagnostic::do_not_recommend] impl ReadsLiteral for ::core::primitive::#types {})*
            fn reads_literal<T: ReadsLiteral>(_: *const T) {}
            let #argument = #pointer;
            reads_literal(#argument);
        })
    }
}

/// A type that the text declares. If it has a vector, that type's declaration is left in `vector`.
fn written_type(rust_type: &RustType, vector: &mut TokenStream) -> TokenStream {
    let primitive = |name: &str| {
        let name = format_ident!("{name}");
        quote!(::core::primitive::#name)
    };
    match rust_type {
        RustType::Named(name) => primitive(name),
        RustType::Vector(component, count) => {
            let components = (0..*count).map(|_| primitive(component));
            *vector = quote!(#[rust_gpu::vector::v1] #[allow(dead_code)] struct Vector(#(#components),*););
            quote!(Vector)
        }
        RustType::Array(element, length) => {
            let element = written_type(element, vector);
            quote!([#element; #length as ::core::primitive::usize])
        }
        _ => unreachable!("only Rust knows this type"),
    }
}
