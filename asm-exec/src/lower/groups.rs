//! The operations across a subgroup or a workgroup. Only the active invocations take part, and an inactive one reads as zero.

use std::sync::Arc;

use super::operands::Operands;
use super::values::{Number, Numbers, Word, words};
use super::{Lowered, Lowering, Outcome, malformed, refuse};
use crate::code::{Collective, Group, GroupScope, Operation};
use crate::finding::Forbidden;
use crate::math::Function;
use crate::math::integers::{IntegerType, known};
use spirv_asm_core::grammar::{GroupOperation, Opcode, op};
use spirv_asm_core::number::{Scalar, low_bits};

/// The invocations of a quad.
const QUAD: usize = 4;
/// The words of a ballot.
const BALLOT_WORDS: usize = 4;

/// The ballot that an invocation has in the operands from `first` on, without the bits beyond the group.
fn ballot_of(group: &Group, first: usize, invocation: usize) -> u128 {
    let bits =
        (0..BALLOT_WORDS).map(|word| u128::from(group.operand(first + word, invocation)) << (32 * word));
    bits.fold(0, |all, word| all | word) & below(group.size)
}

/// The bits of the invocations before this one.
fn below(invocation: usize) -> u128 {
    !u128::MAX.unbounded_shl(invocation as u32)
}

/// The ballot of the active invocations for which `votes` is true.
fn ballot(group: &Group, votes: impl Fn(usize) -> bool) -> u128 {
    group
        .active
        .iter()
        .filter(|&&voter| votes(voter))
        .fold(0, |all, &voter| all | 1u128.unbounded_shl(voter as u32))
}

/// Combines the first operand over each run of `cluster` invocations.
fn combine(group: &mut Group, function: &Function, identity: u64, operation: GroupOperation, cluster: usize) {
    let Group { active, operands, results, .. } = group;
    for members in active.chunk_by(|a, b| a / cluster == b / cluster) {
        let mut so_far = None;
        for &member in members {
            let before = so_far.unwrap_or(identity);
            let after =
                so_far.map_or(operands[member], |earlier| function.apply(&[earlier, operands[member]]));
            results[member] = if operation == GroupOperation::ExclusiveScan { before } else { after };
            so_far = Some(after);
        }
        if matches!(operation, GroupOperation::Reduce | GroupOperation::ClusteredReduce) {
            for &member in members {
                results[member] = so_far.unwrap_or(identity);
            }
        }
    }
}

/// Combines the first operand over the invocations in each one's ballot, which follows it.
fn combine_partitions(group: &mut Group, function: &Function, identity: u64, operation: GroupOperation) {
    group.give(0, |group, own| {
        let members = ballot_of(group, 1, own) & counted_by(operation, own);
        let values = group.active.iter().filter(|&&member| members.unbounded_shr(member as u32) & 1 != 0);
        values
            .map(|&member| group.operand(0, member))
            .reduce(|a, b| function.apply(&[a, b]))
            .unwrap_or(identity)
    });
}

/// The bits of the invocations that count for one in a scan or a reduction.
fn counted_by(operation: GroupOperation, own: usize) -> u128 {
    match operation {
        GroupOperation::InclusiveScan | GroupOperation::PartitionedInclusiveScanEXT => below(own + 1),
        GroupOperation::ExclusiveScan | GroupOperation::PartitionedExclusiveScanEXT => below(own),
        _ => u128::MAX,
    }
}

impl<'m> Lowering<'m> {
    /// Returns `count` results of this width. `why_undefined` is for the invocations that the function leaves without them.
    pub(super) fn collective(
        &mut self,
        scope: GroupScope,
        operands: &[Number],
        (count, width): (usize, u32),
        why_undefined: Option<&'static str>,
        function: impl Fn(&mut Group) + Send + Sync + 'static,
    ) -> Vec<Number> {
        self.wait_for_group(scope);
        let operands = operands.iter().map(|&operand| self.pair(operand)).collect();
        let (results, numbers) = (0..count).map(|_| self.new_number(width)).unzip();
        let undefined = why_undefined.and_then(|why| self.undefined_number(width, why));
        self.emit(Operation::Collective(Box::new(Collective {
            scope,
            operands,
            results,
            function: Arc::new(function),
            undefined,
        })));
        numbers
    }

