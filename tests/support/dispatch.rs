//! Runs one workgroup of a module's first entry point on the built-in executor, without checking the module.

#![allow(dead_code, reason = "each test crate uses a part")]

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use spirv_asm_core::disassemble::Binary;
use spirv_asm_core::grammar::StorageClass;
use spirv_asm_exec::{BufferView, Control, Detectors, Executable, Launch, Memory, Probe, Report};
use spirv_asm_ir::{Constants, Decorations, Function, Instruction, Module, Section};

const LOG_BYTES: usize = 16 << 20;

pub struct Dispatch<'d> {
    pub invocations: u32,
    /// What each buffer and each argument holds at the start.
    pub contents: &'d [u32],
    pub probes: &'d [Probe],
    /// Empty buffers that come first in the address space. They move every other address.
    pub spare_buffers: usize,
    pub timeout: Duration,
    pub detectors: Detectors,
}

pub struct Dispatched {
    /// By the id number of the variable, or by the position of the argument.
    pub buffers: BTreeMap<Input, Vec<u32>>,
    pub report: Report,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Input {
    Variable(u32),
    Argument(usize),
}

pub fn decode(words: &[u32]) -> Option<Module> {
    Some(Module::from_binary_in_any_block_order(&Binary::from_words(words).ok()?))
}

pub fn entry_function(module: &Module) -> Option<&Function> {
    let named = module.section(Section::EntryPoints).next()?.entry_function()?;
    Some(&module.outline().functions[module.outline().function_named(module, named.id)?])
}

impl Dispatch<'_> {
    /// The error says what the executor cannot run.
    pub fn run(&self, module: &Module) -> Result<Dispatched, String> {
        use StorageClass::{PushConstant, StorageBuffer, Uniform};
        let entry_point = module.section(Section::EntryPoints).next().ok_or("no entry point")?;
        let variables = module
            .section(Section::Declarations)
            .filter(|declaration| declaration.opcode().is_variable())
            .filter(|variable| {
                matches!(variable.storage_class(), Some(PushConstant | StorageBuffer | Uniform))
            })
            .filter_map(Instruction::result)
            .map(|id| (Input::Variable(module.number(id).0), id));
        let parameters = entry_function(module).into_iter().flat_map(|function| function.parameters(module));
        let arguments = (0..).map(Input::Argument).zip(parameters.filter_map(Instruction::result));
        let inputs = Vec::from_iter(variables.chain(arguments));

        let bytes = Vec::from_iter(self.contents.iter().flat_map(|word| word.to_le_bytes()));
        let view =
            |buffer, size: usize| BufferView { buffer, offset: 0, size: size as u32, is_writable: true };
        let views = inputs.iter().enumerate().map(|(buffer, &(_, id))| (id, vec![view(buffer, bytes.len())]));
        let launch = Launch {
            module,
            decorations: &Decorations::of(module),
            constants: &Constants::of(module),
            entry_point: entry_point.handle,
            groups: [1; 3],
            local: [self.invocations, 1, 1],
            dimensions: 1,
            subgroup_size: None,
            inputs: &views.collect(),
            addressed: &vec![view(inputs.len(), 0); self.spare_buffers],
            probes: self.probes,
            invocation: None,
            detectors: self.detectors,
            has_maintenance8: false,
            seed: 0,
        };
        let executable = Executable::new(launch).map_err(|lack| lack.what)?;

        let mut memory = Memory::default();
        for _ in 0..=inputs.len() {
            memory.add(bytes.len(), &bytes).expect("the buffers are small");
        }
        let control = Control {
            deadline: Some(Instant::now() + self.timeout),
            room_for_values: LOG_BYTES,
            ..Control::default()
        };
        let report = executable.run(&mut memory, control).map_err(|error| format!("{error:?}"))?;
        let words_in = |buffer| {
            memory
                .read(buffer, 0..bytes.len(), Vec::new())
                .as_chunks()
                .0
                .iter()
                .copied()
                .map(u32::from_le_bytes)
                .collect()
        };
        let buffers = inputs.iter().enumerate().map(|(buffer, &(input, _))| (input, words_in(buffer)));
        Ok(Dispatched { buffers: buffers.collect(), report })
    }
}
