//! How atoms look: Bondi's van der Waals radii, in the colours of Corey, Pauling and Koltun.

use crate::import::color::to_byte;

#[derive(Clone, Copy)]
pub struct Element {
    /// In angstroms.
    pub radius: f32,
    /// sRGB.
    pub color: [u8; 3],
}

impl Element {
    /// The element with this symbol, in either case. Rare ones share one look.
    pub fn named(symbol: &[u8]) -> Self {
        let mut letters = symbol.iter().filter(|byte| byte.is_ascii_alphabetic());
        let mut letter = || letters.next().map_or(b' ', u8::to_ascii_uppercase);
        let (radius, color) = match &[letter(), letter()] {
            b"H " | b"D " => (1.20, [240, 240, 240]),
            b"C " => (1.70, [150, 150, 150]),
            b"N " => (1.55, [55, 85, 240]),
            b"O " => (1.52, [235, 35, 30]),
            b"F " => (1.47, [150, 220, 90]),
            b"NA" => (2.27, [170, 95, 235]),
            b"MG" => (1.73, [130, 235, 30]),
            b"SI" => (2.10, [230, 195, 155]),
            b"P " => (1.80, [250, 135, 20]),
            b"S " => (1.80, [245, 220, 50]),
            b"CL" => (1.75, [45, 215, 55]),
            b"K " => (2.75, [140, 65, 205]),
            b"NI" => (1.63, [85, 200, 90]),
            b"CU" => (1.40, [195, 125, 55]),
            b"ZN" => (1.39, [125, 130, 175]),
            b"SE" => (1.90, [250, 165, 20]),
            b"BR" => (1.85, [160, 45, 40]),
            b"I " => (1.98, [145, 20, 150]),
            // Bondi gives no radius for these.
            b"CA" => (2.0, [60, 170, 70]),
            b"MN" => (2.0, [155, 120, 195]),
            b"FE" => (2.0, [215, 105, 50]),
            _ => (2.0, [240, 125, 185]),
        };
        Self { radius, color }
    }
}

/// Hues a golden angle apart, so that neighbours differ however many chains there are.
pub fn chain_color(chain: u32) -> [u8; 3] {
    let hue = (0.58 + 0.381_966 * f64::from(chain)).fract() as f32;
    [0.0, 1.0, 2.0]
        .map(|third| to_byte(0.62 + 0.33 * (std::f32::consts::TAU * (hue - third / 3.0)).cos()))
}
