//! Example jobs for mr, behind one command line.

fn main() {}
