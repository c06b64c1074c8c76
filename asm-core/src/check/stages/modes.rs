//! Execution modes suit their stage, and each stage has those that it needs.

use foldhash::{HashMap, HashSet};

use super::{EntryPoint, EntryPoints};
use crate::check::context::{Context, Progress, require};
use crate::diagnostic::{Check, Message, one_of};
use crate::grammar::{FIRST_OF_EXTENSIONS, kind, op};
use crate::id::Id;
use crate::module::analysis::Stages;
use crate::module::{Instruction, Section};
use crate::target::Version;

/// How many of a list of modes a stage may have.
enum ModeCount {
    ExactlyOne,
    AtMostOne,
}

#[rustfmt::skip]
const CHOICES: &[(Stages, ModeCount, &[&str])] = &[
    (Stages::FRAGMENT, ModeCount::ExactlyOne, &["OriginUpperLeft", "OriginLowerLeft"]),
    (Stages::FRAGMENT, ModeCount::AtMostOne, &["DepthGreater", "DepthLess", "DepthUnchanged"]),
    (Stages::TESSELLATION, ModeCount::AtMostOne, &["SpacingEqual", "SpacingFractionalEven", "SpacingFractionalOdd"]),
    (Stages::TESSELLATION, ModeCount::AtMostOne, &["Triangles", "Quads", "Isolines"]),
    (Stages::TESSELLATION, ModeCount::AtMostOne, &["VertexOrderCw", "VertexOrderCcw"]),
    (Stages::GEOMETRY, ModeCount::ExactlyOne, &["InputPoints", "InputLines", "InputLinesAdjacency", "Triangles", "InputTrianglesAdjacency"]),
    (Stages::GEOMETRY, ModeCount::ExactlyOne, &["OutputPoints", "OutputLineStrip", "OutputTriangleStrip"]),
    (Stages::MESH_EXT, ModeCount::ExactlyOne, &["OutputPoints", "OutputLinesEXT", "OutputTrianglesEXT"]),
    (Stages::MESH_EXT, ModeCount::ExactlyOne, &["OutputVertices"]),
    (Stages::MESH_EXT, ModeCount::ExactlyOne, &["OutputPrimitivesEXT"]),
];

#[rustfmt::skip]
fn stages_of(mode: &str) -> Stages {
    match mode {
        "Invocations" | "InputPoints" | "InputLines" | "InputLinesAdjacency" | "InputTrianglesAdjacency"
        | "OutputLineStrip" | "OutputTriangleStrip" => Stages::GEOMETRY,
        "OutputPoints" => Stages::GEOMETRY.or(Stages::MESH),
        "SpacingEqual" | "SpacingFractionalEven" | "SpacingFractionalOdd" | "VertexOrderCw" | "VertexOrderCcw"
        | "PointMode" | "Quads" | "Isolines" => Stages::TESSELLATION,
        "Triangles" => Stages::GEOMETRY.or(Stages::TESSELLATION),
        "OutputVertices" => Stages::GEOMETRY.or(Stages::TESSELLATION).or(Stages::MESH),
        "OutputLinesEXT" | "OutputTrianglesEXT" | "OutputPrimitivesEXT" => Stages::MESH,
        "PixelCenterInteger" | "OriginUpperLeft" | "OriginLowerLeft" | "EarlyFragmentTests" | "DepthReplacing"
        | "DepthGreater" | "DepthLess" | "DepthUnchanged" => Stages::FRAGMENT,
        _ if mode.contains("Interlock") => Stages::FRAGMENT,
        "LocalSizeHint" | "LocalSizeHintId" | "VecTypeHint" | "ContractionOff" => Stages::KERNEL,
        "LocalSize" | "LocalSizeId" => Stages::WORKGROUP.or(Stages::KERNEL),
        _ => Stages::ALL,
    }
}

pub(super) fn check(cx: &Context<'_>, entry_points: &EntryPoints<'_>) {
    // One for each stage of each function.
    let mut seen = HashSet::default();
    let distinct =
        Vec::from_iter(entry_points.all.iter().copied().filter(|it| seen.insert((it.function.id, it.stage))));
    let mut by_function = HashMap::<Id, Vec<_>>::default();
    distinct.iter().for_each(|&it| by_function.entry(it.function.id).or_default().push(it));
    let has_size = cx.may_be_in_faulty_annotation("BuiltIn")
        || cx
            .sound_section(Section::Annotations)
            .any(|it| it.enumerant(&kind::BuiltIn).is_some_and(|(name, _)| name == "WorkgroupSize"));
    let (knows_all, mut given) = (cx.is_complete(Section::EntryPoints), HashMap::default());
    for mode in cx.sound_section(Section::ExecutionModes).filter(|_| knows_all) {
        check_mode(cx, entry_points, mode, &by_function, has_size).and_then(|()| {
            let ([function], (name, place)) = (mode.first_ids()?, mode.enumerant(&kind::ExecutionMode)?);
            let is_core = kind::ExecutionMode.by_name(name.as_bytes())?.value < FIRST_OF_EXTENSIONS;
            let first = given.insert((function.id, name), place).filter(|_| is_core)?;
            cx.fail(Check::ExecutionMode, place, &|| {
                cx.show(
                    Message::new(format!("{} has `{name}` twice", cx.name(function.id))),
                    first,
                    "first given here",
                )
            })
        });
    }
    if knows_all && cx.is_complete(Section::ExecutionModes) {
        distinct
            .into_iter()
            .for_each(|entry_point| _ = check_choices(cx, entry_points, entry_point, has_size));
    }
}

