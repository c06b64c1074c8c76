//! Packs cases into a module, and runs it.
//!
//! The buffers `inputs` and `outputs` have a row for each invocation, with 64 bits for each scalar.

use std::collections::BTreeMap;

use spirv_asm_compile::assemble;
use spirv_asm_core::grammar::{Capability, Enumerant, op};
use spirv_asm_core::instructions;
use spirv_asm_core::number::Scalar;
use spirv_asm_ir::Numbers;
use spirv_asm_run::Runner;

use crate::case::{Api, Case, output, scalar_count, type_name};
use crate::values::{Input, ROWS};

/// The size of a workgroup, and so of a kernel's subgroup on PoCL.
pub const WORKGROUP: usize = 32;
/// The only size that lavapipe has on a CPU with 256-bit vectors.
const SHADER_SUBGROUP: u32 = 8;
const CASES_PER_MODULE: usize = 150;
const CELLS: [&str; 3] = ["u32", "u64", "f32"];

pub struct Module {
    api: Api,
    /// Its first and last case.
    title: String,
    pub text: String,
    inputs: Vec<Input>,
    /// The scalars in a row of the outputs.
    output_count: usize,
}

impl Module {
    /// The cases must all be for one API.
    fn new(cases: &[&Case]) -> Self {
        let api = cases[0].api;
        let inputs = cases.iter().flat_map(|case| case.inputs()).map(|input| (input.name.clone(), input));
        let inputs = Vec::from_iter(BTreeMap::from_iter(inputs).into_values());
        let mut body = Body { api, text: String::new(), loaded: 0, stored: 0 };
        for input in &inputs {
            let value = body.load(input.numbers);
            body.text += &format!("%in_{} = OpCopyObject _ {value}\n", input.name);
        }
        let mut functions = String::new();
        for (number, case) in cases.iter().enumerate() {
            let code = case.code.replace('@', "%in_").replace('$', &format!("%case{number}_"));
            let (code, outside) = code.split_once("\nfunctions").unwrap_or((&code, ""));
            functions += outside;
            for line in code.lines() {
                match output(line) {
                    Some((numbers, id)) => body.store(numbers, id),
                    None => body.text += &format!("{line}\n"),
                }
            }
        }
        let start = prologue(api, body.loaded.max(1), body.stored);
        let text = format!("{start}{}OpReturn\nOpFunctionEnd{functions}", body.text);
        let title = format!("{} to {}", cases[0], cases[cases.len() - 1]);
        Self { api, title, text, inputs, output_count: body.stored }
    }

    /// Packs cases into modules, and gives the positions of each module's cases.
    pub fn pack(cases: &[&Case]) -> Vec<(Vec<usize>, Self)> {
        let mut groups: BTreeMap<_, Vec<usize>> = BTreeMap::new();
        for (position, case) in cases.iter().enumerate() {
            let options = case.code.lines().find(|line| line.starts_with("; spvasm:"));
            groups.entry((case.api, options)).or_default().push(position);
        }
        let module =
            |chunk: &[usize]| Self::new(&Vec::from_iter(chunk.iter().map(|&position| cases[position])));
        let chunks = groups.values().flat_map(|group| group.chunks(CASES_PER_MODULE));
        chunks.map(|chunk| (chunk.to_vec(), module(chunk))).collect()
    }

    /// Gives the rows of the outputs, one after the other.
    pub fn run(&self, runner: &Runner, seed: u64, rows: usize) -> Result<Vec<u64>, String> {
        let mut inputs = Vec::new();
        for row in 0..rows {
            for bits in self.inputs.iter().flat_map(|input| input.row(seed, row)) {
                inputs.extend_from_slice(&bits.to_le_bytes());
            }
        }
        inputs.resize(inputs.len().max(8 * rows), 0);
        let zeros = format!("zeros:{}", rows);
        let mut runner = runner.clone().groups([(rows / WORKGROUP) as u32, 1, 1]);
        runner = runner.set_bytes("inputs", inputs).set("outputs", &zeros);
        for cell in CELLS {
            runner = runner.set(&format!("cells_{cell}"), &zeros);
        }
        if self.api == Api::Shader {
            runner = runner.subgroup_size(SHADER_SUBGROUP);
        }
        let outcome = runner.run_file("generated.spvasm", &self.text);
        let bytes = outcome.map_err(|error| format!("{}: {error}", self.title))?.bytes("outputs").unwrap();
        Ok(bytes.as_chunks().0.iter().map(|&bytes| u64::from_le_bytes(bytes)).collect())
    }
}

/// The rows of each case's outputs. A module that fails is added to `failures`, and its cases get `None`.
pub fn results(
    cases: &[&Case],
    runner: &Runner,
    seed: u64,
    failures: &mut Vec<String>,
) -> Vec<Option<Vec<u64>>> {
    let mut results = vec![None; cases.len()];
    for (positions, module) in Module::pack(cases) {
        let Ok(outputs) = module.run(runner, seed, ROWS).map_err(|error| failures.push(error)) else {
            continue;
        };
        let mut start = 0;
        for position in positions {
            let end = start + cases[position].outputs().map(scalar_count).sum::<usize>();
            let rows = outputs.chunks(module.output_count).map(|row| &row[start..end]);
            results[position] = Some(Vec::from_iter(rows).concat());
            start = end;
        }
    }
    results
}

