//! glTF 2.0 and GLB.

mod accessor;
mod buffers;
mod material;
mod nodes;
mod primitive;
mod schema;

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use farhaze_octree::{Mesh, Model, Spheres};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde_json::Value;

use super::content::Import;
use super::geometry::is_usable;
use super::points;
use super::repair::{NOT_FINITE, repair};
use super::scanner::{self, TRUNCATED, quoted};
use crate::bounds::Bounds;
use crate::limits;
use buffers::Buffers;
use material::Surface;
use nodes::Group;
use primitive::Shape;
use schema::Document;

const EXTENSIONS: [&str; 11] = [
    "EXT_mesh_gpu_instancing",
    "EXT_meshopt_compression",
    "EXT_texture_webp",
    "KHR_draco_mesh_compression",
    "KHR_materials_emissive_strength",
    "KHR_materials_pbrSpecularGlossiness",
    "KHR_materials_transmission",
    "KHR_materials_unlit",
    "KHR_mesh_quantization",
    "KHR_meshopt_compression",
    "KHR_texture_transform",
];

/// Blender marks its lamps as required, but the model is whole without them.
const LAMPS: &str = "KHR_lights_punctual";

type Surfaces = FxHashMap<Option<usize>, Surface>;

pub fn read(import: &mut Import) -> Result<()> {
    let bytes = scanner::open(import.path)?.decoded().into_bytes()?;
    let (json, binary) = if bytes.starts_with(b"glTF") { chunks(&bytes)? } else { (&*bytes, None) };
    let document = parse(json)?;
    check_features(import, &document)?;
    let buffers = Buffers::new(&document, import.neighbours.clone(), binary);
    let groups = nodes::groups(&buffers)?;

    let members = groups.iter().flat_map(|group| &group.members);
    let primitives = members.flat_map(|&(mesh, _)| &document.meshes[mesh].primitives);
    let mut materials: Vec<_> = primitives.map(|primitive| primitive.material).collect();
    materials.sort_unstable();
    materials.dedup();
    let surfaces = material::read_all(import, &buffers, &materials)?;

    let build = |group| MergedPrimitives::new(&buffers, &surfaces, group);
    let models: Vec<Result<MergedPrimitives>> = groups.par_iter().map(build).collect();
    let (mut not_finite, mut lines, mut hidden) = (0, 0, 0);
    for (Group { mut places, .. }, merged) in groups.into_iter().zip(models) {
        let (merged, copies) = (merged?, places.len());
        import.content.counts.triangles += (merged.triangles * copies) as u64;
        import.content.counts.points += (merged.points * copies) as u64;
        nodes::keep_invertible(&mut places);
        hidden += copies - places.len();
        not_finite += merged.not_finite;
        lines += merged.line_boxes.len();
        if let Some(bounds) = Bounds::around(merged.line_boxes) {
            import.content.include_undrawn(places.iter().map(|place| bounds.transformed(place)));
        }
        import.add(merged.model, &places)?;
    }
    import.left_out(not_finite, NOT_FINITE);
    import.left_out(lines, "line primitives");
    import.left_out(hidden, "instances whose transforms have no size or are not finite");
    Ok(())
}

/// A GLB's JSON chunk and binary chunk.
fn chunks(glb: &[u8]) -> Result<(&[u8], Option<&[u8]>)> {
    let word = |bytes: &[u8], at: usize| -> Result<usize> {
        let word = bytes.get(at..).and_then(<[u8]>::first_chunk).context(TRUNCATED)?;
        Ok(u32::from_le_bytes(*word) as usize)
    };
    let version = word(glb, 4)?;
    ensure!(version == 2, "it is GLB version {version}; only glTF 2.0 is read");
    let mut rest = glb.get(12..word(glb, 8)?).context(TRUNCATED)?;
    let (mut json, mut binary) = (None, None);
    while rest.len() >= 8 {
        let (data, after) = rest[8..].split_at_checked(word(rest, 0)?).context(TRUNCATED)?;
        match &rest[4..8] {
            b"JSON" => json = json.or(Some(data)),
            b"BIN\0" => binary = binary.or(Some(data)),
            _ => {}
        }
        rest = after;
    }
    Ok((json.context("it has no JSON chunk")?, binary))
}

fn parse(json: &[u8]) -> Result<Document> {
    let check = |version: &str| {
        ensure!(!version.is_empty(), "it is JSON, but not glTF: it has no asset version");
        ensure!(version.starts_with('2'), "it is glTF {}; only 2.0 is read", quoted(version));
        Ok(())
    };
    // Some exporters pad the chunk with zeros, or write names in their system's code page.
    let text = String::from_utf8_lossy(json);
    let text = text.trim_end_matches('\0');
    let document = match serde_json::from_str::<Document>(text) {
        Ok(document) => document,
        Err(error) if error.is_eof() => bail!("its JSON is truncated: {error}"),
        Err(error) => {
            let mut loose: Value = serde_json::from_str(text).context("it is not valid JSON")?;
            check(loose["asset"]["version"].as_str().unwrap_or_default())?;
            tidy(&mut loose);
            let tidied = serde_json::from_str(&loose.to_string());
            tidied.map_err(|_| error).context("it is not valid glTF")?
        }
    };
    check(&document.asset.version).map(|()| document)
}

