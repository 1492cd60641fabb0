//! Opens files, and hands them to the readers as bytes, lines, words and numbers.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::limits;

pub const TRUNCATED: &str = "the file is truncated: it ends sooner than it says";

pub trait Stream: Read + Seek + Send + Sync {}
impl<T: Read + Seek + Send + Sync> Stream for T {}

/// A file's bytes, with any gzip wrapping removed.
pub struct InputFile {
    pub stream: Box<dyn Stream>,
    pub size: u64,
}

pub fn open(path: &Path) -> Result<InputFile> {
    // Opening a pipe or a device could wait, or read, for ever.
    let metadata = path.metadata()?;
    ensure!(!metadata.is_dir(), "it is a folder; name a file in it");
    ensure!(metadata.is_file(), "it is not an ordinary file");
    let mut opened = InputFile { stream: Box::new(File::open(path)?), size: metadata.len() };
    let start = opened.peek(32)?;
    ensure!(
        !start.starts_with(b"version https://git-lfs"),
        "it is only a Git LFS pointer; run `git lfs pull` to get the file"
    );
    if !start.starts_with(&[0x1f, 0x8b, 8]) {
        return Ok(opened);
    }
    let mut bytes = Vec::new();
    let mut unpacked =
        flate2::read::MultiGzDecoder::new(opened.stream).take(limits::UNPACKED_BYTES.most);
    unpacked.read_to_end(&mut bytes).context("its gzip data is truncated or damaged")?;
    limits::UNPACKED_BYTES.check(bytes.len() + unpacked.into_inner().read(&mut [0])?)?;
    Ok(InputFile { size: bytes.len() as u64, stream: Box::new(Cursor::new(bytes)) })
}

impl InputFile {
    /// Up to `count` bytes from its start.
    pub fn peek(&mut self, count: u64) -> Result<Vec<u8>> {
        let mut start = Vec::new();
        self.stream.by_ref().take(count).read_to_end(&mut start)?;
        self.stream.rewind()?;
        Ok(start)
    }

    /// UTF-8 for a file with a byte-order mark; any other passes unchanged.
    pub fn decoded(self) -> Scanner {
        let mut decoder = DecodeReaderBytesBuilder::new();
        Scanner::new(decoder.utf8_passthru(true).strip_bom(true).build(self.stream), self.size)
    }

    /// The bytes as they are.
    pub fn raw(self) -> Scanner {
        Scanner::new(self.stream, self.size)
    }
}

/// A window that moves through a file, so that the whole never has to be in memory.
pub struct Scanner {
    reader: Box<dyn Read>,
    window: Vec<u8>,
    start: usize,
    end: usize,
    /// The file's size in bytes.
    pub size: u64,
    /// The number of the last line read, from 1.
    pub line_number: usize,
    /// Whether the last line read ran into the end of the file.
    pub line_was_cut: bool,
}

impl Scanner {
    fn new(reader: impl Read + 'static, size: u64) -> Self {
        let (reader, window) = (Box::new(reader), vec![0; size.clamp(64, 1 << 18) as usize]);
        Self { reader, window, start: 0, end: 0, size, line_number: 0, line_was_cut: false }
    }

