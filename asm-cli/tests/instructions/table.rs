//! The rows of the type table, and cases for those that only compute a value from values.

use std::collections::BTreeMap;

use spirv_asm_compile::{Assembler, Options, load};
use spirv_asm_core::grammar::{Entry, Enumerant, GlslStd450, Kind, Opcode, OpenClStd, Quantifier, op};
use spirv_asm_core::id::Id;
use spirv_asm_core::number::Scalar;
use spirv_asm_ir::Module;
use spirv_asm_ir::{Constraint, Derived, Numbers, Rule, Site, Slot, Types};

use crate::case::{Api, Case, scalar_count, scalars, type_name};
use crate::module;

pub struct Row {
    pub entry: &'static Entry,
    /// The name of its extended instruction set.
    pub set: Option<&'static str>,
    rule: &'static Rule,
}

/// A module that declares the candidate types, and has instructions to which any rule can be applied.
fn probe() -> Module {
    let mut text = String::from("; spvasm: --infer\n");
    for scalar in scalars() {
        let columns: &[u8] = if scalar.is_float() { &[0, 2, 3, 4] } else { &[0] };
        for &columns in columns {
            for count in if columns == 0 { 1..=4 } else { 2..=4 } {
                let name = type_name(Numbers { scalar, count, columns });
                text += &format!("%some_{name} = OpUndef %{name}\n");
            }
        }
    }
    text += "%a = OpUndef %u32  %b = OpUndef %u32  %c = OpUndef %u32  %d = OpUndef %u32
        %main = OpFunction %void None _
        %operands = OpCompositeConstruct %v4u32 %a %b %c %d
        %glsl = OpExtInst _ \"GLSL.std.450\" SAbs %a
        %opencl = OpExtInst _ \"OpenCL.std\" s_abs %a
        OpReturn  OpFunctionEnd";
    load("probe", text.as_bytes(), &Options::of(&Assembler::new())).unwrap().module
}

pub fn rows() -> Vec<Row> {
    let core =
        |opcode: Opcode| Some(Row { entry: opcode.entry()?, set: None, rule: Rule::of_opcode(opcode)? });
    let mut rows = Vec::from_iter(Opcode::all().filter_map(core));
    let probe = probe();
    let calls = probe.instructions().filter(|instruction| instruction.opcode() == op::ExtInst);
    for (call, table) in calls.zip([GlslStd450::table(), OpenClStd::table()]) {
        let extended = |entry: &'static Entry| {
            Some(Row { entry, set: Some(table.name), rule: Rule::of_extended(call, entry.value)? })
        };
        rows.extend(table.entries.iter().filter_map(extended));
    }
    rows
}

impl Row {
    /// The number of operands, if they and the result are all plain values.
    fn arity(&self) -> Option<u16> {
        let required = self.entry.operands.iter().filter(|operand| {
            matches!(operand.quantifier, Quantifier::One)
                && !matches!(operand.kind, Kind::ResultType | Kind::Result)
        });
        let arity = required.clone().count() as u16;
        let is_value = |slot| {
            use Constraint::{Any, Numbers, Same};
            matches!(
                self.rule.want(slot),
                Any | Same(_) | Numbers(_) | Constraint::Derived(Derived::SameBits)
            )
        };
        let is_plain = required.clone().all(|operand| matches!(operand.kind, Kind::Id))
            && !self.entry.operands.iter().any(|operand| operand.is_repeated())
            && slots(arity).all(is_value);
        (is_plain && arity > 0).then_some(arity)
    }

    fn apis(&self) -> &'static [Api] {
        match self.set {
            None => &[Api::Shader, Api::Kernel],
            Some("OpenCL.std") => &[Api::Kernel],
            Some(_) => &[Api::Shader],
        }
    }

    /// The rules take any float for these, and OpenCL.std only 32 bits.
    fn is_single_precision(&self) -> bool {
        ["half_", "native_", "fast_"].iter().any(|prefix| self.entry.name.starts_with(prefix))
    }

    fn case(&self, api: Api, signature: &[Numbers]) -> Case {
        let name = self.entry.name;
        let names = Vec::from_iter(signature.iter().copied().map(type_name));
        let result = &names[0];
        let mut code = match self.set {
            Some(set) => format!("$r = OpExtInst %{result} \"{set}\" {name}"),
            None => format!("$r = {name} %{result}"),
        };
        for (position, operand) in ('a'..).zip(&names[1..]) {
            code += &format!(" @{position}_{operand}{}", domain(name, position, signature[1]));
        }
        code += &format!("\nout {result} $r");
        Case { api, instruction: name.into(), variant: names.join(" "), code }
    }
}

fn slots(arity: u16) -> impl Iterator<Item = Slot> {
    [Slot::Result].into_iter().chain((0..arity).map(Slot::Operand))
}

/// The suffix for an input of which most values would be undefined, or could crash a driver.
fn domain(instruction: &str, position: char, first: Numbers) -> String {
    let width = first.scalar.width();
    match (instruction, position) {
        ("OpUDiv" | "OpUMod", 'b') => "_divisor".into(),
        ("OpSDiv" | "OpSRem" | "OpSMod", 'b') => "_sdivisor".into(),
        ("OpShiftLeftLogical" | "OpShiftRightLogical" | "OpShiftRightArithmetic", 'b') => {
            format!("_below{width}")
        }
        ("OpBitFieldSExtract" | "OpBitFieldUExtract", 'b' | 'c') | ("OpBitFieldInsert", 'c' | 'd') => {
            format!("_below{}", width + 1)
        }
        ("OpVectorExtractDynamic", 'b') | ("OpVectorInsertDynamic", 'c') => format!("_below{}", first.count),
        ("MatrixInverse", _) => "_exact".into(),
        _ => String::new(),
    }
}

