//! Several files as one module: repeated definitions, and versions.

use spirv_asm::{Assembler, Assembly, Error, assemble, assert_spirv_contains, assert_spirv_eq};

use crate::support::{case, pair_of_files};

fn arranged(files: &[(&str, impl AsRef<[u8]>)]) -> Result<Assembly, Error> {
    Assembler::new().arrange(true).assemble_files(files)
}

fn errors(files: &[(&str, impl AsRef<[u8]>)]) -> Vec<&'static str> {
    let error = arranged(files).err();
    let all = error.iter().flat_map(|error| error.diagnostics());
    all.filter(|it| it.severity() == spirv_asm::Severity::Error).map(|it| it.code()).collect()
}

#[test]
fn no_file_gains_the_decorations_of_another() {
    for folder in ["non-writable", "workgroup-size", "array-stride", "matrix-order", "block-kind"] {
        let mut files = pair_of_files(&format!("faults/pooled-{folder}"));
        assert_eq!(errors(&files), ["redefined"], "{folder}");
        files.reverse();
        assert_eq!(errors(&files), ["redefined"], "{folder}");
    }
    let plain = "%u = OpTypeInt 32 0  %n = OpConstant %u 4  %s = OpTypeStruct %u";
    for decoration in [
        "OpDecorate %g Block  %g = OpDecorationGroup  OpGroupDecorate %g %s",
        "OpDecorate %g Offset 0  %g = OpDecorationGroup  OpGroupMemberDecorate %g %s 0",
        "OpDecorateId %s AlignmentId %n",
        "OpMemberDecorateString %s 0 UserSemantic \"A\"",
    ] {
        let decorated = format!("{plain} {decoration}");
        assert_eq!(errors(&[("a", &*decorated), ("b", plain), ("c", plain)]), ["redefined"], "{decoration}");
        assert_eq!(errors(&[("a", plain), ("b", plain), ("c", decoration)]), [""; 0], "{decoration}");
    }
}

#[test]
fn within_one_file_only_a_contradiction_parts_two_definitions() {
    let twice = |first: &str, second: &str| {
        errors(&[("a", format!("%s = OpTypeStruct {first} %s = OpTypeStruct {second}"))])
    };
    assert_eq!(twice("OpDecorate %s Block", "OpDecorate %s BufferBlock"), ["redefined"]);
    assert_eq!(twice("OpMemberDecorate %s 0 RowMajor", "OpMemberDecorate %s 0 ColMajor"), ["redefined"]);
    assert_eq!(twice("OpMemberDecorate %s 0 RowMajor", "OpMemberDecorate %s 1 ColMajor"), [""; 0]);
}

#[test]
fn files_that_agree_give_one_definition() {
    let files = pair_of_files("faults/twin-user-semantic");
    assert_eq!(arranged(&files).unwrap().words(), assemble(&files[0].1).unwrap());
    let respelt =
        "OpDecorateString %s UserSemantic \"B\"  OpDecorate %s UserSemantic \"A\"  %s = OpTypeStruct";
    assert_eq!(
        arranged(&[("a", &files[0].1[..]), ("b", respelt.as_bytes())]).unwrap().words(),
        assemble(&files[0].1).unwrap()
    );
}

#[test]
fn a_group_counts_as_its_decorations() {
    let through = |group: &str, offset: u32| {
        format!(
            "%s = OpTypeStruct  OpDecorate %{group} Offset {offset}  %{group} = OpDecorationGroup  OpGroupMemberDecorate %{group} %s 0"
        )
    };
    let direct = |offset: u32| format!("%s = OpTypeStruct  OpMemberDecorate %s 0 Offset {offset}");
    assert_eq!(errors(&[("a", through("g", 0)), ("b", through("h", 0)), ("c", direct(0))]), [""; 0]);
    assert_eq!(errors(&[("a", through("g", 0)), ("b", through("h", 16))]), ["redefined"]);
    assert_eq!(errors(&[("a", through("g", 0)), ("b", direct(16))]), ["redefined"]);
}

#[test]
fn a_repeated_definition_includes_its_continuations() {
    let files = pair_of_files("faults/continued-repeated");
    assert_spirv_eq!(arranged(&files).unwrap().words(), [&files[0].1[..], b"%bool = OpTypeBool"].concat());
    for other in ["%s = OpTypeStruct %u32", "%s = OpTypeStruct %u32  OpTypeStructContinuedINTEL %u32 %u32"] {
        assert_eq!(errors(&[("a", &files[0].1[..]), ("b", other.as_bytes())]), ["redefined"]);
    }
}

#[test]
fn a_file_whose_version_is_overruled_gets_a_warning_and_an_interface_that_fits() {
    let start = "OpEntryPoint GLCompute %main \"main\"";
    for (folder, version, interface) in
        [("mixed-versions", 0x0001_0400, " %global"), ("missing-version", 0x0001_0300, "")]
    {
        let assembly = arranged(&pair_of_files(&format!("faults/{folder}"))).unwrap();
        let warnings = Vec::from_iter(assembly.warnings().iter().map(|it| (it.code(), it.location().file())));
        assert_eq!((assembly.words()[1], warnings), (version, vec![("version_comment", "a")]));
        assert_spirv_contains!(assembly.words(), format!("{start}{interface}"));
    }
    let for_vulkan = Assembler::new().arrange(true).target_env("vulkan1.2".parse().unwrap());
    assert_spirv_contains!(
        for_vulkan.assemble_files(&pair_of_files("faults/mixed-versions")).unwrap().words(),
        format!("{start} %global")
    );
    let for_one_target = Assembler::new().arrange(true).target_env("spv1.6".parse().unwrap());
    assert_eq!(
        for_one_target.assemble_files(&pair_of_files("faults/missing-version")).unwrap().warnings(),
        []
    );
    assert_eq!(
        arranged(&[("a", case("faults/missing-version/a")), ("b", b"; Version: 1.6".into())])
            .unwrap()
            .warnings(),
        []
    );
}
