//! Images and their views.

mod desc;

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use ash::vk::{self, ImageUsageFlags as Usage};
use bytemuck::NoUninit;

pub use self::desc::{ImageDesc, ImageKind, Region};
use crate::barrier::LayoutTransition;
use crate::buffer::Buffer;
use crate::error::{Error, Result};
use crate::format::{byte_size, texel_size};
use crate::gpu::{Gpu, Memory, MemoryLocation, MemoryRequest, Object, OpenFrame, PendingUpload};

const ANY_FRAME: u64 = u64::MAX;

/// A shared handle to an image, or to a view of part of one.
#[derive(Clone)]
pub struct Image {
    view: Arc<Object<vk::ImageView>>,
    whole: Arc<WholeImage>,
    desc: ImageDesc,
    /// Its first level and layer.
    first: [u32; 2],
}

struct WholeImage {
    _upload: Option<PendingUpload>,
    /// `None` for a host's image.
    owned: Option<Arc<(Object<vk::Image>, Memory)>>,
    raw: vk::Image,
    layout: vk::ImageLayout,
    name: String,
    /// A window's image is ours for one frame at a time.
    only_frame: AtomicU64,
}

impl Image {
    /// An image with no defined contents. Fails if the device does not support `desc`.
    pub fn new(gpu: &Gpu, name: &str, desc: ImageDesc) -> Result<Self> {
        Self::create(gpu, name, desc, vk::ImageLayout::GENERAL, None)
    }

    /// As [`Image::new`], for one that is drawn to and sampled but is no storage. It is never in the
    /// `GENERAL` layout, so a GPU can keep it compressed.
    pub fn target(gpu: &Gpu, name: &str, desc: ImageDesc) -> Result<Self> {
        assert!(
            desc.usage & (Usage::SAMPLED | Usage::STORAGE) == Usage::SAMPLED,
            "{name} is no target"
        );
        Self::create(gpu, name, desc, vk::ImageLayout::SHADER_READ_ONLY_OPTIMAL, None)
    }

    /// An image whose first level holds `texels`: x fastest, then y, then layers or depth.
    pub fn with_data<T: NoUninit>(
        gpu: &Gpu,
        name: &str,
        desc: ImageDesc,
        texels: &[T],
    ) -> Result<Self> {
        let bytes = byte_size(desc.format, desc.size);
        assert_eq!(size_of_val(texels) as u64, bytes, "the texels of {name}");
        let can_fill = desc.usage.contains(Usage::TRANSFER_DST) && desc.samples == 1;
        assert!(can_fill, "{name} cannot be copied to");
        let staging = Buffer::staging(gpu, bytemuck::cast_slice(texels))?;
        Self::create(gpu, name, desc, vk::ImageLayout::GENERAL, Some(staging))
    }

    /// A view of a host's image, which stays the host's.
    ///
    /// # Safety
    /// `raw` is an image of this device as `desc` describes it. It outlives every use of this view,
    /// frames included, and is in `layout` whenever their commands run. That layout allows whatever
    /// it is bound for: storage needs `GENERAL`.
    pub unsafe fn adopt(
        gpu: &Gpu,
        name: &str,
        raw: vk::Image,
        desc: ImageDesc,
        layout: vk::ImageLayout,
    ) -> Result<Self> {
        let (name, only_frame) = (name.into(), ANY_FRAME.into());
        let whole = WholeImage { _upload: None, owned: None, raw, layout, name, only_frame };
        Self::view_of(gpu, Arc::new(whole), desc, [0, 0])
    }

