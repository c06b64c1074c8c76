//! The layout of a function's blocks, which decides where invocations reconverge.
//!
//! It is a reverse post-order in which a search visits first what must come last: a shader's merge blocks and continue targets,
//! and for a loop without a merge instruction, its exits and then its latch. A latch is an added block that all back edges pass,
//! so that no invocation starts the next trip before the others have ended this one.
//!
//! In `while (a) { if (b) continue; c; } d;` without merge instructions, the header's successors are thus `d`, the latch and `b`,
//! which gives the layout `a`, `b`, `c`, latch, `d`. A cycle with several entries is no loop here, and reconverges by chance.

use spirv_asm_core::grammar::op;
use spirv_asm_core::lookup::{DenseMap, Key};
use spirv_asm_ir::{BlockIndex, ControlFlow, Dominators, FunctionIndex, Loops, Module};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Node {
    Block(BlockIndex),
    /// That of the loop with this header.
    Latch(BlockIndex),
}

pub(super) struct Layout {
    pub dominators: Dominators,
    /// The blocks that can be reached, and the latches.
    pub order: Vec<Node>,
    has_latch: DenseMap<BlockIndex, bool>,
}

impl Layout {
    /// A kernel's merge instructions are only hints.
    pub fn of(module: &Module, function: FunctionIndex, is_kernel: bool) -> Self {
        let flow = ControlFlow::of(module, function);
        let dominators = Dominators::of(&flow);
        let loops = Loops::of(&flow, &dominators);
        let outline = module.outline();
        let blocks = &outline.functions[function].blocks;
        let mut successors = DenseMap::filled(blocks.len(), Vec::new());
        let mut has_latch = DenseMap::filled(blocks.len(), false);
        for (block, code) in blocks.iter() {
            let merge = module.each(&code.body).rfind(|last| !last.only_describes());
            let labels = merge
                .filter(|merge| merge.opcode().is_merge() && !is_kernel)
                .into_iter()
                .flat_map(|merge| merge.labels());
            successors[block].extend(
                labels.filter_map(|label| outline.block_named(module, function, label.id)).map(Node::Block),
            );
            let has_loop_merge = !is_kernel && merge.is_some_and(|merge| merge.opcode() == op::LoopMerge);
            has_latch[block] = loops.is_header(block) && !has_loop_merge;
        }
        let mut layout = Self { dominators, order: Vec::new(), has_latch };
        // An exit counts for the outermost loop that it leaves, and so comes after all those inside.
        let nesting = Nesting::of(&loops, &layout.dominators, blocks.len());
        for &block in &layout.dominators.reverse_post_order {
            for &target in flow.successors(block) {
                let is_back_edge = layout.dominators.dominates(target, block);
                let staying_in = if is_back_edge { Some(target) } else { loops.holding(target) };
                if let Some(left) =
                    nesting.outermost_within(block, staying_in).filter(|&left| layout.has_latch[left])
                {
                    successors[left].push(layout.target(block, target));
                }
            }
        }
        for block in blocks.keys() {
            successors[block].extend(layout.has_latch[block].then_some(Node::Latch(block)));
            successors[block]
                .extend(flow.successors(block).iter().rev().map(|&target| layout.target(block, target)));
        }
        layout.order = reverse_post_order(&successors);
        layout
            .order
            .retain(|&(Node::Block(block) | Node::Latch(block))| layout.dominators.is_reachable(block));
        layout.drop_needless_latches(&flow);
        layout
    }

    /// Where a branch between two blocks goes first.
    pub fn target(&self, from: BlockIndex, to: BlockIndex) -> Node {
        if self.has_latch[to] && self.dominators.dominates(to, from) {
            Node::Latch(to)
        } else {
            Node::Block(to)
        }
    }

    /// A latch does nothing if it directly follows the only block that leads to it.
    fn drop_needless_latches(&mut self, flow: &ControlFlow) {
        for pair in self.order.windows(2) {
            if let [Node::Block(last), Node::Latch(header)] = *pair {
                let mut sources = flow
                    .predecessors(header)
                    .iter()
                    .filter(|&&source| self.dominators.dominates(header, source));
                self.has_latch[header] = sources.any(|&source| source != last);
            }
        }
        self.order.retain(|&node| !matches!(node, Node::Latch(header) if !self.has_latch[header]));
    }
}

/// Finds a loop around a block by its depth, in logarithmic time.
struct Nesting<'l> {
    loops: &'l Loops,
    /// For each header: how many loops hold it, its own included, and a header further out, as in Myers's random-access lists.
    places: DenseMap<BlockIndex, (usize, BlockIndex)>,
}

impl<'l> Nesting<'l> {
    fn of(loops: &'l Loops, dominators: &Dominators, block_count: usize) -> Self {
        let mut places = DenseMap::filled(block_count, (0, BlockIndex::new(0)));
        for &header in dominators.reverse_post_order.iter().filter(|&&block| loops.is_header(block)) {
            places[header] = loops.holding(header).map_or((1, header), |outer| {
                let (depth, skip) = places[outer];
                let (skip_depth, further) = places[skip];
                (depth + 1, if depth + places[further].0 == 2 * skip_depth { further } else { outer })
            });
        }
        Self { loops, places }
    }

    /// The outermost loop around `block` that lies deeper than the loop `outer`.
    fn outermost_within(&self, block: BlockIndex, outer: Option<BlockIndex>) -> Option<BlockIndex> {
        let wanted = outer.map_or(0, |outer| self.places[outer].0) + 1;
        let mut header = self.loops.around(block).next()?;
        while let (depth, skip) = self.places[header]
            && depth > wanted
        {
            header = if self.places[skip].0 >= wanted { skip } else { self.loops.holding(header)? };
        }
        (self.places[header].0 == wanted).then_some(header)
    }
}

fn reverse_post_order(successors: &DenseMap<BlockIndex, Vec<Node>>) -> Vec<Node> {
    let entry = BlockIndex::new(0);
    let mut is_seen = DenseMap::filled(successors.len(), false);
    let mut is_latch_seen = DenseMap::filled(successors.len(), false);
    is_seen[entry] = true;
    let mut path = vec![(entry, successors[entry].iter())];
    let mut order = Vec::new();
    while let Some((block, rest)) = path.last_mut() {
        match rest.next() {
            Some(&Node::Block(next)) if !std::mem::replace(&mut is_seen[next], true) => {
                path.push((next, successors[next].iter()));
            }
            Some(&Node::Latch(header)) if !std::mem::replace(&mut is_latch_seen[header], true) => {
                order.push(Node::Latch(header));
            }
            Some(_) => {}
            None => {
                order.push(Node::Block(*block));
                path.pop();
            }
        }
    }
    order.reverse();
    order
}
