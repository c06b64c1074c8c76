//! Pointers of each kind, exact bounds, and a kernel's `printf`.

use serde_json::json;

use crate::{data_after, executor, kernel, messages, shader};

#[test]
fn a_generic_pointer_knows_its_memory_at_either_address_width() {
    let declarations = "%shared = OpVariable %_ptr_Workgroup_uint Workgroup  %null = OpConstantNull %_ptr_Workgroup_uint
        %mark = OpFunction %void None _  %p = OpFunctionParameter %_ptr_Generic_uint  %out = OpFunctionParameter %_ptr_CrossWorkgroup_uint
        %local = OpGenericCastToPtrExplicit %_ptr_Workgroup_uint %p Workgroup  %is_other = OpPtrEqual _ %local %null
        %kind = OpSelect %uint %is_other 100 200  %old = OpLoad _ %p  %sum = OpIAdd _ %old %kind  OpStore %out %sum
        OpReturn  OpFunctionEnd";
    let body = "%own = OpVariable %_ptr_Function_uint Function  %held = OpVariable %_ptr_Function__ptr_Generic_uint Function
        OpStore %own 5  OpStore %shared 6  %second = OpPtrAccessChain _ %data 1  %third = OpPtrAccessChain _ %data 2
        %a = OpPtrCastToGeneric %_ptr_Generic_uint %own  %call = OpFunctionCall _ %mark %a %data
        %b = OpPtrCastToGeneric %_ptr_Generic_uint %shared  OpStore %held %b  %b = OpLoad _ %held  %call = OpFunctionCall _ %mark %b %second
        %address = OpConvertPtrToU %ulong %second  %address = OpIAdd _ %address 4
        %c = OpConvertUToPtr %_ptr_Generic_uint %address  %call = OpFunctionCall _ %mark %c %third";
    for bits in [32, 64] {
        assert_eq!(
            data_after(executor().set("data", "[0, 0, 7]"), &kernel(bits, declarations, body)),
            json!([105, 206, 107])
        );
    }
}

#[test]
fn bounds_are_exact_through_a_vector_load_a_selection_and_a_call() {
    let read = "%read = OpFunction %uint None _  %from = OpFunctionParameter %_ptr_CrossWorkgroup_uint
        %four = OpExtInst %v4uint \"OpenCL.std\" vloadn %ulong_1 %from 4  %last = OpCompositeExtract _ %four 3
        OpReturnValue %last  OpFunctionEnd";
    let body = "%step = OpLoad _ %data  %far = OpPtrAccessChain _ %data %step  %stays = OpIEqual _ %step 0
        %chosen = OpSelect _ %stays %data %far  %a = OpFunctionCall _ %read %data  %b = OpFunctionCall _ %read %chosen
        %sum = OpIAdd _ %a %b  OpStore %data %sum";
    let text = kernel(64, read, body);
    let with_step = |step: i32| executor().set("data", "0..9").set("data[0]", step);
    assert_eq!(data_after(with_step(1), &text)[0], 7 + 8);
    for (step, index) in [(2, 9), (-5, -1), (1_000_000_000, 1_000_000_004)] {
        let error = with_step(step).run_file("test", &text).unwrap_err();
        assert_eq!(
            messages(&error),
            [format!("index {index} is outside an array of length 9 in `%data`, in invocation 0,0,0")]
        );
        assert_eq!(data_after(with_step(step).unchecked(true), &text)[0], 7, "a bad read gives zero");
    }
}

