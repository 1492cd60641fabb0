//! Reads a shader's interface from its SPIR-V.

use std::collections::HashMap;

use rspirv::dr::{Instruction, Module, Operand};
use rspirv::spirv::{BuiltIn, Decoration, Dim, ExecutionMode, Op, StorageClass, Word};

use super::Result;
use crate::shader::{Binding, BindingKind, ShaderInfo};

/// A parsed module, indexed by id.
pub struct Reflection {
    pub module: Module,
    definitions: HashMap<Word, Instruction>,
}

impl Reflection {
    pub fn new(spirv: &[u8]) -> Result<Self> {
        let words: Vec<u32> =
            spirv.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)).collect();
        let module = rspirv::dr::load_words(words)?;
        let globals = module.types_global_values.iter();
        let definitions =
            globals.filter_map(|global| Some((global.result_id?, global.clone()))).collect();
        Ok(Self { module, definitions })
    }

    /// Leaks the code and a few names, to give the same type as the constants that the build writes.
    pub fn info(&self, name: &str, spirv: Vec<u8>) -> Result<ShaderInfo> {
        let leak = |text: &str| &*text.to_owned().leak();
        let (mut bindings, mut constants) = (Vec::new(), Vec::new());
        let (mut inputs, mut outputs) = (Vec::new(), Vec::new());
        let (mut push_size, mut shared_size) = (0, 0);
        for global in &self.module.types_global_values {
            let Some(id) = global.result_id else { continue };
            if let (Some(spec_id), Some(name)) =
                (self.decoration(id, None, Decoration::SpecId), self.name(id, None))
            {
                constants.push((leak(name), spec_id));
            }
            let (Op::Variable, Some(pointer)) = (global.class.opcode, global.result_type) else {
                continue;
            };
            let class = global.operands[0].unwrap_storage_class();
            let pointee = self.definitions[&pointer].operands[1].unwrap_id_ref();
            if class == StorageClass::PushConstant {
                push_size = self.size(pointee, None);
            } else if class == StorageClass::Workgroup {
                // The compiler gives it the type of a buffer's array of the same length.
                if self.decoration(pointee, None, Decoration::ArrayStride).is_some() {
                    let fault = "a shared array has a stride, which Vulkan forbids: reshape it";
                    return Err(format!("glsl/{name}: {fault}").into());
                }
                shared_size += self.size(pointee, None);
            } else if let Some(location) = self.decoration(id, None, Decoration::Location) {
                let list = if class == StorageClass::Input { &mut inputs } else { &mut outputs };
                list.push((location, self.size(pointee, None)));
            } else if let Some(slot) = self.decoration(id, None, Decoration::Binding) {
                let variable =
                    self.name(id, None).or(self.name(pointee, Some(0))).unwrap_or_default();
                let kind = self.kind(class, pointee).ok_or(format!(
                    "glsl/{name}: `{variable}` is an array of resources or a lone sampler, which the host cannot bind"
                ))?;
                let is_written = self.is_written(id, pointee, kind);
                bindings.push(Binding { name: leak(variable), slot, kind, is_written });
            }
        }
        let (workgroup_size, workgroup_ids) = self.workgroup();
        let capability =
            |it: &Instruction| leak(&format!("{:?}", it.operands[0].unwrap_capability()));
        Ok(ShaderInfo {
            name: leak(name),
            spirv: spirv.leak(),
            capabilities: Vec::leak(self.module.capabilities.iter().map(capability).collect()),
            inputs: inputs.leak(),
            outputs: outputs.leak(),
            bindings: bindings.leak(),
            constants: constants.leak(),
            push_size,
            shared_size,
            workgroup_size,
            workgroup_ids,
        })
    }

    /// The name of `id`, or of one of its members.
    pub fn name(&self, id: Word, member: Option<u32>) -> Option<&str> {
        about(&self.module.debug_names, id, member).find_map(|operands| match operands {
            [Operand::LiteralString(name)] if !name.is_empty() => Some(name.as_str()),
            _ => None,
        })
    }

    /// The value of a decoration of `id`, or of one of its members.
    /// `readonly` decorates an image's variable, and each member of a block.
    fn is_written(&self, variable: Word, pointee: Word, kind: BindingKind) -> bool {
        let is_marked = |id, member| {
            let mut all = about(&self.module.annotations, id, member);
            all.any(|operands| operands == [Operand::Decoration(Decoration::NonWritable)])
        };
        let mut members = 0..self.definitions[&pointee].operands.len() as u32;
        let is_storage = matches!(
            kind,
            BindingKind::StorageBuffer
                | BindingKind::StorageImage
                | BindingKind::StorageTexelBuffer
        );
        is_storage
            && !is_marked(variable, None)
            && !members.all(|member| is_marked(pointee, Some(member)))
    }

    pub fn decoration(&self, id: Word, member: Option<u32>, wanted: Decoration) -> Option<u32> {
        about(&self.module.annotations, id, member).find_map(|operands| match operands {
            [Operand::Decoration(found), Operand::LiteralBit32(value)] if *found == wanted => {
                Some(*value)
            }
            _ => None,
        })
    }

    /// The bytes that a type takes in a block.
    pub fn size(&self, id: Word, matrix_stride: Option<u32>) -> u32 {
        let definition = &self.definitions[&id];
        let operands = &definition.operands;
        let repeated = |stride: Option<u32>, count: u32| {
            count * stride.unwrap_or_else(|| self.size(operands[0].unwrap_id_ref(), None))
        };
        let member_end = |(member, member_type): (u32, &Operand)| {
            let value = |decoration| self.decoration(id, Some(member), decoration);
            let size = self.size(member_type.unwrap_id_ref(), value(Decoration::MatrixStride));
            value(Decoration::Offset).unwrap_or(0) + size
        };
        match definition.class.opcode {
            Op::TypeInt | Op::TypeFloat => operands[0].unwrap_literal_bit32() / 8,
            Op::TypeVector => repeated(None, operands[1].unwrap_literal_bit32()),
            Op::TypeMatrix => repeated(matrix_stride, operands[1].unwrap_literal_bit32()),
            Op::TypeArray => repeated(
                self.decoration(id, None, Decoration::ArrayStride),
                self.value(operands[1].unwrap_id_ref()),
            ),
            Op::TypeStruct => (0..).zip(operands).map(member_end).max().unwrap_or(0),
            _ => 0,
        }
    }

    /// An integer constant, or a specialisation constant's default.
    fn value(&self, id: Word) -> u32 {
        match self.definitions[&id].operands.first() {
            Some(Operand::LiteralBit32(value)) => *value,
            _ => 0,
        }
    }

    fn kind(&self, class: StorageClass, id: Word) -> Option<BindingKind> {
        let definition = &self.definitions[&id];
        Some(match (definition.class.opcode, class) {
            (Op::TypeStruct, StorageClass::StorageBuffer) => BindingKind::StorageBuffer,
            (Op::TypeStruct, _) => BindingKind::UniformBuffer,
            (Op::TypeSampledImage, _) => {
                match self.kind(class, definition.operands[0].unwrap_id_ref())? {
                    BindingKind::SampledImage => BindingKind::Texture,
                    other => other,
                }
            }
            (Op::TypeImage, _) => {
                let is_storage = definition.operands[5].unwrap_literal_bit32() == 2;
                match (definition.operands[1].unwrap_dim(), is_storage) {
                    (Dim::DimBuffer, false) => BindingKind::TexelBuffer,
                    (Dim::DimBuffer, true) => BindingKind::StorageTexelBuffer,
                    (_, false) => BindingKind::SampledImage,
                    (_, true) => BindingKind::StorageImage,
                }
            }
            _ => return None,
        })
    }

    fn workgroup(&self) -> ([u32; 3], [Option<u32>; 3]) {
        let built_in = [Operand::BuiltIn(BuiltIn::WorkgroupSize)];
        let mut annotations = self.module.annotations.iter();
        if let Some(annotation) = annotations.find(|it| it.operands.ends_with(&built_in)) {
            let sides = &self.definitions[&annotation.operands[0].unwrap_id_ref()].operands;
            let ids = [0, 1, 2].map(|axis| sides[axis].unwrap_id_ref());
            let spec_ids = ids.map(|id| self.decoration(id, None, Decoration::SpecId));
            return (ids.map(|id| self.value(id)), spec_ids);
        }
        let size =
            self.module.execution_modes.iter().find_map(|mode| match mode.operands.as_slice() {
                [_, Operand::ExecutionMode(ExecutionMode::LocalSize), x, y, z] => {
                    Some([x, y, z].map(Operand::unwrap_literal_bit32))
                }
                _ => None,
            });
        (size.unwrap_or([1; 3]), [None; 3])
    }
}

/// The remaining operands of the instructions whose subject is `id`, or one of its members.
fn about(
    instructions: &[Instruction],
    id: Word,
    member: Option<u32>,
) -> impl Iterator<Item = &[Operand]> {
    instructions.iter().filter_map(move |instruction| {
        let rest = instruction.operands.strip_prefix(&[Operand::IdRef(id)])?;
        member.map_or(Some(rest), |member| rest.strip_prefix(&[Operand::LiteralBit32(member)]))
    })
}
