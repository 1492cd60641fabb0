//! TOML scenes, as `docs/scenes.md` describes them. Everything is turned +Y up as it is read.

mod messages;
mod scatter;
mod schema;

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use farhaze_octree::{Material, Mesh};
use nalgebra::{Matrix3, Matrix3x4, Rotation3, Vector3};
use rayon::prelude::*;
use unicode_normalization::UnicodeNormalization;

use super::content::{Content, Import};
use super::geometry::{affine, compose, inverse, translation};
use super::importer::{Format, Importer};
use super::neighbours::{Neighbours, check_local};
use super::scanner::quoted;
use super::{Options, Up, grouping};
use crate::instance::Instance;
use crate::limits;
use crate::scene::{Sun, daylight};
use crate::viewpoint::{DEFAULT_FOV_Y, Viewpoint};
use crate::volume::{Medium, PlacedVolume, VolumeSource};
use messages::location;
use schema::{Document, Entry, Finite, Numbers, Placement, Scale};

const GROUND_COLOR: [f64; 3] = [0.16, 0.2, 0.08];

pub fn read(importer: &mut Importer, path: &Path, options: &Options) -> Result<Content> {
    let text = &*super::read_text(path)?;
    let document = parse(text)?;
    let up = document.up.unwrap_or(options.up);
    let turn = up.world_from_file().fixed_columns::<3>(0).into_owned();
    let mut builder = SceneBuilder { importer, path, text, options, up, turn, scatters: 0 };

    let at = |span: std::ops::Range<usize>| move || location(text, span.start);
    let sun = document.sun.map(|sun| builder.sun(sun.get_ref()).with_context(at(sun.span())));
    let camera = document.camera.map(|c| builder.camera(c.get_ref()).with_context(at(c.span())));
    let (sun, camera) = (sun.transpose()?, camera.transpose()?);
    let entries =
        Entry::in_order(&document.ground, &document.model, &document.volume, &document.group);
    Ok(Content { sun, camera, ..builder.level(entries, 1)? })
}

fn parse(text: &str) -> Result<Document> {
    #[derive(serde::Deserialize)]
    struct Versioned {
        version: Option<u32>,
    }
    // A newer file is named as such, and not blamed for keys that we do not know yet.
    let parsed = toml::from_str::<Document>(text);
    let version = match &parsed {
        Ok(document) => document.version,
        Err(_) => toml::from_str::<Versioned>(text).ok().and_then(|file| file.version),
    };
    if let Some(version) = version.filter(|&version| version > schema::VERSION) {
        bail!("it is a version {version} scene, which needs a newer Farhaze");
    }
    parsed.map_err(|error| messages::explain(text, &error))
}

struct SceneBuilder<'a> {
    importer: &'a mut Importer,
    path: &'a Path,
    text: &'a str,
    options: &'a Options,
    up: Up,
    /// From the scene's axes to the world's.
    turn: Matrix3<f64>,
    /// How many scatters have been placed.
    scatters: u64,
}

