#![allow(unsafe_code, reason = "shader blocks are unsafe expressions")]

use rspirv::spirv as backend_spirv;
use spirv_asm::spirv_asm;
use spirv_asm_compile::shader::{Returns, Stands, lower, rust_number_type};
use spirv_asm_core::grammar::{CORE, KINDS};

use crate::samples;

/// The lines for a text in which `#t` is a type, and any other input's number is its length.
fn lines(text: &str, returns: Returns) -> Vec<String> {
    let input = |name: &[u8]| match name {
        b"t" => Some((9, Stands::ForType)),
        _ => Some((name.len(), Stands::ForValue)),
    };
    lower(text, returns, &input).unwrap().lines.into_iter().map(|(line, _)| line).collect()
}

#[test]
fn standard_spellings_become_the_backends() {
    let text = r#"%r = OpExtInst _ %glsl FAbs #x
        %glsl = OpExtInstImport "GLSL.std.450"
        %f = OpTypeFloat 32  %image = OpTypeImage %f 2D 0 0 0 1 Unknown
        %a = OpConstant %f 0x1.8p1  %b = OpConstant #t 0x10  %c = OpConstant #t #count
        OpDecorate %r FPFastMathMode NSZ|NotNaN
        OpName %r "(\"\\"
        %last = OpGroupNonUniformElect _ Subgroup"#;
    let expected = [
        "%input.1 = OpLoad _ {input_1}",
        "%glsl = OpExtInstImport \"GLSL.std.450\"",
        "%f = OpTypeFloat 32",
        "%image = OpTypeImage %f Dim2D 0 0 0 1 Unknown",
        "%a = OpConstant %f 3.0",
        "%b = OpConstant typeof*{input_9} 16",
        "%c = OpConstant typeof*{input_9} {input_5}",
        "%implied.14 = OpTypeInt 32 0",
        "%implied.13 = OpConstant %implied.14 3",
        r#"OpName %r "(\"\\""#,
        "OpDecorate %r FPFastMathMode NotNan|Nsz",
        "%r = OpExtInst typeof*{input_1} %glsl 4 %input.1",
        "%last = OpGroupNonUniformElect typeof*{result} %implied.13",
        "OpStore {result} %last",
    ];
    assert_eq!(lines(text, Returns::Value), expected);
}

#[test]
fn a_phi_becomes_a_variable_and_merges_are_left_to_the_backend() {
    let text = "OpBranch %a  %a = OpLabel  OpSelectionMerge %b None  OpBranchConditional #x %b %b  %b = OpLabel  #x = OpPhi _ #one %a";
    let opcode = |line: &String| line.split(' ').find(|word| word.starts_with("Op")).unwrap().to_owned();
    let opcodes = Vec::from_iter(lines(text, Returns::Nothing).iter().map(opcode)).join(" ");
    assert_eq!(
        opcodes,
        "OpLoad OpTypePointer OpVariable OpBranch OpLabel OpStore OpLoad OpBranchConditional OpLabel OpLoad OpStore"
    );
}

#[test]
fn a_constant_is_assigned_where_it_is_written() {
    let lines = lines("%old = OpCopyObject #t #x  #x = OpConstant _ 5", Returns::Nothing);
    assert!(lines[0].contains("OpLoad") && lines[3].starts_with("OpStore"), "{lines:?}");
}

#[test]
fn a_variable_is_initialized_where_it_is_written() {
    let lines =
        lines("%pointer = OpTypePointer Generic #t  %v = OpVariable %pointer Function #x", Returns::Nothing);
    assert_eq!(lines[2..], ["%v = OpVariable %pointer Function", "OpStore %v %input.1"]);
}

/// The result type that the first instruction with this opcode is given.
fn result_type(text: &str, opcode: &str) -> String {
    let lines = lines(text, Returns::Value);
    let mut words = lines.iter().flat_map(|line| line.split(' '));
    words.find(|word| *word == opcode).and(words.next()).unwrap().into()
}

