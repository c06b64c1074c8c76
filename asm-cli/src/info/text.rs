//! A module's interface for a person.

use std::collections::HashSet;
use std::fmt::Display;
use std::io::{self, Write};

use super::calls::{CallTree, State};
use super::output::{Output, Table};
use super::values::{Dimensions, default_of, passing_name};
use spirv_asm_compile::{Details, Reflection};
use spirv_asm_core::diagnostic::printable;
use spirv_asm_ir::reflect::{Binding, Block, EntryPoint, ImageType, Shape, StageVariable};

/// A deeper call is not indented further, and shows its depth as a number.
const MAX_INDENTS: usize = 16;
const UNNAMED: &str = "-";
/// Stands for a type or a size that cannot be worked out.
const UNKNOWN: &str = "?";

struct Page<'r> {
    reflection: &'r Reflection,
    details: &'r Details,
    output: &'r mut Output,
    /// The structs whose members have been listed. Listing each once keeps the text linear.
    listed: HashSet<*const Shape>,
}

pub fn write(
    reflection: &Reflection,
    details: &Details,
    title: Option<&str>,
    output: &mut Output,
) -> io::Result<()> {
    if let Some(title) = title {
        writeln!(output, "==> {} <==", printable(title.as_bytes()))?;
    }
    let mut page = Page { reflection, details, output, listed: HashSet::new() };
    if reflection.entry_points().is_empty() {
        Table::new(page.output, "no entry point", 0)?.finish()?;
    }
    for entry in reflection.entry_points() {
        page.entry_point(entry)?;
        page.argument_structs(entry)?;
    }
    page.resources()?;
    page.spec_constants()?;
    page.call_tree()?;
    if title.is_some() { writeln!(output) } else { Ok(()) }
}

