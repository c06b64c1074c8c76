//! Finds and reads the files that texts include, each once.
//!
//! A text may come from anyone, and a message shows the lines of what it includes. So a file is read only if its real path
//! lies in the project of the text that the caller gave.

use std::fs;
use std::io::Read;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;

use crate::options::{INCLUDE, Options};
use spirv_asm_core::binary::MAX_INPUT_BYTES;
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::diagnostic::{Code, Log, Message, Sources, Span, printable, quoted};
use spirv_asm_core::foreign::holds_binary;
use spirv_asm_core::parse::wrong_encoding;

/// Bounds the recursion over files that include each other.
const MAX_DEPTH: usize = 64;

/// A folder that has one of these is the root of a project.
const PROJECT_MARKERS: [&str; 2] = ["Cargo.toml", ".git"];

/// Where the files to include are found.
#[derive(Clone, Debug, Default)]
pub struct Including {
    /// The folder from which the names of the texts and `paths` start. If empty, it is the current one.
    pub base: PathBuf,
    /// Whether the texts are no files, and count as lying in `base`.
    pub is_inline: bool,
    /// The files that the caller includes itself. They may lie anywhere.
    pub paths: Vec<String>,
    /// An editor's texts, by their real paths. They count instead of the files' contents.
    pub unsaved: Vec<(PathBuf, Arc<str>)>,
}

/// A file that was read because a text includes it.
#[derive(Clone, Debug)]
pub struct IncludedFile {
    /// What diagnostics call it.
    pub name: String,
    /// Its real path.
    pub path: PathBuf,
    pub text: Vec<u8>,
    /// What the caller gave that leads to it.
    pub cause: IncludeCause,
}

/// The start of a chain of includes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IncludeCause {
    /// The path after an `--include`, by its span within its text.
    Flag(Span),
    /// One of [`Including::paths`], by its position.
    Path(usize),
}

pub fn no_folder() -> Message {
    Message::new("this text is no file, so it cannot include one")
        .note("a path starts at the folder of the text that has it")
        .help("save the text, and give its path as its name")
}

/// The real paths of the files that a file includes, as far as they can be read. If it includes itself by way of a cycle, its own is among them.
#[inline] // The macros do not need it.
pub fn included_paths(name: &str, contents: &[u8]) -> Vec<PathBuf> {
    if holds_binary(contents) || memchr::memmem::find(contents, INCLUDE.as_bytes()).is_none() {
        return Vec::new();
    }
    let (sources, included) = gather(&[(name, contents)], &Including::default(), &mut Log::muted());
    let own = sources.is_included(Span::default()).then(|| fs::canonicalize(name).ok()).flatten();
    included.into_iter().map(|file| file.path).chain(own).collect()
}

/// The texts and then the files that they include. A file that is among the texts is not read again.
pub fn gather<'a>(
    texts: &[(&str, &'a [u8])],
    including: &Including,
    log: &mut Log,
) -> (Sources<'a>, Vec<IncludedFile>) {
    let mut gatherer = Gatherer {
        texts,
        including,
        included: Vec::new(),
        states: vec![FileState::default(); texts.len()],
        by_path: HashMap::default(),
        room: texts.iter().fold(MAX_INPUT_BYTES, |room, (_, text)| room.saturating_sub(text.len())),
        open: Vec::new(),
        mistakes: Vec::new(),
    };
    gatherer.visit_all();
    let Gatherer { included, states, mistakes, .. } = gatherer;
    let mut files = texts.to_vec();
    files.extend(included.iter().map(|file| (file.name.as_str(), &file.text[..])));
    let are_included = collect_vec(states.iter().map(|state| state.is_included));
    let sources = Sources::new(&files).into_owned().with_included(are_included);
    let starts = collect_vec(sources.file_spans());
    for (file, span, message) in mistakes {
        log.error(Code::INCLUDE, span.shifted(starts[file].start), || message);
    }
    (sources, included)
}

#[derive(Clone, Copy, Default)]
struct FileState {
    is_visited: bool,
    is_included: bool,
}

/// Files are known by their positions: first the texts, then those that are included.
struct Gatherer<'g> {
    texts: &'g [(&'g str, &'g [u8])],
    including: &'g Including,
    included: Vec<IncludedFile>,
    states: Vec<FileState>,
    by_path: HashMap<PathBuf, usize>,
    /// How many more bytes may be read.
    room: usize,
    /// The files whose includes are being followed, outermost first.
    open: Vec<usize>,
    /// Each with its file, and its span within that file.
    mistakes: Vec<(usize, Span, Message)>,
}

/// Where a file lies, and where its includes may.
#[derive(Clone, Copy)]
struct Whereabouts<'p> {
    folder: &'p Path,
    project: &'p Path,
}

