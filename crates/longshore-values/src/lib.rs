//! Column types and their encoders for PostgreSQL's COPY.
