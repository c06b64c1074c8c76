//! Dropping, replacing and inserting instructions.

use spirv_asm::instructions::{
    Draft, Enumerant, Enumeration, Instruction, Number, Opcode, Rewriter, Value, op,
};
use spirv_asm::{Assembler, Error};

use crate::support::{SUM, seeds};

fn assemble(text: &str) -> Vec<u32> {
    Assembler::new().preserve_numeric_ids(true).assemble(text).unwrap().into_words()
}

/// Adds an instruction to a module that has a float, a 64-bit integer and a value of it.
fn with(draft: Draft<'_>) -> Result<Vec<u32>, Error> {
    let words = assemble("%1 = OpTypeFloat 32  %2 = OpTypeInt 64 0  %3 = OpUndef %2");
    let mut rewriter = Rewriter::new(&words)?;
    assert_eq!(rewriter.fresh_id(), 4);
    rewriter.push(draft);
    rewriter.finish()
}

#[test]
fn drafts_give_the_words_of_the_same_text() {
    let aligned = Enumerant::named("MemoryAccess", "Aligned").unwrap();
    let constant = |type_id| Draft::new(op::Constant).result_type(type_id).result(4);
    let drafts = [
        (constant(1).operand(Number::from(0.1_f32)), "%4 = OpConstant %1 0.1"),
        (constant(2).operand(Number::from(1_u64 << 40)), "%4 = OpConstant %2 0x10000000000"),
        (constant(1).operand(Value::Raw(0x3f80_0000)), "%4 = OpConstant %1 1"),
        (Draft::new(op::Name).id(4).operand("four"), "OpName %4 \"four\""),
        (Draft::new(op::Store).id(4).id(3).operand(aligned).operand(8), "OpStore %4 %3 Aligned 8"),
        (Draft::new(op::Store).id(4).id(3).operand(aligned.enumeration().mask(1)), "OpStore %4 %3 Volatile"),
    ];
    for (draft, text) in drafts {
        let expected =
            assemble(&format!("%1 = OpTypeFloat 32  %2 = OpTypeInt 64 0  %3 = OpUndef %2  {text}"));
        assert_eq!(with(draft).unwrap(), expected, "{text}");
    }
}

#[test]
fn a_draft_that_would_not_read_back_is_refused() {
    let longest = "a".repeat(65_533 * 4 - 1);
    let too_long = format!("{longest}a");
    assert_eq!(with(Draft::new(op::Name).id(1).operand(&*longest)).unwrap()[15] >> 16, 65_535);
    let uniform = Enumeration::named("StorageClass").unwrap().by_name("Uniform").unwrap();
    let constant = |type_id| Draft::new(op::Constant).result_type(type_id).result(4);
    let extract = Draft::new(op::CompositeExtract).result_type(1).result(4).id(3);
    let refused = [
        (Draft::new(op::Name).id(1).operand(&*too_long), "limit", "65536 words"),
        (Draft::new(op::Name).id(1).operand("a\0b"), "bad_string", "NUL"),
        (Draft::new(op::Name).id(1), "missing_operand", "fewer words"),
        (Draft::new(op::Name).id(1).with_operand(1, "a"), "missing_operand", "no operand 1"),
        (Draft::new(op::Name).id(5).operand("a"), "bad_id", "id 5 is not below"),
        (Draft::new(Opcode(9999)).result(77).id(99), "bad_id", "id 99 is not below"),
        (Draft::new(op::Name).operand(1).operand("a"), "wrong_operand", "would be read as an id"),
        (Draft::new(op::TypeBool), "result_id", "needs a result"),
        (Draft::new(op::Undef).result(4), "result_id", "needs a result type"),
        (Draft::new(op::Branch).result(4), "result_id", "takes no result"),
        (Draft::new(op::Decorate).id(1).operand(uniform), "wrong_operand", "read as a value of `Decoration`"),
        (constant(1).operand(1), "wrong_operand", "read as a 32-bit float"),
        (constant(2).operand(1), "missing_operand", "fewer words"),
        (
            extract.operand(Number::from(1_u64)),
            "wrong_operand",
            "operand 2 of the new `OpCompositeExtract` is absent",
        ),
    ];
    for (draft, code, cause) in refused {
        let error = with(draft).unwrap_err();
        assert_eq!(error.diagnostics()[0].code(), code, "{error}");
        assert!(error.diagnostics()[0].message().contains(cause), "{error}");
    }
}

#[test]
fn a_draft_that_a_later_change_replaces_is_no_error() {
    let words = assemble("OpNop");
    let mut rewriter = Rewriter::new(&words).unwrap();
    let only = rewriter.instructions().next().unwrap();
    rewriter.replace(only, Draft::new(op::Label));
    rewriter.remove(only);
    assert_eq!(rewriter.finish().unwrap(), words[..5]);
}

#[test]
fn ids_are_never_given_twice() {
    let mut words = assemble("%1 = OpTypeBool  %2 = OpTypeVoid");
    words[3] = 2;
    assert!(Rewriter::new(&words).unwrap_err().to_string().contains("id 2 is not below"));
    words[3] = u32::MAX;
    let mut rewriter = Rewriter::new(&words).unwrap();
    let id = rewriter.fresh_id();
    rewriter.push(Draft::new(op::TypeSampler).result(id));
    assert!(rewriter.finish().is_err());
}

#[test]
fn an_instruction_of_another_module_is_refused() {
    let words = assemble("OpNop");
    let copy = words.clone();
    let mut rewriter = Rewriter::new(&words).unwrap();
    rewriter.remove(spirv_asm::instructions(&copy).next().unwrap().unwrap());
    assert!(rewriter.finish().unwrap_err().to_string().contains("another module"));
}

/// The model is three lists of words for each instruction: before it, in its place, and after it.
#[test]
fn random_changes_in_any_order_give_the_words_of_a_plain_model() {
    let words = assemble(&format!("{SUM} OpUnknown(65000, 2) 0  OpDecorate %1 !99999"));
    let may_go = |instruction: &Instruction<'_>| instruction.result().is_none();
    for (seed, mut random) in seeds(200) {
        let mut rewriter = Rewriter::new(&words).unwrap();
        let old = Vec::from_iter(rewriter.instructions());
        let mut model = Vec::from_iter(old.iter().map(|old| [Vec::new(), old.words().collect(), Vec::new()]));
        let mut header = words[..5].to_vec();
        let mut end = Vec::new();
        for _ in 0..random.usize(..100) {
            let instruction = *random.choice(&old).unwrap();
            let [before, instead, after] = &mut model[instruction.index()];
            let draft = Draft::new(op::Label).result(rewriter.fresh_id());
            let label = [0x0002_00f8, header[3]];
            header[3] += 1;
            match random.u8(..5) {
                0 if may_go(&instruction) => {
                    rewriter.remove(instruction);
                    instead.clear();
                }
                1 if may_go(&instruction) => {
                    rewriter.replace(instruction, draft);
                    *instead = label.into();
                }
                2 => {
                    rewriter.insert_before(instruction, draft);
                    before.extend(label);
                }
                3 => {
                    rewriter.insert_after(instruction, draft);
                    after.extend(label);
                }
                _ => {
                    rewriter.push(draft);
                    end.extend(label);
                }
            }
        }
        let expected = [header, model.as_flattened().concat(), end].concat();
        assert_eq!(rewriter.finish().unwrap(), expected, "seed {seed}");
    }
}
