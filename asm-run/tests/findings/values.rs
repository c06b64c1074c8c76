//! Undefined values: where they are made, how they travel, and where they matter.

use spirv_asm_run::Check::UndefinedValue;

use crate::twins::{Found, finds};
use crate::{kernel, shader, when, with_data};

/// In a workgroup of four.
#[track_caller]
fn undefined(declarations: &str, body: &str) -> Found {
    finds(UndefinedValue, &with_data(), &shader(4, declarations, body))
}

/// `code` makes `%value`, which is stored. It has `%f`, which is `%x` as a float.
#[track_caller]
fn stored(code: &str) -> Found {
    let body = format!(
        "%f = OpConvertUToF %float %x  %i = OpBitcast %int %x
        {code} ; there
        %bits = OpBitcast %uint %value  OpStore %slot %bits ; here"
    );
    undefined("", &body)
}

#[test]
fn a_local_or_private_variable_starts_undefined() {
    let reading = "%n = OpLoad _ %v ; there\n OpStore %slot %n ; here";
    let local = format!("%v = OpVariable %_ptr_Function_uint Function [[=> %uint_7]] ; there\n{reading}");
    undefined("", &local).count(4).invocations(&[0]).element("%data[0]").advises("initializer");
    undefined("%v = OpVariable %_ptr_Private_uint Private [[=> %uint_7]] ; there", reading).count(4);
}

#[test]
fn only_the_unwritten_part_of_a_variable_is_undefined() {
    let array = "%v = OpVariable %_ptr_Function__arr_uint_uint_4 Function ; there
        %written = OpAccessChain _ %v [[2 => %x]]  OpStore %written 7
        %own = OpAccessChain _ %v %x  %n = OpLoad _ %own ; there
        OpStore %slot %n ; here";
    undefined("", array).count(3);
    let on_one_path = format!(
        "%v = OpVariable %_ptr_Function_uint Function ; there
        {}  %n = OpLoad _ %v  OpStore %slot %n ; here",
        when("set", "OpULessThan _ %x [[3 => 4]]", "OpStore %v 7")
    );
    undefined("", &on_one_path).count(1).invocations(&[3]).element("%data[3]");
}

#[test]
fn a_local_variable_is_undefined_again_in_each_call() {
    let function = format!(
        "%get = OpFunction %uint None _  %sets = OpFunctionParameter %uint  %start = OpLabel
        %v = OpVariable %_ptr_Function_uint Function ; there
        {}  %held = OpLoad _ %v  OpReturnValue %held  OpFunctionEnd",
        when("set", "OpIEqual _ %sets 1", "OpStore %v 7")
    );
    let body = "%first = OpFunctionCall _ %get %uint_1  OpStore %slot %first
        %second = OpFunctionCall _ %get [[%uint_0 => %uint_1]]  OpStore %slot %second ; here";
    undefined(&function, body).count(4);
}

#[test]
fn workgroup_memory_starts_undefined_in_each_workgroup() {
    let tile = "%tile = OpVariable %_ptr_Workgroup_uint Workgroup ; there";
    let body = format!(
        "{}  OpControlBarrier Workgroup Workgroup AcquireRelease|WorkgroupMemory
        %n = OpLoad _ %tile ; there
        OpStore %slot %n ; here",
        when("first", "OpULessThan _ %x [[2999 => 3000]]", "OpStore %tile 7")
    );
    let runner = with_data().set("data", "zeros:3000").groups([3000, 1, 1]);
    finds(UndefinedValue, &runner, &shader(1, tile, &body)).count(1).invocations(&[2999]).advises("barrier");

    let counter = "%zero = OpConstantNull %uint  %tile = OpVariable %_ptr_Workgroup_uint Workgroup [[=> %zero]] ; there";
    undefined(counter, "%n = OpAtomicIAdd %uint %tile Workgroup None 1  OpStore %slot %n ; here").count(4);
}

