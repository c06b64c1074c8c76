//! Runs a module once on a real driver. Each function panics if there is no such driver.

pub mod opencl;
pub mod vulkan;
