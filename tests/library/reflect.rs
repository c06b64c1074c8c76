//! Reflection. Kinds and features are those of Vulkan's specification, and layouts those that each text states.

use std::sync::Arc;

use spirv_asm::instructions::{Enumerant, instructions, op};
use spirv_asm::reflect::{DescriptorKind, Form, List, Passing, Reflection, Shape, Stage};
use spirv_asm::{assemble, reflect, reflect_file};

use crate::support::{Case, bytes_of, case, corpus, files_in, root, seeds};

fn of_case(name: &str) -> Reflection {
    reflect_file(name, case(&format!("reflect/{name}"))).unwrap()
}

/// A compute shader that leaves all else to inference.
fn shader(declarations: &str, code: &str) -> String {
    format!(
        "; spvasm: --infer --target-env vulkan1.1
        OpEntryPoint GLCompute %main \"main\"  OpExecutionMode %main LocalSize 1 1 1
        {declarations}
        %main = OpFunction %void None _  {code}  OpReturn  OpFunctionEnd"
    )
}

fn list(shape: &Shape) -> &List {
    let Form::List(list) = &shape.form else { panic!("{shape} is no list") };
    list
}

fn offsets(shape: &Option<Arc<Shape>>) -> Vec<u64> {
    shape.as_ref().unwrap().members().iter().map(|member| member.offset).collect()
}

fn names<'n>(names: impl Iterator<Item = &'n Option<String>>) -> Vec<&'n str> {
    names.map(|name| name.as_deref().unwrap()).collect()
}

#[test]
fn each_type_has_its_kind_of_descriptor() {
    use DescriptorKind::*;
    let image = |operands| format!("%type = OpTypeImage %float {operands}");
    let combined =
        |operands| format!("%image = OpTypeImage %float {operands}  %type = OpTypeSampledImage %image");
    let block = |kind| {
        format!("%type = OpTypeStruct %float  OpDecorate %type {kind}  OpMemberDecorate %type 0 Offset 0")
    };
    for (declaration, class, kind, is_writable) in [
        ("%type = OpTypeSampler".into(), "UniformConstant", Sampler, false),
        (combined("2D 0 0 0 1 Unknown"), "UniformConstant", CombinedImageSampler, false),
        (image("Cube 0 1 0 1 Unknown"), "UniformConstant", SampledImage, false),
        (image("3D 0 0 0 2 Rgba8"), "UniformConstant", StorageImage, true),
        (image("Buffer 0 0 0 1 Unknown"), "UniformConstant", UniformTexelBuffer, false),
        (combined("Buffer 0 0 0 1 Unknown"), "UniformConstant", UniformTexelBuffer, false),
        (image("Buffer 0 0 0 2 R32f"), "UniformConstant", StorageTexelBuffer, true),
        (image("SubpassData 0 0 0 2 Unknown"), "UniformConstant", InputAttachment, false),
        ("%type = OpTypeAccelerationStructureKHR".into(), "UniformConstant", AccelerationStructure, false),
        (block("Block"), "Uniform", UniformBuffer, false),
        (block("BufferBlock"), "Uniform", StorageBuffer, true),
        (block("Block"), "StorageBuffer", StorageBuffer, true),
        ("%type = OpTypeInt 32 1".into(), "AtomicCounter", Other, false),
    ] {
        for (held, count) in [("%type", Some(1)), ("%three", Some(3)), ("%nine", Some(9)), ("%any", None)] {
            let text = format!(
                "; spvasm: --arrange
                OpCapability Shader  OpMemoryModel Logical GLSL450
                %float = OpTypeFloat 32  %uint = OpTypeInt 32 0  %length = OpConstant %uint 3  {declaration}
                %three = OpTypeArray %type %length  %nine = OpTypeArray %three %length  %any = OpTypeRuntimeArray %type
                %pointer = OpTypePointer {class} {held}  %variable = OpVariable %pointer {class}
                OpDecorate %variable DescriptorSet 2  OpDecorate %variable Binding 5"
            );
            let reflection = reflect(&assemble(&text).unwrap()).unwrap();
            let [binding] = reflection.bindings() else { panic!("{text}") };
            assert_eq!((binding.set, binding.binding, binding.kind), (2, 5, kind), "{text}");
            assert_eq!(
                (binding.count, binding.is_writable, binding.is_used),
                (count, is_writable, false),
                "{text}"
            );
        }
    }
}

