//! Random straight-line programs for a few invocations, and their text.
//!
//! The operations are listed in an order in which they can run, so no wait lasts forever.

use fastrand::Rng;

use crate::shader;

pub const SUBGROUP_SIZE: u32 = 4;
pub const GROUPS: u32 = 2;
const WIDTH: u32 = 8;

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Scope {
    Subgroup,
    Workgroup,
    QueueFamily,
}

pub const SCOPES: [Scope; 3] = [Scope::Subgroup, Scope::Workgroup, Scope::QueueFamily];

impl Scope {
    /// Whether two invocations are in one instance of it.
    pub fn holds(self, first: u32, second: u32) -> bool {
        let size = [SUBGROUP_SIZE, WIDTH, WIDTH * GROUPS][self as usize];
        first / size == second / size
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Class {
    Buffer,
    Workgroup,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Cell {
    pub class: Class,
    pub index: u32,
}

#[derive(Clone, Copy, Default)]
pub struct Semantics {
    pub acquires: bool,
    pub releases: bool,
    /// Indexed by [`Class`].
    pub classes: [bool; 2],
    pub makes_available: bool,
    pub makes_visible: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    /// With `flushes`, it has `MakePointerAvailable` or `MakePointerVisible`.
    Plain {
        cell: Cell,
        writes: bool,
        is_private: bool,
        flushes: bool,
    },
    /// An atomic store of 1, the first write to its flag.
    Signal(Cell),
    /// Waits for 1, and replaces it with 2 in the same atomic.
    Relay(Cell),
    /// Atomic loads, until the flag has its final value.
    Wait(Cell, u32),
    Fence,
    /// Each invocation has an operation of its own with the same `number`.
    Barrier {
        execution: Scope,
        number: u32,
    },
}

#[derive(Clone, Copy)]
pub struct Operation {
    pub invocation: u32,
    pub action: Action,
    pub scope: Scope,
    pub semantics: Semantics,
}

pub struct Program {
    invocations: Vec<u32>,
    pub operations: Vec<Operation>,
}

/// Mostly makes a choice that is strong enough, so that a program's verdict often depends on a single one.
struct Generator<'g> {
    random: &'g mut Rng,
    program: Program,
}

impl Generator<'_> {
    fn errs(&mut self) -> bool {
        self.random.u8(..12) == 0
    }

    fn scope(&mut self, needed: Scope) -> Scope {
        let lowest = if self.errs() { 0 } else { needed as usize };
        SCOPES[self.random.usize(lowest..3)]
    }

    fn semantics(&mut self, acquires: bool, releases: bool) -> Semantics {
        let classes =
            if self.errs() { [[true, false], [false, true]][self.random.usize(..2)] } else { [true; 2] };
        let makes_available = releases && self.random.u8(..5) != 0;
        let makes_visible = acquires && self.random.u8(..5) != 0;
        Semantics { acquires, releases, classes, makes_available, makes_visible }
    }

    fn push(&mut self, invocation: u32, action: Action, needed: Scope, semantics: Semantics) {
        let scope = self.scope(needed);
        self.program.operations.push(Operation { invocation, action, scope, semantics });
    }

    fn access(&mut self, invocation: u32, cell: Cell, writes: bool, needed: Scope) {
        let is_private = self.errs() && self.random.bool();
        let flushes = !is_private && self.random.bool();
        self.push(
            invocation,
            Action::Plain { cell, writes, is_private, flushes },
            needed,
            Semantics::default(),
        );
    }

    /// A signal or a wait, with the semantics on itself or on a fence beside it.
    fn ordered(&mut self, invocation: u32, action: Action, needed: Scope) {
        let releases = matches!(action, Action::Signal(_));
        if self.errs() && self.random.bool() {
            return self.push(invocation, action, needed, Semantics::default());
        }
        if self.random.bool() {
            let semantics = self.semantics(!releases, releases);
            return self.push(invocation, action, needed, semantics);
        }
        let does_both = self.random.u8(..4) == 0;
        let fence = self.semantics(does_both || !releases, does_both || releases);
        let mut pair = [(Action::Fence, fence), (action, Semantics::default())];
        if releases == (self.errs() && self.random.bool()) {
            pair.reverse();
        }
        for (action, semantics) in pair {
            self.push(invocation, action, needed, semantics);
        }
    }

    fn pass_flag(&mut self, from: u32, to: u32, index: u32) {
        let relay =
            self.random.choice(&self.program.invocations).copied().filter(|_| self.random.u8(..5) == 0);
        let needed = narrowest(&[from, to, relay.unwrap_or(to)]);
        let is_shared = needed <= Scope::Workgroup && self.random.bool();
        let flag = Cell { class: if is_shared { Class::Workgroup } else { Class::Buffer }, index };
        self.ordered(from, Action::Signal(flag), needed);
        if let Some(relay) = relay {
            let semantics =
                if self.random.bool() { self.semantics(true, true) } else { Semantics::default() };
            self.push(relay, Action::Relay(flag), needed, semantics);
        }
        self.ordered(to, Action::Wait(flag, 1 + u32::from(relay.is_some())), needed);
    }

    fn pass_barrier(&mut self, from: u32, to: u32, number: u32) {
        let needed = narrowest(&[from, to]);
        let execution =
            if self.scope(needed) == Scope::Subgroup { Scope::Subgroup } else { Scope::Workgroup };
        let has_fences = self.random.u8(..3) == 0;
        if has_fences {
            let release = self.semantics(false, true);
            self.push(from, Action::Fence, needed, release);
        }
        let scope = self.scope(needed);
        let semantics = if has_fences { Semantics::default() } else { self.semantics(true, true) };
        let action = Action::Barrier { execution, number };
        let Program { invocations, operations } = &mut self.program;
        operations.extend(invocations.iter().map(|&invocation| Operation {
            invocation,
            action,
            scope,
            semantics,
        }));
        if has_fences {
            let acquire = self.semantics(true, false);
            self.push(to, Action::Fence, needed, acquire);
        }
    }
}

fn narrowest(invocations: &[u32]) -> Scope {
    let holds_all = |scope: &Scope| invocations.iter().all(|&other| scope.holds(invocations[0], other));
    SCOPES.into_iter().find(holds_all).unwrap()
}

impl Program {
    /// Whether something is made available or visible in a scope that lacks one of the invocations.
    pub fn has_narrow_scope(&self) -> bool {
        let flushes = |Operation { action, semantics, .. }: &&Operation| match action {
            Action::Plain { flushes, .. } => *flushes,
            _ => semantics.makes_available || semantics.makes_visible,
        };
        let is_narrow =
            |own: &Operation| self.invocations.iter().any(|&other| !own.scope.holds(own.invocation, other));
        self.operations.iter().filter(flushes).any(is_narrow)
    }

