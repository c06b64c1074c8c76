//! Definitions, references and renaming.

use serde_json::json;

use super::{HALVINGS, ask_at, edited, items, offsets, result, with};
use crate::editor::URI;
use crate::spvasm;
use crate::support::SUM;

#[test]
fn definitions_and_references_are_found_in_a_broken_text() {
    let marked = with(&with(HALVINGS, "%slot %steps", "%slot %st‸eps"), "\"main\"", "\"main");
    let lines = |method, params| {
        let found = ask_at(&marked, method, params).1["result"].take();
        Vec::from_iter(items(&found).iter().map(|it| it["range"]["start"]["line"].as_u64().unwrap()))
    };
    assert_eq!(lines("definition", json!({})), [15, 21]);
    assert_eq!(lines("references", json!({ "context": { "includeDeclaration": false } })), [21, 24]);
    assert_eq!(lines("references", json!({ "context": { "includeDeclaration": true } })), [15, 21, 21, 24]);
}

#[test]
fn a_spelled_name_leads_to_the_names_that_it_is_made_of() {
    let definitions = result(&with(HALVINGS, "_Data ", "_Da‸ta "), "definition");
    assert!(matches!(items(&definitions), [only] if &HALVINGS[offsets(HALVINGS, &only["range"])] == "%Data"));
    let params = json!({ "context": { "includeDeclaration": false } });
    let references = ask_at(&with(HALVINGS, "%Data", "%D‸ata"), "references", params).1;
    assert_eq!(
        offsets(HALVINGS, &references["result"][0]["range"]).start,
        HALVINGS.find("Data Storage").unwrap()
    );
}

fn renamed(marked: &str, name: &str) -> Result<String, String> {
    match ask_at(marked, "rename", json!({ "newName": name })) {
        (text, response) if response["error"].is_null() => {
            Ok(edited(&text, &response["result"]["changes"][URI]))
        }
        (_, response) => Err(response["error"]["message"].as_str().unwrap().into()),
    }
}

#[test]
fn a_rename_reaches_every_place_where_the_name_counts_and_no_other() {
    let text = "OpName %‸a \"%a 😀\" OpName %a \"\" ; %a\n%a = OpTypeBool\n%ab = OpUndef %a";
    assert_eq!(
        renamed(text, "%b").unwrap(),
        "OpName %b \"%a 😀\" OpName %b \"\" ; %a\n%b = OpTypeBool\n%ab = OpUndef %b"
    );
    assert_eq!(
        renamed(&with(HALVINGS, "%Data", "%D‸ata"), "Block").unwrap(),
        HALVINGS.replace("Data", "Block")
    );
    assert_eq!(renamed(&with(HALVINGS, "%data", "%d‸ata"), "all").unwrap(), HALVINGS.replace("data", "all"));
    let with_name = |name| {
        format!(
            "; spvasm: --infer\n%{name} = OpTypeInt 32 0  %Spot_x = OpTypeBool  OpName %pos_x \"\"
            %a = OpTypeStruct %_ptr_Private_Spot_x %_arr_v2{name}_{name}_3 %_ptr_Private__arr_Spot_x_{name}_1"
        )
    };
    assert_eq!(renamed(&with(&with_name("x"), "%x", "%‸x"), "y").unwrap(), with_name("y"));
    let lossless = String::from_utf8(spvasm("dis --lossless", spvasm("as -o -", SUM).stdout).stdout).unwrap();
    assert_eq!(
        renamed(&with(&lossless, "%bool =", "%‸bool ="), "flag").unwrap(),
        lossless.replace("%bool", "%flag")
    );
}

#[test]
fn a_rename_that_would_change_the_module_is_refused() {
    let refusals = [
        ("%‸a = OpTypeBool OpName %b \"\"", "b", "in use"),
        ("%‸a = OpTypeBool", "a b", "is no id"),
        ("%‸a = OpTypeBool", "", "is no id"),
        ("%a = Op‸TypeBool", "b", "only an id"),
        ("; spvasm: --infer\n%x = OpUndef %‸uint", "int", "would change"),
        ("; spvasm: --infer\n%‸x = OpTypeFloat 32 %y = OpUndef %v2int", "int", "would change"),
        ("; spvasm: --preserve-numeric-ids\n%‸7 = OpTypeBool", "flag", "would change"),
    ];
    for (text, name, reason) in refusals {
        assert!(renamed(text, name).is_err_and(|error| error.contains(reason)), "{text}");
    }
}
