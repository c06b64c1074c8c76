//! What stands at the end of each command's help.

pub const SPVASM: &str = "\
Examples:
  spvasm as shader.spvasm -o shader.spv
  spvasm check --validate shaders/*.spvasm
  spvasm legalize gotos.spvasm -o shader.spv
  spvasm link main.spvasm library.spv -o shader.spv
  spvasm run sum.spvasm --set data=0..64 --watch %sum
  spvasm info shader.spv
  spvasm dis shader.spv
  spvasm fmt shaders/*.spvasm
  spvasm diff before.spv after.spv

Exit codes: 0 success, 1 bad input, a failed run or a failed write, 2 bad usage; `diff` has its own.
Under the name spirv-as, spirv-dis or spirv-link (a link or a copy), this program is that tool.";

pub const AS: &str = "\
Examples:
  spvasm as shader.spvasm -o shader.spv --target-env vulkan1.2
  spvasm as shaders --out-dir build
  spvasm as --infer shader.spvasm --emit text
  spvasm as --arrange --debug-names types.spvasm main.spvasm -o shader.spv
  generate-text | spvasm as -o - | spirv-val";

pub const CHECK: &str = "\
Examples:
  spvasm check shaders
  spvasm check --target-env vulkan1.2 shader.spv
  spvasm check --allow memory_model --message-format short snippet.spvasm";

pub const LEGALIZE: &str = "\
Examples:
  spvasm legalize gotos.spvasm -o shader.spv --target-env vulkan1.2
  spvasm legalize --promote kernel.spv -o - | spvasm dis";

pub const LINK: &str = "\
Examples:
  spvasm link shader.spv noise.spvasm -o linked.spv
  spvasm link --prune kernel.spvasm libclc.spv -o kernel.spv
  spvasm link --create-library math/*.spvasm -o math.spv";

pub const RUN: &str = "\
Examples:
  spvasm run sum.spvasm --set data=0..64 --groups 1 --watch %sum
  spvasm run blur.spv --set 0.0=@in.bin --set 0.1=zeros:4096 --set 'push={\"radius\": 3}' --groups 64 --save 0.1=out.bin
  spvasm run tests --junit report.xml

A text's `; spvasm run: FLAGS` comments hold default flags, so one file is a whole test.";

pub const INFO: &str = "\
Examples:
  spvasm info shader.spv
  spvasm info --infer shader.spvasm
  spvasm info --json shaders | jq '.bindings[] | select(.used | not) | .name'";

pub const DIS: &str = "\
Examples:
  spvasm dis --nested-indent --comment shader.spv
  spvasm dis --lossless shader.spv -o shader.spvasm
  spvasm dis build --out-dir listings";

pub const FMT: &str = "\
Examples:
  spvasm fmt shaders/*.spvasm
  spvasm fmt --check shaders
  generate-text | spvasm fmt";

pub const DIFF: &str = "\
Examples:
  spvasm diff before.spv after.spv
  spvasm diff expected.spvasm actual.spv

Exit codes: 0 equal, 1 different, 2 trouble.";
