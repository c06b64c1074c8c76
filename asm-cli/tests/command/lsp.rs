//! `spvasm lsp`, as an editor talks to it. A `‸` in a text is the cursor.

use std::fmt::Write as _;
use std::ops::Range;
use std::process::Command;

use serde_json::{Value, json};
use spirv_asm_core::internal::cli::holds_binary;

use crate::editor::{Editor, URI, position};
use crate::support::{SUM, assert_saved, cases, root, run, seeds};
use crate::{SPVASM, folder_with, spvasm};

const FRAGMENT: &str = include_str!("../../../examples/fragment.spvasm");
const HALVINGS: &str = include_str!("../../../examples/halvings.spvasm");

fn with(text: &str, old: &str, new: &str) -> String {
    assert!(text.contains(old), "{old}");
    text.replacen(old, new, 1)
}

/// The text without its cursor, and the response.
fn ask_at(marked: &str, method: &str, mut params: Value) -> (String, Value) {
    let (text, mut editor) = (marked.replace('‸', ""), Editor::new());
    editor.open(&text);
    params["position"] = position(&text, marked.find('‸').unwrap_or(0));
    (text, editor.ask(method, params))
}

fn result(marked: &str, method: &str) -> Value {
    let (_, mut response) = ask_at(marked, method, json!({}));
    assert!(response["error"].is_null(), "{response}");
    response["result"].take()
}

fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap_or_else(|| panic!("{list}"))
}

fn offsets(text: &str, range: &Value) -> Range<usize> {
    let offset = |wanted: &Value| {
        (0..=text.len()).find(|&at| text.is_char_boundary(at) && position(text, at) == *wanted).unwrap()
    };
    offset(&range["start"])..offset(&range["end"])
}

fn edited(text: &str, edits: &Value) -> String {
    let mut edited = String::from(text);
    for edit in items(edits).iter().rev() {
        edited.replace_range(offsets(text, &edit["range"]), edit["newText"].as_str().unwrap());
    }
    edited
}

#[test]
fn diagnostics_follow_the_typing_and_a_quick_fix_mends_the_text() {
    for text in [with(SUM, "\"main\"", "\"mäin😀\""), with(SUM, "\"main\"", "\"😀\"").replace('\n', "\r\n")]
    {
        let mut editor = Editor::new();
        assert_eq!(editor.open(&text), json!([]));
        let at = text.find("%invocation").unwrap() + "%invo".len();
        let range = json!({ "start": position(&text, at), "end": position(&text, at + 1) });
        let found = editor.change(json!([{ "range": range, "text": "" }]));
        let broken = with(&text, "%invocation", "%invoation");
        let misspelt = items(&found).iter().find(|it| it["code"] == "undefined_id").unwrap();
        assert_eq!(
            (&broken[offsets(&broken, &misspelt["range"])], &misspelt["severity"]),
            ("%invoation", &json!(1))
        );
        let fixes =
            editor.ask("codeAction", json!({ "range": misspelt["range"], "context": { "diagnostics": [] } }));
        assert_eq!(edited(&broken, &fixes["result"][0]["edit"]["changes"][URI]), text);
        assert_eq!(editor.change(json!([{ "text": text }])), json!([]));
    }
}

#[test]
fn the_diagnostics_are_those_of_check_under_the_options_of_the_text() {
    let mut editor = Editor::new();
    assert_eq!(editor.open(FRAGMENT), json!([]));
    for case in cases("mistakes").into_iter().chain(cases("faults")) {
        // The command checks a binary as such, which has no lines to show.
        let Some(text) = str::from_utf8(&case.text).ok().filter(|_| !holds_binary(&case.text)) else {
            continue;
        };
        let reported = String::from_utf8(spvasm("check --message-format json -", text).stderr).unwrap();
        let reported = reported.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        let expected = reported
            .filter(|it| it["code"].is_string())
            .map(|it| (it["code"].clone(), it["line"].as_u64().unwrap() - 1));
        let found = editor.open(text);
        let found = items(&found)
            .iter()
            .map(|it| (it["code"].clone(), it["range"]["start"]["line"].as_u64().unwrap()));
        assert_eq!(Vec::from_iter(found), Vec::from_iter(expected), "{}", case.name);
    }
}

