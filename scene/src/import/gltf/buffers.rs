//! Buffers and buffer views: in the GLB, beside it, in a URI, or packed by meshoptimizer.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, anyhow, bail, ensure};
use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use meshopt::ffi;
use percent_encoding::percent_decode_str;

use super::schema::{Document, Meshopt, item};
use crate::import::neighbours::Neighbours;
use crate::import::scanner::quoted;
use crate::limits;

type Lazy = OnceLock<Result<Vec<u8>>>;

/// Reads each buffer and unpacks each view when it is first needed.
pub struct Buffers<'a> {
    pub document: &'a Document,
    neighbours: Arc<Neighbours>,
    glb_chunk: Option<&'a [u8]>,
    buffers: Vec<Lazy>,
    unpacked_views: Vec<Lazy>,
}

impl<'a> Buffers<'a> {
    pub fn new(
        document: &'a Document,
        neighbours: Arc<Neighbours>,
        glb_chunk: Option<&'a [u8]>,
    ) -> Self {
        let buffers = document.buffers.iter().map(|_| Lazy::new()).collect();
        let unpacked_views = document.buffer_views.iter().map(|_| Lazy::new()).collect();
        Self { document, neighbours, glb_chunk, buffers, unpacked_views }
    }

    pub fn view(&self, index: usize) -> Result<&[u8]> {
        let view = item(&self.document.buffer_views, index, "buffer view")?;
        match &view.extensions.meshopt {
            None => self.range(view.buffer, view.byte_offset, view.byte_length),
            Some(packing) => once(&self.unpacked_views[index], || {
                let packed =
                    self.range(packing.buffer, packing.byte_offset, packing.byte_length)?;
                unpack(packed, packing)
            }),
        }
        .with_context(|| format!("buffer view {index}"))
    }

    fn range(&self, index: usize, offset: usize, length: usize) -> Result<&[u8]> {
        let bytes = match &item(&self.document.buffers, index, "buffer")?.uri {
            None => self.glb_chunk.with_context(|| format!("buffer {index} has no data"))?,
            Some(uri) => once(&self.buffers[index], || self.resource(uri))
                .with_context(|| format!("buffer {}", quoted(&*resource_name(uri))))?,
        };
        let end = offset.saturating_add(length);
        bytes.get(offset..end).with_context(|| {
            format!("buffer {index} is truncated: it has {} bytes, not {end}", bytes.len())
        })
    }

    /// The bytes that a URI stands for.
    pub fn resource(&self, uri: &str) -> Result<Vec<u8>> {
        if let Some(data) = uri.strip_prefix("data:") {
            let (kind, payload) = data.split_once(',').context("its data URI has no comma")?;
            let payload: Cow<[u8]> = percent_decode_str(payload).into();
            if !kind.ends_with(";base64") {
                return Ok(payload.into_owned());
            }
            let any_padding = DecodePaddingMode::Indifferent;
            let config = GeneralPurposeConfig::new().with_decode_padding_mode(any_padding);
            let engine = GeneralPurpose::new(&base64::alphabet::STANDARD, config);
            return engine.decode(payload).context("its base64 data is damaged");
        }
        // Some exporters leave a "%" in a name as it is.
        let opened = self.neighbours.open(&resource_name(uri));
        opened.or_else(|error| self.neighbours.open(uri).map_err(|_| error))?.raw().into_bytes()
    }
}

/// A URI as a person would name it.
pub fn resource_name(uri: &str) -> Cow<'_, str> {
    if uri.starts_with("data:") {
        "data:…".into()
    } else {
        percent_decode_str(uri).decode_utf8_lossy()
    }
}

fn once(cell: &Lazy, read: impl FnOnce() -> Result<Vec<u8>>) -> Result<&[u8]> {
    cell.get_or_init(read).as_deref().map_err(|error| anyhow!("{error:#}"))
}

fn unpack(packed: &[u8], packing: &Meshopt) -> Result<Vec<u8>> {
    let &Meshopt { count, byte_stride: stride, .. } = packing;
    let (mode, filter) = (packing.mode.as_str(), packing.filter.as_str());
    let decode = match (mode, stride) {
        ("ATTRIBUTES", 4..=256) if stride % 4 == 0 => ffi::meshopt_decodeVertexBuffer,
        ("TRIANGLES", 2 | 4) if count % 3 == 0 => ffi::meshopt_decodeIndexBuffer,
        ("INDICES", 2 | 4) => ffi::meshopt_decodeIndexSequence,
        _ => bail!("meshopt mode {} cannot hold {count} items of {stride} bytes", quoted(mode)),
    };
    let unfilter: Option<unsafe extern "C" fn(_, _, _)> = match (filter, stride) {
        ("NONE", _) => None,
        ("OCTAHEDRAL", 4 | 8) => Some(ffi::meshopt_decodeFilterOct),
        ("QUATERNION", 8) => Some(ffi::meshopt_decodeFilterQuat),
        ("COLOR", 4 | 8) => Some(ffi::meshopt_decodeFilterColor),
        ("EXPONENTIAL", 4..) => Some(ffi::meshopt_decodeFilterExp),
        _ => bail!("meshopt filter {} cannot take items of {stride} bytes", quoted(filter)),
    };
    let size = count.saturating_mul(stride);
    limits::UNPACKED_BYTES.check_with_memory(size, 2)?;
    let mut words = vec![0u32; size.div_ceil(4)];
    let output = words.as_mut_ptr().cast();
    // SAFETY: the crate's safe wrappers need the stride at compile time. `output` is aligned and
    // holds `count * stride` bytes, the matches above enforce each function's rules for counts
    // and strides, and the decoders are documented as safe on untrusted input.
    unsafe {
        let status = decode(output, count, stride, packed.as_ptr(), packed.len());
        ensure!(status == 0, "its meshopt data is truncated or damaged");
        if let Some(unfilter) = unfilter {
            unfilter(output, count, stride);
        }
    }
    Ok(bytemuck::cast_slice(&words)[..size].to_vec())
}
