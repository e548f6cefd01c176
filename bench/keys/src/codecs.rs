//! The codecs, behind one trait.

use std::hint::black_box;

use arrow_array::ArrayRef;
use arrow_row::{RowConverter, Rows, SortField};
use arrow_schema::SortOptions;

use crate::shapes::Shape;

pub trait Codec {
    fn name(&self) -> &'static str;
    fn encode(&mut self);
    fn decode(&self);
    fn key(&self, row: usize) -> &[u8];
}

/// A codec that takes one row at a time.
macro_rules! by_row {
    ($codec:ident, $name:expr, $encode:expr, $decode:expr) => {
        pub struct $codec<'a, S> {
            rows: &'a [S],
            bytes: Vec<u8>,
            offsets: Vec<usize>,
        }

        impl<'a, S> $codec<'a, S> {
            pub fn new(rows: &'a [S]) -> Self {
                Self { rows, bytes: Vec::new(), offsets: vec![0; rows.len() + 1] }
            }
        }

        impl<S: Shape> Codec for $codec<'_, S> {
            fn name(&self) -> &'static str {
                $name
            }

            fn encode(&mut self) {
                self.bytes.clear();
                for (row, end) in black_box(self.rows).iter().zip(&mut self.offsets[1..]) {
                    $encode(row, &mut self.bytes);
                    *end = self.bytes.len();
                }
            }

            fn decode(&self) {
                for span in self.offsets.windows(2) {
                    black_box($decode(&self.bytes[span[0]..span[1]]));
                }
            }

            fn key(&self, row: usize) -> &[u8] {
                &self.bytes[self.offsets[row]..self.offsets[row + 1]]
            }
        }
    };
}

by_row!(Mr, "mr", S::encode_key, |key| S::decode_key(key).unwrap());
by_row!(Storekey, "storekey", S::to_storekey, S::from_storekey);
by_row!(Memcomparable, "memcomparable", S::to_memcomparable, S::from_memcomparable);

/// Takes columns that were built beforehand, and decodes to columns.
pub struct Arrow {
    columns: Vec<ArrayRef>,
    converter: RowConverter,
    rows: Rows,
}

impl Arrow {
    pub fn new<S: Shape>(rows: &[S]) -> Self {
        let (columns, descending): (Vec<_>, Vec<_>) = S::columns(rows).into_iter().unzip();
        let fields = columns.iter().zip(descending).map(|(column, descending)| {
            let options = SortOptions { descending, nulls_first: true };
            SortField::new_with_options(column.data_type().clone(), options)
        });
        let converter = RowConverter::new(fields.collect()).unwrap();
        Self { rows: converter.empty_rows(rows.len(), 0), columns, converter }
    }
}

impl Codec for Arrow {
    fn name(&self) -> &'static str {
        "arrow-row"
    }

    fn encode(&mut self) {
        self.rows.clear();
        self.converter.append(&mut self.rows, black_box(&self.columns)).unwrap();
    }

    fn decode(&self) {
        black_box(self.converter.convert_rows(&self.rows).unwrap());
    }

    fn key(&self, row: usize) -> &[u8] {
        self.rows.row(row).data()
    }
}