#[test]
fn undef_and_a_shuffle_without_a_source_are_undefined() {
    stored("%value = [[OpUndef %float => OpCopyObject _ %f]]").count(4);
    stored("%pair = OpVectorShuffle %v2uint %id %id 0 0xFFFFFFFF  %n = OpCompositeExtract _ %pair [[1 => 0]]  %value = OpBitcast %int %n")
        .count(4);
}

#[test]
fn a_shift_or_a_bit_field_beyond_the_width_is_undefined() {
    for opcode in ["OpShiftLeftLogical", "OpShiftRightLogical", "OpShiftRightArithmetic"] {
        stored(&format!("%by = OpIAdd _ %x [[29 => 28]]  %value = {opcode} _ %i %by"))
            .count(1)
            .invocations(&[3])
            .says("shift");
    }
    stored("%by = OpIAdd _ %x [[62 => 60]]  %wide = OpShiftLeftLogical _ %long_1 %by  %value = OpSConvert %int %wide").count(2);
    for field in ["OpBitFieldUExtract _ %i", "OpBitFieldSExtract _ %i", "OpBitFieldInsert _ %i %i"] {
        stored(&format!("%value = {field} %x [[30 => 29]]")).count(1).invocations(&[3]);
    }
}

/// The floats next to 2^31 are 128 below it and 256 above it.
#[test]
fn a_conversion_that_does_not_fit_is_undefined() {
    let unsigned = |number| format!("{number}  %n = OpConvertFToU %uint %g  %value = OpBitcast %int %n");
    stored(&unsigned("%g = OpFSub _ %f [[1 => 0.99]]")).count(1).invocations(&[0]).says("does not fit");
    stored(&unsigned("%g = OpFAdd _ %f [[4294967296 => 4294967040]]")).count(4);
    for number in ["OpFAdd _ %f [[2147483648 => 2147483520]]", "OpFSub _ %f [[2147483904 => 2147483648]]"] {
        stored(&format!("%g = {number}  %value = OpConvertFToS %int %g")).count(4);
    }
    stored("%nan = OpBitcast %float [[%uint_2143289344 => %uint_0]]  %value = OpConvertFToS %int %nan")
        .count(4);
}

