//! The names by which the command line and the panel offer the libraries' modes.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use farhaze_render::{Lod, Marcher, Merge, ViewMode};
use farhaze_scene::import::{ColorBy, Up};

pub trait Choice: Copy + PartialEq + Send + Sync + 'static {
    /// Each value with its name and its help.
    const ALL: &[(Self, &str, &str)];

    fn parser() -> impl TypedValueParser<Value = Self> {
        let names = Self::ALL.iter().map(|(_, name, help)| PossibleValue::new(name).help(help));
        PossibleValuesParser::new(names).map(|name| {
            let is_named = |choice: &&(Self, &str, &str)| choice.1.eq_ignore_ascii_case(&name);
            Self::ALL.iter().find(is_named).expect("the parser knows no other").0
        })
    }

    fn name(self) -> &'static str {
        Self::ALL.iter().find(|choice| choice.0 == self).map_or("", |choice| choice.1)
    }

    /// Steps to the next value.
    fn cycle(&mut self) {
        *self = Self::ALL
            .iter()
            .skip_while(|choice| choice.0 != *self)
            .nth(1)
            .unwrap_or(&Self::ALL[0])
            .0;
    }
}

impl Choice for ViewMode {
    const ALL: &[(Self, &str, &str)] = &[
        (Self::Shaded, "shaded", "Lit, with shadows, sky and smoke"),
        (Self::Albedo, "albedo", "Base colour times coverage, and coverage in alpha"),
        (Self::Transmittance, "transmittance", "The share of light that passes the smoke"),
        (Self::Lod, "lod", "Green for color-cubes, red for geometry"),
    ];
}

impl Choice for Lod {
    const ALL: &[(Self, &str, &str)] = &[
        (Self::Auto, "auto", "Fitted color-cubes and simplified geometry"),
        (Self::Off, "off", "Every triangle in the frustum"),
        (Self::Classic, "classic", "Color-cubes as they were published in 1996"),
    ];
}

impl Choice for Marcher {
    const ALL: &[(Self, &str, &str)] = &[
        (Self::Compute, "compute", "A compute shader, over the tiles that may show cubes"),
        (Self::Fragment, "fragment", "A fragment shader, through an indirect draw"),
        (Self::ByTile, "by-tile", "The compute shader as a GPU gets it: a tile lists instances"),
        (Self::ByRay, "by-ray", "As a software driver gets it: each ray finds its own"),
    ];
}

impl Choice for Merge {
    const ALL: &[(Self, &str, &str)] = &[
        (Self::Linear, "linear", "All volumes in one pass, into knots with their own thresholds"),
        (Self::Classic, "classic", "The original linear merge, a volume at a time"),
        (Self::Search, "search", "The original binary search for each fixed threshold"),
        (Self::March, "march", "A ray march of every pixel"),
        (Self::Froxels, "froxels", "A grid of frustum cells"),
    ];
}

impl Choice for Up {
    const ALL: &[(Self, &str, &str)] =
        &[(Self::X, "x", "+X"), (Self::Y, "y", "+Y, as in the world"), (Self::Z, "z", "+Z")];
}

impl Choice for ColorBy {
    const ALL: &[(Self, &str, &str)] = &[
        (Self::Element, "element", "Grey carbon, red oxygen, blue nitrogen and so on"),
        (Self::Chain, "chain", "A hue for each chain"),
    ];
}
