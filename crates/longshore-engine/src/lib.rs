//! Longshore as a library: describe a [`Job`], run it with [`load`], and read the [`Report`].
//!
//! ```no_run
//! use longshore_engine::job::{Job, RejectLimit};
//! use longshore_engine::{Control, Status, load};
//!
//! let mut job = Job { sources: vec!["orders.csv".into()], table: "orders".into(), ..Job::default() };
//! job.tolerance.reject_limit = Some(RejectLimit(100));
//! let report = load(&job, &Control::default());
//! assert_eq!(report.status, Status::Ok);
//! println!("{} rows loaded, {} rejected", report.rows_inserted, report.rows_rejected);
//! ```

mod control;
mod convert;
pub mod copy;
mod endpoint;
mod error;
pub mod export;
mod feed;
mod head;
pub mod job;
mod ledger;
mod load;
mod mapping;
mod plan;
mod rejects;
mod report;
mod stream;
pub mod survey;

pub use control::{Control, Event, Progress};
pub use error::Error;
pub use load::load;
pub use longshore_postgres::catalog::TableName;
pub use longshore_postgres::{Stop, connection_keywords, try_without_password, without_password};
pub use mapping::expression::words as expression_words;
pub use plan::{OneStream, Plan};
pub use rejects::Reject;
pub use report::{Report, Status};
