//! Text generated from the grammar, and random literals.

#[path = "../support/samples.rs"]
mod samples;

use std::collections::HashSet;
use std::fmt::Write as _;

use fastrand::Rng;
use spirv_asm_core::grammar::{CORE, Entry, Kind, Operand, Set, Table};

use crate::support::{bytes_of, spirv_as, tool};
use samples::{DECLARATIONS, enumerant, instruction, operands};

fn names(entry: &Entry) -> impl Iterator<Item = &'static str> {
    [entry.name].into_iter().chain(entry.aliases.iter().copied())
}

#[track_caller]
fn assert_same_words(text: &str) -> Vec<u32> {
    let words = spirv_asm::assemble(text).unwrap();
    assert!(words == spirv_as(text.as_bytes(), &[]).unwrap(), "{}", first_difference(text));
    words
}

#[track_caller]
fn assert_same_both_ways(text: &str) {
    let words = assert_same_words(text);
    let theirs = String::from_utf8(tool("spirv-dis", &[], &bytes_of(&words)).unwrap()).unwrap();
    let ours = spirv_asm::disassemble(&words).unwrap();
    assert_eq!(ours.lines().count(), theirs.lines().count());
    for (ours, theirs) in
        ours.lines().zip(theirs.lines()).filter(|(ours, _)| !ours.contains("FPMaxErrorDecoration"))
    {
        assert_eq!(ours, theirs);
    }
}

fn first_difference(text: &str) -> String {
    let raw = |words: Vec<u32>| {
        spirv_asm::Disassembler::new().raw_ids(true).disassemble(&words).unwrap().into_text()
    };
    let (ours, theirs) =
        (raw(spirv_asm::assemble(text).unwrap()), raw(spirv_as(text.as_bytes(), &[]).unwrap()));
    format!("{:?}", ours.lines().zip(theirs.lines()).find(|(ours, theirs)| ours != theirs))
}

