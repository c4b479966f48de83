//! Installs and measures the programs that the tests and the benchmarks run.

mod conda;
mod memory;

pub use conda::install;
pub use memory::tree_peak_bytes;