#[test]
fn a_variable_pointer_cannot_step_into_the_next_member() {
    let declarations = "OpCapability VariablePointers  %Pair = OpTypeStruct %_arr_uint_uint_3 %uint
        %pair = OpVariable %_ptr_Workgroup_Pair Workgroup";
    let body = "%neighbour = OpAccessChain _ %pair 1  OpStore %neighbour 9  %step = OpLoad _ %slot
        %middle = OpAccessChain _ %pair 0 1  %end = OpPtrAccessChain _ %middle 2  %target = OpPtrAccessChain _ %end %step
        OpStore %target 1  %kept = OpLoad _ %neighbour  OpStore %slot %kept";
    let text = shader(1, declarations, body);
    assert_eq!(data_after(executor().set("data", "[4294967295]"), &text), json!([9]));
    let error = executor().set("data", "[0]").run_file("test", &text).unwrap_err();
    assert_eq!(messages(&error), ["index 3 is outside an array of length 3 in `%pair`, in invocation 0,0,0"]);
    assert_eq!(
        data_after(executor().set("data", "[0]").unchecked(true), &text),
        json!([9]),
        "a bad write does nothing"
    );
}

#[test]
fn untyped_pointers_and_workgroup_blocks_see_the_same_bytes() {
    let declarations = r#"OpCapability UntypedPointersKHR  OpExtension "SPV_KHR_untyped_pointers"
        OpCapability WorkgroupMemoryExplicitLayoutKHR  OpCapability WorkgroupMemoryExplicitLayout8BitAccessKHR
        OpExtension "SPV_KHR_workgroup_memory_explicit_layout"
        %Words = OpTypeStruct %uint %uint  OpDecorate %Words Block  OpMemberDecorate %Words 0 Offset 0  OpMemberDecorate %Words 1 Offset 4
        %Byte = OpTypeStruct %uchar  OpDecorate %Byte Block  OpMemberDecorate %Byte 0 Offset 5
        %any = OpTypeUntypedPointerKHR Workgroup
        %words = OpVariable %_ptr_Workgroup_Words Workgroup  %raw = OpUntypedVariableKHR %any Workgroup %Byte
        OpDecorate %words Aliased  OpDecorate %raw Aliased"#;
    let body = "%second = OpAccessChain _ %words 1  %n = OpLoad _ %slot  OpStore %second %n
        %byte = OpUntypedAccessChainKHR %any %Byte %raw %uint_0  %old = OpLoad %uchar %byte  %new = OpIAdd _ %old 1
        OpStore %byte %new  %n = OpLoad _ %second  OpStore %slot %n";
    assert_eq!(
        data_after(executor().set("data", r#"["0x1122ff44"]"#), &shader(1, declarations, body)),
        json!([0x1122_0044])
    );
}

#[test]
fn a_program_variable_lasts_from_one_dispatch_to_the_next() {
    let declarations = "%calls = OpVariable %_ptr_CrossWorkgroup_uint CrossWorkgroup %uint_40";
    let body = "%n = OpLoad _ %calls  %n = OpIAdd _ %n 1  OpStore %calls %n  OpStore %data %n";
    assert_eq!(
        data_after(executor().set("data", "[0]").then(), &kernel(64, declarations, body)),
        json!([42])
    );
}

#[test]
fn a_kernel_prints_in_the_order_of_its_invocations() {
    let constant = |name: &str, text: &str| {
        let bytes = String::from_iter(text.bytes().chain([0]).map(|byte| format!(" %uchar_{byte}")));
        let array = format!("_arr_uchar_uint_{}", text.len() + 1);
        format!(
            "%{name}_text = OpConstantComposite %{array}{bytes}  %{name} = OpVariable %_ptr_UniformConstant_{array} UniformConstant %{name}_text\n"
        )
    };
    let declarations = constant("format", "%s %d: %v2hlf\n") + &constant("word", "item");
    let body = "%id = OpLoad _ %gl_GlobalInvocationID  %x = OpCompositeExtract _ %id 0  %pair = OpCompositeConstruct %v2float 0.5 2
        %f = OpAccessChain _ %format 0  %w = OpAccessChain _ %word 0  %later = OpIAdd _ %x 10
        %a = OpExtInst %uint \"OpenCL.std\" printf %f %w %x %pair  %b = OpExtInst %uint \"OpenCL.std\" printf %f %w %later %pair";
    let outcome = executor()
        .set("data", "[0]")
        .groups([2, 1, 1])
        .run_file("test", kernel(32, &declarations, body))
        .unwrap();
    assert_eq!(outcome.printed(), [0, 10, 1, 11].map(|number| format!("item {number}: 0.500000,2.000000\n")));
}

#[test]
fn what_it_lacks_is_refused_even_where_no_invocation_comes() {
    let declarations =
        "%again = OpFunction %void None _  %inner = OpFunctionCall _ %again  OpReturn  OpFunctionEnd";
    let body = "OpBranchConditional %false %never %done  %never = OpLabel  %call = OpFunctionCall _ %again  %done = OpLabel";
    let error = executor().set("data", "[0]").run_file("test", kernel(64, declarations, body)).unwrap_err();
    assert!(error.is_unsupported(), "{error}");
    assert_eq!(messages(&error), ["the built-in executor cannot run a function that calls itself"]);
}

#[test]
fn the_blocks_of_another_entry_point_do_not_make_variables_overlap() {
    let declarations = r#"OpCapability WorkgroupMemoryExplicitLayoutKHR  OpExtension "SPV_KHR_workgroup_memory_explicit_layout"
        %a = OpVariable %_ptr_Workgroup_uint Workgroup  %b = OpVariable %_ptr_Workgroup_uint Workgroup
        %Word = OpTypeStruct %uint  OpDecorate %Word Block  OpMemberDecorate %Word 0 Offset 0
        %block = OpVariable %_ptr_Workgroup_Word Workgroup
        OpEntryPoint GLCompute %other "other"  OpExecutionMode %other LocalSize 1 1 1
        %other = OpFunction %void None _  %member = OpAccessChain _ %block 0  OpStore %member 3  OpReturn  OpFunctionEnd"#;
    let text =
        shader(1, declarations, "OpStore %a 1  OpStore %b 2  %first = OpLoad _ %a  OpStore %slot %first");
    assert_eq!(data_after(executor().set("data", "[0]").entry("main"), &text), json!([1]));
}

/// The struct stands for a union with two words.
#[test]
fn a_struct_that_is_passed_by_value_is_a_copy_with_its_padding() {
    let declarations = "%Padded = OpTypeStruct %uchar %uint  OpDecorate %copy FuncParamAttr ByVal
        %take = OpFunction %uint None _  %copy = OpFunctionParameter %_ptr_Function_Padded
        %word = OpBitcast %_ptr_Function_uint %copy  %got = OpLoad _ %word  OpStore %word 0  OpReturnValue %got  OpFunctionEnd";
    let body = "%own = OpVariable %_ptr_Function_Padded Function  %words = OpBitcast %_ptr_Function_uint %own
        %n = OpLoad _ %data  OpStore %words %n  %a = OpFunctionCall _ %take %own  %b = OpFunctionCall _ %take %own
        %sum = OpIAdd _ %a %b  OpStore %data %sum";
    assert_eq!(
        data_after(executor().set("data", "[1000001]"), &kernel(64, declarations, body)),
        json!([2_000_002])
    );
}

#[test]
fn a_kernel_may_read_an_array_of_arrays_as_a_flat_one() {
    let run = |row, index: u32| {
        let body = format!(
            "%rows = OpVariable %_ptr_Function_Rows Function  %last = OpAccessChain _ %rows 2 0  OpStore %last 7
            %index = OpLoad _ %data  %cell = OpAccessChain _ %rows {row} %index  %n = OpLoad _ %cell  OpStore %data %n"
        );
        let text = kernel(64, "%Rows = OpTypeArray %_arr_uint_uint_4 %uint_3", &body);
        executor().set("data", format!("[{index}]")).run_file("test", text)
    };
    assert_eq!(run(0, 8).unwrap().value("data").unwrap(), json!([7]));
    assert_eq!(
        messages(&run(0, 12).unwrap_err()),
        ["index 3 is outside an array of length 3 in `%rows`, in invocation 0,0,0"]
    );
    assert_eq!(
        messages(&run(1, 4).unwrap_err()),
        ["index 4 is outside an array of length 4 in `%rows`, in invocation 0,0,0"]
    );
}
