//! Capturing the stack as a value.
use crate::common::*;
use crate::panicking::read_backtrace_setting;
use crate::sys::lines::Line;
use crate::sys::symbols::Frames;

pub struct Backtrace { frames: Option<Frames> }

#[derive(Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BacktraceStatus { Unsupported, Disabled, Captured }

impl Backtrace {
    pub fn capture() -> Backtrace {
        let setting = read_backtrace_setting("RUST_LIB_BACKTRACE\0").or(read_backtrace_setting("RUST_BACKTRACE\0"));
        Backtrace { frames: if setting == Some(true) { Some(Frames::capture()) } else { None } }
    }
    pub fn force_capture() -> Backtrace { Backtrace { frames: Some(Frames::capture()) } }
    pub const fn disabled() -> Backtrace { Backtrace { frames: None } }
    #[must_use] pub fn status(&self) -> BacktraceStatus {
        if self.frames.is_some() { BacktraceStatus::Captured } else { BacktraceStatus::Disabled }
    }
}

__impl_fmt! {
    [] Display for Backtrace, |this, f| match &this.frames {
        Some(frames) => Display::fmt(frames, f),
        None => f.write_str("disabled backtrace"),
    };
    [] Debug for Backtrace, |this, f| {
        let Some(frames) = &this.frames else { return f.write_str("<disabled>") };
        f.write_str("Backtrace ")?;
        let mut list = f.debug_list();
        for index in 1..frames.len {
            match (frames.name(index), frames.line(index)) {
                (Some(name), Some(Line { directory, file, number })) => {
                    list.entry(&format_args!("{{ fn: \"{name}\", file: \"{directory}/{file}\", line: {number} }}"))
                }
                (Some(name), None) => list.entry(&format_args!("{{ fn: \"{name}\" }}")),
                (None, _) => continue,
            };
        }
        list.finish()
    };
}
