//! The code in the README and the manual compiles, and does what the text says.
