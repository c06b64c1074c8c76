//! An id that a function assigns many times keeps one type, and has a value on every path to each use.

use foldhash::HashSet;

use super::Body;
use crate::{CheckResult, OrUnknown};
use spirv_asm_core::compiled_once::{collect_vec, sort_by_key};
use spirv_asm_core::diagnostic::{Check, Message};
use spirv_asm_core::id::Id;
use spirv_asm_core::lookup::Key;
use spirv_asm_ir::{Assignments, ControlFlow, Frontiers, Place, Point, Reach};

const ASSIGNMENTS_SHOWN: usize = 3;

pub(super) fn check(body: Body<'_>) {
    let module = body.cx.module;
    let names = Assignments::of(module, body.function);
    let mut frontiers = None;
    let mut unassigned = Vec::new();
    for (&id, name) in &names {
        // In a fragment, one type may have several ids, and a variable of Rust has its value from before.
        let must_be_assigned = match module.is_fragment() {
            true => body.cx.source.written_name_without_percent(id).is_some(),
            false => check_types(body, id, name).is_ok(),
        };
        if must_be_assigned && !name.far_reads.is_empty() {
            let frontiers =
                frontiers.get_or_insert_with(|| Frontiers::of(ControlFlow::of(module, body.function)));
            unassigned.extend(unassigned_read(body, frontiers, id, name).map(|read| (read, (id, name))));
            if frontiers.spend(0).is_err() {
                break;
            }
        }
    }
    let Some(mut frontiers) = frontiers else { return };
    // Building a message searches the function, and the log keeps only the earliest ones. In source order, none is
    // built only to be dropped.
    sort_by_key(&mut unassigned, |&((place, _), _)| module.get(place.instruction).span().start);
    for ((place, point), (id, name)) in unassigned {
        report_path(body, &frontiers.flow, id, name, place, point);
    }
    if frontiers.spend(0).is_err() {
        body.cx.give_up_on(body.function);
    }
}

fn check_types(body: Body<'_>, id: Id, name: &Assignments) -> CheckResult {
    let cx = body.cx;
    let types = name.writes.iter().filter_map(|&(_, handle)| cx.module.get(handle).result_type());
    // A `_` that inference could not settle follows from another error.
    let mut types = types.filter(|written| cx.source.placeholder(written.id).is_none());
    let first = types.next().or_unknown()?;
    let Some(other) = types.find(|other| other.id != first.id) else { return Ok(()) };
    cx.fail(Check::DuplicateId, other.place, &|| {
        let was = cx.describe(first.id);
        let is = cx.describe(other.id);
        let message = Message::new(format!("{} is assigned again, with another type", cx.name(id)))
            .label(format!("this is {is}"));
        cx.show(message, first.place, &format!("first assigned as {was}"))
            .help("give the new value a name of its own")
    })
}

/// The first read that a path reaches without an assignment.
fn unassigned_read(
    body: Body<'_>,
    frontiers: &mut Frontiers,
    id: Id,
    name: &Assignments,
) -> Option<(Place, Point)> {
    let assignments = collect_vec(name.writes.iter().map(|&(block, _)| (block, id)));
    let reaching = frontiers.solve(&assignments, &|_, _| false).ok()?;
    // Each block where paths meet is visited once, for the first use that depends on it.
    let mut seen = HashSet::default();
    for &(place, point) in &name.far_reads {
        let only_describes = body.cx.module.get(place.instruction).only_describes();
        if only_describes || !frontiers.dominators.is_reachable(point.block()) {
            continue;
        }
        let mut pending = vec![point];
        while let Some(next) = pending.pop() {
            match next.reach(&reaching, &frontiers.dominators) {
                Reach::Nothing => return Some((place, point)),
                Reach::Join(block) if block.index() == 0 => return Some((place, point)),
                Reach::Join(block) if seen.insert(block) => {
                    frontiers.spend(frontiers.flow.predecessors(block).len()).ok()?;
                    let parents = frontiers.flow.predecessors(block).iter().copied();
                    let reachable = parents.filter(|&parent| frontiers.dominators.is_reachable(parent));
                    pending.append(&mut collect_vec(reachable.map(Point::End)));
                }
                Reach::Join(_) | Reach::Value(_) => {}
            }
        }
    }
    None
}

fn report_path(body: Body<'_>, flow: &ControlFlow, id: Id, name: &Assignments, place: Place, point: Point) {
    let cx = body.cx;
    cx.reject(Check::Dominance, place, &|| {
        let assigning = HashSet::from_iter(name.writes.iter().map(|&(block, _)| block));
        let path = flow.path_avoiding(&|block| assigning.contains(&block), point.block());
        let message = Message::new(format!("{} may have no value here", cx.name(id)));
        let mut message = match path.len() {
            1 => message.help("assign it before this line"),
            _ => message
                .note(format!("the path {} gets here without assigning it", body.show_path(&path)))
                .help("assign it before the paths part"),
        };
        for &(_, handle) in name.writes.iter().take(ASSIGNMENTS_SHOWN) {
            message = cx.show(message, cx.module.get(handle).result_place(), "assigned here");
        }
        message
    });
}
