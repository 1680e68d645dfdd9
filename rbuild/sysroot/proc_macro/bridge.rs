//! The macro process's side of the protocol with the compiler: see `docs/internals/procedural-macros.md`.
use crate::observer::{self, IS_MUTED, MUST_BE_PURE, NEEDS_REPETITION, reject_impurity};
use crate::span::{Span, SpanExtent};
use crate::statics;
use crate::stream::Entry;
use crate::{Delimiter, Group, Ident, Literal, Punct, Spacing, TokenStream, TokenTree};
use std::marker::PhantomData;
use std::panic::{catch_unwind, set_hook};
use std::rc::Rc;

const IDENT: u8 = 0;
const RAW_IDENT: u8 = 1;
const LITERAL: u8 = 2;
const ALONE: u8 = 3;
const JOINT: u8 = 4;
const OPEN: u8 = 5;
const CLOSE: u8 = 6;
const DONE: u8 = 8;
const FAILED: u8 = 9;
const LEX: u8 = 10;
const DESCRIBE: u8 = 11;
pub(crate) const READ_FILE: u8 = 12;
pub(crate) const READ_VARIABLE: u8 = 13;
pub(crate) const WRITE_FILE: u8 = 14;
const IMPURE: u8 = 15;
const IMPORT: u8 = 16;
const STATIC_RANGE: u8 = 17;
const THREAD_LOCAL_RANGE: u8 = 18;
const NO_TRAILING_SPACE: u8 = 128;

unsafe extern "C" {
    fn _exit(status: i32) -> !;
    fn dup(fd: i32) -> i32;
    fn dup2(from: i32, to: i32) -> i32;
    fn read(fd: i32, buffer: *mut u8, len: usize) -> isize;
    fn write(fd: i32, bytes: *const u8, len: usize) -> isize;
}

#[derive(Clone, Copy)]
pub enum Macro { Function(fn(TokenStream) -> TokenStream), Attribute(fn(TokenStream, TokenStream) -> TokenStream) }

static mut OUTPUT_FD: i32 = -1;

/// The call site and the mixed site, during an expansion.
#[thread_local]
static mut SITES: Option<(Span, Span)> = None;

pub(crate) fn is_expanding() -> bool { matches!(unsafe { SITES }, Some(_)) }

pub(crate) fn get_expansion_sites() -> (Span, Span) {
    match unsafe { SITES } {
        Some(sites) => sites, None => panic!("procedural macro API is used outside of a procedural macro")
    }
}

/// Serves requests until the compiler closes the pipe. Derives are `Function`s.
pub fn main(macros: &[(&str, Macro)]) {
    // What macros print must not mix with the replies.
    unsafe {
        OUTPUT_FD = dup(1);
        dup2(2, 1);
    }
    set_hook(Box::new(|_| {}));
    start_observation(Message::receive());
    loop {
        let request = Message::receive();
        let reply = run_macro(macros, Message { bytes: request.bytes.clone(), next: 0 });
        if unsafe { MUST_BE_PURE } {
            if statics::has_changed() { reject_impurity("keeps state between calls") }
            if unsafe { NEEDS_REPETITION } {
                unsafe { IS_MUTED = true };
                let repeated = run_macro(macros, request);
                unsafe { (IS_MUTED, NEEDS_REPETITION) = (false, false) };
                if repeated.bytes != reply.bytes || statics::has_changed() {
                    reject_impurity("gives different output for equal input")
                }
            }
        }
        reply.send();
    }
}

fn start_observation(mut setup: Message) {
    let (mut imports, mut ranges) = (Vec::new(), Vec::new());
    let must_be_pure = loop {
        let (kind, numbers, symbol) = setup.read_record();
        let (address, size) = (numbers.location as usize, numbers.hygiene as usize);
        match kind {
            IMPORT => imports.push((symbol, address)),
            STATIC_RANGE => ranges.push((address, size)),
            THREAD_LOCAL_RANGE => ranges.push((statics::get_thread_local_address(address), size)),
            _ => break kind != IMPURE,
        }
    };
    if must_be_pure { statics::watch_ranges(&ranges) }
    observer::install(&imports, must_be_pure);
}

fn run_macro(macros: &[(&str, Macro)], mut request: Message) -> Message {
    let ((_, call_site, name), (_, mixed_site, _)) = (request.read_record(), request.read_record());
    unsafe { SITES = Some((call_site, mixed_site)) };
    let mut index = 0;
    while *macros[index].0 != *name { index += 1; }
    let chosen = macros[index].1;
    let result = catch_unwind(move || match chosen {
        Macro::Function(expand) => expand(request.read_stream().0),
        Macro::Attribute(expand) => expand(request.read_stream().0, request.read_stream().0),
    });
    match result {
        Ok(output) => {
            let mut reply = Message::new(DONE, call_site, "");
            reply.write_stream(&output);
            reply
        }
        Err(payload) => {
            let text = if let Some(text) = payload.downcast_ref::<String>() { text.as_str() } else { "" };
            Message::new(FAILED, call_site, if let Some(text) = payload.downcast_ref::<&str>() { text } else { text })
        }
    }
}

/// Sends a message that has no response. Only the expanding thread may use the pipe.
pub(crate) fn report(kind: u8, name: &[u8], suffix: &str) {
    if !is_expanding() { return }
    // The text is only copied, so it need not be UTF-8.
    let text = unsafe { std::str::from_utf8_unchecked(name) }.to_string() + suffix;
    Message::new(kind, get_expansion_sites().0, &text).send();
}

