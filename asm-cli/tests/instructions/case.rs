//! A case: a few lines of assembly that try one instruction.
//!
//! The lines are in the language of `--infer`, with these additions:
//!
//! | Text | Meaning |
//! |---|---|
//! | `@a_v2f32`, `@b_u32_below8` | An [`Input`]: its position, its type and perhaps its domain |
//! | `$name` | An id that belongs to this case alone |
//! | `out TYPE ID` | A value that is compared |
//! | `functions` | The lines after it stand outside the entry point |
//! | `%lane` | The invocation's index in its workgroup, a `u32` |
//! | `%cell_u32`, `%cell_u64`, `%cell_f32` | A pointer to the invocation's own element of a buffer |

use spirv_asm_core::number::{FloatFormat, Scalar};
use spirv_asm_ir::Numbers;

use crate::values::Input;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Api {
    Shader,
    Kernel,
}

#[derive(Clone)]
pub struct Case {
    pub api: Api,
    /// The grammar's name, such as `OpIAdd`, `FMix` or `vloadn`.
    pub instruction: String,
    /// The types and modes that tell it from the instruction's other cases. The result's type is the first.
    pub variant: String,
    pub code: String,
}

impl Case {
    /// In the order of their positions.
    pub fn inputs(&self) -> Vec<Input> {
        let mut names =
            Vec::from_iter(self.code.split_whitespace().filter_map(|word| word.strip_prefix('@')));
        names.sort();
        names.dedup();
        names.into_iter().map(Input::named).collect()
    }

    pub fn outputs(&self) -> impl Iterator<Item = Numbers> {
        self.code.lines().filter_map(output).map(|(numbers, _)| numbers)
    }

    pub fn has(&self, word: &str) -> bool {
        self.variant.split(' ').any(|own| own == word)
    }
}

impl std::fmt::Display for Case {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:?} {} {}", self.api, self.instruction, self.variant)
    }
}

/// The type and the id in an `out` line.
pub fn output(line: &str) -> Option<(Numbers, &str)> {
    let (name, id) = line.trim().strip_prefix("out ")?.split_once(' ')?;
    Some((type_named(name), id))
}

pub fn scalars() -> impl Iterator<Item = Scalar> {
    let integers = |signed| [8, 16, 32, 64].map(|width| Scalar::Int { width, signed });
    let floats = [FloatFormat::F16, FloatFormat::F32, FloatFormat::F64].map(Scalar::Float);
    [Scalar::Bool].into_iter().chain(integers(false)).chain(integers(true)).chain(floats)
}

pub fn type_name(numbers: Numbers) -> String {
    let scalar = numbers.scalar.short_name();
    match (numbers.columns, numbers.count) {
        (0, 1) => scalar,
        (0, count) => format!("v{count}{scalar}"),
        (columns, count) => format!("mat{columns}v{count}{scalar}"),
    }
}

pub fn type_named(name: &str) -> Numbers {
    let scalar = scalars().find(|scalar| name.ends_with(&scalar.short_name())).expect(name);
    let shape = name.strip_suffix(&scalar.short_name()).unwrap().trim_start_matches("mat");
    let (columns, count) = shape.split_once('v').unwrap_or_default();
    Numbers { scalar, count: count.parse().unwrap_or(1), columns: columns.parse().unwrap_or(0) }
}

pub fn scalar_count(numbers: Numbers) -> usize {
    usize::from(numbers.count * numbers.columns.max(1))
}