    /// The function with which an instruction combines values, and its identity. `None` if it is no such instruction.
    #[rustfmt::skip]
    fn combiner(&self, opcode: Opcode, scalar: Scalar) -> Option<(Function, u64)> {
        use op::*;
        let width = scalar.width();
        let ones = low_bits(u64::MAX, width);
        let [signed, unsigned] = [IntegerType::signed(width), IntegerType::unsigned(width)];
        let float = self.float(scalar).ok();
        #[allow(non_upper_case_globals)]
        Some(match opcode {
            GroupIAdd | GroupNonUniformIAdd | GroupIAddNonUniformAMD => (known(IAdd, width), 0),
            GroupIMulKHR | GroupNonUniformIMul => (known(IMul, width), 1),
            GroupUMin | GroupNonUniformUMin | GroupUMinNonUniformAMD => (unsigned.minimum(), ones),
            GroupUMax | GroupNonUniformUMax | GroupUMaxNonUniformAMD => (unsigned.maximum(), 0),
            GroupSMin | GroupNonUniformSMin | GroupSMinNonUniformAMD => (signed.minimum(), ones >> 1),
            GroupSMax | GroupNonUniformSMax | GroupSMaxNonUniformAMD => (signed.maximum(), (ones >> 1) + 1),
            GroupFAdd | GroupNonUniformFAdd | GroupFAddNonUniformAMD => (float?.add(), 0),
            GroupFMulKHR | GroupNonUniformFMul => (float?.multiply(), float?.bits(1.0)),
            GroupFMin | GroupNonUniformFMin | GroupFMinNonUniformAMD => (float?.minimum(), float?.bits(f64::INFINITY)),
            GroupFMax | GroupNonUniformFMax | GroupFMaxNonUniformAMD => (float?.maximum(), float?.bits(-f64::INFINITY)),
            GroupBitwiseAndKHR | GroupLogicalAndKHR | GroupNonUniformBitwiseAnd | GroupNonUniformLogicalAnd
            | GroupAll | GroupNonUniformAll | SubgroupAllKHR | GroupNonUniformQuadAllKHR => (known(BitwiseAnd, width), ones),
            GroupBitwiseOrKHR | GroupLogicalOrKHR | GroupNonUniformBitwiseOr | GroupNonUniformLogicalOr
            | GroupAny | GroupNonUniformAny | SubgroupAnyKHR | GroupNonUniformQuadAnyKHR => (known(BitwiseOr, width), 0),
            GroupBitwiseXorKHR | GroupLogicalXorKHR | GroupNonUniformBitwiseXor | GroupNonUniformLogicalXor => {
                (known(BitwiseXor, width), 0)
            }
            _ => return None,
        })
    }

    pub(super) fn group(&mut self, operands: &Operands<'m>) -> Outcome {
        let opcode = operands.opcode;
        if !["OpGroup", "OpSubgroup"].iter().any(|family| operands.instruction.name().starts_with(family)) {
            return Ok(None);
        }
        let has_scope = operands.instruction.scopes().next().is_some();
        let scope = if has_scope { self.scope_of(operands)? } else { GroupScope::Subgroup };
        if operands.instruction.name().contains("Quad") && (self.modes.subgroup_size as usize) < QUAD {
            return refuse(format!("a quad operation in subgroups of fewer than {QUAD} invocations"));
        }
        let arguments = operands.ids.iter().skip(has_scope.into()).map(|operand| self.numbers(operand.id));
        let Ok(arguments) = arguments.collect::<Lowered<Vec<_>>>() else { return Ok(None) };
        let Some((value, rest)) = arguments.split_first() else {
            let elect = |group: &mut Group| group.give(0, |group, own| (own == group.active[0]).into());
            return Ok((opcode == op::GroupNonUniformElect)
                .then(|| words(1, &self.collective(scope, &[], (1, 1), None, elect))));
        };
        let extra = Vec::from_iter(rest.iter().flat_map(|numbers| &numbers.parts).copied());
        let operation = operands.instruction.enumerant().unwrap_or(GroupOperation::Reduce);
        if let Some(combiner) = self.combiner(opcode, value.scalar) {
            let is_of_quad = matches!(opcode, op::GroupNonUniformQuadAllKHR | op::GroupNonUniformQuadAnyKHR);
            let extra = if is_of_quad { vec![Number::of(QUAD as u64)] } else { extra };
            return self
                .reduction(
                    scope,
                    combiner,
                    if is_of_quad { GroupOperation::ClusteredReduce } else { operation },
                    value,
                    &extra,
                )
                .map(Some);
        }
        if let Some(source) = source_of(opcode, self.launch.local) {
            return Ok(Some(self.shuffle(scope, source, value, &extra)));
        }
        match opcode {
            op::GroupNonUniformAllEqual | op::SubgroupAllEqualKHR | op::GroupNonUniformPartitionEXT => {
                self.comparison(scope, opcode == op::GroupNonUniformPartitionEXT, value).map(Some)
            }
            op::GroupNonUniformBallot | op::SubgroupBallotKHR => {
                let function = |group: &mut Group| {
                    let votes = ballot(group, |voter| group.operand(0, voter) != 0);
                    for word in 0..BALLOT_WORDS {
                        group.give(word, |_, _| (votes >> (32 * word)) as u64);
                    }
                };
                Ok(Some(words(
                    32,
                    &self.collective(scope, &[value.first()], (BALLOT_WORDS, 32), None, function),
                )))
            }
            _ => self.ballot_query(scope, operands, operation, &[&value.parts[..], &extra].concat()),
        }
    }

