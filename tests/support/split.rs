//! Splits a module in two at a function, and says what a module's functions are whatever their ids.
//!
//! It works on text with raw ids, and asks the linker nothing.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use spirv_asm::{Disassembler, assemble};

use crate::strip::{Line, lines};

fn lines_of(words: &[u32]) -> Vec<Line> {
    let text = Disassembler::new().raw_ids(true).disassemble(words).unwrap().text().to_owned();
    // The reader of lines wants an instruction before the first result.
    lines(&format!("OpNop\n{text}")).split_off(1)
}

fn line(text: &str) -> Line {
    lines(text).remove(0)
}

fn ids(line: &Line) -> impl Iterator<Item = &String> {
    line.operands.iter().filter(|word| word.starts_with('%'))
}

/// A module as its instructions outside functions, and its functions.
#[derive(Clone)]
pub struct Whole {
    version: u32,
    globals: Vec<Line>,
    functions: Vec<Vec<Line>>,
    /// From the first instruction after a function on, with the number of functions before each.
    late: Vec<(usize, Line)>,
}

impl Whole {
    /// Each function and global variable gets a name of its own, by which [`functions`] knows it again.
    pub fn named(words: &[u32]) -> Self {
        let mut whole = Self {
            version: words[1] >> 8 & 0xff,
            globals: Vec::new(),
            functions: Vec::new(),
            late: Vec::new(),
        };
        for line in lines_of(words).into_iter().filter(|it| it.opcode != "Name") {
            match whole.functions.last_mut() {
                _ if line.opcode == "Function" => whole.functions.push(vec![line]),
                Some(open) if open.last().unwrap().opcode != "FunctionEnd" => open.push(line),
                Some(_) => whole.late.push((whole.functions.len(), line)),
                None => whole.globals.push(line),
            }
        }
        let symbols = whole.variables().chain(whole.functions.iter().map(|it| &it[0]));
        let names = Vec::from_iter(
            symbols.map(|it| line(&format!("OpName {0} \"{0}\"", it.result.as_ref().unwrap()))),
        );
        const BEFORE_NAMES: [&str; 5] = ["Capability", "Ext", "MemoryModel", "EntryPoint", "ExecutionMode"];
        let is_earlier = |it: &&Line| {
            it.opcode != "ExtInst"
                && BEFORE_NAMES
                    .iter()
                    .chain(&["String", "Source", "SamplerImage"])
                    .any(|start| it.opcode.starts_with(start))
        };
        let position = whole.globals.iter().take_while(is_earlier).count();
        whole.globals.splice(position..position, names);
        whole
    }

    fn variables(&self) -> impl Iterator<Item = &Line> {
        self.globals.iter().filter(|it| it.opcode.ends_with("Variable") || it.opcode == "UntypedVariableKHR")
    }

    /// The positions of the functions that have a body and are no entry points.
    pub fn movable(&self) -> Vec<usize> {
        let entry_points = HashSet::<_>::from_iter(
            self.globals.iter().filter(|it| it.opcode == "EntryPoint").map(|it| &it.operands[1]),
        );
        let is_movable = |it: &[Line]| {
            it.iter().any(|it| it.opcode == "Label") && !entry_points.contains(it[0].result.as_ref().unwrap())
        };
        (0..self.functions.len()).filter(|&at| is_movable(&self.functions[at])).collect()
    }

    pub fn words(&self) -> Vec<u32> {
        let mut all = Vec::from_iter(&self.globals);
        for (position, function) in self.functions.iter().enumerate() {
            all.extend(
                function.iter().chain(self.late.iter().filter(|it| it.0 == position + 1).map(|it| &it.1)),
            );
        }
        let text = all.iter().map(|Line { result, opcode, operands }| {
            format!(
                "{}Op{opcode} {}\n",
                result.as_ref().map_or(String::new(), |it| format!("{it} = ")),
                operands.join(" ")
            )
        });
        assemble(format!("; Version: 1.{}\n{}", self.version, String::from_iter(text))).unwrap()
    }

    /// The module without the function, and a library of that function. The library imports what the function
    /// calls. It imports a variable too, unless that is a built-in and `repeats` says to declare it again.
    pub fn split(&self, moved: usize, repeats: &mut dyn FnMut() -> bool) -> [Vec<u32>; 2] {
        let id_of = |function: &[Line]| function[0].result.clone().unwrap();
        let (moved_id, used) = (
            id_of(&self.functions[moved]),
            HashSet::<_>::from_iter(self.functions[moved].iter().flat_map(ids)),
        );
        let (mut rest, mut library) = (self.clone(), self.clone());
        rest.link(&moved_id, "Import");
        library.link(&moved_id, "Export");
        library
            .globals
            .retain(|it| !it.opcode.contains("EntryPoint") && !it.opcode.starts_with("ExecutionMode"));
        library.late.clear();
        library.functions.retain(|it| used.contains(&id_of(it)) || id_of(it) == moved_id);
        let callees = library.functions.iter().map(|it| id_of(it)).filter(|id| *id != moved_id);
        let is_built_in = |id: &String| {
            self.globals
                .iter()
                .any(|it| it.opcode == "Decorate" && it.operands[0] == *id && it.operands[1] == "BuiltIn")
        };
        let variables = self
            .variables()
            .map(|it| it.result.clone().unwrap())
            .filter(|id| !(is_built_in(id) && repeats()));
        for id in Vec::from_iter(callees.chain(variables)) {
            if self.linkage(&id).is_none() {
                rest.link(&id, "Export");
            }
            library.link(&id, "Import");
        }
        [rest, library].map(|mut half| {
            half.tidy();
            half.words()
        })
    }