fn completions(marked: &str) -> Vec<String> {
    let mut all = items(&result(marked, "completion")).to_vec();
    all.sort_by_key(|item| String::from(item["sortText"].as_str().unwrap()));
    all.iter().map(|item| item["label"].as_str().unwrap().into()).collect()
}

#[test]
fn completion_offers_the_names_that_the_grammar_expects() {
    let offered = [
        ("OpCap‸", "OpCapability", "Shader"),
        ("OpNop\n  ‸", "OpStore", "Shader"),
        ("%x = ‸", "OpLoad", "OpStore"),
        ("%x = OpL‸\nOpNop", "OpLoad", "OpStore"),
        ("OpCapability Sh‸", "Shader", "OpStore"),
        ("OpSource \"lost\nOpDecorate %a BuiltIn ‸\nOpName %a \"a\"", "Position", "Block"),
        ("OpDecorate %a\n  ‸", "Block", "Position"),
        ("OpStore %a %b Volatile|‸", "Aligned", "Inline"),
        ("%x = OpExtInst %t %set ‸\n%set = OpExtInstImport \"OpenCL.std\"", "fmax", "FMax"),
        ("; spvasm: --infer\n%x = OpExtInst _ \"GLSL.std.450\" F‸", "FMax", "fmax"),
        ("%x = OpSpecConstantOp %t ‸", "IAdd", "Load"),
        ("%x = OpExtInstImport ‸", "\"GLSL.std.450\"", "OpStore"),
        (
            "%x = OpExtInstImport ‸",
            "\"NonSemantic.Shader.DebugInfo.100\"",
            "\"NonSemantic.ClspvReflection.\"",
        ),
        ("; spvasm: --infer\n%y = OpUndef %int\n%x = OpExtInst _ \"‸\"", "\"GLSL.std.450\"", "%y"),
        ("OpExtension \"‸\"", "\"SPV_KHR_ray_query\"", "OpStore"),
        ("; spvasm: --arrange\nOpMemoryBarrier ‸", "Workgroup", "Acquire"),
        ("; spvasm: --infer\n%x = OpUndef %‸", "%float", "%gl_Position"),
        ("OpBranch %ahead\n%a = OpNop\n%‸", "%ahead", "%a"),
    ];
    for (text, present, absent) in offered {
        let names = completions(text);
        assert!(
            names.iter().any(|it| it == present) && names.iter().all(|it| it != absent),
            "{text}: {names:?}"
        );
    }
    for text in ["; Op‸", "OpCapability Shader ‸", "%u = OpTypeInt ‸", "OpMemoryBarrier ‸"] {
        assert_eq!(completions(text), [""; 0], "{text}");
    }
    let (text, response) = ask_at("OpStore %a %b Volatile|Al‸i", "completion", json!({}));
    assert_eq!(&text[offsets(&text, &response["result"][0]["textEdit"]["range"])], "Ali");
}

