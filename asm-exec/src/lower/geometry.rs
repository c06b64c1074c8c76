//! Products of vectors and matrices, from the basic operations on their components.

use super::operands::Operands;
use super::values::{Number, Numbers, words};
use super::{Lowered, Lowering, Outcome, malformed};
use crate::math::rounding::FloatType;
use spirv_asm_core::grammar::op;
use spirv_asm_core::id::Id;

/// The most rows of a matrix that has a determinant.
const MAX_SQUARE: usize = 4;

pub(super) struct Matrix {
    pub numbers: Numbers,
    pub rows: usize,
}

impl Matrix {
    pub fn columns(&self) -> impl Iterator<Item = &[Number]> {
        self.numbers.parts.chunks(self.rows)
    }

    pub fn row(&self, row: usize) -> Vec<Number> {
        self.columns().map(|column| column[row]).collect()
    }

    /// The matrix without one row and one column.
    fn minor(&self, row: usize, column: usize) -> Self {
        let is_kept = |position: usize| position % self.rows != row && position / self.rows != column;
        let parts = self
            .numbers
            .parts
            .iter()
            .enumerate()
            .filter(|&(position, _)| is_kept(position))
            .map(|(_, &part)| part);
        Self { numbers: Numbers { scalar: self.numbers.scalar, parts: parts.collect() }, rows: self.rows - 1 }
    }
}

impl<'m> Lowering<'m> {
    pub(super) fn matrix(&mut self, id: Id) -> Lowered<Matrix> {
        let column = self.types.list(self.type_of(id)?)?.element;
        Ok(Matrix { numbers: self.numbers(id)?, rows: self.types.list(column)?.count as usize })
    }

    pub(super) fn dot(&mut self, float: FloatType, first: &[Number], second: &[Number]) -> Lowered<Number> {
        self.spend(first.len())?;
        let products = self.map(&float.multiply(), &[first, second])?;
        Ok(self.fold(&float.add(), &products))
    }

    /// A fourth component is 0.
    pub(super) fn cross(
        &mut self,
        float: FloatType,
        first: &[Number],
        second: &[Number],
    ) -> Lowered<Vec<Number>> {
        let (&[ax, ay, az, ..], &[bx, by, bz, ..]) = (first, second) else { return Err(malformed()) };
        let ahead = self.map(&float.multiply(), &[&[ay, az, ax], &[bz, bx, by]])?;
        let behind = self.map(&float.multiply(), &[&[az, ax, ay], &[by, bz, bx]])?;
        let mut product = self.map(&float.subtract(), &[&ahead, &behind])?;
        product.resize(first.len(), Number::ZERO);
        Ok(product)
    }

    pub(super) fn square_matrix(&mut self, id: Id) -> Lowered<Matrix> {
        let matrix = self.matrix(id)?;
        let is_square = (2..=MAX_SQUARE).contains(&matrix.rows) && matrix.columns().count() == matrix.rows;
        if is_square { Ok(matrix) } else { Err(malformed()) }
    }

    fn cofactor(&mut self, float: FloatType, matrix: &Matrix, row: usize, column: usize) -> Lowered<Number> {
        let minor = self.determinant(float, &matrix.minor(row, column))?;
        Ok(if (row + column).is_multiple_of(2) { minor } else { self.compute(&float.negate(), &[minor]) })
    }

    pub(super) fn determinant(&mut self, float: FloatType, matrix: &Matrix) -> Lowered<Number> {
        if matrix.rows == 1 {
            return Ok(matrix.numbers.first());
        }
        let cofactors = (0..matrix.rows)
            .map(|column| self.cofactor(float, matrix, 0, column))
            .collect::<Lowered<Vec<_>>>()?;
        self.dot(float, &matrix.row(0), &cofactors)
    }

    pub(super) fn inverse(&mut self, float: FloatType, matrix: &Matrix) -> Lowered<Vec<Number>> {
        let size = matrix.rows;
        let adjugate =
            (0..size * size).map(|position| self.cofactor(float, matrix, position / size, position % size));
        let adjugate = adjugate.collect::<Lowered<Vec<_>>>()?;
        let determinant = self.dot(float, &matrix.row(0), &adjugate[..size])?;
        self.map(&float.divide(), &[&adjugate, &[determinant]])
    }

    /// A matrix, or else a vector as one row or one column.
    fn factor(&mut self, id: Id, is_matrix: bool, is_row: bool) -> Lowered<Matrix> {
        if is_matrix {
            return self.matrix(id);
        }
        let numbers = self.numbers(id)?;
        Ok(Matrix { rows: if is_row { 1 } else { numbers.parts.len() }, numbers })
    }

    pub(super) fn linear_algebra(&mut self, operands: &Operands<'m>) -> Outcome {
        let opcode = operands.opcode;
        if !matches!(
            opcode,
            op::Dot
                | op::OuterProduct
                | op::VectorTimesMatrix
                | op::MatrixTimesVector
                | op::MatrixTimesMatrix
        ) {
            return Ok(None);
        }
        let is_outer = opcode == op::OuterProduct;
        let left = self.factor(
            operands.id(0)?,
            matches!(opcode, op::MatrixTimesVector | op::MatrixTimesMatrix),
            !is_outer,
        )?;
        let right = self.factor(
            operands.id(1)?,
            matches!(opcode, op::VectorTimesMatrix | op::MatrixTimesMatrix),
            is_outer,
        )?;
        let float = self.float(left.numbers.scalar)?;
        let mut product = Vec::new();
        for column in right.columns() {
            for row in 0..left.rows {
                product.push(self.dot(float, &left.row(row), column)?);
            }
        }
        Ok(Some(words(float.width(), &product)))
    }
}
