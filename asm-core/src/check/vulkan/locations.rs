//! Each input and output of a graphics stage has locations of its own, and is interpolated as its type allows.

use foldhash::HashSet;

use super::SoundVariable;
use super::taken_locations::{Claim, Space, TakenLocations};
use crate::check::contents::Contents;
use crate::check::context::{Context, Progress, require};
use crate::check::stages::{EntryPoint, EntryPoints};
use crate::diagnostic::{Check, Message};
use crate::id::Id;
use crate::lookup::DenseMap;
use crate::module::Section;
use crate::module::analysis::{Decoration, Stages, Type};
use crate::symbolic::Value;
use crate::typing::Class;

/// Many entry points that share large interfaces would cost their product, so the check stops after this many steps.
const STEPS: usize = 4_000_000;

/// The locations that a type takes, and how many components of each.
#[derive(Clone, Copy)]
struct Room<'a> {
    locations: Value<'a>,
    components: u32,
    /// Whether each vector takes two locations, and so fills the first.
    is_split: bool,
}

pub(super) fn check(cx: &Context<'_>, entry_points: &EntryPoints<'_>) {
    let mut interface =
        Interface { cx, rooms: rooms(cx), taken: TakenLocations::default(), steps_left: STEPS };
    for &entry_point in entry_points.all.iter().filter(|it| cx.is_sound(it.instruction)) {
        interface.taken = TakenLocations::default();
        let mut seen = HashSet::default();
        let listed = entry_point.instruction.interface().filter(|listed| seen.insert(listed.id));
        let variables = listed.filter_map(|listed| SoundVariable::of(cx, cx.module.definition(listed.id)?));
        for variable in variables.filter(|it| matches!(it.class, "Input" | "Output")) {
            let Some(steps_left) = interface
                .steps_left
                .checked_sub(cx.decorations.applications(cx.types.without_array(variable.pointee)).len())
            else {
                return;
            };
            interface.steps_left = steps_left;
            check_interpolation(cx, entry_point, variable)
                .and_then(|()| interface.check_variable(entry_point, variable));
        }
    }
}

/// One pass is enough, since a type follows its parts.
fn rooms<'a>(cx: &Context<'a>) -> DenseMap<Id, Option<Room<'a>>> {
    let mut rooms: DenseMap<Id, Option<Room<'a>>> = DenseMap::filled(cx.module.id_count(), None);
    for known in cx.sound_section(Section::Declarations).filter_map(|it| cx.types.get(it.result()?)) {
        rooms[known.id] = match (known.numbers, known.shape) {
            (Some(numbers), _) => {
                let components = u32::from(numbers.count) * if numbers.width == 64 { 2 } else { 1 };
                let locations = components.div_ceil(4) * u32::from(numbers.columns.max(1));
                Some(Room {
                    locations: locations.into(),
                    components: if numbers.columns > 0 { 4 } else { (components - 1) % 4 + 1 },
                    is_split: components > 4,
                })
            }
            (_, Type::Array { element, length }) => rooms[element].map(|room| {
                let fits =
                    |length: &Value<'_>| length.known().is_none_or(|length| u32::try_from(length).is_ok());
                let length = cx.types.constant(length).filter(fits).unwrap_or(1.into());
                Room { locations: room.locations * length, ..room }
            }),
            (_, Type::Struct) => {
                let sum = cx
                    .module
                    .type_parts(known.id)
                    .try_fold(Value::from(0), |sum, member| Some(sum + rooms[member]?.locations));
                sum.map(|locations| Room { locations, components: 4, is_split: false })
            }
            _ => None,
        };
    }
    rooms
}

fn check_interpolation(
    cx: &Context<'_>,
    entry_point: EntryPoint<'_>,
    variable: SoundVariable<'_>,
) -> Progress {
    let side = (entry_point.stage, variable.class);
    if side == (Stages::VERTEX, "Input") || side == (Stages::FRAGMENT, "Output") {
        let mut decorations = cx.decorations.own(variable.id).filter(|it| cx.is_sound(it.annotation));
        let found =
            decorations.find(|it| matches!(it.name, "Flat" | "NoPerspective" | "Centroid" | "Sample"));
        require!(
            cx,
            found.is_none(),
            Location,
            found?.place(),
            "the `{}` of a {} shader is not interpolated, so it cannot be `{}`",
            side.1,
            side.0,
            found?.name
        );
    }
    let numbers = cx.types.numbers(variable.pointee).filter(|it| it.columns == 0 && it.class != Class::Bool);
    let must_be_flat = side == (Stages::FRAGMENT, "Input")
        && numbers.is_some_and(|it| it.class != Class::Float || it.width == 64);
    if must_be_flat && cx.lacks(variable.id, "Flat") {
        let message = || {
            let text = format!(
                "{} cannot be interpolated, so the input {} must be `Flat`",
                cx.describe(variable.pointee),
                cx.name(variable.id)
            );
            cx.suggest_decoration(Message::new(text), variable.id, "Flat")
        };
        // `spirv-val` overlooks vectors of 64-bit floats.
        let is_enforced = numbers.is_some_and(|numbers| numbers.class != Class::Float || numbers.count == 1);
        return cx.error_if(is_enforced, &|| {
            cx.fail(Check::Location, variable.instruction.result_place(), &message)
        });
    }
    Some(())
}

