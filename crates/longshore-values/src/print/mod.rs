//! Printing the server's values as text.
