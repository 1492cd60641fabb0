//! One instance, relative to the hierarchy's origin.

use farhaze_glsl::octree::InstanceRecord;
use half::f16;
use nalgebra::{Matrix3, Point3, Vector3};

use crate::bounds::Aabb;
use crate::error::{Error, within};
use crate::model::Instance;
use crate::prototype::{Prototype, Summary};

/// The G-buffer keeps this many bits of an instance's index.
const ID_BITS: u32 = 26;
/// Coordinates and scales beyond this would overflow the device's floats when multiplied.
const LARGEST_NUMBER: f64 = 1e12;

/// What placing needs to know of a prototype.
#[derive(Clone, Copy)]
pub(crate) struct Kind {
    /// Its address in the pool of prototypes.
    pub address: u32,
    pub bounds: Aabb,
    pub summary: Summary,
    /// The widths of a pixel, in model units, at which cubes begin and the last geometry ends.
    pub cubes_from: f32,
    pub geometry_until: f32,
}

impl Kind {
    /// Nothing, if the prototype has nothing to draw.
    pub fn new(prototype: &Prototype, address: u32) -> Option<Self> {
        let header = prototype.header();
        let octaves = header.complete_level as f32 / header.levels_per_octave;
        Some(Self {
            address,
            bounds: prototype.bounds()?,
            summary: prototype.summary,
            cubes_from: header.finest_pixel,
            geometry_until: header.finest_pixel * octaves.exp2(),
        })
    }

    /// Half the size of its box once `axes` have turned it: the least of the boxes around its own
    /// box, its sphere and its upright cylinder.
    fn half_size(&self, axes: &Matrix3<f64>) -> Vector3<f64> {
        let half = self.bounds.size().cast::<f64>() / 2.0;
        Vector3::from_fn(|axis, _| {
            let row = axes.row(axis).transpose();
            let cylinder = row.xz().norm() * f64::from(self.summary.girth) + row.y.abs() * half.y;
            row.abs().dot(&half).min(row.norm() * f64::from(self.summary.radius)).min(cylinder)
        })
    }

    fn center(&self, instance: &Instance) -> Vector3<f64> {
        instance.world_from_model * self.bounds.center().cast::<f64>().push(1.0)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Placed {
    pub record: InstanceRecord,
    pub bounds: Aabb,
    pub scale: f32,
    pub mirrored: bool,
}

impl Placed {
    pub fn new(id: u32, instance: &Instance, kind: &Kind, origin: Point3<f64>) -> Self {
        let axes: Matrix3<f64> = instance.world_from_model.fixed_columns::<3>(0).into();
        let translation = instance.world_from_model.column(3) - origin.coords;
        let (high, rest) = split(translation);
        let rows = [0, 1, 2].map(|i| axes.row(i).transpose().cast::<f32>().push(high[i]).into());
        let rest =
            [rest[0], rest[1], rest[2], 0.0].map(|value| f16::from_f32(value.clamp(-6e4, 6e4)));
        let (center, half) =
            (kind.center(instance) - origin.coords, kind.half_size(&axes) * 1.000_01);
        Self {
            record: InstanceRecord {
                rows,
                translation_rest: bytemuck::cast(rest),
                prototype: kind.address,
                id,
            },
            bounds: Aabb {
                low: (center - half).map(|x| (x as f32).next_down()),
                high: (center + half).map(|x| (x as f32).next_up()),
            },
            scale: axes.column_iter().map(|axis| axis.norm()).fold(0.0, f64::max) as f32,
            mirrored: axes.determinant() < 0.0,
        }
    }
}

/// A position as the nearest floats, and what those leave.
pub(crate) fn split(position: Vector3<f64>) -> ([f32; 3], [f32; 3]) {
    let high = position.cast::<f32>();
    (high.into(), (position - high.cast()).cast().into())
}

/// Checks the instances, and returns the middle of the box around their centres.
pub(super) fn middle(kinds: &[Option<Kind>], instances: &[Instance]) -> Result<Point3<f64>, Error> {
    within("instances", instances.len() as u64, 1 << ID_BITS)?;
    let mut corners: Option<(Vector3<f64>, Vector3<f64>)> = None;
    for (index, instance) in instances.iter().enumerate() {
        let invalid = |why: &str| Error::Invalid(format!("instance {index} {why}"));
        let kind =
            kinds.get(instance.prototype as usize).ok_or_else(|| invalid("names no prototype"))?;
        let matrix = &instance.world_from_model;
        if !matrix.iter().all(|value| value.abs() < LARGEST_NUMBER) {
            return Err(invalid("has a number that is not finite, or is over 1e12"));
        }
        if matrix.fixed_columns::<3>(0).into_owned().determinant().abs() < LARGEST_NUMBER.powi(-3) {
            return Err(invalid("has no volume: its transform cannot be inverted"));
        }
        if let Some(center) = kind.as_ref().map(|kind| kind.center(instance)) {
            let (low, high) = corners.unwrap_or((center, center));
            corners = Some((low.inf(&center), high.sup(&center)));
        }
    }
    Ok(corners.map_or(Point3::origin(), |(low, high)| ((low + high) / 2.0).into()))
}
