//! The images that hold a set of curves, and the tables that they are built from.

use farhaze_glsl::smoke::{CurveFormat, KNOT_ROW, TABLE_ROW, TILE_CURVES, TILE_SIDE};
use farhaze_vk_core::{Clear, Gpu, Recorder, Region, Resource, Sampler, vk};

use super::binning::Tables;
use crate::error::Result;
use crate::resizable::Resizable;

pub(super) struct Curves {
    pub tables: Resizable,
    /// A texel for each curve, in whole tiles.
    pub spans: Resizable,
    totals: Resizable,
    knots: Resizable,
    pub format: CurveFormat,
    is_blank: bool,
}

impl Curves {
    pub fn new(gpu: &Gpu, name: &str) -> Result<Self> {
        let image = |part: &str, format| Resizable::flat(gpu, &format!("{name} {part}"), format);
        Ok(Self {
            tables: image("tables", vk::Format::R32G32B32A32_UINT)?,
            spans: image("spans", vk::Format::R32G32_UINT)?,
            totals: image("totals", vk::Format::R16G16B16A16_SFLOAT)?,
            knots: image("knots", vk::Format::R32G32_UINT)?,
            format: CurveFormat::default(),
            is_blank: false,
        })
    }

    /// Every lookup then finds clear air.
    pub fn blank(&mut self, rec: &mut Recorder) -> Result<()> {
        if !self.is_blank {
            self.prepare(rec, Tables::default(), [1, 1], 0, 1, 1.0)?;
        }
        self.is_blank = true;
        Ok(())
    }

    /// Uploads the tables and clears a grid of tiles, of which `slots` get room for knots. No smoke
    /// lies deeper than `far`.
    pub fn prepare(
        &mut self,
        rec: &mut Recorder,
        Tables(mut texels): Tables,
        tiles: [u32; 2],
        slots: u32,
        knot_count: u32,
        far: f32,
    ) -> Result<()> {
        let gpu = rec.gpu();
        let most_rows = gpu.info().limits.max_image_dimension2_d;
        let [width, height] = tiles.map(|count| count * TILE_SIDE);
        let knot_rows = |slots: u32| {
            let knots = u64::from(slots) * u64::from(TILE_CURVES * knot_count);
            knots.div_ceil(KNOT_ROW.into()).clamp(1, u32::MAX.into()) as u32
        };
        self.is_blank = false;
        self.spans.resize(gpu, [width, height, 1])?;
        self.totals.resize(gpu, [width, height, 1])?;
        let most_knot_rows = knot_rows(tiles[0] * tiles[1]).min(most_rows);
        self.knots.fit(gpu, [KNOT_ROW, knot_rows(slots), 1], most_knot_rows)?;
        let texel = [width, height].map(|side| 1.0 / side as f32);
        self.format = CurveFormat { texel, depth_scale: 65_000.0 / far, knot_count };

        let size = [TABLE_ROW, (texels.len() as u32).div_ceil(TABLE_ROW).max(1), 1];
        texels.resize((size[0] * size[1]) as usize, [0; 4]);
        self.tables.fit(gpu, size, most_rows)?;
        rec.write_image(&self.tables.image, &[Region { mip: 0, offset: [0; 3], size }], &texels);
        rec.clear_image(&self.spans.image, Clear::Uint([0; 4]));
        rec.clear_image(&self.totals.image, Clear::Float([0.0, 0.0, 0.0, 1.0]));
        Ok(())
    }

    /// Spans, totals and knots, under these names.
    pub fn bindings(&self, names: [&'static str; 3]) -> [(&'static str, Resource<'_>); 3] {
        let [spans, totals, knots] = names;
        [
            (spans, (&self.spans.image).into()),
            (totals, self.totals.image.sampled(Sampler::LINEAR)),
            (knots, (&self.knots.image).into()),
        ]
    }

    pub fn curve_bytes(&self) -> u64 {
        self.spans.image.bytes() + self.totals.image.bytes() + self.knots.image.bytes()
    }
}
