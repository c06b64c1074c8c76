//! Shaders that glslang has compiled give the numbers that their source says.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use spirv_asm_run::{Outcome, Runner};

use crate::common::support;
use crate::device::{Device, on_each_device};

/// For each kind of module: `BufferBlock`s, the first with `StorageBuffer`, and one with `LocalSizeId`.
const TARGETS: [&str; 3] = ["vulkan1.0", "vulkan1.1", "vulkan1.3"];

pub fn compile(source: &str, target: &str) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let (input, output) = (folder.path().join("shader.comp"), folder.path().join("shader.spv"));
    fs::write(&input, format!("#version 460\n{source}")).unwrap();
    let ran = support::run(
        Command::new("glslang").args(["--target-env", target, "-o"]).arg(&output).arg(input),
        b"",
    );
    assert!(
        ran.status.success(),
        "{source}\n{}",
        String::from_utf8_lossy(&[ran.stdout, ran.stderr].concat())
    );
    fs::read(output).unwrap()
}

/// Runs it as it is and traced, for each target.
fn each_outcome(device: Device, source: &str, values: &[(&str, Value)], check: impl Fn(&Outcome)) {
    let set = |runner: Runner, (name, value): &(&str, Value)| runner.set(name, value);
    let runner = values.iter().fold(device.runner(), set);
    for binary in TARGETS.map(|target| compile(source, target)) {
        for runner in [runner.clone().unchecked(true), runner.clone().trace(true)] {
            check(&runner.run_file("shader.spv", &binary).unwrap());
        }
    }
}

on_each_device!(structs_lie_where_std140_and_std430_put_them, builtin: "needs glslang", driver: "needs a Vulkan driver and glslang");
fn structs_lie_where_std140_and_std430_put_them(device: Device) {
    let source = "layout(local_size_x = 2) in;
        struct Light { vec3 colour; float power; vec2 range[2]; };
        layout(std140, set = 1, binding = 3) uniform Scene { float bias[2]; mat3 turn; layout(row_major) mat2x3 lift; Light lights[2]; } scene;
        layout(std430, set = 0, binding = 0) buffer Out { uint count; Light lit[]; };
        layout(push_constant) uniform Push { int step; vec2 shift; } given;
        void main() {
            uint i = gl_GlobalInvocationID.x;
            Light light = scene.lights[i];
            lit[i].colour = scene.turn * light.colour + scene.lift * light.range[1];
            lit[i].power = light.power + scene.bias[i] * given.step;
            lit[i].range[1] = light.range[0] + given.shift;
            atomicAdd(count, lit.length());
        }";
    let light = |colour: [f64; 3], power: f64, range: [[f64; 2]; 2]| json!({ "colour": colour, "power": power, "range": range });
    let scene = json!({
        "bias": [0.5, 0.25],
        "turn": [[0, 1, 0], [0, 0, 2], [3, 0, 0]],
        "lift": [[1, 2, 3], [10, 20, 30]],
        "lights": [light([1., 2., 3.], 4., [[5., 6.], [1., 0.]]), light([7., 8., 9.], 10., [[11., 12.], [0., 1.]])],
    });
    let values = [
        ("scene", scene),
        ("push", json!([-4, [100, 200]])),
        ("0.0", json!({ "count": 1, "lit": "zeros:2" })),
    ];
    let lit = [
        light([10., 3., 7.], 2., [[0., 0.], [105., 206.]]),
        light([37., 27., 46.], 9., [[0., 0.], [111., 212.]]),
    ];
    each_outcome(device, source, &values, |outcome| {
        assert_eq!(outcome.value("Out").unwrap(), json!({ "count": 5, "lit": lit }));
        // The array starts at 16, and each light takes 32 bytes.
        let words = support::words_of(&outcome.bytes("0.0").unwrap());
        assert_eq!((words.len(), f32::from_bits(words[4 + 8 + 3])), (20, 9.0));
    });
}

on_each_device!(specialization_constants_decide_values_lengths_and_the_workgroup, builtin: "needs glslang", driver: "needs a Vulkan driver and glslang");
fn specialization_constants_decide_values_lengths_and_the_workgroup(device: Device) {
    let source = "layout(local_size_x_id = 0) in;
        layout(constant_id = 1) const int COUNT = 1;  layout(constant_id = 2) const float SCALE = 1.5;
        layout(constant_id = 3) const bool NEGATE = false;  layout(constant_id = 4) const int KEPT = -7;
        layout(constant_id = 0) const uint WIDTH = 1;
        layout(binding = 0) buffer Out { float sums[COUNT * 2]; };
        shared int cells[gl_WorkGroupSize.x];
        void main() {
            uint i = gl_LocalInvocationIndex;
            cells[i] = int(i) + KEPT;
            barrier();
            float value = cells[WIDTH - 1 - i] * SCALE;
            sums[i] = NEGATE ? -value : value;
        }";
    let values = [("WIDTH", json!(4)), ("COUNT", json!(3)), ("SCALE", json!(0.5)), ("NEGATE", json!(true))];
    each_outcome(device, source, &values, |outcome| {
        assert_eq!(outcome.value("0.0").unwrap(), json!([2.0, 2.5, 3.0, 3.5, 0.0, 0.0]))
    });
}

