//! The keys of a scene file. People keep these files: add keys, and never change what one means.

use serde::Deserialize;
use serde::de::Error;
use toml::Spanned;

use crate::import::{ColorBy, Up};

/// The newest `version` that this release understands.
pub const VERSION: u32 = 1;

/// A number that is neither `nan` nor `inf`.
#[derive(Clone, Copy, Default)]
pub struct Finite(pub f64);

impl<'de> Deserialize<'de> for Finite {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = f64::deserialize(deserializer)?;
        value.is_finite().then_some(Self(value)).ok_or(D::Error::custom("expected a finite number"))
    }
}

/// A list of exactly `N` finite numbers.
#[derive(Clone, Copy)]
pub struct Numbers<const N: usize>(pub [f64; N]);

impl<const N: usize> Default for Numbers<N> {
    fn default() -> Self {
        Self([0.0; N])
    }
}

impl<'de, const N: usize> Deserialize<'de> for Numbers<N> {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let list = Vec::<Finite>::deserialize(deserializer)?;
        let wrong =
            |list: Vec<_>| D::Error::custom(format!("expected {N} numbers, not {}", list.len()));
        Ok(Self(<[Finite; N]>::try_from(list).map_err(wrong)?.map(|number| number.0)))
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(untagged, expecting = "expected one number, or a list of three")]
pub enum Scale {
    Even(Finite),
    PerAxis(Numbers<3>),
}

/// Declares tables that refuse unknown keys. `serde(flatten)` would lose the keys' positions.
macro_rules! tables {
    ($($name:ident { $($(#[$meta:meta])* $field:ident: $type:ty,)* })*) => {$(
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields, expecting = "a table")]
        pub struct $name {
            $($(#[$meta])* pub $field: $type,)*
        }
    )*};
}

/// Declares tables with the keys that everything placed has.
macro_rules! placed_tables {
    ($($name:ident { $($own:tt)* })*) => {$(
        tables! {
            $name {
                $($own)*
                name: Option<String>,
                #[serde(default)] position: Numbers<3>,
                #[serde(default)] rotation: Numbers<3>,
                scale: Option<Scale>,
                scatter: Option<Scatter>,
            }
        }

        impl $name {
            pub fn placement(&self) -> Placement<'_> {
                let Self { position, rotation, scale, .. } = *self;
                let (name, scatter) = (self.name.as_deref(), self.scatter.as_ref());
                Placement { name, position: position.0, rotation: rotation.0, scale, scatter }
            }
        }
    )*};
}

pub struct Placement<'a> {
    pub name: Option<&'a str>,
    pub position: [f64; 3],
    pub rotation: [f64; 3],
    pub scale: Option<Scale>,
    pub scatter: Option<&'a Scatter>,
}

tables! {
    Document {
        version: Option<u32>,
        up: Option<Up>,
        sun: Option<Spanned<Sun>>,
        camera: Option<Spanned<Camera>>,
        #[serde(default)] ground: Vec<Spanned<Ground>>,
        #[serde(default)] model: Vec<Spanned<Model>>,
        #[serde(default)] volume: Vec<Spanned<Volume>>,
        #[serde(default)] group: Vec<Spanned<Group>>,
    }
    Sun {
        direction: Option<Numbers<3>>,
        elevation: Option<Finite>,
        azimuth: Option<Finite>,
        intensity: Option<Finite>,
    }
    Camera {
        eye: Numbers<3>,
        target: Numbers<3>,
        up: Option<Numbers<3>>,
        fov_y: Option<Finite>,
    }
    Scatter {
        count: usize,
        seed: Option<u64>,
        over: Option<String>,
        area: Option<Numbers<2>>,
        scale: Option<Numbers<2>>,
        slope: Option<Numbers<2>>,
        height: Option<Numbers<2>>,
        #[serde(default)] align: Finite,
    }
}

placed_tables! {
    Ground {
        size: Numbers<2>,
        color: Option<Numbers<3>>,
    }
    Model {
        file: String,
        up: Option<Up>,
        color_by: Option<ColorBy>,
    }
    Volume {
        file: Option<String>,
        plume: Option<u32>,
        up: Option<Up>,
        grid: Option<String>,
        fps: Option<Finite>,
        density: Option<Finite>,
        color: Option<Numbers<3>>,
        anisotropy: Option<Finite>,
        emission: Option<Finite>,
        #[serde(default)] velocity: Numbers<3>,
    }
    Group {
        #[serde(default)] ground: Vec<Spanned<Ground>>,
        #[serde(default)] model: Vec<Spanned<Model>>,
        #[serde(default)] volume: Vec<Spanned<Volume>>,
        #[serde(default)] group: Vec<Spanned<Group>>,
    }
}

/// Anything that a scene or a group places.
#[derive(Clone, Copy)]
pub enum Entry<'a> {
    Ground(&'a Ground),
    Model(&'a Model),
    Volume(&'a Volume),
    Group(&'a Group),
}

impl<'a> Entry<'a> {
    /// The entries of one level with their byte offsets, in the order in which they are written.
    pub fn in_order(
        grounds: &'a [Spanned<Ground>],
        models: &'a [Spanned<Model>],
        volumes: &'a [Spanned<Volume>],
        groups: &'a [Spanned<Group>],
    ) -> Vec<(usize, Self)> {
        let mut all = Vec::new();
        all.extend(grounds.iter().map(|t| (t.span().start, Self::Ground(t.get_ref()))));
        all.extend(models.iter().map(|t| (t.span().start, Self::Model(t.get_ref()))));
        all.extend(volumes.iter().map(|t| (t.span().start, Self::Volume(t.get_ref()))));
        all.extend(groups.iter().map(|t| (t.span().start, Self::Group(t.get_ref()))));
        all.sort_by_key(|&(offset, _)| offset);
        all
    }

    pub fn placement(self) -> Placement<'a> {
        match self {
            Self::Ground(table) => table.placement(),
            Self::Model(table) => table.placement(),
            Self::Volume(table) => table.placement(),
            Self::Group(table) => table.placement(),
        }
    }
}
