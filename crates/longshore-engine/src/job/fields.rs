//! The options that say which column each field goes to, and what happens to it on the way.

use std::str::FromStr;

use clap::Args;
use longshore_formats::decode_separator;
use serde::Serialize;

use super::syntax::ForColumn;

/// How fields are matched to columns and read.
#[derive(Args, Clone, Debug, Default, Serialize)]
pub struct ValueOptions {
    /// The column for each field, in the file's order; - skips a field [default: by the header,
    /// else the table's order]
    #[arg(long, value_name = "A,B", allow_hyphen_values = true)]
    pub columns: Option<String>,

    /// How dates are written, in Oracle, Java or strftime style: DD/MM/YYYY, dd/MM/yyyy, %d/%m/%Y
    #[arg(long, value_name = "PATTERN")]
    pub date_format: Option<String>,

    /// How times of day are written
    #[arg(long, value_name = "PATTERN")]
    pub time_format: Option<String>,

    /// How timestamps are written [default: the date format, then an optional time]
    #[arg(long, value_name = "PATTERN")]
    pub timestamp_format: Option<String>,

    /// How one column's dates or times are written; may be repeated
    #[arg(long, value_name = "COLUMN=PATTERN")]
    pub column_format: Vec<ForColumn<String>>,

    /// Numbers have a decimal comma: 1,5
    #[arg(long)]
    pub decimal_comma: bool,

    /// Numbers may have this character between groups of digits
    #[arg(long, value_name = "CHAR")]
    pub thousands_separator: Option<char>,

    /// In these columns, or * for all, the null marker is ordinary text
    #[arg(long, value_name = "A,B")]
    pub force_not_null: Option<String>,

    /// In these columns, or * for all, the null marker is NULL even in quotes
    #[arg(long, value_name = "A,B")]
    pub force_null: Option<String>,

    /// Read a field as this SQL type before it is assigned to its column; may be repeated
    #[arg(long = "type", value_name = "COLUMN=TYPE")]
    #[serde(rename = "type")]
    pub types: Vec<ForColumn<String>>,

    /// JSON: take a column from this dotted path, in the record or outside the root; may be repeated
    #[arg(long, value_name = "COLUMN=PATH")]
    pub path: Vec<ForColumn<String>>,
}

/// Values that do not come straight from a field.
#[derive(Args, Clone, Debug, Default, Serialize)]
pub struct ConverterOptions {
    /// Give a column this value in every row; may be repeated
    #[arg(long, value_name = "COLUMN=VALUE")]
    pub constant: Vec<ForColumn<String>>,

    /// Give this column the source's name
    #[arg(long, value_name = "COLUMN")]
    pub file_name_column: Option<String>,

    /// Give this column the line on which the record starts
    #[arg(long, value_name = "COLUMN")]
    pub line_number_column: Option<String>,

    /// Change a column's text, or with * every field's: trim, replace:OLD:NEW, mask:FIRST:LAST[:CHAR],
    /// reverse, remove-line-breaks or cut:LENGTH; repeat it for several steps
    #[arg(long, value_name = "COLUMN=STEP")]
    pub convert: Vec<ForColumn<Converter>>,

    /// Give a column the value of this SQL over the source's fields; may be repeated
    #[arg(long, value_name = "COLUMN=SQL")]
    pub expression: Vec<ForColumn<String>>,
}

/// One step of changing a field's text. Lengths count characters.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Converter {
    /// Removes white space from both ends.
    Trim,
    Replace {
        old: String,
        new: String,
    },
    /// Hides all but the first and last characters, or everything if nothing else is left.
    Mask {
        first: usize,
        last: usize,
        with: char,
    },
    Reverse,
    RemoveLineBreaks,
    Cut(usize),
    /// Adds spaces up to this length, as a cut CHAR field gets.
    Pad(usize),
}

impl FromStr for Converter {
    type Err = String;

    fn from_str(step: &str) -> Result<Converter, String> {
        let length =
            |text: &str| text.trim().parse().map_err(|_| format!("{text:?} is not a length"));
        let text = |written: &str| match written {
            "" => Ok(String::new()),
            _ => String::from_utf8(decode_separator(written).map_err(|error| error.to_string())?)
                .map_err(|_| format!("{written:?} is not UTF-8")),
        };
        let mask = |first, last, with: &str| {
            let with = text(with)?.parse().map_err(|_| "a mask is one character".to_owned())?;
            Ok(Converter::Mask { first: length(first)?, last: length(last)?, with })
        };
        let mut parts = step.split(':');
        let name = parts.next().unwrap_or("").trim().to_ascii_lowercase().replace('_', "-");
        match (name.as_str(), parts.collect::<Vec<_>>().as_slice()) {
            ("trim", []) => Ok(Converter::Trim),
            ("replace", [old, new]) if !old.is_empty() => {
                Ok(Converter::Replace { old: text(old)?, new: text(new)? })
            }
            ("mask", [first, last]) => mask(first, last, "*"),
            ("mask", [first, last, with]) => mask(first, last, with),
            ("reverse", []) => Ok(Converter::Reverse),
            ("remove-line-breaks", []) => Ok(Converter::RemoveLineBreaks),
            ("cut", [to]) => Ok(Converter::Cut(length(to)?)),
            _ => Err("the steps are trim, replace:OLD:NEW (write a colon as %3A), \
                      mask:FIRST:LAST[:CHAR], reverse, remove-line-breaks and cut:LENGTH"
                .into()),
        }
    }
}
