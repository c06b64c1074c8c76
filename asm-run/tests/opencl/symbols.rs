//! Names and exports that a driver would take for clashing symbols.

use serde_json::json;

use crate::KIND;
use crate::device::{Device, on_each_device};

const NAMESAKE: &str = include_str!("../modules/entry-point-wraps-its-namesake.spvasm");
const FROM_CLANG: &str = include_str!("../modules/three-kernels-from-clang.spvasm");

on_each_device!(an_entry_point_may_wrap_a_function_of_its_own_name, driver: "needs an OpenCL driver");
fn an_entry_point_may_wrap_a_function_of_its_own_name(device: Device) {
    let without_name = NAMESAKE.replace(r#"OpName %empty "empty""#, "");
    let without_export = NAMESAKE.replace(r#"OpDecorate %empty LinkageAttributes "empty" Export"#, "");
    for text in [NAMESAKE, &without_name, &without_export] {
        let outcome = device.runner().set("arg0", "[0, 0]").run_file("namesake", text).unwrap();
        assert_eq!(outcome.value("arg0").unwrap(), json!([1, 0]));
    }
}

on_each_device!(each_of_several_kernels_from_clang_runs, driver: "needs an OpenCL driver");
fn each_of_several_kernels_from_clang_runs(device: Device) {
    let pair = device.runner().set("arg0", "[0, 0]");
    let runs = [
        (pair.clone().entry("fill").set("arg1", 3).groups([2, 1, 1]).unchecked(true), [7, 8]),
        (pair.clone().entry("both").set("arg1", "[3, 1]").set("arg2", "zeros:1").groups([2, 1, 1]), [12, 13]),
        (pair.entry("loc").trace(true), [8, 7]),
    ];
    for (runner, expected) in runs {
        assert_eq!(runner.run_file("clang", FROM_CLANG).unwrap().value("arg0").unwrap(), json!(expected));
    }
}

on_each_device!(functions_and_variables_may_share_any_name, driver: "needs an OpenCL driver");
fn functions_and_variables_may_share_any_name(device: Device) {
    let declarations = r#"OpName %one "work"  OpName %two "work"  OpName %table "work"  OpName %main "other"
        %table = OpVariable %_ptr_UniformConstant_uint UniformConstant %uint_400
        %one = OpFunction %uint None _  OpReturnValue 1  OpFunctionEnd
        %two = OpFunction %uint None _  OpReturnValue 20  OpFunctionEnd"#;
    let body = "%a = OpFunctionCall _ %one  %b = OpFunctionCall _ %two  %c = OpLoad _ %table
        %ab = OpIAdd _ %a %b  %sum = OpIAdd _ %ab %c  OpStore %data %sum";
    let outcome =
        device.runner().set("data", "[0]").run_file("names", KIND.text(declarations, body)).unwrap();
    assert_eq!(outcome.value("data").unwrap(), json!([421]));
}
