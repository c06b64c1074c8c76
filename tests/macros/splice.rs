use rspirv::binary::Assemble;
use rspirv::dr::{Builder, InsertPoint, Instruction, Operand};
use rspirv::spirv::{self, FunctionControl, Word};
use spirv_asm::splice::{Fragment, Splicer};
use spirv_asm::{Error, assert_spirv_contains, assert_spirv_eq, spirv_asm};
use spirv_asm_core::grammar::CORE;

use crate::samples;

pub fn in_a_block() -> Builder {
    let mut builder = Builder::new();
    let void = builder.type_void();
    let signature = builder.type_function(void, []);
    builder.begin_function(void, None, FunctionControl::NONE, signature).unwrap();
    builder.begin_block(None).unwrap();
    builder
}

pub fn words(builder: Builder) -> Vec<u32> {
    builder.module().assemble()
}

#[test]
fn each_instruction_goes_to_its_place_and_shares_what_is_there() -> Result<(), Error> {
    fn halve(builder: &mut Builder, x: Word) -> Result<Word, Error> {
        spirv_asm!(builder => {
            %half = OpConstant %f32 0.5
            %f32 = OpTypeFloat 32
            OpCapability Shader
            %scaled = OpFMul %f32 #x %half
        })
    }
    let mut builder = in_a_block();
    builder.capability(spirv::Capability::Shader);
    let (unsigned, float) = (builder.type_int(32, 0), builder.type_float(32, None));
    let glsl = builder.ext_inst_import("GLSL.std.450");
    builder.constant_bit32(unsigned, 0);
    let zero = spirv_asm!(builder => { %zero = OpConstant #float 0 })?;
    let once = halve(&mut builder, zero)?;
    let twice = halve(&mut builder, once)?;
    let name = String::from("cell");
    let () = spirv_asm!(builder => {
        %root = OpExtInst #float #glsl Sqrt #twice
        %cell = OpVariable %pointer Function
        %pointer = OpTypePointer Function #float
        OpName %cell #name
        OpMemoryBarrier Workgroup None
        OpReturn
    })?;
    assert_eq!(builder.selected_block(), None);
    builder.end_function().unwrap();
    assert_spirv_eq!(
        words(builder),
        r#"OpCapability Shader  %glsl = OpExtInstImport "GLSL.std.450"  OpName %cell "cell"
        %void = OpTypeVoid  %signature = OpTypeFunction %void  %u32 = OpTypeInt 32 0  %f32 = OpTypeFloat 32
        %none = OpConstant %u32 0  %zero = OpConstant %f32 0  %half = OpConstant %f32 0.5
        %pointer = OpTypePointer Function %f32  %workgroup = OpConstant %u32 2
        %main = OpFunction %void None %signature  %entry = OpLabel
        %cell = OpVariable %pointer Function
        %once = OpFMul %f32 %zero %half  %twice = OpFMul %f32 %once %half  %root = OpExtInst %f32 %glsl Sqrt %twice
        OpMemoryBarrier %workgroup %none
        OpReturn OpFunctionEnd"#
    );
    Ok(())
}

#[test]
fn labels_lists_and_late_widths() -> Result<(), Error> {
    let mut builder = in_a_block();
    let (long, odd) = (builder.type_int(64, 1), builder.type_int(48, 0));
    let selector = builder.undef(long, None);
    let (first, end) = (builder.id(), builder.id());
    let cases = [(-1i64, first), (1 << 40, end)];
    let one = spirv_asm!(builder => { %wide = OpConstant #odd #(1u64 << 40)  %one = OpConstant #long 1 })?;
    let parents = vec![(one, first)];
    spirv_asm!(builder => {
        OpSwitch #selector #end 7 #first #(#cases)*
        #first = OpLabel
        OpBranch #end
        #end = OpLabel
        %merged = OpPhi #long #(#parents)*
    })?;
    assert_eq!(builder.selected_block(), Some(2));
    assert_spirv_contains!(
        words(builder),
        "%wide = OpConstant %odd 0x10000000000  %one = OpConstant %long 1
         %f = OpFunction %void None %signature  %entry = OpLabel  %selector = OpUndef %long
         OpSwitch %selector %end 7 %first -1 %first 0x10000000000 %end
         %first = OpLabel  OpBranch %end  %end = OpLabel  %merged = OpPhi %long %one %first"
    );
    Ok(())
}

#[test]
fn a_whole_function_leaves_the_selection_where_it_was() -> Result<(), Error> {
    let mut builder = in_a_block();
    spirv_asm!(builder => {
        %void = OpTypeVoid  %signature = OpTypeFunction %void
        %helper = OpFunction %void None %signature  %top = OpLabel  OpReturn  OpFunctionEnd
        %imported = OpFunction %void None %signature  OpFunctionEnd
        %call = OpFunctionCall %void %helper
    })?;
    builder.ret().unwrap();
    builder.end_function().unwrap();
    assert_spirv_eq!(
        words(builder),
        "%void = OpTypeVoid  %signature = OpTypeFunction %void
         %imported = OpFunction %void None %signature  OpFunctionEnd
         %main = OpFunction %void None %signature  %entry = OpLabel  %call = OpFunctionCall %void %helper  OpReturn  OpFunctionEnd
         %helper = OpFunction %void None %signature  %top = OpLabel  OpReturn  OpFunctionEnd"
    );
    Ok(())
}

#[test]
fn a_failed_splice_names_its_range_and_changes_nothing() {
    let failures = [
        ("%t = OpTypeInt 8 0  %c = OpConstant %t #big", "#big", "out_of_range"),
        ("%t = OpTypeInt 8 0  %c = OpConstant %t #text", "#text", "bad_input"),
        ("OpCapability Shader  OpName #absent #text", "#absent", "bad_input"),
        ("%c = OpConstant #void 1", "1", "literal_type"),
        ("%r = OpExtInst #void #void Sqrt #void", "Sqrt", "missing_import"),
        ("%t = OpTypeBool  OpFunctionEnd", "OpFunctionEnd", "splice"),
        ("#big = OpTypeVoid", "#big", "splice"),
        ("OpMemoryModel Logical Simple  OpMemoryModel Logical GLSL450", "OpMemoryModel", "splice"),
        ("%u = OpUndef #void  OpAbortKHR #void %u", "OpAbortKHR", "splice"),
    ];
    let mut messages = String::new();
    for (text, token, code) in failures {
        let mut builder = in_a_block();
        let inputs: [(&str, &dyn spirv_asm::splice::Input); 3] =
            [("big", &300u32), ("text", &"name"), ("void", &1u32)];
        let error = Fragment::parse(text)
            .and_then(|fragment| fragment.splice(&mut builder, &inputs).map(drop))
            .unwrap_err();
        assert_eq!(
            (&text[error.diagnostics()[0].location().range()], error.diagnostics()[0].code()),
            (token, code)
        );
        assert_eq!(builder.selected_block(), Some(0));
        assert_eq!(words(builder), words(in_a_block()));
        messages += &format!("{error}\n\n");
    }
    let mut builder = Builder::new();
    messages += spirv_asm!(builder => { OpNop }).unwrap_err().diagnostics()[0].message();
    crate::support::assert_saved("tests/snapshots/splice.txt", &messages);
}

#[test]
fn what_is_decorated_keeps_its_identity() {
    let array = Fragment::parse("%t = OpTypeInt 32 0  %array = OpTypeRuntimeArray %t").unwrap();
    let mut splicer = Splicer::new(Builder::new());
    let first = splicer.splice(&array, &[]).unwrap().result().unwrap();
    assert_eq!(splicer.splice(&array, &[]).unwrap().id("%array"), Some(first));
    splicer.decorate(first, spirv::Decoration::ArrayStride, [Operand::LiteralBit32(4)]);
    let plain = array.splice(&mut splicer, &[]).unwrap().result();
    assert_ne!(plain, Some(first));
    assert_eq!(splicer.splice(&array, &[]).unwrap().result(), plain);
}

#[test]
fn the_splicer_does_what_a_plain_builder_does_whatever_happens_in_between() {
    let constant =
        Fragment::parse("%t = OpTypeInt #width 0  %c = OpConstant %t #n  %a = OpTypeArray %t %c").unwrap();
    assert_eq!(Vec::from_iter(constant.inputs()), ["width", "n"]);
    let mut random = fastrand::Rng::with_seed(11);
    let (mut plain, mut wrapped) = (Builder::new(), Builder::new());
    let mut splicer = Splicer::new(&mut wrapped);
    for _ in 0..1500 {
        let (action, width, n, pick) =
            (random.u8(..12), 8 << random.u32(..3), random.u32(..20), random.usize(..));
        let disturb = |builder: &mut Builder| {
            let count = builder.module_ref().types_global_values.len();
            match action {
                0 => _ = builder.type_int(width, 0),
                1 if count > 0 => _ = builder.module_mut().types_global_values.remove(pick % count),
                2 => {
                    let float = Instruction::new(
                        spirv::Op::TypeFloat,
                        None,
                        Some(builder.id()),
                        vec![Operand::LiteralBit32(32)],
                    );
                    builder.insert_types_global_values(InsertPoint::Begin, float);
                }
                3 => builder.decorate(pick as u32 % 50 + 1, spirv::Decoration::Flat, []),
                _ => {}
            }
        };
        disturb(&mut plain);
        disturb(&mut splicer);
        if action == 4 {
            for module in [plain.module_mut(), splicer.module_mut()] {
                let first =
                    module.types_global_values.iter_mut().find(|it| it.class.opcode == spirv::Op::Constant);
                first.into_iter().for_each(|it| it.operands = vec![Operand::LiteralBit32(n)]);
            }
        }
        let expected = constant.splice(&mut plain, &[("width", &width), ("n", &n)]).unwrap().result();
        assert_eq!(
            spirv_asm!(splicer => { #![allow(type_declaration)] %t = OpTypeInt #width 0  %c = OpConstant %t #n  %a = OpTypeArray %t %c })
                .ok(),
            expected
        );
    }
    assert_eq!(words(wrapped), words(plain));
}

#[test]
fn every_opcode_that_rspirv_knows_gives_the_assemblers_words() {
    let known = CORE.entries.iter().filter(|entry| spirv::Op::from_u32(entry.value).is_some());
    assert!(known.clone().count() > 850);
    for entry in known {
        let sample = samples::instruction(entry.name, entry, "result")
            .replace("OpBranchConditional %id %id %id", "OpBranchConditional %id %to %to");
        let sample = match entry.name {
            "OpBranch" | "OpLoopMerge" | "OpSelectionMerge" => sample.replace("%id", "%to"),
            "OpSwitch" => sample.replace("%id", "%to").replacen("%to", "%id", 1),
            _ => sample,
        };
        let function = "%f = OpFunction %type None %type";
        let text = match entry.name {
            "OpFunction" => format!("{sample} %to = OpLabel"),
            "OpFunctionParameter" | "OpFunctionEnd" | "OpLabel" => format!("{function} {sample}"),
            _ => format!("{function} %to = OpLabel {sample}"),
        };
        let text = format!("{}{text}", samples::DECLARATIONS);
        let mut builder = Builder::new();
        Fragment::parse(&text).unwrap().splice(&mut builder, &[]).unwrap();
        assert_spirv_contains!(words(builder), sample);
    }
}

/// Runs the same splices on a plain builder and through a `Splicer`.
macro_rules! with_and_without_index {
    (|$builder:ident| $body:block) => {{
        let $builder = &mut in_a_block();
        $body
        let $builder = &mut Splicer::new(in_a_block());
        $body
        Ok(())
    }};
}

#[test]
fn a_declaration_merges_with_the_first_equal_one() -> Result<(), Error> {
    with_and_without_index!(|builder| {
        let (t, own) = (builder.type_bool(), builder.id());
        let strided =
            spirv_asm!(builder => { OpDecorate %array ArrayStride 4  %array = OpTypeRuntimeArray #t })?;
        let first = spirv_asm!(builder => { %array = OpTypeRuntimeArray #t })?;
        spirv_asm!(builder => { #own = OpTypeRuntimeArray #t })?;
        spirv_asm!(builder => {
            #![allow(type_mismatch)]
            %value = OpUndef #first  %twin = OpTypeRuntimeArray #t  %copy = OpCopyLogical %twin %value
        })?;
        assert_ne!(first, strided);
        assert_eq!(spirv_asm!(builder => { %array = OpTypeRuntimeArray #t })?, first);
    })
}

#[test]
fn the_type_of_a_logical_copy_is_not_the_first_even_if_it_is_written_first() -> Result<(), Error> {
    with_and_without_index!(|builder| {
        let t = builder.type_int(32, 0);
        let n = builder.constant_bit32(t, 2);
        let plain = spirv_asm!(builder => {
            %twin = OpTypeArray #t #n  %value = OpUndef %array  %copy = OpCopyLogical %twin %value  %array = OpTypeArray #t #n
        })?;
        assert_eq!(spirv_asm!(builder => { %array = OpTypeArray #t #n })?, plain);
    })
}

#[test]
fn repeated_decorations_with_inputs_are_compared_when_spliced() -> Result<(), Error> {
    let twice = Fragment::parse(
        "%t = OpTypeBool  %a = OpTypeRuntimeArray %t  OpDecorate %a ArrayStride #m  %a = OpTypeRuntimeArray %t  OpDecorate %a ArrayStride #n",
    )?;
    for mut builder in [Builder::new(), in_a_block()] {
        let error = twice.splice(&mut builder, &[("m", &4), ("n", &8)]).unwrap_err();
        assert_eq!(error.diagnostics()[0].code(), "redefined");
        twice.splice(&mut builder, &[("m", &4), ("n", &4)])?;
        assert_eq!(builder.module().annotations.len(), 1);
    }
    Ok(())
}

#[test]
fn a_continued_constant_stays_apart_and_a_decorated_scalar_type_does_not() -> Result<(), Error> {
    with_and_without_index!(|builder| {
        let (t, long) = (builder.type_bool(), builder.id());
        builder.decorate(t, spirv::Decoration::RelaxedPrecision, []);
        assert_eq!(spirv_asm!(builder => { %bool = OpTypeBool })?, t);
        spirv_asm!(builder => { #long = OpConstantComposite #t #t  OpConstantCompositeContinuedINTEL #t })?;
        assert_ne!(spirv_asm!(builder => { %short = OpConstantComposite #t #t })?, long);
    })
}

#[test]
fn a_decoration_that_takes_the_place_of_another_is_noticed() -> Result<(), Error> {
    let array = Fragment::parse("%t = OpTypeBool  %array = OpTypeRuntimeArray %t")?;
    let pointer = Fragment::parse("%t = OpTypeBool  %pointer = OpTypePointer Generic %t")?;
    let size = Fragment::parse(
        "%t = OpTypeInt 32 0  %v = OpTypeVector %t 3  %n = OpConstant %t 1  %size = OpConstantComposite %v %n %n %n",
    )?;
    let constant = Fragment::parse("%t = OpTypeInt 32 0  %n = OpConstant %t 1")?;
    let fragments = [&array, &pointer, &size, &constant];
    for (fragment, count) in fragments.into_iter().flat_map(|fragment| [(fragment, 2), (fragment, 5000)]) {
        let mut splicer = Splicer::new(Builder::new());
        for _ in 0..count {
            let other = splicer.id();
            splicer.decorate(other, spirv::Decoration::RelaxedPrecision, []);
        }
        let first = splicer.splice(fragment, &[])?.result().unwrap();
        let builder: &mut Builder = &mut splicer;
        builder.decorate(first, spirv::Decoration::ArrayStride, [Operand::LiteralBit32(4)]);
        builder.module_mut().annotations.swap_remove(count / 2);
        assert_ne!(splicer.splice(fragment, &[])?.result(), Some(first));
    }
    Ok(())
}

/// However often the builder is lent out, a pointer never merges with one that has a stride.
#[test]
fn a_stride_that_is_swapped_in_is_noticed_every_time() -> Result<(), Error> {
    let pointer = Fragment::parse("%t = OpTypeBool  %pointer = OpTypePointer PhysicalStorageBuffer %t")?;
    let mut splicer = Splicer::new(Builder::new());
    for _ in 0..2000 {
        let other = splicer.id();
        splicer.decorate(other, spirv::Decoration::ArrayStride, [Operand::LiteralBit32(4)]);
    }
    let mut newest = splicer.splice(&pointer, &[])?.result().unwrap();
    for position in 0..20 {
        for _ in 0..400 {
            let _: &mut Builder = &mut splicer;
            assert_eq!(splicer.splice(&pointer, &[])?.result(), Some(newest));
        }
        let builder: &mut Builder = &mut splicer;
        builder.module_mut().annotations[position].operands[0] = Operand::IdRef(newest);
        let decorated = std::mem::replace(&mut newest, splicer.splice(&pointer, &[])?.result().unwrap());
        assert_ne!(newest, decorated);
    }
    Ok(())
}

#[test]
fn an_undefined_value_outside_blocks_is_a_declaration() -> Result<(), Error> {
    let mut builder = in_a_block();
    let t = builder.type_bool();
    spirv_asm!(builder => { OpBranch %next  %between = OpUndef #t  %next = OpLabel  OpReturn })?;
    spirv_asm!(builder => { %before = OpUndef #t  %last = OpLabel })?;
    assert_spirv_contains!(
        words(builder),
        "%between = OpUndef %t  %before = OpUndef %t  %f = OpFunction %void None %signature  %entry = OpLabel
         OpBranch %next  %next = OpLabel  OpReturn  %last = OpLabel"
    );
    Ok(())
}

#[test]
fn a_fragment_is_refused_before_its_splice_only_if_no_input_could_make_it_right() {
    let code = |text: &str| Fragment::parse(text).err().map(|error| error.diagnostics()[0].code());
    assert_eq!(code("OpReturn  OpStore #x !3"), Some("code_outside_block"));
    assert_eq!(code("OpReturn  %u = OpUndef #t  %none = OpExtInst #t #set DebugInfoNone"), None);
    assert_eq!(
        code("%f = OpFunction #t None #t  %none = OpExtInst #t #set DebugInfoNone  OpFunctionEnd"),
        None
    );
}

#[test]
fn only_an_extended_instruction_that_describes_needs_no_function() {
    for (set, instruction, outcome) in [
        ("GLSL.std.450", "Sqrt #x", Some("splice")),
        ("OpenCL.std", "sqrt #x", Some("splice")),
        ("OpenCL.DebugInfo.100", "DebugNoScope", Some("splice")),
        ("OpenCL.DebugInfo.100", "DebugInfoNone", None),
        ("NonSemantic.Notes", "1 #x", None),
    ] {
        for import in [
            format!("%set = OpExtInstImport \"{set}\"  %r = OpExtInst #x %set"),
            "%r = OpExtInst #x #set".into(),
        ] {
            let mut builder = Builder::new();
            let (x, set) = (builder.type_void(), builder.ext_inst_import(set));
            let fragment = Fragment::parse(format!("{import} {instruction}")).unwrap();
            let error = fragment.splice(&mut builder, &[("x", &x), ("set", &set)]).err();
            assert_eq!(error.map(|error| error.diagnostics()[0].code()), outcome, "{import} {instruction}");
        }
    }
}

#[test]
fn a_hoisted_variable_and_aliasing_declarations_go_before_what_must_follow_them() -> Result<(), Error> {
    let mut builder = in_a_block();
    let t = builder.type_bool();
    builder.decorate(t, spirv::Decoration::Flat, []);
    let domain = spirv_asm!(builder => {
        %set = OpExtInstImport "NonSemantic.Notes"  %note = OpExtInst #t %set 1  %cell = OpVariable #t Function
        %domain = OpAliasDomainDeclINTEL
    })?;
    spirv_asm!(builder => { %scope = OpAliasScopeDeclINTEL #domain })?;
    let words = words(builder);
    assert_spirv_contains!(
        words,
        "%d = OpAliasDomainDeclINTEL  %s = OpAliasScopeDeclINTEL %d  OpDecorate %t Flat"
    );
    assert_spirv_contains!(
        words,
        "%entry = OpLabel  %cell = OpVariable %t Function  %note = OpExtInst %t %set 1"
    );
    Ok(())
}

#[test]
fn many_inputs_are_found_by_their_names() -> Result<(), Error> {
    let (names, ids): (Vec<_>, Vec<_>) = (100..140u32).map(|id| (format!("m{id}"), id)).unzip();
    let inputs: Vec<(&str, &dyn spirv_asm::splice::Input)> =
        names.iter().zip(&ids).rev().map(|(name, id)| (&**name, id as _)).collect();
    let mut builder = Builder::new();
    Fragment::parse(format!("%s = OpTypeStruct #{}", names.join(" #")))?.splice(&mut builder, &inputs)?;
    assert_eq!(words(builder)[7..], ids);
    Ok(())
}
