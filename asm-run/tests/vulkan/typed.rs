//! `Runner` takes the structs of a typed module, and `Outcome` gives them back.

use spirv_asm::spirv_asm;
use spirv_asm_run::Error;

use crate::device::{Device, on_each_device};

spirv_asm! {
    /// Sets `position` to `offset * gain`, and `id` to `step + bias`, in the last item. If `is_on`, it also sets `count` to 1.
    mod scene {
        #![infer] #![target_env = "vulkan1.2"]
        OpEntryPoint GLCompute %main "main"  OpExecutionMode %main LocalSize 1 1 1
        %gain = OpSpecConstant %half 1       OpDecorate %gain SpecId 5
        %is_on = OpSpecConstantFalse %bool   OpDecorate %is_on SpecId 6
        %bias = OpSpecConstant %long 0       OpDecorate %bias SpecId 7

        %World = OpTypeStruct %float %v3float  OpMemberName %World 0 "time"  OpMemberName %World 1 "offset"
        %world = OpVariable %_ptr_Uniform_World Uniform
        OpDecorate %world DescriptorSet 1  OpDecorate %world Binding 2
        %Item = OpTypeStruct %v3float %long  OpMemberName %Item 0 "position"  OpMemberName %Item 1 "id"
        %List = OpTypeStruct %uint %_runtimearr_Item  OpMemberName %List 0 "count"  OpMemberName %List 1 "items"
        %list = OpVariable %_ptr_StorageBuffer_List StorageBuffer
        OpDecorate %list DescriptorSet 0  OpDecorate %list Binding 0
        %Spare = OpTypeStruct %uint
        %spare = OpVariable %_ptr_StorageBuffer_Spare StorageBuffer
        OpDecorate %spare DescriptorSet 0  OpDecorate %spare Binding 1
        %Push = OpTypeStruct %short  OpMemberName %Push 0 "step"  OpMemberDecorate %Push 0 Offset 8
        %push = OpVariable %_ptr_PushConstant_Push PushConstant

        %main = OpFunction %void None _
        %offset_pointer = OpAccessChain _ %world 1  %offset = OpLoad _ %offset_pointer
        %wide_gain = OpFConvert %float %gain  %position = OpVectorTimesScalar _ %offset %wide_gain
        %step_pointer = OpAccessChain _ %push 0  %step = OpLoad _ %step_pointer
        %wide_step = OpSConvert %long %step  %id = OpIAdd _ %wide_step %bias
        %length = OpArrayLength %uint %list 1  %last = OpISub _ %length 1
        %item = OpCompositeConstruct %Item %position %id
        %item_pointer = OpAccessChain _ %list 1 %last  OpStore %item_pointer %item
        %count = OpSelect %uint %is_on 1 0  %count_pointer = OpAccessChain _ %list 0  OpStore %count_pointer %count
        OpReturn  OpFunctionEnd
    }

    /// Copies the second buffer of each array of buffers to its first.
    mod arrays {
        #![infer] #![target_env = "vulkan1.2"]
        OpEntryPoint GLCompute %main "main"  OpExecutionMode %main LocalSize 1 1 1
        %Cell = OpTypeStruct %uint
        %pair = OpVariable %_ptr_StorageBuffer__arr_Cell_uint_2 StorageBuffer
        OpDecorate %pair DescriptorSet 0  OpDecorate %pair Binding 0
        %Row = OpTypeStruct %_runtimearr_uint
        %rows = OpVariable %_ptr_StorageBuffer__runtimearr_Row StorageBuffer
        OpDecorate %rows DescriptorSet 0  OpDecorate %rows Binding 1

        %main = OpFunction %void None _
        %from = OpAccessChain _ %pair 1 0  %to = OpAccessChain _ %pair 0 0  OpCopyMemory %to %from
        %from_row = OpAccessChain _ %rows 1 0 0  %to_row = OpAccessChain _ %rows 0 0 0  OpCopyMemory %to_row %from_row
        OpReturn  OpFunctionEnd
    }

    /// Two variables share a binding. The float becomes 1.0.
    mod aliased {
        #![infer] #![target_env = "vulkan1.2"]
        OpEntryPoint GLCompute %main "main"  OpExecutionMode %main LocalSize 1 1 1
        %Head = OpTypeStruct %uint %float
        %head = OpVariable %_ptr_StorageBuffer_Head StorageBuffer
        OpDecorate %head DescriptorSet 0  OpDecorate %head Binding 0
        %Words = OpTypeStruct %_runtimearr_uint
        %words = OpVariable %_ptr_StorageBuffer_Words StorageBuffer
        OpDecorate %words DescriptorSet 0  OpDecorate %words Binding 0

        %main = OpFunction %void None _
        %pointer = OpAccessChain _ %head 1  OpStore %pointer 1.0
        OpReturn  OpFunctionEnd
    }

    /// Copies its push constants to a buffer. An address of their struct has a stride.
    mod strided {
        #![infer] #![target_env = "vulkan1.2"]
        OpCapability PhysicalStorageBufferAddresses  OpMemoryModel PhysicalStorageBuffer64 GLSL450
        OpEntryPoint GLCompute %main "main"  OpExecutionMode %main LocalSize 1 1 1
        %Point = OpTypeStruct %v3float
        %address = OpTypePointer PhysicalStorageBuffer %Point  OpDecorate %address ArrayStride 64
        %push = OpVariable %_ptr_PushConstant_Point PushConstant
        %copy = OpVariable %_ptr_StorageBuffer_Point StorageBuffer
        OpDecorate %copy DescriptorSet 0  OpDecorate %copy Binding 0
        %length = OpSpecConstant %uint 3  %Array = OpTypeArray %ushort %length  %Shorts = OpTypeStruct %Array
        %shorts = OpVariable %_ptr_StorageBuffer_Shorts StorageBuffer
        OpDecorate %shorts DescriptorSet 0  OpDecorate %shorts Binding 1

        %main = OpFunction %void None _
        OpCopyMemory %copy %push
        OpReturn  OpFunctionEnd
    }

    /// Sets the last of `length` numbers to that length.
    mod sized {
        #![infer] #![target_env = "vulkan1.2"]
        OpEntryPoint GLCompute %main "main"  OpExecutionMode %main LocalSize 1 1 1
        %length = OpSpecConstant %uint 2  OpDecorate %length SpecId 0
        %Array = OpTypeArray %uint %length  OpDecorate %Array ArrayStride 4
        %Numbers = OpTypeStruct %Array  OpMemberDecorate %Numbers 0 Offset 0
        %numbers = OpVariable %_ptr_StorageBuffer_Numbers StorageBuffer
        OpDecorate %numbers DescriptorSet 0  OpDecorate %numbers Binding 0

        %main = OpFunction %void None _
        %last = OpISub _ %length 1  %pointer = OpAccessChain _ %numbers 0 %last  OpStore %pointer %length
        OpReturn  OpFunctionEnd
    }
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T, Error>, expected: &str) {
    let error = result.unwrap_err().to_string();
    assert!(error.contains(expected), "{error}");
}

