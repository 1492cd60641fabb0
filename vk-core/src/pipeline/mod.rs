//! Pipelines, with layouts from their shaders' reflection.

mod graphics;
mod limits;

use std::collections::HashMap;
use std::io::Cursor;
use std::sync::{Arc, Mutex, Weak};

use ash::vk;
use farhaze_glsl::Binding;

use self::graphics::create_graphics;
pub use self::graphics::{Blend, GraphicsDesc};
use crate::binding::descriptor_type;
use crate::lifetime::{Object, lock};
use crate::{Gpu, Result, Shader};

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
        Pipeline::new(gpu, Recipe::Compute(*shader, constants.to_vec())).map(Self)
    }

    /// The fewest workgroups that hold this many invocations.
    pub fn groups(&self, invocations: [u32; 3]) -> [u32; 3] {
        let size = self.0.built().workgroup_size;
        [0, 1, 2].map(|axis| invocations[axis].div_ceil(size[axis]))
    }
}

impl GraphicsPipeline {
    /// Compiles `desc`.
    pub fn new(gpu: &Gpu, desc: GraphicsDesc) -> Result<Self> {
        Pipeline::new(gpu, Recipe::Graphics(Box::new(desc))).map(Self)
    }
}

/// What it takes to swap shaders under the pipelines that use them.
#[derive(Default)]
pub(crate) struct Registry {
    pipelines: Vec<Weak<Pipeline>>,
    replacements: HashMap<&'static str, Shader>,
}

impl Gpu {
    /// Rebuilds the pipelines that use shaders of these names, and builds later ones with them too.
    /// On an error nothing changes.
    pub fn replace_shaders(&self, shaders: &[Shader]) -> Result<()> {
        let mut registry = lock(&self.0.pipelines);
        let mut replacements = registry.replacements.clone();
        replacements.extend(shaders.iter().map(|shader| (shader.name, *shader)));
        let mut rebuilt = Vec::new();
        for pipeline in registry.pipelines.iter().filter_map(Weak::upgrade) {
            let is_new = |(_, used): &(_, Shader)| shaders.iter().any(|new| new.name == used.name);
            if pipeline.recipe.stages().iter().any(is_new) {
                let (old, new) =
                    (pipeline.built(), Built::new(self, &pipeline.recipe, &replacements)?);
                let is_fed = |binding: &Binding| {
                    old.bindings
                        .iter()
                        .any(|old| (old.name, old.kind) == (binding.name, binding.kind))
                };
                if new.push_size > old.push_size || !new.bindings.iter().all(is_fed) {
                    return Err(crate::Error::NewInterface(new.name));
                }
                rebuilt.push((new, pipeline));
            }
        }
        for (built, pipeline) in rebuilt {
            *lock(&pipeline.built) = Arc::new(built);
        }
        registry.replacements = replacements;
        Ok(())
    }
}