/// The backend infers the member of a struct but not the component of a vector, and only rustc knows which this is.
#[test]
fn a_part_has_the_type_that_its_uses_decide() {
    let extracted =
        |rest| result_type(&format!("%a = OpCompositeExtract _ #x 0  {rest}"), "OpCompositeExtract");
    assert_eq!(extracted("%b = OpFAdd _ %a %a  %c = OpFMul _ %b %b"), "typeof*{result}");
    assert_eq!(extracted("%b = OpFAdd _ %a #four  %c = OpIsNan _ %b"), "typeof*{input_4}");
    assert_eq!(extracted("%b = OpIMul _ %a 3  %c = OpConvertUToF _ %b"), "typeof*{type_0}");
    assert_eq!(extracted("%b = OpIAdd _ %a 1"), "typeof*{type_0}");
    assert_eq!(extracted("OpStore #four %a  %b = OpUndef _"), "typeof*{type_0}");
    assert_eq!(extracted("%b = OpConvertUToF _ %a"), "_");
    let chain = "%p = OpAccessChain _ #x 1  %a = OpLoad _ %p";
    assert_eq!(result_type(chain, "OpAccessChain"), "typeof*{type_0}");
}

#[test]
fn a_constant_from_rust_has_the_type_that_a_number_would() {
    let beside_rust = lines("%r = OpFMul _ #x const(#four)", Returns::Value);
    assert!(
        beside_rust.iter().any(|line| line.ends_with("OpConstant typeof*{result} {input_4}")),
        "{beside_rust:#?}"
    );
    let declared = lines("%r = OpIMul %u32 %u32_2 const(#four)", Returns::Nothing);
    assert!(declared.iter().any(|line| line.ends_with("OpConstant %u32 {input_4}")), "{declared:#?}");
}

#[test]
fn a_block_runs_on_into_the_next_label() {
    let lines = lines("%a = OpFNegate _ #x  %next = OpLabel  %b = OpFNegate _ %a", Returns::Value);
    assert_eq!(lines[2..4], ["OpBranch %next", "%next = OpLabel"]);
}

#[test]
fn a_reassigned_name_lives_in_a_variable() {
    let lines = lines("%a = OpCopyObject _ #x  %a = OpFAdd _ %a %a", Returns::Value);
    let count = |opcode| lines.iter().filter(|line| line.contains(opcode)).count();
    assert_eq!(
        (count("OpVariable"), count("OpCopyObject"), count("OpStore %variable")),
        (1, 0, 2),
        "{lines:#?}"
    );
}

#[test]
fn on_the_cpu_only_the_fallback_runs() {
    let mut calls = 0;
    let mut next = || {
        calls += 1;
        calls
    };
    let low: u32;
    let sum = unsafe {
        spirv_asm!(-> u32 {
            #low = OpIAdd _ #(next()) #(next())
            %sum = OpIAdd _ #low #low
        } else {
            low = next();
            low + 10
        })
    };
    assert_eq!((low, sum), (1, 11));
}

#[test]
#[should_panic(expected = "runs only on the GPU")]
fn without_a_fallback_the_cpu_panics() {
    fn kill() -> ! {
        unsafe { spirv_asm!(-> ! { OpKill }) }
    }
    kill()
}