on_each_device!(buffers_push_constants_and_specialization_constants_arrive, driver: "needs a Vulkan driver");
fn buffers_push_constants_and_specialization_constants_arrive(device: Device) {
    use scene::{Item, List, PUSH_CONSTANTS, Push, World, bindings, constants};
    let world = World { time: 9.0, offset: [2.0, 4.0, -6.0] };
    let first = Item { position: [1.0, 2.0, 3.0], id: -4 };
    let runner = device
        .runner()
        .input(bindings::WORLD, &world)
        .input(bindings::LIST, &List { count: 7, items: [first; 2] })
        .input(PUSH_CONSTANTS, &Push { step: -3 });
    let outcome = runner.run(scene::WORDS).unwrap();
    let last = Item { position: world.offset, id: -3 };
    assert_eq!(outcome.output(bindings::LIST).unwrap(), List { count: 0, items: vec![first, last] });
    assert_eq!(outcome.output(bindings::WORLD).unwrap(), world);
    assert_eq!(outcome.output(PUSH_CONSTANTS).unwrap(), Push { step: -3 });
    assert_eq!(outcome.warnings(), [""; 0]);
    assert_refused(outcome.output(bindings::SPARE), "is neither set nor used by the entry point");

    let runner = runner
        .input(constants::GAIN, &-0.25)
        .input(constants::IS_ON, &true)
        .input(constants::BIAS, &-5_000_000_000)
        .input(bindings::LIST, &List { count: 7, items: &[first][..] });
    let last = Item { position: [-0.5, -1.0, 1.5], id: -5_000_000_003 };
    let outcome = runner.run(scene::WORDS).unwrap();
    assert_eq!(outcome.output(bindings::LIST).unwrap(), List { count: 1, items: vec![last] });
}

