//! SPIR-V versions, and the environments that choose one.

use std::fmt;
use std::str::FromStr;

use crate::diagnostic::{Message, Span, UnknownName};

/// A SPIR-V version, as the header holds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u32);

impl Version {
    pub const LATEST: Self = Self::v1(6);

    pub const fn v1(minor: u8) -> Self {
        Self(0x0001_0000 | (minor as u32) << 8)
    }

    /// The `N` of 1.N.
    pub fn minor(self) -> u8 {
        (self.0 >> 8) as u8
    }

    pub fn is_known(self) -> bool {
        (Self::v1(0)..=Self::LATEST).contains(&self) && self.0 & 0xff == 0
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [_, major, minor, _] = self.0.to_be_bytes();
        write!(f, "{major}.{minor}")
    }
}

/// A module's version, and what decided it.
#[derive(Clone, Copy, Debug)]
pub struct ChosenVersion {
    pub version: Version,
    pub origin: VersionOrigin,
}

#[derive(Clone, Copy, Debug)]
pub enum VersionOrigin {
    Default,
    Comment(Span),
    Target(TargetEnv),
    /// The header of a binary.
    Header,
    /// The highest among the inputs of a link.
    Inputs,
}

impl ChosenVersion {
    pub const DEFAULT: Self = Self { version: Version::LATEST, origin: VersionOrigin::Default };

    pub fn too_old_for(self, name: &str, needed: Version) -> Message {
        let message =
            Message::new(format!("`{name}` needs SPIR-V {needed}, and this module is {}", self.version));
        self.explain(message).help(match self.origin {
            VersionOrigin::Comment(_) => {
                format!("write `; Version: {needed}`, or choose the target environment `spv{needed}`")
            }
            VersionOrigin::Header | VersionOrigin::Inputs => {
                format!("produce the module for SPIR-V {needed} or later")
            }
            _ => format!("choose the target environment `spv{needed}` or a later one"),
        })
    }

    /// Adds where the version was chosen.
    pub fn explain(self, message: Message) -> Message {
        let version = self.version;
        let reason = match self.origin {
            VersionOrigin::Comment(span) => {
                return message.related(span, format!("{version} is chosen here"));
            }
            VersionOrigin::Default => "the default, without a target environment or a `; Version:` comment",
            VersionOrigin::Header => "the version in the module's header",
            VersionOrigin::Inputs => "the highest version among the inputs",
            VersionOrigin::Target(env) => &format!("chosen by the target environment (`--target-env {env}`)"),
        };
        message.note(format!("{version} is {reason}"))
    }
}

/// A target environment, which decides a module's SPIR-V version, and whether Vulkan's rules are checked.
///
/// It is made from any name that `spirv-as --target-env` lists, such as `vulkan1.2` or `spv1.4`,
/// with [`str::parse`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TargetEnv {
    name: &'static str,
    minor_version: u8,
}

/// Each name, with the minor number of its SPIR-V version.
#[rustfmt::skip]
const ENVIRONMENTS: &[(&str, u8)] = &[
    ("spv1.0", 0), ("spv1.1", 1), ("spv1.2", 2), ("spv1.3", 3), ("spv1.4", 4), ("spv1.5", 5), ("spv1.6", 6),
    ("vulkan1.0", 0), ("vulkan1.1", 3), ("vulkan1.1spv1.4", 4), ("vulkan1.2", 5), ("vulkan1.3", 6), ("vulkan1.4", 6),
    ("opencl1.2", 0), ("opencl1.2embedded", 0), ("opencl2.0", 0), ("opencl2.0embedded", 0),
    ("opencl2.1", 0), ("opencl2.1embedded", 0), ("opencl2.2", 2), ("opencl2.2embedded", 2),
    ("opengl4.0", 0), ("opengl4.1", 0), ("opengl4.2", 0), ("opengl4.3", 0), ("opengl4.5", 0),
];

impl TargetEnv {
    /// Every environment.
    pub fn all() -> impl Iterator<Item = Self> {
        ENVIRONMENTS.iter().map(|&(name, minor_version)| Self { name, minor_version })
    }

    /// The name, as `--target-env` takes it.
    pub fn name(self) -> &'static str {
        self.name
    }

    #[doc(hidden)]
    pub fn is_vulkan(self) -> bool {
        self.name.starts_with("vulkan")
    }

    #[doc(hidden)]
    pub fn is_only_a_version(self) -> bool {
        self.name.starts_with("spv")
    }

    #[doc(hidden)]
    pub fn version(self) -> Version {
        Version::v1(self.minor_version)
    }
}

impl FromStr for TargetEnv {
    type Err = UnknownName;

    fn from_str(name: &str) -> Result<Self, UnknownName> {
        let found = Self::all().find(|env| env.name == name);
        found.ok_or_else(|| UnknownName::new("target environment", name, Self::all().map(Self::name)))
    }
}

impl fmt::Display for TargetEnv {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}