    /// The whole file at once.
    pub fn into_bytes(mut self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(self.size as usize)?;
        self.reader.read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// The bytes that have been read from the file and not yet taken.
    pub fn window(&self) -> &[u8] {
        &self.window[self.start..self.end]
    }

    /// Reads more into the window; false at the end of the file.
    #[cold]
    pub fn refill(&mut self) -> Result<bool> {
        self.window.copy_within(self.start..self.end, 0);
        (self.start, self.end) = (0, self.end - self.start);
        if self.end == self.window.len() {
            limits::LINE_BYTES.check(self.end + 1)?;
            self.window.resize(2 * self.end, 0);
        }
        let mut room = &mut self.window[self.end..];
        let count = io::copy(&mut self.reader.by_ref().take(room.len() as u64), &mut room)?;
        self.end += count as usize;
        Ok(count > 0)
    }

    /// The next `count` bytes.
    #[inline]
    pub fn take(&mut self, count: usize) -> Result<&[u8]> {
        while self.end - self.start < count {
            ensure!(self.refill()?, TRUNCATED);
        }
        self.start += count;
        Ok(&self.window[self.start - count..self.start])
    }

    /// The next line without its ending, which may be LF, CRLF or CR.
    #[inline]
    pub fn line(&mut self) -> Result<Option<&[u8]>> {
        let (length, ending) = loop {
            let rest = &self.window[self.start..self.end];
            let (held, found) = (rest.len(), memchr::memchr2(b'\n', b'\r', rest));
            match found.map(|at| (at, &rest[at..])) {
                Some((at, [b'\r', b'\n', ..])) => break (at, 2),
                Some((at, [b'\n', ..] | [_, _, ..])) => break (at, 1),
                _ => {}
            }
            if !self.refill()? {
                match found {
                    Some(at) => break (at, 1),
                    None if held == 0 => return Ok(None),
                    None => break (held, 0),
                }
            }
        };
        let line = self.start..self.start + length;
        self.start = line.end + ending;
        self.line_number += 1;
        self.line_was_cut = ending == 0;
        Ok(Some(&self.window[line]))
    }

    /// Calls `read` with each remaining line, and adds the line's number to an error.
    pub fn for_each_line(&mut self, mut read: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        while let Some(line) = self.line()? {
            read(line).map_err(|error| self.locate(error))?;
        }
        Ok(())
    }

    /// Says that `error` is about the last line read.
    pub fn locate(&self, error: anyhow::Error) -> anyhow::Error {
        let cut = if self.line_was_cut { ", where the file may be truncated" } else { "" };
        error.context(format!("line {}{cut}", self.line_number))
    }
}

/// The words of a line.
#[derive(Clone, Copy)]
pub struct Words<'a>(pub &'a [u8]);

impl<'a> Iterator for Words<'a> {
    type Item = &'a [u8];

    #[inline]
    fn next(&mut self) -> Option<&'a [u8]> {
        let rest = self.0.trim_ascii_start();
        let length = rest.iter().position(u8::is_ascii_whitespace).unwrap_or(rest.len());
        let word;
        (word, self.0) = rest.split_at(length);
        (length > 0).then_some(word)
    }
}

impl Words<'_> {
    /// The next word as a number.
    #[inline]
    pub fn number(&mut self) -> Result<f64> {
        let rest = self.0.trim_ascii_start();
        if let Ok((value, length)) = fast_float2::parse_partial(rest)
            && rest.get(length).is_none_or(u8::is_ascii_whitespace)
        {
            self.0 = &rest[length..];
            return Ok(value);
        }
        number(self.next().context("a number is missing")?)
    }

    pub fn numbers<const N: usize>(&mut self) -> Result<[f64; N]> {
        let mut values = [0.0; N];
        for value in &mut values {
            *value = self.number()?;
        }
        Ok(values)
    }

    /// What is left of the line, as text.
    pub fn rest(&self) -> String {
        String::from_utf8_lossy(self.0.trim_ascii()).into_owned()
    }

    pub fn is_empty(&self) -> bool {
        self.0.trim_ascii_start().is_empty()
    }
}

pub fn number(word: &[u8]) -> Result<f64> {
    if let Ok(value) = fast_float2::parse(word) {
        return Ok(value);
    }
    // Microsoft's C library prints "1.#QNAN", "-1.#IND" and "-nan(ind)".
    let unsigned = word.strip_prefix(b"-").unwrap_or(word);
    if unsigned.starts_with(b"1.#") || unsigned.starts_with(b"nan(") {
        return Ok(f64::NAN);
    }
    if word.contains(&b',') {
        bail!("{} is not a number: write a decimal point, and no commas", quoted(word));
    }
    Err(anyhow!("{} is not a number", quoted(word)))
}

/// A file's own text, made fit for a message: in quotes, on one line and of modest length.
pub fn quoted(text: impl AsRef<[u8]>) -> String {
    let text = text.as_ref();
    let shown = String::from_utf8_lossy(&text[..text.len().min(200)]);
    let shown = shown.replace(char::is_control, "\u{fffd}");
    format!("\"{shown}{}\"", if text.len() > 200 { "…" } else { "" })
}
