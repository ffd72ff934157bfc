//! The options that put a command between each file and its rows.

use clap::Args;
use longshore_serve::{Direction, Transform};
use longshore_storage::Source;

use crate::Error;

#[derive(Args, Clone, Debug, Default)]
pub struct TransformOptions {
    /// Load what this command prints for each file, whose path replaces the word %filename%; it
    /// runs without a shell
    #[arg(long, value_name = "COMMAND", conflicts_with_all = ["remove_sources", "archive", "direct"])]
    pub transform: Option<String>,

    /// Run the command once, on a file that lists the paths
    #[arg(long, requires = "transform")]
    pub transform_list: bool,

    /// Fail if the command writes to its standard error, even if it succeeds
    #[arg(long, requires = "transform")]
    pub transform_silent: bool,

    /// Fail unless each path matches this regular expression
    #[arg(long, value_name = "REGEX", requires = "transform")]
    pub transform_safe: Option<String>,
}

impl TransformOptions {
    pub(crate) fn apply(&self, files: Vec<Source>) -> Result<Vec<Source>, Error> {
        let Some(command) = &self.transform else { return Ok(files) };
        let usage =
            |problem: &dyn ToString| Error::Usage(format!("--transform: {}", problem.to_string()));
        let words = shell_words::split(command).ok().filter(|words| !words.is_empty());
        let safe = self.transform_safe.as_deref().map(str::parse).transpose();
        let transform = Transform {
            direction: Direction::Input,
            words: words.ok_or_else(|| usage(&"the command is empty or has an open quote"))?,
            takes_list: self.transform_list,
            safe: safe.map_err(|_| usage(&"--transform-safe is not a regular expression"))?,
            must_be_silent: self.transform_silent,
        };
        transform.outputs(&files).map_err(|error| usage(&error))
    }
}
