//! Buffer addresses, and the size of subgroups.

use std::fs;
use std::process::Command;

use crate::device::{Device, on_each_device};
use crate::{Ran, command, finish, folder_with, run, with_comments};

const COPY: &str = include_str!("../../../examples/tests/addresses.spvasm");

/// Compiles GLSL with glslang, and runs it.
fn run_glsl(device: Device, source: &str, flags: &str) -> Ran {
    let start = "#version 460\n#extension GL_EXT_buffer_reference2 : require
        #extension GL_EXT_shader_explicit_arithmetic_types_int64 : require\n#extension GL_KHR_shader_subgroup_basic : require\n";
    let folder = folder_with(&[]);
    fs::write(folder.path().join("in.comp"), [start, source].concat()).unwrap();
    let compiled = finish(Command::new("glslang").current_dir(folder.path()).args([
        "--target-env",
        "vulkan1.2",
        "in.comp",
    ]));
    assert_eq!(compiled.code, 0, "{}", compiled.stdout);
    finish(&mut device.command(folder.path(), &format!("comp.spv {flags}")))
}

#[test]
fn an_address_must_lead_somewhere() {
    let mistakes = [
        ("", "no input has one"),
        ("--set push.from=&source", "needs its own `--set source=VALUE`"),
        ("--set push.from=&source --set source=0..4 --set target=0..4", "nothing is called `target`"),
        ("--set push.from=&source[4] --set source=0..4", "which has 4 elements"),
        ("--set push.from=&push", "is no buffer"),
        ("--set push.from=&source --set source=[&source]", "f32, which cannot hold the address"),
        ("--buffer source=%Push", "does not say how far apart"),
        ("--buffer source=%Push:8", "cannot lie 8 apart"),
        ("--buffer push=f32", "cannot be called `push`"),
        ("--buffer source=%Flaots", "which the module does not have"),
    ];
    for (flags, message) in mistakes {
        run(&with_comments(COPY, ""), flags).assert(1, message);
    }
}

on_each_device!(a_list_is_followed_and_its_links_are_compared, builtin: "needs glslang", driver: "needs a Vulkan driver and glslang");
/// The list ends in a node, since lavapipe reads through the null address that would end the loop.
fn a_list_is_followed_and_its_links_are_compared(device: Device) {
    let reverse = "layout(buffer_reference) buffer Node;
        layout(buffer_reference) buffer Node { Node next; uint value; };
        layout(binding = 0) buffer List { Node head; Node end; uint sum; } list;
        void main() {
            Node done = list.end;
            for (Node node = list.head; node.value != 0;) {
                Node next = node.next;
                list.sum += node.value;
                node.next = done;
                done = node;
                node = next;
            }
            list.head = done;
        }";
    let inputs = "--set list.head=&a --set list.end=&end --set end=[&end,0] --set c=[&end,100] --set a=[&b,1] --set b=[&c,10]";
    run_glsl(
        device,
        reverse,
        &format!("{inputs} --expect list=[&c,_,111] --expect b.next=&a --expect a=[&end,1]"),
    )
    .assert(0, "");
    run_glsl(device, reverse, &format!("{inputs} --expect b.next=&c"))
        .assert(1, "`b.next` is not what is expected");
}

on_each_device!(an_integer_holds_the_address_of_a_bound_or_a_declared_buffer, builtin: "needs glslang", driver: "needs a Vulkan driver and glslang");
fn an_integer_holds_the_address_of_a_bound_or_a_declared_buffer(device: Device) {
    let source = "layout(buffer_reference, buffer_reference_align = 4) buffer Number { float value; };
        layout(push_constant) uniform Push { uint64_t from; uint64_t to; };
        layout(binding = 0) readonly buffer Bound { float numbers[]; } bound;
        void main() { Number(to)[1].value = Number(from).value + bound.numbers[0]; }";
    let inputs = "--set push=[&bound[2],&out] --set bound=5..8 --set out=zeros:2";
    run_glsl(device, source, &format!("{inputs} --buffer out=f32 --expect out=[0,12]")).assert(0, "");
    run_glsl(device, source, inputs).assert(1, "`--buffer out=f32`");
}

on_each_device!(an_array_of_structs_has_the_stride_that_is_given, builtin: "needs glslang", driver: "needs a Vulkan driver and glslang");
fn an_array_of_structs_has_the_stride_that_is_given(device: Device) {
    let source = "layout(buffer_reference) buffer Node { vec4 place; uint value; };
        layout(binding = 0) buffer List { Node first; uint found; } list;
        void main() { list.found = list.first[1].value; }";
    let inputs = r#"--set list.first=&nodes --set nodes=[{"value":1},{"value":2}] --expect list.found=2"#;
    run_glsl(device, source, &format!("{inputs} --buffer nodes=Node:32")).assert(0, "");
}

on_each_device!(a_buffer_whose_address_is_overridden_is_left_out, driver: "needs a Vulkan driver");
fn a_buffer_whose_address_is_overridden_is_left_out(device: Device) {
    device.run(COPY, "--set push=[&other,&target] --set other=0..4 --expect target=0..4").assert(0, "");
}

on_each_device!(an_address_stays_valid_for_later_dispatches, driver: "needs a Vulkan driver");
fn an_address_stays_valid_for_later_dispatches(device: Device) {
    let comments = "run: --set push=[&a, &b] --set a=0..4 --set b=zeros:4
        then: --set push=[&b, &c] --set b[0]=9 --set c=zeros:4 --expect c=[9, 1, 2, 3]";
    device.run(&with_comments(COPY, comments), "").assert(0, "");
    device
        .run(&with_comments(COPY, &format!("{comments}\nthen: --set b=0..8")), "")
        .assert(1, "its address is in use");
}

#[test]
#[ignore = "needs lavapipe and glslang"]
fn a_subgroup_of_a_driver_has_the_size_that_is_listed_and_no_other() {
    let listed = finish(&mut command(".".as_ref(), "--list-devices")).stdout;
    let size = listed
        .split_once("\nVulkan 0: ")
        .unwrap()
        .1
        .split_once("subgroups of ")
        .unwrap()
        .1
        .split(')')
        .next()
        .unwrap();
    let source = "layout(binding = 0) buffer Out { uint size; }; void main() { size = gl_SubgroupSize; }";
    run_glsl(Device::Driver, source, &format!("--subgroup-size {size} --expect 0.0={size}")).assert(0, "");
    run_glsl(Device::Driver, source, "--subgroup-size 128").assert(1, "cannot have subgroups of 128");
}
