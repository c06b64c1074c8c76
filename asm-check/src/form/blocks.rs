//! The shape of a function's blocks: all code is in one, and each ends in a terminator.

use spirv_asm_core::diagnostic::{Check, Log, Message};
use spirv_asm_core::grammar::op;
use spirv_asm_ir::{Block, BlockIndex, Function, Handle, Instruction, Source};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum CheckedExtent {
    WholeModule,
    /// The text may start and end inside a block, and splicing moves some of its instructions.
    Fragment,
}

/// What the later checks of a function may rely on.
pub(super) struct FunctionForm {
    /// The blocks that have a label, or an unknown opcode in its place.
    pub proper_blocks: Vec<BlockIndex>,
    /// Whether every block is proper and has a terminator, and those can be read. If so, the edges are known.
    pub is_well_formed: bool,
}

pub(super) fn check(
    source: Source<'_>,
    function: &Function,
    extent: CheckedExtent,
    log: &mut Log,
) -> FunctionForm {
    let blocks = BlockCheck { source, function, extent };
    let mut form = FunctionForm {
        proper_blocks: Vec::with_capacity(function.blocks.len()),
        is_well_formed: !function.has_unknown_opcode,
    };
    let mut previous: Option<&Block> = None;
    // Whether code outside blocks has been reported since the last label. One finding is enough for a run of it.
    let mut has_reported_run = false;
    let mut all = function.blocks.iter().peekable();
    while let Some((index, block)) = all.next() {
        if blocks.lacks_label(block, previous) {
            form.is_well_formed = false;
            has_reported_run = has_reported_run || blocks.report_outside_block(block.code(), previous, log);
        } else {
            has_reported_run = false;
            form.proper_blocks.push(index);
            let is_readable =
                |handle: Option<Handle>| handle.is_some_and(|handle| source.module.get(handle).is_readable());
            form.is_well_formed &= is_readable(block.label) && is_readable(block.terminator);
            if block.terminator.is_none() {
                let next = all.peek().map_or(function.end, |(_, next)| next.label);
                blocks.report_missing_terminator(block, next, log);
            }
        }
        has_reported_run =
            has_reported_run || blocks.report_outside_block(block.trailing.iter().copied(), Some(block), log);
        previous = Some(block);
    }
    form
}

struct BlockCheck<'a> {
    source: Source<'a>,
    function: &'a Function,
    extent: CheckedExtent,
}

impl BlockCheck<'_> {
    fn lacks_label(&self, block: &Block, previous: Option<&Block>) -> bool {
        let before = previous.map_or(&self.function.header, |previous| &previous.trailing);
        let follows_unknown_opcode =
            || self.source.module.each(before).any(|earlier| earlier.entry().is_none());
        let continues_builders_block = self.extent == CheckedExtent::Fragment && previous.is_none();
        block.label.is_none() && !continues_builders_block && !follows_unknown_opcode()
    }

    /// Whether an instruction can stand only in a block.
    fn needs_block(&self, instruction: Instruction<'_>) -> bool {
        let opcode = instruction.opcode();
        match self.extent {
            // A misplaced parameter has a finding of its own.
            _ if opcode == op::FunctionParameter => false,
            CheckedExtent::WholeModule => !instruction.only_describes(),
            // The instruction set is an input of the fragment, and may make this a declaration.
            CheckedExtent::Fragment if opcode.is_extended() && instruction.extended_set().is_none() => false,
            // Splicing places these itself if no block is open. An rspirv module has no place for other remarks.
            CheckedExtent::Fragment => {
                !(opcode.is_variable()
                    || opcode.is_line()
                    || opcode.is_undefined_value()
                    || instruction.is_global_debug_info())
            }
        }
    }

    /// Whether a whole function stands between two instructions of a fragment. Only the splice judges that.
    fn has_function_between(&self, earlier: Handle, later: Handle) -> bool {
        let functions = self.source.module.outline().functions.values();
        let start = |function: &Function| function.handles().next();
        let next = functions.get(functions.partition_point(|function| start(function) <= Some(earlier)));
        self.extent == CheckedExtent::Fragment && next.is_some_and(|next| start(next) < Some(later))
    }

    /// Returns whether any of `code` needs a block.
    fn report_outside_block(
        &self,
        code: impl Iterator<Item = Handle>,
        previous: Option<&Block>,
        log: &mut Log,
    ) -> bool {
        let source = self.source;
        // An unknown opcode may be the label that seems to be missing.
        let mut known =
            code.map(|handle| source.module.get(handle)).take_while(|code| code.entry().is_some());
        // The raw operands of a fragment are never decoded, and leave no doubt about the opcode.
        let has_known_opcode =
            |code: Instruction<'_>| code.is_readable() || self.extent == CheckedExtent::Fragment;
        let Some(first) = known.find(|&code| has_known_opcode(code) && self.needs_block(code)) else {
            return false;
        };
        let terminator = previous.and_then(|previous| previous.terminator);
        if !terminator.is_some_and(|terminator| self.has_function_between(terminator, first.handle)) {
            source.report(Check::CodeOutsideBlock, first.place(), log, || {
                let mut message = Message::new(format!("`{}` is in no block", first.name()));
                if let Some(terminator) = terminator {
                    let span = source.span(source.module.get(terminator).place());
                    message = message.related(span, "the block ends with this terminator");
                }
                message.help("a block starts with `%name = OpLabel`")
            });
        }
        true
    }

    /// `next` is the label or the `OpFunctionEnd` that follows the block.
    fn report_missing_terminator(&self, block: &Block, next: Option<Handle>, log: &mut Log) {
        let source = self.source;
        let label = block.label.map(|label| source.module.get(label));
        let last_code = source.module.each(&block.body).rfind(|&code| self.needs_block(code));
        // An unknown opcode may be the terminator.
        let Some(last) = last_code.or(label).filter(|last| last.entry().is_some()) else { return };
        match (self.extent, next) {
            (CheckedExtent::Fragment, Some(next)) if !self.has_function_between(last.handle, next) => {
                source.report(Check::MissingTerminator, source.module.get(next).place(), log, || {
                    Message::new("the block before this has no terminator")
                        .help("end it with a branch, such as `OpBranch %next`")
                });
            }
            (CheckedExtent::Fragment, _) => {}
            (CheckedExtent::WholeModule, _) => {
                source.report(Check::MissingTerminator, last.place(), log, || {
                    let label_id = label.and_then(Instruction::result);
                    let name =
                        label_id.map_or("this block".into(), |id| format!("the block {}", source.name(id)));
                    let help =
                        "end it with a branch, `OpReturn`, `OpReturnValue`, `OpKill` or `OpUnreachable`";
                    let text = format!("{name} has no terminator");
                    let message = Message::new(text).label("the block ends after this").help(help);
                    let Some(label) = label.filter(|_| last_code.is_some()) else { return message };
                    message.related(source.span(label.place()), "it starts here")
                })
            }
        }
    }
}
