//! What a run has left.

use serde_json::Value;
use spirv_asm_core::internal::run::{Logged, Probe, Seen};

use crate::inputs::Inputs;
use crate::printf;
use crate::value::{View, one_line};

/// A print takes little of the log however long its format is, so the texts have a limit of their own.
pub const MAX_PRINTED_BYTES: usize = 64 << 20;

/// The buffers after a run, and what was watched and printed in it.
pub struct Outcome {
    pub(crate) inputs: Inputs,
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
        let fitting = prints.iter().map(print).scan(MAX_PRINTED_BYTES, |room, text| {
            *room = room.checked_sub(text.len())?;
            Some(text)
        });
        let mut printed = Vec::from_iter(fitting);
        let has_overflowed = logged.has_overflowed || printed.len() < prints.len();
        printed.extend(printed_by_driver);
        Self { inputs, probes, watched, printed, has_overflowed }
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

    pub(crate) fn view(self) -> View<'a> {
        View::of(&self.probe.shapes[0], &self.seen.bytes)
    }
}

/// By way of text, so that a single has the digits that `--json` gives it.
fn as_value(view: View<'_>) -> Value {
    serde_json::to_vec(&view)
        .and_then(|text| serde_json::from_slice(&text))
        .expect("a shape nests less deeply than JSON may")
}
