//! Images and their views.

mod desc;

use std::ops::Range;
use std::sync::Arc;

use ash::vk;
use bytemuck::{NoUninit, Pod};

pub use self::desc::{ImageDesc, ImageKind, Region};
pub(crate) use self::desc::{byte_size, texel_size};
use self::desc::{copy_of, subresources};
use crate::lifetime::{Object, Upload};
use crate::memory::Memory;
use crate::recorder::transition;
use crate::{Buffer, Error, Gpu, MemoryLocation, MemoryRequest, Resource, Result, Sampler};

const READ_BAND_BYTES: usize = 8 << 20;

/// A shared handle to an image, or to a view of part of one.
#[derive(Clone)]
pub struct Image {
    view: Arc<Object<vk::ImageView>>,
    storage: Arc<Storage>,
    desc: ImageDesc,
    first_mip: u32,
    first_layer: u32,
}

struct Storage {
    _upload: Option<Upload>,
    /// `None` for a host's image.
    owned: Option<Arc<(Object<vk::Image>, Memory)>>,
    raw: vk::Image,
    layout: vk::ImageLayout,
    name: String,
}

impl Image {
    /// An image with no defined contents. Fails if the device does not support `desc`.
    pub fn new(gpu: &Gpu, name: &str, desc: ImageDesc) -> Result<Self> {
        Self::create(gpu, name, desc, None)
    }

    /// An image whose first level holds `texels`: x fastest, then y, then layers or depth.
    pub fn with_data<T: NoUninit>(
        gpu: &Gpu,
        name: &str,
        desc: ImageDesc,
        texels: &[T],
    ) -> Result<Self> {
        assert_eq!(
            size_of_val(texels) as u64,
            byte_size(desc.format, desc.size),
            "the texels of {name}"
        );
        Self::create(gpu, name, desc, Some(Buffer::staging(gpu, bytemuck::cast_slice(texels))?))
    }

    /// A view of a host's image, which stays the host's.
    ///
    /// # Safety
    /// `raw` is an image of this device as `desc` describes it. It outlives the frames that use this
    /// view, and is in `layout` whenever their commands run. Storage needs `GENERAL`.
    pub unsafe fn adopt(
        gpu: &Gpu,
        name: &str,
        raw: vk::Image,
        desc: ImageDesc,
        layout: vk::ImageLayout,
    ) -> Result<Self> {
        let storage = Storage { _upload: None, owned: None, raw, layout, name: name.into() };
        Self::view_of(gpu, Arc::new(storage), desc, 0, 0)
    }

    fn create(gpu: &Gpu, name: &str, desc: ImageDesc, staging: Option<Buffer>) -> Result<Self> {
        let info = vk::ImageCreateInfo::default()
            .image_type(if desc.kind == ImageKind::Volume {
                vk::ImageType::TYPE_3D
            } else {
                vk::ImageType::TYPE_2D
            })
            .format(desc.format)
            .extent(desc.extent(desc.size))
            .mip_levels(desc.mips)
            .array_layers(desc.layers())
            .samples(vk::SampleCountFlags::from_raw(desc.samples))
            .usage(desc.usage);
        check_support(gpu, name, &desc, &info)?;
        let device = gpu.device();
        // SAFETY: the device supports `info`, and the memory meets the image's requirements.
        let (object, memory) = unsafe {
            let object = Object::new(gpu, name, device.create_image(&info, None)?);
            let requirements = device.get_image_memory_requirements(object.raw);
            let memory = Memory::new(
                gpu,
                &MemoryRequest {
                    name,
                    requirements,
                    location: MemoryLocation::GpuOnly,
                    is_buffer: false,
                },
            )?;
            device.bind_image_memory(object.raw, memory.block().memory, memory.block().offset)?;
            (object, memory)
        };
        let (raw, layout, range) =
            (object.raw, vk::ImageLayout::GENERAL, subresources(&desc, 0, 0));
        let owned = Arc::new((object, memory));
        let held = owned.clone();
        // SAFETY: the staging buffer fills the first level.
        let upload = Upload::new(gpu, move |device, commands| unsafe {
            let (raw, mut from) = (held.0.raw, vk::ImageLayout::UNDEFINED);
            if let Some(staging) = staging {
                let copy = copy_of(&desc, Region { mip: 0, offset: [0; 3], size: desc.size });
                let target = vk::ImageLayout::TRANSFER_DST_OPTIMAL;
                transition(device, commands, raw, range, from, target);
                device.cmd_copy_buffer_to_image(commands, staging.raw(), raw, target, &[copy]);
                from = target;
            }
            transition(device, commands, raw, range, from, layout);
        });
        let storage =
            Storage { _upload: Some(upload), owned: Some(owned), raw, layout, name: name.into() };
        Self::view_of(gpu, Arc::new(storage), desc, 0, 0)
    }

    fn view_of(
        gpu: &Gpu,
        storage: Arc<Storage>,
        desc: ImageDesc,
        first_mip: u32,
        first_layer: u32,
    ) -> Result<Self> {
        let info = vk::ImageViewCreateInfo::default()
            .image(storage.raw)
            .view_type(match desc.kind {
                ImageKind::Flat => vk::ImageViewType::TYPE_2D,
                ImageKind::Array => vk::ImageViewType::TYPE_2D_ARRAY,
                ImageKind::Volume => vk::ImageViewType::TYPE_3D,
            })
            .format(desc.format)
            .subresource_range(subresources(&desc, first_mip, first_layer));
        // SAFETY: callers keep the range within the image.
        let view = Object::new(gpu, &storage.name, unsafe {
            gpu.device().create_image_view(&info, None)?
        });
        Ok(Self { view: Arc::new(view), storage, desc, first_mip, first_layer })
    }

