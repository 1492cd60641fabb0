//! Typed elements in a buffer view, checked once and then read in any order.

use std::borrow::Cow;

use anyhow::{Context, Result, bail, ensure};

use super::buffers::Buffers;
use super::schema::{self, Sparse, item};
use crate::import::scanner::quoted;
use crate::limits;

/// An accessor with no view is all zeros, so the file's size says nothing about its count.
const MOST_IMPLIED_ELEMENTS: usize = 1 << 24;

#[derive(Clone, Copy, PartialEq)]
enum Component {
    I8,
    U8,
    I16,
    U16,
    U32,
    F32,
}

impl Component {
    fn of(code: u32) -> Result<Self> {
        Ok(match code {
            5120 => Self::I8,
            5121 => Self::U8,
            5122 => Self::I16,
            5123 => Self::U16,
            // Signed 32-bit indices are not allowed, but some exporters write them.
            5124 | 5125 => Self::U32,
            5126 => Self::F32,
            _ => bail!("{code} is not a component type"),
        })
    }

    fn size(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::U32 | Self::F32 => 4,
        }
    }

    /// What turns it into a number from -1 or 0 to 1.
    fn normalizer(self) -> f64 {
        1.0 / match self {
            Self::I8 => 127.0,
            Self::U8 => 255.0,
            Self::I16 => 32767.0,
            Self::U16 => 65535.0,
            Self::U32 | Self::F32 => 1.0,
        }
    }

    #[inline]
    fn read(self, bytes: &[u8]) -> f64 {
        let word = || [bytes[0], bytes[1], bytes[2], bytes[3]];
        match self {
            Self::I8 => (bytes[0] as i8).into(),
            Self::U8 => bytes[0].into(),
            Self::I16 => i16::from_le_bytes([bytes[0], bytes[1]]).into(),
            Self::U16 => u16::from_le_bytes([bytes[0], bytes[1]]).into(),
            Self::U32 => u32::from_le_bytes(word()).into(),
            Self::F32 => f32::from_le_bytes(word()).into(),
        }
    }
}

pub struct Accessor<'a> {
    pub count: usize,
    bytes: Cow<'a, [u8]>,
    stride: usize,
    component: Component,
    width: usize,
    scale: f64,
}

impl<'a> Accessor<'a> {
    pub fn new(buffers: &'a Buffers, index: usize) -> Result<Self> {
        let written = item(&buffers.document.accessors, index, "accessor")?;
        Self::check(buffers, written).with_context(|| format!("accessor {index}"))
    }

    /// Values that Draco decoded, in the units of the accessor that describes them.
    pub fn decoded(values: Vec<f32>, width: usize, written: &schema::Accessor) -> Result<Self> {
        let scale = scale(written)?;
        let (count, bytes) = (values.len() / width, bytemuck::cast_slice(&values).to_vec().into());
        Ok(Self { count, bytes, stride: 4 * width, component: Component::F32, width, scale })
    }

    fn check(buffers: &'a Buffers, written: &schema::Accessor) -> Result<Self> {
        let (count, component) = (written.count, Component::of(written.component_type)?);
        let width = width(written)?;
        let size = width * component.size();
        let (bytes, stride) = match written.buffer_view {
            Some(view) => {
                let stride = item(&buffers.document.buffer_views, view, "buffer view")?.byte_stride;
                let stride = if stride == 0 { size } else { stride };
                ensure!(stride >= size, "its elements of {size} bytes are only {stride} apart");
                let bytes = elements(buffers.view(view)?, written.byte_offset, count, stride, size);
                (Cow::Borrowed(bytes?), stride)
            }
            None => {
                ensure!(count <= MOST_IMPLIED_ELEMENTS, "it has {count} elements but no data");
                (Cow::Owned(vec![0; count * size]), size)
            }
        };
        limits::ELEMENTS.check(count)?;
        let mut accessor = Self { count, bytes, stride, component, width, scale: scale(written)? };
        if let Some(sparse) = &written.sparse {
            accessor.substitute(buffers, sparse).context("its sparse part")?;
        }
        Ok(accessor)
    }

    fn substitute(&mut self, buffers: &Buffers, sparse: &Sparse) -> Result<()> {
        let index_type = Component::of(sparse.indices.component_type)?;
        let size = self.width * self.component.size();
        let chunks = |part: &schema::SparsePart, size| -> Result<_> {
            let view = buffers.view(part.buffer_view)?;
            Ok(elements(view, part.byte_offset, sparse.count, size, size)?.chunks(size))
        };
        let indices = chunks(&sparse.indices, index_type.size())?;
        for (index, value) in indices.zip(chunks(&sparse.values, size)?) {
            let index = index_type.read(index) as usize;
            ensure!(index < self.count, "index {index} is out of range for {} items", self.count);
            self.bytes.to_mut()[index * self.stride..][..size].copy_from_slice(value);
        }
        Ok(())
    }

    /// Reads integers as shares of their range, whatever the file says.
    pub fn always_normalized(self) -> Self {
        let scale = if self.scale == 1.0 { self.component.normalizer() } else { self.scale };
        Self { scale, ..self }
    }

    /// An element, with ones for the components that it lacks.
    #[inline]
    pub fn get<const N: usize>(&self, index: usize) -> [f64; N] {
        let element = &self.bytes[index * self.stride..];
        std::array::from_fn(|i| {
            if i < self.width {
                self.component.read(&element[i * self.component.size()..]) * self.scale
            } else {
                1.0
            }
        })
    }

    /// Its elements as vertex indices.
    pub fn indices(&self) -> Vec<u32> {
        let elements = self.bytes.chunks(self.stride);
        elements.map(|element| self.component.read(element) as i64 as u32).collect()
    }
}

/// How many components an element has.
pub fn width(written: &schema::Accessor) -> Result<usize> {
    let shapes = ["SCALAR", "VEC2", "VEC3", "VEC4"];
    let position = shapes.iter().position(|&shape| shape == written.shape);
    Ok(1 + position.with_context(|| format!("its type cannot be {}", quoted(&written.shape)))?)
}

fn scale(written: &schema::Accessor) -> Result<f64> {
    let component = Component::of(written.component_type)?;
    Ok(if written.normalized { component.normalizer() } else { 1.0 })
}

fn elements(view: &[u8], offset: usize, count: usize, stride: usize, size: usize) -> Result<&[u8]> {
    let last = count.checked_sub(1).map(|last| last.saturating_mul(stride));
    let length = last.map_or(0, |last| last.saturating_add(size));
    view.get(offset..offset.saturating_add(length)).with_context(|| {
        format!("its view of {} bytes is too small to hold {count} elements", view.len())
    })
}
