//! Copying files, bytes unchanged.
