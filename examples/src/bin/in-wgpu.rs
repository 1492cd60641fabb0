//! Both crates inside wgpu, through its Vulkan back end. wgpu draws a red slab; Farhaze adds the
//! forest and the smoke, in front of it and behind it.

use ash::vk;
use farhaze_examples::{
    COLOR, DEPTH, FAR, NEAR, Result, SIZE, SKY, content, host_frame, save, to_sun,
};
use farhaze_glsl::common::FULLSCREEN_VERT;
use farhaze_glsl::examples::BOTH_FRAG;
use farhaze_octree::{Hierarchy, Pipelines, ViewOptions};
use farhaze_smoke::{Depth, Light, Occluders, Shot, Smoke};
use farhaze_vk_core::{
    Attachment, Blend, Camera, Draw, Features, Frame, Gpu, GraphicsDesc, GraphicsPipeline,
    HostDevice, Image, ImageDesc, Projection, Recorder, Scope,
};
use nalgebra::{Point3, Vector3};
use wgpu::hal::api::Vulkan;

/// The slab fills the middle of the picture at a view depth of 22, just behind the first trees.
const SLAB: &str = "
    override slab_depth: f32;
    @vertex fn vertex(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
        return vec4f(f32(index & 1u) - 0.5, f32(index >> 1u) * 0.9 - 0.2, slab_depth, 1.0);
    }
    @fragment fn fragment() -> @location(0) vec4f { return vec4f(1.0, 0.0, 0.0, 1.0); }";
const SLAB_DEPTH: f32 = 22.0;

/// wgpu cannot be asked for the features that Farhaze needs, so make the device and give it to both.
fn share_device(adapter: &wgpu::Adapter) -> Result<(wgpu::Device, wgpu::Queue, Gpu)> {
    let wanted = wgpu::DeviceDescriptor::default();
    // SAFETY: the device has the extensions that wgpu asks for and every core feature on offer. wgpu
    // owns it from here, and `main` drops Farhaze's objects first.
    unsafe {
        let hal = adapter.as_hal::<Vulkan>().ok_or("not a Vulkan adapter")?;
        let (instance, physical_device) =
            (hal.shared_instance().raw_instance().clone(), hal.raw_physical_device());
        let mut features = Features::supported(&instance, physical_device);
        let extensions = hal.required_device_extensions(wanted.required_features);
        let names: Vec<_> = extensions.iter().map(|name| name.as_ptr()).collect();
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        let mut info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_extension_names(&names);
        // wgpu relies on this extension's features wherever it finds them.
        let mut robustness = vk::PhysicalDeviceRobustness2FeaturesEXT::default();
        if extensions.contains(&ash::ext::robustness2::NAME) {
            instance.get_physical_device_features2(
                physical_device,
                &mut vk::PhysicalDeviceFeatures2::default().push_next(&mut robustness),
            );
            info = info.push_next(&mut robustness);
        }
        let raw = instance.create_device(physical_device, &features.enable(info), None)?;

        let open = hal.device_from_raw(
            raw.clone(),
            None,
            &extensions,
            wanted.required_features,
            &wanted.required_limits,
            &wanted.memory_hints,
            0,
            0,
        )?;
        let (device, queue) = adapter.create_device_from_hal(open, &wanted)?;
        let host = HostDevice {
            instance,
            physical_device,
            device: raw,
            queue_family: 0,
            queue: None,
            optional: features.optional(),
            debug_utils: false,
            allocator: None,
        };
        Ok((device, queue, Gpu::adopt(host)?))
    }
}

/// wgpu's texture as Farhaze sees it after a render pass, which leaves it in `layout`.
fn lend(
    gpu: &Gpu,
    texture: &wgpu::Texture,
    format: vk::Format,
    layout: vk::ImageLayout,
) -> Result<Image> {
    // SAFETY: the texture outlives the view, and has these uses.
    unsafe {
        let raw = texture.as_hal::<Vulkan>().ok_or("not a Vulkan texture")?.raw_handle();
        let desc = ImageDesc::flat(format, SIZE).attachment();
        Ok(Image::adopt(gpu, "wgpu/target", raw, desc, layout)?)
    }
}

fn target(device: &wgpu::Device, format: wgpu::TextureFormat) -> wgpu::Texture {
    use wgpu::TextureUsages as Usages;
    device.create_texture(&wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width: SIZE[0], height: SIZE[1], depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage: Usages::RENDER_ATTACHMENT
            | Usages::TEXTURE_BINDING
            | Usages::COPY_SRC
            | Usages::COPY_DST,
        view_formats: &[],
        texture_binding_view_dimension: None,
    })
}

