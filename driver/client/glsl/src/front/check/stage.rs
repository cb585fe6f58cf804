//! What can be checked only once all the shaders of a stage are there.

use foldhash::HashMap;

use super::Checker;
use super::defaults::{SIZES, primitive};
use super::layouts::Id;
use crate::front::declaration::Storage;
use crate::front::subroutines::{self, Subroutines};
use crate::front::typed::{FunctionId, Length, Module, Type};
use crate::{Layout, Primitive, Result, Spacing, Stage, ensure};

impl<'a> Checker<'a> {
    /// An error here is one of linking.
    pub fn finish(mut self) -> Result<Module<'a>> {
        let (stage, functions) = (self.stage, &self.module.functions);
        let main =
            functions.iter().position(|function| function.signature.name == "main" && function.definition.is_some());
        self.module.main = main.ok_or_else(|| format!("the {stage} shader has no function 'main'"))?;
        self.check_recursion()?;
        self.check_redeclarations()?;
        self.check_loose_members()?;
        self.check_locations()?;
        self.check_member_sizes()?;
        let is_written = |name| {
            self.globals.get(&(Some(Storage::Output), name)).is_some_and(|&id| self.module.variables[id].written)
        };
        let mixes = is_written("gl_ClipVertex") && (is_written("gl_ClipDistance") || is_written("gl_CullDistance"));
        ensure!(!mixes, "the {stage} shader writes both gl_ClipVertex and distances");
        self.module.interface.feedback_strides = self.finish_feedback()?;
        self.module.interface.subroutines = self.subroutines()?;
        self.finish_modes()?;
        Ok(self.module)
    }

    fn finish_modes(&mut self) -> Result {
        let ([input, output], stage, modes) = (&self.modes, self.stage, &mut self.module.modes);
        let spacings = [Spacing::Equal, Spacing::FractionalEven, Spacing::FractionalOdd];
        let vertices = output[Id::Vertices].or(output[Id::MaxVertices]);
        modes.layout = Layout {
            input: input[Id::Primitive].map(primitive),
            output: output[Id::Primitive].or(output[Id::Strip]).map(primitive),
            output_vertices: vertices.unwrap_or(0),
            invocations: input[Id::Invocations].unwrap_or(1),
            spacing: spacings[input[Id::Spacing].unwrap_or(0) as usize],
            clockwise: input[Id::Clockwise] == Some(1),
            local_size: SIZES.map(|id| input[id].unwrap_or(1)),
        };
        modes.point_mode = input[Id::PointMode].is_some();
        modes.early_tests = input.has_any(&[Id::EarlyTests, Id::PostDepthCoverage]);
        modes.post_depth_coverage = input[Id::PostDepthCoverage].is_some();
        self.module.interface.has_local_size = input.has_any(&SIZES);
        let needs = [
            (
                modes.layout.input.is_some(),
                &[Stage::TessEvaluation, Stage::Geometry][..],
                "the primitives that it takes",
            ),
            (modes.layout.output.is_some(), &[Stage::Geometry], "the primitives that it gives"),
            (vertices.is_some(), &[Stage::TessControl, Stage::Geometry], "how many vertices it gives"),
        ];
        for (is_declared, stages, what) in needs {
            ensure!(is_declared || !stages.contains(&stage), "the {stage} shader does not declare {what}");
        }
        let streams = self.limits.vertex_streams.max(1);
        ensure!(self.highest_stream < streams, "streams must be below {streams}");
        modes.has_streams = self.highest_stream > 0;
        ensure!(
            !modes.has_streams || modes.layout.output == Some(Primitive::Points),
            "only points can go to streams other than 0"
        );
        Ok(())
    }

    /// Only its last member may leave a storage block's size open, so constant indices must have sized the others.
    fn check_member_sizes(&self) -> Result {
        let blocks = self.module.variables.iter().filter(|variable| variable.is(Storage::Buffer));
        for member in blocks.filter_map(|variable| variable.ty.block()).flat_map(|block| block.members) {
            let is_sized = member.ty.array().is_none_or(|array| array.length.get() != Length::Implicit(0));
            ensure!(is_sized, "the array '{}' needs a size, since it is not the last member of its block", member.name);
        }
        Ok(())
    }

    /// The members of a block without an instance name are globals, so no other shader may have their names.
    fn check_loose_members(&self) -> Result {
        let mut owners = HashMap::default();
        for block in self
            .module
            .variables
            .iter()
            .filter(|variable| variable.name.is_empty())
            .filter_map(|variable| variable.ty.block())
        {
            for name in block.members.iter().map(|member| member.name) {
                let is_free = owners.insert(name, block.name).is_none() && !self.globals.contains_key(&(None, name));
                ensure!(
                    is_free,
                    "'{name}' is in the block '{}' in one {} shader, and not in another",
                    block.name,
                    self.stage
                );
            }
        }
        Ok(())
    }

    /// Removes functions that nothing calls until none is left, or until only cycles and what they call are.
    pub(super) fn check_recursion(&self) -> Result {
        let functions = &self.module.functions;
        // Each subroutine type is one more function, which calls all of its choices.
        let types: HashMap<_, _> = self.subroutine_types.keys().copied().zip(functions.len()..).collect();
        let mut callees: Vec<Vec<FunctionId>> = vec![Vec::new(); functions.len() + types.len()];
        for (id, function) in functions.iter().enumerate() {
            callees[id].extend(function.callees.iter().copied().chain(function.dispatches.iter().map(|ty| types[ty])));
            function.subroutine_types.iter().for_each(|ty| callees[types[ty]].push(id));
        }
        let mut callers = vec![0; callees.len()];
        callees.iter().flatten().for_each(|&callee| callers[callee] += 1);
        let mut free: Vec<_> = (0..callers.len()).filter(|&id| callers[id] == 0).collect();
        while let Some(id) = free.pop() {
            for &callee in &callees[id] {
                callers[callee] -= 1;
                free.extend((callers[callee] == 0).then_some(callee));
            }
        }
        match functions.iter().zip(callers).rfind(|&(_, callers)| callers > 0) {
            Some((function, _)) => {
                Err(function.place.error(format_args!("'{}' is reached by recursion", function.signature.name)))
            }
            None => Ok(()),
        }
    }

    fn subroutines(&self) -> Result<Subroutines> {
        let choices: Vec<_> =
            self.module.functions.iter().filter(|function| !function.subroutine_types.is_empty()).collect();
        let (stage, limits) = (self.stage, self.limits);
        ensure!(
            choices.len() <= limits.subroutines as usize,
            "the {stage} shader has more than {} subroutines",
            limits.subroutines
        );
        let mut free = (0..).filter(|&index| choices.iter().all(|choice| choice.index != Some(index)));
        let functions = choices.iter().map(|choice| subroutines::Function {
            name: choice.signature.name.to_owned(),
            index: choice.index.or_else(|| free.next()),
            types: choice.subroutine_types.iter().map(|&ty| ty.to_owned()).collect(),
        });
        let mut found = Subroutines { functions: functions.collect(), uniforms: Vec::new() };
        let mut locations = 0;
        for variable in &self.module.variables {
            let Type::Subroutine(ty) = variable.ty.innermost() else { continue };
            let name = variable.name;
            locations = variable.ty.elements().saturating_add(locations);
            ensure!(locations <= limits.subroutine_locations, "the {stage} shader has too many subroutine uniforms");
            ensure!(
                choices.iter().any(|choice| choice.subroutine_types.contains(&ty.name)),
                "no subroutine suits '{name}'"
            );
            found.uniforms.push(subroutines::Uniform {
                name: name.to_owned(),
                ty: ty.name.to_owned(),
                location: variable.qualifiers.location,
            });
        }
        Ok(found)
    }
}