impl Page<'_> {
    fn entry_point(&mut self, entry: &EntryPoint) -> io::Result<()> {
        let reflection = self.reflection;
        let mut table =
            Table::new(self.output, format_args!("entry point {}: {}", entry.name, entry.stage), 0)?;
        if let Some([x, y, z]) = entry.local_size {
            let axes = ["x", "y", "z"].into_iter().zip(entry.local_size_ids);
            let ids =
                axes.filter_map(|(axis, id)| Some(format!("{axis} is specialization constant {}", id?)));
            table.row(&[&"local size", &with_remarks(format!("{x} x {y} x {z}"), ids.map(Some))])?;
        }
        for argument in &entry.arguments {
            let writable = flag(argument.is_writable, "writable");
            let remarks = with_remarks(passing_name(argument.passing), [writable]);
            let shape = argument.shape.as_deref().map_or(String::new(), Shape::to_string);
            table.row(&[&"argument", &name(&argument.name), &shape, &remarks])?;
        }
        for (direction, variables) in
            [("input", self.details.inputs(entry)), ("output", self.details.outputs(entry))]
        {
            for variable in variables {
                let shape = or_unknown(variable.shape.as_ref());
                table.row(&[&direction, &name(&variable.name), &shape, &place(variable)])?;
            }
        }
        for binding in entry.bindings.iter().map(|&position| &reflection.bindings()[position]) {
            let place = format!("binding {}.{}", binding.set, binding.binding);
            table.row(&[&"uses", &name(&binding.name), &binding.kind, &place])?;
        }
        if let Some(position) = entry.push_constants {
            table.row(&[&"uses", &name(&reflection.push_constants()[position].name), &"push constants"])?;
        }
        for variable in &entry.workgroup_variables {
            let size = variable.shape.as_ref().map_or(String::new(), |shape| bytes(shape.end_of_data()));
            table.row(&[&"workgroup", &name(&variable.name), &or_unknown(variable.shape.as_ref()), &size])?;
        }
        if entry.workgroup_variables.len() > 1 {
            table.row(&[&"workgroup", &format_args!("at least {} in all", bytes(entry.workgroup_bytes))])?;
        }
        for feature in self.details.device_features(entry) {
            let ways = match &feature.any_of[..] {
                [] => "what no Vulkan device has".into(),
                ways => ways.join(" or "),
            };
            table.row(&[&"needs", &format_args!("{ways}, for {}", feature.cause)])?;
        }
        table.finish()
    }

    fn argument_structs(&mut self, entry: &EntryPoint) -> io::Result<()> {
        for argument in &entry.arguments {
            let element = argument.shape.as_deref().map(|shape| Dimensions::of(shape).element);
            if element.is_some_and(|element| !element.members().is_empty()) {
                self.block(format!("argument {}", name(&argument.name)), None, element, Vec::new())?;
            }
        }
        Ok(())
    }

    fn resources(&mut self) -> io::Result<()> {
        let reflection = self.reflection;
        for binding in reflection.bindings() {
            let subject = named(format!("binding {}.{}", binding.set, binding.binding), &binding.name);
            let remarks = vec![flag(binding.is_writable, "writable"), flag(!binding.is_used, "unused")];
            self.block(subject, Some(descriptors(binding)), binding.shape.as_deref(), remarks)?;
        }
        for block in reflection.push_constants() {
            let range = block.range().map(|range| format!("range {range:?}"));
            self.unbound_block("push constants", block, range)?;
        }
        for block in reflection.shader_records() {
            self.unbound_block("shader record", block, None)?;
        }
        for pointee in reflection.pointees() {
            let stride = pointee.stride.map(|stride| format!("stride {stride}"));
            self.block("behind an address".into(), None, Some(&pointee.shape), vec![stride])?;
        }
        Ok(())
    }

    fn unbound_block(&mut self, kind: &str, block: &Block, range: Option<String>) -> io::Result<()> {
        let remarks = vec![range, flag(!block.is_used, "unused")];
        self.block(named(kind.into(), &block.name), None, block.shape.as_deref(), remarks)
    }

    /// A heading of the form `SUBJECT: KIND, TYPE of SIZE, REMARKS`, and the type's members.
    fn block(
        &mut self,
        subject: String,
        kind: Option<String>,
        shape: Option<&Shape>,
        remarks: Vec<Option<String>>,
    ) -> io::Result<()> {
        let contents = shape.map(|shape| match shape.tail() {
            Some(tail) if tail.offset == 0 => format!("{shape} of {} * n bytes", tail.array.stride),
            Some(tail) => format!("{shape} of {} + {} * n bytes", tail.offset, tail.array.stride),
            None => format!("{shape} of {}", bytes(shape.size)),
        });
        let facts = joined([kind, contents].into_iter().chain(remarks));
        let heading = if facts.is_empty() { subject } else { format!("{subject}: {facts}") };
        let mut table = Table::new(self.output, heading, 2)?;
        if let Some(shape) = shape.filter(|shape| !shape.members().is_empty()) {
            if self.listed.insert(shape) {
                table.row(&[&"offset", &"size", &"member", &"type"])?;
                add_members(&mut table, shape, 0, &mut self.listed)?;
            } else {
                table.row(&[&"members as above"])?;
            }
        }
        table.finish()
    }

    fn spec_constants(&mut self) -> io::Result<()> {
        if self.reflection.spec_constants().is_empty() {
            return Ok(());
        }
        let mut table = Table::new(self.output, "specialization constants", 1)?;
        table.row(&[&"id", &"name", &"type", &"default"])?;
        for constant in self.reflection.spec_constants() {
            let id = constant.id.map_or("none".into(), |id| id.to_string());
            table.row(&[&id, &name(&constant.name), &constant.scalar.short_name(), &default_of(constant)])?;
        }
        table.finish()
    }

    fn call_tree(&mut self) -> io::Result<()> {
        let functions = self.details.functions();
        if functions.is_empty() {
            return Ok(());
        }
        let tree = CallTree::of(self.reflection, functions);
        let mut table = Table::new(self.output, "call tree, in instructions", 2)?;
        table.row(&[&"own", &"total", &"function"])?;
        for call in &tree.calls {
            let function = &functions[call.function];
            let indent = "  ".repeat(call.depth.min(MAX_INDENTS));
            let name = function.name.clone().unwrap_or_else(|| format!("%{}", function.id));
            let remarks = [
                (call.depth > MAX_INDENTS).then(|| format!("depth {}", call.depth)),
                flag(function.is_imported, "imported"),
                flag(call.state == State::Open, "recursive"),
                flag(call.state == State::Shown && !function.callees.is_empty(), "calls as above"),
            ];
            let total = or_unknown(tree.totals[call.function]);
            table.row(&[&function.instructions, &total, &(indent + &name), &joined(remarks)])?;
        }
        table.finish()?;
        match tree.unreached {
            0 => Ok(()),
            1 => writeln!(self.output, "  no entry point reaches 1 other function"),
            count => writeln!(self.output, "  no entry point reaches {count} other functions"),
        }
    }
}

