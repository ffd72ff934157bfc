//! `longshore gpload`, through the real binary against a real server.
//!
//! With `LONGSHORE_TEST_GREENPLUM` the server is that cluster. If Greenplum's own gpload is then
//! on `PATH`, each case that does not show one of its faults must give the same result with it.

mod case;
mod command_line;
mod corpus;
mod faults;
mod keys;
#[path = "../load/lab.rs"]
#[expect(dead_code, reason = "it is shared with the tests of load")]
mod lab;
mod mistakes;
