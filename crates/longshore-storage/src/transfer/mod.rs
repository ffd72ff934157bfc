//! Copying stored files.