/// Whether the checks accept a case, and a kernel needs no capability of shaders for it.
pub fn is_valid(case: &Case) -> bool {
    let Ok(words) = assemble(Module::new(&[case]).text) else { return false };
    let mut declared =
        instructions(&words).flatten().filter(|instruction| instruction.opcode() == op::Capability);
    let of_shaders = [Capability::Shader, Capability::Matrix].map(|capability| Some(capability.word()));
    case.api == Api::Shader || !declared.any(|instruction| of_shaders.contains(&instruction.words().nth(1)))
}

fn prologue(api: Api, input_count: usize, output_count: usize) -> String {
    let rows = [("inputs", input_count), ("outputs", output_count)];
    let rows = rows.map(|(name, count)| (name.to_string(), format!("_arr_u64_u32_{count}")));
    let buffers = rows.into_iter().chain(CELLS.map(|cell| (format!("cells_{cell}"), cell.into())));
    let mut text = match api {
        Api::Shader => "; spvasm: --infer --target-env vulkan1.3\nOpEntryPoint GLCompute %main \"main\"\n",
        Api::Kernel => "; spvasm: --infer\nOpEntryPoint Kernel %main \"cases\"\n",
    }
    .to_string();
    text += &format!("OpExecutionMode %main LocalSize {WORKGROUP} 1 1\n%main = OpFunction %void None _\n");
    for (binding, (name, element)) in buffers.enumerate() {
        text += &match api {
            Api::Kernel => format!("%{name} = OpFunctionParameter %_ptr_CrossWorkgroup_{element}\n"),
            Api::Shader => format!(
                "%Block{binding} = OpTypeStruct %_runtimearr_{element}
                %{name} = OpVariable %_ptr_StorageBuffer_Block{binding} StorageBuffer
                OpDecorate %{name} DescriptorSet 0  OpDecorate %{name} Binding {binding}\n"
            ),
        };
    }
    text += "%id = OpLoad _ %gl_GlobalInvocationID  %row = OpCompositeExtract _ %id 0\n";
    if api == Api::Shader {
        text += "%lane = OpLoad %u32 %gl_LocalInvocationIndex\n";
        for width in [16, 32, 64] {
            text += &format!("OpExecutionMode %main SignedZeroInfNanPreserve {width}\n");
            text += &format!("OpExecutionMode %main RoundingModeRTE {width}\n");
        }
    } else {
        text += &format!("%index = OpUMod _ %row {WORKGROUP}  %lane = OpUConvert %u32 %index\n");
    }
    for cell in CELLS {
        text += &format!("%cell_{cell} = {}\n", element(api, &format!("cells_{cell}")));
    }
    text
}

/// The access chain to the invocation's element of a buffer.
fn element(api: Api, buffer: &str) -> String {
    match api {
        Api::Shader => format!("OpAccessChain _ %{buffer} 0 %row"),
        Api::Kernel => format!("OpInBoundsPtrAccessChain _ %{buffer} %row"),
    }
}

/// The entry point's code, with the numbers of scalars that it has loaded and stored.
struct Body {
    api: Api,
    text: String,
    loaded: usize,
    stored: usize,
}

impl Body {
    fn define(&mut self, instruction: String) -> String {
        let id = format!("%t{}", self.text.len());
        self.text += &format!("{id} = {instruction}\n");
        id
    }

    fn load(&mut self, numbers: Numbers) -> String {
        if let Some((part, count)) = parts(numbers) {
            let parts = Vec::from_iter((0..count).map(|_| self.load(part)));
            return self.define(format!("OpCompositeConstruct %{} {}", type_name(numbers), parts.join(" ")));
        }
        let pointer = self.define(format!("{} {}", element(self.api, "inputs"), self.loaded));
        self.loaded += 1;
        let mut value = self.define(format!("OpLoad _ {pointer}"));
        match numbers.scalar.width() {
            1 => return self.define(format!("OpINotEqual _ {value} 0")),
            64 => {}
            width => value = self.define(format!("OpUConvert %u{width} {value}")),
        }
        self.cast(value, numbers.scalar, type_name(numbers))
    }

    fn store(&mut self, numbers: Numbers, id: &str) {
        if let Some((part, count)) = parts(numbers) {
            for index in 0..count {
                let value = self.define(format!("OpCompositeExtract _ {id} {index}"));
                self.store(part, &value);
            }
            return;
        }
        let width = numbers.scalar.width();
        let bits = self.cast(id.into(), numbers.scalar, format!("u{width}"));
        let value = match width {
            1 => self.define(format!("OpSelect %u64 {bits} 1 0")),
            64 => bits,
            _ => self.define(format!("OpUConvert %u64 {bits}")),
        };
        let pointer = self.define(format!("{} {}", element(self.api, "outputs"), self.stored));
        self.stored += 1;
        self.text += &format!("OpStore {pointer} {value}\n");
    }

    /// Casts between a scalar and the unsigned integer of its width, if they differ.
    fn cast(&mut self, value: String, scalar: Scalar, target: String) -> String {
        match scalar {
            Scalar::Bool | Scalar::Int { signed: false, .. } => value,
            _ => self.define(format!("OpBitcast %{target} {value}")),
        }
    }
}

/// The type and the number of a matrix's columns, or of a vector's components.
fn parts(numbers: Numbers) -> Option<(Numbers, u8)> {
    match numbers.columns {
        0 => (scalar_count(numbers) > 1).then_some((Numbers::new(numbers.scalar, 1), numbers.count)),
        columns => Some((Numbers::new(numbers.scalar, numbers.count), columns)),
    }
}
