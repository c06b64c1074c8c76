//! An input is laid out as it is written or is refused, and an expectation can fail. No driver is needed:
//! each expectation is compared with the buffers as they were set.

use spirv_asm_run::command::{
    Cause, DispatchOptions, ExpectedValue, Input, Options, Origin, Setting, cause, without_driver,
};
use spirv_asm_run::{Error, Outcome};

/// The entry point uses every variable but `%unused`.
const SHADER: &str = r#"; spvasm: --infer --target-env vulkan1.2
    OpEntryPoint GLCompute %main "main"  OpExecutionMode %main LocalSize 1 1 1
    %Floats = OpTypeStruct %_runtimearr_float
    %Ints = OpTypeStruct %_runtimearr_int
    %World = OpTypeStruct %float %v3float  OpMemberName %World 0 "mass"  OpMemberName %World 1 "gravity"
    %Mixed = OpTypeStruct %float %uint  OpMemberName %Mixed 0 "mean"  OpMemberName %Mixed 1 "count"
    %Pair = OpTypeStruct %uint %uint
    %Pairs = OpTypeStruct %_arr_Pair_uint_2
    %List = OpTypeStruct %_runtimearr_Pair
    %One = OpTypeStruct %uint
    %Two = OpTypeStruct %uint %uint
    %floats = OpVariable %_ptr_StorageBuffer_Floats StorageBuffer
    %ints = OpVariable %_ptr_StorageBuffer_Ints StorageBuffer
    %world = OpVariable %_ptr_StorageBuffer_World StorageBuffer
    %mixed = OpVariable %_ptr_StorageBuffer_Mixed StorageBuffer
    %pairs = OpVariable %_ptr_StorageBuffer_Pairs StorageBuffer
    %list = OpVariable %_ptr_StorageBuffer_List StorageBuffer
    %buffers = OpVariable %_ptr_StorageBuffer__arr_One_uint_2 StorageBuffer
    %uniform = OpVariable %_ptr_Uniform_One Uniform
    %readonly = OpVariable %_ptr_StorageBuffer_One StorageBuffer  OpDecorate %readonly NonWritable
    %unused = OpVariable %_ptr_StorageBuffer_One StorageBuffer
    %narrow = OpVariable %_ptr_StorageBuffer_One StorageBuffer  OpDecorate %narrow NonWritable
    %wide = OpVariable %_ptr_StorageBuffer_Two StorageBuffer
    OpDecorate %wide DescriptorSet 0  OpDecorate %wide Binding 10
    %push = OpVariable %_ptr_PushConstant_One PushConstant
    %first = OpSpecConstant %uint 1  OpDecorate %first SpecId 0
    %second = OpSpecConstant %uint 1  OpDecorate %second SpecId 0"#;

/// In the order of their bindings.
const BUFFERS: [&str; 11] = [
    "floats", "ints", "world", "mixed", "pairs", "list", "buffers", "uniform", "readonly", "unused", "narrow",
];

const KERNEL: &str = r#"; spvasm: --infer
    OpEntryPoint Kernel %main "main"
    %main = OpFunction %void None _
    %count = OpFunctionParameter %uint
    %table = OpFunctionParameter %_ptr_UniformConstant_uint
    OpReturn  OpFunctionEnd"#;

fn shader() -> String {
    let mut text = format!("{SHADER}\n");
    for (binding, name) in BUFFERS.iter().enumerate() {
        text += &format!("OpDecorate %{name} DescriptorSet 0  OpDecorate %{name} Binding {binding}\n");
    }
    text += "%main = OpFunction %void None _\n";
    for name in BUFFERS.iter().chain(&["wide", "push"]).filter(|&&name| name != "unused") {
        text += &format!("%in_{name} = OpAccessChain _ %{name} 0\n");
    }
    text + "OpReturn  OpFunctionEnd"
}

/// The flags of a run.
#[derive(Clone)]
struct Case(DispatchOptions);

fn text(value: &str) -> Input {
    Input::Text(value.into())
}

