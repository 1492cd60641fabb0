//! What shaders see of streaming: `glsl/octree/pages.glsl`.

use farhaze_vk_core::{Buffer, Gpu, Resource, TexelBuffer, vk};

use crate::error::Error;

/// The table of pages that shaders read, and the requests that they write.
pub(crate) struct PageTable {
    pub(super) starts: TexelBuffer,
    pub(super) requests: Buffer,
}

impl PageTable {
    pub fn new(gpu: &Gpu, pages: usize) -> Result<Self, Error> {
        let words = |name| Buffer::zeroed(gpu, name, 4 * pages.max(1) as u64);
        let name = "octree/page table";
        let starts = TexelBuffer::new(name, &words(name)?, vk::Format::R32_UINT)?;
        Ok(Self { starts, requests: words("octree/page requests")? })
    }

    pub fn bytes(&self) -> u64 {
        2 * self.requests.size()
    }

    pub fn bindings(&self) -> [(&'static str, Resource<'_>); 2] {
        [("page_table", (&self.starts).into()), ("page_requests", (&self.requests).into())]
    }
}