#[test]
fn an_entry_point_uses_what_its_own_code_and_its_callees_name() {
    let reflection = of_case("shaders");
    let bindings = reflection.bindings();
    let uses = Vec::from_iter(reflection.entry_points().iter().map(|entry| {
        (
            entry.stage,
            names(entry.bindings.iter().map(|&position| &bindings[position].name)),
            entry.push_constants,
        )
    }));
    assert_eq!(
        uses,
        [
            (Stage::Compute, vec!["scene", "counter", "queue"], Some(0)),
            (Stage::Fragment, vec!["scene", "counter"], None)
        ]
    );
    assert_eq!(
        names(bindings.iter().filter(|binding| !binding.is_used).map(|binding| &binding.name)),
        ["pictures"]
    );

    let compute = &reflection.entry_points()[0];
    assert_eq!((compute.local_size, compute.local_size_ids), (Some([64, 2, 1]), [Some(3), None, None]));
    assert_eq!(compute.workgroup_bytes, 64 * 4);
    let details = reflection.details().unwrap();
    let functions = details.functions();
    let callees = &functions[compute.function].callees;
    assert_eq!(names(callees.iter().map(|&callee| &functions[callee].name)), ["count", "brightness"]);

    let fragment = &reflection.entry_points()[1];
    let inputs =
        details.inputs(fragment).iter().map(|input| (input.location, input.component, input.is_used));
    assert_eq!(Vec::from_iter(inputs), [(Some(2), 1, false)]);
}

#[test]
fn a_variable_is_also_used_through_a_constant_or_an_initializer() {
    let kernel = "; spvasm: --arrange
        OpCapability Kernel  OpCapability Addresses  OpMemoryModel Physical32 OpenCL
        OpEntryPoint Kernel %main \"main\"  OpEntryPoint Kernel %idle \"idle\"
        %void = OpTypeVoid  %action = OpTypeFunction %void  %uint = OpTypeInt 32 0  %five = OpConstant %uint 5
        %array = OpTypeArray %uint %five  %to_array = OpTypePointer Workgroup %array  %to_uint = OpTypePointer Workgroup %uint
        %tile = OpVariable %to_array Workgroup  %zero = OpConstant %uint 0  %one = OpConstant %uint 1
        %first = OpSpecConstantOp %to_uint InBoundsPtrAccessChain %tile %zero %zero
        %second = OpSpecConstantOp %to_uint PtrAccessChain %first %one
        %main = OpFunction %void None %action  %1 = OpLabel  OpStore %second %one  OpReturn  OpFunctionEnd
        %idle = OpFunction %void None %action  %2 = OpLabel  OpReturn  OpFunctionEnd";
    let reflection = reflect_file("kernel", kernel).unwrap();
    assert_eq!(Vec::from_iter(reflection.entry_points().iter().map(|entry| entry.workgroup_bytes)), [20, 0]);

    let declarations = "OpCapability VariablePointersStorageBuffer  %Data = OpTypeStruct %uint
        %data = OpVariable %_ptr_StorageBuffer_Data StorageBuffer  OpDecorate %data DescriptorSet 0  OpDecorate %data Binding 0
        %to_pointer = OpTypePointer Private %_ptr_StorageBuffer_Data  %chosen = OpVariable %to_pointer Private %data";
    let text = shader(declarations, "%pointer = OpLoad _ %chosen  %value = OpLoad _ %pointer");
    assert_eq!(reflect(&assemble(text).unwrap()).unwrap().entry_points()[0].bindings, [0]);
}

