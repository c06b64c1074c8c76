//! Modules to run, with their flags in comments.

use crate::Shape;
use crate::text::{Shader, each, wide_layout, wide_struct};

/// For all that comes before the driver.
pub const LARGE_CODE: &[Shape] = &[
    ("many indexes to check", |count| {
        let step =
            |n| format!("%p{n} = OpAccessChain %slot %data %zero %v{n}\n%v{} = OpLoad %t0 %p{n}\n", n + 1);
        with_buffer("--set data=0..64", "%v0 = OpUndef %t0\n".to_owned() + &each(count / 2, step))
    }),
    ("many accesses by 60 indexes", |count| {
        let arrays = each(60, |n| format!("%t{} = OpTypeArray %t{n} %one\n", n + 1));
        let chain = format!("%x = OpUndef %t0\n%p = OpAccessChain %local %cell{}\n", " %x".repeat(60));
        Shader {
            declarations: arrays + "%pointer = OpTypePointer Function %t60\n",
            code: format!(
                "%cell = OpVariable %pointer Function\n{chain}{}",
                "OpStore %p %one\n".repeat(count)
            ),
            ..Shader::default()
        }
        .text()
    }),
    ("many values of 256 scalars", |count| {
        let code = each(count, |n| format!("%v{n} = OpUndef %wide\n"));
        Shader { declarations: wide_struct(256), code, ..Shader::default() }.text()
    }),
    ("many values of a wide struct that has no layout", |count| {
        let members = " %t0".repeat(count / 4);
        Shader {
            declarations: format!("%sampler = OpTypeSampler\n%wide = OpTypeStruct{members} %sampler\n"),
            code: each(count / 2, |n| format!("%v{n} = OpUndef %wide\n")),
            ..Shader::default()
        }
        .text()
    }),
    ("many watches by OpName", |count| {
        let shader = Shader {
            annotations: each(count / 2, |n| format!("OpName %v{n} \"name{n}\"\n")),
            code: each(count / 2, |n| format!("%v{n} = OpUndef %t0\n")),
            ..Shader::default()
        };
        each(count / 10, |n| format!("; spvasm run: --watch name{n}\n")) + &shader.text()
    }),
    ("a chain of watched pointers", |count| {
        let copies = each(count / 2, |n| format!("%p{} = OpCopyObject %local %p{n}\n", n + 1));
        let shader = Shader {
            annotations: each(count / 2, |n| format!("OpName %p{n} \"same\"\n")),
            code: format!("%p0 = OpVariable %local Function\n{copies}OpStore %p{} %one\n", count / 2),
            ..Shader::default()
        };
        "; spvasm run: --watch same\n".to_owned() + &shader.text()
    }),
    ("many prints of one long format", |count| {
        let code = each(count, |n| format!("%r{n} = OpExtInst %void %printf DebugPrintf %format\n"));
        let annotations = format!("%format = OpString \"{}\"\n", "x".repeat(count));
        let import = "OpExtension \"SPV_KHR_non_semantic_info\"\n\
            %printf = OpExtInstImport \"NonSemantic.DebugPrintf\"\nOpMemoryModel";
        Shader { annotations, code, ..Shader::default() }.text().replace("OpMemoryModel", import)
    }),
    ("a kernel that passes a pointer down a chain of calls", |count| {
        let function = |n| {
            let call = if n < count / 4 {
                format!("%r{n} = OpFunctionCall _ %f{} %q{n}\n", n + 1)
            } else {
                String::new()
            };
            format!(
                "%f{n} = OpFunction %void None _\n%p{n} = OpFunctionParameter %_ptr_CrossWorkgroup_uint\n\
                %q{n} = OpPtrAccessChain _ %p{n} 1\nOpStore %q{n} 1\n{call}OpReturn\nOpFunctionEnd\n"
            )
        };
        "; spvasm: --infer\n; spvasm run: --set arg0=0..64\nOpEntryPoint Kernel %f0 \"main\"\n".to_owned()
            + &each(count / 4 + 1, function)
    }),
    ("a wide struct set by names", |count| {
        let names = each(count, |n| format!("OpMemberName %wide {n} \"member{n}\"\n"));
        let shader = Shader {
            annotations: names + &wide_layout(count),
            declarations: wide_struct(count)
                + "%pointer = OpTypePointer PushConstant %wide\n%push = OpVariable %pointer PushConstant\n",
            ..Shader::default()
        };
        let values = Vec::from_iter((0..count).map(|n| format!("\"member{n}\": {n}")));
        format!("; spvasm run: --set push={{{}}}\n{}", values.join(", "), shader.text())
    }),
    ("many specialization constants, all set", |count| {
        let shader = Shader {
            annotations: each(count / 2, |n| format!("OpDecorate %c{n} SpecId {n}\n")),
            declarations: each(count / 2, |n| format!("%c{n} = OpSpecConstant %t0 0\n")),
            ..Shader::default()
        };
        each(count / 2, |n| format!("; spvasm run: --set spec{n}=1\n")) + &shader.text()
    }),
    ("many parts set and expected", |count| {
        let parts = each(count / 2, |n| format!("; spvasm run: --set data[{n}]=1 --expect data[{n}]=1\n"));
        with_buffer(&format!("--set data=zeros:{count}"), store("%zero")) + &parts
    }),
];

