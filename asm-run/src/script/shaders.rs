//! Gives the module of a script's shader, whatever language it is written in.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use super::sources::Source;
use super::tools::{Answer, Call, FILE_PREFIX};
use super::words::Words;
use super::{Language, Mistake, RunCommand, Script, Shader, Tools};
use crate::Error;
use crate::error::{Failure, FailureKind};
use crate::options::Options;
use crate::program::{Program, ReadOptions, versions};
use spirv_asm_core::TargetEnv;
use spirv_asm_core::diagnostic::{Code, Message, printable};
use spirv_asm_core::foreign::holds_binary;
use spirv_asm_core::instructions::{Draft, Rewriter, Value, op};
use spirv_asm_core::target::Version;

/// A failure shows this many lines of a tool's messages.
const LINES_SHOWN: usize = 8;

/// What compiling one shader needs.
struct Compilation<'c> {
    script: &'c Script<'c>,
    shader: &'c Shader,
    /// What messages call its binary.
    title: String,
    entry: &'c str,
    options: &'c Options,
    tools: &'c Tools,
}

impl Script<'_> {
    /// The position of the shader that a command runs.
    pub(super) fn shader_of(&self, run: &RunCommand) -> usize {
        self.description.pipelines[run.pipeline].shader.expect("a pipeline that runs has a shader")
    }

    /// What messages call the binary of a shader.
    pub(super) fn shader_title(&self, shader: usize) -> String {
        format!("{}#{}", self.file.name, self.description.shaders[shader].name)
    }

    pub(super) fn program(
        &self,
        run: &RunCommand,
        options: &Options,
        tools: &Tools,
    ) -> Result<Program, Error> {
        let pipeline = &self.description.pipelines[run.pipeline];
        let compilation = self.compilation(self.shader_of(run), pipeline.entry.as_deref(), options, tools);
        // The help of such an error would name flags that a script does not take.
        let program = compilation.program().map_err(|error| match error.diagnostics() {
            [refusal] if refusal.code() == Code::RUN.0 => {
                self.file.error(Mistake::new(run.span, refusal.message()))
            }
            _ => error,
        })?;
        if pipeline.optimizations.is_empty() {
            Ok(program)
        } else {
            compilation.optimize(&program, &pipeline.optimizations)
        }
    }

    /// A shader that never runs must still be valid. One that has lost its end would otherwise hide the commands after it.
    pub(super) fn check_idle_shaders(&self, options: &Options, tools: &Tools) -> Result<(), Error> {
        let script = &self.description;
        let running = HashSet::<usize>::from_iter(script.runs.iter().map(|run| self.shader_of(run)));
        for shader in (0..script.shaders.len()).filter(|shader| !running.contains(shader)) {
            let attached_to = script.pipelines.iter().find(|pipeline| pipeline.shader == Some(shader));
            let entry = attached_to.and_then(|pipeline| pipeline.entry.as_deref());
            if let Err(error) = self.compilation(shader, entry, options, tools).program()
                && !matches!(error.diagnostics(), [refusal] if refusal.code() == Code::RUN.0)
            {
                return Err(error);
            }
        }
        Ok(())
    }

    fn compilation<'c>(
        &'c self,
        shader: usize,
        entry: Option<&'c str>,
        options: &'c Options,
        tools: &'c Tools,
    ) -> Compilation<'c> {
        let title = self.shader_title(shader);
        let shader = &self.description.shaders[shader];
        Compilation { script: self, shader, title, entry: entry.unwrap_or("main"), options, tools }
    }
}

