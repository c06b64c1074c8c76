//! What the expansions of whole modules and of shader blocks call. None of it needs `std`.

pub mod shader_types;
pub mod values;
pub mod writer;