    fn create(
        gpu: &Gpu,
        name: &str,
        desc: ImageDesc,
        layout: vk::ImageLayout,
        staging: Option<Buffer>,
    ) -> Result<Self> {
        let is_volume = desc.kind == ImageKind::Volume;
        let info = vk::ImageCreateInfo::default()
            .image_type(if is_volume { vk::ImageType::TYPE_3D } else { vk::ImageType::TYPE_2D })
            .format(desc.format)
            .extent(desc.extent(desc.size))
            .mip_levels(desc.mips)
            .array_layers(desc.layers())
            .samples(vk::SampleCountFlags::from_raw(desc.samples))
            .usage(desc.usage);
        if !(is_well_formed(&desc) && is_supported(gpu, &info)) {
            let ImageDesc { size: [x, y, z], format, usage, samples, mips, .. } = desc;
            return Err(Error::Unsupported(format!(
                "the image {name}: {x}x{y}x{z} of {format:?}, with {samples} samples and {mips} levels, for {usage:?}"
            )));
        }
        if gpu.0.compiles_only {
            // SAFETY: no command or descriptor of such a device reaches Vulkan.
            return unsafe { Self::adopt(gpu, name, vk::Image::null(), desc, layout) };
        }
        let (device, location) = (gpu.device(), MemoryLocation::GpuOnly);
        // SAFETY: the device supports `info`, and the memory meets the image's requirements.
        let owned = unsafe {
            let object = Object::new(gpu, name, device.create_image(&info, None)?);
            let requirements = device.get_image_memory_requirements(object.raw);
            let request = MemoryRequest { name, requirements, location, is_buffer: false };
            let memory = Memory::new(gpu, &request)?;
            device.bind_image_memory(object.raw, memory.block().memory, memory.block().offset)?;
            Arc::new((object, memory))
        };
        let (raw, held, range) = (owned.0.raw, owned.clone(), desc.subresources([0, 0]));
        let (new, filled) = (vk::ImageLayout::UNDEFINED, vk::ImageLayout::TRANSFER_DST_OPTIMAL);
        let change = |layouts| Some(LayoutTransition { image: raw, range, layouts });
        let around = match staging {
            Some(_) => [change([new, filled]), change([filled, layout])],
            None => [None, change([new, layout])],
        };
        let upload = PendingUpload::new(gpu, around, move |device, commands| {
            let copy = [desc.copy(Region { mip: 0, offset: [0; 3], size: desc.size })];
            let (image, Some(staging)) = (held.0.raw, staging) else { return };
            // SAFETY: the staging buffer fills the first level.
            unsafe {
                device.cmd_copy_buffer_to_image(commands, staging.raw(), image, filled, &copy)
            };
        });
        let (_upload, name, only_frame) = (Some(upload), name.into(), ANY_FRAME.into());
        let whole = WholeImage { _upload, owned: Some(owned), raw, layout, name, only_frame };
        Self::view_of(gpu, Arc::new(whole), desc, [0, 0])
    }

    fn view_of(
        gpu: &Gpu,
        whole: Arc<WholeImage>,
        desc: ImageDesc,
        first: [u32; 2],
    ) -> Result<Self> {
        let info = vk::ImageViewCreateInfo::default()
            .image(whole.raw)
            .view_type(match desc.kind {
                ImageKind::Flat => vk::ImageViewType::TYPE_2D,
                ImageKind::Array => vk::ImageViewType::TYPE_2D_ARRAY,
                ImageKind::Volume => vk::ImageViewType::TYPE_3D,
            })
            .format(desc.format)
            .subresource_range(desc.subresources(first));
        let raw = match gpu.0.compiles_only {
            true => vk::ImageView::null(),
            // SAFETY: callers keep the range within the image.
            false => unsafe { gpu.device().create_image_view(&info, None)? },
        };
        let view = Arc::new(Object::new(gpu, &whole.name, raw));
        Ok(Self { view, whole, desc, first })
    }

    /// A view of some mip levels.
    pub fn mips(&self, levels: Range<u32>) -> Result<Self> {
        assert!(!levels.is_empty() && levels.end <= self.desc.mips, "no mip levels {levels:?}");
        let (size, mips) = (self.desc.level_size(levels.start), levels.len() as u32);
        self.view(ImageDesc { size, mips, ..self.desc }, levels.start, 0)
    }

    /// A 2D view of one layer of an array.
    pub fn layer(&self, layer: u32) -> Result<Self> {
        let ImageDesc { kind, size: [width, height, layers], .. } = self.desc;
        assert!(kind == ImageKind::Array && layer < layers, "no layer {layer}");
        let desc = ImageDesc { kind: ImageKind::Flat, size: [width, height, 1], ..self.desc };
        self.view(desc, 0, layer)
    }

    fn view(&self, desc: ImageDesc, mip: u32, layer: u32) -> Result<Self> {
        assert!(self.suits_frame(ANY_FRAME), "a window's image has no other views");
        let first = [self.first[0] + mip, self.first[1] + layer];
        Self::view_of(self.gpu(), self.whole.clone(), desc, first)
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
        self.whole.owned.as_ref().map_or(0, |owned| owned.1.bytes)
    }

    /// The Vulkan image.
    pub fn raw(&self) -> vk::Image {
        self.whole.raw
    }

    /// The Vulkan view.
    pub fn raw_view(&self) -> vk::ImageView {
        self.view.raw
    }

