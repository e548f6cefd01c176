//! An embeddable MapReduce.

mod error;
pub use error::{BoxError, Error, ErrorKind, Place, Result};

// Keys and records
pub mod collate;
pub mod key;
pub mod record;
mod types;
pub use key::{ByKey, Keyed, Order, SortKey};
pub use mr_derive::Record;
pub use record::Record;
#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;

// Files
#[cfg(feature = "engine")]
mod control;
#[cfg(feature = "engine")]
mod io;
#[cfg(feature = "engine")]
pub use io::{Compression, Input, Output};

// The engine and its builder
