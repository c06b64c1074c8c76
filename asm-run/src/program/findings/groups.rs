//! The messages about groups that do not act as one.

use super::{Describer, Invocation};
use crate::finding::Facts;
use spirv_asm_core::diagnostic::Message;
use spirv_asm_core::grammar::op;
use spirv_asm_exec::{Demand, Divergence, Finding};

impl Describer<'_> {
    pub(super) fn divergence(&self, divergence: &Divergence, found: &Finding, facts: &mut Facts) -> Message {
        let &Divergence { scope, arrived, size, missing, branch } = divergence;
        let is_barrier = self.program.module.get(found.place.instruction).opcode() == op::ControlBarrier;
        let what = if is_barrier { "barrier" } else { "group operation" };
        let group = scope.noun();
        let reach = if arrived == 1 { "reaches" } else { "reach" };
        facts.invocations.push(missing);
        let [here, missing] = [found.invocation, missing].map(Invocation);
        let mut message = Message::new(format!(
            "only {arrived} of the {size} invocations of a {group} {reach} this {what}"
        ))
        .label(format!("invocation {here} is here, and {missing} is not"));
        if let Some(branch) = branch {
            facts.causes.push(self.span_of(branch));
            message = message.related(self.span_of(branch), "they part here");
        }
        message
            .help(format!("move the {what} to where the whole {group} passes it, the same number of times"))
    }

    pub(super) fn non_uniform(&self, demand: Demand, found: &Finding, other: Invocation) -> Message {
        let operand = self.program.module.get(found.place.instruction).id_at(found.place.word as usize);
        let name = operand.map_or("this".into(), |operand| self.program.source().name(operand.id));
        let both = format!("invocations {} and {other}", Invocation(found.invocation));
        let differs = || Message::new(format!("{name} differs between {both}"));
        match demand {
            Demand::Descriptor => Message::new(format!("{name} leads to different buffers in {both}, and is not `NonUniform`"))
                .label("a driver may use one buffer for the whole subgroup")
                .help(format!(
                    "add `OpDecorate {} NonUniform`; it must be on the pointer of the access itself, and not only on the index",
                    name.trim_matches('`')
                )),
            Demand::PushConstantIndex => differs()
                .label("an index into push constants must be uniform")
                .help("put the array in a buffer, or copy it to a variable and index that"),
            Demand::Decoration(scope) => differs()
                .label(format!("a decoration says that this is the same in the whole {}", scope.noun()))
                .help("remove its `Uniform` or `UniformId`"),
            Demand::Operand(group) => {
                let message = differs().label(format!("this must be the same in the whole {group}"));
                match self.program.module.get(found.place.instruction).opcode() {
                    op::GroupNonUniformBroadcast | op::GroupNonUniformQuadBroadcast | op::GroupNonUniformRotateKHR => {
                        message.help("`OpGroupNonUniformShuffle` takes another source for each invocation")
                    }
                    _ => message,
                }
            }
        }
    }
}
