//! `longshore load`: running a job for a person or a scheduler.

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use longshore_engine::{Control, Event, Status};

use crate::cli::LoadCommand;
use crate::output::{ReportFile, say};
use crate::progress::Display;
use crate::{exit, summary};

pub fn run(command: &LoadCommand) -> ExitCode {
    let LoadCommand { job, output } = command;
    let cannot_report = |path: &Path, error: io::Error| {
        format!("cannot write the report to {}: {error}", path.display())
    };
    let report_file =
        match output.report.as_deref().map(|path| (path, ReportFile::open(path, &job.sources))) {
            Some((path, Err(error))) => {
                say(format!("error: {}\nNothing was changed.", cannot_report(path, error)));
                return exit::code(Status::Failed);
            }
            Some((path, Ok(file))) => Some((path, file)),
            None => None,
        };

    let display = Display::new(output.quiet);
    let (notes, shows_plan) = (display.clone(), job.run.dry_run);
    let stdout_is_free = output.report.as_deref() != Some(Path::new("-"));
    let control = Control::new(exit::stop_on_signals(), move |event| match event {
        Event::Planned(plan) if shows_plan && stdout_is_free => {
            drop(writeln!(io::stdout(), "{plan}"))
        }
        Event::Planned(plan) if shows_plan => say(plan),
        Event::Planned(_) => {}
        Event::Note(note) => notes.note(note),
    });
    let mut job = job.clone();
    job.files.own_files.extend(output.report.clone());
    let report = display.during(&control.progress, || longshore_engine::load(&job, &control));

    match &report.error {
        Some(error) => say(summary::failure(&report, error)),
        None if output.quiet => {}
        None => say(summary::success(&report)),
    }
    if let Some((path, file)) = report_file
        && let Err(error) = file.write(&report)
    {
        say(format!("error: {}", cannot_report(path, error)));
        if report.status == Status::Ok && !report.dry_run {
            say("The rows are loaded and committed; do not run the command again.");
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
