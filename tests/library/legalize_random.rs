//! Legalizing random goto programs changes none of their numbers.

use rspirv::binary::Assemble;
use rspirv::spirv::Op;
use spirv_asm::{Legalizer, assemble};

use crate::executor::run;
use crate::gotos::{Gotos, count};
use crate::slips::{for_env, legal_words, random_flow};
use crate::support::seeds;

#[test]
fn random_programs_compute_the_same_with_under_twice_the_blocks() {
    let (mut programs, mut irreducible, mut blocks_before, mut blocks_after) = (0, 0, 0, 0);
    for (seed, mut random) in seeds(400) {
        let size = random.usize(4..40);
        let gotos = Gotos::any(&mut random, size);
        let text = gotos.shader(&mut random);
        let (plain, legal, promoted) =
            (assemble(&text).unwrap(), legal_words(&text, false), legal_words(&text, true));
        let expected = run(&plain).words;
        assert_eq!(run(&legal).words, expected, "seed {seed}");
        assert_eq!(run(&promoted).words, expected, "seed {seed}, promoted");
        // The buffer, the input, and the array that a value indexes.
        assert_eq!(count(&promoted, Op::Variable), 3, "seed {seed}");
        for opcode in [Op::IAdd, Op::IMul, Op::UMod, Op::Load, Op::Store] {
            assert!(
                count(&legal, opcode) <= count(&plain, opcode),
                "seed {seed} has a copy of an {opcode:?}"
            );
        }
        assert_eq!(spirv_asm::legalize(&legal).unwrap(), legal, "seed {seed}, a second time");

        // Blocks that nothing reaches are dropped, and must not flatter the count.
        (blocks_before, blocks_after) =
            (blocks_before + 1 + count(&legal, Op::UMod), blocks_after + count(&legal, Op::Label));
        (programs, irreducible) = (programs + 1, irreducible + usize::from(gotos.is_irreducible()));
    }
    println!("{irreducible} of {programs} are irreducible; {blocks_before} blocks become {blocks_after}");
    assert!(2 * irreducible > programs && blocks_after < 2 * blocks_before);
}

#[test]
fn a_barrier_that_all_paths_reach_runs_after_they_have_met() {
    for (seed, mut random) in seeds(300) {
        let size = random.usize(3..20);
        let text = Gotos::without_returns(&mut random, size).shader_with_barrier(&mut random);
        let (before, after) = (run(&assemble(&text).unwrap()), run(&legal_words(&text, false)));
        assert_eq!(after.words, before.words, "seed {seed}");
        assert!(after.has_uniform_barriers, "seed {seed}");
    }
}

#[test]
fn the_merge_instructions_that_are_left_keep_their_hints() {
    use rspirv::dr::Operand;
    use rspirv::spirv::{LoopControl, SelectionControl};
    for (seed, mut random) in seeds(300) {
        let size = random.usize(4..30);
        let whole = legal_words(Gotos::any(&mut random, size).shader(&mut random), false);
        let mut module = rspirv::dr::load_words(&whole).unwrap();
        let (share, mut hints) = (random.f32(), 0);
        for block in &mut module.functions[0].blocks {
            block.instructions.retain_mut(|instruction| {
                let hint = match instruction.class.opcode {
                    Op::SelectionMerge => Operand::SelectionControl(SelectionControl::DONT_FLATTEN),
                    Op::LoopMerge => Operand::LoopControl(LoopControl::DONT_UNROLL),
                    _ => return true,
                };
                *instruction.operands.last_mut().unwrap() = hint;
                let is_kept = random.f32() < share;
                hints += usize::from(is_kept);
                is_kept
            });
        }
        let legal = Legalizer::new()
            .legalize(&module.assemble())
            .unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        assert_eq!(run(legal.words()).words, run(&whole).words, "seed {seed}");
        let text = spirv_asm::disassemble(legal.words()).unwrap();
        assert_eq!((text.matches(" Dont").count(), legal.warnings().len()), (hints, 0), "seed {seed}");
    }
}

#[test]
fn any_merge_instructions_are_mended_or_refused_by_name() {
    let mut mended = 0;
    for (seed, mut random) in seeds(3000) {
        let text = random_flow(&mut random);
        match for_env(["vulkan1.1", "vulkan1.3"][seed as usize % 2]).legalize(true).assemble(&text) {
            Ok(_) => mended += 1,
            Err(error) => {
                let message = error.diagnostics()[0].message();
                let is_known =
                    message == "this block heads no loop" || message.starts_with("the continue construct");
                assert!(is_known, "seed {seed}: {error}\n{text}");
            }
        }
    }
    assert!(mended > 1000);
}
