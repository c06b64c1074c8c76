//! Execution modes suit their stage, and each stage has those that it needs.

use foldhash::HashMap;

use super::{EntryPoint, EntryPoints};
use crate::{CheckResult, Context, OrContinue, OrUnknown, Stop, bail, require};
use spirv_asm_core::diagnostic::{Check, Message, one_of};
use spirv_asm_core::grammar::ExecutionMode::{self, *};
use spirv_asm_core::grammar::{BuiltIn, Capability, Decoration, Enumerant, FIRST_OF_EXTENSIONS, op};
use spirv_asm_core::id::Id;
use spirv_asm_core::target::Version;
use spirv_asm_ir::{IdOperand, Instruction, Place, Section, Stages, Value};

/// How many modes of one group a stage may have.
enum ModeCount {
    ExactlyOne,
    AtMostOne,
}

#[rustfmt::skip]
const CHOICES: &[(Stages, ModeCount, &[ExecutionMode])] = &[
    (Stages::FRAGMENT, ModeCount::ExactlyOne, &[OriginUpperLeft, OriginLowerLeft]),
    (Stages::FRAGMENT, ModeCount::AtMostOne, &[DepthGreater, DepthLess, DepthUnchanged]),
    (Stages::TESSELLATION, ModeCount::AtMostOne, &[SpacingEqual, SpacingFractionalEven, SpacingFractionalOdd]),
    (Stages::TESSELLATION, ModeCount::AtMostOne, &[Triangles, Quads, Isolines]),
    (Stages::TESSELLATION, ModeCount::AtMostOne, &[VertexOrderCw, VertexOrderCcw]),
    (Stages::GEOMETRY, ModeCount::ExactlyOne, &[InputPoints, InputLines, InputLinesAdjacency, Triangles, InputTrianglesAdjacency]),
    (Stages::GEOMETRY, ModeCount::ExactlyOne, &[OutputPoints, OutputLineStrip, OutputTriangleStrip]),
    (Stages::MESH_EXT, ModeCount::ExactlyOne, &[OutputPoints, OutputLinesEXT, OutputTrianglesEXT]),
    (Stages::MESH_EXT, ModeCount::ExactlyOne, &[OutputVertices]),
    (Stages::MESH_EXT, ModeCount::ExactlyOne, &[OutputPrimitivesEXT]),
];

#[rustfmt::skip]
pub(super) const INTERLOCK_MODES: &[ExecutionMode] = &[
    PixelInterlockOrderedEXT, PixelInterlockUnorderedEXT, SampleInterlockOrderedEXT, SampleInterlockUnorderedEXT,
    ShadingRateInterlockOrderedEXT, ShadingRateInterlockUnorderedEXT,
];

#[rustfmt::skip]
fn stages_of(mode: ExecutionMode) -> Stages {
    match mode {
        Invocations | InputPoints | InputLines | InputLinesAdjacency | InputTrianglesAdjacency
        | OutputLineStrip | OutputTriangleStrip => Stages::GEOMETRY,
        OutputPoints => Stages::GEOMETRY.or(Stages::MESH),
        SpacingEqual | SpacingFractionalEven | SpacingFractionalOdd | VertexOrderCw | VertexOrderCcw
        | PointMode | Quads | Isolines => Stages::TESSELLATION,
        Triangles => Stages::GEOMETRY.or(Stages::TESSELLATION),
        OutputVertices => Stages::GEOMETRY.or(Stages::TESSELLATION).or(Stages::MESH),
        OutputLinesEXT | OutputTrianglesEXT | OutputPrimitivesEXT => Stages::MESH,
        PixelCenterInteger | OriginUpperLeft | OriginLowerLeft | EarlyFragmentTests | DepthReplacing
        | DepthGreater | DepthLess | DepthUnchanged => Stages::FRAGMENT,
        _ if INTERLOCK_MODES.contains(&mode) => Stages::FRAGMENT,
        LocalSizeHint | LocalSizeHintId | VecTypeHint | ContractionOff => Stages::KERNEL,
        LocalSize | LocalSizeId => Stages::WORKGROUP.or(Stages::KERNEL),
        _ => Stages::ALL,
    }
}

pub(super) fn check(cx: &Context<'_>, entry_points: &EntryPoints<'_>) {
    let gives_size = |annotation: Instruction<'_>| annotation.enumerant() == Some(BuiltIn::WorkgroupSize);
    let has_size = cx.may_be_in_faulty_annotation(Decoration::BuiltIn)
        || cx.sound_section(Section::Annotations).any(gives_size);
    if !cx.is_complete(Section::EntryPoints) {
        return;
    }
    // Modes belong to a function, so one entry point for each stage of each function is enough.
    let mut distinct = Vec::new();
    let mut by_function = HashMap::<Id, Vec<EntryPoint<'_>>>::default();
    for &entry_point in &entry_points.all {
        let of_function = by_function.entry(entry_point.function.id).or_default();
        if of_function.iter().all(|other| other.stage != entry_point.stage) {
            of_function.push(entry_point);
            distinct.push(entry_point);
        }
    }
    let mut given = HashMap::default();
    for mode in cx.sound_section(Section::ExecutionModes) {
        if check_mode(cx, entry_points, mode, &by_function, has_size).is_ok()
            && let Some([function]) = mode.first_ids()
            && let Some((name, place)) = mode.enumerant_and_place::<ExecutionMode>()
            && name.word() < FIRST_OF_EXTENSIONS
            && let Some(first) = given.insert((function.id, name), place)
        {
            cx.reject(Check::ExecutionMode, place, &|| {
                let text = format!("{} has `{name}` twice", cx.name(function.id));
                cx.show(Message::new(text), first, "first given here")
            });
        }
    }
    if cx.is_complete(Section::ExecutionModes) {
        for entry_point in distinct {
            check_choices(cx, entry_points, entry_point, has_size).or_continue();
        }
    }
}

