//! Reflecting a module and writing its Rust types never panics. Every position in the result is in range, and a text has the
//! bindings of its binary.

#![no_main]

use spirv_asm_compile::macro_support::{Wants, module_of_files};
use spirv_asm_compile::{Assembler, Reflection, reflect, reflect_file};
use spirv_asm_fuzz::{assert_well_formed, mutate, reached, reached_deep, words_of};

/// Calls every method, and returns what does not depend on names.
fn visit(reflection: &Reflection) -> Vec<String> {
    let details = reflection.details().expect("the whole file has been reflected");
    let functions = details.functions();
    assert!(functions.iter().flat_map(|function| &function.callees).all(|&callee| callee < functions.len()));
    let _ = (details.capabilities(), details.extensions(), format!("{reflection:?}"));
    for entry in reflection.entry_points() {
        assert!(entry.function < functions.len());
        assert!(entry.bindings.is_sorted());
        assert!(entry.bindings.iter().all(|&position| reflection.bindings()[position].is_used));
        assert!(entry.push_constants.is_none_or(|position| reflection.push_constants()[position].is_used));
        details.device_features(entry);
    }
    for range in reflection.push_constants().iter().filter_map(|block| block.range()) {
        assert!(range.start <= range.end);
    }
    Vec::from_iter(reflection.bindings().iter().map(|binding| {
        let size =
            binding.shape.as_ref().map(|shape| (shape.size, shape.tail().map(|tail| tail.length_in(1000))));
        format!("{:?}", (binding.set, binding.binding, binding.kind, binding.count, binding.is_used, size))
    }))
}

spirv_asm_fuzz::target!(mutate::instruction, |bytes: &[u8]| {
    let _ = module_of_files(&Assembler::new(), &[("input", bytes)], Wants::Types, None)
        .inspect_err(assert_well_formed);
    let Ok(of_file) = reflect_file("input", bytes).inspect_err(assert_well_formed) else { return };
    reached("reflected");
    let bindings = visit(&of_file);
    if let Some(Ok(of_words)) = words_of(bytes).map(|words| reflect(&words)) {
        reached_deep("reflected from words");
        assert_eq!(visit(&of_words), bindings);
    }
});
