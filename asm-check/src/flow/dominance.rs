//! A value's definition runs before each of its uses, on every path and in the same function.

use std::cell::OnceCell;

use super::Body;
use crate::{CheckResult, Context, OrContinue, OrUnknown, Stop, require};
use spirv_asm_core::diagnostic::{Check, Message};
use spirv_asm_core::grammar::op;
use spirv_asm_core::lookup::Key;
use spirv_asm_ir::{
    BlockIndex, ControlFlow, Dominators, IdOperand, Instruction, Meaning, Placement, Section,
};

/// `form::order` checks the order of declarations among themselves.
pub(super) fn check_declarations(cx: &Context<'_>) {
    for user in cx.sound_section(Section::Declarations).filter(|_| !cx.module.is_fragment()) {
        user.used_ids().try_for_each(|used| check_use_in_declaration(cx, user, used)).or_continue();
    }
}

fn check_use_in_declaration(cx: &Context<'_>, user: Instruction<'_>, used: IdOperand) -> CheckResult {
    let is_later = |definition: &Instruction<'_>| definition.position() >= user.position();
    let Some(definition) = cx.sound_definition(used.id).filter(is_later) else { return Ok(()) };
    let is_local = cx.outline.function_of(definition.handle).is_some() && definition.opcode() != op::Function;
    let must_precede = match user.opcode() {
        op::ExtInst => {
            user.extended_set().or_unknown()?.is_non_semantic() && definition.opcode() != op::Function
        }
        op::ExtInstWithForwardRefsKHR | op::TypeForwardPointer => false,
        _ => is_local || user.home() == Some(Placement::Either) || definition.handle == user.handle,
    };
    let problem = if is_local { "belongs to a function" } else { "is used before it is defined" };
    require!(cx, !must_precede, Dominance, used.place, "{} {problem}", cx.name(used.id));
    Ok(())
}

/// Without `has_known_edges`, only the uses within one block or across functions can be judged.
pub(super) fn check(body: Body<'_>, has_known_edges: bool) {
    let cx = body.cx;
    let function = &cx.outline.functions[body.function];
    // A function without a start or an end may have taken in the code of another.
    let is_whole = function.definition().is_some() && function.end.is_some() && function.enclosing.is_none();
    if function.has_unknown_opcode || !is_whole && !cx.module.is_fragment() {
        return;
    }
    let dominance = Dominance { body, has_known_edges, graph: OnceCell::new() };
    for (index, block) in body.blocks() {
        for user in block.code().map(|handle| cx.module.get(handle)).filter(|&user| cx.is_sound(user)) {
            dominance.check_instruction(user, index).or_continue();
        }
    }
}

struct Dominance<'a> {
    body: Body<'a>,
    has_known_edges: bool,
    /// Most uses are judged without it.
    graph: OnceCell<(ControlFlow, Dominators)>,
}

impl Dominance<'_> {
    fn graph(&self) -> &(ControlFlow, Dominators) {
        self.graph.get_or_init(|| {
            let flow = ControlFlow::of(self.body.cx.module, self.body.function);
            let dominators = Dominators::of(&flow);
            (flow, dominators)
        })
    }

    #[inline]
    fn check_instruction(&self, user: Instruction<'_>, block: BlockIndex) -> CheckResult {
        match user.opcode() {
            op::Phi => user.incoming().try_for_each(|incoming| {
                let parent = self.body.block_named(incoming.parent.or_unknown()?.id).or_unknown()?;
                self.check_use(user, incoming.value, parent)
            }),
            op::ExtInst if user.extended_set().or_unknown()?.is_old_debug_info() => Ok(()),
            op::ExtInstWithForwardRefsKHR => Ok(()),
            _ => user.id_arguments().try_for_each(|used| self.check_use(user, used, block)),
        }
    }

    /// An `OpPhi` uses its value at the end of the parent, which is then `block`.
    #[inline(always)]
    fn check_use(&self, user: Instruction<'_>, used: IdOperand, block: BlockIndex) -> CheckResult {
        let cx = self.body.cx;
        let Meaning::Value(_) = cx.types.meaning(used.id) else { return Ok(()) };
        // An id with several assignments has no single definition. `assignments` checks its uses.
        let Some(definition) = cx.module.definition(used.id) else { return Ok(()) };
        let Some(owner) = cx.outline.function_of(definition.handle) else { return Ok(()) };
        let is_near =
            cx.outline.block_of(definition.handle).is_none_or(|home| home == block || home.index() == 0);
        match owner == self.body.function && is_near && definition.position() < user.position() {
            true => Ok(()),
            false => self.check_far_use(user, used, block),
        }
    }

    fn check_far_use(&self, user: Instruction<'_>, used: IdOperand, block: BlockIndex) -> CheckResult {
        let cx = self.body.cx;
        let definition = cx.module.definition(used.id).or_unknown()?;
        let owner = cx.outline.function_of(definition.handle).or_unknown()?;
        // A splice moves variables and declarations.
        let moves = || definition.opcode().is_variable() || definition.home() != Some(Placement::Function);
        // A variable of Rust has a value from before.
        let is_from_rust = || cx.source.written_name(used.id).is_some_and(|name| name.starts_with(b"#"));
        if cx.module.is_fragment() && (moves() || is_from_rust() || owner != self.body.function) {
            return Ok(());
        }
        if owner != self.body.function {
            let owner = &cx.outline.functions[owner];
            if owner.definition().is_none() || owner.end.is_none() {
                return Err(Stop::Unknown);
            }
            return cx.error_if(!self.is_unreachable(block), &|| {
                self.fail(used, &|name| {
                    Message::new(format!("{name} belongs to another function")).help("pass it as an argument")
                })
            });
        }
        let Some(home) = cx.outline.block_of(definition.handle) else { return Ok(()) };
        let is_written_later = user.opcode() != op::Phi && definition.position() >= user.position();
        if home != block && home.index() != 0 && self.has_known_edges {
            let (flow, dominators) = self.graph();
            if dominators.is_reachable(block) && !dominators.dominates(home, block) {
                return self.fail(used, &|name| self.skipped(name, flow, home, block));
            }
        }
        // In any other reachable block, the mistake is that the dominating block stands too late.
        if is_written_later && (home == block || !cx.module.is_fragment() && self.is_unreachable(block)) {
            return self.fail(used, &|name| match definition.handle == user.handle {
                true => Message::new(format!("{name} is used in its own definition")),
                false => Message::new(format!("{name} is used before it is defined")),
            });
        }
        Ok(())
    }

    fn is_unreachable(&self, block: BlockIndex) -> bool {
        self.has_known_edges && !self.graph().1.is_reachable(block)
    }

    /// Reports a use and forgets the value, so that its other uses get no finding.
    #[cold]
    fn fail(&self, used: IdOperand, message: &dyn Fn(&str) -> Message) -> CheckResult {
        let cx = self.body.cx;
        cx.types.forget(used.id);
        cx.fail(Check::Dominance, used.place, &|| message(&cx.name(used.id)))
    }

    fn skipped(&self, name: &str, flow: &ControlFlow, home: BlockIndex, block: BlockIndex) -> Message {
        let body = self.body;
        let path = body.show_path(&flow.path_avoiding(&|passed| passed == home, block));
        Message::new(format!("the definition of {name} does not dominate this use"))
            .note(format!("the path {path} skips {}", body.name(home)))
            .help("define it earlier, or choose among values with an `OpPhi` where the paths meet")
    }
}
