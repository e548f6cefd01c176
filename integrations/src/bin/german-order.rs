//! Sorts the lines of standard input as a German dictionary does, through ICU4X.
//!
//! ```text
//! printf 'Zug\nÄrger\nApfel\n' | cargo run --bin german-order
//! ```

use std::io;
use std::sync::LazyLock;

use icu_collator::options::CollatorOptions;
use icu_collator::{Collator, CollatorBorrowed};
use icu_locale_core::locale;
use mr_core::Record;
use mr_core::collate::Collation;

static COLLATOR: LazyLock<CollatorBorrowed> = LazyLock::new(|| {
    Collator::try_new(locale!("de").into(), CollatorOptions::default())
        .expect("the data for German is compiled in")
});

/// ICU4X may change its sort bytes between releases. Pin its version if the keys get stored.
struct German;

impl Collation for German {
    type Value = str;
    const NAME: &str = "german dictionary";

    fn sort_bytes(text: &str, out: &mut Vec<u8>) {
        let Ok(()) = COLLATOR.write_sort_key_to(text, out);
    }
}

#[derive(Record)]
#[sort(ord)]
struct Headword(#[sort(with = German)] String);

fn main() -> io::Result<()> {
    let mut words =
        io::stdin().lines().map(|line| line.map(Headword)).collect::<io::Result<Vec<_>>>()?;
    words.sort();
    words.iter().for_each(|word| println!("{}", word.0));
    Ok(())
}

#[test]
fn umlauts_and_capitals_sort_among_their_letters() {
    use mr_core::SortKey;
    let words = ["Apfel", "Ärger", "arm", "Arm", "Masse", "Maße", "Massen", "Öl", "Ost", "Zug"];
    let words = words.map(|word| Headword(word.into()));
    assert!(words.is_sorted_by(|a, b| a < b && a.key_bytes() < b.key_bytes()));
}
