//! `farhaze-octree` alone in a host on raw ash: two views a frame, a jittered camera, the host's own
//! shadow map and lighting, a moving instance, motion vectors and picking.

use ash::vk;
use farhaze_examples::host::{Host, has_flag, render};
use farhaze_examples::{COLOR, DEPTH, Result, SIZE, SKY, content, host_frame, save, to_sun};
use farhaze_glsl::common::FULLSCREEN_VERT;
use farhaze_glsl::examples::{FOREST_FRAG, HostExtras, SHADOW_FRAG};
use farhaze_octree::{Hierarchy, Instance, Pipelines, View, ViewOptions};
use farhaze_vk_core::{
    Blend, Camera, Draw, GraphicsDesc, GraphicsPipeline, Projection, Region, Resource, Scope,
};
use nalgebra::{Point3, Vector3};

const PICKING: vk::Format = vk::Format::R32G32B32A32_SFLOAT;
const SHADOW_SIZE: [u32; 2] = [512, 512];
const LAST_FRAME: i32 = 5;

/// It slides right, and ends facing the trunk of the tree at the origin.
fn camera(frame: i32) -> Camera {
    let x = 0.25 * f64::from(frame - LAST_FRAME);
    let lens = Projection::Perspective { fov_y: 0.8 };
    let jitter = [if frame % 2 == 0 { 0.25 } else { -0.25 }; 2];
    Camera {
        jitter,
        ..Camera::look_at(Point3::new(x, 7.0, 16.0), Point3::new(x, 1.0, 0.0), Vector3::y(), lens)
    }
}

/// Where the one tree that moves stands. It overtakes the camera.
fn runner(frame: i32) -> Vector3<f64> {
    Vector3::x() * (4.0 + 0.75 * f64::from(frame - LAST_FRAME))
}

fn main() -> Result<()> {
    let (mut host, gpu) = Host::new()?;
    let reversed = has_flag("--reversed-depth");
    let (farthest, nearer) =
        if reversed { (0.0, vk::CompareOp::GREATER) } else { (1.0, vk::CompareOp::LESS) };
    let (color, picking, depth) =
        (host.target(COLOR, SIZE)?, host.target(PICKING, SIZE)?, host.target(DEPTH, SIZE)?);
    let shadow_map = host.target(DEPTH, SHADOW_SIZE)?;
    let (lent_color, lent_picking, lent_shadow_map) =
        (color.lend(&gpu)?, picking.lend(&gpu)?, shadow_map.lend(&gpu)?);

    let instances = content::forest();
    let mut hierarchy = Hierarchy::new(&gpu, &content::prototypes()?, &instances)?;
    let pipelines = Pipelines::new(&gpu);
    let with_ids = ViewOptions { ids: true, ..Default::default() };
    let mut view = View::new(&pipelines, &hierarchy, SIZE, with_ids)?;
    let coverage_only = ViewOptions { coverage_only: true, ..Default::default() };
    let mut sun_view = View::new(&pipelines, &hierarchy, SHADOW_SIZE, coverage_only)?;
    let (middle, lens) = (Point3::new(0.0, 0.0, -30.0), Projection::Orthographic { height: 120.0 });
    let sun = Camera::look_at(middle + 200.0 * to_sun(), middle, Vector3::y(), lens);

    let fullscreen = |shader| GraphicsDesc::new(&FULLSCREEN_VERT, Some(shader));
    let cast =
        GraphicsDesc { depth: Some((DEPTH, vk::CompareOp::LESS)), ..fullscreen(&SHADOW_FRAG) };
    let cast = GraphicsPipeline::new(&gpu, cast)?;
    // The shader adds the sky itself. After a depth-only draw, Mesa 26.2's lavapipe would blend
    // every target as it does the first.
    let colors = vec![(COLOR, Blend::Replace), (PICKING, Blend::Replace)];
    let light = GraphicsDesc { colors, depth: Some((DEPTH, nearer)), ..fullscreen(&FOREST_FRAG) };
    let light = GraphicsPipeline::new(&gpu, light)?;

    for index in 0..=LAST_FRAME {
        let (camera, previous) = (camera(index), camera(index - 1));
        let extras = HostExtras {
            sun: sun.rays(SHADOW_SIZE),
            eye_from_sun: (camera.eye - sun.eye).cast().into(),
            previous_camera: previous.rays(SIZE),
            sky: SKY,
        };
        let moving = [Instance {
            prototype: 0,
            world_from_model: content::placed(1.0, runner(index).into()),
        }];
        let motion = |own_step: Vector3<f64>| -> [[f32; 3]; 4] {
            content::placed(1.0, (camera.eye - previous.eye - own_step).into()).cast().into()
        };
        // Moving instances are numbered after the fixed ones.
        let mut motions = vec![motion(Vector3::zeros()); instances.len()];
        motions.push(motion(runner(index) - runner(index - 1)));

        // SAFETY: each recording gives the scope that the commands are in, and the host submits them.
        host.frame(|device, commands, frame| unsafe {
            frame.record(commands, Scope::Outside, |rec| {
                hierarchy.set_moving(rec, &moving)?;
                sun_view.record(rec, &hierarchy, &sun, 1.0)?;
                view.record(rec, &hierarchy, &camera, 1.0)
            })??;
            render(device, commands, &[(shadow_map, Some([1.0; 4]))], || {
                frame.record(commands, Scope::Rendering, |rec| {
                    rec.draw(&cast, &sun_view.bindings(), &(), Draw::FULLSCREEN)
                })
            })?;

            let own = [
                ("extras", Resource::data(&extras)),
                ("previous_from_current", Resource::slice(&motions)),
                ("shadow_map", (&lent_shadow_map).into()),
            ];
            let (bindings, push) =
                ([&view.bindings()[..], &own].concat(), host_frame(&camera, reversed));
            let targets =
                [(color, Some(SKY)), (picking, Some([-1.0; 4])), (depth, Some([farthest; 4]))];
            Ok(render(device, commands, &targets, || {
                frame.record(commands, Scope::Rendering, |rec| {
                    rec.draw(&light, &bindings, &push, Draw::FULLSCREEN)
                })
            })?)
        })?;
    }

    let row = Region { mip: 0, offset: [0, SIZE[1] / 2, 0], size: [SIZE[0], 1, 1] };
    // SAFETY: as above.
    let (picture, picked) = host.frame(|_, commands, frame| unsafe {
        frame.record(commands, Scope::Outside, |rec| {
            let picture = rec.read_image(&lent_color, lent_color.region(0))?;
            Ok((picture, rec.read_image(&lent_picking, row)?))
        })?
    })?;
    host.wait()?;
    let picked = picked.get::<[f32; 4]>().ok_or("unfinished")?;
    for (name, column) in [("middle", 240), ("right", 314)] {
        let [right, down, instance, depth] = picked[column];
        println!(
            "the {name} trunk: instance {instance} at depth {depth:.2} moved {right:.2} right and {down:.2} down"
        );
    }
    save("octree.png", &picture.get().ok_or("unfinished")?)
}
