//! The limits on the code that a run adds. No driver is needed.

use spirv_asm::Assembler;
use spirv_asm_run::program::{Launch, Program, ReadOptions, Watching};

/// The number of places that log, or the refusal. Without any id to watch, every value is.
fn instrument(declarations: &str, code: &str, ids: &[String]) -> Result<usize, String> {
    let text = format!(
        "; spvasm: --infer\nOpEntryPoint GLCompute %main \"main\"  OpExecutionMode %main LocalSize 1 1 1
        {declarations}\n%main = OpFunction %void None _\n{code}OpReturn  OpFunctionEnd"
    );
    let options = ReadOptions { assembler: &Assembler::new(), entry: None, to_be_watched: true };
    let watching = Watching { ids, traces: ids.is_empty(), invocation: None, is_checked: true };
    let outcome = Program::read(&[("in", text.as_bytes())], options).map(|program| {
        program.instrument(watching, Launch { invocations: [1; 3], extents: &[] }).map(|it| it.probes.len())
    });
    outcome.unwrap_or_else(|error| panic!("{error}")).map_err(|error| error.to_string())
}

fn each(count: usize, part: impl Fn(usize) -> String) -> String {
    (0..count).map(part).collect()
}

#[test]
fn too_many_watched_scalars_are_refused() {
    let trace =
        |count| instrument("", &each(count, |n| format!("%v{n} = OpUndef %_arr_uint_uint_256\n")), &[]);
    assert_eq!(trace(4), Ok(4));
    let error = trace(5000).unwrap_err();
    assert!(error.contains("more than 1048576 scalars") && error.contains("%v4096 ="), "{error}");
}

#[test]
fn too_many_checked_indexes_are_refused() {
    let arrays = each(64, |n| format!("%t{} = OpTypeArray %t{n} %uint_1\n", n + 1));
    let store = |count| {
        let code = format!(
            "%cell = OpVariable %_ptr_Function_t64 Function  %x = OpUndef %t0  %p = OpAccessChain _ %cell{}\n{}",
            " %x".repeat(64),
            each(count, |n| format!("OpStore %p %x ; store {n}\n"))
        );
        instrument(&format!("%t0 = OpTypeInt 32 1\n{arrays}"), &code, &[])
    };
    assert_eq!(store(4), Ok(1));
    let error = store(17_000).unwrap_err();
    assert!(error.contains("more than 1048576 indexes") && error.contains("; store 16384"), "{error}");
}

#[test]
fn a_pointer_is_made_from_64_watched_ones_and_no_more() {
    let watch = |count: usize| {
        let copies = each(count - 1, |n| format!("%p{} = OpCopyObject _ %p{n}\n", n + 1));
        let code =
            format!("%p0 = OpVariable %_ptr_Function_uint Function\n{copies}OpStore %p{} 1\n", count - 1);
        instrument("", &code, &Vec::from_iter((0..count).map(|n| format!("p{n}"))))
    };
    assert_eq!(watch(64), Ok(64));
    assert!(watch(65).unwrap_err().contains("made from more than 64 that are watched"));
}

#[test]
fn a_type_that_lies_too_deep_in_one_value_can_be_watched_in_another() {
    let structs = each(100, |n| format!("%t{} = OpTypeStruct %t{n}\n", n + 1));
    let code = "%deepest = OpUndef %t100  %too_deep = OpUndef %t65  %deep = OpUndef %t64\n";
    assert_eq!(instrument(&format!("%t0 = OpTypeInt 32 0\n{structs}"), code, &[]), Ok(1));
}
