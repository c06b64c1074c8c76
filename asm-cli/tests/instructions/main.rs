//! Every instruction of the type table, on the built-in executor and against a driver.
//!
//! `table` and `templates` make the cases, `module` runs them on `values`, and `precision` compares the results.

mod case;
mod faults;
mod module;
mod precision;
mod sample;
#[path = "../../../tests/support/mod.rs"]
mod support;
mod table;
mod templates;
mod undefined;
mod values;

use std::collections::BTreeSet;
use std::time::Duration;

use spirv_asm_core::grammar::{Enumerant, GlslStd450};
use spirv_asm_core::instructions::Value as Operand;
use spirv_asm_core::number::low_bits;
use spirv_asm_run::{Check, Runner};

use case::{Case, scalar_count};
use faults::Reference;
use module::{Module, WORKGROUP};
use sample::{Sample, Value};
use table::Row;
use values::ROWS;

/// The samples include the operands for which an instruction is undefined.
fn executor() -> Runner {
    let runner = Runner::new().device("builtin");
    runner.allow(Check::UndefinedValue).allow(Check::UndefinedBehavior).allow(Check::NonUniform)
}

/// Lavapipe and PoCL crash in one process. Index checks would only slow their compilers.
fn driver() -> Runner {
    Runner::new()
        .device("driver")
        .isolate(env!("CARGO_BIN_EXE_spvasm"), Duration::from_secs(300))
        .unchecked(true)
}

fn is_lacking(row: &Row) -> bool {
    match row.set {
        None => spirv_asm_exec::is_lacking(row.entry.opcode()),
        Some(_) => {
            GlslStd450::from_name(row.entry.name.as_bytes()).is_some_and(spirv_asm_exec::is_lacking_glsl)
        }
    }
}

fn cases() -> Vec<Case> {
    let rows = Vec::from_iter(table::rows().into_iter().filter(|row| !is_lacking(row)));
    [table::cases(&rows), templates::cases()].concat()
}

#[test]
fn every_instruction_runs_or_is_listed_as_lacking() {
    let cases = cases();
    let runner = executor();
    let mut failures = Vec::new();
    let mut run = BTreeSet::new();
    for (_, module) in Module::pack(&Vec::from_iter(&cases)) {
        if let Err(error) = module.run(&runner, 0, WORKGROUP) {
            failures.push(error);
            continue;
        }
        let words = spirv_asm_compile::assemble(&module.text).unwrap();
        for instruction in spirv_asm_core::instructions(&words).flatten() {
            run.extend(instruction.name());
            if instruction.opcode().is_extended() {
                run.extend(instruction.operand(1).and_then(Operand::name));
            }
        }
    }
    let missing = table::rows().into_iter().filter(|row| !is_lacking(row) && !run.contains(row.entry.name));
    failures
        .extend(missing.map(|row| format!("{} has not run, and is not listed as lacking", row.entry.name)));
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
#[ignore = "needs a Vulkan and an OpenCL driver"]
fn results_are_those_of_a_driver() {
    let cases = cases();
    let references = Vec::from_iter(cases.iter().map(faults::reference));
    let on_driver = Vec::from_iter(references.iter().filter_map(|reference| match reference {
        Reference::Driver(case) => Some(case),
        Reference::Specified(_) => None,
    }));
    let mut failures = Vec::new();
    for (seed, _) in support::seeds(1) {
        let ours = module::results(&Vec::from_iter(&cases), &executor(), seed, &mut failures);
        let mut theirs = module::results(&on_driver, &driver(), seed, &mut failures).into_iter();
        for ((case, reference), ours) in cases.iter().zip(&references).zip(ours) {
            let expected = match reference {
                Reference::Driver(_) => theirs.next().unwrap(),
                Reference::Specified(formula) => Some(evaluate(case, seed, *formula)),
            };
            if let (Some(ours), Some(expected)) = (ours, expected) {
                failures.extend(compare(case, seed, &ours, &expected));
            }
        }
    }
    assert!(failures.is_empty(), "{} failures:\n{}", failures.len(), failures.join("\n"));
}

/// Visits each scalar of a case's results, in the order in which they are stored.
fn for_each_sample(case: &Case, seed: u64, mut visit: impl FnMut(&Sample<'_>)) {
    let inputs = case.inputs();
    let outputs = Vec::from_iter(case.outputs());
    for row in 0..ROWS {
        let operands = Vec::from_iter(inputs.iter().map(|input| {
            Vec::from_iter(input.row(seed, row).map(|bits| Value { scalar: input.numbers.scalar, bits }))
        }));
        for (output, &result) in outputs.iter().enumerate() {
            for component in 0..scalar_count(result) {
                visit(&Sample { case, operands: &operands, output, result, component });
            }
        }
    }
}

fn evaluate(case: &Case, seed: u64, formula: fn(&Sample<'_>) -> u64) -> Vec<u64> {
    let mut results = Vec::new();
    for_each_sample(case, seed, |sample| {
        results.push(low_bits(formula(sample), sample.result.scalar.width()))
    });
    results
}

/// One line with the number of a case's mismatches, and the first of them.
fn compare(case: &Case, seed: u64, ours: &[u64], expected: &[u64]) -> Option<String> {
    let correction = faults::correction(case);
    if ours == expected && correction.is_none() {
        return None;
    }
    let mut pairs = ours.iter().zip(expected);
    let mut mismatches = Vec::new();
    for_each_sample(case, seed, |sample| {
        let (&ours, &expected) = pairs.next().unwrap();
        let expected = correction.and_then(|correct| correct(sample)).unwrap_or(expected);
        let [ours, expected] = [ours, expected].map(|bits| Value { scalar: sample.result.scalar, bits });
        if !precision::agree(sample, ours, expected) {
            let Sample { operands, output, component, .. } = sample;
            mismatches.push(format!(
                "{operands:?} gives {ours:?}, not {expected:?}, in result {output}[{component}]"
            ));
        }
    });
    Some(format!("{case}: {} ({} in all, seed {seed})", mismatches.first()?, mismatches.len()))
}
