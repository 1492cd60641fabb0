//! Pipelines, with layouts from their shaders' reflection.

mod checks;
mod graphics;
mod statistics;

use std::collections::HashMap;
use std::io::Cursor;
use std::sync::{Arc, Mutex, Weak};

use ash::vk::{self, ShaderStageFlags as Stage};
use farhaze_glsl::{Binding, Shader};

use self::graphics::create_graphics;
pub use self::graphics::{Blend, GraphicsDesc};
pub use self::statistics::PipelineStatistics;
use crate::binding::descriptor_type;
use crate::error::{Error, Result};
use crate::gpu::{Gpu, Object};
use crate::lock;

const ENDINGS: [(Stage, &str); 3] =
    [(Stage::COMPUTE, ".comp"), (Stage::VERTEX, ".vert"), (Stage::FRAGMENT, ".frag")];

/// The value of a specialisation constant: make one with `.into()`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Constant(u32);

impl From<u32> for Constant {
    fn from(value: u32) -> Self {
        Self(value)
    }
}

impl From<i32> for Constant {
    fn from(value: i32) -> Self {
        Self(value.cast_unsigned())
    }
}

impl From<f32> for Constant {
    fn from(value: f32) -> Self {
        Self(value.to_bits())
    }
}

impl From<bool> for Constant {
    fn from(value: bool) -> Self {
        Self(value.into())
    }
}

/// A shared handle to a compute pipeline.
#[derive(Clone)]
pub struct ComputePipeline(pub(crate) Arc<Pipeline>);

/// A shared handle to a graphics pipeline.
#[derive(Clone)]
pub struct GraphicsPipeline(pub(crate) Arc<Pipeline>);

