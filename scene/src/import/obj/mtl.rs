//! MTL material libraries.

use std::sync::Arc;

use anyhow::{Result, ensure};
use farhaze_octree::{AlphaMode, Image, Material, Texture, Wrap};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::Name;
use crate::import::content::Import;
use crate::import::neighbours::Neighbours;
use crate::import::scanner::{InputFile, Words, number, quoted};
use crate::import::texture;

/// An image's name, and the options written before it.
#[derive(Clone)]
struct Map {
    name: String,
    offset: [f32; 2],
    scale: [f32; 2],
    clamp: bool,
    bump_scale: f32,
}

/// One `newmtl` as it is written.
#[derive(Default)]
struct Written {
    diffuse: Option<[f32; 3]>,
    emissive: Option<[f32; 3]>,
    dissolve: Option<f32>,
    transparency: Option<f32>,
    shininess: Option<f32>,
    roughness: Option<f32>,
    metallic: f32,
    diffuse_map: Option<Map>,
    dissolve_map: Option<Map>,
    emissive_map: Option<Map>,
    normal_map: Option<Map>,
}

/// A material for meshes that have texture coordinates, and for those that lack them.
pub struct Finished {
    textured: Arc<Material>,
    bare: Arc<Material>,
}

impl Finished {
    pub fn for_mesh(&self, has_uvs: bool) -> Arc<Material> {
        if has_uvs { &self.textured } else { &self.bare }.clone()
    }
}

/// Reads the materials with these names. Whatever goes wrong is a warning.
pub fn read<'a>(
    import: &mut Import,
    libraries: &[String],
    names: &[&'a [u8]],
) -> FxHashMap<&'a [u8], Finished> {
    let mut written = FxHashMap::default();
    let mut all_read = true;
    let mut seen = rustc_hash::FxHashSet::default();
    for line in libraries.iter().filter(|line| seen.insert(*line)) {
        for (name, opened) in open_libraries(import, line) {
            let parse = |opened| parse(opened, name, &import.neighbours, &mut written);
            if let Err(error) = opened.and_then(parse) {
                import.warn(format!("left out materials of {}: {error:#}", quoted(name)));
                all_read = false;
            }
        }
    }
    let used: Vec<_> = names.iter().filter_map(|&name| Some((name, written.get(name)?))).collect();
    for name in names.iter().filter(|&&name| all_read && !written.contains_key(name)) {
        // Blender's name for no material.
        if !matches!(*name, b"(null)" | b"None") {
            import.warn(format!("no material file defines {}", quoted(name)));
        }
    }
    let mut images = Images::read(import, used.iter().map(|(_, material)| *material));
    used.into_iter().map(|(name, material)| (name, images.finish(import, material))).collect()
}

/// An `mtllib` line is one name with spaces in it, or several names.
fn open_libraries<'a>(import: &Import, line: &'a str) -> Vec<(&'a str, Result<InputFile>)> {
    let open = |name: &'a str| {
        let name = name.trim_matches('"');
        (name, import.neighbours.open(name))
    };
    let whole = open(line);
    let several = line.split_whitespace().all(|word| word.to_lowercase().ends_with(".mtl"));
    if whole.1.is_err() && several {
        line.split_whitespace().map(open).collect()
    } else {
        vec![whole]
    }
}

fn parse(
    opened: InputFile,
    library: &str,
    neighbours: &Neighbours,
    all: &mut FxHashMap<Name, Written>,
) -> Result<()> {
    // A library in a folder of its own may name its images from there.
    let map = |words: Words| {
        let map = parse_map(words)?;
        Some(Map { name: neighbours.beside(library, &map.name).unwrap_or(map.name), ..map })
    };
    let mut name = None;
    opened.decoded().for_each_line(|line| {
        let mut words = Words(line);
        let keyword = words.next().unwrap_or_default().to_ascii_lowercase();
        if keyword == b"newmtl" {
            all.insert(name.insert(words.0.trim_ascii().to_vec()).clone(), Written::default());
        }
        let Some(material) = name.as_ref().and_then(|name| all.get_mut(name)) else {
            return Ok(());
        };
        match &keyword[..] {
            b"kd" => material.diffuse = color(words)?,
            b"ke" => material.emissive = color(words)?,
            b"d" => material.dissolve = Some(scalar(words)?),
            b"tr" => material.transparency = Some(scalar(words)?),
            b"ns" => material.shininess = Some(scalar(words)?),
            b"pr" => material.roughness = Some(scalar(words)?),
            b"pm" => material.metallic = scalar(words)?,
            b"map_kd" => material.diffuse_map = map(words),
            b"map_d" => material.dissolve_map = map(words),
            b"map_ke" => material.emissive_map = map(words),
            b"norm" | b"map_bump" | b"bump" => material.normal_map = map(words),
            _ => {}
        }
        Ok(())
    })
}

