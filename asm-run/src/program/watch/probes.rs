//! Finds the places at which a watched id gets a value, and the prints.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::Watching;
use super::code::start_of;
use super::part_path::{PartPath, PathFinder};
use super::wanted::{find_ids, never_shown};
use crate::program::{Program, Shape, called_function, parameters};
use spirv_asm_core::diagnostic::{Error, Message, Span, quoted};
use spirv_asm_core::grammar::{Capability, Set, StorageClass, op};
use spirv_asm_core::id::Id;
use spirv_asm_core::number::{FloatFormat, Scalar};
use spirv_asm_ir::reflect::{Obstacle, Shapes};
use spirv_asm_ir::{Anchor, FunctionIndex, Instruction, LayoutRules, Module, Origin, Section, Type};

/// The most scalars in one logged value. The added code extracts each separately, and so grows with them.
const MAX_SCALARS: u64 = 256;
/// The most scalars at all sites together. No driver would compile the code for more in good time.
const MAX_SCALARS_IN_ALL: u64 = 1 << 20;
/// The most watched pointers that one pointer derives from. A store through it is logged for each of them.
const MAX_ROOTS: usize = 64;

/// A place that logs.
pub(super) struct LogSite {
    pub function: FunctionIndex,
    pub anchor: Anchor,
    pub span: Span,
    pub text: Arc<str>,
    pub is_print: bool,
    /// The name of the instruction's opcode, or of an extended instruction within its set.
    pub opcode: &'static str,
    /// The part of a watched pointer's memory that the first sample is.
    pub part: PartPath,
    /// Whether it always runs directly after the site before it, and so need not log its number.
    pub follows: bool,
    /// The arguments of a print. For a watch, its value and then the computed indexes of `part`.
    pub samples: Vec<Sample>,
}

impl LogSite {
    /// The most words that it logs: its own number, and those of its samples.
    pub fn word_count(&self) -> u32 {
        1 + self.samples.iter().map(|sample| sample.shape.size as u32 / 4).sum::<u32>()
    }
}

/// A value to log.
pub(super) struct Sample {
    pub id: Id,
    pub reading: SampleSource,
    pub type_id: Id,
    pub shape: Arc<Shape>,
}

/// How a sample's value comes from its id.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SampleSource {
    Itself,
    Load,
    /// With its scope.
    AtomicLoad(Id),
}

/// A value that an instruction gives to a watched id.
struct Watch {
    id: Id,
    value: Result<Sample, Obstacle>,
    /// The pointer that is written through, if the value is only what that points to.
    written: Option<Id>,
}

impl Watch {
    fn whole(id: Id, value: Result<Sample, Obstacle>) -> Self {
        Self { id, value, written: None }
    }
}

/// The sites that log, in the order in which each function runs them.
pub(super) fn plan(program: &Program, watching: Watching<'_>) -> Result<Vec<LogSite>, Error> {
    let module = &program.module;
    let facts = program.facts();
    let wanted = find_ids(program, watching.ids)?;
    let mut planner = ProbePlanner {
        program,
        shapes: Shapes::new(&facts, LayoutRules::Words),
        paths: PathFinder::new(program, &facts),
        storage_only: storage_only(program),
        wanted: wanted.iter().flatten().copied().collect(),
        traces: watching.traces,
        roots: HashMap::default(),
        written_parameters: HashMap::default(),
        function: program.entry.functions[0],
        is_in_run: false,
        shown: HashSet::default(),
        texts: HashMap::default(),
        scalar_count: 0,
        sites: Vec::new(),
    };
    for &function in &program.entry.functions {
        planner.function = function;
        let is_entry = function == program.entry.functions[0];
        let globals = program.section(Section::Declarations).take_while(|_| is_entry);
        let mut inputs = Some(globals.chain(parameters(module, function)));
        for block in module.outline().functions[function].blocks.values() {
            let Some(start) = start_of(module, block) else { continue };
            planner.is_in_run = false;
            for input in inputs.take().into_iter().flatten() {
                planner.visit(input, start)?;
            }
            for instruction in module.each(&block.body) {
                let follows_it = |last| module.get(last).position() >= instruction.position();
                let is_leading = matches!(start, Anchor::After(last) if follows_it(last));
                let anchor = if is_leading { start } else { Anchor::After(instruction.handle) };
                planner.visit(instruction, anchor)?;
            }
        }
    }
    match wanted.iter().find(|ids| ids.iter().all(|id| !planner.shown.contains(id))) {
        Some(ids) => Err(never_shown(program, ids[0])),
        None => Ok(planner.sites),
    }
}

