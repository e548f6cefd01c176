//! What may stand for a group key in a list of bounds.

use std::sync::Arc;

/// A value that spells a group key of type `G`: the key itself, or its borrowed form.
///
/// Implement it for a borrowed form of your own key.
#[diagnostic::on_unimplemented(
    message = "a bound of type `{Self}` does not spell the group key `{G}`",
    label = "this sort groups by `{G}`",
    note = "give `partition::ranges` whole group keys; text may be a `&str`"
)]
pub trait Bound<G> {
    /// The key.
    fn into_group(self) -> G;
}

impl<G> Bound<G> for G {
    fn into_group(self) -> G {
        self
    }
}

macro_rules! borrowed {
    ($($bound:ty => $group:ty),*) => {$(
        impl Bound<$group> for $bound {
            fn into_group(self) -> $group {
                self.into()
            }
        }
    )*};
}
borrowed!(&str => String, &String => String, &str => Box<str>, &str => Arc<str>, &[u8] => Vec<u8>);

impl<const N: usize> Bound<Vec<u8>> for &[u8; N] {
    fn into_group(self) -> Vec<u8> {
        self.into()
    }
}

impl Bound<Option<String>> for Option<&str> {
    fn into_group(self) -> Option<String> {
        self.map(String::from)
    }
}

/// Tuples with `&str` in some places. Each line names the places that keep their type.
macro_rules! tuples {
    ($([$($kept:ident)*] $($index:tt $bound:ty => $group:ty),+;)*) => {$(
        impl<$($kept),*> Bound<($($group,)+)> for ($($bound,)+) {
            fn into_group(self) -> ($($group,)+) {
                ($(Bound::<$group>::into_group(self.$index),)+)
            }
        }
    )*};
}
tuples! {
    [B] 0 &str => String, 1 B => B;
    [A] 0 A => A, 1 &str => String;
    [] 0 &str => String, 1 &str => String;
    [B C] 0 &str => String, 1 B => B, 2 C => C;
    [A C] 0 A => A, 1 &str => String, 2 C => C;
    [A B] 0 A => A, 1 B => B, 2 &str => String;
    [C] 0 &str => String, 1 &str => String, 2 C => C;
    [B] 0 &str => String, 1 B => B, 2 &str => String;
    [A] 0 A => A, 1 &str => String, 2 &str => String;
    [] 0 &str => String, 1 &str => String, 2 &str => String;
}
