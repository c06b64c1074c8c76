//! A rust-gpu compute shader that uses inline assembly. `cargo test` runs its fallbacks on the CPU.

#![cfg_attr(target_arch = "spirv", no_std, feature(asm_experimental_arch))]

use spirv_asm::spirv_asm;
use spirv_std::glam::{UVec3, Vec3, vec3};
use spirv_std::spirv;

/// An extended instruction on a vector.
fn length(vector: Vec3) -> f32 {
    unsafe {
        spirv_asm!(-> f32 {
            %absolute = OpExtInst _ "GLSL.std.450" FAbs #vector
            %length = OpExtInst _ "GLSL.std.450" Length %absolute
        } else {
            vector.length()
        })
    }
}

/// An atomic through a reference. Returns the value from before.
fn fetch_add(counter: &mut u32, step: u32) -> u32 {
    unsafe {
        spirv_asm!(-> u32 {
            %old = OpAtomicIAdd _ #counter QueueFamily None #step
        } else {
            *counter += step;
            *counter - step
        })
    }
}

/// A subgroup operation. It has no fallback, so it panics on the CPU.
fn subgroup_sum(value: u32) -> u32 {
    unsafe {
        spirv_asm!(-> u32 {
            OpCapability GroupNonUniformArithmetic
            %sum = OpGroupNonUniformIAdd _ Subgroup Reduce #value
        })
    }
}

/// A `bool` in and out.
fn all_lanes(condition: bool) -> bool {
    unsafe {
        spirv_asm!(-> bool {
            OpCapability GroupNonUniformVote
            %all = OpGroupNonUniformAll _ Subgroup #condition
        })
    }
}

/// A branch and an `OpPhi`.
fn floor_or_scaled(value: u32) -> u32 {
    const FLOOR: u32 = 100;
    unsafe {
        spirv_asm!(-> u32 {
            %floor = OpConstant %u32 #FLOOR
            OpSelectionMerge %end None
            OpBranchConditional #(value < 2) %small %large
            %small = OpLabel
            OpBranch %end
            %large = OpLabel
            %scaled = OpIMul _ #value 0x10
            OpBranch %end
            %end = OpLabel
            %chosen = OpPhi _ %floor %small %scaled %large
        } else {
            if value < 2 { FLOOR } else { value * 16 }
        })
    }
}

/// A loop, which assigns its names again.
fn fibonacci(n: u32) -> u32 {
    unsafe {
        spirv_asm!(-> u32 {
            %left = OpCopyObject _ #n
            %a = OpCopyObject %u32 0
            %b = OpCopyObject %u32 1
            %header = OpLabel
            %done = OpIEqual _ %left 0
            OpBranchConditional %done %end %body
            %body = OpLabel
            %sum = OpIAdd _ %a %b
            %a = OpCopyObject _ %b
            %b = OpCopyObject _ %sum
            %left = OpISub _ %left 1
            OpBranch %header
            %end = OpLabel
            %result = OpCopyObject _ %a
        })
    }
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Wide {
    low: u32,
    high: u32,
}

/// Structs in and out, and assignments to variables.
fn split_double(wide: Wide) -> (u32, u32) {
    let mut low = 0;
    let doubled: u32;
    unsafe {
        spirv_asm!(-> () {
            %high = OpCompositeExtract _ #wide high
            #low = OpBitwiseOr _ #low #(wide.low)
            #doubled = OpIAdd _ %high #low
        } else {
            low |= wide.low;
            doubled = wide.high + low;
        })
    }
    (low, doubled)
}

/// rustc puts `weight` first, so only its name finds it.
struct Sample {
    is_valid: bool,
    weight: f32,
}

/// A member behind a reference, a vector type by its name, and a table.
fn weigh(sample: &mut Sample, lane: u32) -> f32 {
    unsafe {
        spirv_asm!(-> f32 {
            %weight = OpAccessChain _ #sample weight
            %old = OpLoad _ %weight
            %new = OpFAdd _ %old 0.5
            OpStore %weight %new
            %axes = OpFMul %v3f32 #(vec3(1.0, 2.0, 3.0)) 2
            %scaled = OpVectorTimesScalar _ %axes %new
            %table = OpConstantComposite %_arr_f32_u32_4 10 20 30 40
            %copy = OpVariable _ Function %table
            %cell = OpAccessChain _ %copy #lane
            %offset = OpLoad _ %cell
            %last = OpCompositeExtract _ %scaled 2
            %sum = OpFAdd _ %last %offset
        })
    }
}

#[spirv(compute(threads(4)))]
pub fn main_cs(
    #[spirv(local_invocation_id)] id: UVec3,
    #[spirv(storage_buffer, descriptor_set = 0, binding = 0)] words: &mut [u32],
) {
    let lane = id.x;
    fetch_add(&mut words[0], lane + 1);
    let (low, doubled) = split_double(Wide { low: lane, high: lane });
    let at = 1 + 7 * lane as usize;
    words[at] = (length(vec3(-3.0, 0.0, 4.0) * lane as f32) + 0.5) as u32;
    words[at + 1] = subgroup_sum(lane + u32::from(all_lanes(lane < 4) && !all_lanes(lane < 3)));
    words[at + 2] = floor_or_scaled(lane);
    words[at + 3] = low;
    words[at + 4] = doubled;
    words[at + 5] = fibonacci(unsafe { spirv_asm!(-> u32 { %sum = OpIAdd _ 7 #lane }) });
    let mut sample = Sample { is_valid: lane < 4, weight: lane as f32 };
    let weighed = weigh(&mut sample, lane);
    words[at + 6] = if sample.is_valid { (weighed + 2.0 * sample.weight) as u32 } else { 0 };
}

/// An image, and a block that does not return.
#[spirv(fragment)]
pub fn main_fs(
    #[spirv(descriptor_set = 0, binding = 1)] image: &spirv_std::image::Image2d,
    color: &mut spirv_std::glam::Vec4,
) {
    *color = unsafe {
        spirv_asm!(-> spirv_std::glam::Vec4 {
            %texel = OpImageFetch _ #(*image) #(spirv_std::glam::ivec2(1, 2)) Lod #(0)
        })
    };
    if color.w == 0.0 {
        unsafe { spirv_asm!(-> ! { OpKill }) }
    }
}

#[test]
fn the_fallbacks_run_on_the_cpu() {
    let mut counter = 5;
    assert_eq!((fetch_add(&mut counter, 2), counter), (5, 7));
    assert_eq!(length(vec3(-3.0, 0.0, 4.0)), 5.0);
    assert_eq!([1, 3].map(floor_or_scaled), [100, 48]);
    assert_eq!(split_double(Wide { low: 1, high: 2 }), (1, 3));
}
