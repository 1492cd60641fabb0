//! Plots as SVG.

/// The corners of the axes: left and right, then bottom and top.
const FRAME: [[f64; 2]; 2] = [[70.0, 690.0], [350.0, 40.0]];
const COLORS: [&str; 5] = ["#1b7837", "#b2182b", "#2166ac", "#b35806", "#762a83"];

/// One curve.
pub struct Series {
    pub name: &'static str,
    /// Positive x and y.
    pub points: Vec<[f64; 2]>,
}

/// Curves on logarithmic axes, which span whole decades.
pub fn log_log(title: &str, labels: [&str; 2], curves: &[Series]) -> String {
    let decades = [0, 1].map(|axis| {
        let logs =
            || curves.iter().flat_map(|curve| &curve.points).map(|point| point[axis].log10());
        let low = logs().reduce(f64::min).unwrap_or(0.0).floor();
        [low, logs().fold(low + 1.0, f64::max).ceil()]
    });
    let place = |axis: usize, log: f64| {
        let ([low, high], [from, to]) = (decades[axis], FRAME[axis]);
        (from + (to - from) * (log - low) / (high - low)).round()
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
        text([(left + right) / 2.0, 390.0], "", labels[0]),
        text([-(top + bottom) / 2.0, 18.0], "transform='rotate(-90)'", labels[1]),
    ];
    for (axis, [low, high]) in decades.into_iter().enumerate() {
        for decade in low as i32..=high as i32 {
            let at = place(axis, decade.into());
            let (line, label, style) = match axis {
                0 => (format!("M{at} {top}V{bottom}"), [at, bottom + 18.0], ""),
                _ => (format!("M{left} {at}H{right}"), [left - 6.0, at + 4.0], "text-anchor='end'"),
            };
            parts.push(format!("<path d='{line}' stroke='#ddd'/>"));
            parts.push(text(label, style, &10f64.powi(decade).to_string()));
        }
    }
    for (row, (curve, color)) in curves.iter().zip(COLORS.iter().cycle()).enumerate() {
        let point = |[x, y]: &[f64; 2]| format!("{},{} ", place(0, x.log10()), place(1, y.log10()));
        let points: String = curve.points.iter().map(point).collect();
        parts.push(format!(
            "<polyline points='{points}' fill='none' stroke='{color}' stroke-width='2'/>"
        ));
        parts.extend(curve.points.iter().map(|[x, y]| {
            let (x, y) = (place(0, x.log10()), place(1, y.log10()));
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
    }
}
