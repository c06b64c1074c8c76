//! Deletes one barrier, initialization or bounds test from a random correct shader. A model says whether that matters.

use std::collections::{BTreeSet, HashMap, HashSet};

use fastrand::Rng;
use spirv_asm_run::{Check, Runner};

use crate::support::seeds;
use crate::{buffer, executor, findings, shader, shown, when};

/// Each has one cell for each invocation. A workgroup uses only its own part of a buffer.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Memory {
    Local(u32),
    Tile(u32),
    Buffer,
}

/// The invocations below `active` each reach the cell `(local id * factor + offset) % width`.
#[derive(Clone, Copy)]
struct Access {
    memory: Memory,
    writes: bool,
    factor: u32,
    offset: u32,
    active: u32,
}

#[derive(Clone, Copy)]
enum Step {
    Initialize(Memory),
    Access(Access),
    Barrier {
        orders_tiles: bool,
        orders_buffer: bool,
    },
    /// Reads `%input[x + offset]`.
    Fetch {
        offset: u32,
        is_tested: bool,
    },
}

#[derive(Clone)]
struct Program {
    width: u32,
    groups: u32,
    input_length: u32,
    steps: Vec<Step>,
}

const VARIABLES: [Memory; 4] = [Memory::Local(0), Memory::Local(1), Memory::Tile(0), Memory::Tile(1)];

fn initialization(memory: Memory, width: u32) -> Access {
    Access { memory, writes: true, factor: 1, offset: 0, active: width }
}

/// No two invocations write one cell in the same step.
fn random_access(random: &mut Rng, width: u32) -> Access {
    let memory = VARIABLES.get(random.usize(..5)).copied().unwrap_or(Memory::Buffer);
    let writes = random.bool();
    let active = if random.u8(..3) == 0 { random.u32(1..=width) } else { width };
    if matches!(memory, Memory::Local(_)) || random.u8(..4) == 0 {
        return Access { memory, writes, factor: 1, offset: 0, active };
    }
    let is_coprime =
        |factor: &u32| (2..=width).all(|n| !factor.is_multiple_of(n) || !width.is_multiple_of(n));
    let factors = Vec::from_iter((0..width).filter(|factor| !writes || is_coprime(factor)));
    Access { memory, writes, factor: random.choice(factors).unwrap(), offset: random.u32(..width), active }
}

impl Program {
    fn random(random: &mut Rng) -> Self {
        let width = random.choice([1, 2, 5, 8, 32, 33, 64, 100]).unwrap();
        let groups = random.choice([1, 2, 3, 9]).unwrap();
        let input_length = width * groups + random.u32(..4);
        let mut program = Self { width, groups, input_length, steps: VARIABLES.map(Step::Initialize).into() };
        for _ in 0..random.u32(6..16) {
            program.steps.push(match random.u8(..10) {
                0 => Step::Barrier { orders_tiles: true, orders_buffer: random.bool() },
                1 | 2 => Step::Fetch { offset: random.u32(..5), is_tested: true },
                _ => Step::Access(random_access(random, width)),
            });
            if let Some(&Step::Access(access)) = program.steps.last()
                && !program.faults().is_empty()
            {
                let orders_both = random.bool();
                let is_buffer = access.memory == Memory::Buffer;
                let barrier = Step::Barrier {
                    orders_tiles: orders_both || !is_buffer,
                    orders_buffer: orders_both || is_buffer,
                };
                program.steps.insert(program.steps.len() - 1, barrier);
            }
        }
        program
    }

