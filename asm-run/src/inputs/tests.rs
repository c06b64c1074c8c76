//! Values are laid out and read back without a driver.

use serde_json::{Value, json};

use crate::Outcome;
use crate::error::{Cause, cause};
use crate::options::{DispatchOptions, ExpectedValue, Options, Origin, Setting};
use crate::plan::Finished;
use crate::run::without_driver;
use crate::value::Input;

/// A shader whose buffer `%data` is `%Block`.
fn shader(types: &str) -> String {
    format!(
        r#"; spvasm: --infer --target-env vulkan1.2
        OpCapability Int8  OpCapability Int16  OpCapability Float16
        OpEntryPoint GLCompute %main "main"  OpExecutionMode %main LocalSize 1 1 1  {types}
        %data = OpVariable %_ptr_StorageBuffer_Block StorageBuffer  OpDecorate %data DescriptorSet 2  OpDecorate %data Binding 5
        %main = OpFunction %void None _  %used = OpAccessChain _ %data 0  OpReturn  OpFunctionEnd"#
    )
}

const LIGHTS: &str = r#"%Light = OpTypeStruct %v3float %char  %Block = OpTypeStruct %_runtimearr_Light
    OpMemberName %Light 0 "colour"  OpMemberName %Light 1 "level"  OpMemberName %Block 0 "items"  OpName %data "lights""#;

fn run(types: &str, dispatch: DispatchOptions) -> Result<Finished, String> {
    without_driver(&[("shader", shader(types).as_bytes())], &[dispatch], &Options::default())
        .map_err(|error| error.to_string())
}

fn setting(name: &str, value: &str) -> DispatchOptions {
    let sets = vec![Setting { name: name.into(), value: Input::Text(value.into()), precedence: 0 }];
    DispatchOptions { sets, ..DispatchOptions::default() }
}

fn set(types: &str, name: &str, value: &str) -> Result<Outcome, String> {
    run(types, setting(name, value)).map(|finished| finished.outcome)
}

fn value(outcome: &Outcome) -> Value {
    outcome.value("data").unwrap()
}

