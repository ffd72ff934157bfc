//! Telling a bad row from a failed job, and reading what the error says about the row.

use crate::ServerError;

/// A server error that is the fault of a row in the statement.
#[derive(Clone, Debug)]
pub struct ServerRefusal {
    pub error: Box<ServerError>,
    /// The row's index in the statement, when the server says.
    pub row: Option<usize>,
    pub column: Option<String>,
    /// Whether it arose in a type's input function, before the row met any expression or constraint.
    pub reading_a_value: bool,
}

impl ServerRefusal {
    /// Gives the error back when no row is to blame for it.
    pub(crate) fn new(
        error: ServerError,
        relation: &str,
    ) -> Result<ServerRefusal, Box<ServerError>> {
        let context = error.context.as_deref().unwrap_or("");
        let (row, input_column) = copy_position(context, relation);
        let reading_a_value = input_column.is_some() || context.contains("portal parameter $");
        if !blames_a_row(&error, reading_a_value) {
            return Err(Box::new(error));
        }
        let column = input_column.map(str::to_owned).or_else(|| error.column.clone());
        Ok(ServerRefusal { error: Box::new(error), row, column, reading_a_value })
    }

    /// Drops a cluster's account of where it happened. A segment may name the wrong line, and
    /// which segment met the row says nothing about it.
    pub(crate) fn forget_segment(&mut self) {
        (self.row, self.error.context) = (None, None);
        let message = &mut self.error.message;
        if let Some(at) = message.rfind("  (seg").filter(|&at| message[at..].contains(" pid=")) {
            message.truncate(at);
        }
        // A segment's error loses its fields on the way, and only its words name the constraint.
        let named =
            message.split_once(" constraint \"").and_then(|(_, name)| name.strip_suffix('"'));
        self.error.constraint = self.error.constraint.take().or(named.map(str::to_owned));
    }

    /// Without what repeats the row, for keeping many.
    pub fn brief(mut self) -> ServerRefusal {
        let error = &mut *self.error;
        (error.context, error.table, error.routine) = (None, None, None);
        error.detail.take_if(|detail| detail.starts_with("Failing row contains"));
        self
    }

    pub fn is_foreign_key_violation(&self) -> bool {
        self.error.code == "23503"
    }

    /// Whether the row repeats a unique key, or breaks an exclusion constraint.
    pub fn is_conflict(&self) -> bool {
        matches!(self.error.code.as_str(), "23505" | "23P01")
    }

    /// What the user can do about it.
    pub fn remedy(&self) -> &'static str {
        match self.error.code.as_str() {
            "23502" => "give the column a value",
            "23503" => "load the referenced row first, or correct the key",
            _ if self.is_conflict() => "remove the repeated row, or correct its key",
            "23514" | "22M01" if self.error.constraint.is_none() => {
                "add a partition for it, or correct the value"
            }
            _ if moves_a_row(&self.error) => {
                "this server cannot move a row to another partition; delete it and insert it again"
            }
            _ => "correct the row",
        }
    }
}

/// Whether the error is the fault of some row, and not of the job.
pub fn blames_a_row(error: &ServerError, reading_a_value: bool) -> bool {
    match (error.code.get(..2).unwrap_or(""), error.code.as_str()) {
        // A sequence at its end, and a stream that the server cannot follow.
        (_, "2200H" | "22P04") => false,
        // Bad data, constraints, a view's check option, and RAISE or ASSERT in a trigger.
        ("22" | "23" | "44" | "P0", _) => true,
        // A row or an index entry that is too large.
        (_, "54000") => {
            error.routine.as_deref().is_none_or(|routine| !routine.starts_with("GetNew"))
        }
        // A row-level security policy, as opposed to a missing grant.
        (_, "42501") => error.routine.as_deref() == Some("ExecWithCheckOptions"),
        _ if moves_a_row(error) => true,
        // Some input functions report a bad value as a syntax, lookup, depth or internal error.
        ("42" | "3F" | "0A" | "54", _) | (_, "XX000") => reading_a_value,
        // A trigger's own error code.
        _ => error.routine.as_deref() == Some("exec_stmt_raise"),
    }
}

/// Greenplum 6's answer to an update that changes a row's partition.
fn moves_a_row(error: &ServerError) -> bool {
    error.code == "0A000" && error.message.starts_with("moving tuple from partition")
}

/// The row and column in a context such as `COPY t, line 7, column price: "x"`.
/// The row is found in any of the server's languages that keep this order.
fn copy_position<'a>(context: &'a str, relation: &str) -> (Option<usize>, Option<&'a str>) {
    let prefix = format!("COPY {relation}, ");
    let Some(position) = context.lines().find_map(|line| line.strip_prefix(&prefix)) else {
        return (None, None);
    };
    let (line, rest) = position.split_once([',', ':']).unwrap_or((position, ""));
    let number = line.split_whitespace().find_map(|word| word.parse::<usize>().ok());
    let column = rest.strip_prefix(" column ").map(|rest| rest.split(": ").next().unwrap_or(rest));
    (number.and_then(|number| number.checked_sub(1)), column)
}

#[cfg(test)]
mod tests {
    use super::copy_position;

    #[test]
    fn the_position_comes_from_the_statement_and_not_from_the_value() {
        let position = |context| copy_position(context, "t 2");
        assert_eq!(position("COPY t 2, line 7"), (Some(6), None));
        assert_eq!(position("COPY t 2, line 7: \"1, column x\""), (Some(6), None));
        assert_eq!(position("COPY t 2, Zeile 7, Spalte a: »x«"), (Some(6), None));
        assert_eq!(
            position("JSON data, line 1: x\nCOPY t 2, line 3, column a b: \"x\nCOPY t 2, line 9\""),
            (Some(2), Some("a b"))
        );
        assert_eq!(position("SQL statement \"COPY other, line 1\""), (None, None));
    }
}
