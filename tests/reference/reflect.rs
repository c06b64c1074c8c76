//! Reflection, with glslang's own reflection of the source as the judge.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::process::Command;

use spirv_asm::reflect::{Form, ListKind, Reflection, Shape};

use crate::support::{root, run, words_of};

/// `-q` lists what is used, with offsets but without sets. The syntax tree of `-i` ends with all that is declared.
const QUERY: &str = "-V -l -q -i --reflect-all-block-variables --reflect-separate-buffers --reflect-strict-array-suffix \
    --reflect-basic-array-suffix";

/// A line of `-q`, such as `Mesh.count: offset 0, type 1405, size 1, index 0, binding -1`.
struct Item<'l> {
    name: &'l str,
    fields: &'l str,
}

impl Item<'_> {
    fn number(&self, key: &str) -> Option<u64> {
        self.fields.split(", ").find_map(|field| field.strip_prefix(key)?.strip_prefix(' ')?.parse().ok())
    }

    fn name_without_index(&self) -> &str {
        self.name.split('[').next().unwrap()
    }
}

fn items<'l>(listing: &'l str, title: &str) -> Vec<Item<'l>> {
    let lines = listing.split_once(&format!("{title} reflection:\n")).unwrap().1.lines();
    lines.map_while(|line| line.split_once(": ")).map(|(name, fields)| Item { name, fields }).collect()
}

/// The set, the binding, the kind and the count of each declaration that has a binding.
fn declared(listing: &str) -> BTreeSet<(u32, u32, &'static str, Option<u32>)> {
    let objects = listing.rsplit_once("Linker Objects\n").unwrap().1.lines();
    let describe = |line: &str| {
        let (layout, qualified_type) = line.split_once("(layout(")?.1.split_once(')')?;
        let number = |key| layout.split(' ').find_map(|word| word.strip_prefix(key)?.parse().ok());
        let words = Vec::from_iter(qualified_type.split(['{', ')']).next()?.split(' '));
        let length = words.iter().find_map(|word| word.strip_suffix("-element")?.parse().ok());
        let count = (!words.contains(&"runtime-sized")).then(|| length.unwrap_or(1));
        Some((number("set=").unwrap_or(0), number("binding=")?, kind(&words), count))
    };
    objects.take_while(|line| line.starts_with("0:")).filter_map(describe).collect()
}

/// By the table "Shader Resource and Descriptor Type Correspondence" and GL_KHR_vulkan_glsl.
fn kind(qualified_type: &[&str]) -> &'static str {
    let name = qualified_type.last().unwrap();
    match *name {
        "block" if qualified_type.contains(&"buffer") => "storage_buffer",
        "block" => "uniform_buffer",
        "sampler" | "samplerShadow" => "sampler",
        _ if name.ends_with("imageBuffer") => "storage_texel_buffer",
        _ if name.ends_with("Buffer") => "uniform_texel_buffer",
        _ if name.contains("subpass") => "input_attachment",
        _ if name.contains("acceleration") => "acceleration_structure",
        _ if name.contains("sampler") => "combined_image_sampler",
        _ if name.contains("texture") => "sampled_image",
        _ if name.contains("image") => "storage_image",
        _ => panic!("no descriptor takes a {name}"),
    }
}

/// The offset of a path such as `tail[0].inner[1].weights[0]`, with the length and the stride of an array in which it ends.
fn locate(block: &Shape, path: &str) -> (u64, Option<(u64, u64)>) {
    let mut shape = block;
    let mut offset = 0;
    let mut last_array = None;
    for step in path.split(['.', '[']) {
        match (&shape.form, step.strip_suffix(']')) {
            (Form::List(array), Some(index)) if array.kind == ListKind::Array => {
                offset += index.parse::<u64>().unwrap() * array.stride;
                last_array = Some((array.length.unwrap_or(0), array.stride));
                shape = &array.element;
            }
            _ => {
                let member = shape.members().iter().find(|member| member.name.as_deref() == Some(step));
                let member = member.unwrap_or_else(|| panic!("{path} is not in {block:?}"));
                offset += member.offset;
                last_array = None;
                shape = &member.shape;
            }
        }
    }
    (offset, last_array)
}

