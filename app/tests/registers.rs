//! What AMD's compiler makes of our pipelines. Each budget is the present figure with Debian 12's
//! Mesa: lower it with the change that earns it.

#[expect(dead_code)]
mod folder;

use self::folder::Folder;

/// The most vector registers, and spilled ones, that a pipeline may have.
fn budget(name: &str) -> [u64; 2] {
    match name {
        "octree/march" => [208, 0],
        "smoke/linear" => [176, 0],
        _ => [128, 0],
    }
}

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
        let budget = budget(pipeline["name"].as_str().unwrap());
        for (figure, most) in ["VGPRs", "Spilled VGPRs"].into_iter().zip(budget) {
            assert!(pipeline["statistics"][figure].as_u64().unwrap() <= most, "{pipeline}");
        }
    }
}
