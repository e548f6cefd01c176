//! For each word, the documents that hold it.

use mr_core::{Dataset, Record, text};

const DOCUMENTS: [(u32, &str); 3] = [(1, "the cat sat"), (2, "the dog saw the cat"), (3, "a dog")];

#[derive(Record)]
struct Posting {
    #[sort(group)]
    word: String,
    #[sort(asc)]
    document: u32,
}

fn index() -> mr_core::Result<Vec<String>> {
    Dataset::from_slice(&DOCUMENTS)
        .flat_map(|&(document, body), out| {
            out.emit_all(text::words(body).map(|word| Posting { word: word.into(), document }));
        })
        .sort()
        .distinct_by_key()
        .reduce(|first, postings, out| {
            let documents: Vec<_> = postings.map(|posting| posting.document).collect();
            out.emit(&format!("{} {documents:?}", first.word));
        })
        .collect()
}

fn main() -> mr_core::Result<()> {
    println!("{}", index()?.join("\n"));
    Ok(())
}

#[test]
fn each_word_lists_its_documents_once() {
    let expected = ["a [3]", "cat [1, 2]", "dog [2, 3]", "sat [1]", "saw [2]", "the [1, 2]"];
    assert_eq!(index().unwrap(), expected);
}