fn scalar(mut words: Words) -> Result<f32> {
    let word = words.find(|word| *word != b"-halo").unwrap_or_default();
    let value = number(word)? as f32;
    ensure!(value.is_finite(), "{} is not a finite number", quoted(word));
    Ok(value.max(0.0))
}

/// One number is a grey. Spectra and CIE XYZ are not read.
fn color(mut words: Words) -> Result<Option<[f32; 3]>> {
    let first = Words(words.next().unwrap_or_default());
    if matches!(first.0, b"spectral" | b"xyz") {
        return Ok(None);
    }
    let mut rest = words.take_while(|word| word[0] != b'#').map(Words);
    let (green, blue) = (rest.next().unwrap_or(first), rest.next().unwrap_or(first));
    Ok(Some([scalar(first)?, scalar(green)?, scalar(blue)?]))
}

fn parse_map(mut words: Words) -> Option<Map> {
    let mut map = Map {
        name: String::new(),
        offset: [0.0; 2],
        scale: [1.0; 2],
        clamp: false,
        bump_scale: 1.0,
    };
    loop {
        map.name = words.rest().trim_matches('"').to_owned();
        let option = words.next()?;
        let mut read_numbers = |default: f32| {
            let mut numbers = [default; 3];
            for slot in &mut numbers {
                let mut after = words;
                match after.number().map(|value| value as f32) {
                    Ok(value) if value.is_finite() => (*slot, words) = (value, after),
                    _ => break,
                }
            }
            [numbers[0], numbers[1]]
        };
        match option {
            b"-o" => map.offset = read_numbers(0.0),
            b"-s" => map.scale = read_numbers(1.0),
            b"-bm" => map.bump_scale = read_numbers(1.0)[0],
            b"-t" | b"-mm" | b"-boost" | b"-texres" => _ = read_numbers(0.0),
            b"-clamp" => map.clamp = words.next()? == b"on",
            b"-blendu" | b"-blendv" | b"-cc" | b"-imfchan" | b"-type" => _ = words.next(),
            _ => return Some(map),
        }
    }
}

/// The images that were read, and the colour images made from pairs of them.
struct Images<'a> {
    by_name: FxHashMap<&'a str, Arc<Image>>,
    colors: FxHashMap<[Option<&'a str>; 2], (Arc<Image>, AlphaMode)>,
}

impl<'a> Images<'a> {
    fn read(import: &mut Import, materials: impl Iterator<Item = &'a Written>) -> Self {
        let maps = materials
            .flat_map(|m| [&m.diffuse_map, &m.dissolve_map, &m.emissive_map, &m.normal_map]);
        let mut names: Vec<&str> = maps.flatten().map(|map| map.name.as_str()).collect();
        names.sort_unstable();
        names.dedup();
        let read = |name: &&str| texture::read(&import.neighbours, name);
        let images: Vec<_> = names.par_iter().map(read).collect();
        let mut by_name = FxHashMap::default();
        for (name, image) in names.into_iter().zip(images) {
            match image {
                Ok(image) => drop(by_name.insert(name, Arc::new(image))),
                Err(error) => import.warn(texture::left_out(name, &error)),
            }
        }
        Self { by_name, colors: FxHashMap::default() }
    }

