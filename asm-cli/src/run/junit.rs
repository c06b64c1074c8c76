//! Writes a suite's results as JUnit XML, which CI services read.

use std::io::{self, Write};
use std::time::Duration;

use anstream::adapter::strip_str;
use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::find::Test;
use super::one_test::Verdict;
use super::suite::{Counts, Record};
use crate::files;
use spirv_asm_core::diagnostic::printable_lines;

type Xml<'w> = Writer<&'w mut dyn Write>;

/// There is one `testsuite`. A test's class is its file, and its name is its case or else its file again.
pub fn write(tests: &[Test], records: &[Record], time: Duration, out: &mut dyn Write) -> io::Result<()> {
    let Counts { failed, skipped, .. } = Counts::of(records.iter().map(|record| &record.verdict));
    let totals = [
        ("name", "spvasm".into()),
        ("tests", tests.len().to_string()),
        ("failures", failed.to_string()),
        ("errors", "0".into()),
        ("skipped", skipped.to_string()),
        ("time", seconds(time)),
    ];
    let totals = || totals.iter().map(|(key, value): &(_, String)| (*key, value.as_str()));
    let mut xml = Writer::new_with_indent(out, ' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    xml.create_element("testsuites").with_attributes(totals()).write_inner_content(|xml| {
        let suite = xml.create_element("testsuite").with_attributes(totals());
        suite
            .write_inner_content(|xml| {
                tests.iter().zip(records).try_for_each(|(test, record)| write_case(xml, test, record))
            })
            .map(drop)
    })?;
    writeln!(xml.into_inner())
}

fn write_case(xml: &mut Xml<'_>, test: &Test, record: &Record) -> io::Result<()> {
    let file = legal(&files::name(&test.path));
    let name = test.case().map_or(file.clone(), legal);
    let time = seconds(record.time);
    let report = legal(&strip_str(&record.report).to_string());
    let case = xml.create_element("testcase").with_attributes([
        ("classname", &*file),
        ("name", &name),
        ("time", &time),
    ]);
    if record.verdict == Verdict::Passed && report.is_empty() {
        return case.write_empty().map(drop);
    }
    let details = |xml: &mut Xml<'_>| {
        match &record.verdict {
            Verdict::Failed | Verdict::TimedOut => {
                let message =
                    report.lines().find(|line| line.contains("error")).unwrap_or("the test has failed");
                xml.create_element("failure")
                    .with_attribute(("message", message))
                    .write_text_content(BytesText::new(&report))?
            }
            Verdict::Skipped(reason) => {
                xml.create_element("skipped").with_attribute(("message", &*legal(reason))).write_empty()?
            }
            Verdict::NothingCompared => xml
                .create_element("system-err")
                .write_text_content(BytesText::new(&(report + "nothing is compared")))?,
            Verdict::Passed => {
                xml.create_element("system-err").write_text_content(BytesText::new(&report))?
            }
        };
        Ok(())
    };
    case.write_inner_content(details).map(drop)
}

/// XML cannot hold most control characters, or U+FFFE and U+FFFF, even as escapes.
fn legal(text: &str) -> String {
    printable_lines(text.as_bytes()).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

fn seconds(time: Duration) -> String {
    format!("{:.3}", time.as_secs_f64())
}