/// Returns how many members it has compared.
fn compare(reflection: &Reflection, listing: &str) -> usize {
    let bindings = reflection.bindings();
    let ours =
        bindings.iter().map(|binding| (binding.set, binding.binding, binding.kind.name(), binding.count));
    assert_eq!(BTreeSet::from_iter(ours), declared(listing));

    let [entry] = reflection.entry_points() else { panic!("glslang writes one entry point") };
    if entry.stage.name() == "compute" {
        let size = |axis| listing.lines().find_map(|line| line.strip_prefix(axis)?.parse().ok()).unwrap_or(1);
        assert_eq!(entry.local_size, Some(["Local size X: ", "Local size Y: ", "Local size Z: "].map(size)));
    }

    let unbound = reflection.push_constants().iter().chain(reflection.shader_records());
    let variables = bindings.iter().map(|binding| (&binding.name, &binding.shape, binding.is_used));
    let variables = variables.chain(unbound.map(|block| (&block.name, &block.shape, block.is_used)));
    // glslang calls a block by the name of its type.
    let used = BTreeMap::from_iter(variables.filter(|&(.., is_used)| is_used).map(|(name, shape, _)| {
        (shape.as_ref().map_or(name, |shape| &shape.name).clone().unwrap(), shape.as_deref())
    }));

    // `-q` omits a runtime array of blocks, and lists its members under the index of another block.
    let omitted = bindings.iter().filter(|binding| binding.count.is_none());
    let omitted = Vec::from_iter(omitted.filter_map(|binding| binding.shape.as_ref()?.name.as_deref()));

    let mut used_by_glslang = BTreeSet::new();
    let mut compared = 0;
    for (blocks, members) in [("Uniform block", "Uniform"), ("Buffer block", "Buffer variable")] {
        let blocks = items(listing, blocks);
        used_by_glslang.extend(blocks.iter().map(|block| block.name_without_index().to_owned()));
        for member in items(listing, members) {
            if let Some((block, _)) = member.name.split_once('.').filter(|(block, _)| omitted.contains(block))
            {
                used_by_glslang.insert(block.to_owned());
                continue;
            }
            let Some(block) = member.number("index").map(|index| &blocks[index as usize]) else {
                used_by_glslang.insert(member.name_without_index().to_owned());
                continue;
            };
            let shape = used[block.name_without_index()].unwrap();
            let path = member.name.strip_prefix(&format!("{shape}.")).unwrap_or(member.name);
            let array = member.number("size").zip(member.number("arrayStride"));
            assert_eq!(locate(shape, path), (member.number("offset").unwrap(), array), "{}", member.name);
            // glslang counts one element of a runtime array.
            let size = shape.size + shape.tail().map_or(0, |tail| tail.array.stride);
            assert_eq!(Some(size), block.number("size"), "{}", block.name);
            compared += 1;
        }
    }
    assert_eq!(BTreeSet::from_iter(used.into_keys()), used_by_glslang);
    compared
}

fn compile(shader: &Path, flags: &str) -> (Vec<u32>, String) {
    let folder = tempfile::tempdir().unwrap();
    let output = folder.path().join("out.spv");
    let language = if shader.extension().unwrap() == "hlsl" { "-D -e main" } else { "" };
    let mut arguments = Vec::from_iter([QUERY, language, flags].into_iter().flat_map(str::split_whitespace));
    arguments.extend([shader.to_str().unwrap(), "-o", output.to_str().unwrap()]);
    let printed = run(Command::new("glslang").args(arguments), b"");
    let listing = String::from_utf8([printed.stdout, printed.stderr].join(&b'\n')).unwrap();
    assert!(printed.status.success(), "{listing}");
    (words_of(&fs::read(output).unwrap()), listing)
}

#[test]
#[ignore = "needs glslang"]
fn bindings_layouts_and_uses_are_those_of_glslang() {
    let mut compared = 0;
    for shader in fs::read_dir(root().join("tests/reference/interfaces")).unwrap() {
        let shader = shader.unwrap().path();
        let needs_1_4 = matches!(shader.extension().unwrap().to_str(), Some("rgen" | "mesh"));
        let oldest = if needs_1_4 { "spirv1.4" } else { "vulkan1.0" };
        for (env, debug) in [(oldest, ""), (oldest, "-g"), ("vulkan1.2", "-gV"), ("vulkan1.3", "-gVS")] {
            println!("{} {env} {debug}", shader.display());
            let (words, listing) = compile(&shader, &format!("--target-env {env} {debug}"));
            let reflection = spirv_asm::reflect(&words).unwrap();
            assert_eq!(reflection.warnings(), []);
            compared += compare(&reflection, &listing);
        }
    }
    assert!(compared >= 400, "{compared}");
}
