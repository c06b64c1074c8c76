//! The type rules of the core instructions. Where `spirv-val` asks less than the specification, so does a rule.

use super::Constraint::{Composite, Declared, Derived, Pair, PointeeOf, Pointer, Same};
use super::Derived::*;
use super::rule::{ComponentCount::*, *};
use super::{Constraint, Rule, Storage};
use spirv_asm_core::grammar::{Opcode, StorageClass, op};

const IMAGE: Constraint = Declared(op::TypeImage);
const SAMPLED_IMAGE: Constraint = Declared(op::TypeSampledImage);
const COORDINATE: Constraint = Derived(Coordinate);
const IMAGE_OPERAND: Constraint = Derived(ImageOperand);
const BALLOT: Constraint = UINTS.count(4);
const VEC3: Constraint = FLOATS.count(3).bits(32);
const UINT32: Constraint = UINT.bits(32);
const TO_RESULT: Constraint = Pointer(Storage::Any, &Same(R));
const GENERIC: Storage = Storage::Only(StorageClass::Generic);
const SPECIFIC: Storage =
    Storage::OneOf(&[StorageClass::Workgroup, StorageClass::CrossWorkgroup, StorageClass::Function]);
const SHARED: Storage = Storage::OneOf(&[StorageClass::Workgroup, StorageClass::CrossWorkgroup]);
const PAYLOAD: Storage = Storage::OneOf(&[StorageClass::RayPayloadKHR, StorageClass::IncomingRayPayloadKHR]);
const CALLABLE: Storage =
    Storage::OneOf(&[StorageClass::CallableDataKHR, StorageClass::IncomingCallableDataKHR]);
const RAY_QUERY: Constraint = Pointer(Storage::Any, &Declared(op::TypeRayQueryKHR));
const SCENE: Constraint = Declared(op::TypeAccelerationStructureKHR);

