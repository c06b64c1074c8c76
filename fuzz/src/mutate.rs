//! Changes whole instructions, operands and values, since few changes of bytes get past the parser.

use fastrand::Rng;
use spirv_asm_compile::check;
use spirv_asm_core::grammar::{CORE, KINDS};

use crate::{HEADER_WORDS, binary_words, bytes_of, files, instructions, words_of};

const NUMBERS: [u32; 12] = [0, 1, 2, 3, 4, 8, 16, 32, 64, 0xffff, 1 << 31, u32::MAX];

/// `None` leaves the change to libFuzzer.
pub type Mutation = fn(&[u8], &mut Rng) -> Option<Vec<u8>>;

/// The body of a `fuzz_mutator!`. One change in five is libFuzzer's own.
pub fn apply(mutation: Mutation, data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    let (random, input) = (&mut Rng::with_seed(seed.into()), &data[..size]);
    let changed = if random.u8(..5) == 0 { None } else { mutation(input, random) };
    match changed.filter(|changed| changed.len() <= max_size) {
        Some(changed) => {
            data[..changed.len()].copy_from_slice(&changed);
            changed.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(data, size, max_size),
    }
}

/// Of a text, or of one of several binaries.
pub fn instruction(input: &[u8], random: &mut Rng) -> Option<Vec<u8>> {
    if binary_words(input).is_none() {
        return mutate_text(str::from_utf8(input).ok()?, random);
    }
    let mut binaries = Vec::from_iter(files(input).into_iter().map(|(_, file)| file.to_vec()));
    let chosen = random.choice(&mut binaries)?;
    *chosen = mutate_binary(&binary_words(chosen)?, random)?;
    Some(binaries.concat())
}

/// As [`instruction`], but it mostly tries again until the module passes the checks.
pub fn valid_instruction(input: &[u8], random: &mut Rng) -> Option<Vec<u8>> {
    const TRIES: usize = 16;
    let is_valid = |input: &[u8]| words_of(input).is_some_and(|words| check(&words).is_ok());
    if random.u8(..8) == 0 || !is_valid(input) {
        return instruction(input, random);
    }
    let mut changes = (0..TRIES).filter_map(|_| instruction(input, random));
    changes.find(|changed| changed != input && is_valid(changed))
}

/// Puts other white space and comments between two tokens, or now and then changes an instruction.
pub fn layout(input: &[u8], random: &mut Rng) -> Option<Vec<u8>> {
    const GAPS: [&str; 11] =
        [" ", "    ", "\t", "\n", "\n\n", "\r\n", "\r", ";\n", " ; a \n", "; é\r\n", " ; b\r"];
    if random.u8(..6) == 0 {
        return instruction(input, random);
    }
    let gap = String::from_iter((0..random.u8(..4)).filter_map(|_| random.choice(GAPS)));
    replace_run(input, u8::is_ascii_whitespace, &gap, random)
}

/// Changes a part of a JSON value, or the byte before it.
pub fn value(input: &[u8], random: &mut Rng) -> Option<Vec<u8>> {
    const PARTS: &str = r#"0 -0 1 -1 2 3 127 128 -129 32768 65504 65520 16777217 4294967295 4294967296 0.5 1e-8 5e-324
        1e39 1e308 9007199254740993 9223372036854775808 -9223372036854775809 true null a b 1,2 1,2,3 [] [1] [1,2]
        [1,2,3] {} {"a":1} "0..3" "2..=1" "zeros:2" "-inf" "nan" "0xff" "-0x80" "0x1p-149" -2..2 zeros:0
        _ [_,1] fill:1 fill:2:-1 "random:3:1" random:7 random:2:1:-1.5..2 &data &data[1]"#;
    let (&first, value) = input.split_first()?;
    if random.u8(..8) == 0 {
        return Some([&[random.u8(b'a'..=b'z')], value].concat());
    }
    let part = random.choice(Vec::from_iter(PARTS.split_whitespace()))?;
    let changed = replace_run(value, |it| it.is_ascii_alphanumeric() || b"-.".contains(it), part, random)?;
    Some([vec![first], changed].concat())
}

/// Replaces one word of a script.
pub fn script_word(input: &[u8], random: &mut Rng) -> Option<Vec<u8>> {
    const WORDS: &str = r"0 1 -1 3 16 256 0.5 1% NaN 0xff 4294967295 18446744073709551615 END DATA FILL SIZE STD140 \ int8 float16
        double vec3<uint16> mat3x2<double>[] R8G8B8A8_UNORM R5G6B5_UNORM_PACK16 D24_UNORM_S8_UINT dmat3 i8vec3 NE LT ~= EQ_BUFFER
        TOLERANCE OFFSET DESCRIPTOR_RANGE storage_dynamic uniform push_constant MIN 0:1";
    let own = input.split(u8::is_ascii_whitespace).filter_map(|word| str::from_utf8(word).ok());
    let word = if random.bool() {
        random.choice(Vec::from_iter(own))?
    } else {
        random.choice(Vec::from_iter(WORDS.split_whitespace()))?
    };
    replace_run(input, |byte| !byte.is_ascii_whitespace(), word, random)
}

fn replace_run(input: &[u8], is_in_run: fn(&u8) -> bool, by: &str, random: &mut Rng) -> Option<Vec<u8>> {
    let mut runs = Vec::from_iter(input.chunk_by(|a, b| is_in_run(a) == is_in_run(b)));
    *random.choice(Vec::from_iter(runs.iter_mut().filter(|run| is_in_run(&run[0]))))? = by.as_bytes();
    Some(runs.concat())
}

/// Half of the time a neighbour, which is likely to be of the same section or function.
fn other_position(own: usize, count: usize, random: &mut Rng) -> usize {
    if random.bool() {
        random.usize(..count)
    } else {
        random.usize(own.saturating_sub(8)..count.min(own + 8))
    }
}

fn move_lines<T: Clone>(lines: &mut Vec<T>, random: &mut Rng) {
    let from = random.usize(..lines.len());
    let (length, to) =
        (*random.choice(&[1, 1, 1, 2, 3, 8]).unwrap(), other_position(from, lines.len(), random));
    let range = from..lines.len().min(from + length);
    let taken = if random.bool() { lines[range].to_vec() } else { lines.drain(range).collect() };
    if random.u8(..4) > 0 {
        let to = to.min(lines.len());
        lines.splice(to..to, taken);
    }
}

fn mutate_binary(words: &[u32], random: &mut Rng) -> Option<Vec<u8>> {
    let mut lines = Vec::from_iter(instructions(words).map(Vec::from));
    let at = random.choice(0..lines.len())?;
    let other = lines[other_position(at, lines.len(), random)].clone();
    let (line, mut header) = (&mut lines[at], words[..HEADER_WORDS].to_vec());
    let operand = random.choice(1..line.len());
    match random.u8(..12) {
        0..3 => move_lines(&mut lines, random),
        3 => line[0] = random.choice(CORE.entries)?.value,
        4 => line[0] = other[0],
        5 => _ = line.remove(operand?),
        6 => line.push(*random.choice(&other)?),
        7 => line[operand?] = random.choice(NUMBERS)?,
        8 => {
            line[operand?] = header[crate::BOUND];
            header[crate::BOUND] = header[crate::BOUND].wrapping_add(1);
        }
        _ => line[operand?] = *random.choice(&other[1..])?,
    }
    lines.iter_mut().for_each(|line| line[0] = (line.len() as u32) << 16 | line[0] & 0xffff);
    Some(bytes_of(&[header, lines.concat()].concat()))
}

fn mutate_text(text: &str, random: &mut Rng) -> Option<Vec<u8>> {
    let mut lines = Vec::from_iter(text.lines().map(String::from));
    let at = random.choice(0..lines.len())?;
    let mut words = Vec::from_iter(lines[at].split_whitespace().map(String::from));
    let other = Vec::from_iter(lines[other_position(at, lines.len(), random)].split_whitespace());
    let word = random.choice(0..words.len()).filter(|&it| words[it] != "=");
    match random.u8(..12) {
        0..3 => {
            move_lines(&mut lines, random);
            return Some(lines.join("\n").into());
        }
        3 => _ = words.remove(word?),
        4 => words.push(random.choice(other)?.into()),
        5 => words[word?] = random.choice(["_", "0", "1", "-1", "2.5", "%new", "!1"])?.into(),
        6 => {
            // A copy with a result of its own.
            words.first_mut().filter(|it| it.starts_with('%'))?.push(random.digit(10));
            lines.insert(at, lines[at].clone());
        }
        _ => words[word?] = similar_word(&words[word?], &other, random)?,
    }
    lines[at] = words.join(" ");
    Some(lines.join("\n").into())
}

/// An id for an id, a number for a number, and a name for another of its table.
fn similar_word(word: &str, others: &[&str], random: &mut Rng) -> Option<String> {
    if word.parse::<f64>().is_ok() {
        return Some(random.choice(NUMBERS)?.to_string());
    }
    let tables =
        KINDS.iter().copied().chain([&CORE]).filter(|table| table.by_name(word.as_bytes()).is_some());
    if let Some(table) = random.choice(Vec::from_iter(tables)) {
        let own = table.entries.iter().position(|entry| entry.name == word).unwrap_or(0);
        return Some(table.entries[other_position(own, table.entries.len(), random)].name.into());
    }
    let ids = others.iter().filter(|it| it.starts_with('%'));
    random.choice(Vec::from_iter(ids)).map(|id| id.to_string())
}