impl Gatherer<'_> {
    fn visit_all(&mut self) {
        let Including { base, is_inline, paths, .. } = self.including;
        let real_path = |name: &str| fs::canonicalize(base.join(name)).ok();
        let real_paths = collect_vec(
            self.texts.iter().map(|(name, _)| real_path(name).filter(|path| !is_inline && path.is_file())),
        );
        for (position, path) in real_paths.iter().enumerate() {
            self.by_path.extend(path.clone().map(|path| (path, position)));
        }
        for (position, path) in real_paths.iter().enumerate() {
            let folder =
                if *is_inline { real_path(".") } else { path.as_deref().map(|path| folder_of(path).into()) };
            self.visit(position, folder.as_deref().map(whereabouts), None);
        }
        for (position, name) in paths.iter().enumerate() {
            let found = fs::canonicalize(base.join(name)).map_err(|error| unreadable(name, &error));
            let added = found.and_then(|path| {
                let project = whereabouts(folder_of(&path)).project;
                self.add(name.clone(), &path, project, IncludeCause::Path(position))
            });
            self.mistakes.extend(added.err().map(|message| (0, Span::default(), message)));
        }
    }

    fn file(&self, position: usize) -> (&str, &[u8]) {
        match position.checked_sub(self.texts.len()) {
            Some(later) => (&self.included[later].name, &self.included[later].text),
            None => self.texts[position],
        }
    }

    /// Follows the includes of a file, unless that is done. `cause` is `None` for one of the texts.
    fn visit(&mut self, position: usize, whereabouts: Option<Whereabouts<'_>>, cause: Option<IncludeCause>) {
        if std::mem::replace(&mut self.states[position].is_visited, true) {
            return;
        }
        let (name, text) = self.file(position);
        let is_inline = self.including.is_inline && position < self.texts.len();
        let shown_folder = PathBuf::from(if is_inline { Path::new("") } else { folder_of(Path::new(name)) });
        // The mistakes of the comments are reported when those of all files are read together.
        let flags =
            Options::of_comments(&Sources::new(&[(name, text)]), true, &mut Log::muted()).written_includes;
        self.open.push(position);
        for (span, written) in flags {
            let added = whereabouts.ok_or_else(no_folder).and_then(|whereabouts| {
                let name = without_dots(&shown_folder.join(&written)).to_string_lossy().into_owned();
                let path = resolve(&written, whereabouts)?;
                self.add(name, &path, whereabouts.project, cause.unwrap_or(IncludeCause::Flag(span)))
            });
            self.mistakes.extend(added.err().map(|message| (position, span, message)));
        }
        self.open.pop();
    }

    /// Reads the file at a real path, unless it is known, and follows its includes.
    fn add(&mut self, name: String, path: &Path, project: &Path, cause: IncludeCause) -> Result<(), Message> {
        let position = match self.by_path.get(path) {
            Some(&known) if self.open.contains(&known) => {
                self.states[known].is_included = true;
                return Err(self.cycle(known));
            }
            _ if self.open.len() > MAX_DEPTH => {
                return Err(Message::new(format!(
                    "includes are nested deeper than the limit of {MAX_DEPTH}"
                )));
            }
            Some(&known) => known,
            None => {
                let text = self.read(&name, path)?;
                self.room -= text.len();
                self.by_path.insert(path.into(), self.states.len());
                self.included.push(IncludedFile { name, path: path.into(), text, cause });
                self.states.push(FileState::default());
                self.states.len() - 1
            }
        };
        self.states[position].is_included = true;
        self.visit(position, Some(Whereabouts { folder: folder_of(path), project }), Some(cause));
        Ok(())
    }

    fn read(&self, name: &str, path: &Path) -> Result<Vec<u8>, Message> {
        let mut text = Vec::new();
        if let Some((_, unsaved)) = self.including.unsaved.iter().find(|(open, _)| open == path) {
            text.extend_from_slice(unsaved.as_bytes());
        } else if path.is_file() {
            let read =
                fs::File::open(path).and_then(|file| file.take(self.room as u64 + 1).read_to_end(&mut text));
            read.map_err(|error| unreadable(name, &error))?;
        } else {
            // Reading a pipe or a device might never end.
            return Err(unreadable(name, &"it is no ordinary file"));
        }
        if text.len() > self.room {
            return Err(unreadable(name, &"the input is larger than the limit of 1 GiB"));
        }
        match wrong_encoding(&text) {
            Some(message) => Err(unreadable(name, &message.into_text())),
            None => Ok(text),
        }
    }

    fn cycle(&self, first: usize) -> Message {
        let members = self.open.iter().skip_while(|&&open| open != first).chain([&first]);
        let names = collect_vec(members.map(|&position| printable(self.file(position).0.as_bytes())));
        Message::new(format!("these files include each other: {}", names.join(" -> ")))
            .help("move what they share into a file of its own")
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

/// The project is the nearest folder with a marker, or else the folder itself.
fn whereabouts(folder: &Path) -> Whereabouts<'_> {
    let is_root = |folder: &&Path| PROJECT_MARKERS.iter().any(|marker| folder.join(marker).exists());
    Whereabouts { folder, project: folder.ancestors().find(is_root).unwrap_or(folder) }
}

/// The real path of a file to include.
fn resolve(written: &str, Whereabouts { folder, project }: Whereabouts<'_>) -> Result<PathBuf, Message> {
    let path = folder.join(written);
    // The message does not tell whether a file outside the project exists.
    match fs::canonicalize(&path) {
        Ok(real_path) if real_path.starts_with(project) => Ok(real_path),
        Err(error) if without_dots(&path).starts_with(project) => {
            Err(unreadable(written, &error).note("a path starts at the folder of the text that has it"))
        }
        _ => Err(Message::new(format!("{} lies outside the project's folder", quoted(written.as_bytes())))
            .note(
                "that is the nearest folder with a `Cargo.toml` or a `.git`, or else the folder of the text",
            )),
    }
}

/// The path with each `.` left out, and each `..` cancelled against the name before it.
fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        match (component, plain.components().next_back()) {
            (Component::CurDir, _) => {}
            (Component::ParentDir, Some(Component::Normal(_))) => _ = plain.pop(),
            _ => plain.push(component),
        }
    }
    plain
}

fn unreadable(name: &str, reason: &dyn std::fmt::Display) -> Message {
    Message::new(format!("cannot include {}: {reason}", quoted(name.as_bytes())))
}