/// Amber scripts. Under `--device driver`, those without a dispatch still need a Vulkan device.
pub const SCRIPTS: &[Shape] = &[
    ("a script with much data", |count| {
        format!("#!amber\nBUFFER b DATA_TYPE vec3<float> DATA\n{}END", "1.5 2 3\n".repeat(10 * count))
    }),
    ("a script with many unmet expectations", |count| {
        format!("#!amber\nBUFFER b DATA_TYPE uint8 SIZE {count} FILL 0\n")
            + &each(count, |n| format!("EXPECT b IDX {n} EQ 1\n"))
    }),
    ("a script with many writes and probes", |count| {
        "[test]\n".to_owned()
            + &each(count, |n| format!("ssbo 0 subdata int {0} {n}\nprobe ssbo int 0 {0} == {n}\n", 4 * n))
    }),
];

/// For what comes after the device, which gets the same few instructions at each size.
pub const LARGE_DATA: &[Shape] = &[
    ("a large buffer that is not as expected", |count| {
        let values = Vec::from_iter((0..20 * count).map(|n| n.to_string())).join(",");
        with_buffer(&format!("--set data=[{values}] --expect data=1..={}", 20 * count), store("%zero"))
    }),
    ("many invocations traced", |count| {
        with_buffer(
            &format!("--set data=0..4 --trace --groups {count},8"),
            store("%zero") + "%v = OpLoad %t0 %p\n",
        )
    }),
    ("many invocations out of bounds", |count| {
        with_buffer(&format!("--set data=0..1 --groups {count},8"), store("%one"))
    }),
];

fn store(index: &str) -> String {
    format!("%p = OpAccessChain %slot %data %zero {index}\nOpStore %p %one\n")
}

/// The buffer `%data` is a runtime array, to whose elements `%slot` points.
fn with_buffer(flags: &str, code: String) -> String {
    let shader = Shader {
        interface: " %data".into(),
        annotations:
            "OpDecorate %data DescriptorSet 0\nOpDecorate %data Binding 0\nOpDecorate %block Block\n\
            OpMemberDecorate %block 0 Offset 0\nOpDecorate %array ArrayStride 4\n"
                .into(),
        declarations: "%array = OpTypeRuntimeArray %t0\n%block = OpTypeStruct %array\n\
            %slot = OpTypePointer StorageBuffer %t0\n%pointer = OpTypePointer StorageBuffer %block\n\
            %data = OpVariable %pointer StorageBuffer\n"
            .into(),
        code,
        ..Shader::default()
    };
    format!("; spvasm run: {flags}\n{}", shader.text())
}
