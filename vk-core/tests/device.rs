//! The layer on a real device, under validation.

use std::panic::{AssertUnwindSafe, catch_unwind};

use farhaze_glsl::test::{self, Sum, Term, Triangle};
use farhaze_glsl::{ShaderInfo, common};
use farhaze_vk_core::testing::with_gpu;
use farhaze_vk_core::*;

const FLOAT: vk::Format = vk::Format::R32_SFLOAT;

/// Runs `test/sum.comp` over the numbers below 20.
fn run_sum(gpu: &Gpu, pipeline: &ComputePipeline) -> Result<Vec<f32>> {
    let numbers: Vec<f32> = (0..20).map(|i| i as f32).collect();
    let source = Buffer::with_data(gpu, "source", &numbers)?;
    let hundreds = Buffer::with_data(gpu, "texels", &[100.0_f32; 20])?;
    let texels = TexelBuffer::new("texels", &hundreds, FLOAT)?;
    let results = Buffer::zeroed(gpu, "results", 4 * 21)?;
    let mut sum = Sum { count: 20, high: [0, 2000], ..Default::default() };
    sum.terms[2].weights[2] = test::HALF;
    let term = Term { bias: 30_000, ..Default::default() };
    let bindings = [
        ("source", (&source).into()),
        ("results", (&results).into()),
        ("texels", (&texels).into()),
        ("uniforms", Resource::data(&term)),
    ];
    let groups = Buffer::new(gpu, "groups", 12)?;
    gpu.run(|rec| {
        rec.write_buffer(&groups, 0, &pipeline.groups([20, 1, 1]));
        // SAFETY: each buffer holds `count` numbers.
        unsafe { rec.dispatch_indirect(pipeline, &bindings, &sum, &groups) };
    })?;
    results.read()
}

#[test]
fn a_shader_reads_every_kind_of_buffer_and_constant() {
    with_gpu(|gpu| {
        let constants = [("GROUP", 4.into()), ("SCALE", 2.0.into())];
        let pipeline = ComputePipeline::new(gpu, &test::SUM_COMP, &constants)?;
        assert_eq!(pipeline.groups([20, 1, 1]), [5, 1, 1]);
        let expected: Vec<f32> = (0..20).map(|i| 32_100.5 + 2.0 * i as f32).chain([0.0]).collect();
        assert_eq!(run_sum(gpu, &pipeline)?, expected);
        Ok(())
    });
}

#[test]
fn a_replacement_with_another_interface_keeps_the_old_shader() {
    with_gpu(|gpu| {
        let pipeline = ComputePipeline::new(gpu, &test::SUM_COMP, &[("SCALE", 2.0.into())])?;
        // SAFETY: the first is refused, and the second only ignores its constants.
        let replace = |info| unsafe { gpu.replace_shaders(&[Shader::from_info(info)]) };
        let other = ShaderInfo { name: test::SUM_COMP.name, ..*test::RESAMPLE_COMP };
        assert!(matches!(replace(other), Err(Error::NewInterface(_))));
        assert_eq!(run_sum(gpu, &pipeline)?[1], 32_102.5);
        replace(ShaderInfo { constants: &[], ..*test::SUM_COMP })?;
        assert_eq!(run_sum(gpu, &pipeline)?[1], 32_101.5);
        Ok(())
    });
}