fn words(words: &[u32]) -> Input {
    Input::Bytes(words.iter().flat_map(|word| word.to_le_bytes()).collect())
}

impl Case {
    /// Each runtime array has two zeros, unless it is set again.
    fn new() -> Self {
        let zeros = |name: &str| Setting { name: name.into(), value: text("zeros:2"), precedence: 0 };
        Self(DispatchOptions {
            sets: ["floats", "ints", "list"].map(zeros).into(),
            ..DispatchOptions::default()
        })
    }

    fn set(mut self, name: &str, value: Input) -> Self {
        self.0.sets.push(Setting { name: name.into(), value, precedence: 1 });
        self
    }

    fn expect(mut self, name: &str, value: Input) -> Self {
        self.0.expectations.push(ExpectedValue { name: name.into(), value, origin: Origin::CommandLine });
        self
    }

    fn tolerance(mut self, tolerance: &str) -> Self {
        self.0.tolerance = Some(tolerance.parse().unwrap());
        self
    }

    fn run(&self, module: &str) -> Result<(Outcome, Vec<String>), Error> {
        let finished = without_driver(
            &[("module", module.as_bytes())],
            std::slice::from_ref(&self.0),
            &Options::default(),
        )?;
        let lines = |unmet: &Error| match cause(unmet) {
            Cause::Plain(failure) => failure.notes.clone(),
            Cause::Located(error) => panic!("{error}"),
        };
        Ok((finished.outcome, finished.unmet.iter().flat_map(lines).collect()))
    }

    fn differences(&self) -> Vec<String> {
        self.run(&shader()).unwrap().1
    }

    fn words_of(&self, name: &str) -> Vec<u32> {
        let bytes = self.run(&shader()).unwrap().0.bytes(name).unwrap();
        bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
    }

