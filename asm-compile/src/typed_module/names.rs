//! Makes valid and distinct Rust identifiers of a module's names, which may hold any characters.

use foldhash::{HashMap, HashSet};

use spirv_asm_core::compiled_once::collect_vec;

/// The keywords of any edition that a raw identifier can spell.
const KEYWORDS: &str = "abstract as async await become box break const continue do dyn else enum extern false final fn for \
    gen if impl in let loop macro match mod move mut override priv pub ref return static struct trait true try type typeof \
    unsafe unsized use virtual where while yield";
/// The keywords that none can.
const PATH_KEYWORDS: [&str; 5] = ["self", "Self", "super", "crate", "_"];

/// The identifier that something should get, if no other has a better claim to it.
pub struct Wanted {
    identifier: String,
    /// Whether the module has this very name, apart from its case.
    is_own: bool,
}

impl Wanted {
    /// The name as it is, or else `fallback`. Each run of characters that an identifier cannot have becomes one `_`.
    pub fn named(name: Option<&str>, fallback: &dyn Fn() -> String) -> Self {
        let Some(name) =
            name.filter(|name| name.contains(|character: char| character.is_ascii_alphanumeric()))
        else {
            return Self { identifier: fallback(), is_own: false };
        };
        let pieces = name.split(|character: char| !character.is_ascii_alphanumeric() && character != '_');
        let mut identifier = collect_vec(pieces.filter(|piece| !piece.is_empty())).join("_");
        if identifier.starts_with(|first: char| first.is_ascii_digit()) {
            identifier.insert(0, '_');
        } else if PATH_KEYWORDS.contains(&&*identifier) {
            identifier.push('_');
        }
        Self { is_own: identifier == name, identifier }
    }

    /// `viewProj` becomes `VIEW_PROJ`.
    pub fn in_capitals(self) -> Self {
        let mut identifier = String::new();
        let mut follows_lower_case = false;
        for character in self.identifier.chars() {
            if follows_lower_case && character.is_ascii_uppercase() {
                identifier.push('_');
            }
            follows_lower_case = character.is_ascii_lowercase();
            identifier.push(character.to_ascii_uppercase());
        }
        Self { identifier, ..self }
    }

    pub fn as_str(&self) -> &str {
        &self.identifier
    }
}

/// A distinct identifier for each of `wanted`, and none of `reserved`. Where two want the same, the module's own name wins, and
/// then the earlier one. The others get `_2`, `_3` and so on.
pub fn distinct(wanted: &[Wanted], reserved: &[&str]) -> Vec<String> {
    let mut taken = HashSet::<String>::default();
    for &name in reserved {
        taken.insert(name.into());
    }
    let mut chosen = vec![String::new(); wanted.len()];
    for is_own in [true, false] {
        for (wanted, chosen) in wanted.iter().zip(&mut chosen) {
            if wanted.is_own == is_own && taken.insert(wanted.identifier.clone()) {
                chosen.clone_from(&wanted.identifier);
            }
        }
    }
    let mut last_suffixes = HashMap::<&str, usize>::default();
    for (Wanted { identifier, .. }, chosen) in wanted.iter().zip(&mut chosen) {
        while chosen.is_empty() {
            let suffix = last_suffixes.entry(identifier).or_insert(1);
            *suffix += 1;
            let candidate = format!("{identifier}_{suffix}");
            if taken.insert(candidate.clone()) {
                *chosen = candidate;
            }
        }
        if is_keyword(chosen) {
            chosen.insert_str(0, "r#");
        }
    }
    chosen
}

fn is_keyword(word: &str) -> bool {
    KEYWORDS.split(' ').any(|keyword| keyword == word)
}

/// Whether a name can stand in Rust source as it is.
pub fn is_identifier(name: &str) -> bool {
    Wanted::named(Some(name), &String::new).is_own && !is_keyword(name)
}
