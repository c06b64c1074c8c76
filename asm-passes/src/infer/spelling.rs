//! Reads the names that `spirv-dis` gives types and constants, such as `_ptr_Function_v3float` and `int_n1`.
//! A scalar type may also have its name in Rust, as in `v3f32`.

use foldhash::HashMap;

use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::grammar::FPEncoding::{BFloat16KHR, Float8E4M3EXT, Float8E5M2EXT};
use spirv_asm_core::grammar::{AccessQualifier, Enumerant, Opcode, StorageClass, op};
use spirv_asm_core::number::{NumberError, Scalar};

/// A longer name spells nothing. This also bounds the depth of the recursion.
const LONGEST_NAME: usize = 1024;
/// An array's name can be split at each `_`. One name may try this many parts.
const STEPS: usize = 10_000;

/// The names that have no parts, each with the opcode and the literals of its declaration.
#[rustfmt::skip]
pub(super) const PLAIN_NAMES: &[(&str, Opcode, &[u32])] = &[
    ("void", op::TypeVoid, &[]), ("bool", op::TypeBool, &[]),
    ("char", op::TypeInt, &[8, 1]), ("uchar", op::TypeInt, &[8, 0]),
    ("short", op::TypeInt, &[16, 1]), ("ushort", op::TypeInt, &[16, 0]),
    ("int", op::TypeInt, &[32, 1]), ("uint", op::TypeInt, &[32, 0]),
    ("long", op::TypeInt, &[64, 1]), ("ulong", op::TypeInt, &[64, 0]),
    ("half", op::TypeFloat, &[16]), ("float", op::TypeFloat, &[32]), ("double", op::TypeFloat, &[64]),
    ("i8", op::TypeInt, &[8, 1]), ("u8", op::TypeInt, &[8, 0]),
    ("i16", op::TypeInt, &[16, 1]), ("u16", op::TypeInt, &[16, 0]),
    ("i32", op::TypeInt, &[32, 1]), ("u32", op::TypeInt, &[32, 0]),
    ("i64", op::TypeInt, &[64, 1]), ("u64", op::TypeInt, &[64, 0]),
    ("f16", op::TypeFloat, &[16]), ("f32", op::TypeFloat, &[32]), ("f64", op::TypeFloat, &[64]),
    ("bf16", op::TypeFloat, &[16, BFloat16KHR as u32]),
    ("bfloat16", op::TypeFloat, &[16, BFloat16KHR as u32]),
    ("fp8e4m3", op::TypeFloat, &[8, Float8E4M3EXT as u32]), ("fp8e5m2", op::TypeFloat, &[8, Float8E5M2EXT as u32]),
    ("Event", op::TypeEvent, &[]), ("DeviceEvent", op::TypeDeviceEvent, &[]),
    ("ReserveId", op::TypeReserveId, &[]), ("Queue", op::TypeQueue, &[]),
    ("PipeStorage", op::TypePipeStorage, &[]), ("NamedBarrier", op::TypeNamedBarrier, &[]),
];

/// What a name stands for, which decides whether it can be a part of another name.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum NameSort {
    Type(Option<Scalar>),
    Constant,
    Other,
}

/// The instruction that a name spells.
#[derive(Clone)]
pub(super) struct Spelling<'t> {
    pub opcode: Opcode,
    pub result_type: Option<&'t str>,
    /// The operands after the result.
    pub parts: Vec<SpelledPart<'t>>,
    sort: NameSort,
}

impl<'t> Spelling<'t> {
    /// Each name that `whole` is made of, with its offset. A constant's type starts the name, and a type's parts end it.
    pub fn names_in(&self, whole: &str) -> impl Iterator<Item = (usize, &'t str)> {
        let parts = self.parts.iter().rev().filter_map(|part| match *part {
            SpelledPart::Name(name) => Some(name),
            _ => None,
        });
        let parts = parts.scan(whole.len(), |end, name| {
            *end = whole[..*end].rfind(name)?;
            Some((*end, name))
        });
        parts.chain(self.result_type.filter(|name| whole.starts_with(name)).map(|name| (0, name)))
    }
}

