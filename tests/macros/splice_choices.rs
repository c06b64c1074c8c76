//! Inputs that decide how a fragment is read, named results, and ids that are assigned again.

use rspirv::dr::{Builder, Operand};
use rspirv::spirv::{
    BuiltIn, Capability, Decoration, ExecutionMode, FunctionControl, GlslStd450Op, ImageOperands,
    MemoryAccess, MemorySemantics, NonsemanticDebugprintfOp, Op, OpenclStd100Op, Scope, StorageClass, Word,
};
use spirv_asm::splice::{Fragment, Input, Splicer};
use spirv_asm::tokenizer::{TokenKind, tokenize};
use spirv_asm::{Check, Checker, Error, assert_spirv_eq, spirv_asm};
use spirv_asm_compile::macro_support::fragment_shape;
use spirv_asm_core::grammar::{CORE, KINDS, Set, Table};

use crate::samples;
use crate::splice::{in_a_block, words};

type Inputs<'a> = &'a [(&'a str, &'a dyn Input)];

/// The module after splicing `text` into an open block, or the codes of its errors.
fn spliced(text: &str, inputs: Inputs<'_>) -> Result<Vec<u32>, Vec<&'static str>> {
    let mut builder = in_a_block();
    let fragment = Fragment::parse(format!("{}{text}", samples::DECLARATIONS));
    match fragment.and_then(|fragment| fragment.splice(&mut builder, inputs).map(drop)) {
        Ok(()) => Ok(words(builder)),
        Err(error) => Err(error.diagnostics().iter().map(|it| it.code()).collect()),
    }
}

#[track_caller]
fn assert_like_text(text: &str, inputs: Inputs<'_>, plain: &str) {
    assert_eq!(spliced(text, inputs), Ok(spliced(plain, &[]).expect(plain)), "{text}");
}

fn table(name: &str) -> &'static Table {
    let mut tables = KINDS.iter().copied().chain(Set::listed().map(|(_, table)| table));
    tables.find(|table| table.name == name).unwrap()
}

#[test]
fn every_opcode_as_an_input_does_what_its_name_does() {
    let mut accepted = 0;
    for (entry, op) in CORE.entries.iter().filter_map(|entry| Some((entry, Op::from_u32(entry.value)?))) {
        let [plain, text] = [entry.name, "#op"].map(|name| samples::instruction(name, entry, "result"));
        let expected = spliced(&plain, &[]);
        assert_eq!(spliced(&text, &[("op", &op)]), expected, "{plain}");
        accepted += usize::from(expected.is_ok());
    }
    assert!(accepted > 850);
}

#[test]
fn every_enumerant_and_extended_instruction_as_an_input_does_what_its_name_does() {
    fn each<T: Input>(kind: &str, start: &str, from_word: fn(u32) -> Option<T>) {
        for (entry, value) in table(kind).entries.iter().filter_map(|it| Some((it, from_word(it.value)?))) {
            let plain = format!("{start}{}", samples::enumerant(entry.name, entry));
            let text = format!("{start}{}", samples::enumerant("#name", entry));
            assert_like_text(&text, &[("name", &value)], &plain);
        }
    }
    each("Capability", "OpCapability", Capability::from_u32);
    each("Decoration", "OpDecorate %glsl", Decoration::from_u32);
    each("BuiltIn", "OpDecorate %id BuiltIn", BuiltIn::from_u32);
    each("ExecutionMode", "OpExecutionMode %id", ExecutionMode::from_u32);
    each("StorageClass", "%variable = OpVariable %type", StorageClass::from_u32);
    each("ImageOperands", "OpImageWrite %id %id %id", ImageOperands::from_bits);
    each("MemoryAccess", "OpStore %id %id", MemoryAccess::from_bits);
    each("Scope", "%r = OpGroupNonUniformElect %type", Scope::from_u32);
    each("MemorySemantics", "OpMemoryBarrier Device", MemorySemantics::from_bits);
    each("GLSL.std.450", "%r = OpExtInst %type %glsl", GlslStd450Op::from_u32);
    each(
        "OpenCL.std",
        "%cl = OpExtInstImport \"OpenCL.std\"  %r = OpExtInst %type %cl",
        OpenclStd100Op::from_u32,
    );
}

