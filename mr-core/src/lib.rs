//! An embeddable MapReduce.

mod error;
pub use error::{BoxError, Error, ErrorKind, Place, Result};

// Keys and records

// Files
#[cfg(feature = "engine")]
mod control;

// The engine and its builder