/// The backend looks opcodes up by their main names in the grammar of rspirv 0.13, and parses enumerants with its `spirv` crate.
#[test]
fn every_name_is_one_that_the_backends_grammar_has() {
    let spelt = |text: String, word: fn(&str) -> Option<&str>| {
        let lines =
            lower(&format!("{}{text}", samples::DECLARATIONS), Returns::Nothing, &|_| None).ok()?.lines;
        lines.iter().find_map(|(line, span)| {
            word(line).filter(|_| span.range().start >= samples::DECLARATIONS.len()).map(String::from)
        })
    };
    let backend_entry = |opcode| rspirv::grammar::INSTRUCTION_TABLE.lookup_opcode(opcode);
    let mut compared = 0;
    for entry in CORE.entries {
        let Some(known) = backend_entry(entry.value).map(|known| format!("Op{}", known.opname)) else {
            continue;
        };
        for name in [&entry.name].into_iter().chain(entry.aliases) {
            let opcode = spelt(samples::instruction(name, entry, "result"), |line| {
                line.split(' ').find(|it| it.starts_with("Op"))
            });
            // Some instructions are refused or left to the backend, and a label gets a branch before it.
            assert!(
                opcode.as_ref().is_none_or(|opcode| *opcode == known)
                    || ["OpPhi", "OpLabel"].contains(&&*known),
                "{name}"
            );
            compared += usize::from(opcode.is_some());
        }
    }
    macro_rules! enumerants {
        ($($kind:ident: $start:literal, $word:literal;)*) => {$(
            let table = KINDS.iter().find(|table| table.name == stringify!($kind)).unwrap();
            for entry in table.entries.iter().filter(|entry| !entry.aliases.is_empty()) {
                let Some(known) = backend_spirv::$kind::from_u32(entry.value) else { continue };
                let end = if table.name == "GroupOperation" { " %id" } else { "" };
                let name = spelt(format!("{}{}{end}", $start, samples::enumerant(entry.name, entry)), |line| line.split(' ').nth($word));
                assert_eq!(name.and_then(|name| name.parse().ok()), Some(known), "{}", entry.name);
                compared += 1;
            }
        )*};
    }
    enumerants! {
        Capability: "OpCapability", 1;
        Decoration: "OpDecorate %glsl", 2;
        BuiltIn: "OpDecorate %glsl BuiltIn", 3;
        FunctionParameterAttribute: "OpDecorate %glsl FuncParamAttr", 3;
        ExecutionMode: "OpExecutionMode %id", 2;
        StorageClass: "%v = OpVariable %type", 4;
        GroupOperation: "%r = OpGroupIAdd %type %id", 5;
    }
    assert!(compared > 900);
}

#[test]
fn a_literal_of_a_rust_number_type_is_read_as_everywhere_else() {
    let literal = |type_name: &str, text: &str| {
        let number_type = rust_number_type(type_name).unwrap();
        let written = lower(&format!("%c = OpConstant #t {text}"), Returns::Nothing, &|_| {
            Some((0, Stands::ForNumberType(number_type)))
        });
        let inferred = lower(&format!("%c = OpConstant _ {text}"), Returns::Number(number_type), &|_| None);
        let [written, inferred] =
            [written, inferred].map(|it| Some(it.ok()?.lines[0].0.rsplit(' ').next()?.to_owned()));
        assert_eq!(written, inferred);
        written
    };
    for (type_name, text, spelt) in [
        ("f32", "010", Some("10.0")),
        ("u32", "010", Some("8")),
        ("i32", "0xffffffff", Some("-1")),
        ("i8", "0x80", Some("-128")),
        ("f64", "1e39", Some("1e39")),
        ("f32", "0x1.ffffffp0", Some("1.9999999")),
        ("f32", "1e39", None),
        ("u8", "256", None),
        ("u32", "1.5", None),
    ] {
        assert_eq!(literal(type_name, text).as_deref(), spelt, "{type_name} {text}");
    }
}

/// Only rustc knows these types. `tests/ui/typed/literals.rs` has those for which the literals would be misread.
#[test]
fn a_literal_that_depends_on_its_type_compiles_where_it_is_read_rightly() {
    let (integer, double) = (1u32, 1f64);
    let assigned: i16;
    let value: std::ffi::c_double = unsafe {
        spirv_asm!(-> std::ffi::c_double {
            %eight = OpConstant typeof(integer) 010
            %declared = OpTypeInt #(32) 0
            %again = OpConstant %declared 010
            #assigned = OpConstant _ 010
            %large = OpConstant typeof(double) 1e39
            %last = OpConstant _ 1e39
        } else {
            assigned = 8;
            1e39
        })
    };
    assert_eq!((assigned, value), (8, 1e39));
}
