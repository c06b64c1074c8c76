//! The relations of the appendix "Memory Model" of Vulkan's specification, computed by brute force.
//!
//! Events are numbered in an order in which they can run, and each relation leads from a lower number to a higher one,
//! except between the invocations at one barrier.

use super::program::{Action, Cell, Class, Operation, SCOPES, Scope, Semantics};

/// Each orders all that the one before it does.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Rules {
    Specified,
    /// With what the executor is known to let pass: a fence need not name the class of the flag, the scopes of availability and
    /// visibility do not count over several hops, and a third unordered read may be forgotten.
    Lenient,
    /// The availability and visibility operations of any invocation on the way count, as if they were the writer's and the reader's.
    ByProxy,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Instruction,
    /// An availability operation for one cell, or else for the classes of its instruction.
    Available(Option<Cell>),
    Visible(Option<Cell>),
}

#[derive(Clone, Copy)]
struct Event {
    kind: Kind,
    operation: Operation,
}

#[derive(Clone, Copy)]
struct Access {
    cell: Cell,
    reads: bool,
    writes: bool,
    is_atomic: bool,
    is_private: bool,
}

fn access_of(action: Action) -> Option<Access> {
    let atomic = |cell, reads, writes| Access { cell, reads, writes, is_atomic: true, is_private: false };
    match action {
        Action::Plain { cell, writes, is_private, .. } => {
            Some(Access { cell, reads: !writes, writes, is_atomic: false, is_private })
        }
        Action::Signal(flag) => Some(atomic(flag, false, true)),
        Action::Relay(flag) => Some(atomic(flag, true, true)),
        Action::Wait(flag, _) => Some(atomic(flag, true, false)),
        Action::Fence | Action::Barrier { .. } => None,
    }
}

/// An instruction with its implicit operations, in program order. An atomic makes its own cell available and visible.
fn events_of(operation: Operation) -> impl Iterator<Item = Event> {
    let flushed = access_of(operation.action)
        .filter(|_| !matches!(operation.action, Action::Plain { flushes: false, .. }));
    let kinds = [
        operation.semantics.makes_available.then_some(Kind::Available(None)),
        flushed.filter(|access| access.reads).map(|access| Kind::Visible(Some(access.cell))),
        Some(Kind::Instruction),
        flushed.filter(|access| access.writes).map(|access| Kind::Available(Some(access.cell))),
        operation.semantics.makes_visible.then_some(Kind::Visible(None)),
    ];
    kinds.into_iter().flatten().map(move |kind| Event { kind, operation })
}

impl Event {
    fn access(self) -> Option<Access> {
        access_of(self.operation.action).filter(|_| self.kind == Kind::Instruction)
    }

    fn semantics(self) -> Semantics {
        if self.kind == Kind::Instruction { self.operation.semantics } else { Semantics::default() }
    }

    fn is_memory_barrier(self) -> bool {
        self.kind == Kind::Instruction && self.access().is_none()
    }

    fn names(self, class: Class) -> bool {
        self.operation.semantics.classes[class as usize]
    }

    /// Whether it acts on memory of this class, or has the class in its semantics.
    fn concerns(self, class: Class) -> bool {
        match self.kind {
            Kind::Available(Some(cell)) | Kind::Visible(Some(cell)) => cell.class == class,
            _ => self.names(class) || self.access().is_some_and(|access| access.cell.class == class),
        }
    }

    fn makes_available(self, cell: Cell) -> bool {
        self.kind == Kind::Available(Some(cell))
            || self.kind == Kind::Available(None) && self.names(cell.class)
    }

    fn makes_visible(self, cell: Cell) -> bool {
        self.kind == Kind::Visible(Some(cell)) || self.kind == Kind::Visible(None) && self.names(cell.class)
    }
}

struct Model {
    events: Vec<Event>,
    rules: Rules,
    /// Inter-thread-happens-before for each class: a set of later events for each event.
    inter_thread: [Vec<u128>; 2],
}

impl Model {
    fn new(operations: &[Operation], rules: Rules) -> Self {
        let events = Vec::from_iter(operations.iter().copied().flat_map(events_of));
        assert!(events.len() <= 128);
        let mut model = Self { events, rules, inter_thread: Default::default() };
        model.inter_thread =
            [Class::Buffer, Class::Workgroup].map(|class| model.inter_thread_relation(class));
        model
    }

    fn all(&self) -> std::ops::Range<usize> {
        0..self.events.len()
    }

