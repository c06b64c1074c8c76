//! Writes opcodes, enumerants and extended instructions as `Table`s of `Row`s.

use std::collections::HashMap;
use std::fmt::Write as _;

use jzon::JsonValue as Value;

use super::hash;
use super::json::{enumerations, list, number, refuse_fields_beyond, text, texts};

#[rustfmt::skip]
const ENTRY_FIELDS: &[&str] = &[
    "opname", "opcode", "operands", "class",
    "enumerant", "value", "parameters",
    "aliases", "version", "lastVersion", "capabilities", "capability", "extensions", "provisional",
];

/// The distinct items of one static array. rustc checks and evaluates that much faster than a static for each item.
#[derive(Default)]
struct Pool {
    positions: HashMap<String, usize>,
    source: String,
}

impl Pool {
    /// Adds the item if it is new.
    fn position(&mut self, item: String) -> usize {
        let next = self.positions.len();
        *self.positions.entry(item).or_insert_with_key(|item| {
            writeln!(self.source, "{item},").unwrap();
            next
        })
    }

    fn declaration(&self, name: &str, item_type: &str) -> String {
        format!("static {name}: [{item_type}; {}] = [\n{}];\n", self.positions.len(), self.source)
    }
}

#[derive(Default)]
pub struct Tables<'a> {
    /// The operand kinds of the core grammar.
    core_kinds: &'a [Value],
    capabilities: HashMap<&'a str, u32>,
    aliases: Pool,
    operand_lists: Pool,
    needs: Pool,
    classes: Pool,
    /// The path of the static for each operand kind of an instruction set, by the source of its fields.
    kinds_of_sets: HashMap<String, String>,
    statics: String,
    /// The path of the static for each operand kind that has enumerants, the core's first.
    enumerations: Vec<String>,
}

impl<'a> Tables<'a> {
    pub fn new(core: &'a Value) -> Self {
        let core_kinds = list(core, "operand_kinds");
        let kind = find_kind(core_kinds, "Capability").expect("the core grammar lists capabilities");
        let capabilities = list(kind, "enumerants")
            .iter()
            .flat_map(|entry| names(entry).into_iter().map(|name| (name, number(&entry["value"]))))
            .collect();
        Self { core_kinds, capabilities, ..Self::default() }
    }

    /// The table of opcodes. Each core operand kind becomes a static in `mod kind`.
    pub fn core(&mut self, core: &Value) -> String {
        let mut kinds = String::new();
        let mut all = String::new();
        let mut masks = String::new();
        for (name, enumerants, is_mask) in enumerations(core) {
            let fields = self.table_fields(name, enumerants, core);
            let table = self.numbered_table(&fields, format!("kind::{name}"));
            writeln!(kinds, "pub static {name}: Table = {table};").unwrap();
            write!(all, "&kind::{name}, ").unwrap();
            if is_mask {
                write!(masks, "&kind::{name}, ").unwrap();
            }
        }
        writeln!(
            self.statics,
            "#[allow(non_upper_case_globals)]\npub mod kind {{\nuse super::*;\n{kinds}}}\n\
             /// The core operand kinds that have enumerants.\npub static KINDS: &[&Table] = &[{all}];\n\
             /// Those of them that are masks.\npub static MASKS: &[&Table] = &[{masks}];"
        )
        .unwrap();
        self.instructions("opcode", core)
    }

    pub fn finish(self) -> String {
        let all: String = self.enumerations.iter().map(|path| format!("&{path}, ")).collect();
        self.statics
            + &format!("static ENUMERATIONS: &[&Table] = &[{all}];\n")
            + &self.aliases.declaration("ALIASES", "&[&str]")
            + &self.operand_lists.declaration("OPERAND_LISTS", "&[Operand]")
            + &self.needs.declaration("NEEDS", "Needs")
            + &self.classes.declaration("CLASSES", "(&str, Role)")
    }

    /// A table of instructions. It is not an operand kind, so nothing reads its `enumeration`.
    pub fn instructions(&mut self, name: &str, grammar: &Value) -> String {
        let fields = self.table_fields(name, list(grammar, "instructions"), grammar);
        format!("Table {{ {fields}, enumeration: Enumeration(u8::MAX) }}")
    }