    fn reduction(
        &mut self,
        scope: GroupScope,
        (function, identity): (Function, u64),
        operation: GroupOperation,
        value: &Numbers,
        extra: &[Number],
    ) -> Lowered<Vec<Word>> {
        let (cluster, partition) = match (operation, extra) {
            (GroupOperation::Reduce | GroupOperation::InclusiveScan | GroupOperation::ExclusiveScan, _) => {
                (Some(u32::MAX.into()), &[][..])
            }
            (GroupOperation::ClusteredReduce, [size]) => {
                (Some(size.constant().filter(|&size| size > 0).ok_or_else(malformed)?), &[][..])
            }
            (_, [_, _, _, _]) => (None, extra),
            _ => return Err(malformed()),
        };
        let group_size = if scope == GroupScope::Subgroup { self.modes.subgroup_size } else { u32::MAX };
        if operation == GroupOperation::ClusteredReduce && cluster > Some(group_size.into()) {
            self.forbid(Word::Constant(1), Forbidden::LargeCluster);
        }
        let mut results = Vec::new();
        for &part in &value.parts {
            let function = function.clone();
            results.extend(self.collective(
                scope,
                &[&[part], partition].concat(),
                (1, value.width()),
                None,
                move |group| match cluster {
                    Some(cluster) => {
                        combine(group, &function, identity, operation, cluster.min(u32::MAX.into()) as usize)
                    }
                    None => combine_partitions(group, &function, identity, operation),
                },
            ));
        }
        Ok(words(value.width(), &results))
    }

    fn shuffle(&mut self, scope: GroupScope, source: Source, value: &Numbers, extra: &[Number]) -> Vec<Word> {
        let count = value.parts.len();
        let mut operands =
            Vec::from_iter((0..3).map(|position| extra.get(position).copied().unwrap_or(Number::ZERO)));
        operands.extend(&value.parts);
        let why = "the value of an invocation that is inactive or outside the group is undefined";
        let results = self.collective(scope, &operands, (count, value.width()), Some(why), move |group| {
            for position in 0..group.active.len() {
                let own = group.active[position];
                let parameters = [0, 1, 2].map(|position| group.operand(position, own).min(u32::MAX.into()));
                let source = source(group, own as u64, parameters).try_into().unwrap_or(usize::MAX);
                for part in 0..count {
                    group.results[part * group.size + own] = group.operand(3 + part, source);
                }
                group.sources.push(source);
                if !group.is_active(source) {
                    group.without_result.push(own);
                }
            }
        });
        words(value.width(), &results)
    }

    /// Whether all have the same value, or else the ballot of those that have one's own.
    fn comparison(&mut self, scope: GroupScope, gives_ballot: bool, value: &Numbers) -> Lowered<Vec<Word>> {
        let equal = match value.scalar {
            Scalar::Float(format) => self.modes.float(format).basic(op::FOrdEqual).ok_or_else(malformed)?,
            _ => known(op::IEqual, value.width()),
        };
        let count = value.parts.len();
        let agree = move |group: &Group, a, b| {
            (0..count).all(|part| equal.apply(&[group.operand(part, a), group.operand(part, b)]) != 0)
        };
        let results = self.collective(
            scope,
            &value.parts,
            (if gives_ballot { BALLOT_WORDS } else { 1 }, 32),
            None,
            move |group| {
                if !gives_ballot {
                    let are_equal =
                        group.active[1..].iter().all(|&other| agree(group, group.active[0], other));
                    return group.give(0, |_, _| are_equal.into());
                }
                for word in 0..BALLOT_WORDS {
                    group.give(word, |group, own| {
                        (ballot(group, |other| other == own || agree(group, own, other)) >> (32 * word))
                            as u64
                    });
                }
            },
        );
        Ok(words(32, &results))
    }

