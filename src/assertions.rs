//! Assertions for tests of SPIR-V producers.

/// Asserts that a module is the given assembly text, up to the renaming of ids.
///
/// The generator word and the bound do not count. The version counts if the text has a `; Version:`
/// comment. A failure shows a short diff, in the text's own names.
///
/// ```
/// let words = spirv_asm::assemble("%1 = OpTypeFloat 32  %2 = OpTypeVector %1 4")?;
/// spirv_asm::assert_spirv_eq!(words, "
///     %f32 = OpTypeFloat 32
///     %vec4 = OpTypeVector %f32 4
/// ");
/// # Ok::<(), spirv_asm::Error>(())
/// ```
#[macro_export]
macro_rules! assert_spirv_eq {
    ($actual:expr, $expected:expr $(,)?) => {
        $crate::__assert_spirv!(Whole, $actual, $expected)
    };
}

/// Asserts that a module has the given instructions in a row, up to the renaming of ids.
///
/// An id that the text does not define matches any id, the same one each time. Different names
/// match different ids. A failure shows the closest place.
///
/// ```
/// let words = spirv_asm::assemble("%1 = OpTypeFloat 32  %2 = OpConstant %1 0.5  %3 = OpFNegate %1 %2")?;
/// spirv_asm::assert_spirv_contains!(words, "
///     %half = OpConstant %float 0.5
///     %negated = OpFNegate %float %half
/// ");
/// # Ok::<(), spirv_asm::Error>(())
/// ```
#[macro_export]
macro_rules! assert_spirv_contains {
    ($actual:expr, $expected:expr $(,)?) => {
        $crate::__assert_spirv!(Run, $actual, $expected)
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __assert_spirv {
    ($extent:ident, $actual:expr, $expected:expr) => {
        if let ::core::result::Result::Err(difference) = $crate::__private::compare(
            ::core::convert::AsRef::as_ref(&$actual),
            ::core::convert::AsRef::as_ref(&$expected),
            $crate::__private::Extent::$extent,
        ) {
            ::core::panic!("{}", difference);
        }
    };
}