impl Compilation<'_> {
    fn program(&self) -> Result<Program, Error> {
        let source = self.script.source_of(self.shader)?;
        match self.shader.language {
            Language::Assembly => self.assemble(&source),
            Language::Binary => self.read_binary(&source.file_name, &source.text),
            Language::Hex => self.read_binary(&self.title, &decode_hex(&source)?),
            Language::Glsl | Language::Hlsl => self.compile(source),
        }
    }

    /// A script's environment chooses only the version. Which block layouts a device takes is a matter of its features.
    fn assemble(&self, source: &Source<'_>) -> Result<Program, Error> {
        let mut assembler = self.options.assembler.clone();
        if let Some(env) = self.shader.target_env {
            assembler = assembler.target_env(env_of(env.version()));
        }
        let read_options =
            ReadOptions { assembler: &assembler, ..self.options.for_reading(Some(self.entry)) };
        Ok(Program::read_embedded(source.located(), read_options)?)
    }

    fn read_binary(&self, name: &str, bytes: &[u8]) -> Result<Program, Error> {
        if !holds_binary(bytes) {
            return Err(self.script.file.error(Mistake::new(
                self.shader.span,
                "this shader does not start with SPIR-V's magic number",
            )));
        }
        let assembler = self.options.assembler.clone().target_env(env_of(Version::LATEST));
        Ok(Program::read(
            &[(name, bytes)],
            ReadOptions { assembler: &assembler, ..self.options.for_reading(Some(self.entry)) },
        )?)
    }

    /// Without a stated version, it takes the earliest for which the result is valid. Most shaders suit the first. For the
    /// others the latest is tried next, since a mistake that it shows is one in every version.
    fn compile(&self, source: Source<'_>) -> Result<Program, Error> {
        let (sources, files) = self.script.with_includes(source)?;
        let compile_for = |env: TargetEnv| {
            let call = Call {
                program: "glslang",
                flags: self.glslang_flags(env, files.len() > 1),
                files: files.clone(),
            };
            match self.call(call)? {
                Answer::Binary(binary) => {
                    self.read_binary(&self.title, &with_lines_of_script(&binary, &sources)?)
                }
                Answer::Refusal(printed) => Err(self.compile_error(&printed, &sources)),
            }
        };
        let stated = self
            .shader
            .target_env
            .or(spirv_asm_compile::Options::of(&self.options.assembler).checks.target.env);
        if let Some(env) = stated {
            return compile_for(env);
        }
        let all = Vec::from_iter(versions());
        match compile_for(all[0]) {
            Err(error) if !error.is_unsupported() && !error.diagnostics().is_empty() => {
                let latest = compile_for(all[all.len() - 1])?;
                Ok(all[1..all.len() - 1].iter().find_map(|&env| compile_for(env).ok()).unwrap_or(latest))
            }
            result => result,
        }
    }

    fn glslang_flags(&self, env: TargetEnv, has_includes: bool) -> Vec<String> {
        let minor = env.version().minor();
        let vulkan = match minor {
            0 => "vulkan1.0",
            1..=4 => "vulkan1.1",
            5 => "vulkan1.2",
            _ => "vulkan1.3",
        };
        let spirv = format!("spirv1.{minor}");
        let mut flags = vec!["-V", "-g", "-S", "comp", "--target-env", vulkan, "--target-env", &spirv];
        if self.shader.language == Language::Hlsl {
            flags.extend(["-D", "-e", self.entry]);
        } else if has_includes {
            flags.push("-P#extension GL_GOOGLE_include_directive : enable");
        }
        flags.into_iter().map(String::from).collect()
    }

    fn optimize(&self, program: &Program, flags: &[String]) -> Result<Program, Error> {
        let binary = program.encode().into_iter().flat_map(u32::to_le_bytes).collect();
        // The module has been checked, perhaps for a block layout that `spirv-opt` would not take unasked.
        let flags = [&["--skip-validation".to_owned()], flags].concat();
        match self.call(Call { program: "spirv-opt", flags, files: vec![binary] })? {
            Answer::Binary(optimized) => self.read_binary(&self.title, &optimized),
            Answer::Refusal(printed) => Err(self.refused_by("spirv-opt", &printed)),
        }
    }

    fn call(&self, call: Call) -> Result<Answer, Error> {
        let timeout = self.options.isolation.as_ref().map_or(Duration::MAX, |isolation| isolation.timeout);
        self.tools.call(call, timeout).map_err(|failure| match failure {
            Failure { kind: FailureKind::Unsupported, message, .. } => self
                .script
                .file
                .error(Mistake { code: Code::UNSUPPORTED, ..Mistake::new(self.shader.span, message) }),
            _ => failure.into(),
        })
    }

    /// Points at the line of the first error. The later ones often follow from it.
    fn compile_error(&self, printed: &str, sources: &[Source<'_>]) -> Error {
        let located = |line: &str| {
            let (number, rest) = line.strip_prefix("ERROR: ")?.strip_prefix(FILE_PREFIX)?.split_once(':')?;
            let (line, text) = rest.split_once(':')?;
            let source = sources.get(number.parse::<usize>().ok()?)?;
            let text = printable(text.trim().trim_start_matches("'' :").trim().as_bytes());
            Some(
                source
                    .error(source.span_of_line(line.parse().ok()?), Message::new(format!("glslang: {text}"))),
            )
        };
        printed.lines().find_map(located).unwrap_or_else(|| self.refused_by("glslang", printed))
    }

    fn refused_by(&self, program: &str, printed: &str) -> Error {
        let mut mistake = Mistake::new(self.shader.span, format!("`{program}` has refused this shader"));
        for line in printed
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty() && !line.starts_with(FILE_PREFIX))
            .take(LINES_SHOWN)
        {
            mistake.message = mistake.message.note(printable(line.as_bytes()));
        }
        self.script.file.error(mistake)
    }
}

