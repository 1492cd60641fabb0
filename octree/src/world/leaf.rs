//! One instance, relative to the origin of its world or group.

use farhaze_glsl::octree::InstanceRecord;
use half::f16;
use half::slice::HalfFloatSliceExt;
use nalgebra::{Matrix3, Point3, Vector3};
use rayon::prelude::*;

use crate::bounds::Aabb;
use crate::error::{Error, within};
use crate::model::Instance;
use crate::prototype::PrototypeInfo;

/// The G-buffer keeps this many bits of an instance's index.
const ID_BITS: u32 = 26;
/// Coordinates and scales beyond this would overflow the device's floats when multiplied.
const LARGEST_NUMBER: f64 = 1e12;

impl PrototypeInfo {
    /// Half the size of its box once `axes` have turned it: the least of the boxes around its own
    /// box, its sphere and its upright cylinder.
    fn half_size(&self, axes: &Matrix3<f32>) -> Vector3<f32> {
        let half = self.bounds().size() / 2.0;
        let squares = axes.component_mul(axes);
        let level = squares.column(0) + squares.column(2);
        let cylinder = level.map(f32::sqrt) * self.girth + axes.column(1).abs() * half.y;
        let sphere = (level + squares.column(1)).map(f32::sqrt) * self.radius;
        (axes.abs() * half).zip_zip_map(&cylinder, &sphere, |a, b, c| a.min(b).min(c))
    }

    fn center(&self, instance: &Instance) -> Vector3<f64> {
        instance.world_from_model * self.bounds().center().cast::<f64>().push(1.0)
    }
}

#[derive(Clone, Copy)]
pub(super) struct BvhLeaf {
    pub record: InstanceRecord,
    pub bounds: Aabb,
    pub scale: f32,
    pub mirrored: bool,
}

impl BvhLeaf {
    pub fn new(id: u32, instance: &Instance, info: &PrototypeInfo, origin: Point3<f64>) -> Self {
        let axes: Matrix3<f32> =
            instance.world_from_model.fixed_columns::<3>(0).into_owned().cast();
        let (high, [x, y, z]) = split(instance.world_from_model.column(3) - origin.coords);
        let row = |i: usize| [axes[(i, 0)], axes[(i, 1)], axes[(i, 2)], high[i]];
        let mut rest = [f16::ZERO; 4];
        rest.convert_from_f32_slice(&[x, y, z, 0.0]);
        let center: Vector3<f32> = (info.center(instance) - origin.coords).cast();
        let half = info.half_size(&axes) * 1.000_01 + center.abs() * 3e-7;
        let squares = axes.component_mul(&axes).row_sum();
        Self {
            record: InstanceRecord {
                rows: [row(0), row(1), row(2)],
                translation_rest: bytemuck::cast(rest),
                prototype: instance.prototype,
                id,
            },
            bounds: Aabb { low: center - half, high: center + half },
            scale: squares.x.max(squares.y).max(squares.z).sqrt(),
            mirrored: axes.determinant() < 0.0,
        }
    }

    pub fn size(&self) -> f32 {
        self.bounds.size().max()
    }
}

/// A position as the nearest floats, and what those leave.
pub(crate) fn split(position: Vector3<f64>) -> ([f32; 3], [f32; 3]) {
    let high = position.cast::<f32>();
    (high.into(), (position - high.cast()).cast().into())
}

/// The checked `instances` that have something to draw.
pub(super) fn place_all(
    infos: &[PrototypeInfo],
    instances: &[Instance],
    origin: Point3<f64>,
) -> Vec<BvhLeaf> {
    let place = |(id, instance): (usize, &Instance)| {
        let info = &infos[instance.prototype as usize];
        info.has_content().then(|| BvhLeaf::new(id as u32, instance, info, origin))
    };
    instances.par_iter().enumerate().filter_map(place).collect()
}

/// The prototype of the `index`th instance, if that has anything to draw, once its numbers are
/// known to be usable.
pub(super) fn check<'a>(
    infos: &'a [PrototypeInfo],
    index: usize,
    instance: &Instance,
) -> Result<Option<&'a PrototypeInfo>, Error> {
    let invalid = |why: &str| Error::Invalid(format!("instance {index} {why}"));
    let matrix = &instance.world_from_model;
    if !(..LARGEST_NUMBER).contains(&matrix.abs().sum()) {
        return Err(invalid("has a number that is not finite, or is over 1e12"));
    }
    if matrix.fixed_columns::<3>(0).into_owned().determinant().abs() < LARGEST_NUMBER.powi(-3) {
        return Err(invalid("has no volume: its transform cannot be inverted"));
    }
    let info =
        infos.get(instance.prototype as usize).ok_or_else(|| invalid("names no prototype"))?;
    Ok(info.has_content().then_some(info))
}

pub(super) fn check_count(instances: u64) -> Result<(), Error> {
    within("instances", instances, (1 << ID_BITS) - 1)
}

/// Checks the instances, and returns the middle of the box around their centres.
pub(super) fn middle(
    infos: &[PrototypeInfo],
    instances: &[Instance],
) -> Result<Point3<f64>, Error> {
    check_count(instances.len() as u64)?;
    let mut corners: Option<(Vector3<f64>, Vector3<f64>)> = None;
    for (index, instance) in instances.iter().enumerate() {
        if let Some(info) = check(infos, index, instance)? {
            let center = info.center(instance);
            let (low, high) = corners.unwrap_or((center, center));
            corners = Some((low.inf(&center), high.sup(&center)));
        }
    }
    Ok(corners.map_or(Point3::origin(), |(low, high)| ((low + high) / 2.0).into()))
}
