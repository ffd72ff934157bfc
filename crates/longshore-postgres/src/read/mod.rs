//! Reading rows from the server, on several streams that share a snapshot.
