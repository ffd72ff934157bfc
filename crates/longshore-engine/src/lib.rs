//! Longshore as a library: jobs, plans, pipelines and reports.