    fn linkage(&self, id: &str) -> Option<usize> {
        self.globals.iter().position(|it| {
            it.opcode == "Decorate" && it.operands[0] == id && it.operands[1] == "LinkageAttributes"
        })
    }

    fn link(&mut self, id: &str, linkage: &str) {
        match self.linkage(id) {
            Some(position) => self.globals[position].operands[3] = linkage.into(),
            None => {
                let position = self
                    .globals
                    .iter()
                    .position(|it| it.opcode.starts_with("Type") || it.opcode == "Line")
                    .unwrap();
                self.globals
                    .insert(position, line(&format!("OpDecorate {id} LinkageAttributes \"{id}\" {linkage}")));
            }
        }
        let is_import = |it: &Line| linkage == "Import" && it.result.as_deref() == Some(id);
        for function in self.functions.iter_mut().filter(|it| is_import(&it[0])) {
            function.retain(|it| ["Function", "FunctionParameter", "FunctionEnd"].contains(&&*it.opcode));
        }
        for variable in self.globals.iter_mut().filter(|it| is_import(it)) {
            variable.operands.truncate(if variable.opcode == "Variable" { 2 } else { 3 });
        }
    }

    /// Puts declarations before definitions, and drops what speaks of an id that is gone.
    fn tidy(&mut self) {
        self.globals.insert(0, line("OpCapability Linkage"));
        self.functions.sort_by_key(|function| function.iter().any(|it| it.opcode == "Label"));
        self.late.iter_mut().for_each(|it| it.0 = self.functions.len());
        loop {
            let all = self
                .globals
                .iter()
                .chain(self.functions.iter().flatten())
                .chain(self.late.iter().map(|it| &it.1));
            let (defined, count) =
                (HashSet::<_>::from_iter(all.filter_map(|it| it.result.clone())), self.globals.len());
            for application in self.globals.iter_mut().filter(|it| it.opcode == "GroupDecorate") {
                application.operands.retain(|id| defined.contains(id));
            }
            self.globals.retain(|it| ids(it).all(|id| defined.contains(id)));
            if self.globals.len() == count {
                return;
            }
        }
    }
}

/// Each function by its name. A local id stands as its position, a function or a global variable as its name,
/// and any other id as a hash of what it is. Each result has its decorations beside it.
pub fn functions(words: &[u32]) -> HashMap<String, Vec<String>> {
    let all = lines_of(words);
    let (mut known, mut decorations) = (HashMap::new(), HashMap::<_, BTreeSet<_>>::new());
    for Line { opcode, operands, .. } in &all {
        match &opcode[..] {
            "Name" if operands[1].starts_with("\"%") => _ = known.insert(&operands[0], operands[1].clone()),
            "TypeForwardPointer" => _ = known.insert(&operands[0], operands[1].clone()),
            "Decorate" | "MemberDecorate" if operands[1] != "LinkageAttributes" => {
                decorations.entry(&operands[0]).or_default().insert(operands[1..].join(" "));
            }
            "GroupDecorate" => {
                let of_group = decorations.get(&operands[0]).cloned().unwrap_or_default();
                operands[1..]
                    .iter()
                    .for_each(|id| decorations.entry(id).or_default().extend(of_group.clone()));
            }
            _ => {}
        }
    }
    let describe = |line: &Line, known: &HashMap<&String, String>| {
        let operands = line.operands.iter().map(|word| match known.get(word) {
            None if word.starts_with('%') => "a later id",
            found => found.unwrap_or(word),
        });
        let decorations = line.result.as_ref().and_then(|id| decorations.get(id));
        format!("{} {} {decorations:?}", line.opcode, Vec::from_iter(operands).join(" "))
    };
    let (mut functions, mut rest) = (HashMap::new(), &all[..]);
    while let Some(first) = rest.first() {
        let length = if first.opcode == "Function" {
            rest.iter().position(|it| it.opcode == "FunctionEnd").unwrap() + 1
        } else {
            1
        };
        let (item, later) = rest.split_at(length);
        if let [_, inner @ .., _] = item {
            known.extend(
                inner
                    .iter()
                    .enumerate()
                    .filter_map(|(at, it)| Some((it.result.as_ref()?, format!("local{at}")))),
            );
            let code = item.iter().map(|line| describe(line, &known)).collect();
            assert!(functions.insert(known[first.result.as_ref().unwrap()].clone(), code).is_none());
        } else if let Some(id) = &first.result {
            let mut hasher = DefaultHasher::new();
            describe(first, &known).hash(&mut hasher);
            known.entry(id).or_insert(format!("{:x}", hasher.finish()));
        }
        rest = later;
    }
    functions
}