    pub fn random(random: &mut Rng) -> Self {
        let mut invocations =
            Vec::from_iter(0..random.choice([SUBGROUP_SIZE, WIDTH, WIDTH * GROUPS]).unwrap());
        random.shuffle(&mut invocations);
        invocations.truncate(random.usize(2..=4));
        let needed = narrowest(&invocations);
        let is_shared = needed <= Scope::Workgroup && random.bool();
        let cell = Cell { class: if is_shared { Class::Workgroup } else { Class::Buffer }, index: 0 };
        let mut holder = invocations[0];
        let hops = random.u32(1..=3);
        let starts_with_write = random.u8(..4) != 0;
        let program = Self { invocations: invocations.clone(), operations: Vec::new() };
        let mut generator = Generator { random, program };
        generator.access(holder, cell, starts_with_write, needed);
        for hop in 1..=hops {
            let others = Vec::from_iter(invocations.iter().copied().filter(|&other| other != holder));
            let next = generator.random.choice(others).unwrap();
            match Scope::Workgroup.holds(holder, next) && generator.random.u8(..4) == 0 {
                true => generator.pass_barrier(holder, next, hop),
                false => generator.pass_flag(holder, next, hop),
            }
            holder = next;
            if hop == hops || generator.random.bool() {
                let writes = generator.random.u8(..3) == 0 || hop == hops && !starts_with_write;
                generator.access(holder, cell, writes, needed);
            }
        }
        generator.program
    }

