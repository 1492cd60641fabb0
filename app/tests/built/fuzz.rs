//! Files that are wrong in spite of their checksums. The offsets follow `docs/fhz.md`.

use farhaze_scene::VolumeSource;

use crate::commands::VERSION_1;
use crate::folder::Folder;
use crate::load;

#[test]
fn a_fuzzed_scene_is_refused_or_usable() {
    let cases = std::env::var("FARHAZE_FUZZ_CASES").map_or(1500, |cases| cases.parse().unwrap());
    let (mut chunks, mut start) = (Vec::new(), 40);
    while start < VERSION_1.len() {
        let payload = u32::from_le_bytes(VERSION_1[start + 4..][..4].try_into().unwrap());
        chunks.push(start..start + 20 + payload as usize);
        start += 20 + payload as usize;
    }
    let (folder, mut rng, mut usable) = (Folder::default(), fastrand::Rng::with_seed(1), 0);
    for _ in 0..cases {
        let mut file = VERSION_1.to_vec();
        // The last three chunks are the two JSON sections and the list of sections.
        let first = if rng.bool() { chunks.len() - 3 } else { 0 };
        let chunk = &mut file[chunks[rng.usize(first..chunks.len())].clone()];
        let digits: Vec<usize> =
            (20..chunk.len()).filter(|&at| chunk[at].is_ascii_digit()).collect();
        match rng.choice(digits).filter(|_| rng.bool()) {
            Some(at) => chunk[at] = rng.choice(*b"0123456789e-").unwrap(),
            None => chunk[rng.usize(4..chunk.len())] = rng.u8(..),
        }
        let mut checksum = flate2::Crc::new();
        checksum.update(&chunk[4..]);
        chunk[..4].copy_from_slice(&checksum.sum().to_le_bytes());
        folder.write("fuzzed.fhz", file);

        // Bounds follow every index, and a volume checks its grids as it is built.
        let Ok(scene) = load(&folder.file("fuzzed.fhz")) else { continue };
        usable += u32::from(scene.bounds().is_some());
        for volume in &scene.volumes {
            match &volume.source {
                VolumeSource::Still(data) => drop(farhaze_smoke::Volume::build(data)),
                VolumeSource::Sequence(frames) => drop(frames.load(frames.frame_count() - 1)),
                VolumeSource::Plume { .. } => {}
            }
        }
    }
    assert!((cases / 10..cases * 9 / 10).contains(&usable), "{usable} of {cases} were usable");
}