#[test]
fn a_callback_counts_as_called() {
    let words = assemble(case("reflect/callback")).unwrap();
    let reflection = reflect(&words).unwrap();
    assert_eq!(reflection.entry_points()[0].bindings, [0]);
    assert_eq!(reflection.details().unwrap().functions()[0].callees, [1]);
    // `spirv-val` does not ask an interface to list what only a callback uses.
    spirv_asm::check(&words).unwrap();
}

#[test]
fn an_array_behind_an_address_gives_its_struct_and_stride() {
    let declarations = "OpCapability PhysicalStorageBufferAddresses  OpMemoryModel PhysicalStorageBuffer64 GLSL450
        %Vertex = OpTypeStruct %v3float  OpMemberDecorate %Vertex 0 Offset 0
        %Quad = OpTypeArray %Vertex %uint_4  OpDecorate %Quad ArrayStride 32
        %Quads = OpTypeRuntimeArray %Quad  OpDecorate %Quads ArrayStride 128
        %to_quads = OpTypePointer PhysicalStorageBuffer %Quads  %to_quad = OpTypePointer PhysicalStorageBuffer %Quad";
    let reflection = reflect(&assemble(shader(declarations, "")).unwrap()).unwrap();
    let [vertex] = reflection.pointees() else { panic!("{reflection:?}") };
    assert_eq!((vertex.shape.size, vertex.stride), (12, Some(32)));
}

#[test]
fn a_kernel_lays_out_its_workgroup_memory_as_opencl_c_does() {
    let kernel = "; spvasm: --infer
        OpEntryPoint Kernel %main \"main\"  %tile = OpVariable %_ptr_Workgroup__arr_v3float_uint_3 Workgroup
        %main = OpFunction %void None _  %all = OpLoad _ %tile  OpReturn  OpFunctionEnd";
    assert_eq!(reflect_file("kernel", kernel).unwrap().entry_points()[0].workgroup_bytes, 3 * 16);
}

#[test]
fn layouts_are_those_that_the_module_states() {
    let reflection = of_case("shaders");
    let scene = &reflection.bindings()[0].shape;
    assert_eq!(offsets(scene), [0, 48, 112, 144]);
    let [turn, lights, ..] = scene.as_ref().unwrap().members() else { unreachable!() };
    assert_eq!((turn.shape.to_string(), list(&turn.shape).row_stride()), ("mat2x3<f32>".into(), Some(16)));
    assert_eq!((lights.shape.to_string(), list(&lights.shape).stride), ("array<Light, 2>".into(), 32));

    let tail = reflection.bindings()[2].shape.as_ref().unwrap().tail().unwrap();
    assert_eq!((tail.offset, tail.length_in(100)), (8, 11));
    assert_eq!(reflection.push_constants()[0].range(), Some(16..28));
    assert_eq!(reflection.pointees()[0].shape.members()[0].shape.to_string(), "address<Node>");

    let constants = reflection.spec_constants().iter().map(|constant| (constant.id, constant.default_bits));
    assert_eq!(Vec::from_iter(constants), [(Some(3), 64), (Some(0), 0x3dcc_cccd), (None, 0xffff_fffd)]);
}

#[test]
fn a_kernel_has_arguments() {
    let reflection = of_case("kernel");
    let [kernel] = reflection.entry_points() else { panic!() };
    let arguments = kernel.arguments.iter().map(|argument| (argument.passing, argument.is_writable));
    assert_eq!(
        Vec::from_iter(arguments),
        [
            (Passing::Buffer, true),
            (Passing::Buffer, false),
            (Passing::Local, false),
            (Passing::Value, false),
            (Passing::Object, true)
        ]
    );
    // In OpenCL C, a `float3` takes and is aligned to 16 bytes.
    assert_eq!(offsets(&kernel.arguments[3].shape), [0, 16, 32]);
    assert_eq!(kernel.arguments[3].shape.as_ref().unwrap().size, 48);
    assert_eq!(reflection.details().unwrap().device_features(kernel), []);
}

