//! Declares the built-ins that a fragment names, or finds them in the builder.
//!
//! The pass for whole modules does the work. For its duration, the fragment has copies of the builder's instructions that bear on it.

use super::fill::Filler;
use spirv_asm_core::diagnostic::Log;
use spirv_asm_core::grammar::{BuiltIn, Enumerant};
use spirv_asm_core::lookup::{DenseMap, Key};
use spirv_asm_ir::{Anchor, Builder, Instruction, Module};
use spirv_asm_passes::infer::{Text, declare_built_ins};
use spirv_asm_passes::place::Identity;

pub(super) fn declare(filler: &mut Filler<'_>, module: &mut Module, text: Text<'_>, log: &mut Log) {
    // A name may be used only by an included file that an earlier splice has added.
    let mut is_used = DenseMap::filled(module.id_count(), false);
    for used in module.instructions().flat_map(Instruction::ids) {
        is_used[used.id] = true;
    }
    let named = Vec::from_iter(filler.template.built_ins.iter().copied().filter(|&(id, _)| is_used[id]));
    let host = filler.host;
    let mut context = host.entry_points_of_selection();
    for (_, named) in &named {
        context.append(&mut host.built_in(named.built_in.word()));
        if named.built_in == BuiltIn::WorkgroupSize {
            context.append(&mut host.modes_of_selection());
        }
    }
    // Two names may stand for one built-in.
    let mut seen = foldhash::HashSet::default();
    context.retain(|&original| seen.insert(std::ptr::from_ref(original)));

    let mut wanted =
        Vec::from_iter(module.instructions().filter_map(Instruction::result_type).map(|operand| operand.id));
    let first_copy = module.handle_count();
    let mut builder = Builder::appending(module);
    for original in context {
        let copy = filler.copy(&mut builder, original, &mut wanted);
        builder.place(Anchor::End, copy);
    }
    builder.finish();
    let copies = first_copy..module.handle_count();

    let mut builder = Builder::appending(module);
    filler.copy_declarations(&mut builder, wanted);
    declare_built_ins(&mut builder, text, &named, log);
    builder.finish();
    module.set_order(
        module.order().iter().copied().filter(|handle| !copies.contains(&handle.index())).collect(),
    );
    filler.id_map.cover(module);
    for (id, _) in named {
        filler.id_map.identities[id] = Identity::Own(module.representative(id));
    }
}
