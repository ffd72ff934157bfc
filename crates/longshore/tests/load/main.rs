//! The `longshore` binary against a real server.

mod bad_rows;
mod change_model;
mod changes;
mod clusters;
mod command_line;
mod compatibility;
mod converters;
mod dialects;
mod field_cases;
mod formats;
mod gate;
mod headers;
mod json;
mod lab;
mod model;
mod proxy;
mod reloads;
mod sources;
mod tables;
