//! CIF 1.1's syntax: tags, values, loops and blocks.

use anyhow::{Context, Result};

#[derive(Clone, Copy, PartialEq)]
pub enum Token<'a> {
    Block,
    Loop,
    Tag(&'a [u8]),
    Value(&'a [u8]),
    End,
}

pub struct Tokens<'a> {
    text: &'a [u8],
    at: usize,
    /// The token that has been read and not yet used.
    pub current: Token<'a>,
    start_of_current: usize,
}

fn is_line_end(byte: u8) -> bool {
    byte == b'\n' || byte == b'\r'
}

impl<'a> Tokens<'a> {
    /// Call `advance` for the first token.
    pub fn new(text: &'a [u8]) -> Self {
        Self { text, at: 0, current: Token::End, start_of_current: 0 }
    }

    /// The line on which the last token that was used ends.
    pub fn line(&self) -> usize {
        let before = self.text[..self.start_of_current].trim_ascii_end();
        let count = |ending| memchr::memchr_iter(ending, before).count();
        count(b'\n').max(count(b'\r')) + 1
    }

    #[inline]
    pub fn advance(&mut self) -> Result<()> {
        let mut rest = self.text[self.at..].trim_ascii_start();
        while rest.first() == Some(&b'#') {
            rest = rest[memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len())..]
                .trim_ascii_start();
        }
        let start = self.text.len() - rest.len();
        self.start_of_current = start;
        let length;
        (self.current, length) = match rest.first() {
            None => (Token::End, 0),
            Some(b';') if start == 0 || is_line_end(self.text[start - 1]) => {
                let mut ends = memchr::memchr_iter(b';', rest).skip(1);
                let end = ends.find(|&at| is_line_end(rest[at - 1]));
                let end = end.context("the file is truncated: a text field has no end")?;
                (Token::Value(rest[1..end].trim_ascii()), end + 1)
            }
            Some(&quote @ (b'\'' | b'"')) => {
                // A quote closes only before a space, so that O5' needs no escape.
                let closes = |at: usize| {
                    rest[at] == quote && rest.get(at + 1).is_none_or(u8::is_ascii_whitespace)
                };
                let mut line = (1..rest.len()).take_while(|&at| !is_line_end(rest[at]));
                let end = line.find(|&at| closes(at)).context("a quoted value has no end")?;
                (Token::Value(&rest[1..end]), end + 1)
            }
            Some(_) => {
                let length = rest.iter().position(u8::is_ascii_whitespace).unwrap_or(rest.len());
                (classify(&rest[..length]), length)
            }
        };
        self.at = start + length;
        Ok(())
    }
}

#[inline]
fn classify(word: &[u8]) -> Token<'_> {
    match word {
        [b'_', ..] => Token::Tag(word),
        [_, _, _, _, b'_'] if word.eq_ignore_ascii_case(b"loop_") => Token::Loop,
        [_, _, _, _, b'_', ..] if word[..4].eq_ignore_ascii_case(b"data") => Token::Block,
        _ => Token::Value(word),
    }
}
