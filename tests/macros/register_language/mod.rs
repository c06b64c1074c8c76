//! The example compiler's Vulkan target, against the same written with `format!`.

#[allow(dead_code, unused_imports, reason = "only its Vulkan target is compared")]
#[path = "../../../examples/register_language/compiler/mod.rs"]
mod compiler;
mod formatted;

use std::fmt::Write;

use rspirv::dr::Builder;
use spirv_asm::splice::Splicer;
use spirv_asm::{assert_spirv_contains, disassemble, spirv_asm};

use compiler::{Kernel, Target as _};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

trait Target {
    fn begin(&self, text: &mut Text, kernel: &Kernel<'_>) -> Result<String>;
    fn element(&self, text: &mut Text, array: &str, index: &str) -> Result<String>;
}

/// What a text needs in the place of a `Splicer`. It does not count towards the length.
#[derive(Default)]
struct Text {
    written: String,
    id_count: u32,
}

impl Text {
    fn id(&mut self) -> String {
        self.id_count += 1;
        format!("%{}", self.id_count)
    }

    fn id_for(&self, name: &str) -> String {
        format!("%user_{name}")
    }
}

impl Write for Text {
    fn write_str(&mut self, piece: &str) -> std::fmt::Result {
        self.written.write_str(piece)
    }
}

#[test]
fn both_targets_give_one_module() -> Result<()> {
    let kernel = Kernel::parse(&["kernel", "fi\"ll", "out:*f32", "sizes:*u32", "value:f32"])?;

    let mut builder = Splicer::new(Builder::new());
    let index = compiler::Vulkan.begin(&mut builder, &kernel)?;
    let out = builder.id_for("out");
    let element = compiler::Vulkan.element(&mut builder, out, index)?;
    spirv_asm!(builder => { OpStore #element #(builder.id_for("value"))  OpReturn  OpFunctionEnd })?;

    let mut text = Text::default();
    let index = formatted::Vulkan.begin(&mut text, &kernel)?;
    let element = formatted::Vulkan.element(&mut text, "%user_out", &index)?;
    writeln!(text, "OpStore {element} %user_value  OpReturn  OpFunctionEnd")?;

    // Their declarations come in different orders.
    let spliced = builder.finish()?;
    let formatted = spirv_asm::assemble(&text.written)?;
    assert_spirv_contains!(spliced, disassemble(&formatted)?);
    assert_eq!(spliced.len(), formatted.len());
    Ok(())
}

#[test]
fn the_spliced_target_is_shorter() {
    let [spliced, formatted] = [
        include_str!("../../../examples/register_language/compiler/vulkan.rs"),
        include_str!("formatted.rs"),
    ]
    .map(|file| &file[file.find("impl Target").unwrap()..]);
    let characters = |code: &str| code.split_whitespace().map(str::len).sum::<usize>();
    assert!(spliced.lines().count() < formatted.lines().count());
    assert!(characters(spliced) < characters(formatted));
}