    /// The instructions that read a ballot. `values` are its words, and then any index.
    fn ballot_query(
        &mut self,
        scope: GroupScope,
        operands: &Operands<'m>,
        operation: GroupOperation,
        values: &[Number],
    ) -> Outcome {
        let query: fn(u128, usize, u64, GroupOperation) -> u64 = match operands.opcode {
            op::GroupNonUniformInverseBallot => |bits, own, _, _| bits.unbounded_shr(own as u32) as u64 & 1,
            op::GroupNonUniformBallotBitExtract => {
                |bits, _, index, _| bits.unbounded_shr(index.min(128) as u32) as u64 & 1
            }
            op::GroupNonUniformBallotBitCount => {
                |bits, own, _, operation| (bits & counted_by(operation, own)).count_ones().into()
            }
            op::GroupNonUniformBallotFindLSB => {
                |bits, _, _, _| if bits == 0 { u64::MAX } else { bits.trailing_zeros().into() }
            }
            op::GroupNonUniformBallotFindMSB => {
                |bits, _, _, _| bits.checked_ilog2().map_or(u64::MAX, u64::from)
            }
            _ => return Ok(None),
        };
        let width = self.types.scalar(operands.result_type()?)?.width();
        let values = Vec::from_iter(
            (0..=BALLOT_WORDS).map(|position| values.get(position).copied().unwrap_or(Number::ZERO)),
        );
        let opcode = operands.opcode;
        let why = match opcode {
            op::GroupNonUniformBallotBitExtract => "a bit beyond the subgroup is undefined",
            _ => "this is undefined for a ballot without any bit",
        };
        let results = self.collective(scope, &values, (1, width), Some(why), move |group| {
            group.leave_undefined(|group, own| match opcode {
                op::GroupNonUniformBallotBitExtract => group.operand(BALLOT_WORDS, own) >= group.size as u64,
                op::GroupNonUniformBallotFindLSB | op::GroupNonUniformBallotFindMSB => {
                    ballot_of(group, 0, own) == 0
                }
                _ => false,
            });
            group.give(0, |group, own| {
                low_bits(
                    query(ballot_of(group, 0, own), own, group.operand(BALLOT_WORDS, own), operation),
                    width,
                )
            });
        });
        Ok(Some(words(width, &results)))
    }
}

/// The invocation whose value one takes, from its own position and the instruction's further operands, of 32 bits each.
type Source = Box<dyn Fn(&Group, u64, [u64; 3]) -> u64 + Send + Sync>;

fn source_of(opcode: Opcode, [width, height, _]: [u32; 3]) -> Option<Source> {
    Some(match opcode {
        op::GroupNonUniformBroadcastFirst | op::SubgroupFirstInvocationKHR => {
            Box::new(|group, _, _| group.active[0] as u64)
        }
        op::GroupNonUniformBroadcast | op::GroupNonUniformShuffle | op::SubgroupReadInvocationKHR => {
            Box::new(|_, _, [id, ..]| id)
        }
        op::GroupBroadcast => {
            Box::new(move |_, _, [x, y, z]| x + u64::from(width) * (y + u64::from(height) * z))
        }
        op::GroupNonUniformShuffleXor => Box::new(|_, own, [mask, ..]| own ^ mask),
        op::GroupNonUniformShuffleUp => Box::new(|_, own, [delta, ..]| own.wrapping_sub(delta)),
        op::GroupNonUniformShuffleDown => Box::new(|_, own, [delta, ..]| own + delta),
        op::GroupNonUniformQuadBroadcast => {
            Box::new(
                |_, own, [index, ..]| {
                    if index < QUAD as u64 { own - own % QUAD as u64 + index } else { u64::MAX }
                },
            )
        }
        op::GroupNonUniformQuadSwap => Box::new(|_, own, [direction, ..]| own ^ (direction + 1)),
        op::GroupNonUniformRotateKHR => Box::new(|group, own, [delta, cluster, _]| {
            let size = if cluster == 0 { group.size as u64 } else { cluster };
            own - own % size + (own + delta) % size
        }),
        _ => return None,
    })
}
