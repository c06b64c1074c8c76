//! Changes whole instructions and operands, since few changes of bytes get past the parser.

use fastrand::Rng;
use spirv_asm_core::internal::grammar::{CORE, KINDS};

use crate::{HEADER_WORDS, binary_words, bytes_of, instructions};

const NUMBERS: [u32; 12] = [0, 1, 2, 3, 4, 8, 16, 32, 64, 0xffff, 1 << 31, u32::MAX];

/// The body of a `fuzz_mutator!`. One change in five is libFuzzer's own.
pub fn mutate(data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    let (random, input) = (&mut Rng::with_seed(seed.into()), &data[..size]);
    let changed = match binary_words(input) {
        _ if random.u8(..5) == 0 => None,
        Some(words) => mutate_binary(&words, random),
        None => str::from_utf8(input).ok().and_then(|text| mutate_text(text, random)),
    };
    match changed.filter(|changed| changed.len() <= max_size) {
        Some(changed) => {
            data[..changed.len()].copy_from_slice(&changed);
            changed.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(data, size, max_size),
    }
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
