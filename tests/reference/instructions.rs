//! Walking real modules, with rspirv's parser and `spirv-as` as the judges.

use spirv_asm::instructions;

use crate::operands::{assert_as_rspirv_reads, assert_drafts_give_the_same_words, assert_text_gives};
use crate::support::{Case, corpus, erfc_and_libclc, spirv_as, words_of};

#[test]
#[ignore = "needs SPIRV-Tools and the corpus"]
fn the_corpus_is_walked_as_rspirv_reads_it() {
    let mut compared = 0;
    let mut total = 0;
    for Case { name, text } in corpus() {
        let Ok(words) = spirv_as(&text, &[]) else { continue };
        compared += assert_as_rspirv_reads(&name, &words);
        total += instructions(&words).count();
        assert_text_gives(&name, &text, &spirv_asm::assemble(&text).unwrap());
        assert_drafts_give_the_same_words(&name, &words);
    }
    assert!(compared * 10 > total * 9, "rspirv read only {compared} of {total} instructions");
}

#[test]
#[ignore = "needs libclc"]
fn libclc_is_walked_as_rspirv_reads_it() {
    let [_, (name, bytes)] = erfc_and_libclc();
    let words = words_of(&bytes);
    assert_eq!(assert_as_rspirv_reads(name, &words), instructions(&words).count());
    assert_drafts_give_the_same_words(name, &words);
}