/// glTF lets an integer be written as 3.0, and some exporters write null for what is absent.
fn tidy(value: &mut Value) {
    match value {
        Value::Object(members) => {
            members.retain(|_, member| !member.is_null());
            members.values_mut().for_each(tidy);
        }
        Value::Array(items) => items.iter_mut().for_each(tidy),
        _ => {
            if let Some(number) = value.as_f64().filter(|&number| number == number as u64 as f64) {
                *value = (number as u64).into();
            }
        }
    }
}

fn check_features(import: &mut Import, document: &Document) -> Result<()> {
    let unknown = |names: &[String], excused: &str| {
        let known = |name: &&String| *name == excused || EXTENSIONS.contains(&name.as_str());
        names.iter().filter(|name| !known(name)).map(quoted).collect::<Vec<_>>().join(", ")
    };
    let lacking = unknown(&document.extensions_required, LAMPS);
    ensure!(lacking.is_empty(), "it requires extensions that Farhaze lacks: {lacking}");
    let ignored = unknown(&document.extensions_used, "");
    if !ignored.is_empty() {
        import.warn(format!("left out extensions: {ignored}"));
    }
    let primitives = document.meshes.iter().flat_map(|mesh| &mesh.primitives);
    import.left_out(primitives.map(|primitive| primitive.targets.len()).sum(), "morph targets");
    import.left_out(document.animations.len(), "animations");
    import.left_out(document.skins.len(), "skins");
    import.left_out(document.cameras.len(), "cameras");
    Ok(())
}

/// A group's primitives, merged by material.
#[derive(Default)]
struct MergedPrimitives {
    model: Model,
    triangles: usize,
    points: usize,
    not_finite: usize,
    line_boxes: Vec<Bounds>,
}

impl MergedPrimitives {
    fn new(buffers: &Buffers, surfaces: &Surfaces, group: &Group) -> Result<Self> {
        let mut merged = Self::default();
        let mut meshes: Vec<(Shape, Mesh)> = Vec::new();
        let mut slots = FxHashMap::default();
        for (index, model_from_mesh) in &group.members {
            for written in &buffers.document.meshes[*index].primitives {
                let surface = &surfaces[&written.material];
                let (shape, mut mesh) =
                    primitive::read(buffers, written, surface.uv_set, model_from_mesh)
                        .with_context(|| format!("mesh {index}"))?;
                match shape {
                    Shape::Points => merged.points += mesh.positions.len(),
                    Shape::Lines => {
                        let ends = mesh.positions.into_iter().filter(is_usable);
                        merged.line_boxes.extend(Bounds::of_positions(ends));
                        continue;
                    }
                    Shape::Triangles => {
                        merged.triangles += mesh.triangles.len();
                        merged.not_finite += repair(&mut mesh);
                    }
                }
                let fades = mesh.colors.iter().any(|color| color[3] < 255);
                let special = surface.with_vertex_alpha.as_ref().filter(|_| fades);
                mesh.material = special.unwrap_or(&surface.material).clone();
                let layout = (mesh.normals.is_empty(), mesh.colors.is_empty());
                let key = (shape, Arc::as_ptr(&mesh.material), layout);
                let slot = *slots.entry(key).or_insert(meshes.len());
                match meshes.get_mut(slot) {
                    Some((_, whole)) => append(whole, mesh)?,
                    None => meshes.push((shape, mesh)),
                }
            }
        }
        for (shape, mesh) in meshes {
            if shape == Shape::Triangles {
                merged.model.meshes.push(mesh);
            } else {
                let (cloud, dropped) = points::cloud(&mesh.positions, &mesh.colors);
                merged.not_finite += dropped;
                merged.model.spheres.push(Spheres { material: mesh.material, ..cloud });
            }
        }
        Ok(merged)
    }
}

fn append(whole: &mut Mesh, part: Mesh) -> Result<()> {
    fn extend<T>(whole: &mut Vec<T>, part: Vec<T>) -> Result<()> {
        limits::ELEMENTS.check(whole.len() + part.len())?;
        whole.try_reserve(part.len())?;
        whole.extend(part);
        Ok(())
    }
    let (first, mut triangles) = (whole.positions.len() as u32, part.triangles);
    extend(&mut whole.positions, part.positions)?;
    extend(&mut whole.normals, part.normals)?;
    extend(&mut whole.uvs, part.uvs)?;
    extend(&mut whole.colors, part.colors)?;
    triangles.as_flattened_mut().iter_mut().for_each(|index| *index += first);
    extend(&mut whole.triangles, triangles)
}
