//! Finds the places at which a watched id gets a value, and the prints.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::Watching;
use super::code::{Anchor, start_of};
use crate::diagnostic::{Error, Message, Span, nearest, quoted};
use crate::grammar::{Set, op};
use crate::id::Id;
use crate::module::analysis::{Decorations, Features, Type};
use crate::module::{FunctionIndex, Instruction, Origin, Section};
use crate::run::shape::{Layout, Obstacle, Shapes};
use crate::run::{Program, Shape, parameters};

/// The added code grows with the scalars of a value, since it takes each out by itself.
const MAX_SCALARS: u64 = 256;

/// A place that logs.
pub(super) struct Site {
    pub function: FunctionIndex,
    pub anchor: Anchor,
    pub span: Span,
    pub text: String,
    pub is_print: bool,
    pub readings: Vec<Reading>,
}

impl Site {
    /// Its number is one of them.
    pub fn word_count(&self) -> u32 {
        1 + self.readings.iter().map(|it| it.shape.size as u32 / 4).sum::<u32>()
    }
}

/// A value to log.
pub(super) struct Reading {
    pub id: Id,
    /// If so, the value is what the id points to.
    pub is_pointer: bool,
    pub type_id: Id,
    pub shape: Arc<Shape>,
}

pub(super) fn is_printf(set: Set) -> bool {
    set.name() == "NonSemantic.DebugPrintf"
}

/// In the order in which each function runs them.
pub(super) fn plan(
    program: &Program<'_>,
    decorations: &Decorations<'_>,
    watching: Watching<'_>,
) -> Result<Vec<Site>, Error> {
    let (module, wanted) = (&program.module, find_ids(program, watching.ids)?);
    let mut planner = Planner {
        program,
        shapes: Shapes::new(program, decorations, Layout::Logged),
        only_stored: only_stored(program),
        wanted: wanted.iter().flatten().copied().collect(),
        traces: watching.traces,
        roots: HashMap::default(),
        shown: HashSet::default(),
        sites: Vec::new(),
    };
    for &function in &program.entry.functions {
        let is_entry = function == program.entry.functions[0];
        let globals = module.outline().section(module, Section::Declarations).take_while(|_| is_entry);
        let mut inputs = Some(globals.chain(parameters(module, function)));
        for block in module.outline().functions[function].blocks.values() {
            let Some(start) = start_of(module, block) else { continue };
            for input in inputs.take().into_iter().flatten() {
                planner.visit(input, function, start)?;
            }
            for instruction in module.each(&block.body) {
                let is_leading = matches!(start, Anchor::After(last) if instruction.position() <= module.get(last).position());
                planner.visit(
                    instruction,
                    function,
                    if is_leading { start } else { Anchor::After(instruction.handle) },
                )?;
            }
        }
    }
    match wanted.iter().find(|ids| ids.iter().all(|id| !planner.shown.contains(id))) {
        Some(ids) => Err(never_shown(program, ids[0])),
        None => Ok(planner.sites),
    }
}

/// The ids that each name stands for: the one that has it as its own name, or else all that have it as their `OpName`.
fn find_ids(program: &Program<'_>, names: &[String]) -> Result<Vec<Vec<Id>>, Error> {
    let module = &program.module;
    let originals = || module.ids().filter(|&id| !names.is_empty() && module.original(id) == id);
    let own: HashMap<_, _> = originals().rev().filter_map(|id| Some((program.id_name(id)?, id))).collect();
    let find = |name: &String| {
        let name = name.strip_prefix('%').unwrap_or(name);
        let has_name = |&id: &Id| program.names.of_id(id) == Some(name);
        let has_number =
            |&id: &Id| program.source().written_name(id).is_none() && name.parse() == Ok(module.number(id).0);
        let ids = match own.get(name) {
            Some(&id) => vec![module.survivor(id)],
            None if matches!(program.input, crate::module::ReadFrom::Binary(_))
                && originals().any(|id| has_number(&id)) =>
            {
                originals().filter(has_number).collect()
            }
            None => originals().filter(has_name).collect(),
        };
        if !ids.is_empty() {
            return Ok(ids);
        }
        let mut known = Vec::from_iter(own.keys().map(String::as_str));
        known.sort_unstable();
        let message = Message::new(format!("there is no {} to watch", quoted(format!("%{name}").as_bytes())));
        let help = nearest(name.as_bytes(), known.into_iter())
            .map(|near| format!("did you mean {}?", quoted(format!("%{near}").as_bytes())));
        Err(program.refuse(
            module.get(program.entry.declaration).span(),
            help.into_iter().fold(message, Message::help),
        ))
    };
    names.iter().map(find).collect()
}

