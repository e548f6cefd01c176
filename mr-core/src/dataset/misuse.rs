//! Methods that exist only so that the compiler can say what to do instead.

use super::{Dataset, Partitioned};

#[diagnostic::on_unimplemented(
    message = "this method works on sorted records, and these are not sorted yet",
    label = "call `.sort()` or `.sort_by(Order)` before this",
    note = "sorting is what brings the records of a group together"
)]
pub trait IsSorted {}

macro_rules! needs_sorting {
    ($($method:ident($($argument:ident),*)),*) => {
        impl<T: ?Sized> Dataset<'_, T> {$(
            #[doc(hidden)]
            pub fn $method<$($argument),*>(self, $(_: $argument),*) -> Self where Self: IsSorted {
                self
            }
        )*}

        impl<'a, T: ?Sized, P> Partitioned<'a, T, P> {$(
            #[doc(hidden)]
            pub fn $method<$($argument),*>(self, $(_: $argument),*) -> Dataset<'a, T>
            where
                Self: IsSorted,
            {
                self.input
            }
        )*}
    };
}
needs_sorting!(
    reduce(A),
    try_reduce(A),
    count(),
    sum(A),
    combine(A),
    distinct_by_key(),
    take(A),
    take_per_group(A),
    join(A),
    left_join(A),
    full_join(A),
    semi_join(A),
    anti_join(A),
    cogroup(A, B)
);