    /// A view of some mip levels.
    pub fn mips(&self, levels: Range<u32>) -> Result<Self> {
        assert!(!levels.is_empty() && levels.end <= self.desc.mips, "no mip levels {levels:?}");
        let desc = ImageDesc {
            size: self.desc.level_size(levels.start),
            mips: levels.len() as u32,
            ..self.desc
        };
        self.view(desc, levels.start, 0)
    }

    /// A 2D view of one layer of an array.
    pub fn layer(&self, layer: u32) -> Result<Self> {
        assert!(
            self.desc.kind == ImageKind::Array && layer < self.desc.layers(),
            "no layer {layer}"
        );
        let [width, height] = self.size();
        self.view(
            ImageDesc { kind: ImageKind::Flat, size: [width, height, 1], ..self.desc },
            0,
            layer,
        )
    }

    fn view(&self, desc: ImageDesc, mip: u32, layer: u32) -> Result<Self> {
        Self::view_of(
            &self.view.gpu,
            self.storage.clone(),
            desc,
            self.first_mip + mip,
            self.first_layer + layer,
        )
    }

    /// The image as a `sampler2D` or its kin. Bound without this, it gets [`Sampler::NEAREST`].
    pub fn sampled(&self, sampler: Sampler) -> Resource<'_> {
        Resource::Image(self, sampler)
    }

    /// The shape of this view.
    pub fn desc(&self) -> &ImageDesc {
        &self.desc
    }

    /// Width and height.
    pub fn size(&self) -> [u32; 2] {
        [self.desc.size[0], self.desc.size[1]]
    }

    /// The whole of one level.
    pub fn region(&self, mip: u32) -> Region {
        Region { mip, offset: [0; 3], size: self.desc.level_size(mip) }
    }

    /// The memory that the whole image takes; none if it is a host's.
    pub fn bytes(&self) -> u64 {
        self.storage.owned.as_ref().map_or(0, |owned| owned.1.bytes)
    }

    /// The Vulkan image.
    pub fn raw(&self) -> vk::Image {
        self.storage.raw
    }

    /// The Vulkan view.
    pub fn raw_view(&self) -> vk::ImageView {
        self.view.raw
    }

    /// The layout that it is always in: `GENERAL`, unless it is a host's.
    pub fn layout(&self) -> vk::ImageLayout {
        self.storage.layout
    }

    /// Its first level once all that was submitted has run. This submits and waits; within a frame,
    /// use [`Recorder::read_image`](crate::Recorder::read_image).
    pub fn read<T: Pod>(&self) -> Result<Vec<T>> {
        let ImageDesc { format, size: [width, height, depth], .. } = self.desc;
        let row_bytes = byte_size(format, [width, 1, depth]) as usize;
        // Memory that both sides can reach is slow to allocate, so bands of rows take turns in it.
        let rows = if depth == 1 { (READ_BAND_BYTES / row_bytes).max(1) } else { height as usize };
        let bytes = row_bytes * height as usize;
        let mut texels = bytemuck::zeroed_vec::<T>(bytes.div_ceil(size_of::<T>()));
        let bands =
            bytemuck::cast_slice_mut::<T, u8>(&mut texels)[..bytes].chunks_mut(rows * row_bytes);
        for (band, top) in bands.zip((0..).step_by(rows)) {
            let size = [width, (band.len() / row_bytes) as u32, depth];
            let region = Region { mip: 0, offset: [0, top, 0], size };
            band.copy_from_slice(
                self.view.gpu.run(|rec| rec.read_image(self, region))??.finished(),
            );
        }
        Ok(texels)
    }

    pub(crate) fn subresources(&self) -> vk::ImageSubresourceRange {
        subresources(&self.desc, self.first_mip, self.first_layer)
    }

    /// Panics if `region` is not within this view.
    pub(crate) fn copy(&self, region: Region) -> vk::BufferImageCopy {
        let level = self.desc.level_size(region.mip);
        let fits = |axis: usize| {
            region.size[axis] > 0
                && region.offset[axis].saturating_add(region.size[axis]) <= level[axis]
        };
        assert!(
            region.mip < self.desc.mips && (0..3).all(fits),
            "{region:?} is not within {self:?}"
        );
        let mut copy = copy_of(&self.desc, region);
        copy.image_subresource.mip_level += self.first_mip;
        copy.image_subresource.base_array_layer += self.first_layer;
        copy
    }
}

impl std::fmt::Debug for Image {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} ({:?}, {:?})", self.storage.name, self.desc.format, self.desc.size)
    }
}

fn check_support(
    gpu: &Gpu,
    name: &str,
    desc: &ImageDesc,
    info: &vk::ImageCreateInfo,
) -> Result<()> {
    // SAFETY: the physical device belongs to the instance.
    let most = unsafe {
        gpu.0.instance.get_physical_device_image_format_properties(
            gpu.info().handle,
            info.format,
            info.image_type,
            info.tiling,
            info.usage,
            info.flags,
        )
    };
    let most = most.unwrap_or_default();
    let (extent, limit) = (info.extent, most.max_extent);
    let longest = extent.width.max(extent.height).max(extent.depth);
    let fits = [
        (extent.width, limit.width),
        (extent.height, limit.height),
        (extent.depth, limit.depth),
        (info.array_layers, most.max_array_layers),
        (info.mip_levels, u32::BITS - longest.leading_zeros()),
    ];
    if fits.iter().all(|(value, limit)| (1..=*limit).contains(value))
        && most.sample_counts.contains(info.samples)
    {
        return Ok(());
    }
    let ImageDesc { size: [x, y, z], format, usage, samples, mips, .. } = desc;
    Err(Error::Unsupported(format!(
        "the image {name}: {x}x{y}x{z} of {format:?}, with {samples} samples and {mips} levels, for {usage:?}"
    )))
}
