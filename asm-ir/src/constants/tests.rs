//! The values of constants against the SPIR-V specification's text on each instruction.

use super::arithmetic::operate;
use super::{Constants, NoValue, Specialization};
use crate::analysis::tests::{id, module};
use spirv_asm_core::grammar::op;
use spirv_asm_core::number::{low_bits, sign_extended};

#[test]
fn signed_division_follows_the_specification_at_every_width() {
    for width in [8, 16, 32, 64] {
        let minimum = i64::MIN >> (64 - width);
        let apply = |operation, a: i64, b: i64| {
            let operands = [a, b, 0].map(|value| low_bits(value as u64, width));
            operate(operation, operands, width).map(|bits| sign_extended(bits, width))
        };
        // `OpSRem` has the sign of operand 1, and `OpSMod` that of operand 2.
        for (a, b, results) in
            [(7, 3, [2, 1, 1]), (-7, 3, [-2, -1, 2]), (7, -3, [-2, 1, -2]), (-6, 3, [-2, 0, 0])]
        {
            assert_eq!(
                [op::SDiv, op::SRem, op::SMod].map(|operation| apply(operation, a, b)),
                results.map(Ok)
            );
        }
        for operation in [op::SDiv, op::SRem, op::SMod] {
            assert_eq!(apply(operation, 1, 0), Err(NoValue::Undefined));
            assert_eq!(apply(operation, minimum, -1), Err(NoValue::Undefined));
        }
        assert_eq!(apply(op::ShiftRightArithmetic, minimum, i64::from(width) - 1), Ok(-1));
        assert_eq!(apply(op::ShiftLeftLogical, 1, width.into()), Err(NoValue::Undefined));
    }
}

const DECLARATIONS: &str = "%uint = OpTypeInt 32 0  %char = OpTypeInt 8 1  %bool = OpTypeBool  %pair = OpTypeVector %uint 2
    %zero = OpConstant %uint 0  %two = OpConstant %uint 2  %200 = OpSpecConstant %uint 5  %minus = OpConstant %char -3
    %true = OpSpecConstantTrue %bool  %vector = OpSpecConstantComposite %pair %two %200
    %Pairs = OpTypeArray %pair %two  %Record = OpTypeStruct %uint %Pairs  %null = OpConstantNull %Record";

/// The value of `%100`.
fn evaluate(text: &str, specialization: Specialization) -> Result<u64, NoValue> {
    let module = module(&format!("{DECLARATIONS} {text}"));
    let specialized = id(&module, 200);
    let chosen = |constant| if constant == specialized { specialization } else { Specialization::Default };
    let constants = Constants::specialized(&module, &chosen);
    let result = id(&module, 100);
    constants.scalar(result).ok_or(if constants.is_undefined(result) {
        NoValue::Undefined
    } else {
        NoValue::Unknown
    })
}

#[test]
fn what_is_computed_from_a_specialization_constant_follows_it() {
    let cases = [
        ("%100 = OpSpecConstantOp %uint IMul %200 %two", 10, 14),
        ("%a = OpSpecConstantOp %uint SConvert %minus  %100 = OpSpecConstantOp %uint IAdd %a %200", 2, 4),
        (
            "%a = OpSpecConstantOp %pair IMul %vector %vector  %100 = OpSpecConstantOp %uint CompositeExtract %a 1",
            25,
            49,
        ),
        (
            "%a = OpSpecConstantOp %pair VectorShuffle %vector %vector 3 0  %100 = OpSpecConstantOp %uint CompositeExtract %a 0",
            5,
            7,
        ),
        (
            "%a = OpSpecConstantOp %Record CompositeInsert %200 %null 1 1 0  %100 = OpSpecConstantOp %uint CompositeExtract %a 1 1 0",
            5,
            7,
        ),
        (
            "%a = OpSpecConstantOp %Record CompositeInsert %200 %null 1 1 0  %100 = OpSpecConstantOp %uint CompositeExtract %a 1 0 0",
            0,
            0,
        ),
        (
            "%a = OpSpecConstantCompositeReplicateEXT %Pairs %vector  %100 = OpSpecConstantOp %uint CompositeExtract %a 1 1",
            5,
            7,
        ),
        ("%100 = OpSpecConstantOp %uint Select %true %200 %two", 5, 7),
    ];
    for (text, by_default, with_seven) in cases {
        assert_eq!(evaluate(text, Specialization::Default), Ok(by_default), "{text}");
        assert_eq!(evaluate(text, Specialization::Given(7)), Ok(with_seven), "{text}");
        assert_eq!(evaluate(text, Specialization::Open), Err(NoValue::Unknown), "{text}");
    }
}

#[test]
fn a_broken_constant_has_no_value() {
    let undefined = "%a = OpSpecConstantOp %uint UDiv %two %zero  %100 = OpSpecConstantOp %uint IAdd %a %two";
    assert_eq!(evaluate(undefined, Specialization::Default), Err(NoValue::Undefined));
    for text in [
        "%100 = OpSpecConstantOp %uint IAdd %100 %two",
        "%100 = OpSpecConstantOp %uint IAdd %uint %missing",
        "%100 = OpSpecConstantOp %uint IAdd %vector %two",
        "%100 = OpSpecConstantOp %uint CompositeExtract %vector 2",
        "%100 = OpSpecConstantOp %uint CompositeExtract %vector 0 0",
        "%wide = OpTypeInt 128 0  %100 = OpSpecConstantOp %wide UConvert %two",
        "%huge = OpConstant %uint 0xffffffff  %Huge = OpTypeArray %uint %huge  %zeros = OpConstantNull %Huge
        %a = OpSpecConstantOp %Huge CompositeInsert %two %zeros 0  %100 = OpSpecConstantOp %uint CompositeExtract %a 0",
    ] {
        assert_eq!(evaluate(text, Specialization::Default), Err(NoValue::Unknown), "{text}");
    }
}