    fn found(&self, map: &'a Option<Map>) -> Option<&'a Map> {
        map.as_ref().filter(|map| self.by_name.contains_key(map.name.as_str()))
    }

    /// `map_Kd` with `map_d` as its alpha.
    fn color(&mut self, written: &'a Written) -> Option<(Texture, AlphaMode)> {
        let maps = [&written.diffuse_map, &written.dissolve_map].map(|map| self.found(map));
        let layout = maps[0].or(maps[1])?;
        let names = maps.map(|map| Some(map?.name.as_str()));
        let [diffuse, dissolve] = names.map(|name| Some(&self.by_name[name?]));
        let (image, mode) = self.colors.entry(names).or_insert_with(|| {
            let image = match dissolve {
                Some(dissolve) if names[0] != names[1] => Arc::new(with_alpha(diffuse, dissolve)),
                _ => self.by_name[layout.name.as_str()].clone(),
            };
            // Without map_d, alpha that is no cut-out may be anything, such as gloss.
            let mode = match texture::alpha_mode(&image) {
                AlphaMode::Blend if dissolve.is_none() => AlphaMode::Opaque,
                mode => mode,
            };
            (image, mode)
        });
        Some((laid_out(image.clone(), layout), *mode))
    }

    fn plain(&self, map: &'a Option<Map>) -> Option<Texture> {
        self.found(map).map(|map| laid_out(self.by_name[map.name.as_str()].clone(), map))
    }

    fn finish(&mut self, import: &mut Import, written: &'a Written) -> Finished {
        // MeshLab writes "Tr 1" for opaque surfaces.
        let from_transparency = written.transparency.filter(|&tr| tr < 1.0).map(|tr| 1.0 - tr);
        let alpha = written.dissolve.or(from_transparency).unwrap_or(1.0).min(1.0);
        let with_alpha = |[r, g, b]: [f32; 3]| [r, g, b, alpha].map(|value| value.min(1.0));
        // Beside a map, black is a placeholder.
        let diffuse = written.diffuse.filter(|&kd| kd != [0.0; 3] || written.diffuse_map.is_none());
        let from_shininess = written.shininess.map(|exponent| (2.0 / (exponent + 2.0)).powf(0.25));
        let mut bare = Material {
            base_color: with_alpha(diffuse.unwrap_or([0.7; 3])),
            metallic: written.metallic.min(1.0),
            roughness: written.roughness.or(from_shininess).unwrap_or(0.8).min(1.0),
            alpha_mode: if alpha < 1.0 { AlphaMode::Blend } else { AlphaMode::Opaque },
            ..Material::default()
        };
        if written.emissive_map.is_none() {
            bare.emissive = written.emissive.unwrap_or_default();
        }

        let mut textured = bare.clone();
        if let Some((texture, mode)) = self.color(written) {
            if self.found(&written.diffuse_map).is_some() {
                textured.base_color = with_alpha(diffuse.unwrap_or([1.0; 3]));
            }
            textured.base_color_texture = Some(texture);
            textured.alpha_mode = if alpha < 1.0 { AlphaMode::Blend } else { mode };
        }
        if let Some(texture) = self.plain(&written.emissive_map) {
            textured.emissive = written.emissive.filter(|&ke| ke != [0.0; 3]).unwrap_or([1.0; 3]);
            textured.emissive_texture = Some(texture);
        }
        if let Some((texture, map)) =
            self.plain(&written.normal_map).zip(written.normal_map.as_ref())
        {
            if is_normal_map(&texture.image) {
                (textured.normal_texture, textured.normal_scale) = (Some(texture), map.bump_scale);
            } else {
                import.warn("left out bump maps that hold heights and not normals");
            }
        }
        texture::light_leaves(&mut textured);
        Finished { textured: Arc::new(textured), bare: Arc::new(bare) }
    }
}

fn laid_out(image: Arc<Image>, map: &Map) -> Texture {
    let Map { offset, scale, .. } = *map;
    Texture {
        wrap: [if map.clamp { Wrap::Clamp } else { Wrap::Repeat }; 2],
        // The options count v from the bottom, and we count it from the top.
        image_from_mesh: [[scale[0], 0.0, offset[0]], [0.0, scale[1], 1.0 - scale[1] - offset[1]]],
        ..Texture::new(image)
    }
}

/// Blender names normal maps as bump maps. Normals are mostly blue, and heights are grey.
fn is_normal_map(image: &Image) -> bool {
    let blue = image.texels.iter().filter(|&&[r, _, b, _]| b > r.saturating_add(32)).count();
    2 * blue > image.texels.len()
}

/// `color`, or white, with the alpha of `dissolve` or, if it has none, its brightness.
fn with_alpha(color: Option<&Arc<Image>>, dissolve: &Image) -> Image {
    let channel = if dissolve.texels.iter().any(|texel| texel[3] < 255) { 3 } else { 1 };
    let sized = color.map(Arc::as_ref).filter(|color| color.texels.len() > dissolve.texels.len());
    let Image { width, height, .. } = *sized.unwrap_or(dissolve);
    let sample = |image: &Image, x: u32, y: u32| {
        image.texels[(y * image.height / height * image.width + x * image.width / width) as usize]
    };
    let texel = |(x, y)| {
        let [r, g, b, _] = color.map_or([255; 4], |color| sample(color, x, y));
        [r, g, b, sample(dissolve, x, y)[channel]]
    };
    let texels = (0..height).flat_map(|y| (0..width).map(move |x| (x, y))).map(texel).collect();
    Image { width, height, texels }
}
