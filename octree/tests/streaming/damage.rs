//! Files that are cut short, damaged, newer, or wrong in spite of their checksums. The offsets here
//! follow `docs/fhz.md`.

use std::io::Cursor;
use std::ops::Range;

use farhaze_octree::fhz::{Error, Reader, Writer};
use farhaze_octree::{Hierarchy, Pipelines};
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

fn chunks(file: &[u8]) -> Vec<Range<usize>> {
    let (mut chunks, mut start) = (Vec::new(), HEADER_BYTES);
    while start < file.len() {
        let payload = u32::from_le_bytes(file[start + 4..start + 8].try_into().unwrap());
        chunks.push(start..start + CHUNK_HEADER_BYTES + payload as usize);
        start = chunks[chunks.len() - 1].end;
    }
    chunks
}

#[test]
fn fuzzed_files_with_true_checksums_are_refused_or_drawn() {
    let cases = std::env::var("FARHAZE_FUZZ_CASES").map_or(300, |cases| cases.parse().unwrap());
    let scene = TestScene::new(&[hills(24, 70), bush(300)]);
    let (chunks, mut rng) = (chunks(&scene.file), fastrand::Rng::with_seed(5));
    with_gpu(|gpu| {
        let mut observer =
            Observer::new(&Pipelines::new(gpu), &Hierarchy::open(gpu, scene.reader(), 1 << 24)?);
        let (mut refused, mut drawn) = (0, 0);
        for _ in 0..cases {
            let mut file = scene.file.clone();
            // The last chunks hold the trees and the lists, where a wrong number could do most harm.
            let first = if rng.bool() { chunks.len() - 7 } else { 0 };
            let chunk = &mut file[chunks[rng.usize(first..chunks.len())].clone()];
            for _ in 0..rng.u32(1..4) {
                chunk[rng.usize(4..chunk.len())] =
                    rng.choice([0, 255, rng.clone().u8(..)]).unwrap();
            }
            let checksum = crc32fast::hash(&chunk[4..]);
            chunk[..4].copy_from_slice(&checksum.to_le_bytes());
            let draw = || -> Result<(), farhaze_octree::Error> {
                let mut hierarchy = Hierarchy::open(gpu, reader(file)?, 1 << 24)?;
                for camera in [from_above(0.0, 0.0, 2.0), from_above(5.0, 0.0, 40.0)] {
                    observer.try_look(gpu, &mut hierarchy, &camera)?;
                }
                Ok(())
            };
            *if draw().is_ok() { &mut drawn } else { &mut refused } += 1;
        }
        assert!(refused > cases / 10 && drawn > cases / 10, "{refused} refused, {drawn} drawn");
        Ok(())
    });
}
