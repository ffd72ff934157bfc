//! The encoders, held to a real server and to the spellings that the documentation promises.

mod dates;
mod generate;
mod inference;
mod oracle;
mod patterns;
mod promises;
mod scalars;
mod zones;
