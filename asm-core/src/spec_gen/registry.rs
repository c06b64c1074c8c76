//! The names of the tools that generator words stand for, from Khronos's registry.

use std::fmt::Write as _;
use std::path::Path;

pub fn generators(path: &Path) -> String {
    let registry = std::fs::read_to_string(path).expect("the registry is readable");
    let mut source = String::from("static GENERATORS: &[&str] = &[\n");
    let entries = registry.lines().filter(|line| line.trim_start().starts_with("<id "));
    for (index, entry) in entries.enumerate() {
        assert_eq!(attribute(entry, "value"), Some(&*index.to_string()), "tool ids are dense");
        let name: Vec<_> = ["vendor", "tool"].iter().filter_map(|key| attribute(entry, key)).collect();
        writeln!(source, "{:?},", name.join(" ")).unwrap();
    }
    source + "];\n"
}

fn attribute<'a>(element: &'a str, key: &str) -> Option<&'a str> {
    element.split_once(&format!(" {key}=\""))?.1.split('"').next()
}
