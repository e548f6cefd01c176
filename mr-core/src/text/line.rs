//! Putting a line of output together.

use std::borrow::Cow;
use std::fmt;

use crate::record::tail::Tail;

/// The line that `write_with` is making. The job adds its LF.
///
/// [`push`](Self::push) is the quick way to fill it. `write!` works too, and returns nothing.
///
/// ```
/// use mr_core::{Dataset, Output};
///
/// let job = Dataset::from_slice(&[("pi", 3.14159)]).write_with(Output::stdout(), |pair, line| {
///     line.push((pair.0, " = "));
///     write!(line, "{:.2}", pair.1);
/// });
/// assert_eq!(job.run()?.parts[0].bytes, "pi = 3.14\n".len() as u64);
/// # Ok::<(), mr_core::Error>(())
/// ```
pub struct LineBuf<'l> {
    pub(super) bytes: Tail<'l>,
    result: fmt::Result,
}

impl<'l> LineBuf<'l> {
    #[inline(always)]
    pub(crate) fn new(bytes: &'l mut Vec<u8>) -> Self {
        Self { bytes: Tail::of(bytes), result: Ok(()) }
    }

    /// Appends text, bytes, a number, or a tuple of those.
    #[inline(always)]
    pub fn push(&mut self, value: impl Print) {
        value.print(self);
    }

    /// What `write!` calls. If a `Display` fails, so does the job.
    pub fn write_fmt(&mut self, arguments: fmt::Arguments<'_>) {
        self.result = self.result.and(fmt::write(&mut Text(&mut self.bytes), arguments));
    }

    #[inline(always)]
    pub(crate) fn end(mut self) -> fmt::Result {
        self.bytes.push_literal(b"\n");
        self.result
    }
}

impl fmt::Debug for LineBuf<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LineBuf").finish_non_exhaustive()
    }
}

struct Text<'t, 'l>(&'t mut Tail<'l>);

impl fmt::Write for Text<'_, '_> {
    #[inline]
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push(text.as_bytes());
        Ok(())
    }
}

/// What [`LineBuf::push`] takes. Text and numbers come out as with `Display`, and bytes as they are.
#[diagnostic::on_unimplemented(
    message = "`push` cannot append a `{Self}`",
    note = "it takes text, bytes, numbers and tuples of them; for `Display`, use `write!(line, …)`"
)]
pub trait Print {
    /// Appends the value.
    fn print(&self, line: &mut LineBuf<'_>);
}

impl Print for [u8] {
    #[inline(always)]
    fn print(&self, line: &mut LineBuf<'_>) {
        line.bytes.push_literal(self);
    }
}

/// Owned text is never a literal, so it takes the copy that suits a length unknown to the compiler.
macro_rules! print_owned {
    ($($type:ty),*) => {$(
        impl Print for $type {
            #[inline(always)]
            fn print(&self, line: &mut LineBuf<'_>) {
                line.bytes.push(self[..].as_ref());
            }
        }
    )*};
}
print_owned!(String, Box<str>, Cow<'_, str>, Vec<u8>);

impl<const N: usize> Print for [u8; N] {
    #[inline(always)]
    fn print(&self, line: &mut LineBuf<'_>) {
        self.as_slice().print(line);
    }
}

macro_rules! print_as {
    ($($type:ty: |$value:ident| $as:expr;)*) => {$(
        impl Print for $type {
            #[inline(always)]
            fn print(&self, line: &mut LineBuf<'_>) {
                let $value = self;
                $as.print(line);
            }
        }
    )*};
}
print_as! {
    str: |text| text.as_bytes();
    char: |letter| letter.encode_utf8(&mut [0; 4]);
    bool: |flag| if *flag { "true" } else { "false" };
}

impl<T: Print + ?Sized> Print for &T {
    #[inline(always)]
    fn print(&self, line: &mut LineBuf<'_>) {
        T::print(self, line);
    }
}

/// `None` appends nothing.
impl<T: Print> Print for Option<T> {
    #[inline(always)]
    fn print(&self, line: &mut LineBuf<'_>) {
        self.iter().for_each(|value| value.print(line));
    }
}

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<$first: Print, $($rest: Print),*> Print for ($first, $($rest,)*) {
            #[inline(always)]
            #[allow(non_snake_case)]
            fn print(&self, line: &mut LineBuf<'_>) {
                let ($first, $($rest,)*) = self;
                $first.print(line);
                $($rest.print(line);)*
            }
        }
        tuples!($($rest)*);
    };
}
tuples!(A B C D E F G H I J K L M N O P);