/// The types that hold a narrow number which the shader may only load and store. It may not extract their parts.
pub(super) fn storage_only(program: &Program) -> HashSet<Id> {
    let module = &program.module;
    let lacks = |capability| !module.features().has_capability(capability);
    let mut types = HashSet::default();
    for id in program.section(Section::Declarations).filter_map(Instruction::result) {
        let is_storage_only = match module.as_type(id) {
            Some(Type::Scalar(Scalar::Int { width: 8, .. })) => lacks(Capability::Int8),
            Some(Type::Scalar(Scalar::Int { width: 16, .. })) => lacks(Capability::Int16),
            Some(Type::Scalar(Scalar::Float(FloatFormat::F16))) => lacks(Capability::Float16),
            Some(_) => module.type_parts(id).any(|part| types.contains(&part)),
            None => false,
        };
        types.extend(is_storage_only.then_some(id));
    }
    types
}

struct ProbePlanner<'p> {
    program: &'p Program,
    shapes: Shapes<'p>,
    paths: PathFinder<'p>,
    storage_only: HashSet<Id>,
    /// The watched ids of the input. Legalizing may have derived further ids from each.
    wanted: HashSet<Id>,
    traces: bool,
    /// For a pointer, the watched ones that it is or is made from.
    roots: HashMap<Id, Vec<Id>>,
    /// For a function, the positions of the parameters through which it may write.
    written_parameters: HashMap<FunctionIndex, HashSet<usize>>,
    /// The function that is being visited.
    function: FunctionIndex,
    /// Whether the current block has a site since its start or its last call.
    is_in_run: bool,
    shown: HashSet<Id>,
    /// The name of a watched id or the text of a format, which any number of sites may share.
    texts: HashMap<Id, Arc<str>>,
    scalar_count: u64,
    sites: Vec<LogSite>,
}

