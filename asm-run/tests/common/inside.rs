//! Watches, prints and bounds, which work alike for shaders and kernels, on the executor and on a driver.

use serde_json::{Value, json};
use spirv_asm_run::{Outcome, Runner};

use crate::KIND;
use crate::device::{Device, on_each_device};

/// How the text of a shader or a kernel gets a buffer of numbers, `%data`, and its invocation's `%x`.
pub struct Kind {
    /// It takes four lines at most.
    pub preamble: &'static str,
    pub start: &'static str,
    /// What makes a pointer to an element, but for the index.
    pub element: &'static str,
}

/// The line on which a body starts, after declarations of one line.
const BODY: usize = 7;

impl Kind {
    /// `ELEMENT` in the body stands for [`Self::element`].
    pub fn text(&self, declarations: &str, body: &str) -> String {
        let (blank, body) =
            ("\n".repeat(5 - self.preamble.lines().count()), body.replace("ELEMENT", self.element));
        format!("{}{blank}{declarations}\n{}\n{body}\nOpReturn  OpFunctionEnd", self.preamble, self.start)
    }
}

fn values(outcome: &Outcome) -> Vec<Value> {
    outcome.watched().map(|it| it.value()).collect()
}

const COLLATZ: &str = "%slot = ELEMENT %x
    %n = OpLoad _ %slot
    %steps = OpCopyObject %uint 0
    %test = OpLabel  %more = OpUGreaterThan _ %n 1  OpBranchConditional %more %body %done
    %body = OpLabel  %steps = OpIAdd _ %steps 1  %bit = OpBitwiseAnd _ %n 1  %odd = OpIEqual _ %bit 1  OpBranchConditional %odd %up %down
    %up = OpLabel  %triple = OpIMul _ %n 3  %n = OpIAdd _ %triple 1  OpBranch %test
    %down = OpLabel  %n = OpShiftRightLogical _ %n 1  OpBranch %test
    %done = OpLabel  OpStore %slot %steps";

on_each_device!(a_watch_in_a_loop_shows_each_assignment_in_order, driver: "needs a driver");
fn a_watch_in_a_loop_shows_each_assignment_in_order(device: Device) {
    let (mut expected, mut steps) = (Vec::new(), Vec::new());
    for (x, mut n) in (0..).zip(1..=40) {
        let before = expected.len();
        expected.push(([x, 0, 0], BODY + 1, json!(n)));
        while n > 1 {
            let line;
            (line, n) = if n % 2 == 1 { (BODY + 5, 3 * n + 1) } else { (BODY + 6, n / 2) };
            expected.push(([x, 0, 0], line, json!(n)));
        }
        steps.push(expected.len() - before - 1);
    }
    let runner = device.runner().set("data", "1..=40").groups([40, 1, 1]);
    let run = |runner: Runner| {
        let outcome = runner.run_file("collatz", KIND.text("", COLLATZ)).unwrap();
        assert_eq!((outcome.value("data").unwrap(), outcome.has_overflowed()), (json!(steps), false));
        Vec::from_iter(
            outcome.watched().filter(|it| it.id() == "%n").map(|it| (it.invocation(), it.line(), it.value())),
        )
    };
    assert_eq!(run(runner.clone().unchecked(true)), []);
    assert_eq!(run(runner.clone().watch("%n")), expected);
    expected.retain(|it| it.0 == [26, 0, 0]);
    assert_eq!(run(runner.trace(true).invocation([26, 0, 0])), expected);
}

on_each_device!(no_value_is_lost_between_flushes, driver: "needs a driver");
/// More words than an invocation gathers at once, in a function that a loop calls.
fn no_value_is_lost_between_flushes(device: Device) {
    let mix = format!(
        "%mix = OpFunction %uint Pure _  %v = OpFunctionParameter %uint {} OpReturnValue %v  OpFunctionEnd",
        "%v = OpIAdd _ %v 3 ".repeat(300)
    );
    let body = format!(
        "%w = OpCopyObject _ %x  %again = OpLabel  %w = OpFunctionCall _ %mix %w {} %unused = OpFunctionCall _ %mix 0
        %more = OpULessThan _ %w 2000  OpBranchConditional %more %again %done  %done = OpLabel",
        "%w = OpIAdd _ %w 1 ".repeat(50)
    );
    let (mut w, mut expected) = (0, vec![0]);
    while w < 2000 {
        expected.extend(
            (0..=300).map(|step| w + 3 * step).chain(w + 900..=w + 950).chain((0..=300).map(|step| 3 * step)),
        );
        w += 950;
    }
    let outcome = device
        .runner()
        .set("data", "[0]")
        .watch("v")
        .watch("w")
        .run_file("long", KIND.text(&mix, &body))
        .unwrap();
    assert_eq!(values(&outcome), expected);
}

