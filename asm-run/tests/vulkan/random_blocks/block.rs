//! A random GLSL block, the shader that copies its scalars, and the Rust that fills its struct.

use std::fmt::Write as _;

use fastrand::Rng;

use super::types::{Length, Lengths, MAX_ALIGNMENT, Scalar, Type};

/// The default of the specialization constant `N`. Offsets do not follow it, so a run may only lower it.
const DEFAULT_LENGTH: usize = 3;
/// Even the scalars of 8 bits must all differ, and none is zero as padding is.
const MAX_SCALARS: usize = u8::MAX as usize;
/// What lavapipe takes.
const MAX_PUSHED_BYTES: usize = 256;

const PREAMBLE: &str = "#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_buffer_reference : require
layout(buffer_reference) buffer Address { uint pointee; };
layout(std430, binding = 1) buffer Seen { uint64_t seen[]; };
layout(std430, binding = 2) buffer Given { uint64_t given[]; };";

#[derive(Clone, Copy, PartialEq)]
pub enum Storage {
    Uniform,
    Buffer,
    PushConstants,
}

pub struct Block {
    pub storage: Storage,
    pub lengths: Lengths,
    layout: String,
    structs: Vec<Type>,
    members: Vec<Type>,
    /// The `layout(...)` qualifiers of each member.
    qualifiers: Vec<String>,
}

impl Block {
    /// Nine seeds in a row have every layout in every storage.
    pub fn any(seed: u64, random: &mut Rng) -> Self {
        let layout = ["std140", "std430", "scalar"][seed as usize % 3];
        let storage = [Storage::Buffer, Storage::Uniform, Storage::PushConstants][seed as usize / 3 % 3];
        loop {
            if let Some(block) = Self::within_limits(layout, storage, random) {
                return block;
            }
        }
    }

    fn within_limits(layout: &str, storage: Storage, random: &mut Rng) -> Option<Self> {
        let mut structs = Vec::new();
        for index in 0..random.usize(1..=3) {
            let members = Vec::from_iter((0..random.usize(1..=3)).map(|_| Type::any(random, &structs)));
            structs.push(Type::Struct { name: format!("S{index}"), members });
        }
        let mut members = Vec::from_iter((0..random.usize(2..=8)).map(|_| Type::any(random, &structs)));
        let mut in_memory_order = Vec::from_iter(0..members.len());
        random.shuffle(&mut in_memory_order);
        if storage == Storage::Buffer && random.u32(..3) > 0 {
            in_memory_order.push(members.len());
            members.push(Type::array(random, &structs, Length::Runtime));
        }

        let order = |random: &mut Rng| ["", "layout(row_major) ", "layout(column_major) "][random.usize(..3)];
        let mut qualifiers = Vec::from_iter(members.iter().map(|_| order(random).to_string()));
        let longest = Lengths { specialized: DEFAULT_LENGTH, runtime: random.usize(1..=9) };
        let has_offsets = random.u32(..4) == 0;
        let mut end = 0;
        for index in in_memory_order {
            if has_offsets {
                end += MAX_ALIGNMENT * random.usize(..2);
                let shift = match members[index] {
                    Type::Scalar(scalar) => scalar.bytes() * random.usize(..4),
                    _ => 0,
                };
                write!(qualifiers[index], "layout(offset = {}) ", end + shift).unwrap();
            }
            end += members[index].size_limit(longest);
        }

        let is_specialized = members.iter().any(Type::depends_on_specialization) && random.bool();
        let specialized = if is_specialized { random.usize(1..DEFAULT_LENGTH) } else { DEFAULT_LENGTH };
        let lengths = Lengths { specialized, ..longest };
        let layout = format!("{}layout({layout})", order(random));
        let block = Self { storage, lengths, layout, structs, members, qualifiers };
        let fits = storage != Storage::PushConstants || end <= MAX_PUSHED_BYTES;
        (fits && block.scalars().len() <= MAX_SCALARS).then_some(block)
    }

    fn scalars(&self) -> Vec<(String, Scalar)> {
        Type::Struct { name: "Block".into(), members: self.members.clone() }.scalars("data", self.lengths)
    }

    /// A distinct number for each scalar, in the order of their declarations.
    pub fn numbers(&self, random: &mut Rng) -> Vec<u64> {
        let mut tags = Vec::from_iter(1..=u8::MAX);
        random.shuffle(&mut tags);
        self.scalars().iter().zip(tags).map(|((_, scalar), tag)| scalar.number(tag, random)).collect()
    }

    /// The shader copies each scalar to `seen`. In a storage buffer, it then replaces each by one from `given`.
    pub fn glsl(&self) -> String {
        let mut text = format!("{PREAMBLE}\nlayout(constant_id = 0) const int N = {DEFAULT_LENGTH};\n");
        for declared in &self.structs {
            let Type::Struct { name, members } = declared else { continue };
            let members =
                members.iter().enumerate().map(|(index, member)| member.declare(&format!("m{index}")));
            writeln!(text, "struct {name} {{ {} }};", Vec::from_iter(members).join(" ")).unwrap();
        }
        let storage = match self.storage {
            Storage::Uniform => "layout(binding = 0) uniform",
            Storage::Buffer => "layout(binding = 0) buffer",
            Storage::PushConstants => "layout(push_constant) uniform",
        };
        writeln!(text, "{} {storage} Block {{", self.layout).unwrap();
        for (index, (member, qualifiers)) in self.members.iter().zip(&self.qualifiers).enumerate() {
            writeln!(text, "    {qualifiers}{}", member.declare(&format!("m{index}"))).unwrap();
        }
        text += "} data;\nvoid main() {\n";
        let scalars = self.scalars();
        for (index, (path, scalar)) in scalars.iter().enumerate() {
            writeln!(text, "    seen[{index}] = {};", scalar.glsl_number(path)).unwrap();
        }
        for (index, (path, scalar)) in scalars.iter().enumerate().filter(|_| self.storage == Storage::Buffer)
        {
            writeln!(text, "    {path} = {};", scalar.glsl_value(&format!("given[{index}]"))).unwrap();
        }
        text + "}\n"
    }

    /// The typed module of `SEED.spv`, and a function `caseSEED` that hands its struct to `check` of `host.rs`.
    pub fn rust(&self, seed: u64) -> String {
        let name = format!("m{seed}::Block");
        let (storage, size) = match self.members.last() {
            Some(Type::Array(_, Length::Runtime)) => {
                ("Vec<_>, ", format!("size_for({})", self.lengths.runtime))
            }
            _ => ("", "SIZE".into()),
        };
        let (length, methods) = match self.lengths.specialized {
            DEFAULT_LENGTH => (String::new(), format!("|data| data.to_bytes().to_vec(), {name}::from_bytes")),
            length => {
                (length.to_string(), "|data| spirv_asm::typed::to_vec(data), Decode::read_bytes".into())
            }
        };
        let mut assignments = String::new();
        for (index, (path, scalar)) in self.scalars().iter().enumerate() {
            writeln!(assignments, "{path} = {};", scalar.rust_value(&format!("numbers[{index}]"))).unwrap();
        }
        format!(
            "spirv_asm::spirv_asm! {{ pub mod m{seed} = \"{seed}.spv\"; }}
            fn case{seed}() {{
                let filled = |numbers: &[u64]| {{
                    let mut data: {name}<{storage}{length}> = Decode::read_bytes(&vec![0; {name}::{size}]).unwrap();
                    {assignments}
                    data
                }};
                check({seed}, filled, {methods});
            }}\n"
        )
    }
}
