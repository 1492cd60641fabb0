//! Cubes as Chamberlain and others built them in 1996: a colour and an opacity for each of six
//! faces, with a parent's face composited from its children's.

use std::collections::BTreeMap;

use nalgebra::Vector4;

use super::cube::{PackedCube, Shading, pack_shading};
use super::grid::{CellGrid, Coordinates};
use super::moments::MomentGrid;

use crate::bounds::Vec3;
use crate::encoding::unorm;

/// Colour times opacity, and opacity, as seen from +x, -x, +y, -y, +z and -z.
#[derive(Clone, Copy, Default)]
pub(super) struct ClassicCube {
    faces: [Vector4<f32>; 6],
    shading: Shading,
}

pub(super) type ClassicCubes = BTreeMap<Coordinates, ClassicCube>;

impl ClassicCube {
    /// Puts `behind` behind each face.
    fn add(&mut self, behind: &Self) {
        for (face, behind) in self.faces.iter_mut().zip(behind.faces) {
            *face += behind * (1.0 - face.w);
        }
        self.shading = behind.shading;
    }

    /// Each face as sRGB-like bytes: the roots of its colour, and of its opacity.
    pub fn pack(&self) -> PackedCube<2> {
        let [a, b, c, d, e, f] = self.faces.map(|face| {
            let straight = (face.xyz() / face.w.max(1e-9)).push(face.w);
            (0..4).map(|i| unorm(straight[i].sqrt(), 8) << (8 * i)).sum()
        });
        let texels = [[a, c, e, unorm(self.shading.translucency, 5)], [b, d, f, 0]];
        PackedCube { texels, shading: pack_shading(&self.shading) }
    }
}

/// Adds what each cell's own geometry looks like along the axes.
pub(super) fn add_geometry(cubes: &mut ClassicCubes, deposits: &MomentGrid) {
    for (place, moments) in &deposits.cells {
        let Some(cell) = moments.cell() else { continue };
        let faces = std::array::from_fn(|face| {
            let inward = Vec3::ith(face / 2, if face % 2 == 0 { -1.0 } else { 1.0 });
            moments.face_color(face).push(1.0) * cell.shape.opacity(inward).min(1.0)
        });
        cubes.entry(*place).or_default().add(&ClassicCube { faces, shading: cell.shading });
    }
}

/// The grid whose cells each hold eight of `grid`'s.
pub(super) fn parent_grid(grid: &CellGrid) -> CellGrid {
    let cells = grid.cells.map(|count| count.div_ceil(2));
    let origin = grid.origin.add_scalar(-grid.cell / 2.0);
    CellGrid { origin, cell: 2.0 * grid.cell, cells, ..*grid }
}

/// Each face is the mean of four columns, and a column is its near child over its far one.
pub(super) fn parents(cubes: &ClassicCubes) -> ClassicCubes {
    let mut families: BTreeMap<Coordinates, ([ClassicCube; 8], Shading)> = BTreeMap::new();
    for (place, cube) in cubes {
        let (children, shading) = families.entry(place.map(|c| c.div_ceil(2))).or_default();
        children[(0..3).map(|axis| usize::from(place[axis] % 2 == 0) << axis).sum::<usize>()] =
            *cube;
        *shading = cube.shading;
    }
    let composite = |children: &[ClassicCube; 8], face: usize| {
        let step = 1 << (face / 2);
        let nearest = (0..8).filter(|child| (child & step != 0) == face.is_multiple_of(2));
        let column = |child: usize| {
            let near = children[child].faces[face];
            near + children[child ^ step].faces[face] * (1.0 - near.w)
        };
        nearest.map(column).sum::<Vector4<f32>>() / 4.0
    };
    let parent = |(place, (children, shading))| {
        let faces = std::array::from_fn(|face| composite(&children, face));
        (place, ClassicCube { faces, shading })
    };
    families.into_iter().map(parent).collect()
}
