//! Completing a load of which only some streams committed.

use std::sync::Arc;

use longshore_postgres::Connection;
use longshore_postgres::catalog::Table;
use longshore_postgres::commit::{Journal, SourceRange, Split};
use longshore_storage::{Fingerprint, Source};

use crate::convert::Lanes;
use crate::job::Job;
use crate::{Control, Error};

pub(super) struct Resume {
    split: Split,
    /// The statement that gives the split load up.
    forget_sql: String,
}

impl Resume {
    /// The split load that this job completes. One that it cannot complete stops it, because
    /// the table holds rows that nobody has accounted for.
    pub fn find(
        splits: Vec<Split>,
        journal: &Journal,
        job: &Job,
        sources: &[Source],
        control: &Control,
    ) -> Result<Option<Resume>, Error> {
        let resume = |split: Split| Resume { forget_sql: journal.forget_sql(split.id), split };
        let mut splits: Vec<Resume> = splits.into_iter().map(resume).collect();
        if splits.is_empty() {
            return Ok(None);
        }
        let files = sources.to_vec();
        let fingerprints: Vec<String> = match sources.iter().all(Source::is_rereadable) {
            true => control.interruptibly(move || {
                files.iter().map(|file| Ok(file.fingerprint()?.to_string())).collect()
            })?,
            false => Vec::new(),
        };
        let same_sources = splits
            .iter()
            .position(|resume| resume.sources().map(|(print, _)| print).eq(&fingerprints));
        let resume = splits.swap_remove(same_sources.unwrap_or(0));
        if same_sources.is_none() {
            return Err(resume.refuse("these sources are not the same, or have changed since"));
        }
        if resume.split.entry.options != job.reading_options() {
            return Err(resume.refuse(&format!("its options were {}", resume.split.entry.options)));
        }
        Ok(Some(resume))
    }

    pub fn started_at(&self) -> &str {
        &self.split.entry.started_at
    }

    pub fn loaded(&self) -> Arc<[SourceRange]> {
        self.split.loaded.as_slice().into()
    }

    /// The lanes that did not commit, if the load's rows were shared by key.
    pub fn missing_lanes(&self) -> Option<Lanes> {
        let chosen = self.split.committed.iter().fold(u64::MAX, |lanes, lane| lanes & !(1 << lane));
        self.split.entry.routed.then_some(Lanes { count: self.split.streams, chosen })
    }

    /// Takes the entry over in the load's transaction, so that it goes when the rest commits.
    pub fn claim(
        &self,
        connection: &mut Connection,
        journal: &Journal,
        table: &Table,
    ) -> Result<(), Error> {
        let storage = table.storage(connection)?;
        if !self
            .split
            .entry
            .storage
            .split(' ')
            .all(|file| storage.split(' ').any(|now| now == file))
        {
            return Err(self.refuse("the table has been emptied, rewritten or replaced since, so what it holds is not known"));
        }
        if !journal.forget(connection, self.split.id)? {
            return Err(Error::Attention(
                "another run has just completed this load, or given it up; do not run it again before checking the table".into(),
            ));
        }
        Ok(())
    }

    /// A failure to complete the load leaves the table as partly loaded as before.
    pub fn still_split(&self, error: Error) -> Error {
        match error {
            Error::Attention(_) => error,
            _ => Error::Attention(format!(
                "{error}\nThe table still holds only part of an earlier run of this load. Run the same command again \
                 to complete it, or give it up with: {}",
                self.forget_sql
            )),
        }
    }

    fn sources(&self) -> impl Iterator<Item = (&str, &str)> {
        self.split.entry.sources.lines().filter_map(|line| line.split_once(' '))
    }

    fn refuse(&self, why: &str) -> Error {
        let names: Vec<&str> = self.sources().map(|(_, name)| name).collect();
        let more =
            if names.len() > 3 { format!(" and {} more", names.len() - 3) } else { String::new() };
        Error::Attention(format!(
            "{} holds only part of a load of {}{more}, begun at {}, and this run cannot complete it: {why}.\n\
             Run that load's command again with its files. Or put the table right by hand, then run: {}",
            self.split.entry.table_name,
            names[..names.len().min(3)].join(", "),
            self.started_at(),
            self.forget_sql
        ))
    }
}

/// The sources as a journal entry lists them.
pub(super) fn list_sources(sources: &[Source], fingerprints: &[Fingerprint]) -> String {
    let line = |(source, fingerprint): (&Source, &Fingerprint)| {
        format!("{fingerprint} {}\n", source.name().escape_default())
    };
    sources.iter().zip(fingerprints).map(line).collect()
}
