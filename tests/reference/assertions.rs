//! The assertions on real modules, with parts of what `spirv-dis` prints as the expected text.

use spirv_asm::assemble;
use spirv_asm_compare::{Extent, compare};

use crate::support::{Case, bytes_of, corpus, seeds, tool};

#[test]
#[ignore = "needs SPIRV-Tools and the corpus"]
fn a_module_contains_any_of_its_lines_and_no_more() {
    let mut count = 0;
    for (index, Case { name, text }) in corpus().into_iter().enumerate() {
        let Ok(words) = assemble(text) else { continue };
        let Ok(printed) = tool("spirv-dis", &["--no-header", "-"], &bytes_of(&words)) else { continue };
        let verdict = |text: &str| compare(&words, text.as_bytes(), Extent::Fragment);
        compare(&words, &printed, Extent::Whole).unwrap_or_else(|message| panic!("{name}: {message}"));
        let printed = String::from_utf8_lossy(&printed);
        // Every part gets the imports, since some sets have the same names with other operands.
        let is_import = |line: &&str| line.contains("OpExtInstImport");
        let imports = Vec::from_iter(printed.lines().filter(is_import)).join("\n");
        let lines = Vec::from_iter(printed.lines().map(|line| if is_import(&line) { "..." } else { line }));
        // A string of several lines cannot be cut between them.
        if lines.is_empty() || lines.iter().any(|line| line.matches('"').count() % 2 == 1) {
            continue;
        }
        for (seed, mut random) in seeds(4) {
            random.seed(seed << 32 | index as u64);
            let part = lines[random.usize(..lines.len())..].iter().take(random.usize(1..40)).enumerate();
            let part = part.map(|(at, &line)| if at > 0 && random.u8(..4) == 0 { "..." } else { line });
            let part = format!("{imports}\n...\n{}", Vec::from_iter(part).join("\n"));
            verdict(&part).unwrap_or_else(|message| panic!("{name}, seed {seed}:\n{part}\n{message}"));
            assert!(verdict(&format!("{part}\n... OpSourceExtension \"absent\"")).is_err(), "{name}");
            count += 1;
        }
    }
    println!("{count} fragments are found");
    assert!(count > 0);
}