#[test]
fn an_opcode_input_starts_an_instruction() {
    let inputs: Inputs<'_> = &[
        ("add", &Op::IAdd),
        ("store", &Op::Store),
        ("end", &Op::Return),
        ("specialize", &Op::SpecConstantOp),
        ("access", &(MemoryAccess::VOLATILE | MemoryAccess::ALIGNED)),
    ];
    for text in [
        "#store %id %id",
        "OpNop \n #store %id %id \n #end",
        "OpNop  _ = #store %id %id  _ = #end  %next = OpLabel",
        "%a = #add %type %id %id  %b = #add %type \n %a \n %a  #store %id %b  #end  %next = OpLabel",
        "OpStore %id %id  #end  %next = OpLabel",
        "%a = OpLoad %type %id #access 4  #store %id %a #access 8  #end  %next = OpLabel",
        "%a = OpFunctionCall %type %id %id  _ = #store %id %a Aligned 4",
        "%a = OpSpecConstantOp %type #add %id %id  %b = #specialize %type #add %a %a",
    ] {
        let names = [
            ("_ = ", ""),
            ("OpSpecConstantOp %type #add", "OpSpecConstantOp %type IAdd"),
            ("#specialize %type #add", "OpSpecConstantOp %type IAdd"),
            ("#add", "OpIAdd"),
            ("#store", "OpStore"),
            ("#end", "OpReturn"),
            ("#access", "Volatile|Aligned"),
        ];
        let plain = names.iter().fold(String::from(text), |text, (input, name)| text.replace(input, name));
        assert_like_text(text, inputs, &plain);
    }
}

#[test]
fn a_list_fills_fixed_operands() {
    let none = [0u32; 0];
    let cases: [(&str, &dyn Input, &dyn Input, &str); 9] = [
        (
            "%r = OpExtInst %type %glsl FMax #(#list)*",
            &0,
            &[1u32, 2],
            "%r = OpExtInst %type %glsl FMax #a #b",
        ),
        (
            "%r = OpExtInst %type %glsl #x #(#list)* %id",
            &GlslStd450Op::Fma,
            &[(1u32, 2u32)],
            "%r = OpExtInst %type %glsl Fma #a #b %id",
        ),
        (
            "%r = OpExtInst %type %glsl #x #(#list)* %id #(#list)*",
            &GlslStd450Op::Sqrt,
            &none,
            "%r = OpExtInst %type %glsl Sqrt %id",
        ),
        (
            "%r = OpSpecConstantOp %type IAdd #(#list)*",
            &0,
            &[1u32, 2],
            "%r = OpSpecConstantOp %type IAdd #a #b",
        ),
        ("%r = #x %type #(#list)*", &Op::ISub, &[2u32, 1], "%r = OpISub %type #b #a"),
        (
            "%r = #x %type #(#list)*",
            &Op::CompositeExtract,
            &[1u32, 7, 0],
            "%r = OpCompositeExtract %type #a 7 0",
        ),
        ("%r = #x %type #(#list)*", &Op::Phi, &[(1u32, 2u32), (2, 1)], "%r = OpPhi %type #a #b #b #a"),
        ("#x #(#list)*  %next = OpLabel", &Op::Return, &none, "OpReturn  %next = OpLabel"),
        (
            "OpExecutionMode %id #x #(#list)*",
            &ExecutionMode::LocalSize,
            &[8u32, 4, 1],
            "OpExecutionMode %id LocalSize 8 4 1",
        ),
    ];
    for (text, x, list, plain) in cases {
        let expected = spliced(plain, &[("a", &1u32), ("b", &2u32)]).expect(plain);
        assert_eq!(spliced(text, &[("x", x), ("list", list)]), Ok(expected), "{text}");
    }
}

