//! The messages about races.

use super::{Describer, Invocation};
use crate::finding::Facts;
use crate::program::Api;
use spirv_asm_core::diagnostic::Message;
use spirv_asm_core::grammar::{MemoryModel, op};
use spirv_asm_exec::{AccessKind, Level, MemoryClass, Race, RacingAccess, Remedy};

/// A message points at this many further accesses that race for the same cause.
const OTHERS_SHOWN: usize = 3;

fn verb(kind: AccessKind) -> &'static str {
    match kind {
        AccessKind::Read => "reads",
        AccessKind::Write => "writes",
        AccessKind::AtomicRead => "atomically reads",
        AccessKind::AtomicWrite => "atomically writes",
        AccessKind::AtomicUpdate => "atomically updates",
    }
}

impl Describer<'_> {
    pub(super) fn race(&mut self, race: &Race, facts: &mut Facts) -> Message {
        let source = self.program.source();
        let [earlier, later] = race.accesses;
        let [first, second] = [earlier, later].map(|access| Invocation(access.invocation));
        let [first_does, second_does] = [earlier, later].map(|access| verb(access.kind));
        let element = self.elements.name(race.element);
        let mut message = Message::new(match race.is_same_value {
            true => format!(
                "invocations {first} and {second} write the same value to `{element}`, and nothing orders them"
            ),
            false => format!(
                "invocation {second} {second_does} `{element}` while invocation {first} {first_does} it"
            ),
        });
        message = match earlier.pointer == later.pointer && earlier.kind == later.kind {
            true => message.label(format!("both {first} and {second} come here")),
            false => message
                .label(format!("{second} {second_does} it here"))
                .related(source.span(earlier.pointer), format!("{first} {first_does} it here")),
        };
        let mut others = Vec::from_iter(race.others.iter().map(|&pointer| source.span(pointer)));
        others.sort_by_key(|span| span.start);
        others.dedup();
        for &span in others.iter().take(OTHERS_SHOWN) {
            message = message.related(span, "this races too");
        }
        if let Some(unshown @ 1..) = others.len().checked_sub(OTHERS_SHOWN) {
            message = message.note(format!("further instructions that race for the same cause: {unshown}"));
        }
        message = message.note(match race.distance {
            Level::Dispatch => "the two are in different workgroups",
            Level::Workgroup => "the two are in different subgroups of one workgroup",
            _ => "the two are in one subgroup, whose invocations need not keep in step",
        });
        facts.invocations.push(earlier.invocation);
        facts.causes.push(source.span(earlier.pointer));
        facts.causes.extend(others);
        facts.element = Some(element);
        self.with_remedy(message, race)
    }

    fn with_remedy(&self, message: Message, race: &Race) -> Message {
        let class = match (race.class, self.program.api()) {
            (MemoryClass::Workgroup, _) => "WorkgroupMemory",
            (MemoryClass::Buffer, Api::Vulkan) => "UniformMemory",
            (MemoryClass::Buffer, Api::OpenCl) => "CrossWorkgroupMemory",
        };
        let model = self.program.module.memory_model().and_then(|declaration| declaration.enumerant());
        let is_vulkan_model = model == Some(MemoryModel::Vulkan);
        let scope = match race.distance {
            Level::Dispatch if is_vulkan_model => "QueueFamily",
            Level::Dispatch => "Device",
            _ => "Workgroup",
        };
        let is_barrier = |instruction| self.program.module.get(instruction).opcode() == op::ControlBarrier;
        let is_async_copy = |access: &RacingAccess| {
            matches!(
                self.program.module.get(access.pointer.instruction).opcode(),
                op::GroupAsyncCopy | op::UntypedGroupAsyncCopyKHR
            )
        };
        let (label, help) = match race.remedy {
            Remedy::Barrier if race.accesses.iter().any(is_async_copy) => {
                (None, "put `OpGroupWaitEvents` after the copy, and a barrier between it and any earlier access".into())
            }
            Remedy::Barrier => {
                let flushes = if is_vulkan_model { "|MakeAvailable|MakeVisible" } else { "" };
                let barrier = format!("OpControlBarrier Workgroup Workgroup AcquireRelease|{class}{flushes}");
                (None, format!("put a barrier between the two: `{barrier}`"))
            }
            Remedy::Atomic if race.is_same_value => (None, "let one invocation write it, or use `OpAtomicStore`".into()),
            Remedy::Atomic => (None, "use an atomic, or give each invocation an element of its own".into()),
            Remedy::Dispatch => (
                None,
                "no barrier orders workgroups: use atomics for both accesses, a release and an acquire between them, or a second dispatch".into(),
            ),
            Remedy::Class(_) => (Some(format!("this lacks `{class}`")), format!("add `{class}` to those memory semantics")),
            Remedy::MemoryScope(_) => (
                Some("the memory scope of this does not hold both invocations".into()),
                format!("widen that memory scope to `{scope}`"),
            ),
            Remedy::ExecutionScope(_) => (
                Some("this waits only for one subgroup".into()),
                "widen the scopes of that barrier to `Workgroup`".into(),
            ),
            Remedy::FenceScope(_) => (
                Some("the memory barrier before this does not reach the other invocation".into()),
                format!("widen the memory scope of that barrier to `{scope}`"),
            ),
            Remedy::BeforeRelease(_) => (Some("this releases only what comes before it".into()), "move the access ahead of the release".into()),
            Remedy::Release(at) | Remedy::Acquire(at) if is_barrier(at) => {
                (Some("this does not both release and acquire".into()), "give that barrier `AcquireRelease`".into())
            }
            Remedy::Release(_) => (
                Some("the later invocation has seen this value, but this releases nothing".into()),
                format!("give that atomic `Release|{class}`, and the one that reads it `Acquire|{class}`"),
            ),
            Remedy::Acquire(_) => (
                Some("this reads a value that was released, but acquires nothing".into()),
                format!("give that atomic `Acquire|{class}`, or put a memory barrier after it"),
            ),
            Remedy::NonPrivate(_) => (
                None,
                "in Vulkan's memory model, only accesses with `NonPrivatePointer` can be ordered; give it to both".into(),
            ),
            Remedy::Available(_) => (
                None,
                format!("the write is never made available: give it `MakePointerAvailable {scope}`, or the release `MakeAvailable`"),
            ),
            Remedy::Visible(_) => (
                None,
                format!("the write is never made visible: give the read `MakePointerVisible {scope}`, or the acquire `MakeVisible`"),
            ),
        };
        match race.remedy.instruction().zip(label) {
            Some((instruction, label)) => message.related(self.span_of(instruction), label).help(help),
            None => message.help(help),
        }
    }
}