/// The engine's own pass, with reversed depth.
fn draw_slab(
    device: &wgpu::Device,
    color: &wgpu::Texture,
    depth: &wgpu::Texture,
    slab_depth: f32,
) -> wgpu::CommandBuffer {
    let module = &device.create_shader_module(wgpu::ShaderModuleDescriptor {
        label: None,
        source: wgpu::ShaderSource::Wgsl(SLAB.into()),
    });
    let constants = &[("slab_depth", slab_depth.into())];
    let options = || wgpu::PipelineCompilationOptions { constants, ..Default::default() };
    let pipeline = device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: None,
        layout: None,
        vertex: wgpu::VertexState {
            module,
            entry_point: None,
            compilation_options: options(),
            buffers: &[],
        },
        fragment: Some(wgpu::FragmentState {
            module,
            entry_point: None,
            compilation_options: options(),
            targets: &[Some(color.format().into())],
        }),
        primitive: wgpu::PrimitiveState {
            topology: wgpu::PrimitiveTopology::TriangleStrip,
            ..Default::default()
        },
        depth_stencil: Some(wgpu::DepthStencilState {
            format: depth.format(),
            depth_write_enabled: Some(true),
            depth_compare: Some(wgpu::CompareFunction::Greater),
            stencil: Default::default(),
            bias: Default::default(),
        }),
        multisample: Default::default(),
        multiview_mask: None,
        cache: None,
    });
    let [r, g, b, a] = SKY.map(f64::from);
    let mut encoder = device.create_command_encoder(&Default::default());
    let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
        color_attachments: &[Some(wgpu::RenderPassColorAttachment {
            view: &color.create_view(&Default::default()),
            depth_slice: None,
            resolve_target: None,
            ops: wgpu::Operations {
                load: wgpu::LoadOp::Clear(wgpu::Color { r, g, b, a }),
                store: wgpu::StoreOp::Store,
            },
        })],
        depth_stencil_attachment: Some(wgpu::RenderPassDepthStencilAttachment {
            view: &depth.create_view(&Default::default()),
            depth_ops: Some(wgpu::Operations {
                load: wgpu::LoadOp::Clear(0.0),
                store: wgpu::StoreOp::Store,
            }),
            stencil_ops: None,
        }),
        ..Default::default()
    });
    pass.set_pipeline(&pipeline);
    pass.draw(0..4, 0..1);
    drop(pass);
    let readable = wgpu::TextureTransition {
        texture: depth,
        selector: None,
        state: wgpu::TextureUses::RESOURCE,
    };
    encoder.transition_resources(std::iter::empty(), [readable].into_iter());
    encoder.finish()
}

fn main() -> Result<()> {
    let instance = wgpu::Instance::default();
    let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
    let (device, queue, gpu) = share_device(&adapter)?;
    let (color, depth) = (
        target(&device, wgpu::TextureFormat::Rgba8UnormSrgb),
        target(&device, wgpu::TextureFormat::Depth32Float),
    );
    let lent_color = lend(&gpu, &color, COLOR, vk::ImageLayout::COLOR_ATTACHMENT_OPTIMAL)?;
    let lent_depth = lend(&gpu, &depth, DEPTH, vk::ImageLayout::DEPTH_STENCIL_READ_ONLY_OPTIMAL)?;

    let hierarchy = Hierarchy::new(&gpu, &content::prototypes()?, &content::forest())?;
    let mut trees =
        farhaze_octree::View::new(&Pipelines::new(&gpu), &hierarchy, SIZE, ViewOptions::default())?;
    let mut smoke = Smoke::new(&gpu)?;
    let puff = smoke.add(content::puff()?);
    let mut curves = farhaze_smoke::View::new(&gpu)?;
    let both = GraphicsDesc {
        colors: vec![(COLOR, Blend::Over)],
        ..GraphicsDesc::new(&FULLSCREEN_VERT, Some(&BOTH_FRAG))
    };
    let both = GraphicsPipeline::new(&gpu, both)?;

    let lens = Projection::Perspective { fov_y: 0.8 };
    let (eye, target) = (Point3::new(0.0, 4.0, 18.0), Point3::new(0.0, 4.0, 0.0));
    let camera = Camera::look_at(eye, target, Vector3::y(), lens);
    let push = host_frame(&camera, true);
    let placements = [
        content::place_puff(puff, [-5.0, 7.0, 1.0], 3.0, [1.0; 3]),
        content::place_puff(puff, [11.0, 11.0, -12.0], 5.0, [1.0; 3]),
    ];
    let shot = Shot {
        occluders: Some(Occluders {
            image: &lent_depth,
            depth: Depth::Buffer { near: NEAR, far: FAR, reversed: true },
        }),
        light: Some(Light { to_sun: to_sun(), ..Light::default() }),
        ..Shot::new(camera, SIZE, &placements)
    };

    let slab_depth = push.depth_mapping[0] + push.depth_mapping[1] / SLAB_DEPTH;
    let slab = draw_slab(&device, &color, &depth, slab_depth);
    // wgpu wants raw commands in an encoder of their own.
    let mut encoder = device.create_command_encoder(&Default::default());
    let mut frame = Frame::new(&gpu);
    let record = |rec: &mut Recorder| -> Result<_> {
        trees.record(rec, &hierarchy, &camera, 1.0)?;
        curves.record(rec, &mut smoke, &shot)?;
        let own = [("host_depth", (&lent_depth).into())];
        let bindings = [&trees.bindings()[..], &curves.bindings(), &own].concat();
        rec.render(SIZE, &[Attachment::keep(&lent_color)], None, |rec| {
            // SAFETY: the shader reads the views at the picture's own pixels.
            unsafe { rec.draw(&both, &bindings, &push, Draw::FULLSCREEN) }
        });
        Ok(rec.read_image(&lent_color, lent_color.region(0))?)
    };
    // SAFETY: the encoder is open and outside any pass, and is submitted once, after the slab.
    let picture = unsafe {
        encoder.as_hal_mut::<Vulkan, _, _>(|hal| {
            frame.record(hal.ok_or("not a Vulkan encoder")?.raw_handle(), Scope::Outside, record)?
        })?
    };
    queue.submit([slab, encoder.finish()]);
    device.poll(wgpu::PollType::wait_indefinitely())?;
    // SAFETY: the poll has waited for the frame.
    unsafe { frame.finish()? };
    save("in-wgpu.png", &picture.get().ok_or("unfinished")?)
}