on_each_device!(a_full_log_says_so_and_changes_no_result, driver: "needs a driver");
fn a_full_log_says_so_and_changes_no_result(device: Device) {
    let body = "%slot = ELEMENT %x  %i = OpCopyObject %uint 0
        %again = OpLabel  %i = OpIAdd _ %i 1  %more = OpULessThan _ %i 600000  OpBranchConditional %more %again %done
        %done = OpLabel  OpStore %slot %i";
    let outcome = device
        .runner()
        .set("data", "zeros:2")
        .groups([2, 1, 1])
        .watch("i")
        .run_file("full", KIND.text("", body))
        .unwrap();
    assert_eq!((outcome.has_overflowed(), outcome.value("data").unwrap()), (true, json!([600_000, 600_000])));
    let first = Vec::from_iter(outcome.watched().filter(|it| it.invocation() == [0; 3]).map(|it| it.value()));
    assert!(first.iter().zip(0..).all(|(value, expected)| *value == expected));
    assert_eq!(outcome.watched().count(), 1 << 20);
}

on_each_device!(a_watch_shows_any_type_and_what_a_variable_is_given, driver: "needs a driver");
fn a_watch_shows_any_type_and_what_a_variable_is_given(device: Device) {
    let body = "%cells = OpVariable %_ptr_Function__arr_float_uint_2 Function
        %byte = OpUConvert %uchar %uint_456  %long = OpIMul %ulong %ulong_4294967296 3  %double = OpFDiv %f64 1 3
        %vector = OpCompositeConstruct %v3float 0.1 inf 2  %flag = OpIEqual _ %x 0
        %halves = OpCompositeConstruct %v2half 1.5 -0.25
        %all = OpCompositeConstruct %All %byte %long %vector %double
        OpStore %cells %nothing  %cell = OpAccessChain _ %cells 1  OpStore %cell 2.5";
    let declarations = r#"%f64 = OpTypeFloat 64  %All = OpTypeStruct %uchar %ulong %v3float %f64  %nothing = OpConstantNull %_arr_float_uint_2"#;
    let runner = ["flag", "halves", "all", "cells"]
        .into_iter()
        .fold(device.runner().set("data", "[0]"), Runner::watch);
    let outcome = runner.run_file("types", KIND.text(declarations, body)).unwrap();
    let all = json!([200, 3_u64 << 32, [0.1, "inf", 2.0], 1.0 / 3.0]);
    assert_eq!(
        values(&outcome),
        [json!(true), json!([1.5, -0.25]), all, json!([0.0, 0.0]), json!([0.0, 2.5])]
    );
}

on_each_device!(debug_printf_prints_as_c_does, driver: "needs a driver");
fn debug_printf_prints_as_c_does(device: Device) {
    let declarations = r#"%printf = OpExtInstImport "NonSemantic.DebugPrintf"  %format = OpString "%03u %d %#x: %5.2f%% [%v2g] %ul!"  %plain = OpString "done""#;
    let body = "%minus = OpISub _ %x 2  %pair = OpCompositeConstruct %v2float 0.5 1e10
        %p = OpExtInst %void %printf DebugPrintf %format %x %minus %uint_255 %float_3_14159 %pair %ulong_5000000000
        %q = OpExtInst %void %printf DebugPrintf %plain";
    let outcome = device
        .runner()
        .set("data", "[0]")
        .groups([2, 1, 1])
        .run_file("print", KIND.text(declarations, body))
        .unwrap();
    let line = |start| format!("{start} 0xff:  3.14% [0.5, 1e+10] 5000000000!");
    assert_eq!(outcome.printed(), [line("000 -2"), "done".into(), line("001 -1"), "done".into()]);
}

on_each_device!(an_index_outside_its_array_is_reported_once_memory_is_reached_through_it, driver: "needs a driver");
fn an_index_outside_its_array_is_reported_once_memory_is_reached_through_it(device: Device) {
    let body = |limit| {
        format!(
            "%own = OpVariable %_ptr_Function__arr_uint_uint_4 Function  %slot = ELEMENT %x
            %wanted = OpULessThan _ %x {limit}  OpBranchConditional %wanted %work %done  %work = OpLabel  %index = OpLoad _ %slot
            %cell = OpAccessChain _ %own %index  OpStore %cell 7  %seven = OpLoad _ %cell  OpStore %slot %seven  %done = OpLabel"
        )
    };
    let run = |data, limit| {
        device.runner().set("data", data).groups([8, 1, 1]).run_file("bounds", KIND.text("", &body(limit)))
    };
    assert_eq!(run("[0, 3, 1]", 3).unwrap().value("data").unwrap(), json!([7, 7, 7]));
    let error = run("[0, 4, 1000000000]", 6).unwrap_err();
    let found = Vec::from_iter(
        error
            .diagnostics()
            .iter()
            .map(|it| (it.code(), it.location().line(), it.message(), it.notes().join(""))),
    );
    let expected = [
        (
            BODY,
            "index 3 is outside an array of length 3 in `%data`, in invocation 3,0,0",
            "2 more invocations do the same",
        ),
        (
            BODY + 2,
            "index 4 is outside an array of length 4 in `%own`, in invocation 1,0,0",
            "1 more invocation does the same",
        ),
    ];
    assert_eq!(
        found,
        expected.map(|(line, message, note)| ("out_of_bounds", line, message, note.to_owned()))
    );
}

