//! Address lookup in a DWARF line table. Versions above 4 come only from C objects, and are skipped.
use super::{c, c_bytes};
use core::intrinsics::{offset, read, transmute};

pub struct Line { pub directory: &'static str, pub file: &'static str, pub number: usize }

struct Reader(*const u8);

impl Reader {
    fn skip(&mut self, count: usize) { self.0 = unsafe { offset(self.0, count as isize) } }
    fn byte(&mut self) -> usize {
        self.skip(1);
        unsafe { *offset(self.0, -1) as usize }
    }
    fn word(&mut self) -> usize {
        self.skip(4);
        unsafe { read(offset(self.0, -4) as *const u32) as usize }
    }
    /// LEB128.
    fn number(&mut self, is_signed: bool) -> isize {
        let (mut value, mut shift) = (0, 0);
        loop {
            let byte = self.byte() as isize;
            value |= (byte & 127) << shift;
            shift += 7;
            if byte < 128 { return if is_signed && byte >= 64 { value | -1 << shift } else { value }; }
        }
    }
    fn text(&mut self) -> &'static str {
        let start = self.0;
        unsafe {
            self.skip(c::strlen(start) + 1);
            transmute(c_bytes(start))
        }
    }
}

pub unsafe fn find_line(table: *const u8, size: usize, address: usize) -> Option<Line> {
    let mut unit = Reader(table);
    while (unit.0 as usize) < table as usize + size {
        let length = unit.word();
        let start = Reader(unit.0);
        unit.skip(length);
        if length == 0 { break; }
        if let Some(line) = search_unit(start, unit.0 as usize, address) { return Some(line); }
    }
    None
}

fn search_unit(mut header: Reader, end: usize, target_address: usize) -> Option<Line> {
    let version = header.byte();
    if version > 4 { return None; }
    header.skip(1);
    let header_length = header.word();
    let mut program = Reader(header.0);
    program.skip(header_length);
    header.skip(if version == 4 { 3 } else { 2 });
    let (line_base, line_range, first_special) = (header.byte() as i8 as isize, header.byte(), header.byte());
    let operand_counts = header.0;
    header.skip(first_special - 1);
    let (mut address, mut file, mut line) = (0, 1, 1);
    let (mut row_address, mut row_file, mut row_line) = (!0, 0, 0);
    while (program.0 as usize) < end {
        let opcode = program.byte();
        let mut ends_sequence = false;
        match opcode {
            _ if opcode >= first_special => {
                address += (opcode - first_special) / line_range;
                line += line_base + ((opcode - first_special) % line_range) as isize;
            }
            EXTENDED => {
                let length = program.number(false) as usize;
                let kind = program.byte();
                if kind == SET_ADDRESS { address = unsafe { read(program.0 as *const usize) } }
                program.skip(length - 1);
                ends_sequence = kind == END_SEQUENCE;
            }
            ADVANCE_ADDRESS => address += program.number(false) as usize,
            ADVANCE_LINE => line += program.number(true),
            SET_FILE => file = program.number(false),
            ADD_CONSTANT => address += (255 - first_special) / line_range,
            ADVANCE_FIXED => address += program.byte() | program.byte() << 8,
            _ => {
                let mut left = unsafe { *offset(operand_counts, opcode as isize - 1) };
                while left > 0 {
                    program.number(false);
                    left -= 1;
                }
            }
        }
        if opcode < first_special && opcode != COPY && !ends_sequence { continue; }
        if row_address <= target_address && target_address < address {
            return Some(resolve_file_name(header, row_file, row_line as usize));
        }
        (row_address, row_file, row_line) = (address, file, line);
        if ends_sequence { (row_address, file, line) = (!0, 1, 1) }
    }
    None
}

const EXTENDED: usize = 0;
const COPY: usize = 1;
const ADVANCE_ADDRESS: usize = 2;
const ADVANCE_LINE: usize = 3;
const SET_FILE: usize = 4;
const ADD_CONSTANT: usize = 8;
const ADVANCE_FIXED: usize = 9;
const END_SEQUENCE: usize = 1;
const SET_ADDRESS: usize = 2;

/// Directory and file indices start at 1.
fn resolve_file_name(mut directories: Reader, mut file: isize, number: usize) -> Line {
    let mut files = Reader(directories.0);
    while files.text().len() != 0 {}
    let (mut line, mut directory) = (Line { directory: ".", file: "", number }, 0);
    while file > 0 {
        line.file = files.text();
        directory = files.number(false);
        let _time_and_size = (files.number(false), files.number(false));
        file -= 1;
    }
    while directory > 0 {
        line.directory = directories.text();
        directory -= 1;
    }
    line
}
