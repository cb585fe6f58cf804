//! Declares built-in variables when a shader first names them, and applies its redeclarations.

use std::cell::Cell;

use rspirv::spirv::ExecutionMode;

use super::Checker;
use super::defaults::SIZES;
use super::interfaces::VARYING;
use super::layouts::Id;
use super::qualifiers::Declared;
use super::variables::give_size;
use crate::front::built_ins::constants;
use crate::front::built_ins::variables::{self, PER_FRAGMENT, PER_VERTEX, Row, STRUCTURES, Size};
use crate::front::declaration::{PerVertex, Precision, Qualifiers, Storage};
use crate::front::features::Feature;
use crate::front::place::{Place, fail, require};
use crate::front::syntax::keywords;
use crate::front::syntax::tree::{Block, Declarator, Name, Words};
use crate::front::typed::{Expression, Home, Kind, Length, Member, Structure, Type, Value, Variable, VariableId};
use crate::{Result, Stage, ensure};

/// How one shader redeclares something that all shaders of a stage must redeclare alike, if they use it.
pub struct Redeclaration {
    what: &'static str,
    how: Option<u32>,
    is_used: bool,
}

/// By side: input, then output.
const BLOCKS: [&str; 2] = ["the input gl_PerVertex", "the output gl_PerVertex"];
const ARRAYS: [&str; 2] = ["gl_in", "gl_out"];

/// Each member's row and its name after `gl_`.
fn members_of(rows: &'static [Row]) -> impl Iterator<Item = (&'static Row, &'static str)> {
    rows.iter().flat_map(|row| row.names().map(move |name| (row, name)))
}

fn member_index(rows: &'static [Row], name: &str) -> Option<usize> {
    members_of(rows).position(|(_, own)| name.strip_prefix("gl_") == Some(own))
}

