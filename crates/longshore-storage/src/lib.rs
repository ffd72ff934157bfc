//! Finds and opens the files of a Longshore job.
