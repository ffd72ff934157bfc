//! The demo, test and benchmark commands.

fn main() {}