#[test]
fn device_features_follow_from_capabilities_instructions_and_stages() {
    let features = |reflection: &Reflection, position: usize| {
        let features = reflection.details().unwrap().device_features(&reflection.entry_points()[position]);
        Vec::from_iter(features.into_iter().flat_map(|feature| feature.any_of))
    };
    let has = |features: &[String], name| features.iter().any(|feature| feature == name);
    let reflection = of_case("shaders");
    let [compute, fragment] = [0, 1].map(|position| features(&reflection, position));
    assert!(has(&compute, "bufferDeviceAddress") && has(&compute, "maintenance4"), "{compute:?}");
    assert!(!has(&compute, "fragmentStoresAndAtomics") && has(&fragment, "fragmentStoresAndAtomics"));

    let text = shader(
        "%sum = OpVariable %_ptr_Workgroup_ulong Workgroup",
        "%old = OpAtomicIAdd _ %sum %uint_2 %uint_0 1",
    );
    let atomic = features(&reflect_file("atomic", text).unwrap(), 0);
    assert!(has(&atomic, "shaderInt64") && has(&atomic, "shaderSharedInt64Atomics"), "{atomic:?}");
    assert_eq!(features(&reflect_file("empty", shader("", "")).unwrap(), 0), ["Vulkan 1.1"]);

    for (offset, is_relaxed) in [(4, true), (16, false)] {
        let declarations = format!(
            "%Light = OpTypeStruct %float %v3float  OpMemberDecorate %Light 0 Offset 0  OpMemberDecorate %Light 1 Offset {offset}
            %light = OpVariable %_ptr_Uniform_Light Uniform  OpDecorate %light DescriptorSet 0  OpDecorate %light Binding 0"
        );
        let mut words = assemble(shader(&declarations, "")).unwrap();
        words[1] = 0x1_0000;
        assert_eq!(has(&features(&reflect(&words).unwrap(), 0), "VK_KHR_relaxed_block_layout"), is_relaxed);
    }
    for (model, feature) in [("TaskEXT", "taskShader"), ("MeshEXT", "meshShader")] {
        let mut words = assemble(shader("", "")).unwrap();
        let entry_point =
            instructions(&words).flatten().find(|instruction| instruction.opcode() == op::EntryPoint);
        let model_word = entry_point.unwrap().word_offset() + 1;
        words[model_word] = Enumerant::named("ExecutionModel", model).unwrap().number();
        assert!(has(&features(&reflect(&words).unwrap(), 0), feature));
    }
}

#[test]
fn what_cannot_be_worked_out_is_left_out_with_a_warning() {
    let reflection = of_case("incomplete");
    let warnings = reflection.warnings().iter().map(|warning| (warning.code(), warning.location().line()));
    assert_eq!(Vec::from_iter(warnings), [("reflect", 12), ("reflect", 13)]);
    let [binding] = reflection.bindings() else { panic!() };
    assert!(binding.shape.is_none() && binding.kind == DescriptorKind::UniformBuffer);
}

#[test]
fn a_text_and_its_binary_in_either_byte_order_agree() {
    for name in ["shaders", "kernel"] {
        let assembler = spirv_asm::Assembler::new().debug_names(true);
        let words = assembler.assemble(case(&format!("reflect/{name}"))).unwrap().words().to_vec();
        let swapped = Vec::from_iter(words.iter().map(|word| word.swap_bytes()));
        for binary in [reflect(&words), reflect(&swapped), reflect_file(name, bytes_of(&words))] {
            assert_eq!(public_facts(&binary.unwrap()), public_facts(&of_case(name)));
        }
    }
}

