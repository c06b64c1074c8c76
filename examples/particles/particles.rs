//! A fountain of particles on a Vulkan device. The Rust side repeats no layout, binding or size of the shader.
//!
//! `cargo run -p spirv-asm-run --example particles`

#[cfg(test)]
mod tests;

use spirv_asm_run::{Error, Runner};

use shader::{Particle, Particles, Step, World, bindings};

spirv_asm::spirv_asm! {
    /// Moves each particle by one step. One that falls through the floor bounces.
    mod shader {
        #![infer] #![target_env = "vulkan1.2"]
                     OpEntryPoint GLCompute %main "main"
                     OpExecutionMode %main LocalSize 64 1 1

            %World = OpTypeStruct %float %v3float
                     OpMemberName %World 0 "bounce"
                     OpMemberName %World 1 "gravity"
            %world = OpVariable %_ptr_Uniform_World Uniform
                     OpDecorate %world DescriptorSet 0
                     OpDecorate %world Binding 0

         %Particle = OpTypeStruct %v3float %v3float
                     OpMemberName %Particle 0 "position"
                     OpMemberName %Particle 1 "velocity"
        %Particles = OpTypeStruct %_runtimearr_Particle
                     OpMemberName %Particles 0 "all"
        %particles = OpVariable %_ptr_StorageBuffer_Particles StorageBuffer
                     OpDecorate %particles DescriptorSet 0
                     OpDecorate %particles Binding 1

             %Step = OpTypeStruct %float
                     OpMemberName %Step 0 "seconds"
             %step = OpVariable %_ptr_PushConstant_Step PushConstant

             %main = OpFunction %void None _
               %id = OpLoad _ %gl_GlobalInvocationID
            %index = OpCompositeExtract _ %id 0
            %count = OpArrayLength %uint %particles 0
           %exists = OpULessThan _ %index %count
                     OpBranchConditional %exists %move %done

             %move = OpLabel
         %settings = OpLoad _ %world
           %bounce = OpCompositeExtract _ %settings 0
          %gravity = OpCompositeExtract _ %settings 1
           %pushed = OpLoad _ %step
          %seconds = OpCompositeExtract _ %pushed 0
             %slot = OpAccessChain _ %particles 0 %index
         %particle = OpLoad _ %slot
         %position = OpCompositeExtract _ %particle 0
         %velocity = OpCompositeExtract _ %particle 1

             %pull = OpVectorTimesScalar _ %gravity %seconds
         %velocity = OpFAdd _ %velocity %pull
           %travel = OpVectorTimesScalar _ %velocity %seconds
         %position = OpFAdd _ %position %travel
           %height = OpCompositeExtract _ %position 1
         %is_below = OpFOrdLessThan _ %height 0.0
                     OpBranchConditional %is_below %rebound %store

          %rebound = OpLabel
             %fall = OpCompositeExtract _ %velocity 1
             %fall = OpFMul _ %fall %bounce
             %rise = OpFNegate _ %fall
         %velocity = OpCompositeInsert _ %rise %velocity 1
         %position = OpCompositeInsert _ %float_0 %position 1
                     OpBranch %store

            %store = OpLabel
         %particle = OpCompositeConstruct %Particle %position %velocity
                     OpStore %slot %particle
                     OpBranch %done

             %done = OpLabel
                     OpReturn
                     OpFunctionEnd
    }
}

const WORLD: World = World { bounce: 0.7, gravity: [0.0, -9.8, 0.0] };
const STEP: Step = Step { seconds: 0.04 };

/// The picture has a character for each square of a grid that stands on the floor.
const COLUMNS: usize = 78;
const ROWS: usize = 16;

fn main() -> Result<(), Error> {
    let mut particles = fountain(6);
    let mut picture = [[' '; COLUMNS]; ROWS];
    for _ in 0..100 {
        particles = advance(Runner::new(), &particles)?;
        for particle in &particles {
            draw(particle, &mut picture);
        }
    }
    for row in picture.iter().rev() {
        println!("{}", String::from_iter(row).trim_end());
    }
    println!("{}", "~".repeat(COLUMNS));
    Ok(())
}

/// Particles that leave the origin in a fan.
fn fountain(count: u16) -> Vec<Particle> {
    let particle = |index: u16| {
        let angle = (f32::from(index) + 0.5) / f32::from(count) - 0.5;
        Particle { position: [0.0; 3], velocity: [11.0 * angle.sin(), 11.0 * angle.cos(), 0.0] }
    };
    (0..count).map(particle).collect()
}

/// Runs the shader once.
fn advance(runner: Runner, particles: &[Particle]) -> Result<Vec<Particle>, Error> {
    let groups = (particles.len() as u32).div_ceil(shader::LOCAL_SIZE[0]);
    let outcome = runner
        .input(bindings::WORLD, &WORLD)
        .input(bindings::PARTICLES, &Particles { all: particles })
        .input(shader::PUSH_CONSTANTS, &STEP)
        .groups([groups, 1, 1])
        .run(shader::WORDS)?;
    Ok(outcome.output(bindings::PARTICLES)?.all)
}

fn draw(particle: &Particle, picture: &mut [[char; COLUMNS]; ROWS]) {
    let [x, y, _] = particle.position;
    let column = COLUMNS as f32 / 2.0 + x * 2.5;
    let row = y * 2.5;
    if (0.0..COLUMNS as f32).contains(&column) && row < ROWS as f32 {
        picture[row as usize][column as usize] = if particle.velocity[1] > 0.0 { '*' } else { '.' };
    }
}
