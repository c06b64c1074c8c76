//! What the shapes are written with.

/// A compute shader around the parts that a shape gives.
#[derive(Default)]
pub struct Shader {
    pub interface: String,
    pub annotations: String,
    pub declarations: String,
    /// The code of `%main`, from after its label `%b0` up to its return.
    pub code: String,
    pub functions: String,
}

impl Shader {
    pub fn of_code(code: String) -> String {
        Self { code, ..Self::default() }.text()
    }

    pub fn of_declarations(declarations: String) -> String {
        Self { declarations, ..Self::default() }.text()
    }

    pub fn text(self) -> String {
        let Self { interface, annotations, declarations, code, functions } = self;
        format!(
            "OpCapability Shader\nOpMemoryModel Logical GLSL450\nOpEntryPoint GLCompute %main \"main\"{interface}\n\
            OpExecutionMode %main LocalSize 1 1 1\n{annotations}%void = OpTypeVoid\n%signature = OpTypeFunction %void\n\
            %bool = OpTypeBool\n%yes = OpConstantTrue %bool\n%t0 = OpTypeInt 32 0\n%zero = OpConstant %t0 0\n\
            %one = OpConstant %t0 1\n%local = OpTypePointer Function %t0\n{declarations}\
            %main = OpFunction %void None %signature\n%b0 = OpLabel\n{code}OpReturn\nOpFunctionEnd\n{functions}"
        )
    }
}

/// The parts for each number below `count`, end to end.
pub fn each(count: usize, part: impl FnMut(usize) -> String) -> String {
    (0..count).map(part).collect()
}

/// As [`each`], from the highest number down.
pub fn each_down(count: usize, part: impl FnMut(usize) -> String) -> String {
    (0..count).rev().map(part).collect()
}

/// A function without parameters or a result.
pub fn function(name: &str, code: &str) -> String {
    format!(
        "%{name} = OpFunction %void None %signature\n%{name}_start = OpLabel\n{code}OpReturn\nOpFunctionEnd\n"
    )
}

/// Structs from `%t1` on, each of which holds the one before.
pub fn nested_structs(depth: usize) -> String {
    each(depth, |n| format!("%t{} = OpTypeStruct %t{n}\n", n + 1))
}

/// The struct `%wide`, whose members are integers.
pub fn wide_struct(count: usize) -> String {
    format!("%wide = OpTypeStruct{}\n", " %t0".repeat(count))
}

/// What `%wide` needs to be a buffer.
pub fn wide_layout(count: usize) -> String {
    each(count, |n| format!("OpMemberDecorate %wide {n} Offset {}\n", 4 * n)) + "OpDecorate %wide Block\n"
}
