//! Typed modules. The expected bytes are placed by the offsets and strides that each module states.

use spirv_asm::spirv_asm;
use spirv_asm::typed::{Decode, DescriptorKind, Encode, SizeError, SlotFor, Stage, to_vec};

/// `size` zeros, with each of `parts` at its offset.
fn placed(size: usize, parts: &[(usize, &[u8])]) -> Vec<u8> {
    let mut bytes = vec![0; size];
    for &(offset, part) in parts {
        bytes[offset..][..part.len()].copy_from_slice(part);
    }
    bytes
}

fn floats(values: &[f32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

spirv_asm! {
    /// The layouts that are easy to get wrong.
    pub mod layouts {
        #![infer] #![target_env = "vulkan1.2"]
        OpEntryPoint GLCompute %main "main"
        OpExecutionMode %main LocalSize 8 4 1

        %Light = OpTypeStruct %v3float %half
        OpMemberName %Light 0 "colour"  OpMemberDecorate %Light 0 Offset 0
        OpMemberName %Light 1 "range"   OpMemberDecorate %Light 1 Offset 12
        %Weights = OpTypeArray %float %uint_3  OpDecorate %Weights ArrayStride 16
        %World = OpTypeStruct %v3float %mat3v3float %mat2v3float %Weights %Light
        OpMemberName %World 0 "gravity"  OpMemberDecorate %World 0 Offset 0
        OpMemberName %World 1 "normal"   OpMemberDecorate %World 1 Offset 16
        OpMemberDecorate %World 1 ColMajor  OpMemberDecorate %World 1 MatrixStride 16
        OpMemberName %World 2 "byRows"   OpMemberDecorate %World 2 Offset 64
        OpMemberDecorate %World 2 RowMajor  OpMemberDecorate %World 2 MatrixStride 16
        OpMemberName %World 3 "weights"  OpMemberDecorate %World 3 Offset 112
        OpMemberDecorate %World 4 Offset 160
        %world = OpVariable %_ptr_Uniform_World Uniform
        OpDecorate %world DescriptorSet 1  OpDecorate %world Binding 2

        %Particle = OpTypeStruct %v3float %v3float
        OpMemberName %Particle 0 "position"  OpMemberDecorate %Particle 0 Offset 0
        OpMemberName %Particle 1 "velocity"  OpMemberDecorate %Particle 1 Offset 16
        %Items = OpTypeRuntimeArray %Particle  OpDecorate %Items ArrayStride 32
        %Particles = OpTypeStruct %uint %Items
        OpMemberName %Particles 0 "count"  OpMemberDecorate %Particles 0 Offset 0
        OpMemberName %Particles 1 "items"  OpMemberDecorate %Particles 1 Offset 16
        %particles = OpVariable %_ptr_StorageBuffer_Particles StorageBuffer
        OpDecorate %particles DescriptorSet 0  OpDecorate %particles Binding 0

        %Node = OpTypeStruct %long  OpMemberDecorate %Node 0 Offset 8
        %Push = OpTypeStruct %_ptr_PhysicalStorageBuffer_Node %short
        OpMemberName %Push 0 "node"  OpMemberDecorate %Push 0 Offset 16
        OpMemberName %Push 1 "step"  OpMemberDecorate %Push 1 Offset 24
        %push = OpVariable %_ptr_PushConstant_Push PushConstant

        %main = OpFunction %void None _
        OpReturn
        OpFunctionEnd
    }
}

#[test]
fn vectors_matrices_arrays_and_halves_lie_where_the_module_says() {
    let world = layouts::World {
        gravity: [1.0, 2.0, 3.0],
        normal: [[4.0, 5.0, 6.0], [7.0, 8.0, 9.0], [10.0, 11.0, 12.0]],
        byRows: [[13.0, 14.0, 15.0], [16.0, 17.0, 18.0]],
        weights: [19.0, 20.0, 21.0],
        _4: layouts::Light { colour: [22.0, 23.0, 24.0], range: -1.5 },
    };
    let expected = placed(
        174,
        &[
            (0, &floats(&[1.0, 2.0, 3.0])),
            (16, &floats(&[4.0, 5.0, 6.0, 0.0, 7.0, 8.0, 9.0, 0.0, 10.0, 11.0, 12.0])),
            (64, &floats(&[13.0, 16.0, 0.0, 0.0, 14.0, 17.0, 0.0, 0.0, 15.0, 18.0])),
            (112, &floats(&[19.0, 0.0, 0.0, 0.0, 20.0, 0.0, 0.0, 0.0, 21.0])),
            (160, &floats(&[22.0, 23.0, 24.0])),
            (172, &0xbe00_u16.to_le_bytes()),
        ],
    );
    assert_eq!(world.to_bytes()[..], expected);
    assert_eq!(layouts::World::from_bytes(&expected), Ok(world));
    assert_eq!(layouts::World::default().to_bytes(), [0; layouts::World::SIZE]);
    assert_eq!(
        layouts::World::from_bytes(&expected[1..]),
        Err(SizeError::TooFewBytes { needed: 174, given: 173 })
    );

    let mut stale = [0xff; 180];
    assert_eq!(world.write_bytes(&mut stale), Ok(174));
    assert_eq!((&stale[..174], &stale[174..]), (&expected[..], &[0xff; 6][..]));
}

#[test]
fn a_runtime_array_is_any_slice() {
    use layouts::{Particle, Particles};
    let items = [
        Particle { position: [1.0; 3], velocity: [2.0; 3] },
        Particle { position: [3.0; 3], velocity: [4.0; 3] },
    ];
    let expected = placed(
        80,
        &[
            (0, &[7]),
            (16, &floats(&[1.0; 3])),
            (32, &floats(&[2.0; 3])),
            (48, &floats(&[3.0; 3])),
            (64, &floats(&[4.0; 3])),
        ],
    );
    assert_eq!(Particles { count: 7, items: &items[..] }.to_bytes(), expected);
    assert_eq!(Particles { count: 7, items }.to_bytes(), expected);
    assert_eq!(Particles::from_bytes(&expected), Ok(Particles { count: 7, items: items.to_vec() }));
    assert_eq!((Particles::SIZE, Particles::STRIDE, Particles::size_for(2)), (16, 32, 80));
    // An element has the size of the stride, so elements can be laid end to end.
    assert_eq!(items.map(|item| item.to_bytes()).concat(), expected[16..]);

    let mut stale = [0xff; 80];
    assert_eq!(Particles { count: 7, items }.write_bytes(&mut stale), Ok(80));
    assert_eq!(stale[..], expected);

    let mut storage = [Particle::default(); 3];
    assert_eq!(Particles::from_bytes_into(&expected, &mut storage).unwrap().items, items);
    let too_few = Particles::from_bytes_into(&expected, &mut storage[..1]);
    assert_eq!(too_few, Err(SizeError::TooFewElements { needed: 2, given: 1 }));
    assert_eq!(
        Particles::from_bytes(&expected[..76]),
        Err(SizeError::PartialElement { spare: 28, stride: 32 })
    );
    assert_eq!(Particles::from_bytes(&expected[..8]), Err(SizeError::TooFewBytes { needed: 16, given: 8 }));
}

#[test]
fn bindings_push_constants_and_addresses() {
    let world = layouts::bindings::WORLD;
    assert_eq!(
        (world.set, world.binding, world.kind, world.count),
        (1, 2, DescriptorKind::UniformBuffer, Some(1))
    );
    assert_eq!(layouts::BINDINGS, [layouts::bindings::PARTICLES.cast::<()>(), world.cast()]);
    assert_eq!((layouts::ENTRY, layouts::ENTRY_C, layouts::STAGE), ("main", c"main", Stage::Compute));
    assert_eq!(layouts::LOCAL_SIZE, [8, 4, 1]);

    let push = layouts::Push { node: 0x0102_0304_0506_0708, step: -2 };
    assert_eq!((layouts::PUSH_CONSTANTS.offset, layouts::PUSH_CONSTANTS.size), (16, 12));
    assert_eq!(push.to_bytes()[layouts::PUSH_CONSTANTS.range()], [8, 7, 6, 5, 4, 3, 2, 1, 0xfe, 0xff, 0, 0]);
    assert_eq!(layouts::Node { _0: -1 }.to_bytes()[..], placed(16, &[(8, &[0xff; 8])]));
}

spirv_asm! {
    #![infer] #![target_env = "vulkan1.2"]

    #[derive(Hash, Eq, Debug)]
    mod specialized {
        OpEntryPoint GLCompute %main "main"
        OpExecutionMode %main LocalSize 1 1 1
        %count = OpSpecConstant %uint 2        OpDecorate %count SpecId 7
        %twice = OpSpecConstantOp %uint IMul %count %uint_2
        %on = OpSpecConstantTrue %bool         OpDecorate %on SpecId 1
        %gain = OpSpecConstant %half -0.5      OpDecorate %gain SpecId 2
        %bias = OpSpecConstant %long -3        OpDecorate %bias SpecId 3
        %Few = OpTypeArray %uint %count        OpDecorate %Few ArrayStride 8
        %More = OpTypeArray %uint %twice       OpDecorate %More ArrayStride 4
        %Inner = OpTypeStruct %More            OpMemberDecorate %Inner 0 Offset 0
        %Data = OpTypeStruct %Few %Inner       OpMemberDecorate %Data 0 Offset 0  OpMemberDecorate %Data 1 Offset 32
        %data = OpVariable %_ptr_StorageBuffer_Data StorageBuffer
        OpDecorate %data DescriptorSet 0  OpDecorate %data Binding 0
        %main = OpFunction %void None _
        OpReturn
        OpFunctionEnd
    }

    mod odd_names {
        #![derive(PartialOrd)]
        OpEntryPoint Vertex %vertex "bindings"
        OpEntryPoint Fragment %fragment "fn"
        OpEntryPoint GLCompute %compute "a \"b\"\n*/ ✓"
        OpExecutionMode %compute LocalSize 2 3 4
        %S = OpTypeStruct %uint %uint %uint %uint %uint %uint %uint %uint %uint
        OpName %S "u32"
        OpMemberName %S 0 "a b"  OpMemberName %S 1 "a_b"   OpMemberName %S 2 "type"  OpMemberName %S 3 "self"
        OpMemberName %S 4 "3d"   OpMemberName %S 5 "type"  OpMemberName %S 6 "日本"   OpMemberName %S 8 "_7"
        %Elements = OpTypeStruct %S %_runtimearr_uint
        %first = OpVariable %_ptr_StorageBuffer_Elements StorageBuffer
        OpName %first "viewProj"  OpDecorate %first DescriptorSet 0  OpDecorate %first Binding 0
        %second = OpVariable %_ptr_StorageBuffer_Elements StorageBuffer
        OpName %second "view.proj"  OpDecorate %second DescriptorSet 0  OpDecorate %second Binding 1
        %in = OpVariable %_ptr_Input_v2float Input
        OpName %in "in.var.UV"  OpDecorate %in Location 3  OpDecorate %in Component 2

        %vertex = OpFunction %void None _
        %uv = OpLoad _ %in
        OpReturn
        OpFunctionEnd
        %fragment = OpFunction %void None _
        OpReturn
        OpFunctionEnd
        %compute = OpFunction %void None _
        %counter = OpAccessChain _ %second 1 0
        %old = OpAtomicIIncrement _ %counter Device None
        OpReturn
        OpFunctionEnd
    }
}

#[test]
fn a_length_from_a_specialization_constant_is_a_generic_parameter_with_that_default() {
    use specialized::{Data, Inner, constants};
    let data = Data { _0: [1, 2], _1: Inner { _0: [3, 4, 5, 6] } };
    assert_eq!(
        data.to_bytes()[..],
        placed(48, &[(0, &[1]), (8, &[2]), (32, &[3]), (36, &[4]), (40, &[5]), (44, &[6])])
    );
    assert!(std::collections::HashSet::from([data]).contains(&Data::from_bytes(&data.to_bytes()).unwrap()));
    assert_eq!(Data::default().to_bytes(), [0; Data::SIZE]);

    let shorter = Data::<1, 2> { _0: [1], _1: Inner { _0: [3, 4] } };
    assert_eq!(to_vec(&shorter), placed(40, &[(0, &[1]), (32, &[3]), (36, &[4])]));
    assert_eq!(Data::<1, 2>::read_bytes(&to_vec(&shorter)), Ok(shorter));

    assert_eq!((constants::COUNT.id, constants::COUNT.default), (7, 2));
    assert_eq!((constants::ON.default, constants::GAIN.default, constants::BIAS.default), (true, -0.5, -3));
    let mut bytes = [0xff; 4];
    assert_eq!((constants::GAIN.write_bytes(&1.0, &mut bytes), bytes), (Ok(2), [0, 0x3c, 0xff, 0xff]));
    assert_eq!((constants::ON.write_bytes(&true, &mut bytes), bytes), (Ok(4), [1, 0, 0, 0]));
}

#[test]
fn any_names_give_distinct_identifiers() {
    let fields =
        odd_names::u32_2 { a_b_2: 0, a_b: 1, r#type: 2, self_: 3, _3d: 4, type_2: 5, _6: 6, _7_2: 7, _7: 8 };
    assert_eq!(Vec::from_iter(fields.to_bytes().into_iter().step_by(4)), Vec::from_iter(0..9));
    assert!(odd_names::Elements { _0: fields, _1: [1] } < odd_names::Elements { _0: fields, _1: [2] });
    assert_eq!((odd_names::bindings::VIEW_PROJ.binding, odd_names::bindings::VIEW_PROJ_2.binding), (0, 1));

    let input = odd_names::bindings_2::inputs::IN_VAR_UV;
    assert_eq!((odd_names::bindings_2::ENTRY, input.location, input.component), ("bindings", 3, 2));
    assert_eq!((odd_names::r#fn::STAGE, odd_names::r#fn::BINDINGS), (Stage::Fragment, &[][..]));
    assert_eq!((odd_names::a_b::ENTRY, odd_names::a_b::LOCAL_SIZE), ("a \"b\"\n*/ ✓", [2, 3, 4]));
    assert_eq!(odd_names::a_b::BINDINGS, [odd_names::bindings::VIEW_PROJ_2]);
}

#[test]
fn rust_values_reach_the_interface() {
    // These have the names of generated items, and are local to this function.
    const LOCAL_SIZE: u32 = 48;
    const WORDS: u32 = 3;
    const FAR: i64 = -5_000_000_000;
    spirv_asm! {
        mod supplied {
            #![infer] #![target_env = "vulkan1.2"]
            OpEntryPoint GLCompute %main "main"
            OpExecutionMode %main LocalSize 2 #LOCAL_SIZE 1
            %far = OpSpecConstant %long #FAR    OpDecorate %far SpecId #(WORDS + 6)
            %gain = OpSpecConstant %float #(0.25)  OpDecorate %gain SpecId 0
            %length = OpConstant %uint #WORDS
            %List = OpTypeArray %uint %length   OpDecorate %List ArrayStride #(4 * 2)
            %Data = OpTypeStruct %List %mat2v2float
            OpMemberDecorate %Data 0 Offset 4   OpMemberDecorate %Data 1 Offset #(WORDS * 8 + 8)
            OpMemberDecorate %Data 1 RowMajor   OpMemberDecorate %Data 1 MatrixStride #(8 * 2)
            %Several = OpTypeArray %Data %length
            %data = OpVariable %_ptr_StorageBuffer_Several StorageBuffer
            OpDecorate %data DescriptorSet #(WORDS - 1)  OpDecorate %data Binding #(WORDS + 1)
            %main = OpFunction %void None _
            OpReturn
            OpFunctionEnd
        }
    }
    let binding = supplied::bindings::DATA;
    assert_eq!(
        (supplied::LOCAL_SIZE, binding.set, binding.binding, binding.count),
        ([2, 48, 1], 2, 4, Some(3))
    );
    let far = supplied::constants::FAR;
    assert_eq!((far.id, far.default, supplied::constants::GAIN.default), (9, FAR, 0.25));
    let data = supplied::Data { _0: [1, 2, 3], _1: [[4.0, 5.0], [6.0, 7.0]] };
    let expected = placed(
        64,
        &[(4, &[1]), (12, &[2]), (20, &[3]), (32, &floats(&[4.0, 6.0])), (48, &floats(&[5.0, 7.0]))],
    );
    assert_eq!(data.to_bytes()[..], expected);
}

#[test]
fn the_list_of_bindings_is_sorted_and_has_one_for_variables_that_share_a_descriptor() {
    spirv_asm! {
        mod shared {
            #![infer] OpCapability Linkage
            %Data = OpTypeStruct %uint
            %one = OpVariable %_ptr_StorageBuffer_Data StorageBuffer
            OpDecorate %one DescriptorSet 0  OpDecorate %one Binding #(8)
            %Image = OpTypeImage %float 2D 0 0 0 1 Unknown  %Sampler = OpTypeSampler
            %image = OpVariable %_ptr_UniformConstant_Image UniformConstant
            OpDecorate %image DescriptorSet 0  OpDecorate %image Binding #(5)
            %three = OpVariable %_ptr_StorageBuffer__arr_Data_uint_3 StorageBuffer
            OpDecorate %three DescriptorSet 0  OpDecorate %three Binding 8
            %sampler = OpVariable %_ptr_UniformConstant_Sampler UniformConstant
            OpDecorate %sampler DescriptorSet 0  OpDecorate %sampler Binding 5
            %uniform = OpVariable %_ptr_Uniform_Data Uniform
            OpDecorate %uniform DescriptorSet 0  OpDecorate %uniform Binding 5
            %1 = OpSpecConstant %uint 1  OpDecorate %1 SpecId #(10)
            %2 = OpSpecConstant %uint 2  OpDecorate %2 SpecId #(11)
        }
    }
    use DescriptorKind::{CombinedImageSampler, StorageBuffer, UniformBuffer};
    assert_eq!(
        Vec::from_iter(shared::BINDINGS.iter().map(|binding| (binding.binding, binding.kind, binding.count))),
        [(5, CombinedImageSampler, Some(1)), (5, UniformBuffer, Some(1)), (8, StorageBuffer, Some(3))]
    );
    assert_eq!((shared::constants::CONSTANT.id, shared::constants::CONSTANT_2.id), (10, 11));
}

#[test]
fn a_struct_in_an_array_behind_an_address_has_the_size_of_its_stride() {
    spirv_asm! {
        #[cfg_attr(all(), derive(Debug, Eq), cfg_attr(any(), derive(Missing)), doc = "Derives may have conditions.")]
        mod quad {
            #![infer] OpCapability Linkage  OpCapability PhysicalStorageBufferAddresses
            OpMemoryModel PhysicalStorageBuffer64 GLSL450
            %Vertex = OpTypeStruct %v3uint  OpMemberDecorate %Vertex 0 Offset 0
            %Quad = OpTypeArray %Vertex %uint_4  OpDecorate %Quad ArrayStride 32
            %address = OpTypePointer PhysicalStorageBuffer %Quad
        }
    }
    fn is_eq(_: impl Eq) {}
    is_eq(quad::Vertex::default());
    assert_eq!(quad::Vertex::SIZE, 32);
}

macro_rules! derived {
    ($name:ident $derive:path) => {
        spirv_asm! { #[deprecated] #[derive($derive)] mod $name = "examples/sum.spvasm"; }
    };
}

derived!(already_debug std::fmt::Debug);

macro_rules! wrapped {
    ($(#[$attribute:meta])* $visibility:vis $name:ident $path:literal) => {
        spirv_asm! { $(#[$attribute])* $visibility mod $name = $path; }
    };
}

wrapped!(#[derive(PartialOrd)] pub(crate) kernel "examples/kernel.spvasm");
wrapped!(#[cfg(any())] absent "no such file");
wrapped!(absent "examples/halvings.spvasm");

spirv_asm! {
    mod padded_kernel {
        #![infer]
        OpEntryPoint Kernel %main "main"
        %Pair = OpTypeStruct %ulong %uchar
        %main = OpFunction %void None _
        %pairs = OpFunctionParameter %_ptr_CrossWorkgroup_Pair
        %offset = OpFunctionParameter %v3float
        OpReturn
        OpFunctionEnd
    }
}

#[test]
fn a_file_gives_the_same_words_and_a_kernel_has_arguments() {
    assert_eq!(kernel::WORDS, spirv_asm::include_spvasm!("examples/kernel.spvasm"));
    assert_eq!((kernel::STAGE, absent::LOCAL_SIZE), (Stage::Kernel, [4, 1, 1]));
    // OpenCL C pads a struct to its alignment, and a vector of three to four.
    assert_eq!((padded_kernel::Pair::SIZE, padded_kernel::Pairs::STRIDE), (16, 16));
    assert_eq!(padded_kernel::Offset { value: [1.0; 3] }.to_bytes()[..], floats(&[1.0, 1.0, 1.0, 0.0]));
    assert_eq!(padded_kernel::arguments::OFFSET.position, 1);
}

/// If they differed, `Runner` would refuse a module's own structs.
#[test]
fn a_struct_has_the_digest_of_its_reflected_shape() {
    fn digest<T: spirv_asm::typed::Encode>(slot: spirv_asm::typed::Binding<T>) -> (u32, u32, u64) {
        (slot.set, slot.binding, T::DIGEST)
    }
    let reflection = spirv_asm::reflect(layouts::WORDS).unwrap();
    let reflected = reflection.bindings().iter();
    let reflected = reflected.map(|slot| (slot.set, slot.binding, slot.shape.as_ref().unwrap().digest()));
    assert_eq!(
        Vec::from_iter(reflected),
        [digest(layouts::bindings::PARTICLES), digest(layouts::bindings::WORLD)]
    );
}
