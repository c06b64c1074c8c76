//! A rust-gpu compute shader that uses inline assembly. `cargo test` runs its fallbacks on the CPU.

#![cfg_attr(target_arch = "spirv", no_std, feature(asm_experimental_arch))]

use spirv_asm::spirv_asm;
use spirv_std::glam::{UVec3, Vec3, vec3};
use spirv_std::spirv;

/// An extended instruction on a vector.
fn length(vector: Vec3) -> f32 {
    unsafe {
        spirv_asm!(-> f32 {
            %glsl = OpExtInstImport "GLSL.std.450"
            %absolute = OpExtInst typeof(vector) %glsl FAbs #vector
            %length = OpExtInst _ %glsl Length %absolute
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

/// A branch.
fn floor_or_scaled(value: u32) -> u32 {
    const FLOOR: u32 = 100;
    unsafe {
        spirv_asm!(-> u32 {
            %u32 = OpTypeInt 32 0
            %floor = OpConstant %u32 #FLOOR
            %scale = OpConstant %u32 0x10
            OpSelectionMerge %end None
            OpBranchConditional #(value < 2) %small %large
            %small = OpLabel
            OpBranch %end
            %large = OpLabel
            %scaled = OpIMul %u32 #value %scale
            OpBranch %end
            %end = OpLabel
            %chosen = OpPhi _ %floor %small %scaled %large
        } else {
            if value < 2 { FLOOR } else { value * 16 }
        })
    }
}

/// A loop, whose `OpPhi`s swap their values.
fn fibonacci(n: u32) -> u32 {
    unsafe {
        spirv_asm!(-> u32 {
            %u32 = OpTypeInt 32 0
            OpBranch %start
            %start = OpLabel
            OpBranch %header
            %header = OpLabel
            %left = OpPhi %u32 #n %start %fewer %body
            %a = OpPhi %u32 #(0u32) %start %b %body
            %b = OpPhi %u32 #(1u32) %start %sum %body
            %done = OpIEqual type(bool) %left #(0u32)
            OpLoopMerge %end %body None
            OpBranchConditional %done %end %body
            %body = OpLabel
            %sum = OpIAdd %u32 %a %b
            %fewer = OpISub %u32 %left #(1u32)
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
            %copy = OpCopyObject type(Wide) #wide
            %high = OpCompositeExtract type(u32) %copy 1
            #low = OpBitwiseOr _ #low #(wide.low)
            #doubled = OpIAdd _ %high #low
        } else {
            low |= wide.low;
            doubled = wide.high + low;
        })
    }
    (low, doubled)
}

#[spirv(compute(threads(4)))]
pub fn main_cs(
    #[spirv(local_invocation_id)] id: UVec3,
    #[spirv(storage_buffer, descriptor_set = 0, binding = 0)] words: &mut [u32],
) {
    let lane = id.x;
    fetch_add(&mut words[0], lane + 1);
    let (low, doubled) = split_double(Wide { low: lane, high: lane });
    let at = 1 + 6 * lane as usize;
    words[at] = (length(vec3(-3.0, 0.0, 4.0) * lane as f32) + 0.5) as u32;
    words[at + 1] = subgroup_sum(lane + u32::from(all_lanes(lane < 4) && !all_lanes(lane < 3)));
    words[at + 2] = floor_or_scaled(lane);
    words[at + 3] = low;
    words[at + 4] = doubled;
    words[at + 5] = fibonacci(unsafe {
        spirv_asm!(-> u32 { %seven = OpConstant type(u32) 7  %sum = OpIAdd _ %seven #lane })
    });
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
