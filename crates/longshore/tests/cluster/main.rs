//! What only a Greenplum-family cluster does, on the one that `LONGSHORE_TEST_GREENPLUM` names.
//! Its segments must be on this machine.

mod direct;
mod export;
#[allow(dead_code, reason = "shared with the tests of load")]
#[path = "../load/lab.rs"]
mod lab;
mod pull;
mod reach;

use std::io::Write;

use lab::{Lab, Run};
use longshore_testkit::on_cluster;

const GPFDIST: [&str; 2] = ["--method", "gpfdist"];

/// `None` without a cluster, which is said past the harness's capture of the output.
fn cluster(ddl: &str) -> Option<Lab> {
    if !on_cluster() {
        let test = std::thread::current().name().unwrap_or_default().to_owned();
        let note = format!("skipped {test}: LONGSHORE_TEST_GREENPLUM is not set\n");
        let _ = std::io::stderr().write_all(note.as_bytes());
    }
    on_cluster().then(|| Lab::new(ddl))
}

impl Lab {
    #[track_caller]
    fn assert_no_external_table(&mut self) {
        let ours = "SELECT count(*) FROM pg_exttable WHERE urilocation::text LIKE '%gpfdist%'";
        assert_eq!(self.number(ours), 0);
    }
}

impl Run {
    #[track_caller]
    fn by(self, method: &str) -> Run {
        assert_eq!(self.report["method"], method, "{}", self.stderr);
        self
    }
}
