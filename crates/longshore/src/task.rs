//! Running a job for a person or a scheduler: progress, the summary, the report and the exit code.

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use longshore_engine::{Control, Event, Report, Status};

use crate::cli::OutputOptions;
use crate::exit;
use crate::output::{ReportFile, say};
use crate::progress::Display;

/// A command that runs as a job of the engine.
pub trait Task {
    /// Files that the report must not be written over.
    fn inputs(&self) -> &[String];

    fn shows_plan(&self) -> bool {
        false
    }

    fn run(&self, control: &Control) -> Report;

    /// The outcome in words, whether good or bad.
    fn summary(&self, report: &Report) -> String;
}

pub fn run(task: &dyn Task, output: &OutputOptions) -> ExitCode {
    let cannot_report = |path: &Path, error: io::Error| {
        format!("cannot write the report to {}: {error}", path.display())
    };
    let report_file =
        match output.report.as_deref().map(|path| (path, ReportFile::open(path, task.inputs()))) {
            Some((path, Err(error))) => {
                say(format!("error: {}\nNothing was changed.", cannot_report(path, error)));
                return exit::code(Status::Failed);
            }
            Some((path, Ok(file))) => Some((path, file)),
            None => None,
        };

    let display = Display::new(output.quiet);
    let (notes, shows_plan) = (display.clone(), task.shows_plan());
    let stdout_is_free = output.report.as_deref() != Some(Path::new("-"));
    let control = Control::new(exit::stop_on_signals(), move |event| match event {
        Event::Planned(plan) if shows_plan && stdout_is_free => {
            drop(writeln!(io::stdout(), "{plan}"))
        }
        Event::Planned(plan) if shows_plan => say(plan),
        Event::Planned(_) => {}
        Event::Note(note) => notes.note(note),
    });
    let report = output.origins.locate_in(display.during(&control.progress, || task.run(&control)));
    if report.error.is_some() || !output.quiet {
        say(task.summary(&report));
    }
    if let Some((path, file)) = report_file
        && let Err(error) = file.write(&report)
    {
        say(format!("error: {}", cannot_report(path, error)));
        if report.status == Status::Ok && !report.dry_run {
            say("The job itself is done; do not run the command again.");
            return exit::code(Status::NeedsAttention);
        }
        return exit::code(if report.status == Status::Ok {
            Status::Failed
        } else {
            report.status
        });
    }
    exit::code(report.status)
}