/// It recurses at most as deep as a shape nests.
fn add_members(
    table: &mut Table<'_>,
    parent: &Shape,
    depth: usize,
    listed: &mut HashSet<*const Shape>,
) -> io::Result<()> {
    for member in parent.members() {
        let dimensions = Dimensions::of(&member.shape);
        let is_struct = !dimensions.element.members().is_empty();
        let is_new = is_struct && listed.insert(dimensions.element);
        let offset = format!("{}{}", if depth > 0 { "+" } else { "" }, member.offset);
        let size = if member.shape.tail().is_some() { String::new() } else { member.shape.size.to_string() };
        let name = "  ".repeat(depth) + name(&member.name);
        let remarks =
            joined(strides(&dimensions).into_iter().chain([flag(is_struct && !is_new, "members as above")]));
        table.row(&[&offset, &size, &name, &member.shape, &remarks])?;
        if is_new {
            add_members(table, dimensions.element, depth + 1, listed)?;
        }
    }
    Ok(())
}

fn strides(dimensions: &Dimensions<'_>) -> [Option<String>; 4] {
    let arrays = Vec::from_iter(dimensions.arrays.iter().map(|array| array.stride.to_string()));
    let matrix = dimensions.matrix();
    [
        (!arrays.is_empty()).then(|| format!("stride {}", arrays.join(" and "))),
        flag(dimensions.arrays.iter().any(|array| array.is_specializable), "specializable length"),
        matrix.as_ref().map(|matrix| format!("matrix stride {}", matrix.matrix_stride)),
        flag(matrix.is_some_and(|matrix| matrix.row_major), "row-major"),
    ]
}

/// For instance `storage_image[4], 2D, f32, Rgba8`.
fn descriptors(binding: &Binding) -> String {
    let kind = match binding.count {
        Some(_) if !binding.is_array => binding.kind.to_string(),
        Some(count) => format!("{}[{count}]", binding.kind),
        None => format!("{}[]", binding.kind),
    };
    with_remarks(kind, binding.image.into_iter().flat_map(image))
}

fn image(image: ImageType) -> [Option<String>; 6] {
    [
        Some(image.dimension.into()),
        flag(image.is_arrayed, "arrayed"),
        flag(image.is_multisampled, "multisampled"),
        image.component.map(|scalar| scalar.short_name()),
        flag(image.format != "Unknown", image.format),
        image.attachment_index.map(|index| format!("attachment {index}")),
    ]
}

fn place(variable: &StageVariable) -> String {
    joined([
        variable.built_in.map(|built_in| format!("built-in {built_in}")),
        variable.location.map(|location| format!("location {location}")),
        (variable.component > 0).then(|| format!("component {}", variable.component)),
        flag(!variable.is_used, "unused"),
    ])
}

fn name(name: &Option<String>) -> &str {
    name.as_deref().unwrap_or(UNNAMED)
}

fn named(subject: String, name: &Option<String>) -> String {
    if let Some(name) = name { format!("{subject} {name}") } else { subject }
}

fn or_unknown(value: Option<impl Display>) -> String {
    value.map_or(UNKNOWN.into(), |value| value.to_string())
}

fn bytes(count: u64) -> String {
    format!("{count} {}", if count == 1 { "byte" } else { "bytes" })
}

fn flag(applies: bool, remark: &str) -> Option<String> {
    applies.then(|| remark.into())
}

fn joined(remarks: impl IntoIterator<Item = Option<String>>) -> String {
    Vec::from_iter(remarks.into_iter().flatten()).join(", ")
}

fn with_remarks(first: impl Display, remarks: impl IntoIterator<Item = Option<String>>) -> String {
    joined([Some(first.to_string())].into_iter().chain(remarks))
}
