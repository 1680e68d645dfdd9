//! The builders for `Debug` impls.

use super::{Debug, Formatter, Result, Write};
use crate::panicking::panic_str;

/// Indents every line written to `out`.
struct IndentingWriter<'a> { out: &'a mut dyn Write, at_line_start: bool }

impl Write for IndentingWriter<'_> {
    fn write_str(&mut self, text: &str) -> Result {
        let bytes = text.as_bytes();
        let mut start = 0;
        while start < bytes.len() {
            if self.at_line_start { ok!(self.out.write_str("    ")); }
            let mut end = start + 1;
            while end < bytes.len() && bytes[end - 1] != b'\n' { end += 1; }
            self.at_line_start = bytes[end - 1] == b'\n';
            ok!(self.out.write_str(unsafe { text.slice_unchecked(start, end) }));
            start = end;
        }
        Ok(())
    }
}

/// The comma-separated entries that every builder writes.
struct Entries<'a, 'b: 'a> { f: &'a mut Formatter<'b>, result: Result, count: usize }

impl<'a, 'b> Entries<'a, 'b> {
    fn new(f: &'a mut Formatter<'b>, head: &str) -> Self { Entries { result: f.write_str(head), f, count: 0 } }

    fn text(&mut self, text: &str) { if let Ok(()) = self.result { self.result = self.f.write_str(text); } }

    /// Writes what comes before an entry: `opening` or `pretty_opening` for the first, else a separator.
    fn begin(&mut self, opening: &str, pretty_opening: &str) {
        if self.count == 0 {
            self.text(if self.f.alternate() { pretty_opening } else { opening });
        } else if !self.f.alternate() {
            self.text(", ");
        }
        self.count += 1;
    }

    fn value(&mut self, value: &dyn Debug, at_line_start: bool) {
        if let Err(_) = self.result { return; }
        self.result = if self.f.alternate() {
            let options = self.f.options;
            value.fmt(&mut Formatter { out: &mut IndentingWriter { out: self.f.out, at_line_start }, options })
        } else {
            value.fmt(self.f)
        };
    }

    fn end(&mut self) { if self.f.alternate() { self.text(",\n") } }

    fn entry(&mut self, opening: &str, pretty_opening: &str, value: &dyn Debug) {
        self.begin(opening, pretty_opening);
        self.value(value, true);
        self.end();
    }

    fn close(&mut self, text: &str) -> Result {
        self.text(text);
        self.result
    }

    fn close_non_exhaustive(&mut self, if_empty: &str, if_pretty: &str, otherwise: &str) -> Result {
        self.close(if self.count == 0 { if_empty } else if self.f.alternate() { if_pretty } else { otherwise })
    }
}

pub struct DebugStruct<'a, 'b: 'a>(Entries<'a, 'b>);
pub struct DebugTuple<'a, 'b: 'a> { entries: Entries<'a, 'b>, unnamed: bool }
pub struct DebugList<'a, 'b: 'a>(Entries<'a, 'b>);
pub struct DebugSet<'a, 'b: 'a>(Entries<'a, 'b>);
pub struct DebugMap<'a, 'b: 'a> { entries: Entries<'a, 'b>, has_key: bool }

impl<'a> Formatter<'a> {
    pub fn debug_struct<'b>(&'b mut self, name: &str) -> DebugStruct<'b, 'a> { DebugStruct(Entries::new(self, name)) }
    pub fn debug_tuple<'b>(&'b mut self, name: &str) -> DebugTuple<'b, 'a> {
        DebugTuple { entries: Entries::new(self, name), unnamed: name.len() == 0 }
    }
    pub fn debug_list<'b>(&'b mut self) -> DebugList<'b, 'a> { DebugList(Entries::new(self, "[")) }
    pub fn debug_set<'b>(&'b mut self) -> DebugSet<'b, 'a> { DebugSet(Entries::new(self, "{")) }
    pub fn debug_map<'b>(&'b mut self) -> DebugMap<'b, 'a> {
        DebugMap { entries: Entries::new(self, "{"), has_key: false }
    }

    #[doc(hidden)]
    pub fn __debug_tuple(&mut self, name: &str, values: &[&dyn Debug]) -> Result {
        let mut tuple = self.debug_tuple(name);
        let mut i = 0;
        while i < values.len() {
            tuple.field(values[i]);
            i += 1;
        }
        tuple.finish()
    }

    #[doc(hidden)]
    pub fn __debug_struct(&mut self, name: &str, field_names: &str, values: &[&dyn Debug]) -> Result {
        let mut record = self.debug_struct(name);
        let names = field_names.as_bytes();
        let (mut i, mut start) = (0, 0);
        while i < values.len() {
            let mut end = start;
            while end < names.len() && names[end] != b' ' { end += 1; }
            record.field(unsafe { field_names.slice_unchecked(start, end) }, values[i]);
            start = end + 1;
            i += 1;
        }
        record.finish()
    }
}

