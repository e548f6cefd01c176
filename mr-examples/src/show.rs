//! A job's progress and report, for people.

use std::io::{self, Write};

use indicatif::{HumanBytes, HumanCount, ProgressBar, ProgressStyle};
use mr_core::{Progress, Report};

const STEPS: u64 = 10_000;
const CHART_WIDTH: u64 = 40;
/// With more parts than this, the chart shows the largest of each few neighbours.
const CHART_LINES: usize = 32;

/// A progress bar that clears itself when dropped.
pub struct Bar(ProgressBar);

impl Bar {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template("{msg} {wide_bar} {percent:>3}%, {eta} left");
        Self(ProgressBar::new(STEPS).with_style(style.expect("the template is valid")))
    }

    pub fn updater(&self) -> impl Fn(Progress) + Send + Sync + 'static {
        let bar = self.0.clone();
        move |progress| {
            let stage = progress.stages.min(progress.stages_done + 1);
            let read = HumanBytes(progress.bytes_done).to_string();
            bar.set_message(format!("stage {stage} of {} {read:>11}", progress.stages));
            bar.set_position((progress.fraction() * STEPS as f64) as u64);
        }
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}

pub fn summary(report: &Report, out: &mut impl Write) -> io::Result<()> {
    let records = HumanCount(report.parts.iter().map(|part| part.records).sum());
    let bytes = HumanBytes(report.parts.iter().map(|part| part.bytes).sum());
    let (time, spilled) = (report.time, HumanBytes(report.spilled_bytes));
    writeln!(out, "wrote {records} records ({bytes}) in {time:.2?}, and spilled {spilled}")
}

pub fn details(report: &Report, out: &mut impl Write) -> io::Result<()> {
    for (number, stage) in (1..).zip(&report.stages) {
        let (records_in, bytes_in) = (HumanCount(stage.records_in), HumanBytes(stage.bytes_in));
        let (records_out, bytes_out) = (HumanCount(stage.records_out), HumanBytes(stage.bytes_out));
        writeln!(out, "stage {number}: {}", stage.name)?;
        write!(out, "  {records_in} records ({bytes_in}) in, {records_out} ({bytes_out}) out")?;
        writeln!(out, ", {:.2?}", stage.time)?;
    }
    if report.merge_levels > 0 {
        writeln!(out, "merge levels: {}", report.merge_levels)?;
    }
    for (name, count) in &report.counters {
        writeln!(out, "{name}: {}", HumanCount(*count))?;
    }
    chart(report, out)
}

/// A bar for each part, so that skew shows.
fn chart(report: &Report, out: &mut impl Write) -> io::Result<()> {
    let largest = report.parts.iter().map(|part| part.bytes).max().unwrap_or(0).max(1);
    let numbered: Vec<_> = report.parts.iter().enumerate().collect();
    let neighbours = numbered.len().div_ceil(CHART_LINES).max(1);
    if neighbours > 1 {
        writeln!(out, "the largest of every {neighbours} parts:")?;
    }
    for (number, part) in
        numbered.chunks(neighbours).filter_map(|few| few.iter().max_by_key(|part| part.1.bytes))
    {
        let bar = "█".repeat((part.bytes * CHART_WIDTH).div_ceil(largest) as usize);
        let (bytes, records) = (HumanBytes(part.bytes), HumanCount(part.records));
        writeln!(
            out,
            "part {number:05} {bar:<0$} {bytes}, {records} records",
            CHART_WIDTH as usize
        )?;
    }
    Ok(())
}