#[test]
fn a_volume_is_filtered_into_one_level_of_one_layer() {
    with_gpu(|gpu| {
        let desc = ImageDesc::volume(FLOAT, [2, 1, 2]);
        let volume = Image::with_data(gpu, "volume", desc, &[0.0_f32, 4.0, 2.0, 0.0])?;
        let array = Image::new(gpu, "array", ImageDesc::array(FLOAT, [8, 2], 3).mips(2).storage())?;
        let picture = array.layer(1)?.mips(1..2)?;
        let pipeline = ComputePipeline::new(gpu, &test::RESAMPLE_COMP, &[])?;
        gpu.run(|rec| {
            rec.clear_image(&array, Clear::Float([9.0; 4]));
            let corner = Region { mip: 0, offset: [1, 0, 1], size: [1; 3] };
            rec.write_image(&volume, &[corner], &[6.0_f32]);
            let bindings =
                [("volume", volume.sampled(Sampler::LINEAR)), ("picture", (&picture).into())];
            // SAFETY: the shader reads the size of its picture.
            unsafe { rec.dispatch_pixels(&pipeline, &bindings, &(), picture.size()) };
            let last_layer = Region { mip: 1, offset: [0, 0, 2], size: [4, 1, 1] };
            rec.copy_image(&picture, picture.region(0), &array, last_layer);
        })?;
        let filtered = [1.0, 2.0, 4.0, 5.0];
        assert_eq!(array.mips(1..2)?.read::<[f32; 4]>()?, [[9.0; 4], filtered, filtered]);
        Ok(())
    });
}

#[test]
fn indirect_draws_are_depth_tested() {
    with_gpu(|gpu| {
        let (srgb, depth_format) = (vk::Format::R8G8B8A8_SRGB, vk::Format::D32_SFLOAT);
        let picture = Image::new(gpu, "picture", ImageDesc::flat(srgb, [2, 2]).attachment())?;
        let depth = Image::new(gpu, "depth", ImageDesc::flat(depth_format, [2, 2]).attachment())?;
        let desc = GraphicsDesc {
            colors: vec![(srgb, Blend::Replace)],
            depth: Some((depth_format, vk::CompareOp::LESS)),
            ..GraphicsDesc::new(&test::TRIANGLE_VERT, Some(&test::TRIANGLE_FRAG))
        };
        let pipeline = GraphicsPipeline::new(gpu, desc)?;
        let triangles = [
            Triangle { color: [0.0; 4], depth: 0.1 },
            Triangle { color: [1.0, 0.0, 0.0, 1.0], depth: 0.2 },
            Triangle { color: [0.0, 1.0, 0.0, 1.0], depth: 0.3 },
        ];
        let plain = Buffer::with_data(gpu, "plain", &[[3, 1, 0, 0_u32], [3, 2, 0, 1]])?;
        let indexed = Buffer::with_data(gpu, "indexed", &[[3, 1, 0, 0, 2_u32], [3, 2, 0, 0, 0]])?;
        let indices = Buffer::with_data(gpu, "indices", &[2_u32, 1, 0])?;
        for (commands, indices) in [(&plain, None), (&indexed, Some(indices.slice(..)))] {
            let color = Attachment::clear(&picture, Clear::Float([0.0; 4]));
            let depth = Attachment::clear(&depth, Clear::Depth(1.0));
            let bindings = [("triangles", Resource::data(&triangles))];
            let draw = Draw::Indirect { commands: commands.into(), indices, count: None };
            // SAFETY: the commands draw three triangles, to targets of the pipeline's formats.
            let draw = |rec: &mut Recorder| unsafe { rec.draw(&pipeline, &bindings, &(), draw) };
            gpu.run(|rec| rec.render([2, 2], &[color], Some(depth), draw))?;
            let pixels = picture.read::<[u8; 4]>()?;
            assert_eq!([pixels[0], pixels[3]], [[255, 0, 0, 255], [0; 4]]);
        }
        Ok(())
    });
}

