//! The ways to store a payload field.

use std::marker::PhantomData;

use super::{Enclosing, Reader, Record, Schema};
use crate::Result;

/// One way to store a `T`. The methods have the names of their counterparts for key fields.
#[diagnostic::on_unimplemented(
    message = "`{T}` cannot be stored through this library",
    label = "this field's type",
    note = "`#[record(serde)]` needs the `serde` feature of `mr-core`, and a type that implements \
            `Serialize` and `Deserialize`",
    note = "`#[record(rkyv)]` needs the `rkyv` feature, and a type that implements `Archive`, \
            `Serialize` and `Deserialize`"
)]
pub trait Codec<T> {
    fn write_rest(value: &T, out: &mut Vec<u8>) -> Result<()>;

    fn read_rest(input: &mut Reader<'_>) -> Result<T>;

    fn schema(enclosing: &mut Enclosing) -> Schema;

    #[inline]
    fn read_rest_into(input: &mut Reader<'_>, slot: &mut T) -> Result<()> {
        *slot = Self::read_rest(input)?;
        Ok(())
    }

    #[inline]
    fn nests_within(_: &T, _: usize) -> bool {
        true
    }
}

/// A type's own codec, and its own order.
pub struct Own;

/// `#[record(serde)]`
pub struct Serde;

/// `#[record(rkyv)]`
pub struct Rkyv;

/// Stands for a field that the derive has reported as a mistake, so it never runs.
pub struct Refused;

impl<T: Record<Owned = T>> Codec<T> for Own {
    #[inline]
    fn write_rest(value: &T, out: &mut Vec<u8>) -> Result<()> {
        value.encode_value(out)
    }

    #[inline]
    fn read_rest(input: &mut Reader<'_>) -> Result<T> {
        T::decode(input)
    }

    fn schema(enclosing: &mut Enclosing) -> Schema {
        T::schema(enclosing)
    }

    #[inline]
    fn read_rest_into(input: &mut Reader<'_>, slot: &mut T) -> Result<()> {
        T::decode_into(input, slot)
    }

    #[inline]
    fn nests_within(value: &T, levels: usize) -> bool {
        value.nests_within(levels)
    }
}

#[diagnostic::do_not_recommend]
impl<T> Codec<T> for Refused {
    fn write_rest(_: &T, _: &mut Vec<u8>) -> Result<()> {
        unreachable!()
    }

    fn read_rest(_: &mut Reader<'_>) -> Result<T> {
        unreachable!()
    }

    fn schema(_: &mut Enclosing) -> Schema {
        unreachable!()
    }
}

/// An `Option` whose value the codec `C` stores. Serde's formats would give `Some` of a null value
/// back as `None`.
pub struct Optional<C>(PhantomData<C>);

#[diagnostic::do_not_recommend]
impl<T, C: Codec<T>> Codec<Option<T>> for Optional<C> {
    fn write_rest(value: &Option<T>, out: &mut Vec<u8>) -> Result<()> {
        value.is_some().encode_value(out)?;
        value.as_ref().map_or(Ok(()), |value| C::write_rest(value, out))
    }

    fn read_rest(input: &mut Reader<'_>) -> Result<Option<T>> {
        bool::decode(input)?.then(|| C::read_rest(input)).transpose()
    }

    fn schema(enclosing: &mut Enclosing) -> Schema {
        Schema::new("option").field("", C::schema(enclosing))
    }
}

#[cfg(any(feature = "serde", feature = "rkyv"))]
#[cold]
pub(super) fn foreign_refusal(library: &str, cause: impl std::fmt::Display) -> crate::Error {
    let message = format!("cannot store a field through {library}: {cause}");
    crate::Error::new(crate::ErrorKind::Encode, message)
}
