//! Random compute shaders with plain branches, in which each invocation writes one word of a buffer.

#![allow(dead_code, reason = "each test crate uses a part")]

use std::fmt::Write;

use fastrand::Rng;

pub const INVOCATIONS: u32 = 8;

/// The start of such a shader, up to its first block's variables. It has no capability and no interface.
pub const PRELUDE: &str = r#"; Version: 1.3
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main"
OpExecutionMode %main LocalSize 8 1 1
OpDecorate %lane BuiltIn LocalInvocationIndex
OpDecorate %words ArrayStride 4
OpDecorate %Data Block
OpMemberDecorate %Data 0 Offset 0
OpDecorate %data DescriptorSet 0
OpDecorate %data Binding 0
%void = OpTypeVoid
%signature = OpTypeFunction %void
%bool = OpTypeBool
%u32 = OpTypeInt 32 0
%c0 = OpConstant %u32 0
%c1 = OpConstant %u32 1
%c2 = OpConstant %u32 2
%c3 = OpConstant %u32 3
%c4 = OpConstant %u32 4
%c7 = OpConstant %u32 7
%c31 = OpConstant %u32 31
%c60 = OpConstant %u32 60
%sync = OpConstant %u32 264
%words = OpTypeRuntimeArray %u32
%Data = OpTypeStruct %words
%four = OpTypeArray %u32 %c4
%counting = OpConstantComposite %four %c0 %c1 %c2 %c3
%sb_Data = OpTypePointer StorageBuffer %Data
%sb_u32 = OpTypePointer StorageBuffer %u32
%in_u32 = OpTypePointer Input %u32
%fn_u32 = OpTypePointer Function %u32
%fn_four = OpTypePointer Function %four
%data = OpVariable %sb_Data StorageBuffer
%lane = OpVariable %in_u32 Input
%main = OpFunction %void None %signature
%entry = OpLabel
"#;

const START: &str = "%scalar = OpVariable %fn_u32 Function %c7
%parts = OpVariable %fn_four Function %counting
%cells = OpVariable %fn_four Function %counting
%n = OpLoad %u32 %lane
%out = OpAccessChain %sb_u32 %data %c0 %n
%x = OpIAdd %u32 %n %c1
%y = OpIMul %u32 %n %c7
%fuel = OpCopyObject %u32 %c0
%round = OpCopyObject %u32 %c0
OpBranch %b0
";

/// A graph in which block 0 is the first. A block's first target lies further on, so every run can end.
pub struct Gotos {
    targets: Vec<Vec<usize>>,
}

impl Gotos {
    /// Blocks that go anywhere, or return.
    pub fn any(random: &mut Rng, count: usize) -> Self {
        let block = |block: usize| {
            let ways = if block + 1 == count {
                0
            } else {
                [0, 1, 1, 1, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 3, 4][random.usize(..16)]
            };
            let target = |way| match way {
                0 if random.bool() => block + 1,
                0 => random.usize(block + 1..count),
                _ => random.usize(..count),
            };
            Vec::from_iter((0..ways).map(target))
        };
        Self { targets: (0..count).map(block).collect() }
    }

    /// Every path ends at the last block.
    pub fn without_returns(random: &mut Rng, count: usize) -> Self {
        let mut gotos = Self::any(random, count);
        for (block, targets) in gotos.targets[..count - 1].iter_mut().enumerate() {
            targets.extend(targets.is_empty().then_some(block + 1));
        }
        gotos
    }

    /// For each block, the bits of those that dominate it. One that cannot be reached has all.
    fn dominators(&self) -> Vec<u128> {
        let mut sets = vec![u128::MAX; self.targets.len()];
        sets[0] = 1;
        for _ in 0..self.targets.len() {
            for (from, targets) in self.targets.iter().enumerate() {
                targets.iter().for_each(|&to| sets[to] &= sets[from] | 1 << to);
            }
        }
        sets
    }

    /// Whether a cycle is left once the edges to dominators are gone.
    pub fn is_irreducible(&self) -> bool {
        let dominators = self.dominators();
        let mut left =
            Vec::from_iter((0..self.targets.len()).filter(|&block| dominators[block] != u128::MAX));
        let goes_on = |left: &[usize], from: usize| {
            self.targets[from].iter().any(|to| left.contains(to) && dominators[from] >> to & 1 == 0)
        };
        while let Some(last) = left.iter().position(|&block| !goes_on(&left, block)) {
            left.remove(last);
        }
        !left.is_empty()
    }

    /// With reassigned names, variables, phis, and values and pointers from dominating blocks.
    pub fn shader(&self, random: &mut Rng) -> String {
        self.text(random, "OpStore %out %x\nOpReturn\n", "")
    }

