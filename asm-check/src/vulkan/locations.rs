//! Each input and output of a graphics stage has locations of its own, and is interpolated as its type allows.

use foldhash::HashSet;

use super::SoundVariable;
use super::taken_locations::{LocationRange, Space, TakenLocations, TypeSize};
use crate::{CheckResult, Contents, Context, EntryPoints, OrContinue, OrUnknown, Stop, bail, require};
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::diagnostic::{Check, Message};
use spirv_asm_core::grammar::{Decoration, StorageClass};
use spirv_asm_core::id::Id;
use spirv_asm_core::lookup::DenseMap;
use spirv_asm_core::number::Scalar;
use spirv_asm_ir::{AppliedDecoration, Instruction, Section, Stages, Type, Value};

/// Many entry points that share large interfaces would cost their product, so the check stops after this many steps.
const STEPS: usize = 4_000_000;

pub(super) fn check(cx: &Context<'_>, entry_points: &EntryPoints<'_>) {
    let mut interface =
        Interface { cx, sizes: sizes(cx), taken: TakenLocations::default(), steps_left: STEPS };
    for entry_point in entry_points.sound(cx) {
        interface.taken = TakenLocations::default();
        let mut seen = HashSet::default();
        for (variable, _) in SoundVariable::listed_by(cx, entry_point) {
            let has_location = matches!(variable.class, StorageClass::Input | StorageClass::Output);
            if !has_location || !seen.insert(variable.id) {
                continue;
            }
            if interface.spend_on(cx.types.without_array(variable.pointee)).is_err() {
                return;
            }
            if check_interpolation(cx, entry_point.stage, variable).is_ok() {
                interface.check_variable(entry_point.stage, variable).or_continue();
            }
        }
    }
}

/// The size of each type. One pass is enough, since a type is declared after its parts.
fn sizes<'a>(cx: &Context<'a>) -> DenseMap<Id, Option<TypeSize<'a>>> {
    let mut sizes: DenseMap<Id, Option<TypeSize<'a>>> = DenseMap::filled(cx.module.id_count(), None);
    for id in cx.sound_section(Section::Declarations).filter_map(Instruction::result) {
        let Some(known) = cx.types.get(id) else { continue };
        sizes[known.id] = match (known.numbers, known.shape) {
            (Some(numbers), _) => {
                let components = u32::from(numbers.count) * if numbers.width() == 64 { 2 } else { 1 };
                let locations = components.div_ceil(4) * u32::from(numbers.columns.max(1));
                Some(TypeSize {
                    locations: locations.into(),
                    components: if numbers.columns > 0 { 4 } else { (components - 1) % 4 + 1 },
                    is_split: components > 4,
                })
            }
            (_, Type::Array { element, length }) => sizes[element].map(|size| {
                let fits =
                    |length: &Value<'_>| length.known().is_none_or(|length| u32::try_from(length).is_ok());
                let length = cx.types.constant(length).filter(fits).unwrap_or(1.into());
                TypeSize { locations: size.locations * length, ..size }
            }),
            (_, Type::Struct) => {
                let mut members = cx.module.type_parts(known.id);
                let sum =
                    members.try_fold(Value::from(0), |sum, member| Some(sum + sizes[member]?.locations));
                sum.map(|locations| TypeSize { locations, components: 4, is_split: false })
            }
            _ => None,
        };
    }
    sizes
}

fn check_interpolation(cx: &Context<'_>, stage: Stages, variable: SoundVariable<'_>) -> CheckResult {
    use Decoration::{Centroid, Flat, NoPerspective, Sample};
    let SoundVariable { instruction, id, class, pointee } = variable;
    let side = (stage, class);
    if side == (Stages::VERTEX, StorageClass::Input) || side == (Stages::FRAGMENT, StorageClass::Output) {
        for decoration in cx.decorations.own(id).filter(|decoration| cx.is_sound(decoration.annotation)) {
            if let kind @ (Flat | NoPerspective | Centroid | Sample) = decoration.kind {
                let reason = format!("the `{class}` of a {stage} shader is not interpolated");
                bail!(cx, Location, decoration.place(), "{reason}, so it cannot be `{kind}`");
            }
        }
    }
    let numbers =
        cx.types.numbers(pointee).filter(|numbers| numbers.columns == 0 && numbers.scalar != Scalar::Bool);
    let must_be_flat = side == (Stages::FRAGMENT, StorageClass::Input)
        && numbers.is_some_and(|numbers| !numbers.scalar.is_float() || numbers.width() == 64);
    if must_be_flat && cx.lacks(id, Flat) {
        let message = || {
            let what = cx.describe(pointee);
            let text = format!("{what} cannot be interpolated, so the input {} must be `Flat`", cx.name(id));
            cx.suggest_decoration(Message::new(text), id, Flat)
        };
        // `spirv-val` overlooks vectors of 64-bit floats.
        let is_enforced = numbers.is_some_and(|numbers| !numbers.scalar.is_float() || numbers.count == 1);
        return cx.error_if(is_enforced, &|| cx.fail(Check::Location, instruction.result_place(), &message));
    }
    Ok(())
}