/// The facts that a text and its binary share. It is empty if the details fail.
fn public_facts(reflection: &Reflection) -> Vec<String> {
    let Ok(details) = reflection.details() else { return Vec::new() };
    let mut facts = vec![format!("{:?} {:?}", details.capabilities(), details.extensions())];
    for entry in reflection.entry_points() {
        let function = &details.functions()[entry.function];
        facts.push(format!("{:?} {:?} {:?}", entry.bindings, function, details.device_features(entry)));
    }
    for binding in reflection.bindings() {
        facts.push(format!("{:?} {:?} {:?}", binding.name, binding.count, binding.shape));
    }
    facts.extend(reflection.push_constants().iter().map(|block| format!("{:?}", block.range())));
    facts
}

#[test]
fn a_truncated_module_is_refused_or_has_lost_no_use() {
    let words = assemble(case("reflect/shaders")).unwrap();
    let whole = reflect(&words).unwrap();
    for length in 0..words.len() {
        let Ok(part) = reflect(&words[..length]) else { continue };
        for (entry, original) in part.entry_points().iter().zip(whole.entry_points()) {
            assert_eq!(entry.bindings, original.bindings, "{length} words");
        }
    }
}

#[test]
fn damaged_words_cause_no_panic() {
    let modules = ["shaders", "kernel"].map(|name| assemble(case(&format!("reflect/{name}"))).unwrap());
    let mut outcomes = [0, 0];
    for (seed, mut random) in seeds(1000) {
        let mut words = modules[seed as usize % 2].clone();
        for _ in 0..random.usize(1..4) {
            let position = random.usize(1..words.len());
            words[position] = match random.u8(..8) {
                0 => random.u32(..),
                1 => u32::MAX,
                2 => words[position] ^ 1 << random.u32(..32),
                3 => words[random.usize(..words.len())],
                _ => words[position] & !0xffff | random.u32(..words[3].clamp(1, 100)),
            };
        }
        println!("seed {seed}");
        assert_words_give_the_interface_of_their_file(&words, "the damaged module");
        outcomes[usize::from(reflect(&words).map(|reflection| public_facts(&reflection)).is_ok())] += 1;
    }
    assert!(outcomes.iter().all(|&count| count > 0), "{outcomes:?}");
}

/// `reflect` decodes only an excerpt of most modules, and `reflect_file` always the whole.
fn assert_words_give_the_interface_of_their_file(words: &[u32], name: &str) {
    // Ids and instructions are numbered as they are decoded, so those numbers differ.
    let shown = |reflection: Reflection| {
        let mut shapes =
            Vec::from_iter(reflection.bindings().iter().filter_map(|binding| binding.shape.as_deref()));
        let mut text = format!("{reflection:?} {}", reflection.warnings().len());
        while let Some(shape) = shapes.pop() {
            text += &format!("{shape:?}");
            shapes.extend(shape.members().iter().map(|member| &*member.shape));
            if let Form::List(list) = &shape.form {
                text += &format!("{list:?}");
                shapes.push(&list.element);
            }
        }
        let text = text.replace("Handle(", "Id(");
        Vec::from_iter(text.split("Id(").map(|piece| piece.trim_start_matches(char::is_numeric).to_owned()))
    };
    if let Ok(whole) = reflect_file(name, bytes_of(words)) {
        assert_eq!(shown(reflect(words).unwrap()), shown(whole), "{name}");
    }
}

fn assert_excerpts_lose_nothing(cases: Vec<Case>) {
    let modules =
        Vec::from_iter(cases.iter().filter_map(|case| Some((assemble(&case.text).ok()?, &case.name))));
    assert!(modules.len() > 10);
    for (words, name) in modules {
        assert_words_give_the_interface_of_their_file(&words, name);
    }
}

#[test]
fn the_excerpt_of_a_module_has_its_whole_interface() {
    let folders =
        ["reflect", "rules", "infer"].map(|folder| files_in(&root().join("tests/cases").join(folder)));
    assert_excerpts_lose_nothing(folders.into_iter().flatten().collect());
}

#[test]
#[ignore = "needs a corpus"]
fn the_excerpt_of_a_real_module_has_its_whole_interface() {
    assert_excerpts_lose_nothing(corpus());
}
