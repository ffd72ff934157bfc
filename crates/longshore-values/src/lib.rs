//! Column types and their encoders for PostgreSQL's COPY.
//!
//! An [`Encoder`] gives each value one of three outcomes:
//!
//! - It is encoded, and the server stores what its own text input would.
//! - It is [refused](Refusal): every PostgreSQL from 12 to 18 would refuse it, its meaning depends
//!   on `DateStyle`, or it does not follow the [`Spelling`] that the user declared.
//! - It is [left to the server](Declined::AskServer), as text.
//!
//! ```
//! use longshore_values::{Declined, Encoder, Refusal, Spelling, Type};
//!
//! let date = Encoder::new(&Type::Date, &Spelling::default());
//! let mut row = Vec::new();
//! assert_eq!(date.binary(b"2000-01-02", &mut row), Ok(()));
//! assert_eq!(date.binary(b"Jan 5 2020", &mut row), Err(Declined::AskServer));
//! assert_eq!(date.binary(b"03/04/2025", &mut row), Err(Refusal::FieldOrder.into()));
//! assert_eq!(row, [0, 0, 0, 4, 0, 0, 0, 1]);
//! ```

mod bytes;
mod container;
pub mod copy;
mod datetime;
mod encoder;
pub mod infer;
mod number;
mod pattern;
mod refusal;
mod scan;
mod spelling;
mod text;
mod types;

pub use datetime::SessionZone;
pub use encoder::Encoder;
pub use pattern::{DatePattern, PatternError};
pub use refusal::{Declined, Expected, Hint, Refusal};
pub use spelling::{Spelling, SpellingError};
pub use types::Type;
