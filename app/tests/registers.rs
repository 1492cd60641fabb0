//! What AMD's compiler makes of our pipelines, in Debian 12's Mesa.

#[expect(dead_code)]
mod folder;

use self::folder::Folder;

/// The most vector registers, and spilled ones, with which a SIMD of Navi 21 is half full.
const BUDGET: [u64; 2] = [128, 0];

#[test]
fn every_pipeline_keeps_within_its_registers_on_navi_21() {
    let driver = format!("/usr/share/vulkan/icd.d/radeon_icd.{}.json", std::env::consts::ARCH);
    let folder = Folder::default();
    let mut command = folder.command("bench shaders --json");
    command.env("VK_DRIVER_FILES", driver).env("RADV_FORCE_FAMILY", "navi21");
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    let pipelines = report["pipelines"].as_array().unwrap();
    for name in ["octree/march", "octree/masked", "smoke/linear", "render/compose"] {
        assert!(pipelines.iter().any(|pipeline| pipeline["name"] == name), "no {name}");
    }
    for pipeline in pipelines {
        for (figure, most) in ["VGPRs", "Spilled VGPRs"].into_iter().zip(BUDGET) {
            assert!(pipeline["statistics"][figure].as_u64().unwrap() <= most, "{pipeline}");
        }
    }
}