#[test]
fn the_ids_that_fit_come_first() {
    const CALL_OF_TWO: &str = "%x = OpFunctionCall %void %two ‸\nOpReturn OpFunctionEnd
        %takes_two = OpTypeFunction %void %uvec3 %bool  %two = OpFunction %void None %takes_two  %start = OpLabel";
    let first = [
        (SUM, "OpStore %slot %total", "OpBranchConditional ‸", &["%more"][..]),
        (SUM, "OpStore %slot %total", "OpBranch %‸", &["%body", "%done", "%entry", "%header"]),
        (SUM, "OpStore %slot %total", "%x = OpLoad %uvec3 ‸", &["%invocation"]),
        (SUM, "OpStore %slot %total", "%x = OpCopyObject %uvec3 %p‸", &["%position"]),
        (SUM, "OpStore %slot %total", "%x = OpULessThan ‸", &["%bool"]),
        (SUM, "OpStore %slot %total", "%x = OpIAdd %‸ %one %one", &["%u32"]),
        (SUM, "OpStore %slot %total", "%x = OpFunctionCall %void ‸", &["%main"]),
        (SUM, "OpStore %slot %total", "OpControlBarrier ‸", &["%one", "%zero"]),
        (
            SUM,
            "OpStore %slot %total",
            "%x = OpExtInst %u32 ‸\n%set = OpExtInstImport \"GLSL.std.450\"",
            &["%set"],
        ),
        (SUM, "OpStore %slot %total", "%x = OpCompositeExtract %u32 ‸", &["%position"]),
        (SUM, "OpStore %slot %total", "%x = OpTypeVector ‸", &["%bool", "%u32"]),
        (SUM, "OpStore %slot %total", "%x = OpConstant ‸", &["%u32"]),
        (SUM, "OpStore %slot %total", CALL_OF_TWO, &["%position"]),
        (SUM, "None %signature", "None ‸", &["%signature"]),
        (SUM, "OpMemberDecorate %block 0 Offset 0", "OpMemberDecorate ‸", &["%block"]),
        (FRAGMENT, "OpStore %colour %rgba", "OpStore %colour ‸", &["%rgba"]),
        (
            FRAGMENT,
            "OpStore %colour %rgba",
            "%x = OpExtInst %v3float \"GLSL.std.450\" Cross %n ‸",
            &["%n", "%rgb", "%tint", "%towards"],
        ),
    ];
    for (text, old, new, fitting) in first {
        let mut names = completions(&with(text, old, new));
        assert!(names.len() > fitting.len() + 5);
        let all = names.clone();
        names.truncate(fitting.len());
        names.sort();
        assert_eq!(names, fitting, "{new}: {all:?}");
    }
    let second_function =
        format!("{SUM}%other = OpFunction %void None %signature\n%start = OpLabel\n%x = OpIAdd %u32 ‸");
    let names = completions(&second_function);
    assert!(
        names.contains(&"%one".into()) && !names.contains(&"%total".into()) && !names.contains(&"%x".into())
    );
}

#[test]
fn signature_help_marks_the_operand_at_the_cursor() {
    let marked = [
        ("%x = OpIAdd ‸", "%result = OpIAdd [%type] %Operand_1 %Operand_2"),
        ("%x = OpIAdd %t %a %b‸", "%result = OpIAdd %type %Operand_1 [%Operand_2]"),
        ("OpExecutionMode %f LocalSize 1 ‸", "LocalSize <x_size> [<y_size>] <z_size>"),
        ("%x = OpImageSampleExplicitLod %t %i %c Grad|Offset %dx ‸", "Grad %id [%id]"),
        ("%g = OpExtInstImport \"GLSL.std.450\"\n%x = OpExtInst %t %g Pow %a ‸", "Pow %x [%y]"),
    ];
    for (text, expected) in marked {
        let help = result(text, "signatureHelp");
        let signature = &help["signatures"][0];
        let range = &signature["parameters"][help["activeParameter"].as_u64().unwrap() as usize]["label"];
        let mut label = String::from(signature["label"].as_str().unwrap());
        [(1, ']'), (0, '[')]
            .into_iter()
            .for_each(|(end, mark)| label.insert(range[end].as_u64().unwrap() as usize, mark));
        assert_eq!(label, expected);
    }
    assert_eq!(result("OpReturn\n‸", "signatureHelp"), Value::Null);
}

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

