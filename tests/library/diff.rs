//! `spvasm diff`. How long a diff must be follows from the edit that a test makes.

use std::collections::{HashMap, HashSet};

use fastrand::Rng;
use spirv_asm::tokenizer::tokenize;
use spirv_asm::{Assembler, Disassembler, assemble};
use spirv_asm_diff::DiffLine;

use crate::slips;
use crate::support::{Case, SUM, assert_saved, bytes_of, cases, corpus, erfc_and_libclc, seeds, words_of};

fn diff(old: impl AsRef<[u8]>, new: impl AsRef<[u8]>) -> Vec<DiffLine> {
    let outcome = spirv_asm_diff::diff([("old", old.as_ref()), ("new", new.as_ref())]);
    outcome.unwrap_or_else(|errors| panic!("{}", errors[0])).lines
}

fn shown(lines: &[DiffLine]) -> String {
    String::from_iter(lines.iter().flat_map(|line| [line.text(), "\n"]))
}

fn changes(lines: &[DiffLine]) -> Vec<&str> {
    let changes = lines.iter().filter(|line| matches!(line, DiffLine::Removed(_) | DiffLine::Added(_)));
    changes.map(DiffLine::text).collect()
}

/// A module as the tokens of each instruction, with numbers for ids.
#[derive(Clone)]
struct Listing(Vec<Vec<String>>);

impl Listing {
    /// `None` if the grammar does not explain every word.
    fn of(words: &[u32]) -> Option<Self> {
        let disassembly =
            Disassembler::new().raw_ids(true).header(false).indent(false).disassemble(words).ok()?;
        let (text, mut lines) = (disassembly.text(), Vec::<Vec<String>>::new());
        for range in tokenize(text).map(|token| token.range()) {
            lines.extend((range.start == 0 || text[..range.start].ends_with('\n')).then(Vec::new));
            lines.last_mut()?.push(text[range].into());
        }
        disassembly.warnings().is_empty().then_some(Self(lines))
    }

    fn text(&self) -> String {
        Vec::from_iter(self.0.iter().map(|line| line.join(" "))).join("\n")
    }

    /// With other numbers for all ids.
    fn renumbered(&self, random: &mut Rng) -> Option<Vec<u8>> {
        let mut numbers = Vec::from_iter(1..=self.0.iter().map(Vec::len).sum::<usize>());
        random.shuffle(&mut numbers);
        let (mut listing, mut given) = (self.clone(), HashMap::new());
        for id in listing.0.iter_mut().flatten().filter(|token| token.starts_with('%')) {
            *id = format!("%{}", given.entry(id.clone()).or_insert_with(|| numbers.pop().unwrap()));
        }
        Some(bytes_of(Assembler::new().preserve_numeric_ids(true).assemble(listing.text()).ok()?.words()))
    }

    /// With the names, decorations, declarations and functions each in another order that the specification allows.
    fn reordered(&self, random: &mut Rng) -> Self {
        let mut units: Vec<(u8, Vec<Vec<String>>)> = Vec::new();
        let mut lines = self.0.iter().cloned();
        while let Some(line) = lines.next() {
            let (kind, mut unit) = (kind_of(opcode(&line)), vec![line]);
            while kind == FUNCTION && opcode(unit.last().unwrap()) != "OpFunctionEnd" {
                let Some(next) = lines.next() else { return self.clone() };
                unit.push(next);
            }
            let is_import = kind == FUNCTION && unit.iter().all(|line| opcode(line) != "OpLabel");
            units.push((kind + u8::from(is_import), unit));
        }
        let mut reordered = Vec::new();
        for run in units.chunk_by_mut(|one, next| one.0 == next.0 && one.0 != FIXED) {
            random.shuffle(run);
            let pending = run.iter().filter(|(kind, unit)| *kind == DECLARATION && unit[0][1] == "=");
            let mut pending: HashSet<_> = pending.map(|(_, unit)| unit[0][0].clone()).collect();
            let mut waiting = Vec::from_iter(run.iter().map(|(_, unit)| unit));
            while let count @ 1.. = waiting.len() {
                waiting.retain(|unit| {
                    let must_wait = unit[0][1..].iter().any(|token| pending.contains(token));
                    if !must_wait {
                        pending.remove(&unit[0][0]);
                        reordered.extend(unit.iter().cloned());
                    }
                    must_wait
                });
                assert!(waiting.len() < count);
            }
        }
        Self(reordered)
    }
}

