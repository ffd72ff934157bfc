//! What the client finds wrong with a record, and how that is worded.

use longshore_formats::{Flaw, Format, Locator, Record};
use longshore_values::Refusal;

use super::Piece;
use crate::head::{AMBIGUOUS_NULL, FieldUse, count};
use crate::rejects::{Reject, excerpt};

pub(super) enum Fault {
    Flaw(Flaw),
    TooFewFields,
    TooManyFields,
    RepeatedHeader,
    /// A value under an empty header cell.
    Unnamed {
        field: usize,
    },
    AmbiguousNull {
        field: usize,
    },
    /// A keyed record in which no key names a column.
    NothingMatches,
    /// A value that names no operation.
    Operation {
        field: usize,
    },
    Null {
        target: usize,
    },
    Value {
        target: usize,
        shown: String,
        refusal: Refusal,
    },
}

impl Fault {
    #[cold]
    pub fn reject(
        self,
        piece: &Piece,
        record: &Record,
        locator: &mut Locator,
        may_be_header: bool,
    ) -> Reject {
        let (head, mapping) = (&piece.layout.head, &piece.layout.recipe.mapping);
        let name = |target: usize| Some(mapping.targets[target].name.clone());
        let column_of = |field: usize| match head.fields.get(field)? {
            FieldUse::Target(target) => name(*target),
            FieldUse::Skip | FieldUse::Unnamed => None,
        };
        let value_of =
            |field: usize| (field < record.len()).then(|| excerpt(record.field(field).bytes));
        let shape = || {
            format!("{} where {} should be", count(record.len() as u64, "field"), head.fields.len())
        };
        let could_be_header = matches!(self, Fault::Value { .. } | Fault::Operation { .. });
        let is_well_formed =
            matches!(self, Fault::Null { target } if !mapping.targets[target].is_key);
        let (column, value, cause, remedy) = match self {
            Fault::Flaw(flaw) => (
                flaw.field().and_then(column_of),
                flaw.field().and_then(value_of),
                flaw.to_string(),
                flaw.remedy().unwrap_or("correct the row"),
            ),
            Fault::TooFewFields if piece.layout.recipe.fill_missing_fields => {
                (None, None, "an empty line".into(), "remove it")
            }
            Fault::TooFewFields => (
                (record.len()..head.fields.len()).find_map(column_of),
                None,
                format!("missing data: {}", shape()),
                "check the format's options and --columns, or pass --fill-missing-fields to load the rest as NULL",
            ),
            Fault::TooManyFields => (
                None,
                value_of(head.fields.len()),
                format!("extra data after the last column: {}", shape()),
                match head.format {
                    Format::Delimited(_) => {
                        "quote values that hold the delimiter, or pass --ignore-extra-data to drop what is left over"
                    }
                    _ => {
                        "check the layout and --columns, or pass --ignore-extra-data to drop what is left over"
                    }
                },
            ),
            Fault::RepeatedHeader => (
                None,
                None,
                "the header again".into(),
                "remove it, or load the parts as separate files",
            ),
            Fault::Unnamed { field } => (
                None,
                value_of(field),
                format!("field {} has a value but no name in the header", field + 1),
                "name it, or skip it with - in --columns",
            ),
            Fault::AmbiguousNull { field } => {
                (column_of(field), value_of(field), "may be NULL or text".into(), AMBIGUOUS_NULL)
            }
            Fault::NothingMatches => {
                (None, None, "no key names a column".into(), "map keys to columns with --path")
            }
            Fault::Operation { field } => {
                let known = mapping.operations.iter().flat_map(|operations| &operations.values);
                let known: Vec<_> = known.map(|(value, _)| format!("{value:?}")).collect();
                (
                    column_of(field),
                    value_of(field),
                    format!("not one of the operations {}", known.join(", ")),
                    "name it with --insert-value, --update-value or --delete-value",
                )
            }
            Fault::Null { target } if mapping.targets[target].is_key => (
                name(target),
                None,
                "NULL in the key, which matches no row".into(),
                "give the key a value",
            ),
            Fault::Null { target } => {
                (name(target), None, "NULL in a NOT NULL column".into(), "give the column a value")
            }
            Fault::Value { target, shown, refusal } => (
                name(target),
                Some(shown),
                refusal.to_string(),
                refusal.remedy().unwrap_or("correct the value"),
            ),
        };
        let remedy = match may_be_header && !piece.layout.is_keyed {
            true if could_be_header => format!("{remedy}; if this row is a header, pass --header"),
            true => format!("{remedy}; if this line is a title, pass --skip-lines"),
            false => remedy.into(),
        };
        Reject {
            column,
            value,
            cause,
            remedy,
            is_well_formed,
            ..piece.reject(record.span(), locator)
        }
    }
}
