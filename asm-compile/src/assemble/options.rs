//! The options that are about a text, and so may also be set inside it.

use spirv_asm_core::diagnostic::Check;
use spirv_asm_ir::target::Target;
use spirv_asm_passes::legalize::Variables;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Switch {
    Infer,
    Arrange,
    Legalize,
    Promote,
    DebugNames,
    PreserveNumericIds,
}

impl Switch {
    /// Each switch with its flag.
    pub const ALL: [(Self, &str); 6] = [
        (Self::Infer, "--infer"),
        (Self::Arrange, "--arrange"),
        (Self::Legalize, "--legalize"),
        (Self::Promote, "--promote"),
        (Self::DebugNames, "--debug-names"),
        (Self::PreserveNumericIds, "--preserve-numeric-ids"),
    ];
}

#[derive(Clone, Debug, Default)]
pub(super) struct TextOptions {
    pub target: Target,
    pub allowed: Vec<Check>,
    /// Indexed by [`Switch`]. `None` where the switch is not set.
    switches: [Option<bool>; Switch::ALL.len()],
}

impl TextOptions {
    pub fn set(&mut self, switch: Switch, is_on: bool) {
        self.switches[switch as usize] = Some(is_on);
    }

    pub fn has(&self, switch: Switch) -> bool {
        self.switches[switch as usize] == Some(true)
    }

    /// These options, with those of `fallback` for the ones that are not set. Allowed checks and block layouts add up.
    pub fn or(&self, mut fallback: Self) -> Self {
        fallback.allowed.extend(&self.allowed);
        Self {
            target: self.target.or(fallback.target),
            switches: std::array::from_fn(|index| self.switches[index].or(fallback.switches[index])),
            allowed: fallback.allowed,
        }
    }

    pub fn arranges(&self) -> bool {
        self.has(Switch::Arrange) || self.has(Switch::Infer)
    }

    pub fn legalizes(&self) -> bool {
        self.has(Switch::Legalize) || self.has(Switch::Promote) || self.has(Switch::Infer)
    }

    pub fn variables(&self) -> Variables {
        if self.has(Switch::Promote) { Variables::Promote } else { Variables::Keep }
    }
}
