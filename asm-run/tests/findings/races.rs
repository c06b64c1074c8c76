//! Which accesses conflict, and what a finding says of them.

use spirv_asm_run::Check::{DataRace, SameValueRace};

use crate::twins::{Found, finds};
use crate::{buffer, kernel, shader, when, with_data};

/// Invocation 0 runs the first code, and invocation 1 the second. `%cell` is `%data[9]`.
fn pair(first: &str, second: &str) -> String {
    let first = when("first", "OpIEqual _ %x 0", first);
    let second = when("second", "OpIEqual _ %x 1", second);
    format!("%cell = OpAccessChain _ %data 0 9  {first}{second}")
}

#[track_caller]
fn race(declarations: &str, body: &str) -> Found {
    finds(DataRace, &with_data(), &shader(2, declarations, body))
}

#[test]
fn two_accesses_race_if_one_writes_and_one_is_not_atomic() {
    let read = "%n = OpLoad _ CELL";
    let write = "OpStore CELL %x";
    let atomic_read = "%n = OpAtomicLoad %uint CELL Device None";
    let atomic_write = "OpAtomicStore CELL Device None %x";
    let update = "%n = OpAtomicIAdd %uint CELL Device None 1";
    // The first, the second, and the second of the twin.
    let rows = [
        (write, read, "%n = OpLoad _ %slot"),
        (write, write, "OpStore %slot %x"),
        (read, write, read),
        (read, update, atomic_read),
        (atomic_read, write, read),
        (atomic_write, read, atomic_read),
        (update, read, update),
        (update, write, atomic_write),
    ];
    for (first, second, harmless) in rows {
        let body = pair(&format!("{first} ; there"), &format!("[[{second} => {harmless}]] ; there"));
        race("", &body.replace("CELL", "%cell")).count(1).invocations(&[0, 1]).element("%data[9]");
    }
}

#[test]
fn a_race_says_how_far_apart_its_invocations_are() {
    let body = pair("OpStore %cell 1 ; there", "%n = OpLoad _ [[%cell => %slot]] ; there");
    let text = |width| shader(width, "", &body);
    finds(DataRace, &with_data(), &text(2))
        .says("one subgroup")
        .advises("OpControlBarrier")
        .advises("UniformMemory");
    finds(DataRace, &with_data().subgroup_size(1), &text(2))
        .says("different subgroups")
        .advises("OpControlBarrier");
    finds(DataRace, &with_data().groups([2, 1, 1]), &text(1)).says("different workgroups").advises("atomic");
}

#[test]
fn the_first_invocation_of_a_finding_is_the_one_at_its_location() {
    let body = pair("OpStore %cell 1 ; there", "%n = OpLoad _ [[%cell => %slot]] ; there");
    let finding = race("", &body).finding;
    let text = shader(2, "", &body);
    let line = text.lines().nth(finding.diagnostic().location().line() - 1).unwrap();
    assert_eq!(finding.invocations()[0], [u32::from(line.contains("OpLoad")), 0, 0]);
}

#[test]
fn invocations_are_named_in_three_dimensions() {
    let body = format!(
        "%y = OpCompositeExtract _ %id 1  %z = OpCompositeExtract _ %id 2  %sum = OpIAdd _ %y %z  %sum = OpIAdd _ %sum %x
        %cell = OpAccessChain _ %data 0 9  {}{}",
        when("low", "OpIEqual _ %sum 0", "%n = OpLoad _ %cell ; there"),
        when("high", "OpIEqual _ %sum [[6 => 7]]", "OpStore %cell 1 ; there"),
    );
    let finding = finds(DataRace, &with_data().groups([1, 3, 4]), &shader(2, "", &body)).finding;
    let mut named = finding.invocations().to_vec();
    named.sort();
    assert_eq!(named, [[0, 0, 0], [1, 2, 3]]);
}

#[test]
fn an_increment_by_all_needs_an_atomic() {
    let body = "%cell = OpAccessChain _ %data 0 9
        [[%n = OpLoad _ %cell  %n = OpIAdd _ %n %x  OpStore %cell %n => %n = OpAtomicIAdd %uint %cell Device None %x]] ; here";
    race("", body).element("%data[9]").advises("atomic");
}

#[test]
fn writes_of_one_value_are_a_warning_unless_something_reads_or_differs() {
    let same =
        "%cell = OpAccessChain _ %data 0 9\n [[OpStore %cell => OpAtomicStore %cell Device None]] 7 ; here";
    let found = finds(SameValueRace, &with_data(), &shader(4, "", same));
    found.element("%data[9]").says("same value").advises("OpAtomicStore");
    assert_eq!(found.finding.diagnostic().severity(), spirv_asm::Severity::Warning);

    let one_differs = "%cell = OpAccessChain _ %data 0 9  %n = OpUDiv _ %x 63\n OpStore %cell %n";
    Found::only(DataRace, &with_data(), &shader(64, "", one_differs));
    Found::only(DataRace, &with_data().groups([64, 1, 1]), &shader(1, "", one_differs));
    let is_read = "%cell = OpAccessChain _ %data 0 9  OpStore %cell 7  %n = OpLoad _ %cell";
    Found::only(DataRace, &with_data(), &shader(4, "", is_read));
}