    /// Between two barriers, each invocation's operations stand together, so a wait may come before its signal.
    pub fn text(&self) -> String {
        let mut body = String::new();
        let numbered = Vec::from_iter(self.operations.iter().enumerate());
        let is_barrier = |operation: &Operation| matches!(operation.action, Action::Barrier { .. });
        let is_one_part = |(_, first): &(_, &Operation), (_, second): &(_, &Operation)| {
            first.action == second.action || !is_barrier(first) && !is_barrier(second)
        };
        for part in numbered.chunk_by(is_one_part) {
            let (start, first) = part[0];
            if is_barrier(first) {
                body += &first.text(start);
                continue;
            }
            let cases =
                self.invocations.iter().map(|invocation| format!(" {invocation} %in{invocation}_{start}"));
            body += &format!(
                "OpSelectionMerge %after{start} None  OpSwitch %x %after{start}{}\n",
                String::from_iter(cases)
            );
            for &invocation in &self.invocations {
                let own = part.iter().filter(|(_, operation)| operation.invocation == invocation);
                let code = String::from_iter(own.map(|(number, operation)| operation.text(*number)));
                body += &format!("%in{invocation}_{start} = OpLabel\n{code}OpBranch %after{start}\n");
            }
            body += &format!("%after{start} = OpLabel\n");
        }
        let declarations =
            "OpMemoryModel Logical Vulkan  %Tile = OpTypeArray %uint %uint_4  %zeros = OpConstantNull %Tile
            %tile = OpVariable %_ptr_Workgroup_Tile Workgroup %zeros";
        shader(WIDTH, declarations, &body)
    }
}

impl Semantics {
    fn text(self) -> String {
        let order = match (self.acquires, self.releases) {
            (false, false) => return "None".into(),
            (true, false) => "Acquire",
            (false, true) => "Release",
            (true, true) => "AcquireRelease",
        };
        let flags = [
            (true, order),
            (self.classes[Class::Buffer as usize], "UniformMemory"),
            (self.classes[Class::Workgroup as usize], "WorkgroupMemory"),
            (self.makes_available, "MakeAvailable"),
            (self.makes_visible, "MakeVisible"),
        ];
        Vec::from_iter(flags.into_iter().filter_map(|(is_set, name)| is_set.then_some(name))).join("|")
    }
}

impl Operation {
    /// `number` is unique in the program. A plain write stores it.
    fn text(&self, number: usize) -> String {
        let scope = self.scope;
        let order = format!("{scope:?} {}", self.semantics.text());
        let pointer = |Cell { class, index }| match class {
            Class::Buffer => format!("%p{number} = OpAccessChain _ %data 0 {index} "),
            Class::Workgroup => format!("%p{number} = OpAccessChain _ %tile {index} "),
        };
        let spin = |flag, atomic: String, awaited: u32| {
            format!(
                "{} %spin{number} = OpLabel  %seen = {atomic}
                %is_set = OpIEqual _ %seen {awaited}  OpBranchConditional %is_set %go{number} %spin{number}  %go{number} = OpLabel\n",
                pointer(flag)
            )
        };
        match self.action {
            Action::Plain { cell, writes, is_private, flushes } => {
                let flush = if writes { "MakePointerAvailable" } else { "MakePointerVisible" };
                let operands = match (is_private, flushes) {
                    (true, _) => String::new(),
                    (false, false) => "NonPrivatePointer".into(),
                    (false, true) => format!("NonPrivatePointer|{flush} {scope:?}"),
                };
                match writes {
                    true => format!("{} OpStore %p{number} %uint_{number} {operands}\n", pointer(cell)),
                    false => format!("{} %read{number} = OpLoad _ %p{number} {operands}\n", pointer(cell)),
                }
            }
            Action::Signal(flag) => format!("{} OpAtomicStore %p{number} {order} 1\n", pointer(flag)),
            Action::Relay(flag) => {
                spin(flag, format!("OpAtomicCompareExchange %uint %p{number} {order} None 2 1"), 1)
            }
            Action::Wait(flag, awaited) => {
                spin(flag, format!("OpAtomicLoad %uint %p{number} {order}"), awaited)
            }
            Action::Fence => format!("OpMemoryBarrier {order}\n"),
            Action::Barrier { execution, .. } => format!("OpControlBarrier {execution:?} {order}\n"),
        }
    }
}