    fn invocation(&self, event: usize) -> u32 {
        self.events[event].operation.invocation
    }

    fn scope(&self, event: usize) -> Scope {
        self.events[event].operation.scope
    }

    /// The instruction that an implicit operation belongs to.
    fn instruction_of(&self, event: usize) -> usize {
        let is_instruction = |&other: &usize| self.events[other].kind == Kind::Instruction;
        match self.events[event].kind {
            Kind::Available(None) | Kind::Visible(Some(_)) => (event..).find(is_instruction).unwrap(),
            _ => (0..=event).rfind(is_instruction).unwrap(),
        }
    }

    fn is_program_ordered(&self, a: usize, b: usize) -> bool {
        a < b && self.invocation(a) == self.invocation(b)
    }

    fn share_scope(&self, scope: Scope, a: usize, b: usize) -> bool {
        scope.holds(self.invocation(a), self.invocation(b))
    }

    fn are_in_each_others_scope(&self, a: usize, b: usize) -> bool {
        self.share_scope(self.scope(a), a, b) && self.share_scope(self.scope(b), a, b)
    }

    fn atomic(&self, event: usize) -> Option<Access> {
        self.events[event].access().filter(|access| access.is_atomic)
    }

    /// Whether the atomic `read` is mutually ordered with `write`, and reads from the release sequence that it heads.
    fn reads_sequence(&self, write: usize, read: usize) -> bool {
        let on_flag = |event| {
            self.atomic(event).map(|access| access.cell) == self.atomic(write).map(|access| access.cell)
        };
        write < read
            && on_flag(read)
            && (write + 1..=read)
                .filter(|&later| on_flag(later))
                .all(|later| self.are_in_each_others_scope(write, later))
    }

    fn synchronizes(&self, release: usize, acquire: usize) -> bool {
        let [a, b] = [release, acquire].map(|event| self.events[event]);
        if !(a.semantics().releases
            && b.semantics().acquires
            && self.are_in_each_others_scope(release, acquire))
        {
            return false;
        }
        let after = Vec::from_iter(
            self.all()
                .filter(|&x| x == release || a.is_memory_barrier() && self.is_program_ordered(release, x)),
        );
        let before = Vec::from_iter(
            self.all()
                .filter(|&y| y == acquire || b.is_memory_barrier() && self.is_program_ordered(y, acquire)),
        );
        let through_flag = |x: usize, y: usize| {
            let (Some(write), Some(read)) = (self.atomic(x), self.atomic(y)) else { return false };
            let names_flag = |event: Event| !event.is_memory_barrier() || event.names(write.cell.class);
            write.writes
                && read.reads
                && self.reads_sequence(x, y)
                && (self.rules >= Rules::Lenient || names_flag(a) && names_flag(b))
        };
        let through_barrier = |x: usize, y: usize| match self.events[x].operation.action {
            action @ Action::Barrier { execution, .. } => {
                action == self.events[y].operation.action
                    && self.events[x].is_memory_barrier()
                    && self.events[y].is_memory_barrier()
                    && self.share_scope(execution, x, y)
            }
            _ => false,
        };
        after.iter().any(|&x| before.iter().any(|&y| through_flag(x, y) || through_barrier(x, y)))
    }

    fn inter_thread_relation(&self, class: Class) -> Vec<u128> {
        let is_edge = |first: usize, second: usize| {
            let [a, b] = [first, second].map(|event| self.events[event]);
            let into_release = a.concerns(class) && b.semantics().releases && b.names(class);
            let out_of_acquire = a.semantics().acquires && a.names(class) && b.concerns(class);
            self.is_program_ordered(first, second) && (into_release || out_of_acquire)
                || a.names(class) && b.names(class) && self.synchronizes(first, second)
        };
        let successors = |a| self.all().filter(|&b| is_edge(a, b)).map(|b| 1 << b).sum();
        let mut relation: Vec<u128> = self.all().map(successors).collect();
        for middle in self.all() {
            for start in self.all() {
                if relation[start] >> middle & 1 == 1 {
                    relation[start] |= relation[middle];
                }
            }
        }
        relation
    }

    fn happens_before(&self, class: Class, a: usize, b: usize) -> bool {
        self.is_program_ordered(a, b) || self.inter_thread[class as usize][a] >> b & 1 == 1
    }