const FIXED: u8 = 0;
const DECLARATION: u8 = 1;
const FUNCTION: u8 = 5;

fn kind_of(opcode: &str) -> u8 {
    match opcode {
        "OpTypeForwardPointer" => FIXED,
        _ if ["OpType", "OpConstant", "OpSpecConstant", "OpVariable"]
            .iter()
            .any(|it| opcode.starts_with(it)) =>
        {
            DECLARATION
        }
        "OpCapability" => 2,
        "OpName" | "OpMemberName" => 3,
        "OpDecorate" | "OpMemberDecorate" => 4,
        "OpFunction" => FUNCTION,
        _ => FIXED,
    }
}

fn opcode(line: &[String]) -> &str {
    &line[if line.get(1).is_some_and(|token| token == "=") { 2 } else { 0 }]
}

/// Each module that assembles and can be read back, and whether it has no mistake.
fn listings(cases: Vec<Case>) -> impl Iterator<Item = (String, Listing, bool)> {
    cases.into_iter().filter_map(|case| {
        let listing = Listing::of(&assemble(&case.text).ok()?).filter(|listing| listing.0.len() > 2)?;
        let is_valid = Assembler::new().check(true).assemble(&case.text).is_ok();
        Some((case.name, listing, is_valid))
    })
}

fn assert_equal_however_numbered_and_ordered(cases: Vec<Case>, seed_count: u64) -> usize {
    let mut count = 0;
    for (name, listing, is_valid) in listings(cases) {
        // An `OpLine` and a continuation belong to their neighbours, and a cycle of types has no other order.
        let is_tied = |line: &Vec<String>| {
            ["OpLine", "OpNoLine", "Continued", "Forward"].iter().any(|it| opcode(line).contains(it))
        };
        let may_move = is_valid && !listing.0.iter().any(is_tied);
        for (seed, mut random) in seeds(seed_count) {
            let other = if may_move && seed > 0 { listing.reordered(&mut random) } else { listing.clone() };
            let lines = diff(listing.text(), other.renumbered(&mut random).unwrap());
            assert!(lines.is_empty(), "{name}, seed {seed}:\n{}", shown(&lines));
            count += 1;
        }
    }
    count
}

/// A new instruction in a function, with ids from all over the module, and then other numbers and another order.
fn assert_one_line_for_one_instruction(cases: Vec<Case>, seed_count: u64) -> usize {
    let mut count = 0;
    for (name, listing, _) in listings(cases).filter(|(.., is_valid)| *is_valid) {
        let is_code = |line: &Vec<String>| {
            matches!(opcode(line), "OpLoad" | "OpStore" | "OpAccessChain" | "OpIAdd" | "OpFMul")
        };
        let code = Vec::from_iter((0..listing.0.len()).filter(|&at| is_code(&listing.0[at])));
        for (seed, mut random) in seeds(seed_count).filter(|_| !code.is_empty()) {
            let mut inserted = listing.0[*random.choice(&code).unwrap()].clone();
            if inserted[1] == "=" {
                inserted[0] = "%inserted".into();
            }
            let mut longer = listing.clone();
            longer.0.insert(*random.choice(&code).unwrap(), inserted);
            if !longer.0.iter().flatten().any(|token| token.contains("Line") || token.contains("Forward")) {
                longer = longer.reordered(&mut random);
            }
            let longer = longer.renumbered(&mut random).unwrap();
            for (lines, mark) in [(diff(listing.text(), &longer), '+'), (diff(&longer, listing.text()), '-')]
            {
                assert!(
                    matches!(changes(&lines)[..], [only] if only.starts_with(mark)),
                    "{name}, seed {seed}:\n{}",
                    shown(&lines)
                );
            }
            count += 1;
        }
    }
    count
}

/// A slip changes one line or exchanges two, which takes at most four lines of a diff.
fn assert_slips_are_found(cases: Vec<Case>, seed_count: u64) -> usize {
    let mut count = 0;
    for (name, listing, _) in listings(cases).filter(|(.., is_valid)| *is_valid) {
        let text = listing.text();
        let is_plain = listing.0.iter().flatten().all(|token| !token.contains(char::is_whitespace));
        for (seed, mut random) in seeds(seed_count).filter(|_| is_plain) {
            let slipped = slips::at_random(&text, &mut random);
            let Some(other) = assemble(&slipped).ok().and_then(|words| Listing::of(&words)) else { continue };
            let lines = diff(&text, other.renumbered(&mut random).unwrap());
            let opcodes = |listing: &Listing| {
                let mut opcodes = Vec::from_iter(listing.0.iter().map(|line| String::from(opcode(line))));
                opcodes.sort();
                opcodes
            };
            let least = usize::from(opcodes(&listing) != opcodes(&other));
            assert!((least..=4).contains(&changes(&lines).len()), "{name}, seed {seed}:\n{}", shown(&lines));
            count += 1;
        }
    }
    count
}