/// Every list of a result type and operand types that a rule admits.
fn signatures(site: Site<'_>, arity: u16, candidates: &[(Id, Numbers)]) -> Vec<Vec<Numbers>> {
    let operands = Vec::from_iter(site.operands().map(|(_, operand)| operand.id));
    // A type that `Types` does not know passes every rule. It stands in the slots that are still open.
    let unknown = site.instruction.result().unwrap();
    let mut admitted: Vec<Vec<(Id, Numbers)>> = vec![Vec::new()];
    for _ in slots(arity) {
        let longer =
            |start: &Vec<_>| Vec::from_iter(candidates.iter().map(|&next| [&start[..], &[next]].concat()));
        admitted = Vec::from_iter(admitted.iter().flat_map(longer).filter(|chosen| {
            for (index, &operand) in operands.iter().enumerate() {
                site.types.assume(operand, chosen.get(index + 1).map_or(unknown, |&(id, _)| id));
            }
            let site = Site { result_type: Some(chosen[0].0), ..site };
            slots(arity).zip(chosen).all(|(slot, &(id, _))| site.admits(slot, id))
        }));
    }
    admitted.iter().map(|chosen| chosen.iter().map(|&(_, numbers)| numbers).collect()).collect()
}

fn is_signed(numbers: Numbers) -> bool {
    matches!(numbers.scalar, Scalar::Int { signed: true, .. })
}

/// The smallest valid case for each pair of widths of the result and the first operand, and one of any vectors or
/// matrices, in which widths and signs may be mixed.
fn choose(row: &Row, api: Api, mut signatures: Vec<Vec<Numbers>>) -> Vec<Case> {
    let size = |signature: &Vec<Numbers>| signature.iter().copied().map(scalar_count).sum::<usize>();
    signatures.retain(|signature| api == Api::Shader || !signature.iter().copied().any(is_signed));
    signatures.retain(|signature| !row.is_single_precision() || signature[0].scalar == Scalar::F32);
    // OpenCL.std shuffles no vectors of three components.
    signatures.retain(|signature| {
        !row.entry.name.starts_with("shuffle") || signature.iter().all(|numbers| numbers.count != 3)
    });
    fastrand::Rng::with_seed(row.entry.value.into()).shuffle(&mut signatures);
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for signature in signatures.iter().filter(|signature| !signature.iter().copied().any(is_signed)) {
        groups.entry([0, 1].map(|slot| signature[slot].scalar.short_name())).or_default().push(signature);
    }
    for group in groups.values_mut() {
        group.sort_by_cached_key(|signature| size(signature));
    }
    let composite = signatures.iter().filter(|signature| scalar_count(signature[1]) > 2).collect();
    let first_valid = |group: Vec<&Vec<_>>| {
        group.iter().take(8).map(|signature| row.case(api, signature)).find(module::is_valid)
    };
    groups.into_values().chain([composite]).filter_map(first_valid).collect()
}

/// The cases of a kernel's conversion with each decoration that it can have.
fn decorated(case: &Case) -> Vec<Case> {
    let modes = ["RTE", "RTZ", "RTP", "RTN"].map(|mode| vec![format!("FPRoundingMode {mode}")]);
    let saturated = vec!["SaturatedConversion".to_string()];
    let choices = match (case.api, &*case.instruction) {
        (Api::Kernel, "OpFConvert" | "OpConvertSToF" | "OpConvertUToF") => modes.to_vec(),
        (Api::Kernel, "OpUConvert" | "OpSConvert") => vec![saturated],
        (Api::Kernel, "OpConvertFToS" | "OpConvertFToU") => {
            let [even, _, up, down] = modes;
            vec![[&even[..], &saturated].concat(), [&up[..], &saturated].concat(), down, saturated]
        }
        _ => Vec::new(),
    };
    let with = |decorations: Vec<String>| Case {
        variant: format!("{} {}", case.variant, decorations.join(" ")),
        code: format!("{}\nOpDecorate $r {}", case.code, decorations.join("\nOpDecorate $r ")),
        ..case.clone()
    };
    choices.into_iter().map(with).collect()
}

pub fn cases(rows: &[Row]) -> Vec<Case> {
    let probe = probe();
    let types = Types::of(&probe);
    let declared = probe.instructions().filter_map(|instruction| instruction.result());
    let candidates = Vec::from_iter(declared.filter_map(|id| Some((id, types.numbers(id)?))));
    let holder =
        probe.instructions().find(|instruction| instruction.opcode() == op::CompositeConstruct).unwrap();
    let mut by_rule = BTreeMap::new();
    let mut cases = Vec::new();
    for row in rows {
        let Some(arity) = row.arity() else { continue };
        let admitted = by_rule
            .entry((std::ptr::from_ref(row.rule), arity))
            .or_insert_with(|| signatures(Site::new(&types, holder, row.rule), arity, &candidates));
        for case in row.apis().iter().flat_map(|&api| choose(row, api, admitted.clone())) {
            cases.extend(decorated(&case));
            cases.push(case);
        }
    }
    cases
}