#[test]
fn each_way_to_write_a_value_gives_the_bytes_of_std430() {
    let bytes = |name, value| set(LIGHTS, name, value).unwrap().bytes("data").unwrap();
    let light =
        [&0_f32.to_le_bytes()[..], &1_f32.to_le_bytes(), &2_f32.to_le_bytes(), &[3, 0, 0, 0]].concat();
    for value in [
        r#"[{"colour": [0, 1, 2], "level": 3}]"#,
        r#"{"items": [[[0, 1.0, 2e0], "0x3"]]}"#,
        r#"[[["0..3", 3]]]"#,
        "0..4",
        "0..=3",
    ] {
        assert_eq!(bytes("data", value), light, "{value}");
    }
    assert_eq!(bytes("lights", r#"[{}, {"1": -1}]"#), [&[0; 28][..], &[255, 0, 0, 0]].concat());
    assert_eq!(bytes("2.5", "zeros:3"), [0; 48]);
}

#[test]
fn a_value_that_does_not_fit_names_its_path() {
    let mistakes = [
        (r#"[{}, {}, {"colour": [1, 2]}]"#, "`lights[2].colour` is vec3<f32>, and is given a list of 2"),
        (r#"[{"colour": [1, 2, 1e39]}]"#, "`lights[0].colour[2]` is f32, which cannot hold 1e39"),
        (r#"[{"level": 128}]"#, "`lights[0].level` is i8, which cannot hold 128"),
        (r#"[{"level": 0.5}]"#, "`lights[0].level` is i8, which cannot hold 0.5"),
        (r#"[{"color": 0}]"#, "did you mean `colour`?"),
        ("[{colour: 0}]", "is no JSON"),
        ("0..5", "has 4 scalars in each element, and 0..5 is 5 numbers"),
        ("0..256", "`lights[32].level` is i8, which cannot hold 131"),
        ("5..1", "a rising range"),
        ("zeros:0", "no empty buffer"),
        ("zeros:67108865", "past their limit of 1 GiB"),
        ("0..18446744073709551612", "past their limit of 1 GiB"),
        ("{}", "add `--set lights=zeros:64`"),
    ];
    for (value, expected) in mistakes {
        let error = set(LIGHTS, "lights", value).err().unwrap();
        assert!(error.contains(expected), "{value}: {error}");
    }
    let unknown = set(LIGHTS, "date", "0").err().unwrap();
    assert!(
        unknown.contains("data (lights, 2.5): array<{ colour: vec3<f32>, level: i8 }>")
            && unknown.contains("did you mean `data`?"),
        "{unknown}"
    );
}

#[test]
fn a_length_follows_its_specialization_constant() {
    let types = "%count = OpSpecConstant %int 2  OpDecorate %count SpecId 0  %less = OpSpecConstantOp %int ISub %count %int_1
        %Row = OpTypeArray %uint %less  %Block = OpTypeStruct %Row";
    assert_eq!(value(&run(types, DispatchOptions::default()).unwrap().outcome), json!([0]));
    assert_eq!(value(&set(types, "count", "4").unwrap()), json!([0, 0, 0]));
    assert!(set(types, "count", "-3").err().unwrap().contains("the length of this array, `%less`, is -4"));
    assert!(set(types, "count", "2000000000").err().unwrap().contains("past their limit"));
}

#[test]
fn an_expectation_compares_what_it_gives() {
    let expect = |value: &str, tolerance: &str| {
        let expected = ExpectedValue {
            name: "data".into(),
            value: Input::Text(value.into()),
            origin: Origin::CommandLine,
        };
        let dispatch = setting("data", r#"[[[1, "nan", 100], 5], [[0, 0, 0], 6]]"#);
        run(
            LIGHTS,
            DispatchOptions { expectations: vec![expected], tolerance: tolerance.parse().ok(), ..dispatch },
        )
    };
    let differences =
        |value: &str, tolerance: &str| match expect(value, tolerance).unwrap().unmet.first().map(cause) {
            Some(Cause::Plain(failure)) => failure.notes.clone(),
            _ => Vec::new(),
        };
    assert_eq!(differences(r#"[{"level": 5}, [[-0.0, 0, 0], 6]]"#, "0"), [""; 0]);
    assert_eq!(
        differences(r#"[{"level": 4}]"#, "0"),
        ["data has 2 elements, expected 1", "data[0].level is 5, expected 4"]
    );
    assert!(expect("{}", "0").err().unwrap().contains("compares nothing"));
    let near = r#"[{"colour": [1.25, "nan", 101]}, {}]"#;
    assert_eq!(differences(near, "0.5"), ["data[0].colour[2] is 100.0, expected 101.0"]);
    assert_eq!(differences(near, "1%"), ["data[0].colour[0] is 1.0, expected 1.25"]);
    assert_eq!(differences(r#"[{"colour": [1, 0, "inf"]}, {}]"#, "1e30").len(), 2);
}

/// Declares a type, and returns its name with a value for it.
fn random_type(random: &mut fastrand::Rng, depth: u32, types: &mut String) -> (String, Value) {
    let half = |random: &mut fastrand::Rng| json!(f64::from(random.i8(..)) / 4.0);
    let (declaration, value) = match random.u8(..if depth == 0 { 6 } else { 10 }) {
        0 => return ("%char".into(), json!(random.i8(..))),
        1 => return ("%ushort".into(), json!(random.u16(..))),
        2 => return ("%long".into(), json!(random.i64(..))),
        3 => return ("%double".into(), json!(random.f64())),
        4 => return ("%v3half".into(), json!([half(random), half(random), half(random)])),
        5 => {
            return (
                "%mat2v2float".into(),
                json!([[half(random), half(random)], [half(random), half(random)]]),
            );
        }
        6 | 7 => {
            let (element, value) = random_type(random, depth - 1, types);
            let length = random.usize(1..4);
            (format!("OpTypeArray {element} %uint_{length}"), json!(vec![value; length]))
        }
        _ => {
            let (members, mut values): (Vec<_>, Vec<_>) =
                (0..random.usize(1..4)).map(|_| random_type(random, depth - 1, types)).unzip();
            (
                format!("OpTypeStruct {}", members.join(" ")),
                if values.len() == 1 { values.remove(0) } else { json!(values) },
            )
        }
    };
    let name = format!("%t{}", types.len());
    *types += &format!("{name} = {declaration}\n");
    (name, value)
}

#[test]
fn a_value_of_any_type_comes_back_as_it_was_given() {
    for seed in 0..300 {
        let mut types = String::new();
        let (name, given) = random_type(&mut fastrand::Rng::with_seed(seed), 4, &mut types);
        let inputs = set(&format!("{types} %Block = OpTypeStruct {name}"), "data", &given.to_string());
        assert_eq!(
            value(&inputs.unwrap_or_else(|error| panic!("seed {seed}: {error}"))),
            given,
            "seed {seed}"
        );
    }
}