/// Writes `start`, then `list`, once for each enumerant of each kind in it that has not been written yet.
fn each_enumerant(start: &str, list: &[Operand], seen: &mut HashSet<*const Table>, lines: &mut Vec<String>) {
    for (index, operand) in list.iter().enumerate() {
        let (Kind::Enum(table) | Kind::Mask(table)) = operand.kind else { continue };
        if !seen.insert(table) {
            continue;
        }
        let (before, after) = (format!("{start}{}", operands(&list[..index])), operands(&list[index + 1..]));
        for entry in table.entries {
            lines.extend(names(entry).map(|name| format!("{before}{}{after}", enumerant(name, entry))));
            if after.is_empty() {
                each_enumerant(&format!("{before} {}", entry.name), entry.operands, seen, lines);
            }
        }
        if matches!(operand.kind, Kind::Mask(_)) {
            let all: Vec<_> = table.entries.iter().rev().map(|entry| entry.name).collect();
            let mut bits: Vec<_> = table.entries.iter().collect();
            bits.sort_by_key(|entry| entry.value);
            lines.push(format!(
                "{before} {}{}{after}",
                all.join("|"),
                String::from_iter(bits.iter().map(|bit| operands(bit.operands)))
            ));
        }
    }
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn every_opcode_enumerant_and_extended_instruction() {
    let mut text = String::from(DECLARATIONS);
    let (mut lines, mut seen) = (Vec::new(), HashSet::new());
    for entry in CORE.entries {
        lines.extend(names(entry).map(|name| instruction(name, entry, "?")));
        if entry.name != "OpTypeFloat" {
            let result = if entry.signature().starts_with('%') { "%? = " } else { "" };
            each_enumerant(&format!("{result}{}", entry.name), entry.operands, &mut seen, &mut lines);
        }
        let operation = format!(
            "%? = OpSpecConstantOp %type {}{}",
            &entry.name[2..],
            operands(entry.operands.get(2..).unwrap_or_default())
        );
        let alone = format!("{DECLARATIONS}{}", operation.replace('?', "r"));
        assert_eq!(spirv_asm::assemble(&alone).ok(), spirv_as(alone.as_bytes(), &[]).ok(), "{operation}");
    }
    for (index, (_, set)) in Set::listed().enumerate() {
        let version = if set.name.ends_with('.') { "100" } else { "" };
        writeln!(text, "%set{index} = OpExtInstImport \"{}{version}\"", set.name).unwrap();
        for entry in set.entries {
            let name = if set.name.starts_with("NonSemantic.Debug") {
                entry.value.to_string()
            } else {
                entry.name.into()
            };
            let start = format!("%? = OpExtInst %type %set{index} {name}");
            lines.push(format!("{start}{}", operands(entry.operands)));
            each_enumerant(&start, entry.operands, &mut seen, &mut lines);
        }
    }
    assert!(lines.len() > 2500);
    for (index, line) in lines.iter().enumerate() {
        writeln!(text, "{}", line.replace('?', &format!("r{index}"))).unwrap();
    }
    assert_same_words(&text);
    // `spirv-dis` has an internal error on this decoration.
    assert_same_both_ways(&String::from_iter(
        text.split_inclusive('\n').filter(|line| !line.contains(" InitMode")),
    ));
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn every_built_in_and_generator_has_the_same_name() {
    let built_ins =
        spirv_asm_core::grammar::KINDS.iter().find(|kind| kind.name == "BuiltIn").unwrap().entries;
    let text: String =
        built_ins.iter().map(|entry| format!("OpDecorate %{0} BuiltIn {0}\n", entry.name)).collect();
    assert_same_both_ways(&text);
    for tool_id in 0..60 {
        let words = [0x0723_0203, 0x0001_0000, tool_id << 16 | 9, 1, 0];
        assert_eq!(
            spirv_asm::disassemble(&words).unwrap().into_bytes(),
            tool("spirv-dis", &[], &bytes_of(&words)).unwrap()
        );
    }
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn clashing_and_long_names_are_resolved_alike() {
    let mut random = Rng::with_seed(3);
    let mut text = String::new();
    for index in 0..400 {
        let name = random
            .choice(["a", "a_0", "a_1", "", "é", "7", "7_0", "500", "float", "01", &"x".repeat(300)])
            .map(String::from);
        writeln!(text, "OpName %n{} \"{}\"", index * 2 / 3, name.unwrap()).unwrap();
    }
    text += "%n0 = OpTypeFloat 32\n";
    (1..600).for_each(|index| {
        writeln!(
            text,
            "%n{index} = {} %n{}",
            ["OpUndef", "OpTypeRuntimeArray"][usize::from(index > 570)],
            index - 1
        )
        .unwrap()
    });
    assert_same_both_ways(&text);
}

fn random_integer(random: &mut Rng, width: u32) -> String {
    let edge = 1i128 << random.choice([width, width - 1, width / 2]).unwrap();
    let value = if random.bool() { edge + random.i128(-2..=1) } else { random.i128(0..edge) }.max(0);
    let sign = random.choice(["", "", "-", "+"]).unwrap();
    random
        .choice([format!("{sign}{value}"), format!("{sign}{value:#x}"), format!("{sign}0{value:o}")])
        .unwrap()
}

/// Stays clear of the faults of the reference that docs/compatibility.md lists.
fn random_float(random: &mut Rng, largest_exponent: i32, smallest_exponent: i32) -> String {
    let sign = random.choice(["", "-"]).unwrap();
    if random.bool() {
        let digits: String = (0..random.usize(0..18)).map(|_| random.digit(16)).collect();
        let lead = random.u32(1..40);
        return format!(
            "{sign}0x{lead:x}.{digits}p{}",
            random.i32(smallest_exponent..=largest_exponent + 1) - lead.ilog2() as i32
        );
    }
    let value = (1.0 + random.f64())
        * 2f64.powi(random.i32(smallest_exponent.max(-1070) / 2..=0))
        * 2f64.powi(random.i32(smallest_exponent / 2..=largest_exponent));
    let value = if largest_exponent == 7 { value.min(200.0) } else { value };
    let precision = random.usize(0..20);
    random.choice([format!("{sign}{value:.precision$e}"), format!("{sign}{value:.precision$}")]).unwrap()
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn random_literals_of_every_type() {
    let mut random = Rng::with_seed(1);
    let mut groups: Vec<(String, Vec<String>)> = Vec::new();
    for (width, signed) in (1..=64).flat_map(|width| [(width, 0), (width, 1)]) {
        groups.push((
            format!("OpTypeInt {width} {signed}"),
            (0..16).map(|_| random_integer(&mut random, width)).collect(),
        ));
    }
    let floats = [
        ("16", 15, -28),
        ("32", 127, -153),
        ("64", 1023, -1078),
        ("16 BFloat16KHR", 127, -137),
        ("8 Float8E5M2EXT", 15, -20),
        ("8 Float8E4M3EXT", 7, -13),
    ];
    for (format, largest, smallest) in floats {
        groups.push((
            format!("OpTypeFloat {format}"),
            (0..3000).map(|_| random_float(&mut random, largest, smallest)).collect(),
        ));
    }
    for (declaration, literals) in groups {
        let module = |literals: &[&String]| {
            let constants = literals
                .iter()
                .enumerate()
                .map(|(index, literal)| format!("%c{index} = OpConstant %t {literal}\n"));
            format!("%t = {declaration}\n{}", String::from_iter(constants))
        };
        let (accepted, refused): (Vec<_>, Vec<_>) =
            literals.iter().partition(|&literal| spirv_asm::assemble(module(&[literal])).is_ok());
        assert_same_both_ways(&module(&accepted));
        for literal in refused {
            assert!(spirv_as(module(&[literal]).as_bytes(), &[]).is_err(), "{declaration}: {literal}");
        }
    }
}
