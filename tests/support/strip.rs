//! Takes out of a friendly disassembly what inference can put back, and says what a module's functions mean.
//!
//! It has its own idea of what can be left out, and asks the assembler nothing about that.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use spirv_asm::tokenizer::{TokenKind, tokenize};
use spirv_asm::{Assembly, Disassembler};

/// The operands of these decide their result type.
const DECIDED: &str = "Load AccessChain InBoundsAccessChain CompositeExtract CompositeInsert VectorShuffle \
    VectorExtractDynamic VectorInsertDynamic CopyObject Transpose FNegate FAdd FSub FMul FDiv FRem FMod UDiv UMod \
    VectorTimesScalar MatrixTimesScalar VectorTimesMatrix MatrixTimesVector MatrixTimesMatrix OuterProduct Dot \
    Any All IsNan IsInf FOrdEqual FOrdNotEqual FUnordNotEqual FOrdLessThan FOrdGreaterThan FOrdLessThanEqual \
    FOrdGreaterThanEqual IEqual INotEqual UGreaterThan SGreaterThan UGreaterThanEqual SGreaterThanEqual ULessThan \
    SLessThan ULessThanEqual SLessThanEqual LogicalEqual LogicalNotEqual LogicalOr LogicalAnd LogicalNot Select Phi \
    DPdx DPdy Fwidth FunctionCall Image SampledImage ImageSampleImplicitLod ImageSampleExplicitLod ImageFetch \
    ImageGather ImageSampleDrefImplicitLod ImageTexelPointer AtomicIAdd AtomicExchange AtomicLoad BitFieldInsert \
    BitFieldUExtract BitFieldSExtract GroupNonUniformElect GroupNonUniformBroadcastFirst \
    Sqrt Sin Cos Pow Exp2 Log2 FAbs Floor Fract FMin FMax FClamp FMix Fma Length Normalize Cross Determinant \
    MatrixInverse UnpackHalf2x16 fmax fmin fma mad sqrt fabs";

/// So do the operands of these, if all have the result's sign.
const DECIDED_BY_ONE_SIGN: &str = "IAdd ISub IMul SDiv SRem SMod SNegate BitwiseAnd BitwiseOr BitwiseXor Not \
    ShiftLeftLogical ShiftRightLogical ShiftRightArithmetic SAbs UMin SMin UMax SMax";

/// The last operand of these has the type of the one before it, or of what that points to.
const TAKE_A_NUMBER: &str = "Store FAdd FSub FMul FDiv FOrdLessThan FOrdGreaterThan UDiv UMod";

/// By their types in GLSL. Each has one direction in a stage.
const BUILT_INS: [(&str, &str); 9] = [
    ("v4float", "FragCoord"),
    ("v3float", "TessCoord"),
    ("float", "FragDepth"),
    ("bool", "FrontFacing"),
    ("int", "VertexIndex InstanceIndex SampleID InvocationID"),
    ("uint", "LocalInvocationIndex"),
    ("v3uint", "GlobalInvocationID LocalInvocationID WorkGroupID NumWorkGroups"),
    ("_arr_float_uint_4", "TessLevelOuter"),
    ("_arr_float_uint_2", "TessLevelInner"),
];

#[derive(Clone)]
pub struct Line {
    pub result: Option<String>,
    pub opcode: String,
    pub operands: Vec<String>,
}

pub fn lines(text: &str) -> Vec<Line> {
    let (mut lines, mut result) = (Vec::<Line>::new(), None);
    for token in tokenize(text).filter(|token| token.kind() != TokenKind::Comment) {
        let word = text[token.range()].to_owned();
        match token.kind() {
            TokenKind::Equals => result = lines.last_mut().and_then(|line| line.operands.pop()),
            TokenKind::Opcode => {
                lines.push(Line { result: result.take(), opcode: word[2..].into(), operands: Vec::new() })
            }
            _ => lines.last_mut().expect("a capability comes first").operands.push(word),
        }
    }
    lines
}

fn definitions(lines: &[Line]) -> HashMap<&str, &Line> {
    lines.iter().filter_map(|line| Some((line.result.as_deref()?, line))).collect()
}

fn is_among(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|it| it == name)
}

/// The name that `spirv-dis` gives the first declaration of its kind, unless that has an `OpName`.
fn friendly_name(line: &Line) -> Option<String> {
    let operands = Vec::from_iter(line.operands.iter().map(|it| it.trim_start_matches('%')));
    let by_width = |names: [&str; 4], width: &str| {
        Some(names[["8", "16", "32", "64"].iter().position(|it| *it == width)?].to_owned())
    };
    Some(match (&*line.opcode, &operands[..]) {
        ("TypeVoid" | "TypeBool", _) => line.opcode[4..].to_lowercase(),
        ("ConstantTrue" | "ConstantFalse", ["bool"]) => line.opcode[8..].to_lowercase(),
        ("TypeInt", [width, "1"]) => by_width(["char", "short", "int", "long"], width)?,
        ("TypeInt", [width, _]) => by_width(["uchar", "ushort", "uint", "ulong"], width)?,
        ("TypeFloat", [width]) => by_width(["", "half", "float", "double"], width)?,
        ("TypeVector", [component, count]) => format!("v{count}{component}"),
        ("TypeMatrix", [column, count]) => format!("mat{count}{column}"),
        ("TypeArray", [element, length]) => format!("_arr_{element}_{length}"),
        ("TypeRuntimeArray", [element]) => format!("_runtimearr_{element}"),
        ("TypePointer", [class, pointee]) => format!("_ptr_{class}_{pointee}"),
        ("Constant", [type_name, value]) => {
            format!("{type_name}_{}", value.replace('-', "n").replace(['.', '+'], "_"))
        }
        _ => return None,
    })
}

