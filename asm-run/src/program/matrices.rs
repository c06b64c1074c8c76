//! The cooperative matrices of a shader. A device has them only in some sizes and component types.

use std::collections::BTreeSet;

use super::{Program, Scalar};
use spirv_asm_core::grammar::{CooperativeMatrixOperands as Operands, Mask, op};
use spirv_asm_core::id::Id;
use spirv_asm_ir::module::Instruction;

/// An `OpTypeCooperativeMatrixKHR`, with the values that its constants have in this run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct CooperativeMatrix {
    pub component: Scalar,
    /// The number of a `Scope`. A specialization constant may give one that the grammar lacks.
    pub scope: u32,
    pub rows: u32,
    pub columns: u32,
    /// The number of a `CooperativeMatrixUse`, likewise.
    pub usage: u32,
}

/// An `OpCooperativeMatrixMulAddKHR`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MatrixProduct {
    /// A, B, C and the result. An integer is signed if the instruction takes it so, whatever its type says.
    pub matrices: [CooperativeMatrix; 4],
    /// Whether it has `SaturatingAccumulationKHR`.
    pub saturates: bool,
}

impl Program<'_> {
    pub(super) fn cooperative_matrices(&self) -> Vec<CooperativeMatrix> {
        let types =
            self.module.instructions().filter(|declared| declared.opcode() == op::TypeCooperativeMatrixKHR);
        types.filter_map(|declared| self.cooperative_matrix(declared.result()?)).collect()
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
        let operand = |type_id, signed_bit| {
            let mut matrix = self.cooperative_matrix(type_id)?;
            if let Scalar::Int { signed, .. } = &mut matrix.component {
                *signed = operands.has(signed_bit);
            }
            Some(matrix)
        };
        let matrices = [
            operand(a, Operands::MatrixASignedComponentsKHR)?,
            operand(b, Operands::MatrixBSignedComponentsKHR)?,
            operand(c, Operands::MatrixCSignedComponentsKHR)?,
            operand(result, Operands::MatrixResultSignedComponentsKHR)?,
        ];
        Some(MatrixProduct { matrices, saturates: operands.has(Operands::SaturatingAccumulationKHR) })
    }

    fn cooperative_matrix(&self, type_id: Id) -> Option<CooperativeMatrix> {
        let constant = |position| {
            let value = self.constants.scalar(self.module.type_part(type_id, position)?)?;
            Some(u32::try_from(value).unwrap_or(u32::MAX))
        };
        Some(CooperativeMatrix {
            component: self.module.number_type(self.module.type_part(type_id, 0)?)?,
            scope: constant(1)?,
            rows: constant(2)?,
            columns: constant(3)?,
            usage: constant(4)?,
        })
    }
}
