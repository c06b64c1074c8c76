//! Shader blocks with just enough of `core` for rustc to check their `asm!`.

#![feature(no_core, lang_items, rustc_attrs, decl_macro, asm_experimental_arch)]
#![allow(internal_features, dead_code)]
#![no_core]

extern crate self as core;

#[lang = "pointee_sized"]
pub trait PointeeSized {}
#[lang = "meta_sized"]
pub trait MetaSized: PointeeSized {}
#[lang = "sized"]
pub trait Sized: MetaSized {}
#[lang = "copy"]
pub trait Copy {}
#[lang = "freeze"]
pub trait Freeze {}

impl Copy for u32 {}
impl<T> Copy for &T {}
impl<T> Copy for *const T {}
impl<T> Copy for *mut T {}

pub mod arch {
    #[rustc_builtin_macro]
    pub macro asm() {}
}

pub mod ptr {
    pub unsafe fn read<T>(_: *const T) -> T { loop {} }
}

mod __private {
    pub macro by_target($on_gpu:tt $on_cpu:tt) { $on_gpu }
}

use spirv_asm_macro::expand_spirv_asm as expand;

pub unsafe fn absolute(x: f32) -> f32 {
    unsafe { expand!(crate { -> f32 { %glsl = OpExtInstImport "GLSL.std.450"  %r = OpExtInst _ %glsl FAbs #x } }) }
}

pub unsafe fn constant<const N: u32>() -> u32 {
    let out;
    unsafe { expand!(crate { -> () { #out = OpConstant _ #N  %unused = OpUndef type(f32) } }) }
    out
}

pub unsafe fn kill() -> ! {
    unsafe { expand!(crate { -> ! { OpKill } }) }
}