on_each_device!(an_array_of_buffers_has_a_value_for_each, driver: "needs a Vulkan driver");
fn an_array_of_buffers_has_a_value_for_each(device: Device) {
    use arrays::bindings::{PAIR, ROWS};
    use arrays::{Cell, Row};
    let rows = [Row { _0: vec![1, 2] }, Row { _0: vec![3] }, Row { _0: vec![4, 5, 6] }];
    let runner =
        device.runner().input_array(PAIR, &[Cell { _0: 7 }, Cell { _0: 8 }]).input_array(ROWS, &rows);
    let outcome = runner.run(arrays::WORDS).unwrap();
    assert_eq!(outcome.output_array(PAIR).unwrap(), [Cell { _0: 8 }; 2]);
    let rows = Vec::from_iter(outcome.output_array(ROWS).unwrap().into_iter().map(|row| row._0));
    assert_eq!(rows, [&[3, 2][..], &[3], &[4, 5, 6]]);

    assert_refused(outcome.output(PAIR), "is an array of buffers, which `output_array` gives");
    assert_refused(runner.input(PAIR, &Cell { _0: 7 }).run(arrays::WORDS), "takes 2 buffers and is given 1");
}

on_each_device!(variables_with_one_binding_are_views_of_one_buffer, driver: "needs a Vulkan driver");
fn variables_with_one_binding_are_views_of_one_buffer(device: Device) {
    use aliased::bindings::{HEAD, WORDS};
    use aliased::{Head, Words};
    let outcome = device.runner().input(WORDS, &Words { _0: [5, 6, 7] }).run(aliased::WORDS).unwrap();
    assert_eq!(outcome.output(WORDS).unwrap()._0, [5, 1_f32.to_bits(), 7]);
    assert_eq!(outcome.output(HEAD).unwrap(), Head { _0: 5, _1: 1.0 });

    let outcome = device.runner().input(HEAD, &Head { _0: 4, _1: 0.0 }).run(aliased::WORDS).unwrap();
    assert_eq!(outcome.output(WORDS).unwrap()._0, [4, 1_f32.to_bits()]);
}

on_each_device!(a_cast_gives_a_binding_the_lengths_of_another_specialization, driver: "needs a Vulkan driver");
fn a_cast_gives_a_binding_the_lengths_of_another_specialization(device: Device) {
    use sized::Numbers;
    use sized::bindings::NUMBERS;
    let longer = NUMBERS.cast::<Numbers<4>>();
    let runner = device.runner().input(sized::constants::LENGTH, &4);
    let outcome = runner.clone().input(longer, &Numbers { _0: [9; 4] }).run(sized::WORDS).unwrap();
    assert_eq!(outcome.output(longer).unwrap()._0, [9, 9, 9, 4]);

    let hint = "has the lengths of other specialization constants";
    assert_refused(outcome.output(NUMBERS), hint);
    assert_refused(runner.input(NUMBERS, &Numbers::default()).run(sized::WORDS), hint);
    assert_refused(device.runner().input(longer, &Numbers { _0: [9; 4] }).run(sized::WORDS), hint);
}

