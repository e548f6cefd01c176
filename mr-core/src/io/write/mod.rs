//! Writing: a [`Staged`] output hands out a [`PartWriter`] for each part, and commits them all at
//! once.

mod durable;
mod layout;
mod part;
mod staged;
mod staging;
mod syncer;
mod sys;

pub(crate) use durable::DurableFile;
pub(crate) use layout::Layout;
pub(crate) use part::PartWriter;
pub(crate) use staged::Staged;
#[cfg(feature = "spark")]
pub(crate) use {
    layout::Framing,
    part::{Sink, Upload},
    staged::{Obstacle, is_part_name},
};
