//! Undefined behaviour, which is a finding even if nothing uses the result.

use spirv_asm_run::Check::UndefinedBehavior;

use crate::twins::{Found, finds};
use crate::{buffer, kernel, shader, when, with_data};

/// In a workgroup of four. The body has `%i`, which is `%x` with a sign.
#[track_caller]
fn in_shader(declarations: &str, body: &str) -> Found {
    finds(
        UndefinedBehavior,
        &with_data(),
        &shader(4, declarations, &format!("%i = OpBitcast %int %x\n{body}")),
    )
}

#[track_caller]
fn in_kernel(declarations: &str, body: &str) -> Found {
    finds(UndefinedBehavior, &with_data().local([4, 1, 1]), &kernel(declarations, body))
}

#[test]
fn an_integer_division_by_zero() {
    for opcode in ["OpUDiv", "OpUMod", "OpSDiv", "OpSRem", "OpSMod"] {
        let body = format!("%by = OpBitwiseXor _ %x [[2 => 4]]\n %n = {opcode} _ %x %by ; here");
        in_shader("", &body).count(1).invocations(&[2]).says("division by zero").advises("divisor");
        in_kernel("", &body).count(1).invocations(&[2]);
    }
    let in_a_vector = "%by = OpCompositeConstruct %v3uint 1 1 [[%x => 1]]\n %n = OpUDiv _ %id %by ; here";
    in_shader("", in_a_vector).count(1).invocations(&[0]);
}

#[test]
fn a_division_of_the_lowest_integer_by_minus_one() {
    let body = "%low = OpIAdd _ %i [[-2147483648 => -2147483647]]\n %n = OpSDiv _ %low -1 ; here";
    in_shader("", body).count(1).invocations(&[0]).says("overflow");
}

#[test]
fn an_overflow_that_a_decoration_rules_out() {
    let overflows = [
        ("NoSignedWrap", "OpIAdd _ %i [[2147483645 => 2147483644]]", 3),
        ("NoSignedWrap", "OpISub _ [[-2147483646 => -2147483645]] %i", 3),
        ("NoSignedWrap", "OpIMul _ %i [[715827883 => 715827882]]", 3),
        ("NoSignedWrap", "OpShiftLeftLogical _ [[%int_268435456 => %int_268435455]] %x", 3),
        ("NoSignedWrap", "OpSNegate _ [[%lowest => %i]]", 0),
        ("NoUnsignedWrap", "OpIAdd _ %x [[4294967293 => 4294967292]]", 3),
        ("NoUnsignedWrap", "OpISub _ [[2 => 3]] %x", 3),
        ("NoUnsignedWrap", "OpIMul _ %x [[1431655766 => 1431655765]]", 3),
        ("NoUnsignedWrap", "OpShiftLeftLogical _ %x [[31 => 30]]", 2),
    ];
    for (decoration, instruction, first) in overflows {
        let body = format!("%lowest = OpIAdd _ %i -2147483648\n %n = {instruction} ; here");
        in_shader(&format!("OpDecorate %n {decoration}"), &body).invocations(&[first]).says(decoration);
    }
    in_shader("OpDecorate %n [[NoSignedWrap => NoUnsignedWrap]]", "%n = OpIAdd _ %i 2147483647 ; here")
        .count(3);
}

#[test]
fn reaching_unreachable() {
    let body = when("never", "OpUGreaterThan _ %x [[1 => 3]]", "OpUnreachable ; here");
    in_shader("", &body).count(2).invocations(&[2]).says("OpUnreachable");
}

#[test]
fn a_false_assumption() {
    in_kernel("", "%small = OpULessThan _ %x [[3 => 4]]\n OpAssumeTrueKHR %small ; here")
        .count(1)
        .invocations(&[3]);
}

#[test]
fn a_cluster_that_is_larger_than_the_subgroup() {
    let body = "%n = OpGroupNonUniformIAdd %uint Subgroup ClusteredReduce %x [[%uint_8 => %uint_4]] ; here";
    finds(UndefinedBehavior, &with_data().subgroup_size(4), &shader(8, "", body)).says("cluster");
}

#[test]
fn a_write_to_memory_that_is_not_writable() {
    for write in ["OpStore %slot 1", "%old = OpAtomicIAdd %uint %slot Device None 1"] {
        for decoration in
            ["OpDecorate %data NonWritable ; there", "OpMemberDecorate %Data 0 NonWritable ; there"]
        {
            let body = when("writer", "OpIEqual _ %x [[2 => 4]]", &format!("{write} ; here"));
            in_shader(decoration, &body).count(1).invocations(&[2]).element("%data[2]");
        }
    }
    let one_member = format!(
        "%Pair = OpTypeStruct %uint %uint  {}\n OpMemberDecorate %Pair 1 NonWritable ; there",
        buffer("pair", "Pair", 1)
    );
    in_shader(
        &one_member,
        "%member = OpAccessChain _ %pair [[1 => 0]]\n OpAtomicStore %member Device None 1 ; here",
    )
    .count(4);
}

