//! Runs each example under validation and checks its picture, and looks for leaks.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::fs::File;
use std::io::BufReader;
use std::process::Command;

use farhaze_examples::{SIZE, SKY, content};
use farhaze_octree::{Geometry, ViewOptions};
use farhaze_vk_core::testing::with_gpu;
use farhaze_vk_core::{Camera, Projection, Usage};
use nalgebra::{Point3, Vector3};

/// Between them, each choice that a host has.
const HOSTS: [&[&str]; 2] = [&[], &["--reversed-depth", "--three-frames", "--lend-allocator"]];

struct Run {
    printed: String,
    pixels: Vec<u8>,
}

fn pixels(png: &std::path::Path) -> Vec<u8> {
    let mut reader =
        png::Decoder::new(BufReader::new(File::open(png).unwrap())).read_info().unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    reader.next_frame(&mut pixels).unwrap();
    pixels
}

impl Run {
    fn new(program: &str, flags: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let output = Command::new(std::env::var_os(format!("CARGO_BIN_EXE_{program}")).unwrap())
            .args(flags)
            .current_dir(&folder)
            .env("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation")
            .env("VK_LAYER_ENABLES", "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT")
            .env("VK_LOADER_DEBUG", "layer")
            .output()
            .unwrap();
        // With no messenger, the layer reports on standard output.
        let [printed, log] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(
            output.status.success() && !printed.contains("Validation Error"),
            "{printed}\n{}",
            log.lines().last().unwrap_or_default()
        );
        assert!(
            log.lines()
                .any(|line| line.contains("Insert instance layer") && line.contains("validation")),
            "no validation layer"
        );

        let name = printed.rsplit_once("wrote ").unwrap().1.trim();
        Self { pixels: pixels(&folder.path().join(name)), printed }
    }

    /// In linear light.
    fn color(&self, [x, y]: [u32; 2]) -> [f32; 3] {
        [0, 1, 2].map(|channel| {
            let value = f32::from(self.pixels[4 * (y * SIZE[0] + x) as usize + channel]) / 255.0;
            if value < 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) }
        })
    }

    #[track_caller]
    fn assert_color(&self, pixel: [u32; 2], expected: [f32; 3]) {
        let found = self.color(pixel);
        assert!(
            (0..3).all(|channel| (found[channel] - expected[channel]).abs() < 0.03),
            "{pixel:?} is {found:?}, not {expected:?}"
        );
    }
}

#[test]
fn a_host_gets_the_programs_very_picture() {
    let folder = tempfile::tempdir().unwrap();
    let [scene, picture] = ["scene.toml", "app.png"].map(|name| folder.path().join(name));
    let text = "ground = [{ size = [40, 40] }]\nvolume = [{ plume = 1, scale = 12 }]\n\
                model = [{ file = 'demo:tree:1000', scatter = { count = 3, area = [9, 9] } }]";
    std::fs::write(&scene, text).unwrap();
    let example = std::env::var_os("CARGO_BIN_EXE_picture").unwrap();
    let mut program = Command::new(std::path::Path::new(&example).with_file_name("farhaze"));
    program.args(["render", "--size", "480x270", "-o"]).args([&picture, &scene]);
    assert!(program.status().expect("the whole workspace is built").success());
    for example in ["picture", "picture-in-host"] {
        assert!(
            Run::new(example, &[scene.to_str().unwrap()]).pixels == pixels(&picture),
            "{example}"
        );
    }
    assert!(
        include_str!("../../docs/embedding.md").contains(include_str!("../src/bin/picture.rs"))
    );
}

#[test]
fn the_octree_is_lit_shadowed_and_picked_by_a_host() {
    for flags in HOSTS {
        let run = Run::new("octree", flags);
        // The camera steps 0.25 to the right, and the tree that follows the 1,641 fixed instances 0.75.
        for (name, id, step) in [("the middle", 20.0, -0.25), ("the right", 1641.0, 0.5)] {
            let line = run.printed.lines().find(|line| line.starts_with(name)).unwrap();
            let numbers: Vec<f32> = line.split_whitespace().flat_map(str::parse).collect();
            let [instance, depth, right, down] = numbers[..] else { panic!("{line}") };
            let pixel_width = depth * 2.0 * 0.4_f32.tan() / SIZE[1] as f32;
            assert!(instance == id && (depth - 16_f32.hypot(6.0)).abs() < 0.4, "{line}");
            assert!((right - step / pixel_width).abs() < 0.02 && down.abs() < 0.02, "{line}");
        }

        let ground = |sun: f32| [0.45 * (0.15 + sun), 0.4 * (0.2 + sun), 0.3 * (0.3 + sun)];
        run.assert_color([240, 260], ground(farhaze_examples::to_sun().y as f32));
        // Some sun gets between the leaves.
        let is_shaded = |x: &u32| (run.color([*x, 140])[0] - ground(0.0)[0]).abs() < 0.01;
        assert!((180..210).filter(is_shaded).count() > 20);
        run.assert_color([240, 2], [SKY[0], SKY[1], SKY[2]]);
    }
}

