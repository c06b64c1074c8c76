//! What a run has left, as data, as JSON and as text.

use std::io::{self, Write};

use serde::ser::{SerializeMap, SerializeStruct};
use serde::{Serialize, Serializer};
use serde_json::Value;
use spirv_asm_core::internal::run::{Logged, Probe, Seen, printable};

use crate::inputs::Inputs;
use crate::printf;
use crate::value::{View, WIDTH, fill_lines, one_line, shortened, type_name_of};

/// The buffers after a run, and what was watched and printed in it.
pub struct Outcome {
    inputs: Inputs,
    probes: Vec<Probe>,
    watched: Vec<Seen>,
    printed: Vec<String>,
    has_overflowed: bool,
}

/// One value that a watched id has taken.
#[derive(Clone, Copy)]
pub struct Watched<'a> {
    probe: &'a Probe,
    seen: &'a Seen,
}

impl Outcome {
    pub(crate) fn new(
        inputs: Inputs,
        probes: Vec<Probe>,
        logged: Logged,
        printed_by_driver: Vec<String>,
    ) -> Self {
        let (prints, watched): (Vec<_>, _) =
            logged.seen.into_iter().partition(|seen| probes[seen.probe].is_print);
        let print = |seen: &Seen| {
            let (probe, mut rest) = (&probes[seen.probe], &seen.bytes[..]);
            let values = probe
                .shapes
                .iter()
                .map(|shape| View::of(shape, rest.split_off(..shape.size as usize).unwrap_or_default()));
            printf::format(&probe.text, &Vec::from_iter(values))
        };
        let printed = prints.iter().map(print).chain(printed_by_driver).collect();
        Self { inputs, probes, watched, printed, has_overflowed: logged.has_overflowed }
    }

    /// A buffer in the shape that [`Runner::set`](crate::Runner::set) takes, by any of its names.
    pub fn value(&self, name: &str) -> Option<Value> {
        self.inputs.named(name).map(as_value)
    }

    /// A buffer's raw bytes, by any of its names.
    pub fn bytes(&self, name: &str) -> Option<Vec<u8>> {
        self.inputs.named(name).map(View::bytes)
    }

    /// By invocation, with x changing fastest, and for each in the order in which it ran.
    pub fn watched(&self) -> impl Iterator<Item = Watched<'_>> {
        self.watched.iter().map(|seen| Watched { probe: &self.probes[seen.probe], seen })
    }

    /// The text of each `DebugPrintf`, in the order of [`Self::watched`].
    pub fn printed(&self) -> &[String] {
        &self.printed
    }

    /// Whether the log was too small for all that was watched and printed.
    pub fn has_overflowed(&self) -> bool {
        self.has_overflowed
    }
}

impl std::fmt::Debug for Outcome {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_map().entries(self.inputs.outputs().map(|(name, view)| (name, one_line(view)))).finish()
    }
}

impl<'a> Watched<'a> {
    /// The id, with its `%`.
    pub fn id(self) -> &'a str {
        &self.probe.text
    }

    /// The line that gave it the value, from 1. In a binary each instruction is one line.
    pub fn line(self) -> usize {
        self.probe.line
    }

    /// The global invocation id.
    pub fn invocation(self) -> [u32; 3] {
        self.seen.invocation
    }

    /// In the shape of its type.
    pub fn value(self) -> Value {
        as_value(self.view())
    }

    fn view(self) -> View<'a> {
        View::of(&self.probe.shapes[0], &self.seen.bytes)
    }
}

/// By way of text, so that a single has the digits that `--json` gives it.
fn as_value(view: View<'_>) -> Value {
    serde_json::to_vec(&view)
        .and_then(|text| serde_json::from_slice(&text))
        .expect("a shape nests less deeply than JSON may")
}

/// Writes one line, which names its `file` if that is given.
pub fn write_json(outcome: &Outcome, file: Option<&str>, out: &mut dyn Write) -> io::Result<()> {
    struct Buffers<'a>(&'a Inputs);
    impl Serialize for Buffers<'_> {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            serializer.collect_map(self.0.outputs())
        }
    }
    struct Entry<'a>(Watched<'a>);
    impl Serialize for Entry<'_> {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            let mut entry = serializer.serialize_struct("Entry", 4)?;
            entry.serialize_field("id", self.0.id())?;
            entry.serialize_field("line", &self.0.line())?;
            entry.serialize_field("invocation", &self.0.invocation())?;
            entry.serialize_field("value", &self.0.view())?;
            entry.end()
        }
    }
    let mut serializer = serde_json::Serializer::new(&mut *out);
    let mut object = serializer.serialize_map(None)?;
    file.iter().try_for_each(|file| object.serialize_entry("file", file))?;
    object.serialize_entry("buffers", &Buffers(&outcome.inputs))?;
    object.serialize_entry("watch", &Vec::from_iter(outcome.watched().map(Entry)))?;
    object.serialize_entry("printed", &outcome.printed)?;
    if outcome.has_overflowed {
        object.serialize_entry("overflowed", &true)?;
    }
    SerializeMap::end(object)?;
    writeln!(out)
}

/// Writes the prints, the watched values and the buffers.
pub fn write_text(outcome: &Outcome, out: &mut dyn Write) -> io::Result<()> {
    for text in &outcome.printed {
        for line in text.strip_suffix('\n').unwrap_or(text).split('\n') {
            writeln!(
                out,
                "{}",
                Vec::from_iter(line.split('\t').map(|part| printable(part.as_bytes()))).join("\t")
            )?;
        }
    }
    let watched = Vec::from_iter(outcome.watched());
    let digits = watched.iter().map(|it| it.line()).max().unwrap_or(0).to_string().len();
    for of_invocation in watched.chunk_by(|a, b| a.invocation() == b.invocation()) {
        let [x, y, z] = of_invocation[0].invocation();
        writeln!(out, "invocation {x},{y},{z}")?;
        for run in of_invocation.chunk_by(|a, b| a.seen.probe == b.seen.probe) {
            let start = format!("  line {:digits$}: {} = ", run[0].line(), printable(run[0].id().as_bytes()));
            let lines =
                fill_lines(run.iter().map(|it| one_line(it.view())), WIDTH.saturating_sub(start.len()));
            writeln!(out, "{start}{}", lines.join(&format!(",\n{}", " ".repeat(start.len().min(WIDTH)))))?;
        }
    }
    outcome.inputs.outputs().try_for_each(|(name, view)| {
        let start = format!("{}: {} = ", printable(name.as_bytes()), type_name_of(view));
        writeln!(out, "{start}{}", shortened(view, start.len()))
    })
}
