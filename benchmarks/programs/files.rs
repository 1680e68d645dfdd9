//! Buffered writing and reading of a temporary file.
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};

fn main() -> io::Result<()> {
    let path = std::env::temp_dir().join(format!("rbuild-benchmark-{}", std::process::id()));
    let mut writer = BufWriter::new(File::create(&path)?);
    for n in 0..300_000 {
        writeln!(writer, "line {n}")?;
    }
    writer.flush()?;
    let mut longest = 0;
    for line in BufReader::new(File::open(&path)?).lines() {
        longest = longest.max(line?.len());
    }
    let mut sum = 0u64;
    for byte in BufReader::new(File::open(&path)?).bytes() {
        sum += byte? as u64;
    }
    println!("{longest} {sum} {}", fs::read_to_string(&path)?.len());
    fs::remove_file(path)
}
