//! Draws one pixel's density curve beside the exact one.

use std::fmt::Write;

use farhaze_smoke::{CurvePlot, CurveSample};

const SIZE: [f32; 2] = [720.0, 360.0];
/// The left, top, right and bottom of the axes.
const AXES: [f32; 4] = [56.0, 40.0, 700.0, 312.0];
const EXACT_COLOR: &str = "#9db4c8";
const CURVE_COLOR: &str = "#c8401e";

/// The plot as an SVG document: transmittance against view depth, on a logarithmic axis.
pub fn draw_plot(plot: &CurvePlot) -> String {
    let ([width, height], [left, top, right, bottom]) = (SIZE, AXES);
    let mut body = String::new();
    let mut line = |text: String| writeln!(body, "{text}").expect("strings take any text");
    let label = |x: f32, y: f32, anchor: &str, text: &str| {
        format!(r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}">{text}</text>"#)
    };
    line(format!(r#"<rect width="{width}" height="{height}" fill="white"/>"#));

    if let [first, .., last] = &plot.samples[..] {
        let x = |depth: f32| {
            left + (right - left) * (depth / first.depth).log(last.depth / first.depth).max(0.0)
        };
        let y = |transmittance: f32| bottom + (top - bottom) * transmittance;
        for share in [0.0, 0.25, 0.5, 0.75, 1.0] {
            let depth = first.depth * (last.depth / first.depth).powf(share);
            let (x, y) = (x(depth), y(share));
            line(format!(
                r##"<path d="M{left} {y:.1}H{right}M{x:.1} {top}V{bottom}" stroke="#e4e4e4"/>"##
            ));
            line(label(left - 8.0, y + 4.0, "end", &share.to_string()));
            let decimals = (2.0 - depth.log10().floor()).max(0.0) as usize;
            line(label(x, bottom + 18.0, "middle", &format!("{depth:.decimals$}")));
        }
        let trace = |value: fn(&CurveSample) -> f32, color: &str, thickness: f32| {
            let points: Vec<_> = plot
                .samples
                .iter()
                .map(|s| format!("{:.1},{:.1}", x(s.depth), y(value(s))))
                .collect();
            let points = points.join(" ");
            format!(
                r#"<polyline points="{points}" fill="none" stroke="{color}" stroke-width="{thickness}"/>"#
            )
        };
        line(trace(|sample| sample.exact, EXACT_COLOR, 5.0));
        line(trace(|sample| sample.transmittance, CURVE_COLOR, 1.3));
        for &knot in &plot.knots {
            let sample = plot.samples.iter().find(|sample| sample.depth >= knot).unwrap_or(last);
            let (x, y) = (x(knot), y(sample.transmittance));
            line(format!(r#"<circle cx="{x:.1}" cy="{y:.1}" r="2.6" fill="{CURVE_COLOR}"/>"#));
        }
        let worst =
            plot.samples.iter().map(|s| (s.transmittance - s.exact).abs()).fold(0.0, f32::max);
        let title = format!(
            r#"Transmittance: <tspan fill="{CURVE_COLOR}">the curve and its {} knots</tspan>, and <tspan fill="{EXACT_COLOR}" font-weight="bold">the exact one</tspan>. They are at most {:.1} points apart."#,
            plot.knots.len(),
            100.0 * worst
        );
        line(label(left, top - 16.0, "start", &title));
        line(label((left + right) / 2.0, bottom + 38.0, "middle", "view depth"));
    } else {
        line(label(width / 2.0, height / 2.0, "middle", "No smoke at this pixel"));
    }
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" font-family="sans-serif" font-size="13">
{body}</svg>
"#
    )
}