impl DebugStruct<'_, '_> {
    pub fn field(&mut self, name: &str, value: &dyn Debug) -> &mut Self {
        self.0.begin(" { ", " {\n");
        if self.0.f.alternate() { self.0.text("    ") }
        self.0.text(name);
        self.0.text(": ");
        self.0.value(value, false);
        self.0.end();
        self
    }
    pub fn finish(&mut self) -> Result { self.0.close_non_exhaustive("", "}", " }") }
    pub fn finish_non_exhaustive(&mut self) -> Result { self.0.close_non_exhaustive(" { .. }", "    ..\n}", ", .. }") }
}

impl DebugTuple<'_, '_> {
    pub fn field(&mut self, value: &dyn Debug) -> &mut Self {
        self.entries.entry("(", "(\n", value);
        self
    }
    pub fn finish(&mut self) -> Result {
        self.entries.close_non_exhaustive("", ")", if self.unnamed && self.entries.count == 1 { ",)" } else { ")" })
    }
    pub fn finish_non_exhaustive(&mut self) -> Result {
        self.entries.close_non_exhaustive("(..)", "    ..\n)", ", ..)")
    }
}

macro_rules! sequence {
    ($Builder:ident $closing:literal) => {
        impl $Builder<'_, '_> {
            pub fn entry(&mut self, entry: &dyn Debug) -> &mut Self {
                self.0.entry("", "\n", entry);
                self
            }
            pub fn entries<D: Debug, I: IntoIterator<Item = D>>(&mut self, entries: I) -> &mut Self {
                for entry in entries { self.entry(&entry); }
                self
            }
            pub fn finish(&mut self) -> Result { self.0.close($closing) }
            pub fn finish_non_exhaustive(&mut self) -> Result {
                let _ = self.0.close_non_exhaustive("..", "    ..\n", ", ..");
                self.finish()
            }
        }
    };
}
sequence!(DebugList "]");
sequence!(DebugSet "}");

impl DebugMap<'_, '_> {
    pub fn entry(&mut self, key: &dyn Debug, value: &dyn Debug) -> &mut Self { self.key(key).value(value) }
    pub fn key(&mut self, key: &dyn Debug) -> &mut Self {
        if self.has_key { panic_str("attempted to begin a new map entry without completing the previous one") }
        self.entries.begin("", "\n");
        self.entries.value(key, true);
        self.entries.text(": ");
        self.has_key = true;
        self
    }
    pub fn value(&mut self, value: &dyn Debug) -> &mut Self {
        if !self.has_key { panic_str("attempted to format a map value before its key") }
        self.entries.value(value, false);
        self.entries.end();
        self.has_key = false;
        self
    }
    pub fn entries<K: Debug, V: Debug, I: IntoIterator<Item = (K, V)>>(&mut self, entries: I) -> &mut Self {
        for (key, value) in entries { self.entry(&key, &value); }
        self
    }
    pub fn finish(&mut self) -> Result {
        if self.has_key { panic_str("attempted to finish a map with a partial entry") }
        self.entries.close("}")
    }
    pub fn finish_non_exhaustive(&mut self) -> Result {
        let _ = self.entries.close_non_exhaustive("..", "    ..\n", ", ..");
        self.finish()
    }
}
