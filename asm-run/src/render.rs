//! An outcome as the command prints it.

use std::io::{self, Write};

use serde::ser::{SerializeMap, SerializeStruct};
use serde::{Serialize, Serializer};
use serde_json::json;
use serde_json::ser::Formatter;

use crate::inputs::NamedBuffers;
use crate::value::{WIDTH, fill_lines, one_line, shortened, type_name_of};
use crate::{Finding, Outcome, Watched};
use spirv_asm_core::Label;
use spirv_asm_core::diagnostic::printable;

/// Writes compact JSON that is safe to show: control and bidirectional characters become `\u` escapes.
pub fn json_serializer<W: Write>(out: W) -> serde_json::Serializer<W, impl Formatter> {
    serde_json::Serializer::with_formatter(out, EscapeUnprintable)
}

/// JSON itself only asks for escapes below U+0020.
struct EscapeUnprintable;

impl Formatter for EscapeUnprintable {
    fn write_string_fragment<W: Write + ?Sized>(&mut self, out: &mut W, fragment: &str) -> io::Result<()> {
        if fragment.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
            return out.write_all(fragment.as_bytes());
        }
        for (character, shown) in fragment.chars().zip(printable(fragment.as_bytes()).chars()) {
            if character == shown {
                write!(out, "{character}")?;
            } else {
                for unit in character.encode_utf16(&mut [0; 2]) {
                    write!(out, "\\u{unit:04x}")?;
                }
            }
        }
        Ok(())
    }
}

/// How a run has ended.
#[derive(Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Ending {
    Finished,
    TimedOut,
    Deadlocked,
}

struct FindingEntry<'a>(&'a Finding);

impl Serialize for FindingEntry<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(finding) = self;
        let diagnostic = finding.diagnostic();
        let place = |label: &Label| json!({ "file": label.file(), "line": label.line(), "column": label.column(), "label": label.text() });
        let mut entry = serializer.serialize_map(None)?;
        entry.serialize_entry("code", diagnostic.code())?;
        entry.serialize_entry("severity", if finding.is_error() { "error" } else { "warning" })?;
        entry.serialize_entry("message", diagnostic.message())?;
        entry.serialize_entry(
            "places",
            &Vec::from_iter([diagnostic.location()].into_iter().chain(diagnostic.related()).map(place)),
        )?;
        entry.serialize_entry("invocations", finding.invocations())?;
        entry.serialize_entry("element", &finding.element())?;
        entry.serialize_entry("count", &finding.count())?;
        entry.serialize_entry("help", &diagnostic.help())?;
        entry.serialize_entry("dispatch", &finding.dispatch())?;
        entry.serialize_entry("seed", &finding.seed())?;
        if let Some(size) = finding.subgroup_size() {
            entry.serialize_entry("subgroup_size", &size)?;
        }
        SerializeMap::end(entry)
    }
}

/// Writes one line, which starts with `labels`: the keys and values that say which test it is. A run that has not
/// ended has no buffers to show.
pub fn write_json(
    outcome: &Outcome,
    labels: &[(&str, &str)],
    ending: Ending,
    out: &mut dyn Write,
) -> io::Result<()> {
    struct Buffers<'a>(&'a NamedBuffers);
    impl Serialize for Buffers<'_> {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            serializer.collect_map(self.0.outputs())
        }
    }
    struct Entry<'a>(Watched<'a>, &'a Outcome);
    impl Serialize for Entry<'_> {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            let mut entry = serializer.serialize_struct("Entry", 4)?;
            entry.serialize_field("id", self.0.id())?;
            let part = self.0.part();
            if !part.is_empty() {
                entry.serialize_field("part", &part)?;
            }
            entry.serialize_field("line", &self.0.line())?;
            if self.1.is_traced {
                entry.serialize_field("opcode", self.0.opcode())?;
            }
            if let Some((file, line)) = self.0.source_line() {
                entry.serialize_field("source_file", file)?;
                entry.serialize_field("source_line", &line)?;
            }
            if self.1.dispatch_count > 1 {
                entry.serialize_field("dispatch", &self.0.dispatch())?;
            }
            entry.serialize_field("invocation", &self.0.invocation())?;
            entry.serialize_field("value", &self.0.view())?;
            entry.end()
        }
    }
    let mut serializer = json_serializer(out);
    let mut object = serializer.serialize_map(None)?;
    for (key, value) in labels {
        object.serialize_entry(key, value)?;
    }
    match ending {
        Ending::Finished => object.serialize_entry("buffers", &Buffers(&outcome.buffers))?,
        Ending::TimedOut => object.serialize_entry("timed_out", &true)?,
        Ending::Deadlocked => {}
    }
    let entries = outcome.watched().map(|watched| Entry(watched, outcome));
    object.serialize_entry("watch", &Vec::from_iter(entries))?;
    object.serialize_entry("printed", outcome.printed())?;
    if !outcome.findings().is_empty() {
        object.serialize_entry("findings", &Vec::from_iter(outcome.findings().iter().map(FindingEntry)))?;
    }
    if outcome.has_overflowed() {
        object.serialize_entry("overflowed", &true)?;
    }
    SerializeMap::end(object)?;
    writeln!(serializer.into_inner())
}

/// Writes the prints and the watched values.
pub fn write_logged(outcome: &Outcome, out: &mut dyn Write) -> io::Result<()> {
    for text in outcome.printed() {
        for line in text.strip_suffix('\n').unwrap_or(text).split('\n') {
            let parts = Vec::from_iter(line.split('\t').map(|part| printable(part.as_bytes())));
            writeln!(out, "{}", parts.join("\t"))?;
        }
    }
    let watched = Vec::from_iter(outcome.watched());
    let digits = watched.iter().map(|value| value.line()).max().unwrap_or(0).to_string().len();
    for of_invocation in
        watched.chunk_by(|a, b| (a.dispatch(), a.invocation()) == (b.dispatch(), b.invocation()))
    {
        let [x, y, z] = of_invocation[0].invocation();
        if outcome.dispatch_count > 1 {
            write!(out, "dispatch {}, ", of_invocation[0].dispatch())?;
        }
        writeln!(out, "invocation {x},{y},{z}")?;
        for run in of_invocation.chunk_by(|&a, &b| share_an_entry(a, b, outcome.is_traced)) {
            let start = format!("  {}: {} = ", run[0].place(digits), run[0].subject());
            let lines =
                fill_lines(run.iter().map(|value| one_line(value.view())), WIDTH.saturating_sub(start.len()));
            write!(out, "{start}{}", lines.join(&format!(",\n{}", " ".repeat(start.len().min(WIDTH)))))?;
            if outcome.is_traced {
                write!(out, "  ; {}", run[0].opcode())?;
            }
            writeln!(out)?;
        }
    }
    Ok(())
}

/// Whether two values in a row differ in nothing else that is shown, so that one entry lists both.
fn share_an_entry(a: Watched<'_>, b: Watched<'_>, shows_opcodes: bool) -> bool {
    (a.id(), a.line(), a.source_line()) == (b.id(), b.line(), b.source_line())
        && (!shows_opcodes || a.opcode() == b.opcode())
        && a.part() == b.part()
}

/// Writes the writable buffers, of which long ones are shortened.
pub fn write_buffers(outcome: &Outcome, out: &mut dyn Write) -> io::Result<()> {
    for (name, view) in outcome.buffers.outputs() {
        let start = format!("{}: {} = ", printable(name.as_bytes()), type_name_of(view));
        writeln!(out, "{start}{}", shortened(view, start.len()))?;
    }
    Ok(())
}
