//! Runs one test on the built-in executor and on a driver.

#![allow(dead_code, reason = "each test crate uses a part")]

use spirv_asm_run::Runner;

/// A test that names its device depends on no `SPVASM_DEVICE`, and never falls back to a driver unnoticed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Device {
    BuiltIn,
    Driver,
}

impl Device {
    /// As `--device` takes it.
    pub fn name(self) -> &'static str {
        match self {
            Self::BuiltIn => "builtin",
            Self::Driver => "driver",
        }
    }

    pub fn runner(self) -> Runner {
        Runner::new().device(self.name())
    }
}

/// The command's standard error without the line that says what it ran on.
pub fn without_device_note(messages: &str) -> String {
    messages.split_inclusive('\n').filter(|line| !line.starts_with("note: ran on ")).collect()
}

/// Makes the tests `NAME::builtin` and `NAME::driver` of the function `NAME`, which takes a [`Device`].
/// Each is ignored for the reason that is given for it.
macro_rules! on_each_device {
    ($name:ident, $(builtin: $builtin_needs:literal,)? driver: $driver_needs:literal) => {
        mod $name {
            use $crate::device::Device;

            #[test]
            $(#[ignore = $builtin_needs])?
            fn builtin() {
                super::$name(Device::BuiltIn);
            }

            #[test]
            #[ignore = $driver_needs]
            fn driver() {
                super::$name(Device::Driver);
            }
        }
    };
}
pub(crate) use on_each_device;