    /// The model: the codes of what is wrong. All workgroups do the same, so it follows one.
    fn faults(&self) -> BTreeSet<&'static str> {
        let mut faults = BTreeSet::new();
        let mut written = HashSet::new();
        // For each cell, who has reached it since the last barrier for its memory, and whether by a write.
        let mut unordered = HashMap::<(Memory, u32), Vec<(u32, bool)>>::new();
        for &step in &self.steps {
            let access = match step {
                Step::Initialize(memory) => initialization(memory, self.width),
                Step::Access(access) => access,
                Step::Barrier { orders_tiles, orders_buffer } => {
                    unordered.retain(|&(memory, _), _| match memory {
                        Memory::Buffer => !orders_buffer,
                        _ => !orders_tiles,
                    });
                    continue;
                }
                Step::Fetch { offset, is_tested } => {
                    if !is_tested && self.width * self.groups + offset > self.input_length {
                        faults.insert(Check::OutOfBounds.name());
                    }
                    continue;
                }
            };
            for invocation in 0..access.active {
                let cell = (access.memory, (invocation * access.factor + access.offset) % self.width);
                let earlier = unordered.entry(cell).or_default();
                if earlier.iter().any(|&(other, wrote)| other != invocation && (wrote || access.writes)) {
                    faults.insert(Check::DataRace.name());
                }
                earlier.push((invocation, access.writes));
                if access.writes {
                    written.insert(cell);
                } else if access.memory != Memory::Buffer && !written.contains(&cell) {
                    faults.insert(Check::UndefinedValue.name());
                }
            }
        }
        faults
    }

    /// Each step writes a value of its own, and all that is read reaches `%data`.
    fn access_text(
        &self,
        number: usize,
        Access { memory, writes, factor, offset, active }: Access,
    ) -> String {
        let pointer = match memory {
            Memory::Local(which) => format!("OpCopyObject _ %local{which}"),
            Memory::Tile(which) => format!("OpAccessChain _ %tile{which} %index"),
            Memory::Buffer => "OpAccessChain _ %cells 0 %global_index".into(),
        };
        let action = match writes {
            true => format!("OpStore %cell{number} %uint_{number}"),
            false => {
                format!("%read = OpLoad _ %cell{number}  %read = OpIAdd _ %read %x  OpStore %slot %read")
            }
        };
        let code = format!(
            "%index = OpIMul _ %me {factor}  %index = OpIAdd _ %index {offset}  %index = OpUMod _ %index {}
            %global_index = OpIAdd _ %base %index  %cell{number} = {pointer}  {action}\n",
            self.width
        );
        match active == self.width {
            true => code,
            false => when(&format!("step{number}"), &format!("OpULessThan _ %me {active}"), &code),
        }
    }

    fn step_text(&self, number: usize, step: Step) -> String {
        match step {
            Step::Initialize(memory) => self.access_text(number, initialization(memory, self.width)),
            Step::Access(access) => self.access_text(number, access),
            Step::Barrier { orders_tiles, orders_buffer } => {
                let tiles = if orders_tiles { "|WorkgroupMemory" } else { "" };
                let buffer = if orders_buffer { "|UniformMemory" } else { "" };
                format!("OpControlBarrier Workgroup Workgroup AcquireRelease{tiles}{buffer}\n")
            }
            Step::Fetch { offset, is_tested } => {
                let fetch = format!(
                    "%from{number} = OpAccessChain _ %input 0 %at  %read = OpLoad _ %from{number}  OpStore %slot %read\n"
                );
                let code = match is_tested {
                    true => when(&format!("step{number}"), "OpULessThan _ %at %length", &fetch),
                    false => fetch,
                };
                format!("%at = OpIAdd _ %x {offset}\n{code}")
            }
        }
    }

    fn text(&self) -> String {
        let declarations = format!(
            "{}\n{}\n%Tile = OpTypeArray %uint %uint_{}
            %tile0 = OpVariable %_ptr_Workgroup_Tile Workgroup  %tile1 = OpVariable %_ptr_Workgroup_Tile Workgroup",
            buffer("cells", "Data", 1),
            buffer("input", "Data", 2),
            self.width
        );
        let mut body = String::from(
            "%local0 = OpVariable %_ptr_Function_uint Function  %local1 = OpVariable %_ptr_Function_uint Function
            %me = OpLoad _ %gl_LocalInvocationIndex  %base = OpISub _ %x %me  %length = OpArrayLength _ %input 0
            %first_cell = OpAccessChain _ %cells 0 0\n",
        );
        body.extend(self.steps.iter().enumerate().map(|(number, &step)| self.step_text(number, step)));
        shader(self.width, &declarations, &body)
    }

    fn runner(&self, random: &mut Rng) -> Runner {
        let zeros = format!("zeros:{}", self.width * self.groups);
        let runner = executor().set("data", &zeros).set("cells", &zeros);
        let runner = runner.set("input", format!("0..{}", self.input_length)).groups([self.groups, 1, 1]);
        runner.subgroup_size(random.choice([1, 4, 32, 64]).unwrap()).seed(random.u64(..3))
    }

    /// Returns whether the model has a fault.
    fn assert_found_as_modelled(&self, seed: u64, runner: &Runner) -> bool {
        let text = self.text();
        let found = findings(runner, &text);
        let mut codes = BTreeSet::from_iter(found.iter().map(|finding| finding.check().name()));
        // A read that overtakes the first write does get an undefined value. It may show if the race is pinned on a later read.
        if self.faults() == ["data_race"].into() {
            codes.remove("undefined_value");
        }
        assert_eq!(codes, self.faults(), "seed {seed}{}", shown(&found, &text));
        !codes.is_empty()
    }
}

fn delete_one(is_candidate: fn(&Step) -> bool) {
    let mut harmless = 0;
    let mut harmful = 0;
    for (seed, mut random) in seeds(150) {
        let mut program = Program::random(&mut random);
        let runner = program.runner(&mut random);
        let candidates =
            Vec::from_iter((0..program.steps.len()).filter(|&at| is_candidate(&program.steps[at])));
        let Some(position) = random.choice(candidates) else { continue };
        assert!(!program.assert_found_as_modelled(seed, &runner), "seed {seed} is faulty from the start");
        match &mut program.steps[position] {
            Step::Fetch { is_tested, .. } => *is_tested = false,
            _ => drop(program.steps.remove(position)),
        }
        match program.assert_found_as_modelled(seed, &runner) {
            true => harmful += 1,
            false => harmless += 1,
        }
    }
    assert!(
        5 * harmful.min(harmless) > harmful + harmless,
        "{harmful} deletions matter, and {harmless} do not"
    );
}

#[test]
fn a_deleted_barrier_is_a_race_exactly_if_it_was_needed() {
    delete_one(|step| matches!(step, Step::Barrier { .. }));
}

#[test]
fn a_deleted_initialization_is_an_undefined_value_exactly_if_it_was_needed() {
    delete_one(|step| matches!(step, Step::Initialize(_)));
}

#[test]
fn a_deleted_bounds_test_is_out_of_bounds_exactly_if_it_was_needed() {
    delete_one(|step| matches!(step, Step::Fetch { .. }));
}
