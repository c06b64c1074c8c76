//! The cooperative matrices of a shader. A device has them only in some sizes and component types.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::Program;
use spirv_asm_core::grammar::{CooperativeMatrixOperands as Operands, Mask, op};
use spirv_asm_core::id::Id;
use spirv_asm_core::number::{FloatFormat, Scalar};
use spirv_asm_ir::Instruction;

/// Each component type with its `VkComponentTypeKHR` and its name.
const COMPONENTS: [(Scalar, i32, &str); 14] = [
    (Scalar::Float(FloatFormat::F16), 0, "f16"),
    (Scalar::Float(FloatFormat::F32), 1, "f32"),
    (Scalar::Float(FloatFormat::F64), 2, "f64"),
    (Scalar::Float(FloatFormat::BFloat16), 1_000_141_000, "bf16"),
    (Scalar::Float(FloatFormat::E4M3), 1_000_491_002, "e4m3"),
    (Scalar::Float(FloatFormat::E5M2), 1_000_491_003, "e5m2"),
    (Scalar::Int { width: 8, signed: true }, 3, "i8"),
    (Scalar::Int { width: 16, signed: true }, 4, "i16"),
    (Scalar::Int { width: 32, signed: true }, 5, "i32"),
    (Scalar::Int { width: 64, signed: true }, 6, "i64"),
    (Scalar::Int { width: 8, signed: false }, 7, "u8"),
    (Scalar::Int { width: 16, signed: false }, 8, "u16"),
    (Scalar::Int { width: 32, signed: false }, 9, "u32"),
    (Scalar::Int { width: 64, signed: false }, 10, "u64"),
];

/// An `OpTypeCooperativeMatrixKHR`, with the values that its constants have in this run, or one that a device lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CooperativeMatrix {
    /// A `VkComponentTypeKHR`, since a device may list one that SPIR-V has no type for.
    pub component: i32,
    /// The number of a `Scope`, which Vulkan numbers alike. A specialization constant may give one that the grammar lacks.
    pub scope: u32,
    pub rows: u32,
    pub columns: u32,
    /// The number of a `CooperativeMatrixUse`, likewise.
    pub usage: u32,
}

/// An `OpCooperativeMatrixMulAddKHR`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MatrixProduct {
    /// A, B, C and the result. An integer is signed if the instruction takes it so, whatever its type says.
    pub matrices: [CooperativeMatrix; 4],
    /// Whether it has `SaturatingAccumulationKHR`.
    pub saturates: bool,
}

impl Program {
    pub(super) fn cooperative_matrices(&self) -> Vec<CooperativeMatrix> {
        let types =
            self.module.instructions().filter(|declared| declared.opcode() == op::TypeCooperativeMatrixKHR);
        types.filter_map(|declared| self.cooperative_matrix(declared.result()?, None)).collect()
    }

    /// One for each combination of types and operands.
    pub(super) fn matrix_products(&self) -> Vec<MatrixProduct> {
        let products =
            self.module.instructions().filter(|product| product.opcode() == op::CooperativeMatrixMulAddKHR);
        let distinct = BTreeSet::from_iter(products.filter_map(|product| self.types_and_operands(product)));
        distinct.into_iter().filter_map(|(types, operands)| self.matrix_product(types, operands)).collect()
    }

    fn types_and_operands(&self, product: Instruction<'_>) -> Option<([Id; 4], u32)> {
        let [a, b, c] = product.first_ids()?.map(|operand| self.module.type_of(operand.id));
        Some(([a?, b?, c?, product.result_type()?.id], product.mask::<Operands>().word()))
    }

    fn matrix_product(&self, [a, b, c, result]: [Id; 4], operands: u32) -> Option<MatrixProduct> {
        let operands = Operands(operands);
        let operand = |type_id, signed_bit| self.cooperative_matrix(type_id, Some(operands.has(signed_bit)));
        let matrices = [
            operand(a, Operands::MatrixASignedComponentsKHR)?,
            operand(b, Operands::MatrixBSignedComponentsKHR)?,
            operand(c, Operands::MatrixCSignedComponentsKHR)?,
            operand(result, Operands::MatrixResultSignedComponentsKHR)?,
        ];
        Some(MatrixProduct { matrices, saturates: operands.has(Operands::SaturatingAccumulationKHR) })
    }

    /// `is_signed` overrides the sign of an integer component.
    fn cooperative_matrix(&self, type_id: Id, is_signed: Option<bool>) -> Option<CooperativeMatrix> {
        let constant = |position| {
            let value = self.constants.scalar(self.module.type_part(type_id, position)?)?;
            Some(u32::try_from(value).unwrap_or(u32::MAX))
        };
        let scalar = match self.module.number_type(self.module.type_part(type_id, 0)?)? {
            // Vulkan has no integer of fewer than 8 bits.
            Scalar::Int { width, signed } => {
                Scalar::Int { width: width.max(8), signed: is_signed.unwrap_or(signed) }
            }
            float => float,
        };
        let listed = COMPONENTS.iter().find(|&&(listed, ..)| listed == scalar);
        Some(CooperativeMatrix {
            component: listed.map_or(i32::MAX, |&(_, component, _)| component),
            scope: constant(1)?,
            rows: constant(2)?,
            columns: constant(3)?,
            usage: constant(4)?,
        })
    }
}

impl fmt::Display for CooperativeMatrix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let known = COMPONENTS.iter().find(|&&(_, component, _)| component == self.component);
        write!(f, "{}x{} {}", self.rows, self.columns, known.map_or("other", |(.., name)| name))
    }
}

impl fmt::Display for MatrixProduct {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [a, b, c, result] = &self.matrices;
        write!(f, "{a} * {b} + {c} = {result}{}", if self.saturates { ", saturating" } else { "" })
    }
}

/// `ash` lacks the newer float formats.
#[cfg(feature = "drivers")]
#[test]
fn components_have_the_numbers_of_vulkan() {
    for (scalar, number, _) in COMPONENTS {
        let kind = match scalar {
            Scalar::Int { signed: true, .. } => "SINT",
            Scalar::Int { signed: false, .. } => "UINT",
            _ if scalar.has_encoding() => continue,
            _ => "FLOAT",
        };
        let name = format!("{:?}", ash::vk::ComponentTypeKHR::from_raw(number));
        assert_eq!(name, format!("{kind}{}", scalar.width()));
    }
}