#[test]
fn frames_in_flight_keep_their_order_and_release_what_they_used() {
    with_gpu(|gpu| {
        let counter = Buffer::zeroed(gpu, "counter", 4)?;
        let mut frames = Frames::new(gpu, 3)?;
        let mut usages = Vec::new();
        for _ in 0..2 {
            let mut readbacks = Vec::new();
            for frame in 0..6_u32 {
                readbacks.push(frames.submit(|rec| {
                    // More passes than one pool of timestamps holds.
                    let write = |rec: &mut Recorder| rec.write_buffer(&counter, 0, &[frame]);
                    (0..70).for_each(|_| rec.pass("outer", |rec| rec.pass("inner", write)));
                    let readback = rec.read_buffer(&counter)?;
                    assert_eq!(readback.get::<u32>(), None);
                    Ok::<_, Error>(readback)
                })??);
            }
            frames.wait()?;
            let seen: Vec<u32> =
                readbacks.drain(..).flat_map(|readback| readback.get().unwrap()).collect();
            assert_eq!(seen, [0, 1, 2, 3, 4, 5]);
            usages.push(gpu.usage());
        }
        assert_eq!(usages[0], usages[1]);
        let times = frames.pass_times();
        assert_eq!((times.len(), times[139].name.as_str(), times[139].depth), (140, "inner", 1));
        assert!(times[139].start_ms > 0.0);
        Ok(())
    });
}

#[test]
fn a_large_image_is_read_back_whole() {
    with_gpu(|gpu| {
        let size = [1500, 1501];
        let texels: Vec<u32> = (0..size[0] * size[1]).collect();
        let desc = ImageDesc::flat(vk::Format::R32_UINT, size);
        assert!(Image::with_data(gpu, "counting", desc, &texels)?.read::<u32>()? == texels);
        Ok(())
    });
}

#[test]
fn what_the_device_cannot_hold_is_an_error() {
    with_gpu(|gpu| {
        let huge = ImageDesc::flat(vk::Format::R8_UNORM, [1 << 20, 1]);
        let small = ImageDesc { size: [1; 3], ..huge };
        let odd =
            [small.samples(3), small.samples(4).storage(), ImageDesc { size: [1, 1, 2], ..huge }];
        for desc in odd.into_iter().chain([huge]) {
            assert!(matches!(Image::new(gpu, "odd", desc), Err(Error::Unsupported(_))));
        }
        assert!(matches!(Buffer::new(gpu, "huge", 1 << 60), Err(Error::OutOfMemory { .. })));
        for width in [0, 1 << 20] {
            let odd = ComputePipeline::new(gpu, &test::SUM_COMP, &[("GROUP", width.into())]);
            assert!(matches!(odd, Err(Error::Unsupported(_))));
        }
        let info = ShaderInfo { capabilities: &["Float64"], ..*test::SUM_COMP };
        // SAFETY: it is refused.
        assert!(ComputePipeline::new(gpu, &unsafe { Shader::from_info(info) }, &[]).is_err());
        let odd = GraphicsDesc { samples: 3, ..GraphicsDesc::new(&test::TRIANGLE_VERT, None) };
        assert!(matches!(GraphicsPipeline::new(gpu, odd), Err(Error::Unsupported(_))));
        assert_eq!(Buffer::with_data::<u32>(gpu, "empty", &[])?.read::<u32>()?, []);
        // Its upload must be cancelled.
        drop(Image::with_data(gpu, "unused", small, &[0_u8])?);
        Ok(gpu.run(|_| ())?)
    });
}

#[test]
fn a_resource_can_be_made_used_and_dropped_in_one_frame() {
    with_gpu(|gpu| {
        let readback = gpu.run(|rec| {
            let desc = ImageDesc::flat(vk::Format::R32_UINT, [1, 1]);
            let image = Image::with_data(gpu, "brief", desc, &[5_u32])?;
            rec.read_image(&image, image.region(0))
        })??;
        assert_eq!(readback.get::<u32>(), Some(vec![5]));
        Ok(())
    });
}

/// Checks that `misuse` panics, and that what came before it in the frame still runs.
#[track_caller]
fn refuses<R>(gpu: &Gpu, message: &str, misuse: impl FnOnce(&mut Recorder) -> R) {
    let word = Buffer::zeroed(gpu, "word", 4).unwrap();
    let record = |rec: &mut Recorder| (rec.fill_buffer(&word, 7), drop(misuse(rec)));
    let panic = catch_unwind(AssertUnwindSafe(|| gpu.run(record))).expect_err(message);
    let text = panic.downcast_ref::<String>().map(String::as_str);
    let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap();
    assert!(text.contains(message), "{text}");
    assert_eq!(word.read::<u32>().unwrap(), [7]);
}