fn own_cases() -> Vec<Case> {
    ["rules", "legalize", "flow", "infer", "link"].into_iter().flat_map(cases).collect()
}

#[test]
fn other_numbers_and_another_order_are_no_difference() {
    assert!(assert_equal_however_numbered_and_ordered(own_cases(), 6) > 100);
}

#[test]
fn one_inserted_instruction_is_one_line() {
    assert!(assert_one_line_for_one_instruction(own_cases(), 10) > 100);
}

#[test]
fn a_slip_takes_a_few_lines() {
    assert!(assert_slips_are_found(own_cases(), 40) > 300);
}

#[test]
#[ignore = "needs the corpus"]
fn all_that_holds_on_the_corpus() {
    assert!(assert_equal_however_numbered_and_ordered(corpus(), 4) > 2000);
    assert!(assert_one_line_for_one_instruction(corpus(), 4) > 500);
    assert!(assert_slips_are_found(corpus(), 10) > 1000);
}

#[test]
#[ignore = "needs libclc"]
fn one_change_is_found_in_a_large_library_whose_functions_have_moved() {
    let [_, (_, libclc)] = erfc_and_libclc();
    let mut random = Rng::with_seed(0);
    let mut listing = Listing::of(&words_of(&libclc)).unwrap().reordered(&mut random);
    listing
        .0
        .iter_mut()
        .flatten()
        .filter(|token| *token == "OpFAdd")
        .nth(50)
        .unwrap()
        .replace_range(.., "OpFSub");
    let mut changed = listing.renumbered(&mut random).unwrap();
    // The same version.
    changed[4..8].copy_from_slice(&libclc[4..8]);
    let lines = diff(&libclc, changed);
    let [removed, added] = changes(&lines)[..] else { panic!("{}", shown(&lines)) };
    assert_eq!(removed[1..].replace("OpFAdd", "OpFSub"), added[1..]);
}

/// The function is longer than what is lined up at a time.
#[test]
fn changes_that_lie_far_apart_in_a_long_function_take_a_line_each() {
    let mut random = Rng::with_seed(0);
    let mut instruction = |name: String, operand: String| {
        let opcode = random.choice(["IAdd", "ISub", "IMul", "UDiv"]).unwrap();
        format!("%{name} = Op{opcode} %u32 %{operand} %{}\n", random.choice(["one", "two"]).unwrap())
    };
    let start = "%u32 = OpTypeInt 32 0\n%type = OpTypeFunction %u32\n%one = OpConstant %u32 1\n\
        %two = OpConstant %u32 2\n%f = OpFunction %u32 None %type\n%entry = OpLabel\n%v0 = OpUndef %u32\n";
    let (mut short, mut long, mut inserted) = (start.to_owned(), start.to_owned(), Vec::new());
    for index in 1..12_000 {
        let line = instruction(format!("v{index}"), format!("v{}", index - 1));
        short += &line;
        long += &line;
        let run_length = if index == 5_000 { 1_500 } else { usize::from(index % 700 == 0) };
        for _ in 0..run_length {
            inserted.push(instruction(format!("new{}", inserted.len()), "two".into()));
            long += inserted.last().unwrap();
        }
    }
    let [short, long] = [short, long].map(|text| text + "OpUnreachable\nOpFunctionEnd\n");
    let marked = |sign| Vec::from_iter(inserted.iter().map(|line| format!("{sign}{}", line.trim_end())));
    assert_eq!(changes(&diff(&short, bytes_of(&assemble(&long).unwrap()))).len(), inserted.len());
    assert_eq!(changes(&diff(&short, &long)), marked('+'));
    assert_eq!(changes(&diff(&long, &short)), marked('-'));
}

