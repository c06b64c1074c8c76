//! The GLSL types that a block can hold, and the paths to their scalars.

use fastrand::Rng;

/// No member of any layout is aligned to more than a `dvec4` is.
pub const MAX_ALIGNMENT: usize = 32;

#[derive(Clone, Copy, PartialEq)]
pub enum Scalar {
    Unsigned(u32),
    Signed(u32),
    Float(u32),
    Address,
}

#[derive(Clone, Copy)]
pub enum Length {
    Fixed(usize),
    /// The specialization constant `N`.
    Specialized,
    Runtime,
}

#[derive(Clone)]
pub enum Type {
    Scalar(Scalar),
    Vector(Scalar, usize),
    Matrix { width: u32, columns: usize, rows: usize },
    Array(Box<Type>, Length),
    Struct { name: String, members: Vec<Type> },
}

/// The lengths that only a run decides.
#[derive(Clone, Copy)]
pub struct Lengths {
    pub specialized: usize,
    pub runtime: usize,
}

impl Scalar {
    pub fn any(random: &mut Rng) -> Self {
        let width = [8, 16, 32, 32, 64][random.usize(..5)];
        match random.u32(..4) {
            0 => Self::Unsigned(width),
            1 => Self::Signed(width),
            _ => Self::Float(width.max(16)),
        }
    }

    pub fn bytes(self) -> usize {
        match self {
            Self::Unsigned(width) | Self::Signed(width) | Self::Float(width) => width as usize / 8,
            Self::Address => 8,
        }
    }

    /// A number that stands for a value of this type, and that differs for each `tag`. It is the value's bits, apart from a half,
    /// for which it is the bits of the equal `float`.
    pub fn number(self, tag: u8, random: &mut Rng) -> u64 {
        let bits = random.u64(..) << 8 | u64::from(tag);
        let sign = if random.bool() { 1.0 } else { -1.0 };
        match self {
            Self::Float(16) => f32::to_bits(sign * (1024 + bits % 1024) as f32 / 64.0).into(),
            Self::Float(32) => f32::to_bits(sign * ((1 << 23) + bits % (1 << 23)) as f32).into(),
            Self::Float(_) => f64::to_bits(f64::from(sign) * ((1 << 52) + bits % (1 << 52)) as f64),
            _ => bits & u64::MAX >> (64 - 8 * self.bytes()),
        }
    }

    /// The GLSL for the number of a value.
    pub fn glsl_number(self, value: &str) -> String {
        match self {
            Self::Float(64) => format!("doubleBitsToUint64({value})"),
            Self::Float(_) => format!("uint64_t(floatBitsToUint(float({value})))"),
            Self::Signed(width) => format!("uint64_t(uint{width}_t({value}))"),
            Self::Unsigned(_) | Self::Address => format!("uint64_t({value})"),
        }
    }

    /// The GLSL for the value of a number.
    pub fn glsl_value(self, number: &str) -> String {
        match self {
            Self::Float(64) => format!("uint64BitsToDouble({number})"),
            Self::Float(_) => format!("{}(uintBitsToFloat(uint({number})))", self.name()),
            _ => format!("{}({number})", self.name()),
        }
    }

    /// The Rust for the value of a number.
    pub fn rust_value(self, number: &str) -> String {
        match self {
            Self::Float(64) => format!("f64::from_bits({number})"),
            Self::Float(_) => format!("f32::from_bits({number} as u32)"),
            Self::Signed(width) => format!("{number} as i{width}"),
            Self::Unsigned(width) => format!("{number} as u{width}"),
            Self::Address => number.into(),
        }
    }

    fn name(self) -> String {
        match self {
            Self::Unsigned(width) => format!("uint{width}_t"),
            Self::Signed(width) => format!("int{width}_t"),
            Self::Float(width) => format!("float{width}_t"),
            Self::Address => "Address".into(),
        }
    }
}

impl Lengths {
    fn of(self, length: Length) -> usize {
        match length {
            Length::Fixed(length) => length,
            Length::Specialized => self.specialized,
            Length::Runtime => self.runtime,
        }
    }
}

