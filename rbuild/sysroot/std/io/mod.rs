//! Reading and writing bytes.
mod adapters;
mod buffered;
mod error;
mod memory;
mod packed;
mod pipe;
mod stdio;
mod traits;
mod vectored;

pub use adapters::{Bytes, Chain, Empty, Lines, Repeat, Sink, Split, Take, empty, repeat, sink};
pub use buffered::{BufReader, BufWriter, IntoInnerError, LineWriter, WriterPanicked};
pub use error::{Error, ErrorKind, Result};
pub use memory::Cursor;
pub use pipe::{PipeReader, PipeWriter, pipe};
pub use stdio::{IsTerminal, Stderr, StderrLock, Stdin, StdinLock, Stdout, StdoutLock, stderr, stdin, stdout};
pub use traits::{BufRead, Read, Seek, SeekFrom, Write, copy, read_to_string};
pub use vectored::{IoSlice, IoSliceMut};
pub(crate) use traits::{write_all_with, read_exact_with};

pub mod prelude {
    pub use super::{BufRead, Read, Seek, Write};
}

const BUFFER_SIZE: usize = 8192;
