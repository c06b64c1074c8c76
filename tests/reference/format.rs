//! The formatter on real texts, with `spirv-as` and `spirv-dis` as judges.

use spirv_asm::assemble;

use crate::formatting::{formatted, scrambled};
use crate::support::{Case, bytes_of, corpus, seeds, spirv_as, tool};

#[test]
#[ignore = "needs SPIRV-Tools and the corpus"]
fn the_corpus_keeps_its_words_and_comments_however_it_is_spaced() {
    let (mut count, mut scrambles) = (0, 0);
    for (index, Case { name, text }) in corpus().into_iter().enumerate() {
        let laid_out = formatted(&name, &text);
        let Ok(words) = spirv_as(&text, &[]) else { continue };
        assert_eq!(spirv_as(&laid_out, &[]).as_ref(), Ok(&words), "{name}");
        count += 1;
        for (seed, mut random) in seeds(3) {
            random.seed(seed << 32 | index as u64);
            let laid_out = formatted(&name, &scrambled(&text, &mut random));
            assert_eq!(assemble(laid_out).ok().as_ref(), Some(&words), "{name}, seed {seed}");
            scrambles += 1;
        }
    }
    println!("{count} texts and {scrambles} scrambled ones keep their words");
    assert!(count > 0);
}

#[test]
#[ignore = "needs SPIRV-Tools and the corpus"]
fn what_spirv_dis_prints_is_formatted_already() {
    let mut count = 0;
    for Case { name, text } in corpus() {
        let Ok(words) = assemble(text) else { continue };
        for flags in [&["-"][..], &["--raw-id", "-"], &["--offsets", "-"]] {
            let Ok(printed) = tool("spirv-dis", flags, &bytes_of(&words)) else { continue };
            let lines = |text| Vec::from_iter(String::from_utf8_lossy(text).split('\n').map(String::from));
            let laid_out = formatted(&name, &printed);
            let difference = lines(&printed).into_iter().zip(lines(&laid_out)).find(|(old, new)| old != new);
            assert!(laid_out == printed, "{name} {flags:?}: {difference:#?}");
            count += 1;
        }
    }
    println!("{count} disassemblies stay as they are");
    assert!(count > 0);
}
