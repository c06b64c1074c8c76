//! Reflecting shaders beside `rspirv-reflect` and `spirq`: `cargo bench --bench reflection`.
//!
//! `SPIRV_ASM_SHADERS` names a directory of binaries or texts. Without it, the examples are used. Each sample reflects every module
//! that all three accept, and frees the results.

use std::hint::black_box;
use std::sync::LazyLock;
use std::{env, fs, panic};

use divan::Bencher;
use divan::counter::ItemsCount;

/// A module as words and as bytes, so that no peer has to convert it.
struct Shader {
    words: Vec<u32>,
    bytes: Vec<u8>,
}

static SHADERS: LazyLock<Vec<Shader>> = LazyLock::new(|| {
    let examples = concat!(env!("CARGO_MANIFEST_DIR"), "/examples");
    let directory = env::var_os("SPIRV_ASM_SHADERS").unwrap_or(examples.into());
    let files = fs::read_dir(directory).unwrap().filter_map(|entry| fs::read(entry.unwrap().path()).ok());
    let mut shaders = Vec::from_iter(files.map(|contents| {
        let binary = || contents.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)).collect();
        let words: Vec<u32> = spirv_asm::assemble(&contents).unwrap_or_else(|_| binary());
        Shader { bytes: words.iter().flat_map(|word| word.to_le_bytes()).collect(), words }
    }));
    // The peers panic on some valid modules.
    panic::set_hook(Box::new(|_| ()));
    shaders.retain(|shader| {
        let by_all =
            || [ours, with_rspirv_reflect, with_spirq].iter().all(|reflect| reflect(shader).is_some());
        panic::catch_unwind(by_all).unwrap_or(false)
    });
    drop(panic::take_hook());
    shaders
});

fn main() {
    let words: usize = SHADERS.iter().map(|shader| shader.words.len()).sum();
    println!("{} modules, of {words} words together", SHADERS.len());
    divan::main();
}

fn ours(shader: &Shader) -> Option<()> {
    black_box(spirv_asm::reflect(&shader.words).ok()?);
    Some(())
}

/// Neither peer gives the functions or the device's features, and only `spirq` gives inputs and outputs.
fn ours_with_details(shader: &Shader) -> Option<()> {
    black_box(spirv_asm::reflect(&shader.words).ok()?.details().ok()?);
    Some(())
}

/// All that it gives: bindings, the range of push constants, and the local size.
fn with_rspirv_reflect(shader: &Shader) -> Option<()> {
    let reflection = rspirv_reflect::Reflection::new_from_spirv(&shader.bytes).ok()?;
    black_box(reflection.get_descriptor_sets().ok()?);
    black_box((reflection.get_push_constant_range().ok()?, reflection.get_compute_group_size()));
    Some(())
}

fn with_spirq(shader: &Shader) -> Option<()> {
    black_box(spirq::ReflectConfig::new().spv(&shader.words[..]).reflect().ok()?);
    Some(())
}

fn measure(bencher: Bencher, reflect: fn(&Shader) -> Option<()>) {
    bencher.counter(ItemsCount::new(SHADERS.len())).bench(|| SHADERS.iter().try_for_each(reflect).unwrap());
}

#[divan::bench]
fn reflect(bencher: Bencher) {
    measure(bencher, ours);
}

#[divan::bench]
fn reflect_with_details(bencher: Bencher) {
    measure(bencher, ours_with_details);
}

#[divan::bench]
fn rspirv_reflect(bencher: Bencher) {
    measure(bencher, with_rspirv_reflect);
}

#[divan::bench]
fn spirq(bencher: Bencher) {
    measure(bencher, with_spirq);
}
