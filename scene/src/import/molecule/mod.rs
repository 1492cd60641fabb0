//! Molecules: atoms as spheres, and the first biological assembly as instances of them.

mod cif;
mod elements;
mod pdb;
mod tokens;

use std::sync::Arc;

use anyhow::Result;
use farhaze_octree::{Material, Model, Sphere, Spheres};
use nalgebra::Matrix3x4;
use rustc_hash::FxHashMap;

use super::ColorBy;
use super::content::Import;
use super::geometry::{inverse, is_usable};
use super::scanner::{self, quoted};
use crate::limits;
use elements::Element;

struct Atom {
    position: [f32; 3],
    element: Element,
    /// The part that assemblies place it with.
    part: u32,
    /// The chain that people know it by, for its colour.
    chain: u32,
}

/// Numbers names in the order in which they appear.
#[derive(Default)]
struct Names(FxHashMap<Vec<u8>, u32>);

impl Names {
    fn number(&mut self, name: &[u8]) -> u32 {
        let next = self.0.len() as u32;
        self.0.get(name).copied().unwrap_or_else(|| *self.0.entry(name.to_vec()).or_insert(next))
    }
}

/// Some parts, and every place of theirs.
#[derive(Default)]
struct Generator {
    parts: Vec<Vec<u8>>,
    operators: Vec<Matrix3x4<f64>>,
}

/// The first model of a file.
#[derive(Default)]
struct Structure {
    atoms: Vec<Atom>,
    parts: Names,
    assembly: Vec<Generator>,
}

pub fn read_pdb(import: &mut Import) -> Result<()> {
    let structure = pdb::read(import, scanner::open(import.path)?.decoded())?;
    place(import, structure)
}

pub fn read_cif(import: &mut Import) -> Result<()> {
    let structure = cif::read(&scanner::open(import.path)?.decoded().into_bytes()?)?;
    place(import, structure)
}

fn place(import: &mut Import, Structure { atoms, parts, assembly }: Structure) -> Result<()> {
    import.content.counts.atoms = atoms.len() as u64;
    // The generators that place each part. Parts that agree on them always appear together.
    let mut placed_by = vec![Vec::new(); parts.0.len()];
    for (index, generator) in assembly.iter().enumerate().filter(|(_, g)| !g.operators.is_empty()) {
        for name in &generator.parts {
            match parts.0.get(name).map(|&part| &mut placed_by[part as usize]) {
                Some(known) if known.last() == Some(&index) => {}
                Some(known) => known.push(index),
                None => {
                    import.warn(format!("its assembly has a chain {} with no atoms", quoted(name)))
                }
            }
        }
    }
    let as_deposited = placed_by.iter().all(Vec::is_empty);
    let mut groups: Vec<(&[usize], Vec<Sphere>)> = Vec::new();
    let mut known = FxHashMap::default();
    let mut group_of = Vec::new();
    for generators in &placed_by {
        group_of.push(*known.entry(generators).or_insert_with(|| {
            groups.push((generators, Vec::new()));
            groups.len() - 1
        }));
    }
    for atom in &atoms {
        let color = match import.options.color_by {
            ColorBy::Element => atom.element.color,
            ColorBy::Chain => elements::chain_color(atom.chain),
        };
        let sphere = Sphere { center: atom.position, radius: atom.element.radius, color };
        groups[group_of[atom.part as usize]].1.push(sphere);
    }

    let material = Arc::new(Material { roughness: 0.45, ..Material::default() });
    let (mut not_finite, mut singular, mut outside) = (0, 0, 0);
    for (generators, mut spheres) in groups {
        let lists = generators.iter().map(|&index| &assembly[index].operators[..]);
        limits::INSTANCES.check_with_memory(lists.clone().map(<[_]>::len).sum(), 200)?;
        let mut places = lists.collect::<Vec<_>>().concat();
        places.extend(as_deposited.then(Matrix3x4::identity));
        let (atoms, copies) = (spheres.len(), places.len());
        import.content.counts.assembly_atoms += (atoms * copies) as u64;
        spheres.retain(|sphere| is_usable(&sphere.center));
        places.retain(|place| inverse(place).is_some());
        not_finite += atoms - spheres.len();
        singular += copies - places.len();
        outside += if copies == 0 { atoms } else { 0 };
        let spheres = vec![Spheres { spheres, material: material.clone() }];
        import.add(Model { meshes: Vec::new(), spheres }, &places)?;
    }
    import.left_out(not_finite, "atoms whose positions are not finite");
    import.left_out(singular, "assembly operators that are singular");
    import.left_out(outside, "atoms that are not in the first assembly");
    Ok(())
}
