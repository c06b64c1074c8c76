//! Hover and inlay hints.

use std::fmt::Write as _;

use serde_json::json;

use super::{FRAGMENT, HALVINGS, ask_at, items, result, with};
use crate::editor::position;
use crate::support::{SUM, assert_saved};

#[test]
fn hover_tells_what_is_known() {
    let named = with(SUM, "OpDecorate %invocation", "OpMemberName %block 0 \"```\"\nOpDecorate %invocation");
    let places = [
        (SUM, "OpStore %sl‸ot"),
        (SUM, "%counter %o‸ne"),
        (SUM, "%m‸ain = OpFunction"),
        (SUM, "OpLoad %uvec3 %inv‸ocation"),
        (&named, "%bl‸ock = OpTypeStruct"),
        (SUM, "%data %ze‸ro %index"),
        (SUM, "OpULess‸Than"),
        (SUM, "BuiltIn Glo‸balInvocationId"),
        (FRAGMENT, "%lamp ‸1"),
        (FRAGMENT, "OpDot ‸_"),
        (FRAGMENT, "FMax %level 0.‸1"),
        (FRAGMENT, "F‸Max"),
        (FRAGMENT, "OpDot _ %‸n"),
        (FRAGMENT, "%gl_Front‸Facing"),
        ("%x = OpGroupNonUniformBal‸lot", "%x = OpGroupNonUniformBal‸lot"),
        ("OpDecorate %x UserSemantic \"A\"  %h = OpTypeFloat 16  %‸x = OpConstant %h 0.25", "%‸x, a half"),
        ("%f = OpTypeFloat 32\n%‸x = OpFAdd %f", "%‸x"),
    ];
    let mut shown = String::new();
    for (text, place) in places {
        let marked =
            if text.contains('‸') { text.into() } else { with(text, &place.replace('‸', ""), place) };
        writeln!(
            shown,
            "# {place}\n{}",
            result(&marked, "hover")["contents"]["value"].as_str().unwrap_or("nothing")
        )
        .unwrap();
    }
    assert_saved("tests/snapshots/hover.txt", &shown);
}

#[test]
fn inlay_hints_show_what_each_blank_became() {
    let all = json!({ "range": { "start": position("", 0), "end": position(HALVINGS, HALVINGS.len()) } });
    let hints = ask_at(HALVINGS, "inlayHint", all).1["result"].take();
    let types =
        ["fn() -> void", "%v3uint", "%uint", "%_ptr_StorageBuffer_uint", "%uint", "%bool", "%uint", "%uint"];
    let ends = HALVINGS.match_indices(" _").map(|(at, _)| position(HALVINGS, at + 2));
    let found = items(&hints).iter().map(|hint| (hint["position"].clone(), hint["label"].as_str().unwrap()));
    assert_eq!(Vec::from_iter(found), Vec::from_iter(ends.zip(types)));
}