/// Nothing but the way in which they refer to each other tells these declarations apart.
#[test]
fn declarations_that_look_alike_are_told_apart_by_their_users() {
    let module = |members: &[[usize; 2]]| {
        let structs = (0..6).map(|index| format!("%s{index} = OpTypeStruct\n"));
        let users = members
            .iter()
            .enumerate()
            .map(|(index, [a, b])| format!("%t{index} = OpTypeStruct %s{a} %s{b}\n"));
        String::from_iter(structs.chain(users))
    };
    let ring = module(&[[0, 1], [1, 2], [2, 3], [3, 4], [4, 5], [5, 0]]);
    let listing = Listing::of(&assemble(&ring).unwrap()).unwrap();
    for (seed, mut random) in seeds(20) {
        assert_eq!(
            diff(&ring, listing.reordered(&mut random).renumbered(&mut random).unwrap()),
            [],
            "seed {seed}"
        );
    }
    assert_ne!(diff(&ring, module(&[[0, 1], [1, 2], [2, 0], [3, 4], [4, 5], [5, 3]])), []);
}

#[test]
fn diffs_read_well() {
    let with = |old: &str, new: &str| {
        assert!(SUM.contains(old), "{old}");
        SUM.replacen(old, new, 1)
    };
    let binary = |text: &str| bytes_of(&assemble(text).unwrap());
    let longer = with("OpReturn", "%extra = OpUndef %bool\nOpReturn");
    let reassigning = |second| {
        format!(
            "; spvasm: --infer\n%f = OpFunction %float None _\n%a = OpFunctionParameter %float
            {second} = OpFMul _ %a %a\nOpReturnValue %a\nOpFunctionEnd"
        )
    };
    let diffs = [
        ("another opcode", diff(SUM, with("OpIAdd", "OpISub"))),
        ("a binary takes the names of a text", diff(binary(&longer), SUM)),
        ("two binaries", diff(binary(SUM), binary(&longer))),
        ("another version", diff("; Version: 1.3\nOpNop", binary("OpNop"))),
        (
            "a use before its declaration",
            diff("%a = OpTypeBool %b = OpTypeVector %a 2", "%b = OpTypeVector %a 2 %a = OpTypeBool"),
        ),
        ("one name for two ids", diff("%a = OpTypeBool", "%b = OpTypeBool\n%a = OpTypeVector %b 2")),
        ("a name that is assigned again", diff(reassigning("%a"), reassigning("%b"))),
        ("spare bytes", diff(binary("OpNop"), [binary("OpNop"), vec![0xab]].concat())),
        ("control characters", diff("OpExtension \"a\"", "OpExtension \"a\x1b[2J\nb\"")),
    ];
    let all = diffs.iter().map(|(title, lines)| format!("# {title}\n{}\n", shown(lines)));
    assert_saved("tests/snapshots/diff.txt", &String::from_iter(all));
}

#[test]
fn a_text_counts_with_its_options_and_without_a_version_unless_it_states_one() {
    let short = "; spvasm: --infer\n%one = OpConstant %uint 1";
    assert_eq!(diff(short, bytes_of(&assemble(short).unwrap())), []);
    assert_eq!(diff("OpNop", bytes_of(&assemble("; Version: 1.0\nOpNop").unwrap())), []);
}

/// The specification allows only the first order of each.
#[test]
fn an_order_that_is_not_allowed_is_a_difference() {
    let function = "%f = OpFunction %t None %s  %l = OpLabel  OpReturn  OpFunctionEnd";
    let pointer = "%p = OpTypePointer PhysicalStorageBuffer %t";
    for (before, first, second) in [
        ("", "%u = OpUndef %t", function),
        ("", "%file = OpString \"a\"", "OpSource GLSL 450 %file"),
        ("", "OpDecorate %g Flat", "%g = OpDecorationGroup"),
        ("", "%g = OpDecorationGroup", "OpGroupDecorate %g %c"),
        ("", "OpTypeForwardPointer %p PhysicalStorageBuffer", pointer),
        ("OpTypeForwardPointer %p PhysicalStorageBuffer", pointer, "%n = OpConstantNull %p"),
        ("%set = OpExtInstImport \"NonSemantic.A\"", "OpDecorate %c Flat", "%x = OpExtInst %t %set 1"),
    ] {
        let lines = diff([before, first, second].join("\n"), [before, second, first].join("\n"));
        assert!(shown(&lines).contains("; cannot stand here"), "{first}");
    }
    let mut words = assemble("OpNop").unwrap();
    words[4] = 1;
    assert_eq!(changes(&diff("OpNop", bytes_of(&words))), ["-; Schema: 0", "+; Schema: 1"]);
}
