//! GLSL to SPIR-V, with shaderc.

use rspirv::binary::Assemble;
use rspirv::dr::{Instruction, Module, Operand};
use rspirv::spirv::{Decoration, Op};
use shaderc::{EnvVersion, OptimizationLevel, ResolvedInclude, ShaderKind, TargetEnv};

use super::Result;
use super::sources::Sources;

/// Optimised SPIR-V with names or, with `debug_info`, unoptimised SPIR-V with its source.
pub fn compile(sources: &Sources, name: &str, debug_info: bool) -> Result<Vec<u8>> {
    let kind = match name.rsplit('.').next() {
        Some("vert") => ShaderKind::Vertex,
        Some("frag") => ShaderKind::Fragment,
        _ => ShaderKind::Compute,
    };
    let mut options = shaderc::CompileOptions::new()?;
    options.set_target_env(TargetEnv::Vulkan, EnvVersion::Vulkan1_3 as u32);
    // rspirv cannot read the form in which SPIR-V 1.6 gives a workgroup size.
    options.set_target_spirv(shaderc::SpirvVersion::V1_5);
    options.set_auto_bind_uniforms(true);
    options.set_warnings_as_errors();
    // Without this the optimiser also drops the names that the host binds by.
    options.set_generate_debug_info();
    if !debug_info {
        options.set_optimization_level(OptimizationLevel::Performance);
    }
    options.set_include_callback(|file, _, _, _| {
        let content = sources.0.get(file).ok_or("no such file under glsl/")?.clone();
        Ok(ResolvedInclude { resolved_name: format!("glsl/{file}"), content })
    });
    let (compiler, path) = (shaderc::Compiler::new()?, format!("glsl/{name}"));
    let compiled =
        compiler.compile_into_spirv(&sources.0[name], kind, &path, "main", Some(&options))?;

    let mut module = rspirv::dr::load_words(compiled.as_binary())?;
    assign_slots(&mut module, kind == ShaderKind::Fragment);
    if !debug_info {
        strip_source(&mut module);
    }
    Ok(module.assemble().into_iter().flat_map(u32::to_le_bytes).collect())
}

/// Fragment shaders take the odd slots, so that any two stages can share a descriptor set.
fn assign_slots(module: &mut Module, is_fragment: bool) {
    let mut next = u32::from(is_fragment);
    for annotation in &mut module.annotations {
        match annotation.operands.as_mut_slice() {
            [_, Operand::Decoration(Decoration::DescriptorSet), Operand::LiteralBit32(set)] => {
                *set = 0
            }
            [_, Operand::Decoration(Decoration::Binding), Operand::LiteralBit32(slot)] => {
                *slot = next;
                next += 2;
            }
            _ => {}
        }
    }
}

fn strip_source(module: &mut Module) {
    module.debug_string_source.clear();
    module.debug_module_processed.clear();
    let is_code =
        |instruction: &Instruction| !matches!(instruction.class.opcode, Op::Line | Op::NoLine);
    module.types_global_values.retain(is_code);
    for block in module.functions.iter_mut().flat_map(|function| &mut function.blocks) {
        block.instructions.retain(is_code);
    }
}
