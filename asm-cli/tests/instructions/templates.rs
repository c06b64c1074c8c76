//! Cases for the instructions that take more than values, from `templates.txt`.
//!
//! A template is a paragraph. Its line `for T N in v2u8,2 v3u8,3` repeats it with each value in place of `{T}` and `{N}`.
//! `I` is the instruction, and `API` is `Shader`, `Kernel` or by default both. A line that starts with `;` is a comment.

use crate::case::{Api, Case};

pub fn cases() -> Vec<Case> {
    let text = include_str!("templates.txt").replace("\r\n", "\n");
    text.split("\n\n").flat_map(expand).collect()
}

fn expand(template: &str) -> Vec<Case> {
    let lines = template.lines().filter(|line| !line.starts_with(';') || line.starts_with("; spvasm:"));
    let (loops, code): (Vec<_>, Vec<_>) = lines.partition(|line| line.starts_with("for "));
    let blank = |api| Case { api, instruction: String::new(), variant: String::new(), code: code.join("\n") };
    let mut cases = vec![blank(Api::Shader), blank(Api::Kernel)];
    for line in loops {
        let (names, choices) = line["for ".len()..].split_once(" in ").expect(line);
        let repeat =
            |case: &Case| Vec::from_iter(choices.split(' ').filter_map(|values| bind(case, names, values)));
        cases = cases.iter().flat_map(repeat).collect();
    }
    cases
}

/// `None` if the values are for the other API.
fn bind(case: &Case, names: &str, values: &str) -> Option<Case> {
    let mut case = case.clone();
    for (name, value) in names.split(' ').zip(values.split(',')) {
        // A `+` stands for a space.
        let value = value.replace('+', " ");
        case.code = case.code.replace(&format!("{{{name}}}"), &value);
        match name {
            "API" if value != format!("{:?}", case.api) => return None,
            "API" | "DOMAIN" => {}
            "I" => case.instruction = value,
            _ => case.variant = format!("{} {value}", case.variant).trim().into(),
        }
    }
    Some(case)
}
