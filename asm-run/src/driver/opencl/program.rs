//! Builds a kernel from SPIR-V.

use std::ffi::{CString, c_void};
use std::mem;

use opencl3::context::Context;
use opencl3::device::Device;
use opencl3::error_codes::{CL_INVALID_OPERATION, CL_SUCCESS, ClError};
use opencl3::kernel::{Kernel, create_kernel};
use opencl3::program::{
    CL_PROGRAM_BUILD_LOG, build_program, create_program_with_il, get_program_build_info, release_program,
};
use opencl3::types::{cl_context, cl_int, cl_program};

use super::{LINES_SHOWN, failed};
use crate::error::Failure;

/// `opencl3` has such a type, but cannot make it with a function that an extension gives.
pub(super) struct Program(cl_program);

impl Program {
    /// `by_extension` chooses the function of `cl_khr_il_program` over that of OpenCL 2.1.
    pub fn read(
        context: &Context,
        device: &Device,
        words: &[u32],
        by_extension: bool,
    ) -> Result<Self, Failure> {
        let bytes = Vec::from_iter(words.iter().flat_map(|word| word.to_ne_bytes()));
        let program = if by_extension {
            create_by_extension(context, device, &bytes)
        } else {
            create_program_with_il(context.get(), &bytes)
        };
        program.map(Self).map_err(ClError).map_err(failed("read the module"))
    }

    pub fn build(&self, device: &Device, entry: &[u8]) -> Result<Kernel, Failure> {
        if let Err(error) = build_program(self.0, &[device.id()], c"", None, std::ptr::null_mut()) {
            let log = get_program_build_info(self.0, device.id(), CL_PROGRAM_BUILD_LOG).map(String::from);
            let log = log.unwrap_or_default();
            let lines = log.lines().filter(|line| !line.trim().is_empty()).take(LINES_SHOWN);
            let notes = lines.map(|line| format!("the driver says: {line}"));
            return Err(failed("build the module")(ClError(error)).notes(notes));
        }
        let name = CString::new(entry).unwrap_or_default();
        create_kernel(self.0, &name).map(Kernel::new).map_err(ClError).map_err(failed("find the kernel"))
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: this is the reference that creating it gave. A kernel holds its own.
        let _ = unsafe { release_program(self.0) };
    }
}

/// A loader does not export an extension's functions. Each platform gives their addresses.
fn create_by_extension(context: &Context, device: &Device, bytes: &[u8]) -> Result<cl_program, cl_int> {
    type Create = unsafe extern "system" fn(cl_context, *const c_void, usize, *mut cl_int) -> cl_program;
    let platform = device.platform().map_err(|ClError(code)| code)?;
    let loader = cl3::load_library().as_ref().map_err(|_| CL_INVALID_OPERATION)?;
    let address =
        loader.clGetExtensionFunctionAddressForPlatform(platform, c"clCreateProgramWithILKHR".as_ptr());
    let address = address.filter(|address| !address.is_null()).ok_or(CL_INVALID_OPERATION)?;
    let mut status = CL_SUCCESS;
    // SAFETY: the function has this signature, and copies the bytes before it returns.
    let program = unsafe {
        let create = mem::transmute::<*mut c_void, Create>(address);
        create(context.get(), bytes.as_ptr().cast(), bytes.len(), &raw mut status)
    };
    if status == CL_SUCCESS { Ok(program) } else { Err(status) }
}

#[test]
#[ignore = "needs an OpenCL driver with cl_khr_il_program"]
fn the_function_of_the_extension_builds_a_kernel() {
    let text = r#"OpEntryPoint Kernel %main "work"  %main = OpFunction %void None _
        %data = OpFunctionParameter %_ptr_CrossWorkgroup_uint  OpReturn  OpFunctionEnd"#;
    let assembler = spirv_asm_compile::Assembler::new().infer(true).target_env("spv1.0".parse().unwrap());
    let device = super::loader::devices().unwrap()[0];
    let context = Context::from_device(&device).unwrap();
    let program = Program::read(&context, &device, assembler.assemble(text).unwrap().words(), true).unwrap();
    assert_eq!(program.build(&device, b"work").unwrap().num_args().unwrap(), 1);
}
