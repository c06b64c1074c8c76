//! Prints diagnostics and other errors on standard error.

use std::cell::RefCell;
use std::fmt::Display;
use std::io::{self, Write};

use anstream::adapter::strip_str;
use anstream::{AutoStream, ColorChoice};
use clap::builder::styling::AnsiColor;
use clap::error::ErrorKind;
use serde::Serialize;
use serde_json::{Value, json};
pub use spirv_asm_core::diagnostic::Reported;
use spirv_asm_core::diagnostic::{BinaryOffset, printable};
use spirv_asm_core::{Diagnostic, Error, Label, Severity};
use spirv_asm_run::command::json_serializer;

use crate::args::MessageFormat;

/// The exit code for a command line that cannot be carried out.
pub const BAD_USAGE: i32 = 2;

/// Reports arguments that cannot be combined, in the style of clap's own errors, and exits with [`BAD_USAGE`].
pub fn refuse_arguments(message: &str) -> ! {
    clap::Error::raw(ErrorKind::ArgumentConflict, format!("{message}\n")).exit()
}

#[derive(Clone, Copy, Default)]
pub struct Reporter<'h> {
    format: MessageFormat,
    /// If set, the lines go here instead of to standard error.
    buffer: Option<&'h RefCell<String>>,
}

impl Reporter<'_> {
    pub fn new(format: MessageFormat) -> Self {
        Self { format, buffer: None }
    }

    /// Runs `work`, and returns its report as text, which the caller passes to [`print()`] later.
    pub fn buffered<T>(format: MessageFormat, work: impl FnOnce(Reporter) -> T) -> (T, String) {
        let buffer = RefCell::default();
        (work(Reporter { format, buffer: Some(&buffer) }), buffer.into_inner())
    }

    pub fn located_errors(self, error: &Error) -> Reported {
        self.diagnostics(error.diagnostics(), error.omitted());
        Reported
    }

    pub fn diagnostics(self, diagnostics: &[Diagnostic], omitted: usize) {
        for diagnostic in diagnostics {
            self.line(match self.format {
                MessageFormat::Human => diagnostic.to_ansi() + "\n",
                MessageFormat::Short => short(diagnostic),
                MessageFormat::Json => json_line(&as_json(diagnostic)),
            });
        }
        if omitted > 0 {
            self.note(format_args!("{omitted} more not shown"));
        }
    }

    /// An error that has no place in an input.
    pub fn error(self, message: impl Display) -> Reported {
        self.error_with_notes(message, &[])
    }

    /// Reports a mistake in the command line, and exits.
    pub fn bad_usage(self, message: impl Display) -> ! {
        Self::new(self.format).error(message);
        std::process::exit(BAD_USAGE)
    }

    pub fn error_with_notes(self, message: impl Display, notes: &[String]) -> Reported {
        self.plain("error", AnsiColor::BrightRed, message, notes);
        Reported
    }

    pub fn warning(self, message: impl Display) {
        self.plain("warning", AnsiColor::Yellow, message, &[]);
    }

    pub fn note(self, message: impl Display) {
        self.plain("note", AnsiColor::BrightGreen, message, &[]);
    }

    /// The line that says how a test has ended.
    pub fn test_status(self, status: &str, color: AnsiColor, test: &str, reason: Option<&str>) {
        let subject = reason.map_or(test.into(), |reason| format!("{test}: {reason}"));
        let subject = printable(subject.as_bytes());
        let style = color.on_default().bold();
        self.line(match self.format {
            MessageFormat::Human | MessageFormat::Short => format!("{style}{status:>7}{style:#} {subject}"),
            MessageFormat::Json => {
                json_line(&json!({ "severity": "note", "message": format!("{status} {subject}"), "test": test, "status": status }))
            }
        });
    }

    /// Passes on what [`Self::buffered`] has returned.
    pub fn forward(self, report: &str) {
        match self.buffer {
            Some(buffer) => buffer.borrow_mut().push_str(report),
            None => print(report),
        }
    }

    fn plain(self, severity: &str, color: AnsiColor, message: impl Display, notes: &[String]) {
        let message = printable(message.to_string().as_bytes());
        let notes = Vec::from_iter(notes.iter().map(|note| printable(note.as_bytes())));
        let style = color.on_default().bold();
        let after = |lead| String::from_iter(notes.iter().flat_map(|note| [lead, note.as_str()]));
        self.line(match self.format {
            MessageFormat::Human => format!("{style}{severity}{style:#}: {message}{}", after("\n  ")),
            MessageFormat::Short => format!("{severity}: {message}{}", after("; ")),
            MessageFormat::Json if notes.is_empty() => {
                json!({ "severity": severity, "message": message }).to_string()
            }
            MessageFormat::Json => {
                json!({ "severity": severity, "message": message, "notes": notes }).to_string()
            }
        });
    }

    fn line(self, text: String) {
        self.forward(&(text + "\n"));
    }
}

/// Colours are dropped unless standard error is a terminal that wants them.
pub fn print(lines: &str) {
    // With standard error closed there is nowhere left to complain.
    let _ = match AutoStream::choice(&io::stderr()) {
        // The stream would make a system call for each piece between two colours.
        ColorChoice::Never => io::stderr().write_all(strip_str(lines).to_string().as_bytes()),
        _ => anstream::stderr().write_all(lines.as_bytes()),
    };
}

/// Escapes characters that would act on a terminal, which a file name or a suggested replacement may hold.
fn json_line(value: &Value) -> String {
    let mut line = Vec::new();
    value.serialize(&mut json_serializer(&mut line)).expect("a JSON value can be written to memory");
    String::from_utf8(line).expect("JSON is UTF-8")
}

fn severity(diagnostic: &Diagnostic) -> &'static str {
    if diagnostic.severity() == Severity::Error { "error" } else { "warning" }
}

fn short(diagnostic: &Diagnostic) -> String {
    let place = diagnostic.location();
    let in_binary = place.instruction_offset().zip(place.instruction());
    let in_binary = in_binary.map(|(offset, instruction)| format!("{}: {instruction}", BinaryOffset(offset)));
    let detail =
        [Some(place.text()).filter(|text| !text.is_empty()), diagnostic.help(), in_binary.as_deref()];
    let detail: String = detail.iter().flatten().map(|text| format!("; {text}")).collect();
    let position = format!("{}:{}:{}", place.file(), place.line(), place.column());
    format!("{position}: {}[{}]: {}{detail}", severity(diagnostic), diagnostic.code(), diagnostic.message())
}

fn as_json(diagnostic: &Diagnostic) -> Value {
    let mut object = place(diagnostic.location());
    object["severity"] = severity(diagnostic).into();
    object["code"] = diagnostic.code().into();
    object["message"] = diagnostic.message().into();
    object["related"] = diagnostic.related().iter().map(place).collect();
    object["notes"] = diagnostic.notes().into();
    object["help"] = diagnostic.help().into();
    object["replacement"] = diagnostic.replacement().into();
    object["rendered"] = diagnostic.to_string().into();
    object
}

fn place(label: &Label) -> Value {
    let mut object = json!({
        "file": label.file(),
        "line": label.line(),
        "column": label.column(),
        "start": label.range().start,
        "end": label.range().end,
        "label": label.text(),
    });
    if let Some((offset, instruction)) = label.instruction_offset().zip(label.instruction()) {
        object["offset"] = offset.into();
        object["instruction"] = instruction.into();
    }
    object
}
