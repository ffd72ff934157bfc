//! The results, as two Markdown tables: figures, then targets.

use std::fmt;

use super::workloads::{Target, Workload};
use crate::measure::Usage;

pub enum Outcome {
    Timed(Timing),
    Skipped(String),
    Failed,
}

pub struct Timing {
    pub input_megabytes: f64,
    pub runs: Vec<Usage>,
}

impl Outcome {
    fn timing(&self) -> Option<&Timing> {
        if let Outcome::Timed(timing) = self { Some(timing) } else { None }
    }
}

impl Timing {
    fn sorted(&self, figure: fn(&Usage) -> f64) -> Vec<f64> {
        let mut values: Vec<_> = self.runs.iter().map(figure).collect();
        values.sort_by(f64::total_cmp);
        values
    }

    fn wall(&self) -> f64 {
        median(&self.sorted(|run| run.wall_seconds))
    }

    fn cpu(&self) -> f64 {
        median(&self.sorted(|run| run.cpu_seconds))
    }

    /// The highest of any run.
    fn peak_megabytes(&self) -> f64 {
        self.runs.iter().map(|run| run.megabytes).fold(0.0, f64::max)
    }

    fn cells(&self, first: Option<&Timing>) -> String {
        let walls = self.sorted(|run| run.wall_seconds);
        let ratio = first.map(|first| format!("{:.2}×", self.wall() / first.wall()));
        format!(
            "{} | {} to {} ({}) | {} | {} | {:.0} | {:.0} | {:.0} | {:.0}",
            duration(self.wall()),
            duration(walls[0]),
            duration(walls[walls.len() - 1]),
            walls.len(),
            ratio.unwrap_or_default(),
            duration(self.cpu()),
            self.peak_megabytes(),
            self.input_megabytes,
            self.input_megabytes / self.wall(),
            self.input_megabytes / self.cpu(),
        )
    }
}

fn median(sorted: &[f64]) -> f64 {
    sorted[(sorted.len() - 1) / 2].midpoint(sorted[sorted.len() / 2])
}

fn duration(seconds: f64) -> String {
    if seconds < 0.1 { format!("{:.1} ms", seconds * 1e3) } else { format!("{seconds:.2} s") }
}

/// The target in words, and, if its entries ran, the measured figure and whether it is met.
fn judge(
    target: &Target,
    workload: &Workload,
    outcomes: &[Outcome],
) -> (String, Option<(String, bool)>) {
    let timing = |label: &str| {
        let index = workload.entries.iter().position(|entry| entry.0 == label);
        outcomes[index.expect("a target names an entry of its workload")].timing()
    };
    let first = workload.entries[0].0;
    let time_ratio = |others: &[&str]| {
        let times = others.iter().filter_map(|label| timing(label)).map(Timing::wall);
        let fastest = times.reduce(f64::min)?;
        Some(timing(first)?.wall() / fastest)
    };
    match *target {
        Target::TimeWithin(limit, others) => (
            format!("{first}: at most {limit}× the time of {}", others.join(" or ")),
            time_ratio(others).map(|ratio| (format!("{ratio:.2}×"), ratio <= limit)),
        ),
        Target::FasterThan(least, others) => (
            format!("{first}: {least}× as fast as {}", others.join(" or ")),
            time_ratio(others)
                .map(f64::recip)
                .map(|speed| (format!("{speed:.2}×"), speed >= least)),
        ),
        Target::CoreRate(label, least) => {
            let rate = timing(label).map(|timing| timing.input_megabytes / timing.cpu());
            (
                format!("{label}: {least} MB/s a core"),
                rate.map(|rate| (format!("{rate:.0} MB/s"), rate >= least)),
            )
        }
        Target::Memory(label, limit) => (
            format!("{label}: at most {limit} MB"),
            timing(label)
                .map(Timing::peak_megabytes)
                .map(|peak| (format!("{peak:.0} MB"), peak <= limit)),
        ),
        Target::MemoryWithin(limit, label, other) => {
            let pair = timing(label).zip(timing(other));
            let ratio = pair.map(|(this, other)| this.peak_megabytes() / other.peak_megabytes());
            (
                format!("{label}: at most {limit}× the memory of {other}"),
                ratio.map(|ratio| (format!("{ratio:.2}×"), ratio <= limit)),
            )
        }
    }
}

#[derive(Default)]
pub struct Report {
    figures: String,
    targets: String,
}

impl Report {
    pub fn add(&mut self, workload: &Workload, outcomes: &[Outcome]) {
        let name = workload.name;
        for ((label, ..), outcome) in workload.entries.iter().zip(outcomes) {
            let cells = match outcome {
                Outcome::Timed(timing) => timing.cells(outcomes[0].timing()),
                Outcome::Skipped(reason) => format!("{reason} | | | | | | |"),
                Outcome::Failed => "**failed** | | | | | | |".into(),
            };
            self.figures += &format!("| {name} | {label} | {cells} |\n");
        }
        for target in workload.targets {
            let (claim, result) = judge(target, workload, outcomes);
            let cells = match result {
                Some((figure, true)) => format!("{figure} | met"),
                Some((figure, false)) => format!("{figure} | **missed**"),
                None => "| not measured".into(),
            };
            self.targets += &format!("| {name} | {claim} | {cells} |\n");
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "| Workload | Contender | Median | Range (runs) | Against the first | Client CPU \
             | Peak MB | Input MB | MB/s | MB per CPU second |\n\
             |---|---|--:|--:|--:|--:|--:|--:|--:|--:|\n{}\n\
             | Workload | Target | Measured | Result |\n|---|---|--:|---|\n{}",
            self.figures, self.targets
        )
    }
}

#[cfg(test)]
mod tests {
    use super::super::workloads::WORKLOADS;
    use super::*;

    fn timed(seconds: &[f64]) -> Outcome {
        let usage = |&wall_seconds: &f64| Usage { wall_seconds, cpu_seconds: 1.0, megabytes: 50.0 };
        Outcome::Timed(Timing { input_megabytes: 400.0, runs: seconds.iter().map(usage).collect() })
    }

    #[test]
    fn every_target_can_be_judged_from_its_workloads_entries() {
        for workload in WORKLOADS {
            let outcomes: Vec<_> = workload.entries.iter().map(|_| timed(&[1.0])).collect();
            assert!(
                workload
                    .targets
                    .iter()
                    .all(|target| judge(target, workload, &outcomes).1.is_some())
            );
        }
    }

    #[test]
    fn a_median_is_held_against_the_fastest_peer_that_ran() {
        let gzip = WORKLOADS.iter().find(|workload| workload.name == "gzip").unwrap();
        let verdict = |outcomes: [Outcome; 3]| judge(&gzip.targets[0], gzip, &outcomes).1;
        let ours = || timed(&[9.0, 1.0, 2.0]);
        assert_eq!(
            verdict([ours(), timed(&[4.0]), timed(&[2.0, 3.0])]),
            Some(("1.25×".into(), false))
        );
        assert_eq!(verdict([ours(), timed(&[4.0]), Outcome::Failed]), Some(("2.00×".into(), true)));
        assert_eq!(verdict([Outcome::Failed, timed(&[4.0]), timed(&[4.0])]), None);
    }
}
