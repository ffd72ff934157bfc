//! Turning rows into a file's bytes.
