//! PostgreSQL as the judge of what a value means.

use std::io::Write;

use longshore_testkit::Database;
use longshore_testkit::postgres::Client;
use longshore_values::{Declined, Encoder, Refusal, SessionZone, Spelling, Type, copy};

pub struct Oracle {
    pub client: Client,
    _database: Database,
}

/// A value as the server prints it, or `None` if it was refused.
pub type Stored = Option<String>;

/// What an encoder did with a value, and what the server then stored.
#[derive(Debug)]
pub struct Loaded {
    pub outcome: Result<(), Declined>,
    pub by_binary: Stored,
    pub by_text: Stored,
}

impl Oracle {
    pub fn new() -> Oracle {
        let database = Database::new();
        Oracle { client: database.client(), _database: database }
    }

    pub fn run(&mut self, sql: &str) {
        self.client.batch_execute(sql).unwrap();
    }

    pub fn version(&mut self) -> i32 {
        let sql = "SELECT current_setting('server_version_num')::int / 10000";
        self.client.query_one(sql, &[]).unwrap().get(0)
    }

    /// Sets the session's zone and describes it as a load would.
    pub fn set_zone(&mut self, name: &str) -> Spelling {
        self.client.execute("SELECT set_config('TimeZone', $1, false)", &[&name]).unwrap();
        let zone = SessionZone::named(name).unwrap_or_else(|| {
            let rows = self.client.query(SessionZone::QUERY, &[]).unwrap();
            SessionZone::from_rows(rows.iter().map(|row| (row.get(0), row.get(1))))
        });
        Spelling { zone: zone.into(), ..Spelling::default() }
    }

    /// The type that the catalog's oid and modifier give for a scalar column.
    pub fn builtin(&mut self, sql_type: &str) -> Type {
        self.create_table(sql_type);
        let sql = "SELECT atttypid, atttypmod FROM pg_attribute
                   WHERE attrelid = 'loaded'::text::regclass AND attname = 'value'";
        let row = self.client.query_one(sql, &[]).unwrap();
        Type::builtin(row.get(0), row.get(1)).unwrap()
    }

    /// What the server's own text input makes of each value.
    pub fn input(&mut self, sql_type: &str, values: &[String]) -> Vec<Stored> {
        // A cast to a type with a modifier would truncate, but PostgreSQL 12 needs one for composites.
        let cast = if sql_type.contains('(') { String::new() } else { format!("::{sql_type}") };
        self.run(&format!(
            "CREATE OR REPLACE FUNCTION pg_temp.input(raw text) RETURNS text AS $$
             DECLARE typed {sql_type};
             BEGIN
                 typed := raw{cast};
                 RETURN format('%s', typed);
             EXCEPTION WHEN OTHERS THEN RETURN NULL;
             END $$ LANGUAGE plpgsql"
        ));
        let sql = "SELECT pg_temp.input(raw) FROM unnest($1::text[]) AS raw";
        self.client.query(sql, &[&values]).unwrap().iter().map(|row| row.get(0)).collect()
    }

    /// Sends each value both ways. Text that the server would refuse is held back.
    pub fn load(&mut self, sql_type: &str, encoder: &Encoder, values: &[String]) -> Vec<Loaded> {
        let mut binary = copy::BINARY_HEADER.to_vec();
        let (mut outcomes, mut texts, mut scratch) = (Vec::new(), Vec::new(), Vec::new());
        for (id, value) in values.iter().enumerate() {
            let start = binary.len();
            binary.extend([0, 2, 0, 0, 0, 4].into_iter().chain((id as i32).to_be_bytes()));
            let outcome = encoder.binary(value.as_bytes(), &mut binary);
            if outcome.is_err() {
                assert_eq!(binary.len(), start + 10, "{value:?} left bytes behind");
                binary.truncate(start);
            }
            let text = encoder.text(value.as_bytes(), &mut scratch);
            assert_eq!(text.err(), refusal(outcome), "{sql_type} {value:?}");
            texts.push(String::from_utf8(text.unwrap_or_default().to_vec()).unwrap());
            outcomes.push(outcome);
        }
        binary.extend(copy::BINARY_TRAILER);

        let mut text = Vec::new();
        for (id, accepted) in self.input(sql_type, &texts).iter().enumerate() {
            assert!(
                accepted.is_some() || outcomes[id].is_err(),
                "{sql_type} {:?} was encoded, but the server refuses it",
                values[id]
            );
            if accepted.is_some() && refusal(outcomes[id]).is_none() {
                write!(text, "{id}\t").unwrap();
                copy::escape_text(texts[id].as_bytes(), &mut text);
                text.push(b'\n');
            }
        }
        let by_binary = self.copy(sql_type, "binary", &binary, values.len());
        let by_text = self.copy(sql_type, "text", &text, values.len());
        (outcomes.into_iter().zip(by_binary).zip(by_text))
            .map(|((outcome, by_binary), by_text)| Loaded { outcome, by_binary, by_text })
            .collect()
    }

    /// Checks that loading `values` stores `expected`, as binary and as text.
    pub fn expect(
        &mut self,
        sql_type: &str,
        encoder: &Encoder,
        values: &[String],
        expected: &[Stored],
    ) -> Vec<Loaded> {
        let loaded = self.load(sql_type, encoder, values);
        let wrong: Vec<_> = (values.iter().zip(expected).zip(&loaded))
            .filter(|&((_, expected), loaded)| {
                loaded.by_text != *expected
                    || loaded.outcome.is_ok() && loaded.by_binary != *expected
            })
            .take(20)
            .map(|((value, expected), loaded)| format!("{value:?}: {expected:?}, not {loaded:?}"))
            .collect();
        assert!(wrong.is_empty(), "{sql_type}:\n{}", wrong.join("\n"));
        assert!(expected.iter().any(Option::is_some), "{sql_type}: no valid values");
        loaded
    }

    /// Checks that a scalar type's encoder agrees with the server's text input.
    pub fn agree(&mut self, sql_type: &str, spelling: &Spelling, values: &[String]) -> Vec<Loaded> {
        let encoder = Encoder::new(&self.builtin(sql_type), spelling);
        let expected = self.input(sql_type, values);
        let loaded = self.expect(sql_type, &encoder, values, &expected);
        assert!(loaded.iter().any(|loaded| loaded.outcome.is_ok()), "{sql_type}: none encoded");
        loaded
    }

    fn create_table(&mut self, sql_type: &str) {
        self.run(&format!(
            "DROP TABLE IF EXISTS loaded; CREATE TEMP TABLE loaded (id int, value {sql_type})"
        ));
    }

    fn copy(&mut self, sql_type: &str, format: &str, data: &[u8], count: usize) -> Vec<Stored> {
        self.create_table(sql_type);
        let sql = format!("COPY loaded FROM STDIN (FORMAT {format})");
        let mut writer = self.client.copy_in(&sql).unwrap();
        writer.write_all(data).unwrap();
        writer.finish().unwrap();
        let mut stored = vec![None; count];
        for row in self.client.query("SELECT id, format('%s', value) FROM loaded", &[]).unwrap() {
            stored[row.get::<_, i32>(0) as usize] = row.get(1);
        }
        stored
    }
}

pub fn refusal(outcome: Result<(), Declined>) -> Option<Refusal> {
    match outcome {
        Err(Declined::Refused(refusal)) => Some(refusal),
        _ => None,
    }
}

pub fn strings(values: &[&str]) -> Vec<String> {
    values.iter().map(|&value| value.into()).collect()
}