struct Interface<'a> {
    cx: &'a Context<'a>,
    sizes: DenseMap<Id, Option<TypeSize<'a>>>,
    taken: TakenLocations<'a>,
    steps_left: usize,
}

impl<'a> Interface<'a> {
    fn spend(&mut self, steps: usize) -> CheckResult {
        self.steps_left = self.steps_left.checked_sub(steps).ok_or(Stop::TooCostly)?;
        Ok(())
    }

    /// Takes a step for each annotation of a type.
    fn spend_on(&mut self, type_id: Id) -> CheckResult {
        self.spend(self.cx.decorations.applications(type_id).len())
    }

    fn check_variable(&mut self, stage: Stages, variable: SoundVariable<'_>) -> CheckResult {
        use Decoration::{Block, BuiltIn, Index, Location, Patch, PerVertexKHR, Stream};
        let cx = self.cx;
        let SoundVariable { id, class, pointee, .. } = variable;
        let own = collect_vec(cx.decorations.own(id));
        let has = |kind| find(&own, kind).is_some();
        let name = || cx.name(id);
        if has(BuiltIn) {
            let Some(location) = cx.sound_decoration(id, Location) else { return Ok(()) };
            bail!(cx, Location, location.place(), "the built-in {} can have no location", name());
        }
        let may_be_built_in =
            cx.holds(pointee, Contents::BUILT_IN) || cx.may_be_in_faulty_annotation(BuiltIn);
        let checked_stages =
            Stages::VERTEX.or(Stages::TESSELLATION).or(Stages::GEOMETRY).or(Stages::FRAGMENT);
        if may_be_built_in || !checked_stages.includes(stage) {
            return Ok(());
        }
        let is_per_vertex = match class {
            _ if has(Patch) => false,
            StorageClass::Input => {
                Stages::TESSELLATION.or(Stages::GEOMETRY).includes(stage) || has(PerVertexKHR)
            }
            _ => stage == Stages::CONTROL,
        };
        let stored = if is_per_vertex { cx.types.without_array(pointee) } else { pointee };
        let number = |kind| find(&own, kind).map_or(Some(0.into()), AppliedDecoration::number);
        let space = Space {
            class,
            is_patch: has(Patch),
            index: number(Index).or_unknown()?,
            stream: number(Stream).or_unknown()?,
        };
        if stage != Stages::FRAGMENT
            && let Some(index) = cx.sound_decoration(id, Index)
        {
            bail!(cx, Location, index.place(), "only the outputs of a `Fragment` shader have an `Index`");
        }
        self.spend_on(stored)?;
        if has(Location) {
            let mut of_members = cx.decorations.on(stored).filter(|inner| inner.kind == Location);
            let Some(inner) = of_members.find(|inner| cx.is_sound(inner.annotation)) else {
                return self.take(space, &own, stored);
            };
            bail!(cx, Location, inner.place(), "{} has a location, so its members can have none", name());
        }
        cx.types.get(stored).or_unknown()?;
        if cx.may_be_in_faulty_annotation(Location) || cx.may_be_in_faulty_annotation(Block) {
            return Err(Stop::Unknown);
        }
        if !cx.decorations.has(stored, Block) {
            return cx.fail(Check::Location, variable.instruction.result_place(), &|| {
                let message = Message::new(format!("the `{class}` variable {} has no `Location`", name()));
                cx.suggest_decoration(message, id, "Location <number>")
            });
        }
        for (position, decorations) in cx.decorations.by_member(stored).iter().enumerate() {
            let member = cx.module.type_part_operand(stored, position).or_unknown()?;
            if find(decorations, Location).is_none() {
                let what = format!("member {position} of {}", cx.name(stored));
                bail!(cx, Location, member.place, "{what} has no `Location`, and neither has {}", name());
            }
            self.take(space, decorations, member.id)?;
        }
        Ok(())
    }

    fn take(
        &mut self,
        space: Space<Value<'a>>,
        decorations: &[AppliedDecoration<'a>],
        type_id: Id,
    ) -> CheckResult {
        let cx = self.cx;
        let size = self.sizes[type_id].or_unknown()?;
        let location = find(decorations, Decoration::Location)
            .filter(|location| cx.is_sound(location.annotation))
            .or_unknown()?;
        let first = location.number().or_unknown()?;
        let component = find(decorations, Decoration::Component);
        let first_component = component
            .map_or(Some(0.into()), AppliedDecoration::number)
            .filter(|_| !cx.may_be_in_faulty_annotation(Decoration::Component))
            .or_unknown()?;
        let end_component = first_component + size.components;
        cx.for_all_inputs(|| {
            require!(
                cx,
                end_component <= 4,
                Location,
                component.or_unknown()?.value_place(),
                "{} does not fit into a location from component {first_component} on",
                cx.describe(type_id)
            );
            Ok(())
        })?;
        let place = location.value_place();
        let range = LocationRange { space, first, size, first_component, end_component, place };
        let steps = (range.end() - first).max(0).known().unwrap_or(0);
        self.spend(steps as usize)?;
        self.taken.take(cx, range)
    }
}

fn find<'m>(decorations: &[AppliedDecoration<'m>], kind: Decoration) -> Option<AppliedDecoration<'m>> {
    decorations.iter().copied().find(|decoration| decoration.kind == kind)
}
