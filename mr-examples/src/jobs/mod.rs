//! One file a job. Each is what a user of the library would write.

pub mod line_sort;
pub mod salary_sort;
pub mod sessions;
pub mod word_count;
pub mod word_sort;