struct Interface<'a> {
    cx: &'a Context<'a>,
    rooms: DenseMap<Id, Option<Room<'a>>>,
    taken: TakenLocations<'a>,
    steps_left: usize,
}

impl<'a> Interface<'a> {
    fn check_variable(&mut self, entry_point: EntryPoint<'_>, variable: SoundVariable<'_>) -> Progress {
        let (cx, SoundVariable { id, class, pointee, .. }, stage) = (self.cx, variable, entry_point.stage);
        let own = Vec::from_iter(cx.decorations.own(id));
        let (location, has) = (find(&own, "Location"), |name| find(&own, name).is_some());
        if has("BuiltIn")
            || cx.holds(pointee, Contents::BUILT_IN)
            || cx.may_be_in_faulty_annotation("BuiltIn")
        {
            let location = location.filter(|it| has("BuiltIn") && cx.is_sound(it.annotation));
            require!(
                cx,
                location.is_none(),
                Location,
                location?.place(),
                "the built-in {} can have no location",
                cx.name(id)
            );
            return None;
        }
        Stages::VERTEX
            .or(Stages::TESSELLATION)
            .or(Stages::GEOMETRY)
            .or(Stages::FRAGMENT)
            .includes(stage)
            .then_some(())?;
        let is_per_vertex = match class {
            _ if has("Patch") => false,
            "Input" => Stages::TESSELLATION.or(Stages::GEOMETRY).includes(stage) || has("PerVertexKHR"),
            _ => stage == Stages::CONTROL,
        };
        let held = if is_per_vertex { cx.types.without_array(pointee) } else { pointee };
        let number = |name| find(&own, name).map_or(Some(0.into()), Decoration::number);
        let space =
            Space { class, is_patch: has("Patch"), index: number("Index")?, stream: number("Stream")? };
        let index = find(&own, "Index").filter(|it| stage != Stages::FRAGMENT && cx.is_sound(it.annotation));
        require!(
            cx,
            index.is_none(),
            Location,
            index?.place(),
            "only the outputs of a `Fragment` shader have an `Index`"
        );
        self.steps_left = self.steps_left.checked_sub(cx.decorations.applications(held).len())?;
        if location.is_some() {
            let inner =
                cx.decorations.on(held).find(|it| it.name == "Location" && cx.is_sound(it.annotation));
            require!(
                cx,
                inner.is_none(),
                Location,
                inner?.place(),
                "{} has a location, so its members can have none",
                cx.name(id)
            );
            return self.take(space, &own, held);
        }
        cx.types.get(held).filter(|_| {
            !cx.may_be_in_faulty_annotation("Location") && !cx.may_be_in_faulty_annotation("Block")
        })?;
        if !cx.decorations.has(held, "Block") {
            return cx.fail(Check::Location, variable.instruction.result_place(), &|| {
                let message =
                    Message::new(format!("the `{class}` variable {} has no `Location`", cx.name(id)));
                cx.suggest_decoration(message, id, "Location <number>")
            });
        }
        for (position, decorations) in cx.decorations.by_member(held).iter().enumerate() {
            let (member, is_placed) =
                (cx.module.type_part_operand(held, position)?, find(decorations, "Location").is_some());
            require!(
                cx,
                is_placed,
                Location,
                member.place,
                "member {position} of {} has no `Location`, and neither has {}",
                cx.name(held),
                cx.name(id)
            );
            self.take(space, decorations, member.id)?;
        }
        Some(())
    }

    fn take(&mut self, space: Space<Value<'a>>, decorations: &[Decoration<'a>], type_id: Id) -> Progress {
        let (cx, room) = (self.cx, self.rooms[type_id]?);
        let location = find(decorations, "Location").filter(|location| cx.is_sound(location.annotation))?;
        let first = location.number()?;
        let component = find(decorations, "Component");
        let first_component = component
            .map_or(Some(0.into()), Decoration::number)
            .filter(|_| !cx.may_be_in_faulty_annotation("Component"))?;
        let end_component = first_component + room.components;
        cx.for_all_inputs(|| {
            require!(
                cx,
                end_component <= 4,
                Location,
                component?.value_place(),
                "{} does not fit into a location from component {first_component} on",
                cx.describe(type_id)
            );
            Some(())
        })?;
        let Room { locations: count, is_split, .. } = room;
        let claim = Claim {
            space,
            first,
            count,
            first_component,
            end_component,
            is_split,
            place: location.value_place(),
        };
        let steps = (claim.end() - first).max(0).known().unwrap_or(0);
        self.steps_left = self.steps_left.checked_sub(steps as usize)?;
        self.taken.take(cx, claim)
    }
}

fn find<'m>(decorations: &[Decoration<'m>], name: &str) -> Option<Decoration<'m>> {
    decorations.iter().copied().find(|decoration| decoration.name == name)
}
