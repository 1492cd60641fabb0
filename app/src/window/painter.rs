//! Draws egui's meshes. The scene is one of their textures.

use std::collections::HashMap;

use anyhow::Result;
use egui::epaint::{ImageDelta, Primitive, Vertex};
use egui::{ClippedPrimitive, ImageData, TextureId, TexturesDelta};
use farhaze_glsl::window::{ENCODE_COMP, PAINT_FRAG, PAINT_VERT, PaintVertex};
use farhaze_vk_core::{
    Attachment, Blend, Clear, ComputePipeline, Draw, Gpu, GraphicsDesc, GraphicsPipeline, Image,
    ImageDesc, Recorder, Region, Resource, Sampler, vk,
};

const FORMAT: vk::Format = vk::Format::R8G8B8A8_UNORM;

pub struct Painter {
    encode: ComputePipeline,
    paint: GraphicsPipeline,
    textures: HashMap<TextureId, Image>,
    /// Changes wait here while the window cannot be drawn to.
    changes: TexturesDelta,
}

impl Painter {
    pub fn new(gpu: &Gpu, window_format: vk::Format) -> Result<Self> {
        let paint = GraphicsDesc {
            colors: vec![(window_format, Blend::Over)],
            ..GraphicsDesc::new(&PAINT_VERT, Some(&PAINT_FRAG))
        };
        Ok(Self {
            encode: ComputePipeline::new(gpu, &ENCODE_COMP, &[])?,
            paint: GraphicsPipeline::new(gpu, paint)?,
            textures: HashMap::new(),
            changes: TexturesDelta::default(),
        })
    }

    pub fn change_textures(&mut self, changes: TexturesDelta) {
        self.changes.append(changes);
    }

    /// Keeps a frame as the texture `id`, so that the panel can be redrawn without the scene.
    pub fn keep(&mut self, rec: &mut Recorder, id: TextureId, frame: &Image) -> Result<()> {
        if self.textures.get(&id).is_none_or(|kept| kept.size() != frame.size()) {
            let desc = ImageDesc::flat(FORMAT, frame.size()).storage();
            self.textures.insert(id, Image::new(rec.gpu(), "window/scene", desc)?);
        }
        let bindings = [("frame", frame.into()), ("encoded", (&self.textures[&id]).into())];
        rec.pass("window/encode", |rec| {
            // SAFETY: both images are of one size.
            unsafe { rec.dispatch_pixels(&self.encode, &bindings, &(), frame.size()) }
        });
        Ok(())
    }

    pub fn paint(
        &mut self,
        rec: &mut Recorder,
        target: &Image,
        primitives: &[ClippedPrimitive],
        pixels_per_point: f32,
    ) -> Result<()> {
        for (id, deltas) in std::mem::take(&mut self.changes.set) {
            deltas.iter().try_for_each(|delta| self.update(rec, id, delta))?;
        }
        let black = Attachment::clear(target, Clear::Float([0.0, 0.0, 0.0, 1.0]));
        rec.pass("window/paint", |rec| {
            rec.render(target.size(), &[black], None, |rec| {
                primitives.iter().for_each(|primitive| {
                    self.draw(rec, primitive, target.size(), pixels_per_point)
                });
            });
        });
        for id in self.changes.free.drain() {
            self.textures.remove(&id);
        }
        Ok(())
    }

    fn update(&mut self, rec: &mut Recorder, id: TextureId, delta: &ImageDelta) -> Result<()> {
        let ImageData::Color(image) = &delta.image;
        let [width, height] = image.resolution().map(|side| side as u32);
        if delta.pos.is_none() {
            let desc = ImageDesc::flat(FORMAT, [width, height]);
            self.textures.insert(id, Image::new(rec.gpu(), "window/font", desc)?);
        }
        let [x, y] = delta.pos.unwrap_or_default().map(|side| side as u32);
        let texels: Vec<_> = image.pixels().iter().map(|pixel| pixel.to_array()).collect();
        let region = Region { mip: 0, offset: [x, y, 0], size: [width, height, 1] };
        rec.write_image(&self.textures[&id], &[region], &texels);
        Ok(())
    }

    fn draw(
        &self,
        rec: &mut Recorder,
        clipped: &ClippedPrimitive,
        size: [u32; 2],
        pixels_per_point: f32,
    ) {
        let Primitive::Mesh(mesh) = &clipped.primitive else { return };
        let Some(texture) = self.textures.get(&mesh.texture_id) else { return };
        let pixel = |point: egui::Pos2| {
            [0, 1].map(|axis| ((point[axis] * pixels_per_point).round() as u32).min(size[axis]))
        };
        let (low, high) = (pixel(clipped.clip_rect.min), pixel(clipped.clip_rect.max));
        rec.scissor(low, [0, 1].map(|axis| high[axis].saturating_sub(low[axis])));

        let vertex = |vertex: &Vertex| PaintVertex {
            position: vertex.pos.into(),
            uv: vertex.uv.into(),
            color: u32::from_le_bytes(vertex.color.to_array()),
        };
        let vertices: Vec<_> = mesh.vertices.iter().map(vertex).collect();
        let bindings = [
            ("vertices", Resource::slice(&vertices)),
            ("indices", Resource::slice(&mesh.indices)),
            ("picture", texture.sampled(Sampler::LINEAR)),
        ];
        let window_points = size.map(|side| side as f32 / pixels_per_point);
        let draw = Draw::Direct { vertices: 0..mesh.indices.len() as u32, instances: 0..1 };
        // SAFETY: egui's indices are within its vertices, and the scissor within the target.
        unsafe { rec.draw(&self.paint, &bindings, &window_points, draw) };
    }
}

impl Drop for Painter {
    fn drop(&mut self) {
        // egui asserts that no change is lost.
        self.changes.clear();
    }
}