#[test]
fn a_misaligned_access() {
    let stated = "%n = OpLoad _ %slot Aligned [[8 => 4]] ; here";
    in_kernel("", stated)
        .count(2)
        .invocations(&[1])
        .element("%data[1]")
        .says("misaligned")
        .advises("Aligned");
    let natural = "%bytes = OpBitcast %_ptr_CrossWorkgroup_uchar %slot  %moved = OpInBoundsPtrAccessChain _ %bytes [[2 => 4]]
        %word = OpBitcast %_ptr_CrossWorkgroup_uint %moved
        %n = OpLoad _ %word ; here";
    in_kernel("", natural).count(4).says("misaligned");
}

/// The push constants have two addresses, `%first` and `%second`.
fn with_addresses(declarations: &str, body: &str) -> String {
    let declarations = format!(
        "%Address = OpTypePointer PhysicalStorageBuffer %uint  %Push = OpTypeStruct %Address %Address
        %push = OpVariable %_ptr_PushConstant_Push PushConstant
        {declarations}"
    );
    let loads = "%at0 = OpAccessChain _ %push 0  %first = OpLoad _ %at0  %at1 = OpAccessChain _ %push 1  %second = OpLoad _ %at1";
    shader(1, &declarations, &format!("{loads}\n{body}"))
}

/// Only `%first` is set.
#[track_caller]
fn through_address(body: &str) -> Found {
    let runner = with_data().set("target", "zeros:4").set("push[0]", "&target");
    finds(UndefinedBehavior, &runner, &with_addresses("", body))
}

/// Stores to the address that `change` makes of `%number`, or in the twin to the element after it.
#[track_caller]
fn through_changed_address(change: &str) -> Found {
    through_address(&format!(
        "%number = OpConvertPtrToU %ulong %first  %number = [[{change} => OpIAdd _ %number 4]]
        %changed = OpConvertUToPtr %Address %number  OpStore %changed 1 Aligned 4 ; here"
    ))
}

#[test]
fn a_misaligned_address() {
    through_changed_address("OpIAdd _ %number 2").count(1).says("misaligned");
}

#[test]
fn a_wild_address_below_every_buffer() {
    through_changed_address("OpCopyObject _ %ulong_4096").count(1).says("0x1000");
}

#[test]
fn a_wild_address_above_every_buffer() {
    through_changed_address("OpIAdd _ %number 0x123400000000000").count(1);
}

#[test]
fn a_null_pointer() {
    through_address("%n = OpLoad _ [[%second => %first]] Aligned 4 ; here").count(1).says("null");
    let in_a_kernel = "%null = OpConstantNull %_ptr_CrossWorkgroup_uint";
    let body =
        "%is_last = OpIEqual _ %x [[3 => 4]]  %to = OpSelect _ %is_last %null %slot\n OpStore %to 1 ; here";
    in_kernel(in_a_kernel, body).count(1).invocations(&[3]).says("null");
}

#[test]
fn a_pointer_to_a_variable_of_a_function_that_has_returned() {
    let function = "%pick = OpFunction %_ptr_Function_uint None _  %outer = OpFunctionParameter %_ptr_Function_uint  %start = OpLabel
        %inner = OpVariable %_ptr_Function_uint Function ; there
        OpStore %inner 1  OpReturnValue [[%inner => %outer]]  OpFunctionEnd";
    let body = "%own = OpVariable %_ptr_Function_uint Function  %picked = OpFunctionCall _ %pick %own
        OpStore %picked 2 ; here";
    in_kernel(function, body).count(4).element("%inner").says("returned");
}

#[test]
fn restrict_variables_that_share_a_buffer() {
    let body = "OpStore %slot 1 ; there\n %again = OpAccessChain _ %view 0 %x  %n = OpLoad _ %again ; here";
    let declarations = format!(
        "{}  OpDecorate %data [[Restrict => Aliased]]  OpDecorate %view Aliased",
        buffer("view", "Data", 0)
    );
    in_shader(&declarations, body).count(4).says("Restrict");
}

#[test]
fn restrict_parameters_that_overlap() {
    let function = "OpDecorate %to FuncParamAttr NoAlias  %copy = OpFunction %void None _
        %to = OpFunctionParameter %_ptr_CrossWorkgroup_uint  %from = OpFunctionParameter %_ptr_CrossWorkgroup_uint
        %start = OpLabel  %n = OpLoad _ %from ; there
        OpStore %to %n ; here
        OpReturn  OpFunctionEnd";
    // The second call swaps the two, since the promise holds for one call at a time.
    let body = "%other = OpInBoundsPtrAccessChain _ %slot [[0 => 4]]
        %first = OpFunctionCall _ %copy %slot %other  %second = OpFunctionCall _ %copy %other %slot";
    in_kernel(function, body).count(8).element("%data[0]").says("Restrict");

    let function = "OpDecorate %to Restrict  OpDecorate %from Restrict  %copy = OpFunction %void None _
        %to = OpFunctionParameter %Address  %from = OpFunctionParameter %Address
        %start = OpLabel  %n = OpLoad _ %from Aligned 4 ; there
        OpStore %to %n Aligned 4 ; here
        OpReturn  OpFunctionEnd";
    let runner = with_data().set("target", "zeros:4").set("push", r#"["&target[1]", "&target[2]"]"#);
    let text = with_addresses(function, "%call = OpFunctionCall _ %copy %first [[%first => %second]]");
    finds(UndefinedBehavior, &runner, &text).count(1).element("target[1]");
}
