//! Each input and output of a graphics stage has locations of its own, and is interpolated as its type allows.

use foldhash::{HashMap, HashSet};

use super::SoundVariable;
use crate::check::contents::Contents;
use crate::check::context::{Context, Progress, require};
use crate::check::stages::{EntryPoint, EntryPoints};
use crate::diagnostic::{Check, Message};
use crate::id::Id;
use crate::lookup::DenseMap;
use crate::module::analysis::{Decoration, Stages, Type};
use crate::module::{Place, Section};
use crate::typing::Class;

/// No device has so many, and `spirv-val` looks no further.
const LOCATIONS_CHECKED: u32 = 4096;
/// Many entry points that share large interfaces would cost their product, so the check stops after this many steps.
const STEPS: usize = 4_000_000;

/// The locations that a type takes, and how many components of each.
#[derive(Clone, Copy)]
struct Room {
    locations: u32,
    components: u32,
    /// Whether each vector takes two locations, and so fills the first.
    is_split: bool,
}

pub(super) fn check(cx: &Context<'_>, entry_points: &EntryPoints<'_>) {
    let mut interface = Interface { cx, rooms: rooms(cx), taken: HashMap::default(), steps_left: STEPS };
    for &entry_point in entry_points.all.iter().filter(|it| cx.is_sound(it.instruction)) {
        interface.taken.clear();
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
fn rooms(cx: &Context<'_>) -> DenseMap<Id, Option<Room>> {
    let mut rooms: DenseMap<Id, Option<Room>> = DenseMap::filled(cx.module.id_count(), None);
    for known in cx.sound_section(Section::Declarations).filter_map(|it| cx.types.get(it.result()?)) {
        rooms[known.id] = match (known.numbers, known.shape) {
            (Some(numbers), _) => {
                let components = u32::from(numbers.count) * if numbers.width == 64 { 2 } else { 1 };
                let locations = components.div_ceil(4) * u32::from(numbers.columns.max(1));
                Some(Room {
                    locations,
                    components: if numbers.columns > 0 { 4 } else { (components - 1) % 4 + 1 },
                    is_split: components > 4,
                })
            }
            (_, Type::Array { element, length }) => rooms[element].map(|room| {
                let length = cx.types.integer(length).and_then(|it| u32::try_from(it).ok()).unwrap_or(1);
                Room { locations: room.locations.saturating_mul(length), ..room }
            }),
            (_, Type::Struct) => {
                let sum = cx
                    .module
                    .type_parts(known.id)
                    .try_fold(0u32, |sum, it| Some(sum.saturating_add(rooms[it]?.locations)));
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

/// A set of locations: outputs, patch variables, the second source of a blend and streams each have their own.
type Space = (&'static str, bool, [u32; 2]);

struct Interface<'a> {
    cx: &'a Context<'a>,
    rooms: DenseMap<Id, Option<Room>>,
    /// By space, location and component, the `Location` decoration that took it.
    taken: HashMap<(Space, u32, u32), Place>,
    steps_left: usize,
}

impl Interface<'_> {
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
        let number = |name| find(&own, name).and_then(Decoration::value).unwrap_or(0);
        let space = (class, has("Patch"), ["Index", "Stream"].map(number));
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

    fn take(&mut self, space: Space, decorations: &[Decoration<'_>], type_id: Id) -> Progress {
        let (cx, room) = (self.cx, self.rooms[type_id]?);
        let location = find(decorations, "Location").filter(|it| cx.is_sound(it.annotation))?;
        let (first, place, component) =
            (location.value()?, location.value_place(), find(decorations, "Component"));
        let start = component
            .map_or(Some(0), Decoration::value)
            .filter(|_| !cx.may_be_in_faulty_annotation("Component"))?;
        let end = start.saturating_add(room.components);
        require!(
            cx,
            end <= 4,
            Location,
            component?.value_place(),
            "{} does not fit into a location from component {start} on",
            cx.describe(type_id)
        );
        let locations = first..first.saturating_add(room.locations).min(LOCATIONS_CHECKED);
        self.steps_left = self.steps_left.checked_sub(locations.len())?;
        let end_in = |number| if room.is_split && (number - first) % 2 == 0 { 4 } else { end };
        for (number, component) in
            locations.flat_map(|number| (start..end_in(number)).map(move |component| (number, component)))
        {
            if let Some(other) = self.taken.insert((space, number, component), place) {
                return cx.fail(Check::Location, place, &|| {
                    let message = Message::new(format!("`{}` location {number} is taken twice", space.0));
                    cx.show(message, other, "the other one starts here")
                });
            }
        }
        Some(())
    }
}

fn find<'m>(decorations: &[Decoration<'m>], name: &str) -> Option<Decoration<'m>> {
    decorations.iter().copied().find(|decoration| decoration.name == name)
}
