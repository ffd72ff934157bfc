//! The new columns' types, and the table that they make.

use std::sync::Arc;

use longshore_postgres::catalog::{ColumnType, TableName};
use longshore_postgres::define::{Definition, NewColumn};
use longshore_values::infer::{Evidence, Examiner};
use longshore_values::{DatePattern, Spelling};

use super::Survey;
use super::outline::all_columns;
use crate::Error;
use crate::convert::Layout;
use crate::convert::browse::Browser;
use crate::job::{ForColumn, Job, RowOptions};
use crate::mapping::{Fill, Mapping, Names};
use crate::rejects::excerpt;

/// A new table, or only the new columns of an existing one.
pub(crate) struct Proposal {
    pub definition: Definition,
    /// The columns that are text until a server tells their expressions' types, with the SQL.
    pub computed: Vec<(String, String)>,
    /// Why columns are text where that may surprise.
    pub remarks: Vec<String>,
}

impl Survey<'_> {
    pub fn propose(&mut self, table: &TableName) -> Result<Proposal, Error> {
        let wanted = self.wanted()?;
        if wanted.is_empty() && self.existing.is_none() {
            return Err(Error::Table(
                "there is no header or row to make columns of; declare some with --columns and --type".into(),
            ));
        }
        let names = all_columns(wanted.iter().map(|column| column.name.clone()).collect());
        let mut definition = match self.existing {
            Some(_) => Definition::default(),
            None => self.job.definition.describe(&self.job.rows.key, &mut |flag, name| {
                let unknown =
                    || format!("{flag}: there is no column {name:?}{}", names.suggest(name));
                Ok(names.get(names.find(name).ok_or_else(|| Error::Usage(unknown()))?).into())
            })?,
        };
        (definition.schema, definition.name) = (table.schema(), table.bare());
        let declared = |index| {
            last_for(&self.job.values.types, &names, index).map(|(place, _)| &self.declared[place])
        };
        definition.columns.extend(wanted.iter().enumerate().map(|(index, column)| NewColumn {
            name: column.name.clone(),
            ty: declared(index).cloned().unwrap_or_else(ColumnType::text),
        }));
        definition.check().map_err(Error::Usage)?;

        let mapping = Arc::new(self.provisional(&definition)?);
        let first_new = mapping.table.columns.len() - wanted.len();
        let mut proposal = Proposal { definition, computed: Vec::new(), remarks: Vec::new() };
        let mut spellings = vec![None; mapping.targets.len()];
        for (index, column) in proposal.definition.columns.iter_mut().enumerate() {
            match &mapping.targets[first_new + index].fill {
                _ if declared(index).is_some() => {}
                Fill::LineNumber => column.ty = ColumnType::assumed("bigint"),
                Fill::Expression(sql) => proposal.computed.push((column.name.clone(), sql.clone())),
                Fill::Field | Fill::Constant(_) => {
                    spellings[first_new + index] = Some(self.spelling_of(&names, index)?)
                }
                _ => {}
            }
        }
        if spellings.iter().all(Option::is_none) {
            return Ok(proposal);
        }

        let evidence = self.examine(&mapping, &spellings)?;
        let columns = std::mem::take(&mut proposal.definition.columns).into_iter().zip(&wanted);
        for ((mut column, wanted), target) in columns.zip(first_new..) {
            let evidence = &evidence[target];
            if let Some(spelling) = &spellings[target] {
                if wanted.is_unnamed && evidence.is_empty() {
                    continue;
                }
                column.ty = ColumnType::assumed(evidence.inferred().sql());
                proposal.remarks.extend(remark(&column.name, evidence, spelling));
            }
            proposal.definition.columns.push(column);
        }
        Ok(proposal)
    }

    /// The job's options, bound to a table whose new columns are text unless they are declared.
    fn provisional(&self, definition: &Definition) -> Result<Mapping, Error> {
        let mut table = self.existing.cloned().unwrap_or_else(|| definition.as_table());
        if self.existing.is_some() {
            table.columns.extend(definition.columns.iter().map(|column| column.as_column(0)));
        }
        let names = all_columns(table.columns.iter().map(|column| column.name.clone()).collect());
        let mut job = Job::clone(self.job);
        job.rows = RowOptions { operation_field: job.rows.operation_field, ..Default::default() };
        // A text column takes no pattern.
        job.values.column_format.retain(|setting| {
            names
                .find(&setting.column)
                .is_none_or(|column| !table.columns[column].ty.values.is_text())
        });
        Mapping::new(&job, table, self.spelling, &self.declared, Vec::new(), &[])
    }

    fn spelling_of(&self, names: &Names, column: usize) -> Result<Spelling, Error> {
        let mut spelling = self.spelling.clone();
        if let Some((_, pattern)) = last_for(&self.job.values.column_format, names, column) {
            let pattern = DatePattern::compile(pattern)
                .map_err(|error| Error::Usage(format!("--column-format: {error}")))?;
            let pattern = Some(Arc::new(pattern));
            (spelling.date_format, spelling.time_format) = (pattern.clone(), pattern.clone());
            spelling.timestamp_format = pattern;
        }
        Ok(spelling)
    }

    /// Reads the sources for the evidence on each target that has a spelling.
    fn examine(
        &mut self,
        mapping: &Arc<Mapping>,
        spellings: &[Option<Spelling>],
    ) -> Result<Vec<Evidence>, Error> {
        self.spool_pipes()?;
        let known = self.known_names()?;
        let blank = |spelling: &Option<Spelling>| {
            (Examiner::new(spelling.as_ref().unwrap_or(self.spelling)), Evidence::default())
        };
        let states = self.scan(
            || (Browser::default(), spellings.iter().map(blank).collect::<Vec<_>>()),
            |(browser, columns), layout: &Arc<Layout>, chunk| {
                let open = spellings.iter().zip(&*columns);
                let open: Vec<bool> = open
                    .map(|(spelling, (_, it))| spelling.is_some() && !it.is_settled())
                    .collect();
                browser.browse(layout, &chunk, &open, |target, value, written| {
                    let (examiner, evidence) = &mut columns[target];
                    examiner.add(evidence, value, written);
                });
                chunk
            },
            |dealer| {
                self.control.progress.restart();
                for source in self.sources.iter() {
                    // With --columns, nothing has yet asked whether the header is in doubt.
                    if mapping.listed.is_some() {
                        self.outline(source, &known)?;
                    }
                    let (layout, mut rest) = self.start(source, mapping)?;
                    let format = &layout.head.format;
                    dealer.deal(source, layout.clone(), |size, buffer| {
                        rest.next_chunk(format, size, buffer)
                    })?;
                }
                Ok(())
            },
        )?;
        let mut all = vec![Evidence::default(); spellings.len()];
        for (_, columns) in states {
            all.iter_mut().zip(columns).for_each(|(all, (_, evidence))| all.merge(evidence));
        }
        Ok(all)
    }
}

/// The last setting for a column, with its place among all of them.
fn last_for<'a>(
    settings: &'a [ForColumn<String>],
    names: &Names,
    column: usize,
) -> Option<(usize, &'a str)> {
    let place = settings.iter().rposition(|setting| names.find(&setting.column) == Some(column))?;
    Some((place, &settings[place].value))
}

fn remark(name: &str, evidence: &Evidence, spelling: &Spelling) -> Option<String> {
    if evidence.is_empty() {
        return Some(format!("{name} is text, as it has no values"));
    }
    let misfit = evidence.misfit()?;
    let remedy = misfit.remedy(spelling);
    let other = misfit.instead_of.map(|other| format!(" and not {}", other.sql()));
    (other.is_some() || remedy.is_some()).then(|| {
        let remedy = remedy.map(|remedy| format!("; {remedy}")).unwrap_or_default();
        let (other, value) = (other.unwrap_or_default(), excerpt(&misfit.value));
        format!("{name} is text{other} because of {value}{remedy}")
    })
}
