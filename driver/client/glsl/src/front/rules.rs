//! Rules of the language that glslang does not enforce.

use std::collections::HashMap;

use super::declaration::{Element, Field, Interface, Interpolation, Qualifiers, Storage, Variable};
use super::preprocess::Unit;
use super::rewrite::declares;
use super::token::{Kind, Token};
use super::version::{Profile, Version};
use crate::{Limits, Result, Scalar, Stage, ensure};

const PRECISIONS: [&str; 3] = ["lowp", "mediump", "highp"];
const BLOCK_STORAGE: [&str; 4] = ["in", "out", "uniform", "buffer"];

/// How the built-ins begin that GLSL 1.40 has only with the compatibility profile.
const LEGACY: &[&str] = &[
    "gl_Back",
    "gl_ClipPlane",
    "gl_ClipVertex",
    "gl_Color",
    "gl_EyePlane",
    "gl_Fog",
    "gl_FrontColor",
    "gl_FrontLight",
    "gl_FrontMaterial",
    "gl_FrontSecondaryColor",
    "gl_Light",
    "gl_Material",
    "gl_MaxClipPlanes",
    "gl_MaxLights",
    "gl_MaxTextureCoords",
    "gl_MaxTextureUnits",
    "gl_ModelView",
    "gl_MultiTexCoord",
    "gl_Normal",
    "gl_ObjectPlane",
    "gl_PointParameters",
    "gl_ProjectionMatrix",
    "gl_SecondaryColor",
    "gl_TexCoord",
    "gl_Texture",
];

/// The members of the output block `gl_PerVertex`.
const PER_VERTEX: &[&str] = &[
    "gl_BackColor",
    "gl_BackSecondaryColor",
    "gl_ClipDistance",
    "gl_ClipVertex",
    "gl_CullDistance",
    "gl_FogFragCoord",
    "gl_FrontColor",
    "gl_FrontSecondaryColor",
    "gl_PointSize",
    "gl_Position",
    "gl_TexCoord",
];

fn is_legacy(tokens: &[Token], word: &str) -> bool {
    ["gl_Point", "gl_Vertex"].contains(&word)
        || LEGACY.iter().any(|start| word.starts_with(start))
        || (word == "ftransform" && !declares(tokens, word))
}

/// Whether the tokens are a flat list of arguments, and then the end of a subscript.
fn is_whole_subscript(tokens: &[Token]) -> bool {
    let mut brackets = tokens.iter().enumerate().filter(|(_, token)| ["(", ")"].contains(&&*token.text));
    brackets.nth(1).is_some_and(|(at, token)| token.is(")") && tokens.get(at + 1).is_some_and(|next| next.is("]")))
}

pub fn check_tokens(unit: &Unit, stage: Stage) -> Result {
    let (tokens, version) = (&unit.tokens, unit.version);
    let refuses_invariance = unit.all_invariant && stage == Stage::Fragment && version.at_least(0, 300);
    ensure!(!refuses_invariance, "a fragment shader cannot make all of its outputs invariant");
    let is_lean = version == Version { number: 140, profile: Profile::Core };
    let any_order = version.at_least(420, 310) || unit.enables("GL_ARB_shading_language_420pack");
    let has_layouts = version.number >= 140 || !unit.extensions.is_empty();
    for (index, token) in tokens.iter().enumerate().filter(|(_, token)| token.kind == Kind::Identifier) {
        let ahead = |count: usize| tokens.get(index + count).map_or("", |token| &*token.text);
        let broken = match &*token.text {
            word if is_lean && is_legacy(tokens, word) => "needs the compatibility profile",
            "invariant" if version.is_es() && ahead(1) == "gl_FrontFacing" => "cannot qualify gl_FrontFacing",
            "attribute" | "varying" if index > 0 && tokens[index - 1].is(")") && ahead(2) != "gl_FragCoord" => {
                "cannot have a layout"
            }
            "in" | "out" if ahead(1) == "layout" && !any_order => "must follow the layout",
            "lowp" | "mediump" | "highp" if ["in", "out", "inout", "const"].contains(&ahead(1)) && !any_order => {
                "must be the last qualifier"
            }
            "centroid" if version.number == 110 && ["in", "out"].contains(&ahead(1)) => "needs GLSL 1.20",
            "ivec2" | "ivec3" | "ivec4"
                if index > 0 && tokens[index - 1].is("[") && is_whole_subscript(&tokens[index + 1..]) =>
            {
                "is not a scalar"
            }
            "struct" if ahead(1).starts_with("gl_") => "is given a reserved name",
            "lowp" | "mediump" | "highp"
                if version.at_least(130, 100)
                    && (["bool", "struct"].contains(&ahead(1)) || ahead(1).starts_with("bvec")) =>
            {
                "does not apply to this type"
            }
            "row_major" if version.at_least(130, 0) && !has_layouts => "is reserved",
            "image1DShadow" | "image2DShadow" | "image1DArrayShadow" | "image2DArrayShadow"
                if version.at_least(130, 300) && version.number < 420 =>
            {
                "is reserved"
            }
            "out" | "inout" if version.number == 110 && ahead(3) == "[" && [",", ")"].contains(&ahead(6)) => {
                "cannot qualify an array"
            }
            "smooth" | "flat" | "noperspective" if version.at_least(130, 0) && ahead(1) == "varying" => {
                "cannot qualify 'varying'"
            }
            "varying" | "attribute" if index > 0 && tokens[index - 1].is("{") => "cannot qualify a member",
            // glslang would crash on this.
            word if BLOCK_STORAGE.contains(&word) && ahead(2) == "{" && declares(tokens, ahead(1)) => {
                "declares a block with a function's name"
            }
            _ => continue,
        };
        return Err(token.place.error(format_args!("'{}' {broken}", token.text)));
    }
    check_per_vertex(tokens)?;
    if version.is_es() { check_return_precisions(tokens, stage) } else { Ok(()) }
}

