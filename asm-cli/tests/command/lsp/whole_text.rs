//! The answers about a whole text: outline, folds, colours and formatting.

use std::fmt::Write as _;

use serde_json::{Value, json};

use super::{FRAGMENT, ask_at, edited, items, result};
use crate::editor::Editor;
use crate::spvasm;

#[test]
fn the_outline_folds_and_colours_follow_the_tokens() {
    let text = "; one\n; two\n%void = OpTypeVoid\n%f = OpFunction %void None %t ; 😀\n%a = OpLabel\nOpReturn\nOpFunctionEnd\n\
        %g = OpFunction %void\nOpName %a \"é\n😀\" 1";
    let outline = result(text, "documentSymbol");
    let brief = |it: &Value| {
        json!([it["name"], it["kind"], it["range"]["start"]["line"], it["range"]["end"]["line"]])
    };
    let expected = json!([["%void", 23, 2, 2], ["%f", 12, 3, 6], ["%g", 12, 7, 9]]);
    assert_eq!(Value::from_iter(items(&outline).iter().map(brief)), expected);
    assert_eq!(brief(&outline[1]["children"][0]), json!(["%a", 20, 4, 5]));

    let folds = result(text, "foldingRange");
    let folds = Value::from_iter(items(&folds).iter().map(|it| json!([it["startLine"], it["endLine"]])));
    assert_eq!(folds, json!([[3, 6], [4, 5], [7, 9], [0, 1]]));

    let legend = Editor::new().capabilities["semanticTokensProvider"]["legend"]["tokenTypes"].take();
    let data = Vec::from_iter(
        items(&result(text, "semanticTokens/full")["data"]).iter().map(|it| it.as_u64().unwrap() as usize),
    );
    let (mut line, mut column, mut shown) = (0, 0, String::new());
    for &[down, right, length, sort, _] in data.as_chunks().0 {
        (line, column) = (line + down, if down == 0 { column + right } else { right });
        let units = Vec::from_iter(text.lines().nth(line).unwrap().encode_utf16());
        if matches!(line, 3 | 8 | 9) {
            write!(
                shown,
                "{}:{} ",
                String::from_utf16(&units[column..column + length]).unwrap(),
                legend[sort].as_str().unwrap()
            )
            .unwrap();
        }
    }
    let expected = "%f:function =:operator OpFunction:keyword %void:type None:enumMember %t:variable ; 😀:comment \
        OpName:keyword %a:label \"é:string 😀\":string 1:number ";
    assert_eq!(shown, expected);
}

#[test]
fn formatting_is_that_of_fmt() {
    let options = json!({ "options": { "tabSize": 4, "insertSpaces": true } });
    let (text, response) = ask_at(&FRAGMENT.replace('\n', "\r\n").replace("  ", " "), "formatting", options);
    assert_eq!(edited(&text, &response["result"]).as_bytes(), spvasm("fmt", &text).stdout);
    assert_ne!(response["result"], json!([]));
}
