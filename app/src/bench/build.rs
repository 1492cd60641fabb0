//! `farhaze bench build`: the time and memory of `farhaze build` as a scan grows.

use std::ffi::OsStr;

use anyhow::Result;
use farhaze_render::build::DEFAULT_PIECE;
use meshopt::{ClodMesh, VertexDataAdapter, clod_build, clod_default_config};

use super::scan::Scan;
use super::{Context, Table, ask_program, row, scratch};
use crate::cost::cpu_seconds;

/// meshoptimizer holds the whole mesh, so it is spared anything larger.
const MOST_PEER_TRIANGLES: usize = 10_000_000;

/// Builds scans of 1, 10 and 100 million triangles, beside meshoptimizer's cluster hierarchy.
pub fn run(context: &Context) -> Result<Vec<Table>> {
    let mut table = Table::new("Building a scan");
    let folder = scratch()?;
    let [input, output] = ["scan.ply", "scan.fhz"].map(|name| folder.path().join(name));
    let (shrink, piece) = if context.quick { (5000, 8000) } else { (1, DEFAULT_PIECE) };
    let piece = piece.to_string();
    for millions in [1, 10, 100] {
        let scan = Scan::new(millions * 1_000_000 / shrink);
        let triangles = scan.triangle_count();
        log::info!("Building {triangles} triangles");
        scan.save(&input)?;
        let flags = ["build", "--cost", "--piece", &piece, "-o"].map(OsStr::new);
        let cost = ask_program(flags.into_iter().chain([output.as_ref(), input.as_ref()]))?;
        let own = cost["cpu_seconds"].as_f64().filter(|&seconds| seconds > 0.0);
        let peer = (triangles <= MOST_PEER_TRIANGLES).then(|| peer_seconds(&scan)).flatten();
        if let (Some(own), Some(peer)) = (own, peer) {
            log::info!("It took {own:.1} CPU-seconds, and meshoptimizer {peer:.1}");
        }
        table.rows.push(row! {
            "triangles": triangles, "seconds": cost["seconds"], "CPU seconds": own,
            "M a CPU-second": own.map(|seconds| triangles as f64 / 1e6 / seconds),
            "peak MiB": cost["peak_memory_bytes"].as_u64().map(|bytes| bytes >> 20),
            "PLY MiB": input.metadata()?.len() >> 20, "fhz MiB": output.metadata()?.len() >> 20,
            "meshopt CPU seconds": peer, "ratio": own.zip(peer).map(|(own, peer)| own / peer),
        });
    }
    Ok(vec![table])
}

/// From positions in memory to clusters that are thrown away, with its default settings.
fn peer_seconds(scan: &Scan) -> Option<f64> {
    let positions: Vec<[f32; 3]> = scan.positions().collect();
    let indices: Vec<u32> = scan.triangles().flatten().collect();
    let vertices = VertexDataAdapter::new(bytemuck::cast_slice(&positions), 12, 0).ok()?;
    let (start, mut groups) = (cpu_seconds()?, 0);
    clod_build(clod_default_config(128), &ClodMesh::new(&indices, &vertices), |_, _| {
        groups += 1;
        groups - 1
    });
    Some(cpu_seconds()? - start).filter(|&seconds| seconds > 0.0)
}
