//! The messages about undefined values and undefined behaviour.

use super::{Describer, Invocation};
use crate::finding::Facts;
use spirv_asm_core::diagnostic::Message;
use spirv_asm_core::grammar::StorageClass;
use spirv_asm_exec::{Behavior, Effect, Finding, Forbidden, Reason, UndefinedValue};

/// What has happened, and what to do about it.
fn describe(forbidden: Forbidden) -> (&'static str, &'static str) {
    const TEST_FIRST: &str =
        "branch around the division, or select a safe divisor before it; discarding its result is too late";
    const ALLOW_WRAP: &str = "keep the operands in range, or remove the decoration if the result may wrap";
    match forbidden {
        Forbidden::DivisionByZero => ("division by zero", TEST_FIRST),
        Forbidden::DivisionOverflow => ("division of the lowest integer by -1, which overflows", TEST_FIRST),
        Forbidden::SignedWrap => ("overflow under `NoSignedWrap`", ALLOW_WRAP),
        Forbidden::UnsignedWrap => ("overflow under `NoUnsignedWrap`", ALLOW_WRAP),
        Forbidden::FalseAssumption => ("an assumption is false", "assume only what always holds"),
        Forbidden::Unreachable => (
            "`OpUnreachable` is reached",
            "end the block with a return or a branch, if invocations may come here",
        ),
        Forbidden::LargeCluster => (
            "a cluster is larger than the subgroup",
            "compare it with `SubgroupSize` first, or require a subgroup size",
        ),
    }
}

impl Describer<'_> {
    pub(super) fn undefined_value(
        &mut self,
        value: &UndefinedValue,
        found: &Finding,
        facts: &mut Facts,
    ) -> Message {
        let &UndefinedValue { source, first_use, effect } = value;
        let invocation = Invocation(found.invocation);
        let (what, label) = match effect {
            Effect::Branch => ("decides a branch".into(), "this is undefined"),
            Effect::Address => ("decides an address".into(), "this pointer is undefined"),
            Effect::Stored(element) => {
                let name = facts.element.insert(self.elements.name(element));
                (format!("is written to `{name}`"), "it is written here")
            }
        };
        let message =
            Message::new(format!("an undefined value {what}, in invocation {invocation}")).label(label);
        let maker = self.program.module.get(source.instruction);
        let made = self.span_of(source.instruction);
        let first_use = first_use
            .filter(|&first_use| first_use != found.place.instruction)
            .map(|first_use| self.span_of(first_use));
        let with_first_use = |message: Message, label: String| match first_use {
            Some(span) => message.related(span, label),
            None => message,
        };
        facts.causes = vec![first_use.filter(|_| source.reason == Reason::Undef).unwrap_or(made)];
        match source.reason {
            Reason::Speculated(forbidden) => {
                let used = self.program.source().span(found.place);
                self.undefined_behavior(&Behavior::Forbidden(forbidden), invocation, facts)
                    .related(used, format!("its result {what} here"))
            }
            Reason::Operands(why) => message.related(made, "it is made here").note(why),
            Reason::Undef => {
                with_first_use(message, "it is first used here".into()).related(made, "it is made here")
            }
            Reason::Uninitialized => {
                let name = maker.result().map(|id| self.program.source().name(id)).unwrap_or_default();
                let help = match maker.storage_class() {
                    Some(StorageClass::Function | StorageClass::Private) => {
                        "store to it before it is read, or give it an initializer"
                    }
                    _ => {
                        "workgroup memory does not start as zeros: store to it, and wait at a barrier, before it is read"
                    }
                };
                with_first_use(
                    message,
                    format!("it is read here, from a part of {name} that nothing has written"),
                )
                .related(made, format!("{name} starts uninitialized"))
                .help(help)
            }
        }
    }

    pub(super) fn undefined_behavior(
        &mut self,
        behavior: &Behavior,
        invocation: Invocation,
        facts: &mut Facts,
    ) -> Message {
        let source = self.program.source();
        let message = |what: &str| Message::new(format!("{what}, in invocation {invocation}"));
        let mut name = |element| facts.element.insert(self.elements.name(element)).clone();
        match *behavior {
            Behavior::Forbidden(forbidden) => {
                let (what, help) = describe(forbidden);
                message(what).label("the behaviour of this is undefined").help(help)
            }
            Behavior::ReadOnly { element, reason } => {
                message(&format!("a write to `{}`, which is read-only", name(element)))
                    .label("it is written here")
                    .related(self.span_of(reason), "this says that nothing writes to it")
            }
            Behavior::Misaligned { element, alignment } => {
                name(element);
                let whole = self.elements.name_of_whole(element);
                message(&format!("a misaligned access at byte {} of `{whole}`", element.offset))
                    .label(format!("this must be a multiple of {alignment}"))
                    .help("correct the offset, or state a smaller alignment with `Aligned`")
            }
            Behavior::Dangling(element) => {
                let message =
                    message(&format!("`{}` is reached after its function has returned", name(element)));
                let declaration = element.root.and_then(|root| self.program.module.definition(root));
                let message = message.label("this pointer dangles");
                match declaration {
                    Some(declaration) => {
                        message.related(self.span_of(declaration.handle), "this lasts only for one call")
                    }
                    None => message,
                }
            }
            Behavior::Overlap { element, earlier, declarations } => {
                let [restricted, other] = declarations.map(|id| source.name(id));
                facts.causes.push(source.span(earlier));
                let element = facts.element.insert(self.elements.name(element));
                message(&format!("{restricted} is `Restrict`, and {other} reaches `{element}` too"))
                    .label("it is reached here")
                    .related(source.span(earlier), "and earlier here")
                    .help("give the two separate memory, or remove that promise")
            }
        }
    }
}
