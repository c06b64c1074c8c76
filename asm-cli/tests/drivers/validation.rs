//! Khronos's validation layer has nothing to say about a run.

use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::Value;
use tempfile::{TempDir, tempdir};

use crate::device::Device;
use crate::{Ran, compile, finish, module, spvasm_run, support};

/// The module as it is, with its indexes checked, and with every value watched.
const MODES: [&[&str]; 3] = [&["--unchecked"], &[], &["--trace", "--invocation", "0"]];

/// What the command puts before each line that a driver or a layer prints.
const RELAYED: &str = "the driver says";

/// A directory with a manifest of the layer.
struct Layer(TempDir);

impl Layer {
    /// The layer's own manifest names its library without a path, so this writes one with the path.
    fn new() -> Self {
        let prefix = PathBuf::from(
            env::var_os("SPIRV_ASM_VALIDATION_LAYER").expect("SPIRV_ASM_VALIDATION_LAYER is set"),
        );
        let manifest =
            fs::read(prefix.join("share/vulkan/explicit_layer.d/VkLayer_khronos_validation.json")).unwrap();
        let mut manifest: Value = serde_json::from_slice(&manifest).unwrap();
        let library = &mut manifest["layer"]["library_path"];
        *library = prefix.join("lib").join(library.as_str().unwrap()).to_str().unwrap().into();
        let layer = Self(tempdir().unwrap());
        fs::write(layer.0.path().join("layer.json"), manifest.to_string()).unwrap();
        layer.assert_loaded();
        layer
    }

    /// A loader passes over a layer that it cannot load. This module breaks a rule, so a loaded layer must speak up.
    fn assert_loaded(&self) {
        let path = self.0.path().join("misaligned.spvasm");
        let text = r#"; spvasm: --infer --target-env vulkan1.2
            OpEntryPoint GLCompute %main "main"  OpExecutionMode %main LocalSize 1 1 1
            %Data = OpTypeStruct %v4uint  OpMemberDecorate %Data 0 Offset 4
            %data = OpVariable %_ptr_StorageBuffer_Data StorageBuffer  OpDecorate %data DescriptorSet 0  OpDecorate %data Binding 0
            %main = OpFunction %void None _  %first = OpAccessChain _ %data 0 0  OpStore %first 1  OpReturn  OpFunctionEnd"#;
        fs::write(&path, text).unwrap();
        let said = self.run(&path, &["--allow", "explicit_layout"]).stderr;
        assert!(said.contains(RELAYED) && said.contains("VUID-"), "the layer is not loaded: {said}");
    }

    fn run(&self, file: &Path, flags: &[&str]) -> Ran {
        let mut command = spvasm_run(Device::Driver);
        command.env("VK_LAYER_PATH", self.0.path()).env("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation");
        command.env("VK_LAYER_REPORT_FLAGS", "error,warn").env("VK_LAYER_VALIDATE_SYNC", "1");
        // The layer would otherwise pass over the modules that it has seen in earlier runs.
        command.env("VK_LAYER_CHECK_SHADERS_CACHING", "0");
        finish(command.arg(file).args(flags))
    }

    /// In each mode the layer must be silent, and the run must succeed or else fail with `error`.
    fn assert_silent(&self, file: &Path, flags: &[&str], modes: &[&[&str]], error: Option<&str>) {
        for mode in modes {
            let ran = self.run(file, &[flags, mode].concat());
            let is_as_expected = ran.succeeded || error.is_some_and(|error| ran.stderr.contains(error));
            assert!(
                is_as_expected && !ran.stderr.contains(RELAYED),
                "{} {mode:?}: {}",
                file.display(),
                ran.stderr
            );
        }
    }
}

#[test]
#[ignore = "needs lavapipe, glslang, and SPIRV_ASM_VALIDATION_LAYER, the prefix of Khronos's validation layer"]
fn the_examples_give_no_message() {
    let layer = Layer::new();
    for tests in [
        "examples/halvings.spvasm",
        "examples/sum.spvasm",
        "examples/prefix_sum.spvasm",
        "asm-cli/tests/scripts",
    ] {
        layer.assert_silent(&support::root().join(tests), &["--no-skip"], &MODES, None);
    }
    // One of these expects an index out of bounds, and is skipped without the checks.
    layer.assert_silent(&support::root().join("examples/tests"), &[], &MODES, None);
}

#[test]
#[ignore = "needs lavapipe, glslang, and SPIRV_ASM_VALIDATION_LAYER, the prefix of Khronos's validation layer"]
fn shaders_that_need_features_give_no_message() {
    let layer = Layer::new();
    let compiled = |name: &str| compile(&module(&format!("{name}.comp")), "vulkan1.2", layer.0.path());
    let data = ["--set", "0.0=0..64"];
    for name in [
        "cooperative-matrix",
        "device-clock",
        "float-atomic-add",
        "float-atomic-exchange",
        "shared-64-bit-atomic",
        "subgroup-features",
    ] {
        layer.assert_silent(&compiled(name), &data, &MODES, None);
    }
    layer.assert_silent(&compiled("huge-index-wraps"), &data, &MODES[1..], Some("error[out_of_bounds]"));
    layer.assert_silent(&module("no-version.spvasm"), &[], &MODES, None);

    // A device may lack these. Then the error names the feature.
    let both = ["--set", "0.0=0..4", "--set", "0.1=zeros:4"];
    let lack = Some("lacks `shaderUniformBufferUnsizedArray`");
    layer.assert_silent(&compiled("unsized-uniform-array"), &both, &MODES, lack);
    layer.assert_silent(&module("newer-capability.spvasm"), &[], &MODES, Some("lacks `shaderAbort`"));
}

#[test]
#[ignore = "needs lavapipe, glslang, and SPIRV_ASM_VALIDATION_LAYER, the prefix of Khronos's validation layer"]
fn cooperative_matrices_run_only_in_sizes_that_the_device_has() {
    let layer = Layer::new();
    let source = fs::read_to_string(module("cooperative-matrix.comp")).unwrap();
    let run = |source: &str, size: u32| {
        let path = layer.0.path().join("matrix.comp");
        fs::write(&path, source).unwrap();
        let flags = ["--json", "--set", "0.0=zeros:256", "--set", &format!("SIZE={size}")];
        let ran = layer.run(&compile(&path, "vulkan1.1", layer.0.path()), &flags);
        assert!(!ran.stderr.contains(RELAYED), "{}", ran.stderr);
        ran
    };
    for size in [8, 16] {
        let result: Value = serde_json::from_str(&run(&source, size).stdout).unwrap();
        assert_eq!(result["buffers"]["0.0"][0], f64::from(size * 2 * 2));
    }
    let refusals = [
        (source.clone(), 7, "lacks the cooperative matrix 7x7 f16 as A"),
        (source.replace("local_size_x = 64", "local_size_x = 3"), 8, "must be a multiple of that, not 3"),
        (
            source.replace("float16_t", "uint8_t").replace("(2.0)", "(2)"),
            8,
            "lacks the cooperative matrix product 8x8 u8 * 8x8 u8 + 8x8 f32 = 8x8 f32",
        ),
    ];
    for (source, size, reason) in refusals {
        let ran = run(&source, size);
        assert!(!ran.succeeded && ran.stderr.contains(reason), "{}", ran.stderr);
    }
}