impl Type {
    /// It may hold any of `structs`.
    pub fn any(random: &mut Rng, structs: &[Self]) -> Self {
        match random.u32(..16) {
            0 => Self::Scalar(Scalar::Address),
            1..4 => Self::Vector(Scalar::any(random), random.usize(2..=4)),
            4..7 => {
                let width = [16, 32, 32, 64][random.usize(..4)];
                Self::Matrix { width, columns: random.usize(2..=4), rows: random.usize(2..=4) }
            }
            7..11 => {
                let is_specialized = random.u32(..5) == 0;
                let length =
                    if is_specialized { Length::Specialized } else { Length::Fixed(random.usize(1..=3)) };
                Self::array(random, structs, length)
            }
            11..14 if !structs.is_empty() => structs[random.usize(..structs.len())].clone(),
            _ => Self::Scalar(Scalar::any(random)),
        }
    }

    /// GLSL lets only the outermost length of an array of arrays be specialized.
    pub fn array(random: &mut Rng, structs: &[Self], length: Length) -> Self {
        let element = match Self::any(random, structs) {
            Self::Array(element, Length::Specialized) => Self::Array(element, Length::Fixed(2)),
            Self::Scalar(_) if !structs.is_empty() && random.bool() => {
                structs[random.usize(..structs.len())].clone()
            }
            other => other,
        };
        Self::Array(element.into(), length)
    }

    /// The GLSL that declares a member of this type.
    pub fn declare(&self, name: &str) -> String {
        match self {
            Self::Scalar(scalar) => format!("{} {name};", scalar.name()),
            Self::Vector(scalar, count) => {
                format!("{}{}vec{count} {name};", &scalar.name()[..1], scalar.bytes() * 8)
            }
            Self::Matrix { width, columns, rows } => format!("f{width}mat{columns}x{rows} {name};"),
            Self::Array(element, Length::Fixed(length)) => element.declare(&format!("{name}[{length}]")),
            Self::Array(element, Length::Specialized) => element.declare(&format!("{name}[N]")),
            Self::Array(element, Length::Runtime) => element.declare(&format!("{name}[]")),
            Self::Struct { name: struct_name, .. } => format!("{struct_name} {name};"),
        }
    }

    /// Each scalar with its path, such as `data.m1[2].m0[1][0]`, which reads the same in GLSL and in Rust.
    pub fn scalars(&self, path: &str, lengths: Lengths) -> Vec<(String, Scalar)> {
        let elements = |element: &Self, count| {
            (0..count).flat_map(|index| element.scalars(&format!("{path}[{index}]"), lengths)).collect()
        };
        match self {
            Self::Scalar(scalar) => vec![(path.into(), *scalar)],
            Self::Vector(scalar, count) => elements(&Self::Scalar(*scalar), *count),
            Self::Matrix { width, columns, rows } => {
                elements(&Self::Vector(Scalar::Float(*width), *rows), *columns)
            }
            Self::Array(element, length) => elements(element, lengths.of(*length)),
            Self::Struct { members, .. } => {
                let members = members.iter().enumerate();
                members
                    .flat_map(|(index, member)| member.scalars(&format!("{path}.m{index}"), lengths))
                    .collect()
            }
        }
    }

    /// A multiple of [`MAX_ALIGNMENT`] that its size exceeds in no layout.
    pub fn size_limit(&self, lengths: Lengths) -> usize {
        match self {
            Self::Scalar(_) | Self::Vector(..) => MAX_ALIGNMENT,
            Self::Matrix { columns, rows, .. } => MAX_ALIGNMENT * columns.max(rows),
            Self::Array(element, length) => element.size_limit(lengths) * lengths.of(*length),
            Self::Struct { members, .. } => members.iter().map(|member| member.size_limit(lengths)).sum(),
        }
    }

    pub fn depends_on_specialization(&self) -> bool {
        match self {
            Self::Array(_, Length::Specialized) => true,
            Self::Array(element, _) => element.depends_on_specialization(),
            Self::Struct { members, .. } => members.iter().any(Self::depends_on_specialization),
            _ => false,
        }
    }
}
