//! What a run has left.

use serde_json::Value;

use crate::error::failure;
use crate::inputs::NamedBuffers;
use crate::program::{Probe, Seen, slot_name};
use crate::value::{OTHER_TYPE, View, one_line};
use crate::{Error, Finding, printf};
use spirv_asm_core::Diagnostic;
use spirv_asm_core::diagnostic::printable;
use spirv_asm_typed::{Decode, Encode, Slot};

/// A print takes little of the log however long its format is, so the texts have a limit of their own.
pub const MAX_PRINTED_BYTES: usize = 64 << 20;

/// The buffers after a run, and what was watched and printed in it.
pub struct Outcome {
    pub(crate) buffers: NamedBuffers,
    /// For each different dispatch.
    probes: Vec<Vec<Probe>>,
    /// Without the prints.
    watched: Vec<Dispatched>,
    pub(crate) dispatch_count: usize,
    /// Whether every value was watched. Each is then shown with its opcode.
    pub(crate) is_traced: bool,
    printed: Vec<String>,
    has_overflowed: bool,
    warnings: Vec<String>,
    pub(crate) diagnostics: Vec<Diagnostic>,
    pub(crate) findings: Vec<Finding>,
    pub(crate) omitted_findings: usize,
    pub(crate) device: String,
}

/// What one execution of a dispatch has logged.
pub(crate) struct Dispatched {
    /// It counts the executions, from 1.
    pub number: usize,
    /// The position of its probes among those of the different dispatches.
    pub probes: usize,
    pub seen: Vec<Seen>,
}

/// One value that a watched id has taken.
#[derive(Clone, Copy)]
pub struct Watched<'a> {
    pub(crate) probe: &'a Probe,
    pub(crate) seen: &'a Seen,
    dispatch: usize,
    /// The position of its dispatch among the different ones.
    pub(crate) probes: usize,
}

impl Outcome {
    pub(crate) fn new(
        buffers: NamedBuffers,
        probes: Vec<Vec<Probe>>,
        mut watched: Vec<Dispatched>,
        from_kernel: Vec<String>,
        mut has_overflowed: bool,
    ) -> Self {
        let mut printed = Vec::new();
        let mut total = 0;
        for dispatched in &mut watched {
            let probes = &probes[dispatched.probes];
            for seen in dispatched.seen.extract_if(.., |seen| probes[seen.probe].is_print) {
                if total > MAX_PRINTED_BYTES {
                    continue;
                }
                let text = print_text(&probes[seen.probe], &seen.bytes);
                total += text.len();
                has_overflowed |= total > MAX_PRINTED_BYTES;
                printed.extend((total <= MAX_PRINTED_BYTES).then_some(text));
            }
        }
        printed.extend(from_kernel);
        let warnings = Vec::new();
        Self {
            buffers,
            probes,
            watched,
            dispatch_count: 0,
            is_traced: false,
            printed,
            has_overflowed,
            warnings,
            diagnostics: Vec::new(),
            findings: Vec::new(),
            omitted_findings: 0,
            device: String::new(),
        }
    }

    pub(crate) fn warn(&mut self, warnings: impl IntoIterator<Item = String>) {
        self.warnings.extend(warnings.into_iter().map(|warning| printable(warning.as_bytes())));
    }

    /// The watched ids, with their `%`, of which the log has no value.
    pub(crate) fn ids_without_values(&self) -> Vec<&str> {
        // An id has a probe at each of its assignments, and is listed at most once.
        let mut skipped: foldhash::HashSet<&str> = self.watched().map(Watched::id).collect();
        let watches = self.probes.iter().flatten().filter(|probe| !probe.is_print);
        watches.map(|probe| &*probe.text).filter(|id| skipped.insert(id)).collect()
    }

    /// A buffer by any of its names, or a part such as `lights[1].colour`, in the shape that [`Runner::set`](crate::Runner::set) takes.
    pub fn value(&self, name: &str) -> Option<Value> {
        self.buffers.with_part(name, as_value)
    }

    /// A buffer's raw bytes, by any of its names.
    pub fn bytes(&self, name: &str) -> Option<Vec<u8>> {
        self.buffers.named(name).map(View::bytes)
    }

    /// The buffer in a slot of a typed module, as its Rust type. It fails if the module that ran has another layout there.
    pub fn output<T: Decode + Encode>(&self, slot: impl Slot<Data = T>) -> Result<T, Error> {
        let slot = slot_name(slot.destination());
        match self.buffers.in_slot(&slot)? {
            (name, [bytes]) => self.decode(&slot, &name, bytes),
            (name, _) => Err(failure!("`{name}` is an array of buffers, which `output_array` gives").into()),
        }
    }

    /// As [`Self::output`], with a value for each buffer of an array of buffers.
    pub fn output_array<T: Decode + Encode>(&self, slot: impl Slot<Data = T>) -> Result<Vec<T>, Error> {
        let slot = slot_name(slot.destination());
        let (name, buffers) = self.buffers.in_slot(&slot)?;
        buffers.iter().map(|bytes| self.decode(&slot, &name, bytes)).collect()
    }

