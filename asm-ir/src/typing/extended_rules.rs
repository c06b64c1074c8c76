//! The type rules of `GLSL.std.450` and `OpenCL.std`.

use super::Constraint::{Pair, Pointer, Same};
use super::rule::{ComponentCount::*, *};
use super::{Constraint, Rule, Storage};
use spirv_asm_core::grammar::StorageClass::*;
use spirv_asm_core::grammar::{GlslStd450, OpenClStd};

const SQUARE: Constraint = MATRIX.columns(Of(A));
const FLOAT32S: Constraint = FLOATS.bits(32);
const INT32S: Constraint = INTS.bits(32);
const AS_FIRST: Constraint = FLOATS.component_of(A).count_of(A);
const EXPONENT: Constraint = INTS.either_bits(16, 32).count_of(A);
const INTERPOLANT: Constraint = Pointer(Storage::Only(Input), &Same(R));

#[rustfmt::skip]
pub(super) fn glsl(instruction: GlslStd450) -> Option<&'static Rule> {
    use GlslStd450::*;
    match instruction {
        Round | RoundEven | Trunc | FAbs | FSign | Floor | Ceil | Fract | Sqrt | InverseSqrt | FMin | FMax | FClamp
        | NMin | NMax | NClamp | FMix | Step | SmoothStep | Fma | Normalize | FaceForward | Reflect => {
            rule!(FLOATS; ..Same(R))
        }
        Radians | Degrees | Sin | Cos | Tan | Asin | Acos | Atan | Atan2 | Sinh | Cosh | Tanh | Asinh | Acosh
        | Atanh | Pow | Exp | Log | Exp2 | Log2 => rule!(FLOATS.either_bits(16, 32); ..Same(R)),
        SAbs | SSign | UMin | SMin | UMax | SMax | UClamp | SClamp | FindILsb => rule!(INTS; ..INTS.like(R)),
        FindSMsb | FindUMsb => rule!(INT32S; INTS.like(R)),
        Determinant => rule!(FLOAT.component_of(A); SQUARE),
        MatrixInverse => rule!(Same(A); SQUARE),
        Modf => rule!(FLOATS; Same(R), Pointer(Storage::Any, &Same(R))),
        ModfStruct => rule!(Pair(&[AS_FIRST; 2]); FLOATS),
        Frexp => rule!(FLOATS; Same(R), Pointer(Storage::Any, &EXPONENT)),
        FrexpStruct => rule!(Pair(&[AS_FIRST, EXPONENT]); FLOATS),
        Ldexp => rule!(FLOATS; Same(R), INTS.count_of(R)),
        PackSnorm4x8 | PackUnorm4x8 => rule!(INT32; FLOAT32S.count(4)),
        PackSnorm2x16 | PackUnorm2x16 | PackHalf2x16 => rule!(INT32; FLOAT32S.count(2)),
        PackDouble2x32 => rule!(FLOAT.bits(64); INT32S.count(2)),
        UnpackSnorm4x8 | UnpackUnorm4x8 => rule!(FLOAT32S.count(4); INT32),
        UnpackSnorm2x16 | UnpackUnorm2x16 | UnpackHalf2x16 => rule!(FLOAT32S.count(2); INT32),
        UnpackDouble2x32 => rule!(INT32S.count(2); FLOAT.bits(64)),
        Length | Distance => rule!(FLOAT.component_of(A); FLOATS, Same(A)),
        Cross => rule!(FLOATS.count(3); ..Same(R)),
        Refract => rule!(FLOATS; Same(R), Same(R), FLOAT),
        InterpolateAtCentroid | InterpolateAtSample => rule!(FLOAT32S; INTERPOLANT, INT32),
        InterpolateAtOffset => rule!(FLOAT32S; INTERPOLANT, FLOAT32S.count(2)),
        IMix => None,
    }
}

const WRITABLE: Storage = Storage::OneOf(&[Generic, CrossWorkgroup, Workgroup, Function]);
const TO_INTEGERS: Constraint = Pointer(WRITABLE, &const { INT32S.count_of(R) });
const READABLE: Storage = Storage::OneOf(&[UniformConstant, Generic, CrossWorkgroup, Workgroup, Function]);
const SIZE: Constraint = INT.width(Width::Address);
const HALF: Constraint = FLOAT.bits(16);
const GEOMETRIC: Constraint = FLOATS.counted(Between(1, 4));