pub(crate) fn exit_as_impure(reason: &str) -> ! {
    report(IMPURE, reason.as_bytes(), "");
    unsafe { _exit(0) }
}

pub(crate) fn lex(source: &str) -> Option<TokenStream> {
    Message::new(LEX, get_expansion_sites().0, source).send();
    let mut reply = Message::receive();
    if reply.read_record().0 == DONE { Some(reply.read_stream().0) } else { None }
}

/// Returns `field` of the compiler's description of `span`.
pub(crate) fn get_span_field(span: Span, field: usize) -> Rc<str> {
    if statics::is_initializing() { reject_impurity("keeps an input in a static") }
    Message::new(DESCRIBE, span, "").send();
    let mut reply = Message::receive();
    for _ in 0..field + 1 { reply.read_record(); }
    reply.read_record().2
}

struct Message { bytes: Vec<u8>, next: usize }

/// Ends the process if the compiler has exited.
fn transfer(bytes: *mut u8, len: usize, sending: bool) {
    let mut done = 0;
    while done < len {
        let count = unsafe {
            if sending { write(OUTPUT_FD, bytes.add(done), len - done) } else { read(0, bytes.add(done), len - done) }
        };
        if count <= 0 { std::process::exit(0) }
        done += count as usize;
    }
}

impl Message {
    fn new(kind: u8, span: Span, text: &str) -> Message {
        let mut message = Message { bytes: vec![0; 4], next: 0 };
        message.write_record(kind, span, text);
        message
    }
    fn send(mut self) {
        unsafe { (self.bytes.as_mut_ptr() as *mut u32).write_unaligned(self.bytes.len() as u32 - 4) };
        transfer(self.bytes.as_mut_ptr(), self.bytes.len(), true);
    }
    fn receive() -> Message {
        let mut len = 0u32;
        transfer(&raw mut len as *mut u8, 4, false);
        let mut bytes = vec![0; len as usize];
        transfer(bytes.as_mut_ptr(), bytes.len(), false);
        Message { bytes, next: 0 }
    }

    fn write_record(&mut self, kind: u8, span: Span, text: &str) {
        self.bytes.push(kind);
        let numbers: [u8; 12] = unsafe { std::mem::transmute([span.location, span.hygiene, text.len() as u32]) };
        self.bytes.extend_from_slice(&numbers);
        self.bytes.extend_from_slice(text.as_bytes());
    }
    fn read_record(&mut self) -> (u8, Span, Rc<str>) {
        let (kind, start) = (self.bytes[self.next], self.next + 13);
        let [location, hygiene, len] = unsafe {
            (self.bytes[self.next + 1..start].as_ptr() as *const [u32; 3]).read_unaligned()
        };
        self.next = start + len as usize;
        let text = unsafe { std::str::from_utf8_unchecked(&self.bytes[start..self.next]) };
        (kind, Span { location, hygiene, extent: SpanExtent::Whole, marker: PhantomData }, Rc::from(text))
    }

    fn write_stream(&mut self, stream: &TokenStream) {
        for Entry { tree, no_trailing_space } in stream.entries() {
            let no_trailing_space = if *no_trailing_space { NO_TRAILING_SPACE } else { 0 };
            match tree {
                TokenTree::Ident(ident) => self.write_record(
                    if ident.is_raw { RAW_IDENT } else { IDENT } | no_trailing_space, ident.span, &ident.name,
                ),
                TokenTree::Literal(literal) => {
                    self.write_record(LITERAL | no_trailing_space, literal.span, &literal.text)
                }
                TokenTree::Punct(punct) => {
                    let kind = if let Spacing::Joint = punct.spacing { JOINT } else { ALONE };
                    self.write_record(kind | no_trailing_space, punct.span, punct.ch.encode_utf8(&mut [0; 4]))
                }
                TokenTree::Group(group) => {
                    let (open, close) = group.delimiter.delimiter_strings();
                    self.write_record(OPEN, group.open, open);
                    self.write_stream(&group.stream);
                    self.write_record(CLOSE | no_trailing_space, group.close, close);
                }
            }
        }
    }
    /// Returns the tokens up to a `CLOSE` record, with that record's span and `NO_TRAILING_SPACE` flag.
    fn read_stream(&mut self) -> (TokenStream, Span, bool) {
        let mut stream = TokenStream::new();
        loop {
            let (kind, span, text) = self.read_record();
            let (kind, mut no_trailing_space) = (kind & !NO_TRAILING_SPACE, kind & NO_TRAILING_SPACE != 0);
            let tree = match kind {
                IDENT | RAW_IDENT => TokenTree::Ident(Ident { name: text, is_raw: kind == RAW_IDENT, span }),
                LITERAL => TokenTree::Literal(Literal { text, span }),
                ALONE => TokenTree::Punct(Punct { ch: text.as_bytes()[0] as char, spacing: Spacing::Alone, span }),
                JOINT => TokenTree::Punct(Punct { ch: text.as_bytes()[0] as char, spacing: Spacing::Joint, span }),
                OPEN => {
                    let delimiter = match text.as_bytes() {
                        [b'('] => Delimiter::Parenthesis,
                        [b'['] => Delimiter::Bracket,
                        [b'{'] => Delimiter::Brace,
                        _ => Delimiter::None,
                    };
                    let (inner, close, no_space_after_close) = self.read_stream();
                    no_trailing_space = no_space_after_close;
                    TokenTree::Group(Group { delimiter, stream: inner, open: span, close })
                }
                _ => return (stream, span, no_trailing_space),
            };
            stream.entries_mut().push(Entry { tree, no_trailing_space });
        }
    }
}