#[test]
fn a_path_need_not_be_escaped() {
    let mut editor = Editor::new();
    let document = json!({ "uri": "file:///[é] a.spvasm", "languageId": "spvasm", "version": 1, "text": "" });
    editor.notify("textDocument/didOpen", json!({ "textDocument": document }));
    assert_eq!(editor.receive()["params"]["uri"], "file:///%5B%C3%A9%5D%20a.spvasm");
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

#[test]
fn malformed_messages_are_answered_and_the_server_goes_on() {
    let mut editor = Editor::start();
    assert_eq!(editor.request("textDocument/hover", json!({}))["error"]["code"], -32002);
    editor.request("initialize", json!({ "capabilities": {} }));
    editor.open(SUM);
    let frames: [(&[u8], i32); 7] = [
        (b"Content-Length: 5\r\n\r\n{nope", -32700),
        (b"Content-Length: 2\r\n\r\n\xff\xfe", -32700),
        (b"Content-Length: 3\r\n\r\n{\"longer\": \"than it says\"}", -32700),
        (b"Content-Length: 99999999999999\r\n\r\n{}", -32700),
        (b"Content-Length: 23\r\n\r\n{\"id\":1.5,\"method\":\"x\"}", -32600),
        (b"noise\nContent-Length: 2\r\n\r\n[]", -32600),
        (b"content-length: 8\r\nContent-Type: x\r\n\r\n{\"id\":0}", -32600),
    ];
    for (frame, code) in frames {
        editor.write(frame);
        assert_eq!(editor.receive()["error"]["code"], code, "{}", frame.escape_ascii());
        assert!(editor.ask("foldingRange", json!({}))["result"].is_array());
    }
    editor.notify("textDocument/didChange", json!({ "textDocument": 7 }));
    assert_eq!(editor.receive()["method"], "window/logMessage");
    assert_eq!(editor.ask("hover", json!({ "position": "here" }))["error"]["code"], -32602);
    assert_eq!(editor.ask("unheardOf", json!({}))["error"]["code"], -32601);
    assert_eq!(
        editor.ask("hover", json!({ "position": { "line": u32::MAX, "character": u32::MAX } }))["error"],
        Value::Null
    );
    editor.notify("textDocument/didClose", json!({ "textDocument": { "uri": URI } }));
    assert_eq!(editor.receive()["params"]["diagnostics"], json!([]));
    editor.request("shutdown", Value::Null);
    editor.notify("exit", Value::Null);
    assert_eq!((editor.exit_code(), Editor::new().exit_code()), (Some(0), Some(1)));
}

#[test]
fn every_request_gets_its_answer_anywhere_in_a_half_typed_text() {
    let texts = ["rules", "infer", "quirks", "mistakes"].into_iter().flat_map(cases);
    let texts = Vec::from_iter(texts.filter_map(|case| String::from_utf8(case.text).ok()));
    let mut editor = Editor::new();
    for (seed, mut random) in seeds(150) {
        let mut characters = Vec::from_iter(random.choice(&texts).unwrap().chars());
        let start = random.usize(..=characters.len());
        let lost = start..characters.len().min(start + random.usize(..20));
        characters.splice(
            lost,
            random.choice(["", " ", "\n", "\"", "%", "=", "|", "_", "😀", "\\", "!", "("]).unwrap().chars(),
        );
        let (before, text) = (String::from_iter(&characters[..start]), String::from_iter(characters));
        editor.open(&text);
        let at = position(&before, before.len());
        let params = json!({
            "position": at, "range": { "start": position("", 0), "end": at }, "newName": "renamed",
            "context": { "diagnostics": [], "includeDeclaration": true, "triggerKind": 1, "isRetrigger": false },
            "options": { "tabSize": 4, "insertSpaces": true },
        });
        let methods = "codeAction completion signatureHelp hover inlayHint definition references documentHighlight \
            prepareRename rename documentSymbol foldingRange semanticTokens/full formatting";
        for method in methods.split(' ') {
            let error = editor.ask(method, params.clone())["error"].take();
            let may_refuse = matches!(method, "rename" | "formatting") && error["code"] == -32803;
            assert!(error.is_null() || may_refuse, "seed {seed}, {method}: {error}");
        }
    }
}

#[test]
#[ignore = "needs Neovim"]
fn neovim_shows_diagnostics_renames_and_formats() {
    let text = with(&with(SUM, "\"main\"", "\"mäin😀\""), "%invocation", "%invoation").replace("      ", " ");
    let folder = folder_with(&[("sum.spvasm", text.as_bytes())]);
    let inherited = std::env::var_os("PATH").unwrap();
    let path = [std::path::Path::new(SPVASM).parent().unwrap().into()]
        .into_iter()
        .chain(std::env::split_paths(&inherited));
    let mut neovim = Command::new("nvim");
    neovim
        .current_dir(&folder)
        .env("PATH", std::env::join_paths(path).unwrap())
        .env("XDG_STATE_HOME", folder.path());
    neovim.args(["--headless", "--clean", "-u"]).arg(root().join("editors/neovim/spvasm.lua"));
    let output = run(neovim.arg("-l").arg(root().join("asm-cli/tests/command/neovim.lua")), b"");
    assert!(output.status.success(), "{}", crate::stderr(&output));
    let expected = with(SUM, "\"main\"", "\"mäin😀\"").replace("%invocation", "%global_id");
    assert_eq!(std::fs::read(folder.path().join("sum.spvasm")).unwrap(), spvasm("fmt", expected).stdout);
}
