//! Files that are cut short, damaged, newer, or wrong in spite of their checksums. The offsets here
//! follow `docs/fhz.md`.

use std::io::Cursor;

use farhaze_octree::fhz::{Error, Reader, Writer};
use farhaze_octree::{Archiver, Hierarchy, Pipelines, Prototype, World};
use farhaze_vk_core::Gpu;
use farhaze_vk_core::testing::with_gpu;

use crate::scene::{Observer, TestScene, bush, from_above, hills, reader};

const HEADER_BYTES: usize = 40;
const CHUNK_HEADER_BYTES: usize = 20;

fn verified(bytes: &[u8]) -> Result<(), Error> {
    Reader::new(Cursor::new(bytes.to_vec()))?.verify()
}

#[test]
fn every_cut_and_every_changed_byte_is_named_for_what_it_is() {
    let mut writer = Writer::new(Cursor::new(Vec::new())).unwrap();
    let (numbers, text) =
        (writer.write(&[[1.5_f32; 3]; 40]).unwrap(), writer.write(b"some text").unwrap());
    writer.name("numbers", numbers);
    writer.name("text", text);
    let file = writer.finish().unwrap().into_inner();
    verified(&file).unwrap();
    for at in 0..file.len() {
        assert!(matches!(verified(&file[..at]), Err(Error::Truncated { .. })), "cut at {at}");
        let mut changed = file.clone();
        changed[at] ^= 0x10;
        match verified(&changed) {
            Err(Error::Foreign) => assert!(at < 8),
            Err(Error::Damaged(_)) => assert!(at >= 8),
            other => panic!("byte {at}: {other:?}"),
        }
    }
    let mut newer = file.clone();
    newer[8..16].copy_from_slice(&[2, 0, 0, 0, 0, 0, 0, 0]);
    let checksum = crc32fast::hash(&newer[..HEADER_BYTES]);
    newer[12..16].copy_from_slice(&checksum.to_le_bytes());
    assert!(matches!(verified(&newer), Err(Error::Newer(2))));
}

#[test]
fn arrays_of_any_length_come_back() {
    let mut rng = fastrand::Rng::with_seed(4);
    let lengths = [0, 1, 255, 87_381, 87_382, 3_000_000];
    let arrays =
        lengths.map(|length| (0..length).map(|i| [i, rng.u32(..), 7]).collect::<Vec<[u32; 3]>>());
    let mut writer = Writer::new(Cursor::new(Vec::new())).unwrap();
    let spans = arrays.each_ref().map(|array| writer.write(array).unwrap());
    let reader = Reader::new(writer.finish().unwrap()).unwrap();
    for (array, span) in arrays.iter().zip(spans) {
        assert!(reader.read::<[u32; 3]>(span).unwrap() == *array);
    }
    assert!(matches!(reader.read::<u32>(spans[2]), Err(Error::Damaged(_))));
    assert_eq!(reader.section(&"long".repeat(9)), None);
}

/// Changes a few bytes of one chunk, and makes its checksum match.
fn fuzzed(file: &[u8], rng: &mut fastrand::Rng) -> Vec<u8> {
    let (mut chunks, mut start, mut file) = (Vec::new(), HEADER_BYTES, file.to_vec());
    while start < file.len() {
        let payload = u32::from_le_bytes(file[start + 4..start + 8].try_into().unwrap());
        chunks.push(start..start + CHUNK_HEADER_BYTES + payload as usize);
        start = chunks[chunks.len() - 1].end;
    }
    // The last chunks hold the trees and the lists, where a wrong number could do most harm.
    let first = if rng.bool() { chunks.len().saturating_sub(7) } else { 0 };
    let chunk = &mut file[chunks[rng.usize(first..chunks.len())].clone()];
    for _ in 0..rng.u32(1..4) {
        chunk[rng.usize(4..chunk.len())] = rng.choice([0, 255, rng.clone().u8(..)]).unwrap();
    }
    let checksum = crc32fast::hash(&chunk[4..]);
    chunk[..4].copy_from_slice(&checksum.to_le_bytes());
    file
}

/// Looks at whatever `open` makes of each case.
fn fuzz(open: impl Fn(&Gpu, &mut fastrand::Rng) -> Result<Hierarchy, farhaze_octree::Error>) {
    let cases = std::env::var("FARHAZE_FUZZ_CASES").map_or(300, |cases| cases.parse().unwrap());
    with_gpu(|gpu| {
        let mut observer = Observer::new(&Pipelines::new(gpu), &Hierarchy::new(gpu, &[], &[])?);
        let (mut rng, mut drawn) = (fastrand::Rng::with_seed(5), 0);
        for _ in 0..cases {
            let Ok(mut hierarchy) = open(gpu, &mut rng) else { continue };
            let cameras = [from_above(0.0, 0.0, 2.0), from_above(5.0, 0.0, 40.0)];
            drawn += u32::from(
                cameras.iter().all(|at| observer.try_look(gpu, &mut hierarchy, at).is_ok()),
            );
        }
        assert!((cases / 10..cases * 9 / 10).contains(&drawn), "{drawn} of {cases} were drawn");
        Ok(())
    });
}

#[test]
fn fuzzed_files_with_true_checksums_are_refused_or_drawn() {
    let scene = TestScene::new(&[hills(24, 70), bush(300)]);
    fuzz(|gpu, rng| Hierarchy::open(gpu, reader(fuzzed(&scene.file, rng))?, 1 << 24));
}

#[test]
fn fuzzed_bakes_with_true_checksums_are_refused_or_drawn() {
    let models = [hills(24, 70), bush(300)];
    let TestScene { prototypes, instances, .. } = TestScene::new(&models);
    let world = World::new(&prototypes, &instances).unwrap().to_bytes();
    fuzz(|gpu, rng| {
        let (mut prototypes, index) = (prototypes.clone(), rng.usize(..3));
        let Some(model) = models.get(index) else {
            let world = World::from_bytes(&fuzzed(&world, rng))?;
            return Hierarchy::within(gpu, &prototypes, world, 1 << rng.u32(18..24));
        };
        prototypes[index] =
            Prototype::from_bytes(&fuzzed(&prototypes[index].to_bytes(), rng), model)?;
        // The host reads a prototype's cubes to make a group, and its tree to cut it into pages.
        if rng.u32(..8) == 0 {
            Prototype::group(&prototypes, &instances)?;
        }
        Archiver::default().add(&mut Writer::new(Cursor::new(Vec::new()))?, &prototypes[index])?;
        Hierarchy::new(gpu, &prototypes, &instances)
    });
}