on_each_device!(a_type_from_another_module_is_refused, driver: "needs a Vulkan driver");
fn a_type_from_another_module_is_refused(device: Device) {
    let cell = device.runner().input(arrays::bindings::PAIR, &arrays::Cell { _0: 1 });
    assert_refused(cell.run(sized::WORDS), "which a Rust value of 4 bytes does not fit");
    let world = device.runner().input(scene::bindings::WORLD, &scene::World::default());
    assert_refused(world.run(sized::WORDS), "the module has no `1.2`");

    let outcome = device.runner().run(sized::WORDS).unwrap();
    assert_refused(outcome.output(arrays::bindings::PAIR), "the Rust type is from another module");
    assert_refused(outcome.output(scene::PUSH_CONSTANTS), "the module has no `push`");
}

on_each_device!(a_struct_may_be_longer_than_its_block_only_by_its_own_padding, driver: "needs a Vulkan driver");
fn a_struct_may_be_longer_than_its_block_only_by_its_own_padding(device: Device) {
    use strided::{PUSH_CONSTANTS, Point, Shorts, bindings};
    assert_eq!((Point::SIZE, PUSH_CONSTANTS.size), (64, 12));
    let point = Point { _0: [1.0, 2.0, 3.0] };
    let runner = device.runner().input(PUSH_CONSTANTS, &point);
    let outcome = runner.run(strided::WORDS).unwrap();
    assert_eq!((outcome.output(bindings::COPY).unwrap(), outcome.warnings()), (point, &[][..]));

    let runner = runner.input(bindings::SHORTS.cast::<Shorts<4>>(), &Shorts { _0: [1; 4] });
    assert_refused(runner.run(strided::WORDS), "which a Rust value of 8 bytes does not fit");
}

/// A module that leaves its one buffer as it is. The arguments declare `%Data`, the type of that buffer.
macro_rules! module_with_buffer {
    ($name:ident: $($declarations:tt)+) => {
        spirv_asm! {
            mod $name {
                #![infer] #![target_env = "vulkan1.2"]
                OpEntryPoint GLCompute %main "main"  OpExecutionMode %main LocalSize 1 1 1
                $($declarations)+
                %data = OpVariable %_ptr_StorageBuffer_Data StorageBuffer
                OpDecorate %data DescriptorSet 0  OpDecorate %data Binding 0
                %main = OpFunction %void None _  OpReturn  OpFunctionEnd
            }
        }
    };
}

module_with_buffer!(integers: %Data = OpTypeStruct %_runtimearr_uint);
module_with_buffer!(named: %Data = OpTypeStruct %_runtimearr_uint  OpMemberName %Data 0 "all");
module_with_buffer!(floats: %Data = OpTypeStruct %_runtimearr_float);
module_with_buffer!(spaced: %Array = OpTypeRuntimeArray %uint  OpDecorate %Array ArrayStride 8  %Data = OpTypeStruct %Array);
module_with_buffer!(shifted: %Data = OpTypeStruct %_runtimearr_uint  OpMemberDecorate %Data 0 Offset 8);
module_with_buffer!(by_columns: %Data = OpTypeStruct %mat2v2float);
module_with_buffer!(by_rows: %Data = OpTypeStruct %mat2v2float  OpMemberDecorate %Data 0 RowMajor);

on_each_device!(a_type_of_a_fitting_size_must_also_have_the_layout, driver: "needs a Vulkan driver");
fn a_type_of_a_fitting_size_must_also_have_the_layout(device: Device) {
    let runner = device.runner().input(integers::bindings::DATA, &integers::Data { _0: [1, 2, 3, 4] });
    for words in [floats::WORDS, spaced::WORDS, shifted::WORDS] {
        assert_refused(runner.run(words), "the Rust value has another layout");
    }
    let outcome = runner.run(named::WORDS).unwrap();
    assert_eq!(outcome.output(named::bindings::DATA).unwrap().all, [1, 2, 3, 4]);
    assert_refused(outcome.output(floats::bindings::DATA), "have different layouts");
    assert_refused(outcome.output(spaced::bindings::DATA), "have different layouts");

    let matrix = by_rows::Data { _0: [[1.0, 2.0], [3.0, 4.0]] };
    let runner = device.runner().input(by_rows::bindings::DATA, &matrix);
    assert_eq!(runner.run(by_rows::WORDS).unwrap().output(by_rows::bindings::DATA).unwrap(), matrix);
    assert_refused(runner.run(by_columns::WORDS), "the Rust value has another layout");
}
