//! Pointing from a message about an option to the line that set it.

use longshore_engine::{Error, Report};

const MOST_LINES: usize = 4;

/// Where a job file gave an option a value.
pub struct Origin {
    pub key: String,
    /// Of a `COLUMN=VALUE`.
    pub column: Option<String>,
    pub text: String,
    pub place: String,
}

/// Those of a job's options that came from files.
#[derive(Default)]
pub struct Origins(pub Vec<Origin>);

impl Origins {
    /// The engine words wrong usage in flags, and knows no lines.
    pub fn locate_in(&self, mut report: Report) -> Report {
        if let Some(Error::Usage(message)) = &mut report.error {
            *message = self.locate(message);
        }
        report
    }

    /// The message, and where the options are that it names or whose values it quotes.
    pub fn locate(&self, message: &str) -> String {
        let words: Vec<_> =
            message.split(|c: char| !c.is_alphanumeric() && !"-_".contains(c)).collect();
        let quotes = |text: &str| !text.is_empty() && message.contains(&format!("{text:?}"));
        let mut meant: Vec<_> = self.0.iter().collect();
        meant.retain(|origin| {
            words.contains(&format!("--{}", origin.key).as_str())
                || quotes(&origin.text)
                || (origin.key == "db" && message.contains("connection setting"))
        });
        let names_column = |origin: &&Origin| {
            origin.column.as_deref().is_some_and(|column| words.contains(&column) || quotes(column))
        };
        if meant.iter().any(names_column) {
            meant.retain(names_column);
        }
        let mut lines: Vec<_> =
            meant.iter().map(|it| format!("\n{} is set in {}", it.key, it.place)).collect();
        lines.dedup();
        lines.truncate(MOST_LINES);
        format!("{message}{}", lines.concat())
    }
}
