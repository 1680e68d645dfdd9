//! Spans: two numbers that only the compiler can interpret.
use crate::bridge::{get_expansion_sites, get_span_field};
use std::fmt;
use std::marker::PhantomData;
use std::path::PathBuf;

#[derive(Clone, Copy)]
pub(crate) enum SpanExtent { Whole, Start, End }

#[derive(Clone, Copy)]
pub struct Span {
    pub(crate) location: u32,
    pub(crate) hygiene: u32,
    pub(crate) extent: SpanExtent,
    pub(crate) marker: PhantomData<*const ()>,
}

// The fields of a description.
const FILE: usize = 0;
const START_LINE: usize = 1;
const END_LINE: usize = 3;
const SOURCE_TEXT: usize = 5;
const DEBUG_TEXT: usize = 6;

/// Added to the location of an opening delimiter, it stands for the whole group.
pub(crate) const WHOLE_GROUP: u32 = 1 << 31;

impl Span {
    pub fn call_site() -> Span { get_expansion_sites().0 }
    pub fn mixed_site() -> Span { get_expansion_sites().1 }
    pub fn resolved_at(&self, other: Span) -> Span { Span { hygiene: other.hygiene, ..*self } }
    pub fn located_at(&self, other: Span) -> Span { other.resolved_at(*self) }
    fn with_extent(&self, extent: SpanExtent) -> Span {
        if let SpanExtent::Whole = self.extent { Span { extent, ..*self } } else { *self }
    }
    pub fn start(&self) -> Span { self.with_extent(SpanExtent::Start) }
    pub fn end(&self) -> Span { self.with_extent(SpanExtent::End) }
    fn get_coordinate(&self, offset: usize) -> usize {
        let line_field = if let SpanExtent::End = self.extent { END_LINE } else { START_LINE };
        get_span_field(*self, line_field + offset).parse().unwrap()
    }
    pub fn line(&self) -> usize { self.get_coordinate(0) }
    pub fn column(&self) -> usize { self.get_coordinate(1) }
    pub fn file(&self) -> String { String::from(&*get_span_field(*self, FILE)) }
    pub fn local_file(&self) -> Option<PathBuf> { Some(PathBuf::from(self.file())) }
    pub fn source_text(&self) -> Option<String> {
        let SpanExtent::Whole = self.extent else { return Some(String::new()) };
        let text = get_span_field(*self, SOURCE_TEXT);
        if text.is_empty() { None } else { Some(String::from(&*text)) }
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{} {}", self.hygiene, get_span_field(*self, DEBUG_TEXT))
    }
}
