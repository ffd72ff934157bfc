//! `longshore gpload`: Greenplum's loader, by its flags, control files, log lines and exit codes.
//!
//! A control file is turned into the command line of `longshore load`, which is then either run
//! or printed as a job file.

mod connection;
mod control;
mod flags;
mod input;
mod log;
mod outcome;
mod output;
mod spelling;
mod translate;
mod value;

use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use longshore_engine::{Control, Error, Event, Report, Stop};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

use crate::jobfile;
use crate::output::say;
use connection::Connection;
use control::ControlFile;
pub use flags::GploadCommand;
use log::{Level, Log};
use translate::Translation;

const FAILED: u8 = 2;

pub fn run(flags: &GploadCommand) -> ExitCode {
    let path = match &flags.file {
        _ if flags.version => {
            say(format!("gpload version {} (Longshore)", env!("CARGO_PKG_VERSION")));
            return ExitCode::SUCCESS;
        }
        Some(path) if !flags.usage => path,
        _ => return flags.show_usage(),
    };
    if flags.prints_job {
        let translated = ControlFile::read(path).and_then(|file| Translation::new(&file, flags));
        return match translated {
            Ok(translation) => print_job(&translation),
            Err(problem) => {
                say(format!("error: {problem}"));
                ExitCode::from(FAILED)
            }
        };
    }

    let mut log = Log::new(flags.verbosity());
    let opened = log.append_to(flags.log.as_deref()).and_then(|()| flags.check());
    let file = match opened.and_then(|()| ControlFile::read(path)) {
        Ok(file) => file,
        Err(problem) => {
            log.write(Level::Error, problem);
            return ExitCode::from(FAILED);
        }
    };
    if flags.dry_run {
        log.write(Level::Info, "-D was given, so no data is loaded");
    }
    log.write(Level::Info, format!("gpload session started {}", log::now()));

    let (log, started) = (Arc::new(log), Instant::now());
    let loaded = Translation::new(&file, flags).map(|mut translation| {
        translation.warnings.iter().for_each(|warning| log.write(Level::Warn, warning));
        (load(&mut translation, flags, &log), translation.logs_errors)
    });
    let (report, logs_errors) =
        loaded.unwrap_or_else(|problem| (Report::failed(Error::Usage(problem)), false));
    ExitCode::from(outcome::tell(&log, &report, logs_errors, started.elapsed()))
}

fn print_job(translation: &Translation) -> ExitCode {
    translation.warnings.iter().for_each(|warning| say(format!("warning: {warning}")));
    match jobfile::print(&translation.command_line()) {
        code if code == ExitCode::SUCCESS => code,
        _ => ExitCode::from(FAILED),
    }
}

/// Runs the job, and again for as long as it only fails to connect in a way that may pass.
fn load(translation: &mut Translation, flags: &GploadCommand, log: &Arc<Log>) -> Report {
    let (mut must_prompt, mut has_prompted, mut retries) = (flags.prompt, false, 0);
    let stop = stop_on_signals();
    loop {
        if must_prompt && let Err(problem) = translation.connection.ask_for_password() {
            return Report::failed(Error::Usage(problem));
        }
        has_prompted |= std::mem::take(&mut must_prompt);
        let mut job = match translation.job() {
            Ok(job) => job,
            Err(problem) => return Report::failed(Error::Usage(problem)),
        };
        job.files.own_files.extend(log.path.clone());
        log.write(Level::Debug, format!("connection: {}", translation.connection.public()));

        let report = longshore_engine::load(&job, &listening(stop.clone(), log.clone()));
        let may_retry = flags.max_retries < 0 || retries < flags.max_retries;
        match report.error.as_ref().filter(|_| report.method.is_none()) {
            Some(error) if Connection::lacks_password(error) && !has_prompted => must_prompt = true,
            Some(error) if Connection::timed_out(error) && may_retry => {
                retries += 1;
                log.write(Level::Info, format!("retry to connect to database, attempt {retries}"));
                std::thread::sleep(Duration::from_millis(100));
            }
            _ => return report,
        }
    }
}

fn listening(stop: Stop, log: Arc<Log>) -> Control {
    Control::new(stop, move |event| match event {
        Event::Planned(plan) => {
            log.write(Level::Info, format!("loading table {}", plan.table));
            plan.to_string().lines().for_each(|line| log.write(Level::Log, line));
        }
        Event::Note(note) => log.write(Level::Log, note),
    })
}

/// A hang-up is only noted, so that the load outlives its terminal.
fn stop_on_signals() -> Stop {
    let (raised, unheeded) = (Arc::new(AtomicBool::new(false)), Arc::default());
    let flags = [(SIGINT, &raised), (SIGTERM, &raised), (SIGQUIT, &raised), (SIGHUP, &unheeded)];
    for (signal, flag) in flags {
        signal_hook::flag::register(signal, flag.clone()).expect("these signals may be handled");
    }
    raised.into()
}
