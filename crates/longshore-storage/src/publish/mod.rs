//! Writing files that appear under their names only when complete.