#[rustfmt::skip]
pub(super) fn opencl(instruction: OpenClStd) -> Option<&'static Rule> {
    use OpenClStd::*;
    match instruction {
        acos | acosh | acospi | asin | asinh | asinpi | atan | atan2 | atanh | atanpi | atan2pi | cbrt | ceil
        | copysign | cos | cosh | cospi | erfc | erf | exp | exp2 | exp10 | expm1 | fabs | fdim | floor | fma | fmax
        | fmin | fmod | hypot | lgamma | log | log2 | log10 | log1p | logb | mad | maxmag | minmag | nextafter | pow
        | powr | remainder | rint | round | rsqrt | sin | sinh | sinpi | sqrt | tan | tanh | tanpi | tgamma | trunc
        | fclamp | degrees | fmax_common | fmin_common | mix | radians | step | smoothstep | sign | half_cos
        | half_divide | half_exp | half_exp2 | half_exp10 | half_log | half_log2 | half_log10 | half_powr
        | half_recip | half_rsqrt | half_sin | half_sqrt | half_tan | native_cos | native_divide | native_exp
        | native_exp2 | native_exp10 | native_log | native_log2 | native_log10 | native_powr | native_recip
        | native_rsqrt | native_sin | native_sqrt | native_tan => rule!(FLOATS; ..Same(R)),
        fract | modf | sincos => rule!(FLOATS; Same(R), Pointer(WRITABLE, &Same(R))),
        frexp | lgamma_r => rule!(FLOATS; Same(R), TO_INTEGERS),
        remquo => rule!(FLOATS; Same(R), Same(R), TO_INTEGERS),
        ilogb => rule!(INT32S.count_of(A); FLOATS),
        ldexp | pown | rootn => rule!(FLOATS; Same(R), INT32S.count_of(R)),
        nan => rule!(FLOATS; INTS.like(R)),
        s_abs | u_abs | s_abs_diff | u_abs_diff | s_add_sat | u_add_sat | s_sub_sat | u_sub_sat | s_hadd | u_hadd
        | s_rhadd | u_rhadd | s_clamp | u_clamp | clz | ctz | s_mad_hi | u_mad_hi | s_mad_sat | u_mad_sat | s_max
        | u_max | s_min | u_min | s_mul_hi | u_mul_hi | rotate | popcount => rule!(INTS; ..Same(R)),
        s_mad24 | u_mad24 | s_mul24 | u_mul24 => rule!(INT32S; ..Same(R)),
        s_upsample | u_upsample => rule!(INTS; INTS.count_of(R).width(Width::HalfOf(R)), Same(A)),
        cross => rule!(FLOATS.counted(Between(3, 4)); ..Same(R)),
        length | fast_length | distance | fast_distance => rule!(FLOAT.component_of(A); GEOMETRIC, Same(A)),
        normalize | fast_normalize => rule!(GEOMETRIC; Same(R)),
        bitselect => rule!(NUMBERS; ..Same(R)),
        select => rule!(NUMBERS; Same(R), Same(R), INTS.like(R)),
        vloadn => rule!(NUMBERS.counted(Literal); SIZE, Pointer(READABLE, &const { NUMBER.component_of(R) })),
        vstoren => rule!(VOID; NUMBERS.vector(), SIZE, Pointer(WRITABLE, &const { NUMBER.component_of(A) })),
        vload_half => rule!(FLOAT; SIZE, Pointer(READABLE, &HALF)),
        vload_halfn | vloada_halfn => rule!(FLOATS.counted(Literal); SIZE, Pointer(READABLE, &HALF)),
        vstore_half | vstore_half_r => rule!(VOID; FLOAT.either_bits(32, 64), SIZE, Pointer(WRITABLE, &HALF)),
        vstore_halfn | vstore_halfn_r | vstorea_halfn | vstorea_halfn_r => {
            rule!(VOID; FLOATS.vector().either_bits(32, 64), SIZE, Pointer(WRITABLE, &HALF))
        }
        shuffle => rule!(NUMBERS.vector(); NUMBERS.vector().component_of(R), INTS.like(R)),
        shuffle2 => rule!(NUMBERS.vector(); NUMBERS.vector().component_of(R), Same(A), INTS.like(R)),
        printf => rule!(INT32; Pointer(READABLE, &ANY)),
        prefetch => rule!(VOID; Pointer(Storage::Only(CrossWorkgroup), &NUMBERS), SIZE),
    }
}
