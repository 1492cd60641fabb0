//! Counts that cost a GPU time, and that lavapipe's clock would not show. Each budget is just over
//! the present figure: lower it with the change that earns it.

#[expect(dead_code)]
mod folder;

use self::folder::Folder;

#[test]
fn a_frame_keeps_within_its_commands_and_targets() {
    let folder = Folder::default();
    folder.succeed("render demo:smoke:2 --frames 0..2 --size 640x360 -o ####.png --stats s.json");
    let frames = &folder.json("s.json")["frames"];
    let within = |frame: usize, pointer: &str, budget: u64| {
        let count = frames[frame].pointer(pointer).and_then(|count| count.as_u64()).unwrap();
        assert!((1..=budget).contains(&count), "{pointer} of frame {frame} is {count}");
    };
    within(0, "/commands/barriers", 145);
    within(1, "/commands/barriers", 54);
    within(1, "/commands/dispatches", 34);
    within(1, "/commands/draws", 1_800);
    within(1, "/commands/submissions", 1);
    within(1, "/target_bytes", 210 * 640 * 360);
    let [host, whole] = ["host_ms", "ms"].map(|time| frames[1][time].as_f64().unwrap());
    assert!(0.0 < host && host <= whole);
}
