//! The builder: [`Dataset`], and the types and traits that its methods name.

mod aggregate;
mod combine;
mod emitter;
mod formats;
mod group;
mod inbox;
mod join;
mod lookup;
mod misuse;
mod node;
mod pairs;
mod pull;
mod reduce;
mod sorted;
mod sources;
mod steps;
mod text;
mod write;

use std::fmt;
use std::sync::Arc;

pub use aggregate::Summable;
pub use emitter::{Emit, Emitter};
pub use group::Group;
pub use inbox::Iter;
pub use join::JoinsWith;
pub use pairs::{Full, Inner, Join, Left};
pub use sorted::{Partitioned, Sorted};
pub use write::{Job, Line};

mod seal {
    /// Other crates cannot name this, and so cannot implement a trait that holds one.
    pub struct Seal;
}

/// Records of type `T` that a job will compute. Nothing runs until an output is asked for.
///
/// Closures receive records by reference, and may borrow from their surroundings for `'a`. A clone
/// is cheap, and computes its records again; [`persist`](Self::persist) keeps them instead.
///
/// ```
/// use mr_core::Dataset;
///
/// let stop_words = ["the", "a"];
/// let counts = Dataset::from_slice(&["the cat saw a cat"])
///     .map_ref(|line| *line)
///     .words()
///     .filter(|word| !stop_words.contains(&word))
///     .sort()
///     .count()
///     .map(|count| format!("{} {}", count.key, count.value));
/// assert_eq!(counts.collect()?, ["cat 2", "saw 1"]);
/// # Ok::<(), mr_core::Error>(())
/// ```
#[must_use = "a dataset computes nothing until it is written or collected"]
pub struct Dataset<'a, T: ?Sized + 'a> {
    node: Arc<dyn node::Node<T> + 'a>,
}

impl<T: ?Sized> Clone for Dataset<'_, T> {
    fn clone(&self) -> Self {
        Self { node: Arc::clone(&self.node) }
    }
}

impl<T: ?Sized> fmt::Debug for Dataset<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Dataset<{}>", std::any::type_name::<T>())
    }
}