/// `has_size` says whether a constant gives the size of a workgroup.
fn check_mode(
    cx: &Context<'_>,
    entry_points: &EntryPoints<'_>,
    mode: Instruction<'_>,
    by_function: &HashMap<Id, Vec<EntryPoint<'_>>>,
    has_size: bool,
) -> CheckResult {
    let [function] = mode.first_ids().or_unknown()?;
    let (name, place) = mode.enumerant_and_place::<ExecutionMode>().or_unknown()?;
    let Some(of_function) = by_function.get(&function.id) else {
        // Where a module has no entry point, that is the one mistake.
        if by_function.is_empty() && !cx.may_use(Capability::Linkage) {
            return Err(Stop::Reported);
        }
        cx.sound_definition(function.id).or_unknown()?;
        bail!(cx, ExecutionMode, function.place, "{} is no entry point", cx.name(function.id));
    };
    let stages = stages_of(name);
    if let Some(entry_point) = of_function.iter().find(|entry| !stages.includes(entry.stage)) {
        return cx.fail(Check::ExecutionMode, place, &|| {
            entry_point.show(cx, Message::new(format!("`{name}` is for {stages}, not {}", entry_point.stage)))
        });
    }
    let opcode = if mode.id_arguments().count() > 1 { op::ExecutionModeId } else { op::ExecutionMode };
    let is_refused = mode.opcode() != opcode && stages != Stages::ALL;
    let expected = opcode.entry().or_unknown()?.name;
    require!(cx, !is_refused, ExecutionMode, mode.place(), "`{name}` is given with `{expected}`");
    for IdOperand { id, place } in mode.id_arguments().skip(1).filter(|_| stages != Stages::ALL) {
        let is_constant = cx.sound_definition(id).is_none_or(Instruction::is_constant);
        require!(cx, is_constant, OperandKind, place, "{} must be a constant here", cx.name(id));
    }
    let refuse_zero = |size: Option<Value<'_>>, place: Place| {
        cx.for_all_inputs(|| {
            require!(cx, !size.is_some_and(|size| size == 0), ExecutionMode, place, "`{name}` cannot be 0");
            Ok(())
        })
    };
    let is_size = match name {
        LocalSize => !has_size && !entry_points.has_mode(of_function[0], &[LocalSizeId]),
        OutputVertices | OutputPrimitivesEXT => cx.is_vulkan && of_function[0].stage == Stages::MESH_EXT,
        _ => false,
    };
    for size in mode.numbers().filter(|_| is_size) {
        refuse_zero(mode.number(size), size.place)?;
    }
    let size_ids = mode.id_arguments().skip(1).filter(|_| name == LocalSizeId && !has_size);
    // `spirv-val` looks only at sizes of which none can be specialized.
    if size_ids.clone().all(|size| cx.types.constant(size.id).is_some()) {
        for size in size_ids {
            refuse_zero(cx.types.constant(size.id), size.place)?;
        }
    }
    let is_refused = match name {
        LocalSizeId => cx.target.env.or_unknown()?.version() < Version::v1(6),
        _ => matches!(name, OriginLowerLeft | PixelCenterInteger),
    };
    if is_refused && cx.is_vulkan {
        bail!(cx, Environment, place, "`{}` has no `{name}`", cx.target.env.or_unknown()?);
    }
    Ok(())
}

fn check_choices(
    cx: &Context<'_>,
    entry_points: &EntryPoints<'_>,
    entry_point: EntryPoint<'_>,
    has_size: bool,
) -> CheckResult {
    let report_missing = |modes: &[ExecutionMode], operands: &str| {
        cx.fail(Check::ExecutionMode, entry_point.place, &|| {
            let names = one_of(modes.iter().map(|mode| mode.name()));
            let text = format!("a {} entry point needs the execution mode {names}", entry_point.stage);
            let function = cx.source.bare_name(entry_point.function.id);
            Message::new(text)
                .help(format!("add, for instance, `OpExecutionMode {function} {}{operands}`", modes[0]))
        })
    };
    for (_, choice, modes) in CHOICES.iter().filter(|(stages, ..)| stages.includes(entry_point.stage)) {
        let mut given = entry_points.modes(entry_point).iter().filter(|(name, _)| modes.contains(name));
        match (given.next(), given.next()) {
            (None, _) if matches!(choice, ModeCount::ExactlyOne) => {
                report_missing(modes, if modes.len() == 1 { " <count>" } else { "" })?
            }
            (Some(&(first, other)), Some(&(second, place))) => {
                let message = || Message::new(format!("`{second}` contradicts `{first}`"));
                return cx.fail(Check::ExecutionMode, place, &|| cx.show(message(), other, "given here"));
            }
            _ => {}
        }
    }
    let is_sized =
        has_size || entry_points.has_mode(entry_point, &[LocalSize, LocalSizeId, TileShadingRateQCOM]);
    if cx.is_vulkan && Stages::WORKGROUP.includes(entry_point.stage) && !is_sized {
        return report_missing(&[LocalSize], " 1 1 1");
    }
    Ok(())
}
