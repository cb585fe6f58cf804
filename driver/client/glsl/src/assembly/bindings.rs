//! Reads what names GL's state: attributes, results and parameters. Each function starts after the first word.

use std::ops::RangeInclusive;

use super::lexer::Token;
use super::parser::Parser;
use super::tree::{Attribute, Output};
use super::{
    Color, ENVIRONMENT_PARAMETERS, LOCAL_PARAMETERS, Matrix, PROGRAM_MATRICES, Parameter, Result, StateVector,
};
use crate::Stage;

fn color(name: &str) -> Color {
    match name {
        "ambient" => Color::Ambient,
        "diffuse" => Color::Diffuse,
        _ => Color::Specular,
    }
}

impl Parser<'_> {
    fn index(&mut self, limit: u32) -> Result<u32> {
        self.lexer.mark('[')?;
        let index = self.lexer.integer_below(limit)?;
        self.lexer.mark(']').map(|()| index)
    }

    pub fn optional_index(&mut self, limit: u32) -> Result<u32> {
        if self.lexer.token == Token::Mark(b'[') { self.index(limit) } else { Ok(0) }
    }

    fn range(&mut self, limit: usize, in_array: bool) -> Result<RangeInclusive<u32>> {
        self.lexer.mark('[')?;
        let first = self.lexer.integer_below(limit as u32)?;
        let (is_range, place) = (in_array && self.lexer.take(Token::Through), self.lexer);
        let last = if is_range { self.lexer.integer_below(limit as u32)? } else { first };
        if last < first {
            return place.fail("the range ends before it starts");
        }
        self.lexer.mark(']').map(|()| first..=last)
    }

    fn coordinate_set(&mut self) -> Result<u32> {
        self.optional_index(self.options.limits.texture_coordinates)
    }

    fn side(&mut self) -> usize {
        self.lexer.take_field(&["front", "back"]).unwrap_or(0)
    }

    fn is_secondary(&mut self) -> bool {
        self.lexer.take_field(&["primary", "secondary"]) == Some(1)
    }

    /// The names that both stages have, and then those of this stage.
    fn field_of_stage(
        &mut self,
        both: &[&'static str],
        [vertex, fragment]: [&[&'static str]; 2],
    ) -> Result<&'static str> {
        self.lexer.field(&[both, if self.program.stage == Stage::Vertex { vertex } else { fragment }].concat())
    }

    pub fn attribute(&mut self) -> Result<Attribute> {
        let place = self.lexer;
        let attribute =
            match self.field_of_stage(&["position", "color", "fogcoord", "texcoord"], [&["normal", "attrib"], &[]])? {
                "position" => Attribute::Position,
                "color" if self.is_secondary() => Attribute::SecondaryColor,
                "color" => Attribute::Color,
                "fogcoord" => Attribute::FogCoordinate,
                "texcoord" => Attribute::Coordinates(self.coordinate_set()?),
                "normal" => Attribute::Normal,
                _ => match self.index(self.options.limits.vertex_attributes)? {
                    0 => Attribute::Position,
                    index => Attribute::Generic(index),
                },
            };
        if self.program.attributes.iter().any(|&other| other != attribute && other.alias() == attribute.alias()) {
            let alias = attribute.alias();
            return place.fail(format!("vertex.attrib[{alias}] and its conventional attribute are both bound"));
        }
        self.program.attributes.insert(attribute);
        Ok(attribute)
    }

    pub fn output(&mut self) -> Result<Output> {
        let place = self.lexer;
        Ok(match self.field_of_stage(&["color"], [&["position", "fogcoord", "pointsize", "texcoord"], &["depth"]])? {
            "color" if self.program.stage == Stage::Vertex => {
                Output::VertexColor { is_back: self.side() == 1, is_secondary: self.is_secondary() }
            }
            "color" if self.program.choices.draw_buffers => {
                Output::FragmentColor(self.optional_index(self.options.limits.draw_buffers)?)
            }
            "color" => Output::FragmentColor(0),
            "position" if self.program.choices.position_invariant => {
                return place.fail("a position-invariant program cannot write the position");
            }
            "position" => Output::Position,
            "fogcoord" => Output::FogCoordinate,
            "pointsize" => Output::PointSize,
            "texcoord" => Output::Coordinates(self.coordinate_set()?),
            _ => Output::Depth,
        })
    }

    /// Reads a whole binding, first word and all. Only in an array may it stand for several parameters.
    pub fn parameters(&mut self, in_array: bool) -> Result<Vec<Parameter>> {
        let parameters = if self.lexer.take(Token::Word("program")) {
            match self.lexer.field(&["env", "local"])? {
                "env" => {
                    self.range(ENVIRONMENT_PARAMETERS, in_array)?.map(|it| Parameter::Environment(it as u16)).collect()
                }
                _ => self.range(LOCAL_PARAMETERS, in_array)?.map(|it| Parameter::Local(it as u16)).collect(),
            }
        } else if !self.lexer.take(Token::Word("state")) {
            vec![Parameter::Constant(self.constant()?.map(f32::to_bits))]
        } else if self.lexer.take_field(&["matrix"]).is_some() {
            self.rows(in_array)?
        } else {
            vec![Parameter::State(self.state_vector()?)]
        };
        self.program.parameters.extend(&parameters);
        Ok(parameters)
    }

    fn constant(&mut self) -> Result<[f32; 4]> {
        if !self.lexer.take_mark('{') {
            return Ok([self.lexer.signed_number()?; 4]);
        }
        let mut vector = [self.lexer.signed_number()?, 0.0, 0.0, 1.0];
        for component in &mut vector[1..] {
            if self.lexer.take_mark(',') {
                *component = self.lexer.signed_number()?;
            }
        }
        self.lexer.mark('}').map(|()| vector)
    }

    fn rows(&mut self, in_array: bool) -> Result<Vec<Parameter>> {
        let matrix = match self.lexer.field(&["modelview", "projection", "mvp", "texture", "program"])? {
            "modelview" => self.optional_index(1).map(|_| Matrix::ModelView)?,
            "projection" => Matrix::Projection,
            "mvp" => Matrix::ModelViewProjection,
            "texture" => Matrix::Texture(self.coordinate_set()? as usize),
            _ => Matrix::Program(self.index(PROGRAM_MATRICES as u32)? as usize),
        };
        let modifier = self.lexer.take_field(&["inverse", "transpose", "invtrans"]);
        let (inverted, transposed) = (matches!(modifier, Some(0 | 2)), matches!(modifier, Some(1 | 2)));
        let rows = match in_array && self.lexer.token != Token::Mark(b'.') {
            true => 0..=3,
            false => self.lexer.field(&["row"]).and_then(|_| self.range(4, in_array))?,
        };
        Ok(rows.map(|row| Parameter::Row { matrix, inverted, transposed, row: row as u8 }).collect())
    }

    fn state_vector(&mut self) -> Result<StateVector> {
        use StateVector::*;
        let limits = &self.options.limits;
        let both = ["material", "light", "lightmodel", "lightprod", "fog", "matrix"];
        Ok(match self.field_of_stage(&both, [&["texgen", "clip", "point"], &["texenv", "depth"]])? {
            "material" => {
                match (self.side(), self.lexer.field(&["ambient", "diffuse", "specular", "emission", "shininess"])?) {
                    (side, "emission") => Emission { side },
                    (side, "shininess") => Shininess { side },
                    (side, name) => Material { side, color: color(name) },
                }
            }
            "light" => self.light()?,
            "lightmodel" if self.lexer.take_field(&["ambient"]).is_some() => ModelAmbient,
            "lightmodel" => {
                let side = self.side();
                self.lexer.field(&["scenecolor"]).map(|_| SceneColor { side })?
            }
            "lightprod" => {
                let (light, side) = (self.index(limits.lights)? as usize, self.side());
                LightProduct { light, side, color: color(self.lexer.field(&["ambient", "diffuse", "specular"])?) }
            }
            "fog" if self.lexer.field(&["color", "params"])? == "color" => FogColor,
            "fog" => FogParameters,
            "texgen" => {
                let (unit, space) = (self.coordinate_set()? as usize, self.lexer.field(&["eye", "object"])?);
                let axis = "strq".find(self.lexer.field(&["s", "t", "r", "q"])?).unwrap_or(0);
                if space == "eye" { EyePlane { unit, axis } } else { ObjectPlane { unit, axis } }
            }
            "clip" => {
                let plane = self.index(limits.clip_distances)? as usize;
                self.lexer.field(&["plane"]).map(|_| ClipPlane(plane))?
            }
            "point" if self.lexer.field(&["size", "attenuation"])? == "size" => PointSize,
            "point" => PointAttenuation,
            "texenv" => {
                let unit = self.optional_index(limits.fixed_texture_units)? as usize;
                self.lexer.field(&["color"]).map(|_| EnvironmentColor(unit))?
            }
            _ => self.lexer.field(&["range"]).map(|_| DepthRange)?,
        })
    }

    fn light(&mut self) -> Result<StateVector> {
        let light = self.index(self.options.limits.lights)? as usize;
        Ok(match self.lexer.field(&["ambient", "diffuse", "specular", "position", "attenuation", "spot", "half"])? {
            "position" => StateVector::LightPosition(light),
            "attenuation" => StateVector::Attenuation(light),
            "spot" => self.lexer.field(&["direction"]).map(|_| StateVector::SpotDirection(light))?,
            "half" => StateVector::HalfVector(light),
            name => StateVector::Light { light, color: color(name) },
        })
    }
}
