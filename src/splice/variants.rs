//! A fragment's text, read once for each choice of the inputs that decide how it is read.

use std::sync::{Arc, OnceLock, PoisonError, RwLock};

use foldhash::HashMap;

use super::input::Supplied;
use super::reading::Reading;
use spirv_asm_core::diagnostic::Error;
use spirv_asm_core::parse::{Choice, Choices, Chosen};

/// Masks and lists have more values than are worth keeping a reading for.
const MOST_VARIANTS: usize = 4096;

/// No instruction has this many fixed operands, so all longer lists are read alike.
const LONG_LIST: usize = 64;

/// Each choice, with the position of its input among the fragment's.
type VariantKey = Vec<(usize, Choice)>;

#[derive(Default)]
pub(super) struct Variants {
    input_names: OnceLock<Vec<String>>,
    readings: RwLock<HashMap<VariantKey, Arc<Reading>>>,
}

impl Variants {
    /// `open` is the reading without any values.
    pub fn get(&self, open: &Reading, inputs: &[(&str, Supplied)]) -> Result<Arc<Reading>, Error> {
        let key = self.key(open, inputs);
        if let Some(known) = self.readings.read().unwrap_or_else(PoisonError::into_inner).get(&key) {
            return Ok(known.clone());
        }
        let choice_of = |wanted: &[u8]| {
            inputs.iter().find(|(name, _)| name.as_bytes() == wanted).map(|(_, value)| value.choice())
        };
        let texts = open.template.sources.file_spans().map(|file| open.template.text(file));
        let files = Vec::from_iter(open.file_names.iter().map(String::as_str).zip(texts));
        let chosen = Chosen(&choice_of);
        let reading = Arc::new(Reading::new(&files, Choices::Made(&chosen), open.checks_except)?);
        let mut readings = self.readings.write().unwrap_or_else(PoisonError::into_inner);
        if readings.len() < MOST_VARIANTS {
            readings.insert(key, reading.clone());
        }
        Ok(reading)
    }

    fn key(&self, open: &Reading, inputs: &[(&str, Supplied)]) -> VariantKey {
        let names = self.input_names.get_or_init(|| open.inputs().map(String::from).collect());
        let entry = |(position, (name, value)): (usize, &(&str, Supplied))| {
            let choice = match value.choice() {
                Choice::Other => return None,
                Choice::List(length) => Choice::List(length.min(LONG_LIST)),
                name => name,
            };
            // Of two values with one name, the first counts.
            let is_first = inputs[..position].iter().all(|(earlier, _)| earlier != name);
            Some((names.iter().position(|known| known == name).filter(|_| is_first)?, choice))
        };
        inputs.iter().enumerate().filter_map(entry).collect()
    }
}
