//! JSON grammar in, Rust source for static tables out. Only the build script compiles this.
//!
//! A grammar that surprises the generator stops the build, so that a change upstream is noticed.

mod enumerants;
#[path = "../grammar/hash.rs"]
mod hash;
mod json;
mod registry;
mod tables;

use std::fmt::Write as _;
use std::fs;
use std::path::Path;

use jzon::JsonValue as Value;

use json::list;
use tables::Tables;

/// The import name of each `extinst.*.grammar.json`, which the files themselves do not give.
/// A name that ends in a dot matches any version after it.
const IMPORT_NAMES: &[(&str, Option<&str>)] = &[
    ("glsl.std.450", Some("GLSL.std.450")),
    ("opencl.std.100", Some("OpenCL.std")),
    ("nonsemantic.debugprintf", Some("NonSemantic.DebugPrintf")),
    ("nonsemantic.shader.debuginfo", Some("NonSemantic.Shader.DebugInfo.")),
    ("nonsemantic.clspvreflection", Some("NonSemantic.ClspvReflection.")),
    ("nonsemantic.vkspreflection", Some("NonSemantic.VkspReflection.")),
    ("nonsemantic.debugbreak", Some("NonSemantic.DebugBreak")),
    ("opencl.debuginfo.100", Some("OpenCL.DebugInfo.100")),
    ("debuginfo", Some("DebugInfo")),
    ("tosa.001000.1", Some("TOSA.001000.1")),
    ("arm.motion-engine.100", Some("Arm.MotionEngine.100")),
    ("spv-amd-gcn-shader", Some("SPV_AMD_gcn_shader")),
    ("spv-amd-shader-ballot", Some("SPV_AMD_shader_ballot")),
    ("spv-amd-shader-trinary-minmax", Some("SPV_AMD_shader_trinary_minmax")),
    ("spv-amd-shader-explicit-vertex-parameter", Some("SPV_AMD_shader_explicit_vertex_parameter")),
    // A subset of the file without a version, which serves every version.
    ("nonsemantic.shader.debuginfo.100", None),
];

/// The sets whose instructions our code names, each with the name of its enum.
const SET_ENUMS: &[(&str, &str)] = &[
    ("glsl.std.450", "GlslStd450"),
    ("opencl.std.100", "OpenClStd"),
    ("nonsemantic.shader.debuginfo", "DebugInfo"),
    ("nonsemantic.clspvreflection", "ClspvReflection"),
];

pub fn generate(grammar_dir: &Path, out_dir: &Path) {
    refuse_unlisted_sets(grammar_dir);
    let core = json::read(&grammar_dir.join("spirv.core.grammar.json"));
    let mut tables = Tables::new(&core);
    let mut source = format!("/// The opcodes.\npub static CORE: Table = {};\n", tables.core(&core));

    let mut enumerants = enumerants::operand_kinds(&core);

    source += "static SETS: &[Table] = &[\n";
    let listed = IMPORT_NAMES.iter().filter_map(|&(stem, import)| Some((stem, import?)));
    for (position, (stem, import)) in listed.clone().enumerate() {
        let grammar = json::read(&grammar_dir.join(format!("extinst.{stem}.grammar.json")));
        writeln!(source, "{},", tables.instructions(import, &grammar)).unwrap();
        if let Some((_, name)) = SET_ENUMS.iter().find(|(set, _)| *set == stem) {
            enumerants += &enumerants::instruction_set(name, position, &grammar);
        }
    }
    source += "];\n";
    source += &tables.finish();
    source += &opcode_constants(&core);
    source += &registry::generators(&grammar_dir.join("spir-v.xml"));

    let set_types = Vec::from_iter(listed.map(|(stem, _)| rspirv_type(stem)));
    writeln!(source, "static RSPIRV_SET_TYPES: &[&str] = &{set_types:?};").unwrap();

    let conversions = spirv_conversions(&core, &set_types);

    for (file, source) in [("tables.rs", source), ("enumerants.rs", enumerants), ("spirv.rs", conversions)] {
        fs::write(out_dir.join(file), source).expect("OUT_DIR is writable");
    }
}

/// rspirv's enum of a set's instructions, from the name of its grammar file: `GlslStd450Op` for `glsl.std.450`.
fn rspirv_type(stem: &str) -> String {
    // rspirv has only the first version of this set, which the later ones extend.
    let version = (stem == "nonsemantic.shader.debuginfo").then_some("100");
    let parts = stem.split(['.', '-']).chain(version).chain(["op"]);
    parts.map(|part| part[..1].to_uppercase() + &part[1..]).collect()
}

fn refuse_unlisted_sets(grammar_dir: &Path) {
    for entry in fs::read_dir(grammar_dir).expect("the grammar folder is readable") {
        let file = entry.unwrap().file_name().into_string().unwrap();
        if let Some(rest) = file.strip_prefix("extinst.") {
            let stem = rest.trim_end_matches(".grammar.json");
            let listed = IMPORT_NAMES.iter().any(|(listed, _)| *listed == stem);
            assert!(listed, "add the import name of {file} to IMPORT_NAMES");
        }
    }
}

fn opcode_constants(core: &Value) -> String {
    let mut source = String::from(
        "/// A constant for each opcode and each of its aliases, named without the `Op`.\n\
         #[allow(non_upper_case_globals, missing_docs)]\npub mod op {\nuse super::Opcode;\n",
    );
    for instruction in list(core, "instructions") {
        let number = &instruction["opcode"];
        for name in tables::names(instruction) {
            writeln!(source, "pub const {}: Opcode = Opcode({number});", &name[2..]).unwrap();
        }
    }
    source + "}\n"
}

/// A macro call for each of the `spirv` crate's types of enumerants, masks and extended instructions.
/// They stand inside one call of `each!`, so that a test can include them as an expression.
fn spirv_conversions(core: &Value, set_types: &[String]) -> String {
    let mut source = String::from("each! {\n");
    for (name, _, is_mask) in json::enumerations(core) {
        let macro_name = if is_mask { "mask" } else { "enumerant" };
        writeln!(source, "{macro_name}!({name}, &kind::{name});").unwrap();
    }
    for (position, name) in set_types.iter().enumerate() {
        writeln!(source, "extended!({name}, {position});").unwrap();
    }
    source + "}\n"
}
