//! Real segments, of the cluster that `LONGSHORE_TEST_GREENPLUM` names. It must be on this machine.

use std::fs;
use std::path::Path;

use longshore_testkit::postgres::{Client, NoTls, SimpleQueryMessage};

use crate::site::{Site, assert_has, numbered};

/// Its tables are temporary, so it leaves nothing behind.
struct Cluster(Client);

impl Cluster {
    fn connect() -> Option<Cluster> {
        match std::env::var("LONGSHORE_TEST_GREENPLUM") {
            Ok(url) if !url.is_empty() => Some(Cluster(Client::connect(&url, NoTls).unwrap())),
            _ => {
                crate::site::skip("LONGSHORE_TEST_GREENPLUM is not set");
                None
            }
        }
    }

    /// The first column's values, or the error.
    fn run(&mut self, sql: &str) -> Result<String, String> {
        let messages = self.0.simple_query(sql).map_err(|error| format!("{error:?}"))?;
        let values = messages.iter().filter_map(|message| match message {
            SimpleQueryMessage::Row(row) => row.get(0),
            _ => None,
        });
        Ok(values.collect::<Vec<_>>().join(" "))
    }

    /// Declares `e` anew. `kind` is READABLE or WRITABLE.
    fn declare(&mut self, kind: &str, site: &Site, path: &str, format: &str) {
        let scheme = if site.startup_line.contains("HTTPS") { "gpfdists" } else { "gpfdist" };
        self.run(&format!(
            "DROP EXTERNAL TABLE IF EXISTS pg_temp.e;
             CREATE {kind} EXTERNAL TEMP TABLE e (id int, v text)
             LOCATION ('{scheme}://127.0.0.1:{}{path}') FORMAT {format}",
            site.port
        ))
        .unwrap();
    }

    fn round_trip(&mut self, site: &Site, path: &str, format: &str) {
        self.run(
            r#"DROP TABLE IF EXISTS pg_temp.t; CREATE TEMP TABLE t AS
            SELECT id, CASE WHEN id = 7 THEN repeat('long', 99999) WHEN id % 9 > 0
                THEN md5(id::text) || E'\n"\\,\t\r' END AS v
            FROM generate_series(1, 30000) id DISTRIBUTED BY (id)"#,
        )
        .unwrap();
        self.declare("WRITABLE", site, path, format);
        self.run("INSERT INTO e SELECT * FROM t").unwrap();
        self.declare("READABLE", site, path, format);
        let differences = "(TABLE e EXCEPT ALL TABLE t) UNION ALL (TABLE t EXCEPT ALL TABLE e)";
        let count = format!("SELECT count(*) FROM ({differences}) d");
        assert_eq!(self.run(&count).unwrap(), "0", "{path} {format}");
    }

    fn on_segments(&mut self, script: &str) -> Result<String, String> {
        self.run(&format!(
            "DROP EXTERNAL WEB TABLE IF EXISTS pg_temp.script;
             CREATE EXTERNAL WEB TEMP TABLE script (line text)
             EXECUTE $$cd \"$GP_SEG_DATADIR\" && {script}$$ ON ALL FORMAT 'text'; TABLE script"
        ))
    }
}

#[test]
fn segments_read_back_what_they_wrote() {
    let Some(mut cluster) = Cluster::connect() else { return };
    let site = Site::new().gpfdist([]);
    cluster.round_trip(&site, "/t.txt", "'text'");
    cluster.round_trip(&site, "/t.csv", "'csv'");
    cluster.round_trip(&site, "/t.csv.gz", r"'csv' (ESCAPE '\' QUOTE '''')");
    assert_eq!(cluster.run("SELECT count(*) FROM (TABLE e LIMIT 3) few").unwrap(), "3");
}

#[test]
fn segments_keep_files_apart_and_log_exact_lines() {
    let Some(mut cluster) = Cluster::connect() else { return };
    let site = Site::serving("");
    for number in 1..=9 {
        site.write(&format!("in/{number}.csv"), format!("id,v\r\n{number},a\r\n{number},b"));
    }
    cluster.declare("READABLE", &site, "/in/*.csv", "'csv' (HEADER)");
    let totals = "SELECT count(*) || '/' || sum(id) || '/' || max(length(v)) FROM e";
    assert_eq!(cluster.run(totals).unwrap(), "18/90/1");

    for (format, value, lines) in [("text", "plain", 1), ("csv", "\"two\nlines\"", 2)] {
        let id = |row| if row % 40_000 == 0 { "bad".into() } else { format!("{row}") };
        site.write("bad", numbered(120_001, |row| format!("{},{value}\n", id(row))));
        let options = format!("'{format}' (DELIMITER ',') LOG ERRORS SEGMENT REJECT LIMIT 9");
        cluster.declare("READABLE", &site, "/bad", &options);
        assert_eq!(cluster.run("SELECT count(id) FROM e").unwrap(), "119998");
        let logged = cluster.run("SELECT linenum FROM gp_read_error_log('e') ORDER BY 1").unwrap();
        assert_eq!(
            logged,
            [40_000, 80_000, 120_000].map(|row| (row * lines).to_string()).join(" ")
        );
    }

    site.write("cut.zst", &zstd::encode_all(&b"1,a\n2,b\n"[..], 1).unwrap()[..14]);
    for (path, error) in [("/cut.zst", "is not a whole zstd file"), ("/none", "404 file not found")]
    {
        cluster.declare("READABLE", &site, path, "'csv'");
        assert_has(&cluster.run("TABLE e").unwrap_err(), error);
    }
}

#[test]
fn segments_read_and_write_over_tls() {
    let Some(mut cluster) = Cluster::connect() else { return };
    if !cluster.on_segments("{ [ ! -e gpfdists ] || echo taken; }").unwrap().is_empty() {
        return crate::site::skip("the segments have certificates of their own");
    }
    let site = Site::new();
    let folder = site.make_certificates("tls");
    let site = site.serve("--tls tls --writable");
    let copy = |name: &str| {
        let pem = fs::read_to_string(Path::new(&folder).join(name)).unwrap();
        format!(" && echo '{pem}' > gpfdists/{name}")
    };
    let files = ["root.crt", "client.crt", "client.key"].map(copy).concat();
    cluster.on_segments(&format!("mkdir -m 700 gpfdists{files}")).unwrap();
    let trip = std::panic::AssertUnwindSafe(|| cluster.round_trip(&site, "/t.csv", "'csv'"));
    let outcome = std::panic::catch_unwind(trip);
    cluster.on_segments("rm -r gpfdists").unwrap();
    outcome.unwrap();
}
