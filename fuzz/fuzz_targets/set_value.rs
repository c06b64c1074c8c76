//! A value that `--set` accepts meets itself as an expectation, and what is printed of it reads back the same.
//!
//! The first byte of an input chooses the type of the buffer, and the rest is the value.

#![no_main]

use std::sync::LazyLock;

use serde_json::Value;
use spirv_asm_compile::Assembler;
use spirv_asm_fuzz::{bytes_of, mutate, reached, reached_deep};
use spirv_asm_run::command::{
    DispatchOptions, ExpectedValue, Finished, Input, Options, Origin, Setting, without_driver,
};
use spirv_asm_run::{Error, Outcome};

/// The first five are lists of scalars.
const BLOCKS: [&str; 14] = [
    "%Block = OpTypeStruct %_runtimearr_uint",
    "%Block = OpTypeStruct %_runtimearr_char",
    "%Block = OpTypeStruct %_runtimearr_long",
    "%Block = OpTypeStruct %_runtimearr_ulong",
    "%Block = OpTypeStruct %_runtimearr_double",
    "%Block = OpTypeStruct %_runtimearr_float",
    "%Block = OpTypeStruct %_runtimearr_v3half",
    r#"%Item = OpTypeStruct %v3float %char  %Block = OpTypeStruct %uint %_runtimearr_Item
    OpMemberName %Item 0 "a"  OpMemberName %Item 1 "b"  OpMemberName %Block 0 "a"  OpMemberName %Block 1 "b""#,
    r#"%Block = OpTypeStruct %mat2v3float %mat2v2float  OpMemberDecorate %Block 0 RowMajor
    OpMemberName %Block 0 "1"  OpMemberName %Block 1 "0""#,
    r#"%Pair = OpTypeStruct %int %int  %One = OpTypeStruct %Pair  %Block = OpTypeStruct %One
    OpMemberName %Pair 0 "a"  OpMemberName %Pair 1 "b"  OpMemberName %One 0 "a"  OpMemberName %Block 0 "b""#,
    "%Row = OpTypeArray %int %uint_1  %One = OpTypeStruct %Row  %Block = OpTypeStruct %_runtimearr_One",
    "%One = OpTypeStruct %v2int  %Two = OpTypeArray %One %uint_2  %Block = OpTypeStruct %Two %ushort",
    "%Block = OpTypeStruct %short",
    "%Block = OpTypeStruct %_runtimearr_int  %Data = OpTypeArray %Block %uint_2",
];
const SCALAR_LISTS: usize = 5;

static SHADERS: LazyLock<[Vec<u8>; BLOCKS.len()]> = LazyLock::new(|| {
    BLOCKS.map(|types| {
        let pointee = if types.contains("%Data") { "Data" } else { "Block" };
        let text = format!(
            r#"; spvasm: --infer --target-env vulkan1.2
            OpCapability Int8  OpCapability Int16  OpCapability Float16
            OpEntryPoint GLCompute %main "main"  OpExecutionMode %main LocalSize 1 1 1  {types}
            %data = OpVariable %_ptr_StorageBuffer_{pointee} StorageBuffer
            OpDecorate %data DescriptorSet 0  OpDecorate %data Binding 0  OpName %data "data"
            %main = OpFunction %void None _  %used = OpAccessChain _ %data 0  OpReturn  OpFunctionEnd"#
        );
        bytes_of(Assembler::new().assemble(text).unwrap_or_else(|error| panic!("{error}")).words())
    })
});

/// Sets the buffer, and expects `value` of it.
fn set(block: usize, value: Input) -> Result<Outcome, Error> {
    let expectation =
        ExpectedValue { name: "data".into(), value: value.clone(), origin: Origin::CommandLine };
    let setting = Setting { name: "data".into(), value, precedence: 0 };
    let dispatch = DispatchOptions {
        sets: vec![setting],
        expectations: vec![expectation],
        ..DispatchOptions::default()
    };
    let Finished { outcome, unmet, .. } =
        without_driver(&[("shader", &SHADERS[block])], &[dispatch], &Options::default())?;
    assert!(unmet.is_empty(), "it differs from itself: {unmet:?}");
    Ok(outcome)
}

/// A series may fill up to 1 GiB, which is too slow here. Longer ones are refused at once.
fn may_be_slow(text: &str) -> bool {
    let number =
        |it: &str| it.strip_prefix("0x").map_or_else(|| it.parse(), |hex| u64::from_str_radix(hex, 16));
    let numbers = text.split(|it: char| !it.is_ascii_alphanumeric()).filter_map(|it| number(it).ok());
    let is_series =
        text.contains("..") || ["zeros", "fill", "random"].iter().any(|keyword| text.contains(keyword));
    is_series
        && (text.contains('\\')
            || numbers.filter(|&it| it > 500).fold(0, |count, it| count + if it > 1 << 32 { 1 } else { 2 })
                > 1)
}

spirv_asm_fuzz::target!(mutate::value, |input: &[u8]| {
    let Some((&first, rest)) = input.split_first() else { return };
    let (block, text) = (usize::from(first.wrapping_sub(b'a')) % BLOCKS.len(), str::from_utf8(rest).ok());
    if text.is_some_and(may_be_slow) {
        return;
    }
    let outcome =
        match set(block, text.map_or_else(|| Input::Bytes(rest.into()), |it| Input::Text(it.into()))) {
            Ok(outcome) => outcome,
            Err(error) => {
                return assert!(!error.to_string().contains(|it: char| it.is_control() && it != '\n'));
            }
        };
    match text {
        Some(_) => reached_deep("a text is accepted"),
        None => reached("bytes are accepted"),
    }
    let (value, bytes) = (outcome.value("data").unwrap(), outcome.bytes("data").unwrap());
    if let Some(Value::Array(given)) = text.and_then(|text| serde_json::from_str(text).ok())
        && block < SCALAR_LISTS
        && given.iter().all(Value::is_number)
    {
        reached("the numbers are compared");
        let is_same =
            |(a, b): (&Value, &Value)| a == b || (a.is_f64() || b.is_f64()) && a.as_f64() == b.as_f64();
        let found = value.as_array().unwrap();
        assert!(
            given.len() == found.len() && given.iter().zip(found).all(is_same),
            "it reads back as {value}"
        );
    }
    // Raw bytes may hold padding, or a NaN's payload, or less than one element.
    let printed = value.to_string();
    if text.is_some() || !printed.contains("[]") {
        let again =
            set(block, Input::Text(printed.clone())).unwrap_or_else(|error| panic!("{printed}: {error}"));
        assert_eq!(again.value("data").unwrap(), value);
        assert!(
            text.is_none() || printed.contains("nan") || again.bytes("data").unwrap() == bytes,
            "{printed}"
        );
    }
});
