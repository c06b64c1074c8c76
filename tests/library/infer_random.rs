//! Seeded properties of inference.

use fastrand::Rng;
use spirv_asm::{Assembler, assemble, check, disassemble};

use crate::strip::{meaning, stripped};
use crate::support::{SUM, files_in, legalize_cases, root, seeds};

/// Declarations of which the last has the result `%it`.
fn declarations(random: &mut Rng) -> String {
    let (width, is_float) = (random.choice([16, 32, 64]).unwrap(), random.bool());
    let scalar = if is_float {
        format!("OpTypeFloat {width}")
    } else {
        format!("OpTypeInt {width} {}", random.u8(..2))
    };
    if random.bool() {
        // Few bits make the short spellings, such as `1e+10`, as well as the long ones.
        let bits = (random.u64(..) << random.u32(..64)) >> (64 - width);
        let words = match width {
            64 => format!("!{} !{}", bits as u32, bits >> 32),
            16 if scalar == "OpTypeInt 16 1" => format!("!{}", bits as i16 as u32),
            _ => format!("!{bits}"),
        };
        return format!("%t = {scalar}  %it = OpConstant %t {words}");
    }
    let mut steps = vec![scalar];
    steps.extend(random.bool().then(|| format!("OpTypeVector %last {}", random.u8(2..=4))));
    steps.extend(
        (is_float && steps.len() == 2 && random.bool())
            .then(|| format!("OpTypeMatrix %last {}", random.u8(2..=4))),
    );
    steps.extend((0..random.u8(..4)).map(|_| format!("OpTypeArray %last %length{}", random.u8(..2))));
    steps.extend(random.bool().then(|| "OpTypePointer Private %last".into()));
    let name = |index: usize| if index + 1 == steps.len() { "%it".into() } else { format!("%t{index}") };
    let lines = steps
        .iter()
        .enumerate()
        .map(|(at, step)| format!("{} = {}\n", name(at), step.replace("%last", &name(at.saturating_sub(1)))));
    format!(
        "%n = OpTypeInt 8 0  %length0 = OpConstant %n 3  %length1 = OpConstant %n 40\n{}",
        String::from_iter(lines)
    )
}

#[test]
fn the_name_that_the_disassembler_gives_a_declaration_is_enough_for_it() {
    for (seed, mut random) in seeds(2000) {
        let listing = disassemble(&assemble(declarations(&mut random)).unwrap()).unwrap();
        let line = listing.lines().last().unwrap().trim();
        let name = line.split_once(' ').unwrap().0;
        let text = format!(
            "OpCapability Linkage  %set = OpExtInstImport \"NonSemantic.Any\"  %use = OpExtInst %void %set 1 {name}"
        );
        let words = Assembler::new()
            .infer(true)
            .assemble(&text)
            .unwrap_or_else(|error| panic!("{error}"))
            .into_words();
        let inferred = disassemble(&words).unwrap();
        assert!(inferred.lines().any(|inferred| inferred.trim() == line), "seed {seed}: {line}\n{inferred}");
    }
}

#[test]
fn a_stripped_shader_has_the_functions_that_it_had() {
    let legal = legalize_cases()
        .map(|(_, text, _)| Assembler::new().legalize(true).assemble(text).unwrap().into_words());
    let listings =
        Vec::from_iter(legal.into_iter().chain(assemble(SUM)).map(|words| disassemble(&words).unwrap()));
    for (seed, mut random) in seeds(100) {
        let listing = random.choice(&listings).unwrap();
        let version = listing.lines().nth(1).unwrap();
        let bare = format!("{version}\n{}", stripped(listing, &mut || random.u8(..4) > 0));
        assert!(bare.len() < listing.len());
        let assembler = Assembler::new().source_map(true);
        let inferred = assembler.clone().infer(true).assemble(bare).unwrap_or_else(|error| panic!("{error}"));
        assert_eq!(meaning(&inferred), meaning(&assembler.assemble(listing).unwrap()), "seed {seed}");
    }
}

#[test]
fn a_damaged_example_is_refused_or_gives_a_sound_module() {
    let examples =
        files_in(&root().join("examples")).into_iter().map(|case| String::from_utf8(case.text).unwrap());
    let code = |text: String| {
        Vec::from_iter(
            text.lines().filter(|it| !it.starts_with(';')).flat_map(str::split_whitespace).map(String::from),
        )
    };
    let examples = Vec::from_iter(examples.map(code));
    let odd = [
        "_",
        "0",
        "-1",
        "1.5",
        "!3",
        "%gl_Position",
        "%gl_WorkGroupSize",
        "%v2v2bool",
        "\"OpenCL.std\"",
        "OpLabel",
        "OpPhi",
        "OpSwitch",
    ];
    let mut accepted = 0;
    for (seed, mut random) in seeds(4000) {
        let mut words = random.choice(&examples).unwrap().clone();
        for _ in 0..random.u8(1..=3) {
            let (at, other) = (random.usize(..words.len()), random.choice(&words).unwrap().clone());
            match random.u8(..6) {
                0 => _ = words.remove(at),
                1 => words.insert(at, other),
                2 | 3 => words[at] = other,
                _ => words[at] = random.choice(odd).unwrap().into(),
            }
        }
        match Assembler::new().infer(true).assemble(words.join(" ")) {
            Ok(assembly) => {
                check(assembly.words()).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
                accepted += 1;
            }
            Err(error) => assert!(!error.diagnostics().is_empty(), "seed {seed}"),
        }
    }
    assert!(accepted > 20);
}

#[test]
fn a_name_past_the_limit_spells_nothing() {
    let nested = |depth: usize| format!("%{}float{}", "_arr_".repeat(depth), "_uint_1".repeat(depth));
    let infer = |depth| {
        Assembler::new()
            .infer(true)
            .assemble(format!("OpCapability Linkage  %S = OpTypeStruct {}", nested(depth)))
    };
    assert!(infer(16).is_ok());
    assert_eq!(infer(100_000).unwrap_err().diagnostics()[0].code(), "undefined_id");
}