    /// Every invocation goes through the graph three times, and waits at a barrier after each.
    pub fn shader_with_barrier(&self, random: &mut Rng) -> String {
        let last = "OpControlBarrier %c2 %c2 %sync
            %round = OpIAdd %u32 %round %c1
            %fuel = OpCopyObject %u32 %c0
            %again = OpULessThan %bool %round %c3
            OpBranchConditional %again %top %done
            %done = OpLabel
            OpStore %out %x
            OpReturn\n";
        self.text(random, last, "OpBranch %top\n%top = OpLabel\n")
    }

    fn text(&self, random: &mut Rng, ending: &str, lead: &str) -> String {
        let (dominators, mut blocks) = (self.dominators(), Vec::new());
        for (b, targets) in self.targets.iter().enumerate() {
            let mut text = format!("%b{b} = OpLabel\n");
            let parents = (0..self.targets.len()).filter(|&from| self.targets[from].contains(&b));
            let mut incoming =
                String::from_iter(parents.map(|from| {
                    format!(" {} %b{from}", ["%y".into(), format!("%v{from}")][random.usize(..2)])
                }));
            if b == 0 {
                incoming += if lead.is_empty() { " %n %entry" } else { " %n %top" };
            }
            let is_reached = dominators[b] != u128::MAX;
            match is_reached && random.bool() {
                true => {
                    writeln!(text, "%p{b} = OpPhi %u32{incoming}\n%x = OpBitwiseXor %u32 %x %p{b}").unwrap()
                }
                false => writeln!(text, "%x = OpIMul %u32 %x %c31").unwrap(),
            }
            let above = Vec::from_iter(
                (0..self.targets.len()).filter(|&it| is_reached && it != b && dominators[b] >> it & 1 == 1),
            );
            for step in 0..random.usize(1..4) {
                let (t, part) = (format!("%t{b}_{step}"), random.u8(..4));
                let statement = match (random.u8(..9), random.choice(&above)) {
                    (0, _) => "OpStore %scalar %y".into(),
                    (1, _) => format!("{t} = OpLoad %u32 %scalar\n%x = OpIAdd %u32 %x {t}"),
                    (2, _) => format!("{t} = OpAccessChain %fn_u32 %parts %c{part}\nOpStore {t} %x"),
                    (3, _) => format!("{t} = OpAccessChain %fn_u32 %parts %c{part}\n%y = OpLoad %u32 {t}"),
                    (4, Some(above)) => format!("%y = OpIAdd %u32 %y %v{above}"),
                    (5, Some(above)) => format!(
                        "{t} = OpLoad %u32 %cell{above}\nOpStore %cell{above} %x\n%x = OpISub %u32 %x {t}"
                    ),
                    (6, _) => "%y = OpIAdd %u32 %y %x".into(),
                    _ => "%x = OpIAdd %u32 %x %y".into(),
                };
                writeln!(text, "{statement}").unwrap();
            }
            writeln!(
                text,
                "%fuel = OpIAdd %u32 %fuel %c1\n%v{b} = OpIAdd %u32 %x %fuel\n%low = OpUMod %u32 %v{b} %c7
                %index = OpBitwiseAnd %u32 %low %c3\n%cell{b} = OpAccessChain %fn_u32 %cells %index
                %has_fuel = OpULessThan %bool %fuel %c60\n%way{b} = OpSelect %u32 %has_fuel %index %c0"
            )
            .unwrap();
            text += &match targets[..] {
                [] => ending.into(),
                [only] => format!("OpBranch %b{only}\n"),
                [on, other] if random.bool() => {
                    format!("%c = OpULessThan %bool %way{b} %c2\nOpBranchConditional %c %b{on} %b{other}\n")
                }
                [on, other] => {
                    format!("%c = OpULessThan %bool %c1 %way{b}\nOpBranchConditional %c %b{other} %b{on}\n")
                }
                [on, ref others @ ..] => {
                    let cases =
                        String::from_iter(others.iter().zip(1..).map(|(to, case)| format!(" {case} %b{to}")));
                    format!("OpSwitch %way{b} %b{on}{cases}\n")
                }
            };
            blocks.push(text);
        }
        if random.bool() {
            random.shuffle(&mut blocks);
        }
        [
            PRELUDE,
            &START.replace("OpBranch %b0\n", &format!("{lead}OpBranch %b0\n")),
            &blocks.concat(),
            "OpFunctionEnd\n",
        ]
        .concat()
    }
}

/// The instructions of a module that have an opcode.
pub fn count(words: &[u32], opcode: rspirv::spirv::Op) -> usize {
    let starts = std::iter::successors(Some(5), |&at| Some(at + (*words.get(at)? >> 16) as usize));
    starts.filter(|&at| words.get(at).is_some_and(|&first| first & 0xffff == opcode as u32)).count()
}
