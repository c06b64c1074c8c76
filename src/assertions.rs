//! Assertions for tests of SPIR-V producers.

/// Asserts that a module is the given assembly text, up to the renaming of ids.
///
/// The module is anything that is `AsRef<[u32]>`, and the text anything that is `AsRef<[u8]>`.
/// The generator word and the bound do not count. The version counts only if the text has a `; Version:`
/// comment. With a `; spvasm:` line, the module must be what those options make of the text.
/// A failure shows a short diff, in the text's own names.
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

/// Asserts that a module has the given instructions, up to the renaming of ids.
///
/// They must stand in a row, except where `...` skips any number of instructions. Declarations may be
/// written beside the code, and then match wherever the module has them. An id that the text does not
/// define matches any id, the same one each time, and different names match different ids.
///
/// After a `; spvasm: --infer` line, `_` is any type, a number is a constant of that value, and names
/// such as `%uint` and `%gl_FragCoord` mean what they spell. A failure shows the closest place.
///
/// ```
/// let words = spirv_asm::assemble("
///     %1 = OpTypeFloat 32  %2 = OpConstant %1 0.5
///     %3 = OpFNegate %1 %2  %4 = OpFAdd %1 %2 %2  %5 = OpFMul %1 %3 %4
/// ")?;
/// spirv_asm::assert_spirv_contains!(words, "
///     ; spvasm: --infer
///     %negated = OpFNegate %float 0.5
///     ...
///     %product = OpFMul _ %negated %other
/// ");
/// # Ok::<(), spirv_asm::Error>(())
/// ```
#[macro_export]
macro_rules! assert_spirv_contains {
    ($actual:expr, $expected:expr $(,)?) => {
        $crate::__assert_spirv!(Fragment, $actual, $expected)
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