/// Each thing that can go, goes if `goes` says so.
pub fn stripped(listing: &str, goes: &mut dyn FnMut() -> bool) -> String {
    let all = lines(listing);
    let defined = definitions(&all);
    let type_of = |id: &str| defined.get(id).and_then(|line| line.operands.first()).map(String::as_str);
    let is_spelled =
        |line: &Line| line.result.is_some() && friendly_name(line).map(|it| format!("%{it}")) == line.result;
    let is_built_in = |line: &Line| {
        let pointee = line.operands.first().and_then(|it| it.splitn(4, '_').nth(3));
        let name = line.result.as_deref().and_then(|it| it.strip_prefix("%gl_"));
        let is_usual = |(usual, names): &(&str, &str)| {
            pointee == Some(usual) && name.is_some_and(|it| is_among(names, it))
        };
        line.opcode == "Variable" && line.operands.len() == 2 && BUILT_INS.iter().any(is_usual)
    };
    let is_kernel = all.iter().any(|it| it.opcode == "MemoryModel" && it.operands[1] == "OpenCL");
    // A decoration does not declare its target, so a declaration that nothing else uses must stay.
    let may_declare =
        |line: &&Line| !line.opcode.contains("Decorate") && !is_among("Name EntryPoint", &line.opcode);
    let used: HashSet<_> = all.iter().filter(may_declare).flat_map(|line| &line.operands).collect();
    let is_used = |line: &Line| line.result.as_ref().is_some_and(|id| used.contains(id));
    let gone: HashSet<_> = all
        .iter()
        .filter(|it| (is_spelled(it) || is_built_in(it)) && is_used(it) && goes())
        .filter_map(|it| it.result.clone())
        .collect();
    let (features_go, mut text) = (goes(), String::new());
    for Line { result, opcode, mut operands } in all.iter().cloned() {
        let name = if opcode == "ExtInst" { operands[2].clone() } else { opcode.clone() };
        let first_value = if opcode == "ExtInst" { 3 } else { 1 };
        let has_one_sign = || operands[first_value..].iter().all(|it| type_of(it) == Some(&operands[0]));
        // A kernel's images have no sampled type, and a sampled image's type may give its image another depth.
        let is_open = match &*opcode {
            "SampledImage" => type_of(&operands[0]) != type_of(&operands[1]),
            _ => is_kernel && opcode.starts_with("Image"),
        };
        let is_decided =
            is_among(DECIDED, &name) && !is_open || is_among(DECIDED_BY_ONE_SIGN, &name) && has_one_sign();
        match &*opcode {
            _ if result.as_ref().is_some_and(|it| gone.contains(it)) => continue,
            "Capability" if features_go => continue,
            "MemoryModel" if operands == ["Logical", "GLSL450"] && goes() => continue,
            "ExecutionMode" if operands[1] == "OriginUpperLeft" && goes() => continue,
            "Decorate" if operands[1] == "BuiltIn" && gone.contains(&operands[0]) => continue,
            "EntryPoint" if goes() => operands.truncate(3),
            "Function" if goes() => operands[2] = "_".into(),
            "ExtInst" if goes() && is_decided => operands[1] = defined[&*operands[1]].operands[0].clone(),
            _ => {}
        }
        if is_decided && result.is_some() && goes() {
            operands[0] = "_".into();
        }
        let is_literal =
            |id: &str| defined.get(id).is_some_and(|it| it.opcode == "Constant" && is_spelled(it));
        if is_among(TAKE_A_NUMBER, &name)
            && let [.., before, last] = &mut operands[..]
            && is_literal(last)
            && !is_literal(before)
            && goes()
        {
            *last = defined[&**last].operands[1].clone();
        }
        text +=
            &format!("{}Op{opcode} {}\n", result.map_or(String::new(), |it| it + " = "), operands.join(" "));
    }
    text
}

/// The instructions of the functions, where a type or a constant stands as a hash of what it is. The assembly needs a source map.
pub fn meaning(assembly: &Assembly) -> Vec<String> {
    let all = lines(Disassembler::new().raw_ids(true).disassemble(assembly.words()).unwrap().text());
    let name =
        |id: &str| assembly.source_map().unwrap().id_name(id[1..].parse().unwrap()).unwrap_or("?").to_owned();
    let built_ins = all.iter().filter(|it| it.opcode == "Decorate" && it.operands[1] == "BuiltIn");
    let built_ins: HashMap<_, _> = built_ins.map(|it| (&it.operands[0], &it.operands[2])).collect();
    let forward = all.iter().filter(|it| it.opcode == "TypeForwardPointer");
    let mut known: HashMap<_, _> =
        forward.map(|it| (it.operands[0].clone(), name(&it.operands[0]))).collect();
    let (mut code, mut is_in_function) = (Vec::new(), false);
    for line in &all {
        let mean = |word: &String| match known.get(word) {
            Some(known) => known.clone(),
            None if word.starts_with('%') => name(word),
            None => word.clone(),
        };
        let words = format!("{} {}", line.opcode, Vec::from_iter(line.operands.iter().map(mean)).join(" "));
        is_in_function |= line.opcode == "Function";
        if is_in_function {
            code.push(format!("{:?} {words}", line.result.as_deref().map(name)));
        } else if let Some(id) = &line.result {
            let is_its_words =
                ["Type", "Constant", "ExtInstImport"].iter().any(|it| line.opcode.starts_with(it));
            let mut hasher = DefaultHasher::new();
            (words, built_ins.get(id), (!is_its_words).then(|| name(id))).hash(&mut hasher);
            known.entry(id.clone()).or_insert(format!("{:x}", hasher.finish()));
        }
    }
    code
}
