//! Users' text inside a message: on one line, and of a bounded length.

use std::fmt;

/// How many characters of a value are shown, and how many values of a list.
const CHARACTERS: usize = 60;
const VALUES: usize = 20;

/// A value or a name from a file.
pub(crate) struct Shown<'a> {
    text: &'a str,
    quoted: bool,
}

impl<'a> Shown<'a> {
    pub fn quoted(text: &'a str) -> Self {
        Self { text, quoted: true }
    }

    pub fn bare(text: &'a str) -> Self {
        Self { text, quoted: false }
    }
}

impl fmt::Display for Shown<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cut = self.text.char_indices().nth(CHARACTERS).map(|(at, _)| at);
        let start = &self.text[..cut.unwrap_or(self.text.len())];
        if self.quoted || start.contains(char::is_control) {
            write!(f, "{start:?}")?;
        } else {
            f.write_str(start)?;
        }
        f.write_str(if cut.is_some() { "…" } else { "" })
    }
}

/// Names, quoted and with commas between them.
pub(crate) struct Listing<I>(pub I);

impl<I: Iterator<Item: AsRef<str>> + Clone> fmt::Display for Listing<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, name) in self.0.clone().enumerate() {
            if index == VALUES {
                return f.write_str(", …");
            }
            write!(f, "{}{}", if index == 0 { "" } else { ", " }, Shown::quoted(name.as_ref()))?;
        }
        Ok(())
    }
}

/// Another library's message, which may quote a value of any length.
pub(crate) fn abridged(message: &str) -> String {
    const END: usize = 150;
    let (head, tail) = (message.floor_char_boundary(END), message.len().saturating_sub(END));
    let tail = message.ceil_char_boundary(tail);
    let short =
        if head < tail { &format!("{}…{}", &message[..head], &message[tail..]) } else { message };
    short.replace(char::is_control, " ")
}