/// Where `gl_PerVertex` is redeclared, none of its members may be redeclared outside it.
fn check_per_vertex(tokens: &[Token]) -> Result {
    if !tokens.windows(2).any(|pair| pair[0].is("out") && pair[1].is("gl_PerVertex")) {
        return Ok(());
    }
    let (mut depth, mut declares_output) = (0, false);
    for token in tokens {
        match &*token.text {
            "{" | "(" | "[" => depth += 1,
            "}" | ")" | "]" => depth -= 1,
            _ if depth != 0 => {}
            "out" | "varying" => declares_output = true,
            ";" => declares_output = false,
            name if declares_output && PER_VERTEX.contains(&name) => {
                return Err(token.place.error(format_args!("'{name}' is redeclared outside gl_PerVertex")));
            }
            _ => {}
        }
    }
    Ok(())
}

/// A function's declarations must agree on the precision of a float that it returns.
fn check_return_precisions(tokens: &[Token], stage: Stage) -> Result {
    let mut default = if stage == Stage::Fragment { "" } else { "highp" };
    let (mut depth, mut precisions) = (0, HashMap::new());
    for index in 0..tokens.len() {
        let word = |offset: isize| {
            index.checked_add_signed(offset).and_then(|at| tokens.get(at)).map_or("", |token| &*token.text)
        };
        depth += i32::from(word(0) == "{") - i32::from(word(0) == "}");
        match word(0) {
            "precision" if depth == 0 && word(2) == "float" => default = word(1),
            "float" | "vec2" | "vec3" | "vec4" | "mat2" | "mat3" | "mat4"
                if depth == 0 && word(2) == "(" && word(1) != "=" =>
            {
                let precision = if PRECISIONS.contains(&word(-1)) { word(-1) } else { default };
                // A parameter's type and name follow its qualifiers, so equal text is the same function.
                let signature: Vec<_> = (1..).map(word).take_while(|word| ![")", ""].contains(word)).collect();
                if *precisions.entry(signature).or_insert(precision) != precision {
                    return Err(tokens[index]
                        .place
                        .error(format_args!("'{}' is redeclared with another precision", word(1))));
                }
            }
            _ => {}
        }
    }
    Ok(())
}

/// Whether anything within is interpolated although it cannot be.
fn interpolates_integers(field: &Field, outer: Qualifiers) -> bool {
    let qualifiers = field.qualifiers.within(outer);
    match field.element {
        _ if field.name.starts_with("gl_") || qualifiers.interpolation == Interpolation::Flat => false,
        Element::Basic(basic) => basic.numeric().is_some_and(|numeric| numeric.scalar != Scalar::Float),
        _ => field.members().iter().any(|member| interpolates_integers(member, qualifiers)),
    }
}

pub fn check_interface(interface: &Interface, stage: Stage, limits: &Limits) -> Result {
    let mut vertices = None;
    for variable @ Variable { storage, field, implicitly_sized, .. } in &interface.variables {
        let name = variable.name();
        let sizes = [
            ("gl_TexCoord", limits.texture_coordinates),
            ("gl_ClipDistance", limits.clip_distances),
            ("gl_CullDistance", limits.cull_distances),
        ];
        for (array, limit) in sizes {
            ensure!(
                !field.any(&|field| field.name == array && field.dimensions.last() > Some(&limit.max(1))),
                "{array} has at most {limit} elements"
            );
        }
        match (storage, stage) {
            (Storage::Input, Stage::Fragment) => {
                ensure!(
                    !interpolates_integers(field, Qualifiers::default()),
                    "input '{name}' holds integers or doubles, so it must be flat"
                );
            }
            (Storage::Input, Stage::Geometry) if !implicitly_sized && !name.starts_with("gl_") => {
                let length = field.dimensions.first();
                ensure!(*vertices.get_or_insert(length) == length, "input '{name}' differs in length from the others");
            }
            (Storage::Uniform | Storage::Buffer, _) if field.block().is_some() => {
                ensure!(!implicitly_sized, "the array of blocks '{name}' has no size");
                let has_memory = field.any(&|field| field.qualifiers.memory != 0);
                ensure!(*storage == Storage::Buffer || !has_memory, "uniform block '{name}' has a memory qualifier");
            }
            _ => {}
        }
    }
    let writes = |test: &dyn Fn(&str) -> bool| {
        interface
            .variables
            .iter()
            .any(|variable| variable.storage == Storage::Output && variable.used && test(variable.name()))
    };
    let kinds = [
        writes(&|name| name.starts_with("gl_") && name.contains("FragColor")),
        writes(&|name| name.starts_with("gl_") && name.contains("FragData")),
        writes(&|name| !name.starts_with("gl_")),
    ];
    let mixes = stage == Stage::Fragment && kinds.into_iter().filter(|&used| used).count() > 1;
    ensure!(!mixes, "a shader may write only one of gl_FragColor, gl_FragData and its own outputs");
    Ok(())
}
