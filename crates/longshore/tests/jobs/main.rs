//! Job files, through the real binary.

mod desk;
mod faults;
mod printing;
mod running;