enum Recipe {
    Compute(Shader, Vec<(&'static str, Constant)>),
    Graphics(Box<GraphicsDesc>),
}

impl Recipe {
    fn stages(&self) -> Vec<(vk::ShaderStageFlags, Shader)> {
        match self {
            Self::Compute(shader, _) => vec![(vk::ShaderStageFlags::COMPUTE, *shader)],
            Self::Graphics(desc) => {
                let fragment = desc.fragment.map(|shader| (vk::ShaderStageFlags::FRAGMENT, shader));
                [(vk::ShaderStageFlags::VERTEX, desc.vertex)].into_iter().chain(fragment).collect()
            }
        }
    }

    /// The ids and values of the constants that `shader` uses.
    fn constants(&self, shader: &Shader) -> Vec<(u32, u32)> {
        let given = match self {
            Self::Compute(_, constants) => constants,
            Self::Graphics(desc) => &desc.constants,
        };
        let value =
            |name| given.iter().find(|constant| constant.0 == name).map(|constant| constant.1.0);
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
    recipe: Recipe,
    built: Mutex<Arc<Built>>,
}

impl Pipeline {
    fn new(gpu: &Gpu, recipe: Recipe) -> Result<Arc<Self>> {
        let replacements = lock(&gpu.0.pipelines).replacements.clone();
        let built = Mutex::new(Arc::new(Built::new(gpu, &recipe, &replacements)?));
        let pipeline = Arc::new(Self { recipe, built });
        let mut registry = lock(&gpu.0.pipelines);
        registry.pipelines.retain(|pipeline| pipeline.strong_count() > 0);
        registry.pipelines.push(Arc::downgrade(&pipeline));
        Ok(pipeline)
    }

    pub fn built(&self) -> Arc<Built> {
        lock(&self.built).clone()
    }
}

pub(crate) struct Built {
    pub name: String,
    pub pipeline: Object<vk::Pipeline>,
    pub layout: Object<vk::PipelineLayout>,
    pub set_layout: Object<vk::DescriptorSetLayout>,
    pub bindings: Vec<Binding>,
    pub stages: vk::ShaderStageFlags,
    pub push_size: u32,
    workgroup_size: [u32; 3],
}

impl Built {
    fn new(gpu: &Gpu, recipe: &Recipe, replacements: &HashMap<&str, Shader>) -> Result<Self> {
        let mut shaders = recipe.stages();
        for (_, shader) in &mut shaders {
            *shader = *replacements.get(shader.name).unwrap_or(shader);
            limits::check(&gpu.info().limits, shader, recipe.workgroup_size(shader))?;
        }
        let name = shaders.iter().map(|(_, shader)| shader.name).collect::<Vec<_>>().join(" + ");
        let stages =
            shaders.iter().fold(vk::ShaderStageFlags::empty(), |all, (stage, _)| all | *stage);
        let push_size = shaders.iter().map(|(_, shader)| shader.push_size).max().unwrap_or(0);
        let (set_layout, layout) = layouts(
            gpu,
            &name,
            &shaders,
            vk::PushConstantRange { stage_flags: stages, offset: 0, size: push_size },
        )?;

        let modules =
            shaders.iter().map(|(_, shader)| Module::new(gpu, shader, recipe.constants(shader)));
        let modules = modules.collect::<Result<Vec<_>>>()?;
        let specialisations: Vec<_> = modules.iter().map(Module::specialisation).collect();
        let stage_infos: Vec<_> = (0..shaders.len())
            .map(|index| {
                vk::PipelineShaderStageCreateInfo::default()
                    .stage(shaders[index].0)
                    .module(modules[index].object.raw)
                    .name(c"main")
                    .specialization_info(&specialisations[index])
            })
            .collect();
        let created = match recipe {
            Recipe::Graphics(desc) => create_graphics(gpu, desc, &stage_infos, layout.raw),
            Recipe::Compute(..) => {
                let info = vk::ComputePipelineCreateInfo::default()
                    .stage(stage_infos[0])
                    .layout(layout.raw);
                // SAFETY: the layout comes from the shader's own reflection.
                unsafe {
                    gpu.device().create_compute_pipelines(gpu.0.pipeline_cache, &[info], None)
                }
                .map_err(|error| error.1)
            }
        };
        Ok(Self {
            pipeline: Object::new(gpu, &name, created?[0]),
            bindings: shaders.iter().flat_map(|(_, shader)| shader.bindings).copied().collect(),
            workgroup_size: recipe.workgroup_size(&shaders[0].1),
            name,
            layout,
            set_layout,
            stages,
            push_size,
        })
    }
}

struct Module {
    object: Object<vk::ShaderModule>,
    entries: Vec<vk::SpecializationMapEntry>,
    values: Vec<u32>,
}

impl Module {
    fn new(gpu: &Gpu, shader: &Shader, constants: Vec<(u32, u32)>) -> Result<Self> {
        let words =
            ash::util::read_spv(&mut Cursor::new(shader.spirv)).expect("shaders hold SPIR-V");
        // SAFETY: shaders are trusted.
        let raw = unsafe {
            gpu.device()
                .create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&words), None)?
        };
        let entry = |(index, (id, _)): (u32, &(u32, u32))| vk::SpecializationMapEntry {
            constant_id: *id,
            offset: 4 * index,
            size: 4,
        };
        Ok(Self {
            object: Object::new(gpu, shader.name, raw),
            entries: (0..).zip(&constants).map(entry).collect(),
            values: constants.iter().map(|(_, value)| *value).collect(),
        })
    }

    fn specialisation(&self) -> vk::SpecializationInfo<'_> {
        vk::SpecializationInfo::default()
            .map_entries(&self.entries)
            .data(bytemuck::cast_slice(&self.values))
    }
}

fn layouts(
    gpu: &Gpu,
    name: &str,
    shaders: &[(vk::ShaderStageFlags, Shader)],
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
    let pushes = if push.size > 0 { vec![push] } else { Vec::new() };
    let set_info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&slots);
    // SAFETY: the build gives every binding of a pipeline a slot of its own.
    unsafe {
        let set =
            Object::new(gpu, name, gpu.device().create_descriptor_set_layout(&set_info, None)?);
        let sets = [set.raw];
        let info = vk::PipelineLayoutCreateInfo::default()
            .set_layouts(&sets)
            .push_constant_ranges(&pushes);
        Ok((set, Object::new(gpu, name, gpu.device().create_pipeline_layout(&info, None)?)))
    }
}
