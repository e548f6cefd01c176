//! The ways to store a payload field.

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
