//! `farhaze-smoke` alone in a host on raw ash: puffs before, through and behind the host's wall.

use ash::vk;
use farhaze_examples::host::{Host, clear_value, has_flag, render};
use farhaze_examples::{COLOR, DEPTH, FAR, NEAR, Result, SIZE, content, host_frame, save};
use farhaze_glsl::common::FULLSCREEN_VERT;
use farhaze_glsl::examples::FOG_FRAG;
use farhaze_smoke::{Depth, Occluders, Shot, Smoke, View};
use farhaze_vk_core::{Blend, Camera, Draw, GraphicsDesc, GraphicsPipeline, Projection, Scope};
use nalgebra::{Point3, Vector3};

const WALL_DEPTH: f32 = 10.0;

fn main() -> Result<()> {
    let (mut host, gpu) = Host::new()?;
    let reversed = has_flag("--reversed-depth");
    let (color, depth) = (host.target(COLOR, SIZE)?, host.target(DEPTH, SIZE)?);
    let (lent_color, lent_depth) = (color.lend(&gpu)?, depth.lend(&gpu)?);

    let mut smoke = Smoke::new(&gpu)?;
    let puff = smoke.add(content::puff()?);
    let mut view = View::new(&gpu)?;
    let fog = GraphicsDesc {
        colors: vec![(COLOR, Blend::Over)],
        ..GraphicsDesc::new(&FULLSCREEN_VERT, Some(&FOG_FRAG))
    };
    let fog = GraphicsPipeline::new(&gpu, fog)?;

    let lens = Projection::Perspective { fov_y: 2.0 * 0.3_f64.atan() };
    let camera = Camera::look_at(Point3::origin(), Point3::new(0.0, 0.0, -1.0), Vector3::y(), lens);
    let push = host_frame(&camera, reversed);
    // The host's geometry: a black wall across the lower half of the picture.
    let wall_depth = push.depth_mapping[0] + push.depth_mapping[1] / WALL_DEPTH;
    let wall = [
        (vk::ImageAspectFlags::COLOR, [0.0, 0.0, 0.0, 1.0]),
        (vk::ImageAspectFlags::DEPTH, [wall_depth; 4]),
    ]
    .map(|(aspect_mask, value)| vk::ClearAttachment {
        aspect_mask,
        color_attachment: 0,
        clear_value: clear_value(value),
    });
    let rect = vk::Rect2D {
        offset: vk::Offset2D { x: 0, y: SIZE[1] as i32 / 2 },
        extent: vk::Extent2D { width: SIZE[0], height: SIZE[1] / 2 },
    };
    let cleared = [
        (color, Some([0.0, 0.0, 0.05, 1.0])),
        (depth, Some([if reversed { 0.0 } else { 1.0 }; 4])),
    ];

    let mut picture = None;
    for height in [-1.0, -0.75, -0.5, -0.25, 0.0] {
        let placements = [
            content::place_puff(puff, [-2.1, height, -7.0], 1.3, [1.0, 0.0, 0.0]),
            content::place_puff(puff, [0.0, height, -10.0], 1.9, [0.0, 1.0, 0.0]),
            content::place_puff(puff, [4.2, height, -14.0], 2.6, [1.0, 1.0, 0.0]),
        ];
        let occluders = Occluders {
            image: &lent_depth,
            depth: Depth::Buffer { near: NEAR, far: FAR, reversed },
        };
        let shot = Shot { occluders: Some(occluders), ..Shot::new(camera, SIZE, &placements) };

        // SAFETY: each recording gives the scope that the commands are in, and the host submits them.
        picture = Some(host.frame(|device, commands, frame| unsafe {
            render(device, commands, &cleared, || {
                let half = vk::ClearRect { rect, base_array_layer: 0, layer_count: 1 };
                device.cmd_clear_attachments(commands, &wall, &[half]);
            });
            frame.record(commands, Scope::Outside, |rec| view.record(rec, &mut smoke, &shot))??;
            let bindings = [view.bindings(), vec![("host_depth", (&lent_depth).into())]].concat();
            render(device, commands, &[(color, None)], || {
                frame.record(commands, Scope::Rendering, |rec| {
                    rec.draw(&fog, &bindings, &push, Draw::FULLSCREEN)
                })
            })?;
            Ok(frame.record(commands, Scope::Outside, |rec| {
                rec.read_image(&lent_color, lent_color.region(0))
            })??)
        })?);
    }
    host.wait()?;
    save("smoke.png", &picture.and_then(|picture| picture.get()).ok_or("unfinished")?)
}