#[test]
fn accesses_race_only_if_they_share_a_byte() {
    // The type and the index of the first access, those of the second, and the index at which the second is apart.
    let rows = [
        ("uchar", 5, "uchar", 5, 6),
        ("ushort", 3, "ushort", 3, 2),
        ("uchar", 7, "uint", 1, 2),
        ("uint", 1, "uchar", 4, 3),
        ("ushort", 2, "uchar", 5, 6),
        ("ulong", 1, "uchar", 15, 16),
        ("v4uint", 0, "uint", 3, 4),
    ];
    for (written, at, read, shared, apart) in rows {
        let access = |name, number, index: String| {
            format!(
                "%{name}s = OpBitcast %_ptr_CrossWorkgroup_{number} %data  %{name} = OpInBoundsPtrAccessChain _ %{name}s {index}"
            )
        };
        let write = access("to", written, at.to_string()) + "  OpStore %to 1 ; there";
        let read = access("from", read, format!("[[{shared} => {apart}]]")) + "  %n = OpLoad _ %from ; there";
        let body = when("first", "OpIEqual _ %x 0", &write) + &when("second", "OpIEqual _ %x 1", &read);
        finds(DataRace, &with_data().local([2, 1, 1]), &kernel("", &body)).count(1).invocations(&[0, 1]);
    }
}

#[test]
fn each_invocation_may_write_its_own_byte_of_a_word() {
    let declarations = "%bytes = OpVariable %_ptr_Workgroup__arr_uchar_uint_8 Workgroup";
    let body = "%index = OpUMod _ %x [[7 => 8]]  %byte = OpUConvert %uchar %x
        %own = OpAccessChain _ %bytes %index  OpStore %own %byte ; here";
    finds(DataRace, &with_data(), &shader(8, declarations, body))
        .count(1)
        .invocations(&[0, 7])
        .element("%bytes[0]");
}

#[test]
fn the_element_is_named_by_its_path() {
    let declarations = format!(
        r#"%Light = OpTypeStruct %float %v3uint  OpMemberName %Light 1 "colour"  %Lights = OpTypeStruct %_runtimearr_Light  {}"#,
        buffer("lights", "Lights", 1)
    );
    let write = "%whole = OpAccessChain _ %lights 0 2 colour  OpStore %whole %id ; there";
    let read = "%part = OpAccessChain _ %lights 0 [[2 => 1]] colour 1  %n = OpLoad _ %part ; there";
    let runner = with_data().set("lights", "zeros:3");
    finds(DataRace, &runner, &shader(2, &declarations, &pair(write, read))).element("%lights[2].colour[1]");
}

#[test]
fn two_variables_with_one_binding_race() {
    let read = "%alias = OpAccessChain _ %view 0 [[9 => 8]]  %n = OpLoad _ %alias ; there";
    race(&buffer("view", "Data", 0), &pair("OpStore %cell 1 ; there", read)).count(1);
}

#[test]
fn a_copy_reads_and_writes() {
    let reading = "%other = OpAccessChain _ %data 0 [[9 => 8]]  OpCopyMemory %slot %other ; there";
    race("", &pair("OpStore %cell 1 ; there", reading)).element("%data[9]");
    let writing = "%other = OpAccessChain _ %data 0 [[9 => 8]]  OpCopyMemory %other %slot ; there";
    race("", &pair("%n = OpLoad _ %cell ; there", writing)).element("%data[9]");
}

#[test]
fn each_workgroup_has_its_own_workgroup_memory() {
    let tile = "%tile = OpVariable %_ptr_Workgroup_uint Workgroup";
    let text = shader(1, tile, "OpStore %tile %x ; here").replace("LocalSize 1", "LocalSize [[2 => 1]]");
    finds(DataRace, &with_data().groups([5, 1, 1]), &text).count(5).element("%tile");
}

#[test]
fn a_later_dispatch_is_ordered_and_has_findings_of_its_own() {
    let declarations = "%shift = OpSpecConstant %uint 0  OpDecorate %shift SpecId 0";
    let body = "%to = OpBitwiseXor _ %x %shift  %to = OpBitwiseAnd _ %to [[1 => 3]]  %cell = OpAccessChain _ %data 0 %to
        OpStore %cell %x ; here";
    let runner = with_data().groups([2, 1, 1]).then().set("shift", 1).then().groups([3, 1, 1]);
    assert_eq!(finds(DataRace, &runner, &shader(1, declarations, body)).finding.dispatch(), 3);
}

/// Workgroups may run on several threads, each of which would see only one of the two accesses.
#[test]
fn the_first_and_the_last_of_thousands_of_workgroups_race() {
    const GROUPS: u32 = 4000;
    const LAST: u32 = 16 * GROUPS - 1;
    let runner = with_data().set("data", format!("zeros:{}", LAST + 2)).groups([GROUPS, 1, 1]);
    let read = "%seen = OpLoad _ %cell ; there";
    for (first, last) in [
        ("OpStore %cell 1 ; there", read),
        (read, "OpStore %cell 1 ; there"),
        ("OpStore %cell 1 ; there", "OpStore %cell 2 ; there"),
    ] {
        let body = format!(
            "%n = OpLoad _ %slot  %trip = OpCopyObject %uint 0
            %again = OpLabel  %n = OpIAdd _ %n %x  %trip = OpIAdd _ %trip 1  %more = OpULessThan _ %trip 200
            OpBranchConditional %more %again %done
            %done = OpLabel  OpStore %slot %n  %cell = OpAccessChain _ %data 0 {}\n{}{}",
            LAST + 1,
            when("first", "OpIEqual _ %x 0", first),
            when("last", &format!("OpIEqual _ %x [[{LAST} => 0]]"), last),
        );
        finds(DataRace, &runner, &shader(16, "", &body)).count(1).invocations(&[0, LAST]);
    }
}