/// `has_size` says whether a constant gives the size of a workgroup.
fn check_mode(
    cx: &Context<'_>,
    modes: &EntryPoints<'_>,
    mode: Instruction<'_>,
    by_function: &HashMap<Id, Vec<EntryPoint<'_>>>,
    has_size: bool,
) -> Progress {
    let ([function], (name, place)) = (mode.first_ids()?, mode.enumerant(&kind::ExecutionMode)?);
    let Some(entry_points) = by_function.get(&function.id) else {
        // Where a module has no entry point, that is the one mistake.
        cx.sound_definition(function.id).filter(|_| !by_function.is_empty() || cx.may_use("Linkage"))?;
        return cx.refuse(
            Check::ExecutionMode,
            function.place,
            format_args!("{} is no entry point", cx.name(function.id)),
        );
    };
    let stages = stages_of(name);
    if let Some(entry_point) = entry_points.iter().find(|it| !stages.includes(it.stage)) {
        return cx.fail(Check::ExecutionMode, place, &|| {
            entry_point.show(cx, Message::new(format!("`{name}` is for {stages}, not {}", entry_point.stage)))
        });
    }
    let opcode = if mode.id_arguments().count() > 1 { op::ExecutionModeId } else { op::ExecutionMode };
    let is_refused = mode.opcode() != opcode && stages != Stages::ALL;
    require!(
        cx,
        !is_refused,
        ExecutionMode,
        mode.place(),
        "`{name}` is given with `{}`",
        opcode.entry()?.name
    );
    for operand in mode.id_arguments().skip(1).filter(|_| stages != Stages::ALL) {
        let is_constant = cx.sound_definition(operand.id).is_none_or(Instruction::is_constant);
        require!(
            cx,
            is_constant,
            OperandKind,
            operand.place,
            "{} must be a constant here",
            cx.name(operand.id)
        );
    }
    let is_size = name == "LocalSize" && !has_size && modes.mode(entry_points[0], "LocalSizeId").is_none()
        || cx.is_vulkan && entry_points[0].stage == Stages::MESH_EXT && name.starts_with("Output");
    for size in mode.numbers().filter(|_| is_size) {
        cx.for_all_inputs(|| {
            let is_zero = mode.number(size).is_some_and(|size| size == 0);
            require!(cx, !is_zero, ExecutionMode, size.place, "`{name}` cannot be 0");
            Some(())
        })?;
    }
    let size_ids = mode.id_arguments().skip(1).filter(|_| name == "LocalSizeId" && !has_size);
    // `spirv-val` looks only at sizes of which none can be specialized.
    if size_ids.clone().all(|size| cx.types.constant(size.id).is_some()) {
        for size in size_ids {
            cx.for_all_inputs(|| {
                let is_zero = cx.types.constant(size.id).is_some_and(|size| size == 0);
                require!(cx, !is_zero, ExecutionMode, size.place, "`{name}` cannot be 0");
                Some(())
            })?;
        }
    }
    let is_refused = match name {
        "LocalSizeId" => cx.target.env?.version() < Version::v1(6),
        _ => matches!(name, "OriginLowerLeft" | "PixelCenterInteger"),
    };
    require!(cx, !is_refused || !cx.is_vulkan, Environment, place, "`{}` has no `{name}`", cx.target.env?);
    Some(())
}

fn check_choices(
    cx: &Context<'_>,
    entry_points: &EntryPoints<'_>,
    entry_point: EntryPoint<'_>,
    has_size: bool,
) -> Progress {
    let report_missing = |modes: &[&str], operands: &str| {
        cx.fail(Check::ExecutionMode, entry_point.place, &|| {
            let text = format!(
                "a {} entry point needs the execution mode {}",
                entry_point.stage,
                one_of(modes.iter().copied())
            );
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
                cx.fail(Check::ExecutionMode, place, &|| {
                    cx.show(Message::new(format!("`{second}` contradicts `{first}`")), other, "given here")
                })?
            }
            _ => {}
        }
    }
    let sizes = ["LocalSize", "LocalSizeId", "TileShadingRateQCOM"];
    let is_sized = has_size || sizes.iter().any(|mode| entry_points.mode(entry_point, mode).is_some());
    match cx.is_vulkan && Stages::WORKGROUP.includes(entry_point.stage) && !is_sized {
        true => report_missing(&sizes[..1], " 1 1 1"),
        false => Some(()),
    }
}