    /// The ends of all chains that start with one of `ends`. `follows` says whether an event can extend a chain.
    fn chains(&self, mut ends: Vec<usize>, follows: impl Fn(usize, usize) -> bool) -> Vec<usize> {
        let extends = |ends: &[usize], next| {
            let is_wider =
                |end| self.scope(end) < self.scope(next) && self.share_scope(self.scope(end), end, next);
            !ends.contains(&next) && ends.iter().any(|&end| is_wider(end) && follows(end, next))
        };
        while let Some(next) = self.all().find(|&next| extends(&ends, next)) {
            ends.push(next);
        }
        ends
    }

    /// Whether the way from `x` to `y` can pass from one invocation to another more than once.
    fn has_several_hops(&self, class: Class, x: usize, y: usize) -> bool {
        let is_between =
            |event: &usize| self.happens_before(class, x, *event) && self.happens_before(class, *event, y);
        let can_synchronize =
            |&event: &usize| self.atomic(event).is_some() || self.events[event].is_memory_barrier();
        let between = self.all().filter(is_between).filter(can_synchronize);
        let mut way =
            Vec::from_iter([x].into_iter().chain(between).chain([y]).map(|event| self.invocation(event)));
        way.dedup();
        way.len() > 2
    }

    fn is_location_ordered(&self, x: usize, first: Access, y: usize, second: Access) -> bool {
        let cell = first.cell;
        let precedes = |a, b| self.happens_before(cell.class, a, b);
        if self.is_program_ordered(x, y) {
            return true;
        }
        if first.is_private || second.is_private {
            return false;
        }
        if !first.writes {
            return precedes(x, y);
        }
        let leads = |a, b| match self.rules {
            Rules::ByProxy => precedes(a, b) || precedes(self.instruction_of(a), self.instruction_of(b)),
            _ => self.is_program_ordered(a, b),
        };
        let is_available = |event: usize| self.events[event].makes_available(cell);
        let is_visible = |event: usize| self.events[event].makes_visible(cell);
        let own = self.all().filter(|&event| is_available(event) && leads(x, event));
        let available = self.chains(own.collect(), |end, next| is_available(next) && precedes(end, next));
        let own = self.all().filter(|&event| is_visible(event) && leads(event, y));
        let visible = self.chains(own.collect(), |end, next| is_visible(next) && precedes(next, end));
        let is_one_proxy =
            |a, b| self.rules == Rules::ByProxy && self.instruction_of(a) == self.instruction_of(b);
        let ignores_scopes = self.rules >= Rules::Lenient && self.has_several_hops(cell.class, x, y);
        SCOPES.into_iter().filter(|&domain| self.share_scope(domain, x, y)).any(|domain| {
            let reaches = |event: &&usize| {
                ignores_scopes || domain <= self.scope(**event) && self.share_scope(domain, x, **event)
            };
            available.iter().filter(reaches).any(|&from| match second.reads {
                true => {
                    visible.iter().filter(reaches).any(|&to| precedes(from, to) || is_one_proxy(from, to))
                }
                false => precedes(from, y),
            })
        })
    }

    fn may_forget_read(&self, cell: Cell, write: usize) -> bool {
        let is_read = |&event: &usize| {
            self.events[event].access().is_some_and(|access| access.cell == cell && !access.writes)
        };
        self.rules >= Rules::Lenient && (0..write).filter(is_read).count() > 2
    }

    fn races(&self, x: usize, y: usize) -> bool {
        let (Some(first), Some(second)) = (self.events[x].access(), self.events[y].access()) else {
            return false;
        };
        let is_mutually_ordered = first.is_atomic && second.is_atomic && self.are_in_each_others_scope(x, y);
        first.cell == second.cell
            && (first.writes || second.writes && !self.may_forget_read(first.cell, y))
            && !is_mutually_ordered
            && !self.is_location_ordered(x, first, y, second)
    }
}

pub struct Race {
    /// Whether a write to the cell stands between the two, or any access to it if one of the two is private.
    pub is_across_access: bool,
}

pub fn races(operations: &[Operation], rules: Rules) -> Vec<Race> {
    let model = Model::new(operations, rules);
    let race = |x: usize, y: usize| {
        let [first, second] = [x, y].map(|event| model.events[event].access().unwrap());
        let is_private = first.is_private || second.is_private;
        let mut between = model.events[x + 1..y].iter().filter_map(|event| event.access());
        let is_across_access = between.any(|third| third.cell == first.cell && (third.writes || is_private));
        Race { is_across_access }
    };
    let pairs = model.all().flat_map(|y| (0..y).map(move |x| (x, y)));
    pairs.filter(|&(x, y)| model.races(x, y)).map(|(x, y)| race(x, y)).collect()
}
