//! Writes the first inputs of a target: `seed TARGET CORPUS MOST_BYTES FILES_OR_FOLDERS...`

#![allow(dead_code, reason = "it uses a part of what the tests share")]

#[path = "../../tests/support/gotos.rs"]
mod gotos;
#[path = "../../tests/support/split.rs"]
mod split;
#[path = "../../tests/support/strip.rs"]
mod strip;

use std::path::{Path, PathBuf};
use std::{env, fs};

use fastrand::Rng;
use spirv_asm::{check, disassemble};
use spirv_asm_fuzz::inputs::random_dispatch;
use spirv_asm_fuzz::{bytes_of, files, hash, words_of};

// The coverage hooks are libFuzzer's, so it is linked though its `main` is not used.
use libfuzzer_sys as _;

fn main() {
    let arguments = Vec::from_iter(env::args().skip(1));
    let [target, corpus, most_bytes, sources @ ..] = &arguments[..] else {
        panic!("expected a target, a corpus and a size")
    };
    // libFuzzer would cut a longer seed.
    let most_bytes: usize = most_bytes.parse().unwrap();
    let mut seeds = Vec::new();
    for path in sources.iter().flat_map(|source| paths_in(source.as_ref())) {
        seeds.extend(seeds_from(target, &path));
    }
    if target == "legalize" {
        for size in 3..40 {
            let random = &mut Rng::with_seed(size);
            seeds.push(gotos::Gotos::any(random, 3 + size as usize / 4).shader(random).into());
        }
    }
    for seed in seeds.iter().filter(|it| (1..=most_bytes).contains(&it.len())) {
        fs::write(Path::new(corpus).join(format!("seed-{:x}", hash(seed))), seed).unwrap();
    }
}

fn paths_in(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| paths_in(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.into()],
    }
}

fn seeds_from(target: &str, path: &Path) -> Vec<Vec<u8>> {
    let text = fs::read(path).unwrap();
    let binary = |text: &[u8]| words_of(text).map(|words| bytes_of(&words));
    match (target, path.extension().and_then(|it| it.to_str())) {
        ("script", Some("amber" | "vkscript")) => vec![text],
        ("script", _) => Vec::new(),
        ("execute", Some("spv")) => in_forms(target, &text),
        ("set_value", Some("txt")) => {
            let values = text.split(|&byte| byte == b'\n');
            values.flat_map(|value| (b'a'..=b'n').map(move |block| [&[block], value].concat())).collect()
        }
        ("link" | "diff", Some("case")) => {
            let binaries = files(&text).iter().filter_map(|(_, file)| binary(file)).flatten().collect();
            vec![text, binaries]
        }
        ("link" | "diff", Some("spvasm")) => {
            let sibling = path.ends_with("a.spvasm").then(|| path.with_file_name("b.spvasm"));
            let second = sibling.and_then(|it| fs::read(it).ok());
            let pair = [Some(text.clone()), second.or((target == "diff").then_some(text))];
            let pair = || pair.iter().flatten();
            let mut seeds = vec![
                pair().flat_map(|it| as_file(it)).collect(),
                pair().filter_map(|it| binary(it)).flatten().collect(),
            ];
            seeds.extend(valid_words(pair().next().unwrap()).and_then(|words| halves(&words)));
            seeds
        }
        (_, Some("case")) if target != "set_value" => {
            files(&text).iter().flat_map(|(_, file)| in_forms(target, file)).collect()
        }
        (_, Some("spvasm")) if target != "set_value" => in_forms(target, &text),
        _ => Vec::new(),
    }
}

/// With the line at which [`files`] starts a text.
fn as_file(text: &[u8]) -> Vec<u8> {
    let start = if files(text).is_empty() { "\n; spvasm:\n" } else { "\n" };
    [start.as_bytes(), text].concat()
}

fn in_forms(target: &str, text: &[u8]) -> Vec<Vec<u8>> {
    let binary = words_of(text).map(|words| bytes_of(&words));
    match target {
        "check_binary" => Vec::from_iter(binary),
        "lossless" | "instructions" => binary.into_iter().chain([text.into()]).collect(),
        "legalize" => {
            let unstructured = listing(text).map(|it| without_merges(&it).into_bytes());
            let as_binary = unstructured.as_deref().and_then(words_of).map(|words| bytes_of(&words));
            [Some(text.into()), as_binary.or(binary), unstructured].into_iter().flatten().collect()
        }
        "execute" => runnable_forms(text).unwrap_or_default(),
        "infer" => {
            let random = &mut Rng::with_seed(hash(text));
            let stripped = listing(text).map(|it| strip::stripped(&it, &mut || random.u8(..8) > 0));
            stripped.map(String::into_bytes).into_iter().chain([text.into()]).collect()
        }
        _ => vec![text.into()],
    }
}

/// A binary and its listing, in its own version or else in the latest in which it can run.
fn runnable_forms(text: &[u8]) -> Option<Vec<Vec<u8>>> {
    const VERSION: usize = 1;
    let mut words = words_of(text)?;
    let mut versions = [words[VERSION]].into_iter().chain((0..=6).rev().map(|minor| 1 << 16 | minor << 8));
    versions.find(|&version| {
        words[VERSION] = version;
        random_dispatch(&words, &mut Rng::with_seed(0)).is_some()
    })?;
    // Indentation would take much of the room.
    let listing = disassemble(&words).ok()?;
    let lines = Vec::from_iter(listing.lines().map(str::trim_start));
    Some(vec![bytes_of(&words), lines.join("\n").into()])
}

fn valid_words(text: &[u8]) -> Option<Vec<u32>> {
    words_of(text).filter(|words| check(words).is_ok())
}

fn listing(text: &[u8]) -> Option<String> {
    disassemble(&valid_words(text)?).ok()
}

fn without_merges(listing: &str) -> String {
    let lines = listing.lines().map(str::trim_start);
    let kept = lines.filter(|it| !it.starts_with("OpSelectionMerge") && !it.starts_with("OpLoopMerge"));
    Vec::from_iter(kept).join("\n")
}

/// Two binaries, of which one imports a function from the other.
fn halves(words: &[u32]) -> Option<Vec<u8>> {
    let whole = split::Whole::named(words);
    Some(bytes_of(&whole.split(*whole.movable().last()?, &mut || true).concat()))
}
