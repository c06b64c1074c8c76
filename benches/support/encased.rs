//! The padded structs of the benchmark `encoding`, as a user of `encase` declares them.

use encase::{ShaderType, impl_matrix, impl_vector};

/// Stands for a type of a vector library, which `encase` reaches through these traits.
macro_rules! wrapper {
    ($name:ident, $parts:ty) => {
        pub struct $name($parts);

        impl AsRef<$parts> for $name {
            fn as_ref(&self) -> &$parts {
                &self.0
            }
        }

        impl AsMut<$parts> for $name {
            fn as_mut(&mut self) -> &mut $parts {
                &mut self.0
            }
        }

        impl From<$parts> for $name {
            fn from(parts: $parts) -> Self {
                Self(parts)
            }
        }
    };
}

wrapper!(Vec3, [f32; 3]);
wrapper!(Mat3, [[f32; 3]; 3]);
impl_vector!(3, Vec3, f32; using AsRef AsMut From);
impl_matrix!(3, 3, Mat3, f32; using AsRef AsMut From);

#[derive(ShaderType)]
pub struct Particle {
    position: Vec3,
    velocity: Vec3,
}

#[derive(ShaderType)]
pub struct Frame {
    axes: Mat3,
    scale: f32,
}

#[derive(ShaderType)]
pub struct Filter {
    weights: [Weight; 4],
}

#[derive(ShaderType)]
struct Weight {
    #[shader(size(16))]
    value: f32,
}