on_each_device!(numbers_of_every_width_keep_their_values, builtin: "needs glslang", driver: "needs a Vulkan driver and glslang");
fn numbers_of_every_width_keep_their_values(device: Device) {
    let source = "#extension GL_EXT_shader_explicit_arithmetic_types : require
        struct All { int8_t a; uint8_t b; int16_t c; u16vec2 d; float16_t e; f16vec3 f; int64_t g; uint64_t h; double i; };
        layout(binding = 0) buffer Data { All it; } data;
        layout(binding = 1) uniform Bias { int8_t small; double wide; } bias;
        layout(push_constant) uniform Push { uint8_t byte; float16_t gain; };
        layout(constant_id = 0) const int16_t STEP = 1s;  layout(constant_id = 1) const int64_t FAR = 1l;
        void main() {
            All it = data.it;
            data.it = All(it.a + bias.small, it.b + byte, it.c * STEP, it.d.yx, it.e * gain, it.f + it.e, it.g + FAR, it.h - 1ul, it.i / bias.wide);
        }";
    let values = [
        ("data", json!([-100, 200, 300, [1, 65535], 1.5, [0.25, -2, 1000], i64::MIN + 5, u64::MAX, 1])),
        ("bias", json!({ "small": -28, "wide": 3 })),
        ("push", json!({ "byte": 55, "gain": -0.5 })),
        ("STEP", json!(-100)),
        ("FAR", json!(-5)),
    ];
    let expected = json!({ "a": -128, "b": 255, "c": -30000, "d": [65535, 1], "e": -0.75, "f": [1.75, -0.5, 1001.5], "g": i64::MIN, "h": u64::MAX - 1, "i": 1.0 / 3.0 });
    each_outcome(device, source, &values, |outcome| assert_eq!(outcome.value("data").unwrap(), expected));
}

on_each_device!(scalar_layout_arrays_of_buffers_and_shared_bindings_need_no_flag, builtin: "needs glslang", driver: "needs a Vulkan driver and glslang");
fn scalar_layout_arrays_of_buffers_and_shared_bindings_need_no_flag(device: Device) {
    let source = "#extension GL_EXT_scalar_block_layout : require
        #extension GL_EXT_shader_16bit_storage : require
        layout(scalar, binding = 0) buffer Points { vec3 at[]; } points[2];
        layout(binding = 1) buffer Words { uint words[]; };  layout(binding = 1) buffer Halves { f16vec2 halves[]; };
        void main() {
            points[words[0]].at[1] = points[0].at[0] + vec3(vec2(halves[1]), points[1].at.length());
        }";
    let values = [("points", json!([[[1, 2, 3]], "zeros:2"])), ("Words", json!([1, 0x4000_3c00]))];
    each_outcome(device, source, &values, |outcome| {
        assert_eq!(
            outcome.value("points").unwrap(),
            json!([[[1.0, 2.0, 3.0]], [[0.0, 0.0, 0.0], [2.0, 4.0, 5.0]]])
        );
        assert_eq!(outcome.bytes("points").unwrap().len(), 3 * 12);
    });
}

on_each_device!(a_variable_of_the_source_can_be_watched_by_its_name, builtin: "needs glslang", driver: "needs a Vulkan driver and glslang");
fn a_variable_of_the_source_can_be_watched_by_its_name(device: Device) {
    let source = "void twice(inout int n) { n *= 2; }
        void main() { int total = -1; for (int i = 0; i < 2; i++) { total += 5; twice(total); } }";
    let outcome =
        device.runner().watch("total").run_file("shader.spv", compile(source, "vulkan1.1")).unwrap();
    assert_eq!(Vec::from_iter(outcome.watched().map(|it| it.value())), [-1, 4, 8, 13, 26]);
}

/// The executor lacks this extension.
#[test]
#[ignore = "needs a Vulkan driver and glslang"]
fn a_callback_gets_its_buffers_and_can_be_traced() {
    let source = "#extension GL_NV_cooperative_matrix2 : require
        #extension GL_KHR_cooperative_matrix : require
        #extension GL_KHR_memory_scope_semantics : require
        layout(local_size_x = 8) in;
        layout(binding = 0) buffer Cells { float cells[64]; };
        float store(const in uint row, const in uint column, const in float element) {
            return cells[8 * row + column] = element + row;
        }
        void main() {
            coopmat<float, gl_ScopeSubgroup, 8, 8, gl_MatrixUseAccumulator> ones =
                coopmat<float, gl_ScopeSubgroup, 8, 8, gl_MatrixUseAccumulator>(1);
            coopMatPerElementNV(ones, ones, store);
        }";
    let binary = compile(source, "vulkan1.3");
    let expected = Vec::from_iter((0..64_u8).flat_map(|cell| f32::from(1 + cell / 8).to_le_bytes()));
    for runner in [Device::Driver.runner(), Device::Driver.runner().trace(true)] {
        assert_eq!(runner.run_file("shader.spv", &binary).unwrap().bytes("Cells").unwrap(), expected);
    }
}
