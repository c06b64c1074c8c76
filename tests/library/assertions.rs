use std::panic::catch_unwind;

use spirv_asm::{assemble, assert_spirv_contains, assert_spirv_eq};
use spirv_asm_compare::{Extent, compare};

use crate::support::{SUM, assert_saved};

fn failure(assertion: impl FnOnce() + std::panic::UnwindSafe) -> String {
    *catch_unwind(assertion).unwrap_err().downcast::<String>().unwrap() + "\n"
}

#[test]
fn ids_may_have_any_names_and_numbers() {
    let words = spirv_asm::Assembler::new()
        .preserve_numeric_ids(true)
        .assemble(SUM.replace("%zero", "%900").replace("%main", "%3"))
        .unwrap();
    assert_spirv_eq!(words.words(), SUM);
}

#[test]
fn a_run_is_found_without_its_declarations() {
    let words = assemble("%set = OpExtInstImport \"GLSL.std.450\" %t = OpTypeFloat 64 %c = OpConstant %t 0.5 %r = OpExtInst %t %set Sqrt %c").unwrap();
    assert_spirv_contains!(
        words,
        "%half = OpConstant %double 0.5 %root = OpExtInst %double %glsl Sqrt %half"
    );
    for absent in [
        "%x = OpConstant %t 0.25",
        "%x = OpExtInst %t %s Sin %y",
        "%x = OpExtInst %t %s Sqrt %t",
        "%t = OpTypeFloat 32 %r = OpExtInst %t %s Sqrt %c",
        "%s = OpExtInstImport \"GLSL.std.450\" %r = OpExtInst %t %other Sqrt %c",
    ] {
        assert!(catch_unwind(|| assert_spirv_contains!(words, absent)).is_err(), "{absent}");
    }
}

#[test]
fn a_failure_is_a_short_diff_in_the_expected_names() {
    let changed = |from, to| assemble(SUM.replacen(from, to, 1)).unwrap();
    let failures = [
        failure(|| assert_spirv_eq!(changed("%next = OpIAdd", "%next = OpISub"), SUM)),
        failure(|| assert_spirv_eq!(changed("%counter %limit", "%limit %counter"), SUM)),
        failure(|| assert_spirv_eq!(changed("%void =", "%extra = OpTypeFloat 32 %void ="), SUM)),
        failure(|| assert_spirv_eq!(changed("OpFunctionEnd", ""), SUM)),
        failure(|| assert_spirv_eq!(changed("Version: 1.3", "Version: 1.4"), SUM)),
        failure(|| {
            assert_spirv_contains!(
                assemble(SUM).unwrap(),
                "%a = OpIAdd %int %i %step\n%b = OpIMul %int %sum %a"
            )
        }),
        failure(|| assert_spirv_eq!(assemble(SUM).unwrap(), "OpCapability Shadr")),
        failure(|| assert_spirv_eq!([1, 2, 3], SUM)),
    ];
    assert_saved("tests/snapshots/assertions.txt", &failures.concat());
}

/// The search skips places, so it is held to the definition: some run of the module equals the text.
#[test]
fn a_run_is_found_exactly_if_there_is_one() {
    let mut random = fastrand::Rng::with_seed(14);
    let mut stores = |count: usize| Vec::from_iter((0..count).map(|_| [random.u8(..3), random.u8(..3)]));
    let text =
        |stores: &[[u8; 2]]| String::from_iter(stores.iter().map(|[a, b]| format!("OpStore %v{a} %v{b}\n")));
    // Two runs are equal up to renaming if the same operands are equal within each.
    let equalities = |stores: &[[u8; 2]]| {
        let ids = stores.as_flattened();
        Vec::from_iter(ids.iter().map(|id| ids.iter().position(|other| other == id)))
    };
    let mut found = 0;
    for round in 0..1500 {
        let (module, run) = (stores(24), stores(1 + round % 4));
        let is_there = module.windows(run.len()).any(|window| equalities(window) == equalities(&run));
        let words = assemble(text(&module)).unwrap();
        assert_eq!(
            compare(&words, text(&run).as_bytes(), Extent::Fragment).is_ok(),
            is_there,
            "{module:?} {run:?}"
        );
        found += usize::from(is_there);
    }
    assert!((300..1200).contains(&found));
}

/// At a quadratic cost, this would not end.
#[test]
fn a_long_run_is_found_and_a_near_miss_is_shown() {
    let words = assemble("OpNop\n".repeat(100_000) + "OpReturn").unwrap();
    assert_spirv_contains!(words, "OpNop\n".repeat(50_000) + "OpReturn");
    let message = failure(|| assert_spirv_contains!(words, "OpNop\n".repeat(50_000) + "OpReturn OpKill"));
    assert!(message.ends_with("  OpReturn\n- OpKill\n\n"), "{message}");
}
