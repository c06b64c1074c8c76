//! How processor time and memory grow from 5,000 items of awkward input to 50,000:
//! `cargo bench -p spirv-asm-cli --bench scaling [-- WORD [SHAPE]]`. It needs `bash` and GNU `time`.
//! Only the commands that start with `WORD` run, on the shapes that have `SHAPE` in their names.

mod code;
mod declarations;
mod files;
#[path = "../../../benches/support/generate.rs"]
mod generate;
mod inferred;
mod measure;
mod mistakes;
#[path = "../../../benches/support/plain_flow.rs"]
mod plain_flow;
mod running;
mod several;
mod text;
mod unstructured;

use std::collections::BTreeMap;

use files::Files;
use measure::Cost;

/// Makes a text of about that many items.
type Shape = (&'static str, fn(usize) -> String);

const COUNTS: [usize; 2] = [5_000, 50_000];

/// In seconds. Of a shorter run, starting the process is too large a part for the summary.
const SHORTEST_SUMMED_UP: f64 = 0.05;

/// The names of their files are those that [`Files`] makes.
const FOR_ANY_MODULE: &[&str] = &[
    "as text -o result",
    "as --preserve-numeric-ids text -o result",
    "as --arrange text -o result",
    "as --infer text -o result",
    "check text",
    "check --target-env vulkan1.3 binary",
    "legalize --promote binary -o result",
    "link --prune binary -o result",
    "info text",
    "info --json binary",
    "dis binary -o result",
    "dis --lossless binary -o result",
    "dis --comment --reorder-blocks binary -o result",
    "fmt < text",
    "diff text renumbered",
    "diff binary changed",
    "run --device none --trace text",
    "lsp < session",
];

const SUITES: &[(&[Shape], &[&str])] = &[
    (code::SHAPES, FOR_ANY_MODULE),
    (declarations::SHAPES, FOR_ANY_MODULE),
    (mistakes::SHAPES, FOR_ANY_MODULE),
    (&plain_flow::SHAPES, &["legalize text -o result", "legalize --promote binary -o result"]),
    (unstructured::SHAPES, &["legalize --promote text -o result", "check text"]),
    (inferred::SHAPES, &["as --infer text -o result"]),
    (several::TO_LINK, &["link *.spv -o result", "link --prune *.spv -o result", "link *.spvasm -o result"]),
    (several::TO_COMPARE, &["diff *.spv", "diff *.spvasm"]),
    // No device has this name, so the run ends just before the driver would compile.
    (
        running::LARGE_CODE,
        &["run --device none text", "run --device none --trace text", "run --device none --trace binary"],
    ),
    (
        running::LARGE_DATA,
        &["run --device builtin text", "run --device driver text", "run --device driver --json text"],
    ),
    (running::SCRIPTS, &["run --device builtin text", "run --device driver text"]),
];

fn main() {
    let mut words = std::env::args().skip(1).filter(|argument| argument != "--bench");
    let (word, shape_word) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
    let mut all = BTreeMap::<_, Vec<_>>::new();
    for &(shapes, commands) in SUITES {
        let commands = Vec::from_iter(commands.iter().filter(|command| command.starts_with(&word)));
        for &(name, shape) in shapes.iter().filter(|it| !commands.is_empty() && it.0.contains(&shape_word)) {
            println!("{name}");
            let files = COUNTS.map(|count| Files::new(shape(count)));
            for command in commands.iter().filter(|it| files.iter().all(|files| files.provide_for(it))) {
                let growth = Growth::of(name, command, &files);
                println!("  {}  {command}  {}", growth.figures(), growth.large.error);
                all.entry(command.split(' ').next().unwrap()).or_default().push(growth);
            }
        }
    }
    for (command, growths) in all {
        sum_up(command, &growths);
    }
}

struct Growth {
    shape: &'static str,
    small: Cost,
    large: Cost,
}

impl Growth {
    fn of(shape: &'static str, command: &str, [small, large]: &[Files; 2]) -> Self {
        let measure = |files: &Files| Cost::of(files.folder(), command);
        let mut growth = Self { shape, small: measure(small).min(measure(small)), large: measure(large) };
        // Noise only adds time, so a steep rise is measured again.
        if growth.time() > 13.0 && growth.large.seconds < 5.0 {
            growth.large = growth.large.min(measure(large));
        }
        growth
    }

    fn time(&self) -> f64 {
        self.large.seconds / self.small.seconds
    }

    fn memory(&self) -> f64 {
        self.large.mebibytes / self.small.mebibytes
    }

    fn figures(&self) -> String {
        let (time, memory, Cost { seconds, mebibytes, .. }) = (self.time(), self.memory(), &self.large);
        format!(
            "time {time:4.1} times, to {seconds:5.2} s  memory {memory:4.1} times, to {mebibytes:4.0} MiB"
        )
    }
}

fn sum_up(command: &str, growths: &[Growth]) {
    let mut times = Vec::from_iter(growths.iter().map(Growth::time));
    times.sort_by(f64::total_cmp);
    println!(
        "{command}: in the middle of {} runs, time grows {:.1} times",
        times.len(),
        times[times.len() / 2]
    );
    let show_worst = |title: &str, figure: fn(&Growth) -> f64| {
        let long_enough = growths.iter().filter(|it| it.large.seconds >= SHORTEST_SUMMED_UP);
        if let Some(worst) = long_enough.max_by(|a, b| figure(a).total_cmp(&figure(b))) {
            println!("  {title:15}  {}  {}", worst.figures(), worst.shape);
        }
    };
    show_worst("steepest time", Growth::time);
    show_worst("steepest memory", Growth::memory);
    show_worst("slowest", |it| it.large.seconds);
    show_worst("largest", |it| it.large.mebibytes);
}
