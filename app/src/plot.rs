//! Plots as SVG.

use farhaze_smoke::{CurvePlot, CurveSample};

/// The corners of the axes: left and right, then bottom and top.
const FRAME: [[f64; 2]; 2] = [[70.0, 690.0], [350.0, 40.0]];
const COLORS: [&str; 5] = ["#1b7837", "#b2182b", "#2166ac", "#b35806", "#762a83"];

/// One curve.
pub struct Series {
    pub name: &'static str,
    pub points: Vec<[f64; 2]>,
}

struct Axis<'a> {
    label: &'a str,
    is_logarithmic: bool,
    /// Evenly spaced, from one end to the other.
    ticks: Vec<f64>,
}

/// Curves on logarithmic axes, which span whole decades.
pub fn log_log(title: &str, labels: [&str; 2], curves: &[Series]) -> String {
    let axes = [0, 1].map(|axis| {
        let logs =
            || curves.iter().flat_map(|curve| &curve.points).map(|point| point[axis].log10());
        let low = logs().reduce(f64::min).unwrap_or(0.0).floor();
        let decades = low as i32..=logs().fold(low + 1.0, f64::max).ceil() as i32;
        let ticks = decades.map(|decade| 10f64.powi(decade)).collect();
        Axis { label: labels[axis], is_logarithmic: true, ticks }
    });
    chart(title, axes, curves, curves)
}

/// One pixel's transmittance against view depth, beside the exact one. Dots mark its knots.
pub fn density_curve(CurvePlot { samples, knots, .. }: &CurvePlot) -> String {
    let point = |depth: f32, share: f32| [depth, share].map(f64::from);
    let ours = |sample: &CurveSample| point(sample.depth, sample.transmittance);
    let exact = samples.iter().map(|sample| point(sample.depth, sample.exact)).collect();
    let curves = [("the curve", samples.iter().map(ours).collect()), ("exact", exact)];
    let at = |&knot: &f32| samples.iter().find(|s| s.depth >= knot).or(samples.last()).map(ours);
    let dots = Series { name: "", points: knots.iter().filter_map(at).collect() };
    let worst =
        samples.iter().map(|s| 100.0 * (s.transmittance - s.exact).abs()).fold(0.0, f32::max);
    let (title, [near, far]) = match &samples[..] {
        [first, .., last] => {
            let title =
                format!("{} knots, at most {worst:.1} points from the exact curve", knots.len());
            (title, point(first.depth, last.depth))
        }
        _ => ("No smoke at this pixel".into(), [1.0, 10.0]),
    };
    let shares = [0.0, 0.25, 0.5, 0.75, 1.0];
    let depths = shares.map(|share| near * (far / near).powf(share));
    let axes = [
        Axis { label: "view depth", is_logarithmic: true, ticks: depths.into() },
        Axis { label: "transmittance", is_logarithmic: false, ticks: shares.into() },
    ];
    chart(&title, axes, &curves.map(|(name, points)| Series { name, points }), &[dots])
}

/// Each of `dots` has the colour of the curve in its place.
fn chart(title: &str, axes: [Axis; 2], curves: &[Series], dots: &[Series]) -> String {
    let place = |axis: usize, value: f64| {
        let (Axis { is_logarithmic, ticks, .. }, [from, to]) = (&axes[axis], FRAME[axis]);
        let [low, high, value] = [ticks[0], ticks[ticks.len() - 1], value]
            .map(|x| if *is_logarithmic { x.log10() } else { x });
        (10.0 * (from + (to - from) * (value - low) / (high - low))).round() / 10.0
    };
    let text = |[x, y]: [f64; 2], style: &str, words: &str| {
        let words = words.replace('&', "&amp;").replace('<', "&lt;");
        format!("<text x='{x}' y='{y}' {style}>{words}</text>")
    };

    let [[left, right], [bottom, top]] = FRAME;
    let mut parts = vec![
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 720 400' font-family='sans-serif' \
         font-size='12' text-anchor='middle'><rect width='720' height='400' fill='white'/>"
            .to_owned(),
        text([360.0, 22.0], "", title),
        text([(left + right) / 2.0, 390.0], "", axes[0].label),
        text([-(top + bottom) / 2.0, 18.0], "transform='rotate(-90)'", axes[1].label),
    ];
    for (axis, Axis { ticks, .. }) in axes.iter().enumerate() {
        for &tick in ticks {
            let at = place(axis, tick);
            let rounded: f64 = format!("{tick:.2e}").parse().unwrap_or(tick);
            let (line, label, style) = match axis {
                0 => (format!("M{at} {top}V{bottom}"), [at, bottom + 18.0], ""),
                _ => (format!("M{left} {at}H{right}"), [left - 6.0, at + 4.0], "text-anchor='end'"),
            };
            parts.push(format!("<path d='{line}' stroke='#ddd'/>"));
            parts.push(text(label, style, &rounded.to_string()));
        }
    }
    for (row, (curve, color)) in curves.iter().zip(COLORS.iter().cycle()).enumerate() {
        let point = |[x, y]: &[f64; 2]| format!("{},{} ", place(0, *x), place(1, *y));
        let points: String = curve.points.iter().map(point).collect();
        parts.push(format!(
            "<polyline points='{points}' fill='none' stroke='{color}' stroke-width='2'/>"
        ));
        parts.extend(dots.get(row).into_iter().flat_map(|dots| &dots.points).map(|[x, y]| {
            let (x, y) = (place(0, *x), place(1, *y));
            format!("<circle cx='{x}' cy='{y}' r='3' fill='{color}'/>")
        }));
        let style = format!("fill='{color}' text-anchor='end'");
        parts.push(text([right - 10.0, top + 20.0 + 16.0 * row as f64], &style, curve.name));
    }
    parts.join("\n") + "\n</svg>\n"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decades_are_evenly_spaced_and_a_title_stays_text() {
        let curve =
            Series { name: "linear", points: vec![[1.0, 10.0], [10.0, 100.0], [100.0, 1000.0]] };
        let svg = log_log("<b> & co", ["x", "y"], &[curve]);
        assert!(svg.contains("points='70,350 380,195 690,40 '") && svg.contains("&lt;b> &amp; co"));

        let samples = [(1.0, 1.0), (100.0, 0.5)].map(|(depth, exact)| CurveSample {
            depth,
            exact,
            transmittance: exact,
        });
        let svg = density_curve(&CurvePlot { samples: samples.into(), knots: vec![100.0] });
        assert!(
            svg.contains("points='70,40 690,195 '") && svg.contains("<circle cx='690' cy='195'")
        );
        assert!(density_curve(&CurvePlot::default()).contains("No smoke"));
    }
}
