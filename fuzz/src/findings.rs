//! Lets a run go on after a panic, so that one frequent finding does not hide the others.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{LazyLock, Mutex};
use std::{env, fs, panic};

use libfuzzer_sys::Corpus;

use crate::hash;

/// The place and the message of the last panic.
static PANIC: Mutex<String> = Mutex::new(String::new());

/// Without this folder, the first panic ends the run.
static FOLDER: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
    let folder = env::var_os("SPIRV_ASM_FINDINGS")?;
    panic::set_hook(Box::new(|panic| *PANIC.lock().unwrap() = panic.to_string()));
    Some(folder.into())
});

/// Whether single inputs are run, and not a search.
pub fn is_replay() -> bool {
    FOLDER.is_none()
}

/// Saves the shortest input for each kind of panic, with its message beside it.
pub fn keep_findings(input: &[u8], test: fn(&[u8])) -> Corpus {
    static SHORTEST: Mutex<BTreeMap<u64, usize>> = Mutex::new(BTreeMap::new());
    let Some(folder) = &*FOLDER else {
        test(input);
        return Corpus::Keep;
    };
    if panic::catch_unwind(|| test(input)).is_ok() {
        return Corpus::Keep;
    }
    let (message, mut shortest) = (PANIC.lock().unwrap(), SHORTEST.lock().unwrap());
    let kind = kind_of(&message);
    if shortest.get(&kind).is_none_or(|&length| input.len() < length) {
        shortest.insert(kind, input.len());
        let path = folder.join(format!("panic-{kind:016x}"));
        fs::write(path.with_extension("txt"), &*message).and_then(|()| fs::write(path, input)).unwrap();
    }
    Corpus::Reject
}

/// By the place, and the first plain words of the message. Ids, numbers and quotes differ within a kind.
fn kind_of(message: &str) -> u64 {
    let mut lines = message.lines();
    let (place, words) = (lines.next(), lines.next().unwrap_or("").split(' '));
    let plain = words.filter(|word| word.bytes().all(|it| it.is_ascii_lowercase() || b":[]_".contains(&it)));
    hash((place, Vec::from_iter(plain.take(10))))
}
