//! Real modules stay valid with every value watched and every index checked.

#[path = "../../tests/support/mod.rs"]
mod support;

use spirv_asm::Assembler;
use spirv_asm_run::program::{Api, Launch, Program, ReadOptions, VariableExtent, Watching};

#[test]
#[ignore = "needs spirv-val and the corpus"]
fn the_corpus_stays_valid_when_it_is_traced() {
    let (assembler, mut count) = (Assembler::new(), 0);
    let read_options = ReadOptions { assembler: &assembler, entry: None, to_be_watched: true };
    for case in support::corpus() {
        let instrument = |is_traced| {
            let instrumented = Program::read(&[(&case.name, &case.text)], read_options).map(|program| {
                let (api, variables) = (program.api(), program.variables().ok()?);
                let extents = Vec::from_iter(
                    variables.iter().map(|it| (it, VariableExtent { buffers: 1, size: 4096 })),
                );
                let watching =
                    Watching { ids: &[], traces: is_traced, invocation: None, is_checked: is_traced };
                let instrumented =
                    program.instrument(watching, Launch { invocations: [4; 3], extents: &extents });
                Some((api, instrumented.unwrap_or_else(|error| panic!("{error}")).words))
            });
            let (api, words) = instrumented.ok()??;
            let flags: &[_] = if api == Api::Vulkan {
                &["--target-env", "vulkan1.3", "--scalar-block-layout"]
            } else {
                &[]
            };
            Some(support::spirv_val(&words, flags))
        };
        if instrument(false) == Some(Ok(())) {
            assert_eq!(instrument(true), Some(Ok(())), "{}", case.name);
            count += 1;
        }
    }
    assert!(count > 550, "only {count} modules can run");
}
