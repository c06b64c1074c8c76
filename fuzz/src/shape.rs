//! What a module is whatever the numbers of its ids. It asks neither the diff nor the linker.

use std::collections::HashMap;

use rspirv::spirv::{Decoration, LinkageType, Op};
use spirv_asm_compile::Assembler;
use spirv_asm_core::Disassembler;
use spirv_asm_core::tokenizer::{TokenKind, tokenize};

use crate::{BOUND, HEADER_WORDS, hash, instructions};

#[derive(Clone, Copy, Hash, PartialEq)]
enum Word {
    Result(u32),
    Used(u32),
    Literal(u32),
}

impl Word {
    fn id(self) -> Option<u32> {
        if let Self::Result(id) | Self::Used(id) = self { Some(id) } else { None }
    }
}

fn is(line: &[Word], opcode: Op) -> bool {
    matches!(line[0], Word::Literal(first) if first & 0xffff == opcode as u32)
}

/// A module whose words are told apart into ids and literals.
pub struct Shape {
    header: Vec<u32>,
    lines: Vec<Vec<Word>>,
}

impl Shape {
    /// `None` unless the module's text says which words are ids.
    pub fn of(words: &[u32]) -> Option<Self> {
        let disassembly = Disassembler::new().raw_ids(true).header(false).disassemble(words).ok()?;
        let (text, bound) = (disassembly.text(), words[BOUND]);
        if !disassembly.warnings().is_empty() || text.contains('!') || bound > 1 << 22 {
            return None;
        }
        // The words that follow when the text's ids are raised are the ids.
        let (mut raised, mut results) = (String::new(), Vec::new());
        let (mut last_id, mut result) = (0, None);
        for token in tokenize(text.as_bytes()) {
            let spelling = &text[token.range()];
            match token.kind() {
                TokenKind::Id => {
                    last_id = spelling[1..].parse().ok().filter(|id| (1..bound).contains(id))?;
                    raised += &format!("%{}\n", last_id + 1);
                    continue;
                }
                TokenKind::Equals => result = Some(last_id),
                TokenKind::Opcode => results.push(result.take()),
                _ => {}
            }
            raised.extend([spelling, "\n"]);
        }
        let raised = Assembler::new().preserve_numeric_ids(true).assemble(raised).ok()?.into_words();
        if raised.len() != words.len() || instructions(words).count() != results.len() {
            return None;
        }
        let mut raised = raised[HEADER_WORDS..].iter();
        let lines = instructions(words).zip(results).map(|(line, mut result)| {
            let kind = |(&word, raised): (&u32, &u32)| match raised.wrapping_sub(word) {
                0 => Some(Word::Literal(word)),
                1 => Some(result.take_if(|id| *id == word).map_or(Word::Used(word), Word::Result)),
                _ => None,
            };
            line.iter().zip(&mut raised).map(kind).collect()
        });
        Some(Self { header: words[..HEADER_WORDS].into(), lines: lines.collect::<Option<_>>()? })
    }

    /// The same module with the order of its ids reversed.
    pub fn renumbered(&self) -> Vec<u32> {
        let word = |word: &Word| match *word {
            Word::Result(id) | Word::Used(id) => self.header[BOUND] - id,
            Word::Literal(word) => word,
        };
        self.header.iter().copied().chain(self.lines.iter().flatten().map(word)).collect()
    }

