//! What a PLY file says that it holds.

use anyhow::{Context, Result, bail, ensure};

use crate::import::scanner::{Scanner, Words, quoted};

#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    Text,
    LittleEndian,
    BigEndian,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Number {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    F32,
    F64,
}

impl Number {
    fn named(name: Option<&[u8]>) -> Result<Self> {
        Ok(match name.unwrap_or_default() {
            b"char" | b"int8" => Self::I8,
            b"uchar" | b"uint8" => Self::U8,
            b"short" | b"int16" => Self::I16,
            b"ushort" | b"uint16" => Self::U16,
            b"int" | b"int32" => Self::I32,
            b"uint" | b"uint32" => Self::U32,
            b"float" | b"float32" => Self::F32,
            b"double" | b"float64" => Self::F64,
            other => bail!("{} is not a PLY type", quoted(other)),
        })
    }

    pub fn size(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::F64 => 8,
        }
    }

    /// Takes a number off the front of `bytes`.
    #[inline(always)]
    pub fn take<const BIG_ENDIAN: bool>(self, bytes: &mut &[u8]) -> Option<f64> {
        macro_rules! take {
            ($type:ty) => {{
                let first;
                (first, *bytes) = bytes.split_first_chunk()?;
                let read = if BIG_ENDIAN { <$type>::from_be_bytes } else { <$type>::from_le_bytes };
                Some(read(*first).into())
            }};
        }
        match self {
            Self::I8 => take!(i8),
            Self::U8 => take!(u8),
            Self::I16 => take!(i16),
            Self::U16 => take!(u16),
            Self::I32 => take!(i32),
            Self::U32 => take!(u32),
            Self::F32 => take!(f32),
            Self::F64 => take!(f64),
        }
    }
}

pub struct Property {
    /// In lower case.
    pub name: String,
    pub number: Number,
    /// For a list, the type of its length.
    pub length: Option<Number>,
}

pub struct Element {
    pub name: String,
    pub count: usize,
    pub properties: Vec<Property>,
}

impl Element {
    /// The position of the first property that has one of these names and is, or is not, a list.
    pub fn find(&self, names: &[&str], list: bool) -> Option<usize> {
        let fits = |p: &Property| p.length.is_some() == list && names.contains(&p.name.as_str());
        self.properties.iter().position(fits)
    }

    /// The positions of the first of these sets of properties that it has in full.
    pub fn find_set<const N: usize>(&self, sets: &[[&str; N]]) -> Option<[usize; N]> {
        let mut found = sets.iter().map(|set| set.map(|name| self.find(&[name], false)));
        found.find(|set| !set.contains(&None)).map(|set| set.map(Option::unwrap_or_default))
    }
}

pub struct Header {
    pub layout: Layout,
    pub elements: Vec<Element>,
    /// From MeshLab's `comment TextureFile` lines.
    pub textures: Vec<String>,
}

impl Header {
    pub fn read(source: &mut Scanner) -> Result<Self> {
        let mut first = source.line()?.map(<[u8]>::trim_ascii);
        while first == Some(b"") {
            first = source.line()?.map(<[u8]>::trim_ascii);
        }
        let is_ply = first.is_some_and(|line| line.eq_ignore_ascii_case(b"ply"));
        ensure!(is_ply, "it is not a PLY file: it does not begin with \"ply\"");
        let mut header = Self { layout: Layout::Text, elements: Vec::new(), textures: Vec::new() };
        loop {
            let line = source.line()?.context("the file is truncated: its header has no end")?;
            if line.trim_ascii() == b"end_header" {
                break;
            }
            header.add(Words(line)).map_err(|error| source.locate(error))?;
        }
        for element in &header.elements {
            let least_bytes = |property: &Property| match header.layout {
                Layout::Text => 2,
                _ => property.length.unwrap_or(property.number).size(),
            };
            let row: usize = element.properties.iter().map(least_bytes).sum();
            let (count, name, size) = (element.count, quoted(&element.name), source.size);
            let fits = count.saturating_mul(row.max(1)) as u64 <= size;
            ensure!(fits, "it is truncated: {size} bytes cannot hold {count} of element {name}");
        }
        Ok(header)
    }

    fn add(&mut self, mut words: Words) -> Result<()> {
        let lower = |word: Option<&[u8]>| Words(word.unwrap_or_default()).rest().to_lowercase();
        match words.next().unwrap_or_default() {
            b"format" => {
                self.layout = match words.next().unwrap_or_default() {
                    b"ascii" => Layout::Text,
                    b"binary_little_endian" => Layout::LittleEndian,
                    b"binary_big_endian" => Layout::BigEndian,
                    other => bail!("{} is not a PLY format", quoted(other)),
                }
            }
            b"element" => {
                let (name, count) = (lower(words.next()), lower(words.next()));
                let count = count
                    .parse()
                    .ok()
                    .with_context(|| format!("{} is not a count", quoted(&count)))?;
                self.elements.push(Element { name, count, properties: Vec::new() });
            }
            b"property" => {
                let element = self.elements.last_mut().context("a property has no element")?;
                let (mut kind, mut length) = (words.next(), None);
                if kind == Some(b"list") {
                    (length, kind) = (Some(Number::named(words.next())?), words.next());
                }
                let number = Number::named(kind)?;
                element.properties.push(Property { name: lower(words.next()), number, length });
            }
            b"comment" if lower(words.next()) == "texturefile" => self.textures.push(words.rest()),
            // Comments, with or without their keyword.
            _ => {}
        }
        Ok(())
    }
}