#[test]
fn one_fragment_serves_values_and_lengths_in_any_order() -> Result<(), Error> {
    let fragment = Fragment::parse("%r = #op #t #(#operands)*")?;
    assert_eq!(Vec::from_iter(fragment.inputs()), ["op", "t", "operands"]);
    let (mut builder, mut random) = (in_a_block(), fastrand::Rng::with_seed(13));
    for _ in 0..500 {
        let (op, counts) = random
            .choice([(Op::Not, 1..=1), (Op::IAdd, 2..=2), (Op::Select, 3..=3), (Op::AccessChain, 1..=99)])
            .unwrap();
        let count = if random.bool() { random.u32(..4) } else { random.u32(..99) };
        let operands = Vec::from_iter(1..=count);
        let outcome = fragment.splice(&mut builder, &[("op", &op), ("t", &1u32), ("operands", &operands)]);
        assert_eq!(outcome.is_ok(), counts.contains(&count), "{op:?} with {count}");
        if let Ok(spliced) = outcome {
            let last = builder.module_ref().functions[0].blocks[0].instructions.last().unwrap();
            assert_eq!((last.class.opcode, last.result_id), (op, spliced.id("r")));
            assert_eq!(last.operands, Vec::from_iter(operands.into_iter().map(Operand::IdRef)));
        }
    }
    Ok(())
}