#[test]
fn smoke_shows_before_and_not_behind_a_hosts_wall() {
    let absorbed = |optical_depth: f32| 1.0 - (-optical_depth).exp();
    for flags in HOSTS {
        let run = Run::new("smoke", flags);
        // Through the middle of each puff, just below the wall's edge and then just above it.
        run.assert_color([105, 137], [absorbed(2.0), 0.0, 0.0]);
        run.assert_color([240, 137], [0.0, absorbed(1.0), 0.0]);
        run.assert_color([375, 137], [0.0; 3]);
        run.assert_color([240, 132], [0.0, absorbed(2.0), 0.0]);
        run.assert_color([375, 132], [absorbed(2.0), absorbed(2.0), 0.0]);
    }
}

#[cfg(feature = "wgpu")]
#[test]
fn both_lie_before_and_behind_what_wgpu_drew() {
    let run = Run::new("in-wgpu", &[]);
    // The slab hides a puff and the far trees.
    run.assert_color([352, 60], [1.0, 0.0, 0.0]);
    run.assert_color([295, 130], [1.0, 0.0, 0.0]);
    let [tree, near_puff, far_puff] =
        [[240, 140], [146, 79], [366, 60]].map(|pixel| run.color(pixel));
    assert!(tree[1] > tree[0], "{tree:?}");
    assert!(near_puff[1] > 0.1, "{near_puff:?}");
    assert!(far_puff[2] < SKY[2] - 0.1, "{far_puff:?}");
}

thread_local!(static HEAP_BYTES: Cell<isize> = const { Cell::new(0) });

/// Counts by thread, so that tests which run at once do not disturb each other.
struct Counting;

// SAFETY: every call is passed on unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        HEAP_BYTES.set(HEAP_BYTES.get() + layout.size() as isize);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        HEAP_BYTES.set(HEAP_BYTES.get() - layout.size() as isize);
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static HEAP: Counting = Counting;

/// The process itself grows on lavapipe 22.3: it peaks at 700 MB there, and at 250 MB on 26.2.
#[test]
fn making_and_dropping_everything_200_times_leaks_nothing() {
    with_gpu(|gpu| {
        let (prototypes, instances) = (content::prototypes()?, content::forest());
        let lens = Projection::Perspective { fov_y: 0.8 };
        let camera =
            Camera::look_at(Point3::new(0.0, 4.0, 18.0), Point3::origin(), Vector3::y(), lens);
        let mut heap = Vec::with_capacity(200);
        // On a pool of one thread, memory is freed by the thread that counted it.
        let pool = rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build()?;
        for round in 0..200 {
            pool.install(|| {
                let hierarchy =
                    farhaze_octree::Hierarchy::new(gpu, &prototypes, &instances[..41]).unwrap();
                let pipelines = farhaze_octree::Pipelines::new(gpu);
                // A software driver is slow to make the marcher, and to run any pipeline at first.
                let is_drawn = round % 100 == 0;
                let geometry = if is_drawn { Geometry::Auto } else { Geometry::Full };
                let options = ViewOptions { geometry, ..Default::default() };
                let mut trees =
                    farhaze_octree::View::new(&pipelines, &hierarchy, [32, 18], options).unwrap();
                let mut smoke = farhaze_smoke::Smoke::new(gpu).unwrap();
                let placements = [content::place_puff(
                    smoke.add(content::puff().unwrap()),
                    [0.0; 3],
                    3.0,
                    [1.0; 3],
                )];
                let mut curves = farhaze_smoke::View::new(gpu).unwrap();
                if is_drawn {
                    gpu.run(|rec| {
                        trees.record(rec, &hierarchy, &camera, 1.0).unwrap();
                        curves
                            .record(
                                rec,
                                &mut smoke,
                                &farhaze_smoke::Shot::new(camera, [32, 18], &placements),
                            )
                            .unwrap();
                    })
                    .unwrap();
                }
            });
            assert_eq!(gpu.usage(), Usage::default());
            heap.push(HEAP_BYTES.get());
        }
        // Libraries make a few things once, when they first need them. A leak would grow all the way.
        let rises = heap.windows(2).filter(|pair| pair[1] > pair[0]).count();
        assert!(rises < 10 && heap[199] - heap[0] < 16 << 10, "the heap grew: {heap:?}");
        Ok(())
    });
}