impl ComputePipeline {
    /// `constants` go by their names in GLSL. Those that the shader does not use are ignored.
    pub fn new(gpu: &Gpu, shader: &Shader, constants: &[(&'static str, Constant)]) -> Result<Self> {
        let (shaders, constants) = (vec![(Stage::COMPUTE, *shader)], constants.to_vec());
        Pipeline::new(gpu, PipelineDesc { shaders, constants, graphics: None }).map(Self)
    }

    /// The fewest workgroups that hold this many invocations.
    pub fn groups(&self, invocations: [u32; 3]) -> [u32; 3] {
        let size = self.0.compiled().workgroup_size;
        [0, 1, 2].map(|axis| invocations[axis].div_ceil(size[axis]))
    }
}

impl GraphicsPipeline {
    /// Compiles `desc`. Panics if a shader is of another stage, or reads what none has written.
    pub fn new(gpu: &Gpu, desc: GraphicsDesc) -> Result<Self> {
        if !desc.is_supported(gpu) {
            return Err(Error::Unsupported(format!("drawing {} in this way", desc.vertex.name)));
        }
        let mut shaders = vec![(Stage::VERTEX, desc.vertex)];
        shaders.extend(desc.fragment.map(|shader| (Stage::FRAGMENT, shader)));
        let constants = desc.constants.clone();
        Pipeline::new(gpu, PipelineDesc { shaders, constants, graphics: Some(desc) }).map(Self)
    }
}

impl Gpu {
    /// Rebuilds the pipelines that use shaders of these names, and builds later ones with them too.
    /// On an error nothing changes.
    ///
    /// # Safety
    /// Each shader is safe to run wherever the one that it replaces is.
    pub unsafe fn replace_shaders(&self, shaders: &[Shader]) -> Result<()> {
        let pipelines = lock(&self.0.pipelines);
        let mut replacements = lock(&self.0.replacements).clone();
        replacements.extend(shaders.iter().map(|shader| (shader.name, *shader)));
        let mut rebuilt = Vec::new();
        let alive = pipelines.iter().filter_map(|weak| weak.upgrade()?.downcast::<Pipeline>().ok());
        let is_new = |(_, used): &(_, Shader)| shaders.iter().any(|new| new.name == used.name);
        for pipeline in alive.filter(|pipeline| pipeline.desc.shaders.iter().any(is_new)) {
            let old = pipeline.compiled();
            let new = Compiled::new(self, &pipeline.desc, &replacements)?;
            let is_fed = |new: &Binding| {
                old.bindings.iter().any(|old| (old.name, old.kind) == (new.name, new.kind))
            };
            if new.push_size > old.push_size || !new.bindings.iter().all(is_fed) {
                return Err(Error::NewInterface(new.name));
            }
            rebuilt.push((new, pipeline));
        }
        for (compiled, pipeline) in rebuilt {
            *lock(&pipeline.compiled) = Arc::new(compiled);
        }
        *lock(&self.0.replacements) = replacements;
        Ok(())
    }
}

struct PipelineDesc {
    shaders: Vec<(Stage, Shader)>,
    constants: Vec<(&'static str, Constant)>,
    graphics: Option<GraphicsDesc>,
}

impl PipelineDesc {
    /// The ids and values of the constants that `shader` uses.
    fn constants(&self, shader: &Shader) -> Vec<(u32, u32)> {
        let value = |name| Some(self.constants.iter().find(|given| given.0 == name)?.1.0);
        shader.constants.iter().filter_map(|(name, id)| Some((*id, value(*name)?))).collect()
    }

    /// That of `shader`, unless constants override it.
    fn workgroup_size(&self, shader: &Shader) -> [u32; 3] {
        let constants = self.constants(shader);
        [0, 1, 2].map(|axis| {
            let given = constants.iter().find(|(id, _)| Some(*id) == shader.workgroup_ids[axis]);
            given.map_or(shader.workgroup_size[axis], |(_, value)| *value)
        })
    }
}

pub(crate) struct Pipeline {
    desc: PipelineDesc,
    compiled: Mutex<Arc<Compiled>>,
}

impl Pipeline {
    fn new(gpu: &Gpu, desc: PipelineDesc) -> Result<Arc<Self>> {
        let replacements = lock(&gpu.0.replacements).clone();
        let compiled = Mutex::new(Arc::new(Compiled::new(gpu, &desc, &replacements)?));
        let pipeline = Arc::new(Self { desc, compiled });
        let mut pipelines = lock(&gpu.0.pipelines);
        pipelines.retain(|pipeline| pipeline.strong_count() > 0);
        pipelines.push(Arc::downgrade(&pipeline) as Weak<_>);
        Ok(pipeline)
    }

    pub fn compiled(&self) -> Arc<Compiled> {
        lock(&self.compiled).clone()
    }
}

pub(crate) struct Compiled {
    pub name: String,
    pub pipeline: Object<vk::Pipeline>,
    pub layout: Object<vk::PipelineLayout>,
    pub set_layout: Object<vk::DescriptorSetLayout>,
    pub bindings: Vec<Binding>,
    pub stages: Stage,
    pub push_size: u32,
    workgroup_size: [u32; 3],
}

impl Compiled {
    fn new(gpu: &Gpu, desc: &PipelineDesc, replacements: &HashMap<&str, Shader>) -> Result<Self> {
        let mut shaders = desc.shaders.clone();
        let (mut stages, mut written) = (Stage::empty(), &[][..]);
        for (stage, shader) in &mut shaders {
            *shader = *replacements.get(shader.name).unwrap_or(shader);
            let name = shader.name;
            let is_named = |&(of, ending): &(_, &str)| *stage == of && name.ends_with(ending);
            assert!(ENDINGS.iter().any(is_named), "{name} is not of the {stage:?} stage");
            let is_fed = shader.inputs.iter().all(|input| written.contains(input));
            assert!(is_fed, "no earlier stage writes the inputs of {name}");
            checks::limits(&gpu.info().limits, shader, desc.workgroup_size(shader))?;
            if gpu.0.owned.is_some() {
                checks::capabilities(gpu.info(), shader)?;
            }
            (stages, written) = (stages | *stage, shader.outputs);
        }
        let name = shaders.iter().map(|(_, shader)| shader.name).collect::<Vec<_>>().join(" + ");
        let push_size = shaders.iter().map(|(_, shader)| shader.push_size).max().unwrap_or(0);
        let push = vk::PushConstantRange { stage_flags: stages, offset: 0, size: push_size };
        let (set_layout, layout) = layouts(gpu, &name, &shaders, push)?;

        let specialise =
            |(_, shader): &_| SpecialisedModule::new(gpu, shader, desc.constants(shader));
        let modules = shaders.iter().map(specialise).collect::<Result<Vec<_>>>()?;
        let constants: Vec<_> = modules.iter().map(SpecialisedModule::constants).collect();
        let stage_info = |index: usize| {
            vk::PipelineShaderStageCreateInfo::default()
                .stage(shaders[index].0)
                .module(modules[index].object.raw)
                .name(c"main")
                .specialization_info(&constants[index])
        };
        let infos: Vec<_> = (0..shaders.len()).map(stage_info).collect();
        let created = match &desc.graphics {
            Some(state) => create_graphics(gpu, state, &infos, layout.raw),
            // SAFETY: the layout comes from the shader's own reflection.
            None => unsafe {
                let info =
                    vk::ComputePipelineCreateInfo::default().stage(infos[0]).layout(layout.raw);
                let infos = [info.flags(gpu.pipeline_flags())];
                gpu.device().create_compute_pipelines(gpu.0.pipeline_cache, &infos, None)
            },
        };
        let pipeline = Object::new(gpu, &name, created.map_err(|error| error.1)?[0]);
        let bindings = shaders.iter().flat_map(|(_, shader)| shader.bindings).copied().collect();
        let workgroup_size = desc.workgroup_size(&shaders[0].1);
        Ok(Self { name, pipeline, layout, set_layout, bindings, stages, push_size, workgroup_size })
    }
}

struct SpecialisedModule {
    object: Object<vk::ShaderModule>,
    entries: Vec<vk::SpecializationMapEntry>,
    values: Vec<u32>,
}

impl SpecialisedModule {
    fn new(gpu: &Gpu, shader: &Shader, constants: Vec<(u32, u32)>) -> Result<Self> {
        let words = ash::util::read_spv(&mut Cursor::new(shader.spirv)).expect("it is SPIR-V");
        let info = vk::ShaderModuleCreateInfo::default().code(&words);
        // SAFETY: a `Shader` holds valid SPIR-V, and the device has its capabilities.
        let raw = unsafe { gpu.device().create_shader_module(&info, None)? };
        let entry = |(index, (constant_id, value)): (u32, _)| {
            (vk::SpecializationMapEntry { constant_id, offset: 4 * index, size: 4 }, value)
        };
        let (entries, values) = (0..).zip(constants).map(entry).unzip();
        Ok(Self { object: Object::new(gpu, shader.name, raw), entries, values })
    }

    fn constants(&self) -> vk::SpecializationInfo<'_> {
        let values = bytemuck::cast_slice(&self.values);
        vk::SpecializationInfo::default().map_entries(&self.entries).data(values)
    }
}

fn layouts(
    gpu: &Gpu,
    name: &str,
    shaders: &[(Stage, Shader)],
    push: vk::PushConstantRange,
) -> Result<(Object<vk::DescriptorSetLayout>, Object<vk::PipelineLayout>)> {
    let mut slots = Vec::new();
    for (stage, shader) in shaders {
        slots.extend(shader.bindings.iter().map(|binding| {
            vk::DescriptorSetLayoutBinding::default()
                .binding(binding.slot)
                .descriptor_type(descriptor_type(binding.kind))
                .descriptor_count(1)
                .stage_flags(*stage)
        }));
    }
    let (device, pushes) = (gpu.device(), Vec::from_iter((push.size > 0).then_some(push)));
    let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&slots);
    // SAFETY: the build gives every binding of a pipeline a slot of its own.
    unsafe {
        let set = Object::new(gpu, name, device.create_descriptor_set_layout(&info, None)?);
        let (sets, info) = ([set.raw], vk::PipelineLayoutCreateInfo::default());
        let info = info.set_layouts(&sets).push_constant_ranges(&pushes);
        Ok((set, Object::new(gpu, name, device.create_pipeline_layout(&info, None)?)))
    }
}
