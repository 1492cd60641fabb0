//! Streamed hierarchies against whole ones, and damaged files.

mod damage;
#[expect(dead_code, reason = "the tests of views use the rest")]
#[path = "../views/models.rs"]
mod models;
mod pinned;
mod scene;

use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use farhaze_octree::fhz::Reader;
use farhaze_octree::{Error, Hierarchy, Pipelines, World};
use farhaze_vk_core::Gpu;
use farhaze_vk_core::testing::with_gpu;

use self::scene::{Observer, SCENE, TestScene, shots};

fn catch_up(gpu: &Gpu, hierarchy: &mut Hierarchy) {
    while let Some(read) = hierarchy.read_needed_pages() {
        read.recv().unwrap();
        gpu.run(|rec| hierarchy.upload_read_pages(rec)).unwrap().unwrap();
    }
}

fn least_budget(gpu: &Gpu) -> u64 {
    match Hierarchy::open(gpu, SCENE.reader(), 0) {
        Err(Error::OverBudget { needed, .. }) => needed,
        _ => panic!("no scene fits in no memory"),
    }
}

#[test]
fn streaming_gives_the_whole_scenes_picture_and_no_holes_on_the_way() {
    with_gpu(|gpu| {
        let pipelines = Pipelines::new(gpu);
        let mut whole = Hierarchy::new(gpu, &SCENE.prototypes, &SCENE.instances)?;
        let budget = whole.resident_bytes() / 3;
        let stored = World::new(&SCENE.prototypes, &SCENE.instances)?.to_bytes();
        assert!(World::from_bytes(&stored[1..]).is_err());
        let mut streamed =
            Hierarchy::within(gpu, &SCENE.prototypes, World::from_bytes(&stored)?, budget)?;
        let mut starved = Hierarchy::open(gpu, SCENE.reader(), least_budget(gpu))?;
        assert!((SCENE.file.len() as u64) < whole.resident_bytes() * 2 / 3);
        assert!(streamed.resident_bytes() <= budget);
        assert!(starved.resident_bytes() <= whole.resident_bytes() / 30);
        let mut observers = [&streamed, &starved].map(|scene| Observer::new(&pipelines, scene));
        let ([of_streamed, of_starved], mut of_whole) =
            (&mut observers, Observer::plain(&pipelines, &whole));

        // The second lap finds that the first one's pages have been evicted.
        let mut laps = [0; 2];
        for uploads in &mut laps {
            let before = streamed.uploaded_pages();
            for (name, camera) in shots() {
                let truth = of_whole.look(gpu, &mut whole, &camera);
                let coarsest = of_starved.look(gpu, &mut starved, &camera);
                assert!(coarsest.lacked_pages, "{name}");
                assert!(coarsest.shows(&truth) > 0.97, "{name}: {}", coarsest.shows(&truth));
                for round in 0.. {
                    let seen = of_streamed.look(gpu, &mut streamed, &camera);
                    assert!(seen.shows(&truth) > 0.97, "{name}: {}", seen.shows(&truth));
                    if !seen.lacked_pages {
                        assert!(seen.matches(&truth), "{name} differs");
                        break;
                    }
                    assert!(round < 8, "{name} never gets its pages");
                    catch_up(gpu, &mut streamed);
                }
            }
            *uploads = streamed.uploaded_pages() - before;
        }
        assert!(laps[1] > 0 && streamed.take_read_error().is_none());

        // Without waiting, the same picture comes some frames later.
        let camera = shots()[0].1;
        let truth = of_whole.look(gpu, &mut whole, &camera);
        while of_streamed.look(gpu, &mut streamed, &camera).lacked_pages {
            let is_coming = streamed.poll_pages();
            assert!(is_coming || !of_streamed.look(gpu, &mut streamed, &camera).lacked_pages);
        }
        assert!(of_streamed.look(gpu, &mut streamed, &camera).matches(&truth));
        Ok(())
    });
}

/// A file on a disk that can be pulled out.
struct Disk {
    bytes: Cursor<Vec<u8>>,
    is_gone: Arc<AtomicBool>,
}

impl Read for Disk {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.is_gone.load(Ordering::Relaxed) {
            true => Err(io::Error::other("the disk is gone")),
            false => self.bytes.read(buffer),
        }
    }
}

impl Seek for Disk {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.bytes.seek(to)
    }
}

#[test]
fn a_read_error_keeps_the_coarser_picture_and_is_reported_once() {
    with_gpu(|gpu| {
        let is_gone = Arc::new(AtomicBool::new(false));
        let disk = Disk { bytes: Cursor::new(SCENE.file.clone()), is_gone: is_gone.clone() };
        let budget = 4 * least_budget(gpu);
        let mut hierarchy = Hierarchy::open(gpu, Arc::new(Reader::new(disk)?), budget)?;
        is_gone.store(true, Ordering::Relaxed);
        let mut observer = Observer::new(&Pipelines::new(gpu), &hierarchy);
        let mut errors = Vec::new();
        for (_, camera) in shots() {
            let first = observer.look(gpu, &mut hierarchy, &camera);
            catch_up(gpu, &mut hierarchy);
            errors.extend(hierarchy.take_read_error().map(|error| error.to_string()));
            assert!(observer.look(gpu, &mut hierarchy, &camera).nearest == first.nearest);
        }
        assert_eq!(errors, ["the disk is gone"]);
        Ok(())
    });
}

#[test]
fn world_cubes_stand_in_for_a_great_crowd_until_its_instances_have_come() {
    let TestScene { prototypes, .. } = TestScene::new(&[scene::bush(2000)]);
    let place =
        |i: u32| models::at(0, [i % 256, i / 65_536, i / 256 % 256].map(|c| 0.1 * f64::from(c)));
    let instances: Vec<_> = (0..1 << 17).map(place).collect();
    let world = World::new(&prototypes, &instances).unwrap();
    let (file, camera) =
        (scene::archive(&prototypes, &instances), scene::from_above(12.0, 12.0, 9.0));
    with_gpu(|gpu| {
        let (pipelines, budget) = (Pipelines::new(gpu), Hierarchy::default_budget(gpu));
        let mut whole = Hierarchy::within(gpu, &prototypes, world, budget)?;
        let truth = Observer::plain(&pipelines, &whole).look(gpu, &mut whole, &camera);
        for is_damaged in [true, false] {
            let mut file = file.clone();
            // The instances are most of the file.
            let middle = file.len() / 2;
            file[middle] ^= u8::from(is_damaged);
            let mut streamed = Hierarchy::open(gpu, scene::reader(file)?, budget)?;
            catch_up(gpu, &mut streamed);
            let seen = Observer::plain(&pipelines, &streamed).look(gpu, &mut streamed, &camera);
            assert_eq!([seen.lacked_pages, streamed.take_read_error().is_some()], [is_damaged; 2]);
            assert!(seen.shows(&truth) > 0.97 && seen.matches(&truth) != is_damaged);
            assert!(!streamed.poll_pages());
        }
        Ok(())
    });
}

#[test]
fn the_same_prototypes_give_the_same_file_on_any_number_of_threads() {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(5).build().unwrap();
    assert!(pool.install(|| scene::archive(&SCENE.prototypes, &SCENE.instances)) == SCENE.file);
}