    /// Its layout between recordings: `GENERAL`, unless it is a host's or a [target](Image::target).
    pub fn layout(&self) -> vk::ImageLayout {
        self.whole.layout
    }

    pub(crate) fn gpu(&self) -> &Gpu {
        &self.view.gpu
    }

    pub(crate) fn restrict_to(&self, frame: &OpenFrame) {
        self.whole.only_frame.store(frame.serial, Ordering::Relaxed);
    }

    fn suits_frame(&self, serial: u64) -> bool {
        [ANY_FRAME, serial].contains(&self.whole.only_frame.load(Ordering::Relaxed))
    }

    /// Panics unless the commands of `frame` may put it to this use.
    pub(crate) fn check_use(&self, frame: &OpenFrame, usage: Usage) {
        frame.gpu.check_owner(self.gpu(), self);
        assert!(self.desc.usage.contains(usage), "{self:?} was not made for {usage:?}");
        assert!(self.suits_frame(frame.serial), "{self:?} was lent to another frame");
    }

    /// Whether two views start at the same texel.
    pub(crate) fn aliases(&self, other: &Self) -> bool {
        !self.gpu().0.compiles_only && (self.raw(), self.first) == (other.raw(), other.first)
    }

    pub(crate) fn subresources(&self) -> (vk::Image, vk::ImageSubresourceRange) {
        (self.raw(), self.desc.subresources(self.first))
    }

    /// Panics if `region` is not within this view.
    pub(crate) fn copy(&self, region: Region) -> vk::BufferImageCopy {
        let (Region { mip, offset, size }, desc) = (region, &self.desc);
        let end = |i: usize| offset[i].saturating_add(size[i]);
        let fits = |i: usize| size[i] > 0 && end(i) <= desc.level_size(mip)[i];
        assert!(mip < desc.mips && (0..3).all(fits), "{region:?} is not within {self:?}");
        assert_eq!(desc.samples, 1, "the samples of {self:?} cannot be copied");
        let mut copy = desc.copy(region);
        copy.image_subresource.mip_level += self.first[0];
        copy.image_subresource.base_array_layer += self.first[1];
        copy
    }
}

impl std::fmt::Debug for Image {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} ({:?}, {:?})", self.whole.name, self.desc.format, self.desc.size)
    }
}

/// Whether it needs no feature or extension, and Vulkan can be asked about it.
fn is_well_formed(desc: &ImageDesc) -> bool {
    let is_flat = desc.kind == ImageKind::Flat;
    let viewed = desc.usage & !(Usage::TRANSFER_SRC | Usage::TRANSFER_DST);
    let allows_samples = is_flat && desc.mips == 1 && !viewed.contains(Usage::STORAGE);
    texel_size(desc.format).is_some()
        && !viewed.is_empty()
        && (Usage::SAMPLED | Usage::STORAGE | desc.attachment_usage()).contains(viewed)
        && (!is_flat || desc.size[2] == 1)
        && (desc.samples == 1 || desc.samples.is_power_of_two() && allows_samples)
}

fn is_supported(gpu: &Gpu, info: &vk::ImageCreateInfo) -> bool {
    let &vk::ImageCreateInfo { format, image_type, tiling, usage, flags, extent, .. } = info;
    let (instance, device) = (&gpu.0.instance, gpu.info().handle);
    // SAFETY: the physical device belongs to the instance, and the image is well formed.
    let most = unsafe {
        instance.get_physical_device_image_format_properties(
            device, format, image_type, tiling, usage, flags,
        )
    };
    let most = most.unwrap_or_default();
    let longest = extent.width.max(extent.height).max(extent.depth);
    let fits = [
        (extent.width, most.max_extent.width),
        (extent.height, most.max_extent.height),
        (extent.depth, most.max_extent.depth),
        (info.array_layers, most.max_array_layers),
        (info.mip_levels, most.max_mip_levels.min(u32::BITS - longest.leading_zeros())),
    ];
    fits.iter().all(|(value, limit)| (1..=*limit).contains(value))
        && most.sample_counts.contains(info.samples)
}

#[cfg(test)]
#[test]
#[should_panic(expected = "lent to another frame")]
fn a_windows_image_is_refused_once_its_frame_is_over() {
    crate::testing::with_gpu(|gpu| {
        let image = Image::new(gpu, "window", ImageDesc::flat(vk::Format::R8_UNORM, [1, 1]))?;
        image.restrict_to(&OpenFrame::new(gpu));
        Ok(image.read::<u8>().map(drop)?)
    });
}