impl SceneBuilder<'_> {
    fn vector(&self, written: [f64; 3]) -> Vector3<f64> {
        self.turn * Vector3::from(written)
    }

    /// Two sizes along the scene's level axes, in the order x, y, z.
    fn level_size(&self, Numbers([first, second]): Numbers<2>) -> Vector3<f64> {
        self.vector(match self.up {
            Up::X => [0.0, first, second],
            Up::Y => [first, 0.0, second],
            Up::Z => [first, second, 0.0],
        })
    }

    /// Places the entries of the scene or of one group.
    fn level(&mut self, entries: Vec<(usize, Entry)>, depth: usize) -> Result<Content> {
        limits::NESTING.check(depth)?;
        let mut whole = Content::default();
        let mut names = Vec::new();
        for (offset, entry) in entries {
            let (placement, first, text) = (entry.placement(), whole.instances.len(), self.text);
            let terrains = Terrains { names: &names, instances: &whole.instances };
            let placed = self.entry(entry, &terrains, depth);
            placed.and_then(|part| whole.append(part)).with_context(|| location(text, offset))?;
            names.extend(placement.name.map(|name| (name, first..whole.instances.len())));
        }
        Ok(whole)
    }

    fn entry(&mut self, entry: Entry, terrains: &Terrains, depth: usize) -> Result<Content> {
        let placement = entry.placement();
        let mut content = match entry {
            Entry::Ground(ground) => self.ground(ground)?,
            Entry::Model(model) => {
                let color_by = model.color_by.unwrap_or(self.options.color_by);
                let options = Options { color_by, ..self.options.clone() };
                self.file(&model.file, model.up, options, None)?
            }
            Entry::Volume(volume) => self.volume(volume)?,
            Entry::Group(schema::Group { ground, model, volume, group, .. }) => {
                self.level(Entry::in_order(ground, model, volume, group), depth + 1)?
            }
        };
        let copies = placement.scatter.map_or(1, |scatter| scatter.count);
        grouping::share(&mut content.instances, copies, &mut self.importer.groups);
        content.check_copies(copies)?;
        let mut placed = content.placed(&self.places(&placement, terrains)?)?;
        let volumes = placed.volumes.par_iter().map(|volume| &volume.world_from_local);
        let maps = placed.instances.par_iter().map(|instance| &instance.world_from_model);
        let usable = maps.chain(volumes).all(|map| inverse(map).is_some());
        ensure!(usable, "its transform is singular: a scale is 0, or a number is far too large");
        if let Entry::Volume(volume) = entry {
            let velocity = self.vector(volume.velocity.0);
            placed.volumes.iter_mut().for_each(|volume| volume.velocity += velocity);
        }
        Ok(placed)
    }

    fn places(
        &mut self,
        placement: &Placement,
        terrains: &Terrains,
    ) -> Result<Vec<Matrix3x4<f64>>> {
        let [x, y, z] = placement.rotation.map(f64::to_radians);
        let scale = match placement.scale {
            None => [1.0; 3],
            Some(Scale::Even(Finite(scale))) => [scale; 3],
            Some(Scale::PerAxis(Numbers(scale))) => scale,
        };
        let written = Rotation3::from_euler_angles(x, y, z) * Matrix3::from_diagonal(&scale.into());
        let shape = affine(self.turn * written * self.turn.transpose(), Vector3::zeros());
        let position = self.vector(placement.position);
        let Some(scatter) = placement.scatter else {
            return Ok(vec![compose(&translation(position), &shape)]);
        };
        self.scatters += 1;
        let instances = scatter.over.as_deref().map(|name| terrains.find(name)).transpose()?;
        let Importer { models, groups, .. } = &*self.importer;
        let instances =
            instances.map(|named| grouping::spell_out(models, groups, &named)).transpose()?;
        let terrain = instances.as_deref().map(|instances| scatter::Terrain { models, instances });
        let area = scatter.area.map(|area| self.level_size(area));
        let seed = scatter.seed.unwrap_or(self.scatters);
        let mut places = scatter::places(scatter, seed, position, area, terrain)?;
        places.iter_mut().for_each(|place| *place = compose(place, &shape));
        Ok(places)
    }

    /// A file's content, standing upright.
    fn file(
        &mut self,
        name: &str,
        up: Option<Up>,
        options: Options,
        fps: Option<f64>,
    ) -> Result<Content> {
        check_local(name).with_context(|| quoted(name))?;
        ensure!(!name.contains(char::is_control), "{} has a backslash escape; use /", quoted(name));
        let name = name.replace('\\', "/");
        let path = match self.path.parent() {
            Some(folder) if !name.starts_with("demo:") => {
                Neighbours::of(self.path).find(name.as_ref()).unwrap_or_else(|| folder.join(&name))
            }
            _ => name.into(),
        };
        // A nested scene means the same wherever it is used.
        let upright = Format::stands_upright(&path);
        let up = up.unwrap_or(if upright { Up::Y } else { self.up });
        let options = Options { up: if upright { Up::Y } else { up }, ..options };
        let content = self.importer.read(&path, &options, fps);
        content.with_context(|| path.display().to_string())?.placed(&[up.world_from_file()])
    }

    fn ground(&mut self, ground: &schema::Ground) -> Result<Content> {
        let half = self.level_size(ground.size).abs().cast::<f32>() / 2.0;
        let sensible = [half.x, half.z].iter().all(|side| (1e-9..1e15).contains(side));
        ensure!(sensible, "a ground's size must be above 0 and below 1e15");
        let [r, g, b] = color(ground.color, GROUND_COLOR)?;
        let material =
            Material { base_color: [r, g, b, 1.0], roughness: 1.0, ..Material::default() };
        let corners = [[-1.0, -1.0], [-1.0, 1.0], [1.0, 1.0], [1.0, -1.0]];
        let mesh = Mesh {
            positions: corners.map(|[x, z]| [x * half.x, 0.0, z * half.z]).to_vec(),
            triangles: vec![[0, 1, 2], [0, 2, 3]],
            material: Arc::new(material),
            ..Mesh::default()
        };
        let mut import = Import::new(self.path, self.options, None);
        import.content.counts.triangles = 2;
        import.add_mesh(mesh, Vector3::zeros())?;
        Ok(self.importer.adopt(import))
    }

    fn volume(&mut self, written: &schema::Volume) -> Result<Content> {
        let fps = written.fps.map(|fps| within("fps", Some(fps), 1e-3, 1e4, 0.0)).transpose()?;
        let density = within("density", written.density, 0.0, 1e12, 1.0)? as f32;
        let emission = within("emission", written.emission, 0.0, 1e12, 1.0)? as f32;
        let tint = color(written.color, [1.0; 3])?;
        let mut content = match (&written.file, written.plume) {
            (Some(name), None) => {
                let grid = written.grid.clone().or(self.options.grid.clone());
                self.file(name, written.up, Options { grid, ..self.options.clone() }, fps)?
            }
            (None, Some(seed)) => {
                // Unlike a file, a plume has no heat of its own to say whether it burns.
                let emission = if written.emission.is_some() { 1.0 } else { 0.0 };
                let plume = PlacedVolume::new(
                    VolumeSource::Plume { seed },
                    Medium { emission, ..Medium::default() },
                );
                Content { volumes: vec![plume], ..Content::default() }
            }
            _ => bail!("a volume needs either `file` or `plume`"),
        };
        for PlacedVolume { medium, .. } in &mut content.volumes {
            medium.density *= density;
            medium.emission *= emission;
            medium.color = [0, 1, 2].map(|i| medium.color[i] * tint[i]);
            let own = medium.anisotropy.into();
            medium.anisotropy = within("anisotropy", written.anisotropy, -0.99, 0.99, own)? as f32;
        }
        Ok(content)
    }

    fn sun(&self, written: &schema::Sun) -> Result<Sun> {
        let direction = match written.direction {
            Some(Numbers(direction)) => {
                let angles = written.elevation.is_some() || written.azimuth.is_some();
                ensure!(!angles, "give the sun either a direction, or an elevation and an azimuth");
                self.vector(direction).try_normalize(0.0).context("the sun's direction is zero")?
            }
            None => {
                let elevation = within("elevation", written.elevation, -90.0, 90.0, 40.0)?;
                let azimuth = written.azimuth.map_or(135.0, |azimuth| azimuth.0);
                daylight(azimuth, elevation).direction
            }
        };
        Ok(Sun {
            direction,
            intensity: within("intensity", written.intensity, 0.0, 1e6, 1.0)? as f32,
        })
    }

    fn camera(&self, written: &schema::Camera) -> Result<Viewpoint> {
        let (eye, target) = (self.vector(written.eye.0), self.vector(written.target.0));
        let ahead =
            (target - eye).try_normalize(0.0).context("the camera's eye is at its target")?;
        let crosses = |up: &Vector3<f64>| up.cross(&ahead).norm() > 1e-6 * up.norm();
        let up = match written.up {
            Some(Numbers(up)) => Some(self.vector(up)).filter(crosses),
            None => [Vector3::y(), -Vector3::z()].into_iter().find(crosses),
        };
        let up = up.context("the camera's up lies along its line of sight")?;
        let fov_y = within("fov_y", written.fov_y, 0.01, 179.0, DEFAULT_FOV_Y)?;
        Ok(Viewpoint { eye: eye.into(), target: target.into(), up, fov_y })
    }
}