#[test]
fn the_macro_takes_names_and_gives_several_results() -> Result<(), Error> {
    let mut builder = Splicer::new(in_a_block());
    let (class, access, store) = (StorageClass::Function, MemoryAccess::ALIGNED, &Op::Store);
    let (glsl, t, x, cell) = spirv_asm!(builder => {
        %glsl = OpExtInstImport "GLSL.std.450"
        %f32 = OpTypeFloat 32
        %pointer = OpTypePointer #class %f32
        %1 = OpVariable %pointer #class
        %x = OpLoad %f32 %1 #access 4
        OpDecorate %x #(Decoration::Alignment) #(8)
    } -> (%glsl, %f32, %x, %1))?;
    let (arguments, instruction) = ([x, x], GlslStd450Op::FMin);
    let (least,) = spirv_asm!(builder => {
        %most = OpExtInst #t #glsl FMax #(#arguments)*
        %least = OpExtInst #t #glsl #instruction %most #x
    } -> (%least,))?;
    let sum: Word = spirv_asm!(builder => { %sum = #(Op::FAdd) #t #least #x  #store #cell %sum })?;
    let () = spirv_asm!(builder => {
        %product = #(Op::FMul) #t #sum #sum
        _ = #store #cell %product
    })?;
    let device: Word =
        spirv_asm!(builder => { %u32 = OpTypeInt 32 0  %device = OpConstant %u32 1 } -> (%device))?;
    let () = spirv_asm!(builder => {
        OpControlBarrier #(Scope::Workgroup) #device #(MemorySemantics::ACQUIRE)
        OpStore #cell #x
        #(Op::Return)
        %rest = OpLabel
    } -> ())?;
    assert_spirv_eq!(
        words(builder.into_inner()),
        r#"%glsl = OpExtInstImport "GLSL.std.450"  OpDecorate %x Alignment 8
        %void = OpTypeVoid  %signature = OpTypeFunction %void  %f32 = OpTypeFloat 32
        %pointer = OpTypePointer Function %f32  %u32 = OpTypeInt 32 0  %one = OpConstant %u32 1  %two = OpConstant %u32 2
        %main = OpFunction %void None %signature  %entry = OpLabel
        %cell = OpVariable %pointer Function  %x = OpLoad %f32 %cell Aligned 4
        %most = OpExtInst %f32 %glsl FMax %x %x  %least = OpExtInst %f32 %glsl FMin %most %x
        %sum = OpFAdd %f32 %least %x  OpStore %cell %sum  %product = OpFMul %f32 %sum %sum  OpStore %cell %product
        OpControlBarrier %two %one %two  OpStore %cell %x  OpReturn  %rest = OpLabel"#
    );
    Ok(())
}

#[test]
fn a_wrong_choice_names_its_range_and_changes_nothing() {
    let inputs: Inputs<'_> = &[
        ("id", &1u32),
        ("glsl", &5u32),
        ("add", &Op::IAdd),
        ("store", &Op::Store),
        ("class", &StorageClass::Private),
        ("location", &Decoration::Location),
        ("bits", &MemoryAccess::from_bits_retain(1 << 30)),
        ("sqrt", &OpenclStd100Op::sqrt),
        ("print", &NonsemanticDebugprintfOp::DebugPrintf),
        ("one", &[1u32]),
        ("three", &[1u32, 1, 1]),
    ];
    let failures = [
        ("%r = #id #id", "#id", "bad_input"),
        ("%r = #absent #id", "#absent", "bad_input"),
        ("%r = #class #id", "#class", "bad_input"),
        ("%r = #add #id #id", "#add", "missing_operand"),
        ("%r = #add #id #id #id #glsl", "#glsl", "extra_operand"),
        ("%r = #add #id #id \"4\"", "\"4\"", "wrong_operand"),
        ("%r = #add #id #id #class", "#class", "bad_input"),
        ("#add #id #id #id", "#add", "result_id"),
        ("%r = #store #id #id", "%r", "result_id"),
        ("OpNop #store #id #id", "#store", "extra_operand"),
        ("OpReturn  _ = #store #id #id", "#store #id #id", "code_outside_block"),
        ("%r = #add #id #id %nothing", "%nothing", "undefined_id"),
        ("%r = OpTypeVoid  %r = #add #id #id #id", "%r", "redefined"),
        ("%p = OpTypePointer #location #id", "#location", "bad_input"),
        ("OpDecorate #id #location", "OpDecorate", "missing_operand"),
        ("OpStore #id #id #bits", "#bits", "bad_input"),
        ("OpMemoryBarrier #class None", "#class", "bad_input"),
        ("%r = OpSpecConstantOp #id #store #id #id", "#store", "bad_input"),
        ("%r = OpExtInst #id #glsl #add #id", "#add", "bad_input"),
        ("%r = OpExtInst #id #glsl #sqrt #id", "#sqrt", "bad_input"),
        ("%s = OpExtInstImport \"GLSL.std.450\"  %r = OpExtInst #id %s #print #id", "#print", "bad_input"),
        ("%s = OpExtInstImport \"NonSemantic.Notes\"  %r = OpExtInst #id %s #print", "#print", "bad_input"),
        ("%r = OpExtInst #id #glsl FMax #(#one)*", "OpExtInst", "missing_operand"),
        ("%r = OpExtInst #id #glsl FMax #(#three)*", "#three", "extra_operand"),
        ("%r = #add #id #id #id #(#one)*", "#one", "extra_operand"),
        ("%r = #add #id #(#glsl)*", "#glsl", "bad_input"),
        ("%r = #add #(#three)*", "#three", "bad_input"),
        ("#store #(#three)*", "#three", "bad_input"),
    ];
    let with_import = || {
        let mut builder = in_a_block();
        assert_eq!(builder.ext_inst_import("GLSL.std.450"), 5);
        builder
    };
    let mut messages = String::new();
    for (text, token, code) in failures {
        let mut builder = with_import();
        let outcome = Fragment::parse(text).and_then(|it| it.splice(&mut builder, inputs).map(drop));
        let error = outcome.expect_err(text);
        let [only] = error.diagnostics() else { panic!("{error}") };
        assert_eq!((&text[only.location().range()], only.code()), (token, code), "{error}");
        assert_eq!(words(builder), words(with_import()));
        messages += &format!("{error}\n\n");
    }
    crate::support::assert_saved("tests/snapshots/splice_choices.txt", &messages);
}

#[test]
fn no_mixture_of_choices_panics_or_half_changes_the_builder() {
    let tokens = Vec::from_iter(
        "%a= %b= #x= _= #x #y #z #x #y #z #(#x)* #(#y)* %a %b %type %id %glsl 1 !2 \"s\" FMax Aligned \n \
         OpExtInst OpStore OpDecorate OpVariable OpSwitch OpSpecConstantOp OpLabel OpMemoryBarrier"
            .split(' '),
    );
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..20_000 {
        let text = Vec::from_iter((0..random.usize(1..8)).map(|_| tokens[random.usize(..tokens.len())]));
        let text = format!("{}{}", samples::DECLARATIONS, text.join(" ").replace('=', " ="));
        let Ok(fragment) = Fragment::parse(&text) else { continue };
        for _ in 0..8 {
            let op = Op::from_u32(random.u32(..260)).unwrap_or(Op::Switch);
            let list = vec![1u32; random.usize(..4)];
            let values: [&dyn Input; 8] = [
                &op,
                &op,
                &1u32,
                &list,
                &GlslStd450Op::Pow,
                &Decoration::Offset,
                &MemoryAccess::ALIGNED,
                &Scope::Device,
            ];
            let inputs = ["x", "y", "z"].map(|name| (name, values[random.usize(..values.len())]));
            let mut builder = in_a_block();
            if fragment.splice(&mut builder, &inputs).is_err() {
                assert_eq!(words(builder), words(in_a_block()), "{text}");
            }
        }
    }
}

#[test]
fn the_checks_while_compiling_pass_over_what_an_input_decides() {
    let mut random = fastrand::Rng::with_seed(7);
    let is_enumerant = |word: &str| KINDS.iter().any(|kind| kind.by_name(word.as_bytes()).is_some());
    let mut tried = 0;
    for case in crate::support::cases("rules") {
        let valid = String::from_utf8(case.text).unwrap();
        if valid.contains("DebugInfo") || fragment_shape(&spirv_asm::Assembler::new(), &valid, &[]).is_err() {
            continue;
        }
        for rarity in (0..40).map(|round| 2 << (round % 5)) {
            let (mut text, mut end, mut previous) = (String::new(), 0, TokenKind::Comment);
            for (number, token) in tokenize(&valid).enumerate() {
                let word = &valid[token.range()];
                text += &valid[end..token.range().start];
                text += &match token.kind() {
                    _ if random.u32(..rarity) > 0 => word.into(),
                    TokenKind::Opcode if previous != TokenKind::Equals => format!("_ = #n{number}"),
                    TokenKind::Opcode => format!("#n{number}"),
                    TokenKind::Word if is_enumerant(word) => format!("#n{number}"),
                    _ => word.into(),
                };
                (end, previous) = (token.range().end, token.kind());
            }
            fragment_shape(&spirv_asm::Assembler::new(), &text, &[]).unwrap();
            tried += 1;
        }
    }
    assert!(tried > 200, "{tried}");
}

#[test]
fn code_may_assign_an_id_from_rust_again() -> Result<(), Error> {
    let mut builder = in_a_block();
    let (t, x, glsl) = (builder.type_int(64, 0), builder.id(), builder.ext_inst_import("GLSL.std.450"));
    spirv_asm!(builder => {
        #![strict]
        %one = OpConstant #t 1
        #x = OpCopyObject #t %one
        #x = OpIAdd #t #x %one
    })?;
    Fragment::parse(
        "#x = OpExtInst #t #glsl SAbs #x  #x = #op #t #x  OpSwitch #x %end 0x100000000 %end  %end = OpLabel",
    )?
    .splice(&mut builder, &[("x", &x), ("t", &t), ("glsl", &glsl), ("op", &Op::Not)])?;
    let code = &builder.module_ref().functions[0].blocks[0].instructions;
    assert_eq!(
        Vec::from_iter(code.iter().map(|it| (it.class.opcode, it.result_id))),
        [Op::CopyObject, Op::IAdd, Op::ExtInst, Op::Not, Op::Switch]
            .map(|op| (op, (op != Op::Switch).then_some(x)))
    );
    assert_eq!(code[4].operands[2], Operand::LiteralBit64(1 << 32));

    for twice in [
        "#x = OpConstant %type 1  #x = OpNot %type %id",
        "#x = OpVariable %type Function  #y = OpNot %type %id",
        "OpBranch #x  #x = OpLabel  OpBranch #x  #y = OpLabel",
    ] {
        assert_eq!(spliced(twice, &[("x", &90u32), ("y", &90u32)]), Err(vec!["redefined"]), "{twice}");
    }
    Ok(())
}

#[test]
fn each_assignment_has_its_own_rust_line() -> Result<(), Error> {
    let mut splicer = Splicer::new(Builder::new());
    let (t, one) = spirv_asm!(splicer => {
        OpCapability Shader  OpCapability Linkage  OpMemoryModel Logical GLSL450
        %void = OpTypeVoid  %signature = OpTypeFunction %void  %u32 = OpTypeInt 32 0  %one = OpConstant %u32 1
        %main = OpFunction %void #(FunctionControl::NONE) %signature  %entry = OpLabel
    } -> (%u32, %one))?;
    splicer.select_block(None).unwrap();
    let (x, later) = (splicer.id(), splicer.begin_block(None).unwrap());
    let [second, third, first] = [1, 2, 4].map(|below| line!() + below);
    spirv_asm!(splicer => { #x = OpNot #t #one })?;
    spirv_asm!(splicer => { #x = OpNot #t #one  OpReturn })?;
    splicer.select_block(Some(0)).unwrap();
    spirv_asm!(splicer => { #x = OpNot #t #one  OpBranch #later  OpFunctionEnd })?;

    let error = splicer.check_with(&Checker::new().allow(Check::Dominance)).unwrap_err();
    let line = |label: &spirv_asm::Label| label.text().rsplit(':').next().unwrap().parse::<u32>().unwrap();
    let lines = error.diagnostics().iter().map(|it| (line(&it.related()[0]), line(it.location())));
    assert_eq!(Vec::from_iter(lines), [(first, second), (first, third)], "{error}");
    Ok(())
}

#[test]
fn the_splicer_knows_ids_by_name_and_the_types_of_values() -> Result<(), Error> {
    let mut builder = in_a_block();
    let float = builder.type_float(32, None);
    let earlier = builder.constant_bit32(float, 0);
    let mut splicer = Splicer::new(builder);
    let (x, y) = (splicer.id_for("x"), splicer.id_for("y"));
    assert!(x != y && splicer.id_for("x") == x);
    assert_eq!([x, earlier, float].map(|id| splicer.type_of(id)), [None, Some(float), None]);

    let boolean = spirv_asm!(splicer => { %bool = OpTypeBool  #x = OpIsNan %bool #earlier } -> (%bool))?;
    assert_eq!([x, y].map(|id| splicer.type_of(id)), [Some(boolean), None]);
    splicer.f_negate(float, Some(y), earlier).unwrap();
    let last = splicer.logical_not(boolean, None, x).unwrap();
    assert_eq!([last, y].map(|id| splicer.type_of(id)), [Some(boolean), Some(float)]);

    splicer.module_mut().functions[0].blocks[0].instructions.clear();
    assert_eq!([x, earlier].map(|id| splicer.type_of(id)), [None, Some(float)]);
    Ok(())
}
