//! The analyses against their definitions.

use std::collections::BTreeSet;

use super::dominators::Dominators;
use super::loops::Loops;
use super::{ControlFlow, Decorations, Type};
use crate::module::{BlockIndex, FunctionIndex, Module};
use spirv_asm_core::disassemble::Binary;
use spirv_asm_core::grammar::Enumerant;
use spirv_asm_core::id::Id;
use spirv_asm_core::lookup::Key;
use spirv_asm_core::number::Scalar;

/// A module whose ids have the numbers of the text.
pub(crate) fn module(text: &str) -> Module {
    let assembly = spirv_asm::Assembler::new().preserve_numeric_ids(true).assemble(text).unwrap();
    Module::from_binary(&Binary::from_words(assembly.words()).unwrap())
}

pub(crate) fn id(module: &Module, number: u32) -> Id {
    module.ids().find(|&id| module.number(id).0 == number).unwrap()
}

type Successors = Vec<Vec<usize>>;

fn flow(successors: &Successors) -> ControlFlow {
    let edges = successors.iter().enumerate().flat_map(|(from, all)| all.iter().map(move |&to| (from, to)));
    ControlFlow::from_edges(
        successors.len(),
        edges.map(|(from, to)| (BlockIndex::new(from), BlockIndex::new(to))),
    )
}

fn random_graphs() -> impl Iterator<Item = Successors> {
    let mut random = fastrand::Rng::with_seed(1);
    (0..1500).map(move |_| {
        let count = random.usize(1..14);
        (0..count).map(|_| (0..random.usize(..4)).map(|_| random.usize(..count)).collect()).collect()
    })
}

/// The blocks on the paths from `start` that do not pass `avoided`.
fn reached(successors: &Successors, start: usize, avoided: Option<usize>) -> BTreeSet<usize> {
    let mut seen = BTreeSet::new();
    let mut pending = vec![start];
    while let Some(block) = pending.pop() {
        if Some(block) != avoided && seen.insert(block) {
            pending.extend(&successors[block]);
        }
    }
    seen
}

#[test]
fn a_dominator_is_on_every_path_from_the_entry() {
    for successors in random_graphs() {
        let dominators = Dominators::of(&flow(&successors));
        let reachable = reached(&successors, 0, None);
        let dominates = |a, b| reachable.contains(&b) && !reached(&successors, 0, Some(a)).contains(&b);
        for block in 0..successors.len() {
            for other in 0..successors.len() {
                let ours = dominators.dominates(BlockIndex::new(other), BlockIndex::new(block));
                assert_eq!(ours, dominates(other, block), "{other} {block} {successors:?}");
            }
            let strict: Vec<_> =
                (0..successors.len()).filter(|&other| other != block && dominates(other, block)).collect();
            let nearest = strict.iter().copied().find(|&low| strict.iter().all(|&high| dominates(high, low)));
            assert_eq!(
                dominators.immediate(BlockIndex::new(block)).map(Key::index),
                nearest,
                "{successors:?}"
            );
        }
    }
}

#[test]
fn a_loop_holds_what_reaches_a_back_edge_without_passing_its_header() {
    let mut irreducible_count = 0;
    for successors in random_graphs() {
        let flow = flow(&successors);
        let dominators = Dominators::of(&flow);
        let loops = Loops::of(&flow, &dominators);
        let is_back_edge = |from, to| dominators.dominates(BlockIndex::new(to), BlockIndex::new(from));
        let reachable = reached(&successors, 0, None);
        for (&header, &block) in reachable.iter().flat_map(|a| reachable.iter().map(move |b| (a, b))) {
            let mut sources = reachable
                .iter()
                .filter(|&&from| successors[from].contains(&header) && is_back_edge(from, header));
            let is_inside = sources
                .any(|source| block == header || reached(&successors, block, Some(header)).contains(source));
            let ours = loops.around(BlockIndex::new(block)).any(|around| around.index() == header);
            assert_eq!(ours, is_inside, "{header} {block} {successors:?}");
        }
        // A graph is reducible if it has no cycle once its back edges are gone.
        let forward = |(from, all): (usize, &Vec<usize>)| {
            all.iter().copied().filter(|&to| !is_back_edge(from, to)).collect()
        };
        let forward: Successors = successors.iter().enumerate().map(forward).collect();
        let has_cycle = reachable
            .iter()
            .any(|&from| forward[from].iter().any(|&to| reached(&forward, to, None).contains(&from)));
        assert_eq!(!loops.irreducible_edges.is_empty(), has_cycle, "{successors:?}");
        irreducible_count += usize::from(has_cycle);
    }
    assert!(irreducible_count > 100);
}

#[test]
fn deep_nesting_needs_no_deep_stack() {
    const DEPTH: usize = 100_000;
    // Block `n` heads a loop whose back edge comes from the `n`th block from the end.
    let successors = |block: usize| match block.checked_sub(DEPTH) {
        None => vec![block + 1],
        Some(past) => vec![DEPTH - 1 - past, (block + 1).min(2 * DEPTH - 1)],
    };
    let flow = flow(&(0..2 * DEPTH).map(successors).collect());
    let dominators = Dominators::of(&flow);
    assert!(dominators.dominates(BlockIndex::new(1), BlockIndex::new(2 * DEPTH - 1)));
    assert_eq!(Loops::of(&flow, &dominators).around(BlockIndex::new(DEPTH)).count(), DEPTH);
}

#[test]
fn edges_come_from_terminators_and_not_from_merge_instructions() {
    let module = module(
        "%1 = OpTypeInt 64 0  %2 = OpUndef %1  %3 = OpFunction %1 None %1
         %10 = OpLabel  OpSelectionMerge %13 None  OpSwitch %2 %12 11 %11 12 %12
         %11 = OpLabel  OpBranchConditional %2 %12 %3 11 13  OpNoLine
         %12 = OpLabel  OpReturn
         %13 = OpLabel  OpUnreachable  OpFunctionEnd",
    );
    let flow = ControlFlow::of(&module, FunctionIndex::new(0));
    let predecessors =
        |block| Vec::from_iter(flow.predecessors(BlockIndex::new(block)).iter().map(|from| from.index()));
    assert_eq!([0, 1, 2, 3].map(predecessors), [vec![], vec![0], vec![0, 1], vec![]]);
}

#[test]
fn a_group_gives_its_decorations_and_a_continuation_its_members() {
    let module = module(
        "OpDecorate %9 Offset 4  %9 = OpDecorationGroup  OpGroupMemberDecorate %9 %3 1  OpDecorate %3 Block
         %1 = OpTypeInt 32 1  %4000000000 = OpTypeBool  %3 = OpTypeStruct %1  OpTypeStructContinuedINTEL %4000000000",
    );
    let decorations = Decorations::of(&module);
    let of_struct: Vec<_> = decorations
        .on(id(&module, 3))
        .map(|applied| (applied.kind.name(), applied.member, applied.parameters))
        .collect();
    assert_eq!(of_struct, [("Offset", Some(1), &[4][..]), ("Block", None, &[])]);
    let members: Vec<_> = module.type_parts(id(&module, 3)).map(|member| module.as_type(member)).collect();
    assert_eq!(
        members,
        [Some(Type::Scalar(Scalar::Int { width: 32, signed: true })), Some(Type::Scalar(Scalar::Bool))]
    );
    assert_eq!(module.id_count(), 4);
}
