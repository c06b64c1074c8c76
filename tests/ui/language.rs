use spirv_asm::spirv_asm;

macro_rules! in_function {
    ($($body:tt)*) => {
        spirv_asm! {
            #![infer]
            OpEntryPoint Vertex %main "main"
            %Light = OpTypeStruct %f32 %v3f32 %f32 %f32
            OpMemberName %Light 0 "range"  OpMemberName %Light 1 "colour"
            OpMemberName %Light 2 "spare"  OpMemberName %Light 3 "spare"
            %light = OpVariable %_ptr_Private_Light Private
            %main = OpFunction %void None _
            $($body)*
            OpReturn
            OpFunctionEnd
        }
    };
}

fn members() {
    in_function! { %p = OpAccessChain _ %light color };
    in_function! { %p = OpAccessChain _ %light "spare" };
    in_function! { %p = OpAccessChain _ %light colour red };
    in_function! { %Pair = OpTypeStruct %u32 %u32  %pair = OpUndef %Pair  %x = OpCompositeExtract _ %pair first };
    in_function! { OpMemberDecorate %Light size RelaxedPrecision };
}

fn names_and_strings() {
    in_function! { %x = OpUndef %u33 };
    in_function! { %x = OpIAdd %u32 "one" 1 };
    spirv_asm! { OpCapability Shader  OpMemoryModel Logical GLSL450  OpLine "a.glsl" 1 1 };
}

fn conditions() {
    in_function! { %x = OpIAdd %u32 #[cfg(test)] 1 2 };
    in_function! { #[inline] OpNop };
}

fn constants_from_rust() {
    in_function! { %on = OpConstant %bool #(true) };
    in_function! { %lamp = OpConstant %Light #([1.0]) };
    in_function! { %axis = OpSpecConstant %v2f32 #([1.0, 0.0]) };
}

fn main() {}