    #[track_caller]
    fn assert_refused(&self, expected: &str) {
        let error = self.run(&shader()).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

const NONE: [&str; 0] = [];
const NEGATIVE_ZERO: u32 = 0x8000_0000;
const QUIET_NAN: u32 = 0x7fc0_0000;

#[test]
fn zeros_differ_by_their_sign_unless_a_tolerance_is_given() {
    for expected in [text("[0.0, 0]"), text("zeros:2"), words(&[0, 0])] {
        let case = Case::new().set("floats", text("[-0.0, 0]")).expect("floats", expected);
        assert_eq!(case.differences(), ["floats[0] is -0.0, expected 0.0"]);
        assert_eq!(case.tolerance("0").differences(), NONE);
    }
}

#[test]
fn raw_bytes_and_bits_are_compared_exactly() {
    let nan = Case::new().set("floats", words(&[QUIET_NAN + 1]));
    assert_eq!(nan.clone().expect("floats", text(r#"["nan"]"#)).differences(), NONE);
    for expected in [words(&[QUIET_NAN]), text(r#"["bits:0x7fc00000"]"#)] {
        let case = nan.clone().expect("floats", expected);
        assert_eq!(case.differences(), ["floats[0] is bits:0x7fc00001, expected bits:0x7fc00000"]);
        assert_eq!(case.tolerance("0").differences(), NONE);
    }
    let padding = Case::new().expect("world", words(&[0, 9, 0, 0, 0, 0, 0]));
    assert_eq!(padding.differences(), ["world has the padding byte 0x00 at offset 4, expected 0x09"]);
    assert_eq!(padding.tolerance("0").differences(), NONE);
    assert_eq!(
        Case::new().expect("mixed", words(&[0, 0, 3, 4])).differences(),
        ["mixed has 8 bytes, expected 16"]
    );
}

#[test]
fn beside_floats_integers_stay_exact() {
    let mixed = Case::new().set("mixed", text("[1, 1000000]")).expect("mixed", text("[1.0005, 1000900]"));
    assert_eq!(mixed.tolerance("0.1%").differences(), ["mixed.count is 1000000, expected 1000900"]);
    let ints = Case::new().expect("ints", text("[0, 1]")).tolerance("1");
    assert_eq!(ints.differences(), NONE);
    assert_eq!(ints.expect("floats", text("[0, 1]")).differences(), ["ints[1] is 0, expected 1"]);
}

#[test]
fn an_expectation_without_a_number_is_refused() {
    let empty = [
        ("pairs", "[{}, {}]"),
        ("pairs", r#"{"0": [{}, {}]}"#),
        ("list", "[{}, {}]"),
        ("list", "[]"),
        ("buffers", "[{}, {}]"),
        ("mixed", "{}"),
    ];
    for (name, value) in empty {
        Case::new().expect(name, text(value)).assert_refused("compares nothing");
    }
    let partial = Case::new().expect("pairs", text(r#"[{}, {"1": 5}]"#));
    assert_eq!(partial.differences(), ["pairs[1][1] is 0, expected 5"]);
}

#[test]
fn an_expectation_on_what_a_run_cannot_change_is_refused() {
    let constant = [
        ("uniform", "is a uniform buffer"),
        ("push", "holds push constants"),
        ("readonly", "is read-only"),
        ("unused", "is not used by the entry point"),
    ];
    for (name, reason) in constant {
        Case::new().expect(name, text("0")).assert_refused(reason);
    }
    // `%wide` writes to the same binding.
    assert_eq!(Case::new().expect("narrow", text("1")).differences(), ["narrow is 0, expected 1"]);
    for (name, value, reason) in [("count", "0", "is passed by value"), ("table", "[0]", "is read-only")] {
        let case = Case(DispatchOptions::default()).set("table", text("[0]")).expect(name, text(value));
        let error = case.run(KERNEL).unwrap_err().to_string();
        assert!(error.contains(reason), "{error}");
    }
}

#[test]
fn a_member_or_a_variable_that_is_given_twice_is_refused() {
    let twice = [
        ("mixed", r#"{"count": 9, "count": 0}"#),
        ("mixed", r#"{"count": 9, "c\u006funt": 0}"#),
        ("mixed", r#"{"count": 9, "1": 0}"#),
        ("pairs", r#"[{"0": 9, "0": 0}]"#),
        ("pairs", r#"[{"0": 9, "00": 0}]"#),
    ];
    for (name, value) in twice {
        Case::new().set(name, text(value)).assert_refused("is given twice");
        Case::new().expect(name, text(value)).assert_refused("is given twice");
    }
    Case::new().set("narrow", text("1")).set("wide", text("[2, 3]")).assert_refused("is set twice");
    Case::new().set("first", text("1")).set("second", text("2")).assert_refused("is set twice");
}

#[test]
fn hex_is_no_float_and_bits_are_bits() {
    let hex = Case::new().set("floats", text(r#"["0x3f800000"]"#));
    hex.assert_refused("`bits:0x3f800000` for the float with these bits, which is 1.0");
    hex.assert_refused("`1065353216` for the number");
    Case::new().set("floats", text("0x3f800000..0x3f800002")).assert_refused("a number or its bits");
    Case::new().expect("mixed", text(r#"{"mean": "0x1"}"#)).assert_refused("a number or its bits");

    let floats = Case::new().set("floats", text(r#"["bits:0x3f800000", "-0", "-nan"]"#));
    assert_eq!(floats.words_of("floats"), [1_f32.to_bits(), NEGATIVE_ZERO, NEGATIVE_ZERO | QUIET_NAN]);
    let ints = Case::new().set("ints", text(r#"["bits:0xffffffff", "0x10", "-0"]"#));
    assert_eq!(ints.words_of("ints"), [u32::MAX, 16, 0]);
    assert_eq!(Case::new().set("uniform", text("bits:0xff")).words_of("uniform"), [255]);
    Case::new().set("floats", text(r#"["bits:0x100000000"]"#)).assert_refused("cannot hold bits:0x100000000");
}

#[test]
fn too_few_bytes_or_numbers_are_refused() {
    let short = [
        ("world", words(&[0; 4]), "takes 28 bytes and is given 16"),
        ("list", words(&[0; 3]), "only 4 of 8 for its last element"),
        ("buffers", words(&[0]), "takes 4 bytes and is given 2"),
        ("buffers", Input::Bytes(vec![0; 9]), "cannot share 9 bytes evenly"),
        ("world", text(r#"{"gravity": "0..2"}"#), "has 3 scalars, and 0..2 is 2 numbers"),
    ];
    for (name, value, error) in short {
        Case::new().set(name, value.clone()).assert_refused(error);
        Case::new().expect(name, value).assert_refused(error);
    }
    Case::new().set("narrow", words(&[0])).assert_refused("`wide` takes 8 bytes and is given 4");
}

#[test]
fn a_part_is_written_over_the_whole() {
    let list =
        Case::new().set("list[1][0]", text("7")).set("list", text("0..6")).set("list[2]", text("[_, 9]"));
    assert_eq!(list.words_of("list"), [0, 1, 7, 3, 4, 9]);
    assert_eq!(
        Case::new().set("world.gravity[2]", text("1")).words_of("world")[4..],
        [0, 0, 1_f32.to_bits()]
    );
    assert_eq!(Case::new().set("0.6[1]", text("5")).words_of("buffers"), [0, 5]);
    assert_eq!(list.run(&shader()).unwrap().0.value("list[2]").unwrap(), serde_json::json!([4, 9]));

    let nested = Case::new().set("pairs[1][1]", text("7")).set("pairs[1]", text("[5, 6]"));
    assert_eq!(nested.words_of("pairs"), [0, 0, 5, 7]);
    assert_eq!(
        Case::new().set("pairs", text("1..5")).set("pairs[0]", text(r#"{"1": 9}"#)).words_of("pairs"),
        [1, 9, 3, 4]
    );

    let mut replaced = Case::new().set("ints", text("[5, 6]"));
    replaced.0.sets.insert(0, Setting { name: "ints[0]".into(), value: text("1"), precedence: 0 });
    assert_eq!(replaced.words_of("ints"), [5, 6]);
    Case::new().set("ints[1]", text("1")).set("0.1[1]", text("2")).assert_refused("is set twice");
}

#[test]
fn a_path_that_leads_nowhere_is_refused() {
    let paths = [
        ("ints[2]", "which has 2 elements"),
        ("ints[18446744073709551615]", "which has 2 elements"),
        ("buffers[2]", "which has 2 buffers"),
        ("buffers.x", "an index must follow"),
        ("world.gravity[3]", "vec3<f32>, which has no part 3"),
        ("world.gravty", "did you mean `gravity`?"),
        ("world.mass.x", "has no member `x`"),
        ("ints[", "is no path"),
        ("ints[-1]", "is no path"),
        ("inst[0]", "did you mean `ints`?"),
    ];
    for (name, error) in paths {
        Case::new().set(name, text("1")).assert_refused(error);
        Case::new().expect(name, text("1")).assert_refused(error);
    }
}

#[test]
fn only_what_is_named_and_not_left_open_is_compared() {
    let case = Case::new().set("ints", text("[1, 2, 3]"));
    assert_eq!(
        case.clone().expect("ints", text("[_, 2, _]")).expect("ints[2]", text("3")).differences(),
        NONE
    );
    assert_eq!(case.clone().expect("ints", text("[_, 5, _]")).differences(), ["ints[1] is 2, expected 5"]);
    assert_eq!(
        case.clone().expect("ints", text("[_, 2]")).differences(),
        ["ints has 3 elements, expected 2"]
    );
    assert_eq!(case.clone().expect("ints[2]", text("4")).differences(), ["ints[2] is 3, expected 4"]);
    let world = case.clone().set("world.mass", text("2")).expect("world", text("[_, [0, _, 1]]"));
    assert_eq!(world.differences(), ["world.gravity[2] is 0.0, expected 1.0"]);
    for open in ["_", "[_]", "[_, _, _]"] {
        case.clone().expect("ints", text(open)).assert_refused("compares nothing");
    }
}

#[test]
fn ulps_count_the_floats_between() {
    let one = 1_f32.to_bits();
    // The found bits, the expected number, and the least tolerance that allows it.
    let pairs = [
        (one + 2, "1", 2),
        (one - 3, "1", 3),
        (NEGATIVE_ZERO | 1, "1e-45", 2),
        (f32::MAX.to_bits() - 1, "3.4028235e38", 1),
    ];
    for (found, expected, least) in pairs {
        let case = Case::new().set("floats", words(&[found])).expect("floats[0]", text(expected));
        assert_eq!(case.clone().tolerance(&format!("{least} ulp")).differences(), NONE, "{expected}");
        assert_eq!(case.tolerance(&format!("{}ulp", least - 1)).differences().len(), 1, "{expected}");
    }
    let infinite = Case::new().set("floats", text(r#"["inf"]"#)).expect("floats[0]", text("3.4028235e38"));
    assert_eq!(infinite.tolerance("9 ulp").differences().len(), 1);
    assert_eq!(Case::new().expect("ints[0]", text("1")).tolerance("9 ulp").differences().len(), 1);
}

#[test]
fn a_fill_reaches_every_scalar() {
    assert_eq!(Case::new().set("list", text("fill:2:7")).words_of("list"), [7; 4]);
    assert_eq!(Case::new().set("pairs", text("fill:bits:0x9")).words_of("pairs"), [9; 4]);
    assert_eq!(Case::new().set("buffers", text("fill:3")).words_of("buffers"), [3; 2]);
    let case = Case::new().set("ints", text("[4, 4, 5]"));
    assert_eq!(case.expect("ints", text("fill:4")).differences(), ["ints[2] is 5, expected 4"]);
    Case::new().set("ints", text("fill:4")).assert_refused("nothing gives its size");
    Case::new().set("ints", text("fill:2:x")).assert_refused("write `fill:[N:]VALUE`");
    Case::new().set("ints", text("fill:999999999999:1")).assert_refused("limit of 1 GiB");
}

#[test]
fn a_seed_gives_the_numbers_of_splitmix64() {
    // The published first outputs for the seed 0.
    let outputs: [u64; 2] = [0xe220_a839_7b1d_cdaf, 0x6e78_9e6a_a1b9_65f4];
    assert_eq!(Case::new().set("list", text("random:1:0")).words_of("list"), outputs.map(|bits| bits as u32));
    assert_eq!(
        Case::new().set("ints", text("random:2:0:10..20")).words_of("ints"),
        outputs.map(|bits| 10 + (bits % 10) as u32)
    );
    let fractions = outputs.map(|bits| ((bits as f64 / 2_f64.powi(64)) as f32).to_bits());
    assert_eq!(Case::new().set("floats", text("random:2:0")).words_of("floats"), fractions);

    let floats = Case::new().set("floats", text("random:1000:5:-2.5..-2")).words_of("floats");
    assert!(floats.iter().all(|&bits| (-2.5..-2.0).contains(&f32::from_bits(bits))));
    assert_eq!(Case::new().set("floats", text("random:2:0:0..=1")).words_of("floats"), fractions);
    assert_eq!(
        Case::new().set("floats", text("random:2:0:1.5..=1.5")).words_of("floats"),
        [1.5_f32.to_bits(); 2]
    );
    let case = Case::new().set("ints", text("random:9:3"));
    assert_eq!(case.clone().expect("ints", text("random:3")).differences(), NONE);
    assert_eq!(case.expect("ints", text("random:4")).differences().len(), 9);
}

#[test]
fn a_later_dispatch_sets_only_what_it_gives() {
    let later = |name: &str, value: &str| {
        let first = Case::new().set("pairs", text("1..5")).0;
        let second = Case(DispatchOptions::default()).set(name, text(value)).0;
        let finished =
            without_driver(&[("module", shader().as_bytes())], &[first, second], &Options::default());
        finished.unwrap().outcome.value("pairs").unwrap().to_string()
    };
    assert_eq!(later("pairs", "[[9, _]]"), "[[9,2],[3,4]]");
    assert_eq!(later("pairs", "zeros:1"), "[[0,0],[3,4]]");
    assert_eq!(later("pairs[1]", "fill:7"), "[[1,2],[7,7]]");
}
