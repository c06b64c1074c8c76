//! Instructions, scopes and storage classes that only some stages have.

use foldhash::HashSet;

use super::{EntryPoint, EntryPoints};
use crate::instructions::is_scope;
use crate::{CheckResult, Context, OrContinue, OrUnknown, Stop};
use spirv_asm_core::diagnostic::{Check, Message};
use spirv_asm_core::grammar::{Dim, Scope, StorageClass, op};
use spirv_asm_core::target::Version;
use spirv_asm_ir::{Handle, Instruction, Place, Section, Stages};

pub(super) fn check(cx: &Context<'_>, entry_points: &EntryPoints<'_>) {
    // A wrong execution model makes many instructions wrong, so each entry point gets one finding.
    let has_all_modes = cx.is_complete(Section::ExecutionModes);
    let mut limits = Limits { cx, entry_points, reported: HashSet::default(), has_all_modes };
    for function in cx.outline.functions.keys() {
        let reaching = entry_points.reaching(function);
        let code = cx.code_of(function).take_while(|_| !reaching.is_empty());
        for instruction in code.filter(|&instruction| cx.is_sound(instruction)) {
            limits.check_code(instruction, reaching).or_continue();
        }
    }
    for variable in cx.sound_section(Section::Declarations) {
        limits.check_variable(variable).or_continue();
    }
}

struct Limits<'a> {
    cx: &'a Context<'a>,
    entry_points: &'a EntryPoints<'a>,
    reported: HashSet<Handle>,
    /// Whether no execution mode has a mistake, so that one that is not found is surely missing.
    has_all_modes: bool,
}

impl Limits<'_> {
    fn require(
        &mut self,
        entry_point: EntryPoint<'_>,
        stages: Stages,
        what: &dyn Fn() -> String,
        place: Place,
    ) -> CheckResult {
        if stages.includes(entry_point.stage) {
            return Ok(());
        }
        let cx = self.cx;
        if !cx.is_sound(entry_point.instruction)
            || !cx.is_hypothetical() && !self.reported.insert(entry_point.instruction.handle)
        {
            return Err(Stop::Reported);
        }
        cx.fail(Check::WrongStage, place, &|| {
            let message = Message::new(format!("the {} stage cannot use {}", entry_point.stage, what()));
            entry_point.show(cx, message).note(format!("it is for {stages}"))
        })
    }

    #[inline]
    fn check_code(&mut self, instruction: Instruction<'_>, reaching: &[EntryPoint<'_>]) -> CheckResult {
        let cx = self.cx;
        let name = instruction.own_name();
        let takes_derivatives = instruction.entry().or_unknown()?.class == "Derivative"
            || name.ends_with("ImplicitLod")
            || instruction.opcode() == op::ImageQueryLod;
        let stages = match takes_derivatives {
            true => Stages::FRAGMENT.or(Stages::WORKGROUP),
            false => stages_of(cx, instruction),
        };
        for &entry_point in reaching {
            self.require(entry_point, stages, &|| format!("`{name}`"), instruction.place())?;
            if takes_derivatives
                && Stages::COMPUTE.or(Stages::TASK_EXT).or(Stages::MESH_EXT).includes(entry_point.stage)
                && !self.entry_points.has_derivatives(entry_point)
            {
                let help = "add the execution mode `DerivativeGroupQuadsKHR`, or give a level of detail";
                return self.report_missing_mode(entry_point, instruction, "derivatives", help);
            }
            if is_interlock(instruction) && !self.entry_points.has_interlock(entry_point) {
                let help = "add an execution mode such as `PixelInterlockOrderedEXT`";
                return self.report_missing_mode(entry_point, instruction, "an interlock", help);
            }
            for (operand, _) in instruction.scopes().filter(|_| cx.is_vulkan) {
                cx.for_all_inputs(|| {
                    let limited = Stages::WORKGROUP.or(Stages::CONTROL);
                    let stages = if is_scope(cx, operand, Scope::Workgroup)? { limited } else { Stages::ALL };
                    self.require(entry_point, stages, &|| "the scope `Workgroup`".into(), operand.place)
                })?;
            }
        }
        Ok(())
    }

    /// `help` names a mode that would give the stage what is `needed`.
    fn report_missing_mode(
        &mut self,
        entry_point: EntryPoint<'_>,
        instruction: Instruction<'_>,
        needed: &str,
        help: &str,
    ) -> CheckResult {
        if !self.reported.insert(entry_point.instruction.handle) || !self.has_all_modes {
            return Err(Stop::Reported);
        }
        self.cx.fail(Check::WrongStage, instruction.place(), &|| {
            let text =
                format!("`{}` needs {needed}, which this stage does not have by itself", instruction.name());
            entry_point.show(self.cx, Message::new(text)).help(help)
        })
    }

    fn check_variable(&mut self, variable: Instruction<'_>) -> CheckResult {
        use StorageClass::*;
        let Some(class) = variable.storage_class() else { return Ok(()) };
        let stages = match class {
            Workgroup if self.cx.is_vulkan => Stages::WORKGROUP,
            Output if self.cx.is_vulkan => Stages::ALL.without(Stages::COMPUTE).without(Stages::RAY),
            TaskPayloadWorkgroupEXT => Stages::TASK.or(Stages::MESH),
            RayPayloadKHR => Stages::TRACING,
            IncomingRayPayloadKHR => Stages::ANY_HIT.or(Stages::CLOSEST_HIT).or(Stages::MISS),
            HitAttributeKHR => Stages::HIT,
            CallableDataKHR => Stages::TRACING.or(Stages::CALLABLE),
            IncomingCallableDataKHR => Stages::CALLABLE,
            ShaderRecordBufferKHR => Stages::RAY,
            _ => return Ok(()),
        };
        let mut uses = self.entry_points.uses_of(variable.result().or_unknown()?).iter();
        uses.try_for_each(|&(entry_point, place)| {
            self.require(entry_point, stages, &|| format!("memory in `{class}`"), place)
        })
    }
}

