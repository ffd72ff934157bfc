//! The progress bar, and notes printed around it.

use std::io::{self, IsTerminal};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc;
use std::time::Duration;

use indicatif::{HumanCount, ProgressBar, ProgressStyle};
use longshore_engine::Progress;

use crate::output::say;

const REDRAW_EVERY: Duration = Duration::from_millis(100);
const SIZE_KNOWN: &str = "{wide_bar} {percent:>3}%  {msg}  {decimal_bytes_per_sec}  {eta} left";
const SIZE_UNKNOWN: &str = "{spinner} {decimal_bytes}  {msg}  {decimal_bytes_per_sec}";

#[derive(Clone)]
pub struct Display {
    quiet: bool,
    /// Only on a terminal.
    bar: Option<ProgressBar>,
}

impl Display {
    pub fn new(quiet: bool) -> Display {
        let blank = || ProgressBar::no_length().with_style(style(""));
        Display { quiet, bar: (!quiet && io::stderr().is_terminal()).then(blank) }
    }

    pub fn note(&self, note: &str) {
        match &self.bar {
            _ if self.quiet => {}
            Some(bar) => bar.suspend(|| say(note)),
            None => say(note),
        }
    }

    /// Shows the progress while `work` runs.
    pub fn during<T>(&self, progress: &Progress, work: impl FnOnce() -> T) -> T {
        let Some(bar) = &self.bar else { return work() };
        std::thread::scope(|scope| {
            let (_working, ended) = mpsc::channel::<()>();
            scope.spawn(move || {
                while ended.recv_timeout(REDRAW_EVERY) == Err(mpsc::RecvTimeoutError::Timeout) {
                    draw(bar, progress);
                }
                bar.finish_and_clear();
            });
            work()
        })
    }
}

fn draw(bar: &ProgressBar, progress: &Progress) {
    let (total, rejects) = (progress.total_bytes.load(Relaxed), progress.rejects.load(Relaxed));
    let rejected =
        if rejects > 0 { format!(", {} bad", HumanCount(rejects)) } else { String::new() };
    bar.set_style(style(if total > 0 { SIZE_KNOWN } else { SIZE_UNKNOWN }));
    bar.set_length(total);
    bar.set_position(progress.bytes.load(Relaxed));
    if let rows @ 1.. = progress.rows.load(Relaxed) {
        bar.set_message(format!("{} rows{rejected}", HumanCount(rows)));
    }
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the template is valid")
}