    /// The table of an operand kind, which the caller puts in a static at `path`.
    fn numbered_table(&mut self, fields: &str, path: String) -> String {
        let position = u8::try_from(self.enumerations.len()).expect("`Enumeration` needs more than 8 bits");
        self.enumerations.push(path);
        format!("Table {{ {fields}, enumeration: Enumeration({position}) }}")
    }

    fn table_fields(&mut self, name: &str, entries: &[Value], grammar: &Value) -> String {
        let mut source = format!("name: {name:?}, entries: &entries([\n");
        let mut by_name = Vec::new();
        let mut by_value = Vec::new();
        for (index, entry) in entries.iter().enumerate() {
            source += &self.row(entry, grammar);
            by_name.extend(names(entry).iter().map(|name| (hash::of_name(name.as_bytes()), index)));
            by_value.push((hash::of_value(value(entry)), index));
        }
        let by_name = hash_index(&by_name);
        let by_value = hash_index(&by_value);
        source + &format!("]), by_name: &{by_name:?}, by_value: &{by_value:?}")
    }

    fn row(&mut self, entry: &Value, grammar: &Value) -> String {
        refuse_fields_beyond(entry, ENTRY_FIELDS);
        let names = names(entry);
        let mut written = [list(entry, "operands"), list(entry, "parameters")].concat();
        // What follows the instruction number comes from the instruction set's own grammar.
        if let Some(at) = written.iter().position(|operand| operand["kind"] == "LiteralExtInstInteger") {
            written.truncate(at + 1);
        }
        let operands: String = written.iter().map(|operand| self.operand(operand, grammar)).collect();
        let operands = self.operand_lists.position(format!("&[{operands}]"));
        let needs = self.needs(entry);
        let aliases = self.aliases.position(format!("&{:?}", &names[1..]));
        let class = entry["class"].as_str().unwrap_or("");
        let class = self.classes.position(format!("({class:?}, Role::{})", role(entry)));
        format!("({:?}, {}, {aliases}, {operands}, {needs}, {class}),\n", names[0], value(entry))
    }

    fn operand(&mut self, operand: &Value, grammar: &Value) -> String {
        refuse_fields_beyond(operand, &["kind", "name", "quantifier"]);
        let kind = text(operand, "kind");
        let name = operand_name(operand["name"].as_str().unwrap_or(""));
        let pair = |first: &str, second: &str, second_is: &str| {
            assert_eq!(operand["quantifier"], "*", "pairs are variadic");
            operand_item(first, "Pairs", &name) + &operand_item(second, second_is, "")
        };
        let kind = match kind {
            "PairLiteralIntegerIdRef" => return pair("Case", "Id", "One"),
            "PairIdRefLiteralInteger" => return pair("Id", "Integer", "One"),
            // The reference tools accept a last pair that lacks its second id.
            "PairIdRefIdRef" => return pair("Id", "Id", "Optional"),
            "IdResultType" => "ResultType".into(),
            "IdResult" => "Result".into(),
            "IdRef" => "Id".into(),
            "IdScope" => "Scope".into(),
            "IdMemorySemantics" => "Semantics".into(),
            "LiteralInteger" => "Integer".into(),
            "LiteralFloat" => "Float".into(),
            "LiteralString" => "String".into(),
            "LiteralContextDependentNumber" => "Number".into(),
            "LiteralExtInstInteger" => "Extended".into(),
            "LiteralSpecConstantOpInteger" => "Operation".into(),
            _ => self.enumeration(kind, grammar),
        };
        let quantifier = match operand["quantifier"].as_str() {
            None => "One",
            Some("?") => "Optional",
            Some("*") => "Many",
            Some(other) => panic!("unknown quantifier `{other}`"),
        };
        operand_item(&kind, quantifier, &name)
    }

