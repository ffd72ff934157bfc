//! Connections, catalog, row writers and the commit gate for PostgreSQL.
