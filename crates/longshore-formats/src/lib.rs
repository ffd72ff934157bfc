//! Cuts file contents at record boundaries and splits records into fields.
