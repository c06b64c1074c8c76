//! Numbers for the backend, which reads them with Rust's `parse` and not by SPIR-V's rules.

use super::RustType;
use super::spelling::Spelling;
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::diagnostic::{Message, Span, quoted};
use spirv_asm_core::number::{FloatFormat, NumberError, Scalar, integer_from_value, parse_integer_text};
use spirv_asm_core::parse::number_error;

const fn integer(width: u32, signed: bool) -> Scalar {
    Scalar::Int { width, signed }
}

/// Rust's numbers that the backend has constants of. A pointer on the GPU has 32 bits.
const RUST_NUMBERS: [(&str, Scalar); 12] = [
    ("u8", integer(8, false)),
    ("u16", integer(16, false)),
    ("u32", integer(32, false)),
    ("u64", integer(64, false)),
    ("usize", integer(32, false)),
    ("i8", integer(8, true)),
    ("i16", integer(16, true)),
    ("i32", integer(32, true)),
    ("i64", integer(64, true)),
    ("isize", integer(32, true)),
    ("f32", Scalar::F32),
    ("f64", Scalar::Float(FloatFormat::F64)),
];

/// The SPIR-V type of a Rust type, if `name` is that of a number.
pub fn rust_number_type(name: &str) -> Option<Scalar> {
    RUST_NUMBERS.iter().find(|(rust_name, _)| *rust_name == name).map(|&(_, number_type)| number_type)
}

/// The name in Rust of a scalar type.
pub(super) fn rust_name(scalar: Scalar) -> Option<&'static str> {
    let number = RUST_NUMBERS.iter().find(|(_, number_type)| *number_type == scalar).map(|&(name, _)| name);
    number.or((scalar == Scalar::Bool).then_some("bool"))
}

/// The names of all scalar types.
pub(super) fn all_scalars() -> Vec<&'static str> {
    collect_vec(RUST_NUMBERS.iter().map(|&(name, _)| name).chain(["bool"]))
}

/// The bits that the backend makes of a literal. `None` if it refuses it.
fn backend_bits(spelt: &str, number_type: Scalar) -> Option<u64> {
    match number_type {
        Scalar::Int { width, signed } => integer_from_value(spelt.parse().ok()?, width, signed).ok(),
        Scalar::F32 => spelt.parse::<f32>().ok().map(|value| value.to_bits().into()),
        _ => spelt.parse::<f64>().ok().map(f64::to_bits),
    }
}

/// The Rust types for which the backend reads a literal correctly. With any other it would silently take a wrong value.
#[derive(Debug)]
pub struct TypeBound {
    /// The type to check.
    pub of: RustType,
    /// The names of the types that it may be.
    pub types: Vec<&'static str>,
    /// The literal.
    pub span: Span,
    /// What to say of any other type.
    pub message: String,
}

impl TypeBound {
    /// `spelt` is what the backend gets for the literal `text`.
    pub(super) fn for_literal(text: &[u8], spelt: &str, of: RustType, span: Span) -> Option<Self> {
        // The backend refuses an integer that does not fit, so only a float can come out wrong.
        let is_misread = |&(_, number_type): &(&str, Scalar)| {
            let backends = backend_bits(spelt, number_type).filter(|_| number_type.is_float());
            let ours = number_type.parse(text);
            // A hex integer is no float literal, but there is only one value that it can mean.
            backends.is_some_and(|backends| ours != Ok(backends) && ours != Err(NumberError::Malformed))
        };
        let types =
            collect_vec(RUST_NUMBERS.iter().filter(|number| !is_misread(number)).map(|&(name, _)| name));
        let literal = quoted(text);
        let message =
            format!("to read {literal} the macro must know its type; write that out, as in `type(f32)`");
        (types.len() < RUST_NUMBERS.len()).then_some(Self { of, types, span, message })
    }

    /// For a `const(...)`, which is an integer. The backend refuses one that does not fit the type.
    pub(super) fn for_constant(of: RustType, span: Span) -> Self {
        let types = collect_vec(RUST_NUMBERS.iter().map(|&(name, _)| name));
        let message = "this must be a number type; for a vector, write the result's type, as in `%v3u32`";
        Self { of, types, span, message: message.into() }
    }

    /// For a number in the place of an id. `bits_as` gives the bits that it must have as a type, if it fits that type.
    pub(super) fn for_number(
        text: &[u8],
        spelt: &str,
        of: RustType,
        span: Span,
        bits_as: &dyn Fn(Scalar) -> Option<u64>,
    ) -> Self {
        let is_read_right = |&&(_, number_type): &&(&str, Scalar)| {
            bits_as(number_type).is_some_and(|bits| backend_bits(spelt, number_type) == Some(bits))
        };
        let types = collect_vec(RUST_NUMBERS.iter().filter(is_read_right).map(|&(name, _)| name));
        let message = format!(
            "this must be a number type that {} fits; for a vector, write the result's type, as in `%v3f32`",
            quoted(text)
        );
        Self { of, types, span, message }
    }
}

/// Reads a literal as the assembler does everywhere else.
pub(super) fn of_type(number_type: Scalar, text: &[u8]) -> Spelling {
    let bits = number_type.parse(text).map_err(|error| {
        let message = number_error(number_type, error, text);
        // The usual advice for a hex integer as a float is a raw word, which a block cannot have.
        match error == NumberError::Malformed && parse_integer_text(text).is_ok() {
            true => message
                .help("write a float in decimal or as in `0x1.8p+1`; for these very bits, use `OpBitcast`"),
            false => message,
        }
    })?;
    decimal(number_type, bits)
}

/// In decimal, as Rust's `parse` reads it.
pub(super) fn decimal(number_type: Scalar, bits: u64) -> Spelling {
    let reads_back = |text: String| {
        if number_type.parse(text.to_ascii_lowercase().as_bytes()) == Ok(bits) {
            return Ok(text);
        }
        Err(Message::new("rust-gpu cannot spell this NaN").help("use `OpBitcast` on an integer constant"))
    };
    match number_type {
        Scalar::Int { width: 8 | 16 | 32 | 64, .. } => {
            let mut text = Vec::new();
            number_type.print(bits, &mut text);
            Ok(String::from_utf8_lossy(&text).into())
        }
        Scalar::Float(FloatFormat::F32) => reads_back(format!("{:?}", f32::from_bits(bits as u32))),
        Scalar::Float(FloatFormat::F64) => reads_back(format!("{:?}", f64::from_bits(bits))),
        _ => Err(Message::new(format!("rust-gpu does not take a constant of {number_type}"))
            .help("convert a 32-bit constant")),
    }
}

/// Spells a literal whose type only the backend knows. A decimal float stays as it is, so that it is rounded once.
pub(super) fn of_unknown_type(text: &[u8]) -> Spelling {
    let widest = Scalar::Float(FloatFormat::F64);
    match (parse_integer_text(text), widest.parse(text)) {
        (Ok(integer), _) if integer != 0 => Ok(integer.to_string()),
        (Ok(_), Err(_)) => Ok("0".into()),
        (_, Ok(bits)) if text.contains(&b'p') => decimal(widest, bits),
        _ => Ok(String::from_utf8_lossy(text).into()),
    }
}