fn never_shown(program: &Program<'_>, id: Id) -> Error {
    let (module, name) = (&program.module, program.source().name(id));
    let Some(definition) = module.definition(id) else {
        let text = format!("{name} cannot be watched: legalizing or pruning has dropped it");
        return program.refuse(module.get(program.entry.declaration).span(), Message::new(text));
    };
    let function = module.outline().function_of(definition.handle);
    let message = match module.type_of(id).and_then(|it| module.as_type(it)) {
        Some(Type::Void) | None => Message::new(format!("{name} is no value, so it cannot be watched")),
        _ if definition.opcode() == op::Function => {
            Message::new(format!("{name} is a function, so it cannot be watched"))
                .help("watch its parameters, or the result of a call")
        }
        _ if function.is_some_and(|it| !program.entry.functions.contains(&it)) => {
            Message::new(format!("{name} is in a function that the entry point never calls"))
        }
        _ => Message::new(format!("{name} is a pointer, and nothing is stored through it"))
            .help("watch the result of an `OpLoad` from it"),
    };
    program.refuse(program.source().result_span(definition), message)
}

/// The types whose parts a shader may not take out, since they hold a number that it has only for storage.
fn only_stored(program: &Program<'_>) -> HashSet<Id> {
    let (module, features, mut types) = (&program.module, Features::of(&program.module), HashSet::default());
    for declaration in module.outline().section(module, Section::Declarations) {
        let Some(id) = declaration.result() else { continue };
        let is_only_stored = match module.as_type(id) {
            Some(Type::Int { width: width @ (8 | 16), .. }) => {
                !features.has_capability(&format!("Int{width}"))
            }
            Some(Type::Float { width: 16 }) => {
                declaration.float_encoding().is_none() && !features.has_capability("Float16")
            }
            Some(_) => module.type_parts(id).any(|part| types.contains(&part)),
            None => false,
        };
        types.extend(is_only_stored.then_some(id));
    }
    types
}

struct Planner<'p> {
    program: &'p Program<'p>,
    shapes: Shapes<'p>,
    only_stored: HashSet<Id>,
    /// Ids of the input, which legalizing may have given heirs.
    wanted: HashSet<Id>,
    traces: bool,
    /// For a pointer that is watched or is made from one, the nearest watched one.
    roots: HashMap<Id, Id>,
    shown: HashSet<Id>,
    sites: Vec<Site>,
}