#[test]
fn a_function_outside_its_domain_is_undefined() {
    // `%g` is `%f` plus the offset. The last column has the one invocation for which that is outside.
    let functions = [
        ("Sqrt %g", "[[-1 => 0]]", 0),
        ("InverseSqrt %g", "[[-0.5 => 0.5]]", 0),
        ("Log %g", "[[-0.5 => 0.5]]", 0),
        ("Log2 %g", "[[-0.5 => 0.5]]", 0),
        ("Acosh %g", "[[0.5 => 1]]", 0),
        ("Asin %quarter", "[[2 => 1]]", 3),
        ("Acos %quarter", "[[-5 => -4]]", 0),
        ("Atanh %quarter", "[[1 => 0.5]]", 3),
        ("Pow %g 2", "[[-1 => 0]]", 0),
        ("Pow 0 %g", "[[0 => 1]]", 0),
        ("Atan2 %g 0", "[[-2 => 1]]", 2),
        ("FClamp %f %g 3", "[[1 => 0]]", 3),
        ("SmoothStep %g 4 %f", "[[1 => 0]]", 3),
    ];
    for (function, offset, outside) in functions {
        let code = format!(
            r#"%g = OpFAdd _ %f {offset}  %quarter = OpFMul _ %g 0.25  %value = OpExtInst %float "GLSL.std.450" {function}"#
        );
        stored(&code).count(1).invocations(&[outside]);
    }
    stored(r#"%value = OpExtInst %int "GLSL.std.450" SClamp 1 %i [[2 => 3]]"#).count(1).invocations(&[3]);
    stored("%g = OpFAdd _ %f [[0 => 1]]  %value = OpFMod %float %float_5 %g").count(1).invocations(&[0]);
    stored("%j = OpISub _ %i [[1 => 0]]  %value = OpSMod _ %j 7").count(1).says("maintenance8");
}

/// OpenCL defines the square root of a negative number as NaN, but not a clamp to an empty range.
#[test]
fn a_kernel_has_the_domains_of_opencl() {
    let body = r#"%f = OpConvertUToF %float %x  %g = OpFSub _ %f 2
        %value = OpExtInst %float "OpenCL.std" [[fclamp %f %g %float_0 => sqrt %g]] ; there
        %bits = OpBitcast %uint %value  OpStore %slot %bits ; here"#;
    finds(UndefinedValue, &with_data().local([4, 1, 1]), &kernel("", body)).count(1).invocations(&[3]);
}

#[test]
fn the_value_of_an_inactive_lane_is_undefined() {
    let reads = [
        ("OpGroupNonUniformShuffle _ Subgroup %x [[3 => 2]]", 3),
        ("OpGroupNonUniformBroadcast _ Subgroup %x [[3 => 2]]", 3),
        ("OpGroupNonUniformShuffleXor _ Subgroup %x [[1 => 0]]", 1),
        ("OpGroupNonUniformShuffleDown _ Subgroup %x [[1 => 0]]", 1),
        ("OpGroupNonUniformShuffleUp _ Subgroup %x [[2 => 0]]", 2),
    ];
    for (read, count) in reads {
        let code = format!("%n = {read} ; there\n OpStore %slot %n ; here");
        undefined("", &when("active", "OpULessThan _ %x 3", &code)).count(count).says("inactive");
    }
}

const SOURCE: &str = "%bad = OpUndef %uint ; there";

#[test]
fn an_undefined_value_matters_in_a_branch() {
    let branch = "%test = OpIEqual _ [[%bad => %x]] 1\n OpBranchConditional %test %then %end ; here
        %then = OpLabel  OpStore %slot 1  %end = OpLabel";
    undefined(SOURCE, branch).count(4).says("branch");
    let switch =
        "OpSwitch [[%bad => %x]] %end 1 %then ; here\n %then = OpLabel  OpStore %slot 1  %end = OpLabel";
    undefined(SOURCE, switch).count(4).says("branch");
}

#[test]
fn an_undefined_value_matters_in_an_address() {
    let accesses = ["%n = OpLoad _ %cell", "%n = OpAtomicIAdd %uint %cell Device None 1"];
    for access in accesses {
        let body = format!(
            "%index = OpBitwiseAnd _ [[%bad => %x]] 3  %cell = OpAccessChain _ %data 0 %index\n {access} ; here"
        );
        undefined(SOURCE, &body).count(4).says("address");
    }
    let local =
        "%v = OpVariable %_ptr_Function__arr_uint_uint_4 Function  %cell = OpAccessChain _ %v [[%bad => %x]]
        OpStore %cell 1 ; here";
    undefined(SOURCE, local).count(4).says("address");
}

#[test]
fn an_undefined_value_matters_in_any_write_to_a_buffer() {
    let writes = [
        "OpStore %slot %n",
        "OpAtomicStore %slot Device None %n",
        "%old = OpAtomicIAdd %uint %slot Device None %n",
        "%old = OpAtomicExchange %uint %slot Device None %n",
        "%v = OpVariable %_ptr_Function_uint Function  OpStore %v %n  OpCopyMemory %slot %v",
    ];
    for write in writes {
        let body =
            format!("%is_last = OpIEqual _ %x [[3 => 4]]  %n = OpSelect _ %is_last %bad %x\n {write} ; here");
        undefined(SOURCE, &body).count(1).invocations(&[3]).element("%data[3]");
    }
}

/// In each twin the undefined value takes the same way, and only the defined one beside it is stored.
#[test]
fn copying_keeps_a_value_undefined_and_is_no_finding() {
    let declarations = format!(
        "{SOURCE}
        %tile = OpVariable %_ptr_Workgroup__arr_v2uint_uint_4 Workgroup
        %same = OpFunction %v2uint None _  %given = OpFunctionParameter %v2uint  OpReturnValue %given  OpFunctionEnd"
    );
    let copies = [
        "%copy = OpCopyObject _ %pair",
        "%copy = OpFunctionCall _ %same %pair",
        "%copy = OpIAdd _ %pair 1",
        "%copy = OpVectorShuffle %v2uint %id %pair 3 4",
        "%floats = OpBitcast %v2float %pair  %copy = OpBitcast %v2uint %floats",
        "%wide = OpBitcast %ulong %pair  %copy = OpBitcast %v2uint %wide",
        "%copy = OpGroupNonUniformShuffleXor _ Subgroup %pair 1",
        "%v = OpVariable %_ptr_Function_v2uint Function  %w = OpVariable %_ptr_Function_v2uint Function
        OpStore %v %pair  OpCopyMemory %w %v  %copy = OpLoad _ %w",
        "%own = OpAccessChain _ %tile %x  OpStore %own %pair  OpControlBarrier Workgroup Workgroup AcquireRelease|WorkgroupMemory
        %opposite = OpISub _ 3 %x  %theirs = OpAccessChain _ %tile %opposite  %copy = OpLoad _ %theirs",
    ];
    for copy in copies {
        let body = format!(
            "%pair = OpCompositeConstruct %v2uint %bad %x  {copy}
            %n = OpCompositeExtract _ %copy [[0 => 1]]  OpStore %slot %n ; here"
        );
        undefined(&declarations, &body).count(4);
    }
}

#[test]
fn bits_that_are_masked_away_are_no_finding() {
    let masks = [
        "%n = OpBitwiseAnd _ %bad [[1 => 0]]",
        "%n = OpBitwiseOr _ %bad [[0x7FFFFFFF => 0xFFFFFFFF]]",
        "%low = OpBitwiseAnd _ %bad 0xFF  %n = OpShiftRightLogical _ %low [[7 => 8]]",
        "%high = OpShiftLeftLogical _ %bad 16  %both = OpBitwiseOr _ %high %x  %n = OpBitwiseAnd _ %both [[0x1FFFF => 0xFFFF]]",
        "%high = OpShiftLeftLogical _ %bad [[15 => 16]]  %short = OpUConvert %ushort %high  %n = OpUConvert %uint %short",
        "%filled = OpBitFieldInsert _ %bad %x 8 8  %n = OpBitFieldUExtract _ %filled 8 [[9 => 8]]",
        "%odd = OpIEqual _ %bad 1  %small = OpULessThan _ %x [[4 => 0]]  %both = OpLogicalAnd _ %odd %small  %n = OpSelect %uint %both 1 2",
    ];
    for mask in masks {
        undefined(SOURCE, &format!("{mask}\n OpStore %slot %n ; here")).count(4);
    }
}

#[test]
fn a_value_that_is_not_selected_is_no_finding() {
    let choices = [
        "%takes = OpIEqual _ %x [[2 => 4]]  %n = OpSelect _ %takes %bad %x".into(),
        format!("%n = OpCopyObject _ %x  {}", when("taken", "OpIEqual _ %x [[2 => 4]]", "%n = OpCopyObject _ %bad")),
        "%four = OpCompositeConstruct %v4uint %x %x %bad %x  %lane = OpBitwiseAnd _ %x [[3 => 1]]  %n = OpVectorExtractDynamic _ %four %lane".into(),
    ];
    for choice in choices {
        undefined(SOURCE, &format!("{choice}\n OpStore %slot %n ; here")).count(1).invocations(&[2]);
    }
    let guarded = "%by = OpIAdd _ %x 30  %shifted = OpShiftLeftLogical _ %x %by ; there
        %fits = OpULessThan _ %by [[33 => 32]]  %n = OpSelect _ %fits %shifted 0  OpStore %slot %n ; here";
    undefined("", guarded).count(1).invocations(&[2]);
}