#[derive(Clone, Copy)]
pub(super) enum SpelledPart<'t> {
    Name(&'t str),
    Word(u32),
    Number(Scalar, u64),
}

/// Why a name spells nothing.
#[derive(Clone)]
pub(super) enum Unspelled<'t> {
    Unknown,
    /// It is an array of either of these elements.
    AmbiguousArray([&'t str; 2]),
    /// It is a constant of either of these types.
    AmbiguousConstant([&'t str; 2]),
    /// It is a constant whose value, given here as a literal, is out of its type's range.
    OutOfRange(Scalar, String),
}

pub(super) struct Speller<'w, 't> {
    /// The names that the text defines, which win over what they spell.
    defined: &'w HashMap<&'w str, NameSort>,
    read: HashMap<&'t str, Result<Spelling<'t>, Unspelled<'t>>>,
    steps_left: usize,
}

impl<'w, 't> Speller<'w, 't> {
    pub fn new(defined: &'w HashMap<&'w str, NameSort>) -> Self {
        Self { defined, read: HashMap::default(), steps_left: 0 }
    }

    /// `name` has no `%`, and the text does not define it.
    pub fn spell(&mut self, name: &'t str) -> Result<Spelling<'t>, Unspelled<'t>> {
        self.steps_left = if name.len() <= LONGEST_NAME { STEPS } else { 0 };
        self.spell_cached(name)
    }

    fn spell_cached(&mut self, name: &'t str) -> Result<Spelling<'t>, Unspelled<'t>> {
        self.steps_left = self.steps_left.checked_sub(1).ok_or(Unspelled::Unknown)?;
        if let Some(known) = self.read.get(name) {
            return known.clone();
        }
        let spelling = match self.read_type(name) {
            Err(Unspelled::Unknown) => self.read_constant(name),
            other => other,
        };
        // A reading that was cut short may have missed a second meaning.
        if self.steps_left == 0 {
            return Err(Unspelled::Unknown);
        }
        self.read.insert(name, spelling.clone());
        spelling
    }

    fn sort(&mut self, name: &'t str) -> Result<NameSort, Unspelled<'t>> {
        self.defined.get(name).map_or_else(|| Ok(self.spell_cached(name)?.sort), |&sort| Ok(sort))
    }

    /// Most splits of an array's name end in no constant. Such an end is neither read as a type nor remembered.
    fn is_constant(&mut self, name: &'t str) -> bool {
        self.steps_left = self.steps_left.saturating_sub(1);
        let may_be =
            self.steps_left > 0 && (self.defined.contains_key(name) || self.read_constant(name).is_ok());
        may_be && matches!(self.sort(name), Ok(NameSort::Constant))
    }

    fn type_part(&mut self, name: &'t str) -> Result<SpelledPart<'t>, Unspelled<'t>> {
        let NameSort::Type(_) = self.sort(name)? else { return Err(Unspelled::Unknown) };
        Ok(SpelledPart::Name(name))
    }

    fn read_type(&mut self, name: &'t str) -> Result<Spelling<'t>, Unspelled<'t>> {
        let mut number_type = None;
        let plain = PLAIN_NAMES.iter().find(|(plain, ..)| *plain == name);
        let (opcode, parts) = if let Some(&(_, opcode, words)) = plain {
            number_type = Scalar::declared_by(opcode, words).filter(|scalar| scalar.has_literals());
            (opcode, collect_vec(words.iter().copied().map(SpelledPart::Word)))
        } else if let Some((count, component)) = counted(name, "v") {
            (op::TypeVector, vec![self.type_part(component)?, SpelledPart::Word(count)])
        } else if let Some((count, column)) = counted(name, "mat") {
            (op::TypeMatrix, vec![self.type_part(column)?, SpelledPart::Word(count)])
        } else if let Some(element) = name.strip_prefix("_runtimearr_") {
            (op::TypeRuntimeArray, vec![self.type_part(element)?])
        } else if let Some(rest) = name.strip_prefix("_arr_") {
            let (element, length) = self.element_and_length(rest)?;
            (op::TypeArray, vec![SpelledPart::Name(element), SpelledPart::Name(length)])
        } else if let Some(rest) = name.strip_prefix("_ptr_") {
            match rest.split_once('_') {
                Some((class, to)) => {
                    (op::TypePointer, vec![enumerant::<StorageClass>(class)?, self.type_part(to)?])
                }
                None => (op::TypeUntypedPointerKHR, vec![enumerant::<StorageClass>(rest)?]),
            }
        } else {
            let access = name.strip_prefix("Pipe").ok_or(Unspelled::Unknown)?;
            (op::TypePipe, vec![enumerant::<AccessQualifier>(access)?])
        };
        Ok(Spelling { opcode, result_type: None, parts, sort: NameSort::Type(number_type) })
    }

    fn element_and_length(&mut self, both: &'t str) -> Result<(&'t str, &'t str), Unspelled<'t>> {
        let mut readings = splits(both)
            .filter(|&(element, length)| self.is_constant(length) && self.type_part(element).is_ok());
        match (readings.next(), readings.next()) {
            (Some(only), None) => Ok(only),
            (Some((first, _)), Some((second, _))) => Err(Unspelled::AmbiguousArray([first, second])),
            _ => Err(Unspelled::Unknown),
        }
    }

    fn read_constant(&mut self, name: &'t str) -> Result<Spelling<'t>, Unspelled<'t>> {
        let constant = |opcode, type_name, parts| {
            Ok(Spelling { opcode, result_type: Some(type_name), parts, sort: NameSort::Constant })
        };
        match name {
            "true" => return constant(op::ConstantTrue, "bool", Vec::new()),
            "false" => return constant(op::ConstantFalse, "bool", Vec::new()),
            _ => {}
        }
        let mut reading = None;
        // A value has at most a point and the sign of an exponent.
        for (type_name, value) in splits(name).take(3) {
            let may_be_number = self.defined.contains_key(type_name) || !type_name.contains('_');
            let Some(literal) = may_be_number.then(|| literal(value)).flatten() else { continue };
            let Ok(NameSort::Type(Some(number_type))) = self.sort(type_name) else { continue };
            let spelling = match number_type.parse(literal.as_bytes()) {
                Ok(bits) => constant(op::Constant, type_name, vec![SpelledPart::Number(number_type, bits)]),
                Err(NumberError::OutOfRange) => Err(Unspelled::OutOfRange(number_type, literal)),
                Err(NumberError::Malformed) => continue,
            };
            if let Some((other_type, _)) = reading.replace((type_name, spelling)) {
                return Err(Unspelled::AmbiguousConstant([type_name, other_type]));
            }
        }
        reading.map_or(Err(Unspelled::Unknown), |(_, spelling)| spelling)
    }
}

fn enumerant<'t, E: Enumerant>(name: &str) -> Result<SpelledPart<'t>, Unspelled<'t>> {
    Ok(SpelledPart::Word(E::from_name(name.as_bytes()).ok_or(Unspelled::Unknown)?.word()))
}

/// The two sides of each `_`, from the last to the first.
fn splits(name: &str) -> impl Iterator<Item = (&str, &str)> {
    name.rmatch_indices('_').map(|(at, _)| (&name[..at], &name[at + 1..]))
}

/// The number after a prefix, and the name after that.
pub(super) fn counted<'t>(name: &'t str, prefix: &str) -> Option<(u32, &'t str)> {
    let rest = name.strip_prefix(prefix)?;
    let (digits, part) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
    Some((digits.parse().ok()?, part))
}

/// The literal that a constant's name ends in. A name has `n` for a minus, and `_` for a point or an exponent's plus.
/// A leading zero would make the number octal.
fn literal(value: &str) -> Option<String> {
    let digits = value.strip_prefix('n').unwrap_or(value).as_bytes();
    let is_number =
        matches!(digits, [b'0'..=b'9', ..]) && !matches!(digits, [b'0', b'0'..=b'9', ..] | [.., b'_']);
    is_number.then(|| value.replace('n', "-").replace("e_", "e+").replace("p_", "p+").replace('_', "."))
}
