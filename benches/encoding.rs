//! The structs of typed modules to bytes and back, beside a copy of the same bytes and beside `encase`: `cargo bench --bench encoding`.

#[path = "support/encased.rs"]
mod encased;

use std::hint::black_box;
use std::thread;
use std::time::{Duration, Instant};

use encase::internal::{CreateFrom, ReadFrom, WriteInto};
use encase::{ShaderType, StorageBuffer};
use spirv_asm::typed::Encode;

const COUNT: usize = 1_000_000;
const SAMPLES: usize = 20;

spirv_asm::spirv_asm! {
    mod shader {
        #![infer] #![target_env = "vulkan1.2"]
        OpEntryPoint GLCompute %main "main"  OpExecutionMode %main LocalSize 1 1 1

        // These have no padding, so Rust's layout is the shader's.
        %Body = OpTypeStruct %v3float %float %v3float %uint
        %Bodies = OpTypeStruct %_runtimearr_Body
        %Transform = OpTypeStruct %mat4v4float
        %Transforms = OpTypeStruct %_runtimearr_Transform
        %Point = OpTypeStruct %float %float %uint
        %Points = OpTypeStruct %v4uint %_runtimearr_Point
        %Scalars = OpTypeStruct %_runtimearr_float
        %Table = OpTypeStruct %_arr_Body_uint_1000000

        // These have padding.
        %Particle = OpTypeStruct %v3float %v3float
        %Particles = OpTypeStruct %_runtimearr_Particle
        %Frame = OpTypeStruct %mat3v3float %float
        %Frames = OpTypeStruct %_runtimearr_Frame
        %Std140 = OpTypeArray %float %uint_4  OpDecorate %Std140 ArrayStride 16
        %Filter = OpTypeStruct %Std140
        %Filters = OpTypeStruct %_runtimearr_Filter

        %a = OpVariable %_ptr_StorageBuffer_Bodies StorageBuffer      OpDecorate %a DescriptorSet 0  OpDecorate %a Binding 0
        %b = OpVariable %_ptr_StorageBuffer_Transforms StorageBuffer  OpDecorate %b DescriptorSet 0  OpDecorate %b Binding 1
        %c = OpVariable %_ptr_StorageBuffer_Points StorageBuffer      OpDecorate %c DescriptorSet 0  OpDecorate %c Binding 2
        %d = OpVariable %_ptr_StorageBuffer_Scalars StorageBuffer     OpDecorate %d DescriptorSet 0  OpDecorate %d Binding 3
        %e = OpVariable %_ptr_StorageBuffer_Table StorageBuffer       OpDecorate %e DescriptorSet 0  OpDecorate %e Binding 4
        %f = OpVariable %_ptr_StorageBuffer_Particles StorageBuffer   OpDecorate %f DescriptorSet 0  OpDecorate %f Binding 5
        %g = OpVariable %_ptr_StorageBuffer_Frames StorageBuffer      OpDecorate %g DescriptorSet 0  OpDecorate %g Binding 6
        %h = OpVariable %_ptr_StorageBuffer_Filters StorageBuffer     OpDecorate %h DescriptorSet 0  OpDecorate %h Binding 7

        %main = OpFunction %void None _
        OpReturn  OpFunctionEnd
    }
}

/// Times the four ways between a million elements and their bytes. The peer is a copy, or `encase` with the given element.
macro_rules! runtime_array {
    ($title:literal, $block:ident . $field:ident, $peer:expr) => {{
        use shader::$block;
        let value = $block::from_bytes(&floats($block::size_for(COUNT))).unwrap();
        let bytes = value.to_bytes();
        let mut buffer = bytes.clone();
        let mut storage = value.$field.clone();
        let mut peer = $peer(&bytes);
        let ours: [&mut dyn FnMut(); 4] = [
            &mut || consume(black_box(&value).to_bytes()),
            &mut || consume(black_box(&value).write_bytes(black_box(&mut buffer))),
            &mut || consume($block::from_bytes(black_box(&bytes))),
            &mut || consume($block::from_bytes_into(black_box(&bytes), &mut storage)),
        ];
        row($title, ours, &mut peer);
    }};
}

