//! The images of a view.

use farhaze_glsl::octree::{LAYER_COUNT, NO_NORMAL, PYRAMID_LEVELS, PYRAMID_SIDE};
use farhaze_vk_core::{Buffer, Clear, Gpu, Image, ImageDesc, Recorder, Resource, Result, vk};

use super::pipelines::Variant;

pub(super) const ID_FORMAT: vk::Format = vk::Format::R8G8B8A8_UNORM;
pub(super) const DEPTH_FORMAT: vk::Format = vk::Format::D32_SFLOAT;

pub(super) struct Targets {
    pub geometry_ids: Image,
    pub geometry_depths: Image,
    pub pyramid: Buffer,
    pub blended_heads: Image,
    surfaces: Image,
    first_surfaces: Image,
    pub extras: Image,
    pub opaque_depth: Image,
}

impl Targets {
    pub fn new(gpu: &Gpu, size: [u32; 2], variant: &Variant) -> Result<Self> {
        let image = |name: &str, desc| Image::new(gpu, &format!("octree/{name}"), desc);
        let target = |name, format| {
            Image::target(
                gpu,
                name,
                ImageDesc::flat(format, size).attachment().samples(variant.samples()),
            )
        };
        let layers = |format, size, count| ImageDesc::array(format, size, count).storage();
        let plane = |format, size| ImageDesc::flat(format, size).storage();
        // Opaque geometry makes a near and a far layer at most.
        let has_more = variant.has_cubes || variant.has_blending();
        let count = if has_more { LAYER_COUNT } else { variant.samples().min(2) };
        let extras = |size, count| layers(vk::Format::R32G32_UINT, size, count);
        let extras = match variant.has_extras() {
            true => image("layer extras", extras(size, count)),
            false => Image::with_data(gpu, "octree/no extras", extras([1, 1], 1), &[0_u64]),
        };
        let heads_size = if variant.has_blending() { size } else { [1, 1] };
        let [columns, rows] = size.map(|side| u64::from(side.div_ceil(PYRAMID_SIDE)));
        let pyramid_texels = 2 * (rows + u64::from(PYRAMID_LEVELS)) * columns;
        let pyramid_texels = if variant.has_occlusion() { pyramid_texels } else { 1 };
        let surfaces = image("layers", layers(vk::Format::R32G32B32A32_UINT, size, count))?;
        Ok(Self {
            pyramid: Buffer::new(gpu, "octree/depth pyramid", 4 * pyramid_texels)?,
            geometry_ids: target("octree/geometry ids", ID_FORMAT)?,
            geometry_depths: target("octree/geometry depths", DEPTH_FORMAT)?,
            blended_heads: image("blended heads", plane(vk::Format::R32_UINT, heads_size))?,
            first_surfaces: surfaces.layer(0)?,
            surfaces,
            extras: extras?,
            opaque_depth: image("opaque depth", plane(vk::Format::R32_SFLOAT, size))?,
        })
    }

    pub fn bytes(&self) -> u64 {
        let geometry = [&self.geometry_ids, &self.geometry_depths, &self.blended_heads];
        let images = geometry.into_iter().chain([&self.surfaces, &self.extras, &self.opaque_depth]);
        self.pyramid.size() + images.map(Image::bytes).sum::<u64>()
    }

    /// Makes every pixel empty, as `store_layers` would.
    pub fn clear_layers(&self, rec: &mut Recorder) {
        rec.clear_image(&self.first_surfaces, Clear::Uint([0, 0, NO_NORMAL, 0]));
        rec.clear_image(&self.opaque_depth, Clear::Float([f32::INFINITY; 4]));
    }

    /// What `layers.glsl` reads.
    pub fn layers(&self) -> [(&'static str, Resource<'_>); 2] {
        [("octree_surfaces", (&self.surfaces).into()), ("octree_extras", (&self.extras).into())]
    }

    /// What the view's own shaders use besides.
    pub fn bindings(&self) -> [(&'static str, Resource<'_>); 7] {
        [
            ("pyramid", (&self.pyramid).into()),
            ("geometry_ids", (&self.geometry_ids).into()),
            ("geometry_depths", (&self.geometry_depths).into()),
            ("blended_heads", (&self.blended_heads).into()),
            ("surfaces_out", (&self.surfaces).into()),
            ("extras_out", (&self.extras).into()),
            ("opaque_depth_out", (&self.opaque_depth).into()),
        ]
    }
}