fn env_of(version: Version) -> TargetEnv {
    versions().find(|env| env.version() == version).expect("each version has an environment")
}

/// Bytes, or whole words if a number has more than two digits.
fn decode_hex(source: &Source<'_>) -> Result<Vec<u8>, Error> {
    let mut words = Words::new(&source.text);
    let mut numbers = Vec::new();
    let mut has_words = false;
    while let Some(word) = words.next_in_any_line() {
        let digits = word.text.trim_start_matches("0x");
        let number = u32::from_str_radix(digits, 16);
        numbers.push(
            number.map_err(|_| source.error(word.span, word.is_not("a byte or a word in hex").message))?,
        );
        has_words |= digits.len() > 2;
    }
    let size = if has_words { 4 } else { 1 };
    Ok(numbers.into_iter().flat_map(|number| number.to_le_bytes().into_iter().take(size)).collect())
}

/// Makes each `OpLine` name the file and the line where the source was written, and drops the copy of the source.
fn with_lines_of_script(binary: &[u8], sources: &[Source<'_>]) -> Result<Vec<u8>, spirv_asm_core::Error> {
    let words = Vec::from_iter(binary.as_chunks().0.iter().map(|&word| u32::from_ne_bytes(word)));
    let mut rewriter = Rewriter::new(&words)?;
    let mut lines_before = HashMap::new();
    for instruction in rewriter.instructions() {
        let draft = Draft::from(instruction);
        match (instruction.opcode(), &draft.operands[..]) {
            (op::String, [Value::String(path)]) => {
                let path = String::from_utf8_lossy(&Vec::from_iter(path.bytes())).into_owned();
                if let Some(source) = path
                    .rsplit_once(FILE_PREFIX)
                    .and_then(|(_, number)| sources.get(number.parse::<usize>().ok()?))
                {
                    lines_before.insert(instruction.result(), source.start.lines as u32);
                    rewriter.replace(instruction, draft.with_operand(0, source.file_name.as_str()));
                }
            }
            (op::Line, &[Value::Id(file), Value::Integer(line), _]) => {
                let line = line.saturating_add(lines_before.get(&Some(file)).copied().unwrap_or(0));
                rewriter.replace(instruction, draft.with_operand(1, Value::Integer(line)));
            }
            (op::Source | op::SourceContinued | op::ModuleProcessed, _) => rewriter.remove(instruction),
            _ => {}
        }
    }
    Ok(rewriter.finish()?.into_iter().flat_map(u32::to_ne_bytes).collect())
}