fn main() {
    let header =
        ["to_bytes", "write_bytes", "from_bytes", "from_bytes_into"].map(|name| format!("{name:>22}"));
    println!(
        "Our time as a multiple of the peer's, and in milliseconds. Each is the fastest of {SAMPLES} samples."
    );
    println!("\n{:36}{}", "Beside a copy", header.concat());
    runtime_array!("vec3, float, vec3, uint", Bodies._0, copying);
    runtime_array!("mat4", Transforms._0, copying);
    runtime_array!("float, float, uint, after a header", Points._1, copying);
    runtime_array!("float", Scalars._0, copying);
    // A struct of a fixed size, and its bytes, are returned on the stack.
    thread::Builder::new().stack_size(16 * shader::Table::SIZE).spawn(fixed_array).unwrap().join().unwrap();
    println!("\n{:36}{}", "Beside encase", header.concat());
    runtime_array!("vec3, vec3", Particles._0, encasing::<encased::Particle>);
    runtime_array!("mat3, float", Frames._0, encasing::<encased::Frame>);
    runtime_array!("float[4] in std140", Filters._0, encasing::<encased::Filter>);
}

fn fixed_array() {
    use shader::Table;
    let bytes = floats(Table::SIZE);
    let value = Box::new(Table::from_bytes(&bytes).unwrap());
    let mut buffer = bytes.clone();
    let ours: [&mut dyn FnMut(); 3] = [
        &mut || consume(&black_box(&value).to_bytes()),
        &mut || consume(black_box(&value).write_bytes(black_box(&mut buffer))),
        &mut || consume(&Table::from_bytes(black_box(&bytes))),
    ];
    // No result is allocated, so each is compared with a copy into a buffer that exists.
    let mut copy = copying(&bytes);
    row("the first, in a fixed array", ours, &mut |_| copy(Operation::EncodeReused));
}

/// The four operations of a row, in its order.
#[derive(Clone, Copy)]
enum Operation {
    EncodeFresh,
    EncodeReused,
    DecodeFresh,
    DecodeReused,
}

fn copying(bytes: &[u8]) -> impl FnMut(Operation) {
    let mut buffer = bytes.to_vec();
    move |operation| match operation {
        Operation::EncodeFresh | Operation::DecodeFresh => consume(black_box(bytes).to_vec()),
        Operation::EncodeReused | Operation::DecodeReused => {
            black_box(&mut buffer).copy_from_slice(black_box(bytes))
        }
    }
}

fn encasing<T>(bytes: &[u8]) -> impl FnMut(Operation)
where
    Vec<T>: ShaderType + WriteInto + ReadFrom + CreateFrom,
{
    let mut value: Vec<T> = StorageBuffer::new(bytes).create().unwrap();
    let mut buffer: Vec<u8> = StorageBuffer::<Vec<u8>>::content_of(&value).unwrap();
    assert!(buffer == bytes, "both write the same bytes");
    move |operation| match operation {
        Operation::EncodeFresh => {
            consume(StorageBuffer::<Vec<u8>>::content_of::<_, Vec<u8>>(black_box(&value)))
        }
        Operation::EncodeReused => {
            consume(StorageBuffer::new(black_box(&mut buffer[..])).write(black_box(&value)))
        }
        Operation::DecodeFresh => consume(StorageBuffer::new(black_box(bytes)).create::<Vec<T>>()),
        Operation::DecodeReused => consume(StorageBuffer::new(black_box(bytes)).read(black_box(&mut value))),
    }
}

/// Our samples and the peer's alternate, so that a busy machine slows both.
fn row<const COLUMNS: usize>(
    title: &str,
    ours: [&mut dyn FnMut(); COLUMNS],
    peer: &mut dyn FnMut(Operation),
) {
    use Operation::{DecodeFresh, DecodeReused, EncodeFresh, EncodeReused};
    print!("{title:36}");
    for (work, operation) in ours.into_iter().zip([EncodeFresh, EncodeReused, DecodeFresh, DecodeReused]) {
        let mut our_time = Duration::MAX;
        let mut peer_time = Duration::MAX;
        for _ in 0..SAMPLES {
            our_time = our_time.min(time(work));
            peer_time = peer_time.min(time(&mut || peer(operation)));
        }
        print!("{:>11.2} ({:5.2} ms)", our_time.div_duration_f64(peer_time), our_time.as_secs_f64() * 1000.0);
    }
    println!();
}

fn time(work: &mut dyn FnMut()) -> Duration {
    let start = Instant::now();
    work();
    start.elapsed()
}

fn consume<T>(result: T) {
    black_box(result);
}

fn floats(size: usize) -> Vec<u8> {
    (0..size / size_of::<f32>()).flat_map(|index| (index as f32).to_le_bytes()).collect()
}
