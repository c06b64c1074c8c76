//! Chooses an entry point that can run, and gives each of its inputs a value.

use fastrand::Rng;
use spirv_asm_compile::Assembler;
use spirv_asm_core::grammar::ExecutionModel;
use spirv_asm_ir::Section;
use spirv_asm_ir::reflect::Form;
use spirv_asm_run::command::{DispatchOptions, Input, Setting, Sizes};
use spirv_asm_run::program::{ArgumentPassing, Count, Delivery, Program, ReadOptions, Variable};

use crate::bytes_of;
use crate::dispatch::decode;

/// A larger input is too slow here.
const MOST_BYTES: u64 = 1 << 18;
const MOST_BUFFERS: u64 = 16;
/// The search for addresses looks at so many parts of an input.
const MOST_PARTS: usize = 256;
/// The buffer that each address leads to.
const POINTEE: &str = "fuzzed_pointee";

/// `None` unless the module passes the checks and has a compute shader or a kernel whose inputs a run can supply.
pub fn random_dispatch(words: &[u32], random: &mut Rng) -> Option<DispatchOptions> {
    let entry = random.choice(entry_names(words)?)?;
    let options = ReadOptions { assembler: &Assembler::new(), entry: Some(&entry), to_be_watched: false };
    let program = Program::read(&[("input", &bytes_of(words))], options).ok()?;
    let mut dispatch = DispatchOptions { entry: Some(entry), ..DispatchOptions::default() };

    let stated = program.local_size().ok()?;
    let local =
        stated.or(random.choice([[1, 1, 1], [3, 1, 1], [8, 1, 1], [4, 3, 2], [64, 1, 1], [130, 1, 1]]))?;
    dispatch.local = stated.is_none().then_some(Sizes { xyz: local, dimensions: 1 });
    // Only a dispatch of several batches can use threads, and a batch has about 256 invocations.
    let for_threads = 600u32.div_ceil(local.into_iter().fold(1, u32::saturating_mul).max(1)).max(3);
    let groups = random.choice([[1, 1, 1], [1, 1, 1], [2, 1, 1], [3, 2, 2], [for_threads, 1, 1]])?;
    dispatch.groups = Some(Sizes { xyz: groups, dimensions: 1 });

    let mut values = Vec::new();
    for variable in program.variables().ok()?.iter().filter(|variable| variable.is_used) {
        let slot = variable.names[2].clone()?;
        let addresses = address_names(variable, &slot);
        values.push((slot, random_value(variable, random)?));
        if !addresses.is_empty() && dispatch.buffers.is_empty() {
            dispatch.buffers.push((POINTEE.into(), "u32".into()));
            values.push((POINTEE.into(), Input::Bytes(random_bytes(1024, random))));
        }
        values.extend(addresses.into_iter().map(|name| (name, Input::Text(format!("&{POINTEE}")))));
    }
    let setting = |(precedence, (name, value))| Setting { name, value, precedence };
    dispatch.sets = values.into_iter().enumerate().map(setting).collect();
    Some(dispatch)
}

fn entry_names(words: &[u32]) -> Option<Vec<String>> {
    let module = decode(words)?;
    let computing = module.section(Section::EntryPoints).filter(|entry| {
        matches!(entry.enumerant(), Some(ExecutionModel::GLCompute | ExecutionModel::Kernel))
    });
    computing.map(|entry| entry.text()).collect()
}

/// The names of the parts of a shader's input that hold an address. Of an array, only the first element counts.
fn address_names(variable: &Variable, slot: &str) -> Vec<String> {
    let mut pending = match (variable.delivery, variable.shape.as_deref()) {
        (Delivery::PushConstant | Delivery::Descriptor { count: Count::One, .. }, Some(shape)) => {
            vec![(slot.to_owned(), shape)]
        }
        _ => Vec::new(),
    };
    let mut names = Vec::new();
    for _ in 0..MOST_PARTS {
        let Some((name, shape)) = pending.pop() else { break };
        match &shape.form {
            Form::Scalar(_) => names.extend(shape.is_address.then_some(name)),
            Form::List(list) => pending.push((format!("{name}[0]"), &list.element)),
            // A path leaves out a struct with one member.
            Form::Struct(members) if members.len() == 1 => pending.push((name, &members[0].shape)),
            Form::Struct(members) => {
                let parts = members.iter().enumerate();
                pending
                    .extend(parts.map(|(position, member)| (format!("{name}[{position}]"), &*member.shape)));
            }
        }
    }
    names
}

fn random_value(variable: &Variable, random: &mut Rng) -> Option<Input> {
    let shape = variable.shape.as_ref()?;
    let size = match shape.tail() {
        Some(tail) => {
            let length = random.choice([1, 7, 64, 1024, 1024])?;
            tail.offset.checked_add(tail.array.stride.checked_mul(length)?)?
        }
        None => shape.size,
    };
    let count = match variable.delivery {
        Delivery::Descriptor { count: Count::Fixed(count), .. } => count,
        Delivery::Descriptor { count: Count::Runtime, .. } => 3,
        _ => 1,
    };
    if size > MOST_BYTES || count > MOST_BUFFERS {
        return None;
    }
    let contents = |_| match variable.delivery {
        Delivery::Argument { passing: ArgumentPassing::Local, .. } => vec![0; size as usize],
        _ => random_bytes(size as usize, random),
    };
    Some(Input::Typed { buffers: (0..count).map(contents).collect(), digest: shape.digest() })
}

/// Zeros, small integers, small floats, edge values or any bits. Small integers keep loops short and indexes in bounds.
fn random_bytes(size: usize, random: &mut Rng) -> Vec<u8> {
    const EDGES: [u32; 8] = [0, 1, u32::MAX, 1 << 31, i32::MAX as u32, 0x7f80_0000, 0x7ff0_0000, 0x7c00_fc00];
    let kind = random.u8(..8);
    let word = |_| match kind {
        0 => 0,
        1..5 => random.u32(..8),
        5 => (f32::from(random.i8(..)) / 4.0).to_bits(),
        6 => EDGES[random.usize(..EDGES.len())],
        _ => random.u32(..),
    };
    (0..size.div_ceil(4)).map(word).flat_map(u32::to_le_bytes).take(size).collect()
}
