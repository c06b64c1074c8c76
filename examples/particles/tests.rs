//! Holds the shader to the same step on the CPU.

use std::array::from_fn;

use spirv_asm_run::Runner;

use super::{Particle, STEP, WORLD, advance, fountain};

fn advance_on_cpu(particle: &Particle) -> Particle {
    let mut velocity: [f32; 3] = from_fn(|axis| particle.velocity[axis] + WORLD.gravity[axis] * STEP.seconds);
    let mut position: [f32; 3] = from_fn(|axis| particle.position[axis] + velocity[axis] * STEP.seconds);
    if position[1] < 0.0 {
        position[1] = 0.0;
        velocity[1] *= -WORLD.bounce;
    }
    Particle { position, velocity }
}

#[test]
fn each_step_on_the_executor_is_that_of_the_cpu() {
    compare_steps("builtin");
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn each_step_on_a_driver_is_that_of_the_cpu() {
    compare_steps("driver");
}

fn compare_steps(device: &str) {
    // The last workgroup is not full, and the particles that start downwards bounce in different steps.
    let mut particles = fountain(150);
    for (index, particle) in (0_u16..).zip(&mut particles) {
        particle.position = [1.0, f32::from(index) / 50.0, 2.0];
        particle.velocity[1] *= if index % 2 == 0 { 1.0 } else { -1.0 };
        particle.velocity[2] = 3.0;
    }
    let mut bounces = 0;
    for _ in 0..5 {
        let expected = Vec::from_iter(particles.iter().map(advance_on_cpu));
        particles = advance(Runner::new().device(device), &particles).unwrap();
        assert_eq!(particles.len(), expected.len());
        for (actual, expected) in particles.iter().zip(&expected) {
            let numbers = |particle: &Particle| [particle.position, particle.velocity].concat().into_iter();
            // A device may fuse a multiplication with an addition.
            let is_close =
                numbers(actual).zip(numbers(expected)).all(|(left, right)| (left - right).abs() < 1e-5);
            assert!(is_close, "{actual:?} is not {expected:?}");
            bounces += usize::from(actual.position[1] == 0.0);
        }
    }
    assert!(bounces > 10);
}
