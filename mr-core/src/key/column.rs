//! A key field as a type: what it holds, and in which form.
//!
//! A row is the key of every key field, then the rest: payload fields, and key fields whose key is
//! not exact. A record is the same without the keys that are not exact, since nothing reads them.

use std::cmp::Ordering;
use std::marker::PhantomData;

use super::Direction::{self, Ascending};
use super::form::Form;
use super::layout::Decodability;
use crate::Result;
use crate::record::{Enclosing, Reader, Record, Schema, for_each_tuple};

/// `F: Form<Self>`, turned round so that the compiler blames the field's type.
pub trait KeyIn<F>: Sized {
    type Form: Form<Self>;
}

impl<T, F: Form<T>> KeyIn<F> for T {
    type Form = F;
}

pub type FormOf<C> = <<C as Column>::Type as KeyIn<<C as Column>::Form>>::Form;

/// One key field.
pub trait Column {
    type Type: KeyIn<Self::Form> + Record<Owned = Self::Type>;
    type Form;

    #[inline]
    fn compare(a: &Self::Type, b: &Self::Type) -> Ordering {
        FormOf::<Self>::compare(a, b)
    }

    #[inline]
    fn write(value: &Self::Type, direction: Direction, out: &mut Vec<u8>) {
        FormOf::<Self>::write(value, direction, out);
    }

    #[inline]
    fn read(direction: Direction, input: &mut Reader<'_>) -> Result<Self::Type> {
        FormOf::<Self>::read(direction, input)
    }

    #[inline]
    fn read_into(
        direction: Direction,
        input: &mut Reader<'_>,
        slot: &mut Self::Type,
    ) -> Result<()> {
        FormOf::<Self>::read_into(direction, input, slot)
    }

    #[inline]
    fn skip(direction: Direction, input: &mut Reader<'_>) -> Result<()> {
        FormOf::<Self>::skip(direction, input)
    }

    /// Appends the value as a payload.
    #[inline]
    fn write_value(value: &Self::Type, out: &mut Vec<u8>) -> Result<()> {
        value.encode_value(out)
    }

    /// Appends what a record holds of the key.
    #[inline]
    fn write_exact(value: &Self::Type, out: &mut Vec<u8>) {
        if FormOf::<Self>::EXACT {
            Self::write(value, Ascending, out);
        }
    }

    /// Appends the value if its key does not hold it.
    #[inline]
    fn write_rest(value: &Self::Type, out: &mut Vec<u8>) -> Result<()> {
        if FormOf::<Self>::EXACT { Ok(()) } else { value.encode_value(out) }
    }

    /// Reads the value from its key, if that is where it is.
    #[inline]
    fn read_exact(in_row: bool, input: &mut Reader<'_>) -> Result<Option<Self::Type>> {
        if FormOf::<Self>::EXACT {
            return Self::read(Ascending, input).map(Some);
        }
        if in_row {
            Self::skip(Ascending, input)?;
        }
        Ok(None)
    }

    /// Reads the value from the rest, unless its key held it.
    #[inline]
    fn read_rest(exact: Option<Self::Type>, input: &mut Reader<'_>) -> Result<Self::Type> {
        exact.map_or_else(|| Self::Type::decode(input), Ok)
    }

    #[inline]
    fn read_exact_into(in_row: bool, input: &mut Reader<'_>, slot: &mut Self::Type) -> Result<()> {
        if FormOf::<Self>::EXACT {
            Self::read_into(Ascending, input, slot)
        } else {
            Self::read_exact(in_row, input).map(drop)
        }
    }

    #[inline]
    fn read_rest_into(input: &mut Reader<'_>, slot: &mut Self::Type) -> Result<()> {
        if FormOf::<Self>::EXACT { Ok(()) } else { Self::Type::decode_into(input, slot) }
    }

    #[inline]
    fn nests_within(value: &Self::Type, levels: usize) -> bool {
        value.nests_within(levels)
    }

    fn schema(attributes: &str, enclosing: &mut Enclosing) -> Schema {
        Self::Type::schema(enclosing).with_attributes(match FormOf::<Self>::COLLATION_NAME {
            Some(name) => format!("{attributes}, with = {name}"),
            None => attributes.to_owned(),
        })
    }
}

/// A `T` in the form `F`.
pub struct Field<F, T>(PhantomData<(F, T)>);

impl<F: Form<T>, T: Record<Owned = T>> Column for Field<F, T> {
    type Type = T;
    type Form = F;
}

/// One key field, or a tuple of them.
pub trait Columns {
    type Type: Record<Owned = Self::Type>;
    type Form: Form<Self::Type>;
    /// As `Type`, with `Collated` for each field that has no decoded form.
    type Decoded;
    const EXACT: bool = <Self::Form as Form<Self::Type>>::EXACT;

    fn decode(input: &mut Reader<'_>) -> Result<Self::Decoded>;
}

pub type MarkOf<C> = <<C as Columns>::Form as Form<<C as Columns>::Type>>::Collation;

impl<C: Column> Columns for C {
    type Type = C::Type;
    type Form = FormOf<C>;
    type Decoded = <MarkOf<C> as Decodability>::Decoded<C::Type>;

    #[inline]
    fn decode(input: &mut Reader<'_>) -> Result<Self::Decoded> {
        MarkOf::<C>::decode::<C::Type, FormOf<C>>(input)
    }
}

macro_rules! tuple {
    ($($index:tt $column:ident $form:ident,)*) => {
        impl<$($column: Columns),*> Columns for ($($column,)*) {
            type Type = ($($column::Type,)*);
            type Form = ($($column::Form,)*);
            type Decoded = ($($column::Decoded,)*);

            #[inline]
            fn decode(input: &mut Reader<'_>) -> Result<Self::Decoded> {
                Ok(($($column::decode(input)?,)*))
            }
        }
    };
}
for_each_tuple!(tuple);