    fn decode<T: Decode + Encode>(&self, slot: &str, name: &str, bytes: &[u8]) -> Result<T, Error> {
        let type_name = std::any::type_name::<T>();
        if !self.buffers.has_layout(slot, T::DIGEST) {
            return Err(failure!("`{name}` and `{type_name}` have different layouts")
                .note(OTHER_TYPE)
                .into());
        }
        T::read_bytes(bytes).map_err(|error| failure!("`{name}` does not fit `{type_name}`: {error}").into())
    }

    /// By dispatch, then by invocation, with x changing fastest, and for each in the order in which it ran.
    pub fn watched(&self) -> impl Iterator<Item = Watched<'_>> {
        self.watched.iter().flat_map(|Dispatched { number, probes, seen }| {
            seen.iter().map(|seen| Watched {
                probe: &self.probes[*probes][seen.probe],
                seen,
                dispatch: *number,
                probes: *probes,
            })
        })
    }

    /// The text of each `DebugPrintf`, in the order of [`Self::watched`], and then each line of a kernel's `printf`.
    pub fn printed(&self) -> &[String] {
        &self.printed
    }

    /// What it ran on: `the built-in executor`, or the name of a driver's device.
    pub fn device(&self) -> &str {
        &self.device
    }

    /// Whether the log was too small for all that was watched and printed.
    pub fn has_overflowed(&self) -> bool {
        self.has_overflowed
    }

    /// The warnings that have no place in the module: about the inputs, about a watched id that was never
    /// reached, about what the executor lacks if a driver ran in its place, and what that driver has said.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The warnings that have a place in the module: those of the checks, and those among the findings.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    /// What has gone wrong while it ran, up to 100 for each dispatch. If one is more than a warning, the run is an [`Error`], and
    /// this is its [outcome](Error::outcome).
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// How many more findings a dispatch had.
    pub fn omitted_findings(&self) -> usize {
        self.omitted_findings
    }
}

impl std::fmt::Debug for Outcome {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_map()
            .entries(self.buffers.outputs().into_iter().map(|(name, view)| (name, one_line(view))))
            .finish()?;
        self.warnings.iter().try_for_each(|warning| write!(f, "\nwarning: {warning}"))
    }
}

impl<'a> Watched<'a> {
    /// The id, with its `%`.
    pub fn id(self) -> &'a str {
        &self.probe.text
    }

    /// The path to the part that was written, such as `[2]` or `[1].colour`, as [`Runner::set`](crate::Runner::set)
    /// takes it after a name. It is empty for a whole value.
    pub fn part(self) -> String {
        let indexes = self.seen.bytes.get(self.probe.shapes[0].size as usize..).unwrap_or_default();
        self.probe.part.text(&self.probe.shapes[1..], indexes)
    }

    /// The opcode of the instruction that gave it the value, such as `OpLoad`. An extended instruction has its own name,
    /// such as `Sqrt`.
    pub fn opcode(self) -> &'a str {
        self.probe.opcode
    }

    /// The line that gave it the value, from 1. In a binary each instruction is one line.
    pub fn line(self) -> usize {
        self.probe.line
    }

    /// The file and the line where that instruction was written, if the module says so with an `OpLine`, as one from a macro
    /// with `#![debug_info]` does. In a text, it names the included file that has the instruction.
    pub fn source_line(self) -> Option<(&'a str, usize)> {
        self.probe.source_line.as_ref().map(|(file, line)| (&**file, *line))
    }

    /// The number of the dispatch, from 1.
    pub fn dispatch(self) -> usize {
        self.dispatch
    }

    /// The global invocation id.
    pub fn invocation(self) -> [u32; 3] {
        self.seen.invocation
    }

    /// In the shape of its type.
    pub fn value(self) -> Value {
        as_value(self.view())
    }

    /// Its file and line, or else its line with at least this many digits.
    pub(crate) fn place(self, digits: usize) -> String {
        match self.source_line() {
            Some((file, line)) => format!("{file}:{line}"),
            None => format!("line {:digits$}", self.line()),
        }
    }

    /// The id with its part, made printable.
    pub(crate) fn subject(self) -> String {
        printable(format!("{}{}", self.id(), self.part()).as_bytes())
    }

    pub(crate) fn view(self) -> View<'a> {
        View::of(&self.probe.shapes[0], &self.seen.bytes)
    }
}

/// Such as `src/blur.rs:41: %sum = 2.5, in invocation 0,0,0`.
impl std::fmt::Display for Watched<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [x, y, z] = self.invocation();
        let subject = self.subject();
        write!(f, "{}: {subject} = {}, in invocation {x},{y},{z}", self.place(0), one_line(self.view()))
    }
}

fn print_text(probe: &Probe, mut bytes: &[u8]) -> String {
    let mut take = |size| bytes.split_off(..size as usize).unwrap_or_default();
    let values = Vec::from_iter(probe.shapes.iter().map(|shape| View::of(shape, take(shape.size))));
    printf::format(&probe.text, &values)
}

/// It goes through text, so that an `f32` has the digits that `--json` gives it.
fn as_value(view: View<'_>) -> Value {
    serde_json::to_vec(&view)
        .and_then(|text| serde_json::from_slice(&text))
        .expect("a shape nests less deeply than JSON may")
}