    /// An instruction set's own kinds hide the core's.
    fn enumeration(&mut self, name: &str, grammar: &Value) -> String {
        let kinds = list(grammar, "operand_kinds");
        let own = find_kind(kinds, name).filter(|_| !std::ptr::eq(kinds, self.core_kinds));
        let (kind, table) = match own {
            Some(kind) => (kind, self.kind_of_a_set(name, kind, grammar)),
            None => {
                let kind = find_kind(self.core_kinds, name).unwrap_or_else(|| panic!("unknown kind {name}"));
                (kind, format!("kind::{name}"))
            }
        };
        match text(kind, "category") {
            "ValueEnum" => format!("Enum(&{table})"),
            "BitEnum" => format!("Mask(&{table})"),
            other => panic!("{name} has the unknown category {other}"),
        }
    }

    /// Returns the name of the kind's static, which sets with equal kinds share.
    fn kind_of_a_set(&mut self, name: &str, kind: &Value, grammar: &Value) -> String {
        let fields = self.table_fields(name, list(kind, "enumerants"), grammar);
        if !self.kinds_of_sets.contains_key(&fields) {
            let path = format!("SET_KIND_{}", self.kinds_of_sets.len());
            let table = self.numbered_table(&fields, path.clone());
            writeln!(self.statics, "static {path}: Table = {table};").unwrap();
            self.kinds_of_sets.insert(fields.clone(), path);
        }
        self.kinds_of_sets[&fields].clone()
    }

    fn needs(&mut self, entry: &Value) -> usize {
        let mut capabilities = texts(entry, "capabilities");
        capabilities.extend(entry["capability"].as_str());
        let capabilities: Vec<u32> =
            capabilities.iter().filter_map(|name| self.capabilities.get(name).copied()).collect();
        let version = |text: Option<&str>| match text.and_then(|text| text.strip_prefix("1.")) {
            Some(minor) => format!("Some(Version::v1({minor}))"),
            None => "None".into(),
        };
        let fields = format!(
            "capabilities: &{capabilities:?}, extensions: &{:?}, since: {}, until: {}",
            texts(entry, "extensions"),
            version(entry["version"].as_str().or(Some("1.0"))),
            version(entry["lastVersion"].as_str()),
        );
        self.needs.position(format!("Needs {{ {fields} }}"))
    }
}

fn operand_item(kind: &str, quantifier: &str, name: &str) -> String {
    format!("Operand {{ kind: Kind::{kind}, quantifier: Quantifier::{quantifier}, name: {name:?} }}, ")
}

fn find_kind<'a>(kinds: &'a [Value], name: &str) -> Option<&'a Value> {
    kinds.iter().find(|kind| kind["kind"] == name)
}

/// The main name, then the aliases.
pub fn names(entry: &Value) -> Vec<&str> {
    let main = entry["opname"].as_str().unwrap_or_else(|| text(entry, "enumerant"));
    [vec![main], texts(entry, "aliases")].concat()
}

fn value(entry: &Value) -> u32 {
    number(entry.get("opcode").unwrap_or(&entry["value"]))
}

/// The grammar's `class` is for printing: it files many types and constants under "Reserved".
fn role(entry: &Value) -> &'static str {
    let name = entry["opname"].as_str().unwrap_or("");
    let has_result = list(entry, "operands").iter().any(|operand| operand["kind"] == "IdResult");
    match () {
        () if name.ends_with("ContinuedINTEL") && !has_result => "Continuation",
        () if name.starts_with("OpType") && has_result => "Type",
        () if name.starts_with("OpConstant") => "Constant",
        () if name.starts_with("OpSpecConstant") => "SpecConstant",
        () if entry["class"] == "Annotation" => "Annotation",
        () => "Other",
    }
}

/// The first line of a name that was written for the specification's markup.
fn operand_name(written: &str) -> String {
    let first = written.split('\n').next().unwrap_or("");
    let plain = first.replace(['\'', '~', '<', '>'], "");
    plain.trim_end_matches([' ', ',', '+', '.']).into()
}

/// An open-addressed index, at most half full. A bucket holds an entry's position plus one.
fn hash_index(keys: &[(usize, usize)]) -> Vec<u16> {
    let mut buckets = vec![0; (keys.len() * 2).next_power_of_two()];
    for &(mut bucket, position) in keys {
        let mask = buckets.len() - 1;
        while buckets[bucket & mask] != 0 {
            bucket += 1;
        }
        buckets[bucket & mask] = u16::try_from(position + 1).unwrap();
    }
    buckets
}