impl Planner<'_> {
    fn visit(
        &mut self,
        instruction: Instruction<'_>,
        function: FunctionIndex,
        anchor: Anchor,
    ) -> Result<(), Error> {
        let (program, span) = (self.program, instruction.span());
        let site = |text, is_print, readings| Site { function, anchor, span, text, is_print, readings };
        if instruction.extended_set().is_some_and(is_printf) {
            let (format, readings) = self.print(instruction)?;
            self.sites.push(site(format, true, readings));
            return Ok(());
        }
        let watches = self.result(instruction).into_iter().chain(self.changed_pointees(instruction));
        for (watched, reading) in Vec::from_iter(watches) {
            let (original, name) = (program.module.original(watched), self.name(watched));
            match reading {
                Ok(reading) => self.sites.push(site(name, false, vec![reading])),
                Err(obstacle) if self.wanted.contains(&original) => {
                    let text = format!("{} cannot be watched: it holds {obstacle}", quoted(name.as_bytes()));
                    return Err(program.refuse(program.source().result_span(instruction), Message::new(text)));
                }
                Err(_) => {}
            }
            self.shown.insert(original);
        }
        Ok(())
    }

    fn name(&self, id: Id) -> String {
        let (program, id) = (self.program, self.program.module.original(id));
        let name = program.id_name(id).or_else(|| program.names.of_id(id).map(String::from));
        format!("%{}", name.unwrap_or_else(|| program.module.number(id).0.to_string()))
    }

    fn print(&mut self, call: Instruction<'_>) -> Result<(String, Vec<Reading>), Error> {
        let (program, mut arguments) = (self.program, call.id_arguments());
        let format =
            arguments.next().and_then(|it| program.module.definition(it.id)?.string()).unwrap_or_default();
        let readings = arguments.map(|argument| {
            self.reading(argument.id, false).map_err(|obstacle| {
                let message = Message::new(format!("this cannot be printed: it holds {obstacle}"));
                program.refuse(program.source().span(argument.place), message)
            })
        });
        Ok((String::from_utf8_lossy(&format).into(), readings.collect::<Result<_, _>>()?))
    }

    /// The value that an instruction gives to an id, if that is watched. A pointer is only noted.
    fn result(&mut self, instruction: Instruction<'_>) -> Option<(Id, Result<Reading, Obstacle>)> {
        let (module, id) = (&self.program.module, instruction.result()?);
        let is_wanted = self.wanted.contains(&module.original(id));
        match module.as_type(instruction.result_type()?.id)? {
            Type::Void => None,
            Type::Pointer { .. } if is_wanted => {
                self.roots.insert(id, id);
                instruction.initializer().map(|initializer| (id, self.reading(initializer.id, false)))
            }
            Type::Pointer { .. } => {
                let root = *self.roots.get(&instruction.base_pointer()?.id)?;
                self.roots.insert(id, root);
                None
            }
            _ => {
                // The phis that legalizing adds only pass on what was assigned.
                let is_in_function = module.outline().function_of(instruction.handle).is_some();
                let is_written = !matches!(instruction.origin(), Origin::ImpliedBy(_));
                let is_shown =
                    if is_in_function { is_written && (is_wanted || self.traces) } else { is_wanted };
                is_shown.then(|| (id, self.reading(id, false)))
            }
        }
    }

    /// What an instruction writes through watched pointers. An invocation's own variable is read again whole.
    /// Of other memory, which may be large or shared, only a stored object is shown.
    fn changed_pointees(&mut self, instruction: Instruction<'_>) -> Vec<(Id, Result<Reading, Obstacle>)> {
        let pointers: Vec<_> = match instruction.opcode() {
            op::FunctionCall => instruction.id_arguments().collect(),
            op::Load | op::AtomicLoad => Vec::new(),
            _ => instruction.accessed_pointers().take(1).collect(),
        };
        let module = &self.program.module;
        let roots = Vec::from_iter(pointers.iter().filter_map(|it| self.roots.get(&it.id).copied()));
        let change = |root| {
            let class = module.definition(module.type_of(root)?)?.storage_class();
            let whole = matches!(class, Some("Function" | "Private")).then(|| self.reading(root, true));
            let stored = instruction.first_ids().filter(|_| instruction.opcode() == op::Store);
            Some((
                root,
                match (whole, stored) {
                    (Some(Ok(whole)), _) => Ok(whole),
                    (_, Some([_, object])) => self.reading(object.id, false),
                    (whole, None) => whole?,
                },
            ))
        };
        roots.into_iter().filter_map(change).collect()
    }

    fn reading(&mut self, id: Id, is_pointer: bool) -> Result<Reading, Obstacle> {
        let module = &self.program.module;
        let type_id = if is_pointer { module.pointee_of(id) } else { module.type_of(id) };
        let type_id = type_id.ok_or("no value")?;
        let shape = self.shapes.of(type_id)?;
        let converts_whole = matches!(
            module.as_type(type_id),
            Some(Type::Int { .. } | Type::Float { .. } | Type::Vector { .. })
        );
        if shape.leaves > MAX_SCALARS || shape.tail().is_some() {
            Err(format!("more than {MAX_SCALARS} scalars"))
        } else if self.only_stored.contains(&type_id) && !converts_whole {
            Err("numbers that this shader may only load and store".into())
        } else {
            Ok(Reading { id, is_pointer, type_id, shape })
        }
    }
}
