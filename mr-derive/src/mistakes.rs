//! Errors, collected so that they are reported together.

use std::fmt::Display;

use proc_macro2::TokenStream;
use quote::ToTokens;

#[derive(Default)]
pub struct Mistakes(Vec<syn::Error>);

impl Mistakes {
    pub fn add(&mut self, at: impl ToTokens, message: impl Display) {
        self.push(syn::Error::new_spanned(at, message));
    }

    pub fn push(&mut self, error: syn::Error) {
        self.0.push(error);
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn into_errors(self) -> TokenStream {
        self.0.into_iter().map(syn::Error::into_compile_error).collect()
    }
}

/// The name that `word` is probably a misspelling, an abbreviation or a longer form of.
pub fn nearest<'a>(word: &str, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let distance = |name: &str| {
        let extends =
            word.len().min(name.len()) >= 3 && (word.starts_with(name) || name.starts_with(&word));
        if extends { 1 } else { strsim::damerau_levenshtein(&word, name) }
    };
    let close = |name: &&str| distance(name) <= name.len().div_ceil(3);
    names.into_iter().filter(close).min_by_key(|name| distance(name))
}

/// What to say after "unknown …": the nearest of `names`, or else all of them.
pub fn suggestion(word: &str, names: &[&str]) -> String {
    match nearest(word, names.iter().copied()) {
        Some(name) => format!("did you mean `{name}`?"),
        None => format!("expected one of `{}`", names.join("`, `")),
    }
}
