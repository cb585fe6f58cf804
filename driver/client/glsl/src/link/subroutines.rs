//! Indices for subroutines, and locations and first values for their uniforms.

use super::Linker;
use crate::{Numeric, Place, Result, Stage, SubroutineUniform, Variable, ensure};

impl Linker<'_> {
    pub(super) fn add_subroutine_uniform(&mut self, stage: Stage, variable: Variable) {
        self.reflection.subroutines[stage as usize]
            .uniforms
            .push(SubroutineUniform { variable, compatible: Vec::new() });
    }

    pub(super) fn subroutines(&mut self) -> Result {
        let stride = self.reflection.array_stride(Numeric::UINT) as usize;
        for stage in self.stages {
            let (declared, listed) =
                (&stage.interface.subroutines, &mut self.reflection.subroutines[stage.stage as usize]);
            for function in &declared.functions {
                let (name, index) = (&function.name, function.index.unwrap_or(0));
                ensure!(index < self.limits.subroutines, "the index of subroutine '{name}' is too large");
                listed.functions.resize(listed.functions.len().max(index as usize + 1), String::new());
                let earlier = std::mem::replace(&mut listed.functions[index as usize], name.clone());
                ensure!(earlier.is_empty(), "subroutines '{earlier}' and '{name}' have the same index");
            }
            let mut taken = vec![false; self.limits.subroutine_locations as usize];
            // Those that the shader placed go first.
            for (uniform, placed) in [true, false]
                .into_iter()
                .flat_map(|placed| declared.uniforms.iter().map(move |uniform| (uniform, placed)))
            {
                let (name, mut next) = (&uniform.name, uniform.location.map(|location| location as usize));
                let compatible = declared.functions.iter().filter(|function| function.types.contains(&uniform.ty));
                let compatible: Vec<_> = compatible.filter_map(|function| function.index).collect();
                let parts =
                    listed.uniforms.iter_mut().filter(|part| part.variable.name.split('[').next() == Some(name));
                for part in parts.filter(|_| placed == uniform.location.is_some()) {
                    let elements = part.variable.array_size.unwrap_or(1) as usize;
                    let first = next
                        .or_else(|| taken.windows(elements).position(|window| !window.contains(&true)))
                        .unwrap_or(taken.len());
                    let locations =
                        taken.get_mut(first..first + elements).filter(|locations| !locations.contains(&true));
                    locations
                        .ok_or_else(|| format!("there is no room at the location of subroutine uniform '{name}'"))?
                        .fill(true);
                    (part.variable.location, part.compatible, next) =
                        (Some(first as u32), compatible.clone(), next.map(|_| first + elements));
                    if let (Place::Constant { offset }, Some(index)) = (part.variable.place, compatible.first()) {
                        let elements = self.reflection.constants[offset as usize..].chunks_mut(stride).take(elements);
                        elements.for_each(|element| element[..4].copy_from_slice(&index.to_ne_bytes()));
                    }
                }
            }
        }
        Ok(())
    }
}
