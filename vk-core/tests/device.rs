//! The layer on a real device, under validation.

use farhaze_glsl::test::{self, Sum, Term, Triangle};
use farhaze_vk_core::testing::with_gpu;
use farhaze_vk_core::*;

/// Runs `test/sum.comp` over the numbers below 20.
fn run_sum(gpu: &Gpu, pipeline: &ComputePipeline) -> Result<Vec<f32>> {
    let numbers: Vec<f32> = (0..20).map(|i| i as f32).collect();
    let source = Buffer::with_data(gpu, "source", &numbers)?;
    let texels = TexelBuffer::new(
        "texels",
        &Buffer::with_data(gpu, "texels", &[100.0_f32; 20])?,
        vk::Format::R32_SFLOAT,
    )?;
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
        rec.dispatch_indirect(pipeline, &bindings, &sum, &groups);
    })?;
    results.read()
}

#[test]
fn a_shader_reads_every_kind_of_buffer_and_constant() {
    with_gpu(|gpu| {
        let pipeline = ComputePipeline::new(
            gpu,
            &test::SUM_COMP,
            &[("GROUP", 4.into()), ("SCALE", 2.0.into())],
        )?;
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
        let other = Shader { name: test::SUM_COMP.name, ..test::RESAMPLE_COMP };
        assert!(matches!(gpu.replace_shaders(&[other]), Err(Error::NewInterface(_))));
        assert_eq!(run_sum(gpu, &pipeline)?[1], 32_102.5);
        gpu.replace_shaders(&[Shader { constants: &[], ..test::SUM_COMP }])?;
        assert_eq!(run_sum(gpu, &pipeline)?[1], 32_101.5);
        Ok(())
    });
}

#[test]
fn a_volume_is_filtered_into_one_level_of_one_layer() {
    with_gpu(|gpu| {
        let desc = ImageDesc::volume(vk::Format::R32_SFLOAT, [2, 1, 2]);
        let volume = Image::with_data(gpu, "volume", desc, &[0.0_f32, 4.0, 2.0, 0.0])?;
        let array = Image::new(
            gpu,
            "array",
            ImageDesc::array(vk::Format::R32_SFLOAT, [8, 2], 3).mips(2).storage(),
        )?;
        let picture = array.layer(1)?.mips(1..2)?;
        let pipeline = ComputePipeline::new(gpu, &test::RESAMPLE_COMP, &[])?;
        gpu.run(|rec| {
            rec.clear_image(&array, Clear::Float([9.0; 4]));
            rec.write_image(
                &volume,
                &[Region { mip: 0, offset: [1, 0, 1], size: [1; 3] }],
                &[6.0_f32],
            );
            let bindings =
                [("volume", volume.sampled(Sampler::LINEAR)), ("picture", (&picture).into())];
            rec.dispatch_pixels(&pipeline, &bindings, &(), picture.size());
            rec.copy_image(
                &picture,
                picture.region(0),
                &array,
                Region { mip: 1, offset: [0, 0, 2], size: [4, 1, 1] },
            );
        })?;
        assert_eq!(
            array.mips(1..2)?.read::<[f32; 4]>()?,
            [[9.0; 4], [1.0, 2.0, 4.0, 5.0], [1.0, 2.0, 4.0, 5.0]]
        );
        Ok(())
    });
}

#[test]
fn indirect_draws_are_depth_tested() {
    with_gpu(|gpu| {
        let (srgb, depth_format) = (vk::Format::R8G8B8A8_SRGB, vk::Format::D32_SFLOAT);
        let picture = Image::new(gpu, "picture", ImageDesc::flat(srgb, [2, 2]).attachment())?;
        let depth = Image::new(gpu, "depth", ImageDesc::flat(depth_format, [2, 2]).attachment())?;
        let pipeline = GraphicsPipeline::new(
            gpu,
            GraphicsDesc {
                colors: vec![(srgb, Blend::Replace)],
                depth: Some((depth_format, vk::CompareOp::LESS)),
                ..GraphicsDesc::new(&test::TRIANGLE_VERT, Some(&test::TRIANGLE_FRAG))
            },
        )?;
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
            gpu.run(|rec| {
                rec.render(
                    [2, 2],
                    &[color],
                    Some(Attachment::clear(&depth, Clear::Depth(1.0))),
                    |rec| {
                        let draw =
                            Draw::Indirect { commands: commands.into(), indices, count: None };
                        rec.draw(
                            &pipeline,
                            &[("triangles", Resource::data(&triangles))],
                            &(),
                            draw,
                        );
                    },
                )
            })?;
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
                    (0..70).for_each(|_| {
                        rec.pass("outer", |rec| {
                            rec.pass("inner", |rec| rec.write_buffer(&counter, 0, &[frame]))
                        })
                    });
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
        assert!(matches!(Image::new(gpu, "huge", huge), Err(Error::Unsupported(_))));
        assert!(matches!(Buffer::new(gpu, "huge", 1 << 60), Err(Error::OutOfMemory { .. })));
        let wide = ComputePipeline::new(gpu, &test::SUM_COMP, &[("GROUP", (1 << 20).into())]);
        assert!(matches!(wide, Err(Error::Unsupported(_))));
        assert_eq!(Buffer::with_data::<u32>(gpu, "empty", &[])?.read::<u32>()?, []);
        // Its upload must be cancelled.
        drop(Image::with_data(gpu, "unused", ImageDesc { size: [1; 3], ..huge }, &[0_u8])?);
        Ok(gpu.run(|_| ())?)
    });
}

#[test]
fn a_resource_can_be_made_used_and_dropped_in_one_frame() {
    with_gpu(|gpu| {
        let readback = gpu.run(|rec| {
            let image = Image::with_data(
                gpu,
                "brief",
                ImageDesc::flat(vk::Format::R32_UINT, [1, 1]),
                &[5_u32],
            )?;
            rec.read_image(&image, image.region(0))
        })??;
        assert_eq!(readback.get::<u32>(), Some(vec![5]));
        Ok(())
    });
}

#[test]
#[should_panic(expected = "WRITE_AFTER_WRITE")]
fn the_harness_catches_a_missing_barrier() {
    with_gpu(|gpu| {
        let buffer = Buffer::new(gpu, "buffer", 4)?;
        Ok(gpu.run(|rec| {
            rec.together(|rec| (0..2).for_each(|word| rec.fill_buffer(&buffer, word)))
        })?)
    });
}
