//! The warning says which of loader and driver is missing, and why.

use std::fs;
use std::path::Path;

use tempfile::tempdir;

use crate::device::Device;
use crate::{finish, spvasm_run};

fn list_devices(variables: &[(&str, &Path)]) -> String {
    let mut command = spvasm_run(Device::Driver);
    command.env_remove("VK_DRIVER_FILES").env_remove("OCL_ICD_FILENAMES").env_remove("OPENCL_DYLIB_PATH");
    let ran = finish(command.arg("--list-devices").envs(variables.iter().copied()));
    assert!(ran.succeeded && ran.stdout.starts_with("builtin: "), "{}", ran.stderr);
    assert_eq!(ran.stdout.lines().count(), 1, "{}", ran.stdout);
    ran.stderr
}

#[test]
fn a_loader_that_does_not_load_is_named_with_the_reason() {
    let directory = tempdir().unwrap();
    let loaders = ["libvulkan.so.1", "libOpenCL.so.1"].map(|name| directory.path().join(name));
    for loader in &loaders {
        fs::write(loader, "no library").unwrap();
    }
    let errors = list_devices(&[("LD_LIBRARY_PATH", directory.path())]);
    for (api, loader) in ["Vulkan", "OpenCL"].into_iter().zip(&loaders) {
        assert!(errors.contains(&format!("the {api} loader could not be loaded")), "{errors}");
        assert!(errors.contains(loader.to_str().unwrap()), "{errors}");
    }
    assert!(errors.contains("libvulkan1") && errors.contains("ocl-icd-libopencl1"), "{errors}");
}

#[test]
#[ignore = "needs the Vulkan and the OpenCL loader"]
fn a_variable_that_names_no_file_is_blamed_and_not_the_loader() {
    let directory = tempdir().unwrap();
    let nothing = directory.path().join("nothing");
    let errors = list_devices(&[("VK_ICD_FILENAMES", &nothing), ("OCL_ICD_VENDORS", &nothing)]);
    for variable in ["VK_ICD_FILENAMES", "OCL_ICD_VENDORS"] {
        let note = format!("{variable} limits the loader to `{}`, which does not exist", nothing.display());
        assert!(errors.contains(&note), "{errors}");
    }
    assert!(!errors.contains("install the loader"), "{errors}");
}

#[test]
#[ignore = "needs the Vulkan and the OpenCL loader"]
fn a_driver_that_does_not_load_is_named_with_the_reason() {
    let directory = tempdir().unwrap();
    let manifest = directory.path().join("driver.json");
    let driver = r#"{"library_path": "libno_vulkan_driver.so", "api_version": "1.3.0"}"#;
    fs::write(&manifest, format!(r#"{{"file_format_version": "1.0.0", "ICD": {driver}}}"#)).unwrap();
    fs::write(directory.path().join("driver.icd"), "libno_opencl_driver.so\n").unwrap();
    let errors = list_devices(&[("VK_ICD_FILENAMES", &manifest), ("OCL_ICD_VENDORS", directory.path())]);
    for library in ["libno_vulkan_driver.so", "libno_opencl_driver.so"] {
        assert!(errors.contains(&format!("{library}: cannot open shared object file")), "{errors}");
    }
}
