//! The released API of `spirv_asm::typed`. `tests/macros/typed.rs` uses each item that a typed module has.

#![allow(dead_code, reason = "compiling is the test")]

use std::fmt::Debug;
use std::ops::Range;

use spirv_asm::typed::layout::{BFloat16, E4M3, E5M2, Half, Native};
use spirv_asm::typed::*;

fn is_plain<T: Copy + Debug + Send + Sync>(_: T) {}

/// `T` has no trait, so none may be asked of it.
fn slots<T, U>(binding: Binding<T>, push: PushConstants<T>, argument: Argument<T>, input: VertexInput) {
    let _: (u32, u32, DescriptorKind, Option<u32>) =
        (binding.set, binding.binding, binding.kind, binding.count);
    let _: (u32, u32, Range<usize>) = (push.offset, push.size, push.range());
    let _: [u32; 3] = [argument.position, input.location, input.component];
    let _: (Binding<U>, PushConstants<U>, Argument<U>) = (binding.cast(), push.cast(), argument.cast());
    let _: [Destination; 3] = [binding.destination(), push.destination(), argument.destination()];
    is_plain((binding, push, argument, input, binding == binding.cast::<()>()));
}

fn constants(
    single: SpecConstant<f32>,
    narrow: (SpecConstant<f32, Half>, SpecConstant<f32, BFloat16>),
    bytes: &mut [u8],
) {
    let _: (u32, f32, usize) = (single.id, single.default, single.byte_len(&1.0));
    let _: Result<usize, SizeError> = narrow.0.write_bytes(&1.0, bytes);
    is_plain((
        single,
        narrow,
        None::<(SpecConstant<f32, E4M3>, SpecConstant<f32, E5M2>, SpecConstant<bool, Native>)>,
    ));
}

fn structs<T: Encode + Decode>(value: &T, binding: Binding<T::Owned>, bytes: &mut [u8]) {
    let _: (usize, Result<usize, SizeError>) = (value.byte_len(), value.write_bytes(bytes));
    let _: (usize, Result<usize, SizeError>) = (binding.byte_len(value), binding.write_bytes(value, bytes));
    let _: (Result<T, SizeError>, Owned<u8>) = (T::read_bytes(bytes), to_vec(value));
}

fn errors(error: SizeError, destination: Destination) -> Box<dyn std::error::Error + Send + Sync> {
    match (error, destination) {
        (SizeError::TooFewBytes { needed: 0, given: 0 }, Destination::Binding { set: 0, binding: 0 }) => {}
        (
            SizeError::PartialElement { spare: 0, stride: 0 },
            Destination::PushConstants | Destination::Argument { position: 0 },
        ) => {}
        (SizeError::TooFewElements { needed: 0, given: 0 }, Destination::SpecConstant { id: 0 }) => {}
        _ => is_plain((error, destination)),
    }
    error.into()
}
