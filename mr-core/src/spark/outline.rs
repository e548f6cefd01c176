//! A job's plan as text that the driver and a worker can compare.

use std::fmt::Write;

use xxhash_rust::xxh3::xxh3_64;

use crate::exec::{Target, Work};
use crate::partition::Rule;
use crate::plan::Source;
use crate::{Error, ErrorKind, Plan, Result};

/// The drawn plan, and then what the drawing leaves out. What closures capture is in neither.
pub(super) fn of(Work { flow, target, .. }: &Work<'_>) -> String {
    let (title, options) = match target {
        Target::Files { output, .. } => (format!("write to {output}"), format!("{output:?}")),
        Target::Caller(_) | Target::Persisted(_) => ("collect".to_owned(), String::new()),
    };
    let digest = |text: String| xxh3_64(text.as_bytes());
    let mut outline = Plan::new(title, flow).to_string();
    let _ = writeln!(outline, "output options {:016x}", digest(options));
    for (number, stage) in (1..).zip(flow.all_stages()) {
        let source = match &stage.source {
            Source::Files { input, .. } => format!("{input:?}"),
            Source::Shuffle(shuffle) => match &shuffle.spec.rule {
                Rule::Ranges(bounds) => format!("{bounds:?}"),
                _ => shuffle.spec.step.location.to_string(),
            },
            _ => String::new(),
        };
        let _ = writeln!(outline, "stage {number}: input or bounds {:016x}", digest(source));
        for step in &stage.steps {
            let _ = writeln!(outline, "stage {number}: {} at {}", step.name, step.location);
        }
    }
    outline
}

/// Fails unless this worker's job number `job` is the driver's.
pub(super) fn compare(job: usize, drivers: &str, own: &str) -> Result<()> {
    let lines =
        |text| str::lines(text).map(|line| line.trim_start_matches([' ', '│', '├', '└', '─']));
    let mut pairs = lines(drivers).chain(["nothing"]).zip(lines(own).chain(["nothing"]));
    let Some((drivers, own)) = pairs.find(|(drivers, own)| drivers != own) else { return Ok(()) };
    let message = format!(
        "a worker built a different plan for Spark job {}: it has \"{own}\" where the driver has \
         \"{drivers}\"; the program must build the same jobs in the same order on every machine",
        job + 1
    );
    Err(Error::new(ErrorKind::Setup, message))
}
