//! The constants block as plain uniforms: one for each member that a stage reads.
//!
//! The host then sees the shader that the program's author wrote, and a change touches only the stages that read it.

use super::module::{Module, Numeric, Variable, is_chain};
use crate::host::Gl;
use mgpipe_backend::Scalar;
use rspirv::{
    dr::Operand,
    spirv::{Decoration, StorageClass, Word},
};
use std::{collections::BTreeMap, ffi::CString};

/// The words from one column or array element to the next, by the rules of std140.
const STRIDE: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Constant {
    pub first_word: usize,
    numeric: Numeric,
    /// 1 outside arrays.
    elements: usize,
}

impl Constant {
    /// Stages that agree on a member share its uniform.
    pub fn name(&self) -> CString {
        let Numeric { scalar, rows, columns } = self.numeric;
        let name = format!("constant{}_{scalar:?}{columns}x{rows}_{}", self.first_word, self.elements);
        CString::new(name).expect("the name has no NUL")
    }

    fn vectors(&self) -> usize {
        self.elements * self.numeric.columns as usize
    }

    #[inline]
    pub fn end_word(&self) -> usize {
        self.first_word + (self.vectors() - 1) * STRIDE + self.numeric.rows as usize
    }

    /// Sends the value to the program in use: of an array, the elements that begin before `end_word`.
    #[inline]
    pub fn upload(&self, gl: &Gl, location: i32, block: &[u32], end_word: usize, packed: &mut Vec<u32>) {
        let Numeric { scalar, rows, columns } = self.numeric;
        let count = self.elements.min((end_word - self.first_word).div_ceil(STRIDE * columns as usize));
        let sent = Self { elements: count, ..*self };
        let mut words = &block[self.first_word..sent.end_word()];
        if rows as usize != STRIDE && sent.vectors() > 1 {
            packed.clear();
            packed.extend(words.chunks(STRIDE).flat_map(|vector| &vector[..rows as usize]));
            words = packed;
        }
        let (count, words, rows) = (count as u32, words.as_ptr(), rows as usize);
        // SAFETY: `words` holds `count` tightly packed values of the type that the chosen function reads.
        unsafe {
            match (scalar, columns as usize) {
                (Scalar::Sint, _) => [Gl::Uniform1iv, Gl::Uniform2iv, Gl::Uniform3iv, Gl::Uniform4iv][rows - 1](
                    gl, location, count, words,
                ),
                (Scalar::Uint, _) => [Gl::Uniform1uiv, Gl::Uniform2uiv, Gl::Uniform3uiv, Gl::Uniform4uiv][rows - 1](
                    gl, location, count, words,
                ),
                (_, 1) => [Gl::Uniform1fv, Gl::Uniform2fv, Gl::Uniform3fv, Gl::Uniform4fv][rows - 1](
                    gl, location, count, words,
                ),
                (_, columns) => MATRICES[columns - 2][rows - 2](gl, location, count, false, words),
            }
        }
    }
}

type SetMatrices = unsafe fn(&Gl, i32, u32, bool, *const u32);

const MATRICES: [[SetMatrices; 3]; 3] = [
    [Gl::UniformMatrix2fv, Gl::UniformMatrix2x3fv, Gl::UniformMatrix2x4fv],
    [Gl::UniformMatrix3x2fv, Gl::UniformMatrix3fv, Gl::UniformMatrix3x4fv],
    [Gl::UniformMatrix4x2fv, Gl::UniformMatrix4x3fv, Gl::UniformMatrix4fv],
];

/// One stage's block, and the members that it reads, by the ids of the constants that index them.
struct Reads {
    block: Word,
    members: BTreeMap<Word, (Word, Constant)>,
}

pub fn is_block(module: &Module, variable: &Variable) -> bool {
    variable.class == StorageClass::Uniform && module.decoration(variable.id, Decoration::DescriptorSet) == Some(0)
}

/// Replaces every stage's block with uniforms, and lists them by offset. If any member cannot be one, nothing changes.
pub fn make_plain(modules: &mut [Module], block_bytes: u32) -> Option<Vec<Constant>> {
    let mut plans = Vec::new();
    for module in modules {
        if let Some(block) = module.variables().into_iter().find(|variable| is_block(module, variable)) {
            plans.push((reads(module, block, block_bytes)?, module));
        }
    }
    let mut constants = Vec::new();
    for (Reads { block, members }, module) in plans {
        let (mut by_name, mut by_index) = (BTreeMap::new(), BTreeMap::new());
        for (index, (ty, constant)) in members {
            let name = constant.name().to_string_lossy().into_owned();
            let id = *by_name.entry(name.clone()).or_insert_with(|| {
                let id = module.fresh_id();
                module.declare(Variable { id, class: StorageClass::UniformConstant, ty });
                module.name(id, name);
                id
            });
            by_index.insert(index, id);
            constants.push(constant);
        }
        for chain in module.instructions().filter(|chain| chain.operands.first() == Some(&Operand::IdRef(block))) {
            let index = chain.operands.remove(1).unwrap_id_ref();
            chain.operands[0] = Operand::IdRef(by_index[&index]);
        }
        module.undeclare(block);
    }
    constants.sort_by_key(|constant| constant.first_word);
    constants.dedup();
    Some(constants)
}

fn reads(module: &Module, block: Variable, block_bytes: u32) -> Option<Reads> {
    let (types, mut members) = (module.members(block.ty), BTreeMap::new());
    let code = module.code.functions.iter().flat_map(|function| function.all_inst_iter());
    for user in code.filter(|instruction| instruction.operands.contains(&Operand::IdRef(block.id))) {
        let index = user.operands.get(1).filter(|_| is_chain(user))?.id_ref_any()?;
        let member = module.constant(index)?;
        let ty = *types.get(member as usize)?;
        let constant = describe(module, block.ty, member, ty)
            .filter(|constant| constant.end_word() <= block_bytes as usize / 4)?;
        members.insert(index, (ty, constant));
    }
    Some(Reads { block: block.id, members })
}

/// A member, if it is a plain type or an array of one, laid out by columns with std140's strides.
fn describe(module: &Module, block: Word, member: u32, ty: Word) -> Option<Constant> {
    let decoration = |kind| module.member_decoration(block, member, kind);
    let (numeric, elements) = module.leaf(ty)?;
    let stride_bytes = 4 * STRIDE as u32;
    let is_standard = decoration(Decoration::RowMajor).is_none()
        && decoration(Decoration::MatrixStride).is_none_or(|stride| stride == stride_bytes)
        && module.decoration(ty, Decoration::ArrayStride).is_none_or(|stride| stride == stride_bytes * numeric.columns);
    let first_word = decoration(Decoration::Offset)? as usize / 4;
    is_standard.then_some(Constant { first_word, numeric, elements: elements.unwrap_or(1) as usize })
}
