//! Which components of which locations the inputs and outputs of one entry point take.

use foldhash::HashMap;

use crate::{CheckResult, Context, Stop};
use spirv_asm_core::diagnostic::{Check, Message};
use spirv_asm_core::grammar::StorageClass;
use spirv_asm_ir::{Place, Value};

/// No device has so many, and `spirv-val` looks no further.
const LOCATIONS_CHECKED: u32 = 4096;
/// A range that depends on numbers from Rust is compared with every other range, so it is checked only up to this many.
const MOST_COMPARED: usize = 256;

/// A set of locations: outputs, patch variables, the second source of a blend and streams each have their own.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Space<Number> {
    pub class: StorageClass,
    pub is_patch: bool,
    pub index: Number,
    pub stream: Number,
}

/// The locations that a type takes, and how many components of each.
#[derive(Clone, Copy)]
pub(super) struct TypeSize<'a> {
    pub locations: Value<'a>,
    pub components: u32,
    /// Whether each vector takes two locations, and so fills the first.
    pub is_split: bool,
}

/// The locations and components that one `Location` decoration takes.
#[derive(Clone, Copy)]
pub(super) struct LocationRange<'a> {
    pub space: Space<Value<'a>>,
    pub first: Value<'a>,
    pub size: TypeSize<'a>,
    pub first_component: Value<'a>,
    /// The component after the last one that it takes.
    pub end_component: Value<'a>,
    pub place: Place,
}

impl<'a> LocationRange<'a> {
    /// The location after the last one that is checked.
    pub fn end(&self) -> Value<'a> {
        (self.first + self.size.locations).min(LOCATIONS_CHECKED)
    }

    fn end_component_in(&self, location: Value<'a>) -> Value<'a> {
        if self.size.is_split && (location - self.first) % 2 == 0 { 4.into() } else { self.end_component }
    }

    /// Each location and component that it takes. `None` if those depend on numbers from Rust.
    fn known_components(&self) -> Option<Vec<Component>> {
        let Space { class, is_patch, index, stream } = self.space;
        let space = Space { class, is_patch, index: index.known()?, stream: stream.known()? };
        let first_component = self.first_component.known()?;
        let mut components = Vec::new();
        for location in self.first.known()?..self.end().known()? {
            let end = self.end_component_in(location.into()).known()?;
            for component in first_component..end {
                components.push((space, location, component));
            }
        }
        Some(components)
    }

    /// The first location in which both take one component. The components repeat after two locations.
    fn shared_location(&self, other: &Self) -> Option<Value<'a>> {
        if self.space != other.space {
            return None;
        }
        let first = self.first.max(other.first);
        let end = self.end().min(other.end());
        let component = self.first_component.max(other.first_component);
        let mut locations = [first, first + 1].into_iter().take_while(|&location| location < end);
        locations.find(|&location| {
            component < self.end_component_in(location).min(other.end_component_in(location))
        })
    }
}

/// A space, a location and a component.
type Component = (Space<i128>, i128, i128);

#[derive(Default)]
pub(super) struct TakenLocations<'a> {
    /// The ranges that depend on no number from Rust, and for each of their components the place of its range.
    known: Vec<LocationRange<'a>>,
    by_component: HashMap<Component, Place>,
    supplied: Vec<LocationRange<'a>>,
}

impl<'a> TakenLocations<'a> {
    pub fn take(&mut self, cx: &Context<'_>, range: LocationRange<'a>) -> CheckResult {
        let Some(components) = range.known_components() else {
            if self.known.len() + self.supplied.len() >= MOST_COMPARED {
                let Space { index, stream, .. } = range.space;
                (range.end() + range.first_component + index + stream).skip();
                return Err(Stop::TooCostly);
            }
            self.known.iter().chain(&self.supplied).try_for_each(|other| compare(cx, range, other))?;
            self.supplied.push(range);
            return Ok(());
        };
        for component @ (_, location, _) in components {
            if let Some(other) = self.by_component.insert(component, range.place) {
                return report(cx, range, other, location.into());
            }
        }
        self.known.push(range);
        self.supplied.iter().try_for_each(|other| compare(cx, range, other))
    }
}

fn compare<'a>(cx: &Context<'_>, range: LocationRange<'a>, other: &LocationRange<'a>) -> CheckResult {
    cx.for_all_inputs(|| match range.shared_location(other) {
        Some(location) => report(cx, range, other.place, location),
        None => Ok(()),
    })
}

fn report(cx: &Context<'_>, range: LocationRange<'_>, other: Place, location: Value<'_>) -> CheckResult {
    cx.fail(Check::Location, range.place, &|| {
        let message = Message::new(format!("`{}` location {location} is taken twice", range.space.class));
        cx.show(message, other, "the other one starts here")
    })
}