fn is_interlock(instruction: Instruction<'_>) -> bool {
    matches!(instruction.opcode(), op::BeginInvocationInterlockEXT | op::EndInvocationInterlockEXT)
}

fn stages_of(cx: &Context<'_>, instruction: Instruction<'_>) -> Stages {
    let reads_subpass = || {
        let image = instruction.first_ids().and_then(|[image]| cx.types.image(cx.types.of_value(image.id)?));
        image.is_some_and(|image| image.dim == Dim::SubpassData)
    };
    match instruction.opcode() {
        op::Kill | op::TerminateInvocation | op::DemoteToHelperInvocation | op::IsHelperInvocationEXT => {
            Stages::FRAGMENT
        }
        _ if is_interlock(instruction) => Stages::FRAGMENT,
        // The prefix also covers `InterpolateAtVertexAMD`, which is of another set.
        op::ExtInst if instruction.own_name().starts_with("InterpolateAt") => Stages::FRAGMENT,
        op::ImageRead if reads_subpass() => Stages::FRAGMENT,
        op::EmitVertex | op::EndPrimitive | op::EmitStreamVertex | op::EndStreamPrimitive => Stages::GEOMETRY,
        op::ControlBarrier if cx.version < Version::v1(3) => {
            Stages::WORKGROUP.or(Stages::CONTROL).or(Stages::KERNEL)
        }
        op::SetMeshOutputsEXT => Stages::MESH_EXT,
        op::EmitMeshTasksEXT => Stages::TASK,
        op::TraceRayKHR => Stages::TRACING,
        op::ExecuteCallableKHR => Stages::TRACING.or(Stages::CALLABLE),
        op::ReportIntersectionKHR => Stages::INTERSECTION,
        op::IgnoreIntersectionKHR | op::TerminateRayKHR => Stages::ANY_HIT,
        _ => Stages::ALL,
    }
}