#[allow(non_upper_case_globals)]
#[rustfmt::skip]
pub(super) fn rule(opcode: Opcode) -> Option<&'static Rule> {
    use op::*;
    match opcode {
        // Constants
        ConstantTrue | ConstantFalse | SpecConstantTrue | SpecConstantFalse => rule!(BOOL),
        ConstantComposite | SpecConstantComposite | CompositeConstruct => rule!(Composite; ..Derived(Constituent)),
        ConstantSampler => rule!(Declared(TypeSampler)),

        // Memory
        Variable => rule!(POINTER; PointeeOf(R)),
        Load => rule!(PointeeOf(A); POINTER),
        Store => rule!(UNCHECKED; POINTER, PointeeOf(A)),
        CopyMemory => rule!(UNCHECKED; POINTER, Pointer(Storage::Any, &PointeeOf(A))),
        CopyMemorySized => rule!(UNCHECKED; POINTER, POINTER, INT),
        AccessChain | InBoundsAccessChain | PtrAccessChain | InBoundsPtrAccessChain => {
            rule!(Derived(Chain); POINTER; ..INT)
        }
        ArrayLength => rule!(UINT.either_bits(32, 64); Pointer(Storage::Any, &Declared(TypeStruct))),
        PtrEqual | PtrNotEqual => rule!(BOOL; POINTER, POINTER),
        PtrDiff => rule!(INT; POINTER, Same(A)),
        LifetimeStart | LifetimeStop => rule!(UNCHECKED; Pointer(Storage::Only(StorageClass::Function), &ANY)),

        // Functions and control flow
        FunctionCall => rule!(Derived(CalleeResult); UNCHECKED; ..Derived(Argument)),
        ReturnValue => rule!(UNCHECKED; Derived(Returned)),
        Phi => rule!(ANY; ..Same(R)),
        BranchConditional | AssumeTrueKHR => rule!(UNCHECKED; BOOL),
        Switch | EmitStreamVertex | EndStreamPrimitive => rule!(UNCHECKED; INT),
        ExpectKHR => rule!(NUMBERS_OR_BOOLS; ..Same(R)),

        // Conversions
        ConvertFToU => rule!(UINTS; FLOATS.count_of(R)),
        ConvertFToS => rule!(INTS; FLOATS.count_of(R)),
        ConvertSToF | ConvertUToF => rule!(FLOATS; INTS.count_of(R)),
        UConvert => rule!(UINTS; INTS.count_of(R).width(Width::OtherThan(R))),
        SConvert => rule!(INTS; INTS.count_of(R).width(Width::OtherThan(R))),
        FConvert => rule!(FLOATS; FLOATS.count_of(R).width(Width::OtherThan(R))),
        SatConvertSToU | SatConvertUToS | BitCount => rule!(INTS; INTS.count_of(R)),
        ConvertPtrToU => rule!(UINTS; POINTER),
        ConvertUToPtr => rule!(POINTER; INTS),
        PtrCastToGeneric => rule!(Pointer(GENERIC, &PointeeOf(A)); Pointer(SPECIFIC, &ANY)),
        GenericCastToPtr | GenericCastToPtrExplicit => rule!(Pointer(SPECIFIC, &PointeeOf(A)); Pointer(GENERIC, &ANY)),
        Bitcast => rule!(ANY; Derived(SameBits)),

        // Composites
        VectorExtractDynamic => rule!(NUMBERS_OR_BOOLS.count(1).component_of(A); NUMBERS_OR_BOOLS.vector(), INT),
        VectorInsertDynamic => rule!(NUMBERS_OR_BOOLS.vector(); Same(R), NUMBERS_OR_BOOLS.count(1).component_of(R), INT),
        VectorShuffle => rule!(Derived(Shuffled); NUMBERS_OR_BOOLS.vector(), NUMBERS_OR_BOOLS.vector().component_of(A)),
        CompositeExtract => rule!(Derived(Part(A)); ANY),
        CompositeInsert => rule!(Same(B); Derived(Part(B)), ANY),
        CopyObject => rule!(Same(A); ANY),
        CopyLogical => rule!(Composite; Composite),
        Transpose => rule!(MATRIX.component_of(A).counted(ColumnsOf(A)).columns(Of(A)); MATRIX),

        // Arithmetic
        FNegate | FAdd | FSub | FMul | FDiv | FRem | FMod | FmaKHR => rule!(FLOATS; ..Same(R)),
        UDiv | UMod => rule!(UINTS; ..Same(R)),
        SNegate | IAdd | ISub | IMul | SDiv | SRem | SMod | BitwiseOr | BitwiseXor | BitwiseAnd | Not => {
            rule!(INTS; ..INTS.like(R))
        }
        VectorTimesScalar => rule!(FLOATS.vector(); Same(R), FLOAT.component_of(R)),
        MatrixTimesScalar => rule!(MATRIX; Same(R), FLOAT.component_of(R)),
        VectorTimesMatrix => rule!(
            FLOATS.component_of(A).counted(ColumnsOf(B));
            FLOATS.vector(), MATRIX.component_of(A).count_of(A)
        ),
        MatrixTimesVector => {
            rule!(FLOATS.component_of(A).count_of(A); MATRIX, FLOATS.component_of(A).counted(ColumnsOf(A)))
        }
        MatrixTimesMatrix => rule!(
            MATRIX.component_of(A).count_of(A).columns(ColumnsOf(B));
            MATRIX, MATRIX.component_of(A).counted(ColumnsOf(A))
        ),
        OuterProduct => rule!(
            MATRIX.component_of(A).count_of(A).columns(Of(B));
            FLOATS.vector(), FLOATS.vector().component_of(A)
        ),
        Dot => rule!(FLOAT.component_of(A); FLOATS.vector(), Same(A)),
        IAddCarry | ISubBorrow | UMulExtended => rule!(Pair(&const { [UINTS.like(A); 2] }); UINTS, Same(A)),
        SMulExtended => rule!(Pair(&const { [INTS.component_of(A).count_of(A); 2] }); INTS, Same(A)),
        SDot | SUDot => rule!(INT; INTS, INTS.like(A)),
        UDot => rule!(UINT; INTS, INTS.like(A)),
        SDotAccSat | SUDotAccSat => rule!(INT; INTS, INTS.like(A), Same(R)),
        UDotAccSat => rule!(UINT; INTS, INTS.like(A), Same(R)),

        // Bits
        ShiftRightLogical | ShiftRightArithmetic | ShiftLeftLogical => rule!(INTS; INTS.like(R), INTS.count_of(R)),
        BitFieldInsert => rule!(INTS; Same(R), Same(R), INT, INT),
        BitFieldSExtract | BitFieldUExtract | BitReverse => rule!(INTS; Same(R), INT, INT),

        // Comparison and logic
        Any | All => rule!(BOOL; BOOLS.vector()),
        IsNan | IsInf | IsFinite | IsNormal | SignBitSet | LessOrGreater | Ordered | Unordered
        | FOrdEqual | FUnordEqual | FOrdNotEqual | FUnordNotEqual
        | FOrdLessThan | FUnordLessThan | FOrdGreaterThan | FUnordGreaterThan
        | FOrdLessThanEqual | FUnordLessThanEqual | FOrdGreaterThanEqual | FUnordGreaterThanEqual => {
            rule!(BOOLS.count_of(A); FLOATS, Same(A))
        }
        IEqual | INotEqual | UGreaterThan | SGreaterThan | UGreaterThanEqual | SGreaterThanEqual
        | ULessThan | SLessThan | ULessThanEqual | SLessThanEqual => rule!(BOOLS.count_of(A); INTS, INTS.like(A)),
        LogicalEqual | LogicalNotEqual | LogicalOr | LogicalAnd | LogicalNot => rule!(BOOLS; ..Same(R)),
        Select => rule!(ANY; BOOLS; ..Same(R)),

        // Derivatives
        DPdx | DPdy | Fwidth | DPdxFine | DPdyFine | FwidthFine | DPdxCoarse | DPdyCoarse | FwidthCoarse
        | QuantizeToF16 => rule!(FLOATS.bits(32); Same(R)),

        // Images
        SampledImage => rule!(SAMPLED_IMAGE; IMAGE, Declared(TypeSampler)),
        Image => rule!(Derived(ImageOf); SAMPLED_IMAGE),
        ImageSampleImplicitLod | ImageSampleExplicitLod | ImageSampleProjImplicitLod | ImageSampleProjExplicitLod => {
            rule!(Derived(Texel(4, 4)); SAMPLED_IMAGE, COORDINATE; ..IMAGE_OPERAND)
        }
        ImageSparseSampleImplicitLod | ImageSparseSampleExplicitLod => {
            rule!(Derived(SparseTexel(4, 4)); SAMPLED_IMAGE, COORDINATE; ..IMAGE_OPERAND)
        }
        ImageSampleDrefImplicitLod | ImageSampleDrefExplicitLod
        | ImageSampleProjDrefImplicitLod | ImageSampleProjDrefExplicitLod => {
            rule!(Derived(Texel(1, 1)); SAMPLED_IMAGE, COORDINATE, FLOAT32; ..IMAGE_OPERAND)
        }
        ImageSparseSampleDrefImplicitLod | ImageSparseSampleDrefExplicitLod => {
            rule!(Derived(SparseTexel(1, 1)); SAMPLED_IMAGE, COORDINATE, FLOAT32; ..IMAGE_OPERAND)
        }
        ImageFetch => rule!(Derived(Texel(4, 4)); IMAGE, COORDINATE; ..IMAGE_OPERAND),
        ImageSparseFetch => rule!(Derived(SparseTexel(4, 4)); IMAGE, COORDINATE; ..IMAGE_OPERAND),
        ImageGather => rule!(Derived(Texel(4, 4)); SAMPLED_IMAGE, COORDINATE, INT32; ..IMAGE_OPERAND),
        ImageSparseGather => rule!(Derived(SparseTexel(4, 4)); SAMPLED_IMAGE, COORDINATE, INT32; ..IMAGE_OPERAND),
        ImageDrefGather => rule!(Derived(Texel(4, 4)); SAMPLED_IMAGE, COORDINATE, FLOAT32; ..IMAGE_OPERAND),
        ImageSparseDrefGather => rule!(Derived(SparseTexel(4, 4)); SAMPLED_IMAGE, COORDINATE, FLOAT32; ..IMAGE_OPERAND),
        ImageRead => rule!(Derived(Texel(1, u8::MAX)); IMAGE, COORDINATE; ..IMAGE_OPERAND),
        ImageSparseRead => rule!(Derived(SparseTexel(1, u8::MAX)); IMAGE, COORDINATE; ..IMAGE_OPERAND),
        ImageWrite => rule!(UNCHECKED; IMAGE, COORDINATE, Derived(Texel(1, u8::MAX)); ..IMAGE_OPERAND),
        ImageTexelPointer => rule!(Derived(TexelPointer); Pointer(Storage::Any, &IMAGE), COORDINATE, INT),
        ImageQueryFormat | ImageQueryOrder | ImageQueryLevels | ImageQuerySamples => rule!(INT; IMAGE),
        ImageQuerySize | ImageQuerySizeLod => rule!(Derived(ImageSize); IMAGE, INT32),
        ImageQueryLod => rule!(FLOATS.count(2); SAMPLED_IMAGE, COORDINATE),
        ImageSparseTexelsResident => rule!(BOOL; INT),

        // Atomics and barriers. An extension lets a few work on vectors of floats.
        AtomicLoad => rule!(NUMBER; TO_RESULT),
        AtomicStore => rule!(UNCHECKED; Pointer(Storage::Any, &NUMBER), PointeeOf(A)),
        AtomicExchange => rule!(NUMBERS; TO_RESULT, Same(R)),
        AtomicCompareExchange | AtomicCompareExchangeWeak | AtomicIIncrement | AtomicIDecrement
        | AtomicIAdd | AtomicISub | AtomicSMin | AtomicUMin | AtomicSMax | AtomicUMax
        | AtomicAnd | AtomicOr | AtomicXor => rule!(INT; TO_RESULT; ..Same(R)),
        AtomicFAddEXT | AtomicFMinEXT | AtomicFMaxEXT => rule!(FLOATS; TO_RESULT, Same(R)),
        AtomicFlagTestAndSet => rule!(BOOL; Pointer(Storage::Any, &INT32)),
        AtomicFlagClear => rule!(UNCHECKED; Pointer(Storage::Any, &INT32)),
        NamedBarrierInitialize => rule!(Declared(TypeNamedBarrier); INT32),
        MemoryNamedBarrier => rule!(UNCHECKED; Declared(TypeNamedBarrier)),

        // Groups
        GroupAll | GroupAny => rule!(BOOL; BOOL),
        GroupBroadcast => rule!(NUMBERS_OR_BOOLS; Same(R), INTS),
        GroupIAdd | GroupUMin | GroupSMin | GroupUMax | GroupSMax => rule!(INTS; Same(R)),
        GroupFAdd | GroupFMin | GroupFMax => rule!(FLOATS; Same(R)),
        GroupAsyncCopy => rule!(
            Declared(TypeEvent);
            Pointer(SHARED, &NUMBERS), Pointer(SHARED, &PointeeOf(A)),
            INT.width(Width::Address), INT.width(Width::Address), Declared(TypeEvent)
        ),
        GroupWaitEvents => rule!(UNCHECKED; INT32, Pointer(Storage::Any, &Declared(TypeEvent))),
        GroupNonUniformElect => rule!(BOOL),
        GroupNonUniformAll | GroupNonUniformAny => rule!(BOOL; BOOL),
        GroupNonUniformAllEqual => rule!(BOOL; NUMBERS_OR_BOOLS),
        GroupNonUniformBroadcast | GroupNonUniformBroadcastFirst
        | GroupNonUniformShuffle | GroupNonUniformShuffleXor | GroupNonUniformShuffleUp | GroupNonUniformShuffleDown
        | GroupNonUniformQuadBroadcast | GroupNonUniformQuadSwap | GroupNonUniformRotateKHR => {
            rule!(NUMBERS_OR_BOOLS; Same(R); ..UINT)
        }
        GroupNonUniformBallot => rule!(BALLOT; BOOL),
        GroupNonUniformInverseBallot | GroupNonUniformBallotBitExtract => rule!(BOOL; BALLOT, UINT),
        GroupNonUniformBallotBitCount | GroupNonUniformBallotFindLSB | GroupNonUniformBallotFindMSB => {
            rule!(UINT; BALLOT)
        }
        GroupNonUniformIAdd | GroupNonUniformIMul | GroupNonUniformSMin | GroupNonUniformSMax
        | GroupNonUniformBitwiseAnd | GroupNonUniformBitwiseOr | GroupNonUniformBitwiseXor => rule!(INTS; Same(R), INTS),
        GroupNonUniformUMin | GroupNonUniformUMax => rule!(UINTS; Same(R), INTS),
        GroupNonUniformFAdd | GroupNonUniformFMul | GroupNonUniformFMin | GroupNonUniformFMax => {
            rule!(FLOATS; Same(R), INTS)
        }
        GroupNonUniformLogicalAnd | GroupNonUniformLogicalOr | GroupNonUniformLogicalXor => rule!(BOOLS; Same(R), INTS),

        // Mesh shading and ray tracing
        SetMeshOutputsEXT => rule!(UNCHECKED; UINT32, UINT32),
        EmitMeshTasksEXT => {
            rule!(UNCHECKED; UINT32, UINT32, UINT32, Pointer(Storage::Only(StorageClass::TaskPayloadWorkgroupEXT), &ANY))
        }
        IsHelperInvocationEXT => rule!(BOOL),
        TraceRayKHR => {
            rule!(UNCHECKED; SCENE, INT32, INT32, INT32, INT32, INT32, VEC3, FLOAT32, VEC3, FLOAT32, Pointer(PAYLOAD, &ANY))
        }
        ReportIntersectionKHR => rule!(BOOL; FLOAT32, UINT32),
        ExecuteCallableKHR => rule!(UNCHECKED; UINT32, Pointer(CALLABLE, &ANY)),
        RayQueryInitializeKHR => rule!(UNCHECKED; RAY_QUERY, SCENE, INT32, INT32, VEC3, FLOAT32, VEC3, FLOAT32),
        RayQueryTerminateKHR | RayQueryConfirmIntersectionKHR | RayQueryGenerateIntersectionKHR => {
            rule!(UNCHECKED; RAY_QUERY, FLOAT32)
        }
        RayQueryProceedKHR | RayQueryGetIntersectionFrontFaceKHR | RayQueryGetIntersectionCandidateAABBOpaqueKHR => {
            rule!(BOOL; RAY_QUERY, INT32)
        }
        RayQueryGetRayTMinKHR | RayQueryGetIntersectionTKHR => rule!(FLOAT32; RAY_QUERY, INT32),
        RayQueryGetRayFlagsKHR | RayQueryGetIntersectionTypeKHR | RayQueryGetIntersectionInstanceCustomIndexKHR
        | RayQueryGetIntersectionInstanceIdKHR | RayQueryGetIntersectionInstanceShaderBindingTableRecordOffsetKHR
        | RayQueryGetIntersectionGeometryIndexKHR | RayQueryGetIntersectionPrimitiveIndexKHR => {
            rule!(INT32; RAY_QUERY, INT32)
        }
        RayQueryGetWorldRayOriginKHR | RayQueryGetWorldRayDirectionKHR | RayQueryGetIntersectionObjectRayOriginKHR
        | RayQueryGetIntersectionObjectRayDirectionKHR => rule!(VEC3; RAY_QUERY, INT32),
        RayQueryGetIntersectionBarycentricsKHR => rule!(VEC3.count(2); RAY_QUERY, INT32),
        RayQueryGetIntersectionObjectToWorldKHR | RayQueryGetIntersectionWorldToObjectKHR => {
            rule!(VEC3.columns(Between(4, 4)); RAY_QUERY, INT32)
        }
        _ => None,
    }
}