impl<'a> Checker<'a> {
    /// The members of the block, input or output, that has no instance name here.
    fn loose_members(&self, storage: Storage) -> &'static [Row] {
        match (storage, self.stage) {
            (Storage::Input, Stage::Fragment) => PER_FRAGMENT,
            (Storage::Output, Stage::Vertex | Stage::TessEvaluation | Stage::Geometry) => PER_VERTEX,
            _ => &[],
        }
    }

    fn built_in_qualifiers(&self) -> Qualifiers {
        Qualifiers {
            precision: if self.language.is_es() { Precision::Highp } else { Precision::Unspecified },
            ..Qualifiers::default()
        }
    }

    pub(super) fn built_in_structure(&mut self, name: &str) -> Option<Type<'a>> {
        let &(name, _, runs) = STRUCTURES.iter().find(|row| row.0 == name && self.language.has(row.1))?;
        let (arena, qualifiers) = (self.arena, Cell::new(self.built_in_qualifiers()));
        let structure = self.structures.entry(name).or_insert_with(|| {
            let members = runs.iter().flat_map(|&(ty, names)| names.split(' ').zip(std::iter::repeat(ty)));
            let member = |(name, ty)| {
                Some(Member { name, ty: keywords::type_named(ty)?.into(), qualifiers: qualifiers.clone() })
            };
            arena.alloc(Structure::new(
                name,
                arena.alloc_slice_clone(&Vec::from_iter(members.filter_map(member))),
                false,
            ))
        });
        Some(Type::Struct(structure))
    }

    fn row_type(&mut self, row: &Row) -> Type<'a> {
        let element = keywords::type_named(row.ty).map(Type::from).or_else(|| self.built_in_structure(row.ty));
        let element = element.expect("the table names types that exist");
        match row.size {
            Size::Single => element,
            Size::Fixed(count) => element.array_of(self.arena, Length::Declared(count(self.limits).max(1))),
            Size::AtMost(_) => element.array_of(self.arena, Length::Implicit(0)),
        }
    }

    pub(super) fn built_in(&mut self, name: Name<'a>) -> Result<VariableId> {
        if let Some(&id) = self.shader.built_in_variables.get(name.text) {
            return Ok(id);
        }
        let id = if let Some(side) = ARRAYS.iter().position(|&array| array == name.text) {
            self.vertex_array(side, name)?
        } else if let Some((own_name, row)) = variables::find(name.text, &self.language, self.stage) {
            self.built_in_variable(own_name, &row, name)?
        } else {
            self.built_in_constant(name)?
        };
        self.shader.built_in_variables.insert(name.text, id);
        Ok(id)
    }

    fn built_in_variable(&mut self, own_name: &'a str, row: &Row, name: Name) -> Result<VariableId> {
        let (storage, place) = (row.storage, name.place);
        self.language.require(row.feature, place, format_args!("'{name}'"))?;
        if own_name.starts_with("gl_SecondaryFrag") {
            require!(
                place,
                self.language.is_es() && !self.language.has(Feature::Glsl130),
                "'{name}' is only in GLSL ES 1.00"
            );
        }
        let is_member = member_index(self.loose_members(storage), own_name).is_some();
        let is_left_out =
            is_member && self.shader.redeclared.contains_key(BLOCKS[usize::from(storage == Storage::Output)]);
        require!(place, !is_left_out, "'{name}' is not in the block as it was redeclared");
        if let Some(&id) = self.globals.get(&(Some(storage), own_name)) {
            return Ok(id);
        }
        let ty = self.row_type(row);
        let patch = ty.array().is_some()
            && matches!(
                (self.stage, storage),
                (Stage::TessControl, Storage::Output) | (Stage::TessEvaluation, Storage::Input)
            );
        let id = self.add_variable(Variable::new(
            own_name,
            ty,
            Home::Interface(storage),
            Qualifiers { patch, ..self.built_in_qualifiers() },
            place,
        ));
        self.globals.insert((Some(storage), own_name), id);
        Ok(id)
    }

    /// `gl_in` or `gl_out`. It has the members of every version, since another shader of the stage may see more.
    fn vertex_array(&mut self, side: usize, name: Name<'a>) -> Result<VariableId> {
        let storage = [Storage::Input, Storage::Output][side];
        require!(
            name.place,
            self.is_per_vertex(storage, &Qualifiers::default()),
            "a {} shader has no '{name}'",
            self.stage
        );
        let feature = if self.stage == Stage::Geometry { Feature::GeometryShaders } else { Feature::Tessellation };
        self.language.require(feature, name.place, format_args!("'{name}'"))?;
        if let Some(&id) = self.globals.get(&(Some(storage), name.text)) {
            return Ok(id);
        }
        let member = |(row, name): (&Row, &str)| Member {
            name: self.arena.alloc_str(&format!("gl_{name}")),
            ty: self.row_type(row),
            qualifiers: Cell::new(self.built_in_qualifiers()),
        };
        let members: Vec<_> = members_of(PER_VERTEX).map(member).collect();
        let ty = Type::Struct(self.aggregate("gl_PerVertex", &members, true, name.place)?)
            .array_of(self.arena, Length::Implicit(0));
        self.add_global(
            (Some(storage), name.text),
            Variable::new(name.text, ty, Home::Interface(storage), Qualifiers::default(), name.place),
        )
    }

    /// Fails unless this shader sees that member of `gl_in` or `gl_out`.
    pub(super) fn check_vertex_member(&self, variable: VariableId, index: usize, name: Name) -> Result {
        let side = usize::from(self.module.variables[variable].is(Storage::Output));
        let (row, _) = members_of(PER_VERTEX).nth(index).expect("the block has the table's members");
        self.language.require(
            variables::feature_in(self.stage, name.text, row),
            name.place,
            format_args!("'{name}'"),
        )?;
        let is_kept = self.shader.redeclared.get(BLOCKS[side]).is_none_or(|members| members >> index & 1 != 0);
        require!(name.place, is_kept, "'{name}' is not in the block as it was redeclared");
        Ok(())
    }

    fn built_in_constant(&mut self, name: Name<'a>) -> Result<VariableId> {
        let values: Vec<_> = if name.text == "gl_WorkGroupSize" && self.stage == Stage::Compute {
            let sizes: Option<_> = SIZES.iter().map(|&id| self.modes[0][id].map(Value::Uint)).collect();
            sizes.ok_or_else(|| name.place.error("'gl_WorkGroupSize' is used before the local size is declared"))?
        } else {
            let Some(limits) = constants::constant(name.text, &self.language, self.limits) else {
                fail!(name.place, "a {} shader in {} has no '{name}'", self.stage, self.language.version);
            };
            limits.into_iter().map(Value::Int).collect()
        };
        let ty = Type::vector(values[0].scalar(), values.len() as u8);
        let initializer =
            Some(Expression { ty, precision: Precision::Unspecified, kind: Kind::Constant(self.keep_all(&values)) });
        let variable = Variable::new(name.text, ty, Home::Global, Qualifiers::default(), name.place);
        Ok(self.add_variable(Variable { initializer, is_const: true, ..variable }))
    }

    pub(super) fn redeclare_built_in(
        &mut self,
        declared: &Declared<'a>,
        ty: Type<'a>,
        declarator: &Declarator<'a>,
    ) -> Result {
        let (name, place, mut declared) = (declarator.name, declarator.name.place, *declared);
        let (id, storage) = (self.built_in(name)?, self.storage(&declared)?);
        let Some(storage @ (Storage::Input | Storage::Output)) =
            storage.filter(|&storage| self.module.variables[id].is(storage))
        else {
            fail!(place, "'{name}' cannot be redeclared with this storage");
        };
        require!(place, declarator.initializer.is_none(), "'{name}' cannot be initialised");
        let is_member = member_index(self.loose_members(storage), name.text).is_some();
        let is_in_block =
            is_member && self.shader.redeclared.contains_key(BLOCKS[usize::from(storage == Storage::Output)]);
        require!(place, !is_in_block, "'{name}' is redeclared outside gl_PerVertex");
        let is_color = is_member && name.text.ends_with("Color");
        let (feature, layouts): (_, &[Id]) = match name.text {
            "gl_FragCoord" => (Feature::CoordinateConventions, &[Id::UpperLeft, Id::IntegerCenter]),
            "gl_FragDepth" => (Feature::ConservativeDepth, &[Id::Depth]),
            "gl_TexCoord" | "gl_ClipDistance" | "gl_CullDistance" => {
                (Feature::Always, &self.varying_layouts(storage)[2..])
            }
            "gl_Position" | "gl_PointSize" => (Feature::VaryingLocations, &self.varying_layouts(storage)[2..]),
            _ if is_color => (Feature::Integers, &self.varying_layouts(storage)[2..]),
            "gl_SampleMask" | "gl_SampleMaskIn" | "gl_FragStencilRefARB" => (Feature::Always, &[]),
            _ => fail!(place, "'{name}' cannot be redeclared"),
        };
        self.language.require(feature, place, format_args!("redeclaring '{name}'"))?;
        declared.allow(VARYING - Words::PATCH, layouts, name.text)?;
        if declared.has(Words::INVARIANT) {
            self.check_invariance(Home::Interface(storage), name)?;
        }
        give_size(self.module.variables[id].ty, ty, name)?;
        match name.text {
            "gl_FragCoord" => {
                let [upper_left, integer] = [Id::UpperLeft, Id::IntegerCenter].map(|id| declared.layout[id].is_some());
                (self.module.modes.origin_upper_left, self.module.modes.pixel_center_integer) = (upper_left, integer);
                self.note_redeclaration("gl_FragCoord", u32::from(upper_left) << 1 | u32::from(integer), id, place)?;
            }
            "gl_FragDepth" => {
                let mode = declared.layout[Id::Depth].unwrap_or(ExecutionMode::DepthReplacing as u32);
                self.module.modes.depth = ExecutionMode::from_u32(mode);
                self.note_redeclaration("gl_FragDepth", mode, id, place)?;
            }
            _ if is_member => self.complete_output(storage, &mut declared, ty)?,
            _ => {}
        }
        let own = &mut self.module.variables[id].qualifiers;
        *own = added(*own, declared.resolve(own.precision));
        Ok(())
    }

    fn note_redeclaration(&mut self, what: &'static str, how: u32, id: VariableId, place: Place) -> Result {
        match self.shader.redeclared.insert(what, how) {
            Some(earlier) => require!(place, earlier == how, "'{what}' is redeclared in two ways"),
            None => require!(place, !self.shader.named.contains(&id), "'{what}' is redeclared after it is used"),
        }
        Ok(())
    }

    pub(super) fn redeclare_block(&mut self, storage: Storage, block: &Block<'a>, members: &[Member<'a>]) -> Result {
        let (name, place, side) = (block.name, block.name.place, usize::from(storage == Storage::Output));
        let is_array = self.is_per_vertex(storage, &Qualifiers::default());
        let rows = if is_array { PER_VERTEX } else { self.loose_members(storage) };
        let expected = if self.stage == Stage::Fragment { "gl_PerFragment" } else { "gl_PerVertex" };
        require!(place, name.text == expected && !rows.is_empty(), "there is no block '{name}' to redeclare here");
        let instance = block.instance.map(|instance| (instance.name.text, instance.dimensions.len()));
        require!(
            place,
            instance == is_array.then_some((ARRAYS[side], 1)),
            "'{name}' is redeclared with the wrong instance"
        );
        let is_met = |known: &&str| if is_array { *known == ARRAYS[side] } else { member_index(rows, known).is_some() };
        let is_late =
            self.shader.redeclared.contains_key(BLOCKS[side]) || self.shader.built_in_variables.keys().any(is_met);
        require!(place, !is_late, "'{name}' is redeclared after it is used or redeclared");

        let array = block.instance.map(|instance| self.redeclare_array(storage, &instance)).transpose()?;
        let mut kept = 0;
        for member in members {
            let name = Name { text: member.name, place };
            // The extensions that let these be written early add them to the block.
            if ["gl_Layer", "gl_ViewportIndex"].contains(&name.text) && !is_array && self.stage < Stage::Geometry {
                let id = self.built_in(name)?;
                give_size(self.module.variables[id].ty, member.ty, name)?;
                continue;
            }
            let Some(index) = member_index(rows, name.text).filter(|index| kept >> index & 1 == 0) else {
                fail!(place, "'{name}' is not a member of '{expected}', or is repeated");
            };
            kept |= 1 << index;
            if let Some(id) = array {
                self.check_vertex_member(id, index, name)?;
                let own = &self.module.variables[id].ty.block().expect("it is an array of blocks").members[index];
                own.qualifiers.update(|own| added(own, member.qualifiers.get()));
                give_size(own.ty, member.ty, name)?;
            } else {
                let id = self.built_in(name)?;
                let own = &mut self.module.variables[id];
                own.qualifiers = added(own.qualifiers, member.qualifiers.get());
                give_size(own.ty, member.ty, name)?;
            }
        }
        self.shader.redeclared.insert(BLOCKS[side], kept);
        Ok(())
    }

    fn redeclare_array(&mut self, storage: Storage, instance: &Declarator<'a>) -> Result<VariableId> {
        let (id, name) = (self.built_in(instance.name)?, instance.name);
        let own = self.module.variables[id].ty;
        give_size(own, self.with_dimensions(own.innermost(), instance.dimensions, name.place)?, name)?;
        self.note_per_vertex(storage, &Qualifiers::default(), own, name).map(|()| id)
    }

    /// Checks what one shader has done with the built-ins, and keeps what the other shaders must agree with.
    pub(super) fn finish_built_ins(&mut self) -> Result {
        self.check_array_limits()?;
        self.check_color_outputs()?;
        self.check_counters()?;
        let is_named =
            |name: &str| self.shader.built_in_variables.get(name).is_some_and(|id| self.shader.named.contains(id));
        let uses_block = |side: usize| {
            let rows = if side == 1 { self.loose_members(Storage::Output) } else { &[] };
            is_named(ARRAYS[side])
                || self
                    .shader
                    .built_in_variables
                    .keys()
                    .any(|name| member_index(rows, name).is_some() && is_named(name))
        };
        let uses = [
            (BLOCKS[0], uses_block(0)),
            (BLOCKS[1], uses_block(1)),
            ("gl_FragCoord", is_named("gl_FragCoord")),
            ("gl_FragDepth", is_named("gl_FragDepth")),
        ];
        let redeclarations =
            uses.map(|(what, is_used)| Redeclaration { what, how: self.shader.redeclared.get(what).copied(), is_used });
        let visible = (0..)
            .zip(members_of(PER_VERTEX))
            .map(|(index, (row, _))| u32::from(self.language.has(row.feature)) << index)
            .sum();
        for (block, &Redeclaration { how, is_used, .. }) in
            self.module.interface.per_vertex.iter_mut().zip(&redeclarations)
        {
            if self.language.has(Feature::InOutBlocks) && self.stage != Stage::Fragment {
                let members = how.unwrap_or(if block.is_redeclared { block.members } else { visible });
                *block = PerVertex {
                    members,
                    is_redeclared: block.is_redeclared || how.is_some(),
                    is_used: block.is_used || is_used,
                };
            }
        }
        self.redeclarations.extend(redeclarations);
        Ok(())
    }

    fn check_array_limits(&self) -> Result {
        for variable in self.shader.built_in_variables.values().map(|&id| &self.module.variables[id]) {
            let members =
                variable.ty.block().into_iter().flat_map(|block| block.members).map(|member| (member.name, member.ty));
            for (name, array) in
                members.chain([(variable.name, variable.ty)]).filter_map(|(name, ty)| Some((name, ty.array()?)))
            {
                if let Some(Size::AtMost(limit)) = PER_VERTEX.iter().find(|row| row.has(name)).map(|row| row.size) {
                    let limit = limit(self.limits).max(1);
                    require!(variable.place, array.count() <= limit, "{name} has at most {limit} elements");
                }
            }
        }
        Ok(())
    }

    fn check_color_outputs(&self) -> Result {
        let kind = |variable: &&Variable| match variable.name {
            "gl_FragColor" | "gl_SecondaryFragColorEXT" => Some(0),
            "gl_FragData" | "gl_SecondaryFragDataEXT" => Some(1),
            name => (!name.starts_with("gl_")).then_some(2),
        };
        let outputs = self
            .module
            .variables
            .iter()
            .filter(|variable| self.stage == Stage::Fragment && variable.is(Storage::Output));
        let mut colors = outputs.filter(|output| output.written && kind(output).is_some());
        let Some(first) = colors.next() else { return Ok(()) };
        match colors.find(|other| kind(other) != kind(&first)) {
            Some(other) => fail!(other.place, "a shader cannot write both '{}' and '{}'", first.name, other.name),
            None => Ok(()),
        }
    }

    pub(super) fn check_redeclarations(&self) -> Result {
        for &Redeclaration { what, how, is_used } in &self.redeclarations {
            let wanted = self.redeclarations.iter().filter(|other| other.what == what).find_map(|other| other.how);
            ensure!(
                how == wanted || (how.is_none() && !is_used),
                "the {} shaders do not all redeclare {what} alike",
                self.stage
            );
        }
        Ok(())
    }
}

/// What a built-in's qualifiers become when it is redeclared with `new`.
fn added(own: Qualifiers, new: Qualifiers) -> Qualifiers {
    Qualifiers {
        precision: own.precision,
        feedback_offset: new.feedback_offset.or(own.feedback_offset),
        ..new.within(own)
    }
}