impl ProbePlanner<'_> {
    fn visit(&mut self, instruction: Instruction<'_>, anchor: Anchor) -> Result<(), Error> {
        let Self { program, function, .. } = *self;
        let span = instruction.span();
        let follows = false;
        let site = |text, is_print, part, samples| {
            let opcode = instruction.own_name();
            LogSite { function, anchor, span, text, is_print, opcode, part, follows, samples }
        };
        self.is_in_run &= instruction.callee().is_none();
        if instruction.extended_set().is_some_and(Set::is_printf) {
            let (format, samples) = self.print(instruction)?;
            return self.add(site(format, true, PartPath::default(), samples));
        }
        let watches = self.result(instruction).into_iter().chain(self.changed_pointees(instruction));
        let watches = Vec::from_iter(watches);
        let roots = instruction.result().and_then(|id| self.roots.get(&id));
        if roots.is_some_and(|roots| roots.len() > MAX_ROOTS) {
            let text = format!("this pointer is made from more than {MAX_ROOTS} that are watched");
            return Err(program.refuse(span, Message::new(text).help("watch only the first of them")));
        }
        for watch in watches {
            let original = program.module.original(watch.id);
            let name = self.name(watch.id);
            match watch.value {
                Ok(value) => {
                    let (part, mut samples) =
                        watch.written.map(|pointer| self.part(watch.id, pointer)).unwrap_or_default();
                    samples.insert(0, value);
                    self.add(site(name, false, part, samples))?;
                }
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

    fn add(&mut self, site: LogSite) -> Result<(), Error> {
        self.scalar_count += site.samples.iter().map(|sample| sample.shape.leaves).sum::<u64>().max(1);
        if self.scalar_count > MAX_SCALARS_IN_ALL {
            let text = format!(
                "the watched and printed values have more than {MAX_SCALARS_IN_ALL} scalars up to here"
            );
            let message =
                Message::new(text).help("choose fewer values with `--watch`, and leave out `--trace`");
            return Err(self.program.refuse(site.span, message));
        }
        // At the end of a chunk, nothing would show whether a site without words has run.
        let follows = std::mem::replace(&mut self.is_in_run, true) && site.word_count() > 1;
        self.sites.push(LogSite { follows, ..site });
        Ok(())
    }

    /// The path from a watched pointer to one that is made from it, with a sample of each computed index.
    fn part(&mut self, root: Id, pointer: Id) -> (PartPath, Vec<Sample>) {
        let found = self.paths.find(root, pointer).and_then(|(path, indexes)| {
            let samples = indexes.into_iter().map(|index| self.sample(index, SampleSource::Itself).ok());
            Some((path, samples.collect::<Option<_>>()?))
        });
        found.unwrap_or_else(|| (PartPath::unknown(), Vec::new()))
    }

    fn name(&mut self, id: Id) -> Arc<str> {
        let program = self.program;
        let id = self.program.module.original(id);
        let name = self.texts.entry(id).or_insert_with(|| {
            let name = program.id_name(id).or_else(|| program.debug_name(id));
            format!("%{}", name.unwrap_or_else(|| program.module.number(id).0.to_string())).into()
        });
        name.clone()
    }

    fn print(&mut self, call: Instruction<'_>) -> Result<(Arc<str>, Vec<Sample>), Error> {
        let program = self.program;
        let mut arguments = call.id_arguments();
        let format = arguments.next().map_or_else(Arc::default, |format| {
            let read =
                || program.module.definition(format.id).and_then(Instruction::string).unwrap_or_default();
            self.texts.entry(format.id).or_insert_with(|| String::from_utf8_lossy(&read()).into()).clone()
        });
        let samples = arguments.map(|argument| {
            self.sample(argument.id, SampleSource::Itself).map_err(|obstacle| {
                let message = Message::new(format!("this cannot be printed: it holds {obstacle}"));
                program.refuse(program.source().span(argument.place), message)
            })
        });
        Ok((format, samples.collect::<Result<_, _>>()?))
    }

    /// The value that an instruction gives to an id, if that is watched. A pointer is only noted.
    fn result(&mut self, instruction: Instruction<'_>) -> Option<Watch> {
        let module = &self.program.module;
        let id = instruction.result()?;
        let is_wanted = self.wanted.contains(&module.original(id));
        match module.as_type(instruction.result_type()?.id)? {
            Type::Void => None,
            Type::Pointer { .. } => {
                let of_base = instruction.base_pointer().and_then(|base| self.roots.get(&base.id));
                let mut roots = of_base.cloned().unwrap_or_default();
                if is_wanted {
                    roots.retain(|&root| module.original(root) != module.original(id));
                    roots.push(id);
                }
                self.roots.extend((!roots.is_empty()).then_some((id, roots)));
                let initializer = instruction.initializer().filter(|_| is_wanted)?;
                Some(Watch::whole(id, self.sample(initializer.id, SampleSource::Itself)))
            }
            _ => {
                // The phis that legalizing adds only pass on what was assigned.
                let is_in_function = module.outline().function_of(instruction.handle).is_some();
                let is_written = !matches!(instruction.origin(), Origin::ImpliedBy(_));
                let is_shown =
                    if is_in_function { is_written && (is_wanted || self.traces) } else { is_wanted };
                is_shown.then(|| Watch::whole(id, self.sample(id, SampleSource::Itself)))
            }
        }
    }

    /// What an instruction writes through watched pointers. An invocation's own variable is read again whole.
    /// Of other memory, which may be large or shared, only the part that was written is shown.
    fn changed_pointees(&mut self, instruction: Instruction<'_>) -> Vec<Watch> {
        let module = &self.program.module;
        let mut changes = Vec::new();
        for pointer in self.written_pointers(instruction) {
            let pointee = module.pointee_of(pointer).and_then(|pointee| module.as_type(pointee));
            let is_integer = matches!(pointee, Some(Type::Scalar(Scalar::Int { .. })));
            let part = match (instruction.opcode(), instruction.first_ids(), instruction.scopes().next()) {
                (op::Store, Some([_, object]), _) => (object.id, SampleSource::Itself),
                (.., Some((scope, _))) if is_integer && instruction.opcode().is_atomic() => {
                    (pointer, SampleSource::AtomicLoad(scope.id))
                }
                _ => (pointer, SampleSource::Load),
            };
            for root in self.roots.get(&pointer).cloned().unwrap_or_default() {
                let class =
                    module.type_of(root).and_then(|pointer| module.definition(pointer)?.storage_class());
                let whole = matches!(class, Some(StorageClass::Function | StorageClass::Private))
                    .then(|| self.sample(root, SampleSource::Load).ok());
                match whole.flatten() {
                    Some(whole) => changes.push(Watch::whole(root, Ok(whole))),
                    // A callee may write to a part of what it is given, or to nothing.
                    None if instruction.callee().is_some() => {}
                    None => {
                        let value = self.sample(part.0, part.1);
                        changes.push(Watch { id: root, value, written: Some(pointer) });
                    }
                }
            }
        }
        changes
    }

    fn written_pointers(&mut self, instruction: Instruction<'_>) -> Vec<Id> {
        let module = &self.program.module;
        if matches!(instruction.opcode(), op::Load | op::AtomicLoad) {
            return Vec::new();
        }
        let Some(callee) = called_function(module, instruction) else {
            return Vec::from_iter(instruction.accessed_pointers().next().map(|pointer| pointer.id));
        };
        let mut pointers = Vec::new();
        for (position, argument) in instruction.id_arguments().skip(1).enumerate() {
            if self.roots.contains_key(&argument.id) {
                let written = self.written_parameters.entry(callee);
                let written = written.or_insert_with(|| written_parameters(module, callee));
                pointers.extend(written.contains(&position).then_some(argument.id));
            }
        }
        pointers
    }

    fn sample(&mut self, id: Id, reading: SampleSource) -> Result<Sample, Obstacle> {
        let module = &self.program.module;
        let type_id =
            if reading == SampleSource::Itself { module.type_of(id) } else { module.pointee_of(id) };
        let type_id = type_id.ok_or("no value")?;
        let shape = self.shapes.of(type_id)?;
        let is_vector = matches!(module.as_type(type_id), Some(Type::Vector { .. }));
        let converts_whole = is_vector || module.number_type(type_id).is_some();
        if shape.leaves > MAX_SCALARS || shape.tail().is_some() {
            Err(format!("more than {MAX_SCALARS} scalars"))
        } else if self.storage_only.contains(&type_id) && !converts_whole {
            Err("numbers that this shader may only load and store".into())
        } else {
            Ok(Sample { id, reading, type_id, shape })
        }
    }
}

/// The positions of the parameters that a function uses for more than to load from them or from their parts.
fn written_parameters(module: &Module, function: FunctionIndex) -> HashSet<usize> {
    let mut positions: HashMap<_, _> =
        parameters(module, function).filter_map(Instruction::result).zip(0..).collect();
    let own = &module.outline().functions[function];
    let mut written = HashSet::from_iter(positions.values().copied().filter(|_| !own.has_label));
    for instruction in own.handles().map(|handle| module.get(handle)) {
        if instruction.opcode() == op::Load || instruction.only_describes() {
            continue;
        }
        let position = instruction.base_pointer().and_then(|base| positions.get(&base.id).copied());
        match instruction.result().zip(position) {
            Some((part, position)) => _ = positions.insert(part, position),
            None => written.extend(instruction.used_ids().filter_map(|used| positions.get(&used.id))),
        }
    }
    written
}