/// The named entries that come earlier in the same level.
struct Terrains<'a> {
    names: &'a [(&'a str, std::ops::Range<usize>)],
    instances: &'a [Instance],
}

impl Terrains<'_> {
    /// The instances of every entry with this name.
    fn find(&self, name: &str) -> Result<Vec<Instance>> {
        let mut named =
            self.names.iter().filter(|(other, _)| other.nfc().eq(name.nfc())).peekable();
        if named.peek().is_none() {
            let nearest = messages::nearest(name, self.names.iter().map(|(name, _)| *name));
            let hint = nearest.map_or(String::new(), |n| format!("; did you mean {}?", quoted(n)));
            bail!("nothing above it in the same group is named {}{hint}", quoted(name));
        }
        Ok(named.flat_map(|(_, range)| &self.instances[range.clone()]).copied().collect())
    }
}

fn within(key: &str, given: Option<Finite>, least: f64, most: f64, default: f64) -> Result<f64> {
    let Some(Finite(value)) = given else { return Ok(default) };
    ensure!((least..=most).contains(&value), "{key} must be from {least} to {most}, not {value}");
    Ok(value)
}

fn color(given: Option<Numbers<3>>, default: [f64; 3]) -> Result<[f32; 3]> {
    let channels = given.map_or(default, |color| color.0);
    ensure!(channels.iter().all(|c| (0.0..=1.0).contains(c)), "color takes numbers from 0 to 1");
    Ok(channels.map(|channel| channel as f32))
}
