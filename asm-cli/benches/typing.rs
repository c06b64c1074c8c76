//! The time from a keystroke to its diagnostics, and to other answers of `spvasm lsp`, in texts of 10,000 lines:
//! `cargo bench -p spirv-asm-cli --bench typing`. The peer is `spvasm check` on the same text.

#[path = "../tests/command/editor.rs"]
mod editor;
#[path = "../../benches/support/generate.rs"]
mod generate;
#[path = "support/process.rs"]
#[expect(dead_code, reason = "no memory is measured")]
mod process;

use std::time::Instant;

use serde_json::json;

use editor::{Editor, position};
use process::{median, time};

const LINES: usize = 10_000;
const RUNS: usize = 41;

fn main() {
    let mut sizes = (400_000..).step_by(2_000).map(generate::module);
    let plain = sizes.find(|text| text.lines().count() >= LINES).unwrap();
    let short = format!(
        "; spvasm: --infer\n{}",
        plain.replace("Load %v4float", "Load _").replace("Extract %float", "Extract _")
    );
    for (title, text) in [("as a compiler writes it", plain), ("with `_` for types, under --infer", short)] {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("text"), &text).unwrap();
        let peer = median((0..RUNS).map(|_| time(folder.path(), "spvasm check text").0));
        println!("{} lines, {title}; `spvasm check` takes {:.1} ms", text.lines().count(), peer * 1e3);
        let report = |what: &str, times: Vec<f64>| {
            let (usual, worst) = (median(times.iter().copied()), times.into_iter().fold(0.0, f64::max));
            println!(
                "{:7.1} ms, at worst {:5.1}; {:4.1} times check: {what}",
                usual * 1e3,
                worst * 1e3,
                usual / peer
            );
        };

        let mut editor = Editor::new();
        assert_eq!(editor.open(&text), json!([]));
        let offset = text.len() / 2 + text[text.len() / 2..].find("OpStore %").unwrap() + "OpStore %".len();
        let [cursor, next] = [offset, offset + 1].map(|offset| position(&text, offset));
        // One keystroke misspells an id, and the next one mends it.
        let type_twice = |editor: &mut Editor| {
            [(&cursor, "x"), (&next, "")].map(|(end, typed)| {
                let start = Instant::now();
                let found =
                    editor.change(json!([{ "range": { "start": cursor, "end": end }, "text": typed }]));
                assert_eq!(found == json!([]), typed.is_empty());
                start.elapsed().as_secs_f64()
            })
        };
        let (broken, mended) = (0..RUNS).map(|_| type_twice(&mut editor).into()).unzip();
        report("diagnostics after a mistake", broken);
        report("diagnostics after its mending", mended);
        for method in ["completion", "hover", "semanticTokens/full"] {
            let times = (0..RUNS).map(|_| {
                type_twice(&mut editor);
                let start = Instant::now();
                assert!(!editor.ask(method, json!({ "position": cursor }))["result"].is_null());
                start.elapsed().as_secs_f64()
            });
            report(method, times.collect());
        }
    }
}