    /// A hash for each instruction that takes in its neighbours by ids and the code before it in its block.
    /// Modules that differ only in their ids and in the order of functions and declarations have the same.
    pub fn fingerprint(&self) -> Vec<u64> {
        let (mut colours, mut hashes) = (HashMap::<u32, u64>::new(), Vec::new());
        for _ in 0..4 {
            let (mut next, mut code_before) = (HashMap::<u32, u64>::new(), None);
            hashes.clear();
            for line in &self.lines {
                let parts = line.iter().map(|word| word.id().map(|id| colours.get(&id)).ok_or(word));
                let own = hash((Vec::from_iter(parts), code_before));
                let is_code = is(line, Op::Function) || code_before.is_some() && !is(line, Op::FunctionEnd);
                code_before = is_code.then_some(own);
                for (position, id) in line.iter().enumerate().filter_map(|(at, it)| Some((at, it.id()?))) {
                    let colour = next.entry(id).or_default();
                    *colour = colour.wrapping_add(hash((own, position)));
                }
                hashes.push(own);
            }
            colours = next;
        }
        hashes.sort_unstable();
        hashes
    }

    pub fn has(&self, opcode: Op) -> bool {
        self.lines.iter().any(|line| is(line, opcode))
    }

    /// The functions that have a body, of a valid module.
    pub fn functions(&self) -> Vec<Function> {
        let definitions = self.lines.iter().filter_map(|line| Some((result_of(line)?, &line[..])));
        let definitions = HashMap::<_, _>::from_iter(definitions);
        let chunks = self.lines.split_inclusive(|line| is(line, Op::FunctionEnd));
        let bodies = chunks.filter_map(|it| Some(&it[it.iter().position(|line| is(line, Op::Function))?..]));
        let function = |body: &[Vec<Word>]| {
            let locals = HashMap::<_, _>::from_iter(body.iter().filter_map(|it| result_of(it)).zip(0..));
            // A global id stands as the literals of its declaration. Those of debug information may be replaced.
            let meaning = |word: &Word| match word.id().map(|id| (locals.get(&id), definitions.get(&id))) {
                Some((Some(position), _)) => hash(position),
                Some((_, Some(line))) if is(line, Op::Function) || is(line, Op::Variable) => 1,
                Some((_, Some(line))) if is(line, Op::ExtInst) => 2,
                Some((_, Some(line))) => hash(Vec::from_iter(line.iter().filter(|it| it.id().is_none()))),
                // Linking makes a plain copy of one between two types that have become one.
                _ if is(&[*word], Op::CopyLogical) || is(&[*word], Op::CopyObject) => 3,
                _ => hash(word),
            };
            let calls = body.iter().filter(|line| is(line, Op::FunctionCall));
            Function {
                id: result_of(&body[0]).unwrap_or(0),
                code: hash(Vec::from_iter(body.iter().flatten().map(meaning))),
                callees: calls.filter_map(|call| call.get(3)?.id()).collect(),
            }
        };
        bodies.filter(|body| body.iter().any(|line| is(line, Op::Label))).map(function).collect()
    }

    /// The execution model and the name as a hash, and the function.
    pub fn entry_points(&self) -> impl Iterator<Item = (u64, u32)> {
        self.lines.iter().filter(|line| is(line, Op::EntryPoint)).filter_map(|line| {
            let literals = Vec::from_iter(line[1..].iter().filter(|it| it.id().is_none()));
            Some((hash(literals), line.get(2)?.id()?))
        })
    }

    pub fn symbols(&self) -> impl Iterator<Item = Symbol> {
        self.lines.iter().filter(|line| is(line, Op::Decorate)).filter_map(|line| match &line[1..] {
            &[Word::Used(id), Word::Literal(decoration), ref name @ .., Word::Literal(linkage)]
                if decoration == Decoration::LinkageAttributes as u32 =>
            {
                Some(Symbol { id, name: hash(name), is_import: linkage == LinkageType::Import as u32 })
            }
            _ => None,
        })
    }
}

fn result_of(line: &[Word]) -> Option<u32> {
    line.iter().find(|word| matches!(word, Word::Result(_)))?.id()
}

pub struct Function {
    pub id: u32,
    /// A hash that does not say which functions and global variables it names.
    pub code: u64,
    pub callees: Vec<u32>,
}

pub struct Symbol {
    pub id: u32,
    pub name: u64,
    pub is_import: bool,
}