#[test]
fn misuse_panics_before_it_reaches_the_driver() {
    with_gpu(|gpu| {
        let buffer = Buffer::zeroed(gpu, "buffer", 64)?;
        let desc = ImageDesc::flat(FLOAT, [2, 2]);
        let plain = Image::new(gpu, "plain", desc)?;
        let target = Image::new(gpu, "target", desc.attachment().storage())?;
        let volume = Image::new(gpu, "volume", ImageDesc::volume(FLOAT, [1; 3]))?;
        let pipeline = ComputePipeline::new(gpu, &test::RESAMPLE_COMP, &[])?;
        let resample = |rec: &mut Recorder, pipeline: &ComputePipeline, picture: &Image| {
            let bindings = [("volume", (&volume).into()), ("picture", picture.into())];
            // SAFETY: the shader reads the size of its picture.
            unsafe { rec.dispatch_pixels(pipeline, &bindings, &(), [2, 2]) }
        };
        let (kept, all) = (Attachment::keep(&target), plain.region(0));
        refuses(gpu, "not made for STORAGE", |rec| resample(rec, &pipeline, &plain));
        refuses(gpu, "overlap", |rec| rec.copy_buffer(buffer.slice(..8), buffer.slice(4..)));
        refuses(gpu, "aligned", |rec| {
            rec.copy_buffer_to_image(buffer.slice(1..17), &plain, &[all])
        });
        refuses(gpu, "aligned", |_| TexelBuffer::new("texels", buffer.slice(1..), FLOAT));
        refuses(gpu, "attachment 0", |rec| rec.render([3, 2], &[kept], None, |_| ()));
        refuses(gpu, "attachment 0", |rec| rec.render([2, 2], &[], Some(kept), |_| ()));
        refuses(gpu, "attachment 1", |rec| rec.render([2, 2], &[kept; 2], None, |_| ()));
        refuses(gpu, "only draws", |rec| {
            rec.render([2, 2], &[kept], None, |rec| rec.batch(|_| ()))
        });
        refuses(gpu, "stage", |_| ComputePipeline::new(gpu, &test::TRIANGLE_VERT, &[]));
        let unfed = GraphicsDesc::new(&common::FULLSCREEN_VERT, Some(&test::TRIANGLE_FRAG));
        refuses(gpu, "inputs", |_| GraphicsPipeline::new(gpu, unfed));

        with_gpu(|other| {
            let foreign = "belongs to another Gpu";
            let own = ComputePipeline::new(other, &test::RESAMPLE_COMP, &[])?;
            refuses(other, foreign, |rec| resample(rec, &own, &target));
            refuses(gpu, foreign, |rec| resample(rec, &own, &target));
            refuses(other, foreign, |rec| rec.fill_buffer(&buffer, 0));
            refuses(other, foreign, |rec| rec.read_buffer(&buffer));
            refuses(other, foreign, |rec| rec.read_image(&plain, all));
            refuses(other, foreign, |rec| rec.render([2, 2], &[kept], None, |_| ()));
            Ok(())
        });
        Ok(())
    });
}

#[test]
#[should_panic(expected = "WRITE_AFTER_WRITE")]
fn the_harness_catches_a_missing_barrier() {
    with_gpu(|gpu| {
        let buffer = Buffer::new(gpu, "buffer", 4)?;
        let fill = |rec: &mut Recorder| (0..2).for_each(|word| rec.fill_buffer(&buffer, word));
        // SAFETY: it is not, but the race is over a word that nothing reads.
        Ok(gpu.run(|rec| unsafe { rec.together(fill) })?)
    });
}