/// Each watched value as `%id[part]=value`.
pub fn writes(outcome: &Outcome) -> String {
    let shown = outcome.watched().map(|write| format!("{}{}={}", write.id(), write.part(), write.value()));
    Vec::from_iter(shown).join(" ")
}

on_each_device!(a_written_part_has_the_path_that_sets_it, driver: "needs a driver");
fn a_written_part_has_the_path_that_sets_it(device: Device) {
    let declarations = r#"%Wrapped = OpTypeStruct %_arr_uint_uint_3  OpMemberName %Wrapped 0 "hidden"
        %Light = OpTypeStruct %uint %v3float %Wrapped  OpMemberName %Light 1 "colour"
        %Lights = OpTypeArray %Light %uint_4  %Pointer = OpTypePointer Workgroup %Lights
        %lights = OpVariable %Pointer Workgroup"#;
    let body = "%next = OpIAdd _ %x 1  %narrow = OpUConvert %ushort %next
        %light = OpAccessChain _ %lights %next  %copy = OpCopyObject _ %light
        %red = OpAccessChain _ %copy 1 0  OpStore %red 0.5
        %cell = OpAccessChain _ %lights 3 2 0 %narrow  OpStore %cell 7
        %slot = ELEMENT %x  OpStore %slot 9";
    let runner = device.runner().set("data", "zeros:2").groups([2, 1, 1]).invocation([1, 0, 0]);
    let runner = ["lights", "light", "data"].into_iter().fold(runner, Runner::watch);
    let outcome = runner.run_file("parts", KIND.text(&declarations.replace('\n', ""), body)).unwrap();
    assert_eq!(
        writes(&outcome),
        "%lights[2].colour[0]=0.5 %light.colour[0]=0.5 %lights[3][2][2]=7 %data[1]=9"
    );
    let last = outcome.watched().last().unwrap();
    assert_eq!(last.opcode(), "OpStore");
    assert_eq!(last.to_string(), format!("line {}: %data[1] = 9, in invocation 1,0,0", BODY + 4));
}

on_each_device!(a_path_that_is_too_long_is_shown_as_unknown, driver: "needs a driver");
fn a_path_that_is_too_long_is_shown_as_unknown(device: Device) {
    for (copies, expected) in [(63, "%data[0]=9"), (64, "%data[?]=9")] {
        let chain = String::from_iter((0..copies).map(|n| format!("%p{} = OpCopyObject _ %p{n} ", n + 1)));
        let text = KIND.text("", &format!("%p0 = ELEMENT %x  {chain} OpStore %p{copies} 9"));
        let outcome = device.runner().set("data", "[0]").watch("data").run_file("long", text).unwrap();
        assert_eq!(writes(&outcome), expected);
    }
}

on_each_device!(each_watched_pointer_shows_every_write_through_it, driver: "needs a driver");
fn each_watched_pointer_shows_every_write_through_it(device: Device) {
    let functions = "%read = OpFunction %uint None _  %from = OpFunctionParameter %_ptr_Function_uint  %got = OpLoad _ %from \
        OpReturnValue %got  OpFunctionEnd  %write = OpFunction %void None _  %to = OpFunctionParameter %_ptr_Function_uint \
        OpStore %to 6  OpReturn  OpFunctionEnd";
    let body = "%own = OpVariable %_ptr_Function_uint Function  %slot = ELEMENT %x  OpStore %slot 1
        %old = OpAtomicIAdd %uint %slot Device None 3
        OpStore %own 5  %five = OpFunctionCall _ %read %own  %done = OpFunctionCall _ %write %own  OpCopyMemory %slot %own";
    let runner = ["data", "slot", "own"].into_iter().fold(device.runner().set("data", "[0]"), Runner::watch);
    let outcome = runner.run_file("writes", KIND.text(functions, body)).unwrap();
    assert_eq!(writes(&outcome), "%data[0]=1 %slot=1 %data[0]=4 %slot=4 %own=5 %own=6 %data[0]=6 %slot=6");
}
