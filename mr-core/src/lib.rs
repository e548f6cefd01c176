//! An embeddable MapReduce.

mod error;
pub use error::{BoxError, Error, ErrorKind, Place, Result};

// Keys and records

// Files
#[cfg(feature = "engine")]
mod control;
#[cfg(feature = "engine")]
mod io;
#[cfg(feature = "engine")]
pub use io::{Compression, Input, Output};

// The engine and its builder
